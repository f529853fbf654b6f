"""After a refusal that may pass, no later record of that producer overtakes the refused one."""
import time

import pytest
from binary_client import Refusal
from servers import GatedServer, ReservedPort, add_tenant, eventually


def record(number, producer="p", board="b", metric="score"):
    return ("BOARD.RECORD", board, "m", "SEQ", producer, number, "METRICS", metric, number)


def words(replies):
    return [reply.word if isinstance(reply, Refusal) else reply for reply in replies]


def spoil(client, *commands):
    assert client.pipeline([("MULTI",), *commands, ("NO.SUCH",), ("EXEC",)])[-1].word == "EXECABORT"


@pytest.fixture
def client(server):
    client = server.resp()
    assert client.pipeline([("BOARD.DEFINE", "b"), ("BOARD.DEFINE", "other")]) == ["OK", "OK"]
    return client


def expect_order_kept(server, client):
    """Record 5 has been refused, and the cause has passed."""
    refusal = client(*record(6))
    assert isinstance(refusal, Refusal) and refusal.word == "TRYAGAIN" and "record 5 " in refusal.message
    assert words(server.binary().pipeline([record(6), record(5), record(6), record(5)]))[::3] == ["TRYAGAIN", None]
    assert client("BOARD.RANK", "b", "m")["score"] == "11"


@pytest.mark.heavy
@pytest.mark.parametrize("commands", [[record(5)], [("MULTI",), record(5), ("EXEC",)]], ids=["alone", "in an EXEC"])
def test_after_oom(start, commands):
    server = start("--memory", "16M")
    client = server.resp()
    client("BOARD.DEFINE", "b")
    for size in (2000, 1):
        first = client("ZCARD", "z")
        while client("ZADD", "z", *[word for i in range(first, first + size) for word in (i, f"{i:0400}")]) == size:
            first += size
    assert client.pipeline(commands)[-1].word == "OOM"
    client("DEL", "z")
    eventually(lambda: client("ZADD", "room", 1, "m") == 1)
    expect_order_kept(server, client)


@pytest.mark.parametrize("commands", [[record(5)], [("MULTI",), record(5), ("EXEC",)]], ids=["alone", "in an EXEC"])
def test_after_waiting_for_the_disk_in_vain(start, commands):
    server = start("memory", kind=GatedServer)
    client = server.resp()
    server.order("hold")
    client("BOARD.DEFINE", "b")
    time.sleep(1)  # writes may run that far ahead of the disk
    assert client.pipeline(commands)[-1].word == "TRYAGAIN"
    server.order("release")
    expect_order_kept(server, client)


@pytest.mark.parametrize("queued_before", [False, True])
def test_after_readonly(server, client, queued_before):
    admin = server.resp()
    if queued_before:
        assert client.pipeline([("MULTI",), record(5)]) == ["OK", "QUEUED"]
    with ReservedPort() as nobody:
        client.socket.sendall(b"PI")  # a client in mid-request is not sent away
        assert admin("REPLICAOF", "127.0.0.1", nobody.number) == "OK"
        client.socket.sendall(b"NG\r\n")
        client.receive()
        assert (client("EXEC") if queued_before else client(*record(5))).word == "READONLY"
        assert admin("REPLICAOF", "NO", "ONE") == "OK"
    expect_order_kept(server, server.resp())


def test_after_an_exec_that_was_spoiled_or_rolled_back(server, client):
    spoil(client, record(5))
    client("ZADD", "big", *[word for i in range(2000) for word in (i, f"{i:0500}")])
    too_much = [("ZRANGE", "big", 0, -1)] * 50
    assert client.pipeline([("MULTI",), record(5), record(6), *too_much, ("EXEC",)])[-1].word == "TOO_LARGE"
    expect_order_kept(server, client)


def test_each_refused_number_keeps_its_place(client):
    spoil(client, record(10))
    sent = [20, 30, 10, 40, 30, 20, 40, 30, 40, 50]
    wait = "TRYAGAIN"
    replies = words(client.pipeline([record(n) for n in sent]))
    assert replies == [wait, wait, "10", wait, wait, "30", wait, "60", "100", "150"]


def test_a_whole_exec_may_be_sent_again(client):
    spoil(client, record(1), record(2))
    assert words(client.pipeline([("MULTI",), record(3), record(1, "q"), ("EXEC",)])[-1]) == ["TRYAGAIN", "1"]
    assert client.pipeline([("MULTI",), record(1), record(2), record(3), ("EXEC",)])[-1] == ["2", "4", "7"]


def test_nothing_else_is_held_back(client):
    spoil(client, record(5))
    assert client.pipeline([("MULTI",), record(1, "q"), ("DISCARD",)])[-1] == "OK"
    others = [record(4), record(2, "q"), record(6, board="other"), ("BOARD.RECORD", "b", "m", "METRICS", "score", 1),
              record(3, "q", metric="none"), record(4, "q")]
    assert words(client.pipeline(others)) == ["4", "6", "6", "7", "INVALID", "11"]


@pytest.mark.parametrize("way_on", [
    [("BOARD.SKIP", "b", "p", 5)], [record(5, metric="none")], [("BOARD.DROP", "b"), ("BOARD.DEFINE", "b")],
], ids=["skipped", "refused for good", "dropped"])
def test_a_producer_has_a_way_on(client, way_on):
    spoil(client, record(5))
    assert words(client.pipeline([record(6), *way_on, record(6)]))[::len(way_on) + 1] == ["TRYAGAIN", "6"]


def test_a_tenant_without_the_right_holds_nobody_back(start, directory):
    tokens = {name: add_tenant(directory / "tenants", name, right)
              for name, right in [("feed", "board:write"), ("other", "zset:write")]}
    server = start("--tenants", directory / "tenants")
    feed, other = (server.resp(login=login) for login in tokens.items())
    feed("BOARD.DEFINE", "b")
    spoil(other, ("ZADD", "z", 1, "m"), record(5))
    assert feed(*record(6)) == "6"


def test_a_client_is_closed_when_its_refused_record_cannot_be_remembered(server, client):
    spoil(client, *[record(1, f"p{n}") for n in range(10000)])
    client.send(("MULTI",), record(5), ("NO.SUCH",), ("EXEC",), record(6))
    assert words([client.receive() for _ in range(4)])[-1] == "EXECABORT" and client.stream.read() == b""
    assert server.resp()("BOARD.INFO", "b")["producers"] == {}
