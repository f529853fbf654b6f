"""The Python library, as pip installs it into a virtual environment outside the checkout."""
import contextlib
import errno
import importlib
import inspect
import math
import os
import re
import signal
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from nodes import Cluster
from servers import BUILD, IS_SANITIZED, PROGRAM, PROJECT, TOOLS, ReservedPort, add_tenant, die_with_parent, eventually
from shards import Shards

GRAMMAR = "usage|syntax error$|wrong number|unknown|unexpected|is missing|needs a value|must be text"
pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("python"),
              pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")]


def install(home, *words):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    subprocess.run([sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install", "-q", *words],
                   check=True)
    return home / "bin" / "python"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """It carries the client library that is being tested, rather than build another."""
    return install(tmp_path_factory.mktemp("venv"), PROJECT / "net" / "bindings" / "python", "--config-settings",
                   f"cmake.define.HOTSHELF_CLIENT_LIBRARY={BUILD}/libhotshelf-client.so")


@pytest.fixture(scope="module")
def hs(python):
    """The installed package, in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(sysconfig.get_path("platlib", "venv", {"platbase": python.parents[1]}))
        package = importlib.import_module("hotshelf")
    assert package.__file__.startswith(str(python.parents[1]))
    return package


@pytest.fixture(params=["attach", "connect"])
def shelf(request, hs, server):
    with hs.attach(server.dir) if request.param == "attach" else hs.connect("127.0.0.1", server.port) as client:
        client.todo_define("fine", level="blocking")
        yield client


def run(python, directory, *words):
    return subprocess.run([python, *map(str, words)], cwd=directory, stdout=subprocess.PIPE, text=True, timeout=120,
                          check=True).stdout


def await_blocked_client(server):
    call = server.binary()
    eventually(lambda: "blocked_clients:1" in call("INFO", "clients"))


def test_the_manuals_examples_print_what_it_shows(python, start, directory):
    start(name="hotshelf-data")
    code = "\n".join(re.findall(r"```python\n(.*?)```", (PROJECT / "docs" / "python.md").read_text(), re.S))
    (directory / "manual.py").write_text(code)
    shown = re.findall(r"print\(.*  # (.*)", code)
    assert shown and run(python, directory, "manual.py").splitlines() == shown

    (directory / "wrong.py").write_text("import hotshelf\nhotshelf.attach('d').todo_gate('ann', 'grab')[0].colour\n")
    checked = subprocess.run([sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "manual.py",
                              "wrong.py"], cwd=directory, env=os.environ | {"PYTHONPATH": str(TOOLS / "python")},
                             capture_output=True, text=True, check=False)
    assert re.findall(r"(.*?):\d+: error: (.*)  ", checked.stdout) == [("wrong.py", '"Todo" has no attribute "colour"')]


def test_the_attached_example(python, server, directory):
    call = server.binary()
    call("BOARD.DEFINE", "riders")
    call("BOARD.RECORD", "riders", "ann", "METRICS", "score", 100)
    call("BOARD.RECORD", "riders", "骑手", "METRICS", "score", "171.5")
    example = PROJECT / "docs" / "examples" / "attached.py"
    assert run(python, directory, "-I", example, server.dir, "riders") == "1 骑手 171.5\n2 ann 100\n"


@pytest.mark.thorough
def test_pip_builds_the_client_library_from_a_git_url(server, directory):
    python = install(directory / "venv", f"git+{PROJECT.as_uri()}#subdirectory=net/bindings/python",
                     "--config-settings", f"cmake.define.CMAKE_PREFIX_PATH={TOOLS}/dpdk/usr")
    script = "import hotshelf, sys; print(hotshelf.attach(sys.argv[1]).dbsize(), open('/proc/self/maps').read())"
    size, maps = run(python, directory, "-c", script, server.dir).split(" ", 1)
    assert size == "0" and re.search(f"{directory}/venv/.*/libhotshelf-client", maps)


@pytest.mark.thorough
def test_the_benchmark_runs(python, directory, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TOOLS / "python"))
    report = run(python, directory, "-B", PROJECT / "perf" / "python" / "gate.py", PROGRAM, "redis-server", 100)
    assert len(re.findall(r"µs +[\d.]+x", report)) == 3


def test_call_gives_plain_values(shelf):
    assert shelf.call("TODO.ADD", "ann", "fine", "7", "PRIORITY", -1).items() >= {
        "user": "ann", "ref": "7", "priority": -1, "due": None}.items()
    assert shelf.call(b"board.define", "b", "SCALE", 6) == "OK"
    for value in 1e-05, Decimal("1E+3"), "0.5", 2:
        shelf.call("BOARD.RECORD", "b", "ann", "METRICS", "score", value)
    assert repr(shelf.call("BOARD.TOP", "b", 5)) == "[[1, 'ann', Decimal('1002.50001')]]"
    for score in 1e300, 5e-324, -math.inf, 0.1:
        shelf.call("ZADD", "z", score, bytearray(b"m"))
        assert shelf.call("ZSCORE", "z", "m") == score


def test_each_form_of_argument(hs, shelf):
    due = datetime(2099, 1, 1, tzinfo=UTC)
    shelf.todo_define("visa", ttl=timedelta(days=1), keep=5000, quiet="1s", blocks=["fly", b"sail"])
    kind = shelf.todo_kinds()[1]
    assert (kind.ttl, kind.keep, kind.quiet, kind.blocks, kind.paused) == (86400000, 5000, 1000, ["fly", "sail"], False)
    assert shelf.todo_add("ann", "visa", "v", due=due).due == due.timestamp() * 1000
    assert shelf.todo_put("bob", "visa", "v", due="-") is True and shelf.todo_get("bob", "visa", "v").due is None

    shelf.board_define("b", metric=[hs.MetricDefinition("trips", "sum", window=("1h", "1m")),
                                    hs.MetricDefinition("stars", "max", carry=True)], period="month")
    assert shelf.board_info("b").metric == [hs.Metric("trips", "sum", 3600000, 60000, False),
                                            hs.Metric("stars", "max", None, None, True)]
    assert [shelf.board_record("b", "ann", {"trips": 2}, seq=("app", 1)) for _ in "12"] == [2, None]
    shelf.board_freeze("b", "ALL")
    assert shelf.board_top("b", 1) == [hs.Row(1, "ann", 2, None)]
    assert shelf.board_among("b", iter(["ann"]), withmetrics=True)[0].metrics == {"trips": 2, "stars": None}

    assert shelf.zadd("z", [(1, "a"), (2.5, "b")]) == 2
    assert shelf.zrange("z", "(1", math.inf, byscore=True, limit=(0, 5)) == [hs.Scored("b", 2.5)]
    assert shelf.del_(["z", "y"]) == 1

    shelf.coupon_define("c", 5, percent=Decimal("12.5"))
    shelf.coupon_scope("c", "ALL", products=["ALL", "milk"])
    assert shelf.coupon_scopeof("c") == hs.ScopePage(["*"], ["ALL", "milk"], [], [], 0)
    grant = shelf.coupon_give("c", ["ann"])[0].grant
    assert [shelf.coupon_price("ann", "s", [("milk", 800)], using=ids).discount for ids in ([grant], [])] == [100, 0]
    assert shelf.coupon_hold("ann", "o", [grant], duration="1m")[0].state == "held"


def test_every_method_sends_words_that_the_server_can_read(hs, shelf):
    """With each optional argument in turn. Only what the words mean may be refused, and not their grammar."""
    by_type = {"MetricDefinition": [hs.MetricDefinition("score", "sum")], "Mapping": {"score": 1},
               "Iterable[tuple[str | bytes, int | datetime": [("r", "-", "-")], "Iterable[tuple": [("1", "1")],
               "Iterable[int": [1], "Iterable": ["x"], "tuple": ("1", 1), "bool": True, "int": 1, "str": "x"}

    def sample(parameter):
        text = str(parameter.annotation)
        choice = re.search(r"Literal\['(.*?)'", text)
        if choice or text.startswith("str | bytes | int"):
            return choice[1] if choice else 1
        return next(value for pattern, value in by_type.items() if pattern in text)

    commands = hs.Client.__base__
    faults = []
    for name in [name for name in vars(commands) if not name.startswith("_")]:
        parameters = list(inspect.signature(getattr(shelf, name)).parameters.values())
        required = [sample(each) for each in parameters if each.kind != each.KEYWORD_ONLY]
        for options in [{}, *({each.name: sample(each)} for each in parameters if each.kind == each.KEYWORD_ONLY)]:
            try:
                getattr(shelf, name)(*required, **options)
            except hs.Refusal as refusal:
                faults += [(name, options, refusal)] * bool(re.search(GRAMMAR, str(refusal)))
    assert faults == []
    for words in ["TODO.GET", "a"], ["TODO.LIST", "a", "COLOUR"], ["TODO.LIST", "a", "LIMIT"], ["ZRANK", "a", "b", "c"]:
        with pytest.raises(hs.Refusal, match=GRAMMAR):
            shelf.call(*words)


def test_names_may_be_any_bytes(shelf, rng):
    for name in [b"\0", b"\xff\xfe", b"\xed\xa0\x80", "骑手".encode(), *(rng.randbytes(512) for _ in range(20))]:
        todo = shelf.todo_add(name, "fine", "r", data=name)
        assert todo.user.encode(errors="surrogateescape") == todo.data == name
        assert shelf.todo_gate(todo.user, "grab") == [todo]


def test_a_refusal_raises_its_own_class(hs, shelf):
    shelf.coupon_define("c", 1, amount=5)
    shelf.coupon_claim("c", "ann")
    for error, word, call in [(hs.SoldOut, "SOLD_OUT", lambda: shelf.coupon_claim("c", "bob")),
                              (hs.NotFound, "NOT_FOUND", lambda: shelf.board_rank(b"\xff", "ann")),
                              (hs.Invalid, "INVALID", lambda: shelf.todo_gate("", "grab")),
                              (hs.TooLarge, "TOO_LARGE", lambda: shelf.call("ECHO", bytes(5 << 20))),
                              (hs.Err, "ERR", lambda: shelf.call("NO.SUCH"))]:
        with pytest.raises(error) as raised:
            call()
        assert raised.value.word == word


def test_bad_arguments_raise_and_change_nothing(hs, shelf):
    for word, error in [(None, TypeError), (True, TypeError), ([], TypeError), (("a",), TypeError),
                        (2**63, OverflowError), ("\ud800", UnicodeError), (datetime(2030, 1, 1), ValueError)]:
        with pytest.raises(error):
            shelf.call("TODO.ADD", "ann", "fine", word)
        with pytest.raises(error):
            shelf.read_many([("DBSIZE",), ("ZCARD", word)])
    for call in [lambda: shelf.call("TODO.DROP\0x", "fine"), lambda: shelf.call(5), lambda: shelf.call("multi"),
                 lambda: shelf.coupon_give("c", "ann"), lambda: shelf.zadd("z", [(1, "a", 2, "b")]),
                 lambda: shelf.todo_define("visa", blocks=["fly,sail"]),
                 lambda: shelf.read_many(["DBSIZE"]), lambda: shelf.read_many([()]), lambda: shelf.read_many([[5]]),
                 lambda: shelf.read_many([("DBSIZE",)] * 10001), lambda: shelf.consume("todo\0", "c", print),
                 lambda: shelf.consume("todo", None, print), lambda: shelf.consume("todo", "c", print, idle=math.nan),
                 lambda: hs.attach("a\0b"), lambda: hs.attach(".", timeout=0), lambda: hs.connect("127.0.0.1", 65536),
                 lambda: hs.attach(".", tenant=5), lambda: hs._native.Handle()]:
        with pytest.raises((TypeError, ValueError)):
            call()
    assert shelf.todo_list("ann") == [] and len(shelf.todo_kinds()) == 1 and shelf.dbsize() == 0


def test_no_server_is_unavailable(hs, directory):
    with ReservedPort() as nobody:
        for make in lambda: hs.attach(directory), lambda: hs.connect("127.0.0.1", nobody.number):
            with pytest.raises(hs.Unavailable) as raised:
                make()
            assert raised.value.errno == errno.ECONNREFUSED


def test_an_attached_read_needs_no_server(hs, server):
    with hs.attach(server.dir) as shelf, hs.attach(server.dir, require_live=True) as strict:
        shelf.zadd("z", [(1, "a")])
        server.stop()
        assert shelf.zcard("z") == 1
        with pytest.raises(hs.Unavailable, match="gone"):
            strict.zcard("z")
        server.start()
        assert shelf.zadd("z", [(1, "b")]) == 1 and strict.zcard("z") == 2


def test_all_handles_read_the_last_state_that_any_has_seen(hs, server):
    with hs.attach(server.dir) as shelf, shelf.session() as idle:
        shelf.zadd("z", [(1, "a")])
        server.restart()
        shelf.zadd("z", [(1, "b")])
        server.kill()
        with shelf.session() as new:
            assert [idle.call("ZCARD", "z"), new.call("ZCARD", "z")] == [2, 2]
            server.start()
            assert new.call("ZADD", "z", 1, "c") == 1 and idle.call("ZCARD", "z") == 3


def test_no_handle_of_a_client_keeps_a_dead_servers_memory(hs, server):
    with os.fdopen(server.segment()) as segment:
        inode = os.fstat(segment.fileno())
    mapping = f" {os.major(inode.st_dev):02x}:{os.minor(inode.st_dev):02x} {inode.st_ino} "
    with hs.attach(server.dir) as shelf:
        shelf.todo_define("fine")
        shelf.todo_add("ann", "fine", "r")
        shelf.consume("todo", "mailer", lambda _: shelf.dbsize(), idle=0)
        assert Path("/proc/self/maps").read_text().count(mapping) == 2
        server.restart()
        assert [shelf.dbsize(), shelf.dbsize()] == [0, 0]
        assert mapping not in Path("/proc/self/maps").read_text()


def test_each_read_of_a_batch_has_its_own_outcome(hs, shelf):
    todo = shelf.todo_add("ann", "fine", "r")
    with shelf.batch() as batch:
        gate, rank, free = batch.todo_gate("ann", "grab"), batch.board_rank("b", "ann"), batch.todo_gate("bob", "grab")
        with pytest.raises(RuntimeError):
            gate.result()
    assert (gate.result(), free.result()) == ([todo], [])
    with pytest.raises(hs.NotFound):
        rank.result()
    write, size = shelf.read_many([("ZADD", "z", 1, "a"), ["DBSIZE"]])
    assert isinstance(write, hs.Invalid) and size == 0
    assert shelf.read_many([]) == [] and shelf.read_many([("DBSIZE",)] * 10000) == [0] * 10000


def test_a_sessions_transaction_is_its_own(hs, shelf):
    with shelf.session() as session:
        session.call("MULTI")
        session.call("ZADD", "z", 1, "a")
        session.call("BOARD.DROP", "b")
        assert shelf.zcard("z") == 0
        added, dropped = session.call("EXEC")
    assert added == 1 and isinstance(dropped, hs.NotFound)
    with pytest.raises(hs.Closed):
        session.call("PING")


def test_threads_share_a_client(shelf):
    def work(user):
        for count in range(1, 31):
            shelf.todo_add(user, "fine", str(count))
            assert [todo.user for todo in shelf.todo_gate(user, "grab")] == [user] * count
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, "abcdefgh"))


def test_a_call_that_waits_lets_others_run_and_outlasts_a_close(hs, shelf, server):
    session = shelf.session()
    with ThreadPoolExecutor(1) as threads:
        popped = threads.submit(session.call, "BZPOPMIN", "z", 60)
        await_blocked_client(server)
        with pytest.raises(hs.Busy):
            session.call("PING")
        shelf.close()
        server.binary()("ZADD", "z", 1, "a")
        assert popped.result() == ["z", "a", 1]
    for call in shelf.dbsize, shelf.session, shelf.shards, lambda: session.call("PING"), lambda: shelf.read_many([]):
        with pytest.raises(hs.Closed):
            call()


def test_closing_among_busy_threads(hs, server):
    def work(shelf, began):
        with pytest.raises(hs.Closed):
            while shelf.zcard("z") == 0:
                began.set()
    with ThreadPoolExecutor(4) as threads:
        for _ in range(30):
            with hs.attach(server.dir) as shelf:
                began = threading.Event()
                workers = [threads.submit(work, shelf, began) for _ in range(4)]
                assert began.wait(60)
            assert [worker.result() for worker in workers] == [None] * 4


def test_a_client_that_is_dropped_frees_its_connections(hs, server):
    before = set(os.listdir("/proc/self/fd"))
    hs.connect("127.0.0.1", server.port).session().call("PING")
    assert set(os.listdir("/proc/self/fd")) <= before
    with hs.connect("127.0.0.1", server.port) as shelf:
        before = set(os.listdir("/proc/self/fd"))
        shelf.session().call("PING")
        assert set(os.listdir("/proc/self/fd")) <= before


def test_a_forked_child_is_refused_and_leaves_its_parent_working(python, server, directory):
    script = """if True:
        import hotshelf, os, sys
        clients = [hotshelf.attach(sys.argv[1]), hotshelf.connect("127.0.0.1", int(sys.argv[2]))]
        ids = [client.call("CLIENT", "ID") for client in clients]
        if os.fork() == 0:
            for call in [method for client in clients for method in (client.dbsize, client.session)]:
                try:
                    call()
                except hotshelf.Forked:
                    print("forked")
            clients[0].close()
            sys.exit(hotshelf.attach(sys.argv[1]).dbsize())
        print(os.wait()[1], ids == [client.call("CLIENT", "ID") for client in clients])"""
    assert run(python, directory, "-c", script, server.dir, server.port) == "forked\n" * 4 + "0 True\n"


def test_reconciling(hs, shelf):
    def failing(_):
        yield hs.Desired("other")
        raise KeyError

    def overtaken(user):
        shelf.reconcile(user, "fine", lambda _: [hs.Desired("new")])
        return []

    assert shelf.reconcile("ann", "fine", lambda user: [hs.Desired("a", data=user)]) == hs.Reconciled(1, 0, 0, 0)
    for error, source in (KeyError, failing), (ValueError, lambda _: [hs.Desired("a", data="-")]):
        with pytest.raises(error):
            shelf.reconcile("ann", "fine", source)
    assert [(todo.ref, todo.data) for todo in shelf.todo_list("ann")] == [("a", b"ann")]
    assert shelf.reconcile("ann", "fine", overtaken).stopped_by == "stale"
    assert [todo.ref for todo in shelf.todo_list("ann")] == ["new"]
    shelf.todo_define("fine", quiet="1d")
    assert shelf.reconcile_each(["bob"], "fine", lambda _: []) == {"bob": hs.Reconciled(0, 0, 0, 0)}
    assert shelf.reconcile("bob", "fine", failing).stopped_by == "quiet"


def test_an_event_is_acknowledged_only_after_it_is_handled(hs, shelf):
    def handle(event):
        assert shelf.events_info("todo").consumers.get("mailer", 0) < event.id
        if event.record["ref"] == "c":
            raise KeyError

    for ref in "abcde":
        shelf.todo_add("ann", "fine", ref)
    with pytest.raises(KeyError):
        shelf.consume("todo", "mailer", handle)
    assert shelf.events_info("todo").consumers == {"mailer": 2}
    stop, seen = threading.Event(), []
    shelf.consume("todo", "mailer", lambda event: (seen.append(event), stop.set()), stop=stop)
    assert shelf.events_info("todo").consumers == {"mailer": 3}
    shelf.consume("todo", "mailer", seen.append, idle=0)
    assert [hs.Todo.of(event.record).ref for event in seen] == ["c", "d", "e"]


def test_a_new_consumer_whose_first_event_fails_skips_none(hs, start):
    with hs.attach(start("--events", 2).dir) as shelf:
        shelf.todo_define("fine")
        shelf.todo_add("ann", "fine", "first")
        with pytest.raises(ZeroDivisionError):
            shelf.consume("todo", "mailer", lambda _: 1 / 0)
        for number in range(20):
            shelf.todo_add("ann", "fine", str(number))
        ids = []
        shelf.consume("todo", "mailer", lambda event: ids.append(event.id), idle=0)
        assert ids == list(range(1, 22))

        eventually(lambda: shelf.events_info("todo").oldest == 20)
        shelf.consume("todo", "late", lambda event: ids.append(event.id), idle=0)
        assert ids[21:] == [20, 21]


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_a_handler_that_would_run_only_later_gets_no_event_acknowledged(shelf):
    async def coroutine(event):
        print(event)

    def generator(event):
        yield event

    shelf.todo_add("ann", "fine", "r")
    for handler in coroutine, generator:
        with pytest.raises(TypeError, match="has not run"):
            shelf.consume("todo", "mailer", handler, idle=0)
    assert shelf.events_info("todo").lag == {"mailer": 1}


def test_a_close_ends_a_consumer(hs, shelf, server):
    with ThreadPoolExecutor(1) as threads:
        consumer = threads.submit(shelf.consume, "todo", "mailer", print)
        await_blocked_client(server)
        shelf.close()
        assert isinstance(consumer.exception(60), hs.Closed)


def test_ctrl_c_ends_a_consumer(python, server, directory):
    script = """if True:
        import hotshelf, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        hotshelf.attach(sys.argv[1]).consume("todo", "mailer", print)"""
    with subprocess.Popen([python, "-c", script, server.dir], cwd=directory, stderr=subprocess.PIPE, text=True,
                          preexec_fn=die_with_parent) as process, contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        await_blocked_client(server)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")


def test_tls_and_tenants(hs, start, authority, directory):
    token = add_tenant(directory / "tenants", "shop", "zset:read")
    own = authority.issue("client")
    server = start(*authority.issue("server").for_server, "--tls-ca-cert-file", authority.cert, "--tls-auth-clients",
                   "yes", "--tenants", directory / "tenants")
    options = {"tls_ca_file": authority.cert, "tls_cert_file": own.cert, "tls_key_file": own.key, "tenant": "shop",
               "token": token}
    for change, error in [({"token": "hs_wrong"}, hs.Wrongpass), ({"tls_ca_file": None}, hs.Unavailable),
                          ({"tls_cert_file": None, "tls_key_file": None}, hs.Unavailable)]:
        with pytest.raises(error):
            hs.connect("127.0.0.1", server.port, **options | change)
    with hs.connect("127.0.0.1", server.port, **options) as shelf, shelf.session() as session:
        assert shelf.zcard("z") == session.call("ZCARD", "z") == 0
        with pytest.raises(hs.Noperm):
            shelf.zadd("z", [(1, "a")])


@pytest.mark.thorough
def test_a_program_exits_cleanly_while_its_daemon_threads_use_tls(python, start, authority, directory):
    server = start(*authority.issue("server").for_server)
    script = """if True:
        import hotshelf, sys, threading
        shelf = hotshelf.connect("127.0.0.1", int(sys.argv[1]), tls_ca_file=sys.argv[2])
        calls = threading.Semaphore(0)
        def work():
            while shelf.session().call("PING"):
                calls.release()
        for _ in range(8):
            threading.Thread(target=work, daemon=True).start()
        print(all(calls.acquire() for _ in range(8)))"""
    assert {run(python, directory, "-c", script, server.port, authority.cert) for _ in range(40)} == {"True\n"}


def test_a_failover(hs, directory):
    with Cluster(directory) as cluster:
        leader, *_ = cluster.start().await_whole()
        with hs.connect(cluster.list.split(","), timeout=90) as shelf:
            shelf.coupon_define("c", 5, amount=5)
            grant = shelf.coupon_claim("c", "ann", id="tap")
            leader.kill()
            assert shelf.coupon_claim("c", "ann", id="tap") == grant
            assert shelf.coupon_claim("c", "bob", id="tap").id > grant.id


def test_shards(hs, directory):
    users = [f"u{number}" for number in range(20)]
    with Shards(directory) as shards, hs.connect(f"127.0.0.1:{shards.start('ab')['b'].leader().port}") as shelf:
        shelf.todo_define("fine", level="blocking")
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda user: shelf.todo_add(user, "fine", "r"), users))
        assert [gate[0]["user"] for gate in shelf.read_many(("TODO.GATE", user, "grab") for user in users)] == users
        stop, seen = threading.Event(), []
        shelf.consume("todo", "mailer", lambda event: (seen.append(event), len(seen) == 20 and stop.set()), stop=stop)
        assert sorted(event.record["user"] for event in seen) == sorted(users)
        assert shelf.shards() == sorted({event.shard for event in seen}) == ["a", "b"]
        for name in "ab":
            with shelf.shard(name) as shard:
                assert shard.events_info("todo").lag == {"mailer": 0}

        user = next(shards["b"].keys())
        shelf.todo_add(user, "fine", "late")
        shards["a"].leader().kill()
        stop.clear()
        shelf.consume("todo", "mailer", lambda event: (seen.append(event), stop.set()), stop=stop)
        assert [event.record["ref"] for event in seen[20:]] == ["late"]
