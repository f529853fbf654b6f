"""usage: gate.py HOTSHELF VALKEY_SERVER [DRIVERS]

A gate from Python: attached to hotshelf, and by redis-py with hiredis on a Valkey of this machine. Both give the todos
that block a driver, as objects. Valkey has the answer ready in one hash for each driver and action, so it does less: it
applies no deadline, start or pause.
"""
import contextlib
import json
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sized
from pathlib import Path
from typing import cast

import hotshelf
import redis

BLOCKED_ONE_IN = 10
LOAD_BATCH = 1000
ROUNDS, GATES = 9, 10_000
START_SECONDS = 30
GOAL = 8

Gate = Callable[[str], Sized]


@contextlib.contextmanager
def running(port: int, *words: object) -> Iterator[None]:
    with subprocess.Popen([*map(str, words), "--port", str(port)], stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            with socket.socket() as probe:
                while probe.connect_ex(("127.0.0.1", port)) != 0:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"{words[0]} did not start")
                    time.sleep(0.05)
            yield
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def load(shelf: hotshelf.Client, peer: redis.Redis, drivers: int) -> None:
    """Three todos for each driver, as in the suite `todo`."""
    shelf.todo_define("survey")
    shelf.todo_define("training", level="timed", ttl="30d")
    shelf.todo_define("deposit", level="blocking", blocks=["withdraw"])
    shelf.todo_define("licence", level="blocking", blocks=["grab"])
    with shelf.session() as session:
        for first in range(0, drivers, LOAD_BATCH):
            session.call("MULTI")
            for driver in range(first, min(first + LOAD_BATCH, drivers)):
                for kind in "survey", "training", "deposit" if driver % BLOCKED_ONE_IN else "licence":
                    session.call("TODO.ADD", f"driver:{driver}", kind, f"order:{driver}")
            pipeline = peer.pipeline(transaction=False)
            for todo in session.call("EXEC"):
                if todo["level"] == "blocking":
                    action = "grab" if todo["kind"] == "licence" else "withdraw"
                    pipeline.hset(f"gate:{todo['user']}:{action}", f"{todo['kind']}:{todo['ref']}", json.dumps(todo))
            pipeline.execute()


def peer_gate(peer: redis.Redis) -> Gate:
    return lambda user: [json.loads(todo) for todo in cast(list[bytes], peer.hvals(f"gate:{user}:grab"))]


def microseconds_each(gate: Gate, picked: list[int]) -> float:
    users = [f"driver:{driver}" for driver in picked]
    start = time.perf_counter()
    counts = [len(gate(user)) for user in users]
    seconds = time.perf_counter() - start
    if counts != [int(driver % BLOCKED_ONE_IN == 0) for driver in picked]:
        raise RuntimeError("a gate gave a wrong answer")
    return seconds / len(picked) * 1e6


def compare(gates: dict[str, Gate], drivers: int) -> None:
    """The first is ours. They take turns, so that a change in the machine's speed is felt by all."""
    rng = random.Random(1)
    rounds: list[list[float]] = []
    for _ in range(1 + ROUNDS):
        picked = rng.choices(range(drivers), k=GATES)
        rounds.append([microseconds_each(gate, picked) for gate in gates.values()])
    del rounds[0]  # which maps the pages
    print(f"A gate from Python, {drivers} drivers, medians of {ROUNDS} rounds; the goal is {GOAL}x")
    for at, name in enumerate(gates):
        ratio = statistics.median(times[at] / times[0] for times in rounds)
        print(f"  {name:24}{statistics.median(times[at] for times in rounds):8.2f} µs{ratio:7.1f}x")


def main(program: str, valkey: str, drivers: str = "100000") -> None:
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hotshelf-bench-")))
        stack.enter_context(running(free_port(), program, "serve", "--dir", home / "data", "--ack", "memory"))
        port = free_port()
        stack.enter_context(running(port, valkey, "--bind", "127.0.0.1", "--save", "", "--dir", home, "--unixsocket",
                                    home / "socket"))
        shelf = stack.enter_context(hotshelf.attach(home / "data"))
        by_tcp = redis.Redis("127.0.0.1", port, single_connection_client=True)
        by_socket = redis.Redis(unix_socket_path=str(home / "socket"), single_connection_client=True)
        print(subprocess.run([valkey, "--version"], stdout=subprocess.PIPE, text=True, check=True).stdout, end="")
        load(shelf, by_tcp, int(drivers))
        compare({"hotshelf, attached": lambda user: shelf.todo_gate(user, "grab"), "redis-py, TCP": peer_gate(by_tcp),
                 "redis-py, Unix socket": peer_gate(by_socket)}, int(drivers))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
