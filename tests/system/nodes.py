"""Servers that replicate, a real etcd, and proxies that can cut either off."""
import contextlib
import json
import re
import select
import signal
import socket
import struct
import subprocess
import threading
import urllib.request
from base64 import b64encode
from functools import partialmethod

from binary_client import Refusal
from clients import CallClient, RespClient
from servers import PROGRAM, TOOLS, ReservedPort, Server, die_with_parent, eventually, hotshelf

CURRENT_ETCD = TOOLS / "etcd-current"
PROXY_HOST = "127.0.0.2"
HELLO_MAGIC = b"\xb8HSR"
HELLO_SIZE, HELLO_PORT_AT = 552, 88
WELCOME_SIZE, WELCOME_SIZE_AT = 360, 32


class Node(Server):
    """A server with a relay. Its notices go to a file, since nobody reads them as they come."""
    login = None

    def __init__(self, directory, *flags):
        super().__init__(directory, *flags)
        self.reserved_relay = ReservedPort()
        self.relay_port = self.reserved_relay.number
        self.address = f"127.0.0.1:{self.relay_port}"
        self.output = directory.with_suffix(".log")

    def command(self):
        return [*super().command(), "--relay-port", self.relay_port]

    def said(self):
        return self.output.read_text()

    def start(self, *flags):
        self.flags = flags or self.flags
        with self.output.open("a") as output:
            starts = self.said().count("ready on")
            self.process = subprocess.Popen(list(map(str, self.command())), stderr=output, preexec_fn=die_with_parent)
        eventually(lambda: self.said().count("ready on") > starts or self.process.poll() is not None)
        assert self.process.poll() is None, self.said()
        return self

    def wait(self):
        status, self.process, self.notices = self.process.wait(60), None, self.said()
        return status

    def finish(self):
        print(f"--- {self.dir.name} on port {self.port}\n{self.said()[-6000:]}")
        for resource in [*self.clients, self.reserved, self.reserved_relay]:
            resource.close()
        if self.process:
            self.thaw()
            self.stop()
        assert "Sanitizer" not in self.said() and "runtime error" not in self.said()
        check = hotshelf("check", "--dir", self.dir, "--memory", "2G")
        assert check.returncode == 0 or "no log here" in check.stderr, check.stderr

    def __call__(self, *command):
        with contextlib.closing(self.connect()) as client:
            return client(*command)

    def connect(self, version=3):
        return RespClient(self.port, version, self.login, self.tls)

    def resp(self, version=3, login=None):
        return super().resp(version, login or self.login)

    def __getitem__(self, field):
        """One of INFO's, or None."""
        found = re.search(rf"^{field}:(.*)\r$", self("INFO"), re.M)
        return found and found[1]

    def position(self):
        return re.findall(r"^position\w*:(.*)\r$", self("INFO"), re.M)

    def await_following(self, leader):
        """Until it has all that the leader has, and the leader knows of it."""
        eventually(lambda: self["master_link_status"] == "up" and self["lag_ms"] != "-1"
                   and self.position() == leader.position()
                   and re.search(rf"port={self.port},state=online", leader("INFO")))
        return self

    def attached_early(self, *flags):
        """For a node that may not be able to answer yet."""
        return self.keep(CallClient(PROGRAM, "--attach", self.dir, *flags))

    def signal_and_await(self, number, words):
        before = self.said().count(words)
        self.process.send_signal(number)
        eventually(lambda: self.said().count(words) > before or self.process.poll() is not None)
        assert self.process.poll() is None, self.said()

    def await_error(self, words):
        eventually(lambda: words in (self["master_link_error"] or ""))

    def relay_pid(self):
        return int(eventually(lambda: self["relay_pid"].lstrip("0")))


class Lone(Node):
    """A server with no relay, whose notices can be read as they come."""
    wrapper = ()

    def command(self):
        return [*self.wrapper, *Server.command(self)]


def word_of(reply):
    return reply.word if isinstance(reply, Refusal) else None


def pair(node, *flags):
    leader = node("a", *flags)
    return leader, node("b", "--follow", leader.address, *flags).await_following(leader)


def digest_of(node):
    check = hotshelf("check", "--dir", node.dir, "--digest")
    assert check.returncode == 0, check.stderr
    return re.search(r"^digest (\w+)", check.stdout, re.M)[1]


def expect_same_data(leader, *followers):
    """Stops them all, and compares the digests of their files."""
    for follower in followers:
        follower.await_following(leader)
    for node in [leader, *followers]:  # a leader that stops sends the last of its log
        node.stop()
    assert len({digest_of(node) for node in [leader, *followers]}) == 1


class EtcdMember:
    def __init__(self, directory, tls):
        self.dir, self.tls = directory, tls
        self.ports = ReservedPort(), ReservedPort()
        self.port = self.ports[0].number
        self.url, self.peer_url = (f"{'https' if tls else 'http'}://127.0.0.1:{port.number}" for port in self.ports)
        self.words = []
        self.process = None

    def start(self):
        self.process = subprocess.Popen(
            [*self.words, "--name", self.dir.name, "--data-dir", self.dir, "--listen-client-urls", self.url,
             "--advertise-client-urls", self.url, "--listen-peer-urls", self.peer_url,
             "--initial-advertise-peer-urls", self.peer_url], stderr=subprocess.DEVNULL, preexec_fn=die_with_parent)
        return self

    def call(self, route, **request):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=self.tls))
        with opener.open(f"{self.url}/v3/{route}", json.dumps(request).encode(), timeout=10) as reply:
            return json.load(reply)

    def status(self):
        with contextlib.suppress(OSError):
            return self.call("maintenance/status")
        return {}

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def finish(self):
        self.kill()
        for port in self.ports:
            port.close()


class Etcd:
    """Its start, kill, freeze, thaw and finish are those of all its members."""

    def __init__(self, directory, size, words, tls=None):
        self.dir = directory
        self.members = [EtcdMember(directory / f"member{number}", tls) for number in range(size)]
        for member in self.members:
            member.words = [
                *words,
                "--initial-cluster",
                ",".join(f"{each.dir.name}={each.peer_url}" for each in self.members),
            ]

    def for_all(self, action):
        for member in self.members:
            action(member)
        return self

    start = partialmethod(for_all, EtcdMember.start)
    kill = partialmethod(for_all, EtcdMember.kill)
    freeze = partialmethod(for_all, EtcdMember.freeze)
    thaw = partialmethod(for_all, EtcdMember.thaw)
    finish = partialmethod(for_all, EtcdMember.finish)

    def on_prefix(self, route, prefix):
        end = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        return self.members[0].call(route, key=b64encode(prefix.encode()).decode(),
                                    range_end=b64encode(end.encode()).decode())

    def put(self, key, value):
        self.members[0].call("kv/put", key=b64encode(key.encode()).decode(), value=b64encode(value.encode()).decode())

    def delete(self, prefix):
        assert self.on_prefix("kv/deleterange", prefix)["deleted"]

    def count(self, prefix):
        return int(self.on_prefix("kv/range", prefix).get("count", 0))

    def leader(self):
        """Once all agree on it."""
        def agreed():
            statuses = [member.status() for member in self.members]
            ids = [status and status["header"]["member_id"] for status in statuses]
            leaders = {status.get("leader") for status in statuses}
            return all(ids) and len(leaders) == 1 and leaders <= set(ids) and self.members[ids.index(*leaders)]
        return eventually(agreed)

    def follower(self):
        return self.members[self.members.index(self.leader()) - 1]


class Network:
    """Proxies. While either end of a connection is cut off, its bytes are held, to arrive late."""

    def __init__(self):
        self.cut_off = set()  # of nodes' client ports; or ("etcd", port), to cut only that link
        self.held = set()  # of bytes; whatever has one of them is held too
        self.is_holding = threading.Event()  # once it has held something for that reason
        self.closed = threading.Event()
        self.threads, self.reserved = [], []

    def spawn(self, function, *args):
        thread = threading.Thread(target=function, args=args)
        thread.start()
        self.threads.append(thread)

    def proxy(self, port, *ends, own_port=0):
        """Leads from the port that it returns, on PROXY_HOST, to that one. A follower's hello names a further end."""
        self.reserved.append(ReservedPort())  # or it might be that of another test's node, whose proxy needs it
        listener = socket.create_server((PROXY_HOST, own_port or self.reserved[-1].number))
        self.spawn(self.accept, listener, port, ends)
        return listener.getsockname()[1]

    def accept(self, listener, port, ends):
        with listener:
            while not self.closed.is_set():
                if select.select([listener], [], [], 0.1)[0]:
                    self.spawn(self.carry, listener.accept()[0], port, set(ends))

    def carry(self, near, port, ends, first_reply_late_s=0):
        with near, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                end.settimeout(10)
            while not self.closed.is_set():
                for source in select.select([near, far], [], [], 0.1)[0]:
                    data = source.recv(1 << 16)
                    if data.startswith(HELLO_MAGIC) and source is near:
                        ends.add(struct.unpack_from("<H", data, HELLO_PORT_AT)[0])
                    if any(each in data for each in tuple(self.held)):
                        self.is_holding.set()
                    while (ends & self.cut_off or any(each in data for each in tuple(self.held))
                           ) and not self.closed.wait(0.01):
                        pass
                    if source is far and first_reply_late_s:
                        self.closed.wait(first_reply_late_s)
                        first_reply_late_s = 0
                    if not data:
                        return
                    (far if source is near else near).sendall(data)

    def finish(self):
        self.closed.set()
        for port in self.reserved:
            port.close()
        for thread in self.threads:
            thread.join()


class Cluster(contextlib.ExitStack):
    """Three nodes, which reach etcd and each other only through the network's proxies."""
    etcd_tls = None
    client_flags = ()

    def __init__(self, directory, *flags, etcd_members=1, etcd_program="etcd", etcd_flags=()):
        super().__init__()
        self.etcd = Etcd(directory / "etcd", etcd_members, [etcd_program, *etcd_flags], self.etcd_tls).start()
        self.callback(self.etcd.finish)
        self.network = Network()
        self.callback(self.network.finish)
        nowhere = self.enter_context(ReservedPort())
        self.nodes = [Node(directory / name) for name in "abc"]
        self.proxy_ports = []  # of those that lead to etcd
        for node in self.nodes:
            for port in node.port, node.relay_port:
                self.network.proxy(port, node.port, own_port=port)
            ports = [self.network.proxy(member.port, node.port, ("etcd", node.port)) for member in self.etcd.members]
            self.proxy_ports += ports
            urls = ",".join([f"127.0.0.1:{nowhere.number}", *(f"{PROXY_HOST}:{port}" for port in ports)])
            node.flags = ("--etcd", urls, "--cluster", "shop", "--advertise", PROXY_HOST, *flags)
        self.list = ",".join(f"127.0.0.1:{node.port}" for node in self.nodes)

    def start(self):
        for node in self.nodes:
            self.callback(node.start().finish)
        return self

    def leader(self, among=None):
        return eventually(lambda: next((node for node in among or self.others() if node["role"] == "master"), None))

    def others(self, *unwanted):
        return [node for node in self.nodes if node.process and node not in unwanted]

    def listed(self, leader):
        """The follower that may take over."""
        return next((node for node in self.others(leader) if node["node"] == leader["cluster_listed_follower"]), None)

    def await_whole(self):
        """Returns the leader, the listed follower and the other, once all are in touch."""
        def roles():
            leader = self.leader()
            listed = leader("INFO").count("state=online") == 2 and self.listed(leader)
            return listed and (leader, listed, *self.others(leader, listed))
        return eventually(roles)
