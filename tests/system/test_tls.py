"""TLS for clients, the console and `import redis`. test_tls_cluster.py has it between nodes."""
import contextlib
import http.client
import os
import re
import resource
import select
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time

import pytest
from binary_client import connect
from certificates import Authority, Certificate
from clients import RespClient, resp_request
from nodes import Lone
from secure_clusters import capturing
from servers import IS_SANITIZED, PROJECT, TOOLS, ReservedPort, add_tenant, die_with_parent, eventually, hotshelf

UNREACHABLE = "192.0.2.1"  # kept for documentation, so that no machine has it


@pytest.fixture
def secure(start, authority):
    """Starts a server, whose `certificate` is the one that it was given."""
    def start_secure(*flags, name="data", **options):
        certificate = authority.issue(name, **options)
        server = start(*certificate.for_server, *flags, kind=Lone, name=name)
        server.tls, server.certificate = authority.context(), certificate
        return server
    return start_secure


def call(server, *words, **options):
    return hotshelf("call", "--port", server.port, *words, **options)


def refusal(result):
    assert result.returncode != 0 and not result.stdout
    return result.stderr


def await_notice(server, words):
    eventually(lambda: words in server.said())


@pytest.mark.parametrize("io, version", [([], "TLSv1_3"), (["--io", "epoll"], "TLSv1_2")])
def test_both_protocols_carry_requests_and_replies_of_any_size(secure, io, version):
    server = secure(*io)
    server.tls.maximum_version = getattr(ssl.TLSVersion, version)
    for client in server.resp(), server.binary():
        assert client.socket.version() == version.replace("_", ".")
        for size in 0, 1, 16384, 300000, 3 << 20:
            assert client("ECHO", "x" * size) == "x" * size
        assert client.pipeline([("ZINCRBY", "z", 0, "a"), ("ZCARD", "z")] * 3000) == [0, 1] * 3000
        assert client("QUIT") == "OK" and client.stream.read() == b""
    assert server["tls"] == "1" and int(server["threads"]) > 1


def test_every_client_subcommand_connects(secure, authority, directory):
    server = secure()
    where = "--port", server.port, "--cacert", authority.cert
    (directory / "todos.csv").write_text("user,kind,ref\nann,fine,r\n")
    assert hotshelf("call", *where, "TODO.DEFINE", "fine").stdout == '"OK"\n'
    assert hotshelf("import", "todos", directory / "todos.csv", *where).returncode == 0
    assert hotshelf("sql", "sync", "--once", "--db", f"sqlite:{directory}/archive.db", *where).returncode == 0
    assert '"ann"' in hotshelf("call", "--nodes", f"localhost:{server.port}", *where[2:], "TODO.LIST", "ann").stdout
    trusting = os.environ | {"SSL_CERT_FILE": str(authority.cert)}
    assert call(server, "--tls", "--host", "localhost", "PING", env=trusting).stdout == '"PONG"\n'
    assert "cannot go with TLS" in refusal(hotshelf("call", "--attach", server.dir, "--tls", "PING"))
    assert hotshelf("call", "--attach", server.dir, "PING").stdout == '"PONG"\n'


def test_the_certificate_and_the_host_name_are_verified(secure, authority, directory):
    server = secure(hosts="DNS:localhost")
    trusted = "--cacert", authority.cert
    assert call(server, *trusted, "--host", "localhost", "PING").returncode == 0
    assert "certificate is refused: IP address mismatch" in refusal(call(server, *trusted, "PING"))
    for trust in ["--tls"], ["--cacert", Authority(directory / "stranger").cert]:
        assert "unable to get local issuer" in refusal(call(server, *trust, "--host", "localhost", "PING"))
    await_notice(server, "the client does not trust the authority")
    unnamed = secure(name="localhost", hosts=None)  # as a tenant's certificate would be
    assert "hostname mismatch" in refusal(call(unnamed, *trusted, "--host", "localhost", "PING"))


def test_a_certificate_that_expires_is_announced_and_then_named_as_the_cause(secure, authority, watch):
    server = secure(days=(-1, 3 / 86400))
    client = server.resp()
    await_notice(server, "the certificate or its authority expires at")
    assert watch(server).metrics()['certificate_remaining_seconds{of="server"}'] < 4
    eventually(lambda: "certificate has expired" in call(server, "--cacert", authority.cert, "PING").stderr)
    await_notice(server, "the client says that this side's certificate has expired")
    assert client("PING") == "PONG"


def test_clear_text_and_tls_on_the_wrong_port_and_old_versions_are_named(secure, start, authority):
    server, plain = secure(), start(name="plain")
    assert "speaks only TLS" in server.keep(RespClient(server.port, 2))("PING").message
    assert "this port speaks only TLS" in refusal(call(server, "PING"))
    assert "the server speaks clear text" in refusal(call(plain, "--cacert", authority.cert, "PING"))
    await_notice(server, "the client speaks clear text")
    old = subprocess.run(["openssl", "s_client", "-tls1_1", "-cipher", "DEFAULT@SECLEVEL=0", "-connect",
                          f"127.0.0.1:{server.port}"], input="", capture_output=True, text=True, check=False)
    assert "alert protocol version" in old.stderr
    await_notice(server, "only a version of TLS before 1.2")


def bad_files(authority):
    """Certificates that cannot be used, by what the message must say."""
    good, other = authority.issue("good"), authority.issue("other")
    locked, cut = authority.dir / "locked.key", authority.dir / "cut.pem"
    authority.openssl("pkey", "-in", good.key, "-aes128", "-passout", "pass:secret", "-out", locked)
    cut.write_text(good.cert.read_text() + other.cert.read_text()[:200])
    return {"does not match the certificate": Certificate(good.cert, other.key),
            "has a passphrase": Certificate(good.cert, locked),
            "has no private key": Certificate(good.cert, good.cert),
            "has no certificate": Certificate(good.key, good.key),
            "or a damaged one": Certificate(cut, good.key),
            " expired at ": authority.issue("expired", days=(-9, -1)),
            "is not valid until": authority.issue("early", days=(1, 9))}


def test_files_that_cannot_be_used_stop_a_start(authority, directory):
    def serve(*flags):
        return refusal(hotshelf("serve", "--dir", directory / "data", "--port", 0, *flags))

    for message, certificate in bad_files(authority).items():
        assert message in serve(*certificate.for_server)
    good = authority.issue("good")
    os.mkfifo(directory / "pipe")
    for path, message in ("missing", "No such file"), ("pipe", "not supported"), (".", "Is a directory"):
        assert message in serve(*good.for_server, "--tls-ca-cert-file", directory / path)
    assert "go together" in serve(*good.for_server[:2])
    assert "needs --tls-ca-cert-file" in serve(*good.for_server, "--tls-auth-clients", "yes")
    assert "--plaintext cannot go with" in serve(*good.for_server, "--plaintext")
    assert not (directory / "data").exists()


def test_beyond_loopback_it_needs_a_certificate_or_plaintext(authority, directory):
    for words in ["serve", "--dir", directory / "data"], ["console", "--attach", directory]:
        words += "--bind", UNREACHABLE, "--open-to-anyone"
        assert "give --tls-cert-file and --tls-key-file, or else --plaintext" in refusal(hotshelf(*words))
        for flags in ["--plaintext"], authority.issue("node").for_server:
            assert "Cannot assign requested address" in refusal(hotshelf(*words, *flags))


def name_shown(port, authority):
    with connect(port, authority.context()) as probe:
        return probe.getpeercert()["subject"][0][0][1]


def test_a_reload_drops_nobody_and_a_bad_one_changes_nothing(secure, authority):
    server = secure()
    client = server.resp()
    server.certificate.take_from(authority.issue("renewed", kind="rsa"))
    server.signal_and_await(signal.SIGHUP, "reloaded the certificate")
    for message, certificate in bad_files(authority).items():
        server.certificate.take_from(certificate)
        server.signal_and_await(signal.SIGHUP, "keeping the certificate as it was")
        assert message in server.said().splitlines()[-1]
        assert name_shown(server.port, authority) == "renewed" and client("PING") == "PONG"
    server.signal_and_await(signal.SIGUSR2, "the restart is called off")
    assert client("PING") == "PONG"


def test_a_restart_in_place_closes_connections_with_tls(secure):
    server = secure()
    if server["can_restart_in_place"] != "1":
        pytest.skip("this system allows no user namespace with a mount of its own")
    client = server.resp()
    assert client("ZADD", "z", 1, "a") == 1
    server.signal_and_await(signal.SIGUSR2, "restarted with its shared memory")
    assert client.stream.read() == b"" and server("ZCARD", "z") == 1


@pytest.mark.parametrize("asks", ["no", "optional", "yes"])
def test_a_client_s_certificate_names_its_tenant(secure, authority, directory, asks):
    token = add_tenant(directory / "tenants", "shop", "zset:read")
    server = secure("--tenants", directory / "tenants", "--tls-ca-cert-file", authority.cert,
                    *["--tls-auth-clients", asks] * (asks != "no"))

    def say(certificate, *words):
        result = call(server, "--cacert", authority.cert, *(certificate.for_client if certificate else []), *words,
                      env=os.environ | {"HOTSHELF_TOKEN": token})
        return result.stdout + result.stderr

    shop, read = authority.issue("shop", hosts=None), ("ZCARD", "z")
    assert ("NOAUTH" if asks == "no" else "0\n") in say(shop, *read)
    assert ("NOAUTH" if asks == "no" else "NOPERM") in say(shop, "ZADD", "z", 1, "a")
    for subject in "/CN=nobody", "/CN=shop/CN=nobody", "/O=shop":
        other = authority.issue("other", subject=subject)
        assert "NOAUTH" in say(other, *read) and say(other, "--tenant", "shop", *read) == "0\n"
    assert ("needs a client certificate" if asks == "yes" else "0\n") in say(None, "--tenant", "shop", *read)
    forged = Authority(directory / "stranger").issue("shop")
    assert ("NOAUTH" if asks == "no" else "does not trust the authority") in say(forged, *read)


def test_a_login_by_certificate_outlasts_its_tenant_s_tokens_but_not_the_tenant(secure, authority, directory):
    tenants = directory / "tenants"
    add_tenant(tenants, "shop", "zset:read")
    server = secure("--tenants", tenants, "--tls-ca-cert-file", authority.cert, "--tls-auth-clients", "yes")
    server.tls = authority.context(authority.issue("shop", hosts=None))
    client = server.resp()
    assert client("ZCARD", "z") == 0
    tenants.unlink()
    add_tenant(tenants, "shop", "zset:read,zset:write")
    server.signal_and_await(signal.SIGHUP, "0 connections closed")
    assert client("ZADD", "z", 1, "a") == 1
    tenants.unlink()
    add_tenant(tenants, "other", "zset:read")
    server.signal_and_await(signal.SIGHUP, "1 connections closed")
    assert client.stream.read() == b""


class FewDescriptors(Lone):
    def command(self):
        return ["prlimit", "--nofile=64:64", *super().command()]


def test_a_full_server_says_so(start, authority):
    server = start(*authority.issue("server").for_server, "--threads", 2, kind=FewDescriptors)
    server.tls = authority.context()
    assert {client("PING") for client in [server.resp(2) for _ in range(32)]} == {"PONG"}
    assert "max number of clients" in refusal(call(server, "--cacert", authority.cert, "PING"))


def test_a_client_may_update_its_keys_but_not_without_end(secure, authority):
    server = secure()
    with subprocess.Popen(["openssl", "s_client", "-connect", f"localhost:{server.port}", "-brief", "-crlf"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as client:
        def is_served_after_update():
            client.stdin.write(b"K\n")
            while client.stderr.readline() not in (b"KEYUPDATE\n", b""):
                pass
            client.stdin.write(b"ECHO x\n")
            return client.stdout.readline() + client.stdout.readline() == b"$1\r\nx\r\n"

        assert all(is_served_after_update() for _ in range(10))
        with contextlib.suppress(BrokenPipeError):
            assert not all(is_served_after_update() for _ in range(1000))
    assert server("PING") == "PONG"


def first_flight(authority):
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        authority.context().wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="localhost").do_handshake()
    return outgoing.read()


@pytest.mark.heavy
def test_stalled_handshakes_are_bounded_in_time_and_memory(secure, authority):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    server = secure("--threads", 2)
    client, before = server.resp(), server.status("RssAnon")
    huge_hello = b"\x16\x03\x01\x40\x00\x01\x01\xf0\x00" + bytes(0x3ffc)  # the first record of 124 KiB
    starts = [b"", b"\x16", first_flight(authority), huge_hello]
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(connect(server.port)) for _ in range(1200)]
        for number, each in enumerate(stalled):
            each.sendall(starts[number % len(starts)])
        assert server("PING") == client("PING") == "PONG"  # the first of those waits in line behind them
        assert IS_SANITIZED or server.status("RssAnon") - before < 48 << 10  # a sanitizer keeps freed memory
        eventually(lambda: client("INFO").count("connected_clients:1\r"))
    assert "too many handshakes" in server.said() and "not finished the handshake in 10 s" in server.said()


@pytest.mark.heavy
def test_an_established_client_is_served_between_the_steps_of_a_flood(secure, authority):
    server = secure("--threads", 2, kind="rsa")
    client, hello = server.resp(), first_flight(authority)
    with contextlib.ExitStack() as stack:
        flood = [stack.enter_context(connect(server.port)) for _ in range(120)]
        eventually(lambda: server["connected_clients"] == "122")
        server.freeze()
        for each in flood:
            each.sendall(hello)
        server.thaw()
        select.select(flood, [], [])
        assert [client("ZCARD", "z") for _ in range(5)] == [0] * 5
        assert len(select.select(flood, [], [], 0)[0]) < len(flood)
        eventually(lambda: len(select.select(flood, [], [], 0)[0]) == len(flood))


def test_damaged_bytes_end_only_their_own_connection(secure, authority, rng):
    server = secure()
    client, hello = server.resp(), first_flight(authority)
    for _ in range(100):
        damaged = bytearray(hello[:rng.randrange(1, 2 * len(hello))])
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        with connect(server.port) as each:
            each.sendall(damaged)
            each.shutdown(socket.SHUT_WR)
    with connect(server.port, server.tls) as each:
        os.write(each.fileno(), b"\x17\x03\x03\x00\x40" + rng.randbytes(64))
        with contextlib.suppress(OSError):
            assert each.recv(1) == b""
    eventually(lambda: client("INFO").count("connected_clients:1\r"))


def test_a_client_that_reads_late_gets_every_reply(secure):
    client = secure().resp()
    client("ZADD", "z", *(word for number in range(2000) for word in (number, f"member{number}")))
    client.socket.sendall(resp_request(("ZRANGE", "z", 0, -1)) * 400)
    time.sleep(0.4)
    assert {len(client.receive()) for _ in range(400)} == {2000}


@pytest.mark.parametrize("has_tls", [False, True])
def test_a_capture_shows_the_token_only_without_tls(start, authority, directory, has_tls):
    token = add_tenant(directory / "tenants", "shop", "admin")
    server = start("--tenants", directory / "tenants", *authority.issue("node").for_server * has_tls)
    server.tls = authority.context() if has_tls else None
    with capturing([server.port], directory / "capture"):
        assert len(server.resp(login=("shop", token))("ECHO", "x" * 9000)) == 9000
        eventually(lambda: (directory / "capture").stat().st_size > 18000)
    assert (token.encode() in (directory / "capture").read_bytes()) != has_tls


@pytest.mark.heavy
def test_stock_clients(secure, authority, directory):
    token = add_tenant(directory / "tenants", "shop", "zset:write")
    server, clients = secure("--tenants", directory / "tenants"), PROJECT / "tests/clients"
    shutil.copy(clients / "secure/secure.mjs", directory)
    (directory / "node_modules").symlink_to(TOOLS / "node_modules")
    redis_py = """import redis, sys
client = redis.Redis("localhost", int(sys.argv[1]), ssl=True, ssl_ca_certs=sys.argv[2], username="shop",
                     password=sys.argv[3])
client.zincrby("clients", 1, "redis-py")
print(client.zcard("clients"))"""
    redis_cli = ('echo "ZINCRBY clients 1 redis-cli\nZCARD clients" | '
                 'REDISCLI_AUTH=$2 redis-cli --tls --cacert "$1" -p "$0" --user shop | tail -n 1')
    programs = [["sh", "-c", redis_cli], ["env", f"PYTHONPATH={TOOLS / 'python'}", sys.executable, "-c", redis_py],
                ["node", directory / "secure.mjs"], ["go", "run", "./secure"],
                ["java", "-XX:TieredStopAtLevel=1", "-cp", TOOLS / "java" / "*", "secure/Secure.java"]]
    sizes = [int(subprocess.check_output([*words, str(server.port), authority.cert, token], cwd=clients, timeout=120))
             for words in programs]
    assert sizes == [1, 2, 3, 4, 5]


def test_the_console_speaks_https_and_reloads(server, watch, authority):
    certificate = authority.issue("console", days=(-1, 5))
    console = watch(server, *certificate.for_server)

    def metrics(connection):
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()

    with contextlib.closing(http.client.HTTPSConnection("localhost", console.port, context=authority.context())) as old:
        assert re.search(r'remaining_seconds{of="console"} 43\d{4}\b', metrics(old))
        status, text = console.get("/metrics")
        assert status == 400 and "speaks only TLS" in text
        renewed, expired = authority.issue("renewed"), authority.issue("old", days=(-9, -1))
        for files, words in [(renewed, "reloaded")] * 10 + [(expired, "keeping")]:
            certificate.take_from(files)
            console.process.send_signal(signal.SIGHUP)
            assert words in console.process.stderr.readline()
            assert name_shown(console.port, authority) == "renewed" and "hotshelf_up 1" in metrics(old)


def test_sorted_sets_are_copied_from_a_redis_with_tls(server, authority, directory):
    own, shown = authority.issue("redis"), authority.issue("importer")
    with ReservedPort() as port, contextlib.ExitStack() as stack:
        redis = stack.enter_context(subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port.number), "--save", "",
             *own.for_server, "--tls-ca-cert-file", authority.cert],
            cwd=directory, stdout=subprocess.PIPE, text=True, preexec_fn=die_with_parent))
        stack.callback(redis.kill)
        assert any("Ready to accept" in line for line in redis.stdout)
        theirs = server.keep(RespClient(port.number, tls=authority.context(shown)))
        theirs("ZADD", "z", *(word for number in range(5000) for word in (number, f"member{number}")))

        def copy(*flags):
            return hotshelf("import", "redis", f"localhost:{port.number}", "--port", server.port, *flags)

        assert "give --redis-tls" in refusal(copy())
        assert "certificate is refused" in refusal(copy("--redis-tls"))
        assert "needs a client certificate" in refusal(copy("--redis-cacert", authority.cert))
        result = copy("--redis-cacert", authority.cert, "--redis-cert", shown.cert, "--redis-key", shown.key)
        assert result.returncode == 0, result.stderr
        everything = "ZRANGE", "z", 0, -1, "WITHSCORES"
        assert server.resp()(*everything) == theirs(*everything)
