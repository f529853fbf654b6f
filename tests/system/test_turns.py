"""Costly requests must leave the others their turn. A frozen server is given all the requests at once."""
import re
import socket

import pytest
from clients import accepted, plain
from servers import GatedServer, add_tenant, eventually

SEARCH = ("ZSCAN", "big", 0, "MATCH", "*nothing*", "COUNT", 10000)  # much work for few bytes
EVENTS = 30000


def fill_set(client):
    assert client("ZADD", "big", *[word for n in range(10000) for word in (n, f"member {n:30}")]) == 10000


def gifts(count, coupon="c"):
    return [("COUPON.GIVE", coupon, "USERS", *[f"u{n}" for n in range(first, min(first + 5000, count))])
            for first in range(0, count, 5000)]


def define(client, coupon="c"):
    assert client("COUPON.DEFINE", coupon, "STOCK", 10**9, "AMOUNT", 1, "PERUSER", 10**9) == "OK"
    assert client("COUPON.SCOPE", coupon, "STORES", "ALL") == "OK"


def make_events(client, count):
    define(client)
    accepted([client(*gift) for gift in gifts(count)])


def ids(events):
    return [event["id"] for event in events]


def processed(info):
    return int(re.search(r"total_commands_processed:(\d+)", info)[1])


@pytest.mark.parametrize("in_exec", [False, True])
def test_a_pipeline_of_costly_reads_is_interrupted_for_others(unthreaded, in_exec):
    server = unthreaded
    heavy, light = server.resp(), server.resp()
    fill_set(heavy)
    requests = [("MULTI",), *[SEARCH] * 20, ("EXEC",)] * 20 if in_exec else [SEARCH] * 400
    before = processed(light("INFO", "stats"))
    server.freeze()
    heavy.send(*requests)
    light.send(("INFO", "stats"))
    server.thaw()
    assert processed(light.receive()) - before < 100
    accepted([heavy.receive() for _ in requests])


def test_costly_pipelines_take_turns_of_two_milliseconds(unthreaded):
    """The slow log gives the order in which requests ran, and the very times that the turns went by."""
    server = unthreaded
    admin, *heavies = (server.resp() for _ in range(4))
    accepted(admin("TODO.DEFINE", "k"))
    for first in range(0, 20000, 5000):
        accepted(admin.pipeline([("TODO.ADD", "u", "k", n) for n in range(first, first + 5000)]))
    assert admin("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 1000) == "OK"
    server.freeze()
    for heavy in heavies:
        heavy.send(*[("TODO.GET", "u", "k", 19999)] * 100)  # a walk of the list, with no interlude in it
    server.thaw()
    accepted([heavy.receive() for heavy in heavies for _ in range(100)])
    runs = [(address, us) for _, _, us, words, address, _ in admin("SLOWLOG", "GET", -1)[::-1] if "TODO.GET" in words]
    assert len(runs) == 300
    first_to_finish = min({address: place for place, (address, _) in enumerate(runs)}.values())
    owner, spent_us = None, 0
    for address, us in runs[:first_to_finish]:
        spent_us = spent_us if address == owner else 0
        assert spent_us < 2000
        owner, spent_us = address, spent_us + us


def test_a_long_read_of_events_leaves_others_their_turns(unthreaded):
    server = unthreaded
    reader, other = server.resp(), server.resp()
    make_events(reader, EVENTS)
    fill_set(other)
    assert reader("CLIENT", "SETNAME", "reader") == "OK"
    server.freeze()
    reader.send(("EVENTS.READ", "coupon", "COUNT", 10**6))
    other.send(*[("ZRANGE", "big", 0, -1)] * 5, ("CLIENT", "LIST"))  # each long reply takes a whole turn
    server.thaw()
    *_, clients = (other.receive() for _ in range(6))
    assert re.search(r"name=reader .* qbuf=[1-9]", clients), "the read was over already"
    assert ids(reader.receive()) == list(range(1, EVENTS + 1))


@pytest.mark.parametrize("way", ["resp", "binary"])
def test_a_long_read_of_events_is_whole_and_in_its_place(server, way):
    client = getattr(server, way)()
    make_events(client, 3500)
    pages = [event for after in range(0, 3500, 500)
             for event in client("EVENTS.READ", "coupon", "AFTER", after, "COUNT", 500)]
    assert ids(pages) == list(range(1, 3501))
    for after, count in [(0, 1000), (0, 1001), (1, 2000), (499, 3001), (500, 10**9), (2499, 10**9)]:
        read = ("EVENTS.READ", "coupon", "AFTER", after, "COUNT", count)
        page = pages[after:after + count]
        assert client.pipeline([("ECHO", "a"), read, read, ("ECHO", "b")]) == ["a", page, page, "b"]
    whole = ("EVENTS.READ", "coupon", "COUNT", 10**6)
    assert client.pipeline([("MULTI",), whole, ("EXEC",)])[2] == [pages]
    client.send(whole)
    client.socket.shutdown(socket.SHUT_WR)
    assert client.receive() == pages
    attached = server.attached()
    server.freeze()
    assert plain(attached(*whole)) == plain(pages)


def test_a_long_read_of_events_sees_the_write_before_it_but_not_early(start):
    server = start("disk", kind=GatedServer)
    client, other = server.binary(), server.resp()
    make_events(client, 2500)
    server.order("hold")
    client.send(*gifts(1), ("EVENTS.READ", "coupon", "COUNT", 10**6), *gifts(1))
    eventually(lambda: " qbuf=0 " not in other("CLIENT", "LIST").splitlines()[0])
    assert ids(other("EVENTS.READ", "coupon", "COUNT", 10**6)) == list(range(1, 2501))
    server.order("release")
    assert client.receive()[0]["status"] == "ok" and ids(client.receive()) == list(range(1, 2502))
    assert client.receive()[0]["status"] == "ok"


def test_a_blocked_read_is_woken_with_many_events(server):
    reader, writer = server.binary(), server.binary()
    define(writer)
    reader.send(("EVENTS.READ", "coupon", "COUNT", 10**6, "BLOCK", "1h"))
    accepted(writer(*gifts(4000)[0]))
    assert ids(reader.receive()) == list(range(1, 4001))


def overtake_long_reads(start, name):
    """Whether both were overtaken. They go on in the EXEC's interludes, and end first if it is held up for long."""
    server = start("--events", EVENTS, "--ack", "memory", name=name)
    from_id, from_oldest, writer = server.binary(), server.binary(), server.binary()
    make_events(writer, EVENTS)
    accepted(writer.pipeline([("MULTI",), *gifts(20000)]))
    server.freeze()
    from_id.send(("EVENTS.READ", "coupon", "AFTER", 0, "COUNT", 10**6), ("PING",))
    from_oldest.send(("EVENTS.READ", "coupon", "COUNT", 10**6))
    writer.send(("EXEC",))
    server.thaw()
    first, pong, second = from_id.receive(), from_id.receive(), ids(from_oldest.receive())
    before, after = list(range(1, 1 + EVENTS)), list(range(20001, 20001 + EVENTS))
    assert pong == "PONG" and second in (before, after)
    if isinstance(first, list):
        assert ids(first) == before
        return False
    assert (first.word, first.message) == ("GAP", "event 1 is gone; the oldest kept is 20001")
    return second == after


def test_a_long_read_of_events_that_is_overtaken_has_no_hole(start):
    assert any(overtake_long_reads(start, f"data-{attempt}") for attempt in range(8))


def test_a_long_read_of_a_tenants_events_has_only_its_own(start, directory):
    tokens = {name: add_tenant(directory / "tenants", name, "coupon:write", "events:read") for name in ("a", "b")}
    server = start("--tenants", directory / "tenants")
    clients = {name: server.resp(login=(name, token)) for name, token in tokens.items()}
    for name, client in clients.items():
        define(client, name)
    for _ in range(5):
        for name, client in clients.items():
            accepted(client(*gifts(500, name)[0]))
    own = [id for id in range(1, 5001) if (id - 1) // 500 % 2 == 1]
    assert ids(clients["b"]("EVENTS.READ", "coupon", "COUNT", 10**6)) == own
