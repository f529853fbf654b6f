"""The other ways in, each as a callable that takes a command's words and returns its reply."""
import base64
import json
import os
import select
import shlex
import subprocess
from decimal import Decimal

from binary_client import Refusal, connect, to_bytes, to_text


def resp_request(words):
    return b"".join([b"*%d\r\n" % len(words)]
                    + [b"$%d\r\n%b\r\n" % (len(data), data) for data in map(to_bytes, words)])


class RespClient:
    def __init__(self, port, version=3, login=None, tls=None):
        self.socket = connect(port, tls)
        self.stream = self.socket.makefile("rb")
        if login:
            assert self("AUTH", *login) == "OK"
        if version == 3:
            assert self("HELLO", 3)["proto"] == 3

    def close(self):
        self.stream.close()
        self.socket.close()

    def send(self, *commands):
        self.socket.sendall(b"".join(map(resp_request, commands)))

    def receive(self):
        line = to_text(self.stream.readline())
        if not line.endswith("\r\n"):
            raise ConnectionError("the server closed the connection")
        match line[0], line[1:-2]:
            case ("_", _) | ("$" | "*", "-1"):
                return None
            case "+", text:
                return text
            case "-", text:
                return Refusal.of(text)
            case ":", number:
                return int(number)
            case ",", number:
                return float(number)
            case "$", size:
                return to_text(self.stream.read(int(size) + 2)[:-2])
            case "*", count:
                return [self.receive() for _ in range(int(count))]
            case "%", count:
                return dict((self.receive(), self.receive()) for _ in range(int(count)))
        raise AssertionError(f"not RESP: {line!r}")

    def pipeline(self, commands):
        self.send(*commands)
        return [self.receive() for _ in commands]

    def __call__(self, *command):
        return self.pipeline([command])[0]


def from_json(fields):
    if fields.keys() == {"error", "message"}:
        return Refusal(fields["error"], fields["message"])
    return to_text(base64.b64decode(fields["base64"])) if fields.keys() == {"base64"} else fields


class CallClient:
    """One `hotshelf call` process, fed a line at a time."""

    def __init__(self, program, *flags):
        self.process = subprocess.Popen([program, "call", *map(str, flags)], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE)

    def close(self):
        self.process.kill()
        self.process.communicate()

    def send(self, command):
        self.process.stdin.write(to_bytes(shlex.join(map(str, command))) + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline(), object_hook=from_json)

    def __call__(self, *command):
        self.send(command)
        return self.receive()


def plain(reply):
    """A reply without the differences between protocols: decimals and infinities become text."""
    if isinstance(reply, Decimal):
        return format(reply.normalize(), "f")
    if isinstance(reply, float) and abs(reply) == float("inf"):
        return str(reply)
    if isinstance(reply, list):
        return [plain(item) for item in reply]
    if isinstance(reply, dict):
        return {key: plain(value) for key, value in reply.items()}
    return reply


def has_unread_bytes(client):
    """Does not wait. It finds those too that came with an earlier reply, and that select() no longer sees."""
    if isinstance(client, CallClient):
        stream = client.process.stdout
        os.set_blocking(stream.fileno(), False)
        unread = stream.peek(1)
        os.set_blocking(stream.fileno(), True)
    else:
        timeout = client.socket.gettimeout()
        client.socket.settimeout(0)
        unread = client.stream.peek(1)
        client.socket.settimeout(timeout)
    return bool(unread)


def is_silent(client, seconds=0.25):
    """Whether nothing has arrived, or arrives for a while."""
    source = client.process.stdout if isinstance(client, CallClient) else client.socket
    return not select.select([source], [], [], seconds)[0] and not has_unread_bytes(client)


def accepted(reply):
    """Returns a reply, or a pipeline's replies, having checked that nothing in it is a refusal."""
    assert not isinstance(reply, Refusal), reply
    for item in reply if isinstance(reply, list) else []:
        accepted(item)
    return reply
