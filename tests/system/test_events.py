"""Blocking reads, the durability of events, and `hotshelf events`."""
import json
import os
import socket
import subprocess
import time

import pytest
from clients import is_silent
from servers import PROGRAM, GatedServer, die_with_parent, eventually, hotshelf


def add(client, *refs):
    client.pipeline([("TODO.DEFINE", "k")] + [("TODO.ADD", f"user of {ref}", "k", ref) for ref in refs])


def ids(events):
    return [event["id"] for event in events]


def position(server, consumer):
    return server.binary()("EVENTS.INFO", "todo")["consumers"].get(consumer)


def test_a_read_gives_a_hundred_by_default(server):
    add(server.binary(), *map(str, range(150)))
    assert ids(server.attached()("EVENTS.READ", "todo")) == list(range(1, 101))


@pytest.mark.parametrize("way", ["binary", "resp", "attached"])
def test_a_blocked_read_ends_with_its_topics_next_event_and_holds_up_only_its_own_connection(server, way):
    reader, other_topic, client = getattr(server, way)(), server.binary(), server.binary()
    other_topic.send(("EVENTS.READ", "board", "BLOCK", "1h"))
    reader.send(("EVENTS.READ", "todo", "AS", "push", "BLOCK", "1h"))
    reader.send(("ECHO", "behind"))
    assert client("ZADD", "z", 1, "a") == 1 and is_silent(reader)
    add(client, "a")
    assert ids(reader.receive()) == [1] and reader.receive() == "behind"
    assert is_silent(other_topic)


def test_a_block_lasts_its_time_whatever_else_happens(start):
    server = start("--clock", "manual")
    reader, client = server.binary(), server.binary()
    began = time.monotonic()
    reader.send(("ZADD", "z", 1, "a"), ("EVENTS.READ", "todo", "BLOCK", "300ms"), ("EVENTS.READ", "todo", "BLOCK", "200ms"))
    assert reader.receive() == 1
    assert client("CLOCK.SET", 10**9) == "OK"
    assert reader.receive() == reader.receive() == [] and time.monotonic() - began >= 0.5


def test_a_transaction_does_not_block(server):
    assert server.resp().pipeline([("MULTI",), ("EVENTS.READ", "todo", "BLOCK", "1h"), ("EXEC",)])[2] == [[]]


def test_a_blocked_client_that_goes_away_is_let_go(server):
    half, clients = server.resp(), [server.binary(), server.attached()]
    for client in clients + [half]:
        client.send(("EVENTS.READ", "todo", "BLOCK", "1h"))
        assert is_silent(client, 0.1)
    half.socket.shutdown(socket.SHUT_WR)
    assert half.receive() == []
    for client in clients:
        server.clients.remove(client)
        client.close()
    eventually(lambda: server.info("connected_clients") == 1)


def test_an_event_is_neither_seen_nor_kept_without_its_change(start):
    server = start("disk", kind=GatedServer)
    client, blocked, attached = server.binary(), server.binary(), server.attached()
    add(client, "a")
    blocked.send(("EVENTS.READ", "todo", "AFTER", 1, "BLOCK", "1h"))
    server.order("hold")
    client.send(("TODO.ADD", "d", "k", "lost"))
    assert is_silent(blocked) and ids(attached("EVENTS.READ", "todo")) == [1]
    server.restart()
    client = server.binary()
    add(client, "b")
    assert [event["record"]["ref"] for event in attached("EVENTS.READ", "todo")] == ["a", "b"]
    assert client("TODO.LIST", "d") == []


def test_the_number_kept_can_change_at_a_restart(start):
    server = start("--events", 5)
    add(server.binary(), *map(str, range(500)))
    events = server.binary()("EVENTS.READ", "todo")
    server.flags = ("--events", 2)
    server.restart()
    assert ids(events) == [496, 497, 498, 499, 500] and server.binary()("EVENTS.READ", "todo") == events[3:]


@pytest.mark.parametrize("way", ["--port", "--attach"])
def test_the_events_command_prints_json_lines_and_resumes(server, way):
    def events(*words):
        result = hotshelf("events", *words, way, server.port if way == "--port" else server.dir)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    client = server.binary()
    assert events("todo", "--as", "push") == []
    add(client, "骑手\n", *map(str, range(2100)))
    assert events("todo") == client("EVENTS.READ", "todo", "COUNT", 9999) and position(server, "push") is None
    assert ids(events("--as", "push", "todo")) == list(range(1, 2102))
    add(client, "last")
    assert ids(events("todo", "--as", "push")) == ids(events("todo", "--after", 2101)) == [2102]
    assert events("todo", "--as", "push") == []


def test_the_events_command_acknowledges_only_what_it_has_written(server, directory):
    add(server.binary(), *map(str, range(100)))
    command = [PROGRAM, "events", "todo", "--as", "push", "--port", str(server.port)]
    reading, writing = os.pipe()
    os.close(reading)
    with open("/dev/full", "wb") as full, open(writing, "wb") as broken:
        for output, cause in ((full, "No space left"), (broken, "Broken pipe")):
            result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
            assert result.returncode == 2 and cause in result.stderr and position(server, "push") is None

    path = directory / "out"
    result = subprocess.run(["prlimit", "--fsize=3000", *command], stdout=path.open("wb"), check=False)
    assert result.returncode == 2 and 0 < position(server, "push") == path.read_text().count("\n") < 100


def test_the_events_command_follows_through_a_restart_until_it_is_told_to_stop(server):
    with subprocess.Popen([PROGRAM, "events", "todo", "--as", "push", "--follow", "--attach", server.dir],
                          stdout=subprocess.PIPE, preexec_fn=die_with_parent) as follower:
        try:
            for number in (1, 2, 3):
                if number == 2:
                    server.restart()
                add(server.binary(), str(number))
                assert json.loads(follower.stdout.readline())["id"] == number
        finally:
            follower.terminate()
        assert follower.stdout.read() == b"" and follower.wait() == 0
    assert position(server, "push") == 3


def test_the_events_command_names_a_gap(start):
    server = start("--events", 1)
    add(server.binary(), "a", "b")
    result = hotshelf("events", "todo", "--after", 0, "--follow", "--port", server.port)
    assert result.returncode == 1 and "GAP event 1 is gone; the oldest kept is 2" in result.stderr
