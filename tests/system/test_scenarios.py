"""Runs tests/scenarios/*.txt, whose lines are:

    == title [--flag value]...   a case, on a new server with a manual clock
    @ time                       sets the clock
    restart                      kills the server and starts it again
    load N                       the same, on the files in tests/formats/N.tar.gz
    tenant NAME RIGHT...         the server has this tenant from its start
    as NAME                      every way in logs in as that one
    COMMAND ...                  must not be refused
    COMMAND ... => JSON          must match: a map in the fields given, a list or {} whole
    COMMAND ... => !WORD [text]  must be refused with that word, and that text in the message

"$name" in JSON takes the value that it first meets, and stands for it afterwards. In a command,
{N*x} is x repeated N times. Each case runs once for each way in, and each read is also asked by
the other ways, which must give the very same reply. An attached read needs no right, and sees
every tenant's coupons. In one more run the server is stopped and started after random writes, so
that checkpoints must hold all.
"""
import json
import os
import re
import shlex
import shutil

import pytest
from binary_client import Refusal
from clients import plain
from servers import PROJECT, EmbeddedServer, add_tenant

CASES = [(f"{path.stem}: {title}", lines)
         for path in sorted((PROJECT / "tests" / "scenarios").glob("*.txt"))
         for title, *lines in map(str.splitlines, re.split(r"^== ", path.read_text(), flags=re.MULTILINE)[1:])]


def runs_of(number, title, lines):
    """A quick run takes one way in for each case, in turn, and the run with restarts."""
    ways = ["binary", "resp", "attached"] + ["embedded"] * (" --" not in title)
    marks = dict.fromkeys(ways, pytest.mark.thorough) | {ways[number % len(ways)]: ()}
    if not any(line.startswith(("tenant ", "MULTI")) for line in lines):
        marks["restarted"] = pytest.mark.heavy
    return [pytest.param(title, lines, way, id=f"{title} ({way})", marks=mark) for way, mark in marks.items()]


RUNS = [run for number, case in enumerate(CASES) for run in runs_of(number, *case)]


def expect(wanted, reply, names):
    if isinstance(wanted, dict):
        assert isinstance(reply, dict) and (wanted or not reply)
        for key, value in wanted.items():
            expect(value, reply[key], names)
    elif isinstance(wanted, list):
        assert isinstance(reply, list) and len(reply) == len(wanted)
        for value, item in zip(wanted, reply):
            expect(value, item, names)
    elif isinstance(wanted, str) and wanted.startswith("$"):
        assert reply is not None and reply == names.setdefault(wanted, reply)
    else:
        assert reply == wanted


def words_of(command, names):
    command = re.sub(r"\{(\d+)\*([^}]*)\}", lambda match: match[2] * int(match[1]), command)
    words = [str(names.get(word, word)) for word in shlex.split(command)]
    return ["CLOCK.SET", *words[1:]] if words[0] == "@" else words


def replace_files(directory, name):
    shutil.rmtree(directory)
    shutil.unpack_archive(PROJECT / "tests" / "formats" / f"{name}.tar.gz", directory)


def check(reply, wanted, names):
    print("   ", reply)
    if wanted.startswith("!"):
        word, _, text = wanted[1:].partition(" ")
        assert isinstance(reply, Refusal) and reply.word == word and text in reply.message
    elif wanted:
        expect(json.loads(wanted), reply, names)
    else:
        assert not isinstance(reply, Refusal)


@pytest.mark.parametrize("title, lines, way", RUNS)
def test_scenario(start, directory, title, lines, way, rng):
    tenants = [line.split()[1:] for line in lines if line.startswith("tenant ")]
    tokens = {words[0]: add_tenant(directory / "tenants", *words) for words in tenants}
    flags = ("".join(title.partition(" --")[1:])).split() + ["--tenants", directory / "tenants"] * bool(tokens)
    server = start(*flags, kind=EmbeddedServer) if way == "embedded" else start("--clock", "manual", *flags)
    clients = {"attached": server.attached(), "binary": server.binary(), "resp": server.resp(2 if tokens else 3)}
    restart_chance = float(os.environ.get("HOTSHELF_RESTARTS", "0.2")) * (way == "restarted")
    way = way if way in clients else "attached"
    describer = server.resp(login=next(iter(tokens.items()), None))
    reads = {row[0].upper() for row in describer("COMMAND") if "readonly" in row[2]}
    assert "TODO.LIST" in reads
    names, is_confined = {}, False
    for line in lines:
        print(line)
        verb, _, subject = line.partition(" ")
        if verb in ("restart", "load"):
            server.kill()
            if verb == "load":
                replace_files(server.dir, subject)
            server.start()
            clients.update(binary=server.binary(), resp=server.resp(2 if tokens else 3))
        if verb == "as":
            assert all(client("HELLO", "3", "AUTH", subject, tokens[subject])["proto"] for client in clients.values())
            is_confined = [subject, "admin"] not in tenants
        if verb in ("", "restart", "load", "tenant", "as", "#"):
            continue
        command, _, wanted = line.partition(" => ")
        words = words_of(command, names)
        if words[0].upper() not in reads:
            check(plain(clients[way](*words)), wanted, names)
            if rng.random() < restart_chance:
                server.restart(clean=True)
                clients.update(binary=server.binary(), resp=server.resp())
            continue
        replies = {name: plain(client(*words)) for name, client in clients.items()}
        if wanted.startswith(("!NOAUTH", "!NOPERM")) or is_confined and words[0].startswith("COUPON."):
            check(replies.pop("attached"), "", names)
        check(replies["binary"], wanted, names)
        assert all(reply == replies["binary"] for reply in replies.values())
