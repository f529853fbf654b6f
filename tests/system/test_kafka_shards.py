"""`hotshelf kafka` between a real broker and real shards."""
import contextlib
import json
import time
from collections import Counter

import kafka_fixtures
import pytest
from clients import accepted
from nodes import Node, word_of
from servers import eventually, hotshelf
from shards import SLOTS, Shards, slot_of

pytestmark = pytest.mark.xdist_group("kafka-shards")
broker, connect = kafka_fixtures.broker, kafka_fixtures.connect

TWO_KEYS = "ZINCRBY {/who} {/n} sum\nZINCRBY {/city} {/n} sum"


@pytest.fixture
def shards(directory):
    with Shards(directory) as cluster:
        yield cluster


def await_offsets(shards, topic, *ends):
    eventually(lambda: all(each["offset"] == end for partition, end in enumerate(ends) for shard in shards
                           for each in shard("SOURCE.RANGES", topic, f"{topic}/{partition}")))


def sums(shards, keys):
    return Counter({key: int(score or 0) for key, score in zip(
        keys, shards.client().pipeline([("ZSCORE", key, "sum") for key in keys]), strict=True)})


def run(shards, action, topic, *words, rules=None):
    if rules:
        (shards.dir / "replay.map").write_text(rules)
        words += "--map", shards.dir / "replay.map"
    return hotshelf("kafka", action, "--as", topic, "--port", shards["a"].leader().port, *words)


def letters(shards, topic):
    return [json.loads(line) for line in run(shards, "letters", topic).stdout.splitlines()]


def test_each_part_of_each_message_applies_once_while_slots_move(broker, connect, shards, rng):
    shards.start("abc")
    topic, expected, producer = broker.topic(2), Counter(), broker.producer()
    connector = connect(shards["b"].leader(), topic, TWO_KEYS)
    for step in range(12):
        for partition in range(2):
            values = [{"who": f"u{rng.randrange(300)}", "city": f"c{rng.randrange(9)}", "n": rng.randint(1, 9)}
                      for _ in range(1500)]
            broker.send(topic, values, producer, partition=partition)
            for value in values:
                expected.update({value["who"]: value["n"], value["city"]: value["n"]})
        if step == 0:
            await_offsets(shards, topic, 1500, 1500)
            continue
        source, target = rng.sample([shard for shard in shards if shard.entry()["slots"]], 2)
        first, last = source.entry()["slots"][:2]
        shards.move(first, (first + last) // 2, source.name, target.name)
    await_offsets(shards, topic, 18000, 18000)
    assert sums(shards, list(expected)) == expected
    eventually(lambda: broker.committed(topic, topic) == 18000)
    assert connector.metric("messages_total", "applied") == 36000 and connector.said().count("reading") == 1


def test_a_shard_that_has_lost_writes_gets_only_those_again(broker, connect, shards):
    a, b = shards.start("ab")
    who, city, topic = next(a.keys()), next(b.keys()), broker.topic()
    broker.send(topic, [{"who": who, "city": city, "n": 1}] * 10)
    connect(a.leader(), topic, TWO_KEYS)
    await_offsets(shards, topic, 10)
    node = b.leader()
    assert hotshelf("backup", "--dir", node.dir, "--to", shards.dir / "copy").returncode == 0
    broker.send(topic, [{"who": who, "city": city, "n": 1}] * 5)
    await_offsets(shards, topic, 15)
    node.kill()
    shards.etcd.delete("/hotshelf/shop/shards/b/record")
    b.nodes = [shards.node("b", "copy").start()]
    shards.await_maps()
    await_offsets(shards, topic, 15)
    assert sums(shards, [who, city]) == {who: 15, city: 15}


def test_dead_letters_of_whole_messages_and_of_parts_replay_once(broker, connect, shards):
    a, b, c = shards.start("abc")
    who, board, other, topic = next(a.keys()), next(b.keys()), next(c.keys()), broker.topic()
    rules = "ZINCRBY {/who} {/n} sum\nBOARD.RECORD {/board} m METRICS score 1"
    broker.send(topic, [{"who": who, "board": board, "n": 1}, {"who": who, "board": board},
                        {"who": who, "board": board, "n": 2}])
    connector = connect(a.leader(), topic, rules + "\nwhen /n = 2: RENAME {/who} {/board}")
    await_offsets(shards, topic, 3)
    assert [(each["shard"], each["id"], each["offset"], "part" in each, each["reason"].split()[0])
            for each in letters(shards, topic)] == [
        ("a", 1, 1, False, "line"), ("a", 2, 2, False, "CROSSSLOT"), ("b", 1, 0, True, "NOT_FOUND")]
    assert sums(shards, [who]) == {who: 1}
    eventually(lambda: connector.metric("dead_letters") == 3)

    assert "need a --shard" in run(shards, "replay", topic, 1, rules=rules).stderr
    moved = run(shards, "replay", topic, "--shard", "b", rules=rules.replace("{/board}", other))
    assert moved.returncode == 1 and "--whole" in moved.stderr and len(letters(shards, topic)) == 3

    fixed = rules.replace("{/n}", "10")
    half = run(shards, "replay", topic, "--shard", "a", 1, rules=fixed)  # the board is still lacking
    assert json.loads(half.stdout) == {"replayed": 0, "failed": 1} and sums(shards, [who]) == {who: 11}
    assert [(each["shard"], each["id"], each["partition"], each["offset"]) for each in letters(shards, topic)] == [
        ("a", 2, f"{topic}/0", 2), ("b", 1, f"{topic}/0", 0), ("b", 2, f"{topic}/0", 1)]

    accepted(b("BOARD.DEFINE", board))
    shards.move(slot_of(board), slot_of(board), "b", "c")
    assert json.loads(run(shards, "replay", topic, rules=fixed).stdout) == {"replayed": 3, "failed": 0}
    assert sums(shards, [who]) == {who: 21} and c("BOARD.TOP", board, 1) == [[1, "m", "3"]]
    assert letters(shards, topic) == []


def test_a_replay_that_was_cut_short_is_finished_by_the_next(broker, connect, shards):
    a, b = shards.start("ab")
    who, city, topic = next(a.keys()), next(b.keys()), broker.topic()
    broker.send(topic, [{"who": who, "city": city}] * 2)
    connect(a.leader(), topic, TWO_KEYS)
    await_offsets(shards, topic, 2)
    ticket = (1 << 39) + 2 * 4  # the first, for letter 2 of shard 0; its part on shard b has been applied
    accepted([a("SOURCE.APPLY", topic, "replay", 0, ticket, "SLOTS", SLOTS, SLOTS),
              b("SOURCE.APPLY", topic, "replay", 0, ticket + 1, "SLOTS", 8192, 16383, ticket, 4, "ZINCRBY", city, 1,
                "sum")])
    stuck = run(shards, "replay", topic, "--shard", "a", 1, rules=TWO_KEYS)
    assert stuck.returncode == 1 and "dead letter 2 of shard a" in stuck.stderr and "has begun" in stuck.stderr
    done = run(shards, "replay", topic, "--shard", "a", 1, rules=TWO_KEYS.replace("{/n}", "1"))
    assert json.loads(done.stdout) == {"replayed": 2, "failed": 0}
    assert sums(shards, [who, city]) == {who: 2, city: 2} and letters(shards, topic) == []


def test_no_slot_passes_a_bad_message_before_its_letter_is_stored(broker, connect, shards):
    a, b = shards.start("ab")
    who, city, topic = next(a.keys()), next(b.keys()), broker.topic()
    with contextlib.closing(a.leader().connect()) as connection:
        for first in range(0, 10000, 1000):
            accepted(connection.pipeline([("SOURCE.REJECT", topic, "old", at, at, "why", "SLOTS", SLOTS, SLOTS)
                                          for at in range(first, first + 1000)]))
    good = {"who": who, "city": city, "n": 1}
    broker.send(topic, [good, {"who": who, "city": city}, good])
    connector = connect(a.leader(), topic, TWO_KEYS).await_saying("no room")
    eventually(lambda: b("SOURCE.OFFSET", topic, f"{topic}/0") > 0)
    connector.stop()
    connect(a.leader(), topic, TWO_KEYS.replace("{/n}", "1"))
    await_offsets(shards, topic, 3)
    assert sums(shards, [who, city]) == {who: 3, city: 3}


def test_a_message_that_is_a_letter_stays_one_under_a_new_map(broker, connect, shards):
    a, b = shards.start("ab")
    who, city, topic = next(a.keys()), next(b.keys()), broker.topic()
    value, fixed, sent = json.dumps({"who": who, "city": city}), TWO_KEYS.replace("{/n}", "1"), int(time.time() * 1000)
    broker.send(topic, [value] * 2, timestamp=sent)
    # As a connector leaves it that is killed just after it has stored the letter.
    accepted(a("SOURCE.REJECT", topic, f"{topic}/0", 0, 0, "why", "VALUE", value, "TIME", sent, "SLOTS", SLOTS, SLOTS))
    early = run(shards, "replay", topic, rules=fixed)
    assert early.returncode == 1 and "yet to pass" in early.stderr
    connect(a.leader(), topic, fixed)
    await_offsets(shards, topic, 2)
    assert sums(shards, [who, city]) == {who: 1, city: 1}
    assert json.loads(run(shards, "replay", topic, rules=fixed).stdout) == {"replayed": 1, "failed": 0}
    assert sums(shards, [who, city]) == {who: 2, city: 2}


def test_claims_from_a_topic_sell_the_last_unit_and_no_more(broker, connect, shards):
    a, _, _ = shards.start("abc")
    definitions, claims = broker.topic(), broker.topic()
    broker.send(definitions, [{"stock": 700}])
    connect(a.leader(), definitions, "COUPON.DEFINE sale STOCK {/stock} AMOUNT 5")
    eventually(lambda: not any(word_of(shard("COUPON.INFO", "sale")) for shard in shards))
    broker.send(claims, [{"who": f"u{number}"} for number in range(1000)])
    connector = connect(a.leader(), claims, "COUPON.CLAIM sale {/who}", "--ignore", "SOLD_OUT")
    await_offsets(shards, claims, 1000)
    wallets = shards.client().pipeline([("COUPON.WALLET", f"u{number}") for number in range(1000)])
    assert Counter(map(len, wallets)) == {1: 700, 0: 300} and letters(shards, claims) == []
    eventually(lambda: connector.metric("messages_total", "applied") == 700)


@pytest.mark.parametrize(("rules", "words"), [
    ("TODO.DEFINE {/k}\nTODO.ADD u {/k} r", "line 2: on shards, TODO.ADD and"),
    ("USER.ERASE {/who}", "line 1: on shards, a message cannot make")])
def test_a_map_that_shards_cannot_keep_in_order_is_refused(shards, rules, words):
    shards.start("a")
    result = run(shards, "in", "t", "--topic", "t", "--brokers", "127.0.0.1:1", rules=rules)
    assert result.returncode == 2 and words in result.stderr


def test_events_go_out_in_each_users_order_across_moves(broker, connect, shards):
    shards.start("ab")
    topic, client, users = broker.topic(3), shards.client(), [f"u{number}" for number in range(40)]
    accepted(shards["a"]("TODO.DEFINE", "k"))
    connector = connect(shards["a"].leader(), topic, "todo").await_saying("sending")
    connector.freeze()
    shards.add("c")
    for step, (source, target) in enumerate(["ab", "bc", "ca", "ac", "cb"]):
        accepted(client.pipeline([("TODO.ADD", user, "k", step * 30 + at) for at in range(30) for user in users]))
        shards.move(0, 8191, source, target)
        if step == 2:
            connector.thaw()
    eventually(lambda: all(shard("EVENTS.INFO", "todo")["lag"].get(topic) == 0 for shard in shards))
    refs, events = {user: [] for user in users}, [json.loads(message.value()) for message in broker.read(topic)]
    for event in events:
        refs[event["record"]["user"]].append(int(event["record"]["ref"]))
    assert refs == {user: list(range(150)) for user in users}
    assert {event["shard"] for event in events} == set("abc")
    eventually(lambda: "todo/c" in connector.page())


def test_a_connector_stops_when_its_server_becomes_a_shard(broker, connect, shards):
    lone, topic = Node(shards.dir / "a0", "--ack", "disk").start(), broker.topic()
    connectors = [connect(lone, topic, TWO_KEYS).await_saying("reading"),
                  connect(lone, broker.topic(), "todo").await_saying("sending")]
    lone.kill()
    shards.callback(lone.start(*shards.flags, "--shard", "a").finish)
    for connector in connectors:
        assert connector.wait() == 2 and "has become a shard" in connector.said()
