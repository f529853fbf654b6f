"""The console's page in Chromium. The tests share one browser."""
import base64
import subprocess
import urllib.parse

import pytest
from clients import accepted
from consoles import LOOKS, browser
from marks import first_is_quick
from servers import PROGRAM, die_with_parent, eventually

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("browser")]

SCRIPT = "<script>document.title='hacked'</script>"
IMAGE = "<img/src=x/onerror=document.title='hacked'>"
LONG = "courier-" + "0123456789" * 50


@pytest.fixture(scope="module")
def shared_page():
    with browser() as page:
        yield page


@pytest.fixture
def page(shared_page):
    yield shared_page
    shared_page.driver.get("about:blank")
    shared_page.emulate()


class Site:
    """A server on a manual clock, and its console."""

    def __init__(self, server, watch):
        self.server, self.call, self.console = server, server.binary(), watch(server)
        self.do("CLOCK.SET 2027-01-04T12:00:00Z")

    def do(self, *lines):
        for reply in self.call.pipeline([line.split() if isinstance(line, str) else line for line in lines]):
            accepted(reply)


@pytest.fixture
def site(start, watch):
    return Site(start("--clock", "manual"), watch)


def test_a_board_has_pages_groups_periods_and_any_members_standing(page, site):
    site.do("BOARD.DEFINE daily METRIC orders sum SCORE orders*2 PERIOD day ZONE Asia/Shanghai",
            "BOARD.RECORD daily m30 METRICS orders 9", "CLOCK.SET 2027-01-05T12:00:00Z",
            *[f"BOARD.RECORD daily m{n} GROUP {['even', 'odd'][n % 2]} METRICS orders {100 - n}" for n in range(1, 31)])
    page.open(site.console)
    page.click("#boards", "daily")
    page.has_rows("#ranking", [[str(n), f"m{n}", str(200 - 2 * n), str(100 - n)] for n in range(1, 26)])
    page.has("#ranking .about", ["30 members · 2027-01-05 Asia/Shanghai"])
    page.click("#ranking", "Next")
    page.has_rows("#ranking", [[str(n), f"m{n}"] for n in range(26, 31)])
    page.click("#ranking", "m30")
    page.has("#member .figure", ["30 of 30", "140"])
    page.has_rows("#member", [["group", "even"], ["orders", "70"], ["2027-01-05", "30", "30", "140"],
                              ["2027-01-04", "1", "1", "18"]])
    assert page.texts("#member svg[aria-label$='1, 30']")
    page.click("#groups", "even")
    page.has_rows("#ranking", [[str(n), f"m{2 * n}"] for n in range(1, 16)])
    page.has("#member .figure", ["15 of 15", "140"])
    page.click("#groups", "The whole board")
    page.click("#ranking", "2027-01-04")
    page.has_rows("#ranking", [["1", "m30", "18"]])
    page.type("member", "m1")
    page.says("#member", "no such member")
    page.type("period", "2020-01-01")
    for part in "#ranking", "#member", "#groups":
        page.says(part, "no such period")


@pytest.mark.parametrize("width", first_is_quick(390, 1360))
def test_a_member_that_is_chosen_far_down_comes_into_sight(page, site, width):
    site.do("BOARD.DEFINE b", *[f"BOARD.RECORD b {LONG}{n} METRICS score 1" for n in range(25)])
    page.emulate(width)
    page.open(site.console, view="board", board="b")
    page.says("#ranking", f"{LONG}24")
    assert page.run("scrollTo(0, 1e6); return scrollY") > 500
    page.click("#ranking", f"{LONG}24")
    page.has("#member .figure", ["25 of 25", "1"])
    assert 0 < page.run("return document.getElementById('member').getBoundingClientRect().top") < 500


def test_a_frozen_board_shows_the_date_of_its_copy(page, site):
    for board, rows in ("rows", 1), ("whole", "ALL"):
        site.do(f"BOARD.DEFINE {board} PERIOD day", f"BOARD.RECORD {board} old METRICS score 1",
                f"BOARD.FREEZE {board} {rows}")
    site.do("CLOCK.SET 2027-01-05T12:00:00Z", *[f"BOARD.RECORD {board} {member} METRICS score 1"
                                                for board in ("rows", "whole") for member in ("new", "newer")])
    page.open(site.console, view="boards")
    page.has("#boards div.quiet", ["top 1 · 2027-01-04 UTC · frozen", "1 member · 2027-01-04 UTC · frozen"])
    page.has_rows("#boards", [["1", "old"]] * 2)
    page.click("#boards", "whole")
    page.click("#ranking", "2027-01-05")
    page.has_rows("#ranking", [["1", "new"], ["2", "newer"]])
    page.has("#ranking .about", ["2 members · 2027-01-05 UTC · not the frozen copy"])
    page.go(view="board", board="rows")
    page.has("#ranking :is([aria-current], .about)", ["Frozen", "top 1 · 2027-01-04 UTC · frozen"])
    page.go(view="board", board="rows", group="g")
    page.has("#ranking :is([aria-current], .about)", ["Current", "2027-01-05 UTC · not the frozen copy · group g"])


def test_a_sorted_set_has_pages_and_any_members_rank(page, site):
    site.do(*[f"ZADD Scores {-n} m{n}" for n in range(1, 31)], "ZADD other 1 m")
    page.open(site.console, view="sets", search="sCOR")
    page.has_rows("#keys", [["Scores"]])
    page.click("#keys", "Scores")
    page.click("#set", "Next")
    page.has_rows("#set", [[str(n), f"m{n}", str(-n)] for n in range(26, 31)])
    page.type("member", "m7")
    page.has("#set .figure", ["7 of 30", "-7"])
    page.type("member", "nobody")
    page.says("#set", "no such member")


def test_what_blocks_a_user_comes_first_and_agrees_with_the_gate(page, site):
    def expect(verdict, rows):
        page.has(".verdict", [verdict])
        page.has("#todos .pill", [effect for effect, _ in rows])
        page.has("#todos td:nth-child(3)", [ref for _, ref in rows])
        assert page.texts("#todos .pill.bad") == [effect for effect, _ in rows if effect.startswith("blocks")]
        for action in "grab", "withdraw":
            assert [todo["ref"] for todo in site.call("TODO.GATE", "ann", action)] == [
                ref for effect, ref in rows if effect in (f"blocks {action}", "blocks every action")]

    site.do("TODO.DEFINE fine LEVEL blocking BLOCKS withdraw", "TODO.DEFINE exam TTL 1h ONEXPIRE block",
            "TODO.DEFINE off LEVEL blocking PRIORITY 9", "TODO.DEFINE trial LEVEL blocking PRIORITY 9",
            "TODO.PAUSE off", "TODO.PAUSE trial GATE", "TODO.ADD ann off o", "TODO.ADD ann trial t",
            "TODO.ADD ann fine waived PRIORITY 9", "TODO.CLOSE ann fine waived", "TODO.ADD ann exam e",
            "TODO.ADD ann fine later PRIORITY 9 START 2027-02-01T00:00:00Z", "TODO.ADD ann fine f")
    idle = [("gates paused", "t"), ("kind paused", "o"), ("not started", "later")]
    page.open(site.console, view="user", user="ann")
    expect("Blocked from withdraw, by 1 todo.",
           [("blocks withdraw", "f"), *idle, ("open, not blocking", "e"), ("closed", "waived")])
    site.do("CLOCK.SET 2027-01-04T13:00:00Z")
    expect("Blocked from every action, by 2 todos.",
           [("blocks every action", "e"), ("blocks withdraw", "f"), *idle, ("closed", "waived")])
    site.do("TODO.PAUSE * GATE", *[f"TODO.ADD ann exam more{n}" for n in range(25)])
    page.has(".verdict", ["No todo blocks this user."])
    page.click("#todos", "Next")
    page.has("#todos td:nth-child(3)", [*(f"more{n}" for n in range(20, 25)), "waived"])


def test_a_look_up_shows_only_the_user_asked_for_and_stays_live(page, site):
    site.do("TODO.DEFINE k", *[f"TODO.ADD {user} k of-{user}" for user in ("ann", "bob", "slow")])
    page.open(site.console, view="user")
    page.type("user", "ann ")
    assert "No todo blocks" not in page.says("#view", '"ann "', "no record", "ends with a space")
    page.type("user", '""')
    assert "just now" not in page.says("#found", "User must be 1 to 512 bytes")
    page.type("user", "ann")
    page.says("#found", "of-ann")
    page.run("""const real = fetch;
        window.fetch = async (url, options) => {
            if (!decodeURIComponent(url).includes("user=slow")) return real(url, options);
            const text = await (await real(url)).text();
            await new Promise(resolve => window.release = resolve);
            return {ok: true, text: async () => text};
        };""")
    page.type("user", "slow")
    eventually(lambda: page.run("return 'release' in window"))
    assert page.texts("#found") == ["Looking…"]
    page.type("user", "bob")
    page.says("#found", "of-bob")
    assert "of-slow" not in page.driver.execute_async_script(
        "release(); setTimeout(() => arguments[0](document.body.textContent))")
    page.type("user", "cy")
    page.says("#found", "no record")
    site.do("TODO.ADD cy k of-cy")
    page.says("#found", "of-cy")


def test_a_wallet_has_usable_grants_first_true_states_and_pages(page, site):
    site.do("COUPON.DEFINE old STOCK 999 AMOUNT 1 PERUSER 999 VALID 1h", *["COUPON.CLAIM old ann"] * 210,
            *[f"COUPON.DEFINE {name} STOCK 99 AMOUNT 1 PERUSER 99" for name in ("off", "new")],
            "COUPON.CLAIM off ann", "COUPON.PAUSE off ALL", *["COUPON.CLAIM new ann"] * 28, "COUPON.PAUSE new",
            "CLOCK.SET 2027-01-04T13:00:00Z", "COUPON.HOLD ann order GRANTS 212")
    page.open(site.console, view="user", user="ann")
    page.has_rows("#wallet", [["ready", "new", str(id)] for id in range(213, 238)])
    page.click("#wallet", "Next")
    page.has_rows("#wallet", [["ready", "new", "238"], ["ready", "new", "239"], ["held", "new", "212", "order"],
                              ["coupon paused", "off"], *(["expired", "old", str(id)] for id in range(1, 22))])
    page.click("#wallet", "Next")
    page.has_rows("#wallet", [["expired", "old", str(id)] for id in range(22, 47)])
    site.do("COUPON.BLOCK ann")
    page.click("#wallet", "First")
    page.has_rows("#wallet", [["held"], *[["user blocked"]] * 24])


def test_a_coupon_shows_the_status_that_a_claim_would_get(page, site):
    options = {"daily": "DAYSTOCK 1", "ended": "END 2027-01-04T12:30:00Z", "gone": "",
               "later": "START 2027-01-05T00:00:00Z", "open": "", "paused": "", "push": "AUDIENCE push"}
    site.do(*[f"COUPON.DEFINE {name} STOCK 9 AMOUNT 1 {more}" for name, more in options.items()],
            "COUPON.STOCK gone 1", "COUPON.CLAIM gone ann", "COUPON.CLAIM daily ann", "COUPON.PAUSE paused",
            "CLOCK.SET 2027-01-04T13:00:00Z")
    for view in "", "coupons":
        page.open(site.console, view=view)
        page.has("[data-status]",
                 ["sold out today", "ended", "sold out", "not started", "9 left", "paused", "given only"])
    assert page.run("return [...document.querySelectorAll('[data-status]')].map(each => each.dataset.status)") == [
        getattr(site.call("COUPON.CLAIM", name, "new"), "word", "ok") for name in options]
    site.do("CLOCK.SET 2027-01-05T00:00:00Z")
    page.has("[data-status]", ["8 left", "ended", "sold out", "9 left", "8 left", "paused", "given only"])


@pytest.mark.parametrize("view, names, most, define", first_is_quick(
    ("coupons", "#coupons td .name", 25, "COUPON.DEFINE {} STOCK 1 AMOUNT 1"),
    ("boards", "#boards h3", 12, "BOARD.DEFINE {}"),
    ("todos", "#kinds td:first-child", 25, "TODO.DEFINE {}")))
def test_a_search_matches_any_part_in_any_case_and_says_when_it_cannot(page, site, view, names, most, define):
    wanted = [f"z-Été-{n:02}" for n in range(most + 2)]
    site.do(*map(define.format, [*wanted, *(f"a{n}" for n in range(10100 if view == "coupons" else 30)), "zz"]))
    page.open(site.console, view=view)
    page.type("search", "éTÉ")
    page.has(names, wanted[:most])
    page.click("#view", "Next")
    page.has(names, wanted[most:])
    assert "Next" not in page.texts(".button")
    for text, words in ("b", "match b."), ("é" * 257, "too long: it has 514 bytes"), ("x" * 100000, "too long"):
        page.type("search", text)
        page.says("#view", words)
        assert page.texts(names) == []


@pytest.mark.parametrize("width", first_is_quick(390, 1360))
def test_names_are_whole_and_a_selection_outlasts_updates(page, site, width):
    site.do("BOARD.DEFINE couriers", f"BOARD.RECORD couriers {LONG} METRICS score 1",
            f"COUPON.DEFINE {LONG} STOCK 9 AMOUNT 1")
    page.emulate(width)
    page.open(site.console)
    page.has("td .name", [LONG, LONG])
    assert page.run("""return [...document.querySelectorAll("td .name")].every(name => {
        const range = new Range();
        range.selectNodeContents(name);
        const [text, card] = [range, name.closest(".scroll")].map(each => each.getBoundingClientRect());
        return text.right <= card.right && text.bottom <= card.bottom && card.right <= innerWidth;
    })""")
    page.run("getSelection().selectAllChildren(document.querySelector('#boards td .name'))")
    site.do("BOARD.RECORD couriers ahead METRICS score 2")
    page.says("#boards", "2 members")
    assert page.run("return getSelection().toString()") == LONG
    eventually(page.driver.find_element("id", "held").is_displayed)
    page.run("getSelection().removeAllRanges()")
    page.has("#boards td .name", ["ahead", LONG])


def test_dragging_over_a_name_that_is_a_link_selects_it(page, site):
    from selenium.webdriver import ActionChains  # which only this test needs

    def drag():
        page.open(site.console, view="boards")
        page.has("h3", ["couriers"])
        link = page.driver.find_element("css selector", "h3 a")
        edge, mouse = link.size["width"] // 2 - 1, ActionChains(page.driver, 0)
        mouse.move_to_element_with_offset(link, -edge, 0).click_and_hold()
        mouse.move_by_offset(edge, 0).move_by_offset(edge, 0).release().perform()
        return page.run("return [getSelection().toString(), location.hash]")

    site.do("BOARD.DEFINE couriers")
    page.until(drag, lambda found: found == ["couriers", "#view=boards"])  # a notice may move it from under the mouse


def test_a_view_can_be_linked_to_and_its_times_have_a_zone(page, site):
    site.do("TODO.DEFINE k", ("TODO.ADD", "骑手 &x=#1", "k", "r", "DUE", "2027-07-01T00:00:00Z"))
    page.emulate(zone="Asia/Kolkata")
    page.open(site.console)
    page.type("user", "骑手 &x=#1")
    page.has("time", ["2027-07-01 05:30:00 UTC+05:30"])
    route = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(page.driver.current_url).fragment))
    page.driver.back()
    page.says("#tiles", "Memory")
    page.emulate(zone="UTC")
    page.open(site.console, **route)
    page.has("time", ["2027-07-01 00:00:00 UTC"])


def test_users_text_stays_text_and_nothing_comes_from_another_site(page, site):
    members = {SCRIPT: SCRIPT, "骑手": "骑手", b"\xff\0": r'"\xff\x00"', "a\u202e": r'"a\xe2\x80\xae"',
               '"q"': r'"\"q\""', "a\u200d": r'"a\xe2\x80\x8d"', "a\u3164": r'"a\xe3\x85\xa4"',
               **{name: name for name in ("می\u200cروم", "❤\ufe0f\u200d🔥")}}
    site.do(("BOARD.DEFINE", IMAGE), *[("BOARD.RECORD", IMAGE, member, "METRICS", "score", 1) for member in members])
    page.open(site.console)
    page.click("#boards", IMAGE)
    page.has("#ranking td .name", list(members.values()))
    for rank, spelling in enumerate(members.values(), 1):
        page.click("#ranking", spelling)
        page.has("#member .figure", [f"{rank} of {len(members)}", "1"])
    assert "hacked" not in page.driver.title and len(page.texts("script")) == 1 and not page.texts("img")
    assert page.driver.get_log("browser") == []
    fetched = page.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert fetched and all(url.startswith(f"http://127.0.0.1:{site.console.port}/page/") for url in fetched)


def random_name(rng):
    pieces = [b"\xff", b"\xc3", b"base64:", *map(str.encode, ' "\\xn0a\n\0\t},=é\ufeff\u2028\u00a0😀')]
    return b"".join(rng.choices(pieces, k=rng.randint(1, 7)))


def as_json(name):
    try:
        return name.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(name).decode()}


def test_any_name_comes_back_from_its_spelling_and_through_the_metrics(page, site, rng):
    names = list(dict.fromkeys(["base64:é".encode(), *(random_name(rng) for _ in range(3000))]))
    site.do(*[("BOARD.DEFINE", name) for name in names[:25]])
    page.open(site.console, view="business")
    spellings, read = page.driver.execute_async_script("""
        const [names, done] = arguments;
        import("/page/names.js").then(({spell, bytesOf}) =>
            done([names.map(spell), names.map(name => bytesOf(spell(name)))]));""", list(map(as_json, names)))
    assert list(map(bytes, read)) == names
    page.until(lambda: page.texts(".board-metrics .name"), lambda found: sorted(found) == sorted(spellings[:25]))


def test_the_business_metrics_are_searched_by_names_and_not_by_their_spellings(page, site):
    site.do(*[("BOARD.DEFINE", name) for name in (b"a\xff", b"a\xfe", "Straße ", "x")])
    page.open(site.console, view="business")
    for text, found in ("x", "x"), (r'"\xff"', r'"a\xff"'), ("STRASSE", '"Straße "'):
        page.type("search", text)
        page.has(".board-metrics td .name", [found])


def test_connectors_show_their_offsets_letters_and_lag(page, site):
    site.do("MIRROR.BEGIN warehouse", "EVENTS.ACK todo push 0", "TODO.DEFINE k",
            *[f"TODO.ADD ann k {n}" for n in range(3)],
            "EVENTS.ACK todo audit 2", "SOURCE.SEEK clean p 5", "SOURCE.SEEK feed orders/10 7",
            *[("SOURCE.REJECT", "feed", "orders/9", n, n, f"why {n}", "VALUE", SCRIPT) for n in range(12)])
    page.open(site.console, view="connectors")
    behind = site.call("EVENTS.INFO", "change")["lag"]["warehouse"]
    page.has_rows("#consumers", [["warehouse", "mirror", str(behind)], ["push", "todo", "3"], ["audit", "todo", "1"]])
    page.has_rows("#sources", [["feed", "2", "12"], ["clean", "1", "0"]])
    page.click("#sources", "feed")
    page.has_rows("#offsets", [["orders/9", "12"], ["orders/10", "7"]])
    page.click("#letters", "Next")
    page.has_rows("#letters", [[str(n + 1), "2027-01-04 12:00:00 UTC", "orders/9", str(n), f"why {n}", "–", SCRIPT]
                               for n in (10, 11)])


def test_the_business_metrics_and_the_slow_log(page, site):
    site.do("TODO.DEFINE fine LEVEL blocking", "TODO.ADD ann fine f", "COUPON.DEFINE c STOCK 1 AMOUNT 1",
            "BOARD.DEFINE b",
            *[f"TODO.GATE {user} grab" for user in ("ann", "bob", "cy", "di")], "COUPON.CLAIM c ann")
    assert site.call("COUPON.CLAIM", "c", "bob").word == "SOLD_OUT"
    page.open(site.console, view="business")
    page.has(".kind-metrics td:nth-child(n+4)", ["4", "1", "25.0%"])
    page.has(".coupon-metrics td:is(:nth-child(2), :nth-child(n+5))", ["SOLD_OUT 1", "2", "1"])
    eventually(lambda: site.call("BOARD.RECORD", "b", "m", "METRICS", "score", 1) and
               page.texts(".board-metrics td:nth-child(2)") not in ([], ["–"], ["0"]))
    site.do("CONFIG SET slowlog-log-slower-than 0", "SLOWLOG RESET", ("ECHO", "two words"),
            *[f"ECHO {n}" for n in range(25)], "ZADD שלום 12 עולם", "CONFIG SET slowlog-log-slower-than -1")
    page.click("#views", "Slow log")
    page.says("#slow-log", "ECHO 24", "UTC", "ZADD שלום 12 עולם")
    lefts = page.run("""const row = [...document.querySelectorAll("tr")].find(row => row.textContent.includes("ZADD"));
        return [...row.querySelectorAll("bdi")].map(word => word.getBoundingClientRect().left)""")
    assert len(lefts) == 4 and lefts == sorted(lefts)
    page.click("#slow-log", "Next")
    assert "ECHO 24" not in page.says("#slow-log", 'ECHO "two words"')


@pytest.mark.parametrize("width, scheme", first_is_quick(*LOOKS))
def test_every_view_meets_wcag_aa_and_has_large_controls(page, site, width, scheme):
    site.do("BOARD.DEFINE b PERIOD day", "BOARD.RECORD b ann METRICS score 1", "CLOCK.SET 2027-01-05T12:00:00Z",
            *[f"BOARD.RECORD b {member} GROUP g METRICS score 1" for member in ("ann", "x", "y", LONG)],
            "TODO.DEFINE fine LEVEL blocking", "TODO.DEFINE off", "TODO.DEFINE exam LEVEL timed TTL 1h",
            "TODO.PAUSE off",
            *[f"TODO.ADD ann {kind} {LONG}" for kind in ("fine", "off", "exam")], "ZADD z 1 ann 2 bob",
            *[line for name in ("a", LONG)
              for line in (f"COUPON.DEFINE {name} STOCK 1 AMOUNT 1", f"COUPON.CLAIM {name} ann")],
            "COUPON.PAUSE a ALL", "CONFIG SET slowlog-log-slower-than 0", f"SOURCE.REJECT feed p 0 0 why VALUE {LONG}",
            "MIRROR.BEGIN warehouse", "CONFIG SET slowlog-log-slower-than -1")
    page.emulate(width, scheme)
    page.open(site.console)
    for route in [{}, {"view": "user", "user": "ann"}, {"view": "board", "board": "b", "member": "ann"},
                  {"view": "set", "key": "z", "member": "ann"}, {"view": "source", "source": "feed"},
                  *({"view": view}
                    for view in ("todos", "boards", "sets", "coupons", "business", "connectors", "slow-log"))]:
        page.go(**route)
        eventually(lambda: page.texts("td") and not page.texts("[aria-busy]"))
        assert page.find_barriers() == [], route
    page.run("""document.querySelector("#view h2").style.color = arguments[0];
                document.querySelector("nav a").style.height = "28px";""", "#888" if scheme == "light" else "#666")
    assert {barrier.split(":")[0] for barrier in page.find_barriers()} >= {"color-contrast", "small"}


def test_the_demo_and_the_page_carry_on_through_a_restart(page, server, watch):
    def await_work():
        before = page.until(lambda: page.texts("#coupons tr, #boards tr"), bool)
        page.until(lambda: page.texts("#coupons tr, #boards tr"), lambda found: found and found != before)
        page.until(lambda: page.texts("#tiles .figure")[:1], lambda found: found not in ([], ["–"], ["0"]))

    words = [PROGRAM, "demo", "--port", str(server.port), "--couriers", "50", "--rate", "200"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL, preexec_fn=die_with_parent) as demo:
        try:
            page.open(watch(server))
            await_work()
            server.kill()
            page.has("#state", ["gone"])
            page.says("#boards", "no server is running")
            server.start()
            await_work()
            assert page.texts("#throughput path[d*=M]") and demo.poll() is None
        finally:
            demo.kill()
