"""A board as plainly as it can be written: dictionaries, fractions and sorting."""
import ast
import itertools
import math
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

FOLDS = {"sum": lambda old, new: old + new, "last": lambda old, new: new, "max": max, "min": min}
DAY = 86400000
NULL = math.inf  # as a score: only an ascending board has it, and there it comes last


class Refused(Exception):
    pass


def rounded(number, decimals):
    units = math.floor(abs(number) * 10**decimals + Fraction(1, 2))
    return Fraction(units if number >= 0 else -units, 10**decimals)


def evaluate(formula, metrics, notes):
    """Adds to `notes` each metric that it reads, "/" if it divides, and "/0" if by zero."""
    def value(node):
        result = unbounded(node)
        if abs(result) * 10**12 >= 2**512:
            raise Refused("OVERFLOW")
        return result

    def unbounded(node):
        match node:
            case ast.Constant():
                return Fraction(ast.get_source_segment(formula, node))
            case ast.Name(name):
                notes.add(name)
                return metrics.get(name, 0)
            case ast.UnaryOp(_, operand):
                return -value(operand)
            case ast.Call(ast.Name(name), arguments):
                return {"min": min, "max": max, "abs": abs}[name](*map(value, arguments))
        left, right = value(node.left), value(node.right)
        match node.op:
            case ast.Add():
                return left + right
            case ast.Sub():
                return left - right
            case ast.Mult():
                return rounded(left * right, 12)
        notes.update(["/"] if right else ["/", "/0"])
        return rounded(Fraction(left) / right, 12) if right else 0
    return value(ast.parse(formula, mode="eval").body)


def text(number):
    if number == NULL:
        return None
    units = int(number * 10**6)
    return f"{Decimal(f'{units}e-6'):f}".rstrip("0").rstrip(".")


def window_end(zone, at, window, step):
    def local(time):
        return time + datetime.fromtimestamp(time // 1000, ZoneInfo(zone)).utcoffset() // timedelta(milliseconds=1)

    if step <= 3600000:
        return at - local(at) % step + window
    quarter = 900000  # clocks change only on the quarter hour, and longer steps are tried only in whole quarters
    time = at - at % quarter
    latest_seen = max(local(time - back * quarter) for back in range(9))
    while local(time) < latest_seen - latest_seen % step + window:
        time += quarter
    return time


@dataclass
class Member:
    values: dict = field(default_factory=dict)
    times: dict = field(default_factory=dict)  # of the `last` values
    recent: list = field(default_factory=list)  # (when it stops counting, metric, value)
    group: str = None
    score: Fraction = None
    reached: tuple = None  # when, and its place among those who did at that instant


class Board:
    def __init__(self, now, order, ties, scale, metrics, unit, zone, formula, grace, keep):
        """`metrics` maps each name to its fold, window and step."""
        self.now, self.order, self.ties, self.scale, self.metrics = now, order, ties, scale, metrics
        self.unit, self.zone, self.formula, self.grace, self.keep = unit, zone, formula, grace, keep
        self.periods, self.formulas, self.producers = {}, {}, {}
        self.active, self.forgotten_active = {}, -math.inf  # of producers
        self.closed = self.forgotten = date.min
        self.frozen, self.events, self.arrivals = None, [], itertools.count()

    def definition(self):
        words = ["ORDER", self.order, "TIES", self.ties, "SCALE", self.scale]
        if self.unit or any(window for _, window, _ in self.metrics.values()):
            words += ["ZONE", self.zone]
        for name, (fold, window, step) in self.metrics.items():
            words += ["METRIC", name, fold] + (["WINDOW", f"{window}ms", f"{step}ms"] if window else [])
        return words + (["PERIOD", self.unit] if self.unit else [])

    # A period is known by its first date.
    def period_at(self, time):
        day = datetime.fromtimestamp(time // 1000, ZoneInfo(self.zone)).date()
        return {None: date.max, "day": day, "week": day - timedelta(day.weekday()),
                "month": day.replace(day=1)}[self.unit]

    def back(self, count):
        period = self.period_at(self.now)
        for _ in range(count):
            period = ((period - timedelta(1)).replace(day=1) if self.unit == "month"
                      else period - timedelta(7 if self.unit == "week" else 1))
        return period

    def label(self, period):
        return period.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[self.unit])

    def is_closed(self, period):
        return self.unit and (period <= self.closed or period < self.period_at(self.now - self.grace))

    def totals(self, member):
        return {name: sum(v for _, metric, v in member.recent if metric == name) if window
                else member.values.get(name) for name, (_, window, _) in self.metrics.items()}

    def fits(self, number):
        if not -2**63 <= number * 10**self.scale < 2**63:
            raise Refused("OVERFLOW")
        return number

    def score_of(self, member, formula):
        totals = {name: value or 0 for name, value in self.totals(member).items()}
        notes = set()
        score = rounded(evaluate(formula, totals, notes), self.scale)
        needed = {name for name, (fold, _, _) in self.metrics.items() if fold == "min"} & notes
        if self.order == "asc" and ("/0" in notes or needed - member.values.keys()):
            return NULL
        if self.order == "asc" and ("/" in notes or needed) and score * 10**self.scale == 2**63 - 1:
            raise Refused("OVERFLOW")
        return self.fits(score)

    def rescore(self, member, period, instant):
        score = self.score_of(member, self.formulas.get(period, self.formula))
        if score != member.score:
            member.score, member.reached = score, (instant, 0)

    def only_windows(self):
        return all(window for _, window, _ in self.metrics.values())

    def advance(self, now):
        self.now = now
        for producer in [name for name, time in self.active.items() if now // DAY - time // DAY > 60]:
            self.forgotten_active = max(self.forgotten_active, self.active.pop(producer))
            del self.producers[producer]
        members, instants = self.periods.get(date.max, {}), {}
        for end, name in sorted({(end, name) for name, member in members.items()
                                 for end, _, _ in member.recent if end <= now}):
            members[name].recent = [entry for entry in members[name].recent if entry[0] > end]
            self.rescore(members[name], date.max, instants.setdefault(end, next(self.arrivals)))
            if self.only_windows() and not members[name].recent:
                del members[name]
        for period in sorted(self.periods):
            if period > self.closed and self.is_closed(period) and self.periods[period]:
                self.closed = period
                self.events.append({"board": "b", "period": self.label(period),
                                    "members": len(self.periods[period])})
            if self.periods[period] and period <= self.closed and period < self.back(self.keep):
                self.periods[period], self.forgotten = {}, period
            if not self.periods[period]:
                del self.periods[period], self.formulas[period]

    def settle_ties(self, names):
        """Takes the server's order for members who slid to one score at one instant, and for no others."""
        for place, name in enumerate(names):
            member = self.periods[date.max][name]
            member.reached = (member.reached[0], place)

    def tune(self, formula, grace, keep):
        """A `keep` of None is left out."""
        keep = self.keep if keep is None else keep
        reached = [period for period in self.periods if period >= self.period_at(self.now)]
        scores = [(member, self.score_of(member, formula)) for period in reached
                  for member in self.periods[period].values()]
        for member, score in scores:
            member.score = score
        self.formulas.update(dict.fromkeys(reached, formula))
        if self.unit:
            self.closed = max(self.closed, self.period_at(self.now - self.grace) - timedelta(1))
        self.formula, self.grace, self.keep = formula, grace, keep
        self.advance(self.now)
        return "OK"

    def writable(self, period):
        if self.is_closed(period):
            raise Refused("LATE")
        return self.periods.get(period, {})

    def write(self, period, name, group, items, at=None):
        """A record if it has a time, else a SET."""
        members = self.writable(period)
        old = members.get(name, Member())
        member = Member(dict(old.values), dict(old.times), list(old.recent), group or old.group, old.score, old.reached)
        for metric, value in items:
            fold, window, step = self.metrics[metric]
            if (value * 10**self.scale).denominator != 1:
                raise Refused("INVALID")
            self.fits(value)
            if window and at is None:
                raise Refused("INVALID")
            if window and (end := window_end(self.zone, at, window, step)) > self.now:
                member.recent.append((end, metric, value))
            elif fold == "last":
                if at is None or at >= member.times.get(metric, 0):
                    member.values[metric], member.times[metric] = value, self.now if at is None else at
            elif not window:
                folds = at is not None and metric in member.values
                member.values[metric] = self.fits(FOLDS[fold](member.values[metric], value) if folds else value)
        self.rescore(member, period, next(self.arrivals))
        if member.recent or not self.only_windows():
            self.periods[period] = members
            self.formulas.setdefault(period, self.formula)
            members[name] = member
        return text(member.score)

    def record(self, name, group, at, sequence, items):
        if sequence and sequence[1] <= self.producers.get(sequence[0], -1):
            if self.now // DAY > self.active[sequence[0]] // DAY:
                self.active[sequence[0]] = self.now
            return None
        if sequence and sequence[0] not in self.producers and at <= self.forgotten_active + 60000:
            raise Refused("LATE")
        if at > self.now + 60000:
            raise Refused("INVALID")
        reply = self.write(self.period_at(at), name, group, items, at)
        if sequence:
            self.producers[sequence[0]], self.active[sequence[0]] = sequence[1], self.now
        return reply

    def remove(self, period, name):
        removed = self.writable(period).pop(name, None)
        self.advance(self.now)
        pinned = [row for row in self.frozen or [] if row[1] == name]
        if pinned:
            others = [row for row in self.frozen if row[1] != name]
            self.frozen = [[1 + sum(other[0] < row[0] for other in others), *row[1:]] for row in others]
        return int(removed is not None or bool(pinned))

    def readable(self, period):
        if self.unit and (period < self.back(self.keep) or period <= self.forgotten):
            raise Refused("NOT_FOUND")
        return self.periods.get(period, {})

    def rows(self, period, group=None):
        sign = -1 if self.order == "desc" else 1
        members = sorted((sign * member.score, name if self.ties == "member" else member.reached, name)
                         for name, member in self.readable(period).items() if group in (None, member.group))
        first = {key: place for place, (key, _, _) in reversed(list(enumerate(members)))}
        return [[1 + (first[key] if self.ties == "shared" else place), name, text(sign * key)]
                for place, (key, _, name) in enumerate(members)]

    def place(self, rows, name):
        names = [row[1] for row in rows]
        if name not in names:
            raise Refused("NOT_FOUND")
        return names.index(name)

    def rank(self, period, group, name):
        rows = self.rows(period, group)
        rank, _, score = rows[self.place(rows, name)]
        member = self.periods[period][name]
        return {"rank": rank, "score": score, "total": len(rows), "group": member.group,
                "metrics": {key: None if value is None else text(value)
                            for key, value in self.totals(member).items()}}

    def around(self, period, group, name, count):
        rows = self.rows(period, group)
        first = max(0, min(self.place(rows, name) - (count - 1) // 2, len(rows) - count))
        return rows[first:first + count]

    def freeze(self, period, count):
        if not self.rows(period):
            raise Refused("CONFLICT")
        self.frozen = self.rows(period)[:count]
        return "OK"
