"""Re-rankings, unions, long removals and drops: caught half-way, cut off, and short of memory."""
import pytest
from binary_client import Refusal
from clients import accepted, is_silent
from ordering import send_and_await_start, take_turns
from servers import GatedServer, eventually

pytestmark = pytest.mark.heavy

MEMBERS = 20000


def define(formula, *options):
    return ("BOARD.DEFINE", "b", "SCALE", 0, "METRIC", "x", "sum", "METRIC", "y", "sum", "SCORE", formula, *options)


def fill_board(client, count=MEMBERS):
    """By x they rank from the last to the first, and by y the other way."""
    for first in range(0, count, 1000):
        replies = client.pipeline([("BOARD.RECORD", "b", f"m{i}", "GROUP", f"g{i % 7}", "METRICS", "x", i, "y", -i)
                                   for i in range(first, first + 1000)])
        assert not [reply for reply in replies if isinstance(reply, Refusal)]


def fill_set(client, key, count=MEMBERS):
    for first in range(0, count, 5000):
        assert client("ZADD", key, *[word for i in range(first, first + 5000) for word in (i, f"m{i}")]) == 5000


def begin_and_stall(server, *command):
    """With the disk held, background work stops after a few thousand members."""
    server.order("hold")
    return send_separately(server, command)


def send_separately(server, *commands):
    """On a connection of their own, which it returns for the replies."""
    client = server.resp()
    send_and_await_start(server.resp(), client, *commands)
    return client


@pytest.fixture
def gated(start):
    return start("disk", "manual", kind=GatedServer)


@pytest.mark.parametrize("ties", ["first", "member"])
def test_writes_during_a_reranking_reach_both_rankings(gated, rng, ties):
    client, reader = gated.resp(), gated.attached()
    client(*define("x", "TIES", ties))
    fill_board(client)
    members = {f"m{i}": (i, -i, f"g{i % 7}") for i in range(MEMBERS)}
    writes, replies = [], []
    for _ in range(400):
        name, group = f"m{rng.randrange(MEMBERS + 2000)}", f"g{rng.randrange(9)}"
        if rng.random() < 0.3:
            writes.append(("BOARD.REMOVE", "b", name))
            replies.append(int(members.pop(name, None) is not None))
        else:
            x, y, _ = members.get(name, (0, 0, None))
            more_x, more_y = rng.choice([0, rng.randrange(-MEMBERS, MEMBERS)]), rng.randrange(-9, 9) * MEMBERS
            members[name] = x + more_x, y + more_y, group
            writes.append(("BOARD.RECORD", "b", name, "GROUP", group, "METRICS", "x", more_x, "y", more_y))
            replies.append(str(x + more_x))

    definer = begin_and_stall(gated, *define("y", "TIES", ties))
    writer = send_separately(gated, *writes)
    assert is_silent(definer) and reader("BOARD.TOP", "b", 1) == [[1, f"m{MEMBERS - 1}", str(MEMBERS - 1)]]
    gated.order("release")
    assert [writer.receive() for _ in writes] == replies and definer.receive() == "OK"
    for _ in range(2):
        for scope in ([], ["GROUP", "g3"], ["GROUP", "g8"]):
            rows = reader("BOARD.TOP", "b", 99999, *scope)
            assert [int(row[2]) for row in rows] == sorted((int(row[2]) for row in rows), reverse=True)
            assert {name: int(score) for _, name, score in rows} == {
                name: y for name, (_, y, group) in members.items() if scope[1:] in ([], [group])}
        gated.restart()


def test_readers_see_one_ranking_or_the_other_and_a_kill_only_delays_the_switch(server):
    reader = server.attached()
    server.resp()(*define("x"))
    fill_board(server.resp())
    tops = {"x": [[i + 1, f"m{MEMBERS - 1 - i}", str(MEMBERS - 1 - i)] for i in range(50)],
            "y": [[i + 1, f"m{i}", str(-i)] for i in range(50)]}
    resumed = 0
    for old, new in ["xy", "yx"] * 20:
        definer = server.resp()
        definer.send(("PING",), define(new))
        assert definer.receive() == "PONG" and server.resp()("ZINCRBY", "synced", 1, "after the begin") > 0
        server.kill()
        resumed += reader("BOARD.INFO", "b")["score"] == old
        server.start()
        while (top := reader("BOARD.TOP", "b", 50)) != tops[new]:
            assert top == tops[old]
        if resumed == 3:
            return
    pytest.fail("no kill came in the middle of a re-ranking")


def test_a_write_that_the_new_formula_cannot_score_goes_ahead_and_the_definition_fails(gated):
    client = gated.resp()
    client(*define("x", "PERIOD", "day"))
    fill_board(client)
    used = gated.info("used_memory")
    definer = begin_and_stall(gated, *define("y * 2", "PERIOD", "day", "KEEP", 1))
    best = f"m{MEMBERS - 1}"  # the first to have been copied
    writer = send_separately(gated, ("BOARD.SET", "b", best, "METRICS", "y", 2**62))
    gated.order("release")
    refusal = definer.receive()
    assert writer.receive() == str(MEMBERS - 1) and refusal.word == "OVERFLOW" and best in refusal.message
    assert [client("BOARD.INFO", "b")[key] for key in ("score", "keep")] == ["x", 7]
    eventually(lambda: gated.info("used_memory") == used)


def test_definitions_wait_their_turn_also_inside_a_transaction(gated):
    client = gated.resp()
    client(*define("x"))
    fill_board(client)
    first = begin_and_stall(gated, *define("y"))
    second = send_separately(gated, ("MULTI",), ("ZINCRBY", "runs", 1, "n"), ("BOARD.TOP", "b", 1), define("-y"),
                             ("BOARD.TOP", "b", 1), ("EXEC",))
    gated.order("release")
    assert first.receive() == "OK"
    assert [second.receive() for _ in range(6)][-1] == [
        1, [[1, "m0", "0"]], "OK", [[1, f"m{MEMBERS - 1}", str(MEMBERS - 1)]]]


def test_a_day_that_ends_during_a_reranking_keeps_its_formula(gated):
    client, daily = gated.resp(), ("PERIOD", "day")
    client(*define("x", *daily))
    fill_board(client)
    definer = begin_and_stall(gated, *define("y", *daily))
    clock = send_separately(gated, ("CLOCK.SET", 86400000))
    gated.order("release")
    assert definer.receive() == clock.receive() == "OK"
    assert client("BOARD.TOP", "b", 1, "PERIOD", "1970-01-01") == [[1, f"m{MEMBERS - 1}", str(MEMBERS - 1)]]
    assert client("BOARD.RECORD", "b", "m", "METRICS", "x", 1, "y", 2) == "2"


def test_a_drop_ends_a_reranking_and_gives_all_memory_back(gated):
    client, empty = gated.resp(), gated.info("used_memory")
    client(*define("x", "METRIC", "recent", "sum", "WINDOW", "1m", "1s"))
    fill_board(client)
    accepted(client.pipeline([
        ("BOARD.RECORD", "b", f"m{i % 20}", "AT", i // 20 * 1000, "SEQ", f"p{i}", 1, "METRICS", "recent", 1)
        for i in range(1200)]))
    assert client("BOARD.FREEZE", "b", 10001).word == "TOO_LARGE" and client("BOARD.FREEZE", "b", 10000) == "OK"
    assert client("BOARD.TOP", "b", 5, "OFFSET", 9999) == [[10000, "m10000", "10000"]]
    definer = begin_and_stall(gated, *define("y", "METRIC", "recent", "sum", "WINDOW", "1m", "1s"))
    dropper = send_separately(gated, ("BOARD.DROP", "b"))
    gated.order("release")
    assert definer.receive() == dropper.receive() == "OK" and client("BOARD.LIST") == []
    eventually(lambda: gated.info("used_memory") == empty)
    gated.restart()
    assert gated.info("used_memory") == empty


def test_a_write_that_overtakes_the_sweep_catches_its_member_up(gated):
    client = gated.resp()
    client("BOARD.DEFINE", "b", "METRIC", "x", "sum", "WINDOW", "2s", "1s", "METRIC", "y", "sum", "WINDOW", "9s", "1s")
    fill_board(client)
    clock = begin_and_stall(gated, "CLOCK.SET", 2000)
    names = [f"m{i}" for i in range(1, MEMBERS, 200)]
    writer = send_separately(
        gated,
        *[
            words
            for name in names
            for words in (
                ("BOARD.RECORD", "b", "m0", "METRICS", "y", 1),
                ("BOARD.RANK", "b", name),
                ("BOARD.RECORD", "b", name, "METRICS", "x", 1),
            )
        ],
    )
    gated.order("release")
    replies = [[writer.receive() for _ in range(3)] for _ in names]
    assert all(before["score"] == before["metrics"]["x"] and after == "1" for _, before, after in replies)
    assert any(before["score"] != "0" for _, before, _ in replies)
    assert clock.receive() == "OK" and [row[2] for row in client("BOARD.TOP", "b", 2)] == ["1", "1"]


def test_a_union_holds_back_writes_to_its_keys_and_no_others(gated):
    client = gated.resp()
    fill_set(client, "a")
    client.pipeline([("ZADD", "b", 5, "m1"), ("ZADD", "sum", 1, "old"), ("PEXPIRE", "b", 10)])
    union = begin_and_stall(gated, "ZUNIONSTORE", "sum", 2, "a", "b")
    waiting = [send_separately(gated, *commands) for commands in (
        [("ZADD", "a", 9, "late")], [("ZINCRBY", "sum", 1, "m1")],
        [("MULTI",), ("ZINCRBY", "other", 1, "n"), ("ZREM", "a", "m7"), ("EXEC",)], [("CLOCK.SET", 10)])]
    free = send_separately(gated, ("ZINCRBY", "other", 10, "n"), ("ZRANGE", "sum", 0, -1), ("ZCARD", "a"))
    gated.order("release")
    assert [free.receive() for _ in range(3)] == [10, ["old"], MEMBERS] and union.receive() == MEMBERS
    assert [waiting[0].receive(), waiting[1].receive(), waiting[3].receive()] == [1, 7, "OK"]
    assert [waiting[2].receive() for _ in range(4)][-1] == [11, 1]
    gated.restart()
    assert gated.resp()("ZMSCORE", "sum", "m1", "m7", "late", "old") == [7, 7, None, None]


def test_more_stores_than_may_be_queued_all_get_their_turn(server):
    fill_set(server.resp(), "a")
    clients = [send_separately(server, ("ZUNIONSTORE", f"sum{number % 3}", 1, "a")) for number in range(24)]
    assert [client.receive() for client in clients] == [MEMBERS] * 24


def test_a_flush_waits_for_a_store_and_gives_all_memory_back(gated):
    client, empty = gated.resp(), gated.info("used_memory")
    for key in "a", "cut":
        fill_set(client, key)
    accepted(client.pipeline([words for i in range(3000) for words in [("ZADD", i, 1, "m"), ("EXPIRE", i, 9)]]))
    store = begin_and_stall(gated, "ZINTERSTORE", "both", 2, "a", "a")
    flusher = send_separately(gated, ("ZREMRANGEBYRANK", "cut", 1, -1), ("FLUSHALL",), ("DBSIZE",))
    gated.order("release")
    assert store.receive() == MEMBERS and [flusher.receive() for _ in range(3)] == [MEMBERS - 1, "OK", 0]
    eventually(lambda: gated.info("used_memory") == empty)


def test_a_flush_works_with_memory_full(start):
    client, keys = start("--memory", "16M").resp(), 0
    while not isinstance(client.pipeline([("ZADD", f"k{keys + i}", 1, "m") for i in range(2000)])[-1], Refusal):
        keys += 2000
    assert client("FLUSHDB") == "OK" and eventually(lambda: client("ZADD", "k", 1, "m") == 1) and client("DBSIZE") == 1


def test_a_kill_leaves_nothing_of_a_union(server):
    reader, empty = server.attached(), server.info("used_memory")
    fill_set(server.resp(), "a")
    for _ in range(30):
        union, other = server.resp(), server.resp()
        union.send(("PING",), ("ZUNIONSTORE", "sum", 3, "a", "a", "a"))
        assert union.receive() == "PONG"
        assert [other("ZADD", "synced", 1, "m"), other("DEL", "synced")] == [1, 1]  # and so is some of the union
        server.restart()
        if reader("DBSIZE") == 1:
            break
        assert reader("ZCOUNT", "sum", 3, "inf") == MEMBERS - 1 and server.resp()("DEL", "sum") == 1
    else:
        pytest.fail("no kill came in the middle of a union")
    assert server.resp()("DEL", "a", "sum") == 1
    eventually(lambda: server.info("used_memory") == empty)


def test_a_union_goes_on_when_its_client_is_cut_off(gated):
    fill_set(gated.resp(), "a")
    leaver = gated.attached()
    gated.order("hold")
    used = gated.info("used_memory")
    leaver.send(("ZUNIONSTORE", "sum", 1, "a"))
    eventually(lambda: gated.info("used_memory") > used)
    leaver.process.kill()
    leaver.process.wait()
    take_turns(gated.resp())
    gated.order("release")
    assert gated.resp()("ZUNIONSTORE", "next", 1, "a") == MEMBERS == gated.resp()("ZCARD", "sum")


def test_pipelined_unions_do_not_starve_a_writer(server):
    client = server.resp()
    fill_set(client, "a", 5000)
    unions = [send_separately(server, *[("ZUNIONSTORE", key, 1, "a")] * 200) for key in ("one", "two")]
    assert client("ZADD", "a", 1, "new") == 1
    assert [[union.receive() for _ in range(200)][-1] for union in unions] == [5001, 5001]


@pytest.mark.parametrize("first, last", [(0, 14999), (3000, 17999), (5000, 19999)])
def test_a_long_range_is_gone_at_once_while_it_is_freed_in_steps(server, first, last):
    client = server.resp()
    fill_set(client, "z")
    left = [i for i in range(MEMBERS) if not first <= i <= last]
    near = max(0, min(first - 2, len(left) - 4))
    names = [f"m{i}" for i in left[near:near + 4]]
    checks = [(("ZREMRANGEBYSCORE", "z", first, last), 15000), (("ZCARD", "z"), 5000),
              (("ZMSCORE", "z", f"m{last}", f"m{last - 99}", *names), [None, None, *left[near:near + 4]]),
              (("ZRANK", "z", f"m{last}"), None), (("ZRANK", "z", names[3]), near + 3),
              (("ZRANGE", "z", near, near + 3), names), (("ZCOUNT", "z", last - 5, "inf"), MEMBERS - 1 - last),
              (("ZREVRANGEBYSCORE", "z", left[near + 3], left[near]), names[::-1]),
              (("ZSCAN", "z", 0, "MATCH", f"m{last}", "COUNT", 9999), None),
              (("ZADD", "z", last, "back"), 1), (("ZRANK", "z", "back"), first)]
    for (words, expected), reply in zip(checks, client.pipeline([words for words, _ in checks])):
        assert reply[1] == [] if words[0] == "ZSCAN" else reply == expected, words
    assert client("ZPOPMAX", "z", 3000)[-1][1] == sorted(left + [last])[-3000]
    server.restart()
    assert server.resp()("ZCARD", "z") == 2001 and server.resp()("ZREM", "z", "nobody") == 0


def test_big_work_that_finds_no_memory_changes_nothing_and_deleting_makes_room(start):
    server = start("--memory", "16M")
    client = server.resp()
    client(*define("x"))
    fill_board(client)
    fill_set(client, "a")
    added = 0
    while not isinstance(client("ZADD", "filler", *[w for i in range(100) for w in (i, f"{added + i:040}")]), Refusal):
        added += 100
    assert client(*define("y")).word == client("ZUNIONSTORE", "a", 2, "a", "filler").word == "OOM"
    assert client("BOARD.INFO", "b")["score"] == "x" and client("ZCARD", "a") == MEMBERS
    assert client("ZREMRANGEBYRANK", "filler", 10, -1) == added - 10
    eventually(lambda: client(*define("y")) == "OK")
    assert client("DEL", "filler") == 1 and client("ZUNIONSTORE", "b", 1, "a") == MEMBERS


def test_a_transaction_that_is_undone_brings_back_what_it_dropped(server):
    client = server.resp()
    client(*define("x"))
    fill_board(client, 2000)
    client("ZADD", "big", *[word for i in range(2000) for word in (i, f"{i:0500}")])
    too_much = [("ZRANGE", "big", 0, -1)] * 50
    assert client.pipeline([("MULTI",), *too_much[:20], ("BOARD.DROP", "b"), ("ZUNIONSTORE", "big", 1, "big"),
                            *too_much[20:], ("EXEC",)])[-1].word == "TOO_LARGE"
    fill_set(client, "other")  # would reuse whatever had been freed
    assert len(client("BOARD.TOP", "b", 9999)) == 2000 == len(client("ZRANGE", "big", 0, -1))


def test_deletes_go_on_when_expiries_have_taken_all_that_they_may(start):
    server = start("--memory", "16M", "--clock", "manual")
    client, keys = server.resp(), 0
    while not isinstance(client.pipeline([("ZADD", f"k{keys + i}", 1, "m") for i in range(2000)])[-1], Refusal):
        keys += 2000
    replies = [
        client.pipeline([("PEXPIRE", f"k{first + i}", 5) for i in range(2000)]) for first in range(0, keys, 2000)
    ]
    assert replies[-1][-1].word == "OOM"
    assert client.pipeline([("ZREM", "k0", "m"), ("DEL", "k1"), ("CLOCK.SET", 5)]) == [1, 1, "OK"]


@pytest.mark.parametrize("heavy", [("ZUNIONSTORE", "copy", 1, "few"), ("ZREMRANGEBYRANK", "many", 0, 599)])
def test_a_pipeline_of_heavy_commands_lets_others_in_between(unthreaded, heavy):
    server = unthreaded
    client, other = server.resp(), server.resp()
    fill_set(client, "many")
    client("ZADD", "few", *[word for i in range(1500) for word in (i, f"m{i}")])
    server.freeze()  # so that both pipelines are there when it next looks
    client.send(*[heavy, ("ZINCRBY", "progress", 1, "n")] * 30)
    other.send(("ZINCRBY", "progress", 0, "n"))
    server.thaw()
    assert other.receive() < 8 and accepted([client.receive() for _ in range(60)])[-1] == 30


def test_rerankings_in_transactions_do_not_hold_up_one_in_the_background(server):
    client, definer = server.resp(), server.resp()
    client(*define("x"))
    fill_board(client)
    client.pipeline([("BOARD.DEFINE", "tiny"), ("BOARD.RECORD", "tiny", "m", "METRICS", "score", 1)])
    definer.send(define("y"))
    for turn in range(2000):
        accepted(client.pipeline([("MULTI",), ("BOARD.DEFINE", "tiny", "SCORE", f"score + {turn}"), ("EXEC",)]))
        if not is_silent(definer, 0):
            assert definer.receive() == "OK"
            return
    pytest.fail("the re-ranking never ended")
