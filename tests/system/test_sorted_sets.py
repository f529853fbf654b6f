"""Sorted sets beside a real Redis: Debian's, or the one that HOTSHELF_REDIS names.

HOTSHELF_COMMANDS makes each variant of the random comparison send at least so many commands.
"""
import os
import re
from collections import Counter

import pytest
import redis
from clients import RespClient, accepted
from marks import first_is_quick

KEYS = ["", "a", "b", "c\0"]
LEX = "lex"  # all its scores stay equal, as ranges by name need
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
    if ours == theirs:
        return True
    if isinstance(ours, (list, tuple)) and isinstance(theirs, (list, tuple)):
        return len(ours) == len(theirs) and all(same(a, b, exact) for a, b in zip(ours, theirs))
    if not all(isinstance(side, str) and re.fullmatch(r"[-+.\de]+", side) for side in (ours, theirs)):
        return False
    digits = len(re.sub(r"e.*|\D", "", theirs).lstrip("0"))
    return float(ours) == float(theirs) and (not exact or digits >= 16 or theirs == "-0")


def comparable(words, reply):
    """Without what Redis leaves open: the order of keys, and which members it picks."""
    kind, value = reply
    if words[0] == "KEYS" and kind == "*":
        return kind, sorted(value)
    if words[0] == "ZRANDMEMBER" and kind in "*$":
        return kind, value is None, [item[0] for item in value] if isinstance(value, list) else None
    return reply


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

    def combination(self):
        rng = self.rng
        name = rng.choice(["ZUNION", "ZINTER", "ZDIFF"]) + rng.choice(["", "STORE"])
        name = "ZINTERCARD" if rng.random() < 0.1 else name
        count = rng.randrange(1, 4)
        weights = [self.rarely(self.score(), self.bad_score()) for _ in range(count)]
        weighs = "DIFF" not in name and "CARD" not in name
        options = [*self.some(0.5 if weighs else 0.02, ["WEIGHTS", *weights],
                              ["aggregate", self.rarely(rng.choice(["SUM", "min", "MAX"]), "avg")]),
                   *self.some(0.02 if "STORE" in name or "CARD" in name else 0.5, "withscores"),
                   *self.some(0.5 if "CARD" in name else 0.02, ["LIMIT", self.integer()])]
        return [name, *[self.key()] * ("STORE" in name), self.rarely(count, 0, -1, 9, "x"),
                *rng.choices([*KEYS, LEX], k=count), *options]

    def name_bound(self):
        usual = self.rng.choice(["-", "+", *[self.rng.choice("[(") + self.member()] * 4])
        return self.rarely(usual, "", "m1", "+x", "-1", "[", "(", "[" + "y" * 600)

    def by_name(self):
        bounds = [self.name_bound(), self.name_bound()]
        limit = self.some(0.4, ["LIMIT", self.integer(), self.integer()])
        odd = self.some(0.03, "WITHSCORES")
        add = ["ZADD", LEX, *[word for _ in range(self.members // 4) for word in (7, self.member())]]
        return self.rng.choice([
            add, add, ["ZLEXCOUNT", LEX, *bounds], ["ZREMRANGEBYLEX", LEX, *bounds],
            ["ZRANGEBYLEX", LEX, *bounds, *limit, *odd], ["ZREVRANGEBYLEX", LEX, *bounds, *limit, *odd],
            ["ZRANGE", LEX, *bounds, "bylex", *self.some(0.5, "REV"), *limit, *odd],
            ["ZRANGESTORE", self.key(), LEX, *bounds, "BYLEX", *self.some(0.5, "REV"), *limit, *odd]])

    def pop_of_several(self, waits):
        """Unless it `waits`, as it may in a transaction, one of its keys has been given a member."""
        rng, keys = self.rng, self.rng.choices([*KEYS, "nothing"], k=self.rng.randrange(1, 4))
        timeout = self.rarely(rng.choice([0, 1, 0.5]), -1, "x", "")
        tail = [self.rarely(len(keys), 0, 9, "x"), *keys, self.rarely(rng.choice(["MIN", "max"]), "mid"),
                *self.some(0.5, ["COUNT", self.integer()]), *self.some(0.03, "COUNT")]
        pop = rng.choice([["ZMPOP", *tail], ["BZMPOP", timeout, *tail], ["BZPOPMIN", *keys, timeout],
                          ["BZPOPMAX", *keys, timeout]])
        return [pop] if waits or pop[0] == "ZMPOP" else [["ZADD", keys[-1], self.score(), self.member()], pop]

    def store_or_read(self):
        key, limit = self.key(), self.some(0.5, ["LIMIT", self.integer(), self.integer()])
        return self.rng.choice([
            ["ZRANGESTORE", self.key(), key, self.integer(), self.integer(), *self.some(0.3, "REV", limit)],
            ["ZRANGESTORE", self.key(), key, self.bound(), self.bound(), "BYSCORE", *self.some(0.5, "REV"), *limit],
            ["EXPIRETIME", key], ["PEXPIRETIME", key]])

    def unordered(self):
        count = self.rarely(self.rng.randrange(-self.members, self.members), "x", "", -2**63, 2**63 - 1)
        return self.rng.choice([["ZRANDMEMBER", self.key()], ["KEYS", self.rng.choice(["*", "?", "[ac]*", "x"])],
                                ["ZRANDMEMBER", self.key(), count, *self.some(0.5, "WITHSCORES"), *self.some(0.03, 1)]])

    def about_the_connection(self):
        """Only writes that change something follow a WATCH, since Redis also counts some that do not."""
        key = self.key()
        change = self.some(0.5, [["ZADD", key, self.score(), "watched"], ["ZREM", key, "watched"]])
        end = self.rng.choice([[], [], [["UNWATCH"]], [["MULTI"], ["DISCARD"]]])
        return self.rng.choice([
            [["WATCH", self.key(), self.key()], *change, *end, ["MULTI"], self.read(), ["EXEC"]],
            [["WATCH", key], *self.some(0.1, [[self.rng.choice(["FLUSHDB", "FLUSHALL"]), *self.some(0.5, "async")]]),
             ["MULTI"], ["UNWATCH"], ["WAIT", 1, 0], ["EXEC"]],
            [["WAIT", self.rarely(0, -1, "x"), self.rarely(0, 5, -1, "x")]]])

    def other_write(self):
        key, rng = self.key(), self.rng
        conditions = self.some(0.2, "NX", "XX", "gt", "LT") + self.some(0.03, "soon")
        when = self.rarely(FAR + rng.randrange(3), 1, -5, "x", 2**62)
        return rng.choice([
            ["ZREM", key, self.member(), self.member()], ["ZREM", key, self.member()],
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
            ["SCAN", 0, "COUNT", 0], ["SCAN", 0, "COUNT", "x"], ["SCAN", 0, "MATCH"], ["ZSCAN", key, "x"],
            ["ZUNION", 1], ["ZINTER", 2, key], ["ZDIFFSTORE", key, 1], ["ZINTERCARD", 1, key, "LIMIT"], ["KEYS"],
            ["ZRANGE", key, "-", "+", "BYLEX", "BYSCORE"], ["ZRANGESTORE", key, key, 0, 1, "WITHSCORES"], ["WATCH"],
            ["ZRANGEBYLEX", key, "-", "+", "LIMIT", 1], ["ZLEXCOUNT", key, "-"], ["ZMPOP", 1, key], ["BZPOPMIN", key],
            ["BZMPOP", 0, 1, key], ["FLUSHDB", "now"], ["FLUSHALL", "SYNC", "SYNC"], ["UNWATCH", key], ["WAIT", 0],
            ["EXPIRETIME"], ["ZRANDMEMBER"]])

    def one(self):
        kinds = {self.add: 9, self.read: 8, self.other_write: 2, self.combination: 3, self.by_name: 3,
                 self.store_or_read: 1, self.malformed: 1}
        return self.rng.choices(list(kinds), list(kinds.values()))[0]()

    def several(self):
        chance = self.rng.random()
        if chance < 0.05:
            pops = self.pop_of_several(waits=True) * (chance < 0.02)
            return [["MULTI"], *[self.one() for _ in range(self.rng.randrange(5))], *pops, ["EXEC"]]
        if chance < 0.09:
            return self.pop_of_several(waits=False)
        if chance < 0.11:
            return self.about_the_connection()
        return [self.unordered() if chance < 0.15 else self.one()]


@pytest.mark.parametrize("version", first_is_quick(3, 2))
@pytest.mark.parametrize("members, rounds", [(12, 25), (150, 25), (4000, 4)])
def test_replies_agree_with_a_real_redis(server, redis_port, rng, version, members, rounds):
    newer = is_7_2(redis_port)
    source = Commands(rng, members, newer)
    ours, theirs = (server.keep(TypedClient(port, 2)) for port in (server.port, redis_port))
    round_number, sent = 0, 0
    while round_number < rounds or sent < int(os.environ.get("HOTSHELF_COMMANDS", 0)):
        for client in (ours, theirs):
            client.send(["HELLO", version])
            client.stream.readline()
            client.send(["ECHO", "ready"])
            while client.stream.readline() != b"ready\r\n":
                pass
        commands = [words for _ in range(150) for words in source.several()]
        commands += [["ZRANGE", key, 0, -1, "WITHSCORES"] for key in [*KEYS, LEX]]
        ours.send(*commands)
        for words, real in zip(commands, theirs.pipeline(commands)):
            mine = ours.receive()
            assert same(comparable(words, mine), comparable(words, real), newer), (words[:12], mine, real)
        if round_number % (10 if round_number < rounds else 200) == 3:
            server.restart(clean=rng.random() < 0.5)
            ours = server.keep(TypedClient(server.port, 2))
        round_number, sent = round_number + 1, sent + len(commands)
    print(f"{sent} commands")


@pytest.mark.parametrize("tied", [False, True], ids=["distinct", "tied"])
def test_large_combinations_agree_with_a_real_redis_in_the_background_and_in_an_exec(server, redis_port, rng, tied):
    ours, theirs = server.resp(), server.keep(RespClient(redis_port))
    for key, count in ("a", 9000), ("b", 7000), ("c", 900), ("d", 9):
        pairs = [word for n in rng.sample(range(12000), count)
                 for word in (0 if tied else rng.randrange(-999, 999) / 4, f"{n:0{300 if n % 50 == 0 else 1}}")]
        assert ours("ZADD", key, *pairs) == theirs("ZADD", key, *pairs)
    for store in [("ZUNIONSTORE", "r", 4, *"abcd", "WEIGHTS", 1, -2, 3, 4), ("ZINTERSTORE", "r", 3, *"aba"),
                  ("ZDIFFSTORE", "r", 4, *"acdb"), ("ZRANGESTORE", "r", "a", 100, 8000, "REV"),
                  *[("ZRANGESTORE", "r", "a", "[1", "(8", "BYLEX")] * tied, ("ZINTERSTORE", "a", 2, *"ab")]:
        read = ("ZRANGE", store[1], 0, -1, "WITHSCORES")
        in_exec = [("MULTI",), (store[0], "e", *store[2:]), ("ZRANGE", "e", *read[2:]), ("EXEC",)]
        executed = ours.pipeline(in_exec)[-1]
        replied = ours(store[0].removesuffix("STORE"), *store[2:], "WITHSCORES") if "RANGE" not in store[0] else None
        expected = accepted(theirs.pipeline([store, read]))
        assert ours.pipeline([store, read]) == expected == executed and replied in (expected[1], None), store
    server.restart()
    assert server.resp().pipeline([read, ("ZRANGE", "e", *read[2:])]) == [expected[1]] * 2


@pytest.mark.parametrize("size", [3, 20, 500])
def test_random_members_are_real_different_and_evenly_spread(server, size):
    server.resp()("ZADD", "z", *[word for n in range(size) for word in (n, f"m{n}")])
    for client in server.resp(), server.attached():
        for count in size // 2 + 1, -size:
            picks = [client("ZRANDMEMBER", "z", count, "WITHSCORES") for _ in range(200 if size < 500 else 80)]
            assert all(len(each) == abs(count) for each in picks)
            assert all(name == f"m{score:.0f}" for each in picks for name, score in each)
            assert all(len(dict(each)) == count for each in picks) or count < 0
            seen = Counter(name for each in picks for name, _ in each)
            mean = seen.total() / size
            assert len(seen) == size and all(abs(times - mean) < 7 * mean**0.5 for times in seen.values())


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
    assert len(names) == 54
    for name in {*names, "watch", "unwatch", "wait"} - (set() if is_7_2(redis_port) else {"zrank", "zrevrank"}):
        (mine,), (real,) = ours("COMMAND", "INFO", name), theirs("COMMAND", "INFO", name)
        assert mine[:2] + mine[3:6] == real[:2] + real[3:6]
