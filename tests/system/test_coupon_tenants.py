"""What tenants share, and must not notice of each other: events, consumers and users' wallets."""
import re

import pytest
from binary_client import Refusal
from clients import is_silent
from nodes import digest_of
from servers import add_tenant
from test_tenants import example_of

RIGHTS = "coupon:write", "events:write"


@pytest.fixture
def tokens(directory):
    rights = {"food": RIGHTS, "grocery": RIGHTS, "taxi": RIGHTS, "ops": ["admin"]}
    return {name: add_tenant(directory / "tenants", name, *held) for name, held in rights.items()}


@pytest.fixture
def serve(start, directory, tokens):
    return lambda *flags: start("--tenants", directory / "tenants", *flags)


def log_in(server, tokens):
    return {name: server.resp(login=(name, token)) for name, token in tokens.items()}


def define(client, coupon):
    assert client("COUPON.DEFINE", coupon, "STOCK", 10**9, "AMOUNT", 1, "PERUSER", 10**9) == "OK"
    assert client("COUPON.SCOPE", coupon, "STORES", "ALL") == "OK"


def give(client, coupon, count, user="u"):
    for done in range(0, count, 5000):
        rows = client("COUPON.GIVE", coupon, "USERS", *[user] * min(count - done, 5000))
        assert {row["status"] for row in rows} == {"ok"}


def ids(events):
    return [event["id"] for event in events]


def expect_feed(client, own, dropped, after, count):
    """`own` has the ids of all the events that the client's tenant has ever had."""
    kept = [id for id in own if id > dropped]
    reply = client("EVENTS.READ", "coupon", "AFTER", after, "COUNT", count)
    if any(after < id <= dropped for id in own):
        assert reply.word == "GAP" and reply.message.endswith(f"oldest kept is {kept[0] if kept else dropped + 1}")
    else:
        assert ids(reply) == [id for id in own if id > after][:count]
    assert client.pipeline([("EVENTS.FORGET", "coupon", "c"), ("EVENTS.ACK", "coupon", "c", after)])[1] == "OK"
    assert client("EVENTS.READ", "coupon", "AS", "c", "COUNT", count) == reply
    assert client("EVENTS.INFO", "coupon") == {
        "oldest": kept[0] if kept else None, "newest": own[-1] if own else 0, "total": len(own), "kept": len(kept),
        "consumers": {"c": after}, "lag": {"c": sum(id > after for id in kept)}, "tenants": {}}


@pytest.mark.parametrize("keep", [50, 1500])
def test_each_tenant_reads_exactly_its_own_events(serve, tokens, rng, keep):
    server = serve("--events", keep, "--ack", "memory")
    clients = log_in(server, tokens)
    events = {name: [] for name in ("food", "grocery", "taxi")}
    owners = {f"of-{name}": name for name in events}
    for coupon, name in owners.items():
        define(clients[name], coupon)
    newest = 0
    for step in range(300):
        coupon = rng.choices(list(owners), [20, 5, 1])[0]
        if rng.random() < 0.03:
            owners[coupon] = rng.choice(list(events))
            assert clients["ops"]("COUPON.OWNER", coupon, owners[coupon]) == "OK"
        count = rng.choice([1, 1, 2, 30, 126, 300])
        give(clients["ops"], coupon, count, f"u{step}")
        events[owners[coupon]] += range(newest + 1, newest + count + 1)
        newest += count
        if step % 60 == 59:
            server.restart(clean=True)
            clients = log_in(server, tokens)
        dropped = max(newest - keep, 0)
        for name, own in events.items():
            after = rng.choice([0, dropped, newest, rng.randint(dropped, newest), rng.choice([0, *own[-keep:]])])
            expect_feed(clients[name], own, dropped, after, rng.choice([1, 7, 200]))
            first = next((id for id in own if id > after), newest + 1)
            lag = newest + 1 - first if first > dropped else newest - after
            assert clients["ops"]("EVENTS.INFO", "coupon")["tenants"][name]["lag"] == {"c": lag}
            assert clients[name]("EVENTS.FORGET", "coupon", "c") == 1  # or it would keep the events after it


def test_a_tenants_list_of_events_takes_no_more_room_as_they_pass(serve, tokens):
    server = serve("--events", 1000, "--ack", "memory")
    clients = log_in(server, tokens)

    def used_after_burst(name):
        assert clients[name]("COUPON.DEFINE", name, "STOCK", 10**9, "AMOUNT", 1) == "OK"
        (row,) = clients[name]("COUPON.GIVE", name, "USERS", name)
        for _ in range(10):
            clients["ops"].pipeline([(verb, name, "o", "GRANTS", row["grant"])
                                     for verb in ("COUPON.HOLD", "COUPON.RELEASE")] * 1000)
        assert clients[name]("EVENTS.INFO", "coupon")["total"] == 20001
        return int(clients["ops"]("INFO").partition("used_memory:")[2].split()[0])

    first = used_after_burst("food")
    assert used_after_burst("grocery") < first + 60000  # 20,000 numbers would take 160,000 bytes


def test_the_digest_of_a_tenants_events_is_the_same_from_the_log_and_from_a_checkpoint(serve, tokens):
    server = serve("--events", 1000, "--clock", "manual")
    food = log_in(server, tokens)["food"]
    define(food, "f")
    give(food, "f", 1050)
    server.kill()
    from_log = digest_of(server)
    assert log_in(server.start(), tokens)["ops"]("SAVE") == "OK"
    server.kill()
    assert digest_of(server) == from_log


@pytest.mark.parametrize("way", ["resp", "attached"])
def test_a_blocked_tenant_waits_for_an_event_of_its_own(serve, tokens, monkeypatch, way):
    server = serve()
    clients = log_in(server, tokens)
    define(clients["food"], "f")
    define(clients["grocery"], "g")
    monkeypatch.setenv("HOTSHELF_TOKEN", tokens["food"])
    reader = server.attached("--tenant", "food") if way == "attached" else server.resp(login=("food", tokens["food"]))
    reader.send(("EVENTS.READ", "coupon", "AS", "push", "BLOCK", "1h"))
    give(clients["grocery"], "g", 20000)
    assert is_silent(reader)
    give(clients["food"], "f", 2)
    assert ids(reader.receive()) == [20001, 20002]
    assert clients["food"]("EVENTS.ACK", "coupon", "push", 20001) == "OK"
    assert ids(reader("EVENTS.READ", "coupon", "AS", "push")) == [20002]
    assert reader("EVENTS.INFO", "coupon") == clients["food"]("EVENTS.INFO", "coupon")


def test_an_attached_reader_must_log_in_to_name_a_tenants_consumer(serve, tokens):
    server = serve()
    food = log_in(server, tokens)["food"]
    define(food, "f")
    give(food, "f", 2)
    assert food("EVENTS.ACK", "coupon", "push", 1) == "OK"
    reader = server.attached()
    refusal = reader("EVENTS.READ", "coupon", "AS", "push")
    assert isinstance(refusal, Refusal) and refusal.word == "NOPERM" and "log in" in refusal.message
    assert ids(reader("EVENTS.READ", "coupon")) == [1, 2]
    assert reader("EVENTS.INFO", "coupon")["tenants"] == {"food": {"consumers": {"push": 1}, "lag": {"push": 1}}}


def test_one_tenants_consumers_leave_room_for_anothers(serve, tokens):
    clients = log_in(serve(), tokens)
    replies = clients["food"].pipeline([("EVENTS.ACK", "coupon", f"c{number}", 0) for number in range(1001)])
    assert replies[:1000] == ["OK"] * 1000 and replies[1000].word == "TOO_LARGE"
    assert clients["grocery"]("EVENTS.ACK", "coupon", "mine", 0) == "OK"
    assert clients["grocery"]("EVENTS.INFO", "coupon")["consumers"] == {"mine": 0}


def test_one_tenant_cannot_fill_a_wallet_for_another(serve, tokens):
    clients = log_in(serve("--ack", "memory"), tokens)
    for name, coupon in ("food", "a"), ("grocery", "b"), ("food", "c"):
        define(clients[name], coupon)
    give(clients["grocery"], "b", 1)
    give(clients["food"], "a", 60000)
    give(clients["food"], "c", 40000)
    assert clients["food"]("COUPON.CLAIM", "a", "u").word == "TOO_LARGE"
    assert clients["ops"]("COUPON.CLAIM", "c", "u").word == "TOO_LARGE"
    assert [row["status"] for row in clients["ops"]("COUPON.PAGE", "s", "u")] == ["TOO_LARGE", "ok", "TOO_LARGE"]
    assert clients["grocery"]("COUPON.CLAIM", "b", "u")["state"] == "ready"


def test_no_command_in_the_table_shows_or_changes_another_tenants_coupons(serve, tokens):
    """Each command is sent with every argument naming the other's data: its coupon, user, store and grant are all 1."""
    def everything():
        ops("CLOCK.SET", 0)
        return ops.pipeline([("COUPON.LIST",), ("COUPON.SCOPEOF", 1), ("COUPON.WALLET", 1, "STATE", "all"),
                             ("COUPON.PAGE", 1, 1), ("EVENTS.INFO", "coupon")])

    clients = log_in(serve("--clock", "manual"), tokens)
    ops, owner, stranger = clients["ops"], clients["food"], clients["taxi"]
    assert owner.pipeline([("COUPON.DEFINE", 1, "STOCK", 9, "AMOUNT", 777, "PERUSER", 9, "DATA", "private"),
                           ("COUPON.SCOPE", 1, "STORES", "ALL"), ("COUPON.PUT", 1, 1, "GRANT", 1)]) == ["OK", "OK", 1]
    table = {name: example_of(row["syntax"]) for name, row in ops("COMMAND", "DOCS").items()
             if row["group"] == "coupon"}
    table["coupon.define"] += ["AMOUNT", 777]
    assert len(table) >= 29
    nothing = [[], [[]], {"discount": 0, "grants": [], "unused": []}]
    before = everything()
    for name, words in [*table.items(), ("coupon.price", ["COUPON.PRICE", 1, 1, "USING", 1, 1, "LINES", 1, 1]),
                        ("coupon.put", ["COUPON.PUT", 1, 1, "GRANT", 1, "STATE", "used", "UPDATE"])]:
        reply = stranger(*words)
        if isinstance(reply, Refusal):
            assert reply.word in ("NOPERM", "NOT_FOUND") and not re.search("777|private|food", reply.message), name
        else:
            assert reply in nothing and ops(*words) not in nothing, name
        assert everything() == before, name
    define(stranger, "own")
    assert stranger("COUPON.PUT", "own", 1, "GRANT", 1, "STATE", "used", "UPDATE") == 3
    assert ops("COUPON.WALLET", 1, "STATE", "all") == before[2]
    assert owner("COUPON.REVOKE", 1, "GRANTS", 1)[0]["state"] == "revoked"
