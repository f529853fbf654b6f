"""The todo commands as plainly as they can be said: dicts, and a scan of everything each time."""
import itertools

WEEK = 7 * 86400_000
LEVELS = ["blocking", "timed", "normal"]
KIND = {"LEVEL": "normal", "TTL": None, "ONEXPIRE": "expire", "BLOCKS": None, "PRIORITY": 0,
        "KEEP": WEEK, "SYNC": "on", "RATE": None, "NODES": None, "QUIET": None, "SETTLE": None}


class Refused(Exception):
    pass


def require(condition, word):
    if not condition:
        raise Refused(word)


def is_in_order(todo):
    return None in (todo["start"], todo["due"]) or todo["start"] <= todo["due"]


class Todos:
    def __init__(self):
        self.now = 0
        self.kinds, self.paused, self.gate_paused = {}, set(), set()
        self.todos = {}  # in order of creation
        self.forget_at, self.escalated, self.touched_at = {}, set(), {}
        self.level_before = {}  # of those that a deadline has made blocking
        self.runs, self.ended_runs, self.applied = [], [], {}
        self.step = itertools.count(1)
        self.events = []

    def kind(self, name):
        require(name in self.kinds, "NOT_FOUND")
        return self.kinds[name]

    def changed(self, key, event, direct=False):
        self.todos[key]["version"] += 1
        if direct:
            self.touched_at[key] = next(self.step), self.now
        self.events.append({"type": f"todo.{event}", "time": self.now, "record": dict(self.todos[key])})
        return dict(self.todos[key])

    def end(self, key, state, at):
        self.todos[key].update(state=state, ended=at)
        self.forget_at[key] = at + self.kinds[key[1]]["KEEP"]

    def forget(self, key):
        for table in (self.todos, self.forget_at, self.touched_at, self.level_before):
            table.pop(key, None)
        self.escalated.discard(key)

    def pass_deadline(self, key, late=False):
        todo, policy = self.todos[key], self.kinds[key[1]]["ONEXPIRE"]
        if todo["state"] != "open" or key in self.escalated or todo["due"] is None or todo["due"] > self.now:
            return
        if policy == "block":
            self.level_before.setdefault(key, todo["level"])
            todo["level"] = "blocking"
            self.escalated.add(key)
        else:
            self.end(key, "closed" if policy == "close" else "expired", self.now if late else todo["due"])
        self.changed(key, "escalated" if policy == "block" else "expired")

    def settle(self):
        for key in sorted(self.todos, key=lambda key: (self.todos[key]["due"] or 0, key[0])):
            self.pass_deadline(key)
        for key in [key for key, at in self.forget_at.items() if at <= self.now]:
            self.forget(key)

    def fresh(self, key, start=None):
        kind = self.kinds[key[1]]
        due = kind["TTL"] and (self.now if start is None else start) + kind["TTL"]
        return dict(zip(("user", "kind", "ref"), key), level=kind["LEVEL"], state="open", start=start,
                    priority=kind["PRIORITY"], due=due, data=None, created=self.now, ended=None,
                    reason=None, version=self.todos.get(key, {"version": 0})["version"])

    def put(self, key, todo):
        self.forget(key)
        self.todos[key] = todo

    def alter(self, key, todo, names_level=False):
        if todo["level"] != self.todos[key]["level"]:
            self.level_before.pop(key, None)
        if todo["due"] != self.todos[key]["due"]:
            self.escalated.discard(key)
            if todo["due"] > self.now:
                before = self.level_before.pop(key, todo["level"])
                todo["level"] = todo["level"] if names_level else before
        self.todos[key] = todo

    def clock_set(self, time):
        self.now = time
        return "OK"

    def define(self, kind, **options):
        self.kinds[kind] = KIND | {"KEEP": self.kinds.get(kind, KIND)["KEEP"]} | options
        return "OK"

    def pause(self, kind, GATE=False):
        require(kind == "*" or self.kind(kind), "NOT_FOUND")
        (self.gate_paused if GATE else self.paused).add(kind)
        return "OK"

    def resume(self, kind):
        self.pause(kind)
        self.paused.remove(kind)
        self.gate_paused.discard(kind)
        return "OK"

    def drop(self, kind):
        """The order of its events is the server's to choose."""
        self.resume(kind)
        for key in [key for key in self.todos if key[1] == kind]:
            if self.todos[key]["state"] == "open":
                self.todos[key].update(state="closed", ended=self.now, reason="dropped")
                self.changed(key, "closed")
            self.forget(key)
        del self.kinds[kind]
        self.end_runs(lambda run: run["kind"] == kind)
        return "OK"

    def end_runs(self, test):
        self.ended_runs += filter(test, self.runs)
        self.runs = [run for run in self.runs if not test(run)]

    def add(self, *key, START=None, REOPEN=False, IFVERSION=None, **fields):
        require(REOPEN or IFVERSION is None, "INVALID")
        self.kind(key[1])
        if key in self.todos and (not REOPEN or self.todos[key]["state"] == "open"):
            return self.get(*key)
        todo = self.fresh(key, START) | {name.lower(): value for name, value in fields.items()}
        require(IFVERSION in (None, todo["version"]), "CONFLICT")
        require(todo["level"] != "timed" if todo["due"] is None else todo["due"] > self.now, "INVALID")
        require(is_in_order(todo), "INVALID")
        self.put(key, todo)
        return self.changed(key, "added", direct=True)

    def update(self, *key, IFVERSION=None, **fields):
        old = self.get(*key)
        todo = old | {name.lower(): value for name, value in fields.items()}
        if todo == old:
            return old
        require(old["state"] == "open" and IFVERSION in (None, old["version"]), "CONFLICT")
        require(todo["level"] != "timed" or todo["due"] is not None, "INVALID")
        require(todo["due"] == old["due"] or todo["due"] > self.now, "INVALID")
        require(is_in_order(todo), "INVALID")
        self.alter(key, todo, "LEVEL" in fields)
        return self.changed(key, "updated", direct=True)

    def finish(self, key, state, IFVERSION=None, CREATE=False, REASON=None):
        self.kind(key[1])
        todo = self.fresh(key) | {"due": None} if CREATE and key not in self.todos else self.get(*key)
        if todo["state"] == state:
            return todo
        require(todo["state"] == "open" and IFVERSION in (None, todo["version"]), "CONFLICT")
        self.todos[key] = todo | {"reason": REASON}
        self.end(key, state, self.now)
        return self.changed(key, state, direct=True)

    def done(self, *key, **options):
        return self.finish(key, "done", **options)

    def close(self, *key, **options):
        return self.finish(key, "closed", **options)

    def get(self, *key):
        require(key in self.todos, "NOT_FOUND")
        return dict(self.todos[key])

    def list(self, user, KIND=None, STATE=None, LIMIT=None):
        require(KIND is None or self.kind(KIND), "NOT_FOUND")

        def shown(todo):
            if STATE:
                return STATE in ("all", todo["state"])
            return (todo["state"] == "open" and (todo["start"] or 0) <= self.now
                    and not self.paused & {"*", todo["kind"]})

        todos = [dict(todo) for todo in self.todos.values()
                 if todo["user"] == user and KIND in (None, todo["kind"]) and shown(todo)]
        return sorted(todos, key=lambda todo: (LEVELS.index(todo["level"]), -todo["priority"],
                                               todo["due"] is None, todo["due"]))[:LIMIT]

    def gate(self, user, action):
        return [todo for todo in self.list(user) if todo["level"] == "blocking"
                and not self.gate_paused & {"*", todo["kind"]}
                and action.lower() in (self.kinds[todo["kind"]]["BLOCKS"] or action).lower().split(",")]

    def open_counts(self):
        return {kind: sum(key[1] == kind and todo["state"] == "open" for key, todo in self.todos.items())
                for kind in self.kinds}

    def filter(self, user, name, node):
        kind = self.kinds[name]
        runs = [run for run in self.runs if run["kind"] == name]
        if kind["RATE"] is not None and sum(run["time"] // 1000 == self.now // 1000 for run in runs) >= kind["RATE"]:
            return "scene"
        if kind["NODES"] and (node or "").lower() not in kind["NODES"].lower().split(","):
            return "node"
        if any(run["user"] == user and self.now - run["time"] < (kind["QUIET"] or 0) for run in runs):
            return "quiet"
        return None

    def sync_begin(self, user, kind, NODE=None, FORCE=False):
        """The ticket is the server's to choose: the caller puts it in the last of `runs`."""
        skipped = "scene" if self.kind(kind)["SYNC"] == "off" else None if FORCE else self.filter(user, kind, NODE)
        if not skipped:
            self.runs.append({"user": user, "kind": kind, "time": self.now, "step": next(self.step)})
        return {"run": int(not skipped), "ticket": None, "skipped": skipped}

    def off_limits(self, user, kind, step):
        if self.kinds[kind]["SYNC"] == "add":
            return set(self.todos)
        runs = [run for run in self.runs if (run["user"], run["kind"]) == (user, kind)]
        given = runs[-1]["time"] if runs[-1]["step"] == step else 0
        settle = self.kinds[kind]["SETTLE"]
        return {key for key, (at, time) in self.touched_at.items()
                if at > step or (settle is not None and given - time < settle)}

    def sync(self, user, kind, ticket, _count, *items):
        self.kind(kind)
        wishes = {(user, kind, ref): {name: value for name, value in (("due", due), ("data", data)) if value != "-"}
                  for ref, due, data in zip(*[iter(items)] * 3)}
        steps = [run["step"] for run in self.runs if (run["user"], run["kind"], run["ticket"]) == (user, kind, ticket)]
        require(all((run["user"], run["kind"], run["ticket"]) != (user, kind, ticket) for run in self.ended_runs),
                "STALE")
        require(steps, "INVALID")
        require(steps[0] > self.applied.get((user, kind), 0), "STALE")
        since = [run["time"] for run in self.runs if (run["user"], run["kind"]) == (user, kind)
                 and run["step"] >= steps[0]]
        require(all(later - earlier < WEEK for earlier, later in itertools.pairwise([*since, self.now])), "STALE")
        touched = self.off_limits(user, kind, steps[0])
        new = {key: self.fresh(key) | wish for key, wish in wishes.items()
               if key not in self.todos or (self.todos[key]["state"] == "done" and key not in touched)}
        require(all(todo["level"] != "timed" or todo["due"] is not None for todo in new.values()), "INVALID")
        require(all(is_in_order(todo | wishes[key]) for key, todo in self.todos.items()
                    if key in wishes and todo["state"] == "open" and key not in touched), "INVALID")

        self.applied[user, kind] = steps[0]
        counts = {"added": len(new), "updated": 0, "done": 0, "skipped": 0}
        for key, todo in list(self.todos.items()):
            if key[:2] != (user, kind) or key in new or (key not in wishes and todo["state"] != "open"):
                continue
            if todo["state"] in ("closed", "expired") or (todo["state"], self.kinds[kind]["SYNC"]) == ("done", "add"):
                self.forget_at[key] = self.now + self.kinds[kind]["KEEP"]
                counts["skipped"] += 1
            elif key in touched:
                counts["skipped"] += 1
            elif key not in wishes:
                self.end(key, "done", self.now)
                self.changed(key, "done")
                counts["done"] += 1
            elif todo | wishes[key] != todo:
                self.alter(key, todo | wishes[key])
                self.changed(key, "updated")
                self.pass_deadline(key, late=True)
                counts["updated"] += 1
        for key, todo in new.items():
            self.put(key, todo)
            self.changed(key, "added")
            self.pass_deadline(key, late=True)
        return counts

    def run(self, command, args, options):
        """The reply, or the word of the refusal."""
        method = getattr(self, command.removeprefix("TODO.").lower().replace(".", "_"))
        try:
            return method(*args, **options)
        except Refused as refusal:
            return refusal.args[0]
        finally:
            self.settle()
