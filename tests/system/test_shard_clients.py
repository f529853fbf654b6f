"""The C library on a sharded cluster of real processes."""
import contextlib
import errno
import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from binary_client import Refusal
from clients import accepted
from library_client import Failure, LibraryClient
from servers import PROGRAM, add_tenant, die_with_parent, eventually
from shards import SLOTS, Shards, slot_of

LIVE, GONE = 0, 2


def connect(shards, **options):
    client = LibraryClient(f"127.0.0.1:{shards.nodes()[-1].port}", **options)
    assert shards.enter_context(contextlib.closing(client)).connected is None
    return client


def move_key(shards, key, source, target):
    shards.move(slot_of(key), slot_of(key), source, target)


def scan(client, *options, meanwhile=lambda: None):
    cursor, keys = accepted(client("SCAN", 0, *options))
    meanwhile()
    while cursor != "0":
        cursor, some = accepted(client("SCAN", cursor, *options))
        keys += some
    return keys


def refs_by_user(events):
    refs = {}
    for event in events:
        refs.setdefault(event["record"]["user"], []).append(int(event["record"]["ref"]))
    return refs


def check_calls(client, users):
    assert client.pipeline([("TODO.DEFINE", "k"), ("COUPON.DEFINE", "milk", "STOCK", 99, "AMOUNT", 5)]) == ["OK"] * 2
    assert [client.act("reconcile", user, "k", 1, 2) for user in users] == [2] * len(users)
    given = client("COUPON.GIVE", "milk", "ID", "once", "USERS", *users)
    assert [(row["user"], row["status"]) for row in given] == [(user, "ok") for user in users]
    assert client("COUPON.GIVE", "milk", "ID", "once", "USERS", *users) == given
    *wallets, missing, kinds = client.read_many([*(("COUPON.WALLET", user) for user in users),
                                                 ("BOARD.INFO", "none"), ("TODO.KINDS",)])
    assert [wallet[0]["id"] for wallet in wallets] == [row["grant"] for row in given]
    assert missing.word == "NOT_FOUND" and kinds[0]["open"] == 2 * len(users)
    assert client("COUPON.GIVE", "tea", "USERS", *users).word == "NOT_FOUND"
    assert [client(*words).word for words in [("DEL", *users), ("INFO",), ("AUTH", "x"), ("ZADD", "z"), ("NO",)]] == [
        "CROSSSLOT", "INVALID", "INVALID", "ERR", "ERR"]


def check_totals(shards, client, keys):
    accepted(client.pipeline([command for key in keys for command in [("ZADD", key, 1, "m"), ("BOARD.DEFINE", key)]]))
    assert client("DBSIZE") == len(keys) and sorted(client("KEYS", "*")) == sorted(scan(client)) == sorted(keys)
    assert [row["board"] for row in client("BOARD.LIST")] == sorted(keys)
    assert client("BOARD.NAMES", "FROM", sorted(keys)[2], "LIMIT", 5) == sorted(keys)[2:7]
    assert [row["board"] for row in client("BOARD.LIST", "FROM", sorted(keys)[2], "LIMIT", 5)] == sorted(keys)[2:7]
    late = next(shards["b"].keys())
    assert set(scan(client, meanwhile=lambda: move_key(shards, late, "b", "a"))) == set(keys)
    assert client("WAIT", 0, 10) == 0 and client("FLUSHALL") == "OK"
    assert [shard("DBSIZE") for shard in shards] == [0, 0]


def check_transactions(shards, client):
    key, other = next(shards["a"].keys("t")), next(shards["b"].keys("t"))
    add = "ZINCRBY", key, 1, "m"
    assert [client("MULTI"), client("PING"), client(*add)] == ["OK", "QUEUED", "QUEUED"]
    move_key(shards, key, "a", "b")
    assert client("EXEC") == ["PONG", 1]
    for stranger in [("ZCARD", other), ("TODO.DEFINE", "j"), ("DBSIZE",)]:
        *_, refused, outcome = client.pipeline([("MULTI",), add, stranger, ("EXEC",)])
        assert (refused.word, outcome.word) == ("CROSSSLOT", "EXECABORT")
    assert client.pipeline([("MULTI",), ("TODO.DEFINE", "j"), ("TODO.DROP", "j"), ("EXEC",)])[-1] == ["OK", "OK"]
    for meanwhile, outcome in [(lambda: shards["b"](*add), None), (lambda: move_key(shards, key, "b", "a"), None),
                               (lambda: None, [3])]:
        assert client("WATCH", key) == "OK"
        meanwhile()
        assert client.pipeline([("MULTI",), add, ("EXEC",)])[-1] == outcome
    client.begin("call", "BZPOPMIN", other, 0)
    eventually(lambda: "cmd=bzpopmin" in shards["b"]("CLIENT", "LIST"))
    move_key(shards, other, "b", "a")
    accepted(shards.client()("ZADD", other, 7, "m"))
    assert client.outcome() == [other, "m", 7]


def test_a_handle_routes_every_sort_of_call_and_adds_up_totals(directory):
    with Shards(directory) as shards:
        client = connect(shards.start("ab"))
        keys = [f"u{number}" for number in range(20)]
        check_calls(client, keys)
        check_totals(shards, client, keys)
        assert client.act("clone") is None
        check_transactions(shards, client)
        assert client.act("shards") == ["a", "b"] and client.act("liveness") == LIVE
        assert client.act("shard", "c").errno == errno.ENOENT and client.act("shard", "b") is None
        assert client("SHARD.INFO")["number"] == 1 and client("ZCARD", next(shards["a"].keys())).word == "MOVED"


@pytest.mark.heavy
def test_a_users_events_keep_their_order_through_shards_that_join_and_leave(directory):
    with Shards(directory) as shards:
        client = connect(shards.add("a").await_maps())
        refs = itertools.count()

        def add(count):
            accepted(client.pipeline([("TODO.ADD", "ann", "k", next(refs)) for _ in range(count)]))

        assert client("TODO.DEFINE", "k") == "OK"
        add(1200)
        first, mark, result = client.follow("todo", "push", most=5)
        shards.add("b", "c").await_maps()
        for source, target, count in [("a", "b", 0), ("b", "c", 1100), ("c", "b", 3), ("b", "a", 3)]:
            move_key(shards, "ann", source, target)
            add(count)
        expected = {"ann": list(range(next(refs)))}
        assert refs_by_user(connect(shards).follow("todo")[0]) == expected
        second, *_ = client.follow("todo", "push", mark, most=1500)
        assert client.follow("todo", "push", mark)[2].word == client.follow("todo", "-", 7)[2].word == "INVALID"
        third, _, result = connect(shards).follow("todo", "push")
        assert refs_by_user(first + second + third) == expected and result is None

        assert shards["c"]("SHARD.DRAIN", "on") == "OK"
        eventually(lambda: shards["c"].entry()["drained"])
        shards["c"].leader().stop()
        accepted(client("TODO.ADD", "ann", "k", "last"))
        assert [event["record"]["ref"] for event in connect(shards).follow("todo", "push")[0]] == ["last"]


def write_until(is_done, client, name):
    """Each user's set counts the writes that were applied, and its todos are added in order."""
    users = [f"{name}{number}" for number in range(40)]
    least, most = dict.fromkeys(users, 0), dict.fromkeys(users, 0)
    for turn in itertools.count(step=3):
        commands = [command for ref in range(turn, turn + 3) for user in users
                    for command in [("ZINCRBY", user, 1, "m"), ("TODO.ADD", user, "k", ref)]]
        for (command, user, *_), reply in zip(commands, client.pipeline(commands), strict=True):
            if command == "TODO.ADD" or isinstance(reply, Refusal):
                continue
            most[user] += 1
            if not isinstance(reply, Failure):
                assert least[user] < reply <= most[user]
                least[user] = most[user] = reply
        if is_done():
            return least, most, 3 * (turn // 3 + 1)


def count_until(is_done, client, keys):
    counts = []
    while not is_done():
        counts += [len(accepted(client("KEYS", "still*"))), len(set(scan(client, "MATCH", "still*", "COUNT", 1000)))]
    assert set(counts) == {keys}


@pytest.mark.thorough
@pytest.mark.parametrize("fault", [None, "kill", "freeze"])
def test_no_write_is_lost_doubled_or_reordered_through_a_rebalance(directory, fault):
    with Shards(directory, followers=2 if fault else 0) as shards, ThreadPoolExecutor() as pool:
        shards.add("a", "b", "c").await_maps()
        client, follower = connect(shards), connect(shards)
        accepted(client.pipeline([("TODO.DEFINE", "k"), *(("ZADD", f"still{n}", 1, "m") for n in range(500))]))
        leader = shards["a"].leader()
        words = [PROGRAM, "cluster", "rebalance", "--port", str(shards["c"].leader().port)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, preexec_fn=die_with_parent) as mover:
            writers = [pool.submit(write_until, lambda: mover.poll() is not None, connect(shards), name)
                       for name in "xy"]
            counter = pool.submit(count_until, lambda: mover.poll() is not None, connect(shards), 500)
            reader = pool.submit(follower.follow, "todo", "push", idle_ms=1000)
            for _ in range(3):
                assert "moved from a" in mover.stdout.readline()
            if fault:
                getattr(leader, fault)()
            assert "balanced" in mover.stdout.read()
        assert mover.returncode == 0
        counter.result()
        for writer in writers:
            least, most, writes = writer.result()
            for user in least:
                assert least[user] <= client("ZSCORE", user, "m") <= most[user]
                assert fault or least[user] == writes
        events = reader.result()[0] + follower.follow("todo", "push")[0]
        assert all(refs == sorted(set(refs)) for refs in refs_by_user(events).values())
        assert len(events) == client("TODO.KINDS")[0]["open"] > 0
        if fault == "freeze":
            leader.thaw()
        assert sorted(len(shard.slots()) for shard in shards) == [SLOTS // 3, SLOTS // 3, SLOTS // 3 + 1]


@pytest.mark.thorough
def test_a_shard_that_is_down_fails_only_the_calls_that_need_it(directory):
    with Shards(directory) as shards:
        client = connect(shards.start("ab"), timeout_ms=5000)
        here, there = next(shards["b"].keys()), next(shards["a"].keys())
        accepted(client.pipeline([("TODO.DEFINE", "k"), ("TODO.ADD", here, "k", 1), ("TODO.ADD", there, "k", 1)]))
        shards["a"].leader().kill()
        assert client("ZADD", here, 1, "m") == 1 and client("COUPON.LIST") == []
        lost, found = client.read_many([("ZCARD", there), ("ZCARD", here)])
        assert isinstance(lost, Failure) and "shard a" in lost.text and found == 1
        assert isinstance(client("DBSIZE"), Failure) and client.act("liveness") == GONE
        events, _, result = client.follow("todo")
        assert refs_by_user(events) in ({}, {here: [1]}) and isinstance(result, Failure)
        assert client("TODO.PAUSE", "k").word == "INCOMPLETE" and client("TODO.LIST", here) == []
        shards["a"].nodes[0].start()
        shards["a"].leader()
        assert client("DBSIZE") == 1


@pytest.mark.thorough
def test_a_tenant_needs_only_its_own_rights_and_a_shards_handle_follows_its_leader(directory, monkeypatch):
    tenants = directory / "tenants"
    admin = "root", add_tenant(tenants, "root", "admin")
    monkeypatch.setenv("HOTSHELF_TOKEN", add_tenant(tenants, "mirror", "shard"))
    login = "app", add_tenant(tenants, "app", "todo:write", "todo:read", "events:write")
    with Shards(directory, "--tenants", tenants, "--follow-as", "mirror", followers=1, login=admin) as shards:
        client = connect(shards.start("ab"), login=login)
        users = [next(shard.keys()) for shard in shards]
        accepted(shards["a"]("TODO.DEFINE", "k"))
        accepted(client.pipeline([("TODO.ADD", user, "k", 1) for user in users]))
        assert client("WAIT", 1, 5000) == 1
        assert client("TODO.KINDS")[0]["open"] == 2 and client("DBSIZE").word == "NOPERM"
        assert refs_by_user(client.follow("todo", "push")[0]) == {user: [1] for user in users}
        one = connect(shards, login=login)
        assert one.act("shard", "b") is None and shards["b"]("FAILOVER") == "OK"
        assert [each("TODO.DONE", users[1], "k", 1)["state"] for each in (one, client)] == ["done"] * 2
