"""What a node's threads for other shards leave behind once an outage is over."""
import contextlib

import pytest
from clients import accepted
from nodes import word_of
from servers import eventually
from shards import Shards


@pytest.mark.thorough
def test_a_deposed_leader_forgets_its_trouble_with_another_shard(directory):
    with Shards(directory, "--lease", "2s", followers=1) as shards:
        shards.add("a", "b")
        old, new = shards["b"].leader(), shards["b"].follower()
        for node in shards["a"].nodes:
            node.freeze()
        eventually(lambda: "cannot talk to shard a" in old["shard_error"])
        old.freeze()
        eventually(lambda: new["role"] == "master")
        old.thaw()
        eventually(lambda: old["role"] == "slave" and old["shard_error"] == "", 20)


@pytest.mark.thorough
def test_catalog_writes_do_not_pile_up_behind_a_shard_that_is_down(directory):
    with Shards(directory, "--lease", "60s") as shards, contextlib.ExitStack() as stack:
        shards.add("a", "b", "c").await_maps()
        shards["c"].nodes[0].freeze()
        clients = [stack.enter_context(contextlib.closing(shards["b"].leader().connect())) for _ in range(30)]
        for number, client in enumerate(clients):
            client.send(("TODO.DEFINE", f"k{number}"))
        words = {f"k{number}": word_of(client.receive()) for number, client in enumerate(clients)}
        assert set(words.values()) == {"INCOMPLETE", "TRYAGAIN"}
        defined = {kind["kind"] for kind in accepted(shards["a"]("TODO.KINDS"))}
        assert defined == {kind for kind, word in words.items() if word == "INCOMPLETE"}
