"""The typed calls, in terms of no one language. Names are in snake_case, and those of types in CamelCase."""
from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Literal

Scalar = Literal["ok", "int", "bool", "time", "duration", "text", "bytes", "decimal", "real", "any"]


@dataclass(frozen=True)
class Nullable:
    """It may be null. As a record's field, it may also be absent."""
    of: Type


@dataclass(frozen=True)
class ListOf:
    of: Type


@dataclass(frozen=True)
class MapOf:
    """Its keys are text."""
    of: Type


@dataclass(frozen=True)
class Field:
    name: str
    type: Type


@dataclass(frozen=True)
class Record:
    """A reply that is a map by its fields' names, or a list in their order. A later server may add fields."""
    name: str
    help: str
    fields: tuple[Field, ...]
    is_list: bool


Type = Scalar | Nullable | ListOf | MapOf | Record


class Repeat(Enum):
    """How an argument's values are sent, after its keyword if it has one."""
    ONCE = "value"
    REST = "value value..."
    COUNTED = "count value value..."
    COMMAS = "value,value..."  # as one word
    KEYWORD_EACH = "value KEYWORD value..."
    MAP = "key value key value..."  # its type is a Struct of a key and a value


@dataclass(frozen=True)
class Struct:
    """An argument of several values, which is sent as its fields are."""
    name: str
    fields: tuple[Argument, ...]


@dataclass(frozen=True)
class Argument:
    """A `bool` is a flag, which is sent as its keyword alone. An `any` is text or a number, such as a range's end."""
    name: str
    keyword: str | None
    type: Scalar | Struct
    repeat: Repeat
    required: bool
    choices: tuple[str, ...]  # the only values of a `text`, if there are any
    or_word: str | None  # a word, such as ALL or -, that may stand for the value or the whole list
    help: str
    default: str | None  # in words


@dataclass(frozen=True)
class Method:
    """It sends `command`, then its arguments in order, and then the words in `always`."""
    name: str
    command: str
    group: str
    is_read: bool
    help: str
    example: str
    arguments: tuple[Argument, ...]
    always: tuple[str, ...]
    reply: Type


@dataclass(frozen=True)
class Refusal:
    name: str  # such as NotFound
    word: str  # such as NOT_FOUND
    status: int  # its hotshelf_status


@dataclass(frozen=True)
class Model:
    """A record or a struct comes after those that it uses. `structs` leaves out those of a Repeat.MAP."""
    methods: tuple[Method, ...]
    records: tuple[Record, ...]
    structs: tuple[Struct, ...]
    refusals: tuple[Refusal, ...]
    left_out: dict[str, str]  # the reason, by command


def camel_case(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))
