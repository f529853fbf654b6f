"""hotshelf-bench count, on the operations that have little to load."""
import configparser
import os
import re
import subprocess

import pytest
from servers import BUILD

needs_preload = pytest.mark.skipif(not (BUILD / "libcount-preload.so").exists(),
                                   reason="./dev count has not been run on this build")


@pytest.fixture
def count(directory):
    (directory / "servers").mkdir()

    def run(*words):
        flags = ["--dir", directory / "servers", "--output", directory / "profiles", *words]
        result = subprocess.run([BUILD / "hotshelf-bench", "count", *flags], capture_output=True, text=True,
                                timeout=300, check=False)
        assert not os.listdir(directory / "servers"), result.stderr
        return result
    return run


def read_figures(path):
    figures = configparser.ConfigParser()
    figures.read(path)
    return {name: {key: int(value) for key, value in figures[name].items()} for name in figures.sections()}


@needs_preload
@pytest.mark.heavy
@pytest.mark.thorough
def test_counts_repeat_and_only_a_rise_of_over_a_tenth_fails(count, directory):
    path = directory / "figures"
    path.write_text("[top]\ninstructions=7\nundo_bytes=0\n")
    assert count("--figures", path, "--record", "ping", "claim").returncode == 0
    figures = read_figures(path)
    ping, claim = figures["ping"], figures["claim"]
    assert figures["top"]["instructions"] == 7
    assert 0 < ping["instructions"] < claim["instructions"] and 0 == ping["undo_bytes"] < claim["undo_bytes"]
    assert sorted(os.listdir(directory / "profiles")) == ["claim.out", "ping.out"]
    total = re.search(r"^totals: (\d+)$", (directory / "profiles" / "claim.out").read_text(), re.M)
    assert int(total[1]) // 32768 == claim["instructions"]

    def count_after(name, instructions_rise, bytes_rise):
        text = (f"[{name}]\ninstructions={round(figures[name]['instructions'] / instructions_rise)}\n"
                f"undo_bytes={round(figures[name]['undo_bytes'] / bytes_rise)}\n")
        path.write_text(text)
        result = count("--figures", path, name)
        assert path.read_text() == text
        return result.returncode, "RISEN" in result.stdout

    assert count_after("ping", 1.07, 1) == (0, False)
    assert count_after("ping", 1.13, 1) == (3, True)
    assert count_after("claim", 0.5, 1.13) == (3, True)
    result = count("--figures", path, "ping")
    assert result.returncode == 3 and "NOT RECORDED" in result.stdout


@pytest.mark.parametrize("words, status, message", [
    (["pong"], 2, "no operation 'pong'"), (["--record"], 2, "goes with --figures"),
    (["--build", "/none"], 2, "cannot run /none/hotshelf"), (["--figures", "/none"], 1, "cannot read /none")])
def test_a_wrong_command_line_counts_nothing(count, words, status, message):
    result = count(*words)
    assert result.returncode == status and message in result.stderr and not result.stdout
