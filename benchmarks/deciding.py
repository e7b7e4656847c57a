"""Deciding from Python, against a scikit-learn pipeline with the same features and layers."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.data import SIX, geometric_mean, load
from nkdna_kg import KnowledgeBase

_SINGLE_CASES = 200
_BATCH = 100_000


class Ramps(TransformerMixin, BaseEstimator):
    """The ramps of our network's first step, as scikit-learn has no such transformer."""

    def __init__(self, columns, starts, slopes):
        self.columns, self.starts, self.slopes = columns, starts, slopes

    def fit(self, numbers, target=None):
        self.fitted_ = True
        return self

    def transform(self, numbers):
        ramps = numbers.astype(np.float32).take(self.columns, axis=1)
        ramps -= self.starts
        ramps *= self.slopes
        return ramps.clip(0, 1, out=ramps)


def run(data: Path) -> list[tuple[str, ...]]:
    figures = {name: _measure(data, name) for name in SIX}
    figures["**geometric mean**"] = [geometric_mean(c) for c in zip(*figures.values(), strict=True)]
    header = ("Set", "One: ours, µs", "pipeline, µs", "Ratio", "100,000: ours, s", "pipeline, s")
    return [
        (*header, "Ratio", "Ratio, network alone"),
        *(
            (
                name, f"{one * 1e6:.0f}", f"{their_one * 1e6:.0f}", f"{their_one / one:.0f}x",
                f"{many:.2f}", f"{their_many:.2f}", f"{their_many / many:.1f}x",
                f"{their_many / alone:.1f}x",
            )
            for name, (one, their_one, many, their_many, alone) in figures.items()
        ),
    ]  # fmt: skip


def _measure(data: Path, name: str) -> list[float]:
    table, target = load(data, name)
    inputs = table.drop(columns=target)
    batch = inputs.sample(_BATCH, replace=True, random_state=0)
    frames = [batch.iloc[[row]] for row in range(_SINGLE_CASES)]
    cases = batch.head(_SINGLE_CASES).to_dict("records")
    with tempfile.TemporaryDirectory() as folder:
        kb = KnowledgeBase(folder)
        domain = kb.learn(name, table, target=target)
        pipeline = _pipeline(domain.knowledge, inputs).fit(inputs, table[target])
        return [
            _best(lambda: [kb[name].decide(case).value for case in cases]) / _SINGLE_CASES,
            _best(lambda: [pipeline.predict(frame) for frame in frames[:40]]) / 40,
            _best(lambda: domain.decide_all(batch).values),
            _best(lambda: pipeline.predict(batch)),
            _best(lambda: domain.decide_all(batch, using="network").values),
        ]


def _pipeline(knowledge, inputs):
    """In single precision, as ours is. One pass of training is enough to time it."""
    tensors = {tensor.name: tensor.array() for tensor in knowledge.network.graph.tensors}
    columns = tensors["ramp.columns"]
    spreads = 1 / tensors["scales"][columns]
    starts = tensors["ramp.starts"].ravel() * spreads + tensors["centres"][columns]
    slopes = tensors["ramp.slopes"].ravel() / spreads
    used, places = np.unique(columns, return_inverse=True)
    numbers = [knowledge.inputs[place].name for place in used]
    ramps = Ramps(places, starts.astype(np.float32), slopes.astype(np.float32))
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), ramps), numbers), remainder=one_hot
    )
    return make_pipeline(steps, MLPClassifier((128, 64), max_iter=1, random_state=0))


def _best(work: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
