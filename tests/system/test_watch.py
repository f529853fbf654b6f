"""WATCH, which must miss no change, and WAIT, which must count no follower that lacks a write."""
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from clients import accepted, is_silent
from nodes import pair, word_of
from ordering import send_and_await_start
from servers import GatedServer, eventually
from test_big_work import begin_and_stall, fill_set, send_separately
from test_restart_in_place import Lone, needs_support, restart
from test_transactions import TOO_MUCH, fill


def holds(client):
    return client.pipeline([("MULTI",), ("PING",), ("EXEC",)])[-1] == ["PONG"]


CHANGES = ["ZADD k 9 a", "ZINCRBY k 1 new", "ZREM k a", "ZPOPMIN k", "BZPOPMAX k 0", "ZREMRANGEBYLEX k - +", "DEL k",
           "RENAME k other", "RENAME big k", "PEXPIRE k 99", "PERSIST k", "ZUNIONSTORE k 1 big", "ZDIFFSTORE k 1 none",
           "ZRANGESTORE k big 0 0", "CLOCK.SET {later}", "FLUSHALL"]
NO_CHANGES = ["ZADD k 1 a", "ZREM k nobody", "ZADD other 1 a", "ZUNIONSTORE other 2 big k", "DEL none", "ZCARD k"]


def test_each_change_by_another_way_in_breaks_a_watch_and_nothing_else_does(start):
    server = start("--clock", "manual")
    watcher, other = server.resp(), server.attached()
    for number, line in enumerate([*NO_CHANGES, *CHANGES], 1):
        accepted(watcher.pipeline([("DEL", "k", "big"), ("ZADD", "k", 1, "a", 2, "b"), ("PEXPIRE", "k", 5)]))
        fill_set(watcher, "big", 5000 * ("big" in line))
        assert watcher("WATCH", "none", "k", "k") == "OK"
        accepted(other(*line.format(later=number * 10).split()))
        assert holds(watcher) == (line in NO_CHANGES), line
        assert holds(watcher)


def test_a_key_that_is_absent_is_not_changed_by_a_flush_but_is_by_coming_and_going(server):
    client = server.resp()
    accepted(client.pipeline([("ZADD", "other", 1, "m"), ("WATCH", "k"), ("FLUSHDB",)]))
    assert holds(client)
    accepted(client.pipeline([("WATCH", "k"), ("ZADD", "k", 1, "m"), ("DEL", "k"), ("WATCH", "k")]))
    assert not holds(client)


def test_a_write_that_was_applied_before_the_watch_is_seen_by_the_reads_after_it(start):
    server = start("disk", "manual", kind=GatedServer)
    server.order("hold")
    writer = send_separately(server, ("ZADD", "k", 1, "m"))
    watcher = send_separately(server, ("WATCH", "k"), ("ZSCORE", "k", "m"))
    assert is_silent(watcher, 0.05)
    server.order("release")
    assert [writer.receive(), watcher.receive(), watcher.receive()] == [1, "OK", 1] and holds(watcher)


@pytest.mark.heavy
def test_a_transaction_that_is_undone_changes_nothing_and_one_that_waits_is_checked_again(start):
    server = start("disk", "manual", kind=GatedServer)
    client, watcher, loser = server.resp(), server.resp(), server.resp()
    fill(client)
    fill_set(client, "a")
    assert watcher("WATCH", "k", "big") == "OK" == loser("WATCH", "sum")
    undone = [("MULTI",), ("ZADD", "k", 1, "m"), *TOO_MUCH[:20], ("RENAME", "big", "x"), ("RENAME", "x", "big"),
              *TOO_MUCH[20:], ("FLUSHDB",), ("EXEC",)]
    assert client.pipeline(undone)[-1].word == "TOO_LARGE"
    store = begin_and_stall(server, "ZUNIONSTORE", "sum", 1, "a")
    for each in watcher, loser:
        send_and_await_start(client, each, ("MULTI",), ("UNWATCH",), ("ZINCRBY", "k", 1, "m"), ("ZREM", "a", "m0"),
                             ("EXEC",))
    server.order("release")
    assert store.receive() == 20000
    assert [[each.receive() for _ in range(5)][-1] for each in (watcher, loser)] == [["OK", 1, 1], None]


def test_redis_py_counts_with_optimistic_transactions(server):
    def add_one(pipe):
        score = pipe.zscore("k", "m") or 0
        pipe.multi()
        pipe.zadd("k", {"m": score + 1})

    with redis.Redis("127.0.0.1", server.port) as client, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: client.transaction(add_one, "k"), range(100)))
        assert client.zscore("k", "m") == 100
        described = client.client_info()
        assert [described[field] for field in ("db", "multi", "sub", "cmd")] == [0, -1, 0, "client"]


def test_a_connection_may_watch_so_many_keys(server):
    client = server.resp()
    assert client("WATCH", *range(9999)) == "OK" and client("WATCH", "a", "b").word == "TOO_LARGE"
    assert client("ZADD", "a", 1, "m") == 1 and client("WATCH", 0, "c") == "OK"
    assert " watch=10000 " in client("CLIENT", "INFO") and holds(client) and " watch=0 " in client("CLIENT", "INFO")


def test_watches_outlast_a_restart_in_place(start):
    server = needs_support(start("--clock", "manual", kind=Lone))
    watchers = {key: server.resp() for key in ("before", "after", "expires", "never", "")}
    assert server("ZADD", "expires", 1, "m") == server("PEXPIRE", "expires", 5) == 1
    assert {watcher("WATCH", key) for key, watcher in watchers.items()} == {"OK"}
    assert server("ZADD", "before", 1, "m") == 1
    restart(server)
    assert server("ZADD", "after", 1, "m") == 1 and server("CLOCK.SET", 5) == "OK"
    assert [key for key, watcher in watchers.items() if holds(watcher)] == ["never", ""]


def test_the_library_does_not_go_on_without_its_watches_on_a_new_connection(server):
    client = server.attached()
    assert client("WATCH", "k") == "OK"
    server.restart()
    assert "lost after WATCH" in client("ZADD", "k", 1, "m").message and server.resp()("EXISTS", "k") == 0
    assert [client("UNWATCH"), client("ZADD", "k", 1, "m")] == ["OK", 1]


def test_a_follower_sees_its_leaders_changes(node):
    leader, follower = pair(node)
    changed, untouched = follower.resp(), follower.resp()
    assert changed("WATCH", "k") == untouched("WATCH", "other") == "OK" and leader("ZADD", "k", 1, "m") == 1
    eventually(lambda: follower("EXISTS", "k"))
    assert not holds(changed) and holds(untouched)


@pytest.mark.parametrize("ack", ["memory", "disk", "replica"])
def test_wait_counts_the_followers_that_have_synced_this_connections_writes(node, ack):
    leader, steady = pair(node, "--ack", ack)
    slow = node("c", "--follow", leader.address, "--ack", ack).await_following(leader)
    client, earlier = leader.resp(), leader.resp()
    fill_set(client, "a", 5000)
    assert earlier.pipeline([("ZADD", "k", 1, "m"), ("WAIT", 2, 0)]) == [1, 2] and client("WAIT", 2, 0) == 2
    slow.freeze()
    assert client.pipeline([("ZUNIONSTORE", "b", 1, "a"), ("WAIT", 1, 0), ("WAIT", 2, 30)]) == [5000, 1, 1]
    assert client.pipeline([("MULTI",), ("ZADD", "k", 2, "m"), ("WAIT", 1, 0), ("EXEC",)])[-1] == [0, 0]
    slow.thaw()
    assert client("WAIT", 2, 0) == 2 == earlier("WAIT", 0, 0) and word_of(steady("WAIT", 0, 0)) == "ERR"


def test_wait_with_no_follower_times_out_and_ends_when_its_client_goes(server):
    client = server.resp()
    assert client.pipeline([("ZADD", "k", 1, "m"), ("WAIT", 1, 20), ("WAIT", 0, 0)]) == [1, 0, 0]
    client.send(("WAIT", 1, 0))
    eventually(lambda: server.info("blocked_clients") == 1)
    client.close()
    eventually(lambda: server.info("blocked_clients") == 0)


def test_wait_after_a_repeated_write_counts_no_follower_that_lacks_the_first(node):
    leader, follower = pair(node, "--ack", "disk")
    follower.freeze()
    client = leader.resp()
    assert leader("ZADD", "k", 1, "m") == 1 and [client("ZADD", "k", 1, "m"), client("WAIT", 1, 20)] == [0, 0]
    client.send(("WAIT", 1, 0))
    follower.thaw()
    assert client.receive() == 1


def test_a_blocked_wait_is_refused_when_its_node_stops_leading(node):
    leader, _ = pair(node)
    client = leader.resp()
    client.send(("WAIT", 2, 0))
    eventually(lambda: leader.info("blocked_clients") == 1)
    assert leader("FAILOVER") == "OK" and word_of(client.receive()) == "ERR"


def test_the_library_does_not_ask_a_new_connection_about_a_write_on_the_last(node):
    leader, follower = pair(node, "--ack", "disk")
    reader, writer = leader.attached(), leader.attached()
    assert reader("PING") == "PONG" and writer("ZADD", "k", 1, "m") == 1
    leader.restart()
    follower.await_following(leader)
    assert reader("WAIT", 1, 0) == 1
    for _ in range(2):
        assert "lost after the last write" in writer("WAIT", 1, 0).message
    assert [writer("ZADD", "k", 1, "m"), writer("WAIT", 1, 0)] == [0, 1]
