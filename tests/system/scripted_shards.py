"""Stand-ins for the leaders of shards, whose replies a test scripts, for races that real nodes rarely show."""
import binascii
import contextlib
import itertools
import socket
import struct
import threading

from binary_client import HELLO, OPCODES, BinaryClient, Refusal, encode_value, to_bytes

NAMES = {code: name for name, code in OPCODES.items()}
HANG_UP = object()  # a script's reply, for a command that has run but whose reply is lost
SLOTS = 16384


def slot_of(key):
    return binascii.crc_hqx(key.encode(), 0) % SLOTS


def encode(value):
    if value is None:
        return b"\0"
    if isinstance(value, Refusal):
        return b"\7" + encode_value(to_bytes(f"{value.word} {value.message}"))[1:]
    if isinstance(value, dict):
        return struct.pack("<BI", 6, len(value)) + b"".join(map(encode, itertools.chain(*value.items())))
    if isinstance(value, list):
        return struct.pack("<BI", 5, len(value)) + b"".join(map(encode, value))
    return encode_value(value)


class Peer(BinaryClient):
    """The server's end of a connection."""

    def __init__(self, connection):
        self.socket, self.stream, self.taken = connection, connection.makefile("rb"), 0
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def requests(self):
        self.socket.sendall(HELLO + self.take(8)[4:])
        while True:
            length, request_id, opcode = self.unpack("<IIH")
            end, words = self.taken + length - 6, [NAMES[opcode]] if opcode else []
            while self.taken < end:
                words.append(self.value())
            yield request_id, words


class ScriptedShard:
    """Its `script` gets each command's words, but for those by which a client finds its way."""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.slots = []
        self.script = lambda *words: "OK"
        self.heard = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with self.listener, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True).start()

    def serve(self, connection):
        with contextlib.closing(Peer(connection)) as peer, contextlib.suppress(OSError):
            for request_id, words in peer.requests():
                with self.cluster.lock:
                    reply = self.answer(words)
                if reply is HANG_UP:
                    return
                body = encode(reply)
                connection.sendall(struct.pack("<II", 4 + len(body), request_id) + body)

    def answer(self, words):
        if words[0] in ("INFO", "PING"):
            return "# Replication\r\nrole:master\r\nepoch:1\r\ncluster_enabled:1\r\n"
        if words[0] == "CLUSTER":
            return self.cluster.map()
        self.heard.append(" ".join(map(str, words)))
        return self.script(*words)

    def moved(self, key):
        """The refusal by which another shard names this one."""
        return Refusal("MOVED", f"{slot_of(key)} {self.address}")

    def keys(self):
        first, last = self.slots
        return (key for number in itertools.count() if first <= slot_of(key := f"k{number}") <= last)

    def close(self):
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)


class ScriptedCluster:
    """Shards with equal shares. The first has the catalog."""

    def __init__(self, names):
        self.lock = threading.Lock()
        self.version = 1
        self.shards = [ScriptedShard(self, name) for name in names]
        for number, shard in enumerate(self.shards):
            shard.slots = [SLOTS * number // len(names), SLOTS * (number + 1) // len(names) - 1]

    def map(self):
        return {"version": self.version, "catalog": self.shards[0].name,
                "shards": [{"name": shard.name, "number": number, "drained": 0, "slots": shard.slots,
                            "leader": shard.address, "nodes": [shard.address]}
                           for number, shard in enumerate(self.shards)]}

    def close(self):
        for shard in self.shards:
            shard.close()


def in_turn(*replies):
    """A script that gives these replies, and then the last again and again."""
    left = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda *words: next(left)
