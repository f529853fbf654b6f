"""The console, its metrics and the demo on a sharded cluster."""
import contextlib
import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients import accepted
from consoles import RULES, Console, await_metrics, basic, browser, dashboard_metrics, promtool
from nodes import Node, word_of
from servers import PROGRAM, PROJECT, add_tenant, die_with_parent, eventually, hotshelf
from shards import SLOTS, Shards


def fill(shards):
    """Each shard gets one name, which is a user's, a board's and a sorted set's. Returns them by shard."""
    names = {shard.name: next(shard.keys(f"{shard.name}-")) for shard in shards}
    accepted([shards["a"]("TODO.DEFINE", "exam"), shards["a"]("COUPON.DEFINE", "milk", "STOCK", 100, "AMOUNT", 1)])
    for shard in shards:
        name = names[shard.name]
        slot = shard("CLUSTER", "KEYSLOT", name)
        for command in [("TODO.ADD", name, "exam", f"ref-{name}"), ("BOARD.DEFINE", name),
                        ("BOARD.RECORD", name, f"rider-{name}", "METRICS", "score", 7),
                        ("ZADD", name, 1, "low", 2.5, f"high-{name}"), ("EVENTS.ACK", "todo", "push", 0),
                        ("SOURCE.REJECT", "feed", "p", 0, 0, f"bad-{name}", "SLOTS", slot, slot)]:
            accepted(shard(*command))
        eventually(lambda shard=shard, name=name: not word_of(shard("COUPON.CLAIM", "milk", name, "ID", "once")))
    return names


def read(console, path, **headers):
    """Once no part is out of reach, which on a busy machine any may be."""
    def answer():
        status, text = console.get(f"/page/{path}", **headers)
        assert status in (200, 503), text
        return status == 200 and '"unread"' not in text and json.loads(text)
    return eventually(answer)


def cause(console, path, part, words, **headers):
    """Until it is said. Meanwhile that part must never be given."""
    return eventually(lambda: re.search(words, console.panel(path, **headers)[part]["unread"]))


def expect_name(console, name, **headers):
    user = read(console, f"user?user={name}", **headers)
    assert [each["todo"]["ref"] for each in user["todos"]["todos"]] == [f"ref-{name}"]
    assert [grant["coupon"] for grant in user["grants"]] == ["milk"]
    assert [row[1] for row in read(console, f"board?board={name}", **headers)["top"]] == [f"rider-{name}"]
    assert read(console, f"sorted-set?key={name}", **headers) == {
        "members": 2, "top": [[f"high-{name}", 2.5], ["low", 1]]}


def expect_all(console, names, **headers):
    for name in names.values():
        expect_name(console, name, **headers)
    assert [(board["board"], board["top"][0][1]) for board in read(console, "boards", **headers)["boards"]] == [
        (name, f"rider-{name}") for name in sorted(names.values())]
    assert [kind["open"] for kind in read(console, "kinds", **headers)["kinds"]] == [len(names)]


def expect_connectors(console, names, **headers):
    for part, field in ("sources", "letters"), ("consumers", "lag"):
        assert [(row["shard"], row[field]) for row in read(console, part, **headers)[part]] == [("a", 1), ("b", 1)]
    for shard, name in names.items():
        letters = read(console, f"letters?source=feed&shard={shard}", **headers)["letters"]
        assert [letter["reason"] for letter in letters] == [f"bad-{name}"]


def test_every_answer_is_the_whole_clusters_while_slots_move_and_every_metric_is_documented(directory, watch):
    with Shards(directory) as shards:
        names = fill(shards.start("ab"))
        console = watch(shards["b"].leader())
        eventually(lambda: [coupon["info"]["issued"] for coupon in read(console, "coupons")["coupons"]] == [2])
        assert [board["board"] for board in read(console, "boards?from=b")["boards"]] == [names["b"]]
        assert [board["board"] for board in read(console, "boards?search=B-")["boards"]] == [names["b"]]
        assert set(read(console, "sorted-sets")["keys"]) == set(names.values())
        expect_connectors(console, names)
        assert read(console, "board?board=none") == {"periods": None, "top": None}
        with ThreadPoolExecutor() as pool:
            moves = pool.submit(lambda: [shards.move(SLOTS // 2, SLOTS - 1, *ends) for ends in ["ba", "ab", "ba"]])
            while not moves.done():
                expect_all(console, names)
            moves.result()
        expect_all(console, names)
        eventually(lambda: [(shard["name"], shard["ranges"]) for shard in read(console, "shards")["shards"]] == [
            ("a", [[0, SLOTS - 1]]), ("b", [])])

        await_metrics(console, {'shard_slots{shard="b"}': 0, 'coupon_stock_left{coupon="milk"}': 98})
        text = eventually(lambda: "\nhotshelf_leader 1\n" in (found := console.get("/metrics")[1]) and found)
        promtool("check", "metrics", input=text)
        families = set(re.findall(r"^# TYPE hotshelf_(shard_\w+)", text, re.M))
        assert families == set(re.findall(r"`(shard_\w+)`", (PROJECT / "docs" / "console.md").read_text()))
        assert {"shard_withheld"} <= set(re.findall(r"hotshelf_(shard_\w+)", RULES.read_text())) <= families
        assert set() < dashboard_metrics("shard_") <= families


@pytest.mark.thorough
def test_a_shard_that_is_silent_or_dead_is_named_and_holds_up_nothing_else(directory, watch):
    with Shards(directory) as shards:
        names = fill(shards.start("ab"))
        a, b = (shard.leader() for shard in shards)
        console = watch(a)
        expect_all(console, names)
        for fail in b.freeze, b.kill:
            fail()
            with ThreadPoolExecutor(5) as pool:
                waiting = [pool.submit(cause, console, path, part, "shard b") for path, part in [
                    ("boards", "boards"), ("kinds", "kinds"), (f"user?user={names['b']}", "grants"),
                    (f"board?board={names['b']}", "top"), (f"sorted-set?key={names['b']}", "top")]]
                expect_name(console, names["a"])
                await_metrics(console, {'open_todos{kind="exam"}': 1})
                assert all(each.result() for each in waiting)
            found = eventually(lambda: len((found := console.panel("sources")).get("missing", [])) == 1 and found)
            assert [row["shard"] for row in found["missing"] + found["sources"]] == ["b", "a"]
            assert not any("info" in node for node in read(console, "shards")["shards"][1]["nodes"])
        b.start()
        expect_all(console, names)


@pytest.mark.thorough
def test_a_console_stops_cleanly_while_requests_wait_or_have_been_abandoned(directory):
    with Shards(directory) as shards, contextlib.ExitStack() as connections:
        a, b = (shard.leader() for shard in shards.start("ab"))
        with contextlib.closing(Console(a.dir)) as console:
            read(console, "boards")
            b.freeze()
            waiting = [connections.enter_context(console.send("/page/boards")) for _ in range(4)]
            eventually(lambda: console.get("/health")[0] == 200)
            waiting[0].close()


@pytest.mark.thorough
def test_a_shards_metrics_tell_of_its_troubles(directory, watch):
    def of_b(**figures):
        return {f'shard_{name}{{shard="b"}}': value for name, value in figures.items()}

    def await_rise(name):
        eventually(lambda: console.metrics()[f'shard_{name}{{shard="b"}}'] > 1)

    with Shards(directory) as shards:
        a, b = (shard.leader() for shard in shards.start("ab"))
        user = next(shards["b"].keys())
        accepted(shards["a"]("COUPON.DEFINE", "rare", "STOCK", 1, "AMOUNT", 1))
        console = watch(b)
        await_metrics(console, of_b(slots=SLOTS // 2, has_catalog=0, withheld=0, catalog_link_up=1, leaderless_slots=0,
                                    catalog_version=int(a["shard_catalog_version"]), catalog_lag_seconds=0,
                                    move_idle_seconds=0, stock_waits_total=0, stock_refusals_total=0))

        a.freeze()
        accepted(shards["b"]("SHARD.MOVE", SLOTS - 1, SLOTS - 1, "a"))
        assert word_of(b("COUPON.CLAIM", "rare", user)) == "TRYAGAIN"
        await_rise("move_idle_seconds")
        metrics = await_metrics(console, of_b(stock_waits_total=1, stock_refusals_total=1, catalog_link_up=0,
                                              leaderless_slots=SLOTS // 2))
        assert sum(value for name, value in metrics.items() if name.startswith("shard_move_stage")) == 1
        cause(console, "coupons", "coupons", "shard a")
        shards.etcd.put("/hotshelf/shop/catalog", str(int(b["shard_catalog_version"]) + 1))
        await_rise("catalog_lag_seconds")
        a.thaw()
        await_metrics(console, of_b(catalog_link_up=1, catalog_lag_seconds=0, move_running_seconds=0))

        shards.etcd.freeze()
        b.restart()
        await_metrics(console, {"up": 1, "scrape_complete": 0, **of_b(withheld=1)})
        await_rise("map_age_seconds")
        assert console.get("/health")[0] == 503
        cause(console, "boards", "boards", "etcd")
        shards.etcd.thaw()
        await_metrics(console, {'state{state="up"}': 1, **of_b(withheld=0)})


@pytest.mark.thorough
def test_a_node_with_no_map_does_not_pass_its_part_off_as_the_whole(directory, watch):
    with Shards(directory) as shards:
        names = fill(shards.start("ab"))
        a, b = (shard.leader() for shard in shards)
        remote = Node(directory / "remote", "--follow", b.address, "--remote")
        shards.callback(remote.start().finish)
        lost, told = watch(remote), watch(remote, "--nodes", f"127.0.0.1:{a.port}")
        eventually(lambda: lost.get("/health")[0] == told.get("/health")[0] == 200)
        cause(lost, "boards", "boards", "--nodes")
        expect_all(told, names)


@pytest.mark.parametrize("flags, words", [(["--nodes", "nowhere"], "HOST:PORT"), (["--cacert", "absent"], "absent")])
def test_a_wrong_way_to_the_shards_is_refused_at_the_start(directory, flags, words):
    result = hotshelf("console", "--attach", directory, "--port", 0, *flags)
    assert result.returncode == 2 and words in result.stderr


def test_each_shard_applies_the_visitors_rights_over_tls_even_while_the_consoles_node_is_down(
        directory, authority, monkeypatch, watch):
    file, key = directory / "tenants", directory / "key"
    key.touch(0o600)
    key.write_text("k" * 20)
    tokens = {name: add_tenant(file, name, right) for name, right in [
        ("root", "admin"), ("node", "shard"), ("todos", "todo:read"), ("north", "coupon:write")]}
    root, todos, north = (basic(name, tokens[name]) for name in ("root", "todos", "north"))
    monkeypatch.setenv("HOTSHELF_TOKEN", tokens["node"])
    with Shards(directory, "--tenants", file, "--follow-as", "node", *authority.issue("node").for_server,
                "--tls-ca-cert-file", authority.cert, login=("root", tokens["root"]),
                tls=authority.context()) as shards:
        names = fill(shards.start("ab"))
        a, b = (shard.leader() for shard in shards)
        accepted(a.resp(login=("north", tokens["north"]))("COUPON.DEFINE", "tea", "STOCK", 5, "AMOUNT", 1))
        console, user = watch(b, "--cacert", authority.cert, "--key-file", key), f"user?user={names['a']}"
        expect_all(console, names, **root)
        expect_connectors(console, names, **root)
        assert read(console, "sources", **todos)["sources"] is read(console, "slow-log", **todos)["entries"] is False
        assert [coupon["coupon"] for coupon in read(console, "coupons", **north)["coupons"]] == ["tea"]
        assert read(console, user, **north) == {"todos": False, "grants": []}
        assert read(console, "boards", **todos) == {"boards": False}
        assert read(console, f"sorted-set?key={names['a']}", **todos) == {"members": False, "top": False}
        assert console.get("/page/shards")[0] == 401
        cause(console, user, "todos", "log in as a tenant", Authorization="Bearer " + "k" * 20)
        cause(watch(b), user, "todos", "certificate", **root)

        def await_status(status, headers):
            eventually(lambda: console.get(f"/page/{user}", **headers)[0] == status)

        b.kill()
        await_status(200, todos)
        assert read(console, user, **todos)["todos"]["todos"][0]["todo"]["ref"] == f"ref-{names['a']}"
        assert set(console.panel("node", **basic("root", "x"))) == {"state", "sentence", "sharded"}
        for headers in {}, basic("root", "x"), basic("root", tokens["todos"]):
            assert console.get(f"/page/{user}", **headers)[0] != 200
            await_status(401, headers)
        file.write_text(re.sub(r"(?m)^todos.*\n", "", file.read_text()))
        a.signal_and_await(signal.SIGHUP, "reloaded the tenants")
        await_status(401, todos)


@pytest.mark.heavy
def test_the_page_follows_a_failover_of_its_own_node_a_dead_shard_and_a_move(directory, watch):
    with Shards(directory, followers=1) as shards, browser() as page:
        names = fill(shards.start("ab"))
        own, next_leader = shards["a"].leader(), shards["a"].follower()
        page.open(watch(own))
        page.has("#boards h3", list(names.values()))
        page.has_rows("#kinds", [["exam", "", "2"]])
        page.says("#coupons", "98 left")
        page.click("#boards", names["b"])
        page.says("#ranking", f"rider-{names['b']}")
        page.click("#views", "Connectors")
        page.has_rows("#sources", [["feed", "1", "1", "a"], ["feed", "1", "1", "b"]])
        page.click("#sources tr:last-child", "feed")
        page.says("#letters", f"bad-{names['b']}")
        page.click("#views", "Shards")
        for name in "ab":
            page.has(f"[data-shard={name}] td .pill", ["leader", "follower"])
        page.says("[data-shard=a]", "serving", "catalog", "8,192 slots: 0–8191", "0 batches behind")
        assert page.driver.get_log("browser") == [] and page.find_barriers() == []

        own.kill()
        page.says("[data-shard=a] tr:has(.good)", f"127.0.0.1:{next_leader.port}")
        page.go(view="user", user=names["a"])
        page.says("#found", f"ref-{names['a']}", "milk")
        own.start()
        shards["a"].leader()

        for node in shards["b"].nodes:
            node.freeze()
        accepted(shards["a"]("SHARD.MOVE", 0, 9, "b"))
        page.go()
        for selector in "#boards", "#kinds":
            page.says(f"{selector} p.bad", "shard b")
        page.says("#unheard", "claims on shard b.")
        assert not page.texts("#boards h3, #kinds tr")
        page.go(view="shards")
        page.says("[data-shard=b] .facts", "unreachable")
        page.says("[data-shard=a] .move", "Slots 0–9", "shard b")
        page.says("[data-shard=a] .trouble", "cannot talk to shard b")
        page.expect_no_barriers_in_any_look()
        page.go(view="user", user=names["b"])
        assert "no record" not in page.says("#found", "Cannot be read", "shard b")
        for node in shards["b"].nodes:
            node.thaw()
        page.says("#found", f"ref-{names['b']}")


@pytest.mark.thorough
def test_the_demo_fills_every_shard_and_carries_on_through_a_move_and_a_restart(directory):
    def await_writes(node):
        before = node("EVENTS.INFO", "todo")["total"]
        eventually(lambda: demo.poll() is not None or node("EVENTS.INFO", "todo")["total"] > before + 5)
        assert demo.poll() is None, demo.stderr.read()

    with Shards(directory) as shards:
        a, b = (shard.leader() for shard in shards.start("ab"))
        words = ["demo", "--port", str(b.port), "--couriers", "300", "--rate", "2000"]
        demo = shards.enter_context(subprocess.Popen([PROGRAM, *words], stderr=subprocess.PIPE, text=True,
                                                     preexec_fn=die_with_parent))
        shards.callback(demo.kill)
        assert "couriers are at work" in demo.stderr.readline()
        shards.move(0, 999, "a", "b")
        await_writes(a)
        b.kill()
        b.start()
        await_writes(shards["b"].leader())
        assert a("COUPON.INFO", "demo-lunch")["issued"] > 0
        demo.kill()
        b.kill()
        result = hotshelf("demo", "--port", a.port)
        assert result.returncode == 2 and "whether shard b has consumers" in result.stderr
