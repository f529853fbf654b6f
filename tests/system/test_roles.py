"""Without etcd: a node keeps its role through restarts, and no node shows data that may be stale."""
import re
import socket
import subprocess
import time

import pytest
from binary_client import Refusal
from clients import CallClient
from nodes import PROXY_HOST, expect_same_data, pair, word_of
from servers import BUILD, PROGRAM, eventually, hotshelf

STALE_AFTER_S = 5
GATE = ("TODO.GATE", "ann", "grab")


def test_a_node_that_replicates_waits_for_a_follower_unless_a_weaker_level_is_named(node, server):
    leader = node("a")
    refusal = leader("ZADD", "z", 1, "a")
    assert word_of(refusal) == "TRYAGAIN" and "--ack disk" in refusal.message and "can lose" not in leader.said()
    assert node("b", "--follow", leader.address)["ack"] == "replica"
    for level in "disk", "memory":
        weaker = node(level, "--ack", level)
        assert weaker("ZADD", "z", 1, "a") == 1 and f"under --ack {level}, a failover can lose" in weaker.said()
    assert server.resp()("CONFIG", "GET", "ack") == {"ack": "disk"} and "can lose" not in server.notices


def test_a_follower_that_could_have_no_follower_is_not_promoted(node, start):
    follower = start("--follow", node("a").address, name="b")
    assert "--relay-port" in follower.resp()("REPLICAOF", "NO", "ONE").message


def test_a_lone_server_that_cannot_store_a_new_role_goes_on_leading(node, start):
    leader = node("a", "--ack", "disk")
    leader.stop()
    server = start(name="a")
    (server.dir / "node.new").mkdir()
    call = server.resp()
    assert "cannot write the file node" in call("REPLICAOF", "127.0.0.1", leader.port).message
    assert call("ZADD", "z", 1, "a") == 1 and call("ROLE")[0] == "master"


@pytest.mark.parametrize("clean", [False, True])
def test_after_a_failover_both_nodes_keep_their_roles_under_their_old_flags(node, clean):
    old, new = pair(node)
    old("COUPON.DEFINE", "lunch", "STOCK", 9, "AMOUNT", 5, "PERUSER", 9)
    assert old("FAILOVER") == "OK"
    for number, restarted in enumerate([[old], [new], [old, new]], 1):
        for each in restarted:
            each.restart(clean)
        assert word_of(old("COUPON.CLAIM", "lunch", "ann")) == "READONLY"
        eventually(lambda: new["role"] == "master")
        old.await_following(new)
        assert new("COUPON.CLAIM", "lunch", "ann")["id"] == number
    expect_same_data(new, old)


def test_a_followers_directory_leads_only_once_it_is_promoted(node, start):
    leader, follower = pair(node)
    leader("ZADD", "z", 1, "a")
    leader.stop()
    follower.stop()
    embedded = subprocess.run(
        [BUILD / "tests" / "embedding-host", follower.dir, "0"], capture_output=True, text=True, timeout=60, check=False
    )
    assert embedded.returncode == 1 and "is a follower's" in embedded.stderr
    alone = start(name="b")
    assert "REPLICAOF NO ONE" in alone.notices and word_of(alone.resp()("ZADD", "z", 2, "b")) == "READONLY"
    assert alone.resp()("REPLICAOF", "NO", "ONE") == "OK"
    alone.restart()
    assert alone.resp().pipeline([["ZADD", "z", 2, "b"], ["ZCARD", "z"]]) == [1, 2]


def test_a_leader_that_hears_of_a_later_one_never_leads_again(node):
    old, new = pair(node, "--ack", "disk")
    old("ZADD", "z", 1, "a")
    third = node("c", "--follow", old.address).await_following(old)
    new("REPLICAOF", "NO", "ONE")
    third("REPLICAOF", "127.0.0.1", new.port)
    third.await_following(new).restart()  # with the --follow that it had
    eventually(lambda: old["role"] == "slave")
    for _ in "running", "restarted":
        assert [word_of(old(*words)) for words in (["ZADD", "z", 1, "a"], ["ZCARD", "z"])] == ["READONLY", "MASTERDOWN"]
        old.restart()
    assert old("REPLICAOF", "127.0.0.1", new.port) == "OK"
    old.await_following(new)


def test_a_promoted_node_follows_when_the_one_that_its_flag_names_leads_again(node):
    first, second = pair(node, "--ack", "disk")
    assert first("FAILOVER") == "OK"
    second.kill()
    assert first("REPLICAOF", "NO", "ONE") == "OK" and first("ZADD", "z", 1, "a") == 1
    assert second.start().await_following(first)("ZCARD", "z") == 1


def test_readonly_names_the_clients_port_or_none(node):
    old, new = pair(node)
    asker, writer = old.resp(), old.resp()
    asker.send(["FAILOVER"], ["ZADD", "z", 1, "a"])
    refusal = eventually(lambda: isinstance(reply := writer("ZADD", "z", 1, "a"), Refusal) and reply)
    assert asker.receive() == "OK"
    assert refusal == asker.receive() == Refusal("READONLY", f"this is a follower; write to 127.0.0.1:{new.port}")
    new.kill()
    old.restart()
    assert old("ZADD", "z", 1, "a") == Refusal("READONLY", "this is a follower, and has reached no leader")


def is_refused_as_stale(reply):
    return word_of(reply) in ("MASTERDOWN", "UNAVAILABLE") and (
        "out of date" in reply.message or "any age" in reply.message
    )


def test_no_route_lets_a_blocked_driver_through_on_a_node_that_has_been_left_behind(node, network, server):
    dead, promoted = pair(node)
    cut_off = node("c", "--follow", f"{PROXY_HOST}:{network.proxy(dead.relay_port)}").await_following(dead)
    position = int(dead["position"])
    dead("TODO.DEFINE", "licence", "LEVEL", "blocking")
    eventually(lambda: int(dead["position"]) == position + 2)  # an empty batch records that a follower has that
    for follower in promoted, cut_off:
        follower.await_following(dead)
    strict = [dead.attached(), cut_off.attached(), cut_off.resp(), cut_off.binary()]
    lenient = [dead.attached("--max-staleness", "1h"), server.attached()]
    assert all(reader(*GATE) == [] for reader in strict)
    network.cut_off.add(cut_off.port)
    dead.kill()
    server.kill()
    assert promoted("REPLICAOF", "NO", "ONE") == "OK"
    node("d", "--follow", promoted.address).await_following(promoted)
    assert promoted("TODO.ADD", "ann", "licence", "r")["state"] == "open"
    time.sleep(STALE_AFTER_S)
    assert all(is_refused_as_stale(reader(*GATE)) for reader in strict) and cut_off["stale"] == "1"
    assert list(map(word_of, cut_off.resp().pipeline([["MULTI"], GATE, ["EXEC"]]))) == [
        None,
        "MASTERDOWN",
        "MASTERDOWN",
    ]
    lenient += [cut_off.attached("--max-staleness", "none"), cut_off.resp(),
                cut_off.keep(CallClient(PROGRAM, "--port", cut_off.port, "--max-staleness", "none"))]
    assert lenient[3]("MAXSTALENESS", "1h") == "OK" and all(reader(*GATE) == [] for reader in lenient)
    export = hotshelf("export", "todos", "--dir", cut_off.dir)
    assert export.returncode == 1 and "out of date" in export.stderr
    dead.start()  # as the leader that it was
    assert is_refused_as_stale(dead(*GATE)) and is_refused_as_stale(strict[0](*GATE))
    for left in dead, cut_off:
        assert left("REPLICAOF", "127.0.0.1", promoted.port) == "OK"
        left.await_following(promoted)
    eventually(lambda: all(isinstance(reply := reader(*GATE), list) and len(reply) == 1 for reader in strict[:2]))


def test_a_leader_is_not_confirmed_by_acks_that_were_held_up(node, network):
    leader = node("a")
    follower = node("b", "--follow", f"{PROXY_HOST}:{network.proxy(leader.relay_port)}").await_following(leader)
    reader = leader.resp()
    assert reader("MAXSTALENESS", "1s") == "OK" and reader("ZCARD", "z") == 0
    network.cut_off.add(follower.port)
    time.sleep(0.2)
    assert follower("REPLICAOF", "NO", "ONE") == "OK"
    time.sleep(1.3)
    network.cut_off.clear()
    while leader["connected_slaves"] != "0":
        assert is_refused_as_stale(reader("ZCARD", "z"))
    assert is_refused_as_stale(reader("ZCARD", "z"))


@pytest.mark.parametrize("bound", ["0s", "5", "50d", "never"])
def test_a_wrong_bound_is_refused(server, bound):
    assert word_of(server.resp()("MAXSTALENESS", bound)) == "INVALID"


@pytest.mark.parametrize("clean", [False, True])
def test_where_the_node_file_is_of_the_first_format_the_log_shows_the_role(node, clean):
    old, new = pair(node)
    old("ZADD", "z", 1, "a")
    assert old("FAILOVER") == "OK"
    old.await_following(new)
    ids = [each["node"] for each in (old, new)]
    for each in old, new:
        each.stop() if clean else each.kill()
        path = each.dir / "node"
        path.write_text(re.sub(r"(role|leader)=.*\n", "", path.read_text()))
    assert old.start()["role"] == "slave" and new.start("--ack", "replica")["role"] == "master"
    assert old("REPLICAOF", "127.0.0.1", new.port) == "OK" and old.await_following(new)("ZCARD", "z") == 1
    assert [each["node"] for each in (old, new)] == ids


def test_a_follower_that_was_slow_to_join_confirms_its_leader(node, network):
    leader = node("a")
    with socket.create_server((PROXY_HOST, 0)) as listener:
        port = listener.getsockname()[1]
        follower = node("b", "--follow", f"{PROXY_HOST}:{port}")
        near = listener.accept()[0]
    network.proxy(leader.relay_port, own_port=port)
    network.spawn(network.carry, near, leader.relay_port, set(), 2)
    follower.await_following(leader)
    reader = leader.resp()
    assert reader.pipeline([["MAXSTALENESS", "500ms"], ["ZADD", "z", 1, "a"]]) == ["OK", 1]
    eventually(lambda: reader("ZCARD", "z") == 1 and "role=leader" in (leader.dir / "node").read_text(), 20)
