"""For the tests of `hotshelf sql`: random traffic of every kind that a mirror gets, and what a server answers."""
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from binary_client import Refusal
from nodes import word_of
from servers import hotshelf

START = int(datetime(2027, 3, 1, tzinfo=UTC).timestamp() * 1000)
HOUR = 3600 * 1000
DAY = 24 * HOUR
AWKWARD = ["ann", "ANN", "ann ", "骑手🚲", "a\udcffb", "nul\0l", "base64:YW5u", "'); DROP TABLE hotshelf_grants; --",
           "\x1b[2J?", "\udc80" * 512]
USERS = AWKWARD + [f"u{number}" for number in range(20)]
KINDS = ["fine", "Fine", "k\udcfe"]
COUPONS = ["lunch", "Lunch ", "c\udcfd", "rush"]
BOARDS = {
    "daily": ("METRIC", "orders", "sum", "METRIC", "stars", "max", "METRIC", "fee", "last", "PERIOD", "day",
              "ZONE", "Asia/Shanghai", "GRACE", "2h", "KEEP", 1, "SCALE", 2),
    "b\udcfc": ("METRIC", "orders", "sum", "METRIC", "stars", "min", "METRIC", "fee", "sum", "ORDER", "asc",
                "TIES", "shared", "SCALE", 6),
    "brief": ("METRIC", "orders", "sum", "METRIC", "stars", "last", "CARRY", "METRIC", "fee", "sum", "PERIOD", "day",
              "KEEP", 0, "TIES", "member", "STARTS", "4h"),
    "windowed": ("METRIC", "orders", "sum", "WINDOW", "6h", "1h", "METRIC", "stars", "max", "METRIC", "fee", "sum",
                 "PERIOD", "day", "KEEP", 2),
}
SETS = ["z", "", "z\udcfb"]


def sql(*words, status=0, **options):
    result = hotshelf("sql", *words, errors="surrogateescape", **options)
    assert result.returncode == status, result.stdout[-3000:] + result.stderr[-3000:]
    return result


class Traffic:
    """For a server with a manual clock."""

    def __init__(self, rng):
        self.rng, self.now, self.grants, self.imported = rng, START, [], 1 << 50
        self.claimed = set()  # by users who have not been erased since

    def pick(self, *choices):
        return self.rng.choice(choices)

    def maybe(self, *words):
        return words if self.rng.random() < 0.4 else ()

    def soon(self):
        return self.now + self.rng.randrange(1, 20 * HOUR)

    def definition(self):
        rng, maybe = self.rng, self.maybe
        kind, coupon, board = rng.choice(KINDS), rng.choice(COUPONS), rng.choice(list(BOARDS))
        offer = ("PERCENT", Decimal("12.5"), "CAP", 900) if coupon == "rush" else ("AMOUNT", 10**17 + 1)
        names = rng.sample(USERS, rng.randrange(3))
        return self.pick(
            ("TODO.DEFINE", kind, "KEEP", self.pick("0s", "5h", "3d"),
             "ONEXPIRE", self.pick("expire", "close", "block"),
             *maybe("LEVEL", "blocking"), *maybe("BLOCKS", "accept,online"), *maybe("NODES", "login"),
             *maybe("TTL", "9h"), *maybe("SYNC", "add", "RATE", 5, "QUIET", "1s", "SETTLE", "2s")),
            ("COUPON.DEFINE", coupon, "STOCK", self.pick(60, 10**6), *offer, "PERUSER", self.pick(2, 9, 1000),
             "KEEP", self.pick("0s", "2h", "2d"), "ZONE", "America/Lima", *maybe("PERDAY", 2), *maybe("DAYSTOCK", 15),
             *maybe("VALID", "7h"), *maybe("DATA", "\0\udcff" * self.pick(1, 2048)), *maybe("STACK", "one")),
            ("COUPON.SCOPE", coupon, "STORES", *self.pick(("ALL",), (len(names), *names)),
             *maybe("PRODUCTS", len(names), *names)),
            (self.pick("COUPON.INCLUDE", "COUPON.EXCLUDE"), coupon, self.pick("*", *names), self.pick("*", "milk")),
            ("BOARD.DEFINE", board, *BOARDS[board], "SCORE", self.pick("orders", "orders * 2 + fee / stars")))

    def administration(self):
        rng, maybe = self.rng, self.maybe
        user, coupon, board = rng.choice(USERS), rng.choice(COUPONS), rng.choice(list(BOARDS))
        return self.pick(
            ("TODO.PAUSE", self.pick("*", *KINDS), *maybe("GATE")), ("TODO.RESUME", self.pick("*", *KINDS)),
            ("TODO.RESUME", "*"), ("TODO.DROP", rng.choice(KINDS)), ("COUPON.PAUSE", coupon, *maybe("ALL")),
            ("COUPON.RESUME", coupon), ("COUPON.RESUME", coupon), ("COUPON.STOCK", coupon, 10**5),
            ("COUPON.DROP", coupon), ("COUPON.EXPIRE", coupon, self.pick(self.now - 1, self.soon())),
            ("COUPON.BLOCK", user, *maybe("FOR", "3h")), ("COUPON.UNBLOCK", user), ("BOARD.BAN", board, user),
            ("BOARD.UNBAN", board, user), ("BOARD.DROP", board), ("USER.ERASE", user), ("DEL", rng.choice(SETS)),
            ("PEXPIREAT", rng.choice(SETS), self.soon()))

    def todo(self):
        rng, maybe = self.rng, self.maybe
        todo = rng.choice(USERS), rng.choice(KINDS), self.pick("r", "R", "r\udcff")
        return self.pick(
            ("TODO.ADD", *todo, *maybe("DUE", self.soon()), *maybe("DATA", self.pick("", "x\0", "é" * 2048)),
             *maybe("REOPEN")), ("TODO.ADD", *todo, *maybe("START", self.now + HOUR)),
            ("TODO.UPDATE", *todo, "PRIORITY", rng.randrange(-1, 2), *maybe("DUE", self.soon())),
            ("TODO.DONE", *todo, *maybe("CREATE")), ("TODO.CLOSE", *todo, *maybe("REASON", "paid 'twice'")))

    def grant(self):
        rng, maybe = self.rng, self.maybe
        user, coupon = rng.choice(USERS), rng.choice(COUPONS)
        owner, grant = rng.choice(self.grants[-30:] or [(user, 1)])
        order = owner, self.pick("o1", "o2", "o\udcff")
        self.imported += 1
        return self.pick(
            *[("COUPON.CLAIM", coupon, user, *maybe("ID", rng.choice(USERS)))] * 3,
            ("COUPON.HOLD", *order, "FOR", "2h", "GRANTS", grant), *[("COUPON.USE", *order, "GRANTS", grant)] * 2,
            ("COUPON.RELEASE", *order, "GRANTS", grant), *[("COUPON.REFUND", *order, "GRANTS", grant)] * 2,
            self.pick(("COUPON.REVOKE", owner, "GRANTS", grant), ("COUPON.PUTCOUNT", coupon, 3, "USER", user),
                      ("COUPON.PUT", coupon, user, "GRANT", self.imported,
                       *maybe("STATE", "used", "ENDED", self.now - self.pick(0, 9 * DAY)))))

    def score(self):
        rng, maybe = self.rng, self.maybe
        member = rng.choice(list(BOARDS)), rng.choice(USERS)
        yesterday = "PERIOD", label_of(self.now - DAY), "AMEND"
        return self.pick(
            *[("BOARD.RECORD", *member, *maybe("GROUP", rng.choice(AWKWARD)), "METRICS", "orders", 1,
               *maybe("stars", rng.randrange(3)), *maybe("fee", self.pick("0.01", "-7.5", "912345678901.23")))] * 4,
            ("BOARD.SET", *member, *yesterday, "METRICS", "fee", 3), ("BOARD.REMOVE", *member, *maybe(*yesterday)),
            ("ZADD", rng.choice(SETS), self.pick("inf", "-inf", "1.7976931348623157e308", "5e-324", rng.random(), 7),
             self.pick("", *USERS)), ("ZREM", rng.choice(SETS), rng.choice(USERS)))

    def tick(self):
        self.now += self.pick(1, HOUR, 7 * HOUR)
        return "CLOCK.SET", self.now

    def begin(self, client):
        client("CLOCK.SET", self.now)
        client.pipeline([self.definition() for _ in range(80)])

    def run(self, client, count):
        makers = self.definition, self.administration, self.todo, self.grant, self.score, self.tick
        commands = [maker() for maker in self.rng.choices(makers, (8, 3, 25, 40, 25, 1), k=count)]
        try:
            replies = client.pipeline(commands)
        except BaseException:
            self.claimed -= {each for each in self.claimed if ("USER.ERASE", each[0]) in commands}
            raise
        for command, reply in zip(commands, replies, strict=True):
            assert word_of(reply) != "ERR", (command, reply)
            if command[0] == "COUPON.CLAIM" and not word_of(reply):
                self.grants.append((command[2], reply["id"]))
                self.claimed.add((command[2], reply["id"]))
            elif command[0] == "USER.ERASE":
                self.claimed = {each for each in self.claimed if each[0] != command[1]}


def label_of(time):
    return (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=time)).strftime("%Y-%m-%d")


def plain(reply):
    return reply.word if isinstance(reply, Refusal) else reply


def answers(client, now):
    """To every read that a restore is to keep. It does not keep windows."""
    reads = [("TODO.KINDS",), ("COUPON.LIST",), *[("COUPON.SCOPEOF", coupon) for coupon in COUPONS]]
    for user in USERS:
        reads += [("TODO.LIST", user), ("TODO.LIST", user, "STATE", "all"), ("TODO.GATE", user, "accept"),
                  ("COUPON.WALLET", user, "STATE", "all"), ("COUPON.PAGE", user, user)]
    for board in set(BOARDS) - {"windowed"}:
        reads += [("BOARD.INFO", board), ("BOARD.GROUPS", board), ("BOARD.TOP", board, 100, "WITHMETRICS")]
        reads += [("BOARD.TOP", board, 100, "PERIOD", label_of(now - days * DAY), "WITHMETRICS") for days in range(3)]
    for key in SETS:
        reads += [("ZRANGE", key, 0, -1, "WITHSCORES"), ("PEXPIRETIME", key)]
    return dict(zip(reads, map(plain, client.pipeline(reads)), strict=True))


def outcomes(client, traffic):
    """Of writes that show what no read does: limits, request ids, and which orders have refunded a grant."""
    assert client("CLOCK.SET", traffic.now + 1) == "OK"  # a KEEP that was raised just now would date a use after now
    writes = [("COUPON.USE", user, order, "GRANTS", grant) for user, grant in traffic.grants[-300:]
              for order in ("o1", "o2")]
    for coupon in COUPONS:
        writes += [("COUPON.RESUME", coupon), ("COUPON.PUT", coupon, "nobody", "GRANT", 1 << 50, "CHECK")]
        writes += [("COUPON.CLAIM", coupon, user, "ID", each) for user in USERS for each in USERS[:10]]
    replies = client.pipeline([*writes, ("COUPON.LIST",)])
    for reply in replies:
        if isinstance(reply, dict) and reply["id"] > max(grant for _, grant in traffic.grants):
            reply["id"] = "new"
    return list(zip(writes + ["list"], map(plain, replies), strict=True))


def expect_same_answers(original, restored, traffic):
    one, other = original.binary(), restored.binary()
    expected = answers(one, traffic.now)
    for read, reply in answers(other, traffic.now).items():
        assert reply == expected[read], f"{read}: {reply}, not {expected[read]}"
    for before, after in zip(outcomes(one, traffic), outcomes(other, traffic), strict=True):
        assert before == after, f"{after}, not {before}"
