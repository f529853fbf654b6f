"""A board as plainly as it can be written: dictionaries, fractions and sorting."""
import ast
import copy
import functools
import itertools
import math
import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

FOLDS = {"sum": lambda old, new: old + new, "last": lambda old, new: new, "max": max, "min": min}
DAY = 86400000
QUARTER = 900000  # clocks change only on the quarter hour
NULL = math.inf  # as a score: only an ascending board has it, and there it comes last


class Refused(Exception):
    pass


def rounded(number, decimals):
    units = math.floor(abs(number) * 10**decimals + Fraction(1, 2))
    return Fraction(units if number >= 0 else -units, 10**decimals)


def evaluate(formula, metrics, notes):
    """Adds to `notes` each metric that it reads, and "/0" if it divides by zero."""
    formula = formula.replace("if(", "IF(")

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
            case ast.Call(ast.Name("IF"), [condition, chosen, other]):
                return value(chosen if value(condition) > 0 else other)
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
        notes.update([] if right else ["/0"])
        return rounded(Fraction(left) / right, 12) if right else 0
    return value(ast.parse(formula, mode="eval").body)


def text(number):
    if number == NULL:
        return None
    units = int(number * 10**6)
    return f"{Decimal(f'{units}e-6'):f}".rstrip("0").rstrip(".")


@functools.cache
def offset(zone, quarter):
    return datetime.fromtimestamp(quarter * QUARTER // 1000, ZoneInfo(zone)).utcoffset() // timedelta(milliseconds=1)


def local(zone, time):
    return time + offset(zone, time // QUARTER)


def latest_seen(zone, time):
    """The latest that the zone's clocks have shown."""
    return max(local(zone, time), *(local(zone, time - time % QUARTER - back * QUARTER - 1) for back in range(8)))


def window_end(zone, at, window, step):
    if step <= 3600000:
        return at - local(zone, at) % step + window
    time, seen = at - at % QUARTER, latest_seen(zone, at)  # longer steps are tried only in whole quarters
    while local(zone, time) < seen - seen % step + window:
        time += QUARTER
    return time


@dataclass
class Member:
    values: dict = field(default_factory=dict)
    times: dict = field(default_factory=dict)  # of the `last` values
    recent: list = field(default_factory=list)  # (when it stops counting, metric, value)
    group: str = None
    score: Fraction = None
    reached: tuple = None  # when, and its place among those who did at that instant


@dataclass
class Carried:
    values: dict = field(default_factory=dict)
    times: dict = field(default_factory=dict)
    group: str = None
    period: date = date.min
    written: int = 0


class Board:
    def __init__(self, now, order, ties, scale, metrics, unit, zone, formula, grace, keep, starts=0, carries=()):
        """`metrics` maps each name to its fold, window and step."""
        self.now, self.order, self.ties, self.scale, self.metrics = now, order, ties, scale, metrics
        self.unit, self.zone, self.formula, self.grace, self.keep = unit, zone, formula, grace, keep
        self.starts, self.carries, self.carried, self.banned = starts, set(carries), {}, set()
        self.periods, self.formulas, self.producers = {}, {}, {}
        self.active, self.forgotten_active = {}, -math.inf  # of producers
        self.closed = self.forgotten = date.min
        self.frozen = None  # top rows, with their metrics
        self.whole = None  # or a period, and a board that has only that one
        self.staged = None  # a period, its formula and its members
        self.events, self.arrivals = [], itertools.count()

    def definition(self, more=None, more_carries=()):
        metrics = self.metrics | (more or {})
        words = ["ORDER", self.order, "TIES", self.ties, "SCALE", self.scale]
        if self.unit or any(window for _, window, _ in metrics.values()):
            words += ["ZONE", self.zone]
        for name, (fold, window, step) in metrics.items():
            words += ["METRIC", name, fold] + (["WINDOW", f"{window}ms", f"{step}ms"] if window else [])
            words += ["CARRY"] * (name in self.carries or name in more_carries)
        return words + (["PERIOD", self.unit, "STARTS", f"{self.starts}ms"] if self.unit else [])

    # A period is known by its first date.
    def period_at(self, time):
        if not self.unit:
            return date.max
        day = date(1970, 1, 1) + timedelta((latest_seen(self.zone, time) - self.starts) // DAY)
        return {"day": day, "week": day - timedelta(day.weekday()), "month": day.replace(day=1)}[self.unit]

    def last_written_in(self, period):
        """Now, or the period's end if that has come."""
        low, high = 0, self.now
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self.period_at(middle) > period else (middle + 1, high)
        return low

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
        needed = {name for name, (fold, _, _) in self.metrics.items() if fold == "min"}
        if self.order == "asc" and ("/0" in notes or needed & notes - member.values.keys()):
            return NULL
        may_be_null = "/" in formula or needed & set(re.findall(r"\w+", formula))
        if self.order == "asc" and may_be_null and score * 10**self.scale == 2**63 - 1:
            raise Refused("OVERFLOW")
        return self.fits(score)

    def rescore(self, member, formula, instant):
        score = self.score_of(member, formula)
        if score != member.score:
            member.score, member.reached = score, (instant, 0)

    def formula_of(self, period):
        return self.formulas.get(period, self.formula)

    def has_left(self, period, end):
        """Whether a value that counts until then is out of the period's window, which stops when the period ends."""
        return end <= self.now and self.period_at(end) <= period

    def only_windows(self):
        return all(window for _, window, _ in self.metrics.values())

    def advance(self, now):
        self.now = now
        for producer in [name for name, time in self.active.items() if now // DAY - time // DAY > 60]:
            self.forgotten_active = max(self.forgotten_active, self.active.pop(producer))
            del self.producers[producer]
        for period, members in self.periods.items():
            instants = {}
            for end, name in sorted({(end, name) for name, member in members.items()
                                     for end, _, _ in member.recent if self.has_left(period, end)}):
                members[name].recent = [entry for entry in members[name].recent if entry[0] > end]
                self.rescore(members[name], self.formula_of(period), instants.setdefault(end, next(self.arrivals)))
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

    def settle_ties(self, period, names):
        """Takes the server's order for members who slid to one score at one instant, and for no others."""
        for place, name in enumerate(names):
            member = self.periods[period][name]
            member.reached = (member.reached[0], place)

    def tune(self, formula, grace, keep, more=None, more_carries=()):
        """A `keep` of None is left out."""
        keep = self.keep if keep is None else keep
        reached = [period for period in self.periods if period >= self.period_at(self.now)]
        widened = copy.copy(self)
        widened.metrics = self.metrics | (more or {})
        scores = [(member, widened.score_of(member, formula)) for period in reached
                  for member in self.periods[period].values()]
        for member, score in scores:
            member.score = score
        self.formulas.update(dict.fromkeys(reached, formula))
        is_first_carry = more_carries and not self.carries
        self.metrics, self.carries = widened.metrics, self.carries | set(more_carries)
        for period in sorted(self.periods) if is_first_carry else []:
            self.carry_all(period)
        if self.unit:
            self.closed = max(self.closed, self.period_at(self.now - self.grace) - timedelta(1))
        self.formula, self.grace, self.keep = formula, grace, keep
        self.advance(self.now)
        return "OK"

    def writable(self, period, amends=False):
        if self.is_closed(period) and not amends:
            raise Refused("LATE")
        return self.readable(period) if self.is_closed(period) else self.periods.get(period, {})

    def announce(self, period, name):
        if self.is_closed(period):
            self.closed = max(self.closed, self.period_at(self.now - self.grace) - timedelta(1))
            self.events.append({"board": "b", "period": self.label(period), "member": name})

    def carried_by(self, name):
        carried = self.carried.get(name, Carried())
        return Carried() if self.now // DAY - carried.written // DAY > 400 else copy.deepcopy(carried)

    def carry(self, period, name, member, written):
        carried = self.carried_by(name)
        if self.now // DAY - written // DAY > 400:
            return
        if period >= carried.period:
            carried.values |= {key: value for key, value in member.values.items() if key in self.carries}
            carried.times |= {key: time for key, time in member.times.items() if key in self.carries}
            carried.group, carried.period = member.group or carried.group, period
        carried.written = max(carried.written, written)
        if self.carries and (carried.values or carried.group):
            self.carried[name] = carried

    def carry_all(self, period):
        written = self.last_written_in(period)
        for name, member in self.periods[period].items():
            self.carry(period, name, member, written)

    def changed(self, period, old, name, group, items, at):
        """A copy of a member, or a new one if `old` is None, after a write."""
        if not old:
            carried = self.carried_by(name)
            old = Member(carried.values, carried.times, group=carried.group)
        member = Member(dict(old.values), dict(old.times), list(old.recent), group or old.group, old.score, old.reached)
        for metric, value in items:
            fold, window, step = self.metrics[metric]
            if (value * 10**self.scale).denominator != 1:
                raise Refused("INVALID")
            self.fits(value)
            if window and at is None:
                raise Refused("INVALID")
            if window and not self.has_left(period, end := window_end(self.zone, at, window, step)):
                member.recent.append((end, metric, value))
            elif fold == "last":
                if at is None or at >= member.times.get(metric, 0):
                    member.values[metric], member.times[metric] = value, self.now if at is None else at
            elif not window:
                folds = at is not None and metric in member.values
                member.values[metric] = self.fits(FOLDS[fold](member.values[metric], value) if folds else value)
        return member

    def write(self, period, name, group, items, at=None, amends=False):
        """A record if it has a time, else a SET."""
        members = self.writable(period, amends)
        old = members.get(name)
        member = self.changed(period, old, name, group, items, at)
        if name in self.banned:
            return None
        if not old and at is None and {metric for metric, _ in items} <= self.carries:
            return self.carry(period, name, member, self.now)
        self.rescore(member, self.formula_of(period), next(self.arrivals))
        # A metric that is set twice may have been changed and changed back.
        is_a_change = member != old or any(value != old.values.get(metric) for metric, value in items if at is None)
        if is_a_change and (member.recent or not self.only_windows()):
            self.announce(period, name)
            self.periods[period] = members
            self.formulas.setdefault(period, self.formula)
            members[name] = member
            self.carry(period, name, member, self.now)
        return text(member.score)

    def stage_begin(self, period, amends):
        self.writable(period, amends)
        self.staged = period, amends, self.formula_of(period), {}
        return "OK"

    def stage(self, name, group, items):
        period, _, formula, members = self.staged
        member = self.changed(period, members.get(name), name, group, items, None)
        if name in self.banned:
            return None
        self.rescore(member, formula, next(self.arrivals))
        members[name] = member
        return text(member.score)

    def stage_swap(self):
        period, amends, formula, members = self.staged
        if formula != self.formula_of(period):
            raise Refused("CONFLICT")
        self.writable(period, amends)
        self.announce(period, None)
        self.periods[period], self.formulas[period], self.staged = members, formula, None
        self.carry_all(period)
        self.advance(self.now)
        return len(members)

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

    def unpin(self, name):
        """Says whether the member was frozen."""
        if self.whole:
            period, board = self.whole
            return board.periods[period].pop(name, None) is not None
        others = [row for row in self.frozen or [] if row[1] != name]
        if len(others) == len(self.frozen or []):
            return False
        self.frozen = [[1 + sum(other[0] < row[0] for other in others), *row[1:]] for row in others]
        return True

    def remove(self, period, name, amends=False):
        removed = self.writable(period, amends).pop(name, None)
        if removed:
            self.announce(period, name)
        self.advance(self.now)
        return int(self.unpin(name) or removed is not None)

    def ban(self, name):
        self.banned.add(name)
        for members in [*self.periods.values(), self.staged[-1] if self.staged else {}]:
            members.pop(name, None)
        self.unpin(name)
        self.advance(self.now)
        return "OK"

    def readable(self, period):
        if self.unit and (period < self.back(self.keep) or period <= self.forgotten):
            raise Refused("NOT_FOUND")
        return self.periods.get(period, {})

    def rows(self, period, group=None):
        sign = -1 if self.order == "desc" else 1
        members = sorted((sign * member.score, name if self.ties == "member" else member.reached, name)
                         for name, member in self.readable(period).items() if group in (None, member.group))
        first = {key: place for place, (key, _, _) in reversed(list(enumerate(members)))}
        return [[1 + (first[key] if self.ties == "shared" else place), name, text(sign * key),
                 self.metrics_of(self.periods[period][name])] for place, (key, _, name) in enumerate(members)]

    def metrics_of(self, member):
        return {key: None if value is None else text(value) for key, value in self.totals(member).items()}

    def place(self, rows, name):
        names = [row[1] for row in rows]
        if name not in names:
            raise Refused("NOT_FOUND")
        return names.index(name)

    def rank(self, period, group, name):
        rows = self.rows(period, group)
        rank, _, score, metrics = rows[self.place(rows, name)]
        return {"rank": rank, "score": score, "total": len(rows), "group": self.periods[period][name].group,
                "metrics": metrics}

    def groups(self, period):
        names = [member.group for member in self.readable(period).values() if member.group]
        return [[name, names.count(name)] for name in sorted(set(names))]

    def history(self, name):
        standings = []
        for period in sorted({*self.periods, *(self.whole[:1] if self.whole else ())}, reverse=True):
            board = self.whole[1] if self.whole and self.whole[0] == period else self
            is_kept = not self.unit or self.back(self.keep) <= period <= self.back(0) and period > self.forgotten
            if is_kept and name in board.periods[period]:
                standing = board.rank(period, None, name)
                del standing["metrics"]
                standings.append({"period": self.label(period) if self.unit else None} | standing)
        return standings

    def around(self, period, group, name, count):
        rows = self.rows(period, group)
        first = max(0, min(self.place(rows, name) - (count - 1) // 2, len(rows) - count))
        return rows[first:first + count]

    def freeze(self, period, count):
        if not self.rows(period):
            raise Refused("CONFLICT")
        self.thaw()
        if count == "ALL":
            board = copy.copy(self)
            board.periods = {period: copy.deepcopy(self.periods[period])}
            self.whole = period, board
        else:
            self.frozen = self.rows(period)[:count]
        return "OK"

    def thaw(self):
        self.frozen = self.whole = None
        return "OK"
