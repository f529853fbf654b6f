"""Spin searches every state of the sharding protocols' models, and must catch each planted fault."""
import re
import shutil
import subprocess

import pytest
from marks import first_is_quick
from servers import PROJECT

MODELS = PROJECT / "tests/models"
SMALL_ESCROW = "STOCK=2 DAYSTOCK=1"

# The rule that each fault breaks.
FAULTS = {
    "escrow": {
        "CREDIT_BEFORE_DEBIT": "within_stock",
        "DAY_FROM_OLD_REPORT": "within_daystock",
        "DAY_SOLD_OUT_ONLY_AT_ZERO": "last_claim_is_refused",
        "INCREMENTS": "within_stock",
        "LATER_DAY_IS_TODAY": "within_daystock",
        "LENDER_DAY_GOES_BACK": "within_daystock",
        "LOCAL_SOLD_OUT": "sold_out_is_true",
        "LOWER_WITHOUT_GATHERING": "within_stock",
        "NO_CLOCK_ADVANCE": "within_daystock",
        "OTHERS_OF_ANY_DAY": "day_sold_out_is_true",
        "RECALL_IGNORES_DAY_POOL": "all_is_sold",
        "RECALL_OUTLIVES_LOAN": "all_is_sold",
        "RECLAIM_ON_TIMEOUT": "within_stock",
    },
    "move": {
        "ABORT_NOT_REPEATED": "ends_in_agreement",
        "CONFIRMED_TIMES_OUT": "data_is_kept",
        "DELETE_BEFORE_SWAP": "data_is_kept",
        "DELETION_NOT_SENT": "reads_are_current",
        "DIRTY_NOT_RESENT": "reads_are_current",
        "FENCE_WITHOUT_ID": "data_is_kept",
        "IMPORT_WHILE_DELETING": "data_is_kept",
        "NO_FENCE": "data_is_kept",
        "NO_LAST_MOVE": "one_owner",
        "SERVE_AT_CONFIRM": "one_owner",
    },
}


def search(directory, model, switches, optimize="-O0", depth=10_000, megabytes=2000):
    """Returns the verifier's output. Its exit status is 0 whatever it finds."""
    shutil.copytree(MODELS, directory, dirs_exist_ok=True)
    for words in (["spin", *(f"-D{switch}" for switch in switches.split()), "-a", f"{model}.pml"],
                  ["cc", optimize, "-w", "-DSAFETY", "-DNOREDUCE", f"-DMEMLIM={megabytes}", "-o", "pan", "pan.c"],
                  ["./pan", "-n", "-w22", f"-m{depth}"]):
        result = subprocess.run(words, cwd=directory, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
    print(result.stdout)
    return result.stdout


def is_verified(output):
    return "errors: 0\n" in output and not re.search("depth too small|Search not completed|MEMLIM", output)


@pytest.mark.parametrize("bounds", first_is_quick(
    SMALL_ESCROW,
    "STOCK=3 DAYSTOCK=2",
    "STOCK=2 DAYSTOCK=2 ORDERS=3",
    "STOCK=2 DAYSTOCK=2 CHANGES=2",
    f"{SMALL_ESCROW} DAYS=3 CHANGES=0",
    f"{SMALL_ESCROW} SHARDS=3 CHANGES=0",
    "STOCK=2 DAYSTOCK=2 DAYS=1 DELAYED=2"))
def test_escrow(directory, bounds):
    assert is_verified(search(directory, "escrow", bounds, "-O1"))


@pytest.mark.parametrize("bounds", first_is_quick("MOVES=2 KEYS=1 WRITES=2", "MOVES=2 KEYS=2 WRITES=2",
                                                  "MOVES=3 KEYS=1 WRITES=1"))
def test_move(directory, bounds):
    assert is_verified(search(directory, "move", bounds, "-O1"))


@pytest.mark.thorough
@pytest.mark.parametrize("model, fault", [(model, fault) for model in FAULTS for fault in FAULTS[model]])
def test_planted_fault_is_caught(directory, model, fault):
    rule = FAULTS[model][fault]
    # A low daily stock would hide a sale beyond the stock.
    bounds = "" if model == "move" else "STOCK=2 DAYSTOCK=2" if rule == "within_stock" else SMALL_ESCROW
    assert f"assertion violated {rule} " in search(directory, model, f"{bounds} FAULT_{fault} ONLY={rule}")


@pytest.mark.parametrize("model", FAULTS)
def test_every_planted_fault_is_listed(model):
    assert set(re.findall(r"\bFAULT_(\w+)", (MODELS / f"{model}.pml").read_text())) == set(FAULTS[model])


@pytest.mark.thorough
@pytest.mark.parametrize("limit", [{"depth": 40}, {"megabytes": 40}], ids=["depth", "memory"])
def test_incomplete_search_verifies_nothing(directory, limit):
    output = search(directory, "move", "", **limit)
    assert "errors: 0\n" in output
    assert not is_verified(output)
