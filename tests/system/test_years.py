"""Years of mixed traffic on the manual clock: memory and disk level off, but for what docs/capacity.md says stays.

./dev soak-years plays three years, and CI one. Every cycle in the traffic divides a quarter, so that the ends of
quarters can be compared.
"""
import contextlib
import os
from dataclasses import dataclass

import pytest
from clients import accepted
from servers import IS_SANITIZED

QUARTERS = int(os.environ.get("HOTSHELF_QUARTERS", "4"))
QUARTER_DAYS = 91
HOUR, DAY, MIB = 3_600_000, 86_400_000, 1 << 20
FIRST_DAY = 20819  # 2027-01-01
USERS_A_DAY, PRODUCERS_A_DAY = 200, 100
DATA_SIZES = [8, 600, 40, 1100, 200, 2500, 90]  # each lasts for 13 days
EVENTS_KEPT = 2000
AWAY_DAYS = range(30, 58)  # of each quarter, on which the slow consumer reads nothing

# What stays, from docs/capacity.md.
WALLET_OF_COUNTS_BYTES = 140
RETIRED_COUPON_BYTES = 600


class Traffic:
    def __init__(self, server, rng):
        self.server, self.rng, self.client = server, rng, server.resp()
        self.staying_bytes = self.commands = 0
        self.send([
            ("CLOCK.SET", FIRST_DAY * DAY),
            ("TODO.DEFINE", "task", "TTL", "3d", "KEEP", "2d"), ("TODO.DEFINE", "fine", "TTL", "5d", "QUIET", "1h"),
            ("BOARD.DEFINE", "daily", "PERIOD", "day", "GRACE", "2h"), ("BOARD.DEFINE", "weekly", "PERIOD", "week"),
            ("BOARD.DEFINE", "hot", "METRIC", "score", "sum", "WINDOW", "2d", "6h"),
            ("COUPON.DEFINE", "welcome", "STOCK", 10**9, "AMOUNT", 5, "VALID", "7d"),
            *[("EVENTS.ACK", topic, name, 0) for topic in ("todo", "coupon", "board") for name in ("fast", "slow")]])

    def send(self, commands):
        self.commands += len(commands)
        return accepted(self.client.pipeline(commands))

    def restart(self, clean):
        self.server.restart(clean)
        self.client = self.server.resp()

    def campaign(self, day, users):
        """Every seventh coupon is left as it is. Only the welcome coupon never ends."""
        coupon = f"sale-{day}"
        stores = [f"store-{day}-{number}" for number in range(20)]
        self.send([("COUPON.DEFINE", coupon, "STOCK", 1000, "PERCENT", 10, "END", (FIRST_DAY + day + 3) * DAY),
                   ("COUPON.SCOPE", coupon, "STORES", len(stores), *stores, "PRODUCTS", 1, f"product-{day}"),
                   ("COUPON.EXCLUDE", coupon, stores[0], "*"), ("COUPON.GIVE", "welcome", "USERS", *users[::20]),
                   *([("COUPON.DROP", f"sale-{day - 120}")] if day >= 120 and (day - 120) % 7 else [])])
        grants = self.send([("COUPON.CLAIM", coupon, user, "ID", f"tap-{user}") for user in users])
        self.send([(self.rng.choice(["COUPON.USE", "COUPON.HOLD"]), grant["user"], f"order-{grant['id']}",
                    "GRANTS", grant["id"]) for grant in grants[::3]])
        self.staying_bytes += len(users[::20]) * WALLET_OF_COUNTS_BYTES + (day % 7 == 0) * RETIRED_COUPON_BYTES

    def todos(self, users, size):
        runs = self.send([("TODO.SYNC.BEGIN", user, "fine") for user in users])
        self.send([("TODO.SYNC", user, "fine", run["ticket"], 1, "f", "-", "-") for user, run in zip(users, runs)]
                  + [("TODO.ADD", user, "task", "t", "DATA", "x" * self.rng.randint(size // 2, size)) for user in users]
                  + [("TODO.DONE", user, "task", "t") for user in users[::2]])

    def rankings(self, day, users, size):
        commands = []
        for number, user in enumerate(users):
            score = ("METRICS", "score", self.rng.randrange(1000))
            sequence = ("SEQ", f"job-{day}-{number % PRODUCERS_A_DAY}", number)
            commands += [("BOARD.RECORD", "daily", user, "GROUP", f"team-{day}-{number % 9}", *sequence, *score),
                         ("BOARD.RECORD", ("weekly", "hot")[number % 2], user, *score)]
        for user in users[::4]:
            members = [word for n in range(self.rng.randint(1, 9)) for word in (n, f"{n:0{min(size, 500)}}")]
            commands += [("ZADD", user, *members), ("EXPIRE", user, self.rng.randint(1, 10 * 86400))]
        self.send(commands)

    def consume(self, name):
        """The first event that it has not acknowledged must still be there."""
        for topic in ("todo", "coupon", "board"):
            info, events = self.send([("EVENTS.INFO", topic), ("EVENTS.READ", topic, "AS", name, "COUNT", 1)])
            position = info["consumers"][name]
            assert [event["id"] for event in events] == [position + 1] * (info["newest"] > position)
            self.send([("EVENTS.ACK", topic, name, info["newest"])])

    def play(self, day):
        users = [f"user-{day * USERS_A_DAY + number:07}" for number in range(USERS_A_DAY)]
        size = DATA_SIZES[day % QUARTER_DAYS // 13]
        self.send([("CLOCK.SET", (FIRST_DAY + day) * DAY + 9 * HOUR)])
        self.campaign(day, users)
        self.todos(users, size)
        self.rankings(day, users, size)
        self.consume("fast")
        if day % QUARTER_DAYS not in AWAY_DAYS:
            self.consume("slow")


def size_of(paths):
    total = 0
    for path in paths:
        with contextlib.suppress(FileNotFoundError):  # the server has just removed it
            total += path.stat().st_size
    return total


def size_after_a_checkpoint(server):
    """Without the log, which grows and is cut back in a cycle of its own."""
    assert server.resp()("SAVE") == "OK"
    return size_of(path for path in server.dir.rglob("*") if not path.name.startswith("log-"))


@dataclass
class Quarter:
    """In bytes. The first two are at its end, and the others the highest of any day."""
    staying: int = 0
    used: int = 0
    backed: int = 0
    private: int = 0
    disk: int = 0

    def measure(self, server, traffic):
        self.staying, self.used = traffic.staying_bytes, server.info("used_memory")
        self.backed = max(self.backed, server.info("segment_memory"))
        self.private = max(self.private, server.status("RssAnon") << 10)
        self.disk = max(self.disk, size_of(server.dir.rglob("*")))


@pytest.mark.heavy
@pytest.mark.thorough
def test_memory_and_disk_level_off(start, rng):
    """A restart would hide what has leaked, so there is none in the half that is judged."""
    server = start("--memory", "128M", "--clock", "manual", "--events", EVENTS_KEPT)
    traffic, days = Traffic(server, rng), QUARTERS * QUARTER_DAYS
    restarts = {days // 9: False, days // 6: True, days // 4: False}
    quarters, disk_sizes = [Quarter() for _ in range(QUARTERS)], []
    print("\nquarter   commands  MiB: must stay     used   backed  private     disk")
    for day in range(days):
        quarter = quarters[day // QUARTER_DAYS]
        traffic.play(day)
        quarter.measure(server, traffic)
        if day in restarts:
            traffic.restart(clean=restarts[day])
        if day + 1 in (days // 2, days):
            disk_sizes.append(size_after_a_checkpoint(server))
        if (day + 1) % QUARTER_DAYS == 0:
            print(f"{(day + 1) // QUARTER_DAYS:7} {traffic.commands:10}      ",
                  *(f"{size / MIB:8.2f}" for size in vars(quarter).values()), flush=True)
    print("disk without the log, half way and at the end:", *(f"{size / MIB:.2f}" for size in disk_sizes))

    half = quarters[QUARTERS // 2 - 1]
    for quarter in quarters[QUARTERS // 2:]:
        stayed = quarter.staying - half.staying
        assert quarter.used <= half.used + stayed + MIB // 4
        assert quarter.backed <= half.backed + stayed + 6 * MIB  # it grows by extents of 2 MiB
        assert IS_SANITIZED or quarter.private <= half.private + 8 * MIB  # a sanitizer keeps freed memory
    assert disk_sizes[1] <= disk_sizes[0] + quarters[-1].staying - half.staying + MIB
    assert all(quarter.disk <= 2 * quarter.used + 128 * MIB for quarter in quarters)
