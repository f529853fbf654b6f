"""The programs in docs/examples, as their readers would run them."""
import contextlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys

import pytest
from servers import BUILD, IS_SANITIZED, PROJECT, TOOLS, add_tenant, die_with_parent, eventually

EXAMPLES = PROJECT / "docs" / "examples"
THROUGH_RESP = "orders: 3\nuser-1: grant 1\nuser-2: SOLD_OUT\n"


def output(*words, **options):
    return subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, text=True, timeout=60, check=False,
                          **options).stdout


def test_the_c_examples(server, directory):
    built, call = BUILD / "docs" / "examples", server.binary()
    call("TODO.DEFINE", "licence", "LEVEL", "blocking")
    call("TODO.ADD", "ann", "licence", "r")
    call("COUPON.DEFINE", "lunch", "STOCK", 1, "AMOUNT", 500)
    assert [output(built / "attached", server.dir, user) for user in ("ann", "bob")] == [
        "blocked by licence\n", "go ahead\n"]
    assert [output(built / "tcp", server.port, "lunch", user, "tap") for user in ("ann", "ann", "bob")] == [
        "grant 1\n", "grant 1\n", "too late\n"]
    assert [output(built / "embedded", directory / "own", rider) for rider in ("ann", "bob", "bob")] == [
        "rank 1 of 1, score 1\n", "rank 2 of 2, score 1\n", "rank 1 of 2, score 2\n"]


@pytest.mark.parametrize("packages", ["", TOOLS / "python"], ids=["debian", "current"])
def test_redis_py(server, packages):
    assert output(sys.executable, "-B", EXAMPLES / "with_redis_py.py", server.port,
                  env=os.environ | {"PYTHONPATH": str(packages)}) == THROUGH_RESP


@pytest.mark.parametrize("name", ["with_node_redis.mjs", "with_ioredis.mjs"])
def test_node(server, directory, name):
    (directory / "node_modules").symlink_to(TOOLS / "node_modules")
    assert output("node", shutil.copy(EXAMPLES / name, directory), server.port) == THROUGH_RESP


def go_program(name, directory, **variables):
    subprocess.run(["go", "build", "-o", directory / name, f"./{name}"], cwd=EXAMPLES / "go",
                   env=os.environ | variables, check=True)
    return directory / name


def test_go_redis(server, directory):
    assert output(go_program("with_go_redis", directory), server.port) == THROUGH_RESP


@pytest.mark.heavy
@pytest.mark.skipif(IS_SANITIZED, reason="Go cannot load a sanitized library")
def test_go_attached(server, directory):
    """conda-forge's Go has cgo turned off, and names no compiler."""
    program = go_program("attached", directory, CGO_ENABLED="1", CC="gcc", CGO_CFLAGS=f"-I{PROJECT}/engine/include",
                         CGO_LDFLAGS=f"-L{BUILD} -Wl,-rpath,{BUILD}")
    call = server.binary()
    call("TODO.DEFINE", "licence", "LEVEL", "blocking")
    call("TODO.ADD", "骑手", "licence", "r")
    assert output(program, server.dir, "骑手", "bob") == "骑手: blocked by licence\nbob: go ahead\n"
    assert "INVALID" in output(program, server.dir, "", stderr=subprocess.STDOUT)
    assert "nowhere" in output(program, directory / "nowhere", "bob", stderr=subprocess.STDOUT)


@pytest.fixture
def launch():
    """Starts a Python example on the current redis-py, and kills it when the test ends."""
    with contextlib.ExitStack() as stack:
        def launch_example(name, *words, **variables):
            process = stack.enter_context(subprocess.Popen(
                [sys.executable, "-B", EXAMPLES / name, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                text=True, env=os.environ | {"PYTHONPATH": str(TOOLS / "python")} | variables,
                preexec_fn=die_with_parent))
            stack.callback(process.kill)
            return process
        yield launch_example


def outcome(process):
    printed, errors = process.communicate(timeout=60)
    return process.returncode, printed + errors


@pytest.fixture
def database(directory):
    with contextlib.closing(sqlite3.connect(directory / "example.db", isolation_level=None, timeout=60)) as opened:
        yield opened


@pytest.fixture
def consumer(launch, directory):
    return lambda server, login="", **variables: launch(
        "consumer.py", f"redis://{login}127.0.0.1:{server.port}", "todo", "archive", directory / "example.db",
        **variables)


def add_todos(call, *refs):
    """In one step, so that a consumer gets them in one batch."""
    for words in ["MULTI"], ["TODO.DEFINE", "k"], *(["TODO.ADD", "ann", "k", ref] for ref in refs), ["EXEC"]:
        call(*words)


def position(call):
    return call("EVENTS.INFO", "todo")["consumers"].get("archive")


def stored_refs(database):
    return [json.loads(record)["ref"] for (record,) in database.execute("SELECT record FROM events ORDER BY rowid")]


def test_the_consumer_resumes_after_a_crash_in_mid_batch(server, consumer, database):
    call = server.binary()
    add_todos(call, "a", "b")
    process = consumer(server)
    eventually(lambda: position(call) == 2)

    database.execute("CREATE TRIGGER fail BEFORE INSERT ON events WHEN new.id = 4 "
                     "BEGIN SELECT RAISE(ABORT, 'planted'); END")
    add_todos(call, "c", "d", "e")
    status, printed = outcome(process)
    assert status == 1 and "planted" in printed
    assert (position(call), stored_refs(database)) == (2, ["a", "b", "c"])

    database.execute("DROP TRIGGER fail")
    database.execute("DELETE FROM events WHERE id <= 2")  # they would come back if it started from the beginning
    consumer(server)
    eventually(lambda: position(call) == 5)
    assert stored_refs(database) == ["c", "d", "e"]


def test_the_consumer_outlives_the_server_and_takes_any_bytes(server, consumer, database):
    call = server.binary()
    add_todos(call, "a")
    process = consumer(server)
    eventually(lambda: position(call) == 1)
    server.kill()
    assert "trying again" in process.stderr.readline()
    call = server.start().binary()
    add_todos(call, b"\xff")
    eventually(lambda: position(call) == 2)
    assert stored_refs(database) == ["a", "\udcff"]


def test_the_consumer_deletes_an_erased_person(server, consumer, database):
    call = server.binary()
    add_todos(call, "a")
    call("TODO.ADD", b"\xffeve", call("TODO.KINDS")[0]["kind"], "b")
    consumer(server)
    eventually(lambda: position(call) == 2)
    assert stored_refs(database) == ["a", "b"] and call("USER.ERASE", b"\xffeve") == "OK"
    eventually(lambda: position(call) == 3)
    assert stored_refs(database) == ["a"]


def test_the_consumer_stops_at_a_gap_until_told_to_go_on(start, consumer, database):
    server = start("--events", 2)
    call = server.binary()
    add_todos(call, "a", "b", "c", "d")
    call("EVENTS.ACK", "todo", "archive", 0)  # a position whose events had gone before it was stored

    status, printed = outcome(consumer(server))
    assert status == 1 and "the oldest kept is 3" in printed and "EVENTS.ACK todo archive" in printed
    assert (position(call), stored_refs(database)) == (0, [])
    call("EVENTS.ACK", "todo", "archive", 2)
    consumer(server)
    eventually(lambda: position(call) == 4)
    assert stored_refs(database) == ["c", "d"]


def test_a_new_consumer_logs_in_and_starts_at_the_oldest_event(start, directory, consumer, database):
    token = add_tenant(directory / "tenants", "fleet", "todo:write", "events:write")
    server = start("--tenants", directory / "tenants", "--events", 2)
    call = server.resp(login=("fleet", token))
    add_todos(call, "a", "b", "c")
    status, printed = outcome(consumer(server, "fleet@", HOTSHELF_TOKEN="wrong"))
    assert status == 1 and "AuthenticationError" in printed
    consumer(server, "fleet@", HOTSHELF_TOKEN=token)
    eventually(lambda: position(call) == 3)
    assert stored_refs(database) == ["b", "c"]


@pytest.fixture
def reconciler(server, launch, directory, database):
    """Sets up the kind and the table as the example's own text says."""
    text = (EXAMPLES / "reconciler.py").read_text()
    assert server.binary()(*re.search(r"TODO\.DEFINE .*", text)[0].split()) == "OK"
    database.execute(re.search(r"CREATE TABLE .*?\)\)", text, re.S)[0])
    database.execute("INSERT INTO fines VALUES ('ann', 'F-1', NULL, 100, 0), ('bob', 'F-17', NULL, 2500, 0), "
                     "('bob', 'F-18', 4102444800000, 900, 0)")
    return lambda *words: launch("reconciler.py", f"redis://127.0.0.1:{server.port}", directory / "example.db", *words)


def open_refs(call, user):
    return sorted(todo["ref"] for todo in call("TODO.LIST", user))


def test_the_reconciler_follows_its_source(server, reconciler, database):
    call = server.binary()
    assert outcome(reconciler()) == (
        0, "ann: added 1, updated 0, done 0, skipped 0\nbob: added 2, updated 0, done 0, skipped 0\n")
    todo = call("TODO.GET", "bob", "fine", "F-18")
    assert (todo["due"], todo["data"]) == (4102444800000, '{"amount": 900}')

    database.execute("UPDATE fines SET paid = number != 'F-18', amount = 950")
    assert outcome(reconciler("--force")) == (
        0, "ann: added 0, updated 0, done 1, skipped 0\nbob: added 0, updated 1, done 1, skipped 0\n")
    assert (open_refs(call, "ann"), open_refs(call, "bob")) == ([], ["F-18"])


def test_the_reconciler_changes_nothing_when_filtered_or_when_its_source_fails(server, reconciler, database):
    call = server.binary()
    assert outcome(reconciler("bob", "--node", "login"))[0] == 0
    database.execute("DROP TABLE fines")  # so a run that reads the source fails
    assert outcome(reconciler("bob", "--node", "lunch")) == (0, "bob: not run: node\n")
    assert outcome(reconciler("bob", "--node", "online")) == (0, "bob: not run: quiet\n")
    status, printed = outcome(reconciler("bob", "--force"))
    assert status == 1 and "no such table" in printed
    call("TODO.DEFINE", "fine", "SYNC", "off")
    assert outcome(reconciler("bob", "--force")) == (0, "bob: not run: scene\n")
    assert open_refs(call, "bob") == ["F-17", "F-18"]


def test_a_slow_reconciler_undoes_neither_a_direct_call_nor_a_later_run(server, reconciler, database):
    call = server.binary()

    def overtaken_by(overtake):
        database.execute("BEGIN EXCLUSIVE")  # holds the reconciler between its ticket and its source
        before = server.info("position")
        process = reconciler("bob", "--force")
        eventually(lambda: server.info("position") > before)
        overtake()
        database.execute("COMMIT")
        return outcome(process)

    assert overtaken_by(lambda: call("TODO.DONE", "bob", "fine", "F-17", "CREATE")) == (
        0, "bob: added 1, updated 0, done 0, skipped 1\n")
    assert open_refs(call, "bob") == ["F-18"]
    assert overtaken_by(
        lambda: call("TODO.SYNC", "bob", "fine", call("TODO.SYNC.BEGIN", "bob", "fine", "FORCE")["ticket"], 0)
    ) == (0, "bob: superseded\n")
    assert open_refs(call, "bob") == []
