"""Front threads: what they answer themselves, and that no client can tell. HOTSHELF_THREADS runs all tests so."""
import contextlib
import os
import re
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from clients import accepted, is_silent, resp_request
from nodes import Lone, pair, word_of
from servers import BUILD, PROGRAM, PROJECT, add_tenant, eventually

THREADED = "--threads", 4
READ = "ZSCORE", "z", "ann"


@pytest.fixture
def lone(start):
    return lambda *flags: start(*THREADED, *flags, kind=Lone)


def front_reads(server):
    return int(server["total_front_reads"])


def settle_in_front(server, client):
    """Until a front thread answers its reads."""
    def is_there():
        before = front_reads(server)
        return not word_of(client(*READ)) and front_reads(server) > before
    eventually(is_there)
    return client


@pytest.mark.parametrize("io", [[], ["--io", "epoll"]], ids=["default", "epoll"])
def test_reads_are_answered_in_front_and_counted(lone, watch, io):
    server = lone(*io)
    clients = [server.binary(), server.resp(2), server.resp(3)]
    clients[0].pipeline([("TODO.DEFINE", "fine", "LEVEL", "blocking"), ("TODO.ADD", "ann", "fine", "r")])
    reads = [("TODO.GATE", "ann", f"action{n}") for n in range(300)]
    reads += [("TODO.GATE", "bob", "go"), ("BOARD.TOP", "b", 1)]
    for client in clients:
        assert client("PING") == "PONG"  # a connection's first request always goes to the writer
        *blocked, free, missing = client.pipeline(reads)
        assert {len(todos) for todos in blocked} == {1} and free == [] and word_of(missing) == "NOT_FOUND"
    assert (front_reads(server), server["total_error_replies"], server["threads"]) == (3 * len(reads), "3", "4")
    assert server("CLIENT", "LIST").count("cmd=board.top") == 3
    console = watch(server)
    wanted = {'commands_total{command="TODO.GATE"}': 903, 'gates_checked_total{kind="fine"}': 903,
              'gates_blocked_total{kind="fine"}': 900}
    eventually(lambda: wanted.items() <= console.metrics().items())


@pytest.mark.parametrize("way", ["resp", "binary"])
def test_each_read_sees_just_the_writes_before_it_however_the_bytes_are_cut(lone, rng, way):
    server = lone()
    client, score = getattr(server, way)(), 0
    whole_send = client.socket.sendall

    class Dribbling:
        def __getattr__(self, name):
            return getattr(whole_send.__self__, name)

        def sendall(self, data):
            while data:
                size = rng.choice([1, 7, 50, 400, 5000])
                whole_send(data[:size])
                data = data[size:]

    client.socket = Dribbling()
    for _ in range(150):
        writes = [rng.random() < 0.08 for _ in range(rng.randrange(1, 60))]
        replies = client.pipeline([("ZINCRBY", "z", 1, "ann") if write else READ for write in writes])
        assert replies == [(score := score + write) or None for write in writes]
    assert 100 < front_reads(server) < 150 * 30


def test_a_client_that_never_pauses_comes_back_to_the_front_after_a_write(lone):
    server = lone("--ack", "memory")
    client, stop = server.resp(), threading.Event()

    def keep_sending():
        client.send(("ZINCRBY", "z", 1, "ann"), READ)
        while not stop.is_set():
            client.send(READ)
        client.send(("PING",))

    with ThreadPoolExecutor() as pool:
        sending, replies = pool.submit(keep_sending), pool.submit(lambda: set(iter(client.receive, "PONG")))
        try:
            eventually(lambda: front_reads(server) > 1000)
        finally:
            stop.set()
        assert sending.result() is None and replies.result() == {1}


def test_reads_keep_their_place_in_a_transaction_and_behind_a_blocking_pop(lone):
    server = lone()
    client, other = settle_in_front(server, server.resp()), server.resp()
    assert [client(*words) for words in [("WATCH", "z"), READ, ("MULTI",), READ, ("EXEC",)]] == [
        "OK", None, "OK", "QUEUED", [None]]
    assert [client("WATCH", "z"), other("ZADD", "z", 1, "ann"), client(*READ)] == ["OK", 1, 1]
    assert client.pipeline([("MULTI",), READ, ("EXEC",)]) == ["OK", "QUEUED", None]
    client.send(READ, ("BZPOPMIN", "jobs", 0))
    assert client.receive() == 1
    client.send(READ)
    assert is_silent(client)
    other.pipeline([("ZADD", "z", 2, "ann"), ("ZADD", "jobs", 1, "job")])
    assert [client.receive(), client.receive()] == [["jobs", "job", 1], 2]


def test_a_client_that_has_closed_its_side_gets_every_reply(lone):
    server = lone()
    client = settle_in_front(server, server.resp())
    client("ZADD", "z", *(word for number in range(2000) for word in (number, f"member{number}")))
    client.socket.sendall(resp_request(("ZRANGE", "z", 0, -1)) * 300 + b"*2\r\n$5\r\nZCA")
    client.socket.shutdown(socket.SHUT_WR)
    time.sleep(0.4)  # for which the front thread keeps a client that does not read
    assert {len(client.receive()) for _ in range(300)} == {2000}
    assert "the input ended" in client.receive().message


def test_a_stop_cuts_off_no_reply_of_a_busy_reader(lone):
    server = lone()
    client = settle_in_front(server, server.resp(2))
    members = [f"member{n}" for n in range(500)]
    assert client("ZADD", "z", *(word for each in enumerate(members) for word in each)) == len(members)
    reply = resp_request(members)

    def keep_asking():
        with contextlib.suppress(OSError):
            while True:
                client.socket.sendall(resp_request(("ZRANGE", "z", 0, -1)) * 100)
                time.sleep(0.002)

    threading.Thread(target=keep_asking, daemon=True).start()
    size = 0
    while data := client.stream.read1(1 << 16):
        if size < 4 << 20 <= size + len(data):
            server.process.terminate()
        size += len(data)
        time.sleep(0.001)
    assert size % len(reply) == 0
    client.close()
    server.wait()


def test_replies_that_wait_in_front_count_as_clients_memory(lone):
    server = lone()
    assert server("ZADD", "big", *(word for n in range(2000) for word in (n, f"{n:0110}"))) == 2000
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        slow.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        slow.connect(("127.0.0.1", server.port))
        slow.sendall(b"PING\r\n")
        assert slow.recv(99) == b"+PONG\r\n"
        for _ in range(2):  # the first may all be on its way
            slow.sendall(resp_request(("ZRANGE", "big", 0, -1)))
            assert slow.recv(1, socket.MSG_PEEK) == b"*"
        eventually(lambda: int(server["client_bytes"]) > 50000)
        size = 2 * len(resp_request(["0" * 110] * 2000))
        assert len(slow.makefile("rb").read(size)) == size
        eventually(lambda: int(server["client_bytes"]) < 50000)


def test_a_reload_and_a_kill_hold_for_the_very_next_read(lone, directory):
    path = directory / "tenants"
    root, token = add_tenant(path, "root", "admin"), add_tenant(path, "shop", "zset:read")
    server = lone("--tenants", path)
    server.login = "root", root
    lines = path.read_text()
    client = server.resp(login=("shop", token))
    for _ in range(10):
        settle_in_front(server, client)
        for text, refusal in (lines.replace("zset:read", "todo:read"), "NOPERM"), (lines, None):
            path.write_text(text)
            server.signal_and_await(signal.SIGHUP, "reloaded the tenants")
            assert word_of(client(*READ)) == refusal
    admin = server.resp()
    for _ in range(10):
        victim = settle_in_front(server, server.resp(login=("shop", token)))
        assert admin("CLIENT", "KILL", "ID", victim("CLIENT", "ID")) == 1
        with pytest.raises(OSError):
            victim(*READ)


def test_a_follower_that_is_out_of_touch_refuses_reads_in_front_too(node):
    leader, follower = pair(node, *THREADED)
    leader("ZADD", "z", 1, "ann")
    strict, lax = follower.resp(), follower.resp()
    assert (strict("MAXSTALENESS", "500ms"), lax("MAXSTALENESS", "none")) == ("OK", "OK")
    settle_in_front(follower, strict)
    leader.freeze()
    time.sleep(2.5)
    assert word_of(strict(*READ)) == "MASTERDOWN" and settle_in_front(follower, lax)(*READ) == 1


def test_long_and_slow_reads_go_to_the_writer_which_logs_them(lone):
    server = lone()
    client = settle_in_front(server, server.resp())
    for first in range(0, 60000, 1000):
        assert client("ZADD", "big", *(word for n in range(first, first + 1000) for word in (n, f"m{n}"))) == 1000
    before = front_reads(server)
    assert client("ZRANGE", "big", 0, -1) == [f"m{number}" for number in range(60000)] and front_reads(server) == before
    for threshold_us, read in (0, ["ZCARD", "big"]), (5, ["ZRANGE", "big", "0", "2000"]):
        server("CONFIG", "SET", "slowlog-log-slower-than", threshold_us)
        server("SLOWLOG", "RESET")
        client(*read)
        assert read in [entry[3] for entry in server("SLOWLOG", "GET")]


def front_switches(server):
    statuses = [path.read_text() for path in Path(f"/proc/{server.process.pid}/task").glob("*/status")]
    return [re.findall(r"ctxt_switches:\s*(\d+)", status) for status in statuses if "\tfront-" in status]


@pytest.mark.parametrize("io", [[], ["--io", "epoll"]], ids=["default", "epoll"])
def test_idle_threads_never_wake(lone, io):
    server = lone(*io)
    for client in [server.resp() for _ in range(6)]:
        assert settle_in_front(server, client)("TODO.GATE", "ann", "go") == []

    def is_asleep():
        before = front_switches(server)
        time.sleep(1.2)
        return len(before) == 3 and front_switches(server) == before
    eventually(is_asleep, 20)


@pytest.mark.heavy
@pytest.mark.parametrize("cores, quota, threads", [
    (3, "max 100000", 1), (8, "max 100000", 6), (64, "max 100000", 16),
    (64, "450000 100000", 3), (8, "5000 100000", 1)])
def test_the_default_suits_the_cores_and_the_quota(directory, cores, quota, threads):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode:
        pytest.skip("this system allows no mount of a test's own")
    server = Lone(directory / "data")
    script = f'mount -t tmpfs none /sys/fs/cgroup && echo {quota} >/sys/fs/cgroup/cpu.max && exec "$@"'
    server.command = lambda: ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", "env",
                              f"LD_PRELOAD={BUILD}/tests/libmany-cores.so", f"MANY_CORES={cores}",
                              "ASAN_OPTIONS=verify_asan_link_order=0",
                              PROGRAM, "serve", "--dir", server.dir, "--port", server.port]
    with contextlib.ExitStack() as stack:
        stack.callback(server.start().finish)
        assert server["threads"] == str(threads)


@pytest.mark.heavy
def test_histories_are_linearizable(lone, directory, rng):
    checker = directory / "linearizable"
    subprocess.run(["go", "build", "-o", checker, "./linearizable"], cwd=PROJECT / "tests/clients", check=True)
    server, seed = lone(), rng.randrange(2**32)

    def check(*words):
        return subprocess.check_output([checker, f"127.0.0.1:{server.port}", str(seed), *words], text=True).strip()

    assert check() == "Ok" and front_reads(server) > 2000
    assert check("stale") == "Illegal"


@pytest.mark.parametrize("secure", [False, True], ids=["clear", "tls"])
def test_stress(lone, directory, authority, rng, secure):
    """Transfers keep a total, while readers check it and everything else that can happen does. TSan runs this too."""
    path, members, stop = directory / "tenants", 3000, threading.Event()
    token = add_tenant(path, "root", "admin")
    server = lone("--tenants", path, "--memory", "16M", *authority.issue("node").for_server * secure)
    server.login, server.tls = ("root", token), authority.context() if secure else None
    server("ZADD", "z", *(word for number in range(members) for word in (100, number)))
    server("TODO.DEFINE", "k", "LEVEL", "blocking")

    def transfer(client):
        ends = [rng.randrange(members) for _ in range(40)]
        moves = [("ZINCRBY", "z", (-1) ** place, member) for place, member in enumerate(ends)]
        accepted(client.pipeline([("MULTI",), *moves, ("EXEC",), ("TODO.ADD", ends[0] % 50, "k", "r")]))

    def add_up(client):
        assert sum(score for _, score in client("ZRANGE", "z", 0, -1, "WITHSCORES")) == 100 * members

    def read_small(client):
        accepted(client.pipeline([("ZRANK", "z", 7), ("TODO.GATE", rng.randrange(99), "go"), ("ZCARD", "z")] * 20))

    def come_and_go(client):
        with contextlib.closing(server.connect()) as visitor:
            own = visitor("CLIENT", "ID")
            visitor.send(*[("ZRANGE", "z", 0, 500)] * 50)
            assert rng.random() < 0.5 or client("CLIENT", "KILL", "ID", own) == 1

    def administer(client):
        accepted(client.pipeline([("CLIENT", "LIST"), ("INFO",), ("BGSAVE",)]))
        server.signal_and_await(signal.SIGHUP, "reloaded the tenants")

    def repeat(work):
        with contextlib.closing(server.connect()) as client:
            work(client)
            while not stop.is_set():
                work(client)

    with ThreadPoolExecutor(8) as pool:
        runs = [pool.submit(repeat, work) for work in [transfer, add_up, read_small] * 2 + [come_and_go, administer]]
        time.sleep(float(os.environ.get("HOTSHELF_STRESS_SECONDS", "2")))
        stop.set()
        for run in runs:
            run.result()
    assert front_reads(server) > 0
