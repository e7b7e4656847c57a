"""Kohonen maps beside MiniSom's, on the same standardised numbers and the same grid."""

import time
from pathlib import Path

import numpy as np
from minisom import MiniSom
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_limits

from benchmarks.data import load
from nkdna_kg.learn import kohonen

SIDES = {"iris": 8, "banknote": 10, "digits": 15, "phoneme": 15, "spambase": 15, "letter": 20}
PASSES, LEAST_STEPS, MOST_STEPS = 10, 5000, 30_000


def run(data: Path) -> list[tuple[str, ...]]:
    rows = [("table", "grid", "trainer", "CPU s", "quantisation error", "topographic error")]
    for name, side in SIDES.items():
        points = _points(data, name)
        trainers = {
            "ours": _ours,
            "MiniSom, defaults": lambda points, side: _minisom(points, side, 1.0),
            "MiniSom, radius side / 4": lambda points, side: _minisom(points, side, side / 4),
        }
        for trainer, train in trainers.items():
            with threadpool_limits(1):
                start = time.process_time()
                prototypes = train(points, side)
                seconds = time.process_time() - start
            figures = (f"{x:.3f}" for x in (seconds, *_errors(points, prototypes, side)))
            rows.append((f"{name}, {len(points):,} rows", f"{side} x {side}", trainer, *figures))
    return rows


def _points(data: Path, name: str) -> np.ndarray:
    if name == "iris":
        values = load_iris().data
    else:
        table, target = load(data, name)
        values = table.drop(columns=target).to_numpy(float)
    values = values[:, values.std(axis=0) > 0]
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _ours(points: np.ndarray, side: int) -> np.ndarray:
    return kohonen.train_map(points, (side, side), kohonen.EPOCHS, 0)


def _minisom(points: np.ndarray, side: int, radius: float) -> np.ndarray:
    peer = MiniSom(side, side, points.shape[1], sigma=radius, random_seed=0)
    peer.pca_weights_init(points)
    steps = min(max(PASSES * len(points), LEAST_STEPS), MOST_STEPS)
    peer.train(points, steps, random_order=True)
    return peer.get_weights()


def _errors(points: np.ndarray, prototypes: np.ndarray, side: int) -> tuple[float, float]:
    """By MiniSom's own measures, whoever trained."""
    judge = MiniSom(side, side, points.shape[1])
    judge.get_weights()[:] = prototypes.reshape(side, side, -1)
    return judge.quantization_error(points), judge.topographic_error(points)
