"""Runs the ```console blocks of a page."""
import os
import re
import subprocess


def expect_walk_through(text, programs, directory):
    """A server must be running on `directory`/hotshelf-data. In what the page shows, ... stands for any text."""
    session = "".join(re.findall(r"```console\n(.*?)```", text, re.S))
    commands = "\n".join(re.findall(r"^\$ (.*)", session, re.M))
    printed = subprocess.run(
        ["bash", "-c", commands],
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        env=os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"},
    ).stdout
    shown = re.escape(re.sub(r"^\$ .*\n", "", session, flags=re.M)).replace(r"\.\.\.", ".*")
    assert commands and re.fullmatch(shown, printed), printed
