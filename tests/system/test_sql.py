"""`hotshelf sql` on real SQLite, PostgreSQL and MariaDB. One worker runs all the tests of each."""
import contextlib
import itertools
import json
import os
import re
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from connectors import Connector
from consoles import dashboard_metrics
from databases import HOSTS, PASSWORD
from mirrors import AWKWARD, DAY, HOUR, START, Traffic, expect_same_answers, sql
from nodes import word_of
from servers import PROJECT, eventually, hotshelf

SCHEMA_PAGE = (PROJECT / "docs" / "sql-schema.md").read_text()


@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in HOSTS])
def host(request):
    with HOSTS[request.param]() as host:
        host.dialect = request.param
        yield host.start()


@pytest.fixture
def db(host):
    return host.create()


@pytest.fixture
def server(start):
    server = start("--clock", "manual", "--memory", "256M")
    server.binary()("CLOCK.SET", START)
    return server


@pytest.fixture
def mirror(db, server):
    """Runs a subcommand on the server, or another, and the database."""
    return lambda *words, on=server, **options: sql(*words, "--db", db.url, "--port", on.port, **options)


@pytest.fixture
def connect(db, server, directory):
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        def start_connector(*flags):
            connector = Connector(directory / f"sync-{next(numbers)}.log", "sql", "sync", "--db", db.url,
                                  "--port", server.port, *flags)
            stack.callback(connector.finish)
            return connector.start()
        yield start_connector


def blank(start, name="restored"):
    return start("--clock", "manual", "--memory", "256M", name=name)


def await_caught_up(server):
    client = server.binary()
    eventually(lambda: list(client("EVENTS.INFO", "change")["lag"].values()) == [0])


def instant(value):
    """A time as each database's client gives it."""
    value = datetime.fromisoformat(value) if isinstance(value, str) else value
    return round((value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp() * 1000)


def expect_archived(db, traffic):
    archived = {grant for (grant,) in db("SELECT grant_id FROM hotshelf_grants")}
    assert traffic.claimed and {grant for _, grant in traffic.claimed} <= archived


def test_it_mirrors_random_traffic_and_restores_a_server_that_answers_alike(db, server, mirror, start, rng):
    client, traffic = server.binary(), Traffic(rng)
    traffic.begin(client)
    for _ in range(10):
        traffic.run(client, 100)
    traffic.claimed.clear()  # some have left before there was a mirror
    for _ in range(3):
        mirror("sync", "--once")
        for _ in range(20):
            traffic.run(client, 100)
    mirror("sync", "--once")
    assert mirror("verify").stderr == ""
    expect_archived(db, traffic)
    restored = blank(start)
    mirror("restore", "--complete", on=restored)
    mirror("sync", "--once", "--recopy", on=restored)
    assert mirror("verify", on=restored).stderr == ""
    expect_archived(db, traffic)
    expect_same_answers(server, restored, traffic)


class Load(threading.Thread):
    def __init__(self, server, traffic):
        super().__init__()
        self.server, self.traffic, self.is_over = server, traffic, False

    def run(self):
        while not self.is_over:
            with contextlib.suppress(OSError, EOFError), contextlib.closing(self.server.binary()) as client:
                while not self.is_over:
                    self.traffic.run(client, 30)
                    time.sleep(0.005)
            time.sleep(0.02)

    def __enter__(self):
        self.start()

    def __exit__(self, *error):
        self.is_over = True
        self.join()


def test_soak(host, db, server, mirror, connect, start, rng):
    """Two connectors run, as one is a standby. The first copy is made under these faults too."""
    traffic = Traffic(rng)
    traffic.begin(server.binary())
    count = int(os.environ.get("HOTSHELF_FAULTS", 4))
    kinds = ["connector", "server", "database", "freeze"]
    faults = [fault for _ in range(0, count, len(kinds)) for fault in rng.sample(kinds, len(kinds))][:count]
    connectors = [connect("--interval", "300ms"), connect("--interval", "300ms")]
    eventually(lambda: server.binary()("EVENTS.INFO", "change")["consumers"])
    eventually(lambda: db("SELECT consumer FROM hotshelf_mirror")[0][0])
    with Load(server, traffic):
        for number, fault in enumerate(faults):
            victim = {"server": server, "database": host}.get(fault) or rng.choice(connectors)
            stop, resume = (victim.freeze, victim.thaw) if fault == "freeze" else (victim.kill, victim.start)
            time.sleep(rng.uniform(0, 0.4))
            stop()
            time.sleep(rng.uniform(0, 0.4))
            resume()
            for connector in connectors:  # as systemd would, if it began while the server or database was down
                if connector.process.poll() is not None:
                    assert connector.wait() == 2, connector.said()
                    connector.start()
            if number % 20 == 3:
                for connector in connectors:  # one that stands by would take some seconds to take over
                    connector.kill()
                    connector.start()
                mirror("verify")
    for connector in connectors:
        connector.process.kill()
        connector.wait()
    server.binary()("CLOCK.SET", traffic.now)
    mirror("sync", "--once")
    assert mirror("verify").stderr == ""
    expect_archived(db, traffic)
    mirror("restore", "--complete", on=(restored := blank(start)))
    expect_same_answers(server, restored, traffic)
    assert all(PASSWORD not in connector.said() for connector in connectors)
    print(dict(Counter(faults)), {table: db.one(f"SELECT count(*) FROM hotshelf_{table}")
                                  for table in ("grants", "todos", "periods", "board_rows")})


def fill_shop(client):
    replies = client.pipeline([
        ("TODO.DEFINE", "fine", "LEVEL", "blocking", "KEEP", "1h"), ("TODO.ADD", "ann", "fine", "F-1", "DATA", "late"),
        ("TODO.ADD", "bob", "fine", "F-2"), ("TODO.DONE", "bob", "fine", "F-2"),
        ("COUPON.DEFINE", "lunch", "STOCK", 10, "AMOUNT", 500, "KEEP", "1h", "PERUSER", 2),
        ("COUPON.SCOPE", "lunch", "STORES", 1, "north"), ("COUPON.CLAIM", "lunch", "ann"),
        ("COUPON.CLAIM", "lunch", "bob"), ("COUPON.USE", "ann", "A-1", "GRANTS", 1),
        ("COUPON.USE", "bob", "B-1", "GRANTS", 2), ("COUPON.REFUND", "bob", "B-1", "GRANTS", 2),
        ("COUPON.BLOCK", "eve"), ("BOARD.DEFINE", "daily", "METRIC", "orders", "sum", "METRIC", "tips", "sum",
                                  "PERIOD", "day", "KEEP", 1),
        ("BOARD.RECORD", "daily", "ann", "GROUP", "north", "METRICS", "orders", 3, "tips", "1.5"),
        ("BOARD.RECORD", "daily", "bob", "METRICS", "orders", 5), ("BOARD.BAN", "daily", "eve"),
        ("ZADD", "seen", "0.1", "ann")])
    assert not any(map(word_of, replies))


def test_the_archive_has_what_has_left_with_real_types(db, server, mirror):
    fill_shop(client := server.binary())
    mirror("sync", "--once")
    client.pipeline([("TODO.ADD", "bob", "fine", "F-3"), ("CLOCK.SET", START + 1500),
                     ("TODO.DONE", "bob", "fine", "F-3"), ("TODO.ADD", "bob", "fine", "F-3", "REOPEN"),
                     ("CLOCK.SET", START + 5 * DAY)])
    assert client("COUPON.WALLET", "ann", "STATE", "all") == [] and client("BOARD.HISTORY", "daily", "ann") == []
    mirror("sync", "--once")
    ((state, claimed, removed, amount),) = db("SELECT state, claimed_at, g.removed_at, amount FROM hotshelf_grants g "
                                              "JOIN hotshelf_coupons USING (coupon) WHERE order_id = 'A-1'")
    assert (state, instant(claimed), amount) == ("used", START, 500) and instant(removed) > START
    assert [(state, instant(created)) for state, created in db(
        "SELECT state, created_at FROM hotshelf_todos WHERE ref = 'F-3' ORDER BY created_at")] == [
        ("done", START), ("open", START + 1500)]
    rows = db("SELECT period, place, member, score, group_name, metrics FROM hotshelf_board_rows ORDER BY place")
    assert [(*row[:5], row[5] if isinstance(row[5], dict) else json.loads(row[5])) for row in rows] == [
        ("2027-03-01", 1, "bob", 5, None, {"orders": 5}),
        ("2027-03-01", 2, "ann", 3, "north", {"orders": 3, "tips": 1.5})]
    assert db("SELECT user_id, claims FROM hotshelf_limits") == [("ann", 1)]

    shown = json.loads(sql("history", "user", "bob", "--db", db.url, "--json").stdout)
    assert [(todo["ref"], todo["state"]) for todo in shown["todos"]] == [
        ("F-2", "done"), ("F-3", "done"), ("F-3", "open")]
    assert shown["refunds"][0]["order_id"] == "B-1" and shown["grants"][0]["claimed_at"] == "2027-03-01T00:00:00Z"
    assert sql("history", "member", "daily", "ann", "--db", db.url).stdout == (
        "periods: 1\n  period      place  score  group_name  metrics\n"
        '  2027-03-01  2      3      north       {"orders":3,"tips":1.5}\n')


def test_names_stay_distinct_and_any_bytes_survive(db, server, mirror):
    client = server.binary()
    client("TODO.DEFINE", "k")
    client.pipeline([("TODO.ADD", user, "k", "r", "DATA", user) for user in AWKWARD])
    mirror("sync", "--once")
    assert db.one("SELECT count(DISTINCT user_id) FROM hotshelf_todos") == len(AWKWARD)
    for name, stored in {"ann": "ann", "ann ": "ann ", "骑手🚲": "骑手🚲", "a\udcffb": "base64:Yf9i"}.items():
        assert db("SELECT data FROM hotshelf_todos WHERE user_id = %s", stored) == [(stored,)]
        assert "todos: 1" in sql("history", "user", name, "--db", db.url).stdout
    client("TODO.CLOSE", "ann", "k", "r", "REASON", "\x1b[2J\n")
    mirror("sync", "--once")
    assert r"\x1b[2J\x0a" in sql("history", "user", "ann", "--db", db.url).stdout


CHANGES_BY_HAND = {
    "UPDATE hotshelf_grants SET state = 'ready' WHERE user_id = 'ann'":
        "hotshelf_grants (user_id 'ann', grant_id 1, coupon 'lunch', claimed_at 2027-03-01 00:00:00.000): "
        "state is 'ready' in the mirror and 'used' on the server",
    "DELETE FROM hotshelf_todos WHERE user_id = 'ann'":
        "ref 'F-1', created_at 2027-03-01 00:00:00.000): only on the server",
    "INSERT INTO hotshelf_blocks (user_id, change_id) VALUES ('cy', 999999)": "(user_id 'cy'): only in the mirror",
    "UPDATE hotshelf_stock SET issued = 1": "issued is 1 in the mirror and 2 on the server",
    "UPDATE hotshelf_coupons SET removed_at = '2027-03-01 00:00:00'": "(coupon 'lunch'): only on the server",
    "UPDATE hotshelf_refunds SET refunded_at = NULL": "refunded_at is NULL in the mirror",
    "INSERT INTO hotshelf_refunds (user_id, grant_id, coupon, claimed_at, order_id) "
    "SELECT user_id, grant_id, coupon, claimed_at, 'A-0' FROM hotshelf_grants WHERE user_id = 'ann'":
        "order_id 'A-0'): only in the mirror",
    "UPDATE hotshelf_scopes SET store = 'south' WHERE part = 'store'": "store 'south', product ''): only in the mirror",
    "UPDATE hotshelf_board_rows SET score = 9.5 WHERE member = 'bob'": "score is 9.5 in the mirror and 5 on the server",
    "DELETE FROM hotshelf_board_rows WHERE member = 'cy'": "period '2027-03-02', member 'cy'): only on the server",
    "UPDATE hotshelf_sorted_set_members SET score = 0.2": "score is 0.2 in the mirror and 0.1 on the server",
    "INSERT INTO hotshelf_sorted_sets (set_name) VALUES ('invented')": "(set_name 'invented'): only in the mirror",
}


def test_verify_catches_rows_that_were_changed_by_hand(db, server, mirror):
    fill_shop(client := server.binary())
    client.pipeline([("COUPON.DEFINE", "lunch", "STOCK", 10, "AMOUNT", 500, "KEEP", "9d"), ("CLOCK.SET", START + DAY),
                     ("BOARD.RECORD", "daily", "cy", "METRICS", "orders", 1)])
    mirror("sync", "--once")
    assert re.fullmatch(r"rows compared: \d\d; differences: 0\n", mirror("verify").stdout)
    for change in CHANGES_BY_HAND:
        db(change)
    printed = mirror("verify", status=1).stdout
    assert [line for line in CHANGES_BY_HAND.values() if line not in printed] == [], printed
    assert f"differences: {len(CHANGES_BY_HAND) + 1}\n" in printed
    mirror("sync", "--once", "--recopy")
    mirror("verify")


@pytest.mark.parametrize("is_late", [False, True])
def test_an_erased_user_is_erased_in_every_table(db, server, mirror, is_late):
    fill_shop(client := server.binary())
    client.pipeline([("CLOCK.SET", START + DAY), ("BOARD.RECORD", "daily", "bob", "METRICS", "orders", 1),
                     ("COUPON.BLOCK", "bob")])
    mirror("sync", "--once")
    client.pipeline([("TODO.ADD", "bob", "fine", "F-9"), ("BOARD.DEFINE", "other"), ("BOARD.BAN", "other", "bob"),
                     ("USER.ERASE", "bob"), ("USER.ERASE", "eve"), ("USER.ERASE", "unknown"),
                     ("TODO.ADD", "eve", "fine", "new"), ("CLOCK.SET", START + DAY + is_late * 25 * HOUR)])
    erased = [event["record"]["user"] for event in client("EVENTS.READ", "change") if event["type"] == "user.erased"]
    assert erased == ([None] * 3 if is_late else ["bob", "eve", "unknown"])
    mirror("sync", "--once")
    mirror("verify")
    found = {table: str(db(f"SELECT * FROM {table}")) for table in set(re.findall(r"hotshelf_\w+", SCHEMA_PAGE))}
    assert [table for table, text in found.items() if "bob" in text or "'eve'" in text] == ["hotshelf_todos"]
    assert db("SELECT ref FROM hotshelf_todos WHERE user_id <> 'ann'") == [("new",)]
    assert db("SELECT issued FROM hotshelf_stock") == [(2,)]


def test_what_is_dropped_stays_in_the_archive_beside_its_successor(db, server, mirror, start):
    fill_shop(client := server.binary())
    mirror("sync", "--once")
    replies = client.pipeline([
        ("COUPON.REVOKE", "bob", "GRANTS", 2), ("CLOCK.SET", START + 2 * HOUR), ("COUPON.DROP", "lunch"),
        ("COUPON.DEFINE", "lunch", "STOCK", 3, "AMOUNT", 7), ("COUPON.CLAIM", "lunch", "ann"),
        ("BOARD.RECORD", "daily", "last", "METRICS", "orders", 9), ("BOARD.DROP", "daily"),
        ("BOARD.DEFINE", "daily", "PERIOD", "day"), ("BOARD.RECORD", "daily", "ann", "METRICS", "score", 1),
        ("TODO.DROP", "fine")])
    assert not any(map(word_of, replies))
    mirror("sync", "--once")
    mirror("verify")
    assert db("SELECT grant_id, amount FROM hotshelf_grants JOIN hotshelf_coupons USING (coupon) ORDER BY 1") == [
        (1, 500), (2, 500), (3, 7)]
    assert [(period[:31], member) for period, member in db(
        "SELECT period, member FROM hotshelf_board_rows ORDER BY period, place")] == [
        ("2027-03-01", "ann"), *[("2027-03-01@2027-03-01T02:00:00Z", member) for member in ("last", "bob", "ann")]]
    assert db("SELECT state, reason FROM hotshelf_todos WHERE user_id = 'ann'") == [("closed", "dropped")]
    mirror("restore", "--complete", on=(restored := blank(start)))
    for read in ("COUPON.LIST",), ("COUPON.SCOPEOF", "lunch"), ("BOARD.LIST",), ("TODO.KINDS",):
        assert restored.binary()(*read) == client(*read)


def test_a_grant_id_that_is_imported_again_leaves_the_archived_grant_alone(db, server, mirror, start):
    def life(order, *put):
        return [("COUPON.PUT", "c", "ann", "GRANT", 1, "CLAIMED", START, *put) if put else ("COUPON.CLAIM", "c", "ann"),
                ("COUPON.USE", "ann", "refunded", "GRANTS", 1), ("COUPON.REFUND", "ann", "refunded", "GRANTS", 1),
                ("COUPON.USE", "ann", order, "GRANTS", 1)]

    define = "COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 5, "KEEP", "1h"
    client = server.binary()
    mirror("sync", "--once")
    assert not any(map(word_of, client.pipeline([
        define, ("CLOCK.SET", START + HOUR), *life("first"),
        ("CLOCK.SET", START + 3 * HOUR), *life("after it has left", "STATE", "ready"),
        ("CLOCK.SET", START + 5 * HOUR), ("COUPON.DROP", "c"), define,
        ("COUPON.PUT", "c", "ann", "GRANT", 1, "CLAIMED", START)])))
    mirror("sync", "--once")
    mirror("verify")
    assert db("SELECT order_id, coupon = 'c', removed_at IS NULL FROM hotshelf_grants ORDER BY change_id") == [
        ("first", False, False), ("after it has left", False, False), (None, True, True)]
    assert db.one("SELECT count(*) FROM hotshelf_refunds") == 2
    mirror("restore", "--complete", on=(restored := blank(start)))
    assert not word_of(restored.binary()("COUPON.USE", "ann", "refunded", "GRANTS", 1))


def test_a_database_that_is_down_only_makes_it_lag(host, db, server, mirror, connect):
    fill_shop(client := server.binary())
    connector = connect()
    await_caught_up(server)
    host.kill()
    try:
        client.pipeline([("BOARD.RECORD", "daily", f"m{number}", "METRICS", "orders", number) for number in range(500)])
        client("CLOCK.SET", START + 9 * DAY)
        assert client("BOARD.HISTORY", "daily", "m7") == [] and client("EVENTS.INFO", "change")["kept"] > 500
        if host.dialect != "sqlite":  # whose lock is waited for
            connector.await_saying("trying again")
        eventually(lambda: connector.metric("lag_seconds") > 0.2)
    finally:
        host.start()
    await_caught_up(server)
    eventually(lambda: connector.metric("lag_seconds") == 0)
    alerted = re.findall(r"hotshelf_sql_\w+", (PROJECT / "net/console/alerts.yml").read_text())
    alerted += [f"hotshelf_{name}" for name in dashboard_metrics("sql_")]
    assert alerted and all(f"\n{name}{{" in connector.page() for name in alerted)
    assert db("SELECT count(*), max(place) FROM hotshelf_board_rows") == [(502, 502)]
    assert db("SELECT state, members FROM hotshelf_periods WHERE removed_at IS NOT NULL") == [("closed", 502)]
    assert PASSWORD not in connector.said() + connector.page() + str(client("EVENTS.INFO", "change"))


def test_a_restore_from_a_mirror_that_lags_oversells_nothing_and_gives_no_id_again(db, server, mirror, start):
    fill_shop(client := server.binary())
    mirror("sync", "--once")
    lost = client("COUPON.CLAIM", "lunch", "cy")["id"]
    ticket = client("TODO.SYNC.BEGIN", "cy", "fine")["ticket"]
    assert "the server has data" in mirror("restore", status=1).stderr
    restored = blank(start)
    assert "All coupons are paused" in mirror("restore", on=restored).stdout
    other = restored.binary()
    assert word_of(other("COUPON.CLAIM", "lunch", "dee")) == "PAUSED" and other("EVENTS.READ", "todo") == []
    assert other("COUPON.RESUME", "lunch") == "OK" and other("COUPON.CLAIM", "lunch", "dee")["id"] > lost + 10**10
    assert other("TODO.SYNC.BEGIN", "cy", "fine")["ticket"] > ticket + 10**10
    assert other("EVENTS.READ", "coupon")[0]["id"] > client("EVENTS.INFO", "coupon")["newest"] + 10**10
    assert word_of(other("COUPON.USE", "bob", "B-1", "GRANTS", 2)) == "REFUNDED"

    before = db("SELECT * FROM hotshelf_grants")
    assert "--recopy" in mirror("sync", on=restored, status=1).stderr
    assert "has no data" in mirror("sync", "--recopy", on=blank(start, "empty"), status=1).stderr
    assert db("SELECT * FROM hotshelf_grants") == before


def test_the_page_has_the_schema_and_its_queries_run(host, db, server, mirror):
    fill_shop(client := server.binary())
    mirror("sync", "--once")
    client.pipeline([("CLOCK.SET", START + DAY), ("BOARD.RECORD", "daily", "ann", "METRICS", "orders", 1)])
    mirror("sync", "--once")
    described = {table: re.findall(r"`(\w+)`", columns)
                 for table, columns in re.findall(r"^\| `(hotshelf_\w+)` \|.*?\| (.*) \|$", SCHEMA_PAGE, re.M)}
    listing = {"sqlite": "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c "
                         "WHERE m.type = 'table'",
               "postgresql": "SELECT table_name, column_name FROM information_schema.columns "
                             "WHERE table_schema = 'public' ORDER BY ordinal_position",
               "mariadb": "SELECT table_name, column_name FROM information_schema.columns "
                          "WHERE table_schema = DATABASE() ORDER BY ordinal_position"}
    actual = {}
    for table, column in db(listing[host.dialect]):
        actual.setdefault(table, []).append(column)
    assert described == actual
    results = [[tuple(cell if isinstance(cell, int | Decimal | None) else str(cell)[:10] for cell in row)
                for row in db(query)] for query in re.findall(r"```sql\n(.*?)```", SCHEMA_PAGE, re.S)]
    assert results == [
        [("lunch", 2, 1, 1)], [("ann", 1, "lunch", "used")], [("fine", 1)],
        [("2027-03-01", 2, 3, 2), ("2027-03-02", 1, 1, 1)], [("2027-03-01", "ann", 3)]]


def test_a_later_schema_is_refused_and_a_missing_one_named(db, mirror):
    if db.url.startswith("sqlite"):
        assert "unable to open" in mirror("verify", status=2).stderr
        db("CREATE TABLE other (x INTEGER)")
    assert "run hotshelf sql sync first" in mirror("verify", status=1).stderr
    mirror("sync", "--once")
    db("UPDATE hotshelf_mirror SET schema_version = NULL")  # as if its first run had been cut off
    mirror("sync", "--once")
    db("UPDATE hotshelf_mirror SET schema_version = schema_version + 1")
    assert "has schema version 3" in mirror("sync", status=1).stderr


def test_it_migrates_the_first_schema_and_goes_on_from_there(db, server, mirror, start):
    client = server.binary()
    client("COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1, "KEEP", "1h")

    def use_and_let_go(user, now):
        assert not word_of(client("COUPON.USE", user, "o", "GRANTS", client("COUPON.CLAIM", "c", user)["id"]))
        client("CLOCK.SET", now)
        eventually(lambda: client("MIRROR.SCAN", "grants", 0)["rows"] == [])

    def expect_migrated():
        assert db("SELECT user_id, state, shard FROM hotshelf_grants WHERE removed_at IS NOT NULL ORDER BY 1") == [
            ("archived", "used", 0), ("unread", "used", 0)]
        assert db("SELECT schema_version FROM hotshelf_mirror") == [(2,)] and mirror("verify").stderr == ""
    mirror("sync", "--once")
    use_and_let_go("archived", START + DAY)
    mirror("sync", "--once")
    use_and_let_go("unread", START + 2 * DAY)
    for column in "change_id", "settled_id":
        db(f"ALTER TABLE hotshelf_mirror ADD COLUMN {column} BIGINT")
        db(f"UPDATE hotshelf_mirror SET schema_version = 1, {column} = (SELECT {column} FROM hotshelf_shards)")
    db("DROP TABLE hotshelf_shards")
    for table in re.findall(r"^\| `(\w+)` .*`change_id` `shard`", SCHEMA_PAGE, re.MULTILINE):
        db(f"ALTER TABLE {table} DROP COLUMN shard")

    assert "older schema" in mirror("verify", status=1).stderr
    assert "--recopy" in mirror("sync", "--once", on=blank(start), status=1).stderr
    assert db("SELECT user_id, shard FROM hotshelf_grants") == [("archived", 0)]
    mirror("sync", "--once")
    expect_migrated()
    db("ALTER TABLE hotshelf_mirror ADD COLUMN settled_id BIGINT")  # as if MySQL had been cut off before its last step
    db("UPDATE hotshelf_mirror SET schema_version = 1")
    mirror("sync", "--once")
    expect_migrated()


def test_import_takes_a_query_under_the_rules_of_a_file(host, db, server):
    client = server.binary()
    client.pipeline([("BOARD.DEFINE", "b", "METRIC", "orders", "sum", "METRIC", "tips", "sum", "SCALE", 3),
                     ("BOARD.RECORD", "b", "stale", "METRICS", "orders", 1), ("TODO.DEFINE", "fine")])
    binary, moment = {"sqlite": ("BLOB", "TEXT"), "postgresql": ("bytea", "timestamp"),
                      "mariadb": ("BLOB", "DATETIME")}[host.dialect]
    db(f"CREATE TABLE riders (id {binary}, orders INTEGER, tips DECIMAL(9, 3), due {moment}, rate FLOAT(53))")
    for row in (b"007", 31, "1.234", "2027-03-02 08:00:00", 0.1), (b"\xff\0" + b"x" * 400, 2, None, None, 2.5):
        db("INSERT INTO riders VALUES (%s, %s, %s, %s, %s)", *row)

    def load(*words, query, status=0):
        result = hotshelf("import", *words, "--db", db.url, "--query", query, "--port", server.port)
        assert result.returncode == status and PASSWORD not in result.stderr, result.stderr
        return result.stderr

    def top():
        return [(member[:3], *metrics.values()) for _, member, _, metrics in client("BOARD.TOP", "b", 9, "WITHMETRICS")]
    load("board", "b", "--replace", query="SELECT id AS member, orders, tips FROM riders")
    assert top() == [("007", 31, Decimal("1.234")), ("\udcff\0x", 2, None)]
    load("board", "b", "--rename", "id=member", query="SELECT id, rate AS tips FROM riders")
    assert (loaded := top()) == [("007", 31, Decimal("0.1")), ("\udcff\0x", 2, Decimal("2.5"))]
    fines = "SELECT id AS who, 'F?' AS ref, due FROM riders WHERE orders = 31"
    todos = "todos", "--set", "kind=fine", "--rename", "who=user"
    assert "--zone" in load(*todos, query=fines, status=1)
    load(*todos, "--zone", "Asia/Shanghai", query=fines)
    assert client("TODO.GET", "007", "fine", "F?")["due"] == START + DAY

    fails_late = {"sqlite": "abs(-9223372036854775806 - orders / 2 - 1)", "postgresql": "1 / (orders - 2)",
                  "mariadb": "(SELECT 1 UNION SELECT 2 FROM DUAL WHERE orders = 2)"}[host.dialect]
    for query, cause in {
            f"SELECT id AS member, {fails_late} AS orders FROM riders": "did not run",
            "SELECT id AS member, 'many' AS orders FROM riders":
                "the query, row 1, column orders: 'many' is not a number",
            "SELECT id AS member, orders FROM riders WHERE orders < 0": "no rows",
            "SELECT id AS member, orders FROM nowhere": "nowhere", "DELETE FROM riders": "did not run",
            "SELECT id AS member, orders FROM riders; DELETE FROM riders": "did not run", "": "nothing"}.items():
        assert cause in load("board", "b", "--replace", query=query, status=1), query
    assert top() == loaded and db.one("SELECT count(*) FROM riders") == 2


@pytest.mark.parametrize("host", [pytest.param(name, marks=pytest.mark.xdist_group(name))
                                  for name in ("postgresql", "mariadb")], indirect=True)
def test_passwords_come_from_a_file_or_the_environment_and_never_show(db, server, directory):
    bare, port = db.url.replace(f":{PASSWORD}", ""), ("--port", server.port)
    (directory / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    sql("sync", "--once", "--db", bare, "--password-file", directory / "password", *port)
    sql("verify", *port, env=os.environ | {"HOTSHELF_DB": bare, "HOTSHELF_DB_PASSWORD": PASSWORD})
    for url in (db.url.replace(PASSWORD, wrong) for wrong in ("wr0ng", "wr0ng/x", "x@wr0ng", "wr0ng%zz", "wr0ng?x=")):
        assert "wr0ng" not in sql("sync", "--db", url, *port, status=2).stderr
    elsewhere = db.url.replace("127.0.0.1", "127.1")  # which is not known to be this machine
    assert "SSL" in sql("verify", "--db", elsewhere, *port, status=2).stderr
    sql("verify", "--db", f"{elsewhere}?sslmode=disable", *port)
