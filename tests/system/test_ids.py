"""No id is given twice, though writes that gave some have been lost."""
import contextlib
import shutil

import pytest
from binary_client import Refusal
from nodes import PROXY_HOST, Etcd, Node, expect_same_data, pair
from servers import GatedServer, eventually, hotshelf


def define(client):
    assert client("COUPON.DEFINE", "lunch", "STOCK", 999, "AMOUNT", 5, "PERUSER", 999) == "OK"
    assert client("TODO.DEFINE", "task") == "OK"


def take_ids(client):
    """A grant's, its event's, and a reconcile's ticket."""
    grant = client("COUPON.CLAIM", "lunch", "ann")["id"]
    return grant, client("EVENTS.INFO", "coupon")["newest"], client("TODO.SYNC.BEGIN", "ann", "task")["ticket"]


def expect_later(ids, lost, client):
    assert all(new > old for new, old in zip(ids, lost))
    assert [(event["id"], event["record"]["id"]) for event in client("EVENTS.READ", "coupon", "AFTER", lost[1])] \
        == [(ids[1], ids[0])]


def test_after_a_crash_under_ack_memory(start):
    server = start("memory", kind=GatedServer)
    define(server.resp())
    for _ in range(2):
        client = server.resp()
        assert client("SAVE") == "OK"
        take_ids(client)
        server.order("hold")
        lost = [take_ids(client) for _ in range(3)][-1]
        server.restart()
        client = server.resp()
        assert lost[0] not in [grant["id"] for grant in client("COUPON.WALLET", "ann")]
        expect_later(take_ids(client), lost, client)


@pytest.mark.parametrize("level, clean", [("memory", True), ("disk", True), ("disk", False)])
def test_ids_go_on_by_ones_where_nothing_can_have_been_lost(start, level, clean):
    server = start("--ack", level)
    define(server.resp())
    for number in 1, 2, 3:
        assert take_ids(server.resp())[:2] == (number, number)
        server.restart(clean)


@pytest.mark.parametrize("level", ["disk", "memory"])
def test_after_a_follower_that_was_behind_is_promoted(start, network, level):
    old = start("--ack", level, kind=Node, name="a")
    new = start("--ack", level, "--follow", f"{PROXY_HOST}:{network.proxy(old.relay_port)}", kind=Node, name="b")
    define(old)
    take_ids(old)
    eventually(lambda: new("COUPON.WALLET", "ann") == old("COUPON.WALLET", "ann"))
    network.cut_off.add(new.await_following(old).port)
    lost = [take_ids(old) for _ in range(3)][-1]
    old.kill()
    assert new("REPLICAOF", "NO", "ONE") == "OK"
    ids = take_ids(new)
    expect_later(ids, lost, new)
    old.start("--follow", new.address).await_following(new)
    assert new("FAILOVER") == "OK"
    assert take_ids(old)[:2] == (ids[0] + 1, ids[1] + 1)
    expect_same_data(old, new)


def test_after_a_follower_that_was_behind_founds_a_cluster(node, directory):
    leader, follower = pair(node, "--ack", "disk")
    define(leader)
    follower.await_following(leader).stop()
    lost = take_ids(leader)
    leader.kill()
    with contextlib.ExitStack() as stack:
        etcd = Etcd(directory / "etcd", 1, ["etcd"]).start()
        stack.callback(etcd.finish)
        follower.start("--ack", "disk", "--etcd", etcd.members[0].url, "--cluster", "shop")
        eventually(lambda: follower["role"] == "master")
        expect_later(take_ids(follower), lost, follower)


def test_after_a_restore_each_time_that_it_is_made(start, directory):
    server = start()
    define(server.resp())
    kept = take_ids(server.resp())
    assert hotshelf("backup", "--dir", server.dir, "--to", directory / "backup").returncode == 0
    for _ in range(2):
        lost = [take_ids(server.resp()) for _ in range(3)][-1]
        server.stop()
        shutil.rmtree(server.dir)
        shutil.copytree(directory / "backup", server.dir)
        server.start().restart(clean=True)
        client = server.resp()
        refusal = client("EVENTS.READ", "coupon", "AFTER", lost[1])
        assert isinstance(refusal, Refusal) and refusal.word == "INVALID" and refusal.message.endswith(f" {kept[1]}")
        ids = take_ids(client)
        expect_later(ids, lost, client)
        eventually(lambda: not (server.dir / "copied").exists())
        server.restart()
        assert take_ids(server.resp())[0] == ids[0] + 1
