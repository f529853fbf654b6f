"""`hotshelf sql` where the server is large, full, or fails over. One database is enough for these."""
import contextlib
import re
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from connectors import Connector
from databases import Postgres
from mirrors import DAY, START, sql
from nodes import Cluster, pair, word_of
from servers import BUILD, add_tenant, eventually, hotshelf

pytestmark = pytest.mark.heavy
MEMBERS = 30000  # more than the connector holds in memory, or a drop sends in a turn


@pytest.fixture
def db(directory):
    return "--db", f"sqlite:{directory / 'archive.db'}"


def rows(db, text):
    with contextlib.closing(sqlite3.connect(db[1].removeprefix("sqlite:"), timeout=60)) as connection:
        return connection.execute(text).fetchall()


def record_all(client, board):
    for first in range(0, MEMBERS, 5000):
        client.pipeline([("BOARD.RECORD", board, f"m{n}", "METRICS", "score", n) for n in range(first, first + 5000)])


def test_large_periods_are_read_by_pages_or_sent_before_they_leave(start, db):
    server = start("--clock", "manual", "--memory", "32M")
    client, where = server.binary(), (*db, "--port", server.port)
    client.pipeline([("CLOCK.SET", START), ("BOARD.DEFINE", "b", "PERIOD", "day", "KEEP", 1),
                     ("BOARD.DEFINE", "race")])
    record_all(client, "b")
    client("CLOCK.SET", START + DAY)
    sql("sync", "--once", *where)
    record_all(client, "b")
    record_all(client, "race")
    client("CLOCK.SET", START + 2 * DAY)
    assert client("EVENTS.INFO", "change")["kept"] < 10  # the mirror has the first day
    client("BOARD.BAN", "b", f"m{MEMBERS - 1}")
    client("CLOCK.SET", START + 3 * DAY)
    assert word_of(client.pipeline([("MULTI",), ("BOARD.DROP", "race"), ("EXEC",)])[-1][0]) == "TOO_LARGE"
    assert client("BOARD.DROP", "race") == "OK" and client("EVENTS.INFO", "change")["disk_events"] > 0
    server.restart()
    sql("sync", "--once", *where)
    assert rows(db, f"SELECT board, period, count(*), max(place), min(score + place = {MEMBERS}) "
                    "FROM hotshelf_board_rows GROUP BY board, period") == [
        ("b", "2027-03-01", MEMBERS, MEMBERS, 1), ("b", "2027-03-02", MEMBERS - 1, MEMBERS - 1, 0),
        ("race", "", MEMBERS, MEMBERS, 1)]
    eventually(lambda: server.binary()("EVENTS.INFO", "change")["disk_bytes"] == 0)


def test_a_board_that_is_dropped_under_writes_reaches_the_mirror_as_it_last_was(start, db):
    server = start("--ack", "memory")
    client, where = server.binary(), (*db, "--port", server.port)
    sql("sync", "--once", *where)
    for board in "race", "other":
        client("BOARD.DEFINE", board)
        record_all(client, board)

    def lift_the_last():
        writer, lifted = server.binary(), []
        while not word_of(writer("BOARD.RECORD", "race", f"m{len(lifted)}", "METRICS", "score", 2 * MEMBERS)):
            lifted.append(f"m{len(lifted)}")
        return lifted

    with ThreadPoolExecutor() as pool:
        lifting = pool.submit(lift_the_last)
        eventually(lambda: client("BOARD.TOP", "race", 1)[0][1] != f"m{MEMBERS - 1}")
        dropping = pool.submit(server.binary(), "BOARD.DROP", "other")
        assert client("BOARD.DROP", "race") == "OK" == dropping.result()
    sql("sync", "--once", *where)
    assert rows(db, "SELECT board, count(DISTINCT place), count(*) FROM hotshelf_board_rows GROUP BY 1") == [
        ("other", MEMBERS, MEMBERS), ("race", MEMBERS, MEMBERS)]
    assert rows(db, f"SELECT member FROM hotshelf_board_rows WHERE score >= {MEMBERS} ORDER BY score") == [
        (member,) for member in lifting.result()]


def test_memory_that_is_full_comes_back_while_the_mirror_is_down(start, db):
    server = start("--clock", "manual", "--memory", "16M")
    client, where, added = server.binary(), (*db, "--port", server.port), 0
    client.pipeline([("CLOCK.SET", START), ("TODO.DEFINE", "k", "TTL", "1h", "KEEP", "1h"), ("TODO.DEFINE", "other"),
                     ("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1)])
    sql("sync", "--once", *where)
    while not (refusal := word_of(client("TODO.ADD", f"u{added % 50}", "k", str(added), "DATA", "d" * 4000))):
        added += 1
    assert refusal == "OOM" and added > 1000
    frees = [("TODO.PAUSE", "k"), ("TODO.RESUME", "k"), ("COUPON.PAUSE", "c"), ("COUPON.STOCK", "c", 2),
             ("TODO.DROP", "other")] + [("TODO.DONE", f"u{n % 50}", "k", str(n)) for n in range(500)]
    assert not any(map(word_of, client.pipeline(frees)))
    assert client("CLOCK.SET", START + DAY) == "OK" and not word_of(client("TODO.ADD", "u", "k", "more"))
    sql("sync", "--once", *where)
    assert rows(db, "SELECT state, count(*) FROM hotshelf_todos WHERE removed_at IS NOT NULL GROUP BY 1") == [
        ("done", 500), ("expired", added - 500)]


def test_the_first_copy_misses_nothing_that_leaves_meanwhile(start, db, directory):
    server = start("--clock", "manual")
    client, users = server.binary(), 40000
    client.pipeline([("CLOCK.SET", START),
                     ("COUPON.DEFINE", "c", "STOCK", users, "AMOUNT", 1, "VALID", "1h", "KEEP", "1h")])
    for first in range(0, users, 10000):
        assert len(client("COUPON.GIVE", "c", "USERS", *map(str, range(first, first + 10000)))) == 10000
    connector = Connector(directory / "sync.log", "sql", "sync", *db, "--port", server.port).start()
    eventually(lambda: client("EVENTS.INFO", "change")["consumers"] and rows(db, "SELECT 1 FROM hotshelf_stock"))
    connector.kill()
    connector.finish()
    client("CLOCK.SET", START + DAY)
    server.restart(clean=True)
    sql("sync", "--once", *db, "--port", server.port)
    assert rows(db, "SELECT state, count(*), count(removed_at) FROM hotshelf_grants") == [("expired", users, users)]
    sql("verify", *db, "--port", server.port)


def test_a_coupon_that_is_dropped_before_its_grants_are_swept_keeps_them_in_the_archive(start, db):
    server = start("--clock", "manual")
    client, where = server.binary(), (*db, "--port", server.port)
    define = "COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1, "KEEP"
    client.pipeline([("CLOCK.SET", START), (*define, "9d"), ("COUPON.CLAIM", "c", "ann"), ("MIRROR.BEGIN", "m"),
                     ("COUPON.USE", "ann", "o", "GRANTS", 1), ("CLOCK.SET", START + DAY)])
    sql("sync", "--once", *where)

    def shorten_and_drop(keep):
        return client.pipeline([("MULTI",), (*define, keep), ("COUPON.DROP", "c"), (*define, "9d"), ("EXEC",)])[-1][1]

    assert "first copy" in str(shorten_and_drop("1h"))
    client("CLOCK.SET", START + DAY + 1)
    assert client("EVENTS.FORGET", "change", "m") == 1
    client.pipeline([("COUPON.CLAIM", "c", "bob"), ("COUPON.USE", "bob", "o", "GRANTS", 2),
                     ("CLOCK.SET", START + 2 * DAY)])
    assert shorten_and_drop("1h") == "OK"
    client("CLOCK.SET", START + 20 * DAY)
    sql("sync", "--once", *where)
    assert rows(db, "SELECT user_id, state, coupon = 'c' FROM hotshelf_grants") == [
        ("ann", "used", 0), ("bob", "used", 0)]


@pytest.fixture
def shop(start, db):
    """A client, and what runs a subcommand. Each board has a first day, which is closed and mirrored."""
    server = start("--clock", "manual")
    client = server.binary()
    client("CLOCK.SET", START)
    for board, window in {"a": (), "b": (), "w": ("WINDOW", "1h", "1m")}.items():
        client("BOARD.DEFINE", board, "METRIC", "n", "sum", *window, "METRIC", "m", "sum", "PERIOD", "day", "KEEP", 3)
        client("BOARD.RECORD", board, "old", "METRICS", "m", 1)
    client("CLOCK.SET", START + DAY)

    def run(*words, on=server, **options):
        return sql(*words, *db, "--port", on.port, **options)
    run("sync", "--once")
    return client, run


def members(db):
    return rows(db, "SELECT board, substr(period, 6, 6), member, removed_at IS NULL FROM hotshelf_board_rows "
                    "JOIN hotshelf_periods USING (board, period) ORDER BY 1, 2")


def test_periods_that_are_made_emptied_or_made_again_while_the_mirror_is_down(shop, db):
    client, run = shop
    client("BOARD.RECORD", "b", "gone", "METRICS", "m", 1)
    run("sync", "--once")
    assert not any(map(word_of, client.pipeline([
        ("BOARD.STAGE.BEGIN", "a", "l", "PERIOD", "2027-03-01", "AMEND"),
        ("BOARD.STAGE", "a", "l", 1, "swapped", "METRICS", "m", 1), ("BOARD.STAGE.SWAP", "a", "l", 1),
        ("BOARD.SET", "a", "first", "PERIOD", "2027-02-28", "AMEND", "METRICS", "m", 1), ("BOARD.REMOVE", "b", "gone"),
        ("BOARD.DROP", "w"), ("BOARD.DEFINE", "w", "PERIOD", "day", "KEEP", 99),
        ("BOARD.SET", "w", "new", "PERIOD", "2027-03-01", "AMEND", "METRICS", "score", 1),
        ("CLOCK.SET", START + 2 * DAY), ("BOARD.RECORD", "b", "later", "METRICS", "m", 1),
        ("CLOCK.SET", START + 20 * DAY)])))
    run("sync", "--once")
    assert members(db) == [("a", "02-28", "first", 0), ("a", "03-01", "swapped", 0), ("b", "03-01", "old", 0),
                           ("b", "03-03", "later", 0), ("w", "03-01", "new", 1), ("w", "03-01@", "old", 0)]
    assert run("verify").stderr == ""


def test_a_late_restore_and_its_recopy_keep_the_archive(shop, db, start):
    client, run = shop
    client.pipeline([("COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1, "KEEP", "1d"), ("COUPON.CLAIM", "c", "ann"),
                     *[(f"COUPON.{verb}", "ann", order, "GRANTS", 1)
                       for verb, order in (("USE", "o1"), ("REFUND", "o1"), ("USE", "o2"))],
                     ("BOARD.RECORD", "a", "open", "METRICS", "m", 1)])
    run("sync", "--once")
    restored = start("--clock", "manual", name="restored")
    differences = run("verify", on=restored, status=1).stdout
    assert "coupon 'c', claimed_at 2027-03-02 00:00:00.000): only in the mirror" in differences
    restored.binary()("CLOCK.SET", START + 30 * DAY)
    assert "empty windows" in run("restore", "--complete", on=restored).stderr
    run("sync", "--once", "--recopy", on=restored)
    assert members(db) == [("a", "03-01", "old", 0), ("a", "03-02", "open", 0), ("b", "03-01", "old", 0),
                           ("w", "03-01", "old", 0)]
    assert run("verify", on=restored).stderr == ""


def test_a_recopy_still_reads_what_the_server_has_kept_for_the_mirror(shop, db):
    client, run = shop
    client.pipeline([("USER.ERASE", "old"), ("BOARD.RECORD", "a", "brief", "METRICS", "m", 1),
                     ("CLOCK.SET", START + 9 * DAY)])
    run("sync", "--once", "--recopy")
    assert members(db) == [("a", "03-02", "brief", 0)]
    with contextlib.closing(sqlite3.connect(db[1].removeprefix("sqlite:"), isolation_level=None)) as connection:
        connection.execute("UPDATE hotshelf_mirror SET tables_copied = -1")
    assert "cannot be right" in run("sync", status=1).stderr


def test_it_follows_a_failover(directory, db):
    with Cluster(directory) as cluster:
        leader = cluster.start().await_whole()[0]
        leader("COUPON.DEFINE", "c", "STOCK", 1000, "AMOUNT", 1)
        connector = Connector(directory / "sync.log", "sql", "sync", *db, "--nodes", cluster.list).start()
        cluster.callback(connector.finish)
        eventually(lambda: list(leader("EVENTS.INFO", "change")["lag"].values()) == [0])
        leader("COUPON.GIVE", "c", "USERS", *range(300))
        leader.kill()
        successor = cluster.leader()
        eventually(lambda: not word_of(successor("COUPON.GIVE", "c", "USERS", *range(300, 500))))
        assert "differences: 0" in sql("verify", *db, "--nodes", cluster.list).stdout
        assert rows(db, "SELECT count(*) FROM hotshelf_grants") == [(500,)]


@pytest.mark.parametrize("has_lost", [False, True])
def test_it_stops_where_a_promoted_follower_lacks_what_the_mirror_has(node, db, has_lost):
    leader, follower = pair(node, "--ack", "disk")
    leader("COUPON.DEFINE", "c", "STOCK", 9, "AMOUNT", 1)
    sql("sync", "--once", *db, "--port", leader.port)
    eventually(lambda: follower.position() == leader.position())
    follower.kill()
    if has_lost:
        leader("COUPON.CLAIM", "c", "lost")
        sql("sync", "--once", *db, "--port", leader.port)
    leader.kill()
    assert follower.start()("REPLICAOF", "NO", "ONE") == "OK"
    eventually(lambda: not word_of(follower("COUPON.CLAIM", "c", "ann")))
    where = *db, "--port", follower.port
    if has_lost:
        assert "has lost changes" in sql("sync", *where, status=1).stderr
        assert rows(db, "SELECT user_id FROM hotshelf_grants WHERE removed_at IS NULL") == [("lost",)]
    sql("sync", "--once", *["--recopy"] * has_lost, *where)
    assert rows(db, "SELECT user_id FROM hotshelf_grants WHERE removed_at IS NULL") == [("ann",)]
    assert len(follower("EVENTS.INFO", "change")["consumers"]) == 1
    sql("verify", *where)


def test_tenants_keep_their_coupons_and_only_an_administrator_may_mirror(start, directory, db, monkeypatch):
    tokens = {name: add_tenant(directory / "tenants", name, right)
              for name, right in (("boss", "admin"), ("shop", "coupon:write"))}
    old, new = (start("--tenants", directory / "tenants", name=name) for name in ("old", "new"))
    old.resp(login=("shop", tokens["shop"]))("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1)
    monkeypatch.setenv("HOTSHELF_TOKEN", tokens["shop"])
    assert "NOPERM" in sql("sync", *db, "--port", old.port, "--tenant", "shop", status=1).stderr
    monkeypatch.setenv("HOTSHELF_TOKEN", tokens["boss"])
    sql("sync", "--once", *db, "--attach", old.dir, "--tenant", "boss")
    sql("restore", *db, "--port", new.port, "--tenant", "boss")
    assert new.resp(login=("shop", tokens["shop"]))("COUPON.INFO", "c")["owner"] == "shop"
    assert (directory / "archive.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("words, cause", [
    ((), "say sync, verify"), (("copy",), "the word after sql"), (("verify", "--once"), "--once goes with sync"),
    (("history", "member", "b"), "member BOARD MEMBER"), (("sync", "mysql://u:secret@h/d"), "needs --db"),
    (("history", "user", "u", "--db", "oracle://u:secret@h"), "a URL is sqlite:FILE"),
    (("history", "user", "u", "--db", "mysql://u:secret@127.0.0.1"), "mysql://USER@HOST:PORT/DATABASE"),
    (("mysql://u:secret@h/d", "sync"), "not 'mysql://'"), (("sync", "--url=mysql://u:secret@h/d"), "no option"),
    (("history", "user", "u", "--db", "sqlite:"), "the file's name"),
    (("history", "user", "u", "--password-file", "/nowhere"), "/nowhere")])
def test_a_wrong_command_line_names_its_cause(words, cause):
    result = hotshelf("sql", *words)
    assert result.returncode == 2 and cause in result.stderr and "secret" not in result.stderr


def test_the_benchmark_runs_and_leaves_a_mirror_alone(db, shop):
    words = [BUILD / "hotshelf-bench", "--peer", "none", "--users", "3000", "--rounds", "2", "--db"]
    refused = subprocess.run([*words, db[1], "sql"], capture_output=True, text=True, timeout=120, check=False)
    assert refused.returncode != 0 and "has a mirror" in refused.stderr and len(members(db)) == 3
    printed = subprocess.check_output([*words, f"{db[1]}.new", "sql"], text=True, timeout=120)
    assert re.findall(r"^  (\w+)[a-z ]+\d+ grants a second", printed, re.M) == ["sync", "restore", "first", "verify"]


@pytest.mark.parametrize("is_analyzed", [False, True])
def test_verify_reads_each_row_a_few_times_whatever_postgresql_knows_of_the_table(start, is_analyzed):
    server = start()
    client = server.binary()
    client("COUPON.DEFINE", "lunch", "STOCK", MEMBERS, "AMOUNT", 500)
    for first in range(0, MEMBERS, 5000):
        client.pipeline([("COUPON.CLAIM", "lunch", f"u{n}") for n in range(first, first + 5000)])
    with Postgres("-c", "autovacuum=off") as host:
        database = host.start().create()
        where = "--db", database.url, "--port", server.port
        sql("sync", "--once", *where)
        assert database.one("SELECT count(*) FROM hotshelf_grants") == MEMBERS
        if is_analyzed:
            database("ANALYZE")
        sql("verify", *where)
        eventually(lambda: database.one("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
                                        "AND backend_type = 'client backend'") == 1)  # the others have reported
        assert 2 * MEMBERS <= database.one("SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables "
                                           "WHERE relname = 'hotshelf_grants'") < 6 * MEMBERS
