"""Python's values as the words of a command."""
import operator
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, SupportsIndex, TypeVar

Text = str | bytes
Number = int | float | Decimal | str
Time = int | datetime | str
Duration = int | timedelta | str
Word = str | bytes | int | float | Decimal | datetime | timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
DIGITS_MAX = 19  # of a fixed-point number, which may have no exponent

T = TypeVar("T")


def plain_word(value: object) -> str | bytes | int:
    """The extension calls this for whatever is not one of those three already."""
    if isinstance(value, float | Decimal):
        number = value if isinstance(value, Decimal) else Decimal(float.__repr__(value))
        return format(number, "f") if abs(number.adjusted()) <= DIGITS_MAX else str(number)
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError("a datetime must have a time zone")
        return (value - EPOCH) // MILLISECOND
    if isinstance(value, timedelta):
        return f"{value // MILLISECOND}ms"
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, SupportsIndex) and not isinstance(value, bool):
        return operator.index(value)
    raise TypeError(f"a word cannot be of type {type(value).__name__}")


def to_bytes(text: Text) -> bytes:
    """The very bytes that a reply's str was made from."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected str or bytes, not {type(text).__name__}")
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def items(values: Iterable[T]) -> list[T]:
    """A name by itself would otherwise be taken for a list of letters."""
    if isinstance(values, str | bytes | bytearray):
        raise TypeError(f"expected a list, not {type(values).__name__}")
    return list(values)


def fields(values: Iterable[Any], width: int) -> list[Any]:
    listed = items(values)
    if len(listed) != width:
        raise ValueError(f"expected {width} values, not {len(listed)}")
    return listed


def with_commas(names: Iterable[Text]) -> bytes:
    listed = [to_bytes(name) for name in items(names)]
    if any(b"," in name for name in listed):
        raise ValueError("a name in this list cannot contain a comma")
    return b",".join(listed)
