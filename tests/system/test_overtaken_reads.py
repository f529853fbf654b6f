"""Runs tests/overtaking, and shows that it catches faults which are put into the read path on purpose."""
import re
import subprocess

import pytest
from servers import BUILD, IS_RELEASE

PROGRAM = BUILD / "tests" / "overtaken-reads"


def run(program):
    return subprocess.run([program], capture_output=True, text=True, timeout=1200, check=False)


@pytest.mark.thorough
def test_every_read_is_right_or_knows_that_it_was_lapped_wherever_the_writer_overtakes_it():
    result = run(PROGRAM)
    assert result.returncode == 0, result.stderr
    assert int(re.match(r"(\d+) requests", result.stdout)[1]) > 100


@pytest.mark.thorough
@pytest.mark.skipif(IS_RELEASE, reason="a release build has no mutants")
@pytest.mark.parametrize("mutant, complaint", [
    ("without-second-stamp", "it is not as of its view's instant"),
    ("without-lap-check", "it is wrong, and does not know that it was lapped"),
    ("without-image-lap-check", "it is wrong, and does not know that it was lapped"),
    ("with-peek", "it peeks, where it must fetch"),
    ("with-unversioned-move", "from viewed to moved"),
    ("with-endless-loop", "it does not end"),
])
def test_a_fault_is_caught(mutant, complaint):
    result = run(f"{PROGRAM}-{mutant}")
    assert result.returncode == 1 and complaint in result.stderr, result.stderr
