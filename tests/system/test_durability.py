import itertools
import os
import shutil
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from binary_client import Refusal
from clients import is_silent
from ordering import send_and_await_start
from servers import GatedServer, eventually, expect_refusal, hotshelf, overwrite

SECTOR = 4096


def test_sixteen_connections_rushing_a_hundred_coupons_get_exactly_a_hundred(server):
    server.resp()("COUPON.DEFINE", "c", "STOCK", 100, "AMOUNT", 500)
    clients = [[server.binary, server.resp, server.attached][i % 3]() for i in range(16)]
    signal = threading.Barrier(16)

    def rush(number):
        signal.wait()
        return [clients[number]("COUPON.CLAIM", "c", f"user-{number}-{i}") for i in range(40)]

    with ThreadPoolExecutor(16) as pool:
        replies = sum(pool.map(rush, range(16)), [])
    assert sorted(reply["id"] for reply in replies if isinstance(reply, dict)) == list(range(1, 101))
    assert [reply.word for reply in replies if isinstance(reply, Refusal)] == ["SOLD_OUT"] * 540
    server.restart()
    assert server.resp()("COUPON.INFO", "c")["left"] == 0


def claim_until_cut_off(client, name):
    grants = []
    try:
        while True:
            client.send(*[("COUPON.CLAIM", "c", f"{name}-{len(grants) + i}", "ID", "r") for i in range(20)])
            for _ in range(20):
                grants.append(client.receive())
    except ConnectionError:
        return grants


@pytest.mark.parametrize("ending, ack", [("kill", "disk"), ("stop", "disk"), ("stop", "memory")])
def test_ending_the_server_under_load_loses_nothing_acknowledged(start, rng, ending, ack):
    server = start("--ack", ack)
    server.resp()("COUPON.DEFINE", "c", "STOCK", 10**9, "AMOUNT", 500)
    grants = []
    for life in range(5):
        clients = [server.binary(), server.resp(), server.binary(), server.resp()]
        issued = clients[0]("COUPON.INFO", "c")["issued"]
        watcher = server.resp()
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(claim_until_cut_off, clients, [f"{life}-{i}" for i in range(4)])
            eventually(lambda: watcher("COUPON.INFO", "c")["issued"] > issued + 200)
            time.sleep(rng.random() / 20)
            watcher.close()
            server.process.send_signal(9 if ending == "kill" else 15)
            grants += sum(results, [])
        for client in clients:
            client.close()
        assert server.wait() == (-9 if ending == "kill" else 0)
        server.start()
    assert len(grants) > 5 * (200 - 4 * 20)  # in each life, all but those that were on their way
    # A retry gives the stored grant; a lost one would come back with a new id.
    assert server.binary().pipeline([("COUPON.CLAIM", "c", g["user"], "ID", "r") for g in grants]) == grants


def test_nothing_is_visible_while_its_sync_is_held_back(start):
    server = start("disk", kind=GatedServer)
    readers = [server.binary(), server.resp(), server.attached()]
    readers[0].pipeline([("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 5), ("BOARD.DEFINE", "b"),
                         ("TODO.DEFINE", "k", "LEVEL", "blocking")])
    reads = [("COUPON.WALLET", "first"), ("BOARD.TOP", "b", 5), ("TODO.GATE", "u", "go"), ("ZREVRANGE", "z", 0, 5)]
    winner, loser, repeater, transaction, ringer = (
        server.binary(), server.resp(), server.resp(), server.resp(), server.attached())
    assert ringer("PING") == "PONG"
    assert transaction.pipeline([("MULTI",), ("COUPON.INFO", "c")]) == ["OK", "QUEUED"]

    server.order("hold")
    send_and_await_start(readers[1], winner, ("COUPON.CLAIM", "c", "first", "ID", "r"),
                         ("BOARD.RECORD", "b", "m", "METRICS", "score", 1), ("TODO.ADD", "u", "k", "r"),
                         ("COUPON.WALLET", "first"))
    assert is_silent(winner)
    loser.send(("COUPON.CLAIM", "c", "second"))
    repeater.send(("COUPON.CLAIM", "c", "first", "ID", "r"))
    transaction.send(("EXEC",))
    ringer.send(("ZADD", "z", 1, "m"))
    assert all(is_silent(client) for client in [winner, loser, repeater, transaction, ringer])
    for reader in readers:
        assert [reader(*read) for read in reads] == [[]] * 4
        assert reader("COUPON.INFO", "c")["left"] == 1

    server.order("release")
    grant, _, _, wallet = [winner.receive() for _ in range(4)]
    assert wallet[0]["id"] == grant["id"] == repeater.receive()["id"]
    assert loser.receive().word == "SOLD_OUT" and transaction.receive()[0]["left"] == 0
    assert ringer.receive() == 1
    for reader in readers:
        assert [len(reader(*read)) for read in reads] == [1] * 4


def test_a_failed_sync_is_never_acknowledged_or_shown(start):
    server = start("disk", kind=GatedServer)
    writer, reader = server.resp(), server.attached()
    assert reader("ZADD", "z", 1, "kept") == 1
    server.order("hold")
    writer.send(("ZADD", "z", 2, "lost"))
    assert is_silent(writer)
    server.fail_job("write")
    assert server.wait() == 1 and "log-00000001: Input/output error" in server.notices
    assert writer.stream.read() == b""
    assert reader("ZREVRANGE", "z", 0, -1) == ["kept"]
    server.start()
    assert reader("ZREVRANGE", "z", 0, -1) == ["kept"]


def test_a_stuck_disk_turns_writes_away_and_keeps_serving_reads(start):
    server = start("disk", kind=GatedServer)
    filler, latecomer, reader = server.binary(), server.resp(), server.resp()
    reader("ZADD", "z", 1, "before")
    commands = server.info("total_commands_processed")
    server.order("hold")
    big = [("ZADD", f"{n:0500}", *[word for i in range(5000) for word in (i, f"{i:0400}")]) for n in range(2)]
    filler.send(*big)
    assert is_silent(filler, 1)
    infos = itertools.count(1)  # each is counted too
    eventually(lambda: server.info("total_commands_processed") - next(infos) >= commands + len(big))
    assert latecomer("ZADD", "z", 2, "refused").word == "TRYAGAIN"
    assert reader("ZREVRANGE", "z", 0, -1) == ["before"]
    latecomer.send(("ZADD", "z", 3, "waited"))
    assert is_silent(latecomer)
    server.order("release")
    assert [filler.receive(), filler.receive(), latecomer.receive()] == [5000, 5000, 1]
    assert reader("ZREVRANGE", "z", 0, -1) == ["waited", "before"]


def test_ack_memory_answers_at_once_but_never_runs_a_second_ahead_of_the_disk(start):
    server = start("memory", kind=GatedServer)
    call = server.resp()
    server.order("hold")
    assert call("ZADD", "z", 1, "early") == 1 and server.attached()("ZREVRANK", "z", "early") == 0
    time.sleep(1)
    assert call("ZADD", "z", 2, "late").word == "TRYAGAIN"
    syncs = server.info("log_syncs")
    server.order("release")
    eventually(lambda: server.info("log_syncs") > syncs and server.info("log_syncs") >= 2)
    server.restart()
    assert server.resp()("ZREVRANGE", "z", 0, -1) == ["early"]


def test_a_second_server_is_kept_out_of_the_directory(server):
    second = hotshelf("serve", "--dir", server.dir, "--port", 0)
    assert second.returncode == 1 and "in use by another hotshelf" in second.stderr
    assert server.attached()("PING") == "PONG"


@pytest.fixture
def killed(server):
    """A killed server whose log has an opening batch, and then one for each of three members."""
    client = server.resp()
    for member in "abc":
        client("ZADD", "z", 0, member)
    server.kill()
    log = server.dir / "log-00000001"
    batches = log.read_bytes().rstrip(b"\0")
    assert 3 * SECTOR < len(batches) <= 4 * SECTOR
    log.write_bytes(batches.ljust(4 * SECTOR, b"\0"))  # without the zeros that are allocated ahead
    return server


def test_a_torn_tail_is_dropped_with_a_notice(killed):
    log = killed.dir / "log-00000001"
    overwrite(log, 4 * SECTOR, log.read_bytes()[3 * SECTOR:][:512])
    assert "the next start drops an unfinished write" in hotshelf("check", "--dir", killed.dir).stdout
    killed.start()
    assert "dropped an unfinished write after batch 4, from log-00000001 at offset 16384" in killed.notices
    assert killed.resp()("ZREVRANGE", "z", 0, -1) == ["c", "b", "a"]


def test_a_log_that_has_lost_only_padding_or_its_end_marker_starts(killed):
    os.truncate(killed.dir / "log-00000001", 3 * SECTOR + 200)
    overwrite(killed.dir / "witness", 30, b"\xff\xff")
    assert killed.start().resp()("ZCARD", "z") == 3


def test_damage_to_acknowledged_data_is_refused_with_its_place(killed):
    overwrite(killed.dir / "log-00000001", SECTOR + 66, b"\xff\xff")
    expect_refusal(killed, "log-00000001 at offset 4096")


def marked_batch(server):
    return struct.unpack_from("<Q", (server.dir / "witness").read_bytes().ljust(40, b"\0"), 32)[0]


@pytest.mark.parametrize("harm", ["garbled", "cut off", "zeroed", "file removed"])
def test_the_end_marker_reveals_a_loss_at_the_very_end_of_the_log(server, harm):
    client = server.resp()
    while not (logs := sorted(server.dir.glob("log-*")))[1:] or not any(logs[1].read_bytes()[:4]):
        client("ZINCRBY", "z", 1, "m")
    eventually(lambda: marked_batch(server) == server.info("log_batches"))
    batches = server.info("log_batches")
    server.kill()
    {"garbled": lambda: overwrite(logs[1], 66, b"\xff\xff"), "cut off": lambda: os.truncate(logs[1], 0),
     "zeroed": lambda: overwrite(logs[1], 0, bytes(SECTOR)), "file removed": logs[1].unlink}[harm]()
    place = "log-00000002 at offset 0" if harm == "garbled" else f"log-00000001 at offset {(batches - 1) * SECTOR}"
    expect_refusal(server, f"{place}: batch {batches} was synced, but is damaged or missing")


def test_a_log_that_is_wiped_missing_or_mixed_with_another_is_refused(killed, start):
    other = start(name="other")
    other.stop()
    first, second = killed.dir / "log-00000001", killed.dir / "log-00000002"
    shutil.copy(other.dir / "log-00000001", second)
    expect_refusal(killed, "another data directory")
    second.unlink()
    overwrite(first, 0, bytes(4 * SECTOR))
    expect_refusal(killed, "log-00000001 at offset 0")
    first.rename(second)
    expect_refusal(killed, "log-00000001 is missing")
