"""libhotshelf-client, loaded into this process."""
import re
import shlex
import subprocess
from ctypes import CDLL, POINTER, Structure, Union, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint8
from ctypes import c_uint16, c_uint64, c_void_p, cast, string_at

import pytest
from servers import BUILD, IS_SANITIZED, PROJECT, eventually, hotshelf

LIBRARY = BUILD / "libhotshelf-client.so"
pytestmark = [pytest.mark.heavy, pytest.mark.skipif(IS_SANITIZED, reason="Python lacks the sanitizer's runtime")]
NULL, INTEGER, BYTES, REAL, DECIMAL, LIST, MAP, ERROR = range(8)
LOCAL_READS = 0


class Span(Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Decimal(Structure):
    _fields_ = [("units", c_int64), ("scale", c_uint8)]


class Content(Union):
    _fields_ = [("integer", c_int64), ("real", c_double), ("decimal", Decimal), ("span", Span)]


class Value(Structure):
    _fields_ = [("type", c_int), ("content", Content)]

    def plain(self):
        content = self.content
        if self.type in (LIST, MAP):
            items = cast(content.span.data, POINTER(Value))
            return [items[i].plain() for i in range(content.span.size * (2 if self.type == MAP else 1))]
        if self.type in (BYTES, ERROR):
            return "!" * (self.type == ERROR) + string_at(content.span.data, content.span.size).decode()
        return {NULL: None, INTEGER: content.integer, REAL: content.real,
                DECIMAL: (content.decimal.units, content.decimal.scale)}[self.type]


class Handle:
    def __init__(self, way, *arguments):
        self.library, self.handle = CDLL(LIBRARY), c_void_p()
        self.library.hotshelf_count.restype = c_uint64
        assert getattr(self.library, f"hotshelf_{way}")(byref(self.handle), *arguments, None) == 0

    def __call__(self, name, *words):
        texts = [str(word).encode() for word in words]
        values = (Value * len(texts))(*(Value(BYTES, Content(span=Span(cast(c_char_p(text), c_void_p), len(text))))
                                        for text in texts))
        reply = POINTER(Value)()
        assert self.library.hotshelf_call(self.handle, name.encode(), values, c_size_t(len(texts)), byref(reply)) >= 0
        return reply.contents.plain()

    def local_reads(self):
        return self.library.hotshelf_count(self.handle, LOCAL_READS)

    def close(self):
        self.library.hotshelf_close(self.handle)


@pytest.fixture
def handles(server):
    return (server.keep(Handle("attach", bytes(server.dir))),
            server.keep(Handle("connect", b"127.0.0.1", c_uint16(server.port))))


def test_it_needs_only_openssl_and_the_c_library_and_exports_all_but_the_server():
    needed = re.findall(r"NEEDED +(\S+?)\.so", subprocess.check_output(["objdump", "-p", LIBRARY], text=True))
    assert {name for name in needed if not name.startswith("ld-linux")} - {"libm"} == {"libc", "libssl", "libcrypto"}
    declared = re.findall(r"^HOTSHELF_API [^(]*?(\w+)\(", (PROJECT / "engine/include/hotshelf.h").read_text(), re.M)
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    assert set(declared) ^ set(re.findall(r"^\w+ [^A] (\w+)", symbols, re.M)) == {"hotshelf_open"}


def test_it_answers_every_read_itself_and_as_the_server_does(server, handles):
    attached, connected = handles
    reads = {row[0].upper() for row in server.resp()("COMMAND") if "readonly" in row[2]}
    manual = hotshelf("help", "--markdown").stdout.partition("## The connection group")[0]
    examples = [shlex.split(line) for line in re.findall(r"^Example:\n\n```\n(.+)\n```", manual, re.M)]
    for words in [*examples, ["TIME"], *(["EVENTS.READ", topic, "AFTER", 0] for topic in ("todo", "coupon"))]:
        if "BLOCK" in words:
            del words[words.index("BLOCK"):words.index("BLOCK") + 2]
        before = attached.local_reads()
        reply = attached(*words)
        assert attached.local_reads() - before == (words[0] in reads), words
        if words[0] == "TIME":  # which moves on between the two calls
            assert list(map(int, reply)) <= list(map(int, connected("TIME")))
        elif words[0] == "MIRROR.INFO":  # which has the time too
            eventually(lambda words=words: attached(*words) == connected(*words))
        elif words[0] in reads:
            assert reply == connected(*words), words
    assert reads <= {words[0] for words in examples} | {"TIME"} and len(reply) > 3


def test_the_server_reads_the_dates_in_its_writes_and_its_transactions_stay_whole(handles):
    attached, connected = handles
    assert attached("TODO.DEFINE", "k") == "OK"
    assert attached("TODO.ADD", "u", "k", "r", "DUE", "soon").startswith("!INVALID")
    assert 1893456000000 in attached("TODO.ADD", "u", "k", "r", "DUE", "2030-01-01T00:00:00Z")
    assert [attached("multi"), attached("ZADD", "z", 1.5, "a"), attached("ZSCORE", "z", "a")] == ["OK", *["QUEUED"] * 2]
    assert attached("exec") == [1, 1.5] and attached("PING") == "PONG"
    assert "'\\xc3\\xa9'" in attached("BOARD.INFO", "é") and "'é'" in connected("BOARD.INFO", "é")
