"""`hotshelf sql` where the server is large, full, or fails over. One database is enough for these."""
import contextlib
import sqlite3

import pytest
from connectors import Connector
from mirrors import DAY, START, sql
from nodes import Cluster, pair, word_of
from servers import add_tenant, eventually, hotshelf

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
    assert rows(db, f"SELECT board, substr(period, 1, 11), count(*), max(place), min(score + place = {MEMBERS}) "
                    "FROM hotshelf_board_rows GROUP BY board, period") == [
        ("b", "2027-03-01", MEMBERS, MEMBERS, 1), ("b", "2027-03-02", MEMBERS - 1, MEMBERS - 1, 0),
        ("race", "@2027-03-04", MEMBERS, MEMBERS, 1)]
    eventually(lambda: server.binary()("EVENTS.INFO", "change")["disk_bytes"] == 0)


def test_memory_that_is_full_comes_back_while_the_mirror_is_down(start, db):
    server = start("--clock", "manual", "--memory", "16M")
    client, where, added = server.binary(), (*db, "--port", server.port), 0
    client.pipeline([("CLOCK.SET", START), ("TODO.DEFINE", "k", "TTL", "1h", "KEEP", "1h"), ("TODO.DEFINE", "other"),
                     ("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1)])
    sql("sync", "--once", *where)
    while not word_of(client("TODO.ADD", f"u{added % 50}", "k", added, "DATA", "d" * 4000)):
        added += 1
    assert word_of(client("TODO.ADD", "u", "k", "more", "DATA", "d" * 4000)) == "OOM" and added > 1000
    frees = [("TODO.PAUSE", "k"), ("TODO.RESUME", "k"), ("COUPON.PAUSE", "c"), ("COUPON.STOCK", "c", 2),
             ("TODO.DROP", "other")] + [("TODO.DONE", f"u{n % 50}", "k", n) for n in range(500)]
    assert not any(map(word_of, client.pipeline(frees)))
    assert client("CLOCK.SET", START + DAY) == "OK" and not word_of(client("TODO.ADD", "u", "k", "more"))
    sql("sync", "--once", *where)
    assert rows(db, "SELECT state, count(*) FROM hotshelf_todos WHERE removed_at IS NOT NULL GROUP BY 1") == [
        ("done", 500), ("expired", added - 500)]


def test_the_first_copy_misses_nothing_that_leaves_meanwhile(start, db, directory):
    server = start("--clock", "manual")
    client, users = server.binary(), 40000
    client.pipeline([("CLOCK.SET", START), ("COUPON.DEFINE", "c", "STOCK", users, "AMOUNT", 1, "VALID", "1h", "KEEP", "1h")])
    for first in range(0, users, 10000):
        client("COUPON.GIVE", "c", "USERS", *range(first, first + 10000))
    connector = Connector(directory / "sync.log", "sql", "sync", *db, "--port", server.port).start()
    eventually(lambda: client("EVENTS.INFO", "change")["consumers"] and rows(db, "SELECT 1 FROM hotshelf_stock"))
    connector.kill()
    connector.finish()
    client("CLOCK.SET", START + DAY)
    server.restart(clean=True)
    sql("sync", "--once", *db, "--port", server.port)
    assert rows(db, "SELECT state, count(*), count(removed_at) FROM hotshelf_grants") == [("expired", users, users)]
    sql("verify", *db, "--port", server.port)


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
    (("history", "user", "u", "--db", "sqlite:"), "the file's name"),
    (("history", "user", "u", "--password-file", "/nowhere"), "/nowhere")])
def test_a_wrong_command_line_names_its_cause(words, cause):
    result = hotshelf("sql", *words)
    assert result.returncode == 2 and cause in result.stderr and "secret" not in result.stderr
