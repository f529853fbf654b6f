"""What a cluster does when it cannot fail over, and how clients find its leader."""
import contextlib
import shutil
import threading
import time

import pytest
import redis
from binary_client import Refusal
from clients import CallClient, is_silent
from nodes import PROXY_HOST, Cluster, Network, Node
from redis.backoff import ConstantBackoff
from redis.retry import Retry
from redis.sentinel import Sentinel
from servers import PROGRAM, ReservedPort, eventually, hotshelf


@pytest.fixture
def cluster(directory):
    with Cluster(directory) as cluster:
        yield cluster


def test_a_stock_sentinel_client_carries_on_through_a_failover(cluster):
    leader, listed, other = cluster.start().await_whole()
    sentinel = Sentinel([("127.0.0.1", node.port) for node in (leader, listed, other)], socket_timeout=10)
    assert sentinel.discover_master("shop") == (PROXY_HOST, leader.port)
    followers = sorted((PROXY_HOST, node.port) for node in (listed, other))
    eventually(lambda: sorted(sentinel.discover_slaves("shop")) == followers)  # their health goes by way of etcd
    assert other("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "shop") == [PROXY_HOST, str(leader.port)]
    assert other("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "another") is None
    assert len(other("SENTINEL", "SENTINELS", "shop")) == 2
    assert "use FAILOVER" in other("REPLICAOF", "NO", "ONE").message
    news = redis.Redis(port=other.port).pubsub(ignore_subscribe_messages=True)
    news.subscribe("+switch-master")
    shop = sentinel.master_for("shop", retry=Retry(ConstantBackoff(0.1), 600), retry_on_error=[redis.ConnectionError])
    for number in range(1, 41):
        if number == 20:
            leader.kill()
        assert eventually(lambda: add(shop, number)) == number
    assert sentinel.discover_master("shop") == (PROXY_HOST, listed.port)
    assert (
        eventually(news.get_message)["data"].decode() == f"shop {PROXY_HOST} {leader.port} {PROXY_HOST} {listed.port}"
    )
    eventually(lambda: sentinel.slave_for("shop").zcard("z") == 40)


def add(client, number):
    """An application tries again while no leader is known, as it would with Redis."""
    try:
        client.zadd("z", {number: 1})
        return client.zcard("z")
    except redis.ConnectionError:
        return None


def test_a_node_that_may_lack_writes_never_leads(cluster):
    leader, listed, other = cluster.start().await_whole()
    other.stop()
    assert leader("ZADD", "z", 1, "a") == 1
    leader.kill()
    listed.kill()
    shutil.rmtree(listed.dir)
    for node in listed.start(), other.start():
        eventually(lambda node=node: "no node is up that is known to have every write" in node["cluster_error"])
    time.sleep(2)
    assert [node("ZADD", "z", 2, "b").word for node in (listed, other)] == ["READONLY"] * 2
    assert cluster.leader(among=[leader.start()])
    assert [node.await_following(leader)("ZCARD", "z") for node in (listed, other)] == [1, 1]


def test_a_single_server_becomes_a_cluster_and_its_data_survives_the_loss_of_etcds(cluster, start):
    single = start(name="b")
    single.resp()("ZADD", "z", 1, "a")
    single.stop()
    cluster.start()
    for count in 1, 2:
        leader, *followers = cluster.await_whole()
        assert [node.await_following(leader)("ZCARD", "z") for node in followers] == [count] * 2
        assert leader("ZADD", "z", 2, count) == 1
        if count == 1:
            cluster.etcd.kill()
            shutil.rmtree(cluster.etcd.dir)
            epoch = int(leader["epoch"])
            cluster.etcd.start()
            eventually(lambda: int(cluster.leader()["epoch"]) > epoch)


@pytest.fixture
def lose_reply(start):
    """Yields a client, and a way to have a write of its applied and the reply lost with the leader."""
    leader = start(kind=Node, name="a")
    with contextlib.ExitStack() as stack:
        network = Network()
        stack.callback(network.finish)
        follower = start("--follow", f"{PROXY_HOST}:{network.proxy(leader.relay_port)}", kind=Node, name="b")
        follower.await_following(leader)
        network.proxy(leader.port, own_port=leader.port)  # where the follower will send the client
        client = leader.keep(CallClient(PROGRAM, "--nodes", f"127.0.0.1:{follower.port}"))
        for line in "COUPON.DEFINE lunch STOCK 9 PERUSER 9 AMOUNT 5", "BOARD.DEFINE b", "TODO.DEFINE task KEEP 0s":
            assert client(*line.split()) == "OK"

        def call(line):
            follower.await_following(leader)
            network.cut_off.add(follower.port)
            client.send(line.split())
            assert is_silent(client, 0.5)
            leader.restart()
            network.cut_off.clear()
            return client.receive()
        yield client, call


@pytest.mark.parametrize("line, is_resent", [
    ("COUPON.CLAIM lunch ann ID r1", True), ("COUPON.CLAIM lunch ann", False),
    ("BOARD.RECORD b ann SEQ p 1 METRICS score 1", True), ("BOARD.RECORD b ann METRICS score 1", False),
    ("TODO.ADD ann task r", True), ("TODO.ADD ann task r REOPEN", False), ("ZINCRBY z 1 ann", False)])
def test_the_library_resends_only_what_is_safe_to_repeat(lose_reply, line, is_resent):
    client, call = lose_reply
    reply = call(line)
    assert (isinstance(reply, Refusal) and reply.word) == (not is_resent and "UNAVAILABLE")
    effects = [client("COUPON.WALLET", "ann"), [row[2] for row in client("BOARD.TOP", "b", 9)],
               client("TODO.LIST", "ann"), [score for _, score in client("ZRANGE", "z", 0, -1, "WITHSCORES")]]
    (effect,) = sum(effects, [])
    assert isinstance(effect, dict) or float(effect) == 1


def test_a_refusal_that_the_first_try_may_have_caused_is_not_passed_on(lose_reply):
    client, call = lose_reply
    client("TODO.ADD", "ann", "task", "r")
    reply = call("TODO.DONE ann task r")
    assert reply.word == "UNAVAILABLE" and "a try got no reply" in reply.message
    assert client("TODO.DONE", "ann", "task", "r").word == "NOT_FOUND"


def test_a_client_asks_again_when_no_node_has_answered_in_time(node):
    leader = node("a", "--ack", "disk")
    leader.freeze()
    threading.Timer(1.5, leader.thaw).start()
    assert hotshelf("call", "--nodes", f"127.0.0.1:{leader.port}", "ZADD", "z", 1, "a").stdout == "1\n"


def test_a_wrong_list_of_nodes_fails_at_once():
    with ReservedPort() as nowhere:
        for nodes, message in [("a:1,b", "HOST:PORT, not 'b'"), (f"127.0.0.1:{nowhere.number}", "refused"),
                               ("a:1," * 32 + "a:1", "32 nodes")]:
            result = hotshelf("call", "--nodes", nodes, "PING")
            assert result.returncode == 2 and message in result.stderr
