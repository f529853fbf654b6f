"""The client, and its sessions."""
import functools
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Self, TypeVar

from . import _loops
from ._batch import Batch
from ._generated.commands import Commands
from ._loops import ConsumedEvent, Desired, Reconciled
from ._native import Handle
from ._pool import Pool
from ._words import Text, Word, items, to_bytes

# What these do lasts beyond one call, and a client's next call may use another connection.
SESSION_COMMANDS = frozenset(b"""MULTI EXEC DISCARD WATCH UNWATCH WAIT AUTH HELLO QUIT MAXSTALENESS READONLY READWRITE
    SUBSCRIBE PSUBSCRIBE UNSUBSCRIBE PUNSUBSCRIBE SHARD.FORWARD""".split())

User = TypeVar("User", bound=Text)


class Session:
    """A connection of its own, for transactions and WAIT. It takes one call at a time."""

    def __init__(self, pool: Pool) -> None:
        self._handle = pool.make()
        self._discard = weakref.finalize(self, pool.discard, self._handle)
        self._discard.atexit = False

    def call(self, command: Text, *words: Word) -> Any:
        """As Client.call(). In the reply of EXEC, a refusal is an exception that is not raised."""
        return self._handle.call((command, *words))

    def close(self) -> None:
        self._discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client(Commands):
    """Made by attach() or connect(). Any number of threads may use it at once."""

    def __init__(self, handle: Handle) -> None:
        self._pool = Pool(handle)
        self._call = self._pool.call

    def call(self, command: Text, *words: Word) -> Any:
        """Sends any command. A reply is made of dict, list, str, int, float, Decimal and None."""
        if to_bytes(command).upper() in SESSION_COMMANDS:
            raise ValueError(f"{command!r} is about one connection, so send it in a session()")
        return self._call((command, *words))

    def read_many(self, reads: Iterable[Sequence[Word]]) -> list[Any]:
        """Runs up to 10,000 reads, each given as its words. One that fails has its exception in place of a reply."""
        commands = tuple(reads)
        with self._pool.lend() as handle:
            return handle.read_many(commands)

    def batch(self) -> Batch:
        """The same, with typed methods."""
        return Batch(self.read_many)

    def session(self) -> Session:
        return Session(self._pool)

    def reconcile(self, user: User, kind: Text, source: Callable[[User], Iterable[Desired]], *,
                  node: Text | None = None, force: bool = False) -> Reconciled:
        """Unless a filter stops the run, makes the user's open todos of that kind those that `source(user)` gives.

        If the source raises an exception, no todo changes.
        """
        return _loops.reconcile(self, user, kind, functools.partial(source, user), node, force)

    def reconcile_each(self, users: Iterable[User], kind: Text, source: Callable[[User], Iterable[Desired]], *,
                       node: Text | None = None, force: bool = False) -> dict[User, Reconciled]:
        """Reconciles the users in turn."""
        return {user: self.reconcile(user, kind, source, node=node, force=force) for user in items(users)}

    def consume(self, topic: Literal["todo", "coupon", "board", "change"], consumer: Text,
                handler: Callable[[ConsumedEvent], object], *, idle: float | None = None,
                stop: threading.Event | None = None) -> None:
        """Passes a topic's events to `handler` in order, and acknowledges those for which it has returned.

        It starts after the consumer's last acknowledged event. It returns once `stop` is set, or no event has come for
        `idle` seconds. An exception from the handler ends it too, and that event is the first of the next run.
        """
        with self._pool.lend() as handle:
            _loops.consume(handle, topic, consumer, handler, idle, stop or threading.Event())

    def shards(self) -> list[str]:
        """The names of the cluster's shards, if it has any."""
        with self._pool.lend() as handle:
            return handle.shards()

    def shard(self, name: str) -> "Client":
        """A new client of that shard's leader, for the commands that are about one node."""
        with self._pool.lend() as handle:
            handle.shards()  # it connects only to those that it has listed
            return Client(handle.connect_shard(name))

    def close(self) -> None:
        """A call that is under way still gets its reply. A consumer, and every later call, raises Closed."""
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
