import hashlib
import os
import re
import select
import socket
import subprocess

import pytest
import redis
from binary_client import HELLO, Refusal
from clients import is_silent, resp_request
from ordering import send_and_await_start
from servers import GatedServer, add_tenant, eventually, hotshelf

DOMAINS = ["todo", "board", "zset", "coupon", "events", "source"]
RIGHTS = [f"{domain}:{access}" for domain in DOMAINS for access in ("read", "write")]
RIGHTS += ["checkout", "storefront", "risk", "shard", "admin"]
ADMIN_ONLY = {"mirror.begin", "mirror.info", "mirror.scan", "mirror.restored",
              "coupon.owner", "user.erase", "flushdb", "flushall", "shard.move"}
CHECKOUT = {"coupon.hold", "coupon.use", "coupon.release", "coupon.refund"}
RISK = {"coupon.block", "coupon.unblock"}
FOR_SHARDS = {"shard.next": {"shard"}, "shard.deliver": {"shard"}, "shard.join": {"shard"}, "shard.info": set(RIGHTS),
              "shard.settle": {"shard"}, "shard.arrivals": {"events:read", "events:write"}}
CART_READS = {"coupon.quote", "coupon.price", "coupon.wallet"}
UNREACHABLE = "192.0.2.1"  # is no machine's own, so binding to it opens nothing


@pytest.fixture
def tenants(directory):
    return directory / "tenants"


def line_of(name, token, rights):
    return f"{name} blake2b:{hashlib.blake2b(token.encode(), digest_size=32).hexdigest()} {rights}"


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def example_of(syntax):
    """A request of the right form, from a command's usage."""
    while "[" in syntax:
        syntax = re.sub(r" ?\[[^][]*\](\.\.\.)?", "", syntax)
    words = re.sub(r"\(ALL.*\)|n\|ALL", "ALL", syntax).replace("...", "").split()
    return [word if word.isupper() else word.split("|")[0] if "|" in word else "x" if word == "name" or word == "action"
            else "0.001" if word == "timeout" else "1" for word in words]


def test_each_right_opens_exactly_its_commands_by_every_route(start, tenants):
    # An events right is of no use without a topic's.
    held = {right: {right} | ({"todo:read"} if right.startswith("events") else set()) for right in RIGHTS}
    tokens = {right: add_tenant(tenants, right.replace(":", "."), *rights) for right, rights in held.items()}
    server = start("--tenants", tenants)
    admin = server.resp(login=("admin", tokens["admin"]))
    reads = {row[0] for row in admin("COMMAND") if "readonly" in row[2]}
    table = {name: row for name, row in admin("COMMAND", "DOCS").items() if row["group"] != "connection"}
    assert len(table) > 80 and "todo.list" in reads
    for way, client in {"binary": server.binary(), "resp": server.resp(2), "rings": server.attached()}.items():
        for right in [None, *RIGHTS]:
            assert right is None or client("AUTH", right.replace(":", "."), tokens[right]) == "OK"
            for name, row in table.items():
                domain = {"clock": None, "sorted-set": "zset"}.get(row["group"], row["group"])
                opening = {"admin", "checkout"} if name in CHECKOUT else {"admin"} if name in ADMIN_ONLY else {
                    "admin", f"{domain}:write", *[f"{domain}:read"] * (name in reads),
                    *["checkout"] * (name in CART_READS),
                    *["storefront"] * (name in CART_READS | {"coupon.page", "coupon.for"})}
                opening = {"admin", "risk"} if name in RISK else opening
                opening = {"admin"} | FOR_SHARDS[name] if name in FOR_SHARDS else opening
                reply = client(*example_of(row["syntax"]))
                word = reply.word if isinstance(reply, Refusal) and "belongs to" not in reply.message else None
                if way == "rings" and name in reads or right and held[right] & opening:
                    assert word not in ("NOAUTH", "NOPERM"), (way, right, name)
                else:
                    assert word == ("NOPERM" if right else "NOAUTH"), (way, right, name, reply)


def test_an_unauthenticated_client_learns_nothing_and_holds_little_memory(start, tenants):
    token = add_tenant(tenants, "ops", "admin")
    server = start("--tenants", tenants)
    admin, anonymous = server.resp(login=("ops", token)), server.resp(2)
    for name in [*admin("COMMAND", "DOCS").keys() - {"auth", "quit"}, "no.such"]:
        assert anonymous(name).word == "NOAUTH", name
    assert anonymous("HELLO", 3, "AUTH", "ops", token, "nonsense").word == "ERR"
    assert anonymous("PING").word == "NOAUTH"
    anonymous.send(("ECHO", "x" * 100000))
    assert anonymous.receive().word == "NOAUTH" and is_closed(anonymous.socket)

    # They send without end, and never read.
    floods = [server.keep(socket.create_connection(("127.0.0.1", server.port))) for _ in range(4)]
    for flood in floods:
        flood.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        flood.setblocking(False)
        while select.select([], [flood], [], 0.2)[1]:
            flood.send(b"PING\r\n" * 10000)
    rows = re.findall(r"qbuf=(\d+) omem=([1-9]\d*) .* user=\n", admin("CLIENT", "LIST"))
    assert rows and all(int(waiting) <= 4096 and int(unsent) <= 4096 for waiting, unsent in rows)

    idle = server.keep(socket.create_connection(("127.0.0.1", server.port), timeout=60))
    idle.sendall(HELLO)
    assert is_closed(idle) and admin("PING") == "PONG"
    eventually(lambda: admin("CLIENT", "LIST").count("\n") == 1)


def test_a_long_request_may_follow_auth_at_once(start, tenants):
    token = add_tenant(tenants, "app", "zset:write")
    server = start("--tenants", tenants)
    for client in server.binary(), server.resp(2):
        assert client.pipeline([("AUTH", "app", token), ("ECHO", "x" * 3000000)]) == ["OK", "x" * 3000000]
    with socket.socket(socket.AF_UNIX) as local:
        local.connect(str(server.dir / "hotshelf.sock"))
        local.sendall(resp_request(["ZCARD", "z"]) + resp_request(["DEL", "z"]))
        stream = local.makefile("rb")
        assert stream.readline() == b":0\r\n" and stream.readline().startswith(b"-NOAUTH")


def test_stock_clients_and_the_program_log_in(start, tenants):
    tokens = {name: add_tenant(tenants, name, "zset:write", "events:read,todo:read") for name in ("app", "default")}
    server = start("--tenants", tenants)
    assert server.keep(redis.Redis(port=server.port, username="app", password=tokens["app"])).zadd("z", {"m": 1}) == 1
    assert server.keep(redis.Redis(port=server.port, password=tokens["default"])).zcard("z") == 1
    cli = ["redis-cli", "-3", "-p", str(server.port), "--user", "app", "CLIENT", "LIST"]
    listed = subprocess.check_output(cli, env=os.environ | {"REDISCLI_AUTH": tokens["app"]}, text=True)
    assert re.findall(r"user=(\w*)", listed) == ["app", "app"]

    for target in ["--port", server.port], ["--attach", server.dir]:
        def run(verb, *words, token=tokens["app"], target=target):
            return hotshelf(verb, *target, "--tenant", "app", *words, env=os.environ | {"HOTSHELF_TOKEN": token})
        assert run("call", "ZREM", "z", "none").stdout == "0\n" and run("events", "todo").returncode == 0
        wrong = run("call", "ZCARD", "z", token=tokens["default"])
        assert wrong.returncode == 2 and "WRONGPASS" in wrong.stderr and "hs_" not in wrong.stderr


def test_the_library_logs_in_again_after_a_restart(start, tenants, monkeypatch):
    monkeypatch.setenv("HOTSHELF_TOKEN", add_tenant(tenants, "app", "zset:write"))
    server = start("--tenants", tenants)
    client = server.attached("--tenant", "app")
    assert client("ZADD", "z", 1, "a") == 1
    server.restart()
    assert client("ZADD", "z", 1, "b") == 1


def test_a_reload_changes_rights_and_closes_what_was_revoked(start, tenants):
    lines = [line_of("app", "old", "zset:write"), line_of("feed", "f", "events:read todo:read")]
    tenants.write_text("\n".join(lines))
    server = start("--tenants", tenants)
    old, feed, queued = server.resp(login=("app", "old")), server.resp(login=("feed", "f")), server.resp(2)
    token = add_tenant(tenants, "app", "zset:write", "todo:write")
    assert queued("AUTH", "app", token).word == "WRONGPASS"
    assert "3 tokens, 0 connections closed" in server.reload()
    assert queued.pipeline([("AUTH", "app", token), ("MULTI",), ("ZADD", "z", 1, "m")]) == ["OK", "OK", "QUEUED"]
    assert old("ZCARD", "z") == 0
    feed.send(("EVENTS.READ", "todo", "BLOCK", "60s"))
    assert is_silent(feed)

    for broken in [f"app {token} admin", f"{token}", line_of("app", "x", token), ""]:
        tenants.write_text(broken)
        assert "keeping the tenants as they were" in server.reload()
    tenants.unlink()
    assert "No such file" in server.reload() and old("ZCARD", "z") == 0

    tenants.write_text("\n".join([line_of("feed", "f", "events:read"), line_of("app", token, "todo:write zset:read")]))
    assert "2 tokens, 1 connections closed" in server.reload()
    assert is_closed(old.socket) and server.resp(2)("AUTH", "app", "old").word == "WRONGPASS"
    assert queued("EXEC")[0].word == "NOPERM" and queued("ZCARD", "z") == 0
    queued.pipeline([("TODO.DEFINE", "k"), ("TODO.ADD", "u", "k", "stored-ref")])
    assert feed.receive().word == "NOPERM"
    logged = b"".join(path.read_bytes() for path in server.dir.glob("log-*"))
    server.stop()  # which replaces the log with a checkpoint
    for stored in logged, (server.dir / "checkpoint").read_bytes():
        assert b"stored-ref" in stored and token.encode() not in stored
    assert token not in server.notices


@pytest.mark.parametrize("saved", [
    lambda line: f"\ufeff# who may connect\r\n\r\n  {line} # the app\r\n",
    lambda line: f"# old line ends\r{line}\r",
    lambda line: line.replace(" ", "\t"),
    lambda line: ",,,\n" + line.replace(" ", ",") + ",,\n",
    lambda line: ";".join(f'"{field}"' for field in line.split(" ", 2)),
    lambda line: line.upper().replace("APP", "app"),
])
def test_the_file_is_read_as_editors_save_it(start, tenants, saved):
    tenants.write_bytes(saved(line_of("app", "t", "zset:write todo:read")).encode())
    client = start("--tenants", tenants).resp(login=("app", "t"))
    assert client("ZADD", "z", 1, "m") == 1 and client("TODO.KINDS") == [] and client("BOARD.LIST").word == "NOPERM"


GOOD = line_of("app", "t", "admin")


@pytest.mark.parametrize("content, message", [
    (f"Our tenants\n{GOOD}".encode(), "line 1: the second field must be a token's hash"),
    (f"{GOOD}\r\n\r\n{GOOD[:-8]} admin".encode(), "line 3: the second field"),
    (f"{GOOD}\n{GOOD}".encode(), "line 2: an earlier line"),
    (line_of("a/b", "t", "admin").encode(), "the name must be"),
    (line_of("a" * 65, "t", "admin").encode(), "the name must be"),
    (line_of("app", "t", "admin coupons:read").encode(), "right number 2 is unknown"),
    (line_of("app", "t", "").encode(), "no right is given"),
    (GOOD.encode("utf-16"), "UTF-16"),
    (b"# nobody\n", "names no tenant"),
    ("\n".join(line_of(f"t{number}", "t", "admin") for number in range(1001)).encode(), "may have 1000 tokens"),
    (b"#" * 2**21, "up to 1 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_stops_the_start_and_names_the_cause(directory, tenants, content, message):
    tenants.write_bytes(content)
    result = hotshelf("serve", "--dir", directory / "data", "--port", 0, "--tenants", tenants)
    assert result.returncode == 1 and message in result.stderr and not (directory / "data").exists()


def test_the_subcommand_makes_a_fresh_token_and_a_line_with_only_its_hash(tenants):
    made = [
        re.fullmatch(r"line:  (.*)\ntoken: (hs_[\w-]{43})\n", hotshelf("tenant", "app", "checkout,todo:read").stdout)
        for _ in range(2)
    ]
    assert made[0][2] != made[1][2] and made[0][1] == line_of("app", made[0][2], "checkout todo:read")
    tenants.write_text("# no line end")
    token = add_tenant(tenants, "app", "admin")
    assert tenants.read_text() == f"# no line end\n{line_of('app', token, 'admin')}\n"


def test_binding_beyond_loopback_needs_tenants_or_a_plain_flag(directory, tenants):
    def serve(address, *flags):
        return hotshelf("serve", "--dir", directory / "data", "--port", 0, "--bind", address, *flags).stderr

    for address in UNREACHABLE, "0.0.0.0", "::", f"::ffff:{UNREACHABLE}":
        assert "give --tenants FILE, or else --open-to-anyone" in serve(address)
    assert not (directory / "data").exists()
    add_tenant(tenants, "ops", "admin")
    assert "Cannot assign requested address" in serve(UNREACHABLE, "--tenants", tenants, "--plaintext")
    assert "Cannot assign requested address" in serve(UNREACHABLE, "--open-to-anyone", "--plaintext")


def test_a_request_that_waits_runs_with_the_rights_and_the_name_that_it_should(start, tenants):
    def write_rights(rights):
        tenants.write_text(
            "\n".join([line_of("a", "a", rights), line_of("ops", "o", "admin"), line_of("root", "r", "admin")])
        )

    write_rights("coupon:write")
    server = start("disk", "manual", tenants, kind=GatedServer)
    publisher, waiter = (server.resp(login=("a", "a")) for _ in range(2))
    switcher, watcher = (server.resp(login=("ops", "o")) for _ in range(2))
    publisher("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1)
    switcher.pipeline([("MULTI",), ("COUPON.DEFINE", "mine", "STOCK", 1, "AMOUNT", 1), ("AUTH", "root", "r"),
                       ("COUPON.EXCLUDE", "c", "s1", "p")])
    server.order("hold")
    for client, command in [(publisher, ("COUPON.SCOPE", "c", "STORES", 30000, *[f"s{i}" for i in range(30000)])),
                            (waiter, ("COUPON.SCOPE", "c", "STORES", "ALL")), (switcher, ("EXEC",))]:
        send_and_await_start(watcher, client, command)
    write_rights("coupon:read")
    server.reload()
    server.order("release")
    assert publisher.receive() == "OK" and waiter.receive().word == "NOPERM"
    assert switcher.receive() == ["OK"] * 3
    assert watcher("COUPON.INFO", "mine")["owner"] == "ops"
