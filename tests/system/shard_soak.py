"""The shards' soak itself, which test_shard_soak.py runs in a namespace: shard_soak.py DIRECTORY SEED FAULTS."""
import contextlib
import itertools
import pickle
import random
import sys
import time
from pathlib import Path

from bridged_shards import BridgedShards, ranges_of
from clients import accepted
from flash_sales import BOARDS, USERS, FlashSales
from nodes import digest_of, word_of
from sales_ledger import Holdings, violations
from script_runner import ScriptRunner
from servers import eventually
from shard_faults import Faults
from shards import SLOTS, slot_of

BALLAST = 20000  # todos, so that a move takes several pages
SETTLE_S = 10


def ask_leaders(shards, commands):
    """For each command, the replies of the shards that do not redirect it, by their names."""
    replies = [{} for _ in commands]
    for name in shards.names:
        with contextlib.closing(shards.leader(name).connect()) as connection:
            for at in range(0, len(commands), 500):
                for index, reply in enumerate(connection.pipeline(commands[at:at + 500]), at):
                    if word_of(reply) != "MOVED":
                        replies[index][name] = accepted(reply)
    return replies


def rows_of(shards, keys, command):
    return [(key, row) for key, replies in zip(keys, ask_leaders(shards, [command(key) for key in keys]))
            for reply in replies.values() for row in reply]


def add_ballast(shards, ledger):
    todos = [(f"u{number % USERS}", f"old{number}") for number in range(BALLAST)]
    ask_leaders(shards, [("TODO.ADD", user, "pay", ref, "DATA", "x" * 100) for user, ref in todos])
    ledger.todos |= dict.fromkeys(todos, "open")


def key_for_each_slot():
    keys = {}
    for number in itertools.count():
        keys[slot_of(number)] = number
        if len(keys) == SLOTS:
            return [keys[slot] for slot in range(SLOTS)]


def owners_in_map(node):
    owners = [[] for _ in range(SLOTS)]
    for entry in accepted(node("CLUSTER", "MAP"))["shards"]:
        for first, last in ranges_of(entry):
            for slot in range(first, last + 1):
                owners[slot].append(entry["name"])
    return owners


def read_holdings(shards, ledger):
    users = list({claim.command[2] for sale in ledger.sales for claim in sale.claims} | {u for u, _ in ledger.todos})
    wallets = rows_of(shards, users, lambda user: ("COUPON.WALLET", user, "STATE", "all", "LIMIT", 10000))
    todos = rows_of(shards, users, lambda user: ("TODO.LIST", user, "STATE", "all", "LIMIT", 10000))
    scores = rows_of(shards, BOARDS, lambda board: ("BOARD.TOP", board, 10000))
    servers = ask_leaders(shards, [("TODO.GATE", key, "buy") for key in key_for_each_slot()])
    catalog = shards.leader("a")
    return Holdings([grant for _, grant in wallets],
                    {sale.name: accepted(catalog("COUPON.INFO", sale.name)) for sale in ledger.sales},
                    {(user, todo["ref"]): todo["state"] for user, todo in todos},
                    {(board, member): float(score) for board, (_, member, score) in scores},
                    [list(replies) for replies in servers], {node.name: owners_in_map(node) for node in shards.nodes})


def settled_holdings(shards, ledger):
    """The catalog's totals and the nodes' maps follow a little later. Nothing is written meanwhile."""
    deadline = time.monotonic() + SETTLE_S
    while any(violations(ledger, holdings := read_holdings(shards, ledger))) and time.monotonic() < deadline:
        time.sleep(1)
    return holdings


def check_files(shards):
    """Every node stops cleanly and passes `hotshelf check`, and the nodes of a shard have the same data."""
    for name in shards.names:
        nodes = shards.nodes_of(name)
        eventually(lambda nodes=nodes: len({tuple(node.position()) for node in nodes}) == 1)
    for node in shards.nodes:
        node.process.terminate()
    for node in shards.nodes:
        assert node.wait() == 0, node.name
        assert "Sanitizer" not in node.said() and "runtime error" not in node.said(), node.name
    for name in shards.names:
        assert len({digest_of(node) for node in shards.nodes_of(name)}) == 1, name


def soak(shards, rng, count):
    shards.start()
    runner = ScriptRunner([node.client_address for node in shards.nodes], rng.random())
    sales, faults = FlashSales(runner, rng.random()), Faults(shards, rng)
    runner.add(sales.define())
    runner.await_all()
    add_ballast(shards, sales.ledger)
    sales.start()
    faults.inflict(count)
    sales.is_over = True
    runner.await_all()
    for sale in sales.ledger.sales:
        runner.add(sales.sell_out(sale))
    runner.await_all()
    shards.await_rest()
    eventually(lambda: not any(node["shard_error"] or node["shard_withheld"] for node in shards.nodes))
    holdings = settled_holdings(shards, sales.ledger)
    print(f"faults: {dict(sorted(faults.counts.items()))}\nattempts: {dict(runner.attempts)}")
    print({words: sum(node.said().count(words) for node in shards.nodes)
           for words in ("restarted with its shared memory", "the restart is called off")})
    check_files(shards)
    return sales.ledger, holdings, runner.errors


def main(directory, seed, count):
    with BridgedShards(directory) as shards:
        try:
            (directory / "outcome").write_bytes(pickle.dumps(soak(shards, random.Random(seed), count)))
        except BaseException:
            print(*(node.describe() for node in shards.nodes if node.output.exists()), sep="\n")
            raise


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
