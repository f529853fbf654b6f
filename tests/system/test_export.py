"""`hotshelf export`: one instant, text that no spreadsheet runs, and the way back in."""
import csv
import io
import json
import re
import shutil
import stat
import threading

import pytest
from clients import accepted
from nodes import Node
from ordering import send_and_await_start
from servers import PROJECT, GatedServer, eventually, hotshelf

AWKWARD = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "\t=1",
    " =1",
    "＝1",
    "'=1",
    "''=1",
    "'tis",
    "'",
    "base64:QQ==",
    "'base64:QQ==",
    '="007"',
    "007",
    "1E+10",
    "Total",
    "#N/A",
    "骑手",
    'a,"b";c',
    "two\r\nlines",
    " padded\u00a0",
    "\udcff",
    "nul\0",
    "user",
    "\ufeff",
    "a;=1+1;",
    "a\n-SUM(1)",
    "NULL",
    "\\N",
]


def export(server, *words):
    path = server.dir.parent / "out"
    result = hotshelf("export", *words, "--dir", server.dir, "--output", path)
    assert result.returncode == 0, result.stderr
    return path.read_bytes().decode(), json.loads(result.stdout)


def define(call):
    call("CLOCK.SET", "2026-12-01T00:00:00Z")
    call("TODO.DEFINE", "=kind", "TTL", "1h", "ONEXPIRE", "block")
    call("TODO.DEFINE", "offer", "TTL", "1s")
    call(
        "BOARD.DEFINE",
        "b",
        "METRIC",
        "score",
        "sum",
        "METRIC",
        "Group",
        "max",
        "SCORE",
        "score*2",
        "PERIOD",
        "day",
        "GRACE",
        "1d",
    )


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_any_text_is_inert_and_imports_back_unchanged(start, directory, rng, form):
    source, copy = start("--clock", "manual"), start("--clock", "manual", name="copy")
    call, other = source.binary(), copy.binary()
    define(call)
    define(other)
    texts = list(dict.fromkeys(AWKWARD + ["".join(rng.choices(AWKWARD, k=3)) for _ in range(100)]))
    for number, text in enumerate(texts):
        call("TODO.ADD", text, "=kind", text, "DATA", text, "PRIORITY", -number)
        call("TODO.ADD", text, "offer", "o", "DATA", "", "START", 1796083200123)
        call("TODO.CLOSE", text, "offer", "c", "CREATE", "REASON", text)
        call("BOARD.SET", "b", text, "GROUP", text, "METRICS", "score", f"-{number % 5}.125")
    for each in (call, other):
        each("CLOCK.SET", "2026-12-02T00:00:00Z")
    call("TODO.PUT", "ann", "offer", "endless", "DUE", "-")
    call("BOARD.FREEZE", "b", 1)
    for words, rows in [(["todos"], 3 * len(texts) + 1), (["board", "b", "--period", "2026-12-01"], len(texts))]:
        content, summary = export(source, *words, "--format", form)
        assert summary["rows"] == rows
        for row in csv.DictReader(io.StringIO(content, newline="")) if form == "csv" else []:
            assert not [cell for key, cell in row.items() if key not in ("priority", "score", "board.score")
                        and (cell.lstrip().startswith(tuple("=+-@＝")) or cell.startswith(("\t", "\r")))]
            assert not [cell for cell in row.values() if re.search(r"[;\n](=|-SUM)", cell)]
        result = hotshelf("import", *words, directory / "out", "--format", form, "--port", copy.port,
                          *["--allow-past"] * (words == ["todos"]))
        assert result.returncode == 0, result.stderr
        assert export(copy, *words, "--format", form)[0] == content
    for words in [
        ("BOARD.TOP", "b", 999, "PERIOD", "2026-12-01"),
        *(("TODO.LIST", text, "STATE", "all") for text in texts),
    ]:
        assert other(*words) == accepted(call(*words)) != []


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_copy_goes_on_as_its_source_would(start, directory, form):
    source, copy = start("--clock", "manual"), start("--clock", "manual", name="copy")
    call, other = source.binary(), copy.binary()

    def both(*words):
        reply = accepted(call(*words))
        assert other(*words) == reply
        return reply

    def list_the_fine(each):
        return each("TODO.SYNC", "cy", "fine", each("TODO.SYNC.BEGIN", "cy", "fine")["ticket"], 1, "F", "-", "-")

    for kind in ("lifted", "redefined"):
        both("TODO.DEFINE", kind, "TTL", "1s", "ONEXPIRE", "block")
        call("TODO.ADD", "ann", kind, "r")
    both("TODO.DEFINE", "fine", "KEEP", "10s")
    both("BOARD.DEFINE", "b", "METRIC", "now", "sum", "WINDOW", "1m", "1m", "METRIC", "all", "sum", "SCORE", "all")
    call("BOARD.RECORD", "b", "ann", "METRICS", "now", 1, "all", 5)
    call("BOARD.RECORD", "b", "bob", "METRICS", "now", 1)
    call("TODO.CLOSE", "cy", "fine", "F", "CREATE")
    both("CLOCK.SET", 8000)
    call("TODO.UPDATE", "ann", "lifted", "r", "LEVEL", "normal")
    both("TODO.DEFINE", "redefined", "ONEXPIRE", "expire")
    list_the_fine(call)
    both("CLOCK.SET", 15000)
    for words, flags in [(["todos"], ["--allow-past"]), (["board", "b"], ["--ignore", "now"])]:
        export(source, *words, "--format", form)
        result = hotshelf("import", *words, directory / "out", "--format", form, "--port", copy.port, *flags)
        assert result.returncode == 0, result.stderr
    assert [todo["kind"] for todo in both("TODO.GATE", "ann", "grab")] == ["redefined"]
    assert len(both("TODO.LIST", "ann")) == 2 and list_the_fine(other)["skipped"] == 1
    assert other("BOARD.TOP", "b", 9) == call("BOARD.TOP", "b", 1)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_imported_todo_goes_back_to_the_level_that_it_had(start, directory, form):
    source, copy = start("--clock", "manual"), start("--clock", "manual", name="copy")
    call, other = source.binary(), copy.binary()
    define(call)
    define(other)
    levels = ["normal", "timed", "blocking"]
    for level in levels:
        call("TODO.ADD", "ann", "=kind", level, "LEVEL", level)
    for each in (call, other):
        each("CLOCK.SET", "2026-12-02T00:00:00Z")
    export(source, "todos", "--format", form)
    assert hotshelf("import", "todos", directory / "out", "--format", form, "--port", copy.port,
                    "--allow-past").returncode == 0
    assert len(other("TODO.GATE", "ann", "grab")) == 3
    assert [other("TODO.UPDATE", "ann", "=kind", level, "DUE", "2027-01-01T00:00:00Z")["level"]
            for level in levels] == levels


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_stored_todos_that_are_due_before_their_start_can_be_moved(start, directory, form):
    shutil.unpack_archive(PROJECT / "tests" / "formats" / "2-todos.tar.gz", directory / "data")
    source, copy = start("--clock", "manual"), start("--clock", "manual", name="copy")
    call, other = source.binary(), copy.binary()
    other("TODO.DEFINE", "k", "LEVEL", "timed", "ONEXPIRE", "block")
    other("CLOCK.SET", 1000)
    export(source, "todos", "--format", form)
    words = ["import", "todos", directory / "out", "--format", form, "--port", copy.port]
    assert "is before the todo's start; --allow-past moves it there" in hotshelf(*words).stderr
    result = hotshelf(*words, "--allow-past")
    assert result.stdout.startswith("todos stored: 6;") and "they were before: 2" in result.stderr
    for time, refs in [(4999, {"escalated"}), (5000, {"escalated", "early"})]:
        for each in (call, other):
            each("CLOCK.SET", time)
            assert {todo["ref"] for todo in each("TODO.GATE", "saved", "grab")} == refs
    assert other("TODO.UPDATE", "saved", "k", "escalated", "DUE", 9000)["level"] == "timed"


def test_a_new_export_is_private_and_an_old_one_keeps_its_mode(server, directory):
    for mode in (0o600, 0o664):
        assert hotshelf("export", "todos", "--dir", server.dir, "--output", directory / "out",
                        umask=0o022).returncode == 0
        assert stat.S_IMODE((directory / "out").stat().st_mode) == mode
        (directory / "out").chmod(0o664)


def test_an_export_through_a_link_appears_only_when_whole(server, directory):
    (directory / "old").write_text("old")
    (directory / "out").symlink_to("old")
    assert hotshelf("export", "board", "none", "--dir", server.dir, "--output", directory / "out").returncode == 1
    assert (directory / "old").read_text() == "old"
    assert export(server, "todos")[0].startswith("user,") and (directory / "out").is_symlink()
    assert hotshelf("export", "todos", "--dir", server.dir, "--output", "/dev/stdout").stdout.startswith("user,")


def test_an_export_replaces_none_of_the_servers_files(server):
    server.binary()("TODO.DEFINE", "k")
    server.stop()
    before = (server.dir / "checkpoint").read_bytes()
    for flags, message in [(["--output", server.dir / "checkpoint"], "one of the server's files"),
                           (["--format", "jsonl", "--bom"], "--bom is for CSV")]:
        result = hotshelf("export", "todos", "--dir", server.dir, *flags)
        assert result.returncode == 2 and message in result.stderr
    assert (server.dir / "checkpoint").read_bytes() == before


def test_grants_are_written_as_they_stand_and_a_failure_leaves_the_old_file(start, directory):
    server = start("--clock", "manual")
    call = server.binary()
    call("COUPON.DEFINE", "a", "STOCK", 9, "AMOUNT", 1, "VALID", "1500ms")
    call("COUPON.DEFINE", "b", "STOCK", 9, "AMOUNT", 1)
    for coupon, user in [("a", "骑手"), ("a", "ann"), ("b", "ann")]:
        call("COUPON.CLAIM", coupon, user)
    call("COUPON.USE", "ann", "-7", "GRANTS", 2)
    call("CLOCK.SET", 2000)
    server.stop()
    content, summary = export(server, "grants", "a", "--bom")
    assert content.split("\r\n") == [
        "\ufeffuser,coupon,id,state,claimed,expires,order,ended,request,held_until,claims,claims_that_day,claims_used",
        '"ann","a",2,"used",1970-01-01T00:00:00Z,1970-01-01T00:00:01.500Z,"\'-7",1970-01-01T00:00:00Z,,,1,,',
        '"骑手","a",1,"expired",1970-01-01T00:00:00Z,1970-01-01T00:00:01.500Z,,1970-01-01T00:00:01.500Z,,,1,,', ""]
    assert summary == {"rows": 2, "time": 2000, "resume_after": {"todo": 0, "coupon": 5, "board": 0}}
    for words in (["grants", "c"], ["todos", "k"], ["board", "b"]):
        result = hotshelf("export", *words, "--dir", server.dir, "--output", directory / "out")
        assert result.returncode == 1 and "NOT_FOUND" in result.stderr
    assert (directory / "out").read_bytes().decode() == content and len(list(directory.iterdir())) == 2
    full = hotshelf("export", "grants", "--dir", server.dir, "--output", "/dev/full")
    assert full.returncode == 2 and "No space left" in full.stderr


@pytest.mark.heavy
@pytest.mark.parametrize("ack", ["disk", "memory"])
def test_an_export_under_traffic_is_one_instant_and_events_go_on_from_it(start, rng, ack):
    server = start("--ack", ack, "--checkpoint-after", "1M")
    call, reader = server.binary(), server.binary()
    call("TODO.DEFINE", "k")
    done, acknowledged = threading.Event(), []

    def write():
        while not done.is_set():
            call.pipeline(
                [("TODO.ADD", f"u{rng.randrange(300)}", "k", "r", "REOPEN", "DATA", "x" * 200) for _ in range(20)]
                + [("TODO.DONE", f"u{rng.randrange(300)}", "k", "r") for _ in range(20)]
            )
            acknowledged.append(call("EVENTS.INFO", "todo")["newest"])

    writer = threading.Thread(target=write)
    writer.start()
    try:
        exports = [
            (eventually(lambda: acknowledged)[-1], *export(server, "todos", "--format", "jsonl")) for _ in range(6)
        ]
    finally:
        done.set()
        writer.join()
    events = reader("EVENTS.READ", "todo", "COUNT", 10**6)
    for known, content, summary in exports:
        last = summary["resume_after"]["todo"]
        assert last >= known > 0
        todos = {todo["user"]: todo for todo in map(json.loads, content.splitlines())}
        for todo in todos.values():
            del todo["forget"], todo["escalated"], todo["base_level"]  # which no event shows
        assert todos == {event["record"]["user"]: event["record"] for event in events[:last]}


def test_an_export_shows_no_write_that_still_waits_for_a_follower(start):
    leader = start("--ack", "replica", kind=Node, name="a")
    follower = start("--ack", "replica", "--follow", leader.address, kind=Node, name="b").await_following(leader)
    leader("TODO.DEFINE", "k")
    leader("TODO.ADD", "ann", "k", "shown")
    eventually(lambda: export(follower, "todos")[1]["rows"] == 1)
    follower.freeze()
    writer = leader.resp()
    writer.send(("TODO.ADD", "ann", "k", "waiting"))
    eventually(lambda: any(b"waiting" in path.read_bytes() for path in leader.dir.glob("log-*")))
    assert export(leader, "todos")[1]["rows"] == 1
    assert hotshelf("backup", "--dir", leader.dir, "--to", leader.dir.parent / "copy").returncode == 0
    assert json.loads(hotshelf("export", "todos", "--dir", leader.dir.parent / "copy").stderr.splitlines()[-1])[
        "in_doubt"
    ]
    follower.thaw()
    assert writer.receive()["ref"] == "waiting" and export(leader, "todos")[1]["rows"] == 2


def test_an_export_shows_no_write_whose_leader_was_demoted_while_it_synced(start):
    leader, absent = start("disk", kind=GatedServer), start(kind=Node, name="b")
    absent.freeze()
    call, writer, operator = leader.resp(), leader.resp(), leader.resp()
    call("TODO.DEFINE", "k")
    call("TODO.ADD", "ann", "k", "shown")
    leader.order("hold")
    send_and_await_start(call, writer, ("TODO.ADD", "ann", "k", "syncing"))
    assert operator("REPLICAOF", "127.0.0.1", absent.relay_port) == "OK"
    syncs = leader.info("log_syncs")
    leader.order("release")
    eventually(lambda: leader.info("log_syncs") > syncs)
    assert any(b"syncing" in path.read_bytes() for path in leader.dir.glob("log-*"))
    shown = leader.resp().pipeline([("MAXSTALENESS", "none"), ("TODO.LIST", "ann")])[1]
    assert export(leader, "todos", "--max-staleness", "none")[1]["rows"] == len(shown) == 1
