"""What is installed, used from outside the build as a new user would."""
import os
import re
import shutil
import subprocess

import pytest
from pages import expect_walk_through
from servers import BUILD, IS_RELEASE, PROJECT, Server

EXAMPLES = PROJECT / "docs" / "examples"
HEADER = (PROJECT / "engine" / "include" / "hotshelf.h").read_text()
FLAGS = [] if IS_RELEASE else ["-fsanitize=address,undefined"]


def run(*words, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def prefix(directory):
    """It is moved after the install, so nothing in it may know where it was."""
    run("cmake", "--install", BUILD, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "usr")


def expect_examples_to_work(built, directory, **options):
    assert run(built / "embedded", directory / "own", "ann", **options) == "rank 1 of 1, score 1\n"
    refused = subprocess.run([built / "attached", directory, "ann"], capture_output=True, text=True, check=False, **options)
    assert "no server is running" in refused.stderr and "hotshelf" not in run("ldd", built / "embedded")


def test_both_libraries_export_the_header_and_nothing_else():
    declared = sorted(re.findall(r"^HOTSHELF_API [^(]*?(\w+)\(", HEADER, re.M))
    for words in (["-D", BUILD / "libhotshelf.so"], ["-g", BUILD / "libhotshelf.a"]):
        assert sorted(re.findall(r"^\w+ [^A] (\w+)", run("nm", "--defined-only", *words), re.M)) == declared


def test_a_program_builds_by_pkg_config(prefix, directory):
    library = next(prefix.rglob("libhotshelf.so")).parent
    env = os.environ | {"PKG_CONFIG_PATH": str(library / "pkgconfig"), "LD_LIBRARY_PATH": str(library)}
    shared = run("pkg-config", "--cflags", "--libs", "hotshelf", env=env).split()
    static = run("pkg-config", "--cflags", "--libs", "--static", "hotshelf", env=env).replace("-lhotshelf", "-l:libhotshelf.a").split()
    run("cc", *FLAGS, EXAMPLES / "attached.c", *shared, "-o", directory / "attached")
    run("cc", *FLAGS, EXAMPLES / "embedded.c", *static, "-o", directory / "embedded")
    expect_examples_to_work(directory, directory, env=env)


def test_a_project_builds_by_find_package(prefix, directory):
    run("cmake", "-S", prefix / "share/doc/hotshelf/docs/examples", "-B", directory / "built", "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(FLAGS)}")
    run("cmake", "--build", directory / "built")
    expect_examples_to_work(directory / "built", directory)


@pytest.mark.thorough
@pytest.mark.skipif(not IS_RELEASE, reason="it makes a build of its own, and once is enough")
def test_a_project_builds_by_fetch_content_from_the_last_commit(directory):
    run("cmake", "-S", shutil.copytree(EXAMPLES, directory / "app"), "-B", directory / "built", "-G", "Ninja",
        f"-DHOTSHELF_GIT_URL={PROJECT.as_uri()}")
    run("cmake", "--build", directory / "built")
    expect_examples_to_work(directory / "built", directory)
    assert not re.search("mimalloc|curl|microhttpd", (directory / "built" / "CMakeCache.txt").read_text(), re.I)


def test_the_deb_has_everything_and_runs_the_readme(start, directory):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory / "packed")
    deb, root = next((directory / "packed").glob("hotshelf_*.deb")), directory / "root"
    run("dpkg-deb", "--extract", deb, root)
    assert {"libcsv3", "libedit2", "libmicrohttpd12", "tzdata"} < set(re.findall(r"[\w.-]+", run("dpkg-deb", "-f", deb, "Depends")))
    names = {path.name for path in root.rglob("*")}
    assert {"hotshelf-bench", "libhotshelf.so.0", "libhotshelf.a", "hotshelf.h", "hotshelf.pc", "alerts.yml"} < names

    manual = subprocess.run(["man", "--warnings", "-l", root / "usr/share/man/man1/hotshelf.1"], capture_output=True, text=True, check=True)
    assert "--checkpoint-after SIZE" in manual.stdout and manual.stderr == ""
    (root / "etc").mkdir()
    if os.geteuid() == 0:
        run("systemd-sysusers", f"--root={root}")
        assert re.fullmatch(r"hotshelf:x:\d{3}:.*:/var/lib/hotshelf:.*nologin\n", (root / "etc/passwd").read_text())

    class Installed(Server):
        def command(self):
            return [root / "usr/bin/hotshelf", *super().command()[1:]]

    start(kind=Installed, name="hotshelf-data")
    expect_walk_through((root / "usr/share/doc/hotshelf/README.md").read_text(), root / "usr/bin", directory)
