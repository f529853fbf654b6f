"""Messages flow from Kafka through a cluster and back to Kafka, while everything is killed and frozen at random."""
import contextlib
import json
import os
import threading
import time
from collections import Counter

import pytest
from connectors import Connector
from kafkas import SHORT_SESSION, Broker
from nodes import Cluster, word_of
from servers import eventually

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
    def __init__(self, cluster, broker, connectors, rng):
        self.cluster, self.broker, self.connectors, self.rng = cluster, broker, connectors, rng

    def ask(self, *command):
        """The leader's reply, once there is one."""
        def reply():
            with contextlib.suppress(OSError):
                return None if word_of(answer := self.cluster.leader()(*command)) else [answer]
        return eventually(reply)[0]

    def progress(self):
        return (self.ask("EVENTS.INFO", "todo")["total"], self.ask("EVENTS.INFO", "todo")["consumers"].get("out", 0))

    def await_progress(self):
        before = self.progress()
        eventually(lambda: all(now > then for now, then in zip(self.progress(), before, strict=True)), 120)

    def strike(self, fault):
        action, what = fault.split()
        leader, listed, other = self.cluster.await_whole()
        victim = self.rng.choice({"leader": [leader], "over": [leader], "follower": [listed, other],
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


def expect_exact(soak, feed, outward):
    total = sum(map(len, feed.numbers.values()))
    eventually(lambda: sum(soak.ask("SOURCE.INFO", "in")["offsets"].values()) == total + feed.bad, 300)
    rows = soak.ask("BOARD.TOP", "sums", 1000, "WITHMETRICS")
    assert {who: (int(metrics["amount"]), int(metrics["orders"])) for _, who, _, metrics in rows} == {
        who: (feed.amounts[who], len(numbers)) for who, numbers in feed.numbers.items()}
    assert soak.ask("SOURCE.INFO", "in")["letters"] == feed.bad

    eventually(lambda: soak.ask("EVENTS.INFO", "todo")["lag"]["out"] == 0, 300)
    messages, texts, numbers = soak.broker.read(outward), {}, {}
    for message in messages:
        event = json.loads(message.value())
        if event["id"] not in texts:
            numbers.setdefault(message.key().decode(), []).append(int(event["record"]["ref"]))
        assert texts.setdefault(event["id"], message.value()) == message.value()
    assert numbers == feed.numbers and len(texts) == total == soak.ask("EVENTS.INFO", "todo")["total"]
    print(f"{total} messages, {feed.bad} dead letters, {len(messages) - total} events sent again")


@pytest.mark.thorough
def test_soak(directory, rng):
    with contextlib.ExitStack() as stack:
        (directory / "kafka").mkdir()
        (directory / "map").write_text(RULES)
        stack.callback((broker := Broker(directory / "kafka").start()).finish)
        cluster = stack.enter_context(Cluster(directory)).start()
        inward, outward = broker.topic(6), broker.topic(4)
        ways = {"in": ("in", "--topic", inward, "--map", directory / "map", *SHORT_SESSION),
                "out": ("out", "todo", "--topic", outward)}
        connectors = {name: [Connector(directory / f"{name}-{number}.log", "kafka", *words, "--as", name,
                                       "--brokers", broker.address, "--nodes", cluster.list)
                             for number in range(count)]
                      for (name, words), count in zip(ways.items(), (3, 1), strict=True)}
        soak = Soak(cluster, broker, connectors, rng)
        cluster.await_whole()
        soak.ask("TODO.DEFINE", "order")
        soak.ask("BOARD.DEFINE", "sums", "METRIC", "amount", "sum", "METRIC", "orders", "sum", "SCORE", "amount")
        for connector in [*connectors["in"], *connectors["out"]]:
            stack.callback(connector.start().finish)
        (feed := Feed(broker, inward, rng.randrange(1000))).start()
        stack.callback(feed.finish)
        count = int(os.environ.get("HOTSHELF_FAULTS", len(FAULTS)))
        faults = [fault for _ in range(0, count, len(FAULTS)) for fault in rng.sample(FAULTS, len(FAULTS))][:count]
        for number, fault in enumerate(faults):
            if number % 2 == 0:  # so every other fault comes while the last is being got over
                soak.await_progress()
            soak.strike(fault)
        feed.finish()
        assert feed.producer.flush(120) == 0 and feed.errors == []
        expect_exact(soak, feed, outward)
        print(dict(Counter(faults)), "epoch", cluster.leader()["epoch"])
