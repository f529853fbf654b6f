"""Events that have left memory: none is lost before it is acknowledged, and all read as they did in memory."""
import os
import re
import shutil

import pytest
from binary_client import Refusal
from clients import accepted
from nodes import digest_of, pair
from servers import GatedServer, add_tenant, eventually, expect_refusal, hotshelf, overwrite

SMALL = "--memory", "16M"  # so events may take 1 MiB
SHARE = 2**20
DAY = 86400000


def data_of(id):
    return f"{id:01100}"


def add(call, first, last):
    """Makes these events of one todo, so that only they take memory."""
    if first == 1:
        accepted(call.pipeline([("TODO.DEFINE", "k"), ("TODO.ADD", "u", "k", "r", "DATA", data_of(1))]))
    for start in range(max(first, 2), last + 1, 500):
        accepted(call.pipeline([("TODO.UPDATE", "u", "k", "r", "DATA", data_of(id))
                                for id in range(start, min(start + 500, last + 1))]))


def hold(server, last):
    """Gives a client, once a consumer that has read nothing is that far behind."""
    call = server.binary()
    assert call("EVENTS.ACK", "todo", "slow", 0) == "OK"
    add(call, 1, last)
    return call


def expect_events(call, first, last, count=1500):
    while first <= last:
        events = call("EVENTS.READ", "todo", "AFTER", first - 1, "COUNT", count)
        wanted = range(first, min(first + count, last + 1))
        assert [(event["id"], event["record"]["data"]) for event in accepted(events)] == [
            (id, data_of(id)) for id in wanted]
        first += count


def files(server, topic="todo"):
    return sorted(path for path in server.dir.glob(f"events-{topic}-*") if "gone" not in path.name)


def ids(events):
    return [event["id"] for event in accepted(events)]


@pytest.mark.heavy
def test_acknowledged_events_take_a_sixteenth_of_memory_at_most(start):
    server = start("--memory", "64M", "--clock", "manual")
    call = server.binary()
    accepted(call("TODO.DEFINE", "k", "KEEP", "1d"))
    empty = server.info("used_memory")
    for day in range(1, 9):
        users = [f"{day}-{user}" for user in range(5000)]
        accepted(call.pipeline([("TODO.ADD", user, "k", "r", "DATA", data_of(0)) for user in users]))
        accepted(call.pipeline([("TODO.DONE", user, "k", "r") for user in users]))
        accepted(call.pipeline([("EVENTS.ACK", "todo", "push", day * 10000), ("CLOCK.SET", 2 * day * DAY)]))
        assert server.info("used_memory") <= empty + 64 * 2**20 // 16
    assert ids(call("EVENTS.READ", "todo", "COUNT", 2)) == [1, 2]  # as --events promises


@pytest.mark.heavy
def test_a_push_to_more_users_than_events_are_kept_loses_none(server):
    call = server.binary()
    accepted(call.pipeline([("COUPON.DEFINE", "c", "STOCK", 10**9, "AMOUNT", 1), ("EVENTS.ACK", "coupon", "push", 0)]))
    for first in range(0, 1100000, 10000):
        accepted(call("COUPON.GIVE", "c", "USERS", *map(str, range(first, first + 10000))))
    assert ids(call("EVENTS.READ", "coupon", "AS", "push", "COUNT", 50000)) == list(range(1, 50001))
    assert call("EVENTS.ACK", "coupon", "push", 200000) == "OK"
    assert call("EVENTS.INFO", "coupon")["oldest"] == 100001


@pytest.mark.heavy
def test_full_memory_drops_no_event_on_either_node(node):
    leader, follower = pair(node, *SMALL, "--clock", "manual")
    call = leader.binary()
    accepted(call.pipeline([("TODO.DEFINE", "k", "TTL", "1d"), ("EVENTS.ACK", "todo", "slow", 0)]))
    added, replies = 0, []
    while not any(isinstance(reply, Refusal) for reply in replies):
        replies = call.pipeline([("TODO.ADD", f"{added}-{i}", "k", "r", "DATA", data_of(0)) for i in range(200)])
        added += sum(not isinstance(reply, Refusal) for reply in replies)
    assert call("CLOCK.SET", DAY) == "OK"
    for server in leader, follower.await_following(leader):
        events = server.binary()("EVENTS.READ", "todo", "AS", "slow", "COUNT", 10**6)
        assert ids(events) == list(range(1, 2 * added + 1))


def test_nothing_is_written_while_the_kept_events_fit(start):
    server = start(*SMALL, "--events", 300)
    call = server.binary()
    for first in range(1, 3000, 50):
        add(call, first, first + 49)
    assert not list(server.dir.glob("events-*"))
    assert call("EVENTS.INFO", "todo").items() >= {"kept": 300, "disk_events": 0, "disk_bytes": 0}.items()


@pytest.mark.parametrize("loop", ["uring", "epoll"])
def test_every_route_reads_them_and_an_acknowledgement_frees_the_disk(start, loop):
    server = start(*SMALL, "--events", 10, *(["--io", loop] if loop == "epoll" else []))
    call = hold(server, 3000)
    info = call("EVENTS.INFO", "todo")
    assert (info["oldest"], info["kept"], info["lag"]) == (1, 3000, {"slow": 3000})
    assert (3000 - info["disk_events"]) * 1100 < SHARE and info["disk_bytes"] > info["disk_events"] * 1100
    for client in call, server.resp(), server.attached():
        expect_events(client, 1, 3000)
    assert call("EVENTS.ACK", "todo", "slow", 3000) == "OK"
    eventually(lambda: not files(server) and call("EVENTS.INFO", "todo")["disk_bytes"] == 0)
    assert call("EVENTS.READ", "todo", "AFTER", 0).message == "event 1 is gone; the oldest kept is 2991"


def test_the_latest_events_are_kept_on_disk_with_no_consumer(start):
    server = start(*SMALL, "--events", 2000)
    add(server.binary(), 1, 5000)
    for clean in False, True:
        assert server.binary()("EVENTS.INFO", "todo")["oldest"] == 3001
        expect_events(server.binary(), 3001, 5000)
        server.restart(clean)


@pytest.mark.heavy
@pytest.mark.parametrize("loses_files", [False, True])
def test_a_log_with_more_events_than_memory_is_replayed(start, loses_files):
    server = start(*SMALL)
    hold(server, 30000)
    server.kill()
    assert not (server.dir / "checkpoint").exists()
    for path in files(server) if loses_files else []:  # no checkpoint relies on them yet
        path.unlink()
    expect_events(server.start().binary(), 1, 30000)
    assert server.info("used_memory") < 2 * SHARE


def test_a_start_that_keeps_more_events_does_without_the_files_that_were_removed(start):
    server = start(*SMALL, "--events", 10)
    call = hold(server, 2000)
    accepted(call.pipeline([("SAVE",), ("EVENTS.FORGET", "todo", "slow"), ("EVENTS.ACK", "todo", "late", 0)]))
    eventually(lambda: not files(server))
    server.flags = SMALL
    server.restart()
    call = server.binary()
    expect_events(call, call("EVENTS.INFO", "todo")["oldest"], 2000)


@pytest.mark.parametrize("saves", [False, True])
def test_a_first_acknowledgement_holds_its_events_at_a_start_that_keeps_fewer(start, saves):
    server = start(*SMALL, "--ack", "disk")
    call = server.binary()
    add(call, 1, 10)
    assert not saves or call("SAVE") == "OK"
    add(call, 11, 3000)
    assert call("EVENTS.ACK", "todo", "slow", 0) == "OK"
    server.flags = *server.flags, "--events", 100
    server.restart()
    call = server.binary()
    add(call, 3001, 3001)
    expect_events(call, 1, 3001)
    assert call("EVENTS.ACK", "todo", "slow", 3001) == "OK" and call("EVENTS.INFO", "todo")["kept"] == 100


def test_a_follower_keeps_as_many_events_as_its_leader(node):
    leader = node("a", *SMALL)
    follower = node("b", *SMALL, "--events", 100, "--follow", leader.address).await_following(leader)
    add(leader.binary(), 1, 500)
    assert leader("EVENTS.ACK", "todo", "slow", 0) == "OK"
    follower.await_following(leader)
    assert leader("FAILOVER") == "OK"
    expect_events(follower.binary(), 1, 500)


def test_a_shared_consumer_holds_events_until_an_administrator_forgets_it(start, directory):
    server = start(*SMALL, "--events", 100)
    hold(server, 500)
    server.stop()
    rights = {"a": "events:write", "b": "events:write", "ops": "admin"}
    tokens = {name: add_tenant(directory / "tenants", name, right, "todo:write") for name, right in rights.items()}
    server.flags = *server.flags, "--tenants", directory / "tenants"
    server.start()
    first, second, ops = (server.resp(login=login) for login in tokens.items())
    assert first("EVENTS.ACK", "todo", "slow", 500) == "OK" and first("EVENTS.FORGET", "todo", "slow") == 1
    assert ids(second("EVENTS.READ", "todo", "AS", "slow", "COUNT", 1)) == [1]
    assert ops("EVENTS.FORGET", "todo", "slow", "TENANT", "") == 1 and ops("EVENTS.INFO", "todo")["kept"] == 100


@pytest.mark.parametrize("was_fetched", [False, True])
def test_a_file_of_a_backup_can_stand_in_for_its_original(node, directory, was_fetched):
    server = leader = node("a", *SMALL, "--ack", "disk")
    call = hold(leader, 2000)
    for last in 2001, 2002:  # so that the first log is removed
        assert call("SAVE") == "OK"
        add(call, last, last)
    if was_fetched:
        server = node("b", *SMALL, "--ack", "disk", "--follow", leader.address).await_following(leader)
    server.restart(clean=True)  # which begins another file
    add(leader.binary(), 2003, 4000)
    eventually(lambda: len(files(server)) > 1)
    assert hotshelf("backup", "--dir", server.dir, "--to", directory / "copy").returncode == 0
    first = files(server)[0]
    assert (directory / "copy" / first.name).read_bytes() == first.read_bytes()


def test_both_nodes_name_the_file_that_a_leader_cannot_send(node):
    leader = node("a", *SMALL, "--ack", "disk")
    call = hold(leader, 3000)
    for last in 3001, 3002:
        assert call("SAVE") == "OK"
        add(call, last, last)
    path = files(leader)[0]
    sound = path.read_bytes()
    overwrite(path, 100000, b"x")
    follower = node("b", *SMALL, "--ack", "disk", "--follow", leader.address)
    follower.await_error(path.name)
    assert path.name in leader.said()
    overwrite(path, 0, sound)
    follower.restart()  # rather than wait a minute
    expect_events(follower.await_following(leader).binary(), 1, 3002)


def test_a_backup_of_a_running_server_has_them(start, directory):
    server = start(*SMALL)
    call = hold(server, 2000)
    assert call("SAVE") == "OK"
    add(call, 2001, 4000)
    assert hotshelf("backup", "--dir", server.dir, "--to", directory / "copy").returncode == 0
    expect_events(start(*SMALL, name="copy").binary(), 1, 4000)


def test_a_follower_fetches_them_and_serves_them_as_leader(node):
    leader = node("a", *SMALL, "--ack", "disk", "--events", 1000)
    call = hold(leader, 3000)
    for last in 3001, 3002:  # the second removes the log that the first kept
        assert call("SAVE") == "OK"
        add(call, last, last)
    follower = node("b", "--memory", "32M", "--ack", "disk", "--events", 1000, "--follow", leader.address)
    follower.await_following(leader)
    assert "bytes of checkpoint" in follower.said()
    add(call, 3003, 6000)
    follower.await_following(leader)
    leader.kill()
    follower.kill()
    assert digest_of(leader) == digest_of(follower)  # though they have different events in memory
    assert follower.start()("REPLICAOF", "NO", "ONE") == "OK"
    expect_events(follower.binary(), 1, 6000)


def test_a_node_whose_acknowledgement_is_lost_in_a_failover_gets_its_events_back(node):
    old, new = pair(node, *SMALL, "--ack", "disk", "--events", 10)
    call = hold(old, 3000)
    new.await_following(old).kill()
    assert call("EVENTS.ACK", "todo", "slow", 3000) == "OK"
    eventually(lambda: not files(old))
    old.kill()
    assert new.start()("REPLICAOF", "NO", "ONE") == "OK"
    old.start(*old.flags, "--follow", new.address).await_following(new)
    expect_events(old.binary(), 1, 3000)


def test_an_exec_reads_from_disk_and_no_more_than_its_limit(start):
    server = start(*SMALL)
    call = server.binary()
    accepted(call.pipeline([("COUPON.DEFINE", "c", "STOCK", 10**9, "AMOUNT", 1)] + [
        ("COUPON.GIVE", "c", "USERS", *map(str, range(first, first + 5000)))
        for first in range(0, 40000, 5000)]))
    assert call("EVENTS.INFO", "coupon")["disk_events"] > 5000
    count, events = call.pipeline([("MULTI",), ("ZINCRBY", "z", 1, "m"), ("EVENTS.READ", "coupon", "COUNT", 10**6),
                                   ("EXEC",)])[-1]
    assert count == 1 and ids(events) == list(range(1, 5001))


def test_a_read_that_waits_for_the_disk_holds_up_nobody(start):
    server = start("disk", kind=GatedServer)
    call, reader = hold(server, 5000), server.binary()
    server.order("hold")
    reader.send(("EVENTS.READ", "todo", "AS", "slow", "COUNT", 2))
    expect_events(call, 4990, 5000)
    server.fail_job("open")
    assert re.match(r"cannot read events-todo-0-0*1 at offset 0", reader.receive().message)
    eventually(lambda: not isinstance(reader("EVENTS.READ", "todo", "AS", "slow"), Refusal))


def test_events_that_cannot_be_written_stay_in_memory_until_they_can(node):
    server = node("a", *SMALL, "--ack", "disk")
    obstacle = server.dir / "events-todo-0-000000000001"
    obstacle.mkdir()
    call = hold(server, 2000)
    eventually(lambda: f"cannot keep events on disk, in {obstacle.name}" in server.said())
    assert call("EVENTS.INFO", "todo")["disk_events"] == 0
    obstacle.rmdir()
    eventually(lambda: call("EVENTS.INFO", "todo")["disk_events"] > 1500)
    expect_events(call, 1, 2000)


@pytest.mark.parametrize("harm", ["head", "cut", "removed"])
def test_a_start_refuses_a_damaged_file_by_name(start, harm):
    server = start(*SMALL)
    hold(server, 2000)
    server.stop()
    (path,) = files(server)
    if harm == "head":
        overwrite(path, 40, b"x")
    elif harm == "cut":
        os.truncate(path, path.stat().st_size // 2)  # the checkpoint may have the last frame's events itself
    else:
        path.unlink()
    expect_refusal(server, path.name)


def test_damage_within_a_file_is_an_error_that_names_it_and_can_be_salvaged(start, directory):
    server = start(*SMALL)
    hold(server, 2000)
    server.restart(clean=True)  # which begins another file
    add(server.binary(), 2001, 4000)
    server.stop()
    first, second = files(server)
    shutil.copy(first, directory / "sound")
    overwrite(first, 100000, b"x")
    for words in ["check"], ["backup", "--to", directory / "copy"]:
        result = hotshelf(*words, "--dir", server.dir)
        assert result.returncode == 1 and re.search(rf"{first.name} at offset \d+: it is damaged", result.stderr)
    salvage = hotshelf("check", "--dir", server.dir, "--salvage", directory / "salvaged")
    assert salvage.returncode == 0 and "are lost" in salvage.stdout
    oldest = int(second.name.rpartition("-")[2])
    salvaged = start(*SMALL, name="salvaged").binary()
    assert salvaged("EVENTS.READ", "todo", "AS", "slow").message.endswith(f"the oldest kept is {oldest}")
    expect_events(salvaged, oldest, 4000)

    call = server.start().binary()
    refusal = call("EVENTS.READ", "todo", "AS", "slow")
    assert refusal.word == "ERR" and first.name in refusal.message
    expect_events(call, oldest, 4000)
    shutil.copy(directory / "sound", first)
    eventually(lambda: not isinstance(call("EVENTS.READ", "todo", "AS", "slow"), Refusal))


def test_another_directorys_events_are_refused(start):
    server, other = start(*SMALL), start(*SMALL, name="other")
    for each in server, other:
        hold(each, 2000)
        each.kill()
    shutil.copy(files(other)[0], files(server)[0])
    expect_refusal(server, "does not belong with this data directory's log")


@pytest.fixture
def shop(start, directory):
    """Starts a server with tenants, each of which has a coupon of its own name. Gives a way to log them in."""
    rights = {name: ("coupon:write", "events:write") for name in ("food", "grocery", "taxi")} | {"ops": ["admin"]}
    tokens = {name: add_tenant(directory / "tenants", name, *held) for name, held in rights.items()}
    server = start(*SMALL, "--events", 100, "--tenants", directory / "tenants")

    def log_in():
        return {name: server.resp(login=(name, token)) for name, token in tokens.items()}
    for name, client in log_in().items():
        assert client("COUPON.DEFINE", name, "STOCK", 10**9, "AMOUNT", 1, "PERUSER", 10**9) == "OK"
    return server, log_in


def give(client, coupon, count, user):
    assert {row["status"] for row in client("COUPON.GIVE", coupon, "USERS", *[f"{user:0500}"] * count)} == {"ok"}


@pytest.mark.heavy
def test_each_tenants_events_counts_and_lags_are_exact_on_disk(shop, rng):
    server, log_in = shop
    clients = log_in()
    assert clients["ops"]("EVENTS.ACK", "coupon", "slow", 0) == "OK"
    events, newest = {name: [] for name in ("food", "grocery", "taxi")}, 0
    while newest < 60000:  # more frames than the server caches
        name, count = rng.choices(list(events), [40, 10, 1])[0], rng.choice([1, 2, 30, 300])
        give(clients[name], name, count, newest)
        events[name] += range(newest + 1, newest + count + 1)
        newest += count
    gone = rng.randrange(1, 20000)
    positions = {f"c{number}": rng.randint(gone, newest) for number in range(100)}
    for name in events:
        accepted(clients[name].pipeline([("EVENTS.ACK", "coupon", *pair) for pair in positions.items()]))
    assert clients["ops"]("EVENTS.ACK", "coupon", "slow", gone) == "OK"
    for clean in False, True, None:
        all_lags = clients["ops"]("EVENTS.INFO", "coupon")["tenants"]
        for name, own in events.items():
            kept = [id for id in own if id > gone]
            assert clients[name]("EVENTS.INFO", "coupon") == {
                "oldest": kept[0] if kept else None, "newest": own[-1] if own else 0, "total": len(own),
                "kept": len(kept), "consumers": positions, "tenants": {},
                "lag": {consumer: sum(id > at for id in own) for consumer, at in positions.items()}}
            assert all_lags[name]["lag"] == {consumer: newest + 1 - next((id for id in own if id > at), newest + 1)
                                             for consumer, at in positions.items()}
            for consumer in rng.sample(list(positions), 5):
                assert ids(clients[name]("EVENTS.READ", "coupon", "AS", consumer, "COUNT", 1200)) == [
                    id for id in own if id > positions[consumer]][:1200]
            if lost := [id for id in own if id <= gone]:
                assert clients[name]("EVENTS.READ", "coupon", "AFTER", lost[-1] - 1).word == "GAP"
                assert ids(clients[name]("EVENTS.READ", "coupon", "AFTER", lost[-1], "COUNT", 1)) == kept[:1]
        if clean is not None:
            server.restart(clean)
            clients = log_in()


def test_a_tenants_consumer_holds_nothing_until_the_tenant_has_an_event(shop):
    clients = shop[1]()
    assert clients["taxi"]("EVENTS.ACK", "coupon", "push", 0) == "OK"
    give(clients["food"], "food", 300, 1)
    assert clients["ops"]("EVENTS.INFO", "coupon")["kept"] == 100
    give(clients["taxi"], "taxi", 1, 2)
    give(clients["food"], "food", 300, 3)
    assert ids(clients["taxi"]("EVENTS.READ", "coupon", "AS", "push")) == [301]
    assert clients["taxi"]("EVENTS.ACK", "coupon", "push", 301) == "OK"
    assert clients["ops"]("EVENTS.INFO", "coupon")["kept"] == 100
