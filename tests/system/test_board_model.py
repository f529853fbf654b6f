import itertools
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import pytest
from binary_client import Refusal
from board_model import DAY, FOLDS, QUARTER, Board, Refused, text, window_end
from clients import plain
from marks import first_is_quick
from nodes import expect_same_data, pair
from servers import eventually


@pytest.mark.parametrize("order, ties", itertools.product(["desc", "asc"], ["first", "member", "shared"]))
def test_a_board_agrees_with_sorting(server, rng, order, ties):
    writer, reader = server.binary(), server.attached()
    writer("BOARD.DEFINE", "b", "ORDER", order, "TIES", ties, "SCALE", 1)
    scores, reached, arrival = {}, {}, itertools.count()
    for round_number in range(8):
        records = [(f"m{rng.randrange(1500)}", Decimal(rng.randrange(-3, 4)) / 2) for _ in range(800)]
        replies = writer.pipeline([("BOARD.RECORD", "b", m, "METRICS", "score", v) for m, v in records])
        for (member, value), reply in zip(records, replies):
            if member not in scores or value:
                reached[member] = next(arrival)
            scores[member] = scores.get(member, 0) + value
            assert reply == scores[member]
        if round_number % 3 == 2:
            server.restart(clean=rng.random() < 0.5)
            writer = server.binary()

        sign = -1 if order == "desc" else 1
        members = sorted(scores, key=lambda m: (sign * scores[m], m if ties == "member" else reached[m]))
        in_order = [scores[member] for member in members]
        rows = plain([[1 + (in_order.index(scores[m]) if ties == "shared" else place), m, scores[m]]
                      for place, m in enumerate(members)])
        assert reader("BOARD.TOP", "b", 9999) == rows
        for place in [0, len(rows) - 1] + rng.sample(range(len(rows)), 15):
            rank, member, score = rows[place]
            count = rng.randrange(1, 100)
            first = max(0, min(place - (count - 1) // 2, len(rows) - count))
            assert reader("BOARD.TOP", "b", count, "OFFSET", place) == rows[place:place + count]
            assert reader("BOARD.AROUND", "b", member, count) == rows[first:first + count]
            assert reader("BOARD.RANK", "b", member) == {
                "rank": rank, "score": score, "total": len(rows), "group": None, "metrics": {"score": score}}


def random_formula(rng, names, numbers, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(names if rng.random() < 0.7 else numbers)
    left, right = (random_formula(rng, names, numbers, depth - 1) for _ in "ab")
    if rng.random() < 0.15:
        return f"if({random_formula(rng, names, numbers, depth - 1)}, {left},{right})"
    return rng.choice([f"{left} + {right}", f"{left}-{right}", f"{left} * {right}", f"{left}/({right})",
                       f"({left}) * ({right})", f"{left} / {right}", f"-({left})", f"abs({left})",
                       f"min({left}, {right})", f"max({left},{right})"])


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except Refused as refusal:
        return Refusal(str(refusal), "")


def agree(reply, expected, words):
    if isinstance(expected, Refusal):
        assert isinstance(reply, Refusal) and reply.word == expected.word, words
    else:
        assert plain(reply) == expected, words


def test_formulas_agree_with_fractions_at_every_size(server, rng):
    client, fitted = server.resp(), 0
    numbers = ["0", "1", "3", "0.5", "1.5", "70", "0.000000000001", "0.333333333333", "9000000000000000000"]
    for _ in range(400):
        board = Board(0, "desc", "first", rng.randrange(7), dict.fromkeys("xyz", ("last", 0, 0)), None, "UTC",
                      random_formula(rng, list("xyz"), numbers, 4), 0, 7)
        commands = [("BOARD.DEFINE", "b", *board.definition(), "SCORE", board.formula)]
        expected = ["OK"]
        for _ in range(20):
            items = [(name, Fraction(rng.randrange(-(size := 2 ** rng.choice([1, 4, 24, 50, 63])), size),
                                     10**board.scale)) for name in "xyz"]
            commands.append(("BOARD.RECORD", "b", "m", "METRICS", *[w for n, v in items for w in (n, text(v))]))
            expected.append(outcome(board.record, "m", None, 0, None, items))
        for words, reply, wanted in zip(commands, client.pipeline([*commands, ("BOARD.DROP", "b")]), expected):
            agree(reply, wanted, (board.formula, words))
            fitted += isinstance(wanted, str)
    assert 2000 < fitted < 8400


class Traffic:
    """Random commands, each with what the model replies."""

    def __init__(self, rng, shape, ties):
        self.rng, self.sequence, self.staged_rows = rng, 0, 0
        unit = next((word for word in shape.split() if word in ("day", "week", "month")), None)
        self.span = {"day": DAY, "week": 7 * DAY, "month": 30 * DAY}.get(unit, 10000)
        self.has_windows, self.may_carry = "windows" in shape, "carry" in shape
        metrics = {name: (rng.choice(list(FOLDS)), 0, 0) for name in "xyz"}
        metrics |= {name: self.window() for name in ("xyz" if "only" in shape else "xz") * self.has_windows}
        zone = rng.choice(["UTC", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Beirut"])
        starts = rng.choice([0, 1800000 * rng.randrange(7), 1800000 * rng.randrange(self.span // 2000000 + 1)])
        self.board = Board(rng.randrange(1790000000000, 1830000000000), rng.choice(["desc", "asc"]), ties,
                           rng.randrange(3), metrics, unit, zone, *self.terms("xyz"), starts if unit else 0,
                           "y" if self.may_carry and rng.random() < 0.7 else "")

    def window(self):
        step = self.rng.choice([1, 2, 5]) * self.shortest_step()
        return "sum", step * self.rng.randrange(1, 9), step

    def shortest_step(self):
        return 1000 if self.span < DAY else 3 * 3600000

    def has_open_ties(self):
        return self.board.ties != "member" and self.has_windows

    def terms(self, names):
        return (random_formula(self.rng, list(names), ["0", "2", "0.5"], 2),
                self.rng.choice([0, self.span // 3, 2 * self.span]), self.rng.randrange(4))

    def define(self, formula, grace, keep, *more):
        terms = ["GRACE", f"{grace}ms", *([] if keep is None else ["KEEP", keep])] if self.board.unit else []
        return ["BOARD.DEFINE", "b", *self.board.definition(*more), "SCORE", formula, *terms]

    def redefine(self):
        board, rng, more, carries = self.board, self.rng, {}, []
        for name in [f"n{len(board.metrics) + i}" for i in range(rng.choice([0, 1, 1, 2]))][:16 - len(board.metrics)]:
            is_windowed = self.has_windows and (rng.random() < 0.4 or board.only_windows())
            more[name] = self.window() if is_windowed else (rng.choice(list(FOLDS)), 0, 0)
            carries += [name] * (self.may_carry and not is_windowed and rng.random() < 0.5)
        formula, grace, keep = self.terms(board.metrics | more)
        terms = rng.choice([formula, formula, board.formula]), grace, rng.choice([keep, None]), more, carries
        return self.define(*terms), outcome(board.tune, *terms)

    def period(self):
        if not self.board.unit or self.rng.random() < 0.6:
            return self.board.period_at(self.board.now), []
        period = self.board.back(self.rng.randrange(5))
        return period, ["PERIOD", self.board.label(period)]

    def name(self):
        return f"m{self.rng.randrange(120)}"

    def group(self):
        group = self.rng.choice([None, None, "north", "south", f"g{self.rng.randrange(30)}"])
        return group, ["GROUP", group] if group else []

    def metrics(self):
        rng = self.rng
        items = [(rng.choice(list(self.board.metrics)), Fraction(rng.randrange(-4, 5), rng.choice([1] * 8 + [2, 4])))
                 for _ in range(rng.randrange(1, 4))]
        return items, ["METRICS", *[word for metric, value in items for word in (metric, text(value))]]

    def tick(self):
        board, rng = self.board, self.rng
        # Ties by arrival are exact a step at a time; see "after a jump" in the scenarios.
        most = self.shortest_step() * 2 // 3 if self.has_open_ties() else rng.choice([self.span // 4, 2 * self.span])
        now = board.now + rng.randrange(most + 1)
        if board.unit and not self.has_open_ties() and rng.random() < 0.3:  # to a period's end, or just before
            now = now // 1800000 * 1800000 + 1800000
            while board.period_at(now) == board.period_at(now - 1):
                now += 1800000
            now -= rng.choice([0, 1])
        yield ["CLOCK.SET", board.now], "OK"  # so that background work ends at the time when it began
        if board.staged and board.unit:  # or it would lapse
            board.staged = None
            yield ["BOARD.STAGE.DROP", "b", "load"], "OK"
        board.advance(now)
        yield ["CLOCK.SET", now], "OK"

    def write(self):
        board, rng, name, (group, in_group) = self.board, self.rng, self.name(), self.group()
        (items, metrics), (period, in_period), amends = self.metrics(), self.period(), rng.random() < 0.5
        in_period += ["AMEND"] * amends
        if rng.random() < 0.1:
            return ["BOARD.REMOVE", "b", name, *in_period], outcome(board.remove, period, name, amends)
        if rng.random() < 0.2:
            return (["BOARD.SET", "b", name, *in_group, *in_period, *metrics],
                    outcome(board.write, period, name, group, items, None, amends))
        at = board.now + rng.choice([0, 0, rng.randrange(62000), -rng.randrange(3 * self.span)])
        self.sequence += 1
        producer = rng.choice(["p", "q", f"r{rng.randrange(40)}"])  # the last kind is often idle
        sequence = rng.choice([None, (producer, self.sequence + rng.randrange(9))])
        return (["BOARD.RECORD", "b", name, *in_group, "AT", at, *(["SEQ", *sequence] if sequence else []), *metrics],
                outcome(board.record, name, group, at, sequence, items))

    def load(self):
        board, rng = self.board, self.rng
        if not board.staged or rng.random() < 0.02:
            (period, in_period), amends = self.period(), rng.random() < 0.7
            reply = outcome(board.stage_begin, period, amends)
            self.staged_rows *= reply != "OK"
            return ["BOARD.STAGE.BEGIN", "b", "load", *in_period, *["AMEND"] * amends], reply
        if rng.random() < 0.05:
            return ["BOARD.STAGE.SWAP", "b", "load", self.staged_rows], outcome(board.stage_swap)
        name, (group, in_group), (items, metrics) = self.name(), self.group(), self.metrics()
        words = ["BOARD.STAGE", "b", "load", self.staged_rows + 1, name, *in_group, *metrics]
        reply = outcome(board.stage, name, group, items)
        self.staged_rows += not isinstance(reply, Refusal)
        return words, reply

    def changes(self):
        board, choice = self.board, self.rng.random()
        if choice < 0.03:
            yield from self.tick()
        elif choice < 0.037:
            yield self.redefine()
        elif choice < 0.043 and not self.has_open_ties():
            (period, in_period), count = self.period(), self.rng.choice([30, "ALL"])
            yield ["BOARD.FREEZE", "b", count, *in_period], outcome(board.freeze, period, count)
        elif choice < 0.048:
            yield ["BOARD.THAW", "b"], board.thaw()
        elif choice < 0.055:
            yield ["BOARD.BAN", "b", name := self.name()], board.ban(name)
        elif choice < 0.06:
            name = self.rng.choice([*sorted(board.banned), "m0"])
            board.banned.discard(name)
            yield ["BOARD.UNBAN", "b", name], "OK"
        elif choice < 0.075:
            yield from (self.load() for _ in range(self.rng.randrange(30)))
        else:
            yield self.write()

    def reads(self):
        name, count, with_metrics = self.name(), self.rng.randrange(1, 70), ["WITHMETRICS"] * self.rng.randrange(2)
        (period, in_period), (group, in_group) = self.period(), self.group()
        scope, names, skip = [*in_group, *in_period], [self.name() for _ in range(20)], self.rng.randrange(20)
        period, board = self.board.whole if self.board.whole and not in_period else (period, self.board)
        pinned = board.frozen is not None and not scope

        def shown(find_rows):
            return outcome(lambda: [row if with_metrics else row[:3] for row in find_rows()])
        yield (["BOARD.TOP", "b", count, "OFFSET", skip, *scope, *with_metrics],
               shown(lambda: (board.frozen if pinned else board.rows(period, group))[skip:skip + count]))
        yield ["BOARD.RANK", "b", name, *scope], outcome(board.rank, period, group, name)
        yield (["BOARD.AROUND", "b", name, count, *scope, *with_metrics],
               shown(lambda: board.around(period, group, name, count)))
        yield (["BOARD.AMONG", "b", *in_period, *with_metrics, "MEMBERS", *names],
               shown(lambda: [row for row in board.rows(period) if row[1] in names]))
        yield ["BOARD.GROUPS", "b", *in_period], outcome(board.groups, period)
        yield ["BOARD.HISTORY", "b", name, "LIMIT", count % 5], self.board.history(name)[:count % 5]

    def settle_ties(self, client):
        board = self.board
        for period in board.periods:
            rows = client("BOARD.TOP", "b", 999, *(["PERIOD", board.label(period)] if board.unit else []))
            if not isinstance(rows, Refusal):
                board.settle_ties(period, [row[1] for row in rows])


def run_rounds(traffic, rounds, writer, reader):
    """Yields after the writes of each round, for a restart."""
    board = traffic.board
    assert writer()("CLOCK.SET", board.now) == "OK"
    assert writer()(*traffic.define(board.formula, board.grace, board.keep)) == "OK"
    for round_number in range(rounds):
        changes = [change for _ in range(100) for change in traffic.changes()]
        client = writer()
        for (words, expected), reply in zip(changes, client.pipeline([words for words, _ in changes])):
            agree(reply, expected, words)
        if traffic.has_open_ties():
            traffic.settle_ties(client)
        yield round_number
        for words, expected in [read for _ in range(4) for read in traffic.reads()]:
            agree(reader(*words), expected, words)
    assert [event["record"] for event in reader("EVENTS.READ", "board", "COUNT", 9999)] == board.events
    info = reader("BOARD.INFO", "b")
    assert (info["producers"], info["banned"]) == (board.producers, len(board.banned))


@pytest.mark.parametrize("ties", first_is_quick("first", "member", "shared"))
@pytest.mark.parametrize("shape", ["plain", "day", "day carry", "week carry", "month carry", "some windows",
                                   "only windows", "day windows carry", "day only windows"])
def test_all_of_a_board_agrees_with_the_model(start, rng, shape, ties):
    server = start("--clock", "manual")
    for round_number in run_rounds(Traffic(rng, shape, ties), 25, server.resp, server.attached()):
        if round_number % 8 == 7:
            server.restart(clean=rng.random() < 0.5)


def test_a_follower_agrees_with_the_model_too(node, rng):
    leader, follower = pair(node, "--clock", "manual")
    for round_number in run_rounds(Traffic(rng, "day windows carry", "member"), 12, leader.resp, follower):
        if round_number == 5:
            assert follower("SAVE") == "OK"
            follower.restart()
            follower.await_following(leader)
        eventually(lambda: follower["position"] == leader["position"])
    expect_same_data(leader, follower)


@pytest.mark.parametrize("zone, change, starts", [
    ("America/New_York", "2027-03-14T07:00Z", "150m"), ("America/New_York", "2027-11-07T06:00Z", "90m"),
    ("America/New_York", "2027-11-07T06:00Z", "240m"), ("America/Santiago", "2027-04-04T03:00Z", "1410m"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z", "135m")])
def test_a_shifted_day_follows_the_zone_as_its_clocks_change(start, rng, zone, change, starts):
    server = start("--clock", "manual")
    client, reader, change = server.resp(), server.attached(), int(datetime.fromisoformat(change).timestamp() * 1000)
    board = Board(change - 2 * DAY, "desc", "first", 0, {"x": ("sum", 0, 0)}, "day", zone, "x", 0, 7,
                  int(starts[:-1]) * 60000)
    assert client("CLOCK.SET", board.now) == client("BOARD.DEFINE", "b", *board.definition()) == "OK"
    for now in (change + quarter * QUARTER - early for quarter in range(-110, 110) for early in (1, 0)):
        board.advance(now)
        wanted = board.record("m", None, now, None, [("x", 1)])
        assert client.pipeline([("CLOCK.SET", now), ("BOARD.RECORD", "b", "m", "METRICS", "x", 1)]) == ["OK", wanted]
        if now == change:
            server.restart(clean=rng.random() < 0.5)
            client = server.resp()
    assert reader("BOARD.HISTORY", "b", "m") == board.history("m") and len(board.periods) >= 3


@pytest.mark.parametrize("zone, change", [
    ("America/New_York", "2027-03-14T07:00Z"), ("America/New_York", "2027-11-07T06:00Z"),
    ("America/Havana", "2027-11-07T05:00Z"), ("America/Santiago", "2027-09-05T04:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"), ("Asia/Kathmandu", "2027-01-01T00:00Z")])
def test_steps_follow_the_zone_as_its_clocks_change(start, rng, zone, change):
    server, hour = start("--clock", "manual"), DAY // 24
    client, change = server.resp(), int(datetime.fromisoformat(change).timestamp() * 1000)
    shapes = {f"x{i}": (step * rng.randrange(1, 4), step)
              for i, step in enumerate([DAY, 2 * DAY, 6 * hour, 3 * hour // 2, hour, 60000])}
    windows = [word for name, (window, step) in shapes.items()
               for word in ("METRIC", name, "sum", "WINDOW", f"{window}ms", f"{step}ms")]
    assert client("BOARD.DEFINE", "b", "SCALE", 0, "ZONE", zone, *windows, "METRIC", "stays", "sum") == "OK"
    times = [change + rng.randrange(-span, span) for span in (DAY, 2 * hour) for _ in range(8)]
    ends = {name: [window_end(zone, at, *shape) for at in times] for name, shape in shapes.items()}
    for now in sorted({*times, *(end - early for each in ends.values() for end in each for early in (0, 1))}):
        assert client("CLOCK.SET", now) == "OK"
        for bit in (bit for bit, at in enumerate(times) if at == now):
            client("BOARD.RECORD", "b", "m", "METRICS", *[word for name in shapes for word in (name, 2**bit)])
        if now == times[-1]:
            server.restart(clean=rng.random() < 0.5)
            client = server.resp()
        wanted = {name: str(sum(2**bit for bit, at in enumerate(times) if at <= now < ends[name][bit]))
                  for name in shapes}
        assert client("BOARD.RANK", "b", "m")["metrics"] == wanted | {"stays": None}, now
