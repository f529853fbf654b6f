"""Blocking reads, the durability of events, and `hotshelf events`."""
import json
import os
import socket
import subprocess
import tempfile
import time

import pytest
from clients import accepted, is_silent
from servers import PROGRAM, GatedServer, die_with_parent, eventually, hotshelf


def add(client, *refs):
    accepted(client.pipeline([("TODO.DEFINE", "k")] + [("TODO.ADD", f"user of {ref}", "k", ref) for ref in refs]))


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
    reader.send(("ZADD", "z", 1, "a"), ("EVENTS.READ", "todo", "BLOCK", "300ms"),
                ("EVENTS.READ", "todo", "BLOCK", "200ms"))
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
    assert ids(events) == [496, 497, 498, 499, 500]
    eventually(lambda: server.resp()("EVENTS.INFO", "todo")["kept"] == 2)  # once the new number has been logged
    assert server.binary()("EVENTS.READ", "todo") == events[3:]


@pytest.mark.parametrize("way", ["--port", "--attach"])
def test_the_events_command_prints_json_lines_and_resumes(server, way):
    def events(*words):
        result = hotshelf("events", *words, *["--exec", "cat"] * ("--as" in words), way,
                          server.port if way == "--port" else server.dir)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    client = server.binary()
    assert events("todo", "--as", "push") == []
    add(client, "骑手\n", *map(str, range(2100)))
    assert events("todo") == client("EVENTS.READ", "todo", "COUNT", 9999) and position(server, "push") == 0
    assert ids(events("--as", "push", "todo")) == list(range(1, 2102))
    add(client, "last")
    assert ids(events("todo", "--as", "push")) == ids(events("todo", "--after", 2101)) == [2102]
    assert events("todo", "--as", "push") == []


def push(server, *words, before=(), **options):
    command = [*before, PROGRAM, "events", "todo", "--as", "push", "--port", server.port, *words]
    return subprocess.run(list(map(str, command)), stderr=subprocess.PIPE, text=True, timeout=120, check=False,
                          **options)


def ids_in(path):
    return ids(map(json.loads, path.read_text().splitlines()))


def test_an_output_that_proves_nothing_is_refused_and_nothing_is_acknowledged(server):
    add(server.binary(), "a", "b")
    pipeline = f"{PROGRAM} events todo --as push --port {server.port} | (sleep 0.2; true)"
    result = subprocess.run(["bash", "-o", "pipefail", "-c", pipeline], capture_output=True, text=True, check=False)
    assert result.returncode == 2 and "--exec" in result.stderr and position(server, "push") is None
    terminal, pipe, sockets = os.openpty(), os.pipe(), [each.detach() for each in socket.socketpair()]
    with tempfile.TemporaryFile() as nameless:
        for output in terminal[1], pipe[1], sockets[1], subprocess.DEVNULL, nameless:
            result = push(server, stdout=output)
            assert result.returncode == 2 and "--exec" in result.stderr and position(server, "push") is None
    for fd in *terminal, *pipe, *sockets:
        os.close(fd)


def test_a_peek_starts_at_the_consumer_and_leaves_it_there(server):
    add(server.binary(), "a", "b", "c")
    server.binary()("EVENTS.ACK", "todo", "push", 1)
    assert ids(map(json.loads, push(server, "--peek", stdout=subprocess.PIPE).stdout.splitlines())) == [2, 3]
    assert position(server, "push") == 1


@pytest.mark.parametrize("failure, message",
                         [("exit 3", "status 3"), ("kill -9 $$", "signal 9"), ("/no/such", "status 127")])
def test_a_batch_is_acknowledged_only_if_its_command_exits_0(server, directory, failure, message):
    add(server.binary(), "$(touch x)'", *map(str, range(24)))
    result = push(server, "--batch", 10, "--follow", "--exec", f"if [ -e out ]; then {failure}; else cat > out; fi",
                  cwd=directory)
    assert result.returncode == 2 and message in result.stderr and position(server, "push") == 10
    assert push(server, "--batch", 10, "--exec", "cat >> out; echo >> runs", cwd=directory).returncode == 0
    assert ids_in(directory / "out") == list(range(1, 26)) and position(server, "push") == 25
    assert (directory / "runs").read_text() == "\n\n" and not (directory / "x").exists()


def test_a_batch_in_hand_comes_again_if_the_events_command_is_killed(server, directory):
    add(server.binary(), "a")
    assert push(server, "--exec", "kill -9 $PPID").returncode == -9 and position(server, "push") == 0
    assert push(server, "--exec", "kill $PPID; cat > out", "--follow", cwd=directory).returncode == 0
    assert ids_in(directory / "out") == [1] and position(server, "push") == 1


def test_a_file_that_fills_up_loses_no_event_and_spoils_none(server, directory):
    add(server.binary(), *map(str, range(100)))
    path = directory / "out"
    with path.open("ab") as output:
        result = push(server, "--batch", 4, before=["prlimit", "--fsize=3000"], stdout=output)
        whole = path.read_text().count("\n")
        assert result.returncode == 2 and "cannot write" in result.stderr
        assert 0 < position(server, "push") == whole // 4 * 4
        assert push(server, stdout=output).returncode == 0 and position(server, "push") == 100
    lines = path.read_text().splitlines()
    assert ids(map(json.loads, lines[:whole] + lines[whole + 1:])) == [*range(1, whole + 1),
                                                                       *range(whole // 4 * 4 + 1, 101)]


@pytest.mark.parametrize("call", ["fsync", "fdatasync"])
def test_a_file_that_cannot_be_synced_is_no_proof(server, directory, call):
    add(server.binary(), "a")
    (directory / "fail.c").write_text(f"#include <errno.h>\nint {call}(int fd) {{ errno = EIO; return -1; }}")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "fail.so", "fail.c"], cwd=directory, check=True)
    env = os.environ | {"LD_PRELOAD": str(directory / "fail.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    with (directory / "out").open("ab") as output:
        result = push(server, stdout=output, env=env)
    assert result.returncode == 2 and "cannot sync" in result.stderr
    assert position(server, "push") == {"fsync": None, "fdatasync": 0}[call]  # the first fails before it connects


def test_after_cannot_acknowledge_what_a_consumer_has_not_seen(server, directory):
    add(server.binary(), *"abcde")
    server.binary()("EVENTS.ACK", "todo", "push", 1)
    with (directory / "out").open("ab") as output:
        result = push(server, "--after", 3, stdout=output)
        assert result.returncode == 1 and "EVENTS.ACK" in result.stderr and position(server, "push") == 1
        server.binary()("EVENTS.FORGET", "todo", "push")
        assert push(server, "--after", 3, stdout=output).returncode == 0
    assert ids_in(directory / "out") == [4, 5] and position(server, "push") == 5


@pytest.mark.parametrize("words, message",
                         [(["--exec", " "], "needs a command"), (["--peek", "--after", 1], "--peek goes")])
def test_flags_that_could_not_work_are_refused(server, words, message):
    add(server.binary(), "a")
    result = push(server, *words)
    assert result.returncode == 2 and message in result.stderr and position(server, "push") is None


def test_the_events_command_follows_through_a_restart_until_it_is_told_to_stop(server):
    with subprocess.Popen([PROGRAM, "events", "todo", "--as", "push", "--follow", "--exec", "cat", "--attach",
                           server.dir],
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
