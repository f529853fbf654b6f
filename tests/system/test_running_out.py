"""Too little memory, disk or descriptors."""
import itertools
import re
import resource
import shutil
import socket
import time

import pytest
from binary_client import Refusal
from clients import accepted, resp_request
from nodes import pair
from servers import Server, eventually, hotshelf

pytestmark = pytest.mark.heavy


def members(first, scores=None):
    return [word for i in range(first, first + 2000) for word in (scores() if scores else i, f"{i:0100}")]


def test_full_memory_refuses_whole_commands_and_the_data_restarts(start):
    server = start("--memory", "16M")
    call = server.binary()
    call.pipeline([("TODO.DEFINE", "k"), ("TODO.ADD", "u", "k", "r")])
    stored = 0
    while (reply := call("ZADD", "z", *members(stored))) == 2000:
        stored += 2000
    assert reply.word == "OOM" and stored > 20000
    transaction = [("MULTI",), ("ZADD", "z", -1, f"{0:0100}"), ("ZADD", "z", *members(stored)), ("EXEC",)]
    assert call.pipeline(transaction)[-1].word == "OOM"
    assert call("TODO.DONE", "u", "k", "r")["state"] == "done"
    for clean in (False, True, False):
        assert server.attached()("ZREVRANK", "z", f"{0:0100}", "WITHSCORE") == [stored - 1, 0]
        server.restart(clean)


def fill(client, make):
    """Returns how many of its commands fitted."""
    for first in range(0, 10**7, 500):
        replies = client.pipeline([make(f"{i:040}") for i in range(first, first + 500)])
        if refusals := [reply for reply in replies if isinstance(reply, Refusal)]:
            assert {refusal.word for refusal in refusals} == {"OOM"}
            return first + 500 - len(refusals)
    pytest.fail("the memory never filled")


def test_memory_that_one_kind_of_data_frees_serves_any_other(start):
    server = start("--memory", "16M", "--clock", "manual", "--events", 10)
    client = server.binary()
    client.pipeline([("TODO.DEFINE", "k", "TTL", "1s", "KEEP", "0s"), ("BOARD.DEFINE", "b")])
    empty = server.info("used_memory")

    def expect_room(make, *freeing):
        assert fill(client, make) > 10000 and server.info("used_memory") > 5 << 20
        assert client("SAVE") == "OK" and not isinstance(client(*freeing), Refusal)
        eventually(lambda: server.info("used_memory") < empty + 200000)

    expect_room(lambda name: ("BOARD.RECORD", "b", name, "METRICS", "score", 1), "BOARD.DROP", "b")
    expect_room(lambda name: ("TODO.ADD", name, "k", "r", "DATA", "x" * 200), "CLOCK.SET", 5000)
    expect_room(lambda name: ("ZADD", "z", 1, name), "DEL", "z")
    client("COUPON.DEFINE", "c", "STOCK", 10**6, "AMOUNT", 1)
    assert fill(client, lambda name: ("COUPON.CLAIM", "c", name)) > 40000


def test_expiry_goes_on_when_its_events_outrun_the_reserve_within_one_batch(start):
    client = start("--memory", "16M", "--clock", "manual").binary()
    client("TODO.DEFINE", "k", "TTL", "1s")
    added = fill(client, lambda name: ("TODO.ADD", name, "k", "r", "DATA", "x" * 4000))
    assert client("CLOCK.SET", 1000) == "OK" and client("EVENTS.INFO", "todo")["newest"] == 2 * added


DAY = 86_400_000
FULL = ("--memory", "16M", "--clock", "manual")


def run_out(client, commands):
    """Returns how many came before the first OOM, and how many were sent. The last go singly, to fill every gap."""
    commands, sent, fitted = iter(commands), 0, []
    for size in (100, 1):
        refused = []
        while not refused:
            replies = client.pipeline(list(itertools.islice(commands, size)))
            assert replies, "the memory never ran out"
            refused = [i for i, reply in enumerate(replies) if isinstance(reply, Refusal)]
            assert all(replies[i].word == "OOM" for i in refused), replies[refused[0]]
            sent += len(replies)
        fitted.append(sent - len(replies) + refused[0])
    return fitted[0], sent


def todo(number, per_user):
    return f"u{number // per_user}", "k", str(number % per_user)


def close_with_reasons(client, numbers, per_user):
    """Until OOM. Returns the numbers that are left."""
    return numbers[run_out(client, (("TODO.CLOSE", *todo(i, per_user), "REASON", "r" * 1000) for i in numbers))[1]:]


def fill_with_todos(client, *options, per_user=1):
    """Then spends all that reasons may take. Returns the numbers of todos that are still open."""
    added, _ = run_out(client, (("TODO.ADD", *todo(i, per_user), *options) for i in itertools.count()))
    return close_with_reasons(client, range(added), per_user)


def expect_empty(server):
    client = server.binary()
    eventually(lambda: server.info("used_memory") < 300000 + 200 * client("EVENTS.INFO", "todo")["kept"])
    assert client("TODO.KINDS")[0]["open"] == 0 and client("TODO.ADD", "new", "k", "r")["version"] == 1


@pytest.mark.parametrize(("restarts", "per_user"), [(0, 1), (0, 100), (8, 10)])
def test_todos_expire_in_time_after_commands_have_taken_all_that_they_can(start, restarts, per_user):
    server = start(*FULL)
    client = server.binary()
    client("TODO.DEFINE", "k", "TTL", "1d")
    left = fill_with_todos(client, per_user=per_user)
    for number in range(restarts):
        server.restart(clean=number % 2 == 0)
        client = server.binary()
        left = close_with_reasons(client, left, per_user)
    still_open, events = client("TODO.KINDS")[0]["open"], client("EVENTS.INFO", "todo")["total"]
    assert still_open > 20000 and client("CLOCK.SET", DAY) == "OK"
    assert client("EVENTS.INFO", "todo")["total"] == events + still_open
    assert client("CLOCK.SET", 400 * DAY) == "OK"
    expect_empty(server)


@pytest.mark.parametrize(("per_user", "data"), [(1, 0), (100, 0), (1, 4000)])
def test_every_stored_todo_can_be_done_when_memory_is_full(start, per_user, data):
    client = start(*FULL, "--events", 1000).binary()
    client("TODO.DEFINE", "k", "LEVEL", "blocking")
    left = fill_with_todos(client, *(("DATA", "x" * data) if data else ()), per_user=per_user)
    user = todo(left[-300], per_user)[0]
    assert len(client("TODO.GATE", user, "drive")) == per_user
    for first in range(0, len(left), 2000):
        accepted(client.pipeline([("TODO.DONE", *todo(i, per_user)) for i in left[first:first + 2000]]))
    assert client("TODO.GATE", user, "drive") == []


def test_a_promoted_follower_keeps_the_promise_of_its_full_leader(node):
    leader, follower = pair(node, *FULL, "--ack", "disk")
    client = leader.binary()
    client("TODO.DEFINE", "k", "TTL", "1d")
    left = fill_with_todos(client, per_user=10)
    follower.await_following(leader)
    leader.kill()
    client = follower.binary()
    assert client("REPLICAOF", "NO", "ONE") == "OK"
    left = close_with_reasons(client, left, 10)
    assert client("TODO.DONE", *todo(left[-1], 10))["state"] == "done"
    assert [client("CLOCK.SET", time_ms) for time_ms in (DAY, 400 * DAY)] == ["OK"] * 2
    expect_empty(follower)


def test_todos_that_were_promised_nothing_still_make_way(start):
    """As in a directory that an earlier release filled. The first to expire are never forgotten."""
    server = start("--memory", "20M", "--clock", "manual", "--events", 100)
    client = server.binary()
    client.pipeline([("TODO.DEFINE", "k", "TTL", "2d"), ("TODO.DEFINE", "kept", "TTL", "1d", "KEEP", "36500d")])
    accepted(client.pipeline([("TODO.ADD", f"a{i // 3}", "kept", str(i % 3)) for i in range(60000)]))
    added, _ = run_out(client, (("TODO.ADD", *todo(i, 100)) for i in itertools.count()))
    stored = client("EVENTS.INFO", "todo")["total"]
    server.flags = (*FULL, "--events", 100)
    server.restart(clean=True)
    client = server.binary()
    assert client("CLOCK.SET", DAY).word == "OOM"
    assert client("TODO.DONE", *todo(added - 1, 100))["state"] == "done"
    assert client("TODO.GET", "a9999", "kept", "2")["state"] == "expired"
    eventually(lambda: client("CLOCK.SET", 400 * DAY) == "OK")
    assert added > 30000 and client("EVENTS.INFO", "todo")["total"] == 2 * stored
    assert client("TODO.ADD", "new", "k", "r")["version"] == 1
    assert client("TODO.GET", "a9999", "kept", "2")["version"] == 2


def test_checkout_has_its_reserve_beside_todos_that_were_promised_nothing(start):
    server = start("--memory", "20M", "--clock", "manual", "--events", 100)
    client = server.binary()
    accepted(client.pipeline([("TODO.DEFINE", "k"), ("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1),
                              ("COUPON.CLAIM", "c", "ann")]))
    run_out(client, (("TODO.ADD", *todo(i, 100)) for i in itertools.count()))
    server.flags = (*FULL, "--events", 100)
    server.restart(clean=True)
    client = server.binary()
    assert client("TODO.ADD", "new", "k", "r").word == "OOM"
    assert client("COUPON.USE", "ann", "order", "GRANTS", 1)[0]["state"] == "used"


def test_what_stops_or_frees_something_works_after_checkout_has_used_its_reserve(start):
    server = start(*FULL)
    client = server.binary()
    accepted(client.pipeline([
        ("TODO.DEFINE", "k"), ("TODO.ADD", "u", "k", "r"), ("TODO.ADD", "u", "k", "s"),
        ("BOARD.DEFINE", "b"), ("BOARD.RECORD", "b", "m", "METRICS", "score", 1), ("BOARD.FREEZE", "b", 1),
        ("ZADD", "z", 1, "a", 2, "b", 3, "c", 4, "d"), ("EXPIRE", "z", 10**9), ("EVENTS.ACK", "todo", "old", 0),
        *[("COUPON.DEFINE", name, "STOCK", 10**6, "AMOUNT", 1, "VALID", "1d", "KEEP", "1d") for name in "cd"]]))
    ticket = client("TODO.SYNC.BEGIN", "u", "k")["ticket"]
    given, _ = run_out(client, (("COUPON.GIVE", "c", "USERS", f"u{i}") for i in itertools.count(1)))
    accepted(client.pipeline([("COUPON.HOLD", f"u{i}", "o", "GRANTS", i) for i in (1, 2)]))
    used, _ = run_out(client, (("COUPON.USE", f"u{i}", "o" * 100, "GRANTS", i) for i in range(3, given)))
    assert used * 128 > 192 << 10
    accepted(client.pipeline([("EVENTS.ACK", "coupon", "new", 1), ("EVENTS.FORGET", "coupon", "new")]))
    run_out(client, (("EVENTS.ACK", "todo", f"{i:0500}", 0) for i in range(999)))
    accepted(client.pipeline([
        ("COUPON.USE", "u1", "o", "GRANTS", 1), ("COUPON.REFUND", "u1", "o", "GRANTS", 1),
        ("COUPON.RELEASE", "u2", "o", "GRANTS", 2), ("COUPON.PAUSE", "c", "ALL"), ("COUPON.RESUME", "c"),
        ("COUPON.STOCK", "c", 10**7), ("COUPON.DROP", "d"),
        ("TODO.DONE", "u", "k", "r"), ("TODO.SYNC", "u", "k", ticket, 0), ("TODO.PAUSE", "k"), ("TODO.RESUME", "k"),
        ("TODO.SYNC.BEGIN", "u", "k"), ("EVENTS.ACK", "todo", "old", 1), ("EVENTS.FORGET", "todo", "old"),
        ("BOARD.THAW", "b"), ("BOARD.REMOVE", "b", "m"), ("BOARD.DROP", "b"),
        ("PERSIST", "z"), ("ZREM", "z", "a"), ("ZPOPMIN", "z"), ("ZREMRANGEBYRANK", "z", 0, 0), ("DEL", "z")]))
    assert [client("CLOCK.SET", time_ms) for time_ms in (DAY, 400 * DAY)] == ["OK"] * 2
    assert client("EVENTS.INFO", "coupon")["total"] > 2 * given and client("COUPON.DROP", "c") == "OK"
    eventually(lambda: client("CLOCK.SET", 400 * DAY) == "OK" and client("ZADD", "z", *members(0)) == 2000)


def test_checkout_has_its_reserve_after_reasons_have_taken_theirs(start):
    client = start(*FULL, "--events", 100).binary()
    client.pipeline([("TODO.DEFINE", "k"), ("COUPON.DEFINE", "c", "STOCK", 10**6, "AMOUNT", 1, "VALID", "1d")])
    accepted(client.pipeline([("COUPON.CLAIM", "c", f"u{i}") for i in range(1, 4001)]))
    fill_with_todos(client)
    accepted(client.pipeline([("COUPON.USE", f"u{i}", f"order-{i}", "GRANTS", i) for i in range(1, 4001)]))


def test_data_that_filled_the_memory_starts_again_though_it_then_packs_less_tightly(start, rng):
    """A checkpoint loads with full leaves, and the few members that are replayed then split them all."""
    server = start("--memory", "24M")
    client = server.binary()

    def add(key, numbers):
        return client("ZADD", key, *[word for i in numbers for word in (i, f"{i:x}")])

    evens = rng.sample(range(0, 640000, 2), 320000)
    for first in range(0, len(evens), 1000):
        assert add("z", evens[first:first + 1000]) == 1000
    assert client("SAVE") == "OK"
    for step in (1, 81):
        assert [add("z", range(first + step, first + 160000, 160)) for first in range(0, 640000, 160000)] == [1000] * 4
    fill(client, lambda name: ("ZADD", "filler", 1, name))
    server.restart()
    assert server.binary()("ZCARD", "z") == 328000


@pytest.mark.parametrize("to_the_brim", [False, True])
def test_deletes_that_emptied_whole_chunks_free_as_much_when_they_are_replayed(start, to_the_brim):
    """A checkpoint holds keys in another order than they were made in."""
    server = start("--memory", "16M")
    client = server.binary()
    keys = fill(client, lambda name: ("ZADD", name[-8:], 1, name))
    assert client("SAVE") == "OK"
    for first in range(0, keys - 2000, 1000):
        assert client("DEL", *[f"{i:08}" for i in range(first, first + 1000)]) == 1000
    stored = sum(client("ZADD", "z", *members(first)) for first in range(0, 30000, 2000))
    if to_the_brim:
        stored += fill(client, lambda name: ("ZADD", "z", 1, name * 3))
    server.restart()
    client = server.binary()
    assert client("ZCARD", "z") == stored and (to_the_brim or client("ZADD", "more", *members(0)) == 2000)


def test_data_just_beyond_the_limit_starts_and_can_shrink(start):
    server = start("--memory", "18M")
    fill(server.binary(), lambda name: ("ZADD", "z", int(name), name * 3))
    server.flags = ("--memory", "16M")
    server.restart(clean=True)
    client = server.binary()
    assert client("ZADD", "y", 1, "m").word == "OOM" and client("ZREMRANGEBYRANK", "z", 0, 29999) == 30000
    eventually(lambda: client("ZADD", "y", 1, "m") == 1)


@pytest.mark.parametrize("clean", [False, True])
def test_a_start_with_too_little_memory_says_how_much_is_needed(server, clean):
    client = server.binary()
    for first in range(0, 160000, 2000):
        client("ZADD", "z", *members(first))
    server.stop() if clean else server.kill()
    result = hotshelf("serve", "--dir", server.dir, "--port", 0, "--memory", "16M")
    needed = re.search(r"does not fit in 16M; it needs --memory (\d+)M", result.stderr)
    assert result.returncode == 1 and needed and 30 <= int(needed[1]) <= 40, result.stderr
    server.flags = ("--memory", needed[1] + "M")
    assert server.start().resp()("ZCARD", "z") == 160000 and server.resp()("ZADD", "z", 1, "more") == 1


def test_a_checkpoint_leaves_the_log_room_and_one_that_cannot_fit_is_not_tried_again(small_disk):
    server = Server(small_disk / "data").start()
    client = server.binary()
    assert sum(client("ZADD", "z", *members(first)) for first in range(0, 16000, 2000)) == 16000
    server.restart(clean=True)
    client = server.binary()
    ballast = small_disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - (2000 << 10)))
    assert "cannot leave the log any room" in client("SAVE").message
    free = shutil.disk_usage(small_disk).free
    assert {client("SAVE").word for _ in range(9)} == {"ERR"} and shutil.disk_usage(small_disk).free >= free - 4096
    assert client.pipeline([("ZREMRANGEBYRANK", "z", 0, 14999), ("ZADD", "z", 1, "m"), ("SAVE",)]) == [15000, 1, "OK"]
    server.stop()


class FewDescriptors(Server):
    def command(self):
        return ["prlimit", "--nofile=64:64", *super().command()]


def test_at_its_limit_it_turns_newcomers_away_and_keeps_descriptors_for_checkpoints(start):
    server = start(kind=FewDescriptors)
    first = server.resp()
    assert "maxclients:32" in first("INFO")
    others = [server.resp(2) for _ in range(31)]
    assert {client("PING") for client in others} == {"PONG"}
    for _ in range(50):
        with socket.create_connection(("127.0.0.1", server.port)) as newcomer:
            assert newcomer.recv(99) == b"-ERR max number of clients reached\r\n"
    assert first.pipeline([("ZADD", "z", 1, "m"), ("SAVE",)]) == [1, "OK"]
    others.pop().close()
    eventually(lambda: "connected_clients:31" in first("INFO"))
    assert server.info("rejected_connections") == 50


def test_silent_connections_give_way_to_a_newcomer_when_there_is_no_room(start):
    server = start(kind=FewDescriptors)
    first = server.resp()
    silent = [server.keep(socket.create_connection(("127.0.0.1", server.port))) for _ in range(31)]
    silent[0].sendall(b"*1\r\n$4\r\nPI")
    eventually(lambda: "connected_clients:32" in first("INFO"))
    time.sleep(10.1)
    assert first("PING") == server.resp()("PING") == "PONG" and silent[0].recv(1) == b""
    silent[1].sendall(b"PING\r\n")
    assert silent[1].recv(7) == b"+PONG\r\n"


def test_with_no_descriptor_left_it_serves_whom_it_has_and_the_rest_wait(start):
    """As when a host that embeds it has taken them. io_uring keeps the limit that its accept began with."""
    server = start("--io", "epoll")
    client = server.resp()
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    waiting = server.keep(socket.create_connection(("127.0.0.1", server.port)))
    waiting.sendall(b"PING\r\n")
    assert [client("ZADD", "z", *members(first)) for first in range(0, 20000, 2000)] == [2000] * 10
    assert "Too many open files" in client("SAVE").message
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    assert waiting.recv(7) == b"+PONG\r\n" and client("SAVE") == "OK"


def test_clients_that_hoard_are_closed_beyond_their_common_limit(start):
    server = start("--client-memory", "64M")
    modest = server.resp()
    modest("ZADD", "z", *members(0))
    hoarders = [server.resp() for _ in range(12)]
    for hoarder in hoarders:
        hoarder.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        hoarder.socket.sendall(resp_request(["ZRANGE", "z", 0, -1]) * 200)
    eventually(lambda: server.info("connected_clients") <= 2 + 8)
    assert server.info("client_bytes") <= 64 << 20 and len(modest("ZRANGE", "z", 0, -1)) == 2000
    for hoarder in hoarders:
        hoarder.close()
    eventually(lambda: server.info("client_bytes") < 1000)
    server.stop()
    assert "bytes waiting: --client-memory is 64M" in server.notices
