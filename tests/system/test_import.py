"""`hotshelf import`: files as people save them, their faults, and running it again."""
import json
import os
import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal

import pytest
from clients import RespClient, plain
from servers import hotshelf

NOW = "2026-12-01T00:00:00Z"
CLEAN = "member,group,orders,on_time\n007,北京,1200,1100.5\n骑手,,3,-0.25\n"
ROWS = {"007": ("北京", "1200", "1100.5"), "骑手": (None, "3", "-0.25")}


@pytest.fixture
def server(start):
    server = start("--clock", "manual")
    server.call = server.binary()
    server.call("CLOCK.SET", NOW)
    return server


@pytest.fixture
def load(server, directory):
    def run(words, content, *flags, name="file.csv"):
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return hotshelf("import", *words.split(), name, "--port", server.port, *flags, cwd=directory)
    return run


def define_board(call, name, *options):
    assert call("BOARD.DEFINE", name, "METRIC", "orders", "sum", "METRIC", "on_time", "sum", *options) == "OK"


def members(call, board, *options):
    standings = {
        row[1]: plain(call("BOARD.RANK", board, row[1], *options)) for row in call("BOARD.TOP", board, 99, *options)
    }
    return {member: (each["group"], *each["metrics"].values()) for member, each in standings.items()}


def test_a_board_file_gives_the_same_however_it_was_saved(server, load):
    lines = ('{"Member":"007","group":"北京","orders":1.2e3,"on time":"1100.5"}\r\n\n'
             '{"member":"\\u9a91\\u624b","group":null,"orders":3,"on_time":-0.25}')
    for number, (content, *flags) in enumerate([
        [CLEAN],
        ["\ufeff" + CLEAN.replace("\n", "\r\n")],
        [CLEAN.replace("\n", "\r").rstrip()],
        ["sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200")],
        [CLEAN.replace(",", "\t").replace("1200", "1,200")],
        [('Member,report\n"Made on ""Monday""",,\n,,,\n\n Member ID ,GROUP,Orders,On-Time,\n\n'
         ' 007\u00a0,北京, 1 200 ,"1,100.50",\n,,,,\n骑手,,３,\u22120.25\n\n')],
        ['on_time,orders,member,group\n1100.5,1.2E+3,"=""007""",北京\non_time,orders,member,group\n-.25,+3,骑手\n-0.25,3.0,骑手,'],
        [CLEAN.encode("utf-16"), "--encoding", "UTF-16"],
        [CLEAN.replace("member", "工号").replace("\n", ",x\n").encode("gb18030"), "--encoding", "GB18030",
         "--rename", "工号=member", "--ignore", "X"],
        [lines, "--format", "jsonl"],
    ]):
        define_board(server.call, f"b{number}")
        result = load(f"board b{number}", content, *flags)
        assert (result.returncode, result.stdout) == (0, "members set: 2\n"), (content, result.stderr)
        assert members(server.call, f"b{number}") == ROWS, content


def test_a_faulty_board_file_names_the_place_and_writes_nothing(server, load):
    define_board(server.call, "b")
    batches = server.info("log_batches")
    for content, message in [
        (CLEAN + '"two\nlines",,1,1\nann,,many,1', "line 6, column 3 (orders): 'many' is not a number"),
        (CLEAN + "ann,,1.00001,1", "line 4, column 3 (orders): '1.00001' has more decimals than the board's SCALE 4"),
        (CLEAN + "ann,,1,9999999999999999", "column 4 (on_time): '9999999999999999' is too large"),
        (CLEAN + "ann,,1.23457E+11,1", "has been rounded by a spreadsheet"),
        (CLEAN + 'ann,,"1,5",1', "does not go with the decimal point"),
        ("member;orders\nann;1,234\n", "line 2, column 2 (orders): '1,234' may have thousands or decimals"),
        (CLEAN + "1.38001E+10,,1,1", "column 1 (member): '1.38001E+10' looks like a long id"),
        (CLEAN + "Total,,1203,1100.25", "looks like the label of a row of totals"),
        (CLEAN + "```", "looks like the end of a Markdown block"),
        (CLEAN + ",,1,1", "line 4, column 1 (member): it is empty"),
        (CLEAN + "x" * 513 + ",,1,1", "it has 513 bytes"),
        (CLEAN + "007,,1,1", "line 4, column 1 (member): '007' is on line 2 too"),
        (CLEAN + "ann,,,", "has a value for no metric"),
        (CLEAN + "ann,,1,100,5", "line 4: column 5 has '5', but no heading"),
        (CLEAN + 'ann,"north,1,1\nbob,,1,1\n', "line 4: column 2 has a quote that is never closed"),
        (CLEAN + 'ann,5" wide,1,1\n', "line 4: column 2 has a stray quote"),
        ("member,ordres\nann,1",
         "line 1: column 'ordres' looks like orders, which is missing; use --rename or --ignore"),
        ("member,orders,Orders\nann,1,2", "column 3 is the same again"),
        ("rider,orders\nann,1", "line 1: the header has no column member"),
        ("ann,1\n", "it has no header"),
        (" \n", "it is empty"),
        (CLEAN.encode("gb18030"), "line 2: this is not UTF-8 text"),
        ('{"member":"ann","orders":1}', "give --format jsonl"),
    ]:
        result = load("board b", content)
        assert result.returncode == 1 and message in result.stderr and "nothing was written" in result.stderr, (
            result.stderr
        )
    result = load("board b", '{"member":"a","orders":1}\n{"member":"b",orders:1}\n[1]\n{"member":1.5,"orders":1}\n'
                  '{"member":123456789012345678901234,"orders":1}\n{"member":"c","orders":true}', name="f.jsonl")
    assert result.stderr.splitlines()[:-1] == [
        f"hotshelf: f.jsonl, line {fault}"
        for fault in [
            "2: at character 15: quoted object property name expected",
            "3: each line must be one whole JSON object",
            "4, column member: it must be text or a whole number",
            "5, column member: it is too long for a number; put it in quotes",
            "6, column orders: 'true' is not a number; use --map orders:VALUE=NEW",
        ]
    ]
    refused(load("board none", CLEAN), "there is no board 'none'")
    assert load("board b", CLEAN, "--check").stdout == "rows checked: 2; nothing was written\n"
    assert server.info("log_batches") == batches


def test_the_nightly_recompute_sets_a_period_in_grace_and_may_be_run_again(server, load):
    define_board(server.call, "b", "PERIOD", "day", "GRACE", "6h")
    server.call("BOARD.RECORD", "b", "007", "METRICS", "orders", 5)
    server.call("CLOCK.SET", "2026-12-02T03:00:00Z")
    for _ in range(2):
        assert load("board b", CLEAN, "--period", "2026-12-01").stdout == "members set: 2, in period 2026-12-01\n"
        assert members(server.call, "b", "PERIOD", "2026-12-01") == ROWS and members(server.call, "b") == {}
    server.call("CLOCK.SET", "2026-12-02T06:00:00Z")
    refused(load("board b", CLEAN, "--period", "2026-12-01", "--check"), "LATE period 2026-12-01")


def test_a_refusal_half_way_names_its_line(start, directory):
    server = start("--memory", "16M", name="small")
    define_board(server.binary(), "b")
    rows = "".join(f"{number:0400},1\n" for number in range(30000))
    result = hotshelf("import", "board", "b", "-", "--attach", server.dir, input="member,orders\n" + rows)
    assert result.returncode == 1 and "part of the file" in result.stderr
    refused = int(re.search(r"line (\d+): OOM", result.stderr)[1]) - 2
    call = server.binary()
    pages = (call("BOARD.TOP", "b", 1000, "OFFSET", offset) for offset in range(0, 30000, 1000))
    written = {int(row[1]) for page in pages for row in page}
    # Rows that were already on their way may find room that a finished batch has freed.
    assert refused > 0 and set(range(refused)) <= written <= set(range(refused + 4096)) - {refused}


def test_times_are_read_as_they_are_spelled_and_never_guessed(server, load):
    server.call("TODO.DEFINE", "k")
    spellings = [
        "2027-01-02T18:30:00+08:00",
        "1798885800000",
        "2027-01-02 10:30:00.000 UTC",
        "2027-01-02 18:30",
        "2027/1/2 6:30 PM",
        "1/2/2027 18:30:00",
        "2 Jan 2027 18:30",
        "2-Jan-27 18:30",
        '"January 2, 2027, 6:30:00 pm"',
        "2027年1月2日 18:30",
        "2027-01-02 11:30 +01:00",
    ]
    content = "user,kind,ref,due\n" + "".join(f"ann,k,r{i},{text}\n" for i, text in enumerate(spellings))
    result = load("todos", content + "bob,k,r,12/25/2027\n", "--zone", "Asia/Shanghai")
    assert result.returncode == 0, result.stderr
    assert [todo["due"] for todo in server.call("TODO.LIST", "ann")] == [1798885800000] * len(spellings)
    assert server.call("TODO.GET", "bob", "k", "r")["due"] == milliseconds("2027-12-26T00:00+08:00")
    for dues, message, *flags in [
        (["2027-01-02 18:30"], "has no offset"),
        (["1/2/2027"], "may have the day or the month first", "--zone", "UTC"),
        (
            ["13/2/2027", "2/13/2027"],
            "line 3, column 4 (due): '2/13/2027' has its day and month in another order",
            "--zone",
            "UTC",
        ),
        (["25/12/27"], "a year of two digits", "--zone", "UTC"),
        (["2027-02-30"], "is not a time", "--zone", "UTC"),
        (["2027-03-28 02:30"], "does not exist in that zone", "--zone", "Europe/Berlin"),
        (["2027-10-31 02:30"], "comes twice", "--zone", "Europe/Berlin"),
        (["1798885800"], "too small for Unix milliseconds"),
        (["2025-01-02T00:00:00Z"], "is past"),
    ]:
        result = load(
            "todos", "user,kind,ref,due\n" + "".join(f"cy,k,r{i},{due}\n" for i, due in enumerate(dues)), *flags
        )
        assert result.returncode == 1 and message in result.stderr, result.stderr
    assert server.call("TODO.LIST", "cy", "STATE", "all") == []


def test_todos_are_checked_against_their_kinds_and_a_second_run_reopens_none(server, load):
    server.call("TODO.DEFINE", "fine", "LEVEL", "blocking")
    server.call("TODO.DEFINE", "course", "LEVEL", "timed")
    result = load(
        "todos", "user,kind,ref,state,reason,level\na,fien,r\na,course,r\na,fine,r,open,why\na,fine,s,,,urgent"
    )
    assert [line.split(": ")[1] for line in result.stderr.splitlines()[:-1]] == [
        "file.csv, line 2, column 2 (kind)", "file.csv, line 3, column due", "file.csv, line 4, column 5 (reason)",
        "file.csv, line 5, column 6 (level)"]
    lines = "\n".join(map(json.dumps, [{"user": 7, "kind": "fine", "ref": "F-1", "data": {"amount": 25}},
                                       {"user": "7", "kind": "course", "ref": "C", "due": "2026-12-02T00:00:00Z"}]))
    assert load("todos", lines, name="t.jsonl").stdout.startswith("todos stored: 2;")
    assert server.call("TODO.DONE", "7", "fine", "F-1")["data"] == '{"amount":25}'
    server.call("CLOCK.SET", "2026-12-03T00:00:00Z")
    assert load("todos", lines, name="t.jsonl").stdout.startswith("todos stored: 0;")
    assert server.call("TODO.LIST", "7") == []


def refused(result, *messages):
    assert result.returncode == 1 and "nothing was written" in result.stderr, result.stdout + result.stderr
    assert all(message in result.stderr for message in messages), result.stderr


def milliseconds(text):
    return datetime.fromisoformat(text).timestamp() * 1000


def test_only_its_flag_lets_in_a_deadline_that_is_past(server, load):
    server.call("TODO.DEFINE", "k", "LEVEL", "timed", "TTL", "1d", "ONEXPIRE", "block")
    for number, (headings, cells) in enumerate([("due,Version", "2020-02-01,1"), ("start", "2020-02-01"),
                                                ("due,version,created,escalated", "2020-02-01,2,2020-01-01,1")]):
        content = f"user,kind,ref,{headings}\nu{number},k,r,{cells}\n"
        refused(load("todos", content, "--zone", "UTC"), "is past", "--allow-past")
        assert server.call("TODO.GATE", f"u{number}", "grab") == []
        assert load("todos", content, "--zone", "UTC", "--allow-past").returncode == 0
        assert len(server.call("TODO.GATE", f"u{number}", "grab")) == 1


def test_a_column_headed_version_does_not_make_a_file_an_export(server, load):
    server.call("TODO.DEFINE", "k", "TTL", "1d")
    assert load("todos", "user,kind,ref,Version\nu,k,r,3\n").returncode == 0
    assert server.call("TODO.GET", "u", "k", "r")["due"] == milliseconds("2026-12-02T00:00Z")
    refused(load("todos", '{"user":"u","kind":"k","ref":"s","version":1,"start":1798885800}', name="t.jsonl"),
            "too small")
    refused(load("todos", "user,kind,ref,due,Escalated\nu,k,s,2027-01-05T00:00:00Z,1\n"), "has not passed", "--ignore")


def test_a_date_alone_is_the_end_of_that_day_for_a_deadline(server, load):
    server.call("TODO.DEFINE", "k", "ONEXPIRE", "block")
    content = "user,kind,ref,start,due\nu,k,a,2027-01-05,2027-01-05\nu,k,short,,28.03.2027\nu,k,never,,9999-12-31\n"
    assert load("todos", content + "v,k,today,,2026-12-01", "--zone", "Europe/Berlin").returncode == 0
    assert [(todo["start"], todo["due"]) for todo in server.call("TODO.LIST", "u", "STATE", "open")] == [
        (milliseconds("2027-01-05T00:00+01:00"), milliseconds("2027-01-06T00:00+01:00")),
        (None, milliseconds("2027-03-29T00:00+02:00")), (None, milliseconds("9999-12-31T23:00Z"))]
    assert load("todos", "user,kind,ref,due\nw,k,never,9999-12-31", "--zone", "America/Lima").returncode == 0
    for time, blocked in [("2027-01-05T23:59:59.999+01:00", 0), ("2027-01-06T00:00:00+01:00", 1)]:
        server.call("CLOCK.SET", time)
        assert len(server.call("TODO.GATE", "u", "grab")) == blocked


@pytest.mark.parametrize("flags", [[], ["--allow-past"]])
def test_a_deadline_before_the_start_is_a_fault(server, load, flags):
    server.call("TODO.DEFINE", "k")
    refused(load("todos", "user,kind,ref,start,due\nu,k,a,,\nu,k,b,2027-02-01,2027-01-20", "--zone", "UTC", *flags),
            "line 3, column 5 (due): 2027-01-21T00:00:00Z is before the todo's start")
    assert server.call("TODO.LIST", "u", "STATE", "all") == []


def test_json_and_base64_that_would_be_misread_are_faults(server, load):
    define_board(server.call, "b")
    server.call("TODO.DEFINE", "k")
    for encoded in ["YWJjZA", "YWJjZA=", "YW Jj", "YW*Jj", "YWJj-_8=", "YR==", "YQ==YQ==", "YWJjé"]:
        refused(load("board b", json.dumps({"member": {"base64": encoded}, "orders": 1}), name="f.jsonl"),
                "is not base64")
        refused(load("board b", f"member,orders\n'base64:{encoded},1"), "line 2, column 1 (member): it is not base64")
    for line, message in [
        ('{"member":"a","orders":1,"orders":2}', "line 1: the key 'orders' is given twice"),
        ('{"member":"a","orders":1,"\\u006frders":2}', "the key 'orders' is given twice"),
        ('{"member":"a","orders":null,"Orders":2}', "column orders: it is given twice"),
        ('{"member":{"base64":"YQ==","base64":"Yg=="},"orders":1}', "the key 'base64' is given twice"),
        ('{"member":{"base64":"YQ==\\u0000"},"orders":1}', "is not base64"),
        ('{"member":"a","orders\\u0000x":1}', "a key has \\u0000"),
        ('{"member":"a\\ud83d","orders":1}', "half of a surrogate pair"),
        ('{"member":"\\ude00a","orders":1}', "half of a surrogate pair"),
        ("{'member':\"a\",'orders':1}", "double quotes"),
        ("\n".join(f'{{"member":"a","orders":1,"k{number}":1}}' for number in range(999)), "1000 different keys"),
    ]:
        refused(load("board b", line, name="f.jsonl"), message)
    assert members(server.call, "b") == {}
    data = {"a": [{"a": 1}, {"a": "\"a\":'{\\"}], "b": {"a": "😀"}}
    assert load("todos", json.dumps({"user": {"base64": "YWJjZA=="}, "kind": "k", "ref": "r", "data": data}),
                name="f.jsonl").returncode == 0
    assert json.loads(server.call("TODO.GET", "abcd", "k", "r")["data"]) == data


def test_an_extra_column_is_passed_over_unless_it_is_like_one_that_is_missing(server, load):
    define_board(server.call, "b")
    server.call("TODO.DEFINE", "k")
    server.call("COUPON.DEFINE", "c", "STOCK", 1, "AMOUNT", 1)
    result = load("board b", ",member,Remarks,orders,Orders last week\n0,ann,quick,3,4\n")
    assert result.returncode == 0 and result.stderr.count("is passed over") == 3 and "'Remarks'" in result.stderr
    assert members(server.call, "b") == {"ann": (None, "3", None)}
    result = load("todos", "user,kind,ref,Remarks,Region,Name,Phone,Notes,City,Overdue\nu,k,r,1,2,3,4,5,6,7")
    assert result.returncode == 0 and result.stderr.count("is passed over") == 7, result.stderr
    for heading, column in [("deu", "due"), ("dúe", "due"), ("Due Date", "due"), ("DUEDATE", "due"),
                            ("paymentDue", "due"), ("截止日期", "due"), ("Deadline", "due"), ("Status", "state"),
                            ("prioirti", "priority"), ("start_time", "start")]:
        refused(load("todos", f"user,kind,ref,{heading}\nu,k,s,1"), f"'{heading}' looks like {column}", "--rename",
                "--ignore")
    result = load("todos", "user,kind,ref,deu\nu,k,s,1", "--ignore", "deu")
    assert (result.returncode, result.stderr) == (0, "")
    refused(load("scopes", "coupon,store,SKU\nc,north,milk"), "'SKU' looks like product")
    refused(load("todos", "user,kind,ref,Bis\nu,k,t,1", "--rename", "Biss=due"), "no heading for --rename 'Biss=due'")
    refused(load("todos", "user,kind,ref,Bis\nu,k,t,1", "--rename", "Bis=dew"),
            "--rename 'Bis=dew' must end in one of")
    refused(load("board b", "member,orders,Remarks\nann,1,200,\nbob,3,\n"), "line 2: it has more columns",
            "needs quotes")
    lines = '{"member":"bob","orders":1,"note":"x"}\n{"member":"cy","orders":1,"note":"y","on_time":null,"ontim":2}\n'
    result = load("board b", lines, name="f.jsonl")
    assert result.returncode == 0 and result.stderr.count("is passed over") == 2
    refused(load("board b", lines + '{"member":"di","orders":1,"ontim":2}', name="f.jsonl"),
            "line 3: column 'ontim' looks like")


def test_a_databases_words_for_nothing_are_empty_except_in_text(server, load):
    define_board(server.call, "b")
    server.call("TODO.DEFINE", "k", "PRIORITY", 7)
    content = "member,group,orders,on_time\nNULL,\\N,\\N,1\nbob,g,2,NULL\n"
    assert "in column group, \\N and NULL are text; --map" in load("board b", content, "--check").stderr
    assert load("board b", content, "--map", "group:\\N=").stderr == ""
    assert members(server.call, "b") == {"NULL": (None, None, "1"), "bob": ("g", "2", None)}
    assert load("todos", "user,kind,ref,due,priority,state,data\nu,k,r,\\N,null,NULL,NULL").returncode == 0
    todo = server.call("TODO.GET", "u", "k", "r")
    assert [todo[key] for key in ("due", "priority", "state", "data")] == [None, 7, "open", "NULL"]


def test_values_are_rounded_half_away_from_zero_on_request(server, load, rng):
    define_board(server.call, "b")
    texts = ["4.666666666666667", "0.00005", "-0.00005", "0.000049999", "9.99995", "12345.66666666666666666667",
             "1.5e-40", "5e-5",
             *(f"{rng.randrange(-10**12, 10**12)}e-{rng.randrange(20)}" for _ in range(80))]
    content = "member,orders\n" + "".join(f"m{number},{text}\n" for number, text in enumerate(texts))
    refused(load("board b", content), "'4.666666666666667' has more decimals than the board's SCALE 4; use --round")
    assert load("board b", content, "--round").returncode == 0
    assert {member: Decimal(row[1]) for member, row in members(server.call, "b").items()} == {
        f"m{number}": Decimal(text).quantize(Decimal("0.0001"), ROUND_HALF_UP) for number, text in enumerate(texts)}
    refused(load("board b", "member,orders\nann,922337203685477.58075", "--round"), "too many digits")


def test_values_can_be_mapped_and_a_column_given_once_for_all_rows(server, load):
    server.call("TODO.DEFINE", "fine")
    content = "user,ref,state,priority\nu,a,Completed,High\nu,b,COMPLETED,\nu,c,In: progress,2\n"
    refused(load("todos", content), "no column kind", "--set kind=VALUE")
    refused(load("todos", '{"user":"u","ref":"a"}', name="f.jsonl"), "column kind: it is missing", "--set")
    refused(load("todos", content, "--set", "kind=fine"), "'Completed' is none of", "--map state:", "--map priority:")
    flags = ["--set", "kind=fine", "--set", "data=a=b", "--map", "state:Completed=done", "--map",
             "State:In: progress=",
             "--map", "priority:High=9", "--map", "priority:=5"]
    for more, message in [(["--set", "ref=x"], "in the file, and in --set too"),
                          (["--set", "knid=x"], "must begin with one of"),
                          (["--map", "state:completed=closed"], "another --map or --set")]:
        refused(load("todos", content, *flags[:6], *more), message)
    assert load("todos", content, *flags).stdout.startswith("todos stored: 3;")
    todos = server.call("TODO.LIST", "u", "STATE", "all")
    assert [(todo["kind"], todo["state"], todo["priority"], todo["data"]) for todo in todos] == [
        ("fine", "done", 9, "a=b"), ("fine", "done", 5, "a=b"), ("fine", "open", 2, "a=b")]


def test_a_flag_that_would_do_nothing_is_refused(load):
    for words, flags, message in [("board b", ["--zone", "UTC"], "--zone is for todos, coupons or grants"),
                                  ("todos", ["--round"], "is for a board"),
                                  ("scopes", ["--decimal", "comma"], "is for a board, todos, coupons or grants"),
                                  ("board b", ["--allow-past"], "is for todos"),
                                  ("todos", ["--map", "a=b:c"], "COLUMN:VALUE=NEW")]:
        result = load(words, CLEAN, *flags)
        assert result.returncode == 2 and message in result.stderr, result.stderr


def test_scopes_cover_exactly_what_the_file_says(server, load, rng):
    stores, products = [f"s{i}" for i in range(6)], [f"p{i}" for i in range(6)]
    grid = [(store, product) for store in [*stores, "other"] for product in [*products, "other"]]
    named = [pair for pair in grid if "other" not in pair]
    sparse, dense = rng.sample(named, 5), rng.sample(named, 31)
    wanted = {"sparse": set(sparse), "dense": set(dense), "all": set(grid) - {("s0", "p0")},
              "stores": {pair for pair in grid if pair[0] == "s1"} | {("s2", "p2")},
              "lists": {("s0", "p0"), ("s0", "p1"), ("s1", "p1")}}
    rows = [
        f"{name},{store},{product},"
        for name, pairs in [("sparse", sparse), ("dense", dense)]
        for store, product in pairs
    ]
    rows += ["all,*,,", "all,s0,p0,YES", "stores,s1,*,", "stores,s2,p2,no", "lists,s0,,", "lists,s1,,", "lists,,p0,",
             "lists,,p1,", "lists,s1,p0,TRUE", rows[0]]
    for name in wanted:
        server.call("COUPON.DEFINE", name, "STOCK", 9, "AMOUNT", 1)
        server.call("COUPON.INCLUDE", name, "s5", "other")
    for _ in range(2):
        rng.shuffle(rows)
        assert load("scopes", "\n".join(["coupon,store,product,exclude", *rows])).stdout == "scopes replaced: 5\n"
        found = {pair: server.call("COUPON.FOR", pair[0], "PRODUCTS", pair[1])[0] for pair in grid}
        assert {name: {pair for pair in grid if name in found[pair]} for name in wanted} == wanted
    for rows, message in [
        ("none,s,,", "there is no coupon 'none'"),
        ("all,,p,", "lists products, but no store"),
        ("all,s,p,yes", "has only exclusions"),
        ("all,s,,yes", "an exclusion needs a store and a product"),
        ("all,*,p,yes", "has only exclusions"),
        ("all,*,,\nall,*,*,yes", "of which one may be *"),
        ("all,*,p,\nall,s,*,", "has both * and named"),
        ("all,s,p,\nall,s,p,yes", "says the opposite"),
        ("\n".join(f"all,s{i},p{i}," for i in range(10001)), "more than 10,000 single pairs"),
    ]:
        refused(load("scopes", "coupon,store,product,exclude\n" + rows), message)


def test_a_push_gives_each_user_one_however_often_it_is_run(server, load):
    server.call("COUPON.DEFINE", "c", "STOCK", 3, "AMOUNT", 1, "PERUSER", 2)
    refused(load("push c", "user\na\nb\nc\nd", "--id", "x"), "4 of its users lack coupon 'c', of which 3 are left")
    for _ in range(2):
        result = load("push c", "Winter push\n\nUser ID\n007\n骑手\n007\n7\n", "--id", "winter")
        assert (result.returncode, result.stdout) == (0, "users who have it from this push: 3\n")
    assert [len(server.call("COUPON.WALLET", user)) for user in ("007", "骑手", "7")] == [1, 1, 1]
    server.call("COUPON.STOCK", "c", 9)
    server.call("COUPON.CLAIM", "c", "7")
    result = load("push c", "user\n007\n7\n", "--id", "spring")
    assert (result.returncode, result.stdout) == (1, "users who have it from this push: 1; USER_LIMIT: 1\n")
    assert "line 3: '7' is refused: USER_LIMIT" in result.stderr


def test_sorted_sets_are_copied_from_redis_whole(start, redis_port, rng):
    server = start(name="real-clock")
    ours, theirs = server.resp(), server.keep(RespClient(redis_port))
    theirs("ZADD", "big", *(word for i in range(2500) for word in (rng.uniform(-1e9, 1e9), f"m{i}")))
    theirs("ZADD", "\udcff key", "-inf", "", "0.1", "骑手\0")
    theirs("PEXPIRE", "\udcff key", 10**9)
    theirs("SET", "text", "x")
    theirs("ZADD", "wide", 1, "x" * 513)
    theirs("CONFIG", "SET", "requirepass", "s3cret")
    ours("ZADD", "big", 1, "stale")

    def copy(*flags, password="s3cret"):
        return hotshelf("import", "redis", f"127.0.0.1:{redis_port}", "--port", server.port, *flags,
                        env=os.environ | ({"REDISCLI_AUTH": password} if password else {}))

    assert "set REDISCLI_AUTH" in copy(password=None).stderr
    assert "in set 'wide'" in copy().stderr and ours("ZCARD", "big") == ours("DBSIZE") == 1
    for _ in range(2):
        assert copy("--match", "[^w]*").stdout == "sorted sets copied: 2, with 2502 members\n"
        for key in ("big", "\udcff key"):
            assert ours("ZRANGE", key, 0, -1, "WITHSCORES") == theirs("ZRANGE", key, 0, -1, "WITHSCORES")
        assert ours("DBSIZE") == 2 and ours("PTTL", "big") == -1 and 9 * 10**8 < ours("PTTL", "\udcff key") <= 10**9
