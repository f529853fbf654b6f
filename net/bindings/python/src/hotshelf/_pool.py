"""The handles behind a client: one for each call that is under way."""
import contextlib
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from ._native import Handle


class Pool:
    """It takes no lock, which a fork or a signal's handler could find held. Each step on its lists is atomic.

    The handles take turns, since one that stayed idle would keep a dead server's memory mapped.
    """

    def __init__(self, first: Handle) -> None:
        self._first = first
        self._idle = deque([first])
        self._all = {first}
        self._is_closed = False

    def make(self) -> Handle:
        """A further handle, which closes with the pool."""
        handle = self._first.clone()
        self._all.add(handle)
        if self._is_closed:
            handle.close()
        return handle

    def discard(self, handle: Handle) -> None:
        handle.close()
        self._all.discard(handle)

    def _take(self) -> Handle:
        with contextlib.suppress(IndexError):
            return self._idle.popleft()
        return self.make()

    @contextlib.contextmanager
    def lend(self) -> Iterator[Handle]:
        handle = self._take()
        try:
            yield handle
        finally:
            self._idle.append(handle)

    def call(self, words: Sequence[object]) -> Any:
        """Without lend(), which takes longer than an attached read."""
        try:
            handle = self._idle.popleft()
        except IndexError:
            handle = None
        handle = handle or self.make()
        try:
            return handle.call(words)
        finally:
            self._idle.append(handle)

    def close(self) -> None:
        self._is_closed = True
        for handle in self._all.copy():
            handle.close()
