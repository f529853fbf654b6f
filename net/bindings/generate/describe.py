"""Makes the model from the command table and replies.toml."""
import json
import subprocess
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

from .model import (Argument, Field, ListOf, MapOf, Method, Model, Nullable, Record, Refusal, Repeat, Scalar, Struct,
                    Type, camel_case)

Table = dict[str, Any]

SCALARS: dict[str, Scalar] = {
    "flag": "bool", "name": "text", "text": "text", "identifier": "text", "identifiers": "text", "choice": "text",
    "integer": "int", "time": "time", "duration": "duration", "decimal": "decimal", "real": "real", "any": "any",
}
REPEATS = {"list": Repeat.REST, "counted": Repeat.COUNTED, "clause": Repeat.KEYWORD_EACH, "identifiers": Repeat.COMMAS}


class DescriptionError(Exception):
    """The description does not fit the command table."""


def read_table(program: Path) -> Table:
    printed = subprocess.run([program, "help", "--json"], stdout=subprocess.PIPE, check=True).stdout
    return cast(Table, json.loads(printed))


def read_description() -> Table:
    return tomllib.loads(Path(__file__).with_name("replies.toml").read_text())


def parse_type(text: str, records: dict[str, Record]) -> Type:
    if text.endswith("?"):
        return Nullable(parse_type(text[:-1], records))
    if text[:1] + text[-1:] in ("[]", "{}"):
        return (ListOf if text[0] == "[" else MapOf)(parse_type(text[1:-1], records))
    if text in records:
        return records[text]
    if text not in get_args(Scalar):
        raise DescriptionError(f"{text!r} is no type, or is a record that comes later")
    return cast(Scalar, text)


def make_records(described: Table) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for name, entry in described.items():
        inherited = records[entry["extends"]].fields if "extends" in entry else ()
        own = tuple(Field(field, parse_type(text, records)) for field, text in entry["fields"].items())
        records[name] = Record(name, entry["help"], inherited + own, entry.get("is_list", False))
    return records


class Arguments:
    """Turns the table's parameters into arguments, and gathers their structs."""

    def __init__(self, description: Table) -> None:
        self.names: dict[str, str] = description["names"]
        self.struct_names: dict[str, str] = description["structs"]
        self.structs: dict[str, Struct] = {}

    def name_of(self, param: Table) -> str:
        word: str = param.get("keyword") or param["name"] + "..." * (param["type"] == "list")
        name = self.names.get(word, word.lower())
        if not name.isidentifier():
            raise DescriptionError(f"the argument {word!r} needs an entry in [names]")
        return name

    def struct_of(self, name: str, fields: list[Argument]) -> Struct:
        if name not in self.struct_names:
            raise DescriptionError(f"the argument {name!r} has several values, and needs an entry in [structs]")
        struct = Struct(self.struct_names[name], tuple(fields))
        known = struct if struct.name == "map" else self.structs.setdefault(struct.name, struct)
        if [(each.name, each.type) for each in known.fields] != [(each.name, each.type) for each in fields]:
            raise DescriptionError(f"two arguments named {name!r} have different values")
        return known

    def make_value(self, param: Table) -> Argument:
        """The parameter without its columns, or those that follow it."""
        is_data = param["type"] == "text" and param["name"] in ("bytes", "data")
        return Argument(
            self.name_of(param), param.get("keyword"), "bytes" if is_data else SCALARS.get(param["type"], "any"),
            REPEATS.get(param["type"], Repeat.ONCE), param.get("required", False), tuple(param.get("choices", ())),
            param.get("or_word"), param.get("help", ""), param.get("if_omitted"))

    def make(self, param: Table, followers: list[Table]) -> Argument:
        argument = self.make_value(param)
        if not param.get("columns") and not followers:
            return argument
        values = [*(param.get("columns") or [param]), *(each for each in followers if "keyword" not in each)]
        fields = [self.make_value(each | {"keyword": None, "required": True}) for each in values]
        fields += [replace(self.make(each, []), repeat=Repeat.ONCE) for each in followers if "keyword" in each]
        if len(fields) == 1:
            return replace(argument, type=fields[0].type)
        struct = self.struct_of(argument.name, fields)
        return replace(argument, type=struct, repeat=Repeat.MAP if struct.name == "map" else argument.repeat)

    def make_all(self, params: list[Table]) -> list[Argument]:
        groups: list[list[Table]] = []
        for param in params:
            if param.get("follows"):
                groups[-1].append(param)
            else:
                groups.append([param])
        arguments = [self.make(first, followers) for first, *followers in groups]
        if [(each.name, each.keyword) for each in arguments[-2:-1]] == [("count", None)]:
            if arguments[-1].repeat is Repeat.REST:
                arguments[-2:] = [replace(arguments[-1], repeat=Repeat.COUNTED, required=True, default=None)]
        return arguments


def make_method(command: Table, entry: Table, arguments: Arguments, records: dict[str, Record]) -> Method:
    params = [param for param in command["params"] if "syntax" not in param]
    if (len(params) < len(command["params"])) != ("rest" in entry):
        raise DescriptionError("it needs `rest` if, and only if, the table has the grammar of its list as text")
    made = arguments.make_all(params + entry.get("rest", []))
    hidden = {*entry.get("without", ()), *entry.get("always", ())}
    if unknown := hidden - {argument.name for argument in made}:
        raise DescriptionError(f"it has no argument {min(unknown)!r}")
    return Method(
        command["name"].lower().replace(".", "_"), command["name"], command["group"], command["read"], command["help"],
        command["example"], tuple(argument for argument in made if argument.name not in hidden),
        tuple(name.upper() for name in entry.get("always", ())), parse_type(entry["reply"], records))


def check_entries(commands: list[str], entries: list[str]) -> None:
    counts = Counter(entries)
    problems = [f"{name} is neither in [replies] nor in [left_out]" for name in commands if name not in counts]
    problems += [f"{name} is no command" for name in counts if name not in commands]
    problems += [f"{name} has two entries" for name, count in counts.items() if count > 1]
    if problems:
        raise DescriptionError("; ".join(problems))


def make_model(table: Table, description: Table) -> Model:
    replies = description["replies"]
    left_out = [(name, reason) for reason, names in description["left_out"].items() for name in names]
    check_entries([command["name"] for command in table["commands"]], [*replies, *(name for name, _ in left_out)])
    records = make_records(description["records"])
    arguments = Arguments(description)
    methods = []
    for command in table["commands"]:
        if entry := replies.get(command["name"]):
            try:
                methods.append(make_method(command, {"reply": entry} if isinstance(entry, str) else entry, arguments,
                                           records))
            except DescriptionError as error:
                raise DescriptionError(f"{command['name']}: {error}") from None
    refusals = tuple(Refusal(camel_case(word), word, status) for status, word in enumerate(table["refusals"], 1))
    return Model(tuple(methods), tuple(records.values()), tuple(arguments.structs.values()), refusals, dict(left_out))
