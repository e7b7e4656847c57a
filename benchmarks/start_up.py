"""Whole commands on a small knowledge base, against the time that importing torch takes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.data import load
from nkdna_kg import KnowledgeBase

_QUERY = 'SELECT ?c ?d { ?c a nk:Experience BIND(nk:decide("credit", ?c) AS ?d) }'
_COMMANDS = {
    "decide, one case": ["decide", "credit", "duration=30", "age=41"],
    "decide, a file of 100": ["decide", "credit", "cases.csv"],
    "decide --why, one case": ["decide", "credit", "duration=30", "age=41", "--why"],
    "query, saved `rules`": ["query", "rules"],
    "query, nk:decide on 1,000": ["query", _QUERY],
}
_REPEATS = 7


def run(data: Path) -> list[tuple[str, ...]]:
    table, target = load(data, "german_credit")
    commands = {"import torch": [sys.executable, "-c", "import torch"]}
    commands |= {
        name: [sys.executable, "-m", "nkdna_kg", *rest] for name, rest in _COMMANDS.items()
    }
    times = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        KnowledgeBase(Path(folder, "knowledge")).learn("credit", table, target=target)
        table.head(100).to_csv(Path(folder, "cases.csv"), index=False)
        for _ in range(_REPEATS):
            for name, command in commands.items():
                start = time.perf_counter()
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
                times[name].append(time.perf_counter() - start)
    torch = median(times["import torch"])
    rows = [(name, f"{median(t):.2f}", f"{median(t) / torch:.2f}") for name, t in times.items()]
    return [("Command", "Seconds", "Share of importing torch"), *rows]
