"""Runs the cluster simulator, and shows that it catches faults which are put into the server on purpose."""
import re
import subprocess

import pytest
from marks import first_is_quick
from servers import BUILD, IS_RELEASE

SIMULATOR = BUILD / "tests" / "cluster-simulator"
DIVERGED = "was lost|oversold|misses write|on two disks|missing elsewhere|long after the last fault|broken invariant"


def simulate(program, seed, seeds, *mode):
    return subprocess.run(
        [program, str(seed), str(seeds), *mode], capture_output=True, text=True, timeout=600, check=False
    )


@pytest.mark.parametrize("part", first_is_quick(0, 1))
def test_a_cluster_under_faults_loses_nothing_and_recovers(rng, part):
    result = simulate(SIMULATOR, rng.randrange(2**31) + part * 2**31, 50 if IS_RELEASE else 15)
    assert result.returncode == 0, result.stdout + result.stderr
    counts = re.findall(r"[:,] (\d+) ", result.stdout)
    assert counts and "0" not in counts, result.stdout


def test_a_seed_repeats_its_run_exactly(rng):
    seed = rng.randrange(2**32)
    first, again, other = (simulate(SIMULATOR, each, 1, "trace") for each in (seed, seed, seed + 1))
    assert first.returncode == 0 and "FAULT" in first.stderr, first.stderr
    assert (first.stdout, first.stderr) == (again.stdout, again.stderr)
    assert first.stdout.split("digest")[1] != other.stdout.split("digest")[1]


# Each is caught by at least a fifth of all seeds, and the simulator stops at the first.
@pytest.mark.thorough
@pytest.mark.skipif(IS_RELEASE, reason="a release build has no mutants")
@pytest.mark.parametrize("mutant, complaint", [
    ("with-dropped-output", "reply|hello|write"),  # a reply may pass for that of another request
    ("with-early-release", "before it is on two disks"),
    ("with-dirty-interludes", "before it is on two disks|shows half"),
    ("without-divergence-check", DIVERGED),
    ("with-unlisted-leader", DIVERGED),
])
def test_the_cluster_simulator_catches(rng, mutant, complaint):
    result = simulate(f"{SIMULATOR}-{mutant}", rng.randrange(2**32), 200)
    assert result.returncode == 1 and re.search(complaint, result.stderr), result.stdout + result.stderr
