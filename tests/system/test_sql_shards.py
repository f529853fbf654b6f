"""`hotshelf sql` on real shards, whose clocks are manual. Only the soak uses other databases than SQLite."""
import contextlib
import itertools
import json
import os
import threading
import time
from collections import Counter

import pytest
from clients import accepted
from connectors import Connector
from databases import HOSTS
from marks import first_is_quick
from mirrors import DAY, HOUR, START, Traffic, answers, sql
from nodes import Node, word_of
from servers import add_tenant, eventually, hotshelf
from shards import SLOTS, RoutingClient, Shard, Shards, keys_in

pytestmark = pytest.mark.heavy
FLAGS = "--clock", "manual", "--memory", "256M"
HIGH = range(SLOTS // 2, SLOTS)


class Client(RoutingClient):
    """It sets every shard's clock, and repeats an erasure until all shards have it."""

    def connection(self, port):
        if port not in self.connections:
            node = next(node for shard in self.shards for node in shard.nodes if node.port == port)
            self.connections[port] = node.binary()
        return self.connections[port]

    def alone(self, command):
        if command[0] == "CLOCK.SET":
            return [shard(*command) for shard in self.shards if shard.running()][0]

        def erase():
            with contextlib.suppress(OSError, EOFError):
                return self.shards["a"](*command) == "OK"
        return eventually(erase) and "OK"

    def pipeline(self, commands):
        replies = []
        for is_alone, group in itertools.groupby(commands, lambda command: command[0] in ("CLOCK.SET", "USER.ERASE")):
            some = list(group)
            replies += map(self.alone, some) if is_alone else super().pipeline(some)
        return replies


@pytest.fixture
def cluster(directory):
    """Makes a cluster that has no shard yet."""
    with contextlib.ExitStack() as stack:
        def make(name="shop", *flags, **options):
            (directory / name).mkdir(exist_ok=True)
            return stack.enter_context(Shards(directory / name, *FLAGS, *flags, **options))
        yield make


@pytest.fixture
def db(request):
    with HOSTS[getattr(request, "param", "sqlite")]() as host:
        yield host.start().create()


def nodes_of(shards):
    return "--nodes", ",".join(f"127.0.0.1:{node.port}" for node in shards["a"].nodes)


def mirror(db, shards, *words, **options):
    return sql(*words, "--db", db.url, *nodes_of(shards), **options)


def sync_and_verify(db, shards):
    mirror(db, shards, "sync", "--once")
    assert mirror(db, shards, "verify").stderr == ""


@contextlib.contextmanager
def syncing(directory, db, *flags):
    connector = Connector(directory / "sync.log", "sql", "sync", "--db", db.url, *flags)
    try:
        yield connector.start()
    finally:
        connector.finish()


def begin(shards):
    client = Client(shards)
    client("CLOCK.SET", START)
    return client


def await_leaders(shards):
    """Until each node's map has them, whatever slots are moving."""
    def agree():
        leaders = [f"127.0.0.1:{shard.leader().port}" for shard in shards]
        maps = [node("CLUSTER", "MAP") for node in shards.nodes()]
        return all(not word_of(each) and {entry["leader"] for entry in each["shards"]} == {*leaders} for each in maps)
    eventually(agree)


def move_high(shards, source, target):
    shards.move(HIGH[0], HIGH[-1], source, target)


def keyed_answers(client, now):
    """The counts of todos are each shard's own."""
    found = answers(client, now)
    del found["TODO.KINDS",]
    return found


def expect_same(original, restored, now):
    """Totals take a moment to reach all shards."""
    def find_differences():
        one, other = keyed_answers(original, now), keyed_answers(restored, now)
        differences[:] = [f"{read}: {other[read]}, not {one[read]}" for read in one if one[read] != other[read]]
        return not differences
    differences = []
    with contextlib.suppress(AssertionError):
        eventually(find_differences)
    assert not differences


def expect_archived(db, traffic):
    archived = {grant for (grant,) in db("SELECT grant_id FROM hotshelf_grants")}
    assert traffic.claimed and {grant for _, grant in traffic.claimed} <= archived


def test_a_lone_nodes_mirror_keeps_the_order_through_shards_that_came_while_it_was_stopped(cluster, db):
    shards = cluster()
    lone = Node(shards.dir / "a0", *FLAGS, "--ack", "disk").start()
    ann, eve, board, key = (next(keys_in(HIGH, prefix)) for prefix in ("ann", "eve", "daily", "set"))
    accepted(lone.resp().pipeline([
        ("CLOCK.SET", START), ("COUPON.DEFINE", "lunch", "STOCK", 99, "AMOUNT", 5, "KEEP", "1h", "PERUSER", 9),
        ("TODO.DEFINE", "fine"), ("ZADD", key, 1, "x")]))
    sql("sync", "--once", "--db", db.url, "--port", lone.port)
    accepted([lone("BOARD.DEFINE", board, "PERIOD", "day", "KEEP", 1)])
    lone.finish()
    client = begin(shards.add("a", "b", "c"))
    accepted(client.pipeline([("BOARD.RECORD", board, name, "METRICS", "score", 7) for name in (ann, eve)]))
    accepted([client("TODO.ADD", ann, "fine", "F"), client("TODO.ADD", eve, "fine", "before")])
    client("CLOCK.SET", START + DAY)
    for step, (source, target) in enumerate(["ac", "cb", "ba", "ac", "cb"], 1):  # against the order of their turns
        move_high(shards, source, target)
        (grant,) = accepted([client("COUPON.CLAIM", "lunch", ann)])
        accepted([client("COUPON.USE", ann, f"o{step}", "GRANTS", grant["id"]),
                  client("TODO.UPDATE", ann, "fine", "F", "DATA", str(step))])
        if step == 2:
            accepted(client.pipeline([("USER.ERASE", eve), ("TODO.ADD", eve, "fine", "after")]))
    client("CLOCK.SET", START + 3 * DAY)
    eventually(lambda: shards["b"]("MIRROR.SCAN", "periods", 0)["rows"] == [])

    sync_and_verify(db, shards)
    assert db("SELECT user_id, ref, data, removed_at FROM hotshelf_todos ORDER BY user_id") == [
        (ann, "F", "5", None), (eve, "after", None, None)]
    assert db("SELECT order_id FROM hotshelf_grants WHERE removed_at IS NOT NULL ORDER BY 1") == [
        (f"o{step}",) for step in range(1, 6)]
    assert db("SELECT coupon, issued, held, used FROM hotshelf_stock") == [("lunch", 5, 0, 5)]
    assert db("SELECT period, member, score FROM hotshelf_board_rows") == [("2027-03-01", ann, 7)]
    assert db("SELECT board, removed_at FROM hotshelf_boards") == [(board, None)]
    assert db("SELECT member FROM hotshelf_sorted_set_members") == [("x",)]
    assert len(json.loads(sql("history", "user", ann, "--json", "--db", db.url).stdout)["grants"]) == 5

    accepted(client.pipeline([("USER.ERASE", eve), ("TODO.ADD", eve, "fine", "again")]))  # c's erasure is read last
    sync_and_verify(db, shards)
    accepted(client.pipeline([("BOARD.RECORD", board, ann, "METRICS", "score", 8), ("CLOCK.SET", START + 4 * DAY)]))
    move_high(shards, "b", "c")  # where the mirror has acknowledged everything
    client("CLOCK.SET", START + 6 * DAY)
    eventually(lambda: shards["c"]("MIRROR.SCAN", "periods", 0)["rows"] == [])
    sync_and_verify(db, shards)
    assert db("SELECT period, score FROM hotshelf_board_rows ORDER BY 1") == [("2027-03-01", 7), ("2027-03-04", 8)]

    db("UPDATE hotshelf_todos SET data = 'edited' WHERE ref = 'F'")
    db("UPDATE hotshelf_stock SET used = 4")
    db("UPDATE hotshelf_sorted_set_members SET score = 2")
    db("DELETE FROM hotshelf_limits")
    assert [line.split()[0] for line in mirror(db, shards, "verify", status=1).stdout.splitlines()[:-1]] == [
        "hotshelf_todos", "hotshelf_stock", "hotshelf_limits", "hotshelf_sorted_set_members"]
    mirror(db, shards, "sync", "--once", "--recopy")
    assert mirror(db, shards, "verify").stderr == ""

    forget(db, shards["c"])
    assert "--recopy" in mirror(db, shards, "sync", status=1).stderr
    mirror(db, shards, "sync", "--once", "--recopy")
    assert mirror(db, shards, "verify").stderr == "" and db.one("SELECT count(*) FROM hotshelf_grants") == 5


def forget(db, shard):
    assert shard("EVENTS.FORGET", "change", db.one("SELECT consumer FROM hotshelf_mirror")) == 1


@pytest.mark.parametrize("is_new", [False, True])
def test_a_move_does_not_hide_that_its_target_had_forgotten_the_mirror(cluster, db, is_new):
    shards, user = cluster().add("a"), next(keys_in(HIGH))
    accepted([begin(shards)("TODO.DEFINE", "fine")])
    mirror(db, shards, "sync", "--once")
    move_high(shards.add("b"), "a", "b")
    if not is_new:
        mirror(db, shards, "sync", "--once")
    forget(db, shards["b"])
    accepted([shards["b"]("TODO.ADD", user, "fine", "missed")])
    shards.move(0, 0, "a", "b")
    assert "--recopy" in mirror(db, shards, "sync", "--once", status=1).stderr
    mirror(db, shards, "sync", "--once", "--recopy")
    assert db("SELECT ref FROM hotshelf_todos") == [("missed",)]
    sync_and_verify(db, shards)


@pytest.mark.parametrize("lost, kept", first_is_quick(("a", "b"), ("b", "a")))
def test_a_recopy_keeps_the_archive_of_the_shards_that_still_know_the_mirror(cluster, db, lost, kept):
    shards = cluster().start("ab")
    client = begin(shards)
    stays, early, late = itertools.islice(shards[kept].keys(), 3)
    comes = next(shards[lost].keys())
    accepted([client("COUPON.DEFINE", "c", "STOCK", 99, "AMOUNT", 1, "KEEP", "1h"), client("TODO.DEFINE", "fine")])
    mirror(db, shards, "sync", "--once")
    forget(db, shards[lost])

    def move(user, source, target):
        slot = shards[source]("CLUSTER", "KEYSLOT", user)
        shards.move(slot, slot, source, target)

    def use_and_let_go(user, now):
        accepted([client("COUPON.USE", user, "o", "GRANTS", grants[user])])
        client("CLOCK.SET", now)
        eventually(lambda: all(shard("MIRROR.SCAN", "grants", 0, "OF", user)["rows"] == [] for shard in shards))
    move(comes, lost, kept)
    accepted([client("COUPON.DEFINE", "c", "STOCK", 100, "AMOUNT", 1, "KEEP", "1h")])
    grants = {user: accepted([client("COUPON.CLAIM", "c", user)])[0]["id"] for user in (stays, comes, early, late)}
    accepted([client("TODO.ADD", early, "fine", "changed")])
    move(late, kept, lost)
    move(early, kept, lost)
    forget(db, shards[lost])
    accepted([client("TODO.UPDATE", early, "fine", "changed", "DATA", "in the gap")])
    use_and_let_go(early, START + DAY)
    move(next(itertools.islice(shards[kept].keys(), 9, None)), kept, lost)
    for day, user in enumerate([stays, comes, late], 2):
        use_and_let_go(user, START + day * DAY)

    mirror(db, shards, "sync", "--once", "--recopy")
    assert dict(db("SELECT user_id, state FROM hotshelf_grants WHERE removed_at IS NOT NULL")) == {
        stays: "used", comes: "used", late: "used", early: "ready"}
    assert db("SELECT data FROM hotshelf_todos") == [("in the gap",)]
    sync_and_verify(db, shards)
    assert [len(shard("EVENTS.INFO", "change")["consumers"]) for shard in shards] == [1, 1]


def test_a_coupon_whose_name_is_used_again_keeps_the_grants_of_all_shards_apart(cluster, db):
    shards = cluster().start("ab")
    client, users = begin(shards), [next(shard.keys()) for shard in shards]
    mirror(db, shards, "sync", "--once")
    for amount in (1, 2, 3):
        accepted([client("COUPON.DEFINE", "c", "STOCK", 99, "AMOUNT", amount, "KEEP", "1h")])
        for user, grant in zip(users, accepted(client.pipeline([("COUPON.CLAIM", "c", user) for user in users]))):
            accepted([client("COUPON.USE", user, f"o{amount}", "GRANTS", grant["id"])])
        if amount < 3:
            client("CLOCK.SET", START + amount * 2 * HOUR)
            eventually(lambda: client("COUPON.DROP", "c") == "OK")
    sync_and_verify(db, shards)
    assert db("SELECT amount, order_id, count(*), count(g.removed_at), max(issued) FROM hotshelf_grants g "
              "JOIN hotshelf_coupons USING (coupon) JOIN hotshelf_stock USING (coupon) GROUP BY 1, 2 ORDER BY 1") == [
        (1, "o1", 2, 2, 2), (2, "o2", 2, 2, 2), (3, "o3", 2, 0, 2)]


@pytest.mark.thorough
def test_it_needs_a_drained_shard_until_it_has_read_it_and_then_follows_its_replacement(cluster, db):
    shards, user = cluster().add("a", "b"), next(keys_in(HIGH))
    client = begin(shards)
    accepted(client.pipeline([("TODO.DEFINE", "fine"), ("COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1, "PERUSER", 9)]))
    accepted([client("TODO.ADD", user, "fine", "copied"), client("COUPON.CLAIM", "c", user)])
    mirror(db, shards, "sync", "--once")
    accepted([client("TODO.ADD", user, "fine", "unread")])
    move_high(shards, "a", "b")
    accepted([client("TODO.ADD", user, "fine", "on b"), client("COUPON.CLAIM", "c", user)])
    move_high(shards, "b", "a")
    drain = "cluster", "drain", "b", *nodes_of(shards)
    assert "keep it running until" in hotshelf(*drain).stdout

    def await_switched_off():
        eventually(lambda: shards["a"]("CLUSTER", "MAP")["shards"][1]["nodes"] == [])
    (node,) = shards["b"].nodes
    node.stop()
    await_switched_off()
    assert "shard b, which is switched off" in mirror(db, shards, "sync", "--once", status=2).stderr
    node.start()
    shards.await_maps()
    sync_and_verify(db, shards)
    assert "may be switched off" in hotshelf(*drain).stdout
    node.stop()
    await_switched_off()
    sync_and_verify(db, shards)

    shards.etcd.delete("/hotshelf/shop/shards/b/record")
    shards["b"].nodes = [shards.node("b", "b-empty").start()]
    accepted([shards["b"]("SHARD.DRAIN", "off"), shards["b"]("CLOCK.SET", START)])
    shards.await_maps()
    move_high(shards, "a", "b")
    accepted([Client(shards)("TODO.ADD", user, "fine", "on the new b")])
    sync_and_verify(db, shards)
    assert db("SELECT ref FROM hotshelf_todos WHERE removed_at IS NULL ORDER BY arrival") == [
        ("copied",), ("unread",), ("on b",), ("on the new b",)]
    assert db("SELECT issued FROM hotshelf_stock") == [(2,)]


@pytest.mark.thorough
def test_a_shard_that_was_off_during_a_recopy_keeps_nothing_for_the_mirrors_old_name(cluster, db):
    shards = cluster().add("a", "b")
    accepted([begin(shards)("TODO.DEFINE", "fine")])
    mirror(db, shards, "sync", "--once")
    hotshelf("cluster", "drain", "b", *nodes_of(shards))
    (node,) = shards["b"].nodes
    node.stop()
    eventually(lambda: shards["a"]("CLUSTER", "MAP")["shards"][1]["nodes"] == [])
    forget(db, shards["a"])
    mirror(db, shards, "sync", "--once", "--recopy")
    node.start()
    accepted([shards["b"]("SHARD.DRAIN", "off")])
    move_high(shards.await_maps(), "a", "b")
    sync_and_verify(db, shards)
    assert list(shards["b"]("EVENTS.INFO", "change")["consumers"]) == [db.one("SELECT consumer FROM hotshelf_mirror")]


@pytest.mark.thorough
def test_a_recopy_reads_past_the_moves_of_a_shard_that_was_replaced_unread(cluster, db):
    shards, user = cluster().add("a"), next(keys_in(HIGH))
    client = begin(shards)
    accepted(client.pipeline([("TODO.DEFINE", "fine"), ("COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1, "KEEP", "1h")]))
    mirror(db, shards, "sync", "--once")
    (grant, _) = accepted([client("COUPON.CLAIM", "c", user), client("TODO.ADD", user, "fine", "F")])
    move_high(shards.add("b"), "a", "b")
    accepted([shards["b"]("TODO.UPDATE", user, "fine", "F", "DATA", "on b")])
    move_high(shards, "b", "a")
    accepted([shards["a"]("COUPON.USE", user, "o", "GRANTS", grant["id"]), shards["a"]("CLOCK.SET", START + DAY)])
    eventually(lambda: shards["a"]("MIRROR.SCAN", "grants", 0)["rows"] == [])
    hotshelf("cluster", "drain", "b", *nodes_of(shards))
    shards["b"].nodes[0].stop()
    eventually(lambda: shards["a"]("CLUSTER", "MAP")["shards"][1]["nodes"] == [])
    shards.etcd.delete("/hotshelf/shop/shards/b/record")
    shards["b"].nodes = [shards.node("b", "b-empty").start()]
    accepted([shards["b"]("CLOCK.SET", START + DAY)])
    shards.await_maps()
    assert "shard b, which no longer has them" in mirror(db, shards, "sync", "--once", status=2).stderr
    forget(db, shards["b"])
    mirror(db, shards, "sync", "--once", "--recopy")
    assert db("SELECT state FROM hotshelf_grants") == [("used",)]
    assert db("SELECT data FROM hotshelf_todos") == [("on b",)]
    sync_and_verify(db, shards)


def test_a_restored_cluster_sells_only_what_was_left_and_gives_no_id_again(cluster, db):
    shards = cluster().start("ab")
    client, users = begin(shards), [f"u{number}" for number in range(40)]
    accepted([client("COUPON.DEFINE", "c", "STOCK", 20, "AMOUNT", 1, "DAYSTOCK", 8, "KEEP", "1h")])
    for day, some in enumerate([users[:8], users[8:13]]):
        client("CLOCK.SET", START + day * DAY)
        for user in some:
            grant = eventually(lambda: not word_of(reply := client("COUPON.CLAIM", "c", user)) and reply)  # noqa: B023
            accepted([client("COUPON.USE", user, "o", "GRANTS", grant["id"])])
    client.pipeline([("USER.ERASE", users[0]), ("USER.ERASE", users[8])])
    mirror(db, shards, "sync", "--once")
    lost = eventually(lambda: not word_of(reply := client("COUPON.CLAIM", "c", "late")) and reply)["id"]
    assert "the server has data" in mirror(db, shards, "restore", status=1).stderr

    restored = cluster("restored").start("ab")
    assert "All coupons are paused" in mirror(db, restored, "restore").stdout
    other = Client(restored)
    assert word_of(other("COUPON.CLAIM", "c", "new")) == "PAUSED" and other("COUPON.RESUME", "c") == "OK"
    eventually(lambda: [other("COUPON.INFO", "c")[count] for count in ("issued", "used")] == [13, 13])

    def claim(user):
        return eventually(lambda: word_of(reply := other("COUPON.CLAIM", "c", user)) != "TRYAGAIN" and [reply])[0]
    assert word_of(claim(users[1])) == "USER_LIMIT"
    today = list(map(claim, users[20:26]))
    other("CLOCK.SET", START + 2 * DAY)
    tomorrow = list(map(claim, users[26:32]))
    assert Counter(map(word_of, today)) == {None: 3, "DAY_SOLD_OUT": 3}
    assert Counter(map(word_of, tomorrow)) == {None: 4, "SOLD_OUT": 2}
    assert min(grant["id"] for grant in today[:3] + tomorrow[:4]) > lost + 10**10

    assert word_of(restored["a"]("COUPON.PUTCOUNT", "c", 20)) == "INVALID"  # it is not paused
    accepted([other("COUPON.PAUSE", "c"), other("TODO.DEFINE", "fine")])
    assert word_of(restored["b"]("COUPON.PUTCOUNT", "c", 20)) == "INVALID"
    imported = hotshelf("import", "todos", "--db", db.url, *nodes_of(restored),
                        "--query", "SELECT DISTINCT user_id AS user, 'fine' AS kind, 'F' AS ref FROM hotshelf_grants")
    assert imported.returncode == 0, imported.stderr
    assert sum(map(len, other.pipeline([("TODO.LIST", user) for user in users]))) == 4


class Repeating(threading.Thread):
    """A step that meets a node which has been killed is simply taken again."""

    def __init__(self, step):
        super().__init__()
        self.step, self.is_over, self.failure = step, False, None

    def run(self):
        while not self.is_over:
            try:
                self.step()
            except (OSError, EOFError):
                time.sleep(0.02)
            except BaseException as failure:
                self.failure, self.is_over = failure, True

    def __enter__(self):
        self.start()

    def __exit__(self, *error):
        self.is_over = True
        self.join()
        if self.failure:
            raise self.failure


@pytest.mark.thorough
@pytest.mark.parametrize("flag", ["--port", "--nodes"])
def test_a_running_connector_follows_its_server_into_a_cluster(cluster, db, directory, flag):
    shards = cluster()
    node, user = shards.node("a", "a0"), next(keys_in(HIGH))
    as_shard = node.flags
    accepted([node.start(*FLAGS, "--ack", "disk")("TODO.DEFINE", "fine")])
    with syncing(directory, db, flag, node.port if flag == "--port" else f"127.0.0.1:{node.port}") as connector:
        eventually(lambda: connector.metric("changes_total"))
        node.stop()
        shards.each["a"] = Shard("a", [node.start(*as_shard)])
        shards["a"].leader()  # or b could found the cluster
        move_high(shards.add("b"), "a", "b")
        accepted([shards["b"]("TODO.ADD", user, "fine", "F")])
        eventually(lambda: db("SELECT user_id, shard FROM hotshelf_todos") == [(user, 1)])


@pytest.mark.thorough
def test_a_first_copy_and_a_verify_miss_nothing_that_moves_meanwhile(cluster, directory, monkeypatch):
    """The mirror is a tenant's, and each shard takes several pages to scan."""
    tenants = directory / "tenants"
    login = "boss", add_tenant(tenants, "boss", "admin")
    monkeypatch.setenv("HOTSHELF_TOKEN", add_tenant(tenants, "peer", "shard"))
    shards = cluster("shop", "--tenants", tenants, "--follow-as", "peer", login=login).start("ab")
    users = [f"u{number}" for number in range(30000)]
    accepted([shards["a"]("TODO.DEFINE", "fine")])
    accepted(shards.client().pipeline([("TODO.ADD", user, "fine", "F") for user in users]))
    moves = ((first, first + 63, *ends) for ends in itertools.cycle(["ba", "ab"]) for first in HIGH[::64])
    monkeypatch.setenv("HOTSHELF_TOKEN", login[1])
    with HOSTS["sqlite"]() as host, Repeating(lambda: shards.move(*next(moves))):
        for _ in range(4):
            db = host.start().create()
            mirror(db, shards, "sync", "--once", "--tenant", "boss")
            assert db("SELECT count(*), count(removed_at) FROM hotshelf_todos") == [(len(users), 0)]
            db("UPDATE hotshelf_todos SET priority = 9 WHERE user_id LIKE 'u%00'")
            with syncing(directory, db, *nodes_of(shards), "--tenant", "boss"):
                assert "differences: 299\n" in mirror(db, shards, "verify", "--tenant", "boss", status=1).stdout


class Soak:
    def __init__(self, shards, rng):
        self.shards, self.rng, self.moves = shards, type(rng)(rng.random()), 0
        self.traffic, self.client = Traffic(type(rng)(rng.random())), Client(shards)

    def write(self):
        try:
            self.traffic.run(self.client, 30)
        except (OSError, EOFError):
            self.client.close()
            self.client.ports.clear()
            self.client.first_port = self.shards["a"].leader().port
            raise
        time.sleep(0.005)

    def move(self):
        source, target = self.rng.sample(list(self.shards), 2)
        ends = source.entry()["slots"]
        if ends:
            first, last = self.rng.choice(list(zip(ends[::2], ends[1::2])))
            middle = self.rng.randint(first, last)
            self.moves += source("SHARD.MOVE", *self.rng.choice([(first, middle), (middle, last)]), target.name) == "OK"
        time.sleep(0.05)
        eventually(lambda: source("SHARD.INFO")["move"] is None)


@pytest.mark.parametrize("db, followers", first_is_quick(("sqlite", 0), ("sqlite", 1), ("postgresql", 0),
                                                         ("mariadb", 0)), indirect=["db"])
def test_soak(cluster, db, followers, directory, start, rng, request):
    """The first copy and a verify are made under writes and moves too. With followers, a killed leader is replaced."""
    shards = cluster(followers=followers).start()
    soak = Soak(shards, rng)
    traffic = soak.traffic
    traffic.begin(soak.client)
    for _ in range(10):
        soak.write()
    kinds = itertools.cycle(["connector", "shard", "freeze", "shard"])
    faults = list(itertools.islice(kinds, int(os.environ.get("HOTSHELF_FAULTS", 4))))
    with Repeating(soak.move), Repeating(soak.write), syncing(directory, db, *nodes_of(shards), "--interval",
                                                              "300ms") as connector:
        eventually(lambda: connector.metric("changes_total"))
        traffic.claimed.clear()  # some have left before there was a mirror
        for number, fault in enumerate(faults):
            victim = rng.choice(list(shards)).leader() if fault == "shard" else connector
            stop, resume = (victim.freeze, victim.thaw) if fault == "freeze" else (victim.kill, victim.start)
            time.sleep(rng.uniform(0, 0.6))
            stop()
            time.sleep(rng.uniform(0, 0.6))
            resume()
            await_leaders(shards)
            eventually(lambda: connector.page() or connector.process.poll() is not None)
            if connector.process.poll() is not None:  # as systemd would, if it began while a shard was down
                assert connector.wait() == 2, connector.said()
                connector.start()
            if number % 8 == 3:
                mirror(db, shards, "verify")
    client = Client(shards.await_maps())
    eventually(lambda: not any(shard("SHARD.INFO")["move"] for shard in shards))
    client("CLOCK.SET", traffic.now)
    sync_and_verify(db, shards)
    expect_archived(db, traffic)
    lone = start(*FLAGS)
    sql("restore", "--complete", "--db", db.url, "--port", lone.port)
    expect_same(client, lone.binary(), traffic.now)
    if request.node.get_closest_marker("thorough"):
        restored = cluster("restored").start("ab")
        mirror(db, restored, "restore", "--complete")
        expect_same(client, Client(restored), traffic.now)
        mirror(db, restored, "sync", "--once", "--recopy")
        assert mirror(db, restored, "verify").stderr == ""
        expect_archived(db, traffic)
    print(dict(Counter(faults)), f"{soak.moves} moves", {table: db.one(f"SELECT count(*) FROM hotshelf_{table}")
                                                        for table in ("grants", "todos", "periods", "board_rows")})


@pytest.mark.thorough
def test_a_recopy_mends_a_shard_that_has_forgotten_the_mirror_under_writes_and_moves(cluster, db, rng):
    shards = cluster().start()
    soak = Soak(shards, rng)
    soak.traffic.begin(soak.client)
    mirror(db, shards, "sync", "--once")
    for _ in range(6):
        with Repeating(soak.move), Repeating(soak.write):
            time.sleep(rng.uniform(0, 0.5))
            for shard in rng.sample(list(shards), rng.choice([1, 2])):
                forget(db, shard)
            time.sleep(rng.uniform(0, 0.5))
            mirror(db, shards, "sync", "--once", "--recopy")
        sync_and_verify(db, shards)
    assert [list(shard("EVENTS.INFO", "change")["consumers"]) for shard in shards] == [
        [db.one("SELECT consumer FROM hotshelf_mirror")]] * 3
