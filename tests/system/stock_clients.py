"""Stock Redis clients, set up by the code in docs/examples, and a cluster that watches what they send.

Each runs in a driver from tests/clients. A driver prints "ready" once it is connected. It then takes lines of
"leader" or "follower" and a command, sends each once by that route, and prints "ok" or the error.
"""
import collections
import contextlib
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import threading

from nodes import PROXY_HOST, Cluster, Etcd, Network, Node
from servers import PROJECT, TOOLS, die_with_parent, eventually

EXAMPLES = PROJECT / "docs" / "examples" / "cluster"
SHARDED_EXAMPLES = EXAMPLES.with_name("sharded")
DRIVERS = PROJECT / "tests" / "clients"
NAMES = ["jedis", "lettuce", "redisson", "go-redis", "redis-py", "ioredis", "node-redis"]
SHARDED_NAMES = [f"sharded-{name}" for name in ("jedis", "lettuce", "go-redis", "redis-py", "ioredis")]
READERS = [name for name in NAMES if name != "jedis"]
REQUEST = re.compile(r"(BOARD.RECORD|TODO.GATE)\s+\$\d+\s+by:(\S+)")


def build_drivers(directory):
    """Returns each client's command line."""
    jars = TOOLS / "java" / "*"
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-cp", jars, "-d", directory, DRIVERS / "Driver.java",
                    *EXAMPLES.glob("*.java"), *SHARDED_EXAMPLES.glob("*.java")], check=True)
    subprocess.run(["go", "build", "-o", directory / "driver"], cwd=DRIVERS, check=True)
    for path in [DRIVERS / "driver.mjs", *EXAMPLES.glob("*.mjs"), *SHARDED_EXAMPLES.glob("*.mjs")]:
        shutil.copy(path, directory)
    (directory / "node_modules").symlink_to(TOOLS / "node_modules")
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{directory}:{jars}", "Driver"]
    node, go = ["node", directory / "driver.mjs"], [directory / "driver"]
    python = ["env", f"PYTHONPATH={TOOLS / 'python'}:{EXAMPLES}:{SHARDED_EXAMPLES}", sys.executable, "-B",
              DRIVERS / "driver.py"]
    others = {"ioredis": node, "node-redis": node, "go-redis": go, "redis-py": python}
    return {name: [*others.get(name.removeprefix("sharded-"), java), name]
            for name in [*NAMES, "lettuce-by-info", *SHARDED_NAMES]}


class Driver:
    def __init__(self, name, words, log):
        self.name, self.words, self.log = name, words, log
        self.process = None
        self.writes = 0
        self.acknowledged = set()

    def start(self):
        """On a busy machine a client's first connection may time out, and its program is then run again."""
        for _ in range(3):
            self.stop()
            with self.log.open("a") as log:
                self.process = subprocess.Popen(self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
                                                text=True, preexec_fn=die_with_parent)
            if self.receive() == "ready":
                return self
        raise AssertionError(f"{self.name} cannot connect")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process.stdout.close()
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.close()

    def finish(self):
        self.stop()
        lines = [line[:300] for line in self.log.read_text().splitlines() if not line.startswith("\t")]
        print(f"--- {self.name}", *lines[-20:], sep="\n")

    def receive(self):
        assert select.select([self.process.stdout], [], [], 60)[0], f"{self.name} hangs"
        return self.process.stdout.readline().strip()

    def __call__(self, *words):
        """Whether it succeeded."""
        print(*words, file=self.process.stdin, flush=True)
        outcome = self.receive()
        assert outcome, f"{self.name} has exited"
        if outcome != "ok":
            with self.log.open("a") as log:
                print(*words, "->", outcome, file=log)
        return outcome == "ok"

    def write(self):
        """Each write has a member of its own, whose score counts how often it was applied."""
        self.writes += 1
        is_acknowledged = self("leader", "BOARD.RECORD", f"by:{self.name}", self.writes, "METRICS", "score", 1)
        if is_acknowledged:
            self.acknowledged.add(str(self.writes))
        return is_acknowledged

    def read(self):
        return self("follower", "TODO.GATE", f"by:{self.name}", "drive")


class Front:
    """A proxy on the address that a node advertises to clients. It counts their reads, and can lose replies."""

    def __init__(self, port):
        self.port = port
        self.reads = collections.Counter()  # by client
        self.after_write = None  # or what to do in place of passing on its reply: "hang up" or "fall silent"
        self.unanswered = set()  # the clients to which that has been done
        self.listener = None

    def open(self):
        self.listener = socket.create_server((PROXY_HOST, self.port))
        threading.Thread(target=self.accept, args=[self.listener], daemon=True).start()

    def close(self):
        """Connections are then refused, as by a node that is down."""
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)

    def accept(self, listener):
        with listener, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.carry, args=[listener.accept()[0]], daemon=True).start()

    def carry(self, near):
        fault = writer = None
        with near, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                if source is near:
                    for command, client in REQUEST.findall(os.fsdecode(data)):
                        if command == "TODO.GATE":
                            self.reads[client] += 1
                        elif not fault:
                            fault, writer = self.after_write, client
                    far.sendall(data)
                elif not fault:
                    near.sendall(data)
                else:
                    self.unanswered.add(writer)
                    if fault == "hang up":
                        return


class WatchedCluster(Cluster):
    """Clients reach each node through its front. Cutting a follower off parts it from its leader alone."""

    def __init__(self, directory, *flags, etcd_members=1):
        contextlib.ExitStack.__init__(self)
        self.etcd = Etcd(directory / "etcd", etcd_members, ["etcd"]).start()
        self.callback(self.etcd.finish)
        self.network = Network()
        self.callback(self.network.finish)
        urls = ",".join(member.url for member in self.etcd.members)
        flags = "--etcd", urls, "--cluster", "shop", "--advertise", PROXY_HOST, *flags
        self.nodes = [Node(directory / name, *flags) for name in "abc"]
        self.fronts = {node: Front(node.port) for node in self.nodes}
        for node, front in self.fronts.items():
            self.network.proxy(node.relay_port, own_port=node.relay_port)
            front.open()
            self.callback(front.close)

    def kill(self, node):
        self.fronts[node].close()
        node.kill()

    def revive(self, node):
        node.start()
        self.fronts[node].open()

    def keep_loading(self, follower):
        """Restarts it blank, and cut off."""
        self.kill(follower)
        shutil.rmtree(follower.dir)
        self.network.cut_off.add(follower.port)
        self.revive(follower)

    def await_flags(self, wanted):
        """Until every running node lists exactly these followers, with these flags."""
        def is_agreed(node):
            rows = node("SENTINEL", "REPLICAS", "shop")
            return isinstance(rows, list) and sorted((int(row["port"]), row["flags"]) for row in rows) == sorted(
                (follower.port, flags) for follower, flags in wanted.items())
        eventually(lambda: all(map(is_agreed, self.others())))
