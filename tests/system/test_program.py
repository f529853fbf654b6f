"""The program's command line."""
import json
import re
import subprocess

import pytest
from servers import BUILD, PROJECT, ReservedPort, hotshelf


def test_call_prints_one_line_of_json(server):
    def call(*words):
        result = hotshelf("call", "--port", server.port, *words)
        return result.returncode, result.stdout

    assert call("ZADD", "z", "-0.1", "骑手/1", "-inf", "\udcff") == (0, "2\n")
    assert call("ZREVRANGE", "z", 0, -1, "WITHSCORES") == (0, '[["骑手/1",-0.1],[{"base64":"/w=="},"-inf"]]\n')
    assert call("BOARD.TOP", "b", 1) == (1, '{"error":"NOT_FOUND","message":"there is no board \'b\'"}\n')
    server.binary()("ZADD", "nul", 1, "a\0b")
    assert call("ZREVRANGE", "nul", 0, 0) == (0, '["a\\u0000b"]\n')


def test_call_reads_lines_as_editors_save_them_and_goes_on_after_a_refusal(server):
    lines = "\ufeffecho 'a b'\r\n\r\n  # a note\nECHO \"open\nNO.SUCH\nECHO\tc\\ d"
    result = hotshelf("call", "--attach", server.dir, input=lines)
    replies = [json.loads(line) for line in result.stdout.splitlines()]
    assert [r if isinstance(r, str) else r["error"] for r in replies] == ["a b", "INVALID", "ERR", "c d"]
    assert result.returncode == 1


def test_an_attached_call_lives_through_a_restart(server):
    lenient, strict = server.attached(), server.attached("--require-live")
    assert lenient("ZADD", "z", 1, "a") == 1 and strict("ZREVRANK", "z", "a") == 0
    server.kill()
    assert lenient("ZREVRANK", "z", "a") == 0
    assert strict("ZREVRANK", "z", "a").word == lenient("ZADD", "z", 1, "b").word == "UNAVAILABLE"
    server.start()
    assert lenient("ZADD", "z", 2, "c") == 1 and strict("ZREVRANK", "z", "a") == 1


@pytest.mark.parametrize("words, message", [
    ("", "usage:"),
    ("frobnicate", "no subcommand 'frobnicate'"),
    ("serve --port 70000", "--port must be a whole number from 0 to 65535, not '70000'"),
    ("serve --memory 1M", "--memory must be a size from 16M to 32G"),
    ("serve --memory lots", "not 'lots'"),
    ("serve --ack never", "--ack must be disk or memory"),
    ("serve --dir", "--dir needs a value"),
    ("serve --frob", "no option '--frob'"),
    ("serve now", "unexpected argument 'now'"),
    ("call --attach . --port 1 PING", "--attach cannot go with"),
    ("call --attach . PING", "no server is running on"),
    ("serve --events 0", "--events must be a whole number from 1 to"),
    ("events", "name a topic"),
    ("events todo board", "unexpected argument 'board'"),
    ("serve --tenants missing", "cannot read the tenants in missing"),
    ("serve --tenants .", "must be a plain file"),
    ("serve --tenants t --open-to-anyone", "cannot go with"),
    ("call --tenant app PING", "HOTSHELF_TOKEN"),
    ("tenant", "a tenant's name must be"),
    ("tenant app --append t", "no right is given"),
    ("tenant app root --append t", "right number 1 is unknown"),
    ("tenant app admin --append no/such", "cannot add to no/such"),
    ("check --dir missing", "No such file or directory"),
    ("help frob", "no command or group 'frob'"),
    ("demo --for soon", "--for must be from 1ms to 30d"),
    ("console --attach missing", "there is no directory 'missing'"),
    ("console --attach . --bind 0.0.0.0", "give --metrics-only or --open-to-anyone"),
    ("import", "say what to import"),
    ("import board b", "give the board and the file"),
    ("import push c f", "needs --id"),
    ("import todos f --zone Mars", "--zone must be an IANA name"),
    ("import todos f --match x", "--match is for redis"),
    ("import redis localhost", "give its HOST:PORT"),
    ("export board", "name the board"),
    ("export todos --dir . --output out.csv", "there is no log here"),
])
def test_a_wrong_command_line_names_the_cause_and_changes_nothing(directory, words, message):
    result = hotshelf(*words.split(), cwd=directory)
    assert result.returncode != 0 and message in result.stderr
    assert not list(directory.iterdir())


def test_a_port_that_is_taken_or_silent_is_named(server, directory):
    taken = hotshelf("serve", "--dir", directory / "second", "--port", server.port)
    assert taken.returncode == 1 and f"port {server.port}: Address already in use" in taken.stderr
    with ReservedPort() as port:
        silent = hotshelf("call", "--port", port.number, "PING")
    assert silent.returncode == 2 and "Connection refused" in silent.stderr


def test_every_subcommand_has_help_and_a_version():
    version = hotshelf("--version").stdout
    names = re.findall(r"^  (\w+)", hotshelf("--help").stdout, re.M)
    assert re.fullmatch(r"hotshelf \d+\.\d+\.\d+\n", version) and {"serve", "import", "console"} < set(names)
    pages = "".join(path.read_text() for path in (PROJECT / "docs").glob("*.md"))
    for name in names:
        usage = hotshelf(name, "--help").stdout
        assert f"usage: hotshelf {name}" in usage and hotshelf(name, "--version").stdout == version
        assert [flag for flag in re.findall(r"--[a-z-]+", usage) if flag not in pages] == []


def test_the_demo_moves_and_can_be_run_again_beside_other_data(server):
    call = server.binary()
    call("BOARD.DEFINE", "today")
    counts = []
    for way in (["--port", server.port], ["--attach", server.dir]):
        result = hotshelf("demo", *way, "--couriers", 300, "--rate", 5000, "--for", "300ms")
        assert result.returncode == 0, result.stderr
        counts.append(call("COUPON.INFO", "demo-flash-sale")["issued"])
    assert 0 < counts[0] < counts[1]
    members = {board["board"]: board["members"] for board in call("BOARD.LIST")}
    assert members["demo-today"] == 300 and members["demo-last-5-minutes"] > 0 and members["today"] == 0
    assert sum(kind["open"] for kind in call("TODO.KINDS")) > 30


def test_only_the_program_uses_mimalloc():
    program, library = (subprocess.check_output(["ldd", BUILD / name], text=True)
                        for name in ("hotshelf", "libhotshelf.so"))
    assert ("libmimalloc" in program) != ("libasan" in program)
    assert not re.search("mimalloc|rte_|curl|json|edit|csv|microhttpd|hiredis", library)
