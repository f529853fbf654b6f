"""Leaders and followers without etcd."""
import contextlib
import os
import select
import shutil
import signal
import socket
import struct
import threading
import time

import pytest
from binary_client import Refusal
from clients import CallClient, accepted, is_silent
from marks import first_is_quick
from nodes import (
    HELLO_MAGIC,
    HELLO_SIZE,
    PROXY_HOST,
    WELCOME_SIZE,
    WELCOME_SIZE_AT,
    Node,
    digest_of,
    expect_same_data,
    pair,
    word_of,
)
from servers import PROGRAM, add_tenant, eventually, hotshelf

DISK = ("--ack", "disk")


def read_at_any_age(node, *command):
    return node.resp().pipeline([["MAXSTALENESS", "none"], command])[1]


def fill(server, prefix, megabytes):
    client = server.resp()
    for part in range(2 * megabytes):
        assert (
            client("ZADD", "bulk", *(word for n in range(1000) for word in (n, f"{prefix}{part}-{n}".ljust(500))))
            == 1000
        )


@contextlib.contextmanager
def counting(call):
    """Calls it with 1, 2, 3... on a thread. Yields the replies, and waits for some before and after."""
    replies, stop = [], threading.Event()

    def run():
        while not stop.is_set():
            replies.append(call(len(replies) + 1))

    def await_more():
        wanted = len(replies) + 20
        eventually(lambda: len(replies) >= wanted)
    thread = threading.Thread(target=run)
    thread.start()
    try:
        await_more()
        yield replies
        await_more()
    finally:
        stop.set()
        thread.join()


def test_a_follower_serves_reads_by_every_route_and_refuses_writes(node):
    leader, follower = pair(node)
    for line in ["TODO.DEFINE licence LEVEL blocking", "TODO.ADD ann licence r1", "BOARD.DEFINE riders",
                 "BOARD.RECORD riders ann METRICS score 2.5", "ZADD z 1 a", "COUPON.DEFINE lunch STOCK 2 AMOUNT 5",
                 "COUPON.CLAIM lunch ann"]:
        assert not word_of(leader(*line.split()))
    follower.await_following(leader)
    for connect in Node.binary, Node.resp, Node.attached:
        ours, theirs = connect(follower), connect(leader)
        for line in ["TODO.GATE ann grab", "BOARD.TOP riders 5", "ZCARD z", "COUPON.WALLET ann", "EVENTS.READ coupon"]:
            assert ours(*line.split()) == accepted(theirs(*line.split())) != []
        assert ours("COUPON.CLAIM", "lunch", "bob") == Refusal(
            "READONLY", f"this is a follower; write to 127.0.0.1:{leader.port}"
        )
    client = follower.resp()
    assert client.pipeline([["MULTI"], ["ZCARD", "z"], ["EXEC"]])[-1] == [1]
    assert list(map(word_of, client.pipeline([["MULTI"], ["DEL", "z"], ["EXEC"]]))) == [None, "READONLY", "EXECABORT"]

    def roles_agree():  # the position moves once more by itself, when an empty batch follows the last write
        position = int(leader["position"])
        return (follower("ROLE") == ["slave", "127.0.0.1", leader.port, "connected", position]
                and leader("ROLE") == ["master", position, [["127.0.0.1", str(follower.port), str(position)]]]
                and follower["lag_batches"] == "0")
    eventually(roles_agree)
    expect_same_data(leader, follower)


def test_deadlines_and_big_work_reach_a_follower_and_wake_its_readers(node):
    leader, follower = pair(node)
    reader = follower.resp()
    leader("TODO.DEFINE", "offer", "TTL", "300ms")
    leader("TODO.ADD", "ann", "offer", "r1")
    follower.await_following(leader)
    assert reader("EVENTS.READ", "todo", "AFTER", 1, "BLOCK", "30s")[0]["type"] == "todo.expired"
    fill(leader, "m", 2)
    assert leader("ZUNIONSTORE", "copy", 1, "bulk") == 4000
    assert leader("ZREMRANGEBYRANK", "bulk", 5, -1) == 3995
    eventually(lambda: reader.pipeline([["ZCARD", "copy"], ["ZCARD", "bulk"]]) == [4000, 5])


def test_a_follower_loads_a_checkpoint_under_load_and_resumes_without_another(node):
    leader = node("a", "--checkpoint-after", "1M", *DISK)
    fill(leader, "m", 8)
    leader("SAVE")
    client = leader.resp()
    with counting(lambda _: client("ZINCRBY", "count", 1, "x")) as replies:
        follower = node("b", "--follow", f"127.0.0.1:{leader.port}")
        eventually(lambda: follower("ZCARD", "bulk") == 16000)
        follower.restart()
        eventually(lambda: follower["master_link_status"] == "up")
    for restart in leader.restart, lambda: leader.restart(clean=True), lambda: follower.restart(clean=True):
        restart()
        replies.append(leader("ZINCRBY", "count", 1, "x"))
        assert follower.await_following(leader)("ZSCORE", "count", "x") == len(replies)
    assert follower.said().count("bytes of checkpoint") == 1
    expect_same_data(leader, follower)


def test_a_follower_behind_the_kept_log_loads_a_checkpoint_and_its_readers_move_on(node):
    leader, follower = pair(node, *DISK)
    leader("ZADD", "z", 1, "a")
    reader = follower.await_following(leader).attached()
    follower.stop()
    for number in range(3):
        leader("ZADD", "z", 1, number)
        leader("SAVE")
    assert reader("ZCARD", "z") == 1
    follower.start().await_following(leader)
    assert reader("ZCARD", "z") == 4 and follower.said().count("bytes of checkpoint") == 2
    follower.restart()
    expect_same_data(leader, follower)


def test_a_follower_that_never_had_data_says_so_rather_than_show_nothing(node):
    leader = node("a", *DISK)
    leader("TODO.DEFINE", "licence", "LEVEL", "blocking")
    leader("TODO.ADD", "ann", "licence", "r1")
    leader.stop()
    follower = node("b", "--follow", leader.address)
    reader = follower.attached_early()
    assert [word_of(client("TODO.GATE", "ann", "grab")) for client in (follower, reader)] == ["LOADING"] * 2
    follower.await_following(leader.start())
    assert len(reader("TODO.GATE", "ann", "grab")) == 1
    eventually(lambda: follower["connected_clients"] == "1")  # it has been sent away, to attach
    assert len(reader("TODO.GATE", "ann", "grab")) == 1
    follower.freeze()
    assert len(reader("TODO.GATE", "ann", "grab")) == 1


@pytest.mark.parametrize("impostor, complaint", [
    ("blank", "its history is another"), ("foreign", "its history is another"), ("restored", "lacks batch")])
def test_a_follower_refuses_another_history_and_keeps_its_data(node, directory, impostor, complaint):
    leader, follower = pair(node, *DISK)
    leader("ZADD", "z", 1, "old")
    assert hotshelf("backup", "--dir", leader.dir, "--to", directory / "backup").returncode == 0
    leader("ZADD", "z", 2, "new")
    follower.await_following(leader).stop()
    leader.stop()
    shutil.rmtree(leader.dir)
    if impostor == "restored":
        (directory / "backup").rename(leader.dir)
    leader.start()
    for number in range(5 * (impostor != "blank")):
        leader("ZADD", "z", 3, number)
    follower.start().await_error(complaint)
    follower.stop()
    for _ in range(9):  # so that the leader's log no longer shows where the two parted
        leader("SAVE")
    follower.start().await_error("is kept")
    assert read_at_any_age(follower, "ZRANGE", "z", 0, -1) == ["old", "new"]


def test_a_follower_makes_checkpoints_of_its_own(node):
    leader, follower = pair(node, *DISK)
    for number in range(3):
        leader("ZADD", "z", 1, number)
        assert [follower.await_following(leader)("SAVE") for _ in range(2)] == ["OK"] * 2
    leader.kill()
    assert follower("REPLICAOF", "NO", "ONE") == "OK" and follower("ZADD", "z", 1, "led") == 1
    follower.restart()
    assert read_at_any_age(follower, "ZCARD", "z") == 4


@pytest.mark.parametrize("level", first_is_quick("replica", "disk", "memory"))
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_relay_is_replaced_and_nothing_is_lost(node, level, number):
    leader, follower = pair(node, "--ack", level)
    leader("BOARD.DEFINE", "b")
    client = leader.keep(CallClient(PROGRAM, "--nodes", f"127.0.0.1:{leader.port}"))
    with counting(lambda n: client("BOARD.RECORD", "b", "m", "SEQ", "p", n, "METRICS", "score", 1)) as replies:
        relay = leader.relay_pid()
        os.kill(relay, number)
        eventually(lambda: leader.relay_pid() != relay)
    assert not any(map(word_of, replies))
    assert leader("BOARD.RANK", "b", "m")["score"] == str(len(replies))
    eventually(lambda: follower("BOARD.RANK", "b", "m") == leader("BOARD.RANK", "b", "m"))
    assert follower.said().count("bytes of checkpoint") == 1


def test_the_relay_ends_with_its_server(node):
    leader = node("a")
    relay = os.pidfd_open(leader.relay_pid())
    leader.kill()
    assert select.select([relay], [], [], 60)[0]
    os.close(relay)


def test_under_ack_replica_nothing_shows_until_a_follower_has_it(node, network):
    leader = node("a")
    assert word_of(leader("ZADD", "z", 1, "a")) == "TRYAGAIN" and leader("ZCARD", "z") == 0
    follower = node("b", "--follow", f"{PROXY_HOST}:{network.proxy(leader.relay_port)}").await_following(leader)
    writer, reader = leader.resp(), leader.attached()
    assert writer("ZADD", "z", 1, "a") == 1
    position = leader["position"]
    network.cut_off.add(follower.port)
    writer.send(["ZADD", "z", 2, "b"])
    eventually(lambda: leader["position"] != position)
    assert is_silent(writer) and reader("ZCARD", "z") == leader("ZCARD", "z") == 1
    network.cut_off.clear()
    assert writer.receive() == 1 and reader("ZCARD", "z") == 2
    follower.kill()
    eventually(lambda: leader["connected_slaves"] == "0")
    assert word_of(writer("ZADD", "z", 3, "c")) == "TRYAGAIN" and reader("ZCARD", "z") == 2
    assert writer.pipeline([["MULTI"], ["ZCARD", "z"], ["EXEC"]])[-1] == [2]


def strand_a_write(node, network):
    """Leaves the leader with a write that is synced, and that its follower never got."""
    leader = node("a")
    follower = node("b", "--follow", f"{PROXY_HOST}:{network.proxy(leader.relay_port)}")
    follower.await_following(leader)
    writer = leader.resp()
    assert writer("ZADD", "z", 1, "acknowledged") == 1
    network.cut_off.add(follower.port)
    before = leader["log_bytes_since_checkpoint"]
    writer.send(["ZADD", "z", 2, "stranded" * 60, *(word for n in range(40) for word in (2, str(n) * 200))])
    eventually(lambda: int(leader["log_bytes_since_checkpoint"]) - int(before) > 2 * 4096)
    return leader, follower, writer


def test_an_applied_write_is_never_refused_and_takes_effect_when_a_follower_returns(node, network):
    leader, follower, writer = strand_a_write(node, network)
    with pytest.raises(ConnectionError):
        writer.receive()
    leader.restart()
    assert word_of(leader("ZCARD", "z")) == "LOADING"
    network.cut_off.clear()
    eventually(lambda: leader("ZCARD", "z") == 42)
    expect_same_data(leader, follower)


@pytest.mark.parametrize("way", ["killed", "stopped", "told"])
def test_an_old_leader_rejoins_and_drops_what_was_never_committed(node, network, way):
    old, new, _ = strand_a_write(node, network)
    epoch = int(new["epoch"])
    assert new("REPLICAOF", "NO", "ONE") == "OK" and new["role"] == "master" and int(new["epoch"]) > epoch
    if way == "told":
        assert old("REPLICAOF", "127.0.0.1", new.port) == "OK"
    else:
        old.kill() if way == "killed" else old.stop()
        old.start("--follow", new.address)
    old.await_following(new)
    assert new("ZADD", "z", 3, "later") == 1
    assert old.await_following(new)("ZRANGE", "z", 0, -1) == ["acknowledged", "later"]
    assert "dropping batches" in old.said()
    expect_same_data(new, old)


def test_under_ack_disk_an_old_leader_drops_even_what_its_checkpoint_has(node):
    old, new = pair(node, *DISK)
    old("ZADD", "z", 1, "shared")
    new.await_following(old)
    assert new("REPLICAOF", "NO", "ONE") == "OK"
    old("ZADD", "z", 2, "lost")
    new("ZADD", "z", 3, "kept")
    old.stop()
    old.start("--follow", new.address).await_following(new)
    assert old("ZRANGE", "z", 0, -1) == ["shared", "kept"]
    expect_same_data(new, old)


def test_promoting_the_wrong_follower_destroys_no_replicated_write(node):
    leader, behind = pair(node)
    ahead = node("c", "--follow", leader.address).await_following(leader)
    leader("ZADD", "z", 1, "a")
    behind.await_following(leader).stop()
    assert leader("ZADD", "z", 2, "b") == 1
    leader.kill()
    assert behind.start()("REPLICAOF", "NO", "ONE") == "OK"
    ahead("REPLICAOF", "127.0.0.1", behind.port)
    ahead.await_error("may have been acknowledged")
    assert read_at_any_age(ahead, "ZCARD", "z") == 2


def test_nor_does_it_once_the_wrong_leaders_log_has_moved_on(node):
    leader, behind = pair(node)
    ahead = node("c", "--follow", leader.address).await_following(leader)
    leader("ZADD", "z", 1, "a")
    behind.await_following(leader).stop()
    assert leader("ZADD", "z", 2, "b") == 1
    leader.kill()
    assert behind.start()("REPLICAOF", "NO", "ONE") == "OK"
    node("d", "--follow", behind.address).await_following(behind)
    for number in range(3):
        assert behind("ZADD", "other", 1, number) == 1 and behind("SAVE") == "OK"
    ahead("REPLICAOF", "127.0.0.1", behind.port)
    eventually(lambda: "is kept" in ahead["master_link_error"] or ahead["master_link_status"] == "up")
    assert ahead["master_link_status"] == "down" and read_at_any_age(ahead, "ZCARD", "z") == 2


def test_a_follower_of_a_later_epoch_never_goes_back_to_the_old_leader(node):
    old, new = pair(node, *DISK)
    third = node("c", "--follow", old.address).await_following(old)
    new("REPLICAOF", "NO", "ONE")
    third("REPLICAOF", "127.0.0.1", new.port)
    new("ZADD", "z", 1, "new")
    third.await_following(new).restart()
    eventually(lambda: "superseded" in third.said())
    assert read_at_any_age(third, "ZCARD", "z") == 1


@pytest.mark.parametrize("level", ["disk", "replica", "memory"])
def test_a_planned_switchover_loses_nothing_under_load(node, level):
    leader, follower = pair(node, "--ack", level)
    leader("BOARD.DEFINE", "b")
    client = leader.keep(CallClient(PROGRAM, "--nodes", f"127.0.0.1:{leader.port},127.0.0.1:{follower.port}"))
    with counting(lambda n: client("BOARD.RECORD", "b", "m", "SEQ", "p", n, "METRICS", "score", 1)) as replies:
        for _ in range(4):
            idler = leader.resp()
            assert leader("FAILOVER") == "OK"
            leader, follower = follower, leader
            assert (leader["role"], follower["role"]) == ("master", "slave")
            assert idler.stream.read(1) == b""
            eventually(lambda: "state=online" in leader("INFO"))
    assert replies == [str(n + 1) for n in range(len(replies))]
    assert "dropping" not in leader.said() + follower.said()
    expect_same_data(leader, follower)


def test_a_switchover_that_cannot_be_made_changes_nothing(node):
    leader = node("a", *DISK)
    assert "no follower" in leader("FAILOVER").message
    follower = node("b", "--follow", leader.address).await_following(leader)
    assert word_of(follower("FAILOVER")) == "READONLY"
    assert "no such follower" in leader("FAILOVER", "TO", "127.0.0.1", 1).message
    client = leader.resp()
    follower.freeze()
    written, refusal = client.pipeline([["ZADD", "z", 1, "a"], ["FAILOVER", "TIMEOUT", 100]])
    assert written == 1 and word_of(refusal) == "ERR"
    assert client("ZADD", "z", 2, "b") == 1
    follower.thaw()
    assert follower.await_following(leader)("ZCARD", "z") == 2


def test_an_attached_reader_says_how_stale_is_too_stale(node, network):
    leader = node("a", *DISK)
    follower = node("b", "--follow", f"{PROXY_HOST}:{network.proxy(leader.relay_port)}").await_following(leader)
    strict, lenient = (follower.attached_early("--max-staleness", limit) for limit in ("500ms", "1h"))
    for cut, heal in [
        (lambda: network.cut_off.add(follower.port), network.cut_off.clear),
        (follower.freeze, follower.thaw),
    ]:
        eventually(lambda: strict("ZCARD", "z") == leader("ZCARD", "z"))
        cut()
        count = lenient("ZCARD", "z")
        leader("ZADD", "z", 1, count)
        time.sleep(0.51)
        assert "out of date" in strict("ZCARD", "z").message and lenient("ZCARD", "z") == count
        heal()
    reader = leader.attached("--max-staleness", "200ms")
    assert reader("ZCARD", "z") == 2
    leader.stop()
    time.sleep(0.21)
    assert "out of date" in reader("ZCARD", "z").message


def test_under_ack_memory_staleness_counts_from_the_acknowledgement_and_not_the_sync(node):
    leader, follower = pair(node, "--ack", "memory")
    writer, strict = leader.resp(), follower.attached_early("--max-staleness", "30ms")
    for count in range(1, 21):
        writer("ZADD", "z", 1, count)
        time.sleep(0.031)
        while word_of(reply := strict("ZCARD", "z")):
            assert "out of date" in reply.message
        assert reply == count


def test_a_checkpoint_that_takes_a_follower_back_is_not_shown_until_the_log_has_followed(node):
    old, new = pair(node, *DISK)
    new("SAVE")
    old("ZADD", "z", 1, "shared")
    new.await_following(old)("REPLICAOF", "NO", "ONE")
    old("ZADD", "z", 2, "lost")
    old("SAVE")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        old("REPLICAOF", *listener.getsockname())
        for _ in "fork", "checkpoint":
            with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", new.relay_port)) as far:
                far.sendall(near.recv(HELLO_SIZE, socket.MSG_WAITALL))
                welcome = far.recv(WELCOME_SIZE, socket.MSG_WAITALL)
                (size,) = struct.unpack_from("<Q", welcome, WELCOME_SIZE_AT)
                near.sendall(welcome + (far.recv(size - 4096, socket.MSG_WAITALL) if size > 4096 else b""))
                near.recv(1)
    assert word_of(old("ZCARD", "z")) == "LOADING"
    old("REPLICAOF", "127.0.0.1", new.port)
    assert old.await_following(new)("ZRANGE", "z", 0, -1) == ["shared"]


def test_with_tenants_a_follower_needs_a_token_and_the_right(node, directory, monkeypatch):
    tenants = directory / "tenants"
    tokens = {name: add_tenant(tenants, name, right)
              for name, right in [("root", "admin"), ("mirror", "replicate"), ("app", "zset:write")]}
    monkeypatch.setattr(Node, "login", ("root", tokens["root"]))
    leader = node("a", "--tenants", tenants, *DISK)
    leader("ZADD", "z", 1, "a")
    follower = node("b", "--tenants", tenants, "--follow", leader.address)
    for name, token in [("mirror", tokens["app"]), ("app", tokens["app"]), ("mirror", tokens["mirror"])]:
        follower.await_error("the right replicate")
        assert word_of(follower("ZCARD", "z")) == "LOADING"
        follower.stop()
        monkeypatch.setenv("HOTSHELF_TOKEN", token)
        follower.start("--tenants", tenants, "--follow", leader.address, "--follow-as", name)
    assert follower.await_following(leader)("ZCARD", "z") == 1
    app = leader.resp(login=("app", tokens["app"]))
    assert [word_of(app(*line.split())) for line in ("FAILOVER", "REPLICAOF NO ONE")] == ["NOPERM"] * 2
    tenants.write_text("".join(line for line in tenants.read_text().splitlines(True) if "mirror" not in line))
    leader.process.send_signal(signal.SIGHUP)
    follower.await_error("the right replicate")


def test_rubbish_on_the_relay_port_harms_no_follower(node, rng):
    leader, follower = pair(node)
    relay = leader.relay_pid()
    hello = HELLO_MAGIC + struct.pack("<I", 1)
    for data in [b"", b"PING\r\n" * 99, hello, *(hello + rng.randbytes(1000) for _ in range(100))]:
        with socket.create_connection(("127.0.0.1", leader.relay_port)) as peer:
            peer.sendall(data)

    def answer_to_version_9():
        with socket.create_connection(("127.0.0.1", leader.relay_port)) as peer:
            try:
                peer.sendall(HELLO_MAGIC + struct.pack("<I", 9))
                return peer.recv(999)
            except ConnectionError:  # the rubbish still has all of the relay's slots
                return b""

    assert b"speaks version 1 of replication, not 9" in eventually(answer_to_version_9)
    assert leader("ZADD", "z", 1, "a") == 1 and leader.relay_pid() == relay
    expect_same_data(leader, follower)


def test_a_follower_that_is_dropped_after_every_welcome_backs_off(node):
    leader, follower = pair(node, *DISK)
    arrivals = []
    with socket.create_server((PROXY_HOST, 0)) as listener:
        listener.settimeout(60)
        assert follower("REPLICAOF", PROXY_HOST, listener.getsockname()[1]) == "OK"
        while len(arrivals) < 7:
            with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", leader.relay_port)) as far:
                arrivals.append(time.monotonic())
                far.sendall(near.recv(HELLO_SIZE, socket.MSG_WAITALL))
                near.sendall(far.recv(WELCOME_SIZE, socket.MSG_WAITALL))
    assert follower.said().count(f"following {PROXY_HOST}") >= 6
    assert arrivals[-1] - arrivals[0] > 1  # a busy machine only makes it longer
    assert follower("REPLICAOF", "127.0.0.1", leader.relay_port) == "OK" and leader("ZADD", "z", 1, "a") == 1
    expect_same_data(leader, follower)


def test_a_follower_of_a_server_without_a_relay_says_why_it_cannot(node, server):
    node("b", "--follow", f"127.0.0.1:{server.port}").await_error("without --relay-port")


@pytest.mark.parametrize("flags, message", [
    ("--follow nowhere", "HOST:PORT"), ("--ack replica", "needs --relay-port"), ("--cluster c", "go together"),
    ("--etcd http://127.0.0.1:1 --cluster a/b", "a cluster's name"), ("--etcd ftp://127.0.0.1 --cluster c", "ftp"),
    ("--etcd http://127.0.0.1:1 --cluster c --follow 127.0.0.1:1", "cannot go with"),
    ("--lease 5s", "needs --etcd"), ("--etcd http://127.0.0.1:1 --cluster c --lease 2500ms", "whole seconds"),
    ("--rewind-clock --clock manual", "cannot go with"), ("--relay-port 0 --advertise h:1", "no port")])
def test_wrong_flags_are_named_and_make_no_directory(directory, flags, message):
    result = hotshelf("serve", "--dir", directory / "data", "--port", 0, *flags.split())
    assert result.returncode == 2 and message in result.stderr and not os.listdir(directory)


def test_the_digest_tells_data_apart(node):
    leader, follower = pair(node, *DISK)
    leader("ZADD", "z", 1, "a", 2, "b")
    follower.await_following(leader)("REPLICAOF", "NO", "ONE")
    follower("ZADD", "z", 2, "a", 1, "b")
    digests = set()
    for server in leader, follower:
        server.stop()
        digests.add(digest_of(server))
    assert len(digests) == 2
