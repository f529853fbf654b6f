"""What the log says of administrators' commands and failed logins, and CLIENT KILL."""
import re

import pytest
from nodes import Lone, word_of
from servers import add_tenant, eventually


@pytest.fixture
def shop(start, directory):
    tokens = {name: add_tenant(directory / "tenants", name, rights)
              for name, rights in (("root", "admin"), ("shop", "coupon:write"))}
    server = start("--tenants", directory / "tenants", kind=Lone)
    server.tokens = tokens
    server.log_in = lambda name: server.resp(login=(name, tokens[name]))
    return server


def audited(server):
    return re.findall(r"^hotshelf: audit: (.*)$", server.said(), re.M)


def address_of(client):
    return "{}:{}".format(*client.socket.getsockname())


def test_administrative_and_defining_commands_are_logged_without_secrets(shop):
    root, tenant = shop.log_in("root"), shop.log_in("shop")
    define = "STOCK", 1, "AMOUNT", 1, "DATA", "private"
    tenant.pipeline([("COUPON.DEFINE", "a", *define), ("COUPON.DEFINE", "b\nhotshelf: forged", *define),
                     ("COUPON.CLAIM", "a", "ann"), ("COUPON.INFO", "a"), ("COUPON.DROP", "a"), ("FLUSHALL",)])
    root.pipeline([("USER.ERASE", "ann"), ("CONFIG", "SET", "requirepass", "private"), ("SAVE",), ("MULTI",),
                   ("BOARD.DEFINE", "b"), ("BOARD.BAN", "b", "ann"), ("EXEC",), ("TODO.PAUSE", "*")])
    by_shop, by_root = (f"by tenant '{name}' from {address_of(client)}"
                        for name, client in (("shop", tenant), ("root", root)))
    assert audited(shop) == [
        f"COUPON.DEFINE 'a' {by_shop}: OK", rf"COUPON.DEFINE 'b\x0ahotshelf: forged' {by_shop}: OK",
        f"COUPON.DROP 'a' {by_shop}: CONFLICT", f"FLUSHALL {by_shop}: NOPERM", f"USER.ERASE {by_root}: OK",
        f"CONFIG 'SET' 'requirepass' {by_root}: ERR", f"SAVE {by_root}: OK",
        f"BOARD.DEFINE 'b' {by_root}, in a transaction: OK", f"BOARD.BAN 'b' {by_root}, in a transaction: OK",
        f"TODO.PAUSE '*' {by_root}: OK"]


def test_commands_inside_a_sources_message_are_logged(start, directory):
    token = add_tenant(directory / "tenants", "feed", "source:write", "board:write")
    server = start("--tenants", directory / "tenants", kind=Lone)
    client = server.resp(login=("feed", token))
    apply = "SOURCE.APPLY", "feed", "orders/0"
    replies = client.pipeline([
        (*apply, 0, 1, 0, 2, "BOARD.DEFINE", "b", 0, 3, "BOARD.REMOVE", "b", "ann"),
        (*apply, 1, 2, 1, 3, "BOARD.BAN", "none", "ann"), (*apply, 1, 2, 1, 2, "TODO.DEFINE", "k")])
    assert list(map(word_of, replies)) == [None, "NOT_FOUND", "NOPERM"]
    by = f"by tenant 'feed' from {address_of(client)}, in a message"
    eventually(lambda: len(audited(server)) >= 3)
    assert audited(server) == [f"BOARD.DEFINE 'b' {by}: OK", f"BOARD.BAN 'none' {by}: NOT_FOUND",
                               f"TODO.DEFINE {by}: NOPERM"]


def test_failed_logins_are_logged_without_what_was_sent_and_a_flood_is_counted(shop):
    client, token = shop.resp(2), shop.tokens["root"]
    for words in ("AUTH", "shop", token), ("AUTH", token, "shop"), ("HELLO", 3, "AUTH", "root", "guess"):
        assert word_of(client(*words)) == "WRONGPASS"
    assert audited(shop) == [f"failed login as {who} from {address_of(client)}"
                             for who in ("tenant 'shop'", "an unknown tenant", "tenant 'root'")]
    client.pipeline([("AUTH", "guess")] * 997)
    eventually(lambda: sum(int(line.split()[0]) if "further" in line else 1 for line in audited(shop)) == 1000)
    assert len(audited(shop)) < 1000 and token not in shop.said()


def test_a_log_that_nobody_reads_stops_nothing_and_loses_nothing(server):
    client = server.resp()
    for _ in range(5):
        assert client.pipeline([("TODO.DEFINE", "k")] * 1000) == ["OK"] * 1000
    server.stop()
    assert server.notices.count("audit: TODO.DEFINE 'k'") == 5000


def test_a_tenant_kills_only_its_own_connections(shop):
    root, other_root, first, second, third = (shop.log_in(name) for name in ("root", "root", "shop", "shop", "shop"))
    assert first("CLIENT", "KILL", "USER", "root") == first("CLIENT", "KILL", "ID", root("CLIENT", "ID")) == 0
    assert "No such client" in first("CLIENT", "KILL", address_of(root)).message
    for words in ("ID", 0), ("ID", 1, "ADDR"), ("TYPE", "normal"), ("SKIPME", "maybe"):
        assert "takes ID" in root("CLIENT", "KILL", *words).message
    assert "transaction" in root.pipeline([("MULTI",), ("CLIENT", "KILL", "USER", "shop"), ("EXEC",)])[-1][0].message
    assert first("CLIENT", "KILL", address_of(second)) == "OK"
    assert first("CLIENT", "KILL", "USER", "shop") == 1 and first("PING") == "PONG"
    assert root("CLIENT", "KILL", "USER", "root", "ADDR", address_of(root), "SKIPME", "no") == 1
    assert [client.stream.read() for client in (root, second, third)] == [b""] * 3 and other_root("PING") == "PONG"
    assert f"CLIENT 'KILL' 'USER' 'shop' by tenant 'shop' from {address_of(first)}: OK" in audited(shop)
