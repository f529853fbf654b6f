"""Sources at their limits, and beside big work, full memory and followers. scenarios/sources.txt has the rules."""
import pytest
from nodes import expect_same_data, pair, word_of


def nested(offset, *commands):
    return [word for command in commands for word in (offset, len(command), *command)]


def test_a_letter_of_the_largest_size_comes_back_whole_by_every_way(server, rng):
    client, value = server.binary(), "".join(rng.choices("abcdefgh", k=2 << 20))
    assert word_of(client("SOURCE.REJECT", "s", "p", 0, 0, "why", "VALUE", value + "x")) == "TOO_LARGE"
    assert client("SOURCE.REJECT", "s", "p", 0, 0, "r" * 1024, "KEY", "k" * 4096, "VALUE", value) == 1
    for is_clean in False, True:
        server.restart(clean=is_clean)
        for client in server.binary(), server.resp(), server.attached():
            assert client("SOURCE.LETTERS", "s")[0]["value"] == value


@pytest.mark.heavy
@pytest.mark.parametrize("size, count", [(1, 10000), (2 << 20, 32)])
def test_a_source_that_has_no_room_for_a_letter_stays_at_that_message(server, size, count):
    client = server.binary()
    replies = client.pipeline([("SOURCE.REJECT", "s", "p", at, at, "why", "VALUE", "v" * size)
                               for at in range(count + 1)])
    assert replies[:-1] == list(range(1, count + 1)) and "replay or discard" in replies[-1].message
    assert client("SOURCE.OFFSET", "s", "p") == count
    assert client("SOURCE.DISCARD", "s", *range(1, count + 1)) == count
    assert client("SOURCE.REJECT", "s", "p", count, count, "why") == count + 1


def test_sources_and_partitions_have_limits(server):
    client = server.binary()
    for count, words in (4096, lambda n: ("0", n)), (1000, lambda n: (n, "0")):
        replies = client.pipeline([("SOURCE.SEEK", *words(str(number)), 1) for number in range(count + 1)])
        assert set(replies[:-1]) == {"OK"} and replies[-1].word == "TOO_LARGE"
    assert list(client("SOURCE.INFO", "0")["offsets"]) == sorted(map(str, range(4096)))
    assert server.attached()("SOURCE.LIST") == sorted(map(str, range(1000)))


def test_a_message_waits_for_big_work_on_its_key_and_counts_once(unthreaded):
    server = unthreaded
    heavy, feeder = server.resp(), server.resp()
    for first in range(0, 20000, 5000):
        heavy("ZADD", "z", *(word for at in range(first, first + 5000) for word in (1, f"m{at}")))
    server.freeze()
    heavy.send(("ZUNIONSTORE", "sum", 8, *["z"] * 8))
    request = ("SOURCE.APPLY", "s", "p", 0, 1, *nested(0, ("ZINCRBY", "other", 1, "a"), ("ZINCRBY", "sum", 1, "m0")))
    feeder.send(*[("PING",)] * 600, request)  # more than a turn takes, so the union is first
    server.thaw()
    assert [feeder.receive() for _ in range(601)][-1] == "OK" and heavy.receive() == 20000
    assert (feeder("ZSCORE", "other", "a"), feeder("ZSCORE", "sum", "m0")) == (1, 9)


def test_a_refused_request_in_a_transaction_leaves_the_others_standing(server):
    client = server.resp()
    bad = nested(1, ("ZINCRBY", "z", 10, "a"), ("TODO.ADD", "u", "no", "r"))
    replies = client.pipeline([("MULTI",), ("SOURCE.APPLY", "s", "p", 0, 1, *nested(0, ("ZINCRBY", "z", 1, "a"))),
                               ("SOURCE.APPLY", "s", "p", 1, 2, *bad), ("EXEC",)])[-1]
    assert replies[0] == "OK" and replies[1].word == "NOT_FOUND"
    assert (client("ZSCORE", "z", "a"), client("SOURCE.OFFSET", "s", "p")) == (1, 1)


def test_with_memory_full_the_offset_is_that_of_what_was_stored(start):
    client, offset = start("--memory", "32M").binary(), 0
    while not word_of(reply := client("SOURCE.APPLY", "s", "p", offset, offset + 1, *nested(
            offset, *(("ZADD", "z", 1, f"{offset}:{number}:" + "m" * 400) for number in range(200))))):
        offset += 1
    assert reply.word == "OOM" and client("ZCARD", "z") == 200 * offset > 0
    assert client("SOURCE.APPLY", "s", "p", offset, offset + 1, *nested(offset, ("DEL", "z"))) == "OK"


def test_a_follower_has_the_offsets_and_letters(node):
    leader, follower = pair(node)
    assert leader("SOURCE.APPLY", "s", "p", 0, 3, *nested(2, ("ZINCRBY", "z", 1, "a"))) == "OK"
    assert leader("SOURCE.REJECT", "s", "p", 3, 3, "why", "VALUE", "v" * 9000) == 1
    assert word_of(follower("SOURCE.APPLY", "s", "p", 4, 5)) == "READONLY"
    assert follower.await_following(leader)("SOURCE.LETTERS", "s") == leader("SOURCE.LETTERS", "s")
    expect_same_data(leader, follower)
