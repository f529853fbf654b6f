"""One user with very many todos: the answers, and what the work costs."""
import collections
import subprocess

import pytest
from binary_client import Refusal
from clients import accepted
from counting import CountedServer, counted, instructions, needs_valgrind
from marks import first_is_quick
from nodes import expect_same_data, word_of
from servers import PROGRAM, hotshelf
from test_todo_model import KINDS, Traffic, words_of
from todo_model import Todos

pytestmark = pytest.mark.heavy
LONG = 128  # todos, from which a list gets an index
HOUR = 3_600_000


class Hoarding(Traffic):
    """Random commands that keep one list long for most of the time."""

    def times(self):
        return [self.model.now + step * step * 30 for step in range(40)]

    def define(self, kind):
        command, args, options = super().define(kind)
        return command, args, options | {"KEEP": self.rng.choice([0, 2000, 9000])}

    def next(self):
        if self.rng.random() < 0.05:
            limit = {"LIMIT": self.rng.choice([1, 2, 7, 40, 150])}
            return "TODO.LIST", self.users, limit | self.some(0.5, STATE=["open", "done", "all"])
        return super().next()


def test_a_long_list_agrees_with_the_model_through_rollbacks_and_restarts_and_on_a_follower(node, rng):
    flags = "--clock", "manual", "--ack", "disk"
    leader = node("a", "--memory", "16M", *flags)
    follower = node("b", "--follow", leader.address, *flags).await_following(leader)
    model, client = Todos(), leader.binary()
    traffic = Hoarding(rng, model, 1, 130)
    too_much = [("TODO.DEFINE", "filler"),  # of its own, since the traffic drops kinds
                *(("TODO.ADD", f"filler{i}", "filler", "r", "DATA", "x" * 4000) for i in range(2500))]
    long_steps = collections.Counter()
    for step in range(4000):
        command = traffic.define(KINDS[step]) if step < 3 else traffic.next()
        reply, wanted = client(*words_of(*command)), model.run(*command)
        if command[0] == "TODO.SYNC.BEGIN" and isinstance(wanted, dict) and wanted["run"]:
            wanted["ticket"] = model.runs[-1]["ticket"] = reply["ticket"]
        assert (reply.word if isinstance(reply, Refusal) else reply) == wanted, (step, command)
        long_steps[command[0]] += len(model.todos) >= LONG
        if command[0] == "CLOCK.SET":
            assert client("EVENTS.INFO", "todo")["newest"] == len(model.events), step
        if step % 400 == 200:
            undone = [words_of(*traffic.next()) for _ in range(rng.choice([3, 40]))]
            assert word_of(client.pipeline([("MULTI",), *undone, *too_much, ("EXEC",)])[-1]) in ("OOM", "TOO_LARGE")
        if step % 1500 == 1499:
            follower.await_following(leader)
            leader.restart(clean=rng.random() < 0.3)
            client = leader.binary()
    events = client("EVENTS.READ", "todo", "AFTER", len(model.events) - 3000, "COUNT", 3000)
    assert [{**event, "id": 0} for event in events] == [{**event, "id": 0} for event in model.events[-3000:]]
    assert min(long_steps[name] for name in ("TODO.ADD", "TODO.DONE", "TODO.SYNC", "CLOCK.SET")) > 30, long_steps
    expect_same_data(leader, follower)


def count_work(start, name, commands, before_stop=lambda server: None):
    server = start("--clock", "manual", "--memory", "64M", "--io", "epoll", kind=CountedServer, name=name)
    client = server.binary()
    for first in range(0, len(commands), 500):
        accepted(client.pipeline(commands[first:first + 500]))
    before_stop(server)
    server.stop()
    return instructions(server.dir.with_suffix(".count"))


@needs_valgrind
@pytest.mark.parametrize("spread_ms", first_is_quick(10007, 1))
def test_four_times_the_todos_cost_four_times_the_work_to_fill_expire_and_replay(start, directory, spread_ms):
    def work(count):
        log, replay = directory / f"log{count}", directory / f"log{count}.count"

        def keep_log(server):
            assert server.binary()("TODO.LIST", "u", "STATE", "all", "LIMIT", 1)[0]["kind"] == "stays"
            assert hotshelf("backup", "--dir", server.dir, "--to", log).returncode == 0

        commands = [("TODO.DEFINE", "stays"), ("TODO.DEFINE", "k", "KEEP", "1h", "PRIORITY", 1),
                    *[("TODO.ADD", "u", "stays", f"r{i}") for i in range(count // 2)],
                    *[("TODO.ADD", "u", "k", f"r{i}", "DUE", HOUR + i * 7919 % spread_ms) for i in range(count // 2)],
                    ("CLOCK.SET", 3 * HOUR)]
        served = count_work(start, f"data{count}", commands, keep_log)
        subprocess.run([*counted(replay), PROGRAM, "check", "--dir", log], check=True, stdout=subprocess.DEVNULL)
        return served, instructions(replay)

    assert max(large / small for small, large in zip(work(1000), work(4000))) < 5


@needs_valgrind
def test_a_list_with_a_limit_costs_no_more_than_two_searches_of_it(start):
    fill = [("TODO.DEFINE", "k"),
            *[("TODO.ADD", "u", "k", f"r{i:04}", "PRIORITY", i * 7919 % 101) for i in range(2000)]]
    base, searches, lists = (count_work(start, name, fill + more * 100) for name, more in (
        ("base", []), ("get", [("TODO.GET", "u", "k", "r1999")]), ("list", [("TODO.LIST", "u", "LIMIT", 1)])))
    assert lists - base < 2 * (searches - base)
