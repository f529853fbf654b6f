"""SIGUSR2: the server executes itself again, and keeps its shared memory and its connections."""
import contextlib
import errno
import mmap
import os
import resource
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from binary_client import Refusal
from clients import RespClient, accepted, is_silent, resp_request
from marks import first_is_quick
from nodes import Cluster, Lone, expect_same_data, pair, word_of
from servers import PROGRAM, add_tenant, eventually, hotshelf

RESTARTED = "restarted with its shared memory"
CALLED_OFF = "the restart is called off, as "


def needs_support(server):
    if server["can_restart_in_place"] != "1":
        pytest.skip("this system allows no user namespace with a mount of its own")
    return server


@pytest.fixture
def lone(start):
    return lambda *flags: needs_support(start(*flags, kind=Lone))


def signal_and_await(server, words):
    server.signal_and_await(signal.SIGUSR2, words)


def restart(server):
    signal_and_await(server, RESTARTED)


@contextlib.contextmanager
def counting(*clients, depth=20):
    """Each client counts up a member of its own, and checks every reply. Gives the counts so far."""
    counts, stop = [0] * len(clients), threading.Event()

    def count(index):
        client, commands = clients[index], [("ZINCRBY", "counts", 1, str(index))] * depth
        while not stop.is_set():
            replies = client.pipeline(commands) if hasattr(client, "pipeline") else [client(*commands[0])]
            for reply in replies:
                assert not isinstance(reply, Refusal) and float(reply) == counts[index] + 1, reply
                counts[index] += 1

    with ThreadPoolExecutor(len(clients)) as pool:
        runs = [pool.submit(count, index) for index in range(len(clients))]

        def go_on():
            before = list(counts)
            eventually(lambda: all(map(int.__gt__, counts, before)) or any(run.done() for run in runs))
        try:
            go_on()
            yield counts, go_on
        finally:
            stop.set()
    for run in runs:
        with contextlib.suppress(*getattr(clients[0], "may_fail_with", ())):
            run.result()


@pytest.mark.parametrize("flags", first_is_quick("", "--ack memory") + ["--io epoll"])
def test_busy_clients_of_every_kind_notice_nothing(lone, flags):
    server = lone(*flags.split())
    with counting(server.resp(), server.resp(2), server.binary(), server.attached()) as (counts, go_on):
        for _ in range(4):
            restart(server)
            go_on()
    assert server["restarts_in_place"] == "4" and server["log_epoch"] == "1"
    assert Path(f"/proc/{server.process.pid}/comm").read_text() == "hotshelf\n"
    eventually(lambda: not Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text())
    refused = hotshelf("serve", "--dir", server.dir, "--port", 0)
    assert refused.returncode == 1 and "in use by another hotshelf" in refused.stderr
    server.restart(clean="memory" in flags)
    assert [server("ZSCORE", "counts", index) for index in range(4)] == counts


def test_it_keeps_the_segment_and_no_descriptor_leaks(lone):
    server = lone()
    client = server.resp()
    assert client("ZADD", "z", 1, "m") == 1
    before, descriptors = server.segment(), Path(f"/proc/{server.process.pid}/fd")
    restart(server)
    assert client("ZADD", "z", 2, "m") == 0
    count = len(list(descriptors.iterdir()))
    restart(server)
    assert client("ZADD", "z", 3, "m") == 0 and len(list(descriptors.iterdir())) == count
    after = server.segment()
    assert os.path.sameopenfile(before, after)
    os.close(before)
    os.close(after)


def test_the_new_relay_gets_no_client_s_descriptor(node):
    def held():
        names = []
        for fd in Path(f"/proc/{server.relay_pid()}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                names.append(os.readlink(fd).split(":[")[0])
        return sorted(name for name in names if name.startswith(("socket", "/memfd:")) and "config" not in name)

    server = needs_support(node("a", "--ack", "disk"))
    assert server.resp()("ZADD", "z", 1, "m") == 1 and server.attached()("ZADD", "z", 2, "m") == 0
    before = held()
    restart(server)
    assert held() == before


def test_what_a_reader_is_given_stays_read_only(lone):
    server = lone()
    restart(server)
    fd = server.segment()
    for attempt in [lambda: os.pwrite(fd, b"x", 0), lambda: os.ftruncate(fd, 0), lambda: os.fchmod(fd, 0o666),
                    lambda: mmap.mmap(fd, 4096), lambda: os.open(f"/proc/self/fd/{fd}", os.O_RDWR),
                    lambda: os.truncate(f"/proc/self/fd/{fd}", 0)]:
        with pytest.raises(OSError) as refusal:
            attempt()
        assert refusal.value.errno in (errno.EBADF, errno.EINVAL, errno.EROFS, errno.EACCES)
    os.close(fd)


@pytest.mark.parametrize("io", ["uring", "epoll"])
def test_a_connection_keeps_all_its_state(lone, directory, io):
    tenants = directory / "tenants"
    login = "app", add_tenant(tenants, "app", "admin", "zset:write", "todo:write", "events:read")
    kept = tenants.read_text()
    revoked_login = "old", add_tenant(tenants, "old", "zset:read")
    server = Lone(directory / "data", "--tenants", tenants, *(["--io", io] if io == "epoll" else []))
    server.login = login
    needs_support(server.start())
    queuing, halfway, slow, blocked = (server.resp(login=login) for _ in range(4))
    revoked, stranger = server.resp(login=revoked_login), server.keep(RespClient(server.port, 2))
    accepted(queuing.pipeline([("CLIENT", "SETNAME", "mine"), ("TODO.DEFINE", "task")]))
    identity = queuing("CLIENT", "ID")
    assert queuing.pipeline([("MULTI",), ("ZADD", "z", 1, "queued")]) == ["OK", "QUEUED"]
    request = resp_request(("ZADD", "z", 2, "halfway"))
    halfway.socket.sendall(request[:-5])
    texts = [f"{i:08}" * 60000 for i in range(30)]
    slow.send(*[("ECHO", text) for text in texts])
    blocked.send(("EVENTS.READ", "todo", "BLOCK", "50s"))
    tenants.write_text(kept)

    restart(server)
    assert queuing.pipeline([("EXEC",), ("CLIENT", "GETNAME"), ("CLIENT", "ID")]) == [[1], "mine", identity]
    halfway.socket.sendall(request[-5:])
    assert halfway.receive() == 1 and halfway("ZSCORE", "z", "halfway") == 2.0
    assert [slow.receive() for _ in range(30)] == texts
    assert is_silent(blocked, 0) and accepted(queuing("TODO.ADD", "ann", "task", "one"))
    assert len(blocked.receive()) == 1
    assert word_of(stranger("ZCARD", "z")) == "NOAUTH" and revoked.stream.read() == b""
    assert server("CLIENT", "ID") > identity + 5
    server.finish()


def test_events_on_disk_and_a_checkpoint_go_on(lone):
    server = lone("--memory", "16M")
    client = server.binary()
    assert client("TODO.DEFINE", "task") == "OK"
    for turn in range(3):
        for user in range(12):
            accepted(client.pipeline([("TODO.ADD", f"u{turn}-{user}", "task", str(i), "DATA", os.urandom(500).hex())
                                      for i in range(100)]))
        if turn == 1:
            client.send(("SAVE",))
        restart(server)
        assert turn != 1 or client.receive() == "OK"
    assert list(server.dir.glob("events-todo-*"))
    events = client("EVENTS.READ", "todo", "COUNT", 10000)
    assert [event["id"] for event in events] == list(range(1, 3601))
    server.restart()
    assert server.binary()("EVENTS.READ", "todo", "COUNT", 10000) == events


def test_a_refused_record_is_still_not_overtaken(node):
    leader, follower = pair(node)
    assert needs_support(leader)("BOARD.DEFINE", "riders") == "OK"
    client = follower.await_following(leader).resp()
    record = "BOARD.RECORD", "riders", "ann", "SEQ", "feed"
    assert word_of(client(*record, 1, "METRICS", "score", 1)) == "READONLY"
    restart(follower)
    follower.await_following(leader)
    assert leader("FAILOVER") == "OK"
    eventually(lambda: follower["role"] == "master")
    assert "must not be overtaken" in follower(*record, 2, "METRICS", "score", 1).message


def test_flags_are_read_again_and_a_bad_change_leaves_it_running(lone, directory):
    flags = directory / "flags"
    flags.write_text("--memory 64M  # to begin with\n")
    server = lone("--flags-file", flags)
    client = server.resp()
    assert client("ZADD", "z", 1, "m") == 1 and server["maxmemory"] == str(64 << 20)
    for text, cause in [("--memory lots", "--memory must be a size"), ("--port 1", f"change --port {server.port} to"),
                        ("--ack memory", "cannot change --ack disk to --ack memory"),
                        ("--threads 64", "to --threads 64"), ("'", "an unfinished quote"),
                        (f"--flags-file {flags}", "cannot name another"), (" " * 70000, "it is over 64 KiB")]:
        flags.write_text(text)
        signal_and_await(server, CALLED_OFF + "the server would not start again")
        assert cause in server.said()
    for text, limit in [("--memory 128M\n--io epoll", 128), ("--memory 32M", 128)]:
        flags.write_text(text)
        restart(server)
        assert server["maxmemory"] == str(limit << 20) and client("ZINCRBY", "z", 1, "m")
        assert "epoll" not in text or server["multiplexing_api"] == "epoll"
    assert client("ZSCORE", "z", "m") == 3 and server["restarts_in_place"] == "2"


def test_it_is_refused_once_the_program_has_been_replaced(directory):
    program, server = directory / "hotshelf", Lone(directory / "data")
    shutil.copy(PROGRAM, program)
    words = server.command()
    server.command = lambda: [program, *words[1:]]
    server.start()
    program.unlink()
    signal_and_await(server, CALLED_OFF + "the program has been replaced")
    assert server("ZADD", "z", 1, "m") == 1
    server.finish()


def test_it_is_refused_once_the_directory_has_been_moved_or_replaced(lone, directory):
    server = lone()
    client = server.resp()
    moved = server.dir.rename(directory / "moved")
    for _ in "moved", "replaced":
        signal_and_await(server, CALLED_OFF + "--dir no longer names")
        server.dir.mkdir(exist_ok=True)
    moved.rename(server.dir)
    restart(server)
    assert client("ZADD", "z", 1, "m") == 1


def test_attached_readers_leave_a_server_whose_handover_has_failed(lone):
    server = lone()
    assert server("ZADD", "z", 1, "m") == 1
    reader = server.attached()
    assert reader("ZSCORE", "z", "m") == 1
    client = server.resp()
    assert client.pipeline([("MULTI",), ("ECHO", "x" * (3 << 20))]) == ["OK", "QUEUED"]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
    server.process.send_signal(signal.SIGUSR2)
    assert server.wait() == 1 and "cannot restart" in server.said()
    assert server.start()("ZINCRBY", "z", 1, "m") == 2
    assert reader("ZSCORE", "z", "m") == 2


def test_it_is_refused_where_there_are_no_user_namespaces(lone, directory):
    lone()
    server = Lone(directory / "confined")
    server.wrapper = ("unshare", "--map-root-user", "sh", "-c",
                      'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', "sh")
    assert server.start()["can_restart_in_place"] == "0"
    signal_and_await(server, CALLED_OFF + "this system did not let the server make a user namespace")
    assert server.attached()("ZADD", "z", 1, "m") == 1
    server.finish()


@pytest.mark.parametrize("crashes", [False, True])
def test_attached_readers_go_on_in_the_middle_of_it_and_notice_a_crash_there(lone, crashes):
    server = lone()
    assert server("ZADD", "z", 1, "m") == 1
    reader, pipe = server.attached("--require-live"), server.dir / "clock-step"
    os.mkfifo(pipe)  # the successor reads this file before it takes anything over
    server.process.send_signal(signal.SIGUSR2)
    with pipe.open("w"):
        assert reader("ZSCORE", "z", "m") == 1
        pipe.unlink()
        if crashes:
            server.kill()
            server.start()
    assert server("ZINCRBY", "z", 1, "m") == 2 and server["restarts_in_place"] == str(int(not crashes))
    assert reader("ZSCORE", "z", "m") == 2


@pytest.mark.parametrize("ending", first_is_quick(signal.SIGCONT, signal.SIGKILL))
def test_after_a_crash_no_server_starts_while_readers_take_the_deputy_for_the_owner(lone, ending):
    server = lone()
    assert server("ZADD", "z", 1, "m") == 1
    reader, pipe, pid = server.attached(), server.dir / "clock-step", server.process.pid
    os.mkfifo(pipe)
    server.process.send_signal(signal.SIGUSR2)
    with pipe.open("w"):
        pipe.unlink()
        (deputy,) = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        os.kill(deputy, signal.SIGSTOP)
        try:
            eventually(lambda: "(stopped)" in Path(f"/proc/{deputy}/status").read_text())
            server.kill()
            early = hotshelf("serve", "--dir", server.dir, "--port", 0)
            assert early.returncode == 1 and "in use by another hotshelf" in early.stderr
            assert reader("ZSCORE", "z", "m") == 1
        finally:
            os.kill(deputy, ending)
    assert server.start()("ZINCRBY", "z", 1, "m") == 2 == reader("ZSCORE", "z", "m")


def test_a_crash_at_any_moment_of_it_loses_nothing(lone, rng):
    server = lone()
    started = time.monotonic()
    restart(server)
    duration = time.monotonic() - started
    for _ in range(8):
        client, reader = server.resp(), server.attached()
        client.may_fail_with = (OSError,)
        assert accepted(client("DEL", "counts")) in (0, 1)
        with counting(client) as (counts, _go_on):
            server.process.send_signal(signal.SIGUSR2)
            time.sleep(rng.uniform(0.3, 1.2) * duration)
            server.kill()
        seen = reader("ZSCORE", "counts", 0)
        assert counts[0] <= seen <= server.start()("ZINCRBY", "counts", 1, 0) - 1
        assert reader("ZSCORE", "counts", 0) == server("ZSCORE", "counts", 0)


def test_a_leader_and_its_follower_each_restart_under_writes(node):
    leader, follower = pair(node)
    epoch, relay = needs_support(leader)["log_epoch"], leader.relay_pid()
    with counting(leader.resp(), leader.attached()) as (counts, go_on):
        for server in leader, follower, leader:
            restart(server)
            go_on()
    assert leader["log_epoch"] == epoch and leader.relay_pid() != relay
    assert follower.await_following(leader)("ZSCORE", "counts", 0) == counts[0]
    expect_same_data(leader, follower)


def test_a_write_that_no_follower_has_calls_it_off_and_stays_unseen(node):
    leader, follower = pair(node)
    client = needs_support(leader).resp()
    reader = leader.attached("--max-staleness", "none")
    follower.freeze()
    client.send(("ZADD", "z", 1, "m"))
    signal_and_await(leader, CALLED_OFF + "the last writes are still waiting")
    assert reader("ZCARD", "z") == 0 and is_silent(client, 0)
    follower.thaw()
    assert client.receive() == 1


@pytest.mark.heavy
def test_each_node_of_a_cluster_keeps_its_role_and_a_failover_still_works(directory):
    with Cluster(directory, "--lease", "2s").start() as cluster:
        leader, listed, other = cluster.await_whole()
        epoch = needs_support(leader)["log_epoch"]
        subscriber = other.resp(2)
        assert subscriber("SUBSCRIBE", "+switch-master") == ["subscribe", "+switch-master", 1]
        with counting(leader.resp()) as (counts, go_on):
            for server in leader, listed, other, leader:
                restart(server)
                go_on()
            time.sleep(2.5)  # by when the lease would have ended
            go_on()
        assert leader["log_epoch"] == epoch and leader["role"] == "master"
        cluster.await_whole()
        leader.kill()
        assert eventually(lambda: cluster.leader()("ZSCORE", "counts", 0) == counts[0])
        assert subscriber.receive()[:2] == ["message", "+switch-master"]
