"""What is kept only to stop a repeat goes in the end: claim counts, tickets and producers. So does its memory."""
import itertools
import time

import pytest
from clients import accepted
from nodes import expect_same_data, pair, word_of
from servers import eventually
from test_running_out import DAY, FULL, run_out

pytestmark = pytest.mark.heavy
MANUAL = ("--clock", "manual", "--events", 10)
USERS = [f"user-{number:07}" for number in range(20000)]
SLACK = 30000  # bytes: events, definitions and their indexes


def send(client, commands):
    return [reply for first in range(0, len(commands), 1000)
            for reply in accepted(client.pipeline(commands[first:first + 1000]))]


def pass_days(client, *days):
    send(client, [("CLOCK.SET", day * DAY) for day in days])


def define(name, *options):
    return ("COUPON.DEFINE", name, "STOCK", 10**7, "AMOUNT", 1, "VALID", "1d", *options)


def give(name, users):
    return [("COUPON.GIVE", name, "USERS", *users[first:first + 500]) for first in range(0, len(users), 500)]


def record(producer, board="b"):
    return ("BOARD.RECORD", board, "m", "SEQ", producer, 1, "METRICS", "score", 1)


def expect_used(server, most):
    eventually(lambda: server.info("used_memory") <= most, 10)


def test_the_counts_and_scope_of_a_coupon_go_once_it_has_ended_for_good(start):
    server = start(*MANUAL)
    client, empty = server.resp(), server.info("used_memory")
    send(client, [define("c", "END", DAY), ("COUPON.SCOPE", "c", "STORES", 3000, *USERS[:3000]), *give("c", USERS)])
    pass_days(client, 91)
    assert server.info("used_memory") > empty + 100 * len(USERS)
    pass_days(client, 92)
    expect_used(server, empty + SLACK)
    assert client("COUPON.INFO", "c")["issued"] == len(USERS)


@pytest.mark.parametrize(("name_size", "coupons", "stated"), [(8, 1, 76), (12, 1, 140), (12, 3, 140), (12, 8, 484)])
def test_counts_that_must_stay_cost_what_the_manual_says(start, name_size, coupons, stated):
    """However large the wallet once was."""
    server = start(*MANUAL)
    client, empty = server.resp(), server.info("used_memory")
    users = [user[-name_size:] for user in USERS[:3000]]
    for name in range(coupons):
        send(client, [define(name, "PERUSER", 32), *give(name, users * (32 // coupons))])
    pass_days(client, 400)
    used = server.info("used_memory") - empty
    print("bytes for each user:", used / len(users))
    assert used <= stated * len(users) + SLACK
    assert client("COUPON.INFO", 0)["issued"] == len(users) * (32 // coupons)


def test_counts_that_are_scattered_over_a_large_wallet_are_gathered(start):
    server = start(*MANUAL)
    client, users, lasting = server.resp(), USERS[:20], range(60)
    send(client, [define("ending", "PERUSER", 9999, "END", DAY), *map(define, lasting)])
    defined = server.info("used_memory")
    for name in lasting:
        send(client, give(name, users) + give("ending", users * 30))
    pass_days(client, 40, 400)
    expect_used(server, defined + len(users) * 2100 + SLACK)
    assert {word_of(client("COUPON.CLAIM", name, user)) for name in lasting for user in users} == {"USER_LIMIT"}


def test_a_retired_coupon_costs_what_the_manual_says(start):
    server = start(*MANUAL)
    client, empty = server.resp(), server.info("used_memory")
    for name in USERS[:2000]:
        send(client, [define(name, "END", DAY), ("COUPON.SCOPE", name, "STORES", 1, name), *give(name, [name])])
    pass_days(client, 91, 92)
    print("bytes for each coupon:", (server.info("used_memory") - empty) / 2000)
    expect_used(server, empty + 2000 * 600 + SLACK)


def test_a_retired_coupon_stays_ended_when_time_is_set_back(start):
    server = start(*MANUAL)
    client, future = server.resp(), 80000
    send(client, [("CLOCK.SET", future * DAY), define("c", "END", (future + 1) * DAY),
                  ("COUPON.SCOPE", "c", "STORES", "ALL"), ("COUPON.CLAIM", "c", "ann")])
    pass_days(client, future + 100)
    server.flags = ("--rewind-clock",)
    server.restart()
    client = server.resp()
    assert word_of(client("COUPON.CLAIM", "c", "ann")) == "ENDED" and client("COUPON.PAGE", "s", "ann") == []


def test_tickets_go_after_a_week(start):
    server = start(*MANUAL)
    client, empty = server.resp(), server.info("used_memory")
    send(client, [("TODO.DEFINE", kind) for kind in "kl"])
    send(client, [("TODO.SYNC.BEGIN", user, kind) for user in USERS for kind in "kl"])
    pass_days(client, 6)
    assert server.info("used_memory") > empty + 100 * len(USERS)
    pass_days(client, 7)
    expect_used(server, empty + SLACK)


def test_a_board_takes_a_hundred_new_producers_a_day_for_ever(start):
    client = start(*MANUAL).resp()
    send(client, [("BOARD.DEFINE", name) for name in "abc"])
    for day in range(200):
        send(client, [("CLOCK.SET", day * DAY), record("steady"), *[record(f"{day}-{n}") for n in range(100)],
                      record(day, "a"), record(day, "c")])
    assert [len(board["producers"]) for board in client("BOARD.LIST")] == [61, 6101, 61]
    assert client("BOARD.RANK", "b", "m")["score"] == "20001"


def test_a_refused_record_is_not_awaited_for_ever(start):
    client = start(*MANUAL).resp()
    client("BOARD.DEFINE", "b")
    assert word_of(client.pipeline([("MULTI",), record("p"), ("NO.SUCH",), ("EXEC",)])[-1]) == "EXECABORT"
    later = ("BOARD.RECORD", "b", "m", "SEQ", "p", 2, "METRICS", "score", 1)
    assert word_of(client(*later)) == "TRYAGAIN"
    days = itertools.count(61, 61)

    def is_accepted_after_a_silence():
        """Each try is a new refusal, and the server looks at those once a second."""
        for _ in range(2):
            pass_days(client, next(days))
            time.sleep(1.1)
        return client(*later) == "1"

    eventually(is_accepted_after_a_silence, 20)


def test_redefining_a_kind_beside_overdue_todos_leaves_nothing_behind(start):
    server = start(*MANUAL, "--ack", "memory")
    client, empty = server.resp(), server.info("used_memory")
    send(client, [("CLOCK.SET", DAY), ("TODO.DEFINE", "k", "KEEP", "0s")])
    for number in range(1500):
        send(client, [("MULTI",), ("TODO.PUT", "u", "k", number, "DUE", 1),
                      *[("TODO.DEFINE", "k", "KEEP", keep) for keep in ("1s", "0s")], ("EXEC",),
                      ("CLOCK.SET", DAY + number), ("TODO.DEFINE", "k")])
    expect_used(server, empty + SLACK)


def test_forgetting_frees_a_full_memory_alike_on_a_follower_and_in_replay(node):
    leader, follower = pair(node, *FULL, "--events", 10, "--ack", "disk")
    client, empty = leader.resp(), leader.info("used_memory")
    send(client, [define("c", "END", DAY, "KEEP", "0s"), ("TODO.DEFINE", "k"), ("BOARD.DEFINE", "b")])
    send(client, [record(f"{number:0100}") for number in range(9000)] + give("c", USERS))
    pass_days(client, 2)
    run_out(client, (("TODO.SYNC.BEGIN", number, "k") for number in itertools.count()))
    pass_days(client, 100)
    expect_used(leader, empty + SLACK)
    expect_used(follower.await_following(leader), empty + SLACK)
    leader.restart()
    expect_used(leader, empty + SLACK)
    expect_same_data(leader, follower)


def use_up_the_reserve(client):
    """The first users must have the first grants."""
    run_out(client, (("ZADD", "z", number, number) for number in itertools.count()))
    run_out(client, (("COUPON.USE", user, "o" * 500, "GRANTS", grant) for grant, user in enumerate(USERS, 1)))


def fill_with_windows(client, rng, plain_metric, users):
    send(client, [("BOARD.DEFINE", "b", "SCALE", 0, "METRIC", "n", "sum", "WINDOW", "100s", "1s", *plain_metric),
                  ("CLOCK.SET", 99000), define("c"), *give("c", users)])

    def records(numbers):
        for number in numbers:
            kept = rng.randrange(10**6)
            yield ("BOARD.RECORD", "b", number, "GROUP", number % 3, "AT", rng.randrange(50, 99) * 1000,
                   "METRICS", "n", kept)
            yield ("BOARD.RECORD", "b", number, "AT", rng.randrange(50) * 1000, "METRICS", "n", -kept - number)

    run_out(client, records(itertools.count()))


def test_sliding_windows_leave_checkout_its_reserve(start, rng):
    client = start(*FULL, "--memory", "64M").resp()
    fill_with_windows(client, rng, ("METRIC", "stays", "sum"), USERS)
    send(client, [("CLOCK.SET", second * 1000) for second in range(100, 151, 10)])
    send(client, [("COUPON.USE", user, "o" * 20, "GRANTS", grant) for grant, user in enumerate(USERS[:10000], 1)])
    assert client("EVENTS.ACK", "coupon", "new", 1) == "OK"


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("plain_metric", [(), ("METRIC", "stays", "sum")], ids=["only windows", "some windows"])
def test_windows_slide_with_memory_full(start, rng, plain_metric, restarts):
    """Members come in order, or from a checkpoint, so every leaf is full. Sliding then scatters them."""
    server = start(*FULL)
    client = server.resp()
    fill_with_windows(client, rng, plain_metric, USERS[:3000])
    if restarts:
        server.restart(clean=True)
        client = server.resp()
    use_up_the_reserve(client)
    for second in range(100, 200, 5):
        assert client("CLOCK.SET", second * 1000) == "OK"
    assert client("CLOCK.SET", 200000) == "OK"
    assert [row[2] for row in client("BOARD.TOP", "b", 1)] == (["0"] if plain_metric else [])


def test_periods_roll_over_and_a_reranking_ends_with_memory_full(start):
    server = start(*FULL)
    client = server.resp()
    definition = ("BOARD.DEFINE", "b", "PERIOD", "day", "KEEP", 1)
    others = [f"{number:0300}" for number in range(2000)]
    send(client, [definition, *[("BOARD.DEFINE", name, "PERIOD", "day") for name in others],
                  *[record("p", name) for name in others], define("c"), *give("c", USERS[:3000])])
    members, _ = run_out(client, (("BOARD.RECORD", "b", n, "METRICS", "score", n) for n in itertools.count()))
    send(client, [("BOARD.REMOVE", "b", number) for number in range(members // 10)])
    assert word_of(client(*definition, "SCORE", "0-score")) == "OOM"
    assert client("BOARD.INFO", "b")["score"] == "score"
    use_up_the_reserve(client)
    pass_days(client, 1, 2)
    assert client("EVENTS.INFO", "board")["newest"] == 1 + len(others)
    eventually(lambda: client(*record("p")) == "1")


def test_a_coupon_that_retired_under_a_wrong_clock_says_so(start):
    server = start(*MANUAL)
    now = int(time.time() * 1000)
    definition = define("c", "END", now + 10 * DAY)
    send(server.resp(), [("CLOCK.SET", now), definition, ("COUPON.CLAIM", "c", "u"), ("CLOCK.SET", now + 365 * DAY)])
    server.flags = ("--rewind-clock",)
    server.restart(clean=True)
    client = server.resp()
    eventually(lambda: "retired while the clock was ahead" in client("COUPON.CLAIM", "c", "v").message)
    assert word_of(client(*definition)) == "CONFLICT"
