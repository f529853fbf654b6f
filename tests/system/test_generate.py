"""net/bindings/generate: its description fits the command table and a real server's replies."""
import shlex
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from servers import PROGRAM

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT))
from net.bindings.generate.describe import DescriptionError, make_model, read_description, read_table  # noqa: E402
from net.bindings.generate.model import ListOf, MapOf, Nullable, Record  # noqa: E402

CLASSES = {"int": int, "time": int, "duration": int, "text": str, "bytes": str, "decimal": Decimal, "real": float,
           "any": object}

# After the table's examples. These fill the fields that the examples leave null, and empty those that they fill.
SCRIPT = """
TODO.DEFINE bare
TODO.DEFINE full LEVEL blocking RATE 5 NODES login QUIET 1s SETTLE 1s
TODO.ADD ann full 1 START 2030-01-01T00:00:00Z DATA x
TODO.SYNC.BEGIN ann full
TODO.KINDS
BOARD.DEFINE fastest ORDER asc METRIC lap min METRIC laps sum WINDOW 1m 1s SCORE lap
BOARD.RECORD fastest ann SEQ timer 1 METRICS laps 1
BOARD.TOP fastest 5 WITHMETRICS
BOARD.RANK fastest ann
BOARD.HISTORY fastest ann
BOARD.LIST
BOARD.FREEZE fastest 1
BOARD.PERIODS fastest
TODO.EXPLAIN ann
ZADD set 1 a 2.5 b
ZRANGE set 0 -1
ZMSCORE set a c
ZRANK set c
ZREVRANK set c
ZSCORE set c
COUPON.DEFINE full STOCK 1 AMOUNT 5 MINSPEND 9 DATA x PERDAY 1 DAYSTOCK 1 START 1 END 2040-01-01T00:00:00Z STACK s
COUPON.DEFINE bare STOCK 1 AMOUNT 5
COUPON.SCOPE full STORES ALL
COUPON.GIVE full USERS ann bob
COUPON.CLAIM bare ann
COUPON.PAGE north ann
COUPON.WALLET ann STATE all
COUPON.PRICE ann north LINES nails 1
COUPON.LIST
EVENTS.INFO board
SOURCE.REJECT feed 1 0 7 unreadable
SOURCE.REJECT feed 2 0 7 unreadable KEY k VALUE v TIME 5 PART 0 9 MARK 1
SOURCE.INFO feed
SOURCE.LETTERS feed
COUPON.DEFINE unclaimed STOCK 1 AMOUNT 5
COUPON.DROP unclaimed
"""


@pytest.fixture
def table():
    return read_table(PROGRAM)


def check(value, described, seen):
    """Adds each record to `seen` with each field that was there."""
    match described:
        case Nullable(of):
            if value is not None:
                check(value, of, seen)
        case ListOf(of) | MapOf(of):
            assert isinstance(value, list if isinstance(described, ListOf) else dict)
            for item in value if isinstance(value, list) else value.values():
                check(item, of, seen)
        case Record(name, _, fields, is_list):
            names = [field.name for field in fields]
            assert isinstance(value, list if is_list else dict), name
            given = dict(zip(names, value)) if is_list else value
            assert len(given) == len(value) and set(given) <= set(names), name
            for field in fields:
                check(given.get(field.name), field.type, seen)
            seen.update((name, key) for key in given)
        case "ok" | "bool":
            assert value in (["OK"] if described == "ok" else [0, 1])
        case _:
            assert isinstance(value, CLASSES[described])


def test_the_generated_files_are_current():
    subprocess.run([sys.executable, "-B", "-m", "net.bindings.generate", "--check", PROGRAM], cwd=ROOT, check=True)


def test_a_server_replies_as_described(start, table):
    model = make_model(table, read_description())
    methods = {method.command: method for method in model.methods}
    call = start("--clock", "manual").binary()
    examples = [method.example for method in model.methods]
    drops = [line for line in examples if line.split()[0] in ("TODO.DROP", "BOARD.DROP", "SOURCE.DROP")]
    answered, seen = set(), set()
    for line in [*(line for line in examples if line not in drops), *SCRIPT.strip().splitlines(), *drops]:
        name, *words = shlex.split(line)
        if name not in methods:
            assert isinstance(call(name, *words), int)
            continue
        hidden = {"WITHSCORE", *methods[name].always}
        if name == "TODO.SYNC":
            words[2] = call("TODO.SYNC.BEGIN", *words[:2])["ticket"]
        reply = call(name, *(word for word in words if word not in hidden), *methods[name].always)
        print(line, reply)
        if not hasattr(reply, "word"):
            check(reply, methods[name].reply, seen)
            answered.add(name)
    assert answered == set(methods)
    described = {(record.name, field.name) for record in model.records for field in record.fields}
    assert {record for record, _ in described - seen} == {"TenantConsumers"}, "which only tenants have"


@pytest.mark.parametrize("change, problem", [
    (lambda table, _: table["commands"].append({"name": "TODO.NEW"}), "TODO.NEW is neither in"),
    (lambda table, _: table["commands"].pop(0), "CLOCK.SET is no command"),
    (lambda _, description: description["replies"].update(PING="text"), "PING has two entries"),
    (lambda _, description: description["replies"].update(ZCARD="[Nothing]"), "ZCARD: 'Nothing' is no type"),
    (lambda _, description: description["replies"].update(EXPIRE="bool"), "EXPIRE: it needs `rest`"),
    (lambda _, description: description["replies"]["ZADD"].update(without=["x"]), "ZADD: it has no argument 'x'"),
    (lambda _, description: description["structs"].pop("seq"), "BOARD.RECORD: the argument 'seq' has several"),
])
def test_a_description_that_does_not_fit_the_table_is_refused(table, change, problem):
    description = read_description()
    change(table, description)
    with pytest.raises(DescriptionError, match=problem):
        make_model(table, description)
