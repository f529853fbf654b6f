"""The sources under Debian's cross compiler, with DPDK's headers for arm64, which ./dev fetches."""
import json
import shlex
import subprocess

import pytest
from servers import BUILD, IS_RELEASE, PROJECT, TOOLS

pytestmark = [pytest.mark.thorough, pytest.mark.skipif(not IS_RELEASE, reason="once is enough")]
HEADERS = TOOLS / "dpdk-arm64" / "usr" / "include"
COMPILER = ["aarch64-linux-gnu-gcc", "-isystem", HEADERS / "dpdk", "-isystem", HEADERS / "aarch64-linux-gnu" / "dpdk"]
ROUND_TRIP = """
#include "shm/ring/ring.h"

#define TOTAL MIB /* several times what a ring holds */

int main(void)
{
    static char stream[TOTAL];
    for (size_t i = 0; i < TOTAL; i++)
        stream[i] = (char)(i * i % 251);
    struct ring_pair server;
    struct ring_pair client;
    int fd = ring_pair_create(&server);
    if (fd < 0 || ring_pair_join(&client, fd))
        return 2;
    struct buffer received = {0};
    for (size_t sent = 0; received.size < TOTAL;) {
        int64_t taken = ring_pair_write(&client, (struct bytes){stream + sent, TOTAL - sent});
        if (taken < 0 || ring_pair_read(&server, &received) <= 0)
            return 3;
        sent += (size_t)taken;
    }
    bool is_same = bytes_equal(buffer_from(&received, 0), (struct bytes){stream, TOTAL});
    buffer_free(&received);
    return !is_same;
}
"""


def run(*words):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_rings_carry_a_stream_with_cache_lines_of_128_bytes(directory):
    assert "#define RTE_CACHE_LINE_SIZE 128" in run(*COMPILER, "-E", "-dM", "-include", "rte_config.h",
                                                    "/usr/include/errno.h")
    (directory / "main.c").write_text(ROUND_TRIP)
    sources = [directory / "main.c", PROJECT / "shm/ring/ring.c", PROJECT / "shm/base/buffer.c"]
    run(*COMPILER, "-O2", "-static", "-D_GNU_SOURCE", "-I", PROJECT, *sources, "-o", directory / "rings")
    run("qemu-aarch64", directory / "rings")


def test_every_source_of_the_product_compiles_without_a_warning(directory):
    """For other libraries this machine's headers serve, since both processors have 64-bit words."""
    native = directory / "aarch64-linux-gnu"  # under which name Python's headers look for their settings
    native.symlink_to(f"/usr/include/{run('cc', '-dumpmachine').strip()}")
    own = ["-idirafter", "/usr/include", "-idirafter", native, "-idirafter", directory]
    entries = [entry for entry in json.loads((BUILD / "compile_commands.json").read_text())
               if entry["file"].startswith(tuple(f"{PROJECT}/{top}/" for top in ("shm", "engine", "net", "perf")))]
    assert len(entries) > 200
    for entry in entries:
        words = shlex.split(entry["command"].partition(" -o ")[0])[1:]
        flags = [word for word in words if not word.startswith(("-fprofile-", "-mstringop-"))]  # x86's
        run(*COMPILER, *flags, *own, "-fsyntax-only", entry["file"])
