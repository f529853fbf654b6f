"""Clients that are idle, slow, greedy, faulty or of another release."""
import contextlib
import mmap
import os
import re
import select
import socket
import struct
import threading
import time
from pathlib import Path

import pytest
from clients import CallClient, resp_request
from servers import PROGRAM, GatedServer, eventually


def cpu_ticks(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def expect_asleep(server):
    time.sleep(0.2)
    ticks, wakes = cpu_ticks(server), server.status("voluntary_ctxt_switches")
    time.sleep(1.5)
    assert cpu_ticks(server) - ticks <= 5 and server.status("voluntary_ctxt_switches") - wakes <= 10


def test_an_idle_server_is_small_and_sleeps(server):
    for client in (server.attached(), server.binary(), server.resp()):
        assert client("ZINCRBY", "z", 1, "m") > 0
    assert server.status("RssShmem") <= 8 << 10
    expect_asleep(server)


def test_it_listens_on_loopback_only(server):
    listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                 if line.split()[3] == "0A"]
    assert [a for a in listening if a.endswith(f":{server.port:04X}")] == [f"0100007F:{server.port:04X}"]


@pytest.mark.parametrize("way", ["resp", "binary"])
def test_a_client_may_write_a_whole_pipeline_before_it_reads(server, way):
    """Its requests, and their replies, are far more than the sockets hold."""
    client, other = getattr(server, way)(), server.resp()
    client.socket.settimeout(30)
    rounds = range(1, 601)
    client.send(*[command for n in rounds for command in [("ZINCRBY", "z", 1, "m"), ("ECHO", f"{n:100000}")]])
    eventually(lambda: other("ZSCORE", "z", "m") == len(rounds))
    expect_asleep(server)
    for n in rounds:
        assert client.receive() == n and client.receive() == f"{n:100000}"
    eventually(lambda: server.info("client_bytes") < 1000)


def test_a_client_that_never_reads_is_closed_at_the_limit_and_the_log_says_why(start):
    server = start("--client-memory", "64M")
    deaf, other = server.resp(), server.resp()
    deaf.socket.settimeout(30)
    number = deaf("CLIENT", "ID")
    with pytest.raises(ConnectionError):
        deaf.send(*[("ECHO", "x" * 100000)] * 1500)
    assert other("PING") == "PONG" and server.info("client_bytes") < 1000
    server.stop()
    assert re.search(rf"closed client {number}, with \d+ bytes waiting: --client-memory is 64M", server.notices)


@pytest.mark.heavy
def test_a_client_that_keeps_reading_may_ask_for_more_than_the_limit(start):
    client = start("--client-memory", "64M").resp()
    member = "m" * 500
    assert client("ZADD", "z", *[word for n in range(1000) for word in (n, f"{member}{n:04}")]) == 1000
    client.send(*[("ZRANGE", "z", 0, -1)] * 600)
    first = client.stream.read(size := len(resp_request([f"{member}0000"] * 1000)))
    assert all(client.stream.read(size) == first for _ in range(599)) and client("PING") == "PONG"


def test_a_reply_that_is_half_read_still_counts_whole(server):
    client = server.resp()
    for part in range(100):
        assert client("ZADD", "z", *[word for n in range(1000) for word in (n, f"{part:250}{n:250}")]) == 1000
    client.send(("ZRANGE", "z", 0, -1))
    assert len(client.stream.read(25_000_000)) == 25_000_000
    assert server.info("client_bytes") >= 50_000_000


def test_replies_that_wait_for_the_disk_do_not_get_their_client_closed(start):
    server = start("disk", kind=GatedServer)
    client = server.resp()
    assert client("ZADD", "z", *[word for n in range(1000) for word in (n, f"{n:500}")]) == 1000
    server.order("hold")
    client.send(("ZADD", "other", 1, "m"), *[("ZRANGE", "z", 0, -1)] * 60)
    eventually(lambda: server.info("client_bytes") >= 8 << 20)
    expect_asleep(server)
    assert server.info("client_bytes") < 9 << 20
    server.order("release")
    assert client.receive() == 1 and all(len(client.receive()) == 1000 for _ in range(60))


def test_a_heavy_writer_does_not_starve_a_light_one(start):
    server = start("--memory", "16M")
    heavy, light = server.binary(), server.resp()
    commands = [("ZADD", "z", *[word for i in range(3000) for word in ((i * n * 7919) % 10007, f"m{i * 20 + n % 20}")])
                for n in range(1, 121)]
    sender = threading.Thread(target=heavy.send, args=[*commands, ("ZADD", "end", 1, "m")])
    sender.start()
    assert heavy.receive() == 3000
    assert [light("ZINCRBY", "light", 1, "m") for _ in range(3)] == [1, 2, 3]
    assert light("ZREVRANK", "end", "m") is None, "it had to wait for all of the heavy writes"
    assert all(isinstance(heavy.receive(), int) for _ in commands)
    sender.join()


def test_a_flood_of_reads_and_a_trickle_of_bytes_starve_nobody(server):
    flooder, trickler, light = server.resp(), server.resp(), server.resp()
    done = threading.Event()

    def flood():
        while not done.is_set():
            flooder.socket.sendall(b"PING\r\n" * 50000)
        flooder.socket.shutdown(socket.SHUT_WR)

    def drain():
        while flooder.socket.recv(1 << 20):
            continue

    threads = [threading.Thread(target=flood), threading.Thread(target=drain)]
    for thread in threads:
        thread.start()
    try:
        eventually(lambda: server.info("total_commands_processed") > 100000)
        for count, byte in enumerate(resp_request(["ZSCORE", "z", "m"])[:-1], 1):
            trickler.socket.sendall(bytes([byte]))
            assert light("ZINCRBY", "z", 1, "m") == count
        trickler.socket.sendall(b"\n")
        assert trickler.receive() == count and all(thread.is_alive() for thread in threads)
    finally:
        done.set()
        for thread in threads:
            thread.join()


def test_a_nested_request_is_refused_at_its_first_level(server):
    client = server.resp()
    client.socket.sendall(b"*1\r\n" * 100000)
    assert "expected '$', got '*'" in client.receive().message and client.stream.read() == b""


def ask_for_rings(server):
    connection = server.keep(socket.socket(socket.AF_UNIX))
    connection.connect(str(server.dir / "hotshelf.sock"))
    connection.sendall(b"\xb7")
    _, (segment, rings), _, _ = socket.recv_fds(connection, 4, 2)
    memory = mmap.mmap(rings, 0)
    os.close(segment)
    os.close(rings)
    return connection, memory


def test_a_client_that_scribbles_on_its_rings_hurts_only_itself(server, rng):
    honest = server.attached()
    for round_number in range(1, 61):
        connection, memory = ask_for_rings(server)
        half = len(memory) // 2
        if round_number % 3 == 0:
            memory[:] = rng.randbytes(len(memory))
        # The positions lie at the start of each half.
        for _ in range(rng.randrange(1, 4)):
            place = rng.choice([0, half]) + rng.choice([0, 4, 8, 128, 132, 136])
            struct.pack_into("<I", memory, place, rng.choice([1, 5, 2047, 2048, 2**31, 2**32 - 1]))
        try:
            connection.sendall(b"!")
        except BrokenPipeError:
            pass
        assert honest("ZINCRBY", "z", 1, "m") == round_number
    expect_asleep(server)
    for connection in server.clients[1:]:
        connection.close()
    eventually(lambda: server.info("connected_clients") == 2)


def test_a_library_of_another_layout_asks_the_server_instead(server, directory):
    """A stand-in for a later release: it offers layout 999, and passes all else to the server."""
    def serve(listener):
        for _ in range(2):
            with listener.accept()[0] as asker:
                assert asker.recv(1) in b"\xb6\xb7"
                socket.send_fds(asker, [struct.pack("<I", 999)], [listener.fileno()])
        with (listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as upstream,
              contextlib.suppress(ConnectionError)):
            upstream.connect(str(server.dir / "hotshelf.sock"))
            while data := (source := select.select([client, upstream], [], [])[0][0]).recv(65536):
                (upstream if source is client else client).sendall(data)

    with socket.create_server(str(directory / "hotshelf.sock"), family=socket.AF_UNIX) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        call = server.keep(CallClient(PROGRAM, "--attach", directory))
        assert call("ZADD", "z", 1, "m") == 1 and call("ZREVRANGE", "z", 0, -1) == ["m"]


def test_a_directory_with_a_long_path_can_be_attached_to(start):
    assert start(name="deep/" + "x" * 150).attached()("ZADD", "z", 1, "m") == 1
