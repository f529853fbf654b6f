"""Boards and sorted sets on the real clock, and at their limits."""
import time

import pytest
from clients import accepted
from servers import eventually, hotshelf

pytestmark = pytest.mark.heavy


def test_a_window_slides_and_a_key_expires_with_no_traffic(server):
    client, reader, empty = server.resp(), server.attached(), server.info("used_memory")
    client("BOARD.DEFINE", "b", "METRIC", "x", "sum", "WINDOW", "200ms", "100ms")
    accepted(client.pipeline([("BOARD.RECORD", "b", "m", "METRICS", "x", 1), ("ZADD", "z", 1, "m"),
                              ("PEXPIRE", "z", 100)]))
    eventually(lambda: reader("BOARD.TOP", "b", 1) == [])
    client("BOARD.DROP", "b")
    eventually(lambda: server.info("used_memory") == empty)


def test_an_attached_reader_sees_a_key_expire_while_the_server_is_stopped(server):
    reader, due = server.attached(), int(time.time() * 1000) + 1500
    assert server.resp().pipeline([("ZADD", "z", 1, "m"), ("PEXPIREAT", "z", due)]) == [1, 1]
    server.freeze()
    eventually(lambda: reader("ZCARD", "z") == 0)
    assert time.time() * 1000 >= due and (reader("DBSIZE"), reader("SCAN", 0), reader("TTL", "z")) == (0, ["0", []], -2)


def test_a_period_that_ended_while_the_server_was_down_closes_once(start):
    server = start("--clock", "manual")
    server.resp().pipeline([("CLOCK.SET", "2020-02-29T12:00:00Z"), ("BOARD.DEFINE", "b", "PERIOD", "month"),
                            ("BOARD.RECORD", "b", "m", "METRICS", "score", 1)])
    server.flags = ()
    for _ in range(2):
        server.restart()
        events = server.resp()("EVENTS.READ", "board", "BLOCK", "50s")
        assert [event["record"] for event in events] == [{"board": "b", "period": "2020-02", "members": 1}]


def test_recovery_forgets_a_period_whose_last_write_merged_its_tree(start):
    server = start("--clock", "manual")
    client = server.resp()
    # This leaves two leaves. The late write empties the second, and so frees their root.
    accepted(client.pipeline([("BOARD.DEFINE", "b", *"ORDER asc PERIOD day GRACE 1m KEEP 0".split()),
                              *[("BOARD.RECORD", "b", n, "METRICS", "score", n) for n in range(41)],
                              *[("BOARD.REMOVE", "b", n) for n in range(5)]]))
    assert client("CLOCK.SET", "1970-01-02T00:00:30Z") == "OK"
    assert client("BOARD.SET", "b", 40, "PERIOD", "1970-01-01", "METRICS", "score", 0) == "0"
    assert client("CLOCK.SET", "1970-01-02T00:02:00Z") == "OK"
    server.restart()
    events = server.resp()("EVENTS.READ", "board")
    assert [event["record"] for event in events] == [{"board": "b", "period": "1970-01-01", "members": 36}]


def test_producers_and_a_members_steps_have_limits(start):
    server = start("--clock", "manual")
    client = server.resp()
    client("BOARD.DEFINE", "b", "METRIC", "x", "sum", "WINDOW", "120ms", "1ms", "METRIC", "y", "sum")
    client.pipeline([("BOARD.RECORD", "b", "m", "SEQ", f"p{n}", n, "METRICS", "y", 1) for n in range(10000)])
    assert client("BOARD.RECORD", "b", "m", "SEQ", "more", 1, "METRICS", "y", 1).word == "TOO_LARGE"
    assert server.attached()("BOARD.INFO", "b")["producers"] == {f"p{n}": n for n in range(10000)}
    replies = client.pipeline([("BOARD.RECORD", "b", "m", "AT", n, "METRICS", "x", 1) for n in range(2001)])
    assert replies[-2] == "2000" and replies[-1].word == "TOO_LARGE"
    assert client("CLOCK.SET", 1119) == "OK" and client("BOARD.RANK", "b", "m")["score"] == "1000"


def test_small_sets_are_cheap(server):
    client, empty = server.binary(), server.info("used_memory")
    for first in range(0, 10000, 1000):
        client.pipeline([("ZADD", f"friends:{key:06}", *[word for i in range(5) for word in (i, f"courier:{i:06}")])
                         for key in range(first, first + 1000)])
    assert client("DBSIZE") == 10000 and server.info("used_memory") - empty < 10000 * 200


def test_the_most_steps_of_the_widest_board_leave_together(start):
    server = start("--clock", "manual", "--memory", "16M")
    client = server.resp()
    metrics = [word for i in range(16) for word in ("METRIC", f"x{i}", "sum", "WINDOW", "1ms", "1ms")]
    client("BOARD.DEFINE", "b", *metrics)
    client.pipeline([("BOARD.RECORD", "b", "m", "AT", n * 7 % 2000, "METRICS", "x0", 1) for n in range(2000)])
    assert client("CLOCK.SET", 1990) == "OK" and client("BOARD.RANK", "b", "m")["score"] == "10"


def test_a_null_score_is_exported_as_nothing_and_imports_back(server, directory):
    client, path = server.resp(), directory / "rows.csv"
    for board in ("b", "copy"):
        client("BOARD.DEFINE", board, *"ORDER asc METRIC mins sum METRIC jobs sum SCORE mins/jobs".split())
    client.pipeline([("BOARD.RECORD", "b", "idle", "METRICS", "mins", 1),
                     ("BOARD.RECORD", "b", "fast", "METRICS", "mins", 12, "jobs", 1)])
    assert hotshelf("export", "board", "b", "--dir", server.dir, "--output", path).returncode == 0
    assert path.read_text().splitlines()[1:] == ['"fast",,1,12,12,1', '"idle",,2,,1,']
    assert hotshelf("import", "board", "copy", path, "--attach", server.dir).returncode == 0
    assert client("BOARD.TOP", "copy", 9) == [[1, "fast", "12"], [2, "idle", None]]
