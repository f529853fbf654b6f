"""
Runs many scripts against shards that come and go. A script is a generator: it yields a command, which must be safe to
repeat, and is sent its Answer once that is final. Or it yields a number of seconds to sleep.
"""
import collections
import heapq
import itertools
import random
import threading
import time
from dataclasses import dataclass

from bridged_shards import Connection
from nodes import word_of
from shards import slot_of

NOTHING_DONE = {"MOVED", "CLUSTERDOWN", "TRYAGAIN", "READONLY", "LOADING", "unsent"}
MAYBE_DONE = {"INCOMPLETE", "lost"}
CATALOG_WRITES = {"COUPON.DEFINE", "COUPON.STOCK", "COUPON.PAUSE", "COUPON.RESUME", "TODO.DEFINE"}
THREADS = 12
TIMEOUT_S = 3  # which outlasts a server's wait for another shard
SLOTS_PER_ROUTE = 64


@dataclass
class Answer:
    command: tuple
    began: float
    ended: float = None
    reply: object = None
    is_doubtful: bool = False  # an earlier attempt may have run, or may yet

    @property
    def word(self):
        return word_of(self.reply)


def slot_for(command):
    return None if command[0] in CATALOG_WRITES else slot_of(command[2 if command[0] == "COUPON.CLAIM" else 1])


class ScriptRunner:
    def __init__(self, addresses, seed):
        self.addresses, self.rng = addresses, random.Random(seed)
        self.routes, self.shunned_until = {}, {}
        self.attempts = collections.Counter()
        self.due, self.order, self.changed = [], itertools.count(), threading.Condition()
        self.unfinished, self.errors = 0, []
        for _ in range(THREADS):
            threading.Thread(target=self.work, daemon=True).start()

    def add(self, script):
        with self.changed:
            self.unfinished += 1
        self.schedule(0, script, None)

    def schedule(self, seconds, script, answer):
        with self.changed:
            heapq.heappush(self.due, (time.monotonic() + seconds, next(self.order), script, answer))
            self.changed.notify()

    def take(self):
        with self.changed:
            while not self.due or self.due[0][0] > time.monotonic():
                self.changed.wait(self.due[0][0] - time.monotonic() if self.due else None)
            return heapq.heappop(self.due)[2:]

    def work(self):
        connections = {}
        while True:
            script, answer = self.take()
            try:
                self.advance(script, answer, connections)
            except Exception as error:
                with self.changed:
                    self.unfinished -= 1
                    self.errors += [] if isinstance(error, StopIteration) else [repr(error)]

    def advance(self, script, answer, connections):
        if answer and (word := self.attempt(answer, connections)):
            self.schedule(0 if word == "MOVED" else self.rng.uniform(0.1, 0.6), script, answer)
        elif isinstance(step := script.send(answer), tuple):
            self.schedule(0, script, Answer(step, time.monotonic()))
        else:
            self.schedule(step, script, None)

    def attempt(self, answer, connections):
        """Returns why it has to be repeated, if it has. A route is kept until it fails, however old it is."""
        slot = slot_for(answer.command)
        route = None if slot is None else slot // SLOTS_PER_ROUTE
        address = self.routes.get(route) or self.rng.choice(self.addresses)
        word = self.exchange(answer, address, connections)
        with self.changed:
            self.attempts[word or "OK"] += 1
        if word == "MOVED":
            self.routes[route] = answer.reply.message.split()[1]
        elif word in NOTHING_DONE | MAYBE_DONE:
            self.routes.pop(route, None)
        answer.is_doubtful |= word in MAYBE_DONE
        answer.ended = time.monotonic()
        return word in NOTHING_DONE | MAYBE_DONE and word

    def exchange(self, answer, address, connections):
        if time.monotonic() < self.shunned_until.get(address, 0):
            return "unsent"
        try:
            if address not in connections:
                connections[address] = Connection(address, TIMEOUT_S)
            answer.reply = connections[address](*answer.command)
        except OSError:
            self.shunned_until[address] = time.monotonic() + 0.5
            if address not in connections:
                return "unsent"
            connections.pop(address).close()
            return "lost"
        return answer.word

    def await_all(self, seconds=120):
        deadline = time.monotonic() + seconds
        while self.unfinished:
            assert time.monotonic() < deadline, f"no final answer: {[each[3] for each in self.due[:5]]}"
            time.sleep(0.05)
