"""A wall clock that takes a big step, while the server runs or between two starts."""
import os
import re
import struct
import time
from datetime import datetime, timedelta, timezone

import pytest
from nodes import word_of
from servers import BUILD, eventually, hotshelf, overwrite

pytestmark = pytest.mark.heavy
HOUR_S = 3600
DAY_S = 24 * HOUR_S
YEAR_S = 365 * DAY_S


@pytest.fixture
def step(directory, monkeypatch):
    """Sets the wall clock of every process that the test starts to so many seconds from the real one."""
    path = directory / "step"
    path.write_bytes(bytes(8))
    monkeypatch.setenv("STEPPED_CLOCK", str(path))
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests" / "libstepped-clock.so"))
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0")
    return lambda seconds: overwrite(path, 0, struct.pack("<q", seconds))


def ahead_s(client):
    """How far the engine's time is from the real one, to the nearest minute."""
    return round((int(client("TIME")[0]) - time.time()) / 60) * 60


def with_a_grant(server):
    client = server.resp()
    assert client("COUPON.DEFINE", "lunch", "STOCK", 9, "AMOUNT", 5, "VALID", "7d") == "OK"
    assert client("COUPON.CLAIM", "lunch", "ann")["state"] == "ready"
    return client


def held_step_s(server):
    return round(int(re.search(r"^clock_step_ms:(\S+)", server.resp()("INFO"), re.M)[1]) / 1000)


def test_a_step_of_a_year_is_not_followed_by_any_route_until_it_is_accepted(step, start):
    server = start()
    client, reader = with_a_grant(server), server.attached()
    step(YEAR_S)
    for _ in "running", "restarted":
        for way in reader, client:
            assert len(way("COUPON.WALLET", "ann")) == 1 and ahead_s(way) == 0
        assert held_step_s(server) == YEAR_S
        server.kill()
        assert "CLOCK.ACCEPT" in server.notices
        client = server.start().resp()
    assert round(client("CLOCK.ACCEPT") / 1000) == YEAR_S and held_step_s(server) == 0
    for way in reader, client:
        assert way("COUPON.WALLET", "ann") == [] and ahead_s(way) == YEAR_S
    assert client("CLOCK.ACCEPT") == 0
    server.restart()
    assert ahead_s(server.resp()) == YEAR_S


@pytest.mark.parametrize("seconds", [YEAR_S, -YEAR_S])
def test_time_goes_on_while_a_step_is_held_back_and_the_hold_ends_when_the_clock_returns(step, start, watch, seconds):
    server = start()
    client = with_a_grant(server)
    step(seconds)
    assert client.pipeline([["ZADD", "z", 1, "a"], ["PEXPIRE", "z", 50]]) == [1, 1]
    eventually(lambda: client("EXISTS", "z") == 0)
    assert held_step_s(server) == seconds
    console = watch(server)
    eventually(lambda: abs(console.metrics()["clock_step_seconds"] - seconds) <= 1)
    step(0)
    assert held_step_s(server) == 0 and ahead_s(client) == 0 and len(client("COUPON.WALLET", "ann")) == 1
    assert not (server.dir / "clock-step").exists()


def test_a_step_of_under_an_hour_is_followed_but_never_backwards(step, start):
    server = start()
    client, reader = server.resp(), server.attached()
    for seconds in HOUR_S - 60, 0:
        step(seconds)
        assert [ahead_s(client), ahead_s(reader), held_step_s(server)] == [HOUR_S - 60, HOUR_S - 60, 0]


def test_accepting_a_step_back_brings_the_stored_time_back(step, start):
    step(YEAR_S)
    server = start()
    client, reader = with_a_grant(server), server.attached()
    step(0)
    assert round(client("CLOCK.ACCEPT") / 1000) == -YEAR_S
    eventually(lambda: ahead_s(client) == ahead_s(reader) == 0)
    server.restart()
    assert ahead_s(server.resp()) == 0


@pytest.mark.parametrize("days", [3, 365])
def test_days_and_periods_go_on_from_the_true_time_once_it_is_brought_back(step, start, days):
    def to_noon(day):
        step(noon_s + day * DAY_S)
        client("CLOCK.ACCEPT")
        eventually(lambda: abs(ahead_s(client) - noon_s - day * DAY_S) <= 120)

    def act(rating):
        return [word_of(client("COUPON.CLAIM", "lunch", "ann")) for _ in range(2)] + [
            client("BOARD.RECORD", "daily", "ann", "METRICS", "score", 1),
            client("BOARD.RECORD", "rated", "ann", "METRICS", "rating", rating),
            client("TODO.SYNC.BEGIN", "ann", "task")["run"]]

    noon_s = int(DAY_S + DAY_S / 2 - time.time() % DAY_S)
    server = start()
    client = server.resp()
    for line in ["COUPON.DEFINE lunch STOCK 99 AMOUNT 5 PERUSER 99 PERDAY 1 VALID 1h KEEP 0s",
                 "TODO.DEFINE task QUIET 1h", "BOARD.DEFINE daily PERIOD day", "BOARD.DEFINE rated METRIC rating last"]:
        assert client(*line.split()) == "OK"
    for day, rating, score in [(0, 1, 1), (days, 2, 1), (0, 3, 2 if days < 7 else 1), (1, 4, 1), (days, 5, 1)]:
        to_noon(day)
        assert act(rating) == [None, "USER_DAY_LIMIT", str(score), str(rating), 1]
        server.restart(clean=rating % 2)
        client = server.resp()
        assert client("BOARD.TOP", "daily", 9) == [[1, "ann", str(score)]]


def test_a_boards_history_outlasts_the_time_being_brought_back(start):
    server = start("--clock", "manual")
    client, today = server.resp(), datetime.now(timezone.utc).date()
    for days in -2, 4:
        client("CLOCK.SET", f"{today + timedelta(days)}T12:00:00Z")
        client("BOARD.DEFINE", "b", "PERIOD", "day", "KEEP", 30)
        client("BOARD.RECORD", "b", "ann", "METRICS", "score", days)
    server.flags = ["--rewind-clock"]
    server.restart()
    client = server.resp()
    assert client("BOARD.RECORD", "b", "ann", "METRICS", "score", 1) == "1"
    assert [client("BOARD.TOP", "b", 9, "PERIOD", f"{today + timedelta(days)}") for days in (-3, -2)] \
        == [[], [[1, "ann", "-2"]]]


@pytest.mark.parametrize("clean", [False, True])
def test_a_start_refuses_stored_time_that_is_ahead_until_it_is_told_to_bring_it_back(step, start, clean):
    step(YEAR_S)
    server = start()
    with_a_grant(server)
    server.stop() if clean else server.kill()
    step(0)
    refused = hotshelf("serve", "--dir", server.dir, "--port", 0)
    assert refused.returncode == 1 and "--rewind-clock" in refused.stderr
    stored, clock = (datetime.fromisoformat(text) for text in re.findall(r"\d{4}-\S+Z", refused.stderr))
    assert abs((stored - clock).total_seconds() - YEAR_S) < 120
    assert abs((datetime.now(timezone.utc) - clock).total_seconds()) < 120
    server.flags = ["--rewind-clock"]
    client = server.start().resp()
    assert client("COUPON.CLAIM", "lunch", "bob")["claimed"] < (time.time() + 60) * 1000
    server.flags = []
    server.restart(clean)
    assert ahead_s(server.resp()) == 0 and len(server.resp()("COUPON.WALLET", "ann")) == 1


def test_a_start_under_a_minute_behind_the_stored_time_waits_for_the_clock(step, start):
    step(50)
    server = start()
    stored_ms = with_a_grant(server)("COUPON.WALLET", "ann")[0]["claimed"]
    server.stop()
    step(0)
    assert server.start().resp()("COUPON.CLAIM", "lunch", "bob")["claimed"] >= stored_ms
