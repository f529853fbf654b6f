"""What is installed, used from outside the build as a new user would."""
import os
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from clients import CallClient
from nodes import Node
from pages import expect_walk_through
from servers import BUILD, IS_RELEASE, PROGRAM, PROJECT, TOOLS, Server, add_tenant, eventually, hotshelf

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
    refused = subprocess.run([built / "attached", directory, "ann"], capture_output=True, text=True, check=False,
                             **options)
    assert "no server is running" in refused.stderr and "hotshelf" not in run("ldd", built / "embedded")


def test_both_libraries_export_the_header_and_nothing_else():
    declared = sorted(re.findall(r"^HOTSHELF_API [^(]*?(\w+)\(", HEADER, re.M))
    for words in (["-D", BUILD / "libhotshelf.so"], ["-g", BUILD / "libhotshelf.a"]):
        assert sorted(re.findall(r"^\w+ [^A] (\w+)", run("nm", "--defined-only", *words), re.M)) == declared


def test_a_program_builds_by_pkg_config(prefix, directory):
    library = next(prefix.rglob("libhotshelf.so")).parent
    env = os.environ | {"PKG_CONFIG_PATH": str(library / "pkgconfig"), "LD_LIBRARY_PATH": str(library)}
    shared = run("pkg-config", "--cflags", "--libs", "hotshelf", env=env).split()
    static = run("pkg-config", "--cflags", "--libs", "--static", "hotshelf",
                 env=env).replace("-lhotshelf", "-l:libhotshelf.a").split()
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
        f"-DHOTSHELF_GIT_URL={PROJECT.as_uri()}", f"-DCMAKE_PREFIX_PATH={TOOLS / 'dpdk' / 'usr'}")
    run("cmake", "--build", directory / "built")
    expect_examples_to_work(directory / "built", directory)
    assert not re.search("mimalloc|curl|microhttpd", (directory / "built" / "CMakeCache.txt").read_text(), re.I)


@pytest.mark.thorough
def test_the_deb_has_everything_and_runs_the_readme(start, directory):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory / "packed")
    deb, root = next((directory / "packed").glob("hotshelf_*.deb")), directory / "root"
    run("dpkg-deb", "--extract", deb, root)
    depends = set(re.findall(r"[\w.-]+", run("dpkg-deb", "-f", deb, "Depends")))
    assert {"libcsv3", "libedit2", "libmicrohttpd12", "libsystemd0", "tzdata"} < depends
    names = {path.name for path in root.rglob("*")}
    assert {"hotshelf-bench", "libhotshelf.so.0", "libhotshelf.a", "hotshelf.h", "hotshelf.pc", "alerts.yml",
            "dashboard.json"} < names

    notices = {path.name: path.read_text() for path in (root / "usr/share/doc/hotshelf/notices").iterdir()}
    assert "Redistributions in binary form" in notices["dpdk"] and "Kip Macy" in notices["dpdk-ring"]
    assert "Yann Collet" in notices["xxhash"] and "Jens Axboe" in notices["uring"]

    manual = subprocess.run(["man", "--warnings", "-l", root / "usr/share/man/man1/hotshelf.1"], capture_output=True,
                            text=True, check=True)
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


def unit_settings(prefix, name):
    return dict(re.findall(r"^(\w+)=(.*)", (prefix / "lib/systemd/system" / name).read_text(), re.M))


def test_systemd_accepts_the_units_and_never_gives_them_up(prefix, directory):
    for name in (f"hotshelf{part}.service" for part in ("", "-console", "-kafka-in@", "-kafka-out@", "-sql@")):
        text = (prefix / "lib/systemd/system" / name).read_text()
        (directory / name).write_text(text.replace("ExecStart=", f"ExecStart={prefix}/bin/"))
        result = subprocess.run(["systemd-analyze", "verify", "--man=no", directory / name], capture_output=True,
                                text=True, check=False)
        assert (result.returncode, result.stdout + result.stderr) == (0, "")
        assert unit_settings(prefix, name)["StartLimitIntervalSec"] == "0"
    settings = unit_settings(prefix, "hotshelf.service")
    assert (settings["Type"], settings["TimeoutStartSec"]) == ("notify", "infinity")
    assert settings["OOMPolicy"] == "continue"  # or the death of an image's maker would stop the server


def test_systemd_is_told_of_a_start_only_if_recovery_succeeds(start, directory, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(directory / "notify"))
        manager.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", str(directory / "notify"))
        server = start()
        assert server.binary()("ZADD", "z", 1, "a") == 1 and manager.recv(99) == b"READY=1"
        server.stop()
        (server.dir / "checkpoint").write_bytes(b"damaged")
        assert "checkpoint" in hotshelf("serve", "--dir", server.dir, "--port", 0).stderr
        with pytest.raises(BlockingIOError):
            manager.recv(99)


def test_the_units_reload_reads_the_tenants_and_does_no_harm_without_them(prefix, start, directory):
    add_tenant(directory / "tenants", "first", "admin")
    plain, guarded = start(), start("--tenants", directory / "tenants", name="guarded")
    token = add_tenant(directory / "tenants", "second", "admin")
    for server in plain, guarded:
        run(*shlex.split(unit_settings(prefix, "hotshelf.service")["ExecReload"]),
            env={"MAINPID": str(server.process.pid)})
    assert "reloaded the tenants" in guarded.process.stderr.readline()
    assert plain.resp()("PING") == guarded.resp(login=("second", token))("PING") == "PONG"


def keepalive_seconds(port):
    """Of both ends of each connection to that port, or None while any has another timer running."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    timers = [row[5].split(":") for row in rows if row[3] == "01" and f"0100007F:{port:04X}" in row[1:3]]
    if all(kind in ("00", "02") for kind, _ in timers):
        return [int(ticks, 16) / os.sysconf("SC_CLK_TCK") for _, ticks in timers]
    return None


def test_both_ends_of_a_clients_and_a_followers_connection_probe_after_five_minutes(start):
    leader = start("--ack", "disk", kind=Node, name="a")
    start("--ack", "disk", "--follow", leader.address, kind=Node, name="b").await_following(leader)
    server = start()
    assert server.keep(CallClient(PROGRAM, "--port", server.port))("PING") == "PONG"
    for port in server.port, leader.relay_port:
        seconds = eventually(lambda port=port: keepalive_seconds(port))
        assert len(seconds) >= 2 and all(100 < left <= 300 for left in seconds), seconds
