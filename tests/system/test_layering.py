"""The layering check, which lint runs on the project, is shown each kind of breach in a small one."""
import subprocess
import sys

import pytest
from servers import PROJECT

FOLDERS = """shm/base
engine/core api.h
engine/domains/events/model
engine/domains/todo/model
engine/domains/board/model
net/server
"""
SOUND = {
    "shm/base/bytes.h": "",
    "shm/base/bytes.c": "int low(void) { return 1; }",
    "engine/core/api.h": '#include "shm/base/bytes.h"',
    "engine/core/private.h": '#include "engine/core/api.h"',
    "engine/domains/events/model/topics.h": '#include "engine/core/private.h"',
    "engine/domains/todo/model/todo.h": '#include "engine/domains/events/model/topics.h"',
    "engine/domains/board/model/board.h": "",
    "net/server/server.h": '#include "engine/core/api.h"\n#include <net/if.h>',
    "net/server/server.c": "int low(void); int high(void) { return low(); }",
}


def circle(size):
    return {f"net/server/part{i}.h": f'#include "net/server/part{(i + 1) % size}.h"' for i in range(size)}


def check(directory, changes):
    build = directory / "build"
    build.mkdir()
    (build / "folders.txt").write_text(FOLDERS)
    for name, text in (SOUND | changes).items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
        if path.suffix == ".c":
            folder = name.rpartition("/")[0]
            objects = build / folder / "CMakeFiles" / f"{folder.replace('/', '_')}.dir"
            objects.mkdir(parents=True)
            subprocess.run(["cc", "-c", path, "-o", objects / f"{path.name}.o"], check=True)
    result = subprocess.run([sys.executable, PROJECT / "tests/layering/check.py", directory, build],
                            capture_output=True, text=True, check=False)
    assert result.stderr == ""
    return result.returncode, result.stdout.splitlines()


def test_a_sound_project_passes_even_with_a_circle_of_three(directory):
    assert check(directory, circle(3)) == (0, [])


@pytest.mark.parametrize(("changes", "complaint"), [
    ({"shm/base/other.h": '#include "engine/core/api.h"'}, "engine/core comes after shm/base"),
    ({"shm/base/other.h": "#include <engine/core/api.h>"}, "engine/core comes after shm/base"),
    ({"shm/base/other.h": '#include "../../engine/core/api.h"'}, "no header's path from the project's root"),
    ({"shm/base/bytes.c": "int high(void); int low(void) { return high(); }"}, "bytes.c uses high, but net/server"),
    ({"net/server/other.h": '#include "engine/core/private.h"'}, "not among the engine's interfaces"),
    ({"engine/core/api.h": '#include "engine/core/private.h"'}, "not among the engine's interfaces"),
    ({"engine/domains/board/model/board.h": '#include "engine/domains/todo/model/todo.h"'}, "does not use another"),
    ({"net/loose.h": ""}, "in no folder"),
    (circle(4), "4 modules form a circle"),
    ({f"net/server/part{i}.h": "" for i in range(20)}, "net/server has 21 modules"),
])
def test_a_breach_is_named(directory, changes, complaint):
    status, lines = check(directory, changes)
    assert status == 1 and len(lines) == 1 and complaint in lines[0], lines
