import socket
import subprocess

import pytest
from binary_client import Refusal
from clients import resp_request


def exchange(server, data):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def run_tool(server, tool, *words, **options):
    result = subprocess.run([tool, "-p", str(server.port), *words], capture_output=True, check=True,
                            timeout=120, **options)
    assert result.stderr == b""
    return result.stdout.decode()


def test_the_two_versions_differ_in_maps_nulls_doubles_and_pairs(server):
    server.resp().pipeline([("ZADD", "z", "1.5", "m"), ("BOARD.DEFINE", "b"),
                            ("BOARD.RECORD", "b", "m", "METRICS", "score", "2.50")])
    reads = b"ZREVRANGE z 0 -1 WITHSCORES\r\nZREVRANK z x\r\nZREVRANK z x WITHSCORE\r\nBOARD.RANK b m\r\n"
    assert exchange(server, reads).split()[:11] == b"*2 $1 m $3 1.5 $-1 *-1 *10 $4 rank :1".split()
    assert b" *1 *2 $1 m ,1.5 _ _ %5 $4 rank :1 $5 score $3 2.5 " in b" ".join(
        exchange(server, b"HELLO 3\r\n" + reads).split())


def test_doubles_print_in_their_shortest_form(server, rng):
    call = server.resp(2)
    for text in ["0.1", "-2.5", "3", "inf", "-inf", "1e+30", "0.000001", "1e-7", "5e-324", "0.0012345678",
                 "4611686018427387904", "1.7976931348623157e+308", "1.23456789012345e+4"]:
        assert call("ZINCRBY", text, text, "m") == text
    for i in range(500):
        number = rng.uniform(-10, 10) * 10.0 ** rng.randrange(-25, 25)
        assert float(call("ZINCRBY", "z", repr(number), i)) == number


def test_inline_commands_are_quoted_as_redis_cli_quotes(server):
    sent = b'\r\nping\n  echo "a\\x41\\n b"\r\necho \'it\\\'s\'\r\n*0\r\nECHO ""\r\n'
    assert exchange(server, sent) == b"+PONG\r\n$5\r\naA\n b\r\n$4\r\nit's\r\n$0\r\n\r\n"


@pytest.mark.parametrize("data, error", [
    (b"*x\r\n", b"-ERR Protocol error: invalid multibulk length"),
    (b"*1\r\n:1\r\n", b"-ERR Protocol error: expected '$', got ':'"),
    (b"*1\r\n$-5\r\n", b"-ERR Protocol error: invalid bulk length"),
    (b"*1\r\n$99999999999999999999\r\n", b"-ERR Protocol error: invalid bulk length"),
    (b"*1\r\n$2\r\nPING\r\n", b"-ERR Protocol error: a bulk string is longer"),
    (b'ECHO "open\r\n', b"-ERR Protocol error: unbalanced quotes"),
    (b"POST / HTTP/1.1\r\n\r\nZADD z 1 m\r\n", b"-ERR Protocol error: this port does not speak HTTP"),
    (b"*999999999\r\n", b"-TOO_LARGE"),
    (b"*2\r\n$4\r\nECHO\r\n$5\r\nhe", b"-INVALID the input ended"),
    pytest.param(b"x" * 70000, b"-ERR Protocol error: too big inline", id="a long line"),
    pytest.param(resp_request(["ECHO", bytes(5 << 20)]), b"-TOO_LARGE", id="5 MiB"),
])
def test_a_broken_stream_gets_an_error_and_the_server_lives(server, data, error):
    first, second, rest = exchange(server, b"PING\r\n" + data).split(b"\r\n")
    assert (first, rest) == (b"+PONG", b"") and second.startswith(error)
    assert server.resp()("ZREVRANGE", "z", 0, -1) == []


def test_requests_may_be_cut_anywhere(server, rng):
    client = server.resp()
    commands = [["ECHO", "x" * rng.choice([0, 3, 70, 40000])] for _ in range(60)]
    commands += [["ZADD", "z"] + [word for i in range(3000) for word in (i, f"m{i}")]]
    data = b"".join(map(resp_request, commands))
    while data:
        size = rng.choice([1, 2, 7, 500, 9000])
        client.socket.sendall(data[:size])
        data = data[size:]
    assert [client.receive() for _ in commands] == [words[1] for words in commands[:-1]] + [3000]


def test_connection_commands(server):
    call = server.resp()
    hello = call("HELLO", 3, "AUTH", "default", "x", "SETNAME", "app")
    assert hello.keys() >= {"server", "version", "mode", "role", "modules"}
    assert call("CLIENT", "ID") == hello["id"] and call("CLIENT", "GETNAME") == "app"
    assert call("CLIENT", "SETINFO", "lib-name", "mine") == "OK" == call("SELECT", 0)
    assert " name=app " in call("CLIENT", "LIST") and "lib-name=mine" in call("CLIENT", "LIST")
    assert call("CONFIG", "GET", "append*", "nothing") == {"appendfsync": "always", "appendonly": "yes"}
    assert "loading:0\r\n" in call("INFO") and "loading" not in call("INFO", "memory")
    assert call("ROLE")[0] == "master" and int(call("TIME")[0]) > 1.7e9
    assert call("COMMAND", "COUNT") == len(call("COMMAND")) == len(call("COMMAND", "DOCS"))
    assert call("COMMAND", "INFO", "zadd", "no") == [["zadd", -4, ["write"], 1, 1, 1, [], [], [], []], None]
    for word, *command in [("NOPROTO", "HELLO", 4), ("ERR", "SELECT", 1), ("ERR", "AUTH", "secret"),
                           ("WRONGPASS", "AUTH", "who", "x"), ("ERR", "CLIENT", "MAINT_NOTIFICATIONS", "ON"),
                           ("ERR", "CLIENT", "SETNAME", "a\nid=9"), ("ERR", "CONFIG", "SET", "save", ""),
                           ("INVALID", "CLOCK.SET", 4102444800000)]:
        assert call(*command).word == word
    assert call("GET\r\n+OK", "k") == Refusal("ERR", "unknown command 'GET\\x0d\\x0a+OK'")
    assert call("TODO.GAET") == Refusal("ERR", "unknown command 'TODO.GAET'; did you mean TODO.GET or TODO.GATE?")
    assert call("QUIT") == "OK" and call.stream.read() == b""


def test_transactions(server):
    call, other = server.resp(), server.resp()
    queued = [("ZADD", "z", 1, "a"), ("ZADD", "z", "x", "b"), ("COUPON.CLAIM", "c", "u"),
              ("ZREVRANGE", "z", 0, -1), ("PING",)]
    assert call.pipeline([("MULTI",), *queued]) == ["OK"] + ["QUEUED"] * 5
    assert call("MULTI").word == "ERR" and other("ZREVRANK", "z", "a") is None
    added, bad_float, no_coupon, members, pong = call("EXEC")
    assert (added, bad_float.word, no_coupon.word, members, pong) == (1, "ERR", "NOT_FOUND", ["a"], "PONG")
    for spoiler in [("NO.SUCH",), ("ZADD", "z"), ("EXEC", "now")]:
        assert call.pipeline([("MULTI",), ("ZADD", "z", 2, "b"), spoiler, ("EXEC",)])[3].word == "EXECABORT"
    assert call.pipeline([("MULTI",), ("ZADD", "z", 2, "b"), ("DISCARD",), ("EXEC",)])[3].word == "ERR"
    assert other("ZREVRANGE", "z", 0, -1) == ["a"]


def test_a_transaction_whose_replies_are_too_large_changes_nothing(server):
    call = server.resp()
    call("ZADD", "big", *[word for i in range(2000) for word in (i, f"{i:0500}")])
    reads = [("ZREVRANGE", "big", 0, -1)] * 50
    assert call.pipeline([("MULTI",), ("ZADD", "z", 1, "m"), *reads, ("EXEC",)])[-1].word == "TOO_LARGE"
    assert call("ZREVRANK", "z", "m") is None


def test_redis_cli(server):
    assert run_tool(server, "redis-cli", "zadd", "z", "1", "m") == "1\n"
    assert run_tool(server, "redis-cli", "-3", "zincrby", "z", "0.5", "m") == "1.5\n"
    lines = b"".join(b"ZADD z %d m%d\r\n" % (i, i) for i in range(5000))
    assert "errors: 0, replies: 5000" in run_tool(server, "redis-cli", "--pipe", input=lines)


def test_redis_benchmark(server):
    run_tool(server, "redis-benchmark", "-n", "8000", "-P", "8", "-r", "50", "zincrby", "z", "1", "__rand_int__")
    assert sum(score for _, score in server.resp()("ZREVRANGE", "z", 0, -1, "WITHSCORES")) == 8000
