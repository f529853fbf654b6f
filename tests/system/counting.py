"""Counts the instructions that a program runs, so that a test can bound work without timing it."""
import re
import shutil

import pytest
from servers import IS_SANITIZED, Server

needs_valgrind = pytest.mark.skipif(IS_SANITIZED or not shutil.which("valgrind"),
                                    reason="it takes valgrind, and a build without sanitizers, to count the work")

# Valgrind counts each byte of a `rep stosb`, and how many zeros the log writes ahead depends on timing.
WITHOUT_REP_STOSB = f"GLIBC_TUNABLES=glibc.cpu.x86_rep_stosb_threshold={1 << 40}"


def counted(output):
    return ["env", WITHOUT_REP_STOSB,
            "valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={output}"]


def instructions(output):
    return int(re.search(r"^summary: (\d+)", output.read_text(), re.M)[1])


class CountedServer(Server):
    """With one thread, since what others do while they wait depends on timing too."""

    def command(self):
        return [*counted(self.dir.with_suffix(".count")), *super().command(), "--threads", 1]
