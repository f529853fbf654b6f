"""Stock Redis Cluster clients, set up as docs/clients.md shows, through a rebalance and a shard's faults."""
import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients import accepted
from nodes import PROXY_HOST
from servers import eventually, hotshelf
from shards import Shards, slot_of
from stock_clients import SHARDED_NAMES, Driver, Front, build_drivers

pytestmark = pytest.mark.thorough
BOARDS = 12  # for each client, so that it writes to every shard
STREAK = 2 * BOARDS


class ShardedDriver(Driver):
    def write(self):
        self.writes += 1
        is_acknowledged = self("leader", "BOARD.RECORD", self.board(self.writes), self.writes, "METRICS", "score", 1)
        if is_acknowledged:
            self.acknowledged.add(str(self.writes))
        return is_acknowledged

    def board(self, number):
        return f"by:{self.name}:{number % BOARDS}"


class RedisCli(ShardedDriver):
    """`words` run it for one command."""

    def start(self):
        self.log.touch()

    def __call__(self, route, *words):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return subprocess.run([*self.words, *map(str, words)], capture_output=True, text=True, timeout=3,
                                  check=False).stdout == "1\n"
        return False


class FrontedShards(Shards):
    """Clients reach each node through its front."""

    def __init__(self, directory):
        super().__init__(directory, "--advertise", PROXY_HOST, followers=2)
        self.fronts = {}

    def node(self, shard, name, *flags):
        node = super().node(shard, name, *flags)
        self.fronts[node] = Front(node.port)
        for front in self.fronts[node], Front(node.relay_port):
            front.open()
            self.callback(front.close)
        return node


def write_while(drivers, action, streak=STREAK):
    """Every client writes until the action has ended and it has then had a streak. Returns who had failures."""
    def write(driver):
        began, successes, failures = time.monotonic(), 0, 0
        while successes < streak:
            assert time.monotonic() < began + 90, driver.name
            was_done, is_acknowledged = acting.done(), driver.write()
            successes = successes + 1 if is_acknowledged and was_done else 0
            failures += not is_acknowledged
            time.sleep(0.005 if is_acknowledged else 0.1)
        return failures

    with ThreadPoolExecutor(len(drivers) + 1) as pool:
        acting = pool.submit(action)
        failures = list(pool.map(write, drivers))
        acting.result()
    return [driver.name for driver, count in zip(drivers, failures) if count]


def test_clients_follow_moves_and_failovers_and_no_write_is_lost_or_doubled(directory):
    (directory / "drivers").mkdir()
    programs = build_drivers(directory / "drivers")
    with FrontedShards(directory) as shards:
        a = shards.add("a")["a"]
        steady = a.follower()
        words = [",".join(f"{PROXY_HOST}:{node.port}" for node in a.nodes), "shop", "default", "anything"]
        drivers = [ShardedDriver(name, programs[name] + words, directory / f"{name}.log") for name in SHARDED_NAMES]
        drivers.append(RedisCli("redis-cli", ["redis-cli", "-c", "-h", PROXY_HOST, "-p", str(steady.port)],
                                directory / "redis-cli.log"))
        for driver in drivers:
            for number in range(BOARDS):
                accepted(a("BOARD.DEFINE", driver.board(number)))
            shards.callback(driver.finish)
            driver.start()
        write_while(drivers, lambda: None)
        b = shards.add("b")["b"]

        def rebalance():
            assert hotshelf("cluster", "rebalance", "--port", steady.port).returncode == 0

        assert write_while(drivers, rebalance) == []
        moved = b.slots()
        assert all(0 < sum(slot_of(driver.board(number)) in moved for number in range(BOARDS)) < BOARDS
                   for driver in drivers)

        def lose_replies():
            front = shards.fronts[b.leader()]
            front.after_write = "hang up"
            eventually(lambda: len({name.partition(":")[0] for name in set(front.unanswered)}) == len(drivers))
            front.after_write = None

        def kill(leader):
            shards.fronts[leader].close()
            leader.kill()

        write_while(drivers, lose_replies)
        frozen = a.leader()
        write_while(drivers, frozen.freeze)
        frozen.thaw()
        write_while(drivers, lambda: kill(b.leader()))

        for driver in drivers:
            rows = [row for board in map(driver.board, range(BOARDS))
                    for row in (b if slot_of(board) in moved else a)("BOARD.TOP", board, 100000)]
            assert {float(score) for *_, score in rows} == {1}, driver.name
            assert {member for _, member, _ in rows} > driver.acknowledged, driver.name
