"""Sources on shards: each slot has its own offset, which moves with it."""
import contextlib

import pytest
from clients import accepted
from nodes import Node, word_of
from servers import eventually, hotshelf
from shards import SLOTS, Shards, slot_of

CATALOG = SLOTS


@pytest.fixture
def shards(directory):
    with Shards(directory) as cluster:
        yield cluster


def ranges(shard, partition="p"):
    return [(each["first"], each["last"], each["offset"]) for each in shard("SOURCE.RANGES", "feed", partition)]


def apply(shard, start, end, slots, *commands, partition="p"):
    """The commands are of the message at `start`."""
    words = [word for command in commands for word in (start, len(command), *command)]
    return shard("SOURCE.APPLY", "feed", partition, start, end, "SLOTS", *slots, *words)


def test_a_request_must_name_slots_that_are_here_at_one_offset(shards):
    a, b = shards.start("ab")
    key, foreign = next(b.keys()), next(a.keys())
    own, slot = (8192, 16383), slot_of(key)
    assert (ranges(a), ranges(b)) == ([(0, 8191, 0), (CATALOG, CATALOG, 0)], [(*own, 0)])
    assert word_of(b("SOURCE.APPLY", "feed", "p", 0, 1)) == "INVALID"
    for slots, command, word in [
            ((8191, 16383), ("ZADD", key, 1, "m"), "CONFLICT"), ((8192, CATALOG), ("ZADD", key, 1, "m"), "CONFLICT"),
            ((9001, 9000), ("ZADD", key, 1, "m"), "INVALID"), (own, ("ZADD", foreign, 1, "m"), "CROSSSLOT"),
            ((slot + 1, 16383), ("ZADD", key, 1, "m"), "CROSSSLOT"), (own, ("TODO.DEFINE", "k"), "CROSSSLOT"),
            (own, ("TODO.PAUSE", "k"), "CROSSSLOT"), (own, ("USER.ERASE", key), "CROSSSLOT"),
            (own, ("FLUSHDB",), "CROSSSLOT")]:
        assert word_of(apply(b, 0, 1, slots, command)) == word, command
    assert b("SOURCE.LIST") == [] and b("DBSIZE") == 0

    assert apply(b, 0, 5, (slot, slot), ("ZINCRBY", key, 1, "m")) == "OK"
    assert ranges(b) == [(8192, slot - 1, 0), (slot, slot, 5), (slot + 1, 16383, 0)]
    assert b("SOURCE.OFFSET", "feed", "p") == 0
    assert [word_of(apply(b, start, 9, own)) for start in (0, 5)] == ["CONFLICT", "CONFLICT"]
    accepted([apply(b, 0, 5, (8192, slot - 1)), apply(b, 0, 5, (slot + 1, 16383)), apply(b, 5, 9, own)])
    assert ranges(b) == [(*own, 9)] and b("SOURCE.INFO", "feed")["offsets"] == {"p": 9}

    define = "COUPON.DEFINE", "c", "STOCK", 1000, "AMOUNT", 1
    assert word_of(apply(a, 0, 1, (0, 8191), define)) == "CROSSSLOT"
    assert apply(a, 0, 1, (CATALOG, CATALOG), define) == "OK"
    eventually(lambda: not word_of(b("COUPON.CLAIM", "c", key)))
    assert apply(a, 1, 2, (CATALOG, CATALOG), ("COUPON.STOCK", "c", 2)) == "OK"
    eventually(lambda: b("COUPON.INFO", "c")["stock"] == 2)


def test_offsets_follow_their_slots_as_in_a_model(shards, rng):
    shards.start("abc")
    owners = [next(name for name, slots in slots_of if slot in slots)
              for slots_of in [[(shard.name, shard.slots()) for shard in shards]] for slot in range(SLOTS)] + ["a"]
    offsets = {partition: [0] * (SLOTS + 1) for partition in "pq"}

    def stretch(*columns):
        first = last = rng.randrange(SLOTS)
        most = min(first + rng.choice([0, 3, 3000]), SLOTS - 1)
        while last < most and all(column[last + 1] == column[first] for column in columns):
            last += 1
        return first, last

    for step in range(120):
        partition = rng.choice("pq")
        own = offsets[partition]
        if step % 8 == 0:
            first, last = stretch(owners)
            target = rng.choice([name for name in "abc" if name != owners[first]])
            shards.move(first, last, owners[first], target)
            owners[first:last + 1] = target * (last - first + 1)
        elif step == 61:
            assert shards["b"]("SOURCE.SEEK", "feed", partition, 7) == "OK"
            own[:] = [7] * len(own)
        elif step == 85:
            assert shards["c"]("SOURCE.DROP", "feed") == "OK"
            offsets = {partition: [0] * (SLOTS + 1) for partition in "pq"}
        elif step % 50 == 0:
            node = shards[rng.choice("abc")].leader()
            assert step > 50 or node("SAVE") == "OK"
            node.kill()
            node.start()
            shards.await_maps()
        else:
            first, last = stretch(owners, own)
            end = own[first] + rng.randint(1, 2)
            assert apply(shards[owners[first]], own[first], end, (first, last), partition=partition) == "OK"
            own[first:last + 1] = [end] * (last - first + 1)
        if step % 4 == 1:
            assert sorted((slot, shard.name, offset) for shard in shards for first, last, offset in ranges(
                shard, partition) for slot in range(first, last + 1)) == list(zip(
                    range(SLOTS + 1), owners, offsets[partition], strict=True))


def test_a_source_of_many_partitions_and_ranges_moves_in_steps(shards):
    a, b = shards.add("a", "b")
    first = slot_of("feed") + 1  # so the source's name is not among the slots
    slots = range(first, first + 40, 2)
    with contextlib.closing(a.leader().connect()) as connection:
        for slot in slots:
            accepted(connection.pipeline([("SOURCE.APPLY", "feed", partition, 0, partition + 1, "SLOTS", slot, slot)
                                          for partition in range(300)]))
    for source, target in (a, b), (b, a):
        shards.move(first, first + 39, source.name, target.name)
        with contextlib.closing(target.leader().connect()) as connection:
            replies = connection.pipeline([("SOURCE.RANGES", "feed", partition) for partition in range(300)])
        assert [[(each["first"], each["last"], each["offset"]) for each in reply if each["offset"]]
                for reply in replies] == [[(slot, slot, partition + 1) for slot in slots] for partition in range(300)]


def test_a_lone_nodes_offsets_and_letters_carry_on_in_a_cluster(shards):
    lone = Node(shards.dir / "a0", "--ack", "disk").start()
    accepted([lone("SOURCE.APPLY", "feed", "p", 0, 40), lone("SOURCE.REJECT", "feed", "p", 40, 40, "why")])
    assert word_of(apply(lone, 41, 42, (0, CATALOG))) == "INVALID" and ranges(lone) == [(0, CATALOG, 41)]
    lone.finish()
    a, b, c = shards.start("abc")
    assert [offset for shard in shards for _, _, offset in ranges(shard)] == [41] * 4
    assert [shard("SOURCE.INFO", "feed")["letters"] for shard in shards] == [1, 0, 0]

    slots = ranges(c)[0][:2]
    assert c("SOURCE.REJECT", "feed", "p", 41, 41, "why", "SLOTS", *slots) == 1
    drain = "cluster", "drain", "c", "--port", a.leader().port
    assert "until its 1 dead letters" in hotshelf(*drain).stdout
    assert word_of(c("SOURCE.REPLAY", "feed", 1, 4, "ZADD", "z", 1, "m")) == "CROSSSLOT"
    assert c("SOURCE.DISCARD", "feed", 1) == 1 and "may be switched off" in hotshelf(*drain).stdout

    assert c("SOURCE.OFFSET", "feed", "p") == 0 and c("SOURCE.INFO", "feed")["offsets"] == {"p": 0}
    assert b("SOURCE.DROP", "feed") == "OK"  # which passes over the drained shard
    assert c("SHARD.DRAIN", "off") == "OK"
    shards.move(0, 99, "a", "c")
    assert ranges(c) == [(0, 99, 0)]
