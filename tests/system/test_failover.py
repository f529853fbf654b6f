"""Three nodes with default flags and an etcd of three, under every fault in turn.

HOTSHELF_FAILOVERS makes a soak of it.
"""

import bisect
import collections
import contextlib
import itertools
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from binary_client import Refusal
from clients import CallClient
from nodes import Cluster, expect_same_data, word_of
from secure_clusters import ETCD_PASSWORD, ETCD_USER, TENANT, SecureCluster, capturing, ports_of
from servers import PROGRAM, eventually

LEASE_S = 3
PAUSE_S = 0.02
STALE_AFTER_S = 5


class Traffic(contextlib.ExitStack):
    """Clients that follow the leader and retry, and others that each keep to one node, whatever it has become."""

    def __init__(self, cluster):
        super().__init__()
        self.cluster = cluster
        self.stop = threading.Event()
        self.stock = 0
        self.grants, self.sold_out, self.records, self.completed = {}, 0, 0, []
        self.counts, self.unanswered, self.events = [], [], []
        self.blocked_at, self.gates = [], collections.Counter()
        self.admin = self.follow()
        for line in ["COUPON.DEFINE flash STOCK 0 AMOUNT 5 PERUSER 9", "BOARD.DEFINE riders", "TODO.DEFINE task",
                     "TODO.DEFINE licence LEVEL blocking"]:
            assert self.admin(*line.split()) == "OK"
        pool = self.enter_context(ThreadPoolExecutor(16))
        self.callback(self.stop.set)
        self.runs = [
            pool.submit(self.repeat, work, self.follow())
            for work in (self.claim, self.record, self.complete, self.block)
        ]
        for node in cluster.nodes:
            self.runs += [pool.submit(self.keep_to, node, work) for work in (self.count, self.watch, self.pass_gate)]
            self.runs.append(pool.submit(self.repeat, self.pass_gate, node.attached_early()))

    def follow(self):
        client = CallClient(PROGRAM, "--nodes", self.cluster.list, *self.cluster.client_flags)
        self.callback(client.close)
        return client

    def repeat(self, work, client):
        for number in itertools.count(1):
            if self.stop.wait(PAUSE_S):
                return
            work(client, number)

    def claim(self, client, number):
        reply = client("COUPON.CLAIM", "flash", f"u{number}", "ID", number)
        if isinstance(reply, Refusal):
            assert reply.word == "SOLD_OUT"
            self.sold_out += 1
        else:
            self.grants[reply["user"]] = reply["id"]

    def record(self, client, number):
        assert client("BOARD.RECORD", "riders", "ann", "SEQ", "p", number, "METRICS", "score", 1) in (str(number), None)
        self.records = number

    def complete(self, client, number):
        assert [client(f"TODO.{verb}", f"u{number}", "task", "r")["state"] for verb in ("ADD", "DONE")] == [
            "open",
            "done",
        ]
        self.completed.append(f"u{number}")

    def block(self, client, number):
        assert client("TODO.ADD", f"d{number}", "licence", "r")["state"] == "open"
        self.blocked_at.append(time.monotonic())

    def pass_gate(self, client, _=None):
        """Tries the last driver to have been blocked over five seconds ago."""
        if number := bisect.bisect(self.blocked_at, time.monotonic() - STALE_AFTER_S):
            reply = client("TODO.GATE", f"d{number}", "grab")
            assert reply != [], f"driver {number} was let through"
            assert word_of(reply) in (None, "MASTERDOWN", "LOADING", "UNAVAILABLE")
            self.gates[word_of(reply) or "stopped"] += 1

    def keep_to(self, node, work):
        while not self.stop.wait(0.02):
            with contextlib.suppress(OSError), contextlib.closing(node.connect(2)) as client:
                while not self.stop.wait(PAUSE_S):
                    work(client)

    def count(self, client):
        """If two leaders both acknowledged, a count would come twice, or after a higher one."""
        sent = time.monotonic()
        self.unanswered.append(None)
        reply = client("ZINCRBY", "count", 1, "x")
        self.unanswered.pop()
        if isinstance(reply, Refusal):
            assert reply.word in ("READONLY", "TRYAGAIN")
        else:
            self.counts.append((int(reply), sent, time.monotonic()))

    def watch(self, client):
        """Whatever any node has ever shown must last."""
        info = client("EVENTS.INFO", "coupon")
        if isinstance(info, list) and info[3] > 0:
            events = client("EVENTS.READ", "coupon", "AFTER", info[3] - 1, "COUNT", 1)
            self.events += events if isinstance(events, list) else []

    def progress(self):
        for run in self.runs:
            assert not run.done(), run.result()
        return self.records, len(self.completed), len(self.counts), len(self.grants)

    def await_progress(self):
        """Also adds stock, and waits until all of it is claimed."""
        before = self.progress()
        self.stock += 20
        eventually(lambda: self.admin("COUPON.STOCK", "flash", self.stock) == "OK")
        eventually(
            lambda: all(now > then for now, then in zip(self.progress(), before)) and len(self.grants) >= self.stock
        )

    def add_stock(self):
        """So that the next fault meets claims that succeed."""
        self.stock += 30
        assert self.admin("COUPON.STOCK", "flash", self.stock) == "OK"

    def verify(self):
        self.stop.set()
        for run in self.runs:
            run.result()
        leader, *followers = self.cluster.await_whole()
        assert len(set(self.grants.values())) == len(self.grants) == self.stock and self.sold_out > 0
        assert self.gates["stopped"] > 0
        counts = sorted(self.counts)
        for (low, low_sent, _), (high, _, high_answered) in itertools.pairwise(counts):
            assert low < high and low_sent < high_answered
        for node in [leader, *(follower.await_following(leader) for follower in followers)]:
            assert node("COUPON.INFO", "flash")["issued"] == self.stock
            assert node("BOARD.RANK", "riders", "ann")["score"] == str(self.records)
            assert counts[-1][0] <= node("ZSCORE", "count", "x") <= len(counts) + len(self.unanswered)
            claims = [event["record"] for event in events_of(node, "coupon") if event["type"] == "coupon.claimed"]
            assert [(grant["user"], grant["id"]) for grant in claims] == list(self.grants.items())
            todos = [(event["record"]["user"], event["type"]) for event in events_of(node, "todo")]
            assert [todo for todo in todos if todo[0].startswith("u")] \
                == list(itertools.product(self.completed, ["todo.added", "todo.done"]))
            assert len(todos) == 2 * len(self.completed) + len(self.blocked_at)
            final = events_of(node, "coupon", version=2)
            assert self.events and all(final[event[1] - 1] == event for event in self.events)
        expect_same_data(leader, *followers)
        print(f"{self.stock} grants, {len(counts)} counts, gate reads: {dict(self.gates)}")


def events_of(node, topic, version=3):
    events, client = [], node.resp(version)
    while page := client("EVENTS.READ", topic, "AFTER", len(events), "COUNT", 1000):
        events += page
    assert [event["id"] if version == 3 else event[1] for event in events] == list(range(1, len(events) + 1))
    return events


def kill_behind_a_stalled_relay(leader):
    os.kill(leader.relay_pid(), signal.SIGSTOP)
    time.sleep(0.3)
    leader.kill()


@contextlib.contextmanager
def suffering(cluster, fault, victim):
    """A fault such as "cut long" lasts until the victim's data is well out of date."""
    kind, _, is_long = fault.partition(" ")
    begin, end = {
        "kill": (victim.kill, victim.start),
        "stall": (lambda: kill_behind_a_stalled_relay(victim), victim.start),
        "stop": (lambda: victim.stop(), victim.start),
        "freeze": (victim.freeze, victim.thaw),
        "cut": (lambda: cluster.network.cut_off.add(victim.port), cluster.network.cut_off.clear),
    }[kind]
    begin()
    yield
    time.sleep((STALE_AFTER_S + 0.5) * bool(is_long))
    end()


def hurt_leader(cluster, traffic, fault):
    leader, listed, other = cluster.await_whole()
    with suffering(cluster, fault, leader):
        cluster.leader(among=[listed, other])
        traffic.await_progress()
    return 1


def hurt_leader_and_etcd(cluster, traffic, fault):
    with suffering(cluster, fault, cluster.etcd.leader()):
        return hurt_leader(cluster, traffic, "kill")


def hurt_follower(cluster, traffic, fault):
    with suffering(cluster, fault, cluster.await_whole()[1]):
        traffic.await_progress()
    return 0


def hurt_relay(cluster, traffic, fault):
    leader = cluster.await_whole()[0]
    relay = leader.relay_pid()
    os.kill(relay, signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
    eventually(lambda: leader.relay_pid() != relay)
    return 0


def hurt_etcd(cluster, traffic, fault):
    """Its leading member is lost for longer than a lease, and no write is refused."""
    leader = cluster.await_whole()[0].resp()
    with suffering(cluster, fault, cluster.etcd.leader()):
        for _ in range(LEASE_S * 20):
            assert word_of(leader("ZINCRBY", "probe", 1, "x")) is None
            time.sleep(0.05)
    return 0


def hand_over(cluster, traffic, _):
    leader, _, other = cluster.await_whole()
    assert leader("FAILOVER", "TO", "127.0.0.2", other.port) == "OK" and other["role"] == "master"
    return 0


FAULTS = {
    "leader": [*((hurt_leader, fault) for fault in ("kill", "freeze", "stall", "stop", "cut long")),
               (hurt_leader_and_etcd, "kill")],
    "others": [*((hurt_follower, fault) for fault in ("kill", "freeze", "cut long")), (hand_over, None),
               *itertools.product((hurt_relay, hurt_etcd), ("kill", "freeze"))],
}
FURTHER_FAULTS = [
    *((hurt_leader, fault) for fault in ("cut", "kill long", "freeze long")),
    (hurt_leader_and_etcd, "freeze"),
]


@pytest.fixture
def cluster(directory):
    """The one flag makes checkpoints come as often as the faults do."""
    with Cluster(directory, "--checkpoint-after", "1M", etcd_members=3) as cluster:
        yield cluster.start()


def endure(cluster, faults, failovers=None):
    cluster.await_whole()
    with Traffic(cluster) as traffic:
        traffic.await_progress()
        done = 0
        for hurt, fault in faults:
            print(f"{hurt.__name__}: {fault}")
            cluster.await_whole()
            traffic.add_stock()
            done += hurt(cluster, traffic, fault)
            traffic.await_progress()
            if done == failovers:
                break
        traffic.verify()
        print(f"{done} failovers")


@pytest.mark.parametrize("victims", FAULTS)
def test_every_acknowledged_write_is_there_exactly_once(cluster, victims, rng):
    endure(cluster, rng.sample(FAULTS[victims], len(FAULTS[victims])))


def endure_with_tls(directory, monkeypatch, faults, failovers=None):
    user, capture = "courier-4711", directory / "capture"
    with SecureCluster(directory, monkeypatch, "--checkpoint-after", "1M", etcd_members=3) as cluster:
        with capturing(ports_of(cluster), capture):
            assert cluster.start().await_whole()[0]("COUPON.BLOCK", user) == "OK"
            endure(cluster, faults, failovers)
    captured = capture.read_bytes()
    print(f"{len(captured)} bytes were captured")
    secrets = [cluster.token, TENANT, ETCD_USER, ETCD_PASSWORD, user, "licence", "riders", "/v3/", "hotshelf"]
    assert len(captured) > 1 << 20 and [secret for secret in secrets if secret.encode() in captured] == []


@pytest.mark.heavy
def test_it_fails_over_with_tls_on_every_link_and_a_capture_shows_no_secret(directory, monkeypatch):
    endure_with_tls(directory, monkeypatch, [(hurt_leader_and_etcd, "kill"), (hurt_relay, "kill"), (hand_over, None)])


@pytest.mark.parametrize("flags", [(), ("--ack", "disk")], ids=["default", "disk"])
def test_a_rush_through_a_failover_behind_a_stalled_relay(directory, flags):
    """No id repeats at either level. By default, no acknowledged claim is lost either."""
    stock, grants = 4000, []

    def rush(number):
        with contextlib.closing(CallClient(PROGRAM, "--nodes", cluster.list)) as client:
            for user in (f"u{number}-{each}" for each in itertools.count()):
                if word_of(grant := client("COUPON.CLAIM", "flash", user, "ID", "r")):
                    return grant.word
                grants.append((grant["id"], user))

    with Cluster(directory, *flags) as cluster, ThreadPoolExecutor(8) as pool:
        leader = cluster.start().await_whole()[0]
        assert leader("COUPON.DEFINE", "flash", "STOCK", stock, "AMOUNT", 5) == "OK"
        endings = pool.map(rush, range(8))
        eventually(lambda: len(grants) > 100)
        kill_behind_a_stalled_relay(leader)
        assert set(endings) == {"SOLD_OUT"} and len(dict(grants)) == len(grants)
        if not flags:
            claims = [
                event["record"] for event in events_of(cluster.leader(), "coupon") if event["type"] == "coupon.claimed"
            ]
            assert sorted(grants) == [(grant["id"], grant["user"]) for grant in claims] and len(grants) == stock


def soak_faults(rng, part):
    """Four clusters go at a time, on seeds of their own. Gives one's faults, and its share of the failovers."""
    rng.seed(rng.getrandbits(64) + part)
    kinds = [FAULTS["leader"], FAULTS["leader"] + FURTHER_FAULTS, FAULTS["others"]]
    return (rng.choice(rng.choice(kinds)) for _ in itertools.count()), -(-int(os.environ["HOTSHELF_FAILOVERS"]) // 4)


@pytest.mark.skipif("HOTSHELF_FAILOVERS" not in os.environ, reason="./dev soak runs it")
@pytest.mark.parametrize("part", range(4))
def test_soak(cluster, part, rng):
    endure(cluster, *soak_faults(rng, part))


@pytest.mark.skipif("HOTSHELF_FAILOVERS" not in os.environ, reason="./dev soak-tls runs it")
@pytest.mark.parametrize("part", range(4))
def test_soak_with_tls(directory, monkeypatch, part, rng):
    endure_with_tls(directory, monkeypatch, *soak_faults(rng, part))
