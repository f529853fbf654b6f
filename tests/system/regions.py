"""A sharded cluster with a far region, whose links can be cut one by one."""
import contextlib
from base64 import b64encode

from binary_client import Refusal
from clients import accepted
from nodes import PROXY_HOST, Network, Node
from servers import eventually, hotshelf
from shards import Shard, Shards


class Regions(Shards):
    """Each shard has a leader, and a remote follower in `far`. One etcd serves both regions, under two names."""

    def __init__(self, directory, *flags, login=None, tls=None):
        super().__init__(directory, "--lease", "60s", *flags, login=login, tls=tls)
        self.network = Network()
        self.callback(self.network.finish)
        etcd = self.etcd.members[0]
        self.flags = ("--etcd", f"http://{PROXY_HOST}:{self.network.proxy(etcd.port)}", *self.flags[2:])
        self.far_flags = "--etcd", etcd.url, "--cluster", "shop-far", *flags
        self.far = {}

    def far_node(self, name, shard, *flags):
        node = Node(self.dir / name, *self.far_flags, "--shard", shard, *flags)
        node.login, node.tls = self.login, self.tls
        self.callback(node.finish)
        return node

    def remote(self, name, shard):
        """Started. `cut` with that name holds up its link."""
        port = self.network.proxy(self[shard].leader().relay_port, name)
        return self.far_node(name, shard, "--remote", "--follow", f"{PROXY_HOST}:{port}").start()

    def start(self, names="ab"):
        super().start(names)
        self.far = {name: self.remote(f"far-{name}", name) for name in names}
        self.await_copies(*names)
        eventually(lambda: all(self.far_slots(node) == {name: self[name].entry()["slots"] for name in names}
                               for node in self.far.values()))
        return self

    @staticmethod
    def far_slots(node):
        reply = node("CLUSTER", "MAP")
        return isinstance(reply, Refusal) or {entry["name"]: entry["slots"] for entry in reply["shards"]}

    def await_copies(self, *names):
        """Until those shards' copies have all that their leaders had when this was called."""
        for name in names:
            batch = int(self[name].leader()["master_repl_offset"])
            eventually(lambda name=name, batch=batch: self.far[name]["stale"] == "0"
                       and self.far[name]("REGION.PROMOTE")["last_batch"] >= batch)

    def cut(self, *names):
        self.await_copies(*names)
        self.network.cut_off |= {f"far-{name}" for name in names}

    def mend(self):
        self.network.cut_off = set()

    def await_stage(self, name, stage):
        eventually(lambda: (self[name]("SHARD.INFO")["move"] or {}).get("stage") == stage)

    @contextlib.contextmanager
    def undecided(self, first, last, source, target):
        """Meanwhile, the source is frozen and has heard the target confirm, but its write of the map is held up."""
        self.network.held.add(b64encode(b"/hotshelf/shop/map"))
        accepted(self[source]("SHARD.MOVE", first, last, target))
        assert self.network.is_holding.wait(60)
        yield
        self.network.held.clear()

    def lose_leaders(self):
        self.network.cut_off |= {f"far-{name}" for name in self.far}
        for node in self.nodes():
            node.kill()
        eventually(lambda: all(node["master_link_status"] != "up" for node in self.far.values()))

    def promote(self, *flags):
        return hotshelf("cluster", "promote", *flags, "--port", self.far["a"].port)

    def lead_from_far(self, *names, with_followers=False):
        """Restarts promoted nodes as the leaders of those shards."""
        for name in names:
            node = self.far[name]
            node.stop()
            node.start(*self.far_flags, "--shard", name, *(() if with_followers else ("--ack", "disk")))
            eventually(lambda node=node: node["role"] == "master")
            followers = [self.far_node(f"follower-{name}", name).start()] if with_followers else []
            self.each[name] = Shard(name, [node, *followers])
        for name in names:
            self[name].leader()
