"""What `hotshelf events` says after a gap and on a follower. test_events.py tests how it delivers."""
import json
import os
import shlex
import subprocess

import pytest
from nodes import pair
from servers import PROGRAM, add_tenant, die_with_parent, eventually, hotshelf

AWKWARD = "-it's a \"name\" $(touch injected) `touch injected`; *\n骑手"


def add(call, *refs):
    assert call("TODO.DEFINE", "k") == "OK"
    for ref in refs:
        assert call("TODO.ADD", "ann", "k", ref)["ref"] == ref


def ids(lines):
    return [json.loads(line)["id"] for line in lines.splitlines()]


def consumers(call):
    return call("EVENTS.INFO", "todo")["consumers"]


def fall_behind(call, consumer):
    """On a server that keeps two events: the consumer is made at 1, when only 4 and 5 are left."""
    add(call, *"abcde")
    assert call("EVENTS.ACK", "todo", consumer, 1) == "OK"


def command_after_gap(result):
    gap, _, command = result.stderr.split("\n", 2)
    assert result.returncode == 1 and "GAP event 2 is gone; the oldest kept is 4" in gap
    return command.strip()


def run_in_shell(command, directory, **options):
    result = subprocess.run(command, shell=True, cwd=directory, capture_output=True, text=True, timeout=120,
                            check=False, **options)
    assert result.returncode == 0 and not (directory / "injected").exists(), result.stderr
    return result.stdout


def test_the_command_after_a_gap_reads_as_a_person_would_type_it(start):
    server = start("--events", 2)
    fall_behind(server.binary(), "push")
    result = hotshelf("events", "todo", "--as", "push", "--follow", "--exec", "cat -n", "--port", server.port)
    program = shlex.quote(str(PROGRAM))
    assert command_after_gap(result) == (f"{program} call --port {server.port} EVENTS.ACK todo push 3 && "
                                         f"{program} events todo --as push --follow --exec 'cat -n' "
                                         f"--port {server.port}")


@pytest.mark.parametrize("way", ["--port", "--attach", "--nodes"])
def test_the_command_after_a_gap_resumes_whatever_the_names(start, directory, way):
    server = start("--events", 2, name="the shop's $data")
    call = server.binary()
    fall_behind(call, AWKWARD)
    where = {"--port": server.port, "--attach": server.dir, "--nodes": f"127.0.0.1:{server.port}"}[way]
    result = hotshelf("events", f"{way}={where}", "--after", 1, "--as", AWKWARD, "todo", "--batch", 1,
                      "--exec", "cat >> 'the events'; echo >> runs", cwd=directory)
    command = command_after_gap(result)
    assert consumers(call) == {AWKWARD: 1} and not (directory / "runs").exists()
    run_in_shell(command, directory)
    assert ids((directory / "the events").read_text()) == [4, 5] and (directory / "runs").read_text() == "\n\n"
    assert consumers(call) == {AWKWARD: 5}


def test_the_command_after_a_gap_appends_to_the_same_file_as_the_same_tenant(start, directory):
    token = add_tenant(directory / "tenants", "app", "todo:write", "events:write")
    server = start("--events", 2, "--tenants", directory / "tenants")
    call = server.resp(login=("app", token))
    fall_behind(call, "archive")
    env = os.environ | {"HOTSHELF_TOKEN": token}
    path = directory / "ann's events"
    path.write_text('{"id":1}\n')
    with path.open("a") as output:
        result = subprocess.run([PROGRAM, "events", "todo", "--as", "archive", "--tenant", "app", "--port",
                                 str(server.port)], stdout=output, stderr=subprocess.PIPE, text=True, env=env,
                                timeout=120, check=False)
    run_in_shell(command_after_gap(result), directory, env=env)
    assert ids(path.read_text()) == [1, 4, 5] and consumers(call) == {"archive": 5} and token not in result.stderr


@pytest.mark.parametrize("words", [["--as", "push", "--peek"], ["--after", 1]])
def test_the_command_after_a_gap_moves_no_consumer_for_one_who_only_looks(start, directory, words):
    server = start("--events", 2)
    call = server.binary()
    fall_behind(call, "push")
    command = command_after_gap(hotshelf("events", "todo", *words, "--port", server.port))
    assert ids(run_in_shell(command, directory)) == [4, 5] and consumers(call) == {"push": 1}


@pytest.mark.parametrize("way", ["--port", "--attach"])
def test_a_consumer_is_refused_on_a_follower_before_any_event(node, way):
    leader, follower = pair(node, "--ack", "disk")
    words = ["events", "todo", "--as", "push", way, follower.port if way == "--port" else follower.dir]
    idle = hotshelf(*words, "--exec", "cat", "--follow")
    add(leader, "a", "b")
    follower.await_following(leader)
    for result in idle, hotshelf(*words, "--exec", "cat"):
        assert (result.returncode, result.stdout) == (1, "")
        assert "this is a follower" in result.stderr and f"--nodes 127.0.0.1:{leader.port} " in result.stderr
    assert ids(hotshelf(*words, "--peek").stdout) == [1, 2] and consumers(leader) == {}
    advised = hotshelf("events", "todo", "--as", "push", "--exec", "cat", "--nodes", f"127.0.0.1:{leader.port}")
    assert ids(advised.stdout) == [1, 2] and consumers(leader) == {"push": 2}


def test_a_consumer_stops_if_its_server_comes_back_as_a_follower(node):
    old, new = pair(node, "--ack", "disk")
    add(old, "a")
    with subprocess.Popen([PROGRAM, "events", "todo", "--as", "push", "--follow", "--exec", "cat", "--port",
                           str(old.port)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          preexec_fn=die_with_parent) as consumer:
        try:
            eventually(lambda: consumers(old) == {"push": 1})
            new.await_following(old)
            old.stop()
            assert "trying again" in consumer.stderr.readline()
            assert new("REPLICAOF", "NO", "ONE") == "OK"
            add(new, "b")
            old.start("--ack", "disk", "--follow", new.address)
            output, errors = consumer.communicate(timeout=60)
        finally:
            consumer.kill()
    assert consumer.returncode == 1 and ids(output) == [1] and "this is a follower" in errors
