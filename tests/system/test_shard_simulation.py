"""Runs the shard simulator, and shows that it catches faults which are put into escrow and moves on purpose."""
import subprocess

import pytest
from servers import BUILD, IS_RELEASE

SIMULATOR = BUILD / "tests" / "shard-simulator"


def simulate(program, seed, runs):
    return subprocess.run([program, str(seed), str(runs)], capture_output=True, text=True, timeout=600, check=False)


@pytest.mark.parametrize("runs", [15, pytest.param(2000 if IS_RELEASE else 400, marks=pytest.mark.thorough)])
def test_shards_agree_with_the_model_and_with_a_lone_node(rng, runs):
    result = simulate(SIMULATOR, rng.randrange(2**32), runs)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_shard_that_misses_a_lower_keep_still_frees_the_grants_in_time():
    result = simulate(SIMULATOR, 1100032126, 1)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.thorough
@pytest.mark.skipif(IS_RELEASE, reason="a release build has no mutants")
@pytest.mark.parametrize("mutant, complaints", [
    ("with-overdraft", ["stock that it was not lent", "stock is exceeded"]),
    ("without-handing-back", ["the last units are not sold"]),
    ("without-day-pool", ["the daily stock is exceeded"]),
    ("without-gathering", ["stock is exceeded", "a coupon that was dropped is issued", "COUPON.INFO total"]),
    ("with-own-claims-twice", ["SOLD_OUT is untrue", "COUPON.INFO"]),
    ("without-own-pause", ["a paused coupon is issued", "COUPON.INFO"]),
    ("without-moved-day", ["a user's limit is exceeded"]),
    ("without-marking-claims", ["the target's copy differs", "missing", "the catalog counts"]),
    ("without-moved-runs", ["a lone node would differ"]),
    ("without-parking", ["of the event"]),
    ("without-moved-producers", ["a lone node would differ"]),
    ("without-marking-offsets", ["and its slot is at"]),
    ("without-freezing", ["takes writes for", "the target's copy differs"]),
    ("without-deletion", ["a key of another's slot"]),
    ("without-saved-moves", ["has recovered another state"]),
    ("with-second-decision", ["takes writes for", "other slots than the map"]),
    ("without-checksum", ["has taken a damaged message"]),
])
def test_the_shard_simulator_catches(mutant, complaints):
    result = simulate(f"{SIMULATOR}-{mutant}", 1, 500)
    assert result.returncode == 1 and any(complaint in result.stderr for complaint in complaints), result.stderr
