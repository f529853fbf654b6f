"""`hotshelf call` at a real terminal."""
import contextlib
import os
import pty
import re
import select
import subprocess
import termios

from servers import PROGRAM, eventually, hotshelf

PROMPT = r"hotshelf[ (MULTI)]*> $"


class Terminal:
    def __init__(self, home, *flags):
        self.near, far = pty.openpty()
        termios.tcsetwinsize(far, (50, 200))
        self.process = subprocess.Popen(["setsid", "--ctty", PROGRAM, "call", *map(str, flags)], stdin=far, stdout=far,
                                        stderr=far,
                                        env=os.environ | {"XDG_STATE_HOME": str(home), "TERM": "xterm", "LC_ALL": "C"})
        os.close(far)

    def type(self, keys, until="\n" + PROMPT):
        """Returns what is shown, once the line editor has the terminal again."""
        os.write(self.near, keys.encode())
        shown = b""
        while not re.search(until, text := shown.decode(errors="replace").replace("\r", "")):
            assert select.select([self.near], [], [], 60)[0], text
            shown += os.read(self.near, 65536)
        if until.endswith(PROMPT):
            eventually(lambda: not termios.tcgetattr(self.near)[3] & termios.ICANON)
        return text

    def run(self, keys):
        return self.type(keys + "\n").split("\n")[1:-1]

    def close(self):
        os.write(self.near, b"\x04")
        assert self.process.wait(60) == 0
        os.close(self.near)


@contextlib.contextmanager
def shell(server, home):
    with contextlib.closing(Terminal(home, "--port", server.port)) as terminal:
        terminal.type("")
        yield terminal


def test_replies_are_aligned_and_cannot_drive_the_terminal(start, directory):
    server = start("--clock", "manual")
    call = server.binary()
    call("BOARD.DEFINE", "riders")
    for score, member in [(1000, "ann"), ("7.5", "骑手"), (-2, "\x1b[2J\udcff")]:
        call("BOARD.RECORD", "riders", member, "METRICS", "score", score)
    call("TODO.DEFINE", "k")
    call("TODO.ADD", "ann", "k", "r", "DUE", "2027-01-01T00:00:00Z")
    with shell(server, directory) as terminal:
        assert terminal.run("board.top riders 9") == [
            r"rank  member       score",
            r"   1  ann           1000",
            r"   2  骑手           7.5",
            r"   3  \x1b[2J\xff     -2",
        ]
        assert terminal.run("BOARD.RANK riders 骑手")[:2] == ["rank     2", "score    7.5"]
        heading, row = terminal.run("TODO.LIST ann")
        assert dict(zip(heading.split(), row.split()))["due"] == "2027-01-01T00:00:00Z" and "reason" not in heading
        assert terminal.run("TODO.LIST bob") == ["(none)"]
        assert terminal.run("BOARD.TOP none 1") == ["NOT_FOUND there is no board 'none'"]
        assert "# Server" in terminal.run("info server")
        assert terminal.run("help board.thaw")[0] == "BOARD.THAW board"
        assert terminal.run("help clock.set") == hotshelf("help", "CLOCK.SET").stdout.splitlines()
        assert terminal.run("help todo.gaet") == ["There is no command or group 'todo.gaet'. Did you mean TODO.GET?"]
        server.restart()
        assert terminal.run("PING") == ["PONG"]


def test_tab_completes_commands_names_keywords_and_choices(server, directory):
    call = server.binary()
    call("BOARD.DEFINE", "骑手榜")
    call("TODO.DEFINE", "licence")
    call("TODO.PUT", "ann", "licence", "r", "STATE", "done")
    with shell(server, directory) as terminal:
        assert terminal.run("board.to\t骑\t5") == ["(none)"]
        assert " done " in terminal.run("todo.l\tann k\tl\tst\tdo\t")[1]
        assert "BOARD.RANK  BOARD.RECORD  BOARD.REMOVE" in terminal.type("BOARD.R\t", until=r"REMOVE\n")
        terminal.type("\x03")
        assert terminal.run("ECHO fresh") == ["fresh"]


def test_history_outlasts_the_shell_and_keeps_no_token(server, directory):
    with shell(server, directory) as terminal:
        for line in ("ECHO 'a b'", "auth app s3cret", "HELLO 3 AUTH app s3cret", " ECHO s3cret",
                     "'HELLO' 3 AUTH app s3cret", "ATUH app hs_s3cret" + "x" * 37):
            terminal.run(line)
    with shell(server, directory) as terminal:
        assert terminal.run("\x10") == ["a b"]
    history = directory / "hotshelf" / "history"
    assert "s3cret" not in history.read_text() and history.stat().st_mode & 0o077 == 0


def test_a_line_that_cannot_be_read_spoils_its_transaction(server, directory):
    lines = ["MULTI", "ZADD z 1 a", "ZADD z 2 o'neil", "EXEC"]
    with shell(server, directory) as terminal:
        assert "EXECABORT" in [terminal.run(line) for line in lines][-1][0]
    for text in "\n".join(lines), "\n".join(lines).replace("'", "\0"):
        assert "EXECABORT" in hotshelf("call", "--port", server.port, input=text).stdout
    assert server.binary()("ZCARD", "z") == 0


def test_json_stays_on_request(server, directory):
    with contextlib.closing(Terminal(directory, "--port", server.port, "--json")) as terminal:
        assert terminal.type("PING\n", until='"\n') == 'PING\n"PONG"\n'
