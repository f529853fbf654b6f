"""USER.ERASE: after a day, no byte of any node's segment or files has the name."""
import contextlib
import errno
import hashlib
import os
import re
import signal
import time
from pathlib import Path

import pytest
from binary_client import Refusal
from clients import accepted
from marks import first_is_quick
from nodes import expect_same_data, pair
from servers import eventually, overwrite

DAY = 86400000
FLAGS = "--clock", "manual", "--memory", "32M", "--image-from", "1M"
SECRET = "forget-me"  # is in the names, refs, data, reasons and orders of those who are erased, and nowhere else
USERS = [f"{number:04}-{SECRET if number % 3 == 0 else 'stays'}" for number in range(900)]
ERASED, OTHERS = [user for user in USERS if SECRET in user], [user for user in USERS if SECRET not in user]


def read_segment(server):
    parts, start = [], 0
    with open(server.segment(), "rb") as file:
        while True:
            try:
                start = os.lseek(file.fileno(), start, os.SEEK_DATA)
            except OSError as error:
                assert error.errno == errno.ENXIO
                return b"".join(parts)
            end = os.lseek(file.fileno(), start, os.SEEK_HOLE)
            parts.append(os.pread(file.fileno(), end - start, start))
            start = end


def traces(server, text=SECRET):
    """Where the text is: the segment, and the first word of files' names."""
    found = {"segment"} if text.encode() in read_segment(server) else set()
    for path in server.dir.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.is_file() and text.encode() in path.read_bytes():
                found.add(path.name.split("-")[0])
    return found


def holds_draft(server):
    """Whether the copy of a file of events takes any disk, as it does for as long as it is open."""
    for descriptor in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "events.new" in str(descriptor.readlink()):
                return True
    return False


def live_a_day(call):
    """Puts the users in every structure that has names, and moves them about. Some of their events go to disk."""
    accepted(call.pipeline([
        ("TODO.DEFINE", "k"), *[("EVENTS.ACK", topic, "stalled", 0) for topic in ("todo", "coupon", "board")],
        ("BOARD.DEFINE", "day", "METRIC", "a", "sum", "METRIC", "w", "sum", "WINDOW", "2d", "1d", "METRIC", "c", "last",
         "CARRY", "PERIOD", "day", "TIES", "member"),
        ("BOARD.DEFINE", "top"), ("BOARD.DEFINE", "dropped", "TIES", "member"), ("BOARD.DEFINE", "strict"),
        ("COUPON.DEFINE", "kept", "STOCK", 9999, "AMOUNT", 1),
        ("COUPON.DEFINE", "brief", "STOCK", 9999, "AMOUNT", 1, "VALID", "1h", "KEEP", "1h")]))
    for user in USERS:
        accepted(call.pipeline([
            ("TODO.ADD", user, "k", f"for-{user}", "DATA", user * 60), ("TODO.SYNC.BEGIN", user, "k"),
            ("TODO.UPDATE", user, "k", f"for-{user}", "DATA", user * 90),
            ("TODO.CLOSE", user, "k", "r", "CREATE", "REASON", user),
            ("BOARD.RECORD", "day", user, "GROUP", "north", "METRICS", "a", 1, "w", 1, "c", 1),
            *[("BOARD.RECORD", board, user, "METRICS", "score", 1) for board in ("top", "dropped")],
            ("BOARD.BAN", "strict", user), ("COUPON.CLAIM", "brief", user, "ID", user),
            ("COUPON.PUT", "kept", user, "GRANT", 10**15, "ID", user),
            ("COUPON.USE", user, f"first-{user}", "GRANTS", 10**15),
            ("COUPON.REFUND", user, f"first-{user}", "GRANTS", 10**15),
            ("COUPON.HOLD", user, f"second-{user}", "FOR", "9d", "GRANTS", 10**15), ("COUPON.BLOCK", user)]))
    accepted(call.pipeline([("BOARD.RECORD", "day", user, "METRICS", "a", 1) for user in USERS[::2]]))
    accepted(call.pipeline([("BOARD.FREEZE", "top", 500), ("BOARD.FREEZE", "day", "ALL"), ("BOARD.DROP", "dropped"),
                            ("CLOCK.SET", DAY + DAY // 2), ("SAVE",)]))
    accepted(call.pipeline([("BOARD.SET", "day", user, "PERIOD", "1970-01-01", "AMEND", "METRICS", "a", 2)
                            for user in USERS[::5]]))


def erase(call):
    assert set(call.pipeline([("USER.ERASE", user) for user in ERASED])) == {"OK"}


def all_events(call):
    return {topic: accepted(call("EVENTS.READ", topic, "COUNT", 10**6)) for topic in ("todo", "coupon", "board")}


def blanked(events):
    def blank(record):
        is_erased = SECRET in (record.get("user") or record.get("member") or "")
        personal = record.keys() & {"user", "member", "ref", "data", "reason", "order"}
        return record | dict.fromkeys(personal) if is_erased else record
    return {topic: [event | {"record": blank(event["record"])} for event in each] for topic, each in events.items()}


def await_purge(*nodes):
    for node in nodes:
        eventually(lambda node=node: node["erasures_pending"] == "0")


@pytest.mark.heavy
@pytest.mark.parametrize("ack", first_is_quick("replica", "disk", "memory"))
def test_no_trace_is_left_on_a_leader_or_its_follower(node, ack):
    nodes = leader, follower = pair(node, *FLAGS, "--ack", ack)
    call = leader.binary()
    live_a_day(call)
    follower.await_following(leader)("SAVE")
    before = all_events(call)
    erase(call)
    events = all_events(call)
    for topic, each in events.items():
        assert each[:-len(ERASED)] == blanked(before)[topic]
        assert [event["record"] for event in each[-len(ERASED):]] == [
            {"user": user, "sha256": hashlib.sha256(user.encode()).hexdigest()} for user in ERASED]
    for one in nodes:
        eventually(lambda one=one: one["image_ready"] == "1" and one["erasures_pending"] == str(len(ERASED)))
        assert traces(one) == {"segment", "log", "checkpoint", "image", "events"}

    assert call("CLOCK.SET", 2 * DAY + DAY // 2) == "OK"
    await_purge(*nodes)
    for one in nodes:
        eventually(lambda one=one: one["image_ready"] == "1")
        assert traces(one) == set()
        assert all_events(one.binary()) == blanked(events)
        assert sorted(row[1] for row in one("BOARD.TOP", "day", 1000)) == OTHERS
        assert [len(one("TODO.LIST", user, "STATE", "all")) for user in USERS[:3]] == [0, 2, 2]
        assert [(coupon["issued"], coupon["held"]) for coupon in one("COUPON.LIST")] == [
            (len(USERS), 0), (len(USERS), len(OTHERS))]
    expect_same_data(leader, follower)


@pytest.mark.heavy
def test_a_follower_that_was_away_purges_when_it_returns(node):
    leader, follower = pair(node, *FLAGS, "--ack", "disk")
    call = leader.binary()
    live_a_day(call)
    follower.await_following(leader).kill()
    erase(call)
    assert call("CLOCK.SET", 3 * DAY) == "OK"
    await_purge(leader)
    follower.start().await_following(leader)
    await_purge(follower)
    assert traces(follower) == set()
    assert all_events(follower.binary()) == all_events(call)


@pytest.mark.heavy
@pytest.mark.parametrize("in_place", [False, True])
def test_a_purge_that_is_interrupted_still_ends(node, rng, in_place):
    server = node("a", *FLAGS, "--ack", "disk")
    if in_place and server["can_restart_in_place"] != "1":
        pytest.skip("this system allows no user namespace with a mount of its own")
    call = server.binary()
    live_a_day(call)
    erase(call)
    events = blanked(all_events(call))
    assert call("CLOCK.SET", 2 * DAY + DAY // 2) == "OK"
    for restarts in range(1, 9):
        time.sleep(rng.random() * 0.004 * restarts**2)
        if in_place:
            server.process.send_signal(signal.SIGUSR2)
            eventually(lambda restarts=restarts: server["restarts_in_place"] == str(restarts))
        else:
            server.restart()
        assert SECRET not in str(server("EVENTS.READ", "todo"))
    await_purge(server)
    assert traces(server) == set() and all_events(server.binary()) == events


@pytest.mark.heavy
def test_a_damaged_file_of_events_keeps_the_erasures_pending(node):
    server = node("a", *FLAGS, "--ack", "disk")
    call = server.binary()
    live_a_day(call)
    erase(call)
    path = min(server.dir.glob("events-todo-*"))
    good = path.read_bytes()[50000:50001]
    overwrite(path, 50000, bytes([good[0] ^ 1]))
    assert call("CLOCK.SET", 3 * DAY) == "OK"
    eventually(lambda: re.search(rf"{path.name} at offset 0: it is damaged.*purge", server.said()))
    assert (server["erasures_pending"], server["purge_in_progress"]) == (str(len(ERASED)), "1")
    eventually(lambda: not holds_draft(server), seconds=30)  # not for the minute until it tries again
    overwrite(path, 50000, good)
    server.restart()
    await_purge(server)
    assert traces(server) == set()


@pytest.mark.parametrize("again", [False, True])
def test_nodes_have_the_same_digest_however_far_their_purges_have_got(node, again):
    leader, follower = pair(node, *FLAGS, "--ack", "disk")
    (follower.dir / "checkpoint.new").mkdir()  # so that its purge stays at the first stage
    call = leader.binary()
    accepted(call.pipeline([("TODO.DEFINE", "k"), ("TODO.ADD", "eve", "k", "r"), ("USER.ERASE", "eve"),
                            ("CLOCK.SET", DAY)]))
    await_purge(leader)
    if again:
        assert call("USER.ERASE", "eve") == "OK"
    assert follower.await_following(leader)["purge_in_progress"] == "1"
    expect_same_data(leader, follower)


def test_a_name_that_is_taken_out_of_sorted_sets_goes_with_the_purge(node):
    server = node("a", *FLAGS, "--ack", "disk")
    call = server.binary()
    sets = {"small": USERS[:19], "tied": USERS}
    accepted(call.pipeline([("ZADD", key, *[word for user in users for word in (1, user)])
                            for key, users in sets.items()]))
    accepted(call.pipeline([("ZINCRBY", "tied", 1, user) for user in USERS[::2]]))
    accepted(call.pipeline([("USER.ERASE", ERASED[0]), ("CLOCK.SET", DAY)]))
    await_purge(server)
    assert call("ZSCORE", "tied", ERASED[0]) is not None and "segment" in traces(server, ERASED[0])
    accepted(call.pipeline([*[("ZREM", key, *ERASED) for key in sets], ("USER.ERASE", ERASED[0]),
                            ("CLOCK.SET", 2 * DAY)]))
    await_purge(server)
    assert traces(server) == set()


@pytest.mark.heavy
def test_the_largest_user_is_erased_with_memory_full(start):
    server = start("--memory", "32M", "--clock", "manual", "--events", 10)
    call, user = server.binary(), "u" * 512
    accepted(call.pipeline([("TODO.DEFINE", "k"), *[("TODO.ADD", user, "k", str(ref)) for ref in range(20000)]]))
    first = 0
    while not any(isinstance(reply, Refusal) for reply in call.pipeline(
            [("TODO.ADD", f"other{number}", "k", "r", "DATA", "x" * 900) for number in range(first, first + 500)])):
        first += 500
    others = call("TODO.KINDS")[0]["open"] - 20000
    assert call("USER.ERASE", user) == "OK"
    server.restart()
    call = server.binary()
    assert call("TODO.LIST", user, "STATE", "all") == [] and call("TODO.KINDS")[0]["open"] == others
