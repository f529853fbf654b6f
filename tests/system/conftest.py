import contextlib
import os
import random
import re
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from certificates import Authority
from consoles import Consoles
from nodes import Network, Node
from servers import ReservedPort, Server, die_with_parent, eventually


def pytest_configure(config):
    config.addinivalue_line("markers", "heavy: ./dev test runs it on the release build, not under the sanitizers")
    config.addinivalue_line("markers", "thorough: run by ./dev test-all, but not by ./dev test")


def pytest_collection_modifyitems(items):
    """The crash simulator takes longest, so it goes first, or it would end alone with a core idle."""
    items.sort(key=lambda item: not (item.path.name == "test_simulation.py" and item.get_closest_marker("heavy")))


@pytest.fixture
def directory():
    with tempfile.TemporaryDirectory(prefix="hotshelf-test-") as path:
        yield Path(path)


@pytest.fixture
def small_disk(directory, request):
    """A tmpfs of 8 MiB, or as many as the test's parameter says, in a mount namespace that ends with the test."""
    directory /= "small"
    directory.mkdir()
    mebibytes = getattr(request, "param", 8)
    script = f'mount -t tmpfs -o size={mebibytes}m small "$0" && echo mounted && exec cat'
    with subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script, directory],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          env=os.environ | {"LC_ALL": "C"}) as holder:
        if not holder.stdout.readline():
            cause = holder.stderr.read().decode()
            assert re.search("unshare: |[Pp]ermi(ssion|tted)|superuser|read-only", cause), cause
            pytest.skip(f"this system allows no mount of a test's own: {cause}")
        yield Path(f"/proc/{holder.pid}/root{directory}")


@pytest.fixture
def start(directory):
    """Starts a server with the given flags, and checks it over when the test ends."""
    with contextlib.ExitStack() as stack:
        def start_server(*flags, kind=Server, name="data"):
            server = kind(directory / name, *flags)
            stack.callback(server.finish)
            return server.start()
        yield start_server


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def unthreaded(start):
    """A server with no front threads. Only there does all that is sent while it is frozen arrive in one turn."""
    return start("--threads", 1)


@pytest.fixture
def node(start):
    """Starts a server that has a relay, given its name and flags."""
    return lambda name, *flags: start(*flags, kind=Node, name=name)


@pytest.fixture
def authority(directory):
    return Authority(directory / "authority")


@pytest.fixture
def network():
    network = Network()
    yield network
    network.finish()


@pytest.fixture
def watch():
    """Starts a console on a server."""
    with Consoles() as consoles:
        yield consoles.start


@pytest.fixture
def redis_port(directory):
    """Of a real Redis: Debian's, or the one that HOTSHELF_REDIS names."""
    reserved = ReservedPort()
    port = reserved.number
    words = [os.environ.get("HOTSHELF_REDIS", "redis-server"), "--bind", "127.0.0.1", "--port", str(port),
             "--save", ""]
    with reserved, subprocess.Popen(words, cwd=directory, stdout=subprocess.DEVNULL,
                                    preexec_fn=die_with_parent) as process:
        with socket.socket() as probe:
            eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
        yield port
        process.kill()


@pytest.fixture
def rng():
    seed = int(os.environ.get("HOTSHELF_SEED", random.randrange(2**32)))
    print(f"HOTSHELF_SEED={seed}")
    return random.Random(seed)
