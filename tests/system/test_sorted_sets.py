"""Sorted sets beside a real Redis: Debian's, or the one that HOTSHELF_REDIS names."""
import re

import pytest
import redis
from clients import RespClient
from marks import first_is_quick

KEYS = ["", "a", "b", "c\0"]
FAR = 4102444800  # seconds; no key expires while a test runs


class TypedClient(RespClient):
    """Keeps what a plain client forgets: each value's type on the wire, and a double's very text."""

    def receive(self):
        kind = self.stream.peek(1)[:1].decode()
        return kind, self.stream.readline()[1:-2].decode() if kind == "," else super().receive()


def is_7_2(port):
    with redis.Redis("127.0.0.1", port) as client:
        return tuple(map(int, client.info()["redis_version"].split(".")[:2])) >= (7, 2)


def same(ours, theirs, exact):
    """Before 7.2, Redis printed doubles with 17 digits."""
    if isinstance(ours, (list, tuple)) and isinstance(theirs, (list, tuple)):
        return len(ours) == len(theirs) and all(same(a, b, exact) for a, b in zip(ours, theirs))
    if ours == theirs or not all(isinstance(side, str) and re.fullmatch(r"[-+.\de]+", side) for side in (ours, theirs)):
        return ours == theirs
    digits = len(re.sub(r"e.*|\D", "", theirs).lstrip("0"))
    return float(ours) == float(theirs) and (not exact or digits >= 16 or theirs == "-0")


class Commands:
    def __init__(self, rng, members, newer):
        self.rng, self.members, self.newer = rng, members, newer

    def rarely(self, usual, *odd):
        return self.rng.choice(odd) if self.rng.random() < 0.04 else usual

    def some(self, chance, *options):
        return [word for option in self.rng.sample(options, len(options)) if self.rng.random() < chance
                for word in (option if isinstance(option, list) else [option])]

    def score(self):
        rng = self.rng
        usual = rng.choice([rng.randrange(-9, 10)] * 5 + [rng.randrange(999) / 100, rng.random()])
        return self.rarely(usual, "inf", "-inf", "+inf", "-0", "1e300", "-2.5E-9", "0x10", "12345678901234567890")

    def bad_score(self):
        return self.rng.choice(["nan", "1x", "", " 1", "1e999", "(1"])

    def bound(self):
        return self.rarely(self.rng.choice(["", "("]) + str(self.score()), "", "(", "x", "nan", "((1", " 1", "1e999")

    def integer(self):
        usual = self.rng.choice([0, -1, 1, 2, self.rng.randrange(-self.members, self.members)])
        return self.rarely(usual, "x", "", "01", "+1", "-0", "1.0", 2**63 - 1, 2**63)

    def member(self):
        return self.rarely(f"m{self.rng.randrange(self.members)}", "", "\0", "\udcff", "x" * 60, "y" * 300)

    def key(self):
        return self.rng.choice(KEYS)

    def add(self):
        pairs = [word for _ in range(self.rng.choice([1, 1, 4, self.members // 3]))
                 for word in (self.score(), self.member())]
        return self.rng.choice([["ZADD", self.key(), *self.some(0.12, "NX", "xx", "GT", "lt", "CH", "INCR"), *pairs],
                                ["ZINCRBY", self.key(), self.score(), self.member()]])

    def read(self):
        key, with_score = self.key(), self.some(0.5 * self.newer, "withscore")
        options = self.some(0.5, "WITHSCORES", ["LIMIT", self.integer(), self.integer()])
        ranks, bounds = [self.integer(), self.integer()], [self.bound(), self.bound()]
        return self.rng.choice([
            ["ZSCORE", key, self.member()], ["ZMSCORE", key, self.member(), self.member()], ["ZCARD", key],
            ["ZRANK", key, self.member(), *with_score], ["ZREVRANK", key, self.member(), *with_score],
            ["ZCOUNT", key, *bounds], ["ZRANGE", key, *ranks, *self.some(0.5, "REV", "WITHSCORES")],
            ["ZRANGE", key, *ranks, *options], ["ZREVRANGE", key, *ranks, *self.some(0.5, "WITHSCORES")],
            ["ZRANGE", key, *bounds, "byscore", *self.some(0.5, "REV"), *options],
            ["ZRANGEBYSCORE", key, *bounds, *options], ["ZREVRANGEBYSCORE", key, *bounds, *options],
            ["EXISTS", key, self.key()], ["TYPE", key], ["DBSIZE"], ["TTL", "nothing"]])

    def union(self):
        count = self.rng.randrange(1, 4)
        weights = [self.rarely(self.score(), self.bad_score()) for _ in range(count)]
        return ["ZUNIONSTORE", self.key(), self.rarely(count, 0, -1, 9, "x"), *[self.key() for _ in range(count)],
                *self.some(0.5, ["WEIGHTS", *weights], ["aggregate", self.rng.choice(["SUM", "min", "MAX", "avg"])])]

    def other_write(self):
        key, rng = self.key(), self.rng
        conditions = self.some(0.2, "NX", "XX", "gt", "LT") + self.some(0.03, "soon")
        when = self.rarely(FAR + rng.randrange(3), 1, -5, "x", 2**62)
        return rng.choice([
            ["ZREM", key, self.member(), self.member()], ["ZREM", key, self.member()], self.union(), self.union(),
            ["ZREMRANGEBYRANK", key, self.integer(), self.integer()],
            ["ZREMRANGEBYSCORE", key, self.bound(), self.bound()],
            [rng.choice(["ZPOPMIN", "ZPOPMAX"]), key, *self.some(0.6, rng.choice([self.integer(), 3]))],
            ["EXPIREAT", key, when, *conditions], ["PEXPIREAT", key, FAR * 1000, *conditions], ["PERSIST", key],
            [rng.choice(["EXPIRE", "PEXPIRE"]), key, rng.choice([2**63 - 1, "", self.rarely("x", -1)])],
            rng.choice([["RENAME", key, self.key()], ["DEL", key, "nothing"], ["UNLINK", key]])])

    def malformed(self):
        key = self.key()
        return self.rng.choice([
            ["ZADD", key, 1, "a", 2], ["ZADD", key, "NX", "CH"], ["ZADD", key, 1, "a", self.bad_score(), "b"],
            ["ZINCRBY", key, self.bad_score(), "a"], ["ZINCRBY", key], ["ZRANGE", key, 0], ["ZCARD"], ["DEL"],
            ["ZRANGE", key, 0, 1, "REV", "REV"], ["ZRANGE", key, 0, 1, "BYSCORE", "LIMIT", 1], ["DBSIZE", key],
            ["ZRANGEBYSCORE", key, 0, 1, "REV"], ["ZPOPMIN", key, 1, 2], ["ZPOPMAX"], ["ZUNIONSTORE", key, 1],
            ["ZUNIONSTORE", key, 2, "a", "b", "WEIGHTS", 1], ["RENAME", key], ["EXPIRE", key], ["SCAN", "x"],
            ["SCAN", 0, "COUNT", 0], ["SCAN", 0, "COUNT", "x"], ["SCAN", 0, "MATCH"], ["ZSCAN", key, "x"]])

    def one(self):
        return self.rng.choices([self.add, self.read, self.other_write, self.malformed], [8, 10, 3, 1])[0]()

    def several(self):
        if self.rng.random() > 0.05:
            return [self.one()]
        return [["MULTI"], *[self.one() for _ in range(self.rng.randrange(5))], ["EXEC"]]


@pytest.mark.parametrize("version", first_is_quick(3, 2))
@pytest.mark.parametrize("members, rounds", [(12, 25), (150, 25), (4000, 4)])
def test_replies_agree_with_a_real_redis(server, redis_port, rng, version, members, rounds):
    newer = is_7_2(redis_port)
    source = Commands(rng, members, newer)
    ours, theirs = (server.keep(TypedClient(port, 2)) for port in (server.port, redis_port))
    for round_number in range(rounds):
        for client in (ours, theirs):
            client.send(["HELLO", version])
            client.stream.readline()
            client.send(["ECHO", "ready"])
            while client.stream.readline() != b"ready\r\n":
                pass
        commands = [words for _ in range(150) for words in source.several()]
        commands += [["ZRANGE", key, 0, -1, "WITHSCORES"] for key in KEYS]
        for words, mine, real in zip(commands, ours.pipeline(commands), theirs.pipeline(commands)):
            assert same(mine, real, newer), (words[:12], mine, real)
        if round_number % 10 == 3:
            server.restart(clean=rng.random() < 0.5)
            ours = server.keep(TypedClient(server.port, 2))


def scan_all(client, *words, between=lambda: None):
    cursor, found = 0, []
    while True:
        cursor, items = client(*[cursor if word is None else word for word in words])
        found += items
        if cursor == "0":
            return found
        between()


def test_patterns_match_as_a_real_redis_matches_them(server, redis_port, rng):
    ours, theirs = server.resp(), server.keep(RespClient(redis_port))
    names = {"".join(rng.choices("ab-]^\\*\0", k=rng.randrange(1, 5))) for _ in range(600)}
    for client in (ours, theirs):
        client.pipeline([("ZADD", key, 1, name) for name in names for key in (name, "all")])
    matched = 0
    for _ in range(300):
        pattern = "".join(rng.choices("aabb**??[[]]^-\\\0", k=rng.randrange(1, 7)))
        for words in (["SCAN", None], ["ZSCAN", "all", None]):
            mine, real = (sorted(scan_all(client, *words, "MATCH", pattern, "COUNT", 200)) for client in (ours, theirs))
            assert mine == real, pattern
            matched += bool(mine)
    assert matched > 50


def test_a_scan_meets_every_member_that_stays_while_the_set_grows_and_shrinks(server, rng):
    client, reader = server.resp(), server.attached()
    client("ZADD", "z", *[word for i in range(1000) for word in (1, f"stays{i}")])

    def churn():
        if not client("ZREMRANGEBYSCORE", "z", 2, 2):
            client("ZADD", "z", *[word for i in range(rng.randrange(1, 6000)) for word in (2, f"goes{i}")])

    found = scan_all(reader, "ZSCAN", "z", None, "COUNT", 50, between=churn)
    assert {f"stays{i}" for i in range(1000)} <= set(found)


def run_leaderboard(client):
    """What an application does with redis-py. Returns all that it saw."""
    seen = []
    for day in ("mon", "tue"):
        with client.pipeline() as pipe:
            for courier in range(3000):
                pipe.zincrby(f"orders:{day}", courier * 7 % 50 + 0.5, f"courier:{courier}")
            seen.append(pipe.expire(f"orders:{day}", 86400).execute())
    seen.append(client.zunionstore("orders:next", {"orders:mon": 1, "orders:tue": 2}))
    seen.append(client.pipeline().rename("orders:next", "orders:week").zremrangebyrank("orders:week", 0, -101)
                .zadd("orders:week", {"courier:7": 1000}, gt=True, ch=True).zcard("orders:week").execute())
    rank = client.zrevrank("orders:mon", "courier:7")
    seen += [rank, client.zrevrange("orders:mon", max(rank - 2, 0), rank + 2, withscores=True),
             client.zrange("orders:week", 0, 9, desc=True, withscores=True),
             client.zrangebyscore("orders:mon", "(48.5", "+inf", start=5, num=3),
             client.zmscore("orders:week", ["courier:7", "nobody"]), client.zcount("orders:tue", 10, 20),
             client.zpopmax("orders:week", 2), sorted(client.zscan_iter("orders:mon", match="*:29??")),
             sorted(client.scan_iter("orders:*")), client.type("orders:week"), client.ttl("orders:week"),
             86000 < client.ttl("orders:mon") <= 86400, client.delete("orders:mon", "nothing"), client.dbsize()]
    with pytest.raises(redis.ResponseError) as refusal:
        client.pipeline().zadd("z", {"a": 1}).rename("nothing", "z").execute()
    return seen + [str(refusal.value), client.zscore("z", "a")]


def test_redis_py_runs_a_leaderboard_with_its_default_pipeline(server, redis_port):
    with redis.Redis("127.0.0.1", server.port, client_name="app") as ours, \
            redis.Redis("127.0.0.1", redis_port) as theirs:
        seen = run_leaderboard(ours)
        assert seen == run_leaderboard(theirs) and seen[2:4] == [3000, [True, 2900, 1, 100]]
        assert ours.info()["role"] == "master"


def test_command_info_gives_the_arities_and_keys_that_redis_gives(server, redis_port):
    ours, theirs = server.resp(2), server.keep(RespClient(redis_port, 2))
    names = [name for name, fields in server.resp()("COMMAND", "DOCS").items() if fields["group"] == "sorted-set"]
    assert len(names) == 33
    for name in set(names) - (set() if is_7_2(redis_port) else {"zrank", "zrevrank"}):
        (mine,), (real,) = ours("COMMAND", "INFO", name), theirs("COMMAND", "INFO", name)
        assert mine[:2] + mine[3:6] == real[:2] + real[3:6]
