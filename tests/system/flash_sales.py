"""The load of the shards' soak, as scripts for script_runner.py. They write all that they are told in a ledger."""
import itertools
import random
import time

from sales_ledger import Ledger, Sale

SALES_AT_ONCE = 3
USERS = 2000
REGULARS = 30  # who come so often that they reach their limits
BOARDS = [f"board{number}" for number in range(8)]
STEPS_PER_S = 120
UNFINISHED_MAX = 200


def zone_at_noon():
    """So that no day ends during a soak."""
    return f"Etc/GMT{time.gmtime().tm_hour - 12:+d}"


def expect(answer, *words):
    assert answer.word in (words or [None]), answer
    return answer


class FlashSales:
    def __init__(self, runner, seed):
        self.runner, self.rng = runner, random.Random(seed)
        self.ledger, self.numbers = Ledger(), itertools.count()
        self.open_sales, self.is_over = [], False

    def define(self):
        expect((yield "TODO.DEFINE", "pay"))
        for board in BOARDS:
            expect((yield "BOARD.DEFINE", board))

    def start(self):
        for _ in range(SALES_AT_ONCE):
            self.runner.add(self.hold_sales())
        self.runner.add(self.bring_customers())

    def hold_sales(self):
        while not self.is_over:
            stock = self.rng.randint(20, 300)
            sale = Sale(f"sale{next(self.numbers)}", self.rng.randint(1, 3),
                        self.rng.choice([None, None, self.rng.randint(stock // 2, stock + 20)]))
            daily = ("DAYSTOCK", sale.day_stock, "ZONE", zone_at_noon()) if sale.day_stock else ()
            defined = expect((yield "COUPON.DEFINE", sale.name, "STOCK", stock, "AMOUNT", 5, "PERUSER", sale.per_user,
                              *daily))
            sale.stocks.append((stock, defined))
            self.ledger.sales.append(sale)
            self.open_sales.append(sale)
            yield from self.manage(sale, stock)
            self.open_sales.remove(sale)

    def manage(self, sale, stock):
        """There is one pause at most, since a RESUME that came late could end a second."""
        for step in self.rng.sample(["raise", "lower", "lower", "pause", "wait"], 3):
            yield self.rng.uniform(0.5, 3)
            if step == "pause":
                paused = expect((yield "COUPON.PAUSE", sale.name))
                yield self.rng.uniform(0.2, 1.5)
                sale.pause = paused.ended, expect((yield "COUPON.RESUME", sale.name)).began
            elif step != "wait":
                stock = stock + self.rng.randint(1, 60) if step == "raise" else self.rng.randint(stock // 2 + 1, stock)
                sale.stocks.append((stock, expect((yield "COUPON.STOCK", sale.name, stock), None, "CONFLICT")))
        yield 3

    def bring_customers(self):
        while not self.is_over:
            yield 5 / STEPS_PER_S
            for kind in self.rng.choices(["shop", "todo", "play"], [8, 1.5, 0.5], k=5):
                user = f"u{self.rng.randrange(self.rng.choice([REGULARS, USERS, USERS]))}"
                if self.runner.unfinished > UNFINISHED_MAX:
                    break
                if kind == "shop":
                    for sale in self.rng.sample(sales := list(self.open_sales), min(len(sales), 1)):
                        self.runner.add(self.shop(sale, user))
                else:
                    self.runner.add(self.pay(user) if kind == "todo" else self.play())

    def claim(self, sale, user):
        answer = yield "COUPON.CLAIM", sale.name, user, "ID", f"r{next(self.numbers)}"
        sale.claims.append(expect(answer, None, "PAUSED", "USER_LIMIT", "SOLD_OUT", "DAY_SOLD_OUT"))
        return answer

    def shop(self, sale, user):
        claim = yield from self.claim(sale, user)
        if claim.word:
            return
        grant, order = claim.reply["id"], f"o{next(self.numbers)}"
        for step in self.rng.choice([(), ("again",), ("hold",), ("hold", "use"), ("use", "again")]):
            yield self.rng.uniform(0, 2)
            if step == "again":
                assert expect((yield claim.command)).reply["id"] == grant, claim
            else:
                expect((yield ("COUPON.HOLD", user, order, "FOR", "1d", "GRANTS", grant) if step == "hold" else
                        ("COUPON.USE", user, order, "GRANTS", grant)))
                self.ledger.checkouts[user, grant] = "held" if step == "hold" else "used", order

    def pay(self, user):
        ref = f"t{next(self.numbers)}"
        expect((yield "TODO.ADD", user, "pay", ref))
        self.ledger.todos[user, ref] = "open"
        if self.rng.random() < 0.5:
            yield self.rng.uniform(0, 2)
            expect((yield "TODO.DONE", user, "pay", ref))
            self.ledger.todos[user, ref] = "done"

    def play(self):
        """Each member is its own producer."""
        board, member = self.rng.choice(BOARDS), f"m{next(self.numbers)}"
        for number in range(1, 6):
            expect((yield "BOARD.RECORD", board, member, "SEQ", member, number, "METRICS", "score", 1))
            self.ledger.scores[board, member] = number
            yield self.rng.uniform(0, 1)

    def sell_out(self, sale):
        """A PAUSE that was given up on may have come late."""
        expect((yield "COUPON.RESUME", sale.name))
        while not expect((yield from self.claim(sale, f"late{next(self.numbers)}")),
                         None, "SOLD_OUT", "DAY_SOLD_OUT").word:
            pass
