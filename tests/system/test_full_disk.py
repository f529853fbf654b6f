"""A real file system that fills up, and gets room again."""
import contextlib
import os
import shutil

import pytest
from nodes import Cluster, Node, expect_same_data, word_of
from servers import Server, eventually, hotshelf
from test_events_on_disk import SMALL, data_of, expect_events, hold

pytestmark = pytest.mark.heavy


def fill(disk, leaving=0):
    """As another process would. Returns the file to remove."""
    ballast = disk / "ballast"
    with ballast.open("ab", buffering=0) as file, contextlib.suppress(OSError):
        os.posix_fallocate(file.fileno(), file.tell(), shutil.disk_usage(disk).free - leaving)
        while not leaving:
            file.write(bytes(4096))
    return ballast


def members(first):
    return [word for i in range(first, first + 200) for word in (i, f"{i:0100}")]


def rescore(client, score):
    """Logs 23 KiB, and stores no more than before."""
    return client("ZADD", "z", "CH", *[word for i in range(200) for word in (score, f"{i:0100}")])


@pytest.fixture
def cramped(small_disk):
    """Starts servers with their data on the small disk."""
    with contextlib.ExitStack() as stack:
        def start_server(*flags, kind=Server):
            server = kind(small_disk / "data", *flags)
            server.output = small_disk.parent / "cramped.log"
            stack.callback(server.finish)
            stack.callback((small_disk / "ballast").unlink, missing_ok=True)
            return server.start()
        yield start_server


def is_full(server):
    return server.info("disk_full") == 1


def fill_until_full(disk, server):
    """The server may yet remove a file that it has done with, and that room is taken too."""
    eventually(lambda: fill(disk) and is_full(server))
    return fill(disk)


@pytest.mark.parametrize("ack", ["disk", "memory"])
def test_writes_are_refused_reads_go_on_and_writes_resume(cramped, small_disk, watch, ack):
    server = cramped("--ack", ack)
    client, attached, console = server.binary(), server.attached(), watch(server)
    client.pipeline([("COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1), ("ZADD", "z", 1, "before"), ("SAVE",)])
    ballast = fill_until_full(small_disk, server)
    for refused in client("COUPON.CLAIM", "c", "ann"), attached("ZADD", "z", 2, "refused"):
        assert refused.word == "TRYAGAIN" and "the disk is full" in refused.message
    assert word_of(client.pipeline([("MULTI",), ("ZADD", "z", 3, "queued"), ("EXEC",)])[-1]) == "TRYAGAIN"
    assert client.pipeline([("MULTI",), ("ZCARD", "z"), ("EXEC",)])[-1] == [1] and attached("ZCARD", "z") == 1
    eventually(lambda: "hotshelf_disk_full 1" in console.get("/metrics")[1])
    ballast.unlink()
    eventually(lambda: not is_full(server))
    assert client("COUPON.CLAIM", "c", "ann")["id"] == 1 and client("ZADD", "z", 4, "after") == 1
    server.stop()
    assert "is full, so writes are refused" in server.notices and "has room again" in server.notices
    assert server.start().resp()("ZRANGE", "z", 0, -1) == ["before", "after"]


def test_its_own_data_fills_the_disk_and_every_write_is_either_kept_or_refused(cramped, small_disk):
    ballast = fill(small_disk, leaving=4 << 20)
    server = cramped()
    client, stored = server.binary(), 0
    while (replies := client.pipeline([("ZADD", "z", *members(stored + 200 * i)) for i in range(8)])) == [200] * 8:
        stored += 1600
    assert {word_of(reply) for reply in replies if reply != 200} == {"TRYAGAIN"}
    stored += 200 * replies.count(200)
    assert client("ZCARD", "z") == stored > 10000
    server.restart()
    assert server.resp()("ZCARD", "z") == stored
    ballast.unlink()
    eventually(lambda: server.resp()("ZADD", "z", 0, "more") == 1)


def test_a_log_that_outgrows_a_small_disk_is_checkpointed_in_time(cramped):
    client = cramped().binary()
    for score in range(1500):  # 35 MiB of log
        assert rescore(client, score) == 200


def test_a_checkpoint_that_failed_is_tried_again_as_soon_as_there_is_room(cramped, small_disk):
    server = cramped()
    client = server.binary()
    ballast = fill(small_disk, leaving=400 << 10)
    assert client("ZADD", "z", 0, "a") == 1 and word_of(client("SAVE")) == "ERR"
    ballast.unlink()
    for score in range(600):
        assert rescore(client, score) == 200


@pytest.mark.parametrize("followed", [False, True])
def test_a_log_that_has_filled_the_disk_is_freed(cramped, small_disk, followed):
    server = cramped("--ack", "disk", kind=Node if followed else Server)
    client = server.binary()
    for score in range(46):
        assert rescore(client, score) == 200
    if followed:  # the log before a checkpoint is then kept
        assert client("SAVE") == "OK"
    fill(small_disk, leaving=240 << 10)
    eventually(lambda: shutil.disk_usage(small_disk).free > 1 << 20)
    eventually(lambda: rescore(client, -1) == 200)


def test_a_transaction_that_the_disk_has_no_room_for_is_refused_whole(cramped, small_disk):
    server = cramped()
    client = server.binary()
    fill(small_disk, leaving=400 << 10)
    assert "cannot leave the log any room" in client("SAVE").message
    refused = client.pipeline([("MULTI",), *[("ZADD", "z", *members(200 * i)) for i in range(40)], ("EXEC",)])[-1]
    assert refused.word == "TOO_LARGE" and "the disk is nearly full" in refused.message
    assert client("ZCARD", "z") == 0 and client("ZADD", "z", 1, "small") == 1


def test_a_write_that_waits_for_a_union_is_refused_too(cramped, small_disk):
    server = cramped("--threads", 1)  # so that what is sent while it is frozen arrives in one turn
    assert server.resp().pipeline([("ZADD", "z", *members(first)) for first in range(0, 4000, 200)]) == [200] * 20
    server.restart(clean=True)
    heavy, other = server.resp(), server.resp()
    ballast = fill(small_disk, leaving=400 << 10)
    server.freeze()
    heavy.send(("ZUNIONSTORE", "sum", 8, *["z"] * 8))  # which logs more than there is room for
    other.send(*[("PING",)] * 600, ("ZADD", "z", 1, "new"))  # more than a turn takes, so the union is first
    server.thaw()
    assert "the disk is full" in [other.receive() for _ in range(601)][-1].message
    ballast.unlink()
    assert heavy.receive() == 4000


def test_consumers_can_still_acknowledge_and_be_forgotten(cramped, small_disk):
    server = cramped()
    client = server.binary()
    client.pipeline([("TODO.DEFINE", "k"), ("TODO.ADD", "u", "k", "r"), ("EVENTS.ACK", "todo", "gone", 0)])
    fill(small_disk, leaving=150 << 10)
    eventually(lambda: is_full(server))
    assert word_of(client("TODO.ADD", "u", "k", "other")) == "TRYAGAIN"
    assert not word_of(client("EVENTS.ACK", "todo", "push", 1)) and not word_of(client("EVENTS.FORGET", "todo", "gone"))
    server.restart()
    assert server.resp()("EVENTS.INFO", "todo")["consumers"] == {"push": 1}


def test_a_consumer_that_has_filled_the_disk_loses_nothing_and_frees_it_by_catching_up(cramped):
    server = cramped(*SMALL, "--events", 10)
    client, last = hold(server, 1), 1
    while not (refused := [reply for reply in client.pipeline(
            [("TODO.UPDATE", "u", "k", "r", "DATA", data_of(id)) for id in range(last + 1, last + 51)])
            if word_of(reply)]):
        last += 50
    last += 50 - len(refused)
    assert "the disk is full" in refused[0].message and last > 2000
    server.restart()
    client = server.binary()
    expect_events(client, 1, last)
    assert eventually(lambda: client("EVENTS.ACK", "todo", "slow", last) == "OK")
    eventually(lambda: not word_of(client("TODO.ADD", "u", "k", "more")))


def test_events_leave_memory_for_as_long_as_writes_are_admitted(cramped, small_disk):
    server = cramped(*SMALL)
    client, last = hold(server, 1), 1
    while not word_of(reply := client("TODO.UPDATE", "u", "k", "r", "DATA", data_of(last + 1))):
        last += 1
        if last == 100:  # the log has its next file by now, which leaves the rest to events
            eventually(lambda: sum(path.stat().st_size for path in server.dir.glob("log-*")) > 2 << 20)
            fill(small_disk, leaving=500 << 10)
    assert "the disk is full" in reply.message and is_full(server)
    assert last < 1200  # their share of memory, and one frame
    assert client("EVENTS.ACK", "todo", "slow", 1) == "OK"
    eventually(lambda: client("EVENTS.INFO", "todo")["disk_events"] > 0, 10)  # that frame may still be on its way
    (small_disk / "ballast").unlink()
    eventually(lambda: not is_full(server))
    expect_events(client, 1, last)


@pytest.mark.parametrize("small_disk", [256], indirect=True)
def test_a_follower_stores_no_more_events_than_it_could_replay(cramped, small_disk, node):
    leader = node("leader", *SMALL, "--ack", "disk")
    follower = cramped(*SMALL, "--ack", "disk", "--follow", leader.address, kind=Node).await_following(leader)
    ballast = fill(small_disk, leaving=15 << 20)
    hold(leader, 14000)
    eventually(lambda: word_of(follower("EVENTS.INFO", "todo")) == "MASTERDOWN"
               or follower.position() == leader.position())
    assert follower.position() != leader.position() and int(follower["used_memory"]) < 2 << 20
    follower.restart()
    eventually(lambda: is_full(follower))
    ballast.unlink()
    expect_events(follower.await_following(leader).binary(), 1, 14000)


def test_a_start_that_has_no_disk_for_its_events_says_so(start, small_disk):
    server = start(*SMALL)
    hold(server, 20000)
    server.kill()
    (data := small_disk / "data").mkdir()
    for path in server.dir.glob("log-*"):  # the disk is too small for the log itself
        (data / path.name).symlink_to(path)
    fill(small_disk, leaving=100 << 10)
    refused = hotshelf("serve", "--port", 0, "--dir", data, *SMALL)
    assert refused.returncode == 1 and "No space left on device; with them in memory, the data" in refused.stderr


def test_it_starts_on_a_disk_with_no_room_at_all(cramped, small_disk):
    server = cramped()
    server.resp()("ZADD", "z", 1, "before")
    server.kill()
    ballast = fill(small_disk)
    client = server.start().resp()
    eventually(lambda: is_full(server))
    assert client("ZCARD", "z") == 1 and word_of(client("ZADD", "z", 2, "refused")) == "TRYAGAIN"
    ballast.unlink()
    eventually(lambda: client("ZADD", "z", 3, "after") == 1)
    server.restart()
    assert server.resp()("ZRANGE", "z", 0, -1) == ["before", "after"]


def test_a_follower_waits_for_room_and_then_catches_up(cramped, small_disk, node):
    leader = node("leader")
    follower = cramped("--follow", leader.address, kind=Node).await_following(leader)
    other = node("other", "--follow", leader.address).await_following(leader)
    ballast = fill_until_full(small_disk, follower)
    for first in range(0, 4000, 200):
        assert leader("ZADD", "z", *members(first)) == 200
    assert follower.position() != leader.position()
    ballast.unlink()
    expect_same_data(leader, follower, other)


def test_a_leader_with_a_full_disk_hands_over(cramped, small_disk, node):
    leader = cramped(kind=Node)
    follower = node("follower", "--follow", leader.address).await_following(leader)
    assert leader("ZADD", "z", 1, "before") == 1
    ballast = fill_until_full(small_disk, leader)
    assert leader("FAILOVER") == "OK" and leader["role"] == "slave"
    assert "role=follower" in (leader.dir / "node").read_text()
    ballast.unlink()
    eventually(lambda: follower("ZADD", "z", 2, "after") == 1)
    expect_same_data(follower, leader)


def test_a_leader_restarts_on_a_full_disk_and_hands_over(cramped, small_disk, node):
    leader = cramped(kind=Node)
    follower = node("follower", "--follow", leader.address).await_following(leader)
    assert leader("ZADD", "z", 1, "before") == 1
    leader.kill()
    ballast = fill(small_disk)
    follower.await_following(leader.start())
    eventually(lambda: leader("ZCARD", "z") == 1)
    assert is_full(leader) and leader("FAILOVER") == "OK"
    ballast.unlink()
    expect_same_data(follower, leader)


def test_a_follower_with_a_full_disk_is_not_the_one_to_take_over(directory, small_disk):
    with Cluster(directory) as cluster:
        full, leader, other = cluster.nodes
        full.dir = small_disk / "data"
        cluster.callback(leader.start().finish)
        cluster.leader()
        cluster.callback(full.start().finish)
        eventually(lambda: cluster.listed(leader) is full)
        cluster.callback(other.start().finish)
        other.await_following(leader)
        cluster.callback(fill(small_disk).unlink)
        eventually(lambda: fill(small_disk) and cluster.listed(leader) is other)  # as in fill_until_full()
        leader.kill()
        assert cluster.leader() is other
