"""Runs the simulator, and shows that it catches faults which are put into the engine on purpose."""
import re
import subprocess

import pytest
from marks import first_is_quick
from servers import BUILD, IS_RELEASE

SIMULATOR = BUILD / "tests" / "simulator"


def simulate(program, seed, crashes, *mode):
    return subprocess.run(
        [program, str(seed), str(crashes), *mode], capture_output=True, text=True, timeout=600, check=False
    )


@pytest.mark.heavy
@pytest.mark.parametrize("part", first_is_quick(0, 1))
def test_crashes_and_failures_lose_nothing(rng, part):
    result = simulate(SIMULATOR, rng.randrange(2**31) + part * 2**31, 2500 if IS_RELEASE else 300)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.heavy
def test_two_nodes_lose_nothing_and_agree(rng):
    result = simulate(SIMULATOR, rng.randrange(2**32), 2500 if IS_RELEASE else 150, "pair")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_leader_that_was_cut_off_with_a_purge_due_can_rejoin():
    result = simulate(SIMULATOR, 3134858940, 1, "pair")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_follower_with_no_batch_makes_no_checkpoint(rng):
    """With an even seed, the simulator asks a new follower for one."""
    result = simulate(SIMULATOR, 2 * rng.randrange(2**31), 1, "pair")
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"(\d+) checkpoints asked of a follower with no batch", result.stdout)[1]) > 0


@pytest.mark.skipif(IS_RELEASE, reason="a release build has no mutants")
def test_two_nodes_catch_a_reply_that_does_not_wait_for_the_follower():
    result = simulate(f"{SIMULATOR}-without-replica", 1, 2000, "pair")
    complaints = ["had been seen was lost", "no state of its leader's", "cannot rejoin"]
    assert result.returncode == 1 and any(complaint in result.stderr for complaint in complaints), result.stderr


@pytest.mark.thorough
@pytest.mark.skipif(IS_RELEASE, reason="a release build has no mutants")
@pytest.mark.parametrize("mutant, complaints", [
    ("with-early-reply", ["an acknowledged write was lost", "id is about to be given again"]),
    ("without-file-sync", ["the start was refused", "an acknowledged write was lost", "id is about to be given again"]),
    ("without-rename-sync", ["the start was refused"]),
    ("without-disk-check", ["though the disk had no room"]),
    ("without-rewrite", ["the start was refused", "an acknowledged write was lost"]),
    ("without-id-skip", ["id is about to be given again"]),
    ("with-early-spill", ["the start was refused", "not what batch", "not those that were made"]),
    ("without-consumers-hold", ["dropped before its consumer", "which events its consumers need"]),
    ("without-before-image", ["a reader saw what was not the published state", "card is out of date"]),
    ("without-moving-endings", ["defragmentation does not reach every object"]),
    ("without-moved-summary", ["leads to no object", "overflows its slot", "summary is out of date",
                               "the recovered state is not"]),
    ("without-wiping", ["is still in the segment", "is still in the undo area"]),
    ("without-blanking", ["is still in events-", "not those that were made"]),
    ("without-snapshot", ["the recovered state is not what batch", "counts disagree", "does not fit the data before"]),
])
def test_the_simulator_catches(mutant, complaints):
    # With earlier seeds, a summary that was left behind crashes the engine before the simulator can look.
    result = simulate(f"{SIMULATOR}-{mutant}", 4 if mutant == "without-moved-summary" else 1, 2000)
    assert result.returncode == 1 and any(complaint in result.stderr for complaint in complaints), result.stderr
