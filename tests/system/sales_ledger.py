"""What the clients of the shards' soak were told, what the cluster has in the end, and how the two must agree."""
import bisect
import collections
import math
from dataclasses import dataclass, field


@dataclass
class Sale:
    name: str
    per_user: int
    day_stock: int | None
    stocks: list = field(default_factory=list)  # of (the stock, the Answer to setting it), in order
    claims: list = field(default_factory=list)  # of Answers
    pause: tuple = (0, 0)                       # from its OK until the RESUME was first sent

    def possible_stocks(self, since, until):
        """An attempt without an answer may take effect at any later time."""
        return [stock for index, (stock, answer) in enumerate(self.stocks) if answer.began <= until and (
            answer.is_doubtful or (not answer.word and not any(
                not later.word and later.ended < since for _, later in self.stocks[index + 1:])))]

    def granted(self):
        return [claim for claim in self.claims if not claim.word]


@dataclass
class Ledger:
    sales: list = field(default_factory=list)
    checkouts: dict = field(default_factory=dict)  # (user, grant) to (state, order)
    todos: dict = field(default_factory=dict)      # (user, ref) to state
    scores: dict = field(default_factory=dict)     # (board, member) to score


@dataclass
class Holdings:
    grants: list
    infos: dict    # coupon to its COUPON.INFO on the catalog's shard
    todos: dict
    scores: dict
    servers: list  # for each slot, the shards that answer for it
    maps: dict     # node to, for each slot, the shards that its map gives it to


def check_stock(sale, grants, info):
    if info["stock"] not in sale.possible_stocks(math.inf, math.inf):
        yield f"wrong stock: {info} after {sale.stocks}"
    if len(grants) != min(info["stock"], sale.day_stock or math.inf):
        yield f"not sold out exactly: {len(grants)} grants of {info}"
    states = collections.Counter(grant["state"] for grant in grants)
    counted = {"issued": len(grants), "left": info["stock"] - len(grants), "held": states["held"],
               "used": states["used"]}
    if not counted.items() <= info.items():
        yield f"wrong totals: wallets have {counted}, against {info}"


def check_grants(sale, grants):
    """Only a claim with an attempt that got no answer may have made a grant that nobody was told of."""
    told = {(claim.command[2], claim.reply["id"]) for claim in sale.granted()}
    kept = {(grant["user"], grant["id"]) for grant in grants}
    if told - kept:
        yield f"lost grants: {told - kept}"
    if len(told) != len(sale.granted()):
        yield "one grant for two claims"
    doubts = collections.Counter(claim.command[2] for claim in sale.claims if claim.word and claim.is_doubtful)
    if unexplained := collections.Counter(user for user, _ in kept - told) - doubts:
        yield f"grants from nowhere: {unexplained}"
    owned = collections.Counter(grant["user"] for grant in grants)
    if over := [user for user, count in owned.items() if count > sale.per_user]:
        yield f"over the user's limit: {over}"
    for claim in sale.claims:
        if claim.word == "USER_LIMIT" and owned[claim.command[2]] < sale.per_user:
            yield f"refused below the user's limit: {claim}"


def check_history(sale):
    """Each answer must have been true at some instant while its claim was under way."""
    for count, claim in enumerate(sorted(sale.granted(), key=lambda claim: claim.ended), 1):
        if count > max(sale.possible_stocks(claim.ended, claim.ended)):
            yield f"oversold for a time: grant number {count} is {claim}"
        if sale.pause[0] < claim.began and claim.ended < sale.pause[1]:
            yield f"granted in a pause: {claim}"
    begun = sorted(claim.began for claim in sale.claims if not claim.word or claim.is_doubtful)
    for claim in sale.claims:
        if claim.word in ("SOLD_OUT", "DAY_SOLD_OUT"):
            least = min(sale.possible_stocks(claim.began, claim.ended)) if claim.word == "SOLD_OUT" else sale.day_stock
            if (most := bisect.bisect(begun, claim.ended)) < (least or math.inf):
                yield f"sold out too soon: after at most {most} of {least}, {claim}"


def differences(what, told, kept):
    return [f"{what}: {key} was told {told.get(key)}, and has {kept.get(key)}"
            for key in told.keys() | kept.keys() if told.get(key) != kept.get(key)]


def violations(ledger, holdings):
    by_coupon = collections.defaultdict(list)
    for grant in holdings.grants:
        by_coupon[grant["coupon"]].append(grant)
    for sale in ledger.sales:
        grants = by_coupon[sale.name]
        for text in [*check_stock(sale, grants, holdings.infos[sale.name]), *check_grants(sale, grants),
                     *check_history(sale)]:
            yield f"{sale.name}: {text}"
    ids = collections.Counter(grant["id"] for grant in holdings.grants)
    yield from (f"an id occurs twice: {each}" for each, count in ids.items() if count > 1)
    yield from differences("wrong checkout", ledger.checkouts, {
        (grant["user"], grant["id"]): (grant["state"], grant["order"])
        for grant in holdings.grants if grant["state"] != "ready"})
    yield from differences("wrong todo", ledger.todos, holdings.todos)
    yield from differences("wrong score", ledger.scores, holdings.scores)
    yield from (f"not one owner: slot {slot} has {names}" for slot, names in enumerate(holdings.servers)
                if len(names) != 1)
    yield from (f"wrong map: on {node}" for node, owners in holdings.maps.items() if owners != holdings.servers)
