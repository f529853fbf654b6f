"""Importing and exporting coupons, scopes and grants, and erasing a user's."""
import csv
import io
import os
import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from binary_client import Refusal
from clients import accepted, plain
from coupon_model import Coupons
from marks import first_is_quick, measures_memory
from nodes import expect_same_data, word_of
from servers import PROGRAM, hotshelf
from test_coupon_model import HOUR, PRODUCTS, STORES, Traffic, words_of

NOW = "2027-01-04T12:00:00Z"
HEADER = "user,coupon,id,state,claimed,expires,order,ended\n"
READY = "ann,c,5,ready,2027-01-01T00:00:00Z,,,\n"


@pytest.fixture
def server(start):
    server = start("--clock", "manual")
    server.call = server.binary()
    accepted(server.call.pipeline([("CLOCK.SET", NOW), ("COUPON.DEFINE", "c", "STOCK", 3, "AMOUNT", 5)]))
    return server


def load(server, what, content, *flags):
    return hotshelf("import", what, "-", "--port", server.port, *flags, input=content)


def export(server, what, *flags):
    result = hotshelf("export", what, "--dir", server.dir, *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def copy(source, target, form="csv"):
    """Returns what the last import has printed."""
    for what in "coupons", "scopes", "grants":
        content = export(source, what, "--format", form)
        if what == "scopes" and content.count("\n") <= (form == "csv"):
            continue
        result = load(target, what, content, "--format", form)
        assert result.returncode == 0, result.stderr
    return result.stdout


def all_that_shows(call, traffic):
    reads = [("COUPON.LIST",), *[("COUPON.WALLET", user, "STATE", "all") for user in traffic.users]]
    for store in [*STORES, "unnamed"]:
        reads += [("COUPON.FOR", store, "PRODUCTS", *PRODUCTS, "unnamed")]
        reads += [("COUPON.PAGE", store, user) for user in traffic.users]
    return plain(call.pipeline(reads))


def claims_left(call, traffic, limits):
    """Finds each user's limits, and each day's, by running into them."""
    outcomes = []
    for info in plain(call("COUPON.LIST")):
        kept = [word for key in ("amount", "percent", "cap", "minspend", "type", "zone") if info[key] is not None
                for word in (key, info[key])]
        name = info["coupon"]
        accepted(call.pipeline([("COUPON.DEFINE", name, "STOCK", 10**6, *kept, *limits), ("COUPON.STOCK", name, 10**6),
                                ("COUPON.RESUME", name)]))
        outcomes += [row["status"] for user in traffic.users
                     for row in call("COUPON.GIVE", name, "USERS", *[user] * 60)]
    return outcomes


def play(call, traffic, steps):
    for _ in range(steps):
        command = traffic.next()
        is_leap = command[0] == "CLOCK.SET" and command[1][0] > traffic.model.now + 50 * HOUR
        if command[0] != "COUPON.BLOCK" and not is_leap:
            call(*words_of(*command))
            traffic.model.run(*command)
    assert call("CLOCK.SET", traffic.model.now) == "OK"


@pytest.mark.parametrize("form, limits", first_is_quick(("csv", ["PERUSER", 999, "PERDAY", 9, "DAYSTOCK", 40]),
                                                        ("jsonl", ["PERUSER", 50])))
def test_a_round_trip_keeps_wallets_limits_and_stock(start, rng, form, limits):
    source, target = (start("--clock", "manual", name=name) for name in "ab")
    calls = source.binary(), target.binary()
    traffic = Traffic(rng, Coupons(), 6, 5)
    calls[0]("COUPON.DEFINE", "brief", "STOCK", 99, "AMOUNT", 1, "PERUSER", 9, "KEEP", "0s")
    traffic.model.run("COUPON.DEFINE", ["brief"], {"STOCK": 99, "AMOUNT": 1, "PERUSER": 9, "KEEP": 0})
    play(calls[0], traffic, 1500)
    for user in "u0", "u0", "u1", "erased":
        grant = calls[0]("COUPON.CLAIM", "brief", user)
        assert calls[0]("COUPON.USE", user, "o", "GRANTS", grant["id"])[0]["state"] == "used"
    accepted(calls[0].pipeline([("USER.ERASE", "erased"), ("CLOCK.SET", traffic.model.now)]))
    assert calls[1]("CLOCK.SET", traffic.model.now) == "OK"
    copy(source, target, form)
    again = copy(source, target, form)
    assert again.startswith("grants stored: 0; updated: 0;") and again.endswith("alone: 0; forgotten ones counted: 0\n")
    for what in "coupons", "scopes", "grants":
        assert export(source, what) == export(target, what)
    assert calls[1]("EVENTS.READ", "coupon") == []
    for hours in 0, 2:
        shown = []
        for call in calls:
            assert call("CLOCK.SET", traffic.model.now + hours * HOUR) == "OK"
            shown.append((all_that_shows(call, traffic), claims_left(call, traffic, limits)))
        assert shown[0][1] == shown[1][1] and (hours or shown[0][0] == shown[1][0])
        assert hours or "ok" in shown[0][1] and len(set(shown[0][1])) > 1


def test_a_later_file_catches_up_and_an_earlier_one_undoes_nothing(server):
    first = HEADER + READY + "bob,c,5,ready,2027-01-01T00:00:00Z,2027-02-01T00:00:00Z,,\n"
    later = HEADER + ("ann,c,5,used,2027-01-01T00:00:00Z,,o1,2027-01-03T00:00:00Z\n"
                      "bob,c,5,ready,2027-01-01T00:00:00Z,2027-03-01T00:00:00Z,,\n"
                      "cy,c,9,used,2026-01-01T00:00:00Z,,,2026-01-02T00:00:00Z\n")
    line = "grants stored: {}; updated: {}; the same: {}; different, and left alone: {}\n".format
    assert load(server, "grants", first + READY).stdout == line(2, 0, 1, 0)
    assert load(server, "grants", later + later[len(HEADER):]).stdout == line(1, 2, 3, 0)
    assert server.call("COUPON.WALLET", "bob")[0]["expires"] == 1803859200000
    stale = load(server, "grants", HEADER + READY)
    assert (stale.returncode, stale.stdout) == (0, line(0, 0, 0, 1)) and "line 2: the server has" in stale.stderr
    assert server.call("COUPON.USE", "ann", "o2", "GRANTS", 5).word == "USED"
    assert server.call("CLOCK.SET", "2028-01-01T00:00:00Z") == "OK"
    server.restart(clean=True)
    assert load(server, "grants", later).stdout == line(0, 0, 3, 0)
    info = server.binary()("COUPON.INFO", "c")
    assert (info["issued"], info["used"]) == (3, 2)


@pytest.mark.parametrize("what, rows, cause", [
    ("grants", "bob,d,6,ready,,,,", "line 3, column 2 (coupon): NOT_FOUND there is no coupon 'd'"),
    ("grants", "bob,c,,ready,,,,", "line 3, column 3 (id): a grant needs an id or a request"),
    ("grants", "bob,c,1.5E+9,ready,,,,", "line 3, column 3 (id): '1.5E+9' must be in whole digits"),
    ("grants", "bob,c,9223372036854775808,ready,,,,", "line 3, column 3 (id): '9223372036854775808' has too many"),
    ("grants", "bob,c,6,spent,,,,", "line 3, column 4 (state): 'spent' is none of"),
    ("grants", "bob,c,6,ready,,,o1,", "line 3, column 7 (order): it must be empty in a row whose state is ready"),
    ("grants", "bob,c,6,held,,,o1,", "line 3, column held_until: it is empty"),
    ("grants", "bob,c,6,ready,2027-01-05T00:00:00Z,,,", "line 3, column 5 (claimed): 2027-01-05T00:00:00Z is in the"),
    ("grants", "bob,c,6,ready,2027-02-30 00:00:00Z,,,", "line 3, column 5 (claimed): '2027-02-30 00:00:00Z' is not"),
    ("grants", "bob,c,6,used,2027-01-02T00:00:00Z,,,2027-01-01T00:00:00Z", "line 3, column 8 (ended): 2027-01-01T"),
    ("grants", "ann,c,5,used,,,,", "line 3: its user has the same id, request or count on line 2"),
    ("grants", "b,c,1,,,,,\nb,c,1,,,,,\nc,c,1,,,,,\nd,c,1,,,,,",
     "line 2, column 2 (coupon): the file has 4 new grants"),
    ("coupons", "e,9,5.00,,,", "line 3, column 3 (amount): '5.00' must be in whole digits: money in minor units"),
    ("coupons", "e,9,5,10%,,", "line 3: INVALID a coupon needs either AMOUNT or PERCENT"),
    ("coupons", "e,9,,0.125,,", "line 3, column 4 (percent): '0.125' is not a percentage with up to 2 decimals"),
    ("coupons", "e,9,5,,7,", "line 3, column 5 (valid): '7' is not a duration with its unit"),
    ("coupons", "e,9,5,,,Mars/Base", "line 3: INVALID ZONE 'Mars/Base'"),
    ("coupons", "d,8,5,,,", "line 3, column 1 (coupon): 'd' is on line 2 too"),
])
def test_a_bad_file_names_its_line_and_changes_nothing(server, what, rows, cause):
    before = server.call("COUPON.LIST")
    sound = HEADER + READY if what == "grants" else "coupon,stock,amount,percent,valid,zone\nd,9,,12.5 %,7d,\n"
    result = load(server, what, sound + rows)
    assert result.returncode == 1 and cause in result.stderr and "nothing was written" in result.stderr
    assert server.call("COUPON.LIST") == before and load(server, what, sound).returncode == 0


def test_the_usual_form_of_a_time_is_read_as_every_other_is(server):
    times = {"2026-12-31 23:59:59.9999": 1798732799999, "2026-12-31T23:59:59Z": 1798761599000,
             "2024-02-29T01:02:03.5-03:30": 1709181123500, "1970-01-01 00:00:00+00": 0,
             "2026-12-31 11:00:00 PM": 1798729200000}
    server.call("COUPON.STOCK", "c", 9)
    rows = "".join(f"u{number},c,1,{text}\n" for number, text in enumerate(times))
    assert load(server, "grants", "user,coupon,id,claimed\n" + rows, "--zone", "Asia/Shanghai").returncode == 0
    assert [server.call("COUPON.WALLET", f"u{number}")[0]["claimed"] for number in range(5)] == list(times.values())


def test_a_large_scope_comes_in_pages_and_makes_the_round_trip(server, start, rng):
    stores, products = [f"s{number}" for number in range(900)], [f"p{number}" for number in range(700)]
    rules = {(rng.choice([*stores[:3], "*", f"t{rng.randrange(500)}"]), f"p{rng.randrange(9000)}"): rng.random() < 0.5
             for _ in range(14000)} | {("*", "*"): True, ("s7", "*"): True}
    accepted(server.call.pipeline([("COUPON.SCOPE", "c", "STORES", 900, *stores, "PRODUCTS", 700, *products), *[
        ("COUPON.INCLUDE" if includes else "COUPON.EXCLUDE", "c", *pair) for pair, includes in rules.items()]]))
    target = start("--clock", "manual", name="copy")
    copy(server, target)
    for call in server.call, target.attached():
        pages = [plain(call("COUPON.SCOPEOF", "c", "COUNT", 300))]
        while pages[-1]["cursor"]:
            pages.append(plain(call("COUPON.SCOPEOF", "c", "CURSOR", pages[-1]["cursor"], "COUNT", 300)))
        found = {key: sorted(item for page in pages for item in page[key]) for key in pages[0] if key != "cursor"}
        assert len(pages) > 30 and found == {
            "stores": sorted(stores), "products": sorted(products),
            "included": sorted(list(pair) for pair in rules if rules[pair]),
            "excluded": sorted(list(pair) for pair in rules if not rules[pair])}
    assert len(list(csv.reader(io.StringIO(export(target, "scopes", "c"))))) == 1 + 1600 + len(rules)


@pytest.mark.heavy
@measures_memory
def test_the_memory_of_an_import_does_not_grow_with_its_file(server, directory):
    def peak_mib(rows):
        path = directory / "grants.csv"
        with path.open("w") as file:
            file.write("user,coupon,id,remark\n")
            file.writelines(f"骑手{number},c,{number + 1},{'é' * 100}\n" for number in range(rows))
        # A child's peak starts at its parent's size, so a small parent measures it.
        meter = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
        words = [sys.executable, "-S", "-c", meter, PROGRAM, "import", "grants", path, "--check", "--port", server.port]
        printed = subprocess.check_output(list(map(str, words)), text=True, env=os.environ | {"TMPDIR": str(directory)})
        assert f"rows checked: {rows};" in printed
        return int(printed.split()[-1]) / 1024

    server.call("COUPON.STOCK", "c", 10**6)
    assert peak_mib(400000) < peak_mib(50000) + 8  # the file grows by 77 MiB


def test_erasing_a_user_keeps_the_totals_with_memory_full_and_on_a_follower(node):
    flags = "--clock", "manual", "--events", 100
    leader = node("a", "--memory", "16M", *flags)
    follower = node("b", "--follow", leader.address, *flags).await_following(leader)
    call = leader.binary()
    accepted(call.pipeline([
        *[("COUPON.DEFINE", name, "STOCK", 10**9, "AMOUNT", 1, "PERUSER", 999, "PERDAY", 999, "KEEP", keep)
          for name, keep in (("c", "1d"), ("brief", "0s"))],
        ("COUPON.GIVE", "c", "USERS", *["eve"] * 600, "bob"), ("COUPON.CLAIM", "brief", "eve", "ID", "tap"),
        *[("COUPON.HOLD", "eve", "o", "GRANTS", grant) for grant in range(1, 9)],
        *[(verb, "eve", f"o{order}", "GRANTS", 9) for order in range(300) for verb in ("COUPON.USE", "COUPON.REFUND")],
        ("COUPON.USE", "eve", "o", "GRANTS", 10, 602), ("COUPON.REVOKE", "eve", "GRANTS", 11),
        ("COUPON.PUT", "brief", "eve", "GRANT", 10**15, "STATE", "used"), ("COUPON.BLOCK", "eve"), ("CLOCK.SET", 1)]))
    for batch in range(10**4):
        if isinstance(call("COUPON.GIVE", "brief", "USERS", *[f"{batch}-{user:400}" for user in range(40)]), Refusal):
            break
    while not word_of(call("COUPON.CLAIM", "brief", f"{batch:400}")):
        batch += 1
    assert word_of(call("COUPON.CLAIM", "brief", "x" * 400)) == "OOM"
    before, newest = plain(call("COUPON.LIST")), call("EVENTS.INFO", "coupon")["newest"]
    transaction = [("MULTI",), ("COUPON.EXPIRE", "c", 10**9), ("USER.ERASE", "eve"), ("EXEC",)]
    assert call.pipeline(transaction)[-1] == ["OK"] * 2
    assert plain(call("COUPON.LIST")) == [info | {"held": 0} for info in before]
    assert [event["type"] for event in call("EVENTS.READ", "coupon", "AFTER", newest)] == ["user.erased"]
    assert call("COUPON.WALLET", "eve", "STATE", "all") == [] and len(call("COUPON.WALLET", "bob")) == 1
    assert word_of(call("COUPON.USE", "eve", "o", "GRANTS", 1)) == "NOT_FOUND"
    assert "eve" not in export(leader, "grants")
    follower.await_following(leader)
    leader.restart()
    expect_same_data(leader, follower)


def test_local_times_around_changes_of_the_clocks_are_placed_exactly(server):
    zone = ZoneInfo("America/New_York")
    hours = [datetime(2024, month, day, 3, 30) + timedelta(days=days, hours=5 * step)
             for month, day in [(3, 7), (10, 31)] for days in (0, -1024) for step in range(28)]
    times = [time for time in hours if time.hour not in (1, 2)]
    assert server.call("COUPON.STOCK", "c", len(times)) == "OK"
    rows = "".join(f"ann,c,{id},ready,{time},,,\n" for id, time in enumerate(times, 1))
    assert load(server, "grants", HEADER + rows, "--zone", zone.key).returncode == 0
    assert {grant["id"]: grant["claimed"] for grant in server.call("COUPON.WALLET", "ann")} == {
        id: time.replace(tzinfo=zone).timestamp() * 1000 for id, time in enumerate(times, 1)}
