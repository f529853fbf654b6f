"""Images of checkpoints: when there is one, what is in it, and that a bad one is never used."""
import os
import shutil
import struct
from pathlib import Path

import pytest
from clients import accepted
from servers import PROGRAM, Server, eventually, expect_refusal, hotshelf, overwrite

SMALL = ("--image-from", "1M")
MEMBERS = 6000
WITHOUT = "loaded the checkpoint without its image, as "
READS = [("ZRANGE", "z", 0, 50, "WITHSCORES"), ("ZCARD", "z"), ("ZSCORE", "z", f"{77:0200}"), ("TODO.LIST", "ann"),
         ("BOARD.TOP", "riders", 10), ("COUPON.WALLET", "ann"), ("EVENTS.READ", "todo")]


def fill(client):
    """A checkpoint of over 1 MiB, with every domain in it."""
    for first in range(0, MEMBERS, 1000):
        accepted(client("ZADD", "z", *[word for i in range(first, first + 1000) for word in (i, f"{i:0200}")]))
    for line in ["TODO.DEFINE task", "TODO.ADD ann task one", "BOARD.DEFINE riders",
                 "BOARD.RECORD riders ann METRICS score 5",
                 "COUPON.DEFINE milk STOCK 9 AMOUNT 5", "COUPON.CLAIM milk ann"]:
        accepted(client(*line.split()))


def save(server):
    """Returns whether that has led to an image."""
    assert server.resp()("SAVE") == "OK"
    eventually(lambda: not server.info("image_in_progress"))
    assert (server.dir / "image").exists() == bool(server.info("image_ready"))
    assert not (server.dir / "image.new").exists()
    return server.info("image_ready")


@pytest.fixture
def imaged(start):
    server = start(*SMALL)
    fill(server.binary())
    assert save(server)
    return server


def read_all(server):
    return accepted(server.resp().pipeline(READS))


def test_a_start_from_an_image_and_the_log_has_all_the_data_and_can_change_it(imaged):
    client, reader = imaged.resp(), imaged.attached()
    accepted(client.pipeline([("ZREM", "z", f"{3:0200}"), ("TODO.ADD", "ann", "task", "two")]))
    for turn in range(3):  # each start has the same hash secret, and a reader must still tell them apart
        before = read_all(imaged)
        imaged.restart()
        assert imaged.info("image_ready") and WITHOUT not in imaged.notices
        assert read_all(imaged) == before
        assert imaged.resp()("ZADD", "later", turn, turn) == 1 and reader("ZCARD", "later") == turn + 1
    assert accepted(imaged.resp()("TODO.DONE", "ann", "task", "one"))


def test_a_small_checkpoint_gets_none_and_never_removes_one(imaged, start):
    other = start(name="other")
    fill(other.binary())
    assert not save(other)
    imaged.kill()
    imaged.flags = ("--image-from", "never")
    assert not imaged.start().info("image_ready") and not (imaged.dir / "image").exists()
    assert imaged.resp()("ZADD", "z", 1, "m") == 1 and not save(imaged)


def test_damage_anywhere_in_an_image_costs_only_time(imaged, rng):
    image, before = imaged.dir / "image", read_all(imaged)
    whole = image.read_bytes()
    places = [0, 8, 100, 4095, 4096, len(whole) - 1, rng.randrange(len(whole))]
    damaged = [(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1:], "it is damaged")
               for at in places]
    for contents, cause in damaged + [(whole[:size], "it is cut short") for size in (0, 8192, len(whole) - 4096)]:
        imaged.kill()
        image.write_bytes(contents)
        assert WITHOUT + cause in imaged.start().notices
        assert read_all(imaged) == before
    eventually(lambda: imaged.info("image_ready"))


def test_an_image_of_another_checkpoint_or_for_other_flags_is_not_used(imaged):
    image = imaged.dir / "image"
    earlier = image.read_bytes()
    assert imaged.resp()("ZREM", "z", f"{77:0200}") == 1 and save(imaged)
    before = read_all(imaged)
    imaged.kill()
    image.write_bytes(earlier)
    assert WITHOUT + "it is of another checkpoint" in imaged.start().notices and read_all(imaged) == before
    eventually(lambda: imaged.info("image_ready"))
    imaged.flags += ("--events", 500)
    imaged.restart()
    assert WITHOUT + "it was made under another --events" in imaged.notices and read_all(imaged) == before


def test_another_build_does_not_use_it(imaged, directory):
    program = bytearray(PROGRAM.read_bytes())
    program[program.index(struct.pack("<III4s", 4, 20, 3, b"GNU")) + 16] ^= 1  # the note with the build id
    other = directory / "hotshelf"
    other.write_bytes(program)
    other.chmod(0o700)
    before, words = read_all(imaged), imaged.command()
    imaged.command = lambda: [other, *words[1:]]
    imaged.restart()
    assert WITHOUT + "another build of hotshelf made it" in imaged.notices and read_all(imaged) == before


def test_a_damaged_checkpoint_is_refused_even_beside_a_good_image(imaged):
    imaged.kill()
    overwrite(imaged.dir / "checkpoint", 500000, b"?")
    expect_refusal(imaged, "checkpoint at offset")


def test_no_file_has_deleted_data_once_a_checkpoint_has_been_saved(imaged):
    client, secret = imaged.resp(), "to-be-forgotten"
    accepted(client.pipeline([("ZADD", "z", 1, secret), ("ZADD", "small", 1, "stays", 2, secret),
                              ("BOARD.RECORD", "riders", secret, "METRICS", "score", 1)]))
    assert save(imaged) and secret.encode() in (imaged.dir / "image").read_bytes()
    accepted(client.pipeline([("ZREM", "z", secret), ("ZREM", "small", secret), ("BOARD.REMOVE", "riders", secret)]))
    assert client("SAVE") == "OK"
    for _ in "at once", "with the next image":
        for name in "checkpoint", "image":
            assert not (imaged.dir / name).exists() or secret.encode() not in (imaged.dir / name).read_bytes()
        eventually(lambda: imaged.info("image_ready"))


def test_a_checkpoint_and_a_stop_do_not_wait_for_an_image(start):
    server = start(*SMALL)
    client = server.binary()
    fill(client)
    witness = server.dir / "witness"
    witness.unlink()
    os.mkfifo(witness)  # the maker waits for ever to open this
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children")
    assert client("SAVE") == "OK"
    for finish in lambda: accepted(client("SAVE")), server.stop:
        maker = int(eventually(children.read_text))
        finish()
        assert not Path(f"/proc/{maker}").exists()
    assert not list(server.dir.glob("image*")) and "made no image" not in server.notices


def test_backups_and_followers_do_without_it(node, directory):
    leader = node("a", *SMALL, "--ack", "disk")
    fill(leader.binary())
    assert save(leader) and leader("ZADD", "z", 1, "m") == 1 and save(leader)
    assert hotshelf("backup", "--dir", leader.dir, "--to", directory / "copy").returncode == 0
    assert not (directory / "copy" / "image").exists()
    follower = node("b", *SMALL, "--follow", leader.address).await_following(leader)
    eventually(lambda: follower["image_ready"] == "1")
    follower.restart()
    assert follower["image_ready"] == "1" and leader("ZADD", "z", 2, "m") == 0
    assert read_all(follower.await_following(leader)) == read_all(leader)


@pytest.mark.parametrize("small_disk", [16], indirect=True)
def test_it_gives_way_on_a_disk_that_fills(small_disk):
    server = Server(small_disk / "data", *SMALL).start()
    fill(server.binary())
    assert save(server)
    filler, client = small_disk / "filler", server.resp()
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - (800 << 10)))
    eventually(lambda: client("ZINCRBY", "z", 1, "m") and not (server.dir / "image").exists())
    filler.unlink()
    assert save(server) and client("ZINCRBY", "z", 1, "m")
    (server.dir / "image").unlink()
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - (3 << 20)))
    assert not save(server)
    server.finish()
    assert "made no image of the checkpoint: it would leave the log too little of the disk" in server.notices


def test_none_is_made_without_the_memory_for_it_or_by_hand(imaged):
    result = hotshelf("image", "--dir", imaged.dir, "--server", os.getpid(), "--memory", "1G", "--needs", 1 << 60)
    assert result.returncode == 1 and "of memory for a while" in result.stderr
    result = hotshelf("image", "--dir", imaged.dir)
    assert result.returncode == 2 and "only for hotshelf serve" in result.stderr
