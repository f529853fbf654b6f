"""Which event loop a server takes. These pass whether or not pytest itself may use io_uring."""
import ctypes
import os
import re
import subprocess

import pytest
from servers import BUILD, PROGRAM, EmbeddedServer, Server

WITHOUT_URING = BUILD / "tests" / "without-uring"
SYS_IO_URING_SETUP = 425
SINGLE_ISSUER_AND_DEFER_TASKRUN = 3 << 12


class BlockedServer(Server):
    def command(self):
        return [WITHOUT_URING, *super().command()]


class BlockedEmbeddedServer(BlockedServer, EmbeddedServer):
    pass


def uring_is_allowed():
    params = (ctypes.c_uint32 * 30)(0, 0, SINGLE_ISSUER_AND_DEFER_TASKRUN)
    fd = ctypes.CDLL(None).syscall(SYS_IO_URING_SETUP, 1, params)
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def loop_of(server):
    return re.search(r"^multiplexing_api:(\w+)", server.resp()("INFO"), re.M)[1]


def notices_of_a_whole_run(server):
    """All but the line that says it is ready."""
    assert server.resp()("ZADD", "z", 1, "a") == 1
    server.stop()
    server.check()
    return [line for line in server.notices.splitlines() if "ready on" not in line]


def test_a_server_that_is_refused_io_uring_says_so_once_and_uses_epoll(start):
    server = start(kind=BlockedServer)
    assert loop_of(server) == "epoll"
    [notice] = notices_of_a_whole_run(server)
    assert re.fullmatch("hotshelf: using epoll: cannot set up io_uring.*: Operation not permitted", notice)


def test_an_embedded_engine_falls_back_without_printing(start):
    server = start(kind=BlockedEmbeddedServer)
    assert loop_of(server) == "epoll" and notices_of_a_whole_run(server) == []


def test_a_server_that_insists_on_io_uring_does_not_fall_back(directory):
    command = [WITHOUT_URING, PROGRAM, "serve", "--dir", directory, "--port", "0", "--io", "uring"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 1
    assert re.fullmatch("hotshelf: cannot set up io_uring.*: Operation not permitted\n", result.stderr)


@pytest.mark.parametrize("kind", [Server, BlockedServer])
def test_epoll_is_chosen_silently(start, kind):
    server = start("--io", "epoll", kind=kind)
    assert loop_of(server) == "epoll" and notices_of_a_whole_run(server) == []


@pytest.mark.skipif(not uring_is_allowed(), reason="io_uring is not allowed here")
@pytest.mark.parametrize("flags", [(), ("--io", "uring")])
def test_io_uring_is_used_where_it_is_allowed(start, flags):
    server = start(*flags)
    assert loop_of(server) == "io_uring" and notices_of_a_whole_run(server) == []


def test_what_one_loop_acknowledged_outlives_a_kill(start):
    first = start("--io", "epoll")
    assert first.resp()("ZADD", "z", 1, "a") == 1
    first.kill()
    assert start().resp()("ZREVRANK", "z", "a") == 0


def test_an_embedded_engine_serves_callers_on_several_threads_through_checkpoints(directory):
    subprocess.run([BUILD / "tests" / "threads", directory], check=True, timeout=300)
    subprocess.run([PROGRAM, "check", "--dir", directory, "--memory", "1G"], check=True, timeout=300)
