"""usage: check.py SOURCE_DIRECTORY BUILD_DIRECTORY

Checks the order of the source folders, which CMake writes to folders.txt. Prints each breach of a rule, and exits
with 1 if there is any. docs/architecture.md gives the rules.
"""
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

LAYERS = ("shm", "engine", "net", "perf")
CIRCLE_MAX = 3
FOLDER_MODULES_MAX = 20
PUBLIC_HEADER = "engine/include/hotshelf.h"
SHARED_DOMAIN = "events"  # the others publish through it
UPWARD_SYMBOLS = {"state_domains", "domain_commands", "event_facts"}  # see engine/core/domain.h


@dataclass
class Project:
    order: dict[str, int]  # of each folder
    interfaces: set[str]  # the engine's headers that others may include
    includes: dict[str, list[str]]  # of each source file
    objects: dict[str, list[Path]]  # of each folder, as far as they have been built


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)


def module_of(path: str) -> str:
    """A module is a header and the source file of the same name."""
    return path[:-2]


def read_project(source: Path, build: Path) -> Project:
    lines = [line.split() for line in (build / "folders.txt").read_text().splitlines()]
    includes = {}
    objects = defaultdict(list)
    for path in sorted(path for layer in LAYERS for path in (source / layer).rglob("*.[ch]")):
        name = str(path.relative_to(source))
        found = re.findall(r'^\s*#\s*include\s*(?:"(.+?)"|<((?:shm|engine|net|perf)/.+?)>)', path.read_text(), re.M)
        headers = [quoted or bracketed for quoted, bracketed in found if quoted or (source / bracketed).exists()]
        includes[name] = [PUBLIC_HEADER if header == "hotshelf.h" else header for header in headers]
        folder = folder_of(name)
        compiled = build / folder / "CMakeFiles" / f"{folder.replace('/', '_')}.dir" / f"{path.name}.o"
        if compiled.exists():
            objects[folder].append(compiled)
    return Project(
        order={words[0]: position for position, words in enumerate(lines)},
        interfaces={f"{words[0]}/{header}" for words in lines for header in words[1:]},
        includes=includes,
        objects=objects,
    )


def domain_of(folder: str) -> str | None:
    return folder.split("/")[2] if folder.startswith("engine/domains/") else None


def why_barred(project: Project, user: str, used: str) -> str | None:
    """Why one folder may not use another, if it may not."""
    if project.order[used] > project.order[user]:
        return f"{used} comes after {user}"
    if domain_of(user) and domain_of(used) not in (None, domain_of(user), SHARED_DOMAIN):
        return "one domain does not use another"
    return None


def check_includes(project: Project) -> Iterator[str]:
    for name, headers in project.includes.items():
        if folder_of(name) not in project.order:
            yield f"{name} is in no folder that hotshelf_folder() declares"
            continue
        is_outside = name in project.interfaces or not name.startswith("engine/")
        for header in headers:
            if header not in project.includes or folder_of(header) not in project.order:
                yield f"{name} includes {header}, which is no header's path from the project's root"
            elif reason := why_barred(project, folder_of(name), folder_of(header)):
                yield f"{name} includes {header}, but {reason}"
            elif is_outside and header.startswith("engine/") and header not in project.interfaces:
                yield f"{name} includes {header}, which is not among the engine's interfaces"


def check_symbols(project: Project) -> Iterator[str]:
    """A declaration in an early header must not hide a use of something that is defined later."""
    defined, wanted = {}, []
    for folder, objects in project.objects.items():
        listing = subprocess.run(["nm", "-gPA", *objects], capture_output=True, text=True, check=True).stdout
        for place, symbol, kind in re.findall(r"^.*/(.+?)\.o: (\S+) (\S)", listing, re.M):
            if kind == "U":
                wanted.append((folder, place, symbol))
            else:
                defined[symbol] = folder
    for folder, place, symbol in wanted:
        if symbol in defined and symbol not in UPWARD_SYMBOLS:
            if reason := why_barred(project, folder, defined[symbol]):
                yield f"{folder}/{place} uses {symbol}, but {reason}"


def find_circles(project: Project) -> list[list[str]]:
    """Each set of two or more modules that all reach each other through includes."""
    uses: dict[str, set[str]] = defaultdict(set)
    for name, headers in project.includes.items():
        uses[module_of(name)] |= set(map(module_of, headers))
    reached = {}
    for start in uses:
        seen, todo = {start}, [start]
        while todo:
            new = uses.get(todo.pop(), set()) - seen
            seen |= new
            todo += new
        reached[start] = seen
    circles = {tuple(sorted(other for other in seen if start in reached.get(other, ())))
               for start, seen in reached.items()}
    return [list(circle) for circle in sorted(circles) if len(circle) > 1]


def check_sizes(project: Project) -> Iterator[str]:
    for circle in find_circles(project):
        if len(circle) > CIRCLE_MAX:
            yield f"{len(circle)} modules form a circle, where {CIRCLE_MAX} may: {' '.join(circle)}"
    for folder in project.order:
        count = len({module_of(name) for name in project.includes if folder_of(name) == folder})
        if count > FOLDER_MODULES_MAX:
            yield f"{folder} has {count} modules, where it may have {FOLDER_MODULES_MAX}"


def main(source: str, build: str) -> int:
    project = read_project(Path(source), Path(build))
    breaches = [*check_includes(project), *check_symbols(project), *check_sizes(project)]
    if not project.objects:
        breaches.append(f"nothing has been built in {build}")
    for breach in breaches:
        print(breach)
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
