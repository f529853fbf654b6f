"""Real server processes on loopback."""
import ctypes
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

from binary_client import BinaryClient
from clients import CallClient, RespClient

PROJECT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("HOTSHELF_BUILD", PROJECT / "build")).absolute()
PROGRAM = BUILD / "hotshelf"
TOOLS = PROJECT / "build" / "tools"  # promtool and node_modules, which ./dev fetches
IS_RELEASE = "CMAKE_BUILD_TYPE:STRING=Release" in (BUILD / "CMakeCache.txt").read_text()
IS_SANITIZED = bool(re.search(r"^HOTSHELF_SANITIZE\w*:BOOL=ON", (BUILD / "CMakeCache.txt").read_text(), re.M))
THREADS = os.environ.get("HOTSHELF_THREADS")  # for every server that a test does not give --threads
PRCTL = ctypes.CDLL(None).prctl
PR_SET_PDEATHSIG = 1
LOCAL_ASK_SEGMENT = b"\xb6"


def die_with_parent():
    PRCTL(PR_SET_PDEATHSIG, signal.SIGKILL)


class ReservedPort(socket.socket):
    """Bound but not listening: a server may take it, and the kernel gives it to no other test."""

    def __init__(self):
        super().__init__()
        self.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.bind(("127.0.0.1", 0))
        self.number = self.getsockname()[1]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def hotshelf(*words, **options):
    return subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, timeout=120,
                          check=False, **options)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def expect_refusal(server, message):
    before = {path: path.read_bytes() for path in server.dir.iterdir() if path.is_file()}
    for words in (["serve", "--port", 0], ["check"]):
        result = hotshelf(*words, "--dir", server.dir)
        assert result.returncode == 1 and message in result.stderr
    assert {path: path.read_bytes() for path in server.dir.iterdir() if path.is_file()} == before


def add_tenant(path, name, *rights):
    """Returns the token."""
    made = hotshelf("tenant", name, *rights, "--append", path)
    assert made.returncode == 0, made.stderr
    return made.stdout.strip()


class Server:
    tls = None  # the ssl.SSLContext of its clients

    def __init__(self, directory, *flags):
        self.dir = directory
        self.flags = flags
        self.reserved = ReservedPort()
        self.port = self.reserved.number
        self.process = None
        self.notices = ""
        self.clients = []

    def command(self):
        return [PROGRAM, "serve", "--dir", self.dir, "--port", self.port,
                *(("--threads", THREADS) if THREADS else ()), *self.flags]

    def start(self):
        self.process = subprocess.Popen(list(map(str, self.command())), stderr=subprocess.PIPE,
                                        text=True, preexec_fn=die_with_parent)
        self.notices = ""
        while "ready on" not in self.notices:
            line = self.process.stderr.readline()
            assert line, f"the server did not start: {self.notices}"
            self.notices += line
        return self

    def reload(self):
        """Returns the notice of how that went."""
        self.process.send_signal(signal.SIGHUP)
        while (notice := self.process.stderr.readline()).startswith("hotshelf: audit: "):
            self.notices += notice
        self.notices += notice
        return notice

    def wait(self):
        self.notices += self.process.communicate(timeout=60)[1]
        status, self.process = self.process.returncode, None
        return status

    def kill(self):
        self.process.kill()
        assert self.wait() == -signal.SIGKILL, self.notices

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0, self.notices

    def restart(self, clean=False):
        """After a clean stop, it starts from a checkpoint alone."""
        self.stop() if clean else self.kill()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def finish(self):
        """A server that is still up must stop cleanly. Its files must pass every check, before that and after."""
        for client in self.clients:
            client.close()
        self.reserved.close()
        if self.process:
            self.thaw()
            if IS_RELEASE:
                copy = self.dir / "backup"
                backup = hotshelf("backup", "--dir", self.dir, "--to", copy)
                assert backup.returncode == 0 or "no log here" in backup.stderr, backup.stderr
                if backup.returncode == 0:
                    self.check(copy)
            self.stop()
            self.check()

    def check(self, directory=None):
        check = hotshelf("check", "--dir", directory or self.dir, "--memory", "2G")
        assert check.returncode == 0, check.stderr

    def keep(self, client):
        self.clients.append(client)
        return client

    def binary(self):
        return self.keep(BinaryClient(self.port, tls=self.tls))

    def resp(self, version=3, login=None):
        return self.keep(RespClient(self.port, version, login, self.tls))

    def attached(self, *flags):
        client = self.keep(CallClient(PROGRAM, "--attach", self.dir, *flags))
        assert len(client("TIME")) == 2  # once it answers, it is attached
        return client

    def segment(self):
        """The descriptor that an attaching process is given."""
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.dir / "hotshelf.sock"))
            link.sendall(LOCAL_ASK_SEGMENT)
            return socket.recv_fds(link, 4, 1)[1][0]

    def info(self, field):
        client = RespClient(self.port, tls=self.tls)
        text = client("INFO")
        client.close()
        return int(re.search(rf"^{field}:(\d+)", text, re.M)[1])

    def status(self, field):
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"^{field}:\s*(\d+)", text, re.M)[1])


class EmbeddedServer(Server):
    """The engine inside another program, on a manual clock. Its only flag is --tenants."""

    def command(self):
        return [BUILD / "tests" / "embedding-host", self.dir, self.port, *self.flags[1:]]


class GatedServer(Server):
    """A server whose disk can be held back, or made to fail."""

    def command(self):
        return [BUILD / "tests" / "gated-server", self.dir, self.port, *self.flags]

    def order(self, what):
        with socket.socket(socket.AF_UNIX) as gate:
            gate.connect(str(self.dir / "gate" / "hotshelf.sock"))
            gate.sendall(what[:1].encode())
            return gate.recv(1)[0]

    def fail_job(self, kind):
        """Once a "write" or an "open" is held back."""
        eventually(lambda: self.order(kind))
        self.order("fail")
