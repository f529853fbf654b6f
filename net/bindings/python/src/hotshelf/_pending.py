"""What a read in a batch gives."""
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .errors import Error

T = TypeVar("T")


class Pending(Generic[T]):
    """A reply that is there once its batch has run."""
    __slots__ = ("_decode", "_reply")
    _reply: Any

    def __init__(self, decode: Callable[[Any], T]) -> None:
        self._decode = decode

    def result(self) -> T:
        """Returns the reply, or raises this read's own error."""
        if not hasattr(self, "_reply"):
            raise RuntimeError("this read's batch has not run")
        if isinstance(self._reply, Error):
            raise self._reply
        return self._decode(self._reply)

    def __bool__(self) -> bool:
        raise TypeError("call result() for the reply")
