"""Flash sales on three replicated shards, through kills, freezes, partitions, restarts in place and moves of slots."""
import dataclasses
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from binary_client import Refusal
from namespaces import ISOLATED, why_unsupported
from sales_ledger import violations
from servers import die_with_parent


def doctorings(pickled):
    """Makes one kind of error at a time in a copy, and gives that with the words that must report it."""
    def fresh():
        told, kept, _ = pickle.loads(pickled)
        sale = max(told.sales, key=lambda sale: len(sale.granted()))
        claim = sale.granted()[0]
        return (told, kept), sale, claim, next(grant for grant in kept.grants if grant["id"] == claim.reply["id"])

    def refused(claim, word, user):
        return dataclasses.replace(claim, command=(*claim.command[:2], user), reply=Refusal(word, ""), began=0, ended=0)

    edits = {
        "lost grants": lambda kept, sale, claim, grant: kept.grants.remove(grant),
        "not sold out exactly": lambda kept, sale, claim, grant: kept.grants.append(grant | {"id": -1}),
        "grants from nowhere": lambda kept, sale, claim, grant: grant.update(user="nobody"),
        "an id occurs twice": lambda kept, sale, claim, grant: kept.grants.append(grant | {"coupon": "other"}),
        "one grant for two claims": lambda kept, sale, claim, grant: sale.claims.append(claim),
        "over the user's limit": lambda kept, sale, claim, grant: kept.grants.extend([grant] * sale.per_user),
        "below the user's limit": lambda kept, sale, claim, grant: sale.claims.append(refused(claim, "USER_LIMIT", "")),
        "sold out too soon": lambda kept, sale, claim, grant: sale.claims.append(refused(claim, "DAY_SOLD_OUT", "")),
        "oversold for a time": lambda kept, sale, claim, grant: sale.claims.extend([claim] * 1000),
        "granted in a pause": lambda kept, sale, claim, grant: setattr(sale, "pause", (0, claim.ended + 1)),
        "wrong stock": lambda kept, sale, claim, grant: kept.infos[sale.name].update(stock=1000),
        "wrong totals": lambda kept, sale, claim, grant: kept.infos[sale.name].update(used=-1),
        "wrong checkout": lambda kept, sale, claim, grant: grant.update(state="used", order="other"),
        "wrong todo": lambda kept, sale, claim, grant: kept.todos.popitem(),
        "wrong score": lambda kept, sale, claim, grant: kept.scores.popitem(),
        "not one owner": lambda kept, sale, claim, grant: kept.servers[0].append("other"),
        "wrong map": lambda kept, sale, claim, grant: kept.maps["b1"][0].clear(),
    }
    for words, edit in edits.items():
        outcome, *parts = fresh()
        edit(outcome[1], *parts)
        yield words, outcome


@pytest.mark.thorough
def test_soak(directory, rng):
    if reason := why_unsupported():
        pytest.skip(reason)
    subprocess.run([*ISOLATED, sys.executable, "-B", Path(__file__).with_name("shard_soak.py"), directory,
                    str(rng.getrandbits(64)), os.environ.get("HOTSHELF_FAULTS", "10")],
                   preexec_fn=die_with_parent, check=True)
    pickled = (directory / "outcome").read_bytes()
    ledger, holdings, wrong_answers = pickle.loads(pickled)
    print(f"{len(ledger.sales)} sales, {sum(len(sale.claims) for sale in ledger.sales)} claims, "
          f"{len(holdings.grants)} grants, {len(ledger.checkouts)} checkouts, {len(ledger.todos)} todos, "
          f"{sum(ledger.scores.values())} records")
    found = [*wrong_answers, *violations(ledger, holdings)]
    assert not found, "\n".join(found[:20])
    for words, outcome in doctorings(pickled):
        assert any(words in text for text in violations(*outcome)), words
