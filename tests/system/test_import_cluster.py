"""`hotshelf import redis` from real Redis Clusters and replicas."""
import contextlib
import os
import select
import socket
import subprocess
import threading

import pytest
from clients import RespClient
from servers import ReservedPort, die_with_parent, eventually, hotshelf

SETS = {f"rank:{number}": [[f"m{member}", member + 0.5] for member in range(number + 1)] for number in range(30)}
SHARES = [(0, 5000), (5001, 11000), (11001, 16383)]


class Redis:
    def __init__(self, stack, directory, clustered):
        self.port, self.bus_port = (stack.enter_context(ReservedPort()).number for _ in range(2))
        flags = ["--cluster-enabled", "yes", "--cluster-port", self.bus_port, "--cluster-config-file",
                 f"{self.port}.conf",
                 "--cluster-allow-replica-migration", "no"]
        words = [os.environ.get("HOTSHELF_REDIS", "redis-server"), "--bind", "127.0.0.1", "--port", self.port,
                 "--save", "",
                 "--dbfilename", f"{self.port}.rdb", "--repl-diskless-sync-delay", 0, *flags * clustered]
        self.process = stack.enter_context(subprocess.Popen(
            list(map(str, words)), cwd=directory, stdout=subprocess.DEVNULL,
            preexec_fn=die_with_parent))  # noqa: PLW1509 - no thread runs yet
        stack.callback(self.process.kill)
        with socket.socket() as probe:
            eventually(lambda: probe.connect_ex(("127.0.0.1", self.port)) == 0)
        self.call = RespClient(self.port, 2)
        stack.callback(self.call.close)
        self.id = self.call("CLUSTER", "MYID") if clustered else None


@pytest.fixture
def redis(directory):
    with contextlib.ExitStack() as stack:
        yield lambda clustered=True: Redis(stack, directory, clustered)


@pytest.fixture
def cluster(redis):
    """Three masters that hold SETS, and a replica of the first."""
    *masters, replica = nodes = [redis() for _ in range(4)]
    for epoch, (master, share) in enumerate(zip(masters, SHARES), 1):
        assert master.call("CLUSTER", "ADDSLOTSRANGE", *share) == master.call("CLUSTER", "SET-CONFIG-EPOCH",
                                                                              epoch) == "OK"
    for number, node in enumerate(nodes):
        for other in nodes[:number]:
            node.call("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus_port)
    eventually(lambda: replica.call("CLUSTER", "REPLICATE", masters[0].id) == "OK")
    eventually(lambda: all("cluster_state:ok" in node.call("CLUSTER", "INFO") for node in nodes))
    for key, rows in SETS.items():
        assert owner(nodes, key).call("ZADD", key, *(word for row in rows for word in row[::-1])) == len(rows)
    return nodes


def owner(nodes, key):
    slot = nodes[0].call("CLUSTER", "KEYSLOT", key)
    return next(node for node, (first, last) in zip(nodes, SHARES) if first <= slot <= last)


def copy(server, port, *flags, **options):
    return hotshelf("import", "redis", f"127.0.0.1:{port}", "--port", server.port, *flags, **options)


def expect_all(server, result):
    assert (result.returncode, result.stdout) == (0, "sorted sets copied: 30, with 465 members\n"), result.stderr
    call = server.resp()
    assert {key: call("ZRANGE", key, 0, -1, "WITHSCORES") for key in SETS} == SETS and call("DBSIZE") == 30
    call("DEL", *SETS)


def expect_none(server, result, status, message):
    assert result.returncode == status and message in result.stderr and "nothing was written" in result.stderr, result
    assert server.resp()("DBSIZE") == 0


def test_every_master_is_read_whichever_node_is_named(server, cluster):
    for node in cluster:
        expect_all(server, copy(server, node.port))
    for node in cluster:
        assert node.call("ACL", "SETUSER", "reader", "on", ">s3cret", "~*", "+@read") == "OK"
    login = {"env": os.environ | {"REDISCLI_AUTH": "s3cret"}}
    expect_none(server, copy(server, cluster[0].port, "--user", "reader", **login), 1, "refused CLUSTER")
    for node in cluster:
        node.call("ACL", "SETUSER", "reader", "+cluster|slots", "+cluster|nodes")
        node.call("ACL", "SETUSER", "default", "off")
    expect_all(server, copy(server, cluster[0].port, "--user", "reader", **login))


def test_a_cluster_is_not_read_while_a_slot_moves_or_has_no_master(server, cluster):
    source = owner(cluster, "rank:7")
    target = next(node for node in cluster if node is not source)
    slot = source.call("CLUSTER", "KEYSLOT", "rank:7")
    target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
    source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    assert source.call("MIGRATE", "127.0.0.1", target.port, "rank:7", 0, 10000) == "OK"
    expect_none(server, copy(server, cluster[0].port), 1, "a slot is moving")
    for node in (target, source):
        node.call("CLUSTER", "SETSLOT", slot, "NODE", target.id)
    expect_all(server, copy(server, target.port))
    assert cluster[2].call("CLUSTER", "DELSLOTS", 16383) == "OK"
    expect_none(server, copy(server, cluster[2].port), 1, "serve 16383 slots, of 16384")


def test_a_master_that_is_down_stops_the_copy_until_its_replica_takes_over(server, cluster):
    master, other, _, replica = cluster
    eventually(lambda: replica.call("DBSIZE") == master.call("DBSIZE"))
    master.process.kill()
    master.process.wait()
    expect_none(server, copy(server, other.port), 2, f"cannot reach the cluster's master at 127.0.0.1:{master.port}")
    assert replica.call("CLUSTER", "FAILOVER", "TAKEOVER") == "OK"
    eventually(lambda: replica.port in [row[2][1] for row in other.call("CLUSTER", "SLOTS")]
               and "cluster_state:ok" in replica.call("CLUSTER", "INFO"))
    expect_all(server, copy(server, other.port))


def test_a_slot_that_moves_during_the_scan_is_noticed(server, cluster):
    """A proxy holds the second master's SCAN, while a set moves from there to the first, which is scanned."""
    target, source = cluster[:2]
    key = next(key for key in SETS if owner(cluster, key) is source)
    slot = source.call("CLUSTER", "KEYSLOT", key)

    def move():
        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
        source.call("MIGRATE", "127.0.0.1", target.port, key, 0, 10000)
        for node in (target, source):
            node.call("CLUSTER", "SETSLOT", slot, "NODE", target.id)

    def relay(listener):
        with (listener.accept()[0] as client, socket.create_connection(("127.0.0.1", source.port)) as upstream,
              contextlib.suppress(ConnectionError)):
            while True:
                ready = select.select([client, upstream], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                if ready is client and b"\r\nSCAN\r\n" in data:
                    move()
                (upstream if ready is client else client).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        source.call("CONFIG", "SET", "cluster-announce-port", port)
        eventually(lambda: port in [row[2][1] for row in target.call("CLUSTER", "SLOTS")])
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        expect_none(server, copy(server, target.port), 1, "have changed meanwhile")


def test_a_replica_that_is_cut_off_is_not_read(server, redis):
    replica = redis(clustered=False)
    with ReservedPort() as absent:
        replica.call("REPLICAOF", "127.0.0.1", absent.number)
        expect_none(server, copy(server, replica.port), 1, "not connected to its master")


def test_a_set_that_redis_has_dropped_since_an_earlier_run_is_named(server, redis):
    source = redis(clustered=False)
    source.call("ZADD", "rank:old", 1, "ann")
    server.resp()("ZADD", "own", 1, "ann")
    first = copy(server, source.port, "--match", "rank:*")
    assert (first.returncode, first.stderr) == (0, "")
    source.call("DEL", "rank:old")
    assert "stay here, such as 'rank:old'" in copy(server, source.port, "--match", "rank:*").stderr
