"""What each node tells Sentinel clients about the others."""
import pytest
import redis
from binary_client import Refusal
from nodes import PROXY_HOST
from servers import eventually
from stock_clients import WatchedCluster


@pytest.fixture
def cluster(directory):
    with WatchedCluster(directory) as cluster:
        yield cluster.start()
        cluster.network.cut_off.clear()


def listen(node):
    """Returns a function that waits for these events, in this order, among any others."""
    news = redis.Redis(port=node.port, decode_responses=True).pubsub()
    news.psubscribe("*")
    node.keep(news)
    assert eventually(news.get_message)["type"] == "psubscribe"

    def expect(*events):
        for event in events:
            print("waiting for", event)
            while "{channel} {data}".format(**eventually(news.get_message)) != event:
                continue
    return expect


def place(node):
    return f"{PROXY_HOST} {node.port}"


def member(node, leader, kind="slave"):
    return f"{kind} {PROXY_HOST}:{node.port} {place(node)} @ shop {place(leader)}"


def test_a_follower_is_down_while_it_is_stalled_gone_or_loading(cluster):
    leader, listed, other = cluster.await_whole()
    cluster.await_flags({listed: "slave", other: "slave"})
    expect, about = listen(listed), member(other, leader)

    cluster.network.cut_off.add(other.port)
    expect(f"+sdown {about}")
    cluster.await_flags({listed: "slave", other: "slave,s_down"})
    assert {int(row["port"]): row["master-link-status"] for row in leader("SENTINEL", "SLAVES", "shop")} == {
        listed.port: "ok", other.port: "err"}
    cluster.network.cut_off.clear()
    expect(f"-sdown {about}")

    cluster.kill(other)
    expect(f"+sdown {about}")
    cluster.await_flags({listed: "slave"})
    cluster.revive(other)
    expect(f"+sentinel {member(other, leader, 'sentinel')}", f"+slave {about}")
    cluster.await_flags({listed: "slave", other: "slave"})

    # Its old entry in etcd outlives it, and must not vouch for the blank node at the same address.
    cluster.keep_loading(other)
    expect(f"+sdown {about}")
    cluster.await_flags({listed: "slave", other: "slave,s_down"})
    cluster.network.cut_off.clear()
    expect(f"-sdown {about}")


def test_a_new_leader_is_announced_with_its_followers(cluster):
    leader, listed, other = cluster.await_whole()
    cluster.await_flags({listed: "slave", other: "slave"})
    listeners = listen(listed), listen(other)
    cluster.kill(leader)
    for expect in listeners:
        expect(f"+switch-master shop {place(leader)} {place(listed)}", f"+slave {member(other, listed)}",
               f"+sdown {member(leader, listed)}")


def test_a_node_that_is_out_of_touch_vouches_for_nobody(cluster):
    leader, listed, other = cluster.await_whole()
    cluster.await_flags({listed: "slave", other: "slave"})
    expect, about = listen(other), f"master shop {place(leader)}"
    cluster.etcd.freeze()
    cluster.network.cut_off.add(other.port)
    expect(f"+sdown {about}", f"+odown {about} #quorum 1/1")
    refusal = other("SENTINEL", "REPLICAS", "shop")
    assert isinstance(refusal, Refusal) and "out of touch" in refusal.message

    cluster.network.cut_off.clear()
    expect(f"-sdown {about}", f"-odown {about}")
    eventually(lambda: isinstance(other("SENTINEL", "REPLICAS", "shop"), list))
    cluster.etcd.thaw()
