"""Messages flow from Kafka through a cluster and back to Kafka, while everything is killed and frozen at random."""
import contextlib
import json
import os
import subprocess
import threading
import time
from collections import Counter

import pytest
from connectors import Connector
from kafkas import SHORT_SESSION, Broker
from nodes import Cluster, word_of
from servers import PROGRAM, eventually
from shards import Shards

RULES = """
BOARD.RECORD sums {/who} METRICS amount {/amount} orders 1
TODO.ADD {/who} {/kind} {/number}
"""
FAULTS = ["kill in"] * 4 + ["freeze in"] * 3 + ["kill out"] * 2 + ["freeze out"] * 2 + [
    "kill leader", "kill leader", "freeze leader", "kill follower", "freeze follower", "hand over", "kill broker",
    "freeze broker"]


class Feed(threading.Thread):
    """Produces some 500 messages a second, of which one in 500 can never apply."""

    def __init__(self, broker, topic, seed):
        super().__init__()
        self.producer, self.topic, self.seed = broker.producer(), topic, seed
        self.ending, self.errors = threading.Event(), []
        self.amounts, self.numbers, self.bad = Counter(), {}, 0

    def run(self):
        number = 0
        while not self.ending.wait(0.02):
            for _ in range(10):
                number += 1
                who, amount = f"courier-{(number * 7919 + self.seed) % 401}", (number * 31 + self.seed) % 1000
                is_bad = number % 500 == 0
                value = {"who": who, "amount": amount, "number": number, "kind": "unknown" if is_bad else "order"}
                self.producer.produce(self.topic, json.dumps(value), who,
                                      on_delivery=lambda error, _: error and self.errors.append(error))
                self.bad += is_bad
                if not is_bad:
                    self.amounts[who] += amount
                    self.numbers.setdefault(who, []).append(number)
            self.producer.poll(0)

    def finish(self):
        self.ending.set()
        self.join()


class Soak:
    """On a cluster of three nodes."""
    rules, faults = RULES, FAULTS

    def __init__(self, stack, directory, broker, rng):
        self.dir, self.broker, self.rng, self.connectors = directory, broker, rng, {}
        self.start(stack)

    def start(self, stack):
        self.cluster = stack.enter_context(Cluster(self.dir)).start()
        self.cluster.await_whole()
        self.parts, self.nodes = [self.cluster], self.cluster.list

    def choose_nodes(self):
        leader, *followers = self.cluster.await_whole()
        return leader, followers

    def ask(self, *command):
        """The first reply of a leader that is no refusal, once there is one."""
        def reply():
            with contextlib.suppress(OSError):
                return [answer for part in self.parts if not word_of(answer := part.leader()(*command))]
        return eventually(reply)[0]

    def total(self, field, *command):
        """Over all leaders, which must all answer."""
        def answers():
            with contextlib.suppress(OSError):
                replies = [part.leader()(*command) for part in self.parts]
                return not any(map(word_of, replies)) and replies
        return sum(map(field, eventually(answers)))

    def progress(self):
        return [self.total(field, "EVENTS.INFO", "todo")
                for field in (lambda info: info["total"], lambda info: info["consumers"].get("out", 0))]

    def await_progress(self):
        before = self.progress()
        eventually(lambda: all(now > then for now, then in zip(self.progress(), before, strict=True)), 120)

    def strike(self, fault):
        action, what = fault.split()
        leader, followers = self.choose_nodes()
        victim = self.rng.choice({"leader": [leader], "over": [leader], "follower": followers,
                                  "broker": [self.broker], **self.connectors}[what])
        if action == "hand":
            victim("FAILOVER")
        elif action == "kill":
            victim.kill()
            time.sleep(self.rng.uniform(0, 4 if what == "leader" else 0.5))
            victim.start()
        else:
            victim.freeze()
            time.sleep(self.rng.choice([0.2, 1, 5 if what == "leader" else 3]))  # the last outlasts a lease or session
            victim.thaw()
        time.sleep(self.rng.uniform(0, 0.5))
        for connector in [*self.connectors["in"], *self.connectors["out"]]:
            if connector.process.poll() is not None:  # as systemd would, if it began while there was no leader
                assert connector.wait() == 2, connector.said()
                connector.start()


class ShardSoak(Soak):
    """On three shards of two nodes. Only a message's todo can be refused."""
    rules = RULES.replace("BOARD", "when /kind = order: BOARD")
    faults = FAULTS + ["move slots"] * 9

    def start(self, stack):
        self.shards = stack.enter_context(Shards(self.dir, followers=1)).start()
        self.parts = list(self.shards)
        self.nodes = ",".join(f"127.0.0.1:{node.port}" for node in self.shards.nodes())

    def choose_nodes(self):
        shard = self.rng.choice(self.parts)
        return shard.leader(), [shard.follower()]

    def strike(self, fault):
        """The next fault may come in the middle of a move."""
        if fault != "move slots":
            return super().strike(fault)
        source, target = self.rng.sample(self.parts, 2)
        with contextlib.suppress(OSError):
            ends = source.entry()["slots"]
            first, last = self.rng.choice(list(zip(ends[::2], ends[1::2])) or [(0, 0)])
            source("SHARD.MOVE", *self.rng.choice([(first, last), (first, (first + last) // 2)]), target.name)
        return time.sleep(self.rng.choice([0, 0.02, 0.3]))

    def expect_replays(self, count):
        """Two at a time, which are killed as they go. Each letter has a part for either of two slots."""
        (rules := self.dir / "replay").write_text("ZINCRBY again 1 {/number}\nZINCRBY again:{/who} 1 {/number}")
        words = [PROGRAM, "kafka", "replay", "--as", "in", "--map", rules, "--nodes", self.nodes, "--whole"]
        letters = [json.loads(line) for line in subprocess.check_output(
            [PROGRAM, "kafka", "letters", *words[3:5], "--nodes", self.nodes]).splitlines()]
        values = [json.loads(letter["value"]) for letter in letters]
        seconds = 0.02
        while self.total(lambda info: info["letters"], "SOURCE.INFO", "in") > 0:
            processes = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for _ in range(2)]
            self.strike("move slots")
            time.sleep(self.rng.uniform(0, seconds := seconds * 1.2))
            assert seconds < 60
            for process in processes:
                process.kill()
                process.wait()
        assert len(values) == count and all(
            self.ask("ZSCORE", key, value["number"]) == 1 for value in values
            for key in ("again", f"again:{value['who']}"))
        print("the map's version is", self.ask("CLUSTER", "MAP")["version"])


def expect_exact(soak, feed, inward, outward):
    total = sum(map(len, feed.numbers.values()))
    for partition in range(6):
        end = soak.broker.offsets(inward, partition)[1]
        eventually(lambda: soak.total(
            lambda ranges: sum(each["last"] - each["first"] + 1 for each in ranges if each["offset"] == end),
            "SOURCE.RANGES", "in", f"{inward}/{partition}") == 16385, 300)
    rows = soak.ask("BOARD.TOP", "sums", 1000, "WITHMETRICS")
    assert {who: (int(metrics["amount"]), int(metrics["orders"])) for _, who, _, metrics in rows} == {
        who: (feed.amounts[who], len(numbers)) for who, numbers in feed.numbers.items()}
    assert soak.total(lambda info: info["letters"], "SOURCE.INFO", "in") == feed.bad

    eventually(lambda: soak.total(lambda info: info["lag"]["out"], "EVENTS.INFO", "todo") == 0, 300)
    messages, texts, numbers = soak.broker.read(outward), {}, {}
    for message in messages:
        event = json.loads(message.value())
        if (name := (event.get("shard"), event["id"])) not in texts:
            numbers.setdefault(message.key().decode(), []).append(int(event["record"]["ref"]))
        assert texts.setdefault(name, message.value()) == message.value()
    assert numbers == feed.numbers and len(texts) == total == soak.progress()[0]
    print(f"{total} messages, {feed.bad} dead letters, {len(messages) - total} events sent again")


@pytest.mark.thorough
@pytest.mark.parametrize("kind", [Soak, ShardSoak])
def test_soak(directory, rng, kind):
    with contextlib.ExitStack() as stack:
        (directory / "kafka").mkdir()
        (directory / "map").write_text(kind.rules)
        stack.callback((broker := Broker(directory / "kafka").start()).finish)
        soak = kind(stack, directory, broker, rng)
        inward, outward = broker.topic(6), broker.topic(4)
        ways = {"in": ("in", "--topic", inward, "--map", directory / "map", *SHORT_SESSION),
                "out": ("out", "todo", "--topic", outward)}
        soak.connectors = {name: [Connector(directory / f"{name}-{number}.log", "kafka", *words, "--as", name,
                                            "--brokers", broker.address, "--nodes", soak.nodes)
                                  for number in range(count)]
                           for (name, words), count in zip(ways.items(), (3, 1), strict=True)}
        soak.ask("TODO.DEFINE", "order")
        soak.ask("BOARD.DEFINE", "sums", "METRIC", "amount", "sum", "METRIC", "orders", "sum", "SCORE", "amount")
        for connector in [*soak.connectors["in"], *soak.connectors["out"]]:
            stack.callback(connector.start().finish)
        (feed := Feed(broker, inward, rng.randrange(1000))).start()
        stack.callback(feed.finish)
        count = int(os.environ.get("HOTSHELF_FAULTS", len(kind.faults)))
        faults = [fault for _ in range(0, count, len(kind.faults))
                  for fault in rng.sample(kind.faults, len(kind.faults))][:count]
        for number, fault in enumerate(faults):
            if number % 2 == 0:  # so every other fault comes while the last is being got over
                soak.await_progress()
            soak.strike(fault)
        feed.finish()
        assert feed.producer.flush(120) == 0 and feed.errors == []
        expect_exact(soak, feed, inward, outward)
        if kind is ShardSoak:
            soak.expect_replays(feed.bad)
        print(dict(Counter(faults)))
