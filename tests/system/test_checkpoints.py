"""Checkpoints: when they come, what they leave on disk, and big work that they catch half-way."""
import os
import shutil
import struct
import threading
import time

import pytest
from clients import accepted, is_silent
from servers import GatedServer, eventually, expect_refusal, overwrite
from test_big_work import MEMBERS, begin_and_stall, define, fill_board, fill_set, send_separately


def files(server):
    return sorted(path.name for path in server.dir.iterdir() if path.is_file() and path.name != "lock")


def disk_use(server):
    while True:
        try:
            return sum(path.stat().st_size for path in server.dir.iterdir())
        except FileNotFoundError:
            continue


def churn(client, turn):
    """About 130 KB of log, on the same 1,000 members."""
    accepted(client("ZADD", "z", *[word for i in range(1000) for word in (turn * 1000 + i, f"{i:0120}")]))


@pytest.mark.parametrize("ack", ["disk", "memory"])
def test_save_replaces_the_log_and_later_writes_follow_it(start, ack):
    server = start("--ack", ack)
    client = server.binary()
    for turn in range(40):
        churn(client, turn)
    assert disk_use(server) > 4 << 20 and server.info("checkpoint_bytes") == 0
    assert client("SAVE") == "OK" and abs(client("LASTSAVE") - time.time()) < 60
    assert server.info("checkpoint_bytes") == (server.dir / "checkpoint").stat().st_size < 200000
    assert server.info("log_bytes_since_checkpoint") == 0 and "log-00000001" not in files(server)
    assert client("ZADD", "later", 1, "m") == 1
    eventually(lambda: server.info("log_bytes_since_checkpoint") > 0 and server.attached()("PING") == "PONG")
    time.sleep(0.3)
    server.restart()
    assert server.resp().pipeline([("ZSCORE", "z", f"{7:0120}"), ("ZCARD", "later")]) == [39007, 1]


def test_a_clean_stop_leaves_a_checkpoint_and_makes_none_without_a_change(server):
    server.resp()("ZADD", "z", 1, "m")
    server.stop()
    assert files(server) == ["checkpoint", "log-00000002", "witness"] and disk_use(server) < 100 << 10
    written = (server.dir / "checkpoint").stat().st_ino
    assert server.start().resp()("ZSCORE", "z", "m") == 1
    server.stop()
    assert (server.dir / "checkpoint").stat().st_ino == written


def test_they_come_by_themselves_and_finish_under_writers_that_never_pause(start):
    server = start("--checkpoint-after", "1M")
    fill_set(server.binary(), "other", 100000)
    turns, done = [0, 0], threading.Event()

    def write(number, client):
        while not done.is_set():
            churn(client, turns[number])
            turns[number] += 1

    writers = [threading.Thread(target=write, args=[number, server.binary()]) for number in range(2)]
    for writer in writers:
        writer.start()
    try:
        most = 0
        while sum(turns) < 600:
            most = max(most, disk_use(server))
            time.sleep(0.01)
            assert all(writer.is_alive() for writer in writers)
    finally:
        done.set()
        for writer in writers:
            writer.join()
    assert server.info("rdb_saves") >= 5 and most < 50 << 20, "78 MB were logged"
    last = server.resp()("ZRANGE", "z", 0, -1, "WITHSCORES")
    server.restart()
    assert server.resp()("ZRANGE", "z", 0, -1, "WITHSCORES") == last and server.resp()("ZCARD", "other") == 100000


@pytest.mark.parametrize("loop", [(), ("--io", "epoll")])
def test_a_replaced_checkpoint_is_freed_but_stays_whole_for_whoever_still_has_it(start, directory, loop):
    server = start(*loop)
    client, path = server.binary(), server.dir / "checkpoint"
    for first in range(0, 24000, 4000):
        client("ZADD", "z", *[word for i in range(first, first + 4000) for word in (i, f"{i:0500}")])
    assert client("SAVE") == "OK"
    sound = path.read_bytes()
    (directory / "link").hardlink_to(path)
    assert client("SAVE") == "OK" and (directory / "link").read_bytes() == sound and len(sound) > 10 << 20
    sound = path.read_bytes()
    with path.open("rb") as opened:
        assert client("SAVE") == "OK" and opened.read() == sound
    watcher = os.open(path, os.O_PATH)  # which keeps the file, but does not count as having it open
    assert client("SAVE") == "OK" and os.fstat(watcher).st_blocks * 512 <= 5 << 20
    os.close(watcher)


def test_save_holds_up_only_its_own_client(start):
    server = start("memory", kind=GatedServer)
    saver, other = server.resp(), server.resp()
    server.order("hold")
    saver.send(("SAVE",), ("PING",))
    assert is_silent(saver) and server.info("rdb_bgsave_in_progress") == 1
    assert other("ZCARD", "z") == 0 and other("BGSAVE", "SCHEDULE") == "Background saving started"
    assert other.pipeline([("MULTI",), ("SAVE",), ("BGSAVE", "NOW"), ("DISCARD",)])[-1] == "OK"
    server.order("release")
    assert [saver.receive(), saver.receive()] == ["OK", "PONG"] and server.info("rdb_saves") == 1
    assert [reply.word for reply in other.pipeline([("MULTI",), ("BGSAVE", "NOW"), ("EXEC",)])[-1]] == ["ERR"]
    assert [reply.word for reply in other.pipeline([("MULTI",), ("SAVE",), ("EXEC",)])[1:]] == ["ERR", "EXECABORT"]


def test_a_checkpoint_that_fails_says_why_and_harms_nothing(server):
    client = server.resp()
    client("ZADD", "z", 1, "before")
    (server.dir / "checkpoint.new").mkdir()
    assert "checkpoint.new: Is a directory" in client("SAVE").message
    assert "rdb_last_bgsave_status:err" in client("INFO") and client("ZADD", "z", 2, "after") == 1
    server.stop()
    assert server.notices.count("the checkpoint failed") == 2 and "checkpoint" not in files(server)
    (server.dir / "checkpoint.new").rmdir()
    assert server.start().resp().pipeline([("ZRANGE", "z", 0, -1), ("SAVE",)]) == [["before", "after"], "OK"]


def names(prefix, count):
    return [count, *[f"{prefix}{i}" for i in range(count)]]


def prepare_coupon(client):
    assert client("COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1) == "OK"
    assert client("COUPON.SCOPE", "c", "STORES", *names("old", 20000)) == "OK"


def shows_coupon(client, store):
    return len(client("COUPON.PAGE", store, "u"))


BIG_WORK = {
    "re-ranking": (lambda client: (client(*define("x")), fill_board(client)), define("y"),
                   lambda client: client("BOARD.TOP", "b", 1) == [[1, "m0", "0"]]),
    "union": (lambda client: fill_set(client, "a"), ("ZUNIONSTORE", "sum", 2, "a", "a"),
              lambda client: client("ZCOUNT", "sum", MEMBERS, "inf") == MEMBERS / 2),
    "range tombstone": (lambda client: fill_set(client, "a", 200000), ("ZREMRANGEBYRANK", "a", 1, -2),
             lambda client: client("ZRANGE", "a", 0, -1) == ["m0", "m199999"]),
    "scope": (prepare_coupon, ("COUPON.SCOPE", "c", "STORES", *names("new", 20000)),
              lambda client: [shows_coupon(client, store) for store in ("old7", "new7")] == [0, 1]),
    "dropped coupon": (prepare_coupon, ("COUPON.DROP", "c"),
                       lambda client: client("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1) == "OK" and
                       not shows_coupon(client, "old7")),
}


@pytest.mark.parametrize("name", BIG_WORK)
def test_big_work_that_is_logged_after_a_checkpoint_of_its_first_part_replays(start, name):
    prepare, command, is_done = BIG_WORK[name]
    server = start("disk", "manual", kind=GatedServer)
    prepare(server.binary())
    worker = begin_and_stall(server, *command)
    saver = send_separately(server, ("SAVE",))
    server.order("release")
    assert saver.receive() == "OK"
    accepted(worker.receive())
    assert server.resp()("CLOCK.SET", 1) == "OK"
    server.kill()
    server.check()
    assert is_done(server.start().resp())


@pytest.fixture
def saved(server):
    fill_set(server.binary(), "z", 100000)
    server.stop()
    return server


def test_any_damage_to_a_checkpoint_is_refused_with_its_place(saved, rng):
    path = saved.dir / "checkpoint"
    sound = path.read_bytes()
    second_frame = 4096 + (16 + struct.unpack_from("<Q", sound, 4096 + 8)[0] + 4095) // 4096 * 4096
    for start, end in [(8, 4096), (4096, second_frame), (second_frame, len(sound))]:
        place = rng.randrange(start, end)
        overwrite(path, place, bytes([sound[place] ^ 1]))
        expect_refusal(saved, f"checkpoint at offset {start // 4096 * 4096}: it is damaged")
        path.write_bytes(sound)
    path.write_bytes(sound[:second_frame])
    expect_refusal(saved, f"checkpoint at offset {second_frame}: it is cut short")
    path.unlink()
    expect_refusal(saved, "checkpoint or log-00000001 is missing")
    path.write_bytes(sound)
    log, = saved.dir.glob("log-*")
    log.unlink()
    expect_refusal(saved, f"{log.name} is missing")


def test_files_of_two_directories_are_refused_together(saved, start):
    other = start(name="other")
    other.resp()("ZADD", "z", 1, "m")
    other.stop()
    log, = saved.dir.glob("log-*")
    log.rename(saved.dir / "log-00000002")
    shutil.copy(other.dir / "checkpoint", saved.dir)
    expect_refusal(saved, "log-00000002 at offset 0: this belongs to another data directory")
    shutil.copy(saved.dir / "witness", other.dir)
    expect_refusal(other, "witness belongs to another data directory")


def test_a_newer_format_is_refused_by_name(saved):
    overwrite(saved.dir / "checkpoint", 4, struct.pack("<I", 2))
    expect_refusal(saved, "checkpoint is in checkpoint format 2, and this release reads format 1")
