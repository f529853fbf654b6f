"""SLOWLOG, beside a real Redis: Debian's, or the one that HOTSHELF_REDIS names."""
import time
from decimal import Decimal

import pytest
import redis
from binary_client import Refusal
from clients import RespClient, accepted
from servers import add_tenant

THRESHOLD, LENGTH = "slowlog-log-slower-than", "slowlog-max-len"
LOG_ALL = ("CONFIG", "SET", THRESHOLD, "0")


def logged(client):
    """The words of each entry, oldest first."""
    return [entry[3] for entry in client("SLOWLOG", "GET", -1)[::-1]]


SCRIPT = [
    ("CONFIG", "GET", THRESHOLD), ("CONFIG", "GET", LENGTH), ("SLOWLOG", "LEN"), ("SLOWLOG", "GET"), LOG_ALL,
    ("zadd", "z", "1.50", "m"), ("CLIENT", "SETNAME", "me"), ("ZADD", "z", "no number", "m"), ("ZADD", "z"),
    ("NO.SUCH", "x"), ("ECHO", ""), ("ECHO", "x" * 128), ("ECHO", "\0\r\n" * 43), ("SLOWLOG", "get"),
    *[("ZREM", "z", *["y" * 200] * count) for count in (29, 30, 31, 1000)],
    *[("SLOWLOG", "GET", count) for count in (0, 1, 3, -1, 1000, -2, "x")], ("SLOWLOG", "GET"), ("SLOWLOG", "LEN"),
    ("SLOWLOG",), ("SLOWLOG", "RESET"), ("SLOWLOG", "GET"),
    ("CONFIG", "SET", LENGTH, 3), *[("PING",)] * 5, ("SLOWLOG", "GET"), ("CONFIG", "SET", LENGTH, 100, THRESHOLD, 0),
    ("SLOWLOG", "GET"), ("CONFIG", "SET", LENGTH, 0), ("SLOWLOG", "LEN"), ("CONFIG", "SET", LENGTH, 5),
    ("CONFIG", "SET", THRESHOLD, -1), ("PING",), ("SLOWLOG", "GET"), ("SLOWLOG", "LEN", 1), ("SLOWLOG", "NO"),
    ("CONFIG", "SET", THRESHOLD, -2), ("CONFIG", "SET", LENGTH, -1), ("CONFIG", "SET", LENGTH, 9, THRESHOLD, "x"),
    ("CONFIG", "SET", LENGTH, 9, "nothing", 1), ("CONFIG", "SET", LENGTH), ("CONFIG", "SET", LENGTH, 9, THRESHOLD),
    ("CONFIG", "GET", THRESHOLD), ("CONFIG", "GET", LENGTH),
]


def comparable(client, command, reply):
    if isinstance(reply, Refusal):
        return reply.word
    if command[0] != "SLOWLOG" or not isinstance(reply, list):
        return reply
    for _, seconds, duration_us, _, address, _ in reply:
        assert abs(seconds - time.time()) < 600 and duration_us >= 0
        assert address == f"127.0.0.1:{client.socket.getsockname()[1]}"
    return [(id, words, name) for id, _, _, words, _, name in reply]


@pytest.mark.parametrize("version", [2, 3])
def test_it_answers_as_redis_does(server, redis_port, version):
    clients = [server.resp(version), server.keep(RespClient(redis_port, version))]
    for client in clients:  # in case a busy machine has made a command slow
        assert client("SLOWLOG", "RESET") == "OK"
    ours, theirs = ([comparable(client, command, reply)
                     for command, reply in zip(SCRIPT, client.pipeline(SCRIPT), strict=True)] for client in clients)
    for command, our, their in zip(SCRIPT, ours, theirs, strict=True):
        assert our == their, command
    assert clients[0]("SLOWLOG", "HELP")[0].startswith("SLOWLOG <subcommand>")


def test_redis_py_parses_it(server):
    with redis.Redis("127.0.0.1", server.port, client_name="shop") as client:
        assert client.config_set(THRESHOLD, 0) and client.zadd("z", {"m": 1}) == 1
        (entry,) = client.slowlog_get(1)
        assert entry["command"] == b"ZADD z 1 m" and entry["duration"] >= 0 and entry["start_time"] > 0
        assert client.slowlog_reset() and client.slowlog_len() == 1


def test_a_threshold_of_zero_logs_each_command_once(server):
    admin, client = server.resp(), server.binary()
    commands = [("ZINCRBY", "z", n, "m") if n % 3 else ("ZCOUNT", "z", 0, n) for n in range(3000)]
    waiting = [("EVENTS.READ", "todo", "BLOCK", "50ms"), ("SAVE",)]
    assert admin("CONFIG", "SET", LENGTH, 10000, THRESHOLD, 0) == admin("SLOWLOG", "RESET") == "OK"
    accepted(client.pipeline([*commands, *waiting, ("MULTI",), *commands[:5], ("EXEC",), ("ZADD", "z", 2.5, "m")]))
    assert client("COUPON.DEFINE", "c", "STOCK", 1, "PERCENT", Decimal("1.25")) == "OK"
    assert len(client("SLOWLOG", "GET", 2)) == 2 and client("SLOWLOG", 2).word == "ERR"
    admin.socket.sendall(b'echo "in line"\r\n')
    assert admin.receive() == "in line"
    assert logged(admin) == [list(map(str, words)) for words in [
        ("SLOWLOG", "RESET"), *commands, *waiting, ("MULTI",), ("EXEC",), ("ZADD", "z", 2.5, "m"),
        ("COUPON.DEFINE", "c", "STOCK", 1, "PERCENT", 1.25), ("SLOWLOG", "GET", 2), ("SLOWLOG", 2),
        ("echo", "in line")]]


def test_by_default_it_finds_the_slow_command_in_a_pipeline_of_quick_ones(server):
    client = server.resp()
    assert client("ZADD", "z", *[word for n in range(10000) for word in (n, f"member {n:30}")]) == 10000
    accepted(client.pipeline([("MULTI",), *[("ZSCAN", "z", 0, "MATCH", "*nothing*", "COUNT", 10000)] * 300]))
    accepted(client.pipeline([("EXEC",), *[("PING",)] * 300]))
    entries = client("SLOWLOG", "GET", -1)
    assert [entry[3] for entry in entries].count(["EXEC"]) == 1 and all(entry[2] >= 10000 for entry in entries)


def test_it_is_for_administrators_and_shows_no_token(start, directory):
    tokens = {name: add_tenant(directory / "tenants", name, right)
              for name, right in [("ops", "admin"), ("default", "zset:write")]}
    server = start("--tenants", directory / "tenants")
    admin, token = server.resp(login=("ops", tokens["ops"])), tokens["default"]
    assert admin(*LOG_ALL) == "OK"
    attempts = [("AUTH", "default", token), ("AUTH", token), ("auth", token, "default"), ("AUTH", "a", "b", token),
                ("HELLO", 3, "AUTH", "default", token, "SETNAME", "app"), ("HELLO", token), ("HELLO", 3, "AUTH", token),
                ("HELLO", 3, "AUHT", "default", token), ("AUHT", token), (token,),
                ("MULTI",), ("AUTH", token), ("EXEC",)]
    for client in (server.resp(2), server.binary()):
        client.pipeline(attempts)
        assert client("SLOWLOG", "GET").word == client("SLOWLOG", "RESET").word == client(*LOG_ALL).word == "NOPERM"
    assert admin("CONFIG", "SET", "masterauth", token).word == "ERR"
    words = logged(admin)
    assert token not in str(words) and words.count(["AUTH", "(redacted)", "(redacted)"]) >= 2
    assert words.count(["HELLO", "3", "AUTH", "(redacted)", "(redacted)", "SETNAME", "(redacted)"]) >= 1


def test_a_refused_exec_leaves_it_as_it_was(server):
    client = server.resp()
    assert client("ZADD", "z", *[word for n in range(1000) for word in (n, f"{n:500}")]) == 1000
    assert client(*LOG_ALL) == client("SLOWLOG", "RESET") == "OK"
    changes = [("SLOWLOG", "RESET"), ("CONFIG", "SET", LENGTH, 2), ("SLOWLOG", "LEN")]
    assert client.pipeline([("MULTI",), *changes, *[("ZRANGE", "z", 0, -1)] * 100, ("EXEC",)])[-1].word == "TOO_LARGE"
    assert logged(client) == [["SLOWLOG", "RESET"], ["MULTI"], ["EXEC"]]
    assert client.pipeline([("MULTI",), *changes, ("EXEC",)])[-1] == ["OK", "OK", 0]
    assert logged(client) == [["EXEC"]] and client("CONFIG", "GET", LENGTH) == {LENGTH: "2"}
    assert "between 0 and 10000" in client("CONFIG", "SET", LENGTH, 10001).message


def test_a_score_that_is_not_a_number_is_logged_as_such(server):
    client = server.binary()
    assert client(*LOG_ALL) == "OK" and isinstance(client("ZADD", "z", float("nan"), "m"), Refusal)
    assert logged(client)[-1] == ["ZADD", "z", "nan", "m"]
