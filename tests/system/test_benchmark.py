"""hotshelf-bench at a tiny size: that it measures, verifies and reports. No speed is asserted."""
import json
import os
import re
import shutil
import statistics
import subprocess
from xml.etree import ElementTree

import pytest
from servers import BUILD, PROJECT, add_tenant
from shards import Shards

TINY = "--members 3000 --users 1000 --connections 4 --rounds 1 --round-ms 60".split()
SHARE = "ranks as a share of PINGs"
GOALS = {
    "score update": 9, "synced update, not pipelined": 1.3, "p99.9 of an update during checkpoints": 5,
    "rank in an attached process, writer saturated": 70, "rank of a member": 9, "top 100 with scores": 8,
    "attached ranks, 64 in a call, writer saturated": 150,
    "claim on one hot coupon": 20, "store page of 200 coupons": 15, "a driver's todo list": 3.5,
    "ZINCRBY by redis-benchmark": 8, "ZREVRANK by redis-benchmark": 8, "claim by redis-benchmark": 7,
    "restart after kill -9, from a checkpoint": 5, "ZUNIONSTORE of two sets": 1, "ZINTERSTORE of two sets": 1,
    "price of 20 lines with 50 grants": 10,
}


@pytest.fixture
def bench(directory):
    (directory / "servers").mkdir()

    def run(*words, build=BUILD, **options):
        flags = [*TINY, "--dir", directory / "servers", "--report", directory / "report", *words]
        return subprocess.run([build / "hotshelf-bench", *map(str, flags)], capture_output=True, text=True,
                              timeout=300, check=False, **options)
    return run


def figures_of(result, directory):
    assert result.returncode == 0, result.stderr
    assert not os.listdir(directory / "servers")
    return json.loads((directory / "report.json").read_text())["figures"]


def peer_script(directory, version, flags=""):
    path = directory / "peer"
    path.write_text(f"#!/bin/sh\n[ $1 = --version ] && exec echo '{version}'\nexec redis-server \"$@\" {flags}\n")
    path.chmod(0o755)
    return path


@pytest.mark.heavy
def test_every_work_is_compared_with_the_peer(bench, directory):
    result = bench("versus")
    figures = figures_of(result, directory)
    assert {figure["work"]: figure["goal"] for figure in figures if figure["goal"]} == GOALS | {SHARE: 65}
    chart = "".join(ElementTree.parse(directory / "report.svg").getroot().itertext())
    for work in [*GOALS, "record of seven metrics"]:
        assert re.search(rf"^{work} +[\d,.]+ .. +[\d,.]+ .. +[\d.]+x", result.stdout, re.M) and work in chart
    assert result.stdout.splitlines()[0] in chart
    for server in 0, 1:
        rate, *delays = [figure["servers"][server]["median"] for figure in figures[:4]]
        assert rate > 0 and 0 < delays[0] <= delays[1] <= delays[2]


def test_a_brief_run_gives_ranks_as_a_share_of_pings_and_says_who_set_the_pace(bench, directory):
    result = bench("--brief", "board")
    figures = figures_of(result, directory)
    assert not any("p50" in (figure["detail"] or "") for figure in figures)
    own = {figure["work"]: figure["servers"][0] for figure in figures if not figure["detail"]}
    share = own[SHARE]["median"]
    assert share == pytest.approx(100 * own["rank of a member"]["median"] / own["PING"]["median"])
    assert re.search(rf"^{SHARE} .* % +{'meets' if share >= 65 else 'MISSES'} the goal of 65%$", result.stdout, re.M)
    loaded = [server for figure in figures for server in figure["servers"] if "load_busy" in server]
    assert len(loaded) == 9 and all(0 < server["load_busy"][0] <= 1 for server in loaded)
    bound = [server["load_busy"][0] > max(0.9, server["busy"][0]) for server in loaded]
    assert bound == [server["load_bound"] for server in loaded] and sum(bound) == result.stdout.count("SATURATED")


def test_the_ratio_is_against_the_best_peer_round_by_round(bench, directory):
    other = peer_script(directory, "<Other&> server v=1.2 sha=0")
    figures = figures_of(bench("--peer", other, "--rounds", 3, "--keys", "skewed", "claim"), directory)
    assert [figure["unit"] for figure in figures] == ["/s", "us", "us", "us"]
    for figure in figures:
        own, *peers = figure["servers"]
        assert len(peers) == 2 and peers[1]["name"] == "<Other&> 1.2"
        power = 1 if figure["unit"] == "/s" else -1
        best = max(peers, key=lambda peer: statistics.median(peer["rounds"]) ** power)
        ratios = [(ours / theirs) ** power for ours, theirs in zip(own["rounds"], best["rounds"])]
        assert (figure["best_peer"], figure["ratio"]) == (best["name"], pytest.approx(statistics.median(ratios)))
    assert "<Other&> 1.2" in "".join(ElementTree.parse(directory / "report.svg").getroot().itertext())


@pytest.mark.parametrize("suite, command, impostor", [
    ("board", "ZREVRANK", "ZRANK"), ("board", "ZREVRANGE", "ZRANGE"), ("list", "HGETALL", "HKEYS"),
    ("record", "ZREVRANGE", "ZRANGE")])
def test_a_wrong_reply_ends_the_run(bench, directory, suite, command, impostor):
    swapped = f"--rename-command {command} GONE --rename-command {impostor} {command}"
    result = bench("--peer", "none", "--peer", peer_script(directory, "Liar server v=1", swapped), suite)
    assert result.returncode == 1 and "wrong result" in result.stderr


def test_a_running_server_is_loaded_under_names_of_its_own(bench, directory, start):
    token = add_tenant(directory / "tenants", "tester", "admin")
    server = start("--tenants", directory / "tenants")
    client = server.resp(login=("tester", token))
    client("BOARD.DEFINE", "riders")
    client("BOARD.RECORD", "riders", "courier:000001", "METRICS", "score", 5)
    before = [client("BOARD.LIST"), client("BOARD.TOP", "riders", 9)]
    for keys in "uniform", "skewed":
        result = bench("--port", server.port, "--tenant", "tester", "--keys", keys, "--arrivals", 2000,
                       env={**os.environ, "HOTSHELF_TOKEN": token})
        figures = figures_of(result, directory)
        assert {len(figure["servers"]) for figure in figures} == {1}
        assert [figure["detail"] for figure in figures].count("p50 at 2,000 a second") == 6
    assert [client("BOARD.LIST"), client("BOARD.TOP", "riders", 9)] == before
    assert client("TODO.LIST", "driver:000001") == client("COUPON.WALLET", "user:000001") == []


def wrapped_build(directory, before):
    """This build again, whose server runs a line of shell first."""
    build = directory / "wrapped"
    build.mkdir()
    for name in "hotshelf-bench", "libhotshelf.so":
        shutil.copy(BUILD / name, build)
    (build / "hotshelf").write_text(f'#!/bin/sh\n{before}\nexec {BUILD}/hotshelf "$@"\n')
    (build / "hotshelf").chmod(0o755)
    return build


@pytest.mark.heavy
@pytest.mark.thorough
def test_two_builds_are_compared_pair_by_pair_each_with_its_own_server_and_library(bench, directory):
    other = wrapped_build(directory, f"echo >> {directory}/starts")
    result = bench("--against", other, "--rounds", 2, "--pairs", 2, "--round-ms", 10,
                   env=os.environ | {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(directory / "loaded")})
    assert result.returncode in (0, 3) and not os.listdir(directory / "servers"), result.stderr
    loaded = "".join(path.read_text() for path in directory.glob("loaded.*"))
    assert f"calling init: {other}/libhotshelf.so" in loaded and f"calling init: {BUILD}/libhotshelf.so" in loaded
    assert (directory / "starts").read_text().count("\n") == 6 * 2 + (1 + 4 + 1) + (1 + 4 + 4 + 1)
    rows = json.loads((directory / "report.json").read_text())["rows"]
    assert len({row["work"] for row in rows}) == 22
    for row in rows:
        clocks = row["wall"], row["processor"]
        for clock in clocks:
            ratios = [ours / theirs for ours, theirs in zip(clock["this_ns"], clock["other_ns"], strict=True)]
            assert len(ratios) == 4 and clock["ratio"] == pytest.approx(statistics.median(ratios))
            assert clock["least"] <= clock["ratio"] <= clock["greatest"]
        ratio, greatest = (max(clock[key] for clock in clocks) for key in ("ratio", "greatest"))
        assert row["verdict"] == ("SLOWER" if ratio > 1.05 else "unsure" if greatest > 1.05 else "ok")
        assert re.search(rf"^{row['work']}  .* {row['wall']['ratio']:.3f} .* {row['verdict']}$", result.stdout, re.M)
    assert (result.returncode == 3) == ("SLOWER" in result.stdout)


@pytest.mark.heavy
@pytest.mark.thorough
def test_a_build_that_is_slow_to_start_is_marked(bench, directory):
    result = bench("--against", BUILD, "restart", build=wrapped_build(directory, "sleep 3"))
    assert result.returncode == 3 and len(re.findall(r"^restart from .* SLOWER$", result.stdout, re.M)) == 2


def test_only_a_revision_is_built():
    result = subprocess.run([PROJECT / "perf" / "build-revision", "--all"], capture_output=True, text=True, check=False)
    assert result.returncode == 2 and "'--all' is no git revision" in result.stderr and not result.stdout


@pytest.mark.parametrize("words, status, message", [
    (["boards"], 2, "no suite 'boards'"), (["--keys", "hot"], 2, "--keys"),
    (["--peer", "/none"], 1, "cannot run the peer"),
    (["--port", 1, "restart"], 2, "starts its own"), (["--host", "localhost"], 2, "go with --port"),
    (["--report", "/none/report"], 1, "cannot write /none/report.json"),
    (["--against", "/none"], 1, "/none/libhotshelf.so"), (["--against", BUILD, "window"], 2, "no suite 'window'"),
    (["--against", BUILD, "--port", 1], 2, "cannot go with"), (["--pairs", 3], 2, "goes with --against")])
def test_a_wrong_command_line_starts_nothing(bench, directory, words, status, message):
    result = bench(*words)
    assert result.returncode == status and message in result.stderr
    assert not result.stdout and not os.listdir(directory / "servers")


def test_every_command_has_a_worst_request_that_runs(bench, server):
    result = bench("--peer", "none", "stalls")
    assert result.returncode == 0, result.stderr
    assert len(re.findall(r"^  [A-Z].* \d+\.\d[ *]$", result.stdout, re.M)) >= server.resp()("COMMAND", "COUNT")
    assert re.search(r"the longest of all: [\d.]+ ms, behind [A-Z]", result.stdout)


@pytest.mark.thorough
def test_the_suites_without_a_peer(bench, directory):
    result = bench(*"local todo riders nightly window ties scale sets coupon grants recovery crowd".split())
    assert len(figures_of(result, directory)) == 10
    assert re.search(r"gate check, attached: \d+ ns, with 0 allocations.*\n1000 due at once", result.stdout, re.S)
    for figure in ["one pair of rings", "engine embedded", "records of seven metrics", "ms behind",
                   "a sorted set: add", "the logarithm is", "bytes a set", "us of any store", "by 5000 products",
                   "memory per grant", "a start after kill -9", "and a checkpoint", "10000 connections, on epoll",
                   "with every member carried", "import grants, again", "coupon.expired", "an erased driver",
                   "dropping a kind"]:
        assert figure in result.stdout


@pytest.mark.thorough
def test_threads_and_tls_are_compared_with_the_peer_s(bench, directory):
    result = bench("threads")
    assert figures_of(result, directory) == []
    rates = re.findall(r"^  \S.* [12] cores? +(?:with TLS)? +(\d+) ", result.stdout, re.M)
    assert len(rates) == 3 * 8 and "0" not in rates
    assert result.stdout.count("a projection for 16 cores") == 3


@pytest.mark.thorough
def test_the_suites_of_shards(bench, directory):
    result = bench("shards", "spread")
    assert figures_of(result, directory) == []
    for figure in ["a claim on a shard", "a move of", "waited for stock", "on 8 shards, sold out exactly"]:
        assert figure in result.stdout


ON_SHARDS = ["score update, 64 boards", "rank of a member, 64 boards", "top 100 with scores, 64 boards",
             "claim on one hot coupon", "store page of 200 coupons", "a driver's todo list", "a driver's gate"]


def test_the_keyed_suites_on_a_running_cluster_reach_every_shard(bench, directory):
    with Shards(directory) as shards:
        result = bench("--port", shards.start("ab")["b"].leader().port)
        figures = figures_of(result, directory)
        assert [figure["work"] for figure in figures] == ON_SHARDS and "2 shards" in result.stdout
        assert all(figure["servers"][0]["median"] > 0 for figure in figures)
        for shard in shards:
            assert sum(kind["open"] for kind in shard("TODO.KINDS")) > 1000
            assert shard("EVENTS.INFO", "coupon")["newest"] > 0


@pytest.mark.thorough
def test_the_keyed_suites_on_shards_of_their_own(bench, directory):
    assert [figure["work"] for figure in figures_of(bench("--shards", 3), directory)] == ON_SHARDS


def test_a_suite_that_cannot_run_on_shards_says_so(bench):
    refused = bench("--shards", 2, "restart")
    assert refused.returncode == 2 and "suite restart does not run on a given cluster" in refused.stderr
    assert "--shards cannot go with" in bench("--shards", 2, "--arrivals", 5).stderr


@pytest.mark.thorough
def test_the_suites_of_replication(bench, directory):
    result = bench("replication", "failover")
    assert figures_of(result, directory) == []
    assert re.search(r"--ack replica: \d+ updates a second", result.stdout)
    assert result.stdout.count("the follower lags by") == 4 and result.stdout.count("the first write after") == 3
