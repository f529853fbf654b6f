"""The profile-guided build. The compiler itself refuses a profile that is missing."""
import json
import subprocess

import pytest
from servers import BUILD, PROJECT

INSTRUMENTED = BUILD / "instrumented"
PRODUCT = tuple(f"{PROJECT}/{top}/" for top in ("shm", "engine", "net"))
UNTRAINED = (f"{PROJECT}/net/bindings/",
             *(f"{PROJECT}/net/connectors/{name}/" for name in ("kafka", "mapping", "database", "tables", "sql")))
HAS_PROFILE = "HOTSHELF_PGO:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
pytestmark = [pytest.mark.heavy, pytest.mark.skipif(not HAS_PROFILE, reason="this build has no profile")]


def ask_ninja(build, *words):
    return set(subprocess.run(["ninja", "-C", build, "-t", *words], capture_output=True, text=True,
                              check=True).stdout.split())


def test_a_change_to_any_source_trains_again_and_compiles_every_source_again():
    entries = [entry for entry in json.loads((BUILD / "compile_commands.json").read_text())
               if entry["file"].startswith(PRODUCT) and not entry["file"].startswith(UNTRAINED)
               and " -o tests/" not in entry["command"]]
    assert len(entries) > 200 and all(f"-fprofile-use={INSTRUMENTED}/profile " in each["command"] for each in entries)
    assert {entry["file"] for entry in entries} <= ask_ninja(INSTRUMENTED, "inputs", "profile/complete")
    objects = {entry["command"].partition(" -o ")[2].split()[0] for entry in entries}
    assert objects <= ask_ninja(BUILD, "query", "instrumented/profile/complete")
