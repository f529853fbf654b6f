"""Deadlines on the real clock, in bulk, and at the limits."""
import time

from binary_client import Refusal
from ordering import send_and_await_start
from servers import GatedServer, eventually


def now_ms():
    return int(time.time() * 1000)


def add_many(client, kind, users, due):
    for first in range(0, users, 1000):
        replies = client.pipeline([("TODO.ADD", f"u{user}", kind, "r", "DUE", due)
                                   for user in range(first, min(first + 1000, users))])
        assert not [reply for reply in replies if isinstance(reply, Refusal)]


def sync(client, user, kind, refs, data="-"):
    ticket = client("TODO.SYNC.BEGIN", user, kind)["ticket"]
    return client("TODO.SYNC", user, kind, ticket, len(refs), *[word for ref in refs for word in (ref, "-", data)])


def test_an_attached_reader_sees_deadlines_while_the_server_is_stopped(server):
    client, reader = server.binary(), server.attached()
    client("TODO.DEFINE", "training", "ONEXPIRE", "block")
    client("TODO.DEFINE", "offer", "KEEP", "1h")
    client("TODO.DEFINE", "fleeting", "KEEP", "0s")
    due = now_ms() + 3000
    client.pipeline([("TODO.ADD", "d", kind, "r", "DUE", due) for kind in ("training", "offer", "fleeting")])
    server.freeze()
    assert reader("EVENTS.INFO", "todo")["newest"] == 3

    # Whatever the machine's speed, an answer must fit some instant between question and reply.
    blocked = []
    while not blocked:
        asked, blocked, answered = now_ms(), reader("TODO.GATE", "d", "grab"), now_ms()
        assert answered >= due if blocked else asked < due
    seen = reader("TODO.LIST", "d", "STATE", "all")
    assert [(todo["level"], todo["state"], todo["version"], todo["ended"]) for todo in seen] == [
        ("blocking", "open", 2, None), ("normal", "expired", 2, due)]
    assert reader("TODO.GET", "d", "fleeting", "r").word == "NOT_FOUND"
    assert [kind["open"] for kind in reader("TODO.KINDS")] == [0, 0, 1]
    assert reader("EVENTS.READ", "todo", "AFTER", 3) == []

    server.thaw()
    assert [event["record"] for event in client("EVENTS.READ", "todo", "AFTER", 3, "BLOCK", "50s")][:2] == seen


def test_a_deadline_is_announced_with_no_traffic_and_after_downtime(server):
    client = server.binary()
    client("TODO.DEFINE", "k", "TTL", "50ms")
    due = client("TODO.ADD", "d", "k", "idle")["due"]
    (event,) = client("EVENTS.READ", "todo", "AFTER", 1, "BLOCK", "50s")
    assert event["type"] == "todo.expired" and event["time"] >= due == event["record"]["ended"]

    client("TODO.DEFINE", "k", "TTL", "500ms")
    due = client("TODO.ADD", "d", "k", "down")["due"]
    server.kill()
    eventually(lambda: now_ms() > due)
    server.start()
    (event,) = server.binary()("EVENTS.READ", "todo", "AFTER", 3, "BLOCK", "50s")
    assert (event["id"], event["record"]["ref"], event["record"]["ended"]) == (4, "down", due)


def test_setting_the_clock_replies_once_all_is_done_and_memory_comes_back(start):
    server = start("--clock", "manual", "--events", 10)
    client = server.binary()
    client("TODO.DEFINE", "k", "KEEP", "1s")
    empty = server.info("used_memory")
    add_many(client, "k", 20000, 500)
    assert client.pipeline([("CLOCK.SET", 500), ("EVENTS.INFO", "todo")])[1]["newest"] == 40000
    assert server.info("used_memory") > empty + 2000000
    assert client.pipeline([("MULTI",), ("CLOCK.SET", 1500), ("EXEC",)])[2] == ["OK"]
    assert server.info("used_memory") < empty + 50000


def test_a_write_or_a_definition_that_overtakes_the_sweep_leaves_the_deadline_as_it_was(start):
    server = start("disk", "manual", kind=GatedServer)
    client, other, idle = server.binary(), server.binary(), server.binary()
    client("TODO.DEFINE", "k")
    add_many(client, "k", 10000, 500)
    server.order("hold")  # the sweep soon stops, to wait for the disk
    send_and_await_start(idle, client, ("CLOCK.SET", 500))
    send_and_await_start(idle, other, ("TODO.DEFINE", "k", "ONEXPIRE", "block", "KEEP", "0s"),
                         ("TODO.DONE", "u9999", "k", "r"), ("TODO.GET", "u9998", "k", "r"), ("EVENTS.INFO", "todo"))
    server.order("release")
    assert other.receive() == "OK" and other.receive().word == "CONFLICT"
    assert other.receive()["state"] == "expired" and 10000 < other.receive()["newest"] < 20000
    assert client.receive() == "OK"
    server.restart()
    events = server.binary()("EVENTS.READ", "todo", "AFTER", 10000, "COUNT", 20000)
    assert sorted(event["record"]["user"] for event in events) == sorted(f"u{user}" for user in range(10000))
    assert {event["type"] for event in events} == {"todo.expired"}


def test_a_user_may_have_twenty_thousand_todos(start):
    server = start("--clock", "manual")
    client = server.binary()
    for kind in "ab":
        client("TODO.DEFINE", kind, "TTL", "1s", "KEEP", "1s")
        assert sync(client, "d", kind, [f"r{n}" for n in range(10000)])["added"] == 10000
    assert client("TODO.ADD", "d", "a", "more").word == "TOO_LARGE"
    assert client("TODO.DONE", "d", "a", "more", "CREATE").word == "TOO_LARGE"
    assert sync(client, "d", "a", ["more"]).word == "TOO_LARGE"
    assert sync(client, "d", "a", [])["done"] == 10000
    backwards = [f"r{n}" for n in reversed(range(10000))]
    assert sync(client, "d", "a", backwards, "x")["added"] == 10000
    assert [todo["ref"] for todo in server.attached()("TODO.LIST", "d", "KIND", "a")] == backwards
    assert client("CLOCK.SET", 2000) == "OK"
    assert client("EVENTS.INFO", "todo")["newest"] == 60000 and client("TODO.LIST", "d", "STATE", "all") == []


def test_a_reconcile_that_runs_out_of_memory_changes_nothing_and_expiry_goes_on(start):
    server = start("--clock", "manual", "--memory", "16M", "--events", 20)
    client = server.binary()
    client("TODO.DEFINE", "k", "TTL", "1s", "KEEP", "0s")
    refs = [f"r{n}" for n in range(200)]
    users = 0
    while not isinstance(reply := sync(client, f"u{users}", "k", refs, "x" * 4000), Refusal):
        users += 1
    assert reply.word == "OOM" and users > 3
    assert client("TODO.LIST", f"u{users}") == [] and client("EVENTS.INFO", "todo")["newest"] == 200 * users
    assert client("CLOCK.SET", 1000) == "OK"
    assert client("EVENTS.INFO", "todo")["newest"] == 400 * users
    assert sync(client, "again", "k", refs, "x" * 4000)["added"] == 200


def test_kinds_and_consumers_have_limits(server):
    client = server.binary()
    assert client.pipeline([("TODO.DEFINE", f"k{n}") for n in range(10000)]) == ["OK"] * 10000
    assert client("TODO.DEFINE", "more").word == "TOO_LARGE" and client("TODO.DEFINE", "k1") == "OK"
    assert [kind["kind"] for kind in server.attached()("TODO.KINDS")] == sorted(f"k{n}" for n in range(10000))
    assert client.pipeline([("EVENTS.ACK", "todo", f"c{n}", 0) for n in range(1000)]) == ["OK"] * 1000
    assert client("EVENTS.ACK", "todo", "more", 0).word == "TOO_LARGE"
    assert client("EVENTS.FORGET", "todo", "c5") == 1 and client("EVENTS.ACK", "todo", "more", 0) == "OK"
