"""TODO.DROP of a kind that has too many todos to remove in one turn."""
import collections

import pytest
from binary_client import Refusal
from clients import accepted
from nodes import expect_same_data, pair

USERS = 6000


def fill(call):
    """Gives the todos that are open: one for each user, and a long list."""
    todos = [(f"u{user}", "r") for user in range(USERS)] + [("busy", f"r{ref}") for ref in range(3000)]
    accepted(call.pipeline([("TODO.DEFINE", "k", "LEVEL", "blocking", "TTL", "1h", "ONEXPIRE", "block"),
                            ("TODO.DEFINE", "other"), *[("TODO.ADD", user, "k", ref) for user, ref in todos]]))
    accepted(call.pipeline([command for user in range(0, USERS, 7) for command in [
        ("TODO.ADD", f"u{user}", "other", "r"), ("TODO.DONE", f"u{user}", "k", "paid", "CREATE"),
        ("TODO.SYNC.BEGIN", f"u{user}", "k")]]))
    return todos


def expect_closed(call, after, todos):
    events = call("EVENTS.READ", "todo", "AFTER", after, "COUNT", 10**6)
    assert {event["type"] for event in events} == {"todo.closed"}
    closed = collections.Counter((event["record"]["user"], event["record"]["ref"]) for event in events)
    assert closed == collections.Counter(todos)


@pytest.mark.parametrize("clean", [False, True])
def test_all_go_at_once_and_each_is_closed_once_through_a_restart(node, clean):
    leader, follower = pair(node, "--clock", "manual", "--ack", "disk")
    call = leader.binary()
    todos = fill(call)
    after = call("EVENTS.INFO", "todo")["total"]
    replies = call.pipeline([("MULTI",), ("TODO.DROP", "k"), ("CLOCK.SET", 0), ("TODO.GATE", "busy", "drive"),
                             ("TODO.LIST", "u7", "STATE", "all"), ("TODO.KINDS",), ("TODO.DEFINE", "k"), ("EXEC",)])[-1]
    assert replies[:3] == ["OK", "OK", []] and replies[5].word == "TRYAGAIN"
    assert [[each["kind"] for each in reply] for reply in replies[3:5]] == [["other"], ["other"]]
    leader.restart(clean)
    call = leader.binary()
    accepted(call.pipeline([("CLOCK.SET", 7200000), ("TODO.DEFINE", "k")]))
    expect_closed(call, after, todos)
    assert {kind["kind"]: kind["open"] for kind in call("TODO.KINDS")} == {"k": 0, "other": len(range(0, USERS, 7))}
    expect_same_data(leader, follower)


def test_a_deadline_after_the_drop_does_nothing_and_a_new_definition_waits(start):
    call = start("--clock", "manual").binary()
    todos = fill(call)
    after = call("EVENTS.INFO", "todo")["total"]
    replies = call.pipeline([("MULTI",), ("TODO.DROP", "k"), ("CLOCK.SET", 1), ("EXEC",), ("TODO.DEFINE", "k"),
                             ("TODO.DROP", "other"), ("TODO.DEFINE", "other")])
    assert replies[-3:] == ["OK"] * 3 and [kind["open"] for kind in call("TODO.KINDS")] == [0, 0]
    expect_closed(call, after, todos + [(f"u{user}", "r") for user in range(0, USERS, 7)])

    accepted(call.pipeline([("TODO.ADD", "ann", "k", "r", "DUE", 5)]))
    after = call("EVENTS.INFO", "todo")["total"]
    accepted(call.pipeline([("MULTI",), ("TODO.DROP", "k"), ("CLOCK.SET", 9), ("EXEC",)])[-1])
    expect_closed(call, after, [("ann", "r")])


@pytest.mark.heavy
def test_a_drop_frees_a_full_memory(start):
    server = start("--memory", "16M", "--events", 10)
    call = server.binary()
    assert call("TODO.DEFINE", "k") == "OK"
    empty, first = server.info("used_memory"), 0
    while not any(isinstance(reply, Refusal) for reply in call.pipeline(
            [("TODO.ADD", str(user), "k", "r") for user in range(first, first + 1000)])):
        first += 1000
    assert call.pipeline([("TODO.DROP", "k"), ("TODO.DEFINE", "k")]) == ["OK", "OK"]
    assert server.info("used_memory") < empty + 200000
