"""Run the named benchmarks, or all of them, and print their tables in Markdown."""

import importlib
import logging
import os
import sys
import warnings

from benchmarks.data import folder

NAMES = (
    "deciding",
    "start_up",
    "sparql_decide",
    "entities",
    "recall",
    "reasoning",
    "endpoint",
    "soak",
    "scale",
    "cluster",
    "sharing",
    "publishing",
    "adopting",
    "agents",
    "evolving",
    "searching",
    "skills",
    "missions",
    "theories",
    "classic_rules",
    "cfnet",
    "grammars",
    "maps",
    "sequences",
    "network",
    "extraction_time",
    "rules",
)


def main() -> None:
    if not folder().is_dir():
        sys.exit("The public data is absent; set NKDNA_SHARED to the folder that holds data/.")
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"No benchmark {unknown.pop()}; choose from {', '.join(NAMES)}.")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    logging.getLogger("nkdna_kg").setLevel(logging.ERROR)
    # Some peers turn warnings back on.
    warnings.showwarning = lambda *_: None
    for name in sys.argv[1:] or NAMES:
        header, *rows = importlib.import_module(f"benchmarks.{name}").run(folder())
        print(f"\n{name}\n")
        for row in (header, ["---"] * len(header), *rows):
            print(f"| {' | '.join(row)} |", flush=True)


main()
