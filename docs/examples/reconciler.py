"""Keeps the todos of the kind `fine` equal to the unpaid rows of a SQLite table. It needs redis-py 8.

    python3 reconciler.py redis://127.0.0.1:7400 billing.db bob --node login    # Bob has logged in
    python3 reconciler.py redis://127.0.0.1:7400 billing.db bob --force         # before turning Bob away
    python3 reconciler.py redis://127.0.0.1:7400 billing.db                     # everyone, from a timer

With tenants, the URL is redis://TENANT@HOST:PORT and the token is in HOTSHELF_TOKEN. It expects:

    TODO.DEFINE fine LEVEL blocking BLOCKS grab,withdraw RATE 500 NODES login,online,sweep QUIET 5m
    CREATE TABLE fines (user TEXT, number TEXT, due_ms INTEGER, amount INTEGER, paid INTEGER,
                        PRIMARY KEY (user, number))

It does not send that DEFINE itself, because each run would then undo an operator's SYNC off.
"""
import argparse
import json
import logging
import os
import sqlite3
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

KIND = "fine"
USERS_PER_SECOND = 100  # well below the kind's RATE, which a sweep shares with logins


class Todo(NamedTuple):
    ref: str
    due_ms: int | None  # None keeps the current deadline, or takes the kind's TTL
    data: str


def reconcile(client: Redis, kind: str, user: str, desired: Callable[[str], list[Todo]], node: str, force: bool) -> str:
    """Makes one user's open todos equal to `desired(user)`, and says what happened. It is safe to call again."""
    begun = client.execute_command("TODO.SYNC.BEGIN", user, kind, "NODE", node, *(["FORCE"] if force else []))
    if not begun["run"]:
        return f"not run: {begun['skipped']}"  # scene, node or quiet

    # Read the source only after taking the ticket: SYNC leaves alone whatever has changed since the ticket.
    # If the source fails, send nothing. An empty list would mark every open todo as done.
    todos = desired(user)
    words = [word for todo in todos for word in (todo.ref, "-" if todo.due_ms is None else todo.due_ms, todo.data)]
    try:
        counts = client.execute_command("TODO.SYNC", user, kind, begun["ticket"], len(todos), *words)
    except exceptions.ResponseError as error:
        if str(error).startswith("STALE "):
            return "superseded"  # a run that began later has been applied, so there is nothing to retry
        raise
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def unpaid_fines(billing: sqlite3.Connection, user: str) -> list[Todo]:
    """Replace this with your own source. It must return the user's whole list, or raise."""
    rows = billing.execute("SELECT number, due_ms, amount FROM fines WHERE user = ? AND NOT paid", (user,))
    return [Todo(number, due_ms, json.dumps({"amount": amount})) for number, due_ms, amount in rows]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("database", type=Path)
    parser.add_argument("users", nargs="*", default=[], help="by default, every user in the table")
    parser.add_argument("--node", default="sweep", help="what prompted this run, for the kind's NODES")
    parser.add_argument("--force", action="store_true", help="ignore RATE, NODES and QUIET")
    args = parser.parse_args()

    client = Redis.from_url(args.url, password=os.environ.get("HOTSHELF_TOKEN"), protocol=3, decode_responses=True,
                            socket_connect_timeout=1, socket_timeout=5, retry=Retry(NoBackoff(), 0))
    billing = sqlite3.connect(f"{args.database.absolute().as_uri()}?mode=ro", uri=True, timeout=30)
    # A sweep includes users who have paid everything, since their todos may still be open.
    users = args.users or [user for (user,) in billing.execute("SELECT DISTINCT user FROM fines ORDER BY user")]
    status = 0
    for user in users:
        try:
            print(f"{user}: {reconcile(client, KIND, user, partial(unpaid_fines, billing), args.node, args.force)}")
        except (exceptions.RedisError, sqlite3.Error) as error:
            logging.error("%s is left for the next run: %r", user, error)
            status = 1
        time.sleep(1 / USERS_PER_SECOND)
    return status


if __name__ == "__main__":
    sys.exit(main())
