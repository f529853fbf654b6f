"""usage: python3 -m net.bindings.generate [--check] PROGRAM

Rewrites each library's generated files, from the command table of that `hotshelf` program. They are committed, so that
a library builds without a server. With --check, it changes nothing, and fails if any is out of date.
"""
import sys
from collections.abc import Callable
from pathlib import Path

from . import emit_java, emit_python
from .describe import DescriptionError, make_model, read_description, read_table
from .model import Model

BINDINGS = Path(__file__).parents[1]

# Each emitter gives the text of its files by name. They are the only files in its folder, under net/bindings.
EMITTERS: dict[str, Callable[[Model], dict[str, str]]] = {
    "python/src/hotshelf/_generated": emit_python.emit,
    "java/src/generated/hotshelf": emit_java.emit,
}


def update(folder: Path, files: dict[str, str], only_checks: bool) -> list[Path]:
    """Returns the files that were out of date."""
    present = {path.name: path.read_text() for path in folder.glob("*") if path.is_file()}
    stale = sorted(name for name in {*present, *files} if present.get(name) != files.get(name))
    for name in [] if only_checks else stale:
        folder.mkdir(parents=True, exist_ok=True)
        if name in files:
            (folder / name).write_text(files[name])
        else:
            (folder / name).unlink()
    return [folder / name for name in stale]


def main(words: list[str]) -> str | None:
    only_checks = words[:1] == ["--check"]
    if len(words) != 1 + only_checks:
        return __doc__
    try:
        model = make_model(read_table(Path(words[-1]).absolute()), read_description())
    except DescriptionError as error:
        return f"net/bindings/generate/replies.toml: {error}"
    stale = [path for folder, emit in EMITTERS.items() for path in update(BINDINGS / folder, emit(model), only_checks)]
    return f"out of date, so run ./dev reference: {' '.join(map(str, stale))}" if stale and only_checks else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
