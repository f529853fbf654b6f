"""Seven stock clients side by side, set up as docs/clients.md shows, through a cluster's faults."""
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from marks import first_is_quick
from nodes import PROXY_HOST
from servers import PROJECT, add_tenant, eventually
from stock_clients import EXAMPLES, NAMES, READERS, SHARDED_EXAMPLES, SHARDED_NAMES, Driver, WatchedCluster
from stock_clients import build_drivers

NO_TENANTS = "default", "anything"
STREAK = 20


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return build_drivers(tmp_path_factory.mktemp("drivers"))


@pytest.fixture
def connect(programs, directory):
    def start_drivers(cluster, names, nodes, login):
        words = [",".join(f"{PROXY_HOST}:{node.port}" for node in nodes), "shop", *login]
        drivers = [Driver(name, programs[name] + words, directory / f"{name}.log") for name in names]
        for driver in drivers:
            cluster.callback(driver.finish)
            driver.start()
        return drivers
    return start_drivers


def each(drivers, step, times=1, meanwhile=lambda: None):
    """Side by side, until the step has succeeded so many times in a row for every client."""
    def is_stuck(driver):
        began, streak = time.monotonic(), 0
        while streak < times and time.monotonic() < began + 60:
            streak = streak + 1 if step(driver) else 0
            time.sleep(0.01 if streak else 0.1)
        print(f"{driver.name}: {step.__name__} took {time.monotonic() - began:.1f} s")
        return streak < times

    with ThreadPoolExecutor(len(drivers)) as pool:
        outcomes = pool.map(is_stuck, drivers)
        meanwhile()
        assert [driver.name for driver, stuck in zip(drivers, outcomes) if stuck] == []


def lose_replies(drivers, front, how, then=lambda: None):
    """Has the leader take a write from every client, and none of them hear of it."""
    def write_unanswered(driver):
        driver.write()
        return driver.name in front.unanswered

    def await_all():
        eventually(lambda: len(front.unanswered) == len(drivers))
        then()

    front.after_write, front.unanswered = how, set()
    each(drivers, write_unanswered, meanwhile=await_all)
    front.after_write = None


def readers(drivers):
    return [driver for driver in drivers if driver.name in READERS]


@pytest.mark.parametrize("faults", first_is_quick("freeze kill", "kill freeze", "hand-over freeze freeze"))
def test_clients_carry_on_and_no_write_is_lost_or_doubled(directory, connect, monkeypatch, faults):
    tenants = directory / "tenants"
    monkeypatch.setenv("HOTSHELF_TOKEN", add_tenant(tenants, "mirror", "replicate"))
    admin = "root", add_tenant(tenants, "root", "admin")
    login = "app", add_tenant(tenants, "app", "board:write", "todo:read")
    with WatchedCluster(directory, "--tenants", tenants, "--follow-as", "mirror", etcd_members=3) as cluster:
        for node in cluster.nodes:
            node.login = admin
        leader, *followers = cluster.start().await_whole()
        for name in NAMES:
            assert leader("BOARD.DEFINE", f"by:{name}") == "OK"
        # The hard case: the node that is about to fail is also the first Sentinel that a client asks.
        drivers = connect(cluster, NAMES, [leader, *followers], login)
        each(drivers, Driver.write, STREAK)
        lose_replies(drivers, cluster.fronts[leader], "hang up")
        each(drivers, Driver.write, STREAK)

        for fault in faults.split():
            leader, *_ = cluster.await_whole()
            strike, mend = {"freeze": (leader.freeze, leader.thaw),
                            "kill": (lambda node=leader: cluster.kill(node), lambda node=leader: cluster.revive(node)),
                            "hand-over": (lambda node=leader: node("FAILOVER"), lambda: None)}[fault]
            lose_replies(drivers, cluster.fronts[leader], "fall silent", strike)
            each(drivers, Driver.write, STREAK)
            each(readers(drivers), Driver.read, STREAK)
            assert cluster.leader(among=cluster.others(leader))
            mend()

        leader, *_ = cluster.await_whole()
        rows = {driver: leader("BOARD.TOP", f"by:{driver.name}", 10000) for driver in drivers}
        assert [driver.name for driver in drivers if any(float(score) != 1 for *_, score in rows[driver])] == []
        for driver in drivers:  # more were applied than acknowledged, since replies were lost
            assert {member for _, member, _ in rows[driver]} > driver.acknowledged, driver.name


def expect_reads_only_from(front, drivers):
    def read_there(driver):
        before = front.reads[driver.name]
        return driver.read() and front.reads[driver.name] > before
    each(drivers, read_there, STREAK)


@pytest.mark.parametrize("last_fault", first_is_quick("stall", "freeze", "kill"))
def test_reads_avoid_a_follower_that_is_loading_or_has_failed(directory, connect, last_fault):
    with WatchedCluster(directory) as cluster:
        leader, first, second = cluster.start().await_whole()
        cluster.keep_loading(second)
        cluster.await_flags({first: "slave", second: "slave,s_down"})
        drivers = connect(cluster, READERS, [first, second, leader], NO_TENANTS)
        expect_reads_only_from(cluster.fronts[first], drivers)
        assert second("TODO.GATE", "ann", "drive").word == "LOADING" and not cluster.fronts[second].reads

        cluster.network.cut_off.clear()
        cluster.await_flags({first: "slave", second: "slave"})
        if last_fault == "stall":
            cluster.network.cut_off.add(first.port)
        elif last_fault == "freeze":
            first.freeze()
        else:
            cluster.kill(first)
        expect_reads_only_from(cluster.fronts[second], drivers)
        cluster.network.cut_off.clear()


def test_lettuce_finds_followers_in_info(directory, connect):
    with WatchedCluster(directory) as cluster:
        leader, *_ = cluster.start().await_whole()
        each(connect(cluster, ["lettuce-by-info"], [leader], NO_TENANTS), Driver.read)


def test_the_manual_shows_the_code_that_is_tested():
    page = (PROJECT / "docs" / "clients.md").read_text()
    shown = re.findall(r"^```(?:java|go|python|js)\n(.*?)^```", page, re.S | re.M)
    tested = [path.read_text() for path in [*EXAMPLES.iterdir(), *SHARDED_EXAMPLES.iterdir()]
              if path.suffix in (".java", ".go", ".py", ".mjs")]
    # The page leaves out Java's imports.
    assert sorted(shown) == sorted(re.sub(r"\A(import [\w.]+;\n)+\n", "", text) for text in tested)
    assert len(shown) == len(NAMES + SHARDED_NAMES)
