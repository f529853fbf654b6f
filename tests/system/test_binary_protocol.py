import socket
import struct
from decimal import Decimal

import pytest
from binary_client import HELLO, OPCODES, BinaryClient, Refusal, encode_value, frame

ECHO = OPCODES["ECHO"]
LIMIT = 4 << 20


def test_the_page_lists_every_opcode(server):
    documents = server.binary()("COMMAND", "DOCS")
    assert {name.upper(): fields["opcode"] for name, fields in documents.items()} == OPCODES


def test_the_handshake_settles_on_the_highest_common_version(server):
    assert server.keep(BinaryClient(server.port, version=7)).version == 1
    refused = server.keep(BinaryClient(server.port, version=0))
    assert refused.version == 0 and refused.stream.read() == b""


@pytest.mark.parametrize("hello", [b"\xb5XYZ\1\0\0\0", b"\xb5HS"])
def test_a_wrong_or_short_hello_is_answered_with_version_zero(server, hello):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(hello)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == HELLO + bytes(4)


def test_values_keep_their_types(server):
    call = server.binary()
    call("BOARD.DEFINE", "b", "SCALE", 2)
    assert call("BOARD.RECORD", "b", b"\0\xff", "METRICS", "score", Decimal("1.250")) == Decimal("1.25")
    assert call("BOARD.RECORD", "b", b"\0\xff", "METRICS", "score", -3) == Decimal("-1.75")
    assert call("BOARD.TOP", "b", 1) == [[1, "\0\udcff", Decimal("-1.75")]]
    assert call("ZINCRBY", "z", 0.1, "m") == 0.1
    assert call("TODO.DEFINE", "k", "TTL", 1500) == "OK"
    todo = call("TODO.ADD", "u", "k", "r", "START", 4102444800000, "DATA", "x" * 4096)
    assert (todo["due"], todo["data"]) == (4102444801500, "x" * 4096)
    for refused in [("BOARD.RECORD", "b", "m", "METRICS", "score", 0.5), ("BOARD.RANK", "b", 42)]:
        assert call(*refused).word == "INVALID"
    assert call("ZADD", "z", float("nan"), "m") == Refusal("ERR", "value is not a valid float")


def test_ids_are_echoed_and_a_request_may_come_a_byte_at_a_time(server):
    client = server.binary()
    by_name = frame(0xFFFFFFFF, 0, encode_value("eChO") + b"\x82hi")
    for byte in by_name + frame(7, OPCODES["SELECT"], b"\x40"):
        client.socket.sendall(bytes([byte]))
    assert [client.reply(), client.reply()] == [(0xFFFFFFFF, "hi"), (7, "OK")]


@pytest.mark.parametrize("opcode, body, word", [
    (0x7777, b"", "ERR"),
    (0, b"", "INVALID"),
    (0, b"\x41", "INVALID"),
    (ECHO, b"\x85abc", "INVALID"),
    (ECHO, b"\x02\xff\xff\xff\xffabc", "INVALID"),
    (ECHO, b"\x02\x01", "INVALID"),
    (ECHO, b"\x01\0\0\0", "INVALID"),
    (ECHO, b"\x04" + bytes(8) + b"\x13", "INVALID"),
    (ECHO, b"\x05\0\0\0\0", "INVALID"),
    (ECHO, b"\x00", "INVALID"),
    (ECHO, b"\x3f", "INVALID"),
    pytest.param(ECHO, b"\x40" * 262145, "TOO_LARGE", id="too many values"),
])
def test_a_malformed_frame_gets_an_error_and_the_connection_lives(server, opcode, body, word):
    client = server.binary()
    client.socket.sendall(frame(9, opcode, body))
    request_id, refusal = client.reply()
    assert (request_id, refusal.word) == (9, word)
    assert client("PING") == "PONG"


@pytest.mark.parametrize("data, word", [
    pytest.param(struct.pack("<I", 5) + bytes(5), "INVALID", id="too short for a header"),
    pytest.param(struct.pack("<I", 0xFFFFFFFF), "TOO_LARGE", id="a huge length alone"),
    pytest.param(frame(1, ECHO, encode_value(bytes(LIMIT - 14))), "TOO_LARGE", id="a byte too many"),
    pytest.param(frame(1, ECHO, encode_value(bytes(5 * LIMIT))), "TOO_LARGE", id="far too many"),
    pytest.param(frame(1, ECHO, b"\x85hello")[:-2], "INVALID", id="truncated"),
    pytest.param(b"\x10", "INVALID", id="truncated in its length"),
])
def test_a_broken_stream_gets_its_replies_then_an_error_and_the_server_lives(server, data, word):
    client = server.binary()
    client.send(("ZADD", "z", 1, "m"))
    client.socket.sendall(data)
    client.socket.shutdown(socket.SHUT_WR)
    assert client.receive() == 1
    assert client.reply()[1].word == word
    assert client.stream.read() == b""
    assert server.binary()("ZREVRANK", "z", "m") == 0


def test_random_requests_each_get_one_reply(start, rng):
    server = start("--clock", "manual")
    client = server.binary()
    syntaxes = [fields["syntax"] for fields in client("COMMAND", "DOCS").values()]
    words = sorted({word.strip("[].,") for syntax in syntaxes for word in syntax.replace("|", " ").split()})
    numbers = [0, 1, 2, 5, -1, 2**31, 2**63 - 1, -2**63, "1ms", "36500d", "0.5", "1e400", "", 1e308]
    waiting = {"BZPOPMIN", "BZPOPMAX", "BZMPOP", "WAIT"}  # with a timeout of 0, these rightly never reply
    opcodes = [code for name, code in OPCODES.items() if name not in {"QUIT", *waiting}]
    client.pipeline([("BOARD.DEFINE", "a"), ("TODO.DEFINE", "a"),
                     ("COUPON.DEFINE", "a", "STOCK", 9, "AMOUNT", 1)])
    for _ in range(100):
        frames = []
        for request_id in range(200):
            values = ["a"] * rng.randrange(4) + [
                rng.choice(rng.choice([words, numbers, numbers])) for _ in range(rng.randrange(5))]
            body = bytearray(b"".join(encode_value(v) for v in values if v != "BLOCK"))
            if body and rng.random() < 0.1:
                body[rng.randrange(len(body))] = rng.randrange(256)
            frames.append(frame(request_id, rng.choice(opcodes), body))
        client.socket.sendall(b"".join(frames))
        assert [client.reply()[0] for _ in frames] == list(range(200))
