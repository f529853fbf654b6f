"""Many shoppers at once, who lose replies and retry, while the clock jumps and the server is killed."""
import collections
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from binary_client import BinaryClient, Refusal
from clients import RespClient
from servers import eventually

pytestmark = pytest.mark.heavy

HOUR = 3600000
DAY = 24 * HOUR
ZONE_OFFSET = 8 * HOUR
SHOPPERS, ROUNDS, USERS = 8, 30, 12
COUPONS = {
    "flash": {"STOCK": 25, "PERUSER": 3, "AMOUNT": 500},
    "daily": {"STOCK": 10**6, "PERUSER": 10**6, "PERDAY": 1, "DAYSTOCK": 9, "PERCENT": "33.33", "VALID": "30h"},
    "once": {"STOCK": 10**6, "PERUSER": 2, "AMOUNT": 77, "ONREFUND": "keep"},
    "plenty": {"STOCK": 10**6, "PERUSER": 10**6, "PERCENT": "7", "CAP": 150, "VALID": "20h"},
}


class Shopper:
    def __init__(self, port, seed, name):
        self.port, self.rng, self.name = port, random.Random(seed), name
        self.client, self.numbers = None, itertools.count()
        self.granted = {}  # request ID: (user, coupon, grant id)
        self.spent = set()  # (grant id, order) of each acknowledged use that no refund was sent for
        self.refusals = collections.Counter()
        self.trips = self.quotes = 0

    def drop_connection(self):
        if self.client:
            self.client.close()
        self.client = None

    def ask(self, *command):
        """Retries until there is a reply. Some are thrown away unread."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                self.client = self.client or self.rng.choice([BinaryClient, RespClient])(self.port)
                self.client.send(command)
                if self.rng.random() < 0.95:
                    reply = self.client.receive()
                    if not isinstance(reply, Refusal):
                        return reply
                    self.refusals[reply.word] += 1
                    if reply.word != "TRYAGAIN":
                        return None
            except OSError:
                time.sleep(0.01)
            self.drop_connection()
        raise AssertionError(f"no reply to {command}")

    def claim(self, user):
        coupon, request = self.rng.choice(list(COUPONS)), f"{self.name}-{next(self.numbers)}"
        if self.rng.random() < 0.8:
            grant = self.ask("COUPON.CLAIM", coupon, user, "ID", request)
            self.granted[request] = user, coupon, grant and grant["id"]
        else:
            (given,) = self.ask("COUPON.GIVE", coupon, "ID", request, "USERS", user)
            self.granted[request] = user, coupon, given["grant"]

    def check_out(self, user):
        rng, order = self.rng, f"{self.name}-{next(self.numbers)}"
        cart = [rng.randrange(900) for _ in range(rng.randint(1, 5))]
        quotes = self.ask(
            "COUPON.QUOTE", user, "s", "LINES", *[word for line in enumerate(cart) for word in (f"p{line[0]}", line[1])]
        )
        for quote in quotes:
            assert sum(quote["shares"]) == quote["discount"] and all(
                0 <= a <= b for a, b in zip(quote["shares"], cart, strict=True)
            )
        self.quotes += len(quotes)
        ids = [quote["grant"] for quote in quotes[:rng.randint(1, 2)]]
        if not ids or rng.random() < 0.5 and not self.ask("COUPON.HOLD", user, order, "FOR", "2h", "GRANTS", *ids):
            return
        if rng.random() < 0.3:
            if rng.random() < 0.5:
                self.ask("COUPON.RELEASE", user, order, "GRANTS", *ids)
        elif self.ask("COUPON.USE", user, order, "GRANTS", *ids):
            self.ask("COUPON.RELEASE", user, order, "GRANTS", *ids)  # a timeout that comes late
            if rng.random() < 0.4:
                self.ask("COUPON.REFUND", user, order, "GRANTS", *ids)
                self.ask("COUPON.USE", user, order, "GRANTS", *ids)  # and a retry that does
            else:
                self.spent.update((id, order) for id in ids)

    def shop(self, closing):
        while not closing.is_set():
            user = f"u{min(self.rng.randrange(USERS), self.rng.randrange(USERS))}"
            self.rng.choice([self.claim, self.check_out])(user)
            self.trips += 1
        self.drop_connection()


def wallets_at_one_instant(client):
    commands = [("COUPON.WALLET", f"u{user}", "STATE", "all") for user in range(USERS)]
    *wallets, coupons = client.pipeline([("MULTI",), *commands, ("COUPON.LIST",), ("EXEC",)])[-1]
    grants = [grant for wallet in wallets for grant in wallet]
    for coupon in coupons:
        limits = collections.defaultdict(lambda: 10**9, COUPONS[coupon["coupon"]])
        own = [grant for grant in grants if grant["coupon"] == coupon["coupon"]]
        states = collections.Counter(grant["state"] for grant in own)
        assert (coupon["issued"], coupon["held"], coupon["used"]) == (len(own), states["held"], states["used"])
        assert coupon["issued"] <= limits["STOCK"] == coupon["issued"] + coupon["left"]
        claims = [(grant["user"], (grant["claimed"] + ZONE_OFFSET) // DAY) for grant in own]
        for limit, part in ("PERUSER", slice(1)), ("DAYSTOCK", slice(1, 2)), ("PERDAY", slice(2)):
            assert max(collections.Counter(claim[part] for claim in claims).values(), default=0) <= limits[limit]
    return {grant["id"]: grant for grant in grants}


def check_history(events, grants):
    """No grant is taken by an order while another has it, nor again by one that refunded it."""
    takers, refunds, last = {}, set(), {}
    for event in events:
        record, kind = event["record"], event["type"].removeprefix("coupon.")
        if kind in ("held", "used"):
            assert takers.setdefault(record["id"], record["order"]) == record["order"]
            assert (record["id"], record["order"]) not in refunds and last[record["id"]] in ("ready", "held")
        if kind in ("released", "refunded"):
            assert takers.pop(record["id"]) == record["order"]
            assert last[record["id"]] == {"released": "held", "refunded": "used"}[kind]
        if kind == "refunded":
            refunds.add((record["id"], record["order"]))
        if kind != "sold_out":
            last[record["id"]] = record["state"]
    assert last == {id: grant["state"] for id, grant in grants.items()}


def test_no_stock_is_oversold_and_no_grant_serves_two_orders(start, rng):
    server = start("--clock", "manual")
    for name, options in COUPONS.items():
        assert server.resp().pipeline([
            ("COUPON.DEFINE", name, "ZONE", "Asia/Shanghai", "KEEP", "999d", *itertools.chain(*options.items())),
            ("COUPON.SCOPE", name, "STORES", "ALL", "PRODUCTS", 3, "p0", "p2", "p3")]) == ["OK"] * 2
    shoppers = [Shopper(server.port, rng.random(), f"s{number}") for number in range(SHOPPERS)]
    closing, now = threading.Event(), 0
    with ThreadPoolExecutor(SHOPPERS) as pool:
        trips = [pool.submit(shopper.shop, closing) for shopper in shoppers]
        try:
            for _ in range(ROUNDS):
                wanted = sum(shopper.trips for shopper in shoppers) + 150
                eventually(
                    lambda wanted=wanted: (
                        sum(shopper.trips for shopper in shoppers) > wanted or any(t.done() for t in trips)
                    )
                )
                if rng.random() < 0.5:
                    server.restart()
                client = server.resp()
                now += rng.choice([1, HOUR, 3 * HOUR, 11 * HOUR, DAY])
                assert client("CLOCK.SET", now) == "OK"
                wallets_at_one_instant(client)
        finally:
            closing.set()
        for trip in trips:
            trip.result()

    server.restart()
    client = server.resp()
    grants = wallets_at_one_instant(client)
    granted = [claim for shopper in shoppers for claim in shopper.granted.values() if claim[2]]
    assert len(set(granted)) == len(granted) and set(granted) <= {
        (g["user"], g["coupon"], id) for id, g in grants.items()
    }
    # A try whose reply was lost may be run after its retry was refused. It is still one grant for one ID.
    late = [client("COUPON.CLAIM", coupon, user, "ID", request) for shopper in shoppers
            for request, (user, coupon, id) in shopper.granted.items() if not id]
    assert {id for _, _, id in granted} | {grant["id"] for grant in late if isinstance(grant, dict)} >= grants.keys()
    assert all(grants[id]["order"] == order for shopper in shoppers for id, order in shopper.spent)
    check_history(client("EVENTS.READ", "coupon", "COUNT", 10**6), wallets_at_one_instant(client))

    refusals = sum((shopper.refusals for shopper in shoppers), collections.Counter())
    assert refusals.keys() >= {"SOLD_OUT", "USER_LIMIT", "USER_DAY_LIMIT", "REFUNDED", "USED"}
    assert refusals.keys() <= {"SOLD_OUT", "DAY_SOLD_OUT", "USER_LIMIT", "USER_DAY_LIMIT", "REFUNDED", "USED", "HELD",
                               "EXPIRED", "TRYAGAIN"}
    assert all(shopper.quotes and shopper.spent for shopper in shoppers)
