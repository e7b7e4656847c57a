"""Run the named benchmarks, or all of them, and write docs/benchmarks.md."""

import argparse
import compileall
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks.measuring import data_folder
from benchmarks.page import NAMES, pages, result_file


def write(root: Path, names: tuple[str, ...]) -> None:
    for path, text in pages(root, names).items():
        path.write_text(text, "utf-8")


def run(root: Path, chosen: Iterable[str], names: tuple[str, ...] = NAMES) -> list[str]:
    """Each in a process of its own. Gives those that failed, whose earlier figures stay."""
    # As in an installed package, even where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(Path(__file__).parents[1] / "nkdna_kg", quiet=1)
    failed = []
    for name in chosen:
        print(f"Running {name}", file=sys.stderr, flush=True)
        (file := result_file(root, name)).parent.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "benchmarks.measuring", name, file]
        if subprocess.run(command, cwd=root).returncode:
            failed.append(name)
        else:
            write(root, names)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--page", action="store_true", help="only write it, from the saved runs")
    given, root = parser.parse_args(), Path(__file__).parents[1]
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"no benchmark {unknown.pop()}; choose from {', '.join(NAMES)}")
    if given.page:
        write(root, NAMES)
    elif not data_folder().is_dir():
        parser.error("the public data is absent; set NKDNA_SHARED to the folder that holds data/")
    elif failed := run(root, given.names or NAMES):
        sys.exit(f"Failed, for the reasons above: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
