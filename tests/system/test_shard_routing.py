"""The C library's routing in the races of a move or a failover, which scripted shards bring about at will."""
import contextlib
import errno
import itertools

import pytest
from binary_client import Refusal
from library_client import Failure, LibraryClient
from scripted_shards import HANG_UP, SLOTS, ScriptedCluster, in_turn
from servers import hotshelf

DOWN = Refusal("CLUSTERDOWN", "the slot has no leader")
ABORTED = Refusal("EXECABORT", "Transaction discarded because of previous errors.")


@pytest.fixture
def cluster():
    with contextlib.closing(ScriptedCluster("ab")) as cluster:
        yield cluster


@pytest.fixture
def connect(cluster):
    with contextlib.ExitStack() as stack:
        def connect_client(timeout_ms=30000):
            client = LibraryClient(cluster.shards[0].address, timeout_ms)
            assert stack.enter_context(contextlib.closing(client)).connected is None
            return client
        yield connect_client


def adds(key, *numbers):
    return [("ZINCRBY", key, number, "m") for number in numbers]


def amounts(shard):
    return [int(line.split()[2]) for line in shard.heard if line.startswith("ZINCRBY")]


def test_a_slots_first_command_goes_ahead_alone_until_the_new_shard_takes_it(cluster, connect):
    a, b = cluster.shards
    key, other = next(a.keys()), next(b.keys())
    a.script = lambda *words: b.moved(key)
    b.script = in_turn("other", DOWN, DOWN, 1, 2, 3)
    assert connect().pipeline([*adds(key, 1, 2), ("ZCARD", other), *adds(key, 3)]) == [1, 2, "other", 3]
    assert amounts(a) == [1, 2, 3] and amounts(b) == [1, 1, 1, 2, 3]


@pytest.mark.parametrize("later", [("ZINCRBY", 2, "m"), ("ZCARD",)])
def test_a_write_that_has_been_overtaken_is_refused_with_those_behind_it(cluster, connect, later):
    a, _ = cluster.shards
    key = next(a.keys())
    a.script = in_turn(DOWN, 2, DOWN, 4)
    client = connect()
    first, second, third = client.pipeline([*adds(key, 1), (later[0], key, *later[1:]), *adds(key, 3)])
    assert (first.word, second, third.errno) == ("TRYAGAIN", 2, errno.ECONNABORTED) and len(a.heard) == 3
    assert client(*adds(key, 4)[0]) == 4


def test_a_read_may_be_overtaken_by_a_read(cluster, connect):
    a, _ = cluster.shards
    a.script = in_turn(DOWN, 2, 1)
    assert connect().pipeline([("ZCARD", next(a.keys()))] * 2) == [1, 2]


def test_nothing_of_a_pipeline_is_sent_again_or_anew_after_a_lost_reply(cluster, connect):
    a, b = cluster.shards
    key = next(a.keys())
    a.script = in_turn(1, HANG_UP, 5)
    client = connect()
    client.send(*adds(key, 1, 2, 3), *adds(next(b.keys()), 9))
    first, second = client.receive(2)
    client.send(*adds(key, 4))
    third, elsewhere, fourth = client.receive(3)
    assert (first, elsewhere) == (1, "OK") and {type(second), type(third)} == {Failure}
    assert fourth.errno == errno.ECONNABORTED and amounts(a) == [1, 2]
    assert client(*adds(key, 5)[0]) == 5


def test_a_call_whose_reply_is_lost_is_sent_again_only_if_that_is_safe(cluster, connect):
    a, b = cluster.shards
    user = next(a.keys())
    client = connect()
    a.script = in_turn(HANG_UP, b.moved(user))
    assert client("COUPON.CLAIM", "milk", user, "ID", "once") == "OK" and len(b.heard) == 1
    b.script = in_turn(HANG_UP, "twice")
    assert isinstance(client("COUPON.CLAIM", "milk", user), Failure) and len(b.heard) == 2


def test_a_refusal_after_a_lost_reply_does_not_pass_for_one_that_changed_nothing(cluster, connect):
    a, _ = cluster.shards
    a.script = in_turn(HANG_UP, DOWN)
    client = connect(timeout_ms=300)
    claim = "COUPON.CLAIM", "milk", next(a.keys()), "ID", "once"
    assert client(*claim).errno == errno.ETIMEDOUT
    assert client(*claim) == DOWN


def test_a_change_of_the_catalog_waits_for_what_is_before_it_and_holds_up_what_is_after(cluster, connect):
    a, b = cluster.shards
    user, order = next(b.keys()), []
    late = in_turn(DOWN, "added")
    a.script = lambda *words: order.append(words[0]) or "OK"
    b.script = lambda *words: order.append(words[0]) or late()
    commands = [("TODO.ADD", user, "k", 1), ("TODO.DROP", "k"), ("TODO.LIST", user)]
    assert connect().pipeline(commands) == ["added", "OK", "added"]
    assert order == ["TODO.ADD", "TODO.ADD", "TODO.DROP", "TODO.LIST"]


def transact(outcome):
    return lambda name, *words: {"MULTI": "OK", "WATCH": "OK", "UNWATCH": "OK", "EXEC": outcome}.get(name, "QUEUED")


def test_a_transaction_starts_over_on_the_shard_that_its_slot_has_moved_to(cluster, connect):
    a, b = cluster.shards
    key = next(a.keys())
    a.script, b.script = in_turn("OK", "QUEUED", b.moved(key)), transact([1, 2])
    client = connect()
    assert [client(*command) for command in [("MULTI",), *adds(key, 1, 2), ("EXEC",)]] == [
        "OK", "QUEUED", "QUEUED", [1, 2]]
    assert "EXEC" not in a.heard and (b.heard[0], amounts(b), b.heard[-1]) == ("MULTI", [1, 2], "EXEC")


def test_an_exec_is_sent_again_after_moved_but_never_after_a_lost_reply(cluster, connect):
    a, b = cluster.shards
    key = next(a.keys())
    commands = [("MULTI",), *adds(key, 1), ("EXEC",)]
    client = connect()
    a.script, b.script = in_turn("OK", b.moved(key), ABORTED), in_turn("OK", "QUEUED", DOWN, "OK", "QUEUED", [1])
    assert client.pipeline(commands) == ["OK", "QUEUED", [1]]
    b.script, b.heard = transact(HANG_UP), []
    assert isinstance(client.pipeline(commands)[-1], Failure) and b.heard.count("EXEC") == 1
    assert client("ZCARD", key) == "QUEUED" and b.heard[-2:] == ["EXEC", f"ZCARD {key}"]


@pytest.mark.parametrize("fault", ["move", "lost connection"])
def test_a_transaction_whose_watches_are_lost_runs_nowhere_and_replies_null(cluster, connect, fault):
    a, b = cluster.shards
    key = next(a.keys())
    a.script = in_turn("OK", 0, "OK", b.moved(key), "OK") if fault == "move" else in_turn("OK", HANG_UP, "OK")
    client = connect()
    client("WATCH", key)
    client("ZCARD", key)
    assert [client("MULTI"), client(*adds(key, 1)[0]), client("EXEC")] == ["OK", "QUEUED", None]
    assert "EXEC" not in a.heard and not b.heard
    a.script = b.script = transact([1])
    assert client.pipeline([("WATCH", key), ("MULTI",), *adds(key, 1), ("EXEC",)])[-1] == [1]


def test_a_transaction_with_a_command_that_could_not_be_sent_does_not_run(cluster, connect):
    a, _ = cluster.shards
    key = next(a.keys())
    a.script = transact([1])
    client = connect()
    assert [client("MULTI"), client(*adds(key, 1)[0])] == ["OK", "QUEUED"]
    assert client("ZADD", key, 1, "m" * (4 << 20)).word == "TOO_LARGE"
    assert client("EXEC").errno == errno.ECONNABORTED and "EXEC" not in a.heard


def give_to_all(name, coupon, keyword, *users):
    return [{"user": user, "status": "ok", "grant": int(user[1:])} for user in users]


def test_the_parts_of_a_give_are_each_run_once_and_a_refused_part_does_not_hide_the_others(cluster, connect):
    a, b = cluster.shards
    stays, leaves = itertools.islice(a.keys(), 2)
    other = next(b.keys())

    def move_a_slot(*words):
        if leaves in words:
            return Refusal("CROSSSLOT", "not all are here") if len(a.heard) == 1 else b.moved(leaves)
        return give_to_all(*words)

    a.script, b.script = move_a_slot, give_to_all
    client = connect()
    give = "COUPON.GIVE", "milk", "USERS", leaves, other, stays
    assert client(*give) == give_to_all(*give)
    assert b.heard == [f"COUPON.GIVE milk USERS {user}" for user in (other, leaves)]
    b.script = in_turn(Refusal("OOM", "memory is full"))
    assert [row["status"] for row in client(*give)] == ["OOM", "OOM", "ok"]
    a.script = b.script
    assert client(*give).word == "OOM"
    a.script, b.script, a.heard = give_to_all, in_turn(HANG_UP), []
    assert isinstance(client(*give), Failure) and len(a.heard) == 1


def serve_totals(shard, slots, **replies):
    """`slots` gives what each SHARD.INFO is to say."""
    shard.script = lambda name, *words: ({"slots": slots(), "move": None, "last_move": None} if name == "SHARD.INFO"
                                         else replies[name](*words))


def test_a_total_counts_only_if_every_slot_was_served_once_all_along(cluster, connect):
    a, b = cluster.shards
    half = SLOTS // 2
    # First a slot is served by nobody. Then it moves between the two parts of the count.
    serve_totals(a, in_turn(half - 1, half, half - 1), DBSIZE=in_turn(10, 9))
    serve_totals(b, in_turn(half, half, half + 1), DBSIZE=in_turn(21))
    client = connect(timeout_ms=1000)
    assert client("DBSIZE") == 30
    serve_totals(a, in_turn(half), DBSIZE=in_turn(10))
    assert client("DBSIZE").word == "TRYAGAIN"


def test_a_scan_starts_over_if_slots_have_moved_during_it(cluster, connect):
    a, b = cluster.shards
    half = SLOTS // 2
    serve_totals(a, in_turn(half, half, half + 1), SCAN=in_turn(["7", ["x"]], ["0", []], ["0", ["x", "moved"]]))
    serve_totals(b, in_turn(half, half, half - 1), SCAN=in_turn(["0", ["y"]]))
    client, cursor, keys = connect(), None, []
    while cursor != "0":
        cursor, some = client("SCAN", cursor or 0)
        keys += some
    assert keys == ["x", "y", "x", "moved", "y"] and "SCAN 7" in a.heard


def test_a_flush_that_only_some_shards_have_run_is_incomplete(cluster, connect):
    a, b = cluster.shards
    serve_totals(a, in_turn(SLOTS // 2), FLUSHALL=in_turn("OK"))
    serve_totals(b, in_turn(SLOTS // 2), FLUSHALL=in_turn(Refusal("NOPERM", "no")))
    assert connect()("FLUSHALL").word == "INCOMPLETE"


def serve_events(shard, ids, arrivals=(), role=lambda: "master"):
    def script(name, *words):
        if name == "EVENTS.READ":
            return [{"id": id} for id in ids() if id > (words[4] if len(words) > 3 else 0)]
        return [role()] if name == "ROLE" else list(arrivals)
    shard.script = script


@pytest.mark.parametrize("source", [0, 1])
def test_events_wait_for_those_of_the_users_last_shard_as_its_leader_has_them(cluster, connect, source):
    old, new = cluster.shards[source], cluster.shards[1 - source]
    # At first the client reads from a former leader, which lacks event 2. Event 3 is another tenant's.
    serve_events(old, lambda: [1, 2] if old.heard.count("ROLE") > 1 else [1],
                 role=lambda: "master" if old.heard.count("ROLE") > 1 else "slave")
    serve_events(new, lambda: [1, 2], [{"after": 1, "shard": source, "through": 3}])
    events, _, result = connect().follow("todo")
    assert result is None and len(events) == 4
    assert [(event["shard"], event["id"]) for event in events[2:]] == [(old.name, 2), (new.name, 2)]


def test_a_node_that_has_no_map_can_still_be_asked_about_itself(cluster):
    a, _ = cluster.shards
    cluster.map = lambda: DOWN
    host, port = a.address.split(":")
    assert "role:master" in hotshelf("call", "--host", host, "--port", port, "INFO").stdout
    assert DOWN.message in hotshelf("cluster", "status", "--host", host, "--port", port).stderr


@pytest.mark.thorough
def test_rebalance_gives_up_on_a_move_that_is_always_aborted_and_names_the_cause(cluster):
    a, b = cluster.shards
    a.slots, b.slots = [0, SLOTS // 2], [SLOTS // 2 + 1, SLOTS - 1]
    aborted = {"id": 1, "first": SLOTS // 2, "last": SLOTS // 2, "moved": 0, "error": "b is out of memory"}
    a.script = lambda name, *words: {"slots": SLOTS // 2 + 1, "move": None, "last_move": aborted}
    b.script = lambda *words: {"slots": SLOTS // 2 - 1, "move": None, "last_move": None}
    result = hotshelf("cluster", "rebalance", "--nodes", a.address)
    assert result.returncode == 1 and "b is out of memory" in result.stderr
    assert [line for line in a.heard if "MOVE" in line] == [f"SHARD.MOVE {SLOTS // 2} {SLOTS // 2} b"] * 5
