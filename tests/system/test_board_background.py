"""The work that follows a swap, and a whole freeze: whoever waits for either gets an answer."""
import time

import pytest
from binary_client import Refusal
from clients import accepted
from servers import GatedServer, eventually
from test_big_work import MEMBERS, begin_and_stall, define, fill_board, send_separately

pytestmark = pytest.mark.heavy

DAY = 86400000
CARRYING = "BOARD.DEFINE b SCALE 0 METRIC x sum METRIC c last CARRY SCORE c PERIOD day KEEP 0".split()
GROUP = "g" * 500  # so a member's carried values take several times as much memory as the member
AGAIN = ("BOARD.STAGE.BEGIN", "b", "second"), ("BOARD.STAGE.SWAP", "b", "second", 0)


def stage(client, count):
    """Returns the swap, which is left to the caller."""
    accepted(client.pipeline([CARRYING, ("BOARD.STAGE.BEGIN", "b", "first")]))
    for first in range(1, count + 1, 1000):
        accepted(client.pipeline([("BOARD.STAGE", "b", "first", n, f"m{n}", "GROUP", GROUP, "METRICS", "c", n)
                                  for n in range(first, first + 1000)]))
    return "BOARD.STAGE.SWAP", "b", "first", count


def test_a_swap_that_waits_for_carrying_is_answered_when_the_board_is_dropped(start):
    gated = start("disk", "manual", kind=GatedServer)
    first = begin_and_stall(gated, *stage(gated.resp(), MEMBERS))
    second = send_separately(gated, *AGAIN)
    dropper = send_separately(gated, ("BOARD.DROP", "b"))
    gated.order("release")
    assert (first.receive(), second.receive(), dropper.receive()) == (MEMBERS, "OK", "OK")
    assert second.receive().word == "NOT_FOUND"


@pytest.fixture
def full(start):
    """A server with no memory for most of what a period that was swapped in carries."""
    server = start("--clock", "manual", "--memory", "16M")
    client = server.resp()
    *replies, refusal = client.pipeline([stage(client, 2 * MEMBERS), *AGAIN])
    assert replies == [2 * MEMBERS, "OK"] and refusal.word == "OOM"
    return server


def test_carrying_waits_for_memory_and_loses_nothing(full):
    client = full.resp()
    assert client("CLOCK.SET", DAY) == "OK"
    full.flags = ["--clock", "manual"]
    full.restart()
    client = full.resp()
    assert client("CLOCK.SET", 2 * DAY) == "OK"
    numbers = range(1, 2 * MEMBERS, 97)
    assert client.pipeline([("BOARD.RECORD", "b", f"m{n}", "METRICS", "x", 1) for n in numbers]) == [
        str(n) for n in numbers]


def test_removals_do_not_use_up_the_reserve_for_carried_values(full):
    client = full.resp()
    replies = client.pipeline([("BOARD.REMOVE", "b", f"m{n}") for n in range(1, 2 * MEMBERS, 7)])
    assert {reply.word if isinstance(reply, Refusal) else reply for reply in replies} == {1, "OOM"}
    assert client("BOARD.DROP", "b") == "OK"
    eventually(lambda: client(*CARRYING) == "OK")


def test_a_whole_freeze_ends_after_the_time_has_been_brought_back(start):
    server = start("--clock", "manual")
    client = server.resp()
    accepted(client.pipeline([("CLOCK.SET", int(time.time()) * 1000 + 365 * DAY), define("x")]))
    fill_board(client)
    reader = server.attached()
    for _ in range(20):
        client = server.resp()
        client.send(("BOARD.THAW", "b"), ("BOARD.FREEZE", "b", "ALL"))
        assert client.receive() == "OK" and server.resp()("ZINCRBY", "synced", 1, "after the begin") > 0
        server.kill()
        if not reader("BOARD.INFO", "b")["frozen"]:
            break
        server.start()
    else:
        pytest.fail("no kill came in the middle of a freeze")
    server.flags = ["--rewind-clock"]
    client = server.start().resp()
    assert client("BOARD.THAW", "b") == client(*define("y")) == "OK"
