"""Fixtures for the tests of `hotshelf kafka`. Each file of those has a broker of its own."""
import contextlib
import itertools
import tempfile
from pathlib import Path

import pytest
from connectors import Connector
from kafkas import Broker


@pytest.fixture(scope="module")
def broker():
    with tempfile.TemporaryDirectory(prefix="hotshelf-test-") as path:
        broker = Broker(Path(path)).start()
        yield broker
        broker.finish()


@pytest.fixture
def connect(broker, directory, start):
    """Starts a connector that is named after its topic. `way` is a map's text, or a topic of events."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        def start_connector(server, topic, way, *flags):
            output = directory / f"connector-{next(numbers)}.log"
            (rules := output.with_suffix(".map")).write_text(way)
            words = ("out", way) if way in ("todo", "coupon", "board") else ("in", "--map", rules)
            where = ("--nodes", server) if isinstance(server, str) else ("--port", server.port)
            connector = Connector(output, "kafka", *words, *where, "--brokers", broker.address, "--topic", topic,
                                  "--as", topic, *flags)
            stack.callback(connector.start().finish)
            return connector
        yield start_connector
