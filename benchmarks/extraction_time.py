"""Processor time of the default extraction, at 10,000 rows and at ten times that."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import load
from nkdna_kg import KnowledgeBase

ROWS = 10_000


def run(data: Path) -> list[tuple[str, ...]]:
    rows = [("Set", "Columns", "10,000 rows, s", "100,000 rows, s")]
    for name in ("magic", "adult", "spambase", "letter", "adult_hours"):
        table, target = load(data, name)
        seconds = (_seconds(_resized(table, target, count), target) for count in (ROWS, 10 * ROWS))
        rows.append((name, str(table.shape[1] - 1), *(f"{each:.1f}" for each in seconds)))
    return rows


def _resized(table: pd.DataFrame, target: str, count: int) -> pd.DataFrame:
    """Where rows are too few they repeat, with their numbers moved so that they differ."""
    random = np.random.default_rng(0)
    resized = table.sample(count, replace=count > len(table), random_state=0)
    if count > len(table):
        for column in resized.drop(columns=target).select_dtypes("number"):
            resized[column] = resized[column] * random.normal(1, 0.01, count)
    return resized


def _seconds(table: pd.DataFrame, target: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        kb = KnowledgeBase(folder)
        # This also compiles the search, if that is still to be done.
        kb.learn("timed", table, target=target, max_conditions=1)
        start = time.process_time()
        kb.extract("timed")
        return time.process_time() - start
