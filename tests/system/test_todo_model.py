import collections

import pytest
from binary_client import Refusal
from marks import first_is_quick
from todo_model import LEVELS, WEEK, Todos

KINDS = ["fine", "licence", "survey"]
ACTIONS = ["grab", "Quote", "GRAB,quote"]
DURATIONS = {"TTL", "KEEP", "QUIET", "SETTLE"}


class Traffic:
    """Random commands, each as its name, arguments and options."""

    def __init__(self, rng, model, users, refs):
        self.rng, self.model = rng, model
        self.users = [f"u{number}" for number in range(users)]
        self.refs = [f"r{number}" * (1 + number % 7) for number in range(refs)]

    def some(self, chance, **options):
        return {name: self.rng.choice(values) for name, values in options.items() if self.rng.random() < chance}

    def times(self):
        return [max(0, self.model.now + step * 100) for step in range(-2, 12)]

    def fields(self):
        return self.some(0.35, LEVEL=LEVELS, DUE=self.times(), PRIORITY=[-1, 0, 1], DATA=["", "x", "y" * 300])

    def define(self, kind):
        return "TODO.DEFINE", [kind], self.some(
            0.5, LEVEL=LEVELS, TTL=[100, 700, 3000], ONEXPIRE=["expire", "close", "block"], BLOCKS=ACTIONS,
            PRIORITY=[0, 1], KEEP=[0, 300, 2000], SYNC=["on"] * 4 + ["add", "off"], RATE=[0, 2, 9],
            NODES=["login", "LOGIN,online"], QUIET=[0, 500], SETTLE=[0, 100, 1000])

    def sync(self):
        rng = self.rng
        run = rng.choice(self.model.runs[-4:] * 9 + self.model.ended_runs[-2:]
                         or [{"user": "u0", "kind": "fine", "ticket": 1}])
        refs = rng.sample(self.refs, rng.randrange(len(self.refs)))
        items = [word for ref in refs for word in (ref, rng.choice(self.times() + ["-"] * 4), rng.choice("-x-z"))]
        return "TODO.SYNC", [run["user"], run["kind"], run["ticket"] + (rng.random() < 0.05), len(refs), *items], {}

    def next(self):
        rng = self.rng
        user, kind, _ = key = [rng.choice(self.users), rng.choice(KINDS), rng.choice(self.refs)]
        version = self.some(0.2, IFVERSION=[0, 1, 2, 3])
        return rng.choices(*zip(
            (lambda: ("TODO.ADD", key, self.fields() | self.some(0.3, START=self.times(), REOPEN=[True])), 20),
            (lambda: ("TODO.ADD", key, {"REOPEN": True} | version), 3),
            (lambda: ("TODO.UPDATE", key, self.fields() | version), 12),
            (lambda: ("TODO.DONE", key, self.some(0.3, CREATE=[True]) | version), 7),
            (lambda: ("TODO.CLOSE", key, self.some(0.4, CREATE=[True], REASON=["", "why"]) | version), 4),
            (lambda: ("TODO.GET", key, {}), 5),
            (lambda: ("TODO.LIST", [user], self.some(0.3, KIND=KINDS, LIMIT=[0, 2],
                                                     STATE=["open", "done", "closed", "expired", "all"])), 10),
            (lambda: ("TODO.GATE", [user, rng.choice(ACTIONS[:2])], {}), 8),
            (lambda: ("TODO.SYNC.BEGIN", [user, kind], self.some(0.5, NODE=["login", "Online"], FORCE=[True])), 6),
            (self.sync, 6),
            (lambda: self.define(kind), 2),
            (lambda: (rng.choice(["TODO.PAUSE"] + ["TODO.RESUME"] * 3), [rng.choice(KINDS + ["*"])], {}), 2),
            (lambda: ("TODO.PAUSE", [rng.choice(KINDS + ["*"])], {"GATE": True}), 0.4),
            (lambda: ("TODO.DROP", [kind], {}), 0.15),
            (lambda: ("CLOCK.SET", [self.model.now + rng.choice([0, 1, 99, 100, 100, 400, 5000])], {}), 5),
            (lambda: ("CLOCK.SET", [self.model.now + WEEK + rng.choice([-5000, -100, 0, WEEK])], {}), 0.4),
        ))[0]()


def words_of(command, args, options):
    words = [command, *args]
    for name, value in options.items():
        words += [name] if value is True else [name, f"{value}ms" if name in DURATIONS else value]
    return words


def all_todos(client, users):
    return {(todo["user"], todo["kind"], todo["ref"]): todo
            for user in users for todo in client("TODO.LIST", user, "STATE", "all")}


def gate_by_explaining(client, user, action):
    return [each["todo"] for each in client("TODO.EXPLAIN", user)["todos"] if each["effect"] == "blocks" and
            action.lower() in map(str.lower, each["blocks"] or [action])]


def follow_drop(client, model, events_before):
    """Waits for the background work, and takes the order of users from it."""
    assert client("CLOCK.SET", model.now) == "OK"
    users = [event["record"]["user"] for event in client("EVENTS.READ", "todo", "AFTER", events_before, "COUNT", 999)]
    model.events[events_before:] = sorted(model.events[events_before:],
                                          key=lambda event: users.index(event["record"]["user"]))


@pytest.mark.parametrize("users, refs", first_is_quick((6, 4), (2, 30)))
def test_todos_agree_with_a_plain_model_and_with_their_own_events(start, rng, users, refs):
    server = start("--clock", "manual")
    model = Todos()
    traffic = Traffic(rng, model, users, refs)
    clients = [server.binary(), server.resp(), server.attached()]
    outcomes = collections.Counter()
    for step in range(5000):
        command = traffic.define(KINDS[step]) if step < 2 else traffic.next()
        reply = rng.choice(clients)(*words_of(*command))
        events_before = len(model.events)
        wanted = model.run(*command)
        if command[0] == "TODO.SYNC.BEGIN" and isinstance(wanted, dict) and wanted["run"]:
            wanted["ticket"] = model.runs[-1]["ticket"] = reply["ticket"]
        assert (reply.word if isinstance(reply, Refusal) else reply) == wanted, (step, command)
        if command[0] == "TODO.GATE":
            assert gate_by_explaining(rng.choice(clients), *command[1]) == wanted, (step, command)
        if command[0] == "TODO.DROP" and wanted == "OK":
            follow_drop(clients[0], model, events_before)
        outcomes[reply.word if isinstance(reply, Refusal) else "OK"] += 1
        if step % 500 != 499:
            continue

        server.restart(clean=rng.random() < 0.5)
        clients[:2] = server.binary(), server.resp()
        reader = rng.choice(clients)
        events = reader("EVENTS.READ", "todo", "COUNT", 10**6)
        assert events == [{"id": number, **event} for number, event in enumerate(model.events, 1)]
        assert {kind["kind"]: kind["open"] for kind in reader("TODO.KINDS")} == model.open_counts()

        # Forgetting has no event, so a replay may also hold finished todos that the server has dropped.
        replayed = {(todo["user"], todo["kind"], todo["ref"]): todo for todo in (e["record"] for e in events)}
        stored = all_todos(reader, traffic.users)
        assert stored == model.todos
        assert stored == {key: todo for key, todo in replayed.items() if todo["state"] == "open" or key in stored}

    assert outcomes.keys() == {"OK", "INVALID", "NOT_FOUND", "CONFLICT", "STALE"}
    assert len({event["type"] for event in model.events}) == 6
