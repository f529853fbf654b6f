"""The programs, the library's exports, and the pages that are checked against them."""
import json
import os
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


def test_the_library_exports_its_header_and_needs_neither_mimalloc_nor_dpdk():
    library = BUILD / "libhotshelf.so"
    exported = re.findall(r" T (\w+)", subprocess.check_output(["nm", "-D", library], text=True))
    header = (PROJECT / "engine" / "include" / "hotshelf.h").read_text()
    assert sorted(exported) == sorted(re.findall(r"^HOTSHELF_API [^(]*?(\w+)\(", header, re.M))
    assert not re.search("mimalloc|rte_", subprocess.check_output(["ldd", library], text=True))


@pytest.mark.parametrize("page", ["README.md", "docs/todos.md", "docs/leaderboards.md", "docs/coupons.md"])
def test_a_walk_through_prints_what_it_shows(start, directory, page):
    text = (PROJECT / page).read_text()
    start(*["--clock", "manual"] * ("--clock manual" in text), name="hotshelf-data")
    (directory / "build").symlink_to(BUILD)
    session = "".join(re.findall(r"```console\n(.*?)```", text, re.S))
    commands = "\n".join(re.findall(r"^\$ (.*)", session, re.M))
    printed = subprocess.run(["bash", "-c", commands], cwd=directory, capture_output=True, text=True,
                             check=False).stdout
    shown = re.escape(re.sub(r"^\$ .*\n", "", session, flags=re.M)).replace(r"\.\.\.", ".*")
    assert re.fullmatch(shown, printed)


def test_the_reference_shows_every_commands_syntax(server):
    pages = "".join(path.read_text() for path in (PROJECT / "docs").glob("*.md"))
    text = " ".join(pages.split())
    for name, fields in server.resp()("COMMAND", "DOCS").items():
        assert (f"`{name.upper()}`" if fields["group"] == "connection" else fields["syntax"]) in text


def test_only_the_program_uses_mimalloc():
    program, library = (subprocess.check_output(["ldd", BUILD / name], text=True)
                        for name in ("hotshelf", "libhotshelf.so"))
    assert ("libmimalloc" in program) != ("libasan" in program) and "libmimalloc" not in library
