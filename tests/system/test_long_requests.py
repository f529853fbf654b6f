"""A long request is interrupted for other clients' reads, which see all of it or nothing. Their writes wait for it."""
import re
import signal
import socket
import struct
import time

import pytest
from clients import accepted, has_unread_bytes, is_silent
from marks import first_is_quick, measures_memory
from nodes import expect_same_data, pair, word_of
from servers import GatedServer, add_tenant, eventually

MEMBERS = 200000
CLAIMS = [("COUPON.CLAIM", "c", "u", "ID", str(n)) for n in range(50000)]
COUPON = ("COUPON.DEFINE", "c", "STOCK", 10**9, "AMOUNT", 1, "PERUSER", 10**9)
UNION = ("ZUNIONSTORE", "sum", 4, *["big"] * 4)
TOO_MUCH = [("ZRANGE", "wide", 0, -1)] * 50


def fill(client, key="big", count=MEMBERS, width=8, first=0):
    for start in range(first, first + count, 10000):
        numbers = range(start, min(start + 10000, first + count))
        accepted(client("ZADD", key, *[word for n in numbers for word in (n, f"{n:0{width}}")]))


def queue(client, *commands):
    for first in range(0, len(commands), 5000):
        accepted(client.pipeline([*[("MULTI",)] * (first == 0), *commands[first:first + 5000]]))


class Probe:
    """Reads between two looks at a client whose long request is sent at the same time, to a frozen server.

    That client's request is unanswered (qbuf) and has begun its reply (omem) only while it is interrupted.
    """

    def __init__(self, server, heavy, login=None):
        self.server, self.heavy = server, heavy
        self.client = server.resp(login=login)
        self.running = re.compile(rf"^id={heavy('CLIENT', 'ID')} .* qbuf=[1-9]\d* omem=[1-9]", re.M)

    def during(self, request, *reads, meanwhile=lambda: None):
        """The replies to the reads, from each round that ran in the middle of the request."""
        round_ = [("CLIENT", "LIST"), *reads, ("CLIENT", "LIST")]
        rounds = 1500 // len(round_)  # more than any one turn takes, so the request starts before the last
        self.server.freeze()
        self.heavy.send(request)
        self.client.send(*round_ * rounds)
        meanwhile()
        self.server.thaw()
        deadline = time.monotonic() + 60
        while True:
            replies = [[self.client.receive() for _ in round_] for _ in range(rounds)]
            inside = [seen for before, *seen, after in replies if all(map(self.running.search, (before, after)))]
            if inside or not is_silent(self.heavy, 0) or time.monotonic() > deadline:
                break
            self.client.send(*round_ * rounds)  # the request's front thread has yet to pass it on
        assert inside, "nobody was answered during the request"
        return inside


def distinct(rounds):
    return [seen for place, seen in enumerate(rounds) if seen not in rounds[:place]]


@pytest.mark.parametrize("ack", first_is_quick("disk", "memory"))
def test_others_read_during_a_long_exec_and_see_nothing_of_it(start, ack):
    server = start("--ack", ack)
    heavy = server.binary()
    accepted(heavy.pipeline([COUPON, ("ZADD", "k", 1, "m")]))
    probe = Probe(server, heavy)
    queue(heavy, ("ZINCRBY", "k", 1, "m"), *CLAIMS, ("ZINCRBY", "k", 1, "m"))
    reads = [("COUPON.WALLET", "u", "LIMIT", 1), ("MULTI",), ("ZSCORE", "k", "m"), ("ZCARD", "k"), ("EXEC",)]
    assert distinct(probe.during(("EXEC",), *reads)) == [[[], "OK", "QUEUED", "QUEUED", [1, 1]]]
    assert len(accepted(heavy.receive())) == len(CLAIMS) + 2
    assert probe.client("ZSCORE", "k", "m") == 3 and probe.client("COUPON.INFO", "c")["issued"] == len(CLAIMS)


def fill_wallet(client):
    accepted(client.pipeline([COUPON, *[("COUPON.GIVE", "c", "USERS", *["u"] * 10000)] * 10]))


def fill_board(client):
    accepted(client("BOARD.DEFINE", "b"))
    for first in range(0, 100000, 5000):
        accepted(client.pipeline([("BOARD.RECORD", "b", n, "METRICS", "score", n) for n in range(first, first + 5000)]))


@pytest.mark.heavy
@pytest.mark.parametrize("prepare, request_, length", [
    (fill, ("ZRANGE", "big", 0, -1, "WITHSCORES"), MEMBERS),
    (fill, ("ZPOPMIN", "big", MEMBERS - 1), MEMBERS - 1),
    (fill_wallet, ("COUPON.WALLET", "u"), 100000),
    (fill_board, ("BOARD.TOP", "b", 10**9), 100000),
], ids=["range", "pop", "wallet", "top"])
def test_others_read_while_a_long_reply_is_made(server, prepare, request_, length):
    heavy = server.resp()
    prepare(heavy)
    size = heavy("ZCARD", "big")
    assert distinct(Probe(server, heavy).during(request_, ("ZCARD", "big"))) == [[size]]
    assert len(heavy.receive()) == length


@pytest.mark.heavy
def test_others_read_while_sets_are_combined_for_a_reply(server):
    heavy = server.resp()
    fill(heavy)
    probe = Probe(server, heavy)
    for request, reply in ((("ZINTERCARD", 2, "big", "big"), MEMBERS), (("ZDIFF", 2, "big", "big"), [])):
        queue(heavy, request)  # as EXEC begins its reply at once, which the probe looks for
        assert distinct(probe.during(("EXEC",), ("ZCARD", "big"))) == [[MEMBERS]]
        assert heavy.receive() == [reply]


@pytest.mark.heavy
@measures_memory
@pytest.mark.parametrize("in_exec", [False, True], ids=["unread", "refused"])
def test_the_memory_of_a_long_reply_comes_back(server, in_exec):
    client, other = server.resp(), server.resp()
    accepted(client.pipeline([(*COUPON, "DATA", "x" * 4096), *[("COUPON.GIVE", "c", "USERS", *["u"] * 10000)] * 3]))
    before_kib = server.status("RssAnon")
    client.send(*[("MULTI",), ("COUPON.WALLET", "u"), ("EXEC",)] if in_exec else [("COUPON.WALLET", "u")])
    if in_exec:
        assert [client.receive() for _ in range(3)][-1].word == "TOO_LARGE"
    else:
        eventually(lambda: has_unread_bytes(client))
        client.close()
    eventually(lambda: other("PING") and server.status("RssAnon") < before_kib + 60000)


def test_others_read_while_an_exec_builds_a_scope(server):
    heavy = server.binary()
    accepted(heavy(*COUPON))
    probe = Probe(server, heavy)
    queue(heavy, ("COUPON.SCOPE", "c", "STORES", 100000, *map(str, range(100000))))
    assert distinct(probe.during(("EXEC",), ("COUPON.PAGE", "0", "u"))) == [[[]]]
    assert heavy.receive() == ["OK"] and len(heavy("COUPON.PAGE", "0", "u")) == 1


def test_what_cannot_run_meanwhile_waits_and_then_sees_all_of_the_exec(server):
    heavy, *others = (server.resp() for _ in range(6))
    fill(heavy)
    probe = Probe(server, heavy)
    queue(heavy, ("ZADD", "k", 1, "m"), UNION, ("ZINCRBY", "k", 1, "m"))
    many = [("PING",)] * 1500  # so that what follows them comes up during the EXEC
    long_reads = [("ZCARD", "k"), *[("ZSCAN", "big", 0, "MATCH", "none", "COUNT", 10000)] * 100, ("ZCARD", "k")]
    waiting = [[("ZINCRBY", "k", 10, "m"), ("ZSCORE", "k", "m")],
               [("MULTI",), ("ZADD", "k", 5, "n"), ("ZCARD", "sum"), ("EXEC",)],
               [("MULTI",), *long_reads, ("EXEC",)],
               [("ZRANGE", "big", 0, -1, "WITHSCORES"), ("ZCARD", "sum")],
               [("MULTI",), ("BGSAVE",), ("ZCARD", "sum"), ("EXEC",)]]
    probe.during(("EXEC",), meanwhile=lambda: [other.send(*many, *each) for other, each in zip(others, waiting)])
    assert heavy.receive() == [1, MEMBERS, 2]
    written, in_exec, read_in_exec, read, saved = (
        [other.receive() for _ in many + each][len(many):] for other, each in zip(others, waiting))
    assert written == [12, 12] and in_exec[-1] == [1, MEMBERS] and saved[-1][1] == MEMBERS
    assert len(accepted(read_in_exec[-1])) == len(long_reads) and read_in_exec[-1][0] == read_in_exec[-1][-1] > 0
    assert len(read[0]) == MEMBERS and read[1] == MEMBERS


def test_a_read_behind_its_own_unsynced_write_sees_that_and_no_part_of_the_exec(start):
    server = start("disk", kind=GatedServer)
    heavy, writer = server.resp(), server.resp()
    fill(heavy)
    probe = Probe(server, heavy)
    queue(heavy, ("ZADD", "k", 1, "first"), UNION, ("ZADD", "k", 1, "last"))
    server.order("hold")
    many = [("PING",)] * 1500
    probe.during(("EXEC",), meanwhile=lambda: writer.send(("ZADD", "k", 1, "own"), *many, ("ZCARD", "k")))
    server.order("release")
    assert [writer.receive() for _ in range(len(many) + 2)][-1] == 3


def test_an_interrupted_exec_is_rolled_back_unseen(server):
    heavy = server.resp()
    fill(heavy)
    fill(heavy, "wide", 2000, 500)
    accepted(heavy("CONFIG", "SET", "slowlog-log-slower-than", 0))
    probe = Probe(server, heavy)
    used = server.info("used_memory")
    queue(heavy, ("SLOWLOG", "RESET"), UNION, ("ZREMRANGEBYRANK", "big", 0, 99999), *TOO_MUCH)
    assert distinct(probe.during(("EXEC",), ("ZCARD", "big"), ("EXISTS", "sum"))) == [[MEMBERS, 0]]
    assert heavy.receive().word == "TOO_LARGE"
    assert heavy.pipeline([("ZCARD", "big"), ("EXISTS", "sum")]) == [MEMBERS, 0] and server.info("used_memory") == used
    assert len(heavy("SLOWLOG", "GET", -1)) == 128


def test_time_stands_still_for_all_during_a_long_write(server):
    """Otherwise a key could be seen to expire, and then come back by a PERSIST."""
    heavy = server.resp()
    fill(heavy)
    probe = Probe(server, heavy)
    queue(heavy, ("TIME",), UNION, ("TIME",))
    times = distinct(probe.during(("EXEC",), ("TIME",)))
    before, _, after = heavy.receive()
    assert times == [[before]] == [[after]] != [[heavy("TIME")]]


def test_time_goes_on_for_others_during_a_long_read(server):
    heavy = server.resp()
    fill(heavy)
    probe = Probe(server, heavy)
    queue(heavy, ("TIME",), *[("ZSCAN", "big", 0, "MATCH", "none*", "COUNT", 100000)] * 50, ("TIME",))
    times = [tuple(map(int, now)) for now, in probe.during(("EXEC",), ("TIME",))]
    before, *_, after = heavy.receive()
    assert before == after and tuple(map(int, after)) < times[-1] <= tuple(map(int, heavy("TIME")))


def test_unions_count_towards_a_checkpoint_as_their_members_would(start):
    server = start("--checkpoint-after", "1M")
    client = server.resp()
    fill(client, count=1000)
    accepted(client.pipeline([("ZUNIONSTORE", "sum", 2, "big", "big")] * 100))
    assert eventually(lambda: server.info("rdb_saves"), 10)


def test_what_a_client_sends_during_its_own_long_request_runs_after_it(server):
    heavy = server.resp()
    fill(heavy)
    probe = Probe(server, heavy)
    queue(heavy, UNION)
    probe.during(("EXEC",))
    heavy.send(*[("ECHO", str(n) * 100000) for n in range(10)])
    heavy.socket.shutdown(socket.SHUT_WR)
    assert [heavy.receive() for _ in range(11)] == [[MEMBERS], *(str(n) * 100000 for n in range(10))]


def test_an_attached_process_goes_on_after_its_long_request(server):
    fill(server.resp())
    attached = server.attached()
    for request in ("MULTI",), UNION, ("EXEC",), ("ZINCRBY", "k", 2, "m"):
        attached.send(request)
    assert [attached.receive() for _ in range(4)] == ["OK", "QUEUED", [MEMBERS], 2]


def test_clients_may_come_and_go_meanwhile_even_the_one_that_is_interrupted(server):
    heavy, *leaving = (server.resp() for _ in range(20))
    fill(heavy)
    probe = Probe(server, heavy)
    queue(heavy, UNION)
    requests = [*[("PING",)] * 100, ("ZADD", "k", 1, "m")]
    probe.during(("EXEC",), meanwhile=lambda: [each.send(*requests) for each in leaving])
    for client in heavy, *leaving:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
    assert eventually(lambda: server.resp()("ZCARD", "sum")) == MEMBERS


def test_a_reload_and_a_stop_wait_for_the_request(start, directory):
    login = ("ann", add_tenant(directory / "tenants", "ann", "zset:write"))
    server = start("--tenants", directory / "tenants")
    heavy = server.resp(login=login)
    fill(heavy)
    probe = Probe(server, heavy, login)
    queue(heavy, UNION, ("ZCARD", "sum"))
    probe.during(("EXEC",))
    server.process.send_signal(signal.SIGHUP)
    server.process.terminate()
    assert heavy.receive() == [MEMBERS, MEMBERS]
    heavy.close()
    assert server.wait() == 0
    assert server.start().resp(login=login)("ZCARD", "sum") == MEMBERS


@pytest.mark.heavy
def test_a_leader_takes_its_followers_acks_during_a_long_request(node):
    """It refuses reads after a freeze, until an ack has shown that it still leads."""
    leader, follower = pair(node)
    heavy = leader.resp()
    fill(heavy)
    probe = Probe(leader, heavy)
    queue(heavy, *[UNION] * 8)
    probe.during(("EXEC",))
    accepted(probe.client("MAXSTALENESS", "200ms"))
    leader.freeze()
    time.sleep(1)
    leader.thaw()
    assert eventually(lambda: [size for size in [probe.client("ZCARD", "sum")] if not word_of(size)]) == [0]
    assert heavy.receive() == [MEMBERS] * 8
    expect_same_data(leader, follower)


@pytest.mark.heavy
@pytest.mark.thorough
def test_a_union_of_a_million_in_an_exec_is_replicated_and_recovered(node):
    leader, follower = pair(node)
    client = leader.binary()
    fill(client, "a", 10**6, 36)
    fill(client, "b", 10**6, 36, first=1000)
    top = [f"{n:036}" for n in (5, 999999, 999998)]
    replies = client.pipeline([("MULTI",), ("ZINCRBY", "a", 10**9, top[0]), ("ZREM", "b", f"{1000500:036}"),
                               ("ZUNIONSTORE", "sum", 2, "a", "b", "WEIGHTS", 1, 2), ("DEL", "b"),
                               ("EXPIRE", "sum", 3600), ("ZREVRANGE", "sum", 0, 2), ("EXEC",)])
    assert replies[-1] == [10**9 + 5, 1, 1000999, 1, 1, top]
    follower.await_following(leader)
    assert follower("ZREVRANGE", "sum", 0, 2) == top and "anew" not in follower.said()
    follower.kill()
    follower.start().await_following(leader)
    assert follower.resp().pipeline([("ZSCORE", "sum", top[1]), ("ZCARD", "sum")]) == [2999997, 1000999]
    expect_same_data(leader, follower)


@pytest.mark.parametrize("aggregate", ["SUM", "MIN", "MAX"])
def test_a_union_in_an_exec_is_that_of_the_background_also_after_a_crash(server, rng, aggregate):
    client = server.binary()
    for key, count in ("a", 3000), ("b", 500), ("c", 7):
        scores = [rng.choice([rng.uniform(-9, 9), rng.randrange(3), "inf", "-inf"]) for _ in range(count)]
        accepted(client("ZADD", key, *[word for score in scores
                                       for word in (str(score), f"{rng.randrange(4000):0{rng.choice([4, 4, 400])}}")]))
    sources = (5, "a", "b", "none", "c", "a", "WEIGHTS", "0.1", -3, 1, 0, "inf", "AGGREGATE", aggregate)
    size = accepted(client("ZUNIONSTORE", "expected", *sources))
    assert client.pipeline([("MULTI",), ("ZUNIONSTORE", "a", *sources), ("EXEC",)])[-1] == [size]
    expected = client("ZRANGE", "expected", 0, -1, "WITHSCORES")
    assert client("ZRANGE", "a", 0, -1, "WITHSCORES") == expected
    server.restart()
    assert server.binary()("ZRANGE", "a", 0, -1, "WITHSCORES") == expected
