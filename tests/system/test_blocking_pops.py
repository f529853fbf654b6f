"""BZPOPMIN, BZPOPMAX and BZMPOP: who is served, in which order and when, and who never is."""
import signal

import pytest
from clients import accepted, is_silent, resp_request
from nodes import pair, word_of
from ordering import send_and_await_start, session_of
from servers import GatedServer, add_tenant, eventually
from test_big_work import begin_and_stall, fill_set
from test_restart_in_place import Lone, needs_support, restart

INPUT_FULL = 256 << 10  # the server reads no more from a client that has so much waiting


def blocked(server):
    return server.info("blocked_clients")


def block(server, client, *command):
    before = blocked(server)
    client.send(command)
    eventually(lambda: blocked(server) > before)
    return client


@pytest.mark.parametrize("io", [(), ("--io", "epoll")], ids=["default", "epoll"])
def test_waiters_are_served_in_order_of_arrival_by_every_way_in(start, io):
    server = start(*io)
    clients = [server.resp(), server.attached(), server.binary(), server.resp()][::-1]
    commands = [("BZPOPMIN", "other", "jobs", 0), ("BZPOPMAX", "jobs", "jobs", 0),
                ("BZMPOP", 0, 2, "none", "jobs", "MIN", "COUNT", 2), ("BZPOPMIN", "jobs", 0)]
    waiters = [block(server, client, *command) for client, command in zip(clients, commands)]
    pusher = server.resp()
    assert pusher.pipeline([("ZADD", "jobs", 1, "a", 2, "b", 3, "c", 4, "d"), ("BZPOPMIN", "jobs", 0.05)]) == [4, None]
    assert [waiter.receive() for waiter in waiters[:3]] == [
        ["jobs", "a", 1], ["jobs", "d", 4], ["jobs", [["b", 2], ["c", 3]]]]
    assert blocked(server) == 1 and pusher("ZADD", "aside", 5, "e") == 1 and pusher("RENAME", "aside", "jobs") == "OK"
    assert waiters[3].receive() == ["jobs", "e", 5]
    server.restart()
    assert server.resp()("DBSIZE") == 0


def test_nothing_is_popped_before_the_push_is_durable_or_for_a_client_that_has_gone(start):
    server = start("disk", "manual", kind=GatedServer)
    leaver, attached, stayer = (block(server, client, "BZPOPMIN", "jobs", 0)
                                for client in (server.resp(), server.attached(), server.resp()))
    pusher = server.resp()
    server.order("hold")
    send_and_await_start(server.resp(), pusher, ("ZADD", "jobs", 1, "a", 2, "b", 3, "c"))
    assert is_silent(leaver, 0.05) and is_silent(stayer, 0)
    leaver.close()
    attached.process.kill()
    eventually(lambda: blocked(server) == 1)
    server.order("release")
    assert pusher.receive() == 3 and stayer.receive() == ["jobs", "a", 1]
    assert pusher("ZRANGE", "jobs", 0, -1) == ["b", "c"]


@pytest.mark.parametrize("behind", [[], [("BZPOPMIN", "full", 0)], [("ECHO", "x" * 3000)] * 95],
                         ids=["alone", "with another pop", "no longer read from"])
def test_a_client_that_goes_in_the_turn_of_the_push_takes_nothing(start, behind):
    server = start("--ack", "memory")
    pusher, leaver = server.resp(), block(server, server.resp(), "BZPOPMIN", "jobs", 0)
    assert pusher("ZADD", "full", 1, "m") == 1
    unread = int(session_of(pusher, leaver)["qbuf"]) + sum(len(resp_request(command)) for command in behind)
    leaver.send(*behind)
    eventually(lambda: int(session_of(pusher, leaver)["qbuf"]) >= min(unread, INPUT_FULL))
    server.freeze()
    pusher.send(("ZADD", "jobs", 1, "a"))
    leaver.close()
    server.thaw()
    assert pusher.receive() == 1
    eventually(lambda: blocked(server) == 0)
    assert pusher("EXISTS", "jobs", "full") == 2


def test_timeouts_end_in_their_own_order_and_what_a_transaction_takes_back_wakes_nobody(server):
    patient = block(server, server.resp(), "BZPOPMIN", "jobs", 600)
    client = server.resp(2)
    assert client.pipeline([("BZPOPMIN", "jobs", 0.02), ("BZMPOP", 0.0001, 1, "jobs", "MAX")]) == [None, None]
    assert client.pipeline([("MULTI",), ("BZPOPMIN", "jobs", 0), ("ZADD", "jobs", 1, "a"), ("BZPOPMIN", "jobs", 0),
                            ("EXEC",)])[-1] == [None, 1, ["jobs", "a", "1"]]
    assert is_silent(patient, 0.05) and blocked(server) == 1
    assert client("ZADD", "jobs", 2, "b") == 1 and patient.receive() == ["jobs", "b", 2]


def test_many_workers_get_each_job_once(server):
    workers = [server.resp() for _ in range(40)]
    for worker in workers:
        worker.send(*[("BZPOPMIN", "jobs", 0)] * 25)
    accepted(server.resp().pipeline([("ZADD", "jobs", n, n) for n in range(1000)]))
    taken = [[worker.receive()[2] for _ in range(25)] for worker in workers]
    assert sorted(sum(taken, [])) == list(range(1000)) and all(each == sorted(each) for each in taken)


@pytest.mark.heavy
def test_a_pop_waits_for_a_store_that_reads_its_key_and_is_woken_by_one_that_fills_it(start):
    server = start("disk", "manual", kind=GatedServer)
    fill_set(server.resp(), "a")
    of_result = block(server, server.resp(), "BZPOPMAX", "copy", 0)
    store = begin_and_stall(server, "ZRANGESTORE", "copy", "a", 0, -1)
    of_source = block(server, server.resp(), "BZPOPMAX", "a", 0)
    server.order("release")
    assert store.receive() == 20000
    assert [of_result.receive(), of_source.receive()] == [["copy", "m19999", 19999], ["a", "m19999", 19999]]


def test_a_restart_in_place_keeps_the_order_of_waiters_and_their_timeouts(start):
    server = needs_support(start(kind=Lone))
    clients = [server.resp() for _ in range(4)]
    waiters = [block(server, clients[i], "BZPOPMIN", "jobs", 0) for i in (2, 0, 3)]
    clients[1].send(("BZPOPMIN", "none", 0.5))
    restart(server)
    assert server("ZADD", "jobs", 1, "a", 2, "b", 3, "c") == 3
    assert [waiter.receive()[1] for waiter in waiters] == ["a", "b", "c"] and clients[1].receive() is None


def test_a_waiter_is_refused_when_its_node_stops_leading(node):
    leader, follower = pair(node)
    waiter = block(leader, leader.resp(), "BZPOPMIN", "jobs", 0)
    assert word_of(follower("BZPOPMIN", "jobs", 0)) == "READONLY" and leader("FAILOVER") == "OK"
    assert word_of(waiter.receive()) == "READONLY"


def test_a_waiter_whose_token_is_revoked_takes_nothing(start, directory):
    tenants = directory / "tenants"
    token = add_tenant(tenants, "app", "zset:write")
    kept = tenants.read_text()
    gone = add_tenant(tenants, "old", "zset:write")
    server = start("--tenants", tenants)
    client, old = server.resp(login=("app", token)), server.resp(login=("old", gone))
    old.send(("BZPOPMIN", "jobs", 0))
    eventually(lambda: "blocked_clients:1" in client("INFO"))
    tenants.write_text(kept)
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "blocked_clients:0" in client("INFO"))
    assert client.pipeline([("ZADD", "jobs", 1, "a"), ("BZPOPMIN", "jobs", 0)]) == [1, ["jobs", "a", 1]]
