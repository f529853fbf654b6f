"""What may not be queued, and what a refused EXEC leaves behind: nothing."""
import contextlib

import pytest
from clients import RespClient
from servers import add_tenant, eventually

TOO_MUCH = [("ZRANGE", "big", 0, -1)] * 50


def fill(client):
    assert client("ZADD", "big", *[word for i in range(2000) for word in (i, f"{i:0500}")]) == 2000


def test_save_spoils_a_transaction_as_in_redis(server, redis_port):
    commands = [("MULTI",), ("ZADD", "k", 1, "a"), ("SAVE",), ("PING",), ("EXEC",), ("EXISTS", "k")]
    with contextlib.closing(RespClient(redis_port)) as redis:
        assert server.resp().pipeline(commands) == redis.pipeline(commands)


@pytest.mark.parametrize("line", ["SAVE", "REPLICAOF NO ONE", "FAILOVER", "FAILOVER nonsense", "SUBSCRIBE c",
                                  "PSUBSCRIBE *", "UNSUBSCRIBE", "PUNSUBSCRIBE"])
def test_a_command_that_cannot_run_in_a_transaction_spoils_it(server, line):
    for client in server.resp(), server.binary():
        *_, refused, executed, exists = client.pipeline(
            [("MULTI",), ("ZADD", "k", 1, "a"), line.split(), ("EXEC",), ("EXISTS", "k")])
        assert refused.word == "ERR" and executed.word == "EXECABORT" and exists == 0


def test_a_refused_exec_leaves_the_connection_as_it_was(start, directory):
    tokens = {name: add_tenant(directory / "tenants", name, "zset:write") for name in ("ann", "bob")}
    client = start("--tenants", directory / "tenants").resp(2, ("ann", tokens["ann"]))
    fill(client)
    client.pipeline([("CLIENT", "SETNAME", "before"), ("CLIENT", "SETINFO", "LIB-VER", "1")])
    changes = [("HELLO", 3, "SETNAME", "during"), ("CLIENT", "SETNAME", "after"), ("AUTH", "bob", tokens["bob"]),
               ("CLIENT", "SETINFO", "LIB-NAME", "lib"), ("CLIENT", "SETINFO", "LIB-VER", "")]

    def described():
        return set(client("CLIENT", "LIST").split())
    assert client.pipeline([("MULTI",), *changes, *TOO_MUCH, ("EXEC",)])[-1].word == "TOO_LARGE"
    assert described() >= {"name=before", "resp=2", "lib-name=", "lib-ver=1", "user=ann"}
    assert client.pipeline([("MULTI",), *changes, ("EXEC",)])[-1][1:] == ["OK"] * 4
    assert described() >= {"name=after", "resp=3", "lib-name=lib", "lib-ver=", "user=bob"}


def test_bgsave_takes_effect_only_with_its_exec(server):
    client = server.resp()
    fill(client)
    assert client.pipeline([("MULTI",), ("BGSAVE",), *TOO_MUCH, ("EXEC",)])[-1].word == "TOO_LARGE"
    assert server.info("rdb_bgsave_in_progress") == 0 and not list(server.dir.glob("checkpoint*"))
    assert client.pipeline([("MULTI",), ("BGSAVE",), ("EXEC",)])[-1] == ["Background saving scheduled"]
    eventually((server.dir / "checkpoint").exists)
