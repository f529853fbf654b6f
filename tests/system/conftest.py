import contextlib
import os
import random
import tempfile
from pathlib import Path

import pytest
from servers import Server


def pytest_configure(config):
    config.addinivalue_line("markers", "heavy: ./dev test runs it on the release build, not under the sanitizers")
    config.addinivalue_line("markers", "thorough: run by ./dev test-all, but not by ./dev test")


@pytest.fixture
def directory():
    with tempfile.TemporaryDirectory(prefix="hotshelf-test-") as path:
        yield Path(path)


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
def rng():
    seed = int(os.environ.get("HOTSHELF_SEED", random.randrange(2**32)))
    print(f"HOTSHELF_SEED={seed}")
    return random.Random(seed)
