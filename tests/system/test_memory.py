"""Freed memory serves any size, and the limit can be raised."""
import itertools
import re
import subprocess

import pytest
from binary_client import Refusal
from clients import accepted
from marks import measures_memory
from nodes import pair
from servers import PROGRAM, Server, eventually

SMALL = ("--memory", "24M", "--clock", "manual", "--events", 100)
CAPACITY = 15 << 20  # a little under what SMALL has for data
DAY = 86_400_000


def send(client, commands):
    commands = iter(commands)
    while batch := list(itertools.islice(commands, 2000)):
        accepted(client.pipeline(batch))


def fill(client, make):
    """`make` gives the commands for a number. Returns how many numbers came before the first OOM."""
    for first in itertools.count(0, 100):
        batch = [(number, command) for number in range(first, first + 100) for command in make(number)]
        for (number, _), reply in zip(batch, client.pipeline([command for _, command in batch]), strict=True):
            if isinstance(reply, Refusal):
                assert reply.word == "OOM", reply
                return number


def large_todo(number):
    return [("TODO.ADD", f"large{number}", "large", "r", "DATA", "x" * 3000)]


def expect_room(server, client, share=0.6):
    """What is left takes a tenth of the memory or so. The rest must serve records of a size that none had."""
    assert fill(client, large_todo) * 3200 > share * CAPACITY
    assert server.info("used_memory") > 0.75 * server.info("memory_capacity")
    assert server.info("memory_available") < 0.05 * server.info("memory_capacity")


def members(number):
    return [f"{number:020}-{i}" for i in range(20)]


def product_scope(number):
    return "COUPON.SCOPE", f"c{number}", "STORES", 2, f"s{number}", "all", "PRODUCTS", 20, *members(number)


def coupon(number):
    return "COUPON.DEFINE", f"c{number}", "STOCK", 9, "AMOUNT", 1, "VALID", "1d", "KEEP", "0s" if number % 10 else "9d"


# What to define first, what to store for each number, and what frees nine numbers in ten, or nine tenths of each.
CASES = {
    "small sets": ([], lambda n: [("ZADD", f"z{n}", 1, "m" * 80)], lambda n: n % 10 and [("DEL", f"z{n}")]),
    "expired keys": ([], lambda n: [("ZADD", f"z{n}", 1, "m" * 80), ("EXPIRE", f"z{n}", 9 if n % 10 else 10**9)],
                     lambda n: []),
    "members of small sets": ([], lambda n: [("ZADD", f"z{n}", *[word for m in members(n) for word in (1, m)])],
                              lambda n: [("ZREMRANGEBYRANK", f"z{n}", 1, -1)]),
    "a large set": ([], lambda n: [("ZADD", "z", n % 7, f"{n:060}")], lambda n: n % 10 and [("ZREM", "z", f"{n:060}")]),
    "a board with groups": (
        [("BOARD.DEFINE", "b")],
        lambda n: [("BOARD.RECORD", "b", f"m{n}", "GROUP", f"g{n // 2}", "METRICS", "score", n % 99)],
        lambda n: n % 10 and [("BOARD.REMOVE", "b", f"m{n}")]),
    "boards": ([], lambda n: [("BOARD.DEFINE", f"b{n}"), ("BOARD.RECORD", f"b{n}", "m", "METRICS", "score", 1)],
               lambda n: n % 10 and [("BOARD.DROP", f"b{n}")]),
    "todos among kinds": (
        [("TODO.DEFINE", "k", "TTL", "1d", "KEEP", "0s"), ("TODO.DEFINE", "kept")],
        lambda n: [("TODO.ADD", f"u{n}", "k" if n % 10 else "kept", "r", "DATA", "x" * 100),
                   *[("TODO.DEFINE", f"k{n}")] * (n % 200 == 0)],
        lambda n: []),
    "long lists of todos": (
        [("TODO.DEFINE", "k", "TTL", "1d", "KEEP", "0s"), ("TODO.DEFINE", "kept")],
        lambda n: [("TODO.ADD", f"u{n // 500}", "k" if n % 10 else "kept", f"{n:0100}")], lambda n: []),
    "wallets": (
        [("COUPON.DEFINE", "c", "STOCK", 10**7, "AMOUNT", 1, "PERUSER", 99, "VALID", "1d", "KEEP", "0s")],
        lambda n: [("COUPON.CLAIM", "c", f"u{n // 6}", "ID", f"{n:0120}")], lambda n: []),
    "coupons that wallets refer to": (
        [], lambda n: [coupon(n), *[("COUPON.GIVE", f"c{n}", "USERS", f"u{n % 700}", f"v{n}")] * (n % 10 == 0)],
        lambda n: n % 10 and [("COUPON.DROP", f"c{n}")]),
    "scopes": ([], lambda n: [coupon(n), product_scope(n)], lambda n: n % 10 and [("COUPON.DROP", f"c{n}")]),
}


def fill_and_thin(client, case):
    definitions, make, thin = CASES[case]
    send(client, [("TODO.DEFINE", "large"), *definitions])
    count = fill(client, make)
    send(client, (command for number in range(count) for command in thin(number) or ()))
    assert client("CLOCK.SET", 2 * DAY) == "OK"


@pytest.mark.heavy
@pytest.mark.parametrize("case", CASES)
def test_memory_that_is_freed_here_and_there_serves_any_size(start, case):
    server = start(*SMALL)
    client = server.binary()
    fill_and_thin(client, case)
    expect_room(server, client)
    passes = server.info("active_defrag_passes")
    assert sum(isinstance(client(*large_todo(-i)[0]), Refusal) for i in range(1, 300)) > 100
    assert server.info("active_defrag_passes") <= passes + 2


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_write_waits_for_memory_that_is_on_its_way_back(start, in_transaction):
    client = start("--memory", "16M").binary()
    fill(client, lambda n: [("ZADD", "z", n, f"{n:0500}")])
    write = ("ZADD", "other", *[word for i in range(5000) for word in (i, f"{i:0200}")])
    replies = client.pipeline([("DEL", "z"), *([("MULTI",), write, ("EXEC",)] if in_transaction else [write])])
    assert replies[-1] == ([5000] if in_transaction else 5000)


@pytest.mark.heavy
def test_what_could_never_fit_is_refused_though_it_frees_memory_on_the_way(start):
    client = start("--memory", "16M").binary()
    count = fill(client, lambda n: [("ZADD", f"z{n % 2}", n, f"{n:0300}")])
    assert client("ZUNIONSTORE", "all", 2, "z0", "z1").word == "OOM"
    adds = [("ZADD", "more", n, f"{n:0500}") for n in range(count // 2)]
    assert client.pipeline([("MULTI",), ("DEL", "z0"), *adds, ("EXEC",)])[-1].word == "OOM"
    assert client("ZCARD", "z0") + client("ZCARD", "z1") >= count


@pytest.mark.heavy
@pytest.mark.parametrize("domain", ["todo", "coupon"])
def test_the_index_of_a_long_list_does_not_outlive_a_move(start, domain):
    """Each part of the list lies among records that are then deleted, but for its first, which stays put."""
    server = start("--memory", "16M", "--events", 100)
    client = server.binary()
    send(client, [("TODO.DEFINE", "large"), ("COUPON.DEFINE", "c", "STOCK", 10**6, "AMOUNT", 1, "PERUSER", 10**6)])

    def add(n):
        return ("TODO.ADD", "u", "large", str(n)) if domain == "todo" else ("COUPON.CLAIM", "c", "u", "ID", str(n))

    def look_up(numbers):
        if domain == "todo":
            assert {client("TODO.DONE", "u", "large", str(n))["state"] for n in numbers} == {"done"}
        else:
            assert [client(*add(n))["id"] for n in numbers] == [n + 1 for n in numbers]

    def filler(key):
        return "ZADD", key, *[word for i in range(4) for word in (1, f"{i:0240}")]

    send(client, (command for n in range(200) for command in (add(n), filler(f"kept{n}"))))
    count = fill(client, lambda n: [add(200 + n), filler(f"z{n}")])
    look_up(range(50))
    send(client, (("DEL", f"z{n}") for n in range(count)))
    assert fill(client, large_todo) > 1000 and server.info("active_defrag_hits") > 0
    look_up(range(200, 200 + count, 50))


@pytest.mark.heavy
def test_a_checkpoint_beside_a_pass_has_everything(start):
    server = start(*SMALL)
    client = server.binary()
    count = fill(client, lambda n: [("ZADD", "z", n, f"{n:060}")])
    for first in range(1, count - 1000, 1000):
        client.pipeline([("BGSAVE",), ("ZREM", "z", *[f"{n:060}" for n in range(first, first + 1000) if n % 10])])
    eventually(lambda: server.info("rdb_bgsave_in_progress") == 0)
    assert server.info("active_defrag_hits") > 0
    before = client("ZRANGE", "z", 0, -1, "WITHSCORES")
    server.restart()
    assert server.binary()("ZRANGE", "z", 0, -1, "WITHSCORES") == before


@pytest.mark.heavy
def test_a_follower_keeps_up_without_loading_anew_and_has_the_same_room(node):
    leader, follower = pair(node, *SMALL, "--ack", "disk")
    client = leader.binary()
    fill_and_thin(client, "small sets")
    expect_room(leader, client)
    follower.await_following(leader)
    assert follower.info("active_defrag_hits") > 0 and follower.info("segment_memory") <= 24 << 20
    follower.stop()
    assert "loading the data anew" not in follower.notices


def test_the_limit_is_raised_under_attached_readers(start):
    server = start("--memory", "16M", "--events", 100)
    client, reader = server.binary(), server.attached()
    client("TODO.DEFINE", "large")
    first = fill(client, large_todo)
    assert client.pipeline([("BGSAVE",), ("CONFIG", "SET", "maxmemory", "32mb")])[-1] == "OK"
    assert client("CONFIG", "GET", "maxmemory") == {"maxmemory": str(32 << 20)} and server.info("maxmemory") == 32 << 20
    second = fill(client, lambda n: large_todo(first + 100 + n))
    assert second > first and client("SAVE") == "OK"
    server.freeze()
    assert reader("TODO.GET", f"large{first + 99 + second}", "large", "r")["data"] == "x" * 3000
    server.thaw()
    server.flags = ("--memory", "32M", "--events", 100)
    server.restart()
    assert server.binary()("TODO.KINDS")[0]["open"] >= first + second


def test_the_limit_takes_the_units_of_redis_and_a_refusal_changes_nothing(start):
    client = start("--memory", "16M").resp()

    def limit():
        return int(client("CONFIG", "GET", "maxmemory")["maxmemory"])

    for text, size in [("16777216", 16 << 20), ("17000000B", 17 * 10**6), ("18000k", 18 * 10**6),
                       ("18000KB", 18000 << 10), ("254mb", 254 << 20), ("256mb", 256 << 20), ("300m", 3 * 10**8),
                       ("1g", 10**9), ("1Gb", 1 << 30)]:
        assert client("CONFIG", "SET", "maxmemory", text) == "OK" and limit() == size
    for text in ["", "gb", "-2gb", "1.5gb", "2 gb", "2tb", "2gbb", "9" * 18 + "gb", "9" * 30]:
        assert "must be a memory value" in client("CONFIG", "SET", "maxmemory", text).message
    for text in ["0", "1g", "33gb"]:
        assert "can only be raised, from 1073741824 up to" in client("CONFIG", "SET", "maxmemory", text).message
    assert client("CONFIG", "SET", "maxmemory", "1100mb", "slowlog-max-len", "-1").word == "ERR"
    replies = client.pipeline([("MULTI",), ("CONFIG", "SET", "maxmemory", "1100mb"), ("EXEC",)])
    assert "inside a transaction" in replies[-1][0].message and limit() == 1 << 30


def test_random_text_is_a_size_only_if_redis_would_take_it(start, rng):
    client = start("--memory", "16M").resp()
    units = {"": 1, "b": 1, "k": 10**3, "kb": 2**10, "m": 10**6, "mb": 2**20, "g": 10**9, "gb": 2**30}
    pieces = ["1", "7", "20", "9" * 9, "k", "M", "g", "b", "B", "-", "+", ".", " ", "\0", "\xff"]
    limit = 16 << 20
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randrange(6)))
        match = re.fullmatch(r"(\d+)([kmg]?b?)", text.lower())
        size = int(match[1]) * units[match[2]] if match else 0
        if not 2**30 < size <= 2**35:  # which would depend on the machine
            is_taken = client("CONFIG", "SET", "maxmemory", text) == "OK"
            assert is_taken == (limit <= size <= 2**30), text
            limit = size if is_taken else limit
    assert client("CONFIG", "GET", "maxmemory") == {"maxmemory": str(limit)}


class LittleAddressSpace(Server):
    def command(self):
        return ["prlimit", f"--as={1 << 30}", *super().command()]


@pytest.mark.heavy
@measures_memory
def test_with_little_address_space_it_starts_and_says_how_far_it_can_grow(start):
    client = start("--memory", "16M", kind=LittleAddressSpace).binary()
    most = re.search(r"\((\d+mb)\)", client("CONFIG", "SET", "maxmemory", "1gb").message)[1]
    assert client.pipeline([("CONFIG", "SET", "maxmemory", most), ("SAVE",)]) == ["OK", "OK"] and most == "128mb"


@pytest.mark.heavy
@measures_memory
def test_a_process_with_too_little_address_space_to_attach_asks_the_server(start):
    server = start("--memory", "16M")
    server.binary()("ZADD", "z", 1, "m")
    words = ["prlimit", f"--as={1 << 29}", PROGRAM, "call", "--attach", server.dir, "ZCARD", "z"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0 and "1" in result.stdout, result.stderr


def test_the_memory_that_a_raise_names_gives_the_next_start_as_much_room(start):
    server = start("--memory", "16M")
    accepted(server.resp().pipeline([("CONFIG", "SET", "maxmemory", size) for size in ("254mb", "256mb")]))
    capacity = server.info("memory_capacity")
    server.stop()
    server.flags = ("--memory", re.findall(r"give the next start --memory (\d+M)", server.notices)[-1])
    assert server.start().info("memory_capacity") >= capacity


@pytest.mark.heavy
def test_a_pass_ends_though_a_store_with_many_coupons_cannot_move(start):
    """Memory is full, and shrinking the sets takes all that the pass may borrow."""
    server = start("--memory", "24M", "--events", 100)
    client, stores = server.binary(), [f"{i:0150}" for i in range(8)]
    send(client, (("COUPON.DEFINE", f"c{n}", "STOCK", 9, "AMOUNT", 1) for n in range(900)))
    for i, store in enumerate(stores):
        send(client, [*(("ZADD", f"f{i}-{n}", 1, "m" * 200) for n in range(270)),
                      ("COUPON.SCOPE", f"c{i}", "STORES", 1, store)])
    send(client, (("COUPON.SCOPE", f"c{n}", "STORES", 8, *stores) for n in range(900)))
    shapes = [(0, "a" * 220, 0, "b" * 220, 1, "x" * 220), (0, "a" * 200, 1, "x" * 150)]
    count = fill(client, lambda n: [("ZADD", f"z{n}", *shapes[n % 2])])
    send(client, (("DEL", f"f{i}-{n}") for i in range(8) for n in range(270) if n % 20))
    fill(client, lambda n: [("ZADD", f"w{n}", *[word for letter in "wxyz" for word in (1, letter * 220)])])
    passes = server.info("active_defrag_passes")
    removals = [("ZREMRANGEBYSCORE", f"z{n}", 1, 1) for n in range(count) if n % 20 > 1]
    while removals and server.info("active_defrag_passes") == passes and not server.info("active_defrag_running"):
        send(client, removals[:40])
        del removals[:40]
    eventually(lambda: server.info("active_defrag_passes") > passes, 20)
