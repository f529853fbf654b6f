"""Coupons as the reference describes them, with no thought for speed. A refusal is its word."""
from datetime import datetime
from fractions import Fraction
from math import floor, inf
from zoneinfo import ZoneInfo

DAY = 86400000
DEFAULTS = dict.fromkeys(
    ["amount", "percent", "cap", "minspend", "data", "perday", "daystock", "start", "end", "valid", "stack"]
) | {"type": "store", "peruser": 1, "zone": "UTC", "onrefund": "restore", "priority": 0, "keep": 30 * DAY,
     "audience": "public"}
OFFER = ["type", "amount", "percent", "cap", "minspend", "data"]
GRANT = ["id", "coupon", "user", "state", "claimed", "expires", "order", "ended"]
ENDINGS = ["used", "expired", "revoked"]


class Refused(Exception):
    pass


def pick(fields, keys):
    return {key: fields[key] for key in keys}


def or_never(value):
    return inf if value is None else value


def shares_of(discount, weights):
    exact = [Fraction(discount * weight, sum(weights)) for weight in weights]
    lucky = sorted(range(len(exact)), key=lambda line: -(exact[line] % 1))[:discount - sum(map(floor, exact))]
    return [floor(share) + (line in lucky) for line, share in enumerate(exact)]


def discount_on(terms, base):
    worth = floor(Fraction(terms["percent"]) * base / 100 + Fraction(1, 2)) if terms["percent"] else terms["amount"]
    return min(worth, or_never(terms["cap"]), base)


def age(grant):
    return grant["claimed"], grant["id"]


class Coupon:
    def __init__(self, name):
        self.name, self.terms = name, {}
        self.stock_is_set, self.pause = False, 0
        self.end_given, self.forgotten_until = None, -1
        self.claims = []  # each a user, a day and the grant, for ever
        self.stores, self.products, self.pairs = set(), set(), {}  # None is all

    def covers(self, store, product):
        by_rule = (self.stores is None or store in self.stores) and (self.products is None or product in self.products)
        wide = [self.pairs[pair] for pair in [(store, "*"), ("*", product)] if pair in self.pairs]
        return self.pairs.get((store, product), all(wide) if wide else self.pairs.get(("*", "*"), by_rule))

    def applies_in(self, store):
        products = [object(), *(self.products or ()), *(product for _, product in self.pairs if product != "*")]
        return any(self.covers(store, product) for product in products)

    def day(self, now):
        return datetime.fromtimestamp(now // 1000, ZoneInfo(self.terms["zone"])).date()

    def has_ended_for_good(self, now):
        if not self.claims or self.terms["end"] is None:
            return False
        return now // DAY - max(self.terms["end"], self.end_given) // DAY > 90

    def left(self):
        return self.terms["stock"] - len(self.claims)

    def limit(self, user, now):
        terms = self.terms
        today = [claimer for claimer, day, _ in self.claims if day == self.day(now)]
        return next(
            word
            for word, stops in [
                ("PAUSED", self.pause),
                ("NOT_STARTED", now < (terms["start"] or 0)),
                ("ENDED", now >= or_never(terms["end"])),
                ("USER_LIMIT", sum(claimer == user for claimer, _, _ in self.claims) >= terms["peruser"]),
                ("USER_DAY_LIMIT", today.count(user) >= or_never(terms["perday"])),
                ("SOLD_OUT", self.left() == 0),
                ("DAY_SOLD_OUT", len(today) >= or_never(terms["daystock"])),
                ("ok", True),
            ]
            if stops
        )

    def info(self):
        states = [grant["state"] for _, _, grant in self.claims]
        return self.terms | {
            "coupon": self.name,
            "issued": len(states),
            "left": self.left(),
            "held": states.count("held"),
            "used": states.count("used"),
            "paused": int(self.pause > 0),
            "all_paused": int(self.pause == 2),
            "owner": None,
        }


class Coupons:
    def __init__(self):
        self.now = self.last_id = 0
        self.coupons, self.grants, self.events = {}, {}, []  # a grant is under its user and id
        self.blocks = {}

    def run(self, command, args, options):
        try:
            reply = getattr(self, command.split(".")[1].lower() + "_")(
                *args, **{k.lower(): v for k, v in options.items()}
            )
        except Refused as refusal:
            return refusal.args[0]
        self.pass_time()
        return "OK" if reply is None else reply

    def announce(self, kind, record):
        self.events.append({"type": f"coupon.{kind}", "time": self.now, "record": record})

    def change(self, grant, kind, state, order, at):
        if state == "ready" and or_never(grant["expires"]) <= at:
            state = "expired"
        if kind != "expired":  # a checkout in the millisecond in which a KEEP of zero was raised counts as after it
            at = max(at, self.coupons[grant["coupon"]].forgotten_until + 1)
        grant.update(state=state, order=order, ended=at if state in ENDINGS else None)
        self.announce(kind, pick(grant, GRANT))
        if state not in ("held", "used"):
            grant["order"] = None
        if state == "expired" and kind != "expired":
            self.announce("expired", pick(grant, GRANT))

    def pass_time(self):
        for grant in list(self.grants.values()):
            if grant["state"] == "held" and grant["until"] <= self.now:
                self.change(grant, "released", "ready", grant["order"], grant["until"])
            if grant["state"] == "ready" and or_never(grant["expires"]) <= self.now:
                self.change(grant, "expired", "expired", None, grant["expires"])
            coupon = self.coupons[grant["coupon"]]
            gone_until = max(self.now - coupon.terms["keep"], coupon.forgotten_until)
            if grant["state"] in ENDINGS and grant["ended"] <= gone_until:
                del self.grants[grant["user"], grant["id"]]

    def set_(self, time):
        self.now = time

    def coupon(self, name):
        if name not in self.coupons:
            raise Refused("NOT_FOUND")
        return self.coupons[name]

    def wallet(self, user):
        return sorted((grant for grant in self.grants.values() if grant["user"] == user), key=age)

    def is_blocked(self, user):
        return self.now < self.blocks.get(user, 0)

    def block_(self, user, **options):
        self.blocks[user] = self.now + options.get("for", inf)

    def unblock_(self, user):
        self.blocks.pop(user, None)

    def define_(self, name, **options):
        coupon = self.coupons.get(name, Coupon(name))
        terms = DEFAULTS | pick(DEFAULTS | coupon.terms, ["keep"]) | options
        if coupon.stock_is_set:
            terms["stock"] = coupon.terms["stock"]
        promised = ["type", "amount", "percent", "cap", "minspend", "zone"]
        if (
            terms["stock"] < len(coupon.claims)
            or coupon.claims
            and pick(terms, promised) != pick(coupon.terms, promised)
            or coupon.has_ended_for_good(self.now)
            and or_never(terms["end"]) > coupon.terms["end"]
        ):
            raise Refused("CONFLICT")
        if not coupon.terms or terms["end"] != coupon.terms["end"] and not coupon.has_ended_for_good(self.now):
            coupon.end_given = self.now
        if coupon.claims and terms["keep"] > coupon.terms["keep"]:
            coupon.forgotten_until = max(coupon.forgotten_until, self.now - coupon.terms["keep"])
        coupon.terms, self.coupons[name] = terms, coupon

    def stock_(self, name, total):
        coupon = self.coupon(name)
        if total < len(coupon.claims):
            raise Refused("CONFLICT")
        coupon.terms["stock"], coupon.stock_is_set = total, True

    def pause_(self, name, all=False):
        self.coupon(name).pause = max(self.coupon(name).pause, 1 + all)

    def resume_(self, name):
        self.coupon(name).pause = 0

    def drop_(self, name):
        if self.coupon(name) and any(grant["coupon"] == name for grant in self.grants.values()):
            raise Refused("CONFLICT")
        del self.coupons[name]

    def info_(self, name):
        return self.coupon(name).info()

    def list_(self):
        return [self.coupons[name].info() for name in sorted(self.coupons)]

    def scope_(self, name, stores, products=None):
        coupon = self.coupon(name)
        coupon.stores, coupon.products, coupon.pairs = stores, products, {}

    def exclude_(self, name, *pair):
        self.coupon(name).pairs[pair] = False

    def include_(self, name, *pair):
        self.coupon(name).pairs[pair] = True

    def claim_(self, name, user, id=None, kind="claimed"):
        coupon = self.coupon(name)
        if kind == "claimed" and coupon.terms["audience"] == "push":
            raise Refused("NOPERM")
        if self.is_blocked(user):
            raise Refused("BLOCKED")
        for grant in self.wallet(user):
            if id and (grant["request"], grant["coupon"]) == (id, name):
                return pick(grant, GRANT)
        if (limit := coupon.limit(user, self.now)) != "ok":
            raise Refused(limit)
        self.last_id += 1
        valid = coupon.terms["valid"]
        grant = self.grants[user, self.last_id] = {
            "id": self.last_id, "coupon": name, "user": user, "claimed": self.now, "request": id, "refunds": set(),
            "expires": self.now + valid if valid else coupon.terms["end"]}
        coupon.claims.append((user, coupon.day(self.now), grant))
        self.change(grant, kind, "ready", None, self.now)
        if coupon.left() == 0:
            self.announce("sold_out", coupon.info())
        return pick(grant, GRANT)

    def give_(self, name, users, id=None):
        def give(user):
            try:
                return {"user": user, "status": "ok", "grant": self.claim_(name, user, id, "given")["id"]}
            except Refused as refusal:
                return {"user": user, "status": refusal.args[0], "grant": None}
        return self.coupon(name) and list(map(give, users))

    def put_(self, name, user, grant=None, state="ready", claimed=None, order=None, ended=None, id=None, **options):
        coupon = self.coupon(name)
        imported = [each for other in self.coupons.values() for owner, _, each in other.claims
                    if owner == user and each.get("is_imported")]
        if any(each["id"] == grant or id and (each["request"], each["coupon"]) == (id, name)
               for each in self.wallet(user) + imported):
            return 0
        if coupon.left() == 0:
            raise Refused("SOLD_OUT")
        self.last_id = self.last_id + 1 if grant is None else max(self.last_id, grant * (grant <= 2**47))
        claimed = next(time for time in (claimed, ended, self.now) if time is not None)
        valid = coupon.terms["valid"]
        expires = options.get("expires", claimed + valid if valid else coupon.terms["end"])
        expires = None if expires == "-" else expires
        if state == "ready" and or_never(expires) <= self.now:
            state = "expired"
        if state in ENDINGS and ended is None:
            ended = max(claimed, min(self.now, or_never(expires) if state == "expired" else inf))
        record = {"id": grant or self.last_id, "coupon": name, "user": user, "state": state, "claimed": claimed,
                  "expires": expires, "order": order, "ended": ended, "request": id, "refunds": set(),
                  "until": options.get("until"), "is_imported": bool(grant or id)}
        if ended is None or ended > coupon.forgotten_until:
            self.grants[user, record["id"]] = record
        coupon.claims.append((user, coupon.day(claimed), record))
        return 1

    def expire_(self, name, time):
        for _, _, grant in self.coupon(name).claims:
            if self.grants.get((grant["user"], grant["id"])) is not grant or grant["state"] in ("used", "revoked"):
                continue
            grant["expires"] = time
            if grant["state"] == "ready" and time <= self.now:
                self.change(grant, "expired", "expired", None, self.now)
            elif grant["state"] == "expired" and time > self.now:
                grant.update(state="ready", ended=None)

    def live(self, store):
        return sorted((coupon for coupon in self.coupons.values() if coupon.applies_in(store)
                       and coupon.terms["audience"] == "public"
                       and coupon.limit(None, self.now) not in ("PAUSED", "NOT_STARTED", "ENDED")),
                      key=lambda coupon: (-coupon.terms["priority"], coupon.name))

    def page_(self, store, user, type=None):
        ready = [grant["coupon"] for grant in self.wallet(user) if grant["state"] == "ready"]
        return [
            pick(coupon.terms, OFFER + ["end"])
            | {
                "coupon": coupon.name,
                "left": coupon.left(),
                "status": "BLOCKED" if self.is_blocked(user) else coupon.limit(user, self.now),
                "owned": ready.count(coupon.name),
            }
            for coupon in self.live(store)
            if type in (None, coupon.terms["type"])
        ]

    def for_(self, store, products):
        return [[coupon.name for coupon in self.live(store) if coupon.left() and coupon.covers(store, product)]
                for product in products]

    def wallet_(self, user, state=None, after=0, limit=None):
        states = {None: ("ready", "held"), "all": ("ready", "held", *ENDINGS)}.get(state, [state])
        last = self.grants.get((user, after))
        later = [grant for grant in self.wallet(user) if (age(grant) > age(last) if last else grant["id"] > after)]
        return [pick(grant, GRANT) | pick(self.coupons[grant["coupon"]].terms, OFFER)
                for grant in later if grant["state"] in states][:limit]

    def usable(self, user, order):
        return [grant for grant in self.wallet(user) if grant["state"] == "ready" or order and grant["order"] == order]

    def obstacle(self, grant, store, lines):
        coupon = self.coupons[grant["coupon"]]
        in_scope = [money for product, money in zip(lines[::2], lines[1::2]) if coupon.covers(store, product)]
        return ("paused" if coupon.pause == 2 else "scope" if not in_scope
                else "minspend" if sum(in_scope) < (coupon.terms["minspend"] or 0) else None)

    def alone(self, grants, store, lines, shipping):
        """What each of the grants would take off by itself, the best first."""
        rows = []
        for grant in sorted(grants, key=lambda grant: or_never(grant["expires"])):
            coupon = self.coupons[grant["coupon"]]
            is_shipping = coupon.terms["type"] == "shipping"
            weights = [money * coupon.covers(store, product) for product, money in zip(lines[::2], lines[1::2])]
            if discount := discount_on(coupon.terms, shipping if is_shipping else sum(weights)):
                rows.append({"grant": grant["id"], "coupon": coupon.name, "discount": discount,
                             "shares": [0] * len(weights) if is_shipping else shares_of(discount, weights)})
        return sorted(rows, key=lambda row: -row["discount"])

    def quote_(self, user, store, lines, shipping=0, order=None):
        grants = [grant for grant in self.usable(user, order) if not self.obstacle(grant, store, lines)]
        return self.alone(grants, store, lines, shipping)

    def price_(self, user, store, lines, shipping=0, order=None, using=None):
        def terms(grant):
            return self.coupons[grant["coupon"]].terms

        def obstacle(grant):
            return self.obstacle(grant, store, lines) or (terms(grant)["stack"] or terms(grant)["type"]) in groups

        self.find(user, using or [])
        unused = [grant for grant in self.usable(user, order) if using is None or grant["id"] in using]
        left, groups, rows = list(lines), set(), []
        for kind in "product", "store", "redpacket", "shipping":
            while best := self.alone([each for each in unused if terms(each)["type"] == kind and not obstacle(each)],
                                     store, left, shipping)[:1]:
                grant = self.grants[user, best[0]["grant"]]
                unused.remove(grant)
                groups.add(terms(grant)["stack"] or kind)
                left[1::2] = [money - share for money, share in zip(left[1::2], best[0]["shares"])]
                shipping -= best[0]["discount"] * (kind == "shipping")
                rows += best
        words = {True: "stack", False: "nothing_left"}
        return {"discount": sum(row["discount"] for row in rows), "grants": rows,
                "unused": [{"grant": each["id"], "coupon": each["coupon"],
                            "why": words.get(obstacle(each), obstacle(each))}
                           for each in unused]}

    def find(self, user, ids):
        if len(set(ids)) < len(ids):
            raise Refused("INVALID")
        if not all((user, id) in self.grants for id in ids):
            raise Refused("NOT_FOUND")
        return [self.grants[user, id] for id in ids]

    def stacks(self, grants):
        return [stack for grant in grants if (stack := self.coupons[grant["coupon"]].terms["stack"])]

    def take(self, user, order, ids):
        if self.is_blocked(user):
            raise Refused("BLOCKED")
        wanted = self.stacks(grant for grant in self.find(user, ids) if grant["state"] == "ready")
        taken = self.stacks(grant for grant in self.wallet(user) if grant["order"] == order) if wanted else []
        if len(set(wanted) - set(taken)) < len(wanted):
            raise Refused("CONFLICT")
        for grant in self.find(user, ids):
            if grant["order"] == order:
                continue
            if grant["state"] != "ready":
                raise Refused(grant["state"].upper())
            if self.coupons[grant["coupon"]].pause == 2:
                raise Refused("PAUSED")
            if order in grant["refunds"]:
                raise Refused("REFUNDED")
        return self.find(user, ids)

    def replies(self, user, ids):
        return [pick(self.grants[user, id], GRANT) for id in ids]

    def revoke_(self, user, grants):
        if any(grant["state"] == "used" for grant in self.find(user, grants)):
            raise Refused("USED")
        for grant in self.find(user, grants):
            if grant["state"] in ("ready", "held"):
                self.change(grant, "revoked", "revoked", grant["order"], self.now)
        return self.replies(user, grants)

    def hold_(self, user, order, grants, **options):
        for grant in self.take(user, order, grants):
            grant["until"] = self.now + options.get("for", 900000)
            if grant["state"] == "ready":
                self.change(grant, "held", "held", order, self.now)
        return self.replies(user, grants)

    def use_(self, user, order, grants):
        for grant in self.take(user, order, grants):
            if grant["state"] != "used":
                self.change(grant, "used", "used", order, self.now)
        return self.replies(user, grants)

    def replies_with_changed(self, user, ids, states_before):
        return [reply | {"changed": int(reply["state"] != state)}
                for reply, state in zip(self.replies(user, ids), states_before)]

    def release_(self, user, order, grants):
        before = [grant["state"] for grant in self.find(user, grants)]
        for grant in self.find(user, grants):
            if (grant["state"], grant["order"]) == ("held", order):
                self.change(grant, "released", "ready", order, self.now)
        return self.replies_with_changed(user, grants, before)

    def refund_(self, user, order, grants):
        before = [grant["state"] for grant in self.find(user, grants)]
        for grant in self.find(user, grants):
            if (grant["state"], grant["order"]) == ("used", order) and self.coupons[grant["coupon"]].terms[
                "onrefund"
            ] != "keep":
                grant["refunds"].add(order)
                self.change(grant, "refunded", "ready", order, self.now)
        return self.replies_with_changed(user, grants, before)
