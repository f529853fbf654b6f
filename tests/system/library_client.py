"""A handle from hotshelf_connect_cluster(), in the program tests/programs/cluster_client.c."""
import json
import subprocess
from dataclasses import dataclass

from binary_client import Refusal
from servers import BUILD, die_with_parent

RESUME = -1
SENDS_AHEAD = 500  # so that neither pipe fills up


@dataclass
class Failure:
    errno: int
    text: str


def from_json(fields):
    if fields.keys() == {"refusal"}:
        return Refusal.of(fields["refusal"])
    return Failure(**fields) if fields.keys() == {"errno", "text"} else fields


class LibraryClient:
    def __init__(self, nodes, timeout_ms=30000, login=()):
        self.process = subprocess.Popen([BUILD / "tests" / "cluster-client", nodes, str(timeout_ms), *login],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                        preexec_fn=die_with_parent)
        self.connected = self.outcome()

    def close(self):
        """It must end cleanly, and so with no leak under a sanitizer."""
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()
        assert self.process.wait() == 0

    def begin(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def outcome(self):
        return json.loads(self.process.stdout.readline(), object_hook=from_json)

    def act(self, *words):
        self.begin(*words)
        return self.outcome()

    def __call__(self, *command):
        return self.act("call", *command)

    def act_all(self, actions):
        outcomes = []
        for first in range(0, len(actions), SENDS_AHEAD):
            some = actions[first:first + SENDS_AHEAD]
            for action in some:
                self.begin(*action)
            outcomes += [self.outcome() for _ in some]
        return outcomes

    def send(self, *commands):
        assert self.act_all([("send", *command) for command in commands]) == [None] * len(commands)

    def receive(self, count):
        return self.act_all([("receive",)] * count)

    def pipeline(self, commands):
        self.send(*commands)
        return self.receive(len(commands))

    def read_many(self, reads):
        return self.act("read-many", *(word for read in reads for word in (*read, ";")))

    def follow(self, topic, consumer="-", position=RESUME, idle_ms=0, most=0):
        """Returns the events, the position and the result."""
        *events, position, result = self.act("follow", topic, consumer, position, idle_ms, most)
        return events, position, result
