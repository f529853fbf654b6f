"""The programs in docs/examples, as their readers would run them."""
import os
import shutil
import subprocess
import sys

import pytest
from servers import BUILD, IS_RELEASE, PROJECT, TOOLS

EXAMPLES = PROJECT / "docs" / "examples"
THROUGH_RESP = "orders: 3\nuser-1: grant 1\nuser-2: SOLD_OUT\n"


def output(*words, **options):
    return subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, text=True, timeout=60, check=False,
                          **options).stdout


def test_the_c_examples(server, directory):
    built, call = BUILD / "docs" / "examples", server.binary()
    call("TODO.DEFINE", "licence", "LEVEL", "blocking")
    call("TODO.ADD", "ann", "licence", "r")
    call("COUPON.DEFINE", "lunch", "STOCK", 1, "AMOUNT", 500)
    assert [output(built / "attached", server.dir, user) for user in ("ann", "bob")] == [
        "blocked by licence\n", "go ahead\n"]
    assert [output(built / "tcp", server.port, "lunch", user, "tap") for user in ("ann", "ann", "bob")] == [
        "grant 1\n", "grant 1\n", "too late\n"]
    assert [output(built / "embedded", directory / "own", rider) for rider in ("ann", "bob", "bob")] == [
        "rank 1 of 1, score 1\n", "rank 2 of 2, score 1\n", "rank 1 of 2, score 2\n"]


@pytest.mark.parametrize("packages", ["", TOOLS / "python"], ids=["debian", "current"])
def test_redis_py(server, packages):
    assert output(sys.executable, "-B", EXAMPLES / "with_redis_py.py", server.port,
                  env=os.environ | {"PYTHONPATH": str(packages)}) == THROUGH_RESP


@pytest.mark.heavy
@pytest.mark.skipif(not IS_RELEASE, reason="Python cannot load a sanitized library")
def test_python_attached(server):
    call = server.binary()
    call("BOARD.DEFINE", "riders")
    call("BOARD.RECORD", "riders", "ann", "METRICS", "score", 100)
    call("BOARD.RECORD", "riders", "骑手", "METRICS", "score", "171.5")
    assert output(sys.executable, EXAMPLES / "attached.py", server.dir, "riders",
                  env=os.environ | {"LD_LIBRARY_PATH": str(BUILD)}) == "1 骑手 171.5\n2 ann 100\n"


@pytest.mark.parametrize("name", ["with_node_redis.mjs", "with_ioredis.mjs"])
def test_node(server, directory, name):
    (directory / "node_modules").symlink_to(TOOLS / "node_modules")
    assert output("node", shutil.copy(EXAMPLES / name, directory), server.port) == THROUGH_RESP
