"""Coupons at their limits: long scopes caught half-way, long wallets, full memory, a stopped server."""
import collections
import time

import pytest
from binary_client import Refusal
from clients import is_silent
from servers import GatedServer, eventually
from test_big_work import begin_and_stall, send_separately

pytestmark = pytest.mark.heavy


def define(name="c", *options):
    return ("COUPON.DEFINE", name, "STOCK", 10**9, "AMOUNT", 5, *options)


def scope(stores, products=None, name="c"):
    return ("COUPON.SCOPE", name, "STORES", len(stores), *stores,
            *([] if products is None else ["PRODUCTS", len(products), *products]))


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def covers(client, store, product="p"):
    return client("COUPON.FOR", store, "PRODUCTS", product) == [["c"]]


def give(client, coupon, users):
    for first in range(0, len(users), 5000):
        assert {row["status"] for row in client("COUPON.GIVE", coupon, "USERS", *users[first:first + 5000])} == {"ok"}


def test_a_reader_sees_the_old_scope_or_the_new_and_never_a_mixture(server, rng):
    """Scope n has the products of n, and the stores of n's parity besides one that is in all."""
    def version(number):
        return scope(["both", *names(f"s{number % 2}-", 9000)], names(f"p{number}-", 9000))

    writer, others = server.binary(), [server.attached(), server.resp()]
    assert writer.pipeline([define(), version(0)]) == ["OK"] * 2
    meanwhile = 0
    for number in range(1, 500):
        probes = [f"p{each}-{rng.randrange(9000)}" for each in (number - 1, number) for _ in range(6)]
        old, new = [["c"]] * 6 + [[]] * 6, [[]] * 6 + [["c"]] * 6
        stores = [f"s{each % 2}-{rng.randrange(9000)}" for each in (number - 1, number) for _ in range(6)]
        writer.send(version(number))
        for _ in range(100000):
            assert others[0]("COUPON.FOR", "both", "PRODUCTS", *probes) in (old, new)
            assert others[0]("COUPON.FOR", stores[0], "PRODUCTS", *probes) in (old, [[]] * 12)
            assert others[0]("COUPON.FOR", stores[6], "PRODUCTS", *probes) in (new, [[]] * 12)
            pages = others[1].pipeline([("MULTI",), *[("COUPON.PAGE", store, "u") for store in stores], ("EXEC",)])[-1]
            seen = [[row["coupon"] for row in page] for page in pages]
            assert seen in (old, new)
            if seen == new:
                break
            meanwhile += 1
        else:
            pytest.fail("the new scope never showed")
        assert writer.receive() == "OK"
        if number >= 10 and meanwhile >= 50:
            return
    pytest.fail("the reader hardly ever came in time")


@pytest.fixture
def gated(start):
    server = start("disk", "manual", kind=GatedServer)
    assert server.resp().pipeline([define(), define("other"), scope(["old", "s5"])]) == ["OK"] * 3
    return server


def test_while_a_scope_is_built_only_changes_to_it_wait(gated):
    reader = gated.attached()
    publisher = begin_and_stall(gated, *scope(names("s", 30000)))
    excluder = send_separately(gated, ("COUPON.EXCLUDE", "c", "s7", "p"))
    bystander = send_separately(gated, ("COUPON.CLAIM", "c", "u"), ("COUPON.PAGE", "s1", "u"),
                                ("COUPON.PAGE", "s5", "u"), ("COUPON.PAGE", "old", "u"), scope(["s1"], name="other"))
    assert is_silent(publisher) and covers(reader, "old") and not covers(reader, "s1")
    gated.order("release")
    assert bystander.receive()["id"] == 1 and [len(bystander.receive()) for _ in range(3)] == [0, 1, 1]
    assert publisher.receive() == excluder.receive() == bystander.receive() == "OK"
    for _ in range(2):
        assert [covers(reader, store) for store in ("old", "s5", "s7", "s29999")] == [False, True, False, True]
        gated.restart()


def test_a_scope_that_is_cut_off_leaves_the_old_one_and_no_trace(server):
    client = server.binary()
    assert client.pipeline([define(), scope(["old"])]) == ["OK"] * 2
    before = server.info("used_memory")
    for _ in range(20):
        client.send(scope(names("s", 100000)))
        eventually(lambda: server.info("used_memory") > before + 4000000)
        server.kill()
        server.check()
        client = server.start().binary()
        was_cut_off = covers(client, "old")
        assert covers(client, "s0") == covers(client, "s99999") == (not was_cut_off)
        assert was_cut_off or client(*scope(["old"])) == "OK"
        eventually(lambda: server.info("used_memory") < before + 2000)
        if was_cut_off:
            return
    pytest.fail("the kill never came in time")


def test_a_scope_has_a_limit_and_a_failed_one_changes_nothing(start):
    server = start("--memory", "32M")
    client = server.binary()
    assert client.pipeline([define(), scope(["old"])]) == ["OK"] * 2
    before = server.info("used_memory")
    assert client(*scope(names("s", 50000), names("p", 50001))).word == "TOO_LARGE"
    assert client(*scope(names("s", 100000))).word == "OOM"
    assert covers(client, "old") and not covers(client, "s0")
    eventually(lambda: server.info("used_memory") < before + 2000)
    assert client(*scope(names("s", 1000), names("p", 5000))) == "OK"
    assert server.info("used_memory") < before + 10**6 and covers(client, "s999", "p4999")


def test_long_scopes_are_replaced_and_dropped_within_one_transaction_or_pipeline(server):
    client = server.binary()
    commands = [define(), scope(names("s", 2000)), scope(names("t", 2000)), ("COUPON.DROP", "c"), define(),
                scope(names("t", 2000), ["p"]), ("COUPON.INCLUDE", "c", "s1", "q")]
    assert client.pipeline(commands) == ["OK"] * 7
    assert client.pipeline([("MULTI",), *commands, ("EXEC",)])[-1] == ["OK"] * 7
    server.restart()
    assert [covers(server.resp(), *pair) for pair in [("s1", "p"), ("s1", "q"), ("t1999", "p")]] == [False, True, True]


def test_a_page_of_thousands_is_in_order(server, rng):
    coupons = {f"{rng.choice(['', 'same-start'])}{rng.random()}": rng.choice([0, 1, -1, rng.randrange(-2**31, 2**31)])
               for _ in range(3000)}
    client = server.binary()
    for name, priority in coupons.items():
        client.send(
            define(name, "PRIORITY", priority), ("COUPON.SCOPE", name, "STORES", *rng.choice([["ALL"], [1, "s"]]))
        )
    assert {client.receive() for _ in range(2 * len(coupons))} == {"OK"}
    owned = collections.Counter(rng.sample(list(coupons), 1000))
    client.pipeline([("COUPON.CLAIM", name, "u") for name in owned])
    assert [(row["coupon"], row["owned"]) for row in server.attached()("COUPON.PAGE", "s", "u")] == [
        (name, owned[name]) for name in sorted(coupons, key=lambda name: (-coupons[name], name))]


def test_memory_comes_back_when_grants_leave_and_when_their_coupon_is_dropped(start):
    server = start("--clock", "manual", "--events", 10)
    client = server.binary()
    empty = server.info("used_memory")
    client(*define("c", "PERUSER", 9999, "VALID", "1s"))
    give(client, "c", names("u", 20000) + ["hoarder"] * 3000)
    assert client.pipeline([("CLOCK.SET", 1000), ("EVENTS.INFO", "coupon")])[1]["newest"] == 46000
    full = server.info("used_memory")
    assert client.pipeline([define("c", "PERUSER", 3000, "KEEP", "0s"), ("CLOCK.SET", 1000)]) == ["OK"] * 2
    assert server.info("used_memory") < full - 80000
    assert client("COUPON.CLAIM", "c", "hoarder").word == "USER_LIMIT"
    assert client("COUPON.DROP", "c") == "OK"
    server.kill()
    server.check()
    assert server.start().binary()("CLOCK.SET", 1000) == "OK"
    assert server.info("used_memory") < empty + 50000


def test_a_wallet_and_a_grants_refunds_have_limits(start):
    server = start("--ack", "memory")
    client = server.binary()
    client(*define("c", "PERUSER", 10**9))
    assert client.pipeline([("COUPON.CLAIM", "c", "u"), ("COUPON.SCOPE", "c", "STORES", "ALL")])[1] == "OK"
    for order in names("o", 1000):
        client.send(("COUPON.USE", "u", order, "GRANTS", 1), ("COUPON.REFUND", "u", order, "GRANTS", 1))
    assert not [reply for _ in range(2000) if isinstance(reply := client.receive(), Refusal)]
    assert client("COUPON.USE", "u", "last", "GRANTS", 1).word == "TOO_LARGE"
    give(client, "c", ["u"] * 99999)
    assert client("COUPON.CLAIM", "c", "u").word == client("COUPON.PAGE", "s", "u")[0]["status"] == "TOO_LARGE"
    assert {grant["state"] for grant in client("COUPON.USE", "u", "o", "GRANTS", *range(10000, 1, -1))} == {"used"}
    assert client("COUPON.INFO", "c")["used"] == 9999


def test_with_memory_full_a_push_is_undone_whole_and_checkout_goes_on(start):
    client = start("--memory", "16M", "--events", 100).binary()
    client(*define())
    pushes = 0
    while not isinstance(reply := client("COUPON.GIVE", "c", "USERS", *names(f"{pushes}-", 500)), Refusal):
        pushes += 1
    assert reply.word == "OOM" and client("COUPON.INFO", "c")["issued"] == 500 * pushes
    assert client("COUPON.WALLET", f"{pushes}-0") == []
    assert client("COUPON.USE", "0-0", "o", "GRANTS", 1)[0]["state"] == "used"
    assert client("COUPON.PAUSE", "c", "ALL") == "OK"


def test_an_attached_reader_sees_lapses_and_expiry_while_the_server_is_stopped(server):
    client, reader = server.binary(), server.attached()
    client.pipeline(
        [
            define("c", "VALID", "3s"),
            define("d"),
            define("e", "VALID", "3s", "KEEP", "0s"),
            scope(["s"], name="d"),
            *[("COUPON.CLAIM", name, "u") for name in "cde"],
            ("COUPON.HOLD", "u", "o", "FOR", "3s", "GRANTS", 2),
        ]
    )
    over = time.time() + 3.001
    server.freeze()
    assert reader("EVENTS.INFO", "coupon")["newest"] == 4
    eventually(lambda: time.time() > over)
    assert [(grant["state"], grant["order"]) for grant in reader("COUPON.WALLET", "u", "STATE", "all")] == [
        ("expired", None), ("ready", None)]
    assert reader("COUPON.PAGE", "s", "u")[0]["owned"] == len(reader("COUPON.QUOTE", "u", "s", "LINES", "p", 9)) == 1
    server.thaw()
    eventually(lambda: client("EVENTS.INFO", "coupon")["newest"] == 7)
    assert client("COUPON.INFO", "d")["held"] == 0


@pytest.mark.parametrize("domain", ["coupon", "todo"])
def test_with_memory_full_the_oldest_events_make_way_for_expiry(start, domain):
    server = start("--memory", "16M", "--clock", "manual")
    client = server.binary()
    client.pipeline([define("c", "END", 1000, "KEEP", "1s"), define("lasting"), ("COUPON.CLAIM", "lasting", "u"),
                     ("TODO.DEFINE", "k", "TTL", "1s", "KEEP", "1s")])
    added, refused = 0, []
    while not refused:
        replies = client.pipeline([("COUPON.CLAIM", "c", user) if domain == "coupon" else ("TODO.ADD", user, "k", "r")
                                   for user in names(f"{added}-", 500)])
        refused = [reply.word for reply in replies if isinstance(reply, Refusal)]
        added += len(replies) - len(refused)
    before = client("EVENTS.INFO", domain)
    assert set(refused) == {"OOM"} and before["oldest"] == 1

    assert client("CLOCK.SET", 1000) == "OK"
    after = client("EVENTS.INFO", domain)
    assert after["newest"] == before["newest"] + added and after["oldest"] == 1
    assert client("EVENTS.READ", domain, "AFTER", 0)[0]["id"] == 1
    server.restart()
    client = server.binary()
    assert client("EVENTS.INFO", domain).items() >= {field: after[field] for field in ("oldest", "newest")}.items()
    assert client("COUPON.USE", "u", "o", "GRANTS", 1)[0]["state"] == "used"
    assert (
        client.pipeline([("CLOCK.SET", 2000), ("COUPON.DROP", "c"), ("CLOCK.SET", 2000), define("new")]) == ["OK"] * 4
    )
