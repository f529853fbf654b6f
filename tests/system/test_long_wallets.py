"""One user's wallet with very many grants: the answers, what the work costs, and the limits on large reads."""
import collections
import subprocess

import pytest
from binary_client import Refusal
from clients import accepted, plain
from counting import CountedServer, counted, instructions, needs_valgrind
from coupon_model import Coupons, shares_of
from marks import first_is_quick
from nodes import expect_same_data, word_of
from servers import PROGRAM, hotshelf
from test_coupon_limits import define, give, names, scope
from test_coupon_model import HOUR, words_of

pytestmark = pytest.mark.heavy
LONG = 256  # entries, from which a wallet gets an index


class Hoarding:
    """Random commands that keep a wallet long, and its user close to the limits."""

    def __init__(self, rng, model):
        self.rng, self.model = rng, model
        self.lasting, self.passing = names("c", 3), names("p", 12)

    def define(self, name):
        rng, coupon = self.rng, self.model.coupons.get(name)
        days = [day for user, day, _ in coupon.claims if user == "u"] if coupon else []
        today = days.count(coupon.day(self.model.now)) if coupon else 0
        options = {"STOCK": 10**6, "AMOUNT": 5, "PERUSER": len(days) + rng.choice([2, 9, 999]),
                   "PERDAY": today + rng.choice([2, 9, 999]),
                   "VALID": rng.choice([1, 9, 30, 90] if name in self.lasting else [1]) * HOUR}
        if not coupon or rng.random() < 0.1:
            options["KEEP"] = rng.choice([0, HOUR, 20 * HOUR] if name in self.lasting else [0, HOUR])
        return "COUPON.DEFINE", [name], options

    def claim(self):
        rng = self.rng
        name = rng.choice(self.lasting if rng.random() < 0.85 else self.passing)
        number = rng.randrange(150)
        request = {"ID": f"r{number}" * (100 if number % 8 == 0 else 1)} if rng.random() < 0.7 else {}
        return "COUPON.CLAIM", [name, rng.choice("uuuuuuuv")], request

    def put(self):
        """Its id and its time are out of step with those of the grants around it."""
        rng = self.rng
        options = {"GRANT": 2**50 + rng.randrange(400), "STATE": rng.choice(["ready", "used"]),
                   "CLAIMED": max(0, self.model.now - rng.choice([0, HOUR // 2, 30 * HOUR]))}
        return "COUPON.PUT", [rng.choice(self.lasting + self.passing[:2]), "u"], options | self.claim()[2]

    def checkout(self):
        rng, verb = self.rng, self.rng.choice(["HOLD", "USE", "RELEASE", "REFUND"])
        wallet = self.model.wallet("u")
        taken = [grant for grant in wallet if grant["order"]]
        ids = [grant["id"] for grant in (taken if verb.startswith("RE") else wallet)] or [1]
        options = {"FOR": rng.choice([HOUR // 4, 5 * HOUR])} if verb == "HOLD" else {}
        return f"COUPON.{verb}", ["u", rng.choice("ab")], options | {"GRANTS": rng.choices(ids, k=rng.randint(1, 3))}

    def top_up(self):
        """With a coupon that no limit stops."""
        if "bulk" not in self.model.coupons:
            options = {"STOCK": 10**6, "AMOUNT": 5, "PERUSER": 10**6, "VALID": 40 * HOUR, "KEEP": 9 * HOUR}
            return "COUPON.DEFINE", ["bulk"], options
        return "COUPON.GIVE", ["bulk"], {"USERS": ["u"] * 20}

    def next(self):
        rng, now = self.rng, self.model.now
        is_short = len(self.model.wallet("u")) < LONG + 20
        return rng.choices(*zip(
            (self.claim, 50),
            (self.checkout, 25),
            (self.put, 6),
            (lambda: ("COUPON.EXPIRE", [rng.choice(self.lasting), now + rng.choice([0, 9 * HOUR])], {}), 0.3),
            (self.top_up, 15 if is_short else 0),
            (lambda: ("COUPON.GIVE", [rng.choice(self.lasting)], {"USERS": ["u"] * 10}), 1),
            (lambda: self.define(rng.choice(self.lasting)), 6),
            (lambda: self.define(rng.choice(self.passing)), 2),
            (lambda: ("COUPON.DROP", [rng.choice(self.passing)], {}), 2),
            (lambda: ("CLOCK.SET", [now + rng.choice([1, HOUR // 7, HOUR // 7, HOUR, 3 * HOUR])], {}), 10),
        ))[0]()


def test_a_long_wallet_agrees_with_the_model_through_rollbacks_and_restarts_and_on_a_follower(node, rng):
    flags = "--clock", "manual", "--events", 100
    leader = node("a", "--memory", "16M", *flags)
    follower = node("b", "--follow", leader.address, *flags).await_following(leader)
    model, client = Coupons(), leader.binary()
    traffic = Hoarding(rng, model)
    too_much = [define("filler"), scope(names("s" * 400, 9000), name="filler")]
    outcomes = collections.Counter()
    for step in range(4000):
        command = traffic.next()
        reply = plain(client(*words_of(*command)))
        assert (word_of(reply) or reply) == model.run(*command), (step, command)
        outcomes[command[0], word_of(reply)] += len(model.wallet("u")) >= LONG
        if step % 100 == 50:
            undone = [words_of(*traffic.next()) for _ in range(rng.choice([2, 40]))]
            assert word_of(client.pipeline([("MULTI",), *undone, *too_much, ("EXEC",)])[-1]) in ("OOM", "TOO_LARGE")
        if step % 100 == 99:
            assert plain(client("COUPON.WALLET", "u", "STATE", "all")) == model.wallet_("u", "all")
        if command[0] == "CLOCK.SET":
            assert client("EVENTS.INFO", "coupon")["newest"] == len(model.events), step
        if step % 1100 == 1099:
            follower.await_following(leader)
            leader.restart(clean=rng.random() < 0.3)
            client = leader.binary()
    assert all(outcomes["COUPON.CLAIM", word] > 20 for word in (None, "USER_LIMIT", "USER_DAY_LIMIT")), outcomes
    assert outcomes["COUPON.DROP", None] > 0
    expect_same_data(leader, follower)


def test_a_full_wallet_has_room_again_when_grants_leave_or_change_owner(start):
    def outcomes(name, count):
        return [row["status"] for row in client("COUPON.GIVE", name, "USERS", *["u"] * count)]

    client = start("--clock", "manual", "--ack", "memory").binary()
    accepted(client.pipeline([command for name in "abcd" for command in
                              (define(name, "PERUSER", 10**6, "KEEP", "0s"), scope(["s"], name=name))]))
    give(client, "a", ["u"] * 99990)
    assert outcomes("b", 30) == ["ok"] * 10 + ["TOO_LARGE"] * 20
    accepted(client.pipeline([("COUPON.USE", "u", "o", "GRANTS", 5, 50000, 50001, 99990), ("CLOCK.SET", 1)]))
    assert outcomes("b", 30) == ["ok"] * 3 + ["TOO_LARGE"] * 27, "the claim counts take one place"
    accepted(client.pipeline([("COUPON.OWNER", "b", "other"), ("COUPON.OWNER", "d", "other")]))
    assert outcomes("b", 30) == ["ok"] * 30
    assert outcomes("c", 30) == ["ok"] * 13 + ["TOO_LARGE"] * 17
    assert [row["status"] for row in client("COUPON.PAGE", "s", "u")] == ["TOO_LARGE", "ok"] * 2
    accepted(client.pipeline([("COUPON.USE", "u", "o", "GRANTS", 6, 7), ("CLOCK.SET", 2)]))
    assert outcomes("c", 3) == ["ok", "ok", "TOO_LARGE"]


def lasting(name, *options):
    return define(name, "PERUSER", 10**9, "KEEP", "1h", *options)


def with_ids(count):
    claims = [("COUPON.CLAIM", "c", "u", "ID", request) for request in names("r", count)]
    return [lasting("c", "VALID", "1h"), ("MULTI",), *claims, ("EXEC",)]


def each_at_its_own_time(count):
    return [lasting("c", "VALID", "1h"),
            *[command for time in range(count) for command in (("CLOCK.SET", time), ("COUPON.CLAIM", "c", "u"))]]


def used_one_by_one(count):
    return [lasting("c"), ("COUPON.GIVE", "c", "USERS", *["u"] * count),
            *[("COUPON.USE", "u", "o", "GRANTS", grant) for grant in range(count, 0, -1)]]


def of_many_coupons(count):
    coupons = names("c", count // 2)
    return [*[define(name, "PERUSER", 2, "VALID", "1h", "KEEP", "1h") for name in coupons],
            *[("COUPON.CLAIM", name, "u") for name in coupons * 2], ("CLOCK.SET", 2 * HOUR),
            ("MULTI",), *[("COUPON.DROP", name) for name in coupons[count // 4:]], ("EXEC",)]


def behind_others_that_stay(count):
    """Each grant fills a part of the packed list."""
    return [lasting("stays"), lasting("c", "VALID", "1h"),
            *[("COUPON.CLAIM", name, "u", "ID", request)
              for name in ("stays", "c") for request in names("r" * 500, count // 2)]]


@needs_valgrind
@pytest.mark.parametrize("fill",
                         [used_one_by_one,
                          *first_is_quick(each_at_its_own_time, with_ids, of_many_coupons, behind_others_that_stay)])
def test_four_times_the_grants_cost_four_times_the_work_to_fill_expire_and_replay(start, directory, fill):
    def work(count):
        server = start("--clock", "manual", "--ack", "memory", "--memory", "64M", "--io", "epoll",
                       kind=CountedServer, name=f"data{count}")
        client, commands = server.binary(), [*fill(count), ("CLOCK.SET", 3 * HOUR)]
        for first in range(0, len(commands), 500):
            accepted(client.pipeline(commands[first:first + 500]))
        assert all(grant["expires"] is None for grant in client("COUPON.WALLET", "u", "STATE", "all"))
        log, replay = directory / f"log{count}", directory / f"log{count}.count"
        assert hotshelf("backup", "--dir", server.dir, "--to", log).returncode == 0
        server.stop()
        subprocess.run([*counted(replay), PROGRAM, "check", "--dir", log, "--memory", "64M"], check=True)
        return instructions(server.dir.with_suffix(".count")), instructions(replay)

    for small, large in zip(work(1500), work(6000)):
        assert large < 5 * small


def cart(lines):
    return [word for line in range(lines) for word in (f"p{line}", 100 + line % 7)]


def test_the_server_refuses_a_huge_quote_and_an_attached_process_answers_it(server):
    client, attached = server.binary(), server.attached()
    accepted(client.pipeline([lasting("c"), scope(["s"]), lasting("elsewhere"), scope(["t"], name="elsewhere")]))
    give(client, "elsewhere", ["u"] * 5001)
    give(client, "c", ["u"] * 500)
    assert len(accepted(client("COUPON.QUOTE", "u", "s", "LINES", *cart(100)))) == 500
    for store, lines, limit, grants in ("s", 101, 50000, 500), ("t", 1, 5000, 5001):
        refusal = client("COUPON.QUOTE", "u", store, "LINES", *cart(lines))
        assert isinstance(refusal, Refusal) and refusal.word == "TOO_LARGE" and f"limit of {limit};" in refusal.message
        assert len(attached("COUPON.QUOTE", "u", store, "LINES", *cart(lines))) == grants
    accepted(client("COUPON.USE", "u", "o", "GRANTS", 1))
    assert len(client("COUPON.QUOTE", "u", "t", "LINES", *cart(10))) == 5000


def test_the_server_refuses_a_huge_for_and_an_attached_process_answers_it(server):
    client = server.binary()
    accepted(client.pipeline([command for name in names("c", 100) for command in
                              (define(name), scope(["s"], ["other"], name))]))
    assert client("COUPON.FOR", "s", "PRODUCTS", *names("p", 1000)) == [[]] * 1000
    refusal = client("COUPON.FOR", "s", "PRODUCTS", *names("p", 1001))
    assert word_of(refusal) == "TOO_LARGE" and "limit of 100000;" in refusal.message
    assert server.attached()("COUPON.FOR", "s", "PRODUCTS", *names("p", 1001)) == [[]] * 1001


@pytest.mark.heavy
def test_the_server_refuses_the_page_of_a_huge_store_and_an_attached_process_answers_it(server):
    client, coupons = server.binary(), names("c", 100001)
    for first in range(0, 100000, 2000):
        accepted(client.pipeline([command for name in coupons[first:first + 2000]
                                  for command in (define(name), scope(["s"], name=name))]))
    page = ("COUPON.PAGE", "s", "u", "TYPE", "shipping")
    assert client(*page) == []
    accepted(client.pipeline([define(coupons[-1]), scope(["s"], name=coupons[-1])]))
    assert word_of(client(*page)) == "TOO_LARGE" and "limit of 100000;" in client(*page).message
    assert server.attached()(*page) == []


def test_a_discount_is_split_over_a_long_cart_by_largest_remainder(server, rng):
    client = server.binary()
    for name in names("c", 150):
        most = rng.choice([2, 10, 10**4, 10**15])
        weights = [1 + rng.randrange(most), *(rng.randrange(most) for _ in range(rng.choice([1, 9, 300])))]
        discount = rng.randint(1, sum(weights))
        replies = client.pipeline([("COUPON.DEFINE", name, "STOCK", 1, "AMOUNT", discount), scope(["s"], name=name),
                                   ("COUPON.CLAIM", name, name),
                                   ("COUPON.QUOTE", name, "s", "LINES", *[w for each in weights for w in ("p", each)])])
        assert replies[-1][0]["shares"] == shares_of(discount, weights)
