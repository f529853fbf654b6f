"""usage: seeds.py DIRECTORY PROGRAM

Writes DIRECTORY/TARGET/seeds/ and DIRECTORY/TARGET/dictionary, from the scenarios and the docs.
PROGRAM is a hotshelf, which runs the scenarios to make logs and checkpoints.
"""
import json
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
OPCODES = {name: int(code, 16)
           for code, name in re.findall(r"`(0x\w{4})` ([A-Z.]+)", (PROJECT / "docs/protocol.md").read_text())}
KEYWORDS = re.findall(r"\b[A-Z][A-Z.]+\b|(?<=\|)[a-z]+|[a-z]+(?=\|)", (PROJECT / "docs/commands.md").read_text())
POPULATED = "many"  # what database.c calls its kind, user, board, set, coupon and store
EDGES = [0, 1, -1, 2**31 - 1, 2**31, 2**32, 2**53, 2**63 - 1, -2**63, 253402300799999]
WORDS = sorted({*KEYWORDS, *map(str, EDGES), POPULATED, "m8", "inf", "-inf", "(1", "1e308", "0.000001", "36500d",
                "1ms", "9999-12-31T23:59:59Z", "America/New_York", "*", "[a-z]", "-"})


def words_of(command, names):
    """A "$name" is a grant's id or a run's number, and both count up from 1."""
    command = re.sub(r"\{(\d+)\*([^}]*)\}", lambda match: match[2] * int(match[1]), command)
    words = [names.get(word, word) for word in shlex.split(command)]
    return ["CLOCK.SET", *words[1:]] if words[0] == "@" else words


def read_scenarios():
    """Each case's commands, and the replies that any of them expects."""
    cases, replies = [], set()
    for path in sorted((PROJECT / "tests/scenarios").glob("*.txt")):
        for line in path.read_text().splitlines():
            command, _, wanted = line.partition(" => ")
            verb = command.partition(" ")[0]
            if verb == "==":
                cases.append([])
                names = {}
            elif verb == "@" or verb.upper() in OPCODES:
                cases[-1].append(words_of(command, names))
                for name in re.findall(r'"(\$\w+)"', wanted):
                    names.setdefault(name, str(len(names) + 1))
                replies.add(wanted)
    return cases, sorted(replies - {""})


def on_populated(cases):
    """One command of each form, turned on the data that every input starts with."""
    forms = {(words[0], *(word for word in words if word.isupper())): words for case in cases for words in case}
    return [[[words[0], *[POPULATED] * count, *words[1 + count:]]]
            for words in forms.values() for count in (1, 2) if len(words) > count]


def at_short_forms_end():
    return [[["TODO.ADD", "d", POPULATED, "r", "DATA", "x" * (128 + step), "PRIORITY", str(64 + step)]]
            for step in (-1, 0)]


def big_work():
    """Only an input that hashes to an engine of its own can wait, so there are many variants."""
    return [[[["ZUNIONSTORE", "ZINTERSTORE"][number // 2 % 2], f"u{number}", "16", *[POPULATED] * 16]
             if number % 2 else
             ["COUPON.SCOPE", POPULATED, "STORES", "260", *(f"{store + number:x}" for store in range(260))],
             ["EVENTS.READ", "board", "BLOCK", "1s"]] for number in range(128)]


def value(item):
    if item is None:
        return b"\0"
    if isinstance(item, int):
        return bytes([0x40 + item]) if 0 <= item < 64 else struct.pack("<Bq", 1, item)
    if isinstance(item, float):
        return struct.pack("<Bd", 3, item)
    if isinstance(item, list):
        return struct.pack("<BI", 5, len(item)) + b"".join(map(value, item))
    if isinstance(item, dict):
        return struct.pack("<BI", 6, len(item)) + b"".join(value(key) + value(item[key]) for key in item)
    text = item.encode()
    return (bytes([0x80 + len(text)]) if len(text) < 128 else struct.pack("<BI", 2, len(text))) + text


def typed(word, command):
    if re.fullmatch(r"-?\d{1,18}", word):
        return value(int(word))
    if not re.fullmatch(r"-?\d{1,9}\.\d{1,9}", word):
        return value(word)
    if command.startswith("Z"):
        return value(float(word))
    return struct.pack("<BqB", 4, int(word.replace(".", "")), len(word.partition(".")[2]))


def frame(body):
    return struct.pack("<II", 4 + len(body), 7) + body


def by_name(words):
    return frame(b"\0\0" + b"".join(map(value, words)))


def by_opcode(words):
    name = words[0].upper()
    return frame(struct.pack("<H", OPCODES[name]) + b"".join(typed(word, name) for word in words[1:]))


def reply(wanted):
    return frame(struct.pack("<BI", 7, len(wanted[1:].encode())) + wanted[1:].encode()
                 if wanted.startswith("!") else value(json.loads(wanted)))


def array(words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(text), text) for text in map(str.encode, words))


def inline(words):
    return " ".join(word if re.fullmatch(r"[^\s'\"]+", word) else json.dumps(word, ensure_ascii=False)
                    for word in words).encode() + b"\n"


def formulas(cases):
    given = [words[words.index("SCORE") + 1] for case in cases for words in case if "SCORE" in words[:-1]]
    deepest = "a+b*min(c," * 32 + "a+b*c" + ")" * 32
    for formula in [*given, deepest, "1+" * 511 + "11"]:
        names = {}
        text = re.sub(r"\b[a-z_]\w*\b(?!\()",
                      lambda name, names=names: names.setdefault(name[0], chr(97 + len(names))), formula)
        for metrics in ((15000, -7, 3), (2**63 - 1, -2**63, 1)):
            yield struct.pack("<BB3q", 4, 3, *metrics) + text.encode()


def payloads(data, start, header_size):
    """Both a batch and a frame have their size at offset 8."""
    while start < len(data) and (size := struct.unpack_from("<Q", data, start + 8)[0]) + any(data[start:start + 8]):
        yield data[start + header_size:start + header_size + size]
        start += -(-(header_size + size) // 4096) * 4096


def stored(program, case):
    """The facts that a case logs, and the records of the checkpoint that a clean stop then makes."""
    with tempfile.TemporaryDirectory() as name, subprocess.Popen(
            [program, "serve", "--dir", name, "--port", "0", "--memory", "16M", "--clock", "manual", "--events", "9"],
            stderr=subprocess.PIPE) as server:
        while b"ready" not in (line := server.stderr.readline()):
            assert line, "the server did not start"
        lines = "".join(shlex.join(words) + "\n" for words in case if "BLOCK" not in words and "SAVE" not in words[0])
        subprocess.run([program, "call", "--attach", name], input=lines.encode(), capture_output=True, check=False)
        facts = [part for path in sorted(Path(name).glob("log-*")) for part in payloads(path.read_bytes(), 0, 64)]
        server.terminate()
        server.wait()
        records = [part for path in Path(name).glob("checkpoint") for part in payloads(path.read_bytes(), 4096, 16)]
    return b"\0" + b"".join(facts), b"\0" + b"".join(records)


def with_hole():
    """A large set of three, less its middle member: only big work leaves one."""
    members = b"".join(b"\xc1\x02\x02%c\x01" % name for name in b"abc")
    return b"\0\xc0\x05\x02z\x07\x00\x01\x03" + members + b"\xc2\x03\x02z\x03\x03"


def filled_and_installed():
    """Two members go into a staging set, as only big work puts them, and it then takes its key's place."""
    return b"\0\x4a\x03\x02z\x05\x07" + b"\x00\x01a\x01\x01b" + b"\x47\x01\x02z"


def event_frames():
    """Two frames of four events, of which a tenant owns three."""
    def frame(before, previous):
        owner = struct.pack("<QQ4H8s", before, previous, 3, 0, 3, 1, b"t")
        return b"\4" + owner + b"\4" + struct.pack("<4I", 1, 2, 3, 4) + b"\3" + struct.pack("<3H", 0, 2, 3) + b"\4abcd"
    return b"\0" + frame(0, 0) + frame(3, 4)


def sheets():
    """The first byte picks the format, and the first line is an option."""
    csv = (b"Title\n,user,Due date,amount,state,Remarks\n0,'base64:YQ==,5 Jan 2027 6:30 PM,\"1,234.56789\",Done,x\n"
           b"1,'=1,2027-01-05,\\N,NULL,\n")
    lines = (b'{"user":{"base64":"YQ=="},"due":"13/2/2027","amount":4.6e-3,'
             b'"data":{"a":[{"a":"\\ud83d\\ude00"}]},"x":1}\n')
    return [b"\0state:Done=open\n" + csv.replace(b" date", b""), b"\0data=x\n" + csv.replace(b",", b";"),
            b"\1\n" + lines,
            b"\1\n" + lines.replace(b'"x"', b'"\\u0075ser"')]


def maps():
    """The manual's, each with messages of every format."""
    row = {"id": 1, "state": "done", "fee": "BOI=", "courier": "ann", "due": "2027-01-15 16:00:00", "at": 1.5e15}
    fields = [{"field": "fee", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
              {"field": "at", "name": "io.debezium.time.MicroTimestamp"}]
    change = {"op": "u", "source": {"table": "orders"}, "before": {}, "after": row}
    messages = [{"type": "delivered", "courier": {"id": 7}, "city": "north", "time": 1e3}, None, change, change,
                {"schema": {"fields": [{"field": "after", "fields": fields}]}, "payload": change},
                *({"type": kind, "isDdl": False, "pkNames": ["id"], "data": [row, row], "old": [{"state": "new"}]}
                  for kind in ("INSERT", "UPDATE"))]
    texts = re.findall(r"```text\n(.*?)```", (PROJECT / "docs/kafka-maps.md").read_text(), re.S)
    texts.append('format json\nZADD "a\\{" {decimal=2:/after/fee} {micros:/after/at}{/data/0/id}{timestamp}')
    return [(text + "\0" + "\n".join(map(json.dumps, messages))).encode() for text in texts]


def write(directory, seeds, words):
    shutil.rmtree(directory / "seeds", ignore_errors=True)
    (directory / "seeds").mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (directory / "seeds" / str(number)).write_bytes(seed)
    (directory / "dictionary").write_text(
        "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words))


def main(directory, program):
    cases, replies = read_scenarios()
    scripts = cases + on_populated(cases) + at_short_forms_end() + big_work()

    def encoded(*forms):
        return [b"".join(map(form, script)) for script in scripts for form in forms]

    write(directory / "fuzz-binary", encoded(by_name, by_opcode) + [b"".join(map(reply, replies[at:at + 8]))
                                                                    for at in range(0, len(replies), 8)],
          [*map(value, [*WORDS, *EDGES, float("inf"), float("nan"), -0.0]), struct.pack("<BqB", 4, -2**63, 18)])
    write(directory / "fuzz-resp", encoded(array, inline),
          [f" {word}".encode() for word in WORDS] + [b"\r\n", b'"\\x41"', b"'\\''", b"$0\r\n\r\n", b"*0\r\n"])
    write(directory / "fuzz-formula", formulas(cases),
          [b"if(", b"if(a,b,c)", b"min(", b"max(", b"abs(", b"a_1",
           b"*a*a*a*a", b"0.000000000001", b"9223372036854775807"])
    write(directory / "fuzz-import_file", sheets(),
          [b"'base64:", b'{"base64":', b"\\u0000", b"\\ud800", b"\\N", b"9999-12-31", b"e-400", b" UTC"])
    write(directory / "fuzz-map", maps(), [*map(str.encode, WORDS), b"{seconds:", b"NaN", b"~1", b"e-400", b"\\ud800"])
    write(directory / "fuzz-sql_value", [b"\0base64:YQ==", b"\x062027-03-01 12:00:00.25+00", b"\x072027-03-01",
                                         b"\x08-1.500000", b"\x081e-06", b"\x095e-324"], [b"base64:", b"+00"])
    edits = [struct.pack("<BBHB", message, operation, offset, 1) + b"\x01"
             for message in range(8) for operation in range(4) for offset in (1, 30, 300)]
    write(directory / "fuzz-shard_message", [b"", *edits], [b"\xff" * 9 + b"\x01", b"\x05daily", b"\x05mixed",
                                                            b"\xc8\x04sole"])
    logs, checkpoints = zip(*(stored(program, case) for case in cases))
    damage = [bytes([1, file, 1, 64, size, 7]) for file in range(3) for size in (0, 1, 255)]
    numbers = [b"\xff" * 9 + b"\x01", b"\xfd" + b"\xff" * 8 + b"\x01", b"\xff\xff\x03"]
    write(directory / "fuzz-log", [*logs, filled_and_installed(), *damage], numbers)
    write(directory / "fuzz-checkpoint", [*checkpoints, with_hole(), *damage], numbers)
    write(directory / "fuzz-image", [bytes([32, 16, 7]), bytes([33, 0, 0, 9, 7]), bytes([255, 0, 16, 0])], [b"HSIM"])
    write(directory / "fuzz-event_file", [event_frames(), *damage], [b"HSE1"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
