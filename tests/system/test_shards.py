"""Routing, the catalog and escrow, on real shards. The tests that break nothing share one cluster."""
import collections
import concurrent.futures
import itertools
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from clients import accepted, is_silent
from nodes import Node, word_of
from servers import add_tenant, eventually, hotshelf
from shards import SLOTS, Shards, keys_in, slot_of

shared = pytest.mark.xdist_group("shards")


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory(prefix="hotshelf-test-") as path, Shards(Path(path)) as shards:
        yield shards.start()


@pytest.fixture
def own(directory):
    """Makes a cluster that the test may break."""
    made = []
    yield lambda *flags, **options: made.append(Shards(directory, *flags, **options)) or made[0]
    made[0].close()


def take(keys, count):
    return list(itertools.islice(keys, count))


def claim(shard, coupon, count, prefix="u"):
    """Counts the outcomes of claims by so many of its users. A grant is None."""
    claims = [("COUPON.CLAIM", coupon, user) for user in take(shard.keys(prefix), count)]
    return collections.Counter(map(word_of, shard.leader().resp().pipeline(claims)))


def moved_to(node, key):
    return "MOVED", f"{slot_of(key)} 127.0.0.1:{node.port}"


def said(reply):
    return reply.word, reply.message


def test_a_lone_node_says_that_it_is_no_shard(server):
    client = server.resp()
    assert server.info("cluster_enabled") == 0 and client("HELLO")["mode"] == "standalone"
    for command in [("CLUSTER", "SLOTS"), ("READONLY",), ("SHARD.DRAIN", "on")]:
        assert said(client(*command)) == ("ERR", "This instance has cluster support disabled")
    assert word_of(client("SHARD.JOIN", 7, 0, 0)) == "CLUSTERDOWN"
    assert client("ZADD", "scores", 1, "ann") == 1


@pytest.mark.parametrize("flags, cause", [
    (["--shard", "a"], "--shard needs --etcd"),
    (["--shard", "a/b", "--etcd", "127.0.0.1", "--cluster", "shop"], "a shard's name must be"),
    (["--shard", "a", "--etcd", "127.0.0.1", "--cluster", "shop", "--ack", "memory"], "cannot go with --ack memory"),
])
def test_bad_flags_are_refused(directory, flags, cause):
    result = hotshelf("serve", "--dir", directory / "data", "--port", 0, *flags)
    assert result.returncode == 2 and cause in result.stderr and not (directory / "data").exists()


@shared
def test_the_map_is_shown_as_redis_shows_its_own(cluster):
    node, ports = cluster["b"].leader(), [shard.leader().port for shard in cluster]
    ranges = [[0, 5460], [5461, 10921], [10922, 16383]]
    assert [(row[:2], row[2][1]) for row in node("CLUSTER", "SLOTS")] == list(zip(ranges, ports))
    assert [(row["slots"], row["nodes"][0]["port"]) for row in node("CLUSTER", "SHARDS")] == list(zip(ranges, ports))
    own_line = next(line for line in node("CLUSTER", "NODES").splitlines() if "myself,master" in line)
    assert own_line.startswith(f"{node('CLUSTER', 'MYID')} 127.0.0.1:{node.port}@") and own_line.endswith(" 5461-10921")
    assert "cluster_state:ok\r\ncluster_slots_assigned:16384\r\n" in node("CLUSTER", "INFO")
    for key, slot in [("123456789", 12739), ("{user1000}.following", 3443), ("{}x", slot_of("{}x"))]:
        assert node("CLUSTER", "KEYSLOT", key) == slot
    rows = node("COMMAND", "INFO", "COUPON.CLAIM", "TODO.GATE", "DEL")
    assert [row[3:5] for row in rows] == [[2, 2], [1, 1], [1, -1]]


@shared
def test_a_key_of_another_shard_gets_moved_by_every_way_in(cluster):
    a, b = cluster["a"].leader(), cluster["b"].leader()
    user = next(cluster["b"].keys())
    accepted([a("TODO.DEFINE", "invoice"), a("COUPON.DEFINE", "any", "STOCK", 9, "AMOUNT", 1)])
    commands = [("TODO.ADD", user, "invoice", "i1"), ("TODO.GATE", user, "order"), ("COUPON.CLAIM", "any", user),
                ("COUPON.PAGE", "north", user), ("COUPON.WALLET", user), ("BOARD.TOP", user, 1), ("ZCARD", user),
                ("ZADD", user, 1, "x"), ("BZPOPMIN", user, 1), ("WATCH", user), ("COUPON.GIVE", "any", "USERS", user)]
    for client in a.resp(), a.binary(), a.attached():
        assert [said(client(*command)) for command in commands] == [moved_to(b, user)] * len(commands)
    assert b.attached()("COUPON.WALLET", user) == []


@shared
def test_keys_of_several_slots_are_refused(cluster):
    client, (one, two), far = cluster["a"].leader().resp(), take(cluster["a"].keys("z"), 2), next(cluster["b"].keys())
    accepted(client("COUPON.DEFINE", "gift", "STOCK", 99, "AMOUNT", 1))
    for command in [("DEL", one, two), ("WATCH", one, two), ("COUPON.GIVE", "gift", "USERS", one, far)]:
        assert word_of(client(*command)) == "CROSSSLOT"
    assert client("COUPON.WALLET", one) == []
    accepted(client("COUPON.GIVE", "gift", "USERS", one, two))
    assert client.pipeline([("ZADD", f"{{{one}}}1", 1, "x"), ("DEL", f"{{{one}}}1", f"{{{one}}}2")]) == [1, 1]


@shared
def test_a_transaction_has_one_slot_or_the_catalog(cluster):
    a, b = cluster["a"].leader().resp(), cluster["b"].leader().resp()
    (one, two), far = take(cluster["a"].keys("t"), 2), next(cluster["b"].keys("t"))
    add, define = ("ZADD", one, 1, "x"), ("TODO.DEFINE", "queued")
    for client, first, second, word in [(a, add, ("ZADD", two, 1, "x"), "CROSSSLOT"), (a, add, ("ZCARD", far), "MOVED"),
                                        (a, add, define, "CROSSSLOT"), (a, add, ("USER.ERASE", one), "CROSSSLOT"),
                                        (b, ("PING",), define, "CROSSSLOT")]:
        replies = client.pipeline([("MULTI",), first, second, ("EXEC",)])
        assert list(map(word_of, replies)) == [None, None, word, "EXECABORT"]
    assert a.pipeline([("MULTI",), add, ("ZCARD", one), ("EXEC",)])[-1] == [1, 1]
    coupon = ("COUPON.DEFINE", "queued", "STOCK", 2, "AMOUNT", 1, "PERUSER", 9)
    assert a.pipeline([("MULTI",), define, coupon, ("EXEC",)])[-1] == ["OK", "OK"]
    claims = [("COUPON.CLAIM", "queued", far)] * 3
    replies = b.pipeline([("MULTI",), ("TODO.ADD", far, "queued", 1), *claims, ("EXEC",)])
    assert list(map(word_of, replies[-1])) == [None, None, None, "SOLD_OUT"]


@shared
def test_every_shard_has_a_change_of_the_catalog_once_it_is_answered(cluster, server):
    lone = server.resp(2)
    commands = [("COUPON.DEFINE", "dairy", "STOCK", 100, "PERCENT", 25), ("COUPON.DEFINE", "dairy", "STOCK", 100),
                ("COUPON.SCOPE", "dairy", "STORES", 2, "north", "south"), ("COUPON.EXCLUDE", "dairy", "south", "milk"),
                ("COUPON.INCLUDE", "dairy", "east", "milk"), ("COUPON.PAUSE", "dairy", "ALL"), ("COUPON.PAUSE", "none"),
                ("COUPON.RESUME", "dairy"), ("COUPON.STOCK", "dairy", 7), ("COUPON.OWNER", "dairy", "marketing"),
                ("COUPON.EXPIRE", "dairy", "2099-01-01T00:00:00Z"), ("COUPON.DROP", "dairy"), ("COUPON.DROP", "dairy"),
                ("TODO.DEFINE", "exam"), ("TODO.PAUSE", "exam"), ("TODO.RESUME", "exam"), ("TODO.DROP", "exam")]
    clients = [shard.leader().resp(2) for shard in cluster]
    for command, writer in zip(commands, itertools.cycle(clients)):
        assert writer(*command) == lone(*command), command
        for read in ("COUPON.INFO", "dairy"), ("COUPON.SCOPEOF", "dairy"):
            assert [client(*read) for client in clients] == [lone(*read)] * 3, command


@shared
def test_one_shard_can_sell_all_the_stock(cluster):
    accepted(cluster["c"]("COUPON.DEFINE", "rush", "STOCK", 500, "AMOUNT", 1))
    assert claim(cluster["b"], "rush", 520) == {None: 500, "SOLD_OUT": 20}
    assert claim(cluster["a"], "rush", 1) == claim(cluster["c"], "rush", 1) == {"SOLD_OUT": 1}
    assert [shard("COUPON.INFO", "rush")["left"] for shard in cluster] == [0, 0, 0]
    accepted(cluster["b"]("COUPON.STOCK", "rush", 503))
    assert claim(cluster["c"], "rush", 5) == {None: 3, "SOLD_OUT": 2}


@shared
@pytest.mark.parametrize("limit, word", [(("STOCK", 600), "SOLD_OUT"),
                                         (("STOCK", 9999, "DAYSTOCK", 600), "DAY_SOLD_OUT")])
def test_a_rush_on_all_shards_sells_exactly_the_stock(cluster, limit, word):
    coupon = f"flash{len(limit)}"
    accepted(cluster["a"]("COUPON.DEFINE", coupon, "AMOUNT", 1, *limit))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        outcomes = sum(pool.map(lambda shard: claim(shard, coupon, 400), cluster), collections.Counter())
    assert outcomes == {None: 600, word: 600}


@shared
def test_lowering_the_stock_gathers_it_first(cluster):
    accepted(cluster["a"]("COUPON.DEFINE", "cut", "STOCK", 9000, "AMOUNT", 1))
    assert claim(cluster["b"], "cut", 10) == claim(cluster["c"], "cut", 10) == {None: 10}
    assert word_of(cluster["b"]("COUPON.STOCK", "cut", 19)) == "CONFLICT"
    accepted(cluster["b"]("COUPON.STOCK", "cut", 21))
    assert claim(cluster["c"], "cut", 3, "v") == {None: 1, "SOLD_OUT": 2}


@shared
def test_an_import_must_fit_in_todays_stock(cluster):
    user = next(cluster["b"].keys())
    accepted(cluster["a"]("COUPON.DEFINE", "past", "STOCK", 99, "AMOUNT", 1, "PERUSER", 9, "DAYSTOCK", 3))
    assert cluster["b"]("COUPON.PUTCOUNT", "past", 3, "USER", user) == 3
    assert "import first" in cluster["b"]("COUPON.PUTCOUNT", "past", 7, "USER", user).message
    assert claim(cluster["c"], "past", 4) == {None: 3, "DAY_SOLD_OUT": 1}


@shared
def test_an_erasure_reaches_the_boards_of_every_shard(cluster):
    boards = [(shard, next(shard.keys("board"))) for shard in cluster]
    for shard, board in boards:
        accepted([shard("BOARD.DEFINE", board, "METRIC", "points", "sum"),
                  shard("BOARD.RECORD", board, "eve", "METRICS", "points", 1)])
    assert cluster["b"]("USER.ERASE", "eve") == "OK"
    assert [shard("BOARD.TOP", board, 9) for shard, board in boards] == [[], [], []]


@shared
def test_a_bad_move_is_refused(cluster):
    for arguments, word in [((0, 9, "nowhere"), "NOT_FOUND"), ((0, 9, "a"), "INVALID"), ((0, 6000, "b"), "CONFLICT")]:
        assert word_of(cluster["a"]("SHARD.MOVE", *arguments)) == word
    assert cluster["a"]("SHARD.INFO")["move"] is None


@pytest.mark.heavy
def test_the_others_go_on_while_the_catalogs_shard_is_down(own):
    shards = own().start()
    a, b, c = shards
    accepted([a("COUPON.DEFINE", name, "STOCK", 3000, "AMOUNT", 1) for name in ("rush", "leak")])
    assert claim(b, "rush", 1, "first") == {None: 1}
    node = a.leader()
    node.kill()
    sold = claim(b, "rush", 3000)
    assert sold.keys() == {None, "TRYAGAIN"}
    assert word_of(b("COUPON.STOCK", "rush", 4000)) == "CLUSTERDOWN"
    paused = b("COUPON.PAUSE", "leak")
    assert paused.word == "INCOMPLETE" and paused.message.endswith(": a")
    assert claim(b, "leak", 1) == claim(c, "leak", 1) == {"PAUSED": 1}
    node.start()
    eventually(lambda: a("COUPON.INFO", "leak")["paused"])
    shards.await_maps()
    assert claim(b, "rush", 3000, "later") == {None: 2999 - sold[None], "SOLD_OUT": 1 + sold[None]}
    accepted(c("COUPON.RESUME", "leak"))
    assert claim(b, "leak", 1) == {None: 1}


@pytest.mark.thorough
def test_a_returning_shard_serves_nothing_until_it_has_the_catalog(own):
    shards = own().start()
    a, b, c = shards
    user = next(c.keys())
    accepted([a("COUPON.DEFINE", name, "STOCK", 300, "AMOUNT", 1) for name in ("rush", "leak")])
    assert claim(c, "rush", 1) == {None: 1}
    catalog, away = a.leader(), c.leader()
    away.kill()
    paused = b("COUPON.PAUSE", "leak")
    assert paused.word == "INCOMPLETE" and paused.message.endswith(": c")
    assert claim(b, "leak", 1) == {"PAUSED": 1}
    assert claim(b, "rush", 300).keys() == {None, "TRYAGAIN"}  # and not SOLD_OUT, as c holds some
    catalog.freeze()
    away.start()
    eventually(lambda: away["role"] == "master" and "copy the catalog" in away["shard_withheld"])
    assert word_of(away("COUPON.CLAIM", "leak", user)) == "CLUSTERDOWN"
    assert word_of(away.attached()("COUPON.INFO", "leak")) == "CLUSTERDOWN"
    catalog.thaw()
    assert word_of(c("COUPON.CLAIM", "leak", user)) == "PAUSED"


@pytest.mark.thorough
def test_a_follower_redirects_to_its_leader_and_takes_over_its_stock(own):
    shards = own(followers=1).start("ab")
    b = shards["b"]
    leader, follower, user = b.leader(), b.follower(), next(b.keys())
    accepted(follower("COUPON.DEFINE", "rush", "STOCK", 100, "AMOUNT", 1))
    assert claim(b, "rush", 30) == {None: 30}
    client = follower.await_following(leader).resp()
    assert said(client("COUPON.WALLET", user)) == said(client("ZADD", user, 1, "x")) == moved_to(leader, user)
    assert client("READONLY") == "OK" and len(client("COUPON.WALLET", user)) == 1
    assert client("READWRITE") == "OK" and word_of(client("COUPON.WALLET", user)) == "MOVED"
    leader.kill()
    eventually(lambda: follower["role"] == "master")
    leader.start()
    shards.await_maps()
    assert said(shards["a"]("ZCARD", user)) == moved_to(follower, user)
    assert claim(b, "rush", 110) == {"USER_LIMIT": 30, None: 70, "SOLD_OUT": 10}


@pytest.mark.thorough
def test_a_forwarded_write_has_its_tenants_rights(own, directory, monkeypatch, authority):
    rights = {"node": ["shard"], "boss": ["admin"], "north": ["coupon:write"], "south": ["coupon:write"]}
    logins = {name: (name, add_tenant(directory / "tenants", name, *rights[name])) for name in rights}
    monkeypatch.setenv("HOTSHELF_TOKEN", logins["node"][1])
    shards = own("--tenants", directory / "tenants", "--follow-as", "node", *authority.issue("node").for_server,
                 "--tls-ca-cert-file", authority.cert,
                 login=logins["boss"], tls=authority.context()).start("ab")
    north, south = (shards["b"].leader().resp(login=logins[name]) for name in ("north", "south"))
    accepted(north("COUPON.DEFINE", "mine", "STOCK", 5, "AMOUNT", 1))
    assert [shard("COUPON.INFO", "mine")["owner"] for shard in shards] == ["north", "north"]
    for command in [("COUPON.PAUSE", "mine"), ("COUPON.STOCK", "mine", 9), ("TODO.DEFINE", "exam"),
                    ("USER.ERASE", "eve"), ("SHARD.FORWARD", "north", 2**32 - 1), ("SHARD.NEXT", "report"),
                    ("SHARD.DRAIN", "on")]:
        assert word_of(south(*command)) == "NOPERM", command
    assert claim(shards["b"], "mine", 6) == {None: 5, "SOLD_OUT": 1}


@pytest.mark.heavy
def test_a_lone_node_becomes_the_first_shard_and_moves_under_load(own, directory):
    lone = Node(directory / "a0", "--ack", "disk").start()
    users = take(keys_in(range(SLOTS)), 300)
    accepted([lone("COUPON.DEFINE", "old", "STOCK", 5000, "AMOUNT", 1, "PERUSER", 99), lone("TODO.DEFINE", "exam")])
    grants = accepted(lone.resp().pipeline([("COUPON.CLAIM", "old", user, "ID", "first") for user in users]))
    lone.finish()
    shards = own().add("a", "b")
    client, popper = shards.client(), shards["a"].leader().resp()
    popper.send(("BZPOPMIN", next(keys_in(range(9000, SLOTS), "queue")), 0))
    assert is_silent(popper)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        moves = pool.submit(lambda: [shards.move(8192, SLOTS - 1, *ends) for ends in ["ab", "ba"] * 3 + ["ab"]])
        rounds = 0
        while not moves.done() and rounds < 15:
            rounds += 1
            grants += accepted(client.pipeline([("COUPON.CLAIM", "old", user) for user in users]))
            accepted(client.pipeline([("TODO.ADD", user, "exam", rounds) for user in users]))
        moves.result()
    assert word_of(popper.receive()) == "MOVED"
    assert client.pipeline([("COUPON.CLAIM", "old", user, "ID", "first") for user in users]) == grants[:len(users)]
    wallets = client.pipeline([("COUPON.WALLET", user) for user in users])
    assert sorted(grant["id"] for wallet in wallets for grant in wallet) == sorted({grant["id"] for grant in grants})
    assert {len(todos) for todos in client.pipeline([("TODO.LIST", user) for user in users])} == {rounds}
    eventually(lambda: [shard("COUPON.INFO", "old")["issued"] for shard in shards] == [len(grants)] * 2)


@pytest.mark.thorough
def test_nodes_with_the_wrong_data_serve_nothing(own, directory):
    shards = own().start("ab")
    a, b = (shard.leader() for shard in shards)
    user = next(shards["b"].keys())
    accepted(b("ZADD", user, 1, "x"))
    stranger = Node(directory / "c0", "--ack", "disk").start()
    accepted(stranger("ZADD", "scores", 1, "x"))
    stranger.finish()
    stranger = shards.node("c", "c0").start()
    eventually(lambda: "only a cluster's first shard may" in stranger["shard_error"])
    assert word_of(stranger("ZCARD", "scores")) == "CLUSTERDOWN" and len(a("CLUSTER", "MAP")["shards"]) == 2

    b.stop()
    assert hotshelf("backup", "--dir", b.dir, "--to", directory / "old").returncode == 0
    shutil.copytree(directory / "old", directory / "copy")
    copy = Node(directory / "copy", "--ack", "disk").start()
    assert copy("ZCARD", user) == 1 and "only under --shard" in copy("ZADD", user, 1, "y").message
    copy.finish()
    b.start()
    shards.await_maps().move(8192, SLOTS - 1, "b", "a")
    b.stop()
    shards.etcd.delete("/hotshelf/shop/shards/b/")
    old = shards.node("b", "old").start()
    eventually(lambda: "from before slot 8192 moved to shard a" in old["shard_withheld"])
    assert word_of(old("ZCARD", user)) in ("CLUSTERDOWN", "MOVED") and a("ZCARD", user) == 1


@pytest.mark.thorough
def test_shards_go_on_without_etcd_and_rebuild_a_lost_map(own):
    shards = own(followers=1).start("ab")
    a, b = (shard.leader() for shard in shards)
    before = a("CLUSTER", "MAP")
    shards.etcd.freeze()
    eventually(lambda: b["shard_error"])
    accepted(b("COUPON.DEFINE", "rush", "STOCK", 50, "AMOUNT", 1))
    users = take(keys_in(range(8192, SLOTS)), 50)
    accepted(b.resp().pipeline([("COUPON.CLAIM", "rush", user) for user in users]))
    shards.etcd.thaw()
    shards.await_maps().etcd.delete("/hotshelf/shop/map")
    eventually(lambda: shards.etcd.count("/hotshelf/shop/map"))
    eventually(lambda: [entry["slots"] for entry in shards["a"]("CLUSTER", "MAP")["shards"]]
               == [entry["slots"] for entry in before["shards"]])
    shards.await_maps().move(8192, SLOTS - 1, "b", "a")
    assert all(len(shards["a"]("COUPON.WALLET", user)) == 1 for user in users)


@pytest.mark.thorough
def test_nothing_waits_for_a_drained_shard(own):
    shards = own().start("ab")
    a, b = shards
    accepted(a("COUPON.DEFINE", "rush", "STOCK", 100, "AMOUNT", 1))
    assert claim(b, "rush", 10) == {None: 10}
    assert b("SHARD.DRAIN", "on") == "OK"
    shards.await_maps().move(8192, SLOTS - 1, "b", "a")
    assert said(a("SHARD.MOVE", 0, 9, "b")) == ("CONFLICT", "shard 'b' is drained")
    accepted(a("COUPON.STOCK", "rush", 10))
    b.leader().stop()
    accepted(a("COUPON.STOCK", "rush", 20))
    assert claim(a, "rush", 11, "v") == {None: 10, "SOLD_OUT": 1}


@pytest.mark.thorough
def test_a_shard_restarts_in_place(own):
    shards = own().start("ab")
    node, user = shards["b"].leader(), next(shards["b"].keys())
    if node["can_restart_in_place"] == "0":
        pytest.skip("this system cannot keep shared memory")
    client = node.resp()
    accepted(client("COUPON.DEFINE", "rush", "STOCK", 100, "AMOUNT", 1))
    assert client.pipeline([("MULTI",), ("ZADD", user, 1, "x")]) == ["OK", "QUEUED"]
    node.signal_and_await(signal.SIGUSR2, "restarted with its shared memory")
    assert client("EXEC") == [1]
    assert claim(shards["b"], "rush", 101) == {None: 100, "SOLD_OUT": 1}


@pytest.mark.thorough
def test_large_keys_move_whole_while_they_are_written(own, server, rng):
    shards, lone = own().add("a", "b"), server.resp()
    client = shards.client()

    def write(count):
        members = [f"m{rng.randrange(60000)}" for _ in range(count)]
        commands = [command for member in members for command in rng.choices([
            ("ZINCRBY", "set", rng.randrange(99), member), ("ZREM", "set", member),
            ("TODO.ADD", "ann", "exam", member[:4]),
            ("BOARD.RECORD", "board", member, "GROUP", member[-1], "METRICS", "points", rng.randrange(99)),
            ("BOARD.REMOVE", "board", member), ("TODO.DONE", "ann", "exam", member[:4])], [9, 1, 2, 9, 1, 1])]
        for at in range(0, count, 1000):
            some = commands[at:at + 1000]
            assert list(map(word_of, client.pipeline(some))) == list(map(word_of, lone.pipeline(some)))

    for command in [("TODO.DEFINE", "exam"), ("BOARD.DEFINE", "board", "METRIC", "points", "sum")]:
        accepted([client(*command), lone(*command)])
    write(100000)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        moves = pool.submit(lambda: [shards.move(0, SLOTS - 1, *ends) for ends in ["ab", "ba", "ab"]])
        while not moves.done():
            write(200)
        assert all(move["records"] > 50000 for move in moves.result())
    reads = [("ZRANGE", "set", 0, -1, "WITHSCORES"), ("BOARD.GROUPS", "board"),
             *(("BOARD.TOP", "board", 1000, "OFFSET", at) for at in range(0, 40000, 1000))]
    assert accepted(client.pipeline(reads)) == lone.pipeline(reads)
    todos = [[todo["ref"] for todo in each("TODO.LIST", "ann", "LIMIT", 1000)] for each in (client, lone)]
    assert sorted(todos[0]) == sorted(todos[1]) != []


@pytest.mark.thorough
def test_a_remote_follower_serves_its_shards_slots_alone(own, node):
    a, b = own().start("ab")
    here, there = next(b.keys()), next(a.keys())
    accepted(b("ZADD", here, 1, "x"))
    remote = node("far", "--remote", "--follow", b.leader().address)
    eventually(lambda: remote("ZCARD", here) == 1)
    assert [word_of(remote("ZCARD", there)), word_of(remote("ZADD", here, 2, "y"))] == ["CLUSTERDOWN", "READONLY"]
    assert "cannot be promoted alone" in remote("REGION.PROMOTE", "CONFIRM").message


def test_a_new_shard_keeps_events_for_the_consumers_of_the_slots_that_it_gets(own):
    shards = own("--events", 10).add("a")
    a = shards["a"]
    accepted([a("TODO.DEFINE", "k"), a("EVENTS.ACK", "todo", "mailer", 0), a("EVENTS.ACK", "board", "gone", 0),
              a("EVENTS.FORGET", "board", "gone")])
    b = shards.add("b")["b"]
    shards.move(0, SLOTS - 1, "a", "b")
    accepted(b.leader().resp().pipeline([("TODO.ADD", f"u{number}", "k", "r") for number in range(3000)]))
    assert [b("EVENTS.INFO", topic)["lag"] for topic in ("todo", "board")] == [{"mailer": 3000}, {}]
    assert b("EVENTS.READ", "todo", "AS", "mailer", "COUNT", 1)[0]["record"]["user"] == "u0"
    accepted(b("EVENTS.ACK", "todo", "mailer", 2000))
    for source, target in "ba", "ab":
        shards.move(0, 99, source, target)
    assert b("EVENTS.INFO", "todo")["consumers"] == {"mailer": 2000}
