"""Three replicated shards and an etcd, each process on a host of its own: see namespaces.py."""
import contextlib
import re
import socket

from binary_client import Refusal
from clients import RespClient, accepted
from namespaces import Bridge
from nodes import Etcd, Node
from servers import eventually
from shards import SLOTS


class Connection(RespClient):
    def __init__(self, address, timeout_s):
        host, _, port = address.partition(":")
        self.socket = socket.create_connection((host, port), min(timeout_s, 1))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.settimeout(timeout_s)
        self.stream = self.socket.makefile("rb")
        try:
            accepted(self("HELLO", 3))
        except OSError:
            self.close()
            raise


class BridgedNode(Node):
    def __init__(self, directory, host, shard, *flags):
        super().__init__(directory, "--bind", host.ip, "--plaintext", "--open-to-anyone", "--shard", shard, *flags)
        self.host, self.shard, self.name = host, shard, directory.name
        self.client_address = f"{host.ip}:{self.port}"
        self.is_frozen = False

    def command(self):
        return [*self.host.wrapper, *super().command()]

    def connect(self, timeout_s=60):
        return Connection(self.client_address, timeout_s)

    def ask(self, *command):
        """None if it refuses, or is not quick to answer."""
        if self.process and not self.is_frozen:
            with contextlib.suppress(OSError), contextlib.closing(self.connect(timeout_s=0.5)) as connection:
                reply = connection(*command)
                return None if isinstance(reply, Refusal) else reply
        return None

    def freeze(self):
        super().freeze()
        self.is_frozen = True

    def thaw(self):
        super().thaw()
        self.is_frozen = False

    def describe(self):
        fields = re.findall(r"\n((?:role|shard_|cluster_|master_link|slave\d|position)[^\r]*)", self.ask("INFO") or "")
        notices = "".join(self.said().splitlines(keepends=True)[-12:])
        return f"--- {self.name} at {self.client_address}: {fields} {self.ask('SHARD.INFO')}\n{notices}"


def ranges_of(entry):
    return list(zip(entry["slots"][::2], entry["slots"][1::2]))


class BridgedShards(contextlib.ExitStack):
    names = "abc"  # the first has the catalog

    def __init__(self, directory):
        super().__init__()
        self.bridge = self.enter_context(Bridge())
        self.etcd_host = self.bridge.add_host()
        self.etcd = Etcd(directory / "etcd", 1, [*self.etcd_host.wrapper, "etcd"])
        member = self.etcd.members[0]
        member.url = f"http://{self.etcd_host.ip}:{member.port}"
        flags = "--etcd", member.url, "--cluster", "shop", "--lease", "2s", "--checkpoint-after", "1M"
        self.nodes = [BridgedNode(directory / f"{name}{number}", self.bridge.add_host(), name, *flags,
                                  "--threads", 1 + number % 2) for name in self.names for number in range(3)]

    def start(self):
        """With the slots shared out evenly."""
        self.callback(self.etcd.start().finish)
        for name in self.names:
            for node in self.nodes_of(name):
                node.start()
            eventually(lambda name=name: self.is_whole(name))
        for number, name in enumerate(self.names[1:], 1):
            accepted(self.leader("a")("SHARD.MOVE", SLOTS * number // 3, SLOTS * (number + 1) // 3 - 1, name))
            self.await_rest()

    def nodes_of(self, name):
        return [node for node in self.nodes if node.shard == name]

    def leader(self, name):
        """A node that says so, or None."""
        return next((node for node in self.nodes_of(name) if "role:master" in (node.ask("INFO") or "")), None)

    def is_whole(self, name):
        info = ((leader := self.leader(name)) and leader.ask("INFO")) or ""
        return info.count("state=online") == 2 and "shard_withheld:\r" in info and (
            "cluster_listed_follower:0\r" not in info)

    def await_rest(self):
        """Until every shard is whole, and has no move."""
        def rests(name):
            info = self.is_whole(name) and (leader := self.leader(name)) and leader.ask("SHARD.INFO")
            return info and info["move"] is None
        eventually(lambda: all(map(rests, self.names)))

    def dead(self):
        """Those that have ended by themselves."""
        return [node.name for node in self.nodes if node.process and node.process.poll() is not None]
