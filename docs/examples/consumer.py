"""consumer.py URL TOPIC NAME DATABASE: stores a topic's events in SQLite, as the consumer NAME.

    python3 consumer.py redis://127.0.0.1:7400 todo archive events.db

With tenants, the URL is redis://TENANT@HOST:PORT and the token is in HOTSHELF_TOKEN. It needs redis-py 8.
It is safe to kill at any moment. Run one process for each NAME, or each of them will get every event.
"""
import hashlib
import json
import logging
import os
import sqlite3
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

Event = dict[str, Any]  # {id, type, time, record}

# What a restart, a failover, a slow disk or full memory causes. LOADING is a ConnectionError.
TRANSIENT = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ReadOnlyError,
             exceptions.TryAgainError, exceptions.MasterDownError, exceptions.OutOfMemoryError)


class EventsLost(Exception):
    """The server dropped events before this consumer had acknowledged them."""


def register(client: Redis, topic: str, name: str) -> None:
    """Gives a new consumer a position. Without one it would get no GAP, and no metric would show its lag."""
    info = client.execute_command("EVENTS.INFO", topic)
    if name not in info["consumers"]:
        client.execute_command("EVENTS.ACK", topic, name, info["oldest"] - 1 if info["oldest"] else info["newest"])


def read(client: Redis, topic: str, name: str) -> list[Event]:
    """The events after the consumer's last ACK. BLOCK must be shorter than the client's socket timeout."""
    try:
        return list(client.execute_command("EVENTS.READ", topic, "AS", name, "COUNT", 100, "BLOCK", "1s"))
    except exceptions.ResponseError as error:
        if str(error).startswith("GAP "):
            raise EventsLost(str(error)) from error
        raise


def consume(client: Redis, topic: str, name: str, handle: Callable[[Event], None]) -> NoReturn:
    """Calls `handle` at least once for each event, in order. If `handle` raises, its batch is not acknowledged."""
    while True:
        try:
            register(client, topic, name)
            while True:
                events = read(client, topic, name)
                for event in events:
                    handle(event)
                if events:
                    client.execute_command("EVENTS.ACK", topic, name, events[-1]["id"])
        except exceptions.AuthenticationError:  # a ConnectionError too, but waiting will not cure it
            raise
        except TRANSIENT as error:
            logging.warning("trying again in a second: %r", error)
            time.sleep(1)


def person_of(record: dict[str, Any]) -> str | None:
    """The hash by which `user.erased` names whom a record is about."""
    name = record.get("user") or record.get("member")
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest() if name else None


def main(url: str, topic: str, name: str, path: str) -> None:
    # RESP3 gives maps as dicts. Names and data may hold any bytes, which surrogateescape preserves.
    client = Redis.from_url(url, password=os.environ.get("HOTSHELF_TOKEN"), protocol=3, decode_responses=True,
                            encoding_errors="surrogateescape", socket_connect_timeout=1, socket_timeout=5,
                            retry=Retry(NoBackoff(), 0))
    database = sqlite3.connect(path)
    database.executescript("""
        PRAGMA secure_delete = ON;
        CREATE TABLE IF NOT EXISTS events (topic, id, type, time, record, person, PRIMARY KEY (topic, id));
        CREATE INDEX IF NOT EXISTS by_person ON events (person)""")

    def store(event: Event) -> None:
        """Replace this with your own work. It must be durable when it returns, and harmless to repeat."""
        record = event["record"]
        with database:
            if event["type"] == "user.erased":
                database.execute("DELETE FROM events WHERE person = ? AND topic = ? AND id < ?",
                                 (record["sha256"], topic, event["id"]))
            else:
                database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", (
                    topic, event["id"], event["type"], event["time"], json.dumps(record), person_of(record)))

    try:
        consume(client, topic, name, store)
    except EventsLost as gap:
        # Skipping ahead would hide the loss, so a person has to decide.
        sys.exit(f"{gap}\nRepair {path}, or accept the loss. Then send EVENTS.ACK {topic} {name} ID, "
                 "where ID is one less than the oldest kept, and start again.")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
