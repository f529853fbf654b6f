"""A sharded cluster of real processes on loopback, and the least client that can follow its redirects."""
import binascii
import contextlib
import itertools

from binary_client import Refusal, to_bytes
from clients import accepted
from nodes import Etcd, Node, word_of
from servers import eventually

SLOTS = 16384


def slot_of(key):
    key = to_bytes(key)
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if tag and closed else key, 0) % SLOTS


def keys_in(slots, prefix="u"):
    """Endless, and all different."""
    return (key for key in (f"{prefix}{number}" for number in itertools.count()) if slot_of(key) in slots)


class Shard:
    def __init__(self, name, nodes):
        self.name, self.nodes = name, nodes

    def running(self):
        return [node for node in self.nodes if node.process]

    def leader(self):
        """Once it serves, and can take writes."""
        def serves(node):
            info = node("INFO")
            return "role:master" in info and "shard_withheld:\r" in info and (
                len(self.nodes) == 1 or ("state=online" in info and "cluster_listed_follower:0\r" not in info))
        return eventually(lambda: next(filter(serves, self.running()), None))

    def follower(self):
        leader = self.leader()
        return next(node for node in self.running() if node is not leader)

    def entry(self):
        """In the map, as its leader has that."""
        return next(entry for entry in self.leader()("CLUSTER", "MAP")["shards"] if entry["name"] == self.name)

    def slots(self):
        ends = self.entry()["slots"]
        return {slot for first, last in zip(ends[::2], ends[1::2]) for slot in range(first, last + 1)}

    def keys(self, prefix="u"):
        return keys_in(self.slots(), prefix)

    def __call__(self, *command):
        return self.leader()(*command)


class Shards(contextlib.ExitStack):
    """One etcd, and the shards that add() starts. `shards["a"]` is one of them, and the first has the catalog."""

    def __init__(self, directory, *flags, followers=0, login=None, tls=None):
        super().__init__()
        self.dir, self.followers, self.login, self.tls = directory, followers, login, tls
        self.etcd = Etcd(directory / "etcd", 1, ["etcd", "--heartbeat-interval", "10", "--election-timeout", "100"])
        self.callback(self.etcd.start().finish)
        self.flags = ("--etcd", self.etcd.members[0].url, "--cluster", "shop",
                      *(() if followers else ("--ack", "disk")), *flags)
        self.each = {}

    def __getitem__(self, name):
        return self.each[name]

    def __iter__(self):
        return iter(self.each.values())

    def node(self, shard, name, *flags):
        """Not yet started. Its data directory has that name."""
        node = Node(self.dir / name, *self.flags, "--shard", shard, *flags)
        node.login, node.tls = self.login, self.tls
        self.callback(node.finish)
        return node

    def add(self, *names):
        for name in names:
            self.each[name] = Shard(name, [self.node(name, f"{name}{number}").start()
                                           for number in range(1 + self.followers)])
            if len(self.each) == 1:
                self[name].leader()
        for name in names:
            self[name].leader()
        return self

    def start(self, names="abc"):
        """With the slots shared out evenly, in that order."""
        self.add(*names)
        for number, name in enumerate(names[1:], 1):
            self.move(SLOTS * number // len(names), SLOTS * (number + 1) // len(names) - 1, names[0], name)
        return self.await_maps()

    def move(self, first, last, source, target):
        """Until the source has deleted its copy. Returns its SHARD.INFO's last move."""
        accepted(self[source]("SHARD.MOVE", first, last, target))
        info = eventually(lambda: (info := self[source]("SHARD.INFO"))["move"] is None and info)
        assert info["last_move"]["moved"], info
        return info["last_move"]

    def nodes(self):
        return [node for shard in self for node in shard.running()]

    def await_maps(self):
        """Until all running nodes serve, have the same map, and that has a leader for each running shard."""
        def agree():
            maps = [node("CLUSTER", "MAP") for node in self.nodes()]
            leaders = {shard.name: f"127.0.0.1:{shard.leader().port}" for shard in self if shard.running()}
            return all(each == maps[0] and not isinstance(each, Refusal) for each in maps) and leaders.items() <= {
                entry["name"]: entry["leader"] for entry in maps[0]["shards"]}.items() and not any(
                node["shard_withheld"] for node in self.nodes())
        eventually(agree)
        return self

    def client(self):
        return self.enter_context(contextlib.closing(RoutingClient(self)))


class RoutingClient:
    """It repeats a command only after MOVED."""

    def __init__(self, shards):
        self.shards, self.connections, self.ports = shards, {}, {}
        self.first_port = shards.nodes()[0].port
        self.key_at = {row[0].upper(): row[3] or -1 for row in shards.nodes()[0]("COMMAND")}

    def close(self):
        for connection in self.connections.values():
            connection.close()
        self.connections.clear()

    def connection(self, port):
        if port not in self.connections:
            self.connections[port] = next(node for node in self.shards.nodes() if node.port == port).connect()
        return self.connections[port]

    def pipeline(self, commands):
        replies, left = {}, range(len(commands))
        slots = [slot_of(command[self.key_at[command[0]]]) for command in commands]
        while left:
            by_port = {}
            for index in left:
                by_port.setdefault(self.ports.get(slots[index], self.first_port), []).append(index)
            for port, indexes in by_port.items():
                for at in range(0, len(indexes), 1000):
                    some = indexes[at:at + 1000]
                    replies |= zip(some, self.connection(port).pipeline([commands[index] for index in some]))
            left = [index for index in left if word_of(replies[index]) == "MOVED"]
            for index in left:
                self.ports[slots[index]] = int(replies[index].message.rpartition(":")[2])
        return [replies[index] for index in range(len(commands))]

    def __call__(self, *command):
        return self.pipeline([command])[0]
