"""A client of the binary protocol, written from docs/protocol.md and nothing else.

It even takes its opcodes from the table on that page.
"""
import re
import socket
import struct
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "protocol.md"
OPCODES = {name: int(code, 16)
           for code, name in re.findall(r"`(0x[0-9a-f]{4})` ([A-Z.]+)", PAGE.read_text())}
HELLO = b"\xb5HSP"


@dataclass
class Refusal:
    word: str
    message: str

    @staticmethod
    def of(text):
        return Refusal(*text.split(" ", 1))


def to_text(data):
    return data.decode(errors="surrogateescape")


def to_bytes(word):
    return word if isinstance(word, bytes) else str(word).encode(errors="surrogateescape")


def encode_value(value):
    if isinstance(value, int):
        return struct.pack("<Bq", 0x01, value)
    if isinstance(value, float):
        return struct.pack("<Bd", 0x03, value)
    if isinstance(value, Decimal):
        scale = max(-value.as_tuple().exponent, 0)
        return struct.pack("<BqB", 0x04, int(value.scaleb(scale)), scale)
    data = to_bytes(value)
    return struct.pack("<BI", 0x02, len(data)) + data


def frame(request_id, opcode, body):
    return struct.pack("<IIH", 6 + len(body), request_id, opcode) + body


def connect(port, tls=None):
    """`tls` is an ssl.SSLContext."""
    plain = socket.create_connection(("127.0.0.1", port), timeout=60)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return tls.wrap_socket(plain, server_hostname="127.0.0.1") if tls else plain


class BinaryClient:
    def __init__(self, port, version=1, tls=None):
        self.socket = connect(port, tls)
        self.stream = self.socket.makefile("rb")
        self.sent = self.received = self.taken = 0
        self.socket.sendall(HELLO + struct.pack("<I", version))
        assert self.take(4) == HELLO
        (self.version,) = self.unpack("<I")

    def close(self):
        self.stream.close()
        self.socket.close()

    def take(self, size):
        data = self.stream.read(size)
        if len(data) < size:
            raise ConnectionError("the server closed the connection")
        self.taken += size
        return data

    def unpack(self, layout):
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def value(self):
        (tag,) = self.unpack("B")
        if tag >= 0x80:
            return to_text(self.take(tag - 0x80))
        if tag >= 0x40:
            return tag - 0x40
        if tag == 0x00:
            return None
        if tag in (0x01, 0x03):
            return self.unpack("<q" if tag == 0x01 else "<d")[0]
        if tag == 0x04:
            units, scale = self.unpack("<qB")
            return Decimal(units).scaleb(-scale)
        (count,) = self.unpack("<I")
        if tag == 0x05:
            return [self.value() for _ in range(count)]
        if tag == 0x06:
            return dict((self.value(), self.value()) for _ in range(count))
        return {0x02: str, 0x07: Refusal.of}[tag](to_text(self.take(count)))

    def reply(self):
        """Returns the next reply's request id and value."""
        (length,) = self.unpack("<I")
        end = self.taken + length
        reply = self.unpack("<I")[0], self.value()
        assert self.taken == end
        return reply

    def send(self, *commands):
        frames = []
        for name, *args in commands:
            opcode = OPCODES.get(name.upper(), 0)
            self.sent += 1
            body = b"".join(map(encode_value, args if opcode else [name, *args]))
            frames.append(frame(self.sent, opcode, body))
        self.socket.sendall(b"".join(frames))

    def receive(self):
        self.received += 1
        request_id, value = self.reply()
        assert request_id == self.received
        return value

    def pipeline(self, commands):
        self.send(*commands)
        return [self.receive() for _ in commands]

    def __call__(self, *command):
        return self.pipeline([command])[0]
