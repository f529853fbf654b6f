"""The scenarios on two shards, with all slots moved from one to the other after every write."""
import re

import pytest
from binary_client import Refusal
from clients import plain
from servers import eventually
from shards import SLOTS, Shards
from test_scenarios import CASES, check, words_of

# Left out: what belongs to one shard, such as its files, events and rate of reconciling; commands with keys of several
# slots; and imported grant ids.
ELSEWHERE = re.compile(r"^(load|tenant|EVENTS\.|SOURCE\.|MIRROR\.|MULTI|WATCH|INFO|CONFIG|TODO\.DEFINE .* RATE|"
                       r"ZUNION|RENAME|ZMPOP|COUPON\.PUT)", re.I | re.M)
MOVABLE = [case for case in CASES if not ELSEWHERE.search("\n".join(case[1]))]
LAGGING = {"COUPON.INFO", "COUPON.LIST", "COUPON.DROP"}  # these go by the other shard's last report


class GrantIds:
    """The scenarios number grants from 1, as a lone node does."""

    def __init__(self):
        self.real = [None]

    def to_real(self, words):
        line = " ".join(words)
        found = re.search(r" (?:GRANTS|USING \d+|AFTER)((?: \d+)+)", line) if line.startswith("COUPON.") else None
        start = line.count(" ", 0, found.start(1)) + 1 if found else 0
        known = {str(number): str(real) for number, real in enumerate(self.real) if real}
        return [known.get(word, word) if found and 0 <= at - start < found[1].count(" ") else word
                for at, word in enumerate(words)]

    def number(self, real):
        if real not in self.real:
            self.real.append(real)
        return self.real.index(real) or None

    def from_real(self, reply):
        if isinstance(reply, Refusal):
            return Refusal(reply.word, re.sub(r"(?:(?<=grant )|(?<=grants )|(?<=\d and ))\d+", lambda found: str(
                self.real.index(int(found[0])) if int(found[0]) in self.real else found[0]), reply.message))
        if isinstance(reply, list):
            return [self.from_real(item) for item in reply]
        if isinstance(reply, dict):
            return {key: self.number(value) if key in ("id", "grant") else self.from_real(value)
                    for key, value in reply.items()}
        return reply


def passes(action):
    try:
        action()
    except AssertionError:
        return False
    return True


def run(shard, words, wanted, names, ids):
    if words[0] == "COUPON.DROP":  # the catalog knows how many grants there are, but not their states
        wanted = wanted.partition(" ")[0]

    def ask():
        reply = plain(shard(*ids.to_real(words)))
        check(ids.from_real(reply) if words[0].startswith("COUPON.") else reply, wanted, names)
    eventually(lambda: passes(ask), 5) if words[0] in LAGGING else ask()


@pytest.mark.thorough
@pytest.mark.parametrize("title, lines", MOVABLE, ids=[title for title, _ in MOVABLE])
def test_scenario_while_moving(directory, title, lines):
    with Shards(directory, "--clock", "manual", *"".join(title.partition(" --")[1:]).split()) as shards:
        here, there = shards.add("a", "b")
        reads = {row[0].upper() for row in here("COMMAND") if "readonly" in row[2]}
        names, ids = {}, GrantIds()
        for line in lines:
            print(line)
            if line.partition(" ")[0] in ("", "restart", "#"):
                continue
            command, _, wanted = line.partition(" => ")
            words = words_of(command, names)
            if words[0].startswith("CLOCK."):
                there(*words)
            run(here, words, wanted, names, ids)
            if words[0].upper() not in reads:
                shards.move(0, SLOTS - 1, here.name, there.name)
                here, there = there, here
