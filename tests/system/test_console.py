"""The console's metrics, health, guards and page, and the alert rules."""
import json
import math
import re
import time

from consoles import DASHBOARD, RULES, await_metrics, dashboard_metrics, promtool
from nodes import Node
from servers import PROJECT, GatedServer, eventually


def test_metrics_count_what_happened_and_names_stay_inside_their_labels(server, watch):
    console, call = watch(server), server.binary()
    for kind in ['a"} 1\nhotshelf_up{x="\\', "骑手", "\udcff", "base64:/w=="]:
        call("TODO.DEFINE", kind, "NODES", "login", "QUIET", "1h")
        call("TODO.ADD", "ann", kind, "r")
    call("TODO.ADD", "bob", "骑手", "r")
    for node in ("login", "login", "map", "map", "login"):
        call("TODO.SYNC.BEGIN", "ann", "骑手", "NODE", node)
    call("TODO.PAUSE", "骑手")
    call("EVENTS.ACK", "todo", "push", 2)
    call("EVENTS.READ", "board", "BLOCK", "300ms")
    call("NO.SUCH")
    call.pipeline([("BOARD.TOP", "none", 1)] * 3)
    metrics = await_metrics(console, {'refusals_total{word="NOT_FOUND"}': 3})
    wanted = {
        "up": 1, "leader": 1, "writable": 1, "connections": 1, "scrape_complete": 1, "stale": 0,
        "clock_step_seconds": 0,
        'commands_total{command="TODO.ADD"}': 5, 'commands_total{command="unknown"}': 1,
        'reconciles_total{filter="none"}': 1, 'reconciles_total{filter="node"}': 2,
        'reconciles_total{filter="quiet"}': 2, 'reconciles_total{filter="scene"}': 0,
        r'open_todos{kind="a\"} 1\nhotshelf_up{x=\"\\"}': 1, 'open_todos{kind="骑手"}': 2,
        'open_todos{kind="base64:/w=="}': 1, 'open_todos{kind="base64:YmFzZTY0Oi93PT0="}': 1,
        'todo_kind_paused{kind="骑手"}': 1, 'consumer_lag_events{topic="todo",consumer="push"}': 3,
        'request_duration_seconds_count{class="write"}': 16, 'request_duration_seconds_count{class="read"}': 4,
        'events_kept{topic="todo"}': 5, "memory_used_bytes": server.info("used_memory"),
        "sync_duration_seconds_count": server.info("log_syncs"),
    }
    assert {name: metrics[name] for name in wanted} == wanted
    promtool("check", "metrics", input=console.get("/metrics")[1])


def test_boards_have_series_of_their_own_up_to_a_limit(start, watch):
    server = start("--clock", "manual")
    console, call, name = watch(server), server.binary(), 'a"} 1\n'
    call("CLOCK.SET", "2027-01-04T12:00:00Z")
    call("BOARD.DEFINE", name, "METRIC", "x", "sum", "WINDOW", "5m", "1m", "PERIOD", "day")
    call.pipeline([("BOARD.DEFINE", f"b{number}") for number in range(300)])
    call.pipeline([("BOARD.RECORD", name, member, "METRICS", "x", 1) for member in "aabc"])
    call("BOARD.RECORD", name, "a", "AT", "2027-01-03T12:00:00Z", "METRICS", "x", 1)
    call("BOARD.FREEZE", name, "ALL")
    call("BOARD.RECORD", name, "d", "METRICS", "x", 1)
    call("CLOCK.SET", "2027-01-04T12:01:30Z")
    label = r'{board="a\"} 1\n"}'
    metrics = await_metrics(console, {
        f"board_records_total{label}": 5, f"board_late_records_total{label}": 1, f"board_members{label}": 4,
        f"board_frozen{label}": 1, f"board_window_lag_seconds{label}": 0, f"board_last_record_age_seconds{label}": 90,
        'board_records_total{board="b0"}': 0, 'board_frozen{board="b0"}': 0, "boards_unreported": 46})
    assert sum(series.startswith("board_") for series in metrics) == 255 * 5 + 1
    promtool("check", "metrics", input=console.get("/metrics")[1])
    call("BOARD.DROP", name)
    call("BOARD.DEFINE", "next")
    await_metrics(console, {'board_records_total{board="next"}': 0, "boards_unreported": 46})


def test_kinds_count_the_gates_that_they_check_and_block(start, watch):
    server = start("--clock", "manual")
    console, call = watch(server), server.binary()
    call.pipeline([("TODO.DEFINE", "first"), ("TODO.DEFINE", "fine", "LEVEL", "blocking", "BLOCKS", "grab,Rest,GRAB"),
                   ("TODO.DEFINE", "any", "LEVEL", "blocking"), ("TODO.DEFINE", "trial", "LEVEL", "blocking"),
                   ("TODO.PAUSE", "trial", "GATE"), *[("TODO.DEFINE", f"k{number}") for number in range(300)],
                   *[("TODO.ADD", "ann", kind, ref) for kind in ("fine", "any", "trial") for ref in "ab"]])
    call.pipeline([("TODO.GATE", "ann", "grab"), ("TODO.GATE", "bob", "REST"), ("TODO.LIST", "ann"),
                   ("TODO.GATE", "bob", "rest"), *[("TODO.GATE", "ann", f"other{number}") for number in range(199)]])
    assert len(server.attached()("TODO.GATE", "ann", "grab")) == 4  # which is not counted
    metrics = await_metrics(console, {
        'gates_checked_total{kind="fine"}': 3, 'gates_blocked_total{kind="fine"}': 1,
        'gates_checked_total{kind="any"}': 202, 'gates_blocked_total{kind="any"}': 200,
        'gates_checked_total{kind="trial"}': 0, 'gates_blocked_total{kind="trial"}': 0,
        'todo_kind_paused{kind="trial"}': 1, 'gates_checked_total{kind="first"}': 202})
    assert sum(series.startswith("gates_") for series in metrics) == 2 * 256
    call.pipeline([("TODO.DROP", "first"), ("USER.ERASE", "ann")])
    metrics = await_metrics(console, {'gates_checked_total{kind="k299"}': 0, 'gates_checked_total{kind="any"}': 202,
                                      "erasures_pending": 1, "purge_running_seconds": 0})
    assert 'gates_checked_total{kind="first"}' not in metrics


def test_coupons_count_their_claims_by_outcome_up_to_a_limit(start, watch):
    server = start("--clock", "manual")
    console, call, name = watch(server), server.binary(), 'a"} 1\n'

    def define(coupon, *options):
        return "COUPON.DEFINE", coupon, "STOCK", 3, "AMOUNT", 1, *options

    def coupons(metrics, family):
        return {series.split('"')[1] for series in metrics if series.startswith(f"{family}{{")}

    call.pipeline([define(name), define("quiet"), define("later", "START", 10**9), define("over", "END", 1),
                   ("CLOCK.SET", 5), ("COUPON.BLOCK", "eve"),
                   *[("COUPON.CLAIM", name, user, "ID", id) for user, id in ["a1", "a1", "a2", ("eve", "1")]]])
    assert len(server.resp()("COUPON.GIVE", name, "USERS", "b", "c", "d", "e")) == 4
    call.pipeline([("COUPON.PAUSE", name), ("COUPON.CLAIM", name, "f"), ("COUPON.CLAIM", "over", "f")])
    label = r'coupon="a\"} 1\n"'
    counts = {"ok": 3, "repeat": 1, "USER_LIMIT": 1, "BLOCKED": 1, "SOLD_OUT": 2, "PAUSED": 1, "ENDED": 0, "other": 0}
    metrics = await_metrics(console, {
        **{f'coupon_claims_total{{{label},outcome="{outcome}"}}': count for outcome, count in counts.items()},
        f"coupon_stock{{{label}}}": 3, f"coupon_stock_left{{{label}}}": 0, 'coupon_stock_left{coupon="quiet"}': 3,
        'coupon_claims_total{coupon="over",outcome="ENDED"}': 1})
    assert "later" not in coupons(metrics, "coupon_stock")
    promtool("check", "metrics", input=console.get("/metrics")[1])

    call("CLOCK.SET", 3600000)
    call.pipeline([command for n in range(400) for command in (define(f"c{n}"), ("COUPON.CLAIM", f"c{n}", "a"))])
    metrics = await_metrics(console, {"unreported_claims_total": 300})
    assert coupons(metrics, "coupon_claims_total") == {f"c{n}" for n in range(100)}
    assert coupons(metrics, "coupon_stock") == {f"c{n}" for n in [*range(100), *range(244, 400)]}


def test_the_console_asks_nothing_of_the_server(server, watch):
    call = server.resp()
    call("BOARD.DEFINE", "b")
    console = watch(server)

    def counts():
        return [int(count) for count in re.findall(r"total_co\w+:(\d+)", call("INFO"))]

    before = counts()
    for path in ["/", "/metrics", "/health", "/page/node", "/page/boards", "/page/shards", "/page/user?user=ann"] * 3:
        assert console.get(path)[0] == 200
    assert counts() == [before[0], before[1] + 1]


def test_a_slow_disk_shows_in_the_times_of_writes_and_syncs(start, watch):
    server = start("disk", kind=GatedServer)
    console, writer = watch(server), server.resp()
    server.order("hold")
    writer.send(("ZADD", "z", 1, "a"))
    eventually(lambda: console.metrics()["sync_pending_seconds"] > 0.6)
    server.order("release")
    assert writer.receive() == 1
    metrics = await_metrics(console, {'request_duration_seconds_count{class="write"}': 1, "sync_pending_seconds": 0})
    assert metrics['request_duration_seconds_bucket{le="0.5",class="write"}'] == 0
    assert metrics['sync_duration_seconds_bucket{le="0.5"}'] < metrics["sync_duration_seconds_count"]


def test_health_follows_the_server_through_a_freeze_a_kill_and_a_restart(server, watch):
    console = watch(server)
    assert console.get("/health") == (200, "up: the server is running\n")
    server.freeze()
    assert eventually(lambda: (answer := console.get("/health"))[0] == 503 and answer)[1].startswith("frozen")
    server.kill()
    metrics = await_metrics(console, {'state{state="gone"}': 1})
    assert metrics["up"] == 0 and "memory_used_bytes" not in metrics
    assert "no server is running on" in console.get("/health")[1]
    assert "no server is running on" in console.panel("boards")["boards"]["unread"]
    server.start()
    await_metrics(console, {"up": 1})


def test_a_node_that_may_be_far_behind_says_so_and_shows_no_data(start, watch):
    def boards(console):
        found = console.panel("boards")["boards"]
        return None if "unread" in found else found

    lone, leader = start(), start(kind=Node, name="a")
    follower = start("--follow", leader.address, kind=Node, name="b").await_following(leader)
    of_lone, of_leader, of_follower = consoles = [watch(node) for node in (lone, leader, follower)]
    await_metrics(of_leader, {"writable": 1})
    assert lone.binary()("BOARD.DEFINE", "b") == leader("BOARD.DEFINE", "b") == "OK"
    eventually(lambda: all(map(boards, consoles)))
    lone.freeze()
    leader.freeze()
    await_metrics(of_follower, {"up": 1, "stale": 1, 'state{state="stale"}': 1, "scrape_complete": 0})
    status, text = of_follower.get("/health")
    assert status == 503 and text.startswith("stale: ") and boards(of_follower) is None
    eventually(lambda: boards(of_leader) is None)
    assert boards(of_lone)[0]["board"] == "b"
    leader.thaw()
    await_metrics(of_follower, {"stale": 0, "scrape_complete": 1})
    assert of_follower.get("/health")[0] == 200


def test_replication_and_stalled_deadlines_show_and_every_metric_is_documented(start, watch):
    leader = start("--ack", "replica", kind=Node, name="a")
    follower = start("--ack", "replica", "--follow", leader.address, kind=Node, name="b").await_following(leader)
    of_leader, of_follower = watch(leader), watch(follower)
    lag = f'follower_lag_batches{{follower="127.0.0.1:{follower.port}",node="{follower["node"]}"}}'
    await_metrics(of_leader, {"followers": 1, "writable": 1, lag: 0})
    await_metrics(of_follower, {"leader": 0, "leader_link_up": 1})
    promtool("check", "metrics", input=of_leader.get("/metrics")[1])

    names = set(re.findall(r"^# TYPE hotshelf_(\w+)", of_leader.get("/metrics")[1] + of_follower.get("/metrics")[1],
                           re.M))
    names |= {"can_fail_over", "etcd_alarm", "certificate_remaining_seconds"}  # which take etcd, or TLS
    page = (PROJECT / "docs" / "console.md").read_text()
    assert [name for name in names if f"`{name}`" not in page] == []
    # test_kafka.py, test_sql.py and test_console_shards.py check those of the connectors and the shards.
    assert {"up"} <= set(re.findall(r"hotshelf_(?!kafka_|sql_|shard_)(\w+?)(?:_bucket)?\b", RULES.read_text())) <= names
    assert {"up"} < dashboard_metrics("(?!kafka_|sql_|shard_)") <= names

    leader("TODO.DEFINE", "k", "TTL", "1500ms")
    leader("TODO.ADD", "ann", "k", "r")
    follower.kill()
    await_metrics(of_leader, {"followers": 0, "writable": 0})
    eventually(lambda: of_leader.metrics()["timer_lag_seconds"] > 0)
    follower.start()
    await_metrics(of_leader, {"followers": 1, "writable": 1, "timer_lag_seconds": 0})


def test_a_followers_lag_grows_while_its_leader_is_silent_and_falls_back(start, watch):
    def lag_s():
        return console.metrics().get("replication_lag_seconds", math.nan)

    began = time.monotonic()
    leader = start("--ack", "disk", kind=Node, name="a")
    console = watch(start("--follow", leader.address, kind=Node, name="b").await_following(leader))
    eventually(lambda: lag_s() < 1)
    leader.freeze()
    eventually(lambda: lag_s() > 2)
    assert lag_s() <= time.monotonic() - began
    leader.thaw()
    eventually(lambda: lag_s() < 1)


def test_only_its_own_host_is_answered_and_nothing_can_be_changed(server, watch):
    console = watch(server, "--allow-host", "shelf.example")
    for host in ["localhost", "LOCALHOST:80", f"127.0.0.1:{console.port}", "[::1]:9", "Shelf.example:7410"]:
        assert console.get("/metrics", Host=host)[0] == 200, host
    for host in ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "localhost@evil.example",
                 "evil.example#localhost", "192.0.2.1", ""]:
        assert {console.get(path, Host=host)[0] for path in ("/", "/metrics", "/page/boards")} == {403}, host
    assert console.get("/", "POST")[0] == 405 and console.get("/../lock")[0] == 404
    assert console.get("/page/user")[0] == console.get("/page/user?user=" + "x" * 513)[0] == 400
    narrow = watch(server, "--metrics-only")
    assert [narrow.get(path)[0] for path in ("/", "/page/user?user=a", "/metrics", "/health")] == [404, 404, 200, 200]


def test_the_rules_have_four_severities_and_fire_when_they_should():
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", PROJECT / "tests" / "system" / "alerts_test.yml")
    assert set(re.findall(r"severity: (\w+)", RULES.read_text())) == {"critical", "major", "warning", "info"}


def test_every_query_of_the_dashboard_parses(directory):
    dashboard = json.loads(DASHBOARD.read_text())
    queries = [target["expr"] for panel in dashboard["panels"] if panel["type"] != "row" for target in panel["targets"]]
    queries = [query.replace("$__rate_interval", "1m").replace("$instance", ".*") for query in queries]
    assert len(queries) > 20 and not any("$" in query for query in queries)
    for query in queries:  # so that every metric is among those that other tests look for
        bare = re.sub(r"\{.*?}|\[.*?]|\w+ (by|on) \(.*?\)|\w+\(", "", query)
        assert all(word.startswith("hotshelf_") for word in re.findall(r"[a-z]\w*", bare)), query
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (directory / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", directory / "rules.yml")
