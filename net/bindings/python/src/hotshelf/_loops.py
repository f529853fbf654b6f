"""Reconciling todos, and consuming events."""
import inspect
import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ._generated.commands import Commands
from ._generated.records import Event, SyncCounts
from ._generated.refusals import Stale
from ._native import Handle
from ._words import Text, Time, to_bytes

KEEP = "-"  # in TODO.SYNC, the current value
RESUME = -1  # HOTSHELF_RESUME
WAIT_MS = 200  # the longest that an idle consumer goes without seeing a signal, a stop or a close


@dataclass(slots=True)
class Desired:
    """A todo that should be open. With None, it keeps its deadline or its data."""
    ref: Text
    due: Time | None = None
    data: Text | None = None


@dataclass(slots=True)
class Reconciled(SyncCounts):
    """`stopped_by` is the filter that stopped the run, or "stale" if one that began later has been applied."""
    stopped_by: str | None = None


@dataclass(slots=True)
class ConsumedEvent(Event):
    """Among shards, an id is that of one `shard`."""
    shard: str | None = None


def words_of(todo: Desired) -> tuple[Text, Time, Text]:
    if todo.data is not None and to_bytes(todo.data) == KEEP.encode():
        raise ValueError("the data '-' would mean no change")
    return todo.ref, KEEP if todo.due is None else todo.due, KEEP if todo.data is None else todo.data


def reconcile(client: Commands, user: Text, kind: Text, source: Callable[[], Iterable[Desired]], node: Text | None,
              force: bool) -> Reconciled:
    run = client.todo_sync_begin(user, kind, node=node, force=force)
    if run.ticket is None:
        return Reconciled(0, 0, 0, 0, run.skipped)
    todos = [words_of(todo) for todo in source()]
    try:
        counts = client.todo_sync(user, kind, run.ticket, todos)
    except Stale:
        return Reconciled(0, 0, 0, 0, "stale")
    return Reconciled(counts.added, counts.updated, counts.done, counts.skipped)


def consume(handle: Handle, topic: str, consumer: Text, handler: Callable[[ConsumedEvent], object],
            idle: float | None, stop: threading.Event) -> None:
    def hand_over(event: dict[str, Any]) -> bool:
        result = handler(ConsumedEvent(event["id"], event["type"], event["time"], event["record"], event.get("shard")))
        if inspect.iscoroutine(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
            raise TypeError("the handler has not run, since it is an async function or a generator")
        return stop.is_set()

    name, position = to_bytes(consumer), RESUME
    idle = math.inf if idle is None else idle
    if not idle >= 0:
        raise ValueError("idle must be 0 or more seconds")
    idle_since = time.monotonic()
    while not stop.is_set():
        wait_ms = math.ceil(min(WAIT_MS, idle * 1000))
        before, position = position, handle.follow(topic, name, position, wait_ms, hand_over)
        if position != before:
            idle_since = time.monotonic() - wait_ms / 1000
        if time.monotonic() - idle_since >= idle:
            return
