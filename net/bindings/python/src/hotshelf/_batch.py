"""Many typed reads in one call."""
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ._generated.reads import Reads
from ._pending import Pending
from ._words import Word

T = TypeVar("T")


class Batch(Reads):
    """Gathers reads, and runs them at the end of a `with` block or in run(). It is for one thread."""

    def __init__(self, read_many: Callable[[Iterable[Sequence[Word]]], list[Any]]) -> None:
        self._read_many = read_many
        self._reads: list[tuple[Sequence[Word], Pending[Any]]] = []

    def _add(self, words: Sequence[Word], decode: Callable[[Any], T]) -> Pending[T]:
        pending = Pending(decode)
        self._reads.append((words, pending))
        return pending

    def run(self) -> None:
        """Runs the reads that have been gathered since the last run."""
        reads, self._reads = self._reads, []
        for (_, pending), reply in zip(reads, self._read_many(words for words, _ in reads)):
            pending._reply = reply

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.run()
