"""Map files, by `hotshelf kafka in --dry-run`."""
import json
import re
from decimal import Decimal

import pytest
from change_records import base64_of, canal, debezium
from servers import PROJECT, hotshelf


@pytest.fixture
def dry_run(directory):
    def run(rules, *messages, flags=()):
        (directory / "map").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        lines = "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in messages)
        return hotshelf("kafka", "in", "--map", directory / "map", "--dry-run", *flags, input=lines)
    return run


def lines_of(result, status=0):
    assert (result.returncode, result.stderr) == (status, "")
    return result.stdout.splitlines()


def test_every_line_whose_condition_holds_runs(dry_run):
    rules = """
        # Orders
        when /type = delivered: BOARD.RECORD today {/courier/id} GROUP {/city} AT {/time} METRICS orders 1
        when /type = fined and /fine != null: TODO.ADD {/courier/id} fine {/fine}
        ZINCRBY seen 1 {/city}
    """
    order = {"courier": {"id": 7}, "city": "north", "time": 1800000000000}
    assert lines_of(dry_run(rules, order | {"type": "delivered"}, order | {"type": "fined", "fine": "F1"},
                            order | {"type": "fined"})) == [
        "BOARD.RECORD today 7 GROUP north AT 1800000000000 METRICS orders 1", "ZINCRBY seen 1 north",
        "TODO.ADD 7 fine F1", "ZINCRBY seen 1 north", "ZINCRBY seen 1 north"]


@pytest.mark.parametrize("condition, holding, failing", [
    ("/a = 1", ["1", '"1"', "true"], ["2", "null", '" 1"']),
    ("/a = true", ["true", '"true"'], ["false", "1"]),
    ("/a = null", ["null"], ['"null"', "0", '""']),
    ('/a = "null"', ['"null"'], ["null"]),
    ("/b = null", ["1"], []),
    ("/b != x", ["1"], []),
    ("/a exists", ["null", "0"], []),
    ("/a/b exists", ['{"b": null}'], ["{}", "null", "[1]"]),
    ('/a = "out: for delivery"', ['"out: for delivery"'], ['"out"']),
    ("/a = 12:30", ['"12:30"'], ['"12"']),
    ('{/a/x y/1/~1~0} = ""', ['{"x y": [0, {"/~": ""}]}'], ['{"x y": [0]}']),
    ("key = k and topic = orders and offset != 99", ["0"], []),
])
def test_conditions(dry_run, condition, holding, failing):
    result = dry_run(f"when {condition}: DEL z", *(f'{{"a": {value}}}' for value in holding + failing),
                     flags=("--key", "k", "--topic", "orders"))
    assert lines_of(result) == ["DEL z"] * len(holding) + ["# no command"] * len(failing)


@pytest.mark.parametrize("field, value, word", [
    ("{/a}", "12345678901234567890", "12345678901234567890"),
    ("{/a}", "9223372036854775807", "9223372036854775807"),
    ("{/a}", "0.10", "0.10"),
    ("{/a}", "1.25E7", "12500000"),
    ("{/a}", "-5e-4", "-0.0005"),
    ("{/a}", "false", "0"),
    ("{/a}", '{"b": [1]}', r'"{\"b\":[1]}"'),
    ("city:{/a}:{/a}", '"x"', "city:x:x"),
    (r'"a \"b\" \{{/a}\}"', "1", r'"a \"b\" {1}"'),
    ("{key/id}", "0", "5"),
    ("{partition}-{offset}", "0", "0-0"),
    ("{seconds:/a}", "1800000000.1239", "1800000000123"),
    ("{seconds:/a}", '"1800000000"', "1800000000000"),
    ("{micros:/a}", "1800000000123999", "1800000000123"),
    ("{nanos:/a}", '"2027-01-15T08:00:00.5Z"', "1800000000500"),
    ("{zone=Asia/Shanghai:/a}", '"2027-01-15 16:00:00"', "1800000000000"),
    ("{decimal=2:/a}", "12.5", "12.5"),
])
def test_what_a_field_becomes(dry_run, field, value, word):
    result = dry_run(f"ZREM z {field}", f'{{"a": {value}}}', flags=("--key", '{"id": 5}'))
    assert lines_of(result) == [f"ZREM z {word}"]


def test_decimals_in_base64_are_exact(dry_run, rng):
    numbers = [0, -1, 127, 128, -128, -129, 55000, *(rng.randrange(-10**digits, 10**digits) for digits in range(1, 27))]
    words = lines_of(dry_run("ZREM z {decimal=3:/a}", *({"a": base64_of(units)} for units in numbers)))
    assert words == [f"ZREM z {Decimal(units).scaleb(-3).normalize():f}" for units in numbers]


def test_a_messages_text_is_one_argument_whatever_it_holds(dry_run):
    for text in "a b", "x\r\nFLUSHALL", '" REOPEN "', "{/a}", "", "\0", "REOPEN":
        [line] = lines_of(dry_run("TODO.ADD ann fine F1 DATA {/a}", {"a": text}))
        word = line.removeprefix("TODO.ADD ann fine F1 DATA ")
        assert (json.loads(word) if word.startswith('"') else word) == text


@pytest.mark.parametrize("rules, message, reason", [
    ("ZREM z {/a}", "{}", "line 1: {/a} is missing"),
    ("\nZREM z {/a}", '{"a": null}', "line 2: {/a} is null"),
    ("ZREM z {key}", "{}", "{key} is null"),
    ("ZREM z {/a}", '{"a": 123456789012345678901}', "fits in 64 bits"),
    ("ZREM z {/a}", '{"a": NaN}', "not a finite number"),
    ("when /a = 1: DEL z", '{"a": -Infinity}', "not a finite number"),
    ("format canal\nDEL z", json.dumps(canal("INSERT", 0, [{}]) | {"pkNames": [""] * 33}), "pkNames"),
    ("ZREM z {/a}", '{"a": 1', "not JSON"),
    ("ZREM z {/a}", '{"a": 1} x', "not JSON"),
    ("ZREM z {/a}", '{"a": 1, "a": 2}', "given twice"),
    ("ZREM z {/a}", r'{"a": "\ud800"}', "surrogate"),
    ("ZREM z {decimal=2:/a}", '{"a": "12.5"}', "not a decimal in base64"),
    ("ZREM z {seconds:/a}", '{"a": "2027-01-15 16:00:00"}', "not a number or a time"),
    ("ZADD z {/a} {/a} 1 m", '{"a": "nx"}', "'nx' would be an option of ZADD"),
    ("ZINCRBY z {/a} m", '{"a": "many"}', "not a valid float"),
    ("ZREM z " + "{/a}" * 9, json.dumps({"a": "x" * 400000}), "a message may become"),
    ("ZREM z m", json.dumps(debezium("c", 1)), "`format debezium`"),
    ("ZREM z m", json.dumps(canal("INSERT", 0, [{}])), "`format canal`"),
    ("format canal\nZREM z m", "{}", "no change record of Canal"),
], ids=lambda text: text[:30])
def test_a_message_that_cannot_apply_gets_its_reason(dry_run, rules, message, reason):
    last = lines_of(dry_run(rules, message), status=1)[-1]
    assert last.startswith("# a dead letter: ") and reason in last


@pytest.mark.parametrize("line, cause", [
    ("{/command} z m", "a command's name cannot be a field"),
    ("Z{/command} z m", "a command's name cannot be a field"),
    ("TODO.ADD ann fine F1 {/option}", "no option that may come from a field"),
    ("BOARD.RECORD b m {/option} x METRICS a 1", "no option that may come from a field"),
    ("ZUNIONSTORE out 1 z {/option} MAX", "where it could be a keyword"),
    ("COUPON.SCOPE c STORES {/all}", "where it could be a keyword"),
    ("ZUNIONSTORE out {/n} z WEIGHTS 2", "a count of keys"),
    ("ZREM z\u00a0a", "no-break space"),
    ("BOARD.RECROD b m METRICS a 1", "BOARD.RECORD"),
    ("BOARD.RECORD b {/m} METRICS a", "missing"),
    ("BOARD.RECORD b {/m} AT noon METRICS a 1", "AT must be"),
    ("BOARD.TOP b 1", "no write"),
    ("SOURCE.DROP s", "no write"),
    ("ZREM z {a}", "begins with /"),
    ("ZREM z {}", "begins with /"),
    ("ZREM z {/a", "has no }"),
    ("ZREM z /a}", "has no {"),
    ("ZREM z {/a~}", "~0"),
    ('ZREM z "a', "not closed"),
    ("ZREM z a # why", "a line of its own"),
    ("ZREM z {hours:/a}", "none of the conversions"),
    ("ZREM z {zone=Mars/Olympus:/a}", "no time zone"),
    ("when /a = 1 DEL z", "ends with a colon"),
    ("when /a=1: DEL z", "=, != or exists"),
    ("when /a == 1: DEL z", "=, != or exists"),
    ("when /a = : DEL z", "a value must follow"),
    ("when /a = {/b}: DEL z", "fixed text"),
    ("when /a = 'x': DEL z", "straight double quotes"),
    ("when /a = \u201cx\u201d: DEL z", "straight double quotes"),
    ("when /a = 1:", "a command must follow"),
    ("when tombstone: DEL z", "act on the deletion"),
    ("format json", "given twice"),
])
def test_a_mistake_is_refused_at_the_start_with_its_line(dry_run, line, cause):
    result = dry_run(f"format canal\nDEL z\n{line}\nDEL z\n", "{}")
    assert (result.returncode, result.stdout) == (2, "") and "map: line 3: " in result.stderr and cause in result.stderr


def test_a_map_as_people_save_it_is_the_same_map(dry_run):
    rules = "# title\n\nformat json\nwhen /a = 1 and /b exists: ZREM z {/a}\n"
    for saved in (rules.replace("\n", "\r\n"), rules.replace("\n", "\r"), "\ufeff" + rules, rules.rstrip(),
                  rules.replace(" ", " \t"), rules.replace("\n", " \n\n"), rules.replace("exists:", "exists :"),
                  re.sub("format|json|when|and|exists", lambda word: word[0].upper(), rules)):
        assert lines_of(dry_run(saved, {"a": 1, "b": 2})) == ["ZREM z 1"]
    for saved, cause in (rules.encode("utf-16"), "not UTF-8"), ("# nothing\n", "no command"), ("#" * 2**21, "1024 KiB"):
        result = dry_run(saved)
        assert result.returncode == 2 and cause in result.stderr


def test_a_tombstone_runs_only_the_lines_that_ask_for_one(dry_run):
    rules = "when tombstone and key != x: ZREM z {key}\nZADD z {/score} {key}"
    assert lines_of(dry_run(rules, {"score": 1}, "null", flags=("--key", "ann"))) == ["ZADD z 1 ann", "ZREM z ann"]


def test_debeziums_envelope_and_schema_are_seen_through(dry_run):
    columns = [{"field": "fee", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
               {"field": "tip", "name": "io.debezium.data.VariableScaleDecimal"},
               {"field": "at", "name": "io.debezium.time.MicroTimestamp"}]
    row = {"fee": base64_of(1250), "tip": {"scale": 1, "value": base64_of(-5)}, "at": 1800000000123456}
    record = {"schema": {"fields": [{"field": "after", "fields": columns}]}, "payload": debezium("c", 1, after=row)}
    rules = "format debezium\nZREM {key/id} {/after/fee} {decimal=2:/after/fee} {/after/tip} {micros:/after/at}"
    result = dry_run(rules, record, {"schema": None, "payload": None}, "null", {"source": {}, "ddl": "DROP t"},
                     flags=("--key", '{"schema": {}, "payload": {"id": 7}}'))
    assert lines_of(result) == ["ZREM 7 12.5 12.5 -0.5 1800000000123"] + ["# no command"] * 3


def applied(result):
    return [line.removeprefix("ZREM z ") for line in lines_of(result) if not line.startswith("#")]


def test_debeziums_changes_count_once_though_their_positions_go_back_and_forth(dry_run):
    changes = [("r", 5, "a"), ("c", 30, "b"), ("c", 20, "c"), ("c", 20, "d"), ("u", 40, "b")]
    again = [("r", 9, "a"), *changes[2:], ("u", 50, "b")]
    records = [debezium(op, lsn, after={"id": row}, sent=sent) for sent, (op, lsn, row) in enumerate(changes + again)]
    result = dry_run("format debezium\nZREM z {/op}{/after/id}", *records)
    assert applied(result) == ["ra", "cb", "cc", "cd", "ub", "ub"]


def test_canals_rows_each_run_the_map_and_count_once(dry_run):
    def update(second, before, after, sent):
        return canal("UPDATE", second, [{"id": "1", "state": after}], [{"state": before}], sent)

    def life(sent):
        return [canal("INSERT", 5, [{"id": "1", "state": "a"}, {"id": "2", "state": "x"}], sent=sent),
                update(3, "a", "b", sent), update(6, "b", "a", sent),
                canal("DELETE", 7, [{"id": "1", "state": "a"}], sent=sent)]

    rules = "format canal\nwhen /old/state exists: ZREM z {/old/state}-\nZREM z {/data/id}{/data/state}"
    table_changed = canal("ALTER", 8, None) | {"isDdl": True}
    once = ["1a", "2x", "a-", "1b", "b-", "1a", "1a"]
    assert applied(dry_run(rules, *life(0), table_changed, *life(1), *life(2)[1:])) == once
    flips = [update(9, "a", "b", 0), update(9, "a", "b", 1), update(9, "b", "a", 1), update(9, "a", "b", 1)]
    assert applied(dry_run(rules, *flips)) == ["a-", "1b", "b-", "1a", "a-", "1b"]
    there_and_back = [update(1, "a", "b", 5), update(2, "b", "a", 5)]
    slow, after_restart, after_pause = (update(1, "a", "b", sent) for sent in (6, 0, 9000))
    assert applied(dry_run(rules, *there_and_back, slow))[4:] == ["a-", "1b"]
    for again in after_restart, after_pause:
        assert applied(dry_run(rules, *there_and_back, again, update(2, "b", "a", again["id"])))[4:] == []


def test_a_resend_is_noticed_anywhere_within_the_window(dry_run):
    records = [debezium("c", lsn, after={"id": lsn}) for lsn in range(50)]
    stream = [record for at in range(0, 50, 10) for record in records[at:at + 10] * 2]
    result = dry_run("format debezium\nZREM z {/after/id}", *stream, flags=("--resend-window", 10))
    assert applied(result) == list(map(str, range(50)))


def test_the_manuals_maps_are_accepted(dry_run):
    maps = re.findall(r"```text\n(.*?)```", (PROJECT / "docs" / "kafka-maps.md").read_text(), re.S)
    assert len(maps) >= 3 and [lines_of(dry_run(rules)) for rules in maps] == [[]] * len(maps)
