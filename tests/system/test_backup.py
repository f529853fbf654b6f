"""hotshelf backup, and hotshelf check --salvage."""
import threading

from servers import eventually, expect_refusal, hotshelf, overwrite
from test_big_work import fill_set


def test_a_backup_of_a_busy_server_is_one_instant_with_all_that_was_acknowledged(start, directory):
    server = start("--checkpoint-after", "1M")
    client = server.binary()
    client.pipeline([("COUPON.DEFINE", "c", "STOCK", 10**9, "AMOUNT", 1), ("TODO.DEFINE", "k"), ("BOARD.DEFINE", "b")])
    acknowledged, done = [0], threading.Event()

    def write():
        while not done.is_set():
            user = f"u{acknowledged[0]}"
            client.pipeline([("MULTI",), ("COUPON.CLAIM", "c", user), ("TODO.ADD", user, "k", "r"),
                             ("BOARD.RECORD", "b", user, "METRICS", "score", 1), ("EXEC",)])
            acknowledged[0] += 1

    writer = threading.Thread(target=write)
    writer.start()
    floors = []
    try:
        while len(floors) < 6:
            eventually(lambda: acknowledged[0] > 150 * (len(floors) + 1))
            floors.append(acknowledged[0])
            result = hotshelf("backup", "--dir", server.dir, "--to", directory / f"copy{len(floors)}")
            assert result.returncode == 0, result.stderr
    finally:
        done.set()
        writer.join()
    assert server.info("rdb_saves") > 1
    for number, floor in enumerate(floors, 1):
        copy = start(name=f"copy{number}")
        call = copy.resp()
        assert "dropped" not in copy.notices
        assert floor <= call("COUPON.INFO", "c")["issued"] == call("TODO.KINDS")[0]["open"] == call(
            "BOARD.INFO", "b")["members"]


def test_a_backup_that_cannot_be_made_says_why_and_leaves_nothing(server, directory):
    client = server.resp()
    assert [client("ZADD", "z", 0, member) for member in "abc"] == [1] * 3
    (directory / "empty").mkdir()

    def refusal(source, target):
        result = hotshelf("backup", "--dir", source, "--to", target)
        assert result.returncode == 1 and sorted(path.name for path in directory.iterdir()) == ["data", "empty"]
        return result.stderr

    assert "must be a new directory" in refusal(server.dir, server.dir)
    assert "there is no log here" in refusal(directory / "empty", directory / "copy")
    assert "No such file" in refusal(directory / "absent", directory / "copy")
    assert "needs --to" in hotshelf("backup", "--dir", server.dir).stderr
    overwrite(server.dir / "log-00000001", 4096 + 66, b"\xff\xff")
    assert "log-00000001 at offset 4096" in refusal(server.dir, directory / "copy")
    assert client("SAVE") == "OK"
    (directory / "link").symlink_to("empty")
    assert hotshelf("backup", "--dir", server.dir, "--to", f"{directory}/link/").returncode == 0
    assert hotshelf("check", "--dir", directory / "empty").returncode == 0


def salvage(server, directory):
    before = {path: path.read_bytes() for path in server.dir.iterdir() if path.is_file()}
    result = hotshelf("check", "--dir", server.dir, "--salvage", directory / "salvaged")
    assert {path: path.read_bytes() for path in server.dir.iterdir() if path.is_file()} == before
    return result


def test_salvage_keeps_the_checkpoint_and_the_batches_before_the_damage(start, server, directory):
    client = server.resp()
    assert client("ZADD", "z", 0, "a") == 1 and client("SAVE") == "OK"  # pipelined, they might share a batch
    assert [client("ZADD", "z", 0, member) for member in "bcd"] == [1] * 3
    server.kill()
    overwrite(server.dir / "log-00000002", 2 * 4096 + 66, b"\xff\xff")
    expect_refusal(server, "log-00000002 at offset 8192")
    result = salvage(server, directory)
    assert result.returncode == 0 and "offset 8192" in result.stderr and "as of batch 4, and nothing" in result.stdout
    assert start(name="salvaged").resp().pipeline([("ZADD", "z", 0, "e"), ("ZRANGE", "z", 0, -1)]) == [1, list("abe")]
    assert "must be a new directory" in salvage(server, directory).stderr


def test_salvage_of_a_damaged_checkpoint_keeps_whole_domains_and_names_the_lost(start, server, directory):
    client = server.binary()
    client.pipeline([("TODO.DEFINE", "k"), ("TODO.ADD", "u", "k", "r"), ("BOARD.DEFINE", "b"),
                     ("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1)])
    fill_set(client, "z", 100000)
    server.stop()
    path = server.dir / "checkpoint"
    overwrite(path, path.stat().st_size - 1, b"\xff")
    result = salvage(server, directory)
    assert result.returncode == 0 and "all is lost of: sorted-set, coupon, events" in result.stdout
    call = start(name="salvaged").resp()
    assert call("TODO.GET", "u", "k", "r")["state"] == "open" and len(call("BOARD.LIST")) == 1
    assert call("DBSIZE") == 0 and call("COUPON.LIST") == []

    overwrite(path, 5000, b"\xff\xff")
    result = hotshelf("check", "--dir", server.dir, "--salvage", directory / "nothing")
    assert result.returncode == 1 and "nothing can be salvaged" in result.stderr
    assert not (directory / "nothing").exists()
