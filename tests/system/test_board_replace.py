"""`hotshelf import board --replace` and `--amend`: all at one instant, or nothing."""
import re
import subprocess
import threading

import pytest
from clients import plain
from nodes import pair
from servers import PROGRAM, eventually, hotshelf

DEFINITION = "BOARD.DEFINE b SCALE 0 METRIC orders sum METRIC complaints last CARRY SCORE orders-complaints PERIOD day"
MEMBERS = 20000


def prepare(call):
    assert call("CLOCK.SET", "2027-01-04T12:00:00Z") == call(*DEFINITION.split()) == "OK"
    for member in "ann", "bob":
        call("BOARD.RECORD", "b", member, "GROUP", "north", "METRICS", "orders", 5, "complaints", 1)


@pytest.fixture
def server(start):
    server = start("--clock", "manual")
    server.call = server.resp()
    prepare(server.call)
    return server


def night(directory, number):
    path = directory / f"night{number}.csv"
    path.write_text("member,orders,complaints\n" + "".join(f"m{n},{2 * number},{number}\n" for n in range(MEMBERS)))
    return path


def load(server, directory, content, *flags):
    (directory / "file.csv").write_text(content)
    return hotshelf("import", "board", "b", directory / "file.csv", "--port", server.port, *flags)


def test_the_period_becomes_the_file_and_what_it_leaves_out_is_carried_in(server, directory):
    server.call("BOARD.BAN", "b", "cheat")
    result = load(server, directory, "member,orders,complaints\nann,9,\ncheat,99,0\ncat,,2\n", "--replace")
    assert (result.returncode, result.stdout) == (0, "members swapped in: 2, in period 2027-01-04\n"), result.stderr
    assert server.call("BOARD.TOP", "b", 9) == [[1, "ann", "8"], [2, "cat", "-2"]]
    assert server.call("BOARD.GROUPS", "b") == [["north", 1]]


@pytest.mark.parametrize("content, flags, complaint", [
    ("member,orders\n", [], "no rows"),
    ("member,orders\nann,1\nbob,many\n", [], "line 3"),
    (f"member,orders,complaints\nann,1,1\nbob,{2**63 - 1},-1\ncat,1,1\n", [], "line 3.*OVERFLOW"),
    ("member,orders\nann,1\n", ["--period", "2027-01-03"], "LATE"),
    ("member,orders\nann,1\n", ["--period", "2026-01-03", "--amend"], "no longer keeps")])
def test_a_replacement_that_fails_changes_nothing(server, directory, content, flags, complaint):
    rows, used = server.call("BOARD.TOP", "b", 9, "WITHMETRICS"), server.info("used_memory")
    result = load(server, directory, content, "--replace", *flags)
    assert result.returncode == 1 and re.search(complaint, result.stderr) and "nothing was written" in result.stderr
    assert server.call("BOARD.TOP", "b", 9, "WITHMETRICS") == rows
    eventually(lambda: server.info("used_memory") == used)


@pytest.mark.parametrize("flags, members", [(["--replace"], [None]), ([], ["ann", "cat"])])
def test_a_past_period_is_loaded_and_never_closes(server, directory, flags, members):
    result = load(server, directory, "member,orders\nann,3\ncat,4\n", "--period", "2027-01-02", "--amend", *flags)
    assert result.returncode == 0, result.stderr
    assert server.call("BOARD.TOP", "b", 9, "PERIOD", "2027-01-02") == [[1, "cat", "4"], [2, "ann", "2"]]
    server.call("CLOCK.SET", "2027-01-04T23:00:00Z")
    assert [(event["type"], event["record"]["member"]) for event in plain(server.binary()("EVENTS.READ", "board"))] == [
        ("board.amended", member) for member in members]


def test_a_reader_sees_the_old_period_or_the_new_and_never_a_mix(server, directory):
    reader, seen, stop = server.attached(), set(), threading.Event()

    def watch():
        while not stop.is_set():
            rows = reader("BOARD.AMONG", "b", "MEMBERS", "ann", "m0", f"m{MEMBERS - 1}")
            seen.add(tuple(row[2] for row in rows))
    thread = threading.Thread(target=watch)
    thread.start()
    try:
        for number in 1, 2:
            assert hotshelf("import", "board", "b", night(directory, number), "--replace", "--port",
                            server.port).returncode == 0
            eventually(lambda: (str(number),) * 2 in seen)  # noqa: B023
    finally:
        stop.set()
        thread.join()
    assert seen <= {("4",), ("1", "1"), ("2", "2")}


def test_a_crash_at_any_point_leaves_one_period_or_the_other_with_what_it_carries(server, directory, rng):
    """Each crash comes once the log has grown by a random amount: during the load, the swap or the carrying."""
    assert hotshelf("import", "board", "b", night(directory, 1), "--replace", "--port", server.port).returncode == 0
    server.call("CLOCK.SET", "2027-01-04T12:00:00Z")
    whole, shown = server.info("log_bytes_since_checkpoint"), 1
    for number in range(2, 6):
        until = server.info("log_bytes_since_checkpoint") + rng.randrange(whole * 3 // 4)
        with subprocess.Popen([PROGRAM, "import", "board", "b", night(directory, number), "--replace", "--port",
                               str(server.port)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
            while job.poll() is None and server.info("log_bytes_since_checkpoint") < until:
                pass
            server.kill()
            said = job.communicate()[1]
        server.start()
        rows = server.resp()("BOARD.TOP", "b", 2 * MEMBERS)
        allowed = {number} if job.returncode == 0 else {shown, number} if "all or none" in said else {shown}
        shown = int(rows[0][2])
        assert shown in allowed and len(rows) == MEMBERS and {row[2] for row in rows} == {str(shown)}, said
    call = server.resp()
    call("CLOCK.SET", "2027-01-05T12:00:00Z")
    replies = call.pipeline([("BOARD.RECORD", "b", f"m{n}", "METRICS", "orders", 0) for n in range(0, MEMBERS, 7)])
    assert set(replies) == {str(-shown)}


def test_a_follower_has_the_load_and_goes_on_from_it_when_promoted(node, directory):
    leader, follower = pair(node, "--clock", "manual", "--ack", "disk")
    prepare(leader)
    assert hotshelf("import", "board", "b", night(directory, 3), "--replace", "--port", leader.port).returncode == 0
    assert leader("BOARD.FREEZE", "b", "ALL") == leader("BOARD.STAGE.BEGIN", "b", "next") == "OK"
    assert leader("BOARD.STAGE", "b", "next", 1, "m7", "METRICS", "orders", 10) == "7"
    assert leader("CLOCK.SET", "2027-01-04T12:00:00Z") == "OK"
    eventually(lambda: follower["position"] == leader["position"])
    leader.kill()
    assert follower("REPLICAOF", "NO", "ONE") == "OK"
    assert eventually(lambda: follower("BOARD.STAGE.SWAP", "b", "next", 1) == 1)
    assert follower("BOARD.RANK", "b", "m7")["total"] == MEMBERS
    assert follower("BOARD.THAW", "b") == "OK" and follower("BOARD.TOP", "b", 9) == [[1, "m7", "7"]]
