"""Exact recall of the 5 nearest among a million experiences, against scikit-learn's brute force.

Both answer one query at a time on one thread. scikit-learn gets the same distance, as Manhattan
distance over columns that are scaled beforehand, and runs in the faster of its two precisions.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from nkdna_kg import KnowledgeBase

ROWS = 1_000_000
QUERIES = 30
NEAREST = 5
# Numbers, and categories of three labels each.
TABLES = ((4, 0), (10, 0), (20, 0), (7, 3))
_LABELS = np.array(["a", "b", "c"])


def run(data: Path) -> list[tuple[str, ...]]:
    """The rows are drawn uniformly, which leaves an index no structure to use; `data` is unused."""
    header = ("numbers", "categories", "first call, ms", "nkdna, ms", "scikit-learn, ms", "ratio")
    return [(*header, "same results"), *(_compared(*table) for table in TABLES)]


def _compared(numbers: int, categories: int) -> tuple[str, ...]:
    random = np.random.default_rng(0)
    values = random.random((ROWS + QUERIES, numbers))
    codes = random.integers(len(_LABELS), size=(ROWS + QUERIES, categories))
    columns = {f"x{at}": column for at, column in enumerate(values.T)}
    columns |= {f"c{at}": _LABELS[column] for at, column in enumerate(codes.T)}
    frame = pl.DataFrame(columns)
    cases = frame[ROWS:].to_dicts()
    # Two labels that differ are 1 apart, as half of each of two one-hot columns.
    hot = np.eye(len(_LABELS))[codes].reshape(len(codes), -1) / 2
    points = np.hstack([values / np.ptp(values[:ROWS], axis=0), hot])
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        kb = KnowledgeBase(folder)
        kb.record(
            "recall", frame[:ROWS].with_columns(outcome=random.random(ROWS)), target="outcome"
        )
        domain = KnowledgeBase(folder)["recall"]
        start = time.perf_counter()
        domain.recall(cases[0], NEAREST)
        first = time.perf_counter() - start
        ours, found = _timed(
            lambda at: [int(x.id.partition("/")[2]) - 1 for x in domain.recall(cases[at], NEAREST)]
        )
        double, expected = _brute_force(points)
        theirs = min(double, _brute_force(points.astype(np.float32))[0])
    times = (f"{1000 * seconds:.1f}" for seconds in (first, ours, theirs))
    return str(numbers), str(categories), *times, f"{theirs / ours:.1f}", str(found == expected)


def _brute_force(points: np.ndarray) -> tuple[float, list[list[int]]]:
    peer = NearestNeighbors(n_neighbors=NEAREST, algorithm="brute", metric="manhattan")
    peer.fit(points[:ROWS])
    return _timed(lambda at: peer.kneighbors(points[[ROWS + at]])[1][0].tolist())


def _timed(search: Callable[[int], list[int]]) -> tuple[float, list[list[int]]]:
    """The median time of a query, and each query's rows."""
    seconds, found = [], []
    for at in range(QUERIES):
        start = time.perf_counter()
        found.append(search(at))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), found
