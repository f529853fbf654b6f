import itertools
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import pytest
from binary_client import Refusal
from board_model import DAY, FOLDS, Board, Refused, text, window_end
from clients import plain
from marks import first_is_quick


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
        self.rng, self.sequence = rng, 0
        metrics = {name: (rng.choice(list(FOLDS)), 0, 0) for name in "xyz"}
        for name in {"some windows": "xz", "only windows": "xyz"}.get(shape, ""):
            step = rng.choice([1000, 2000, 5000])
            metrics[name] = ("sum", step * rng.randrange(1, 9), step)
        unit = shape if shape in ("day", "week", "month") else None
        self.span = {"day": DAY, "week": 7 * DAY, "month": 30 * DAY}.get(shape, 10000)
        zone = rng.choice(["UTC", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Beirut"])
        self.board = Board(rng.randrange(1790000000000, 1830000000000), rng.choice(["desc", "asc"]), ties,
                           rng.randrange(3), metrics, unit, zone, *self.terms())

    def has_open_ties(self):
        return self.board.ties != "member" and any(window for _, window, _ in self.board.metrics.values())

    def terms(self):
        return (random_formula(self.rng, list("xyz"), ["0", "2", "0.5"], 2),
                self.rng.choice([0, self.span // 3, 2 * self.span]), self.rng.randrange(4))

    def define(self, formula, grace, keep):
        terms = ["GRACE", f"{grace}ms", *([] if keep is None else ["KEEP", keep])] if self.board.unit else []
        return ["BOARD.DEFINE", "b", *self.board.definition(), "SCORE", formula, *terms]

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

    def tick(self):
        board, rng = self.board, self.rng
        # Ties by arrival are exact a step at a time; see "after a jump" in the scenarios.
        most = 1000 if self.has_open_ties() else rng.choice([self.span // 4, 2 * self.span])
        now = board.now + rng.randrange(most + 1)
        if board.unit and rng.random() < 0.3:  # to just before a period's end, or to the end itself
            now = now // 1800000 * 1800000 + 1800000
            while board.period_at(now) == board.period_at(now - 1):
                now += 1800000
            now -= rng.choice([0, 1])
        board.advance(now)
        return ["CLOCK.SET", now], "OK"

    def write(self):
        board, rng, name, (group, in_group) = self.board, self.rng, self.name(), self.group()
        items = [(rng.choice("xyz"), Fraction(rng.randrange(-4, 5), rng.choice([1] * 8 + [2, 4])))
                 for _ in range(rng.randrange(1, 4))]
        metrics = ["METRICS", *[word for metric, value in items for word in (metric, text(value))]]
        period, in_period = self.period()
        if rng.random() < 0.1:
            return ["BOARD.REMOVE", "b", name, *in_period], outcome(board.remove, period, name)
        if rng.random() < 0.1:
            return (["BOARD.SET", "b", name, *in_group, *in_period, *metrics],
                    outcome(board.write, period, name, group, items))
        at = board.now + rng.choice([0, 0, rng.randrange(62000), -rng.randrange(3 * self.span)])
        self.sequence += 1
        producer = rng.choice(["p", "q", f"r{rng.randrange(40)}"])  # the last kind is often idle
        sequence = rng.choice([None, (producer, self.sequence + rng.randrange(9))])
        return (["BOARD.RECORD", "b", name, *in_group, "AT", at, *(["SEQ", *sequence] if sequence else []), *metrics],
                outcome(board.record, name, group, at, sequence, items))

    def change(self):
        board, choice = self.board, self.rng.random()
        if choice < 0.03:
            return self.tick()
        if choice < 0.037:
            formula, grace, keep = self.terms()
            terms = formula, grace, self.rng.choice([keep, None])
            return self.define(*terms), outcome(board.tune, *terms)
        if choice < 0.04 and not self.has_open_ties():
            period, in_period = self.period()
            return ["BOARD.FREEZE", "b", 30, *in_period], outcome(board.freeze, period, 30)
        if choice < 0.045:
            board.frozen = None
            return ["BOARD.THAW", "b"], "OK"
        return self.write()

    def reads(self):
        board, name, count = self.board, self.name(), self.rng.randrange(1, 70)
        (period, in_period), (group, in_group) = self.period(), self.group()
        scope, names, skip = [*in_group, *in_period], [self.name() for _ in range(20)], self.rng.randrange(20)
        pinned = board.frozen is not None and not scope
        yield (["BOARD.TOP", "b", count, "OFFSET", skip, *scope],
               outcome(lambda: (board.frozen if pinned else board.rows(period, group))[skip:skip + count]))
        yield ["BOARD.RANK", "b", name, *scope], outcome(board.rank, period, group, name)
        yield ["BOARD.AROUND", "b", name, count, *scope], outcome(board.around, period, group, name, count)
        yield (["BOARD.AMONG", "b", *in_period, "MEMBERS", *names],
               outcome(lambda: [row for row in board.rows(period) if row[1] in names]))


@pytest.mark.parametrize("ties", first_is_quick("first", "member", "shared"))
@pytest.mark.parametrize("shape", ["plain", "day", "week", "month", "some windows", "only windows"])
def test_all_of_a_board_agrees_with_the_model(start, rng, shape, ties):
    server, traffic = start("--clock", "manual"), Traffic(rng, shape, ties)
    board, writer, reader = traffic.board, server.resp(), server.attached()
    assert writer("CLOCK.SET", board.now) == writer(*traffic.define(board.formula, board.grace, board.keep)) == "OK"
    for round_number in range(25):
        changes = [traffic.change() for _ in range(100)]
        for (words, expected), reply in zip(changes, writer.pipeline([words for words, _ in changes])):
            agree(reply, expected, words)
        if traffic.has_open_ties():
            board.settle_ties([row[1] for row in writer("BOARD.TOP", "b", 999)])
        if round_number % 8 == 7:
            server.restart(clean=rng.random() < 0.5)
            writer = server.resp()
        for words, expected in [read for _ in range(4) for read in traffic.reads()]:
            agree(reader(*words), expected, words)
    assert [event["record"] for event in reader("EVENTS.READ", "board", "COUNT", 9999)] == board.events
    assert reader("BOARD.INFO", "b")["producers"] == board.producers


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
