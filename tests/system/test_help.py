"""`hotshelf help`, and the rows of the command table that it is made from."""
import contextlib
import functools
import os
import pty
import re
import shlex
import subprocess
import termios
from dataclasses import dataclass

import pytest
from binary_client import Refusal
from clients import RespClient
from nodes import Cluster
from servers import PROGRAM, ReservedPort, add_tenant, hotshelf
from shards import Shards

GROUPS = re.findall(r"^([a-z-]+)  ", hotshelf("help").stdout, re.M)

# These are about what the server holds, not about an example's form. Any other refusal fails.
ABOUT_THE_DATA = {"NOT_FOUND", "CONFLICT"}
# The same for the connection's commands, whose refusals are nearly all ERR. Each comes only after the parsing.
ABOUT_THE_SERVER = {
    "AUTH": "^WRONGPASS",
    "EXEC": "without MULTI",
    "DISCARD": "without MULTI",
    "FAILOVER": "follower is connected",
    "REGION.PROMOTE": "not a remote follower",
    "SENTINEL": "No such master",
    "SHARD.DELIVER": "no message from a shard|damaged",
    "SHARD.SETTLE": "only a region that is being promoted",
}
NEED_ETCD = {"SENTINEL", "SUBSCRIBE", "PSUBSCRIBE", "UNSUBSCRIBE", "PUNSUBSCRIBE"}
NEED_SHARDS = {"CLUSTER", "READONLY", "READWRITE", "SHARD.FORWARD", "SHARD.DRAIN", "SHARD.NEXT", "SHARD.DELIVER",
               "SHARD.JOIN", "SHARD.MOVE", "SHARD.INFO", "SHARD.SETTLE"}


@dataclass
class Argument:
    label: str
    meaning: str
    values: str
    default: str
    is_nested: bool


@dataclass
class Command:
    name: str
    syntax: str
    summary: str
    arguments: list
    example: str


def one_line(text):
    return " ".join(text.split())


def read_command(section):
    name, syntax, summary = re.match(r"(\S+)\n\n```\n(.*?)\n```\n\n([^\n]+)", section, re.S).groups()
    arguments = [Argument(label, meaning.strip(), values, default, bool(indent))
                 for indent, label, meaning, values, default
                 in re.findall(r"^( *)- `(.+?)`:(.*?)( Values: .*?)?( Default: .*)?$", section, re.M)]
    example = re.search(r"^Example:\n\n```\n(.+)\n```", section, re.M)
    return Command(name, one_line(syntax), summary, arguments, example[1] if example else "")


@functools.cache
def reference():
    """Each group's commands, in the table's order."""
    parts = re.split(r"^## The (\S+) group$", hotshelf("help", "--markdown").stdout, flags=re.M)[1:]
    return {group: [read_command(section) for section in text.split("\n### ")[1:]]
            for group, text in zip(parts[::2], parts[1::2], strict=True)}


def all_commands():
    return [command for commands in reference().values() for command in commands]


def test_the_reference_has_every_command_and_every_word_of_its_syntax(server):
    docs = server.resp()("COMMAND", "DOCS")
    assert list(reference()) == GROUPS
    assert {each.name: each.syntax for each in all_commands()} == {name.upper(): fields["syntax"]
                                                                   for name, fields in docs.items()}
    for command in all_commands():
        labels = " ".join(argument.label for argument in command.arguments)
        assert set(re.findall(r"\w+", command.syntax.removeprefix(command.name))) == set(re.findall(r"\w+", labels))


@pytest.mark.parametrize("group", GROUPS)
def test_every_command_has_an_example_of_itself(group):
    assert [each.name for each in reference()[group] if each.example.split()[:1] != [each.name]] == []


@pytest.mark.parametrize("group", GROUPS)
def test_every_argument_has_a_meaning(group):
    assert [(command.name, argument.label) for command in reference()[group] for argument in command.arguments
            if not argument.meaning] == []


def needs_default(command, argument):
    is_flag = re.fullmatch(r"\[?[A-Z]+\]?", argument.label)
    is_optional = argument.label.startswith("[") or re.search(rf"\[{re.escape(argument.label)}[ \]]", command.syntax)
    return is_optional and not is_flag and not argument.is_nested


@pytest.mark.parametrize("group", GROUPS)
def test_every_optional_argument_but_a_flag_has_a_default(group):
    assert [(command.name, argument.label) for command in reference()[group] for argument in command.arguments
            if needs_default(command, argument) and not argument.default] == []


def aimed_at(port, words):
    """Replaces the address in an example that could make the server dial one."""
    capitals = [word.upper() for word in words]
    if capitals[0] == "REPLICAOF" and capitals[1:] != ["NO", "ONE"]:
        host_at = 1
    elif capitals[0] == "FAILOVER" and "TO" in capitals:
        host_at = capitals.index("TO") + 1
    else:
        return words
    assert 0 < int(words[host_at + 1]) < 65536
    return [*words[:host_at], "127.0.0.1", port, *words[host_at + 2:]]


def is_fault(name, reply):
    if not isinstance(reply, Refusal):
        return False
    if name in ABOUT_THE_SERVER:
        return not re.search(ABOUT_THE_SERVER[name], f"{reply.word} {reply.message}")
    return reply.word not in ABOUT_THE_DATA


def faults_of_examples(server, commands):
    faults = []
    with ReservedPort() as nobody:
        for command in commands:
            assert command.example, command.name
            # A connection each, since QUIT, MULTI and SUBSCRIBE change what a connection takes next.
            with contextlib.closing(RespClient(server.port, version=2)) as client:
                reply = client(*aimed_at(nobody.number, shlex.split(command.example)))
                if command.name == "REPLICAOF":
                    assert client("REPLICAOF", "NO", "ONE") == "OK"
            if is_fault(command.name, reply):
                faults.append((command.example, reply))
    return faults


@pytest.mark.parametrize("group", GROUPS)
def test_a_server_accepts_every_example(start, group):
    server = start(*["--clock", "manual"] * (group == "clock"))
    commands = [each for each in reference()[group] if each.name not in NEED_ETCD | NEED_SHARDS]
    assert faults_of_examples(server, commands) == []


def test_a_shard_accepts_the_examples_that_need_one(directory):
    with Shards(directory) as shards:
        leader = shards.add("a")["a"].leader()
        assert faults_of_examples(leader, [each for each in all_commands() if each.name in NEED_SHARDS]) == []


def test_a_cluster_accepts_the_examples_that_need_one(directory):
    with Cluster(directory) as cluster:
        leader = cluster.start().leader()
        assert faults_of_examples(leader, [each for each in all_commands() if each.name in NEED_ETCD]) == []


@pytest.mark.parametrize("group", GROUPS)
def test_help_shows_what_the_reference_does(group):
    for command in reference()[group]:
        parts = [command.syntax, command.summary]
        for argument in command.arguments:
            parts += [argument.label, argument.meaning, argument.values, argument.default]
        parts.append(command.example and f"Example: {command.example}")
        shown = hotshelf("help", command.name.lower()).stdout
        assert one_line(shown).startswith(one_line(" ".join(parts)))
        assert max(len(line) for line in shown.splitlines() if line.strip() != command.example) <= 96


def test_help_gives_an_arguments_meaning_and_its_values():
    assert hotshelf("help", "CLOCK.SET").stdout == """\
CLOCK.SET time

Moves a manual clock forward, and does the work due by then.

  time  The new time. It may not be earlier.
        Values: Unix milliseconds, or RFC 3339 with an offset.

Example:
  CLOCK.SET 2030-01-01T00:00:00Z

A write. Opcode `0x0101`.
"""


@pytest.mark.parametrize("name, label, values", [
    ("BOARD.DEFINE", "SCALE digits", "a whole number from 0 to 6"),
    ("BOARD.SKIP", "n", "a whole number, at least 0"),
    ("BOARD.AMONG", "MEMBERS member...", "1 to 512 bytes"),
    ("COUPON.DEFINE", "VALID duration", "a duration of at least 1ms, such as `90s` or `7d`"),
    ("ZRANGE", "LIMIT offset", "a whole number"),
    ("TODO.SYNC", "due", "Unix milliseconds, or RFC 3339 with an offset; or `-`"),
    ("COUPON.DEFINE", "AMOUNT money", "a whole number of minor units (such as cents) from 0 to 999999999999999999"),
])
def test_the_values_come_from_the_parameters_own_fields(name, label, values):
    [command] = [each for each in all_commands() if each.name == name]
    assert [each.values for each in command.arguments if each.label == label] == [f" Values: {values}."]


@pytest.mark.parametrize("topic", ["COUPON.DEFINE", "connection"])
def test_help_fits_a_terminal_of_80_columns(topic):
    near, far = pty.openpty()
    termios.tcsetwinsize(far, (50, 80))
    shown = b""
    with subprocess.Popen([PROGRAM, "help", topic], stdout=far), contextlib.suppress(OSError):  # EIO at the end
        os.close(far)
        while data := os.read(near, 65536):
            shown += data
    os.close(near)
    assert one_line(shown.decode()) == one_line(hotshelf("help", topic).stdout)
    assert max(map(len, re.sub(r"Example:\r\n.*", "", shown.decode()).splitlines())) <= 80


def test_a_mistyped_command_gets_the_nearest():
    near, far = hotshelf("help", "TODO.GAET"), hotshelf("help", "serve")
    assert near.returncode == 2 and "no command or group 'TODO.GAET'; did you mean TODO.GET?" in near.stderr
    assert far.returncode == 2 and "add --help" in far.stderr and "did you mean" not in far.stderr


def test_tenant_help_says_what_every_right_allows(directory):
    rights = dict(re.findall(r"^  ([a-z:]+) +(\S.*)", hotshelf("tenant", "--help").stdout, re.M))
    assert set(rights) == {"checkout", "storefront", "risk", "replicate", "shard", "admin"} | {
        f"{domain}:{access}" for domain in ("todo", "board", "zset", "coupon", "events", "source")
        for access in ("read", "write")
    }
    assert rights["admin"] == "everything"
    add_tenant(directory / "tenants", "app", *rights)
