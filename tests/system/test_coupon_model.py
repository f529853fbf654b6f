import collections

import pytest
from binary_client import Refusal
from clients import plain
from coupon_model import Coupons
from marks import first_is_quick

HOUR = 3600000
DAY = 24 * HOUR
TYPES = ["store", "shipping", "redpacket", "product"]
STORES = ["s", "t", "store-" * 20]
PRODUCTS = ["p", "q", "r", "product-" * 20]
ORDERS = ["o1", "o2", "order-" * 20]
STACKS = ["a", "b", "store", "stack-" * 20]
FOREIGN_IDS = [2**47 + 5, 2**48 - 2, 7 * 10**18, 2**63 - 2, 2**63 - 1]
DURATIONS = {"VALID", "KEEP", "FOR"}


class Traffic:
    """Random commands, each as its name, arguments and options."""

    def __init__(self, rng, model, coupons, users):
        self.rng, self.model = rng, model
        self.coupons = [["c", "same-start-", "long" * 20][number % 3] + str(number) for number in range(coupons)]
        self.users = [f"u{number}" for number in range(users)]

    def some(self, chance, **options):
        return {name: self.rng.choice(values) for name, values in options.items() if self.rng.random() < chance}

    def few(self, values, fewest=1):
        return self.rng.choices(values, k=self.rng.randint(fewest, 3))

    def define(self, name):
        rng, now = self.rng, self.model.now
        worth = rng.choice([self.some(1, AMOUNT=[0, 7, 500]),
                            self.some(1, PERCENT=["0.5", "33.33", "100"]) | self.some(0.5, CAP=[0, 90])])
        worth |= self.some(0.5, MINSPEND=[0, 300], TYPE=TYPES, ZONE=["Asia/Kolkata", "America/New_York"])
        known = self.model.coupons.get(name)
        if known and rng.random() < 0.9:
            worth = {key: value for key in ["AMOUNT", "PERCENT", "CAP", "MINSPEND", "TYPE", "ZONE"]
                     if (value := known.terms[key.lower()]) is not None}
        issued = len(known.claims) if known else 0
        return (
            "COUPON.DEFINE",
            [name],
            (
                worth
                | self.some(1, STOCK=[issued + more for more in (0, 2, 9, 99, 99)])
                | self.some(
                    0.8, PERUSER=[2, 99, 999], KEEP=[1, HOUR, 5 * HOUR, 40 * HOUR], VALID=[HOUR, 9 * HOUR, 30 * HOUR]
                )
                | self.some(
                    0.3,
                    PERDAY=[1, 2],
                    DAYSTOCK=[1, 4],
                    START=[now, now + HOUR],
                    END=[now + 2 * HOUR, now + 99 * HOUR],
                    ONREFUND=["restore", "keep"],
                    PRIORITY=[-1, 1, 70000],
                    DATA=["", "x" * 300],
                    AUDIENCE=["public", "public", "push"],
                )
                | self.some(0.5, STACK=STACKS)
            ),
        )

    def scope(self, name):
        rng = self.rng
        padding = [f"other-{number}" for number in range(rng.choice([0, 0, 0, 300]))]
        options = {"STORES": rng.choice([None, self.few(STORES, 0) + padding, self.few(STORES) + padding])}
        return "COUPON.SCOPE", [name], options | self.some(0.6, PRODUCTS=[self.few(PRODUCTS, 0)])

    def checkout(self, verb, user, **options):
        rng = self.rng
        wallet = self.model.wallet(user)
        ids = [grant["id"] for grant in wallet if grant["state"] != "expired" or rng.random() < 0.1][-4:]
        ids += [self.model.last_id] * (not ids or rng.random() < 0.05)
        grants = rng.choices(ids, k=rng.choice([1, 1, 1, 2, 3]))
        grants = grants if rng.random() < 0.1 else list(dict.fromkeys(grants))
        return verb, [user] + [rng.choice(ORDERS)] * (verb != "COUPON.REVOKE"), options | {"GRANTS": grants}

    def put(self, name, user, request):
        """An id may be below those of older grants, and the times may lie on either side of midnight."""
        rng, model, now = self.rng, self.model, self.model.now
        coupon = model.coupons.get(name)
        is_in_use = any(grant["coupon"] == name for grant in model.grants.values())
        if coupon and not is_in_use and (coupon.terms["end"] or now) < now - 80 * DAY:
            return "COUPON.INFO", [name], {}  # the model does not know at which midnight it retires and loses its scope
        claimed, ended = sorted(max(0, now - rng.choice([0, 1, HOUR, 7 * HOUR, 20 * HOUR, 9 * DAY])) for _ in range(2))
        state = rng.choice(["ready", "ready", "ready", "held", "used", "used", "expired", "revoked"])
        ids = [model.last_id + 3, rng.randrange(2**50, 2**63), rng.randrange(2**50, 2**63), *rng.sample(FOREIGN_IDS, 1)]
        options = self.some(0.9, GRANT=ids + [grant["id"] for grant in model.wallet(user)[:1]]) | {"STATE": state}
        options |= self.some(0.8, CLAIMED=[claimed]) | self.some(0.6, EXPIRES=["-", ended, now + 3 * HOUR])
        if state == "held":
            options |= {"ORDER": rng.choice(ORDERS), "UNTIL": now + HOUR}
        elif state != "ready":
            options |= self.some(0.7, ENDED=[ended], **{"ORDER": ORDERS} if state == "used" else {})
        return "COUPON.PUT", [name, user], options | request

    def expire(self, name):
        now = self.model.now
        return "COUPON.EXPIRE", [name, max(0, now + self.rng.choice([-99 * DAY, 0, 1, HOUR, 30 * HOUR, 30 * HOUR]))], {}

    def cart(self, verb, user, store, lines):
        options = self.some(0.7, SHIPPING=[0, 5, 600]) | self.some(0.4, ORDER=ORDERS)
        if verb == "COUPON.PRICE" and self.rng.random() < 0.2:
            ids = [grant["id"] for grant in self.model.wallet(user)]
            options["USING"] = self.rng.sample(ids, len(ids) // 2) + [self.model.last_id] * (self.rng.random() < 0.1)
        return verb, [user, store], options | {"LINES": lines}

    def last_seen(self, user):
        ids = [grant["id"] for grant in self.model.wallet(user)]
        return self.rng.choice([0, *ids])

    def rule(self, name):
        pair = [self.rng.choice([*names, "*"]) for names in (STORES, PRODUCTS)]
        return self.rng.choice(["COUPON.EXCLUDE", "COUPON.INCLUDE"]), [name, *pair], {}

    def next(self):
        rng, now = self.rng, self.model.now
        name, user, store = rng.choice(self.coupons), rng.choice(self.users), rng.choice(STORES)
        request = self.some(0.4, ID=[f"r{number}" * (1 + number) for number in range(12)])
        lines = [word for product in self.few(PRODUCTS) for word in (product, rng.choice([0, 1, 100, 199, 333]))]
        return rng.choices(
            *zip(
                (lambda: self.define(name), 6),
                (lambda: self.scope(name), 4),
                (lambda: self.rule(name), 8),
                (lambda: ("COUPON.CLAIM", [name, user], request), 18),
                (lambda: ("COUPON.GIVE", [name], request | {"USERS": self.few(self.users)}), 5),
                (lambda: ("COUPON.PAGE", [store, user], self.some(0.2, TYPE=TYPES)), 8),
                (lambda: ("COUPON.FOR", [store], {"PRODUCTS": self.few(PRODUCTS)}), 4),
                (
                    lambda: (
                        "COUPON.WALLET",
                        [user],
                        self.some(
                            0.4,
                            STATE=["ready", "held", "used", "expired", "revoked", "all"],
                            AFTER=[self.last_seen(user)],
                            LIMIT=[0, 2],
                        ),
                    ),
                    5,
                ),
                (lambda: self.cart("COUPON.QUOTE", user, store, lines), 6),
                (lambda: self.cart("COUPON.PRICE", user, store, lines), 8),
                (lambda: self.put(name, user, request), 7),
                (lambda: self.checkout("COUPON.REVOKE", user), 1.5),
                (lambda: self.expire(name), 1.5),
                (lambda: ("COUPON.BLOCK", [user], self.some(0.8, FOR=[1, HOUR])), 0.2),
                (lambda: ("COUPON.UNBLOCK", [user], {}), 1),
                (lambda: self.checkout("COUPON.HOLD", user, **self.some(0.8, FOR=[HOUR, 20 * HOUR])), 7),
                (lambda: self.checkout("COUPON.USE", user), 7),
                (lambda: self.checkout("COUPON.RELEASE", user), 5),
                (lambda: self.checkout("COUPON.REFUND", user), 9),
                (lambda: ("COUPON.STOCK", [name, rng.choice([3, 500, 500])], {}), 0.3),
                (lambda: ("COUPON.PAUSE", [name], self.some(0.7, ALL=[True])), 1),
                (lambda: ("COUPON.RESUME", [name], {}), 4),
                (lambda: ("COUPON.DROP", [name], {}), 2),
                (lambda: ("COUPON.INFO", [name], {}), 2),
                (lambda: ("CLOCK.SET", [now + rng.choice([45, 88, 90, 95]) * DAY], {}), 0.3),
                (
                    lambda: (
                        "CLOCK.SET",
                        [now + rng.choice([0, 1, HOUR - 1, HOUR, HOUR, 4 * HOUR, 4 * HOUR, 45 * HOUR])],
                        {},
                    ),
                    2.5,
                ),
            )
        )[0]()


def words_of(command, args, options):
    words = [command, *args]
    for name, value in options.items():
        if command == "COUPON.SCOPE" or name == "USING":
            value = ["ALL"] if value is None else [len(value), *value]
        words += [name] if value is True else [name, *value] if isinstance(value, list) else [
            name, f"{value}ms" if name in DURATIONS else value]
    return words


def by_subject(events):
    """Deadlines that one move of the clock passes are in no order between grants."""
    return sorted(events, key=lambda event: (event["time"], str([event["record"].get(key) for key in ("user", "id")])))


def without_ids(events):
    return [{key: event[key] for key in ("type", "time", "record")} for event in events]


def expect_exact_money(command, reply):
    """These hold whatever the model says."""
    verb, _, options = command
    if verb not in ("COUPON.QUOTE", "COUPON.PRICE") or isinstance(reply, Refusal):
        return
    prices, fee = options["LINES"][1::2], options.get("SHIPPING", 0)
    for rows in [reply["grants"]] if verb == "COUPON.PRICE" else [[row] for row in reply]:
        assert all(min(row["shares"]) >= 0 and sum(row["shares"]) in (0, row["discount"]) for row in rows)
        assert all(sum(row["shares"][line] for row in rows) <= price for line, price in enumerate(prices))
        assert sum(row["discount"] for row in rows if not any(row["shares"])) <= fee
    if verb == "COUPON.PRICE":
        assert reply["discount"] == sum(row["discount"] for row in reply["grants"]) <= sum(prices) + fee


def run_behind_an_expiry(client, traffic, command):
    """No task runs inside an EXEC, so the commands after the first meet wallets that it has not reached."""
    name, commands, wanted = command[1][0], [], []
    while len(commands) < 12 and sum(each[0] == "COUPON.EXPIRE" for each in commands) < 7:
        if command[0] not in ("CLOCK.SET", "COUPON.DROP"):
            commands.append(command)
            wanted.append(traffic.model.run(*command))
        command = traffic.expire(name) if traffic.rng.random() < 0.15 else traffic.next()
    replies = client.pipeline([("MULTI",), *(words_of(*each) for each in commands), ("EXEC",),
                               ("CLOCK.SET", traffic.model.now)])[-2]
    for command, reply, value in zip(commands, plain(replies), wanted, strict=True):
        assert (reply.word if isinstance(reply, Refusal) else reply) == value, command


@pytest.mark.parametrize("coupons, users", first_is_quick((5, 3), (14, 1)))
def test_coupons_agree_with_a_plain_model(start, rng, coupons, users):
    server = start("--clock", "manual")
    model = Coupons()
    traffic = Traffic(rng, model, coupons, users)
    clients = [server.binary(), server.resp(), server.attached()]
    outcomes = collections.Counter()
    for step in range(9000):
        command = traffic.next()
        if command[0] == "COUPON.EXPIRE":
            run_behind_an_expiry(clients[0], traffic, command)
            command = traffic.cart("COUPON.PRICE", traffic.users[0], "s", ["p", 500])
        reply = plain(rng.choice(clients)(*words_of(*command)))
        expect_exact_money(command, reply)
        assert (reply.word if isinstance(reply, Refusal) else reply) == model.run(*command), (step, command)
        if command[0] == "COUPON.PAGE":
            assert {row["coupon"]: row["status"] for row in rng.choice(clients)("COUPON.STATUSES")} == {
                name: "NOPERM" if coupon.terms["audience"] == "push" else coupon.limit("new", model.now)
                for name, coupon in model.coupons.items()}, step
        outcomes[reply.word if isinstance(reply, Refusal) else "OK"] += 1
        outcomes["retired"] += isinstance(reply, Refusal) and "cannot be given a later END" in reply.message
        if step % 1000 != 999:
            continue

        events = plain(clients[0]("EVENTS.READ", "coupon", "COUNT", 10**6))
        assert by_subject(without_ids(events)) == by_subject(model.events)
        rng.choice([server.kill, server.stop])()
        server.check()
        server.start()
        clients[:2] = server.binary(), server.resp()
        assert plain(clients[0]("EVENTS.READ", "coupon", "COUNT", 10**6)) == events
        assert plain(rng.choice(clients)("COUPON.LIST")) == model.list_()

    assert outcomes.keys() >= {"OK", "INVALID", "NOT_FOUND", "CONFLICT", "PAUSED", "NOT_STARTED", "ENDED", "USER_LIMIT",
                               "USER_DAY_LIMIT", "SOLD_OUT", "HELD", "USED", "EXPIRED", "REFUNDED",
                               "REVOKED", "BLOCKED", "NOPERM"}
    assert outcomes["retired"] > 0
    assert len({event["type"] for event in model.events}) == 9


def test_rules_in_any_order_agree_with_the_model(start, rng):
    server = start("--clock", "manual", "--ack", "memory")
    model, client = Coupons(), server.binary()
    traffic = Traffic(rng, model, 1, 1)
    commands = [("COUPON.DEFINE", ["c"], {"STOCK": 9, "AMOUNT": 100}), ("COUPON.CLAIM", ["c", "u"], {})]
    for step in range(1500):
        commands += [traffic.scope("c") if rng.random() < 0.12 else traffic.rule("c")]
        for store in [*STORES, "unnamed"]:
            commands += [("COUPON.PAGE", [store, "u"], {}),
                         ("COUPON.FOR", [store], {"PRODUCTS": [*PRODUCTS, "unnamed"]}),
                         ("COUPON.QUOTE", ["u", store], {"LINES": ["p", 1, "q", 2, "r", 4, "unnamed", 8]})]
        replies = plain(client.pipeline([words_of(*command) for command in commands]))
        assert replies == [model.run(*command) for command in commands], (step, vars(model.coupons["c"]))
        commands = []
        if step % 300 == 299:
            server.restart(clean=True)
            client = server.binary()


def test_large_carts_and_sums_are_priced_as_the_model_has_them(start, rng):
    client, model = start("--clock", "manual", "--ack", "memory").binary(), Coupons()
    products, reasons = [f"p{number}" for number in range(9)], set()
    for round in range(60):
        most, user, commands = rng.choice([9, 10**4, 10**15]), f"u{round}", []
        for name in (f"c{round}-{number}" for number in range(rng.choice([3, 25]))):
            worth = rng.choice([{"AMOUNT": rng.randrange(most * 9)}, {"PERCENT": f"{rng.randint(1, 9999) / 100:.2f}"}])
            terms = {"STOCK": 9, "PERUSER": 9, "TYPE": rng.choice(TYPES), "VALID": rng.choice([HOUR, DAY])} | worth
            terms |= rng.choice([{}, {"STACK": f"g{rng.randrange(12)}"}, {"STACK": name, "MINSPEND": most * 2}])
            commands += [("COUPON.DEFINE", [name], terms),
                         ("COUPON.SCOPE", [name], {"STORES": None,
                                                   "PRODUCTS": rng.sample(products, rng.randint(1, 9))}),
                         ("COUPON.GIVE", [name], {"USERS": [user] * rng.randint(1, 2)})]
        commands += [("COUPON.PAUSE", [name], {"ALL": True})]
        for count in 1, 4, 64, 65, 130:
            lines = [word for _ in range(count) for word in (rng.choice(products), rng.randrange(most))]
            commands += [("COUPON.PRICE", [user, "s"], {"SHIPPING": rng.randrange(most), "LINES": lines})]
        for command, reply in zip(commands, plain(client.pipeline([words_of(*each) for each in commands]))):
            assert reply == model.run(*command), command
            expect_exact_money(command, reply)
            reasons |= {row["why"] for row in reply["unused"]} if command[0] == "COUPON.PRICE" else set()
    assert reasons == {"paused", "scope", "minspend", "stack", "nothing_left"}
