"""The default learner: a ReLU network for a category or a number."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy, mse_loss

from nkdna_kg.learn.dense import (
    FRAMEWORK,
    FRAMEWORK_VERSION,
    Dense,
    as_layers,
    choose_device,
    one_thread,
)
from nkdna_kg.learn.features import Features
from nkdna_kg.learn.graph_builder import GraphBuilder
from nkdna_kg.learn.progress import progress
from nkdna_kg.learn.settings import Training
from nkdna_kg.model.experience import Experience, Floats
from nkdna_kg.model.integrity import labels_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import Layer
from nkdna_kg.model.network import Network

METHOD = "mlp"
LAYERS = (128, 64)
_RATE = 0.004
_DECAY = 0.05
_CHECKPOINTS = 20
# Features are worked out for this many cells at a time, which bounds memory on any table.
_BLOCK_CELLS = 2**25
_MOST_VALIDATION_ROWS = 20_000

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def train_mlp(
    knowledge: Knowledge, training: Experience, validation: Experience, settings: Training
) -> Network:
    """Keep the checkpoint that is best on `validation`; with no such rows, keep the last."""
    random = np.random.default_rng(settings.seed)
    labels = labels_of(knowledge.outcome)
    bins = int(np.clip(len(training) // 150, 2, 16))
    features = Features(knowledge.inputs, training.inputs, bins, accepts_missing=True)
    data = _Data(features, training, labels is None, choose_device(settings.device), random)
    hidden = LAYERS if settings.layers is None else settings.layers
    dense = Dense([features.count, *hidden, len(labels or [None])], random, data.device)
    loss: Loss = cross_entropy if labels else mse_loss
    held = validation if len(validation) else training
    most = min(_MOST_VALIDATION_ROWS, data.block_rows)
    held_features, held_targets = data.tensors(held.take(random.permutation(len(held))[:most]))
    with one_thread():
        with torch.no_grad():
            dense.parameters[0][data.never_set] = 0
        best, least = dense.copy(), math.inf
        for _ in _descend(dense, data, loss, settings.epochs):
            with torch.no_grad():
                error = float(loss(dense(held_features), held_targets))
            if error < least or not len(validation):
                best, least = dense.copy(), error
        outputs = dense(held_features, best)
        if labels and len(validation):
            sharpness = _best_sharpness(outputs, held_targets)
            best[-2:] = [tensor * sharpness for tensor in best[-2:]]
    layers = as_layers(best, "softmax" if labels else "linear")
    network = _assemble(features, [data.absorb_centring(layers[0]), *layers[1:]], data, labels)
    if labels:
        return network
    errors = (outputs - held_targets).cpu().numpy().astype(float) * data.spread
    return with_errors(network, errors, tolerance=float(f"{data.spread / 2:.2g}"))


def with_errors(network: Network, errors: Floats, tolerance: float) -> Network:
    """A network for a number, with how far off it is on rows that it was not trained on."""
    return replace(
        network,
        tolerance=tolerance,
        confidence=float(np.mean(np.abs(errors) <= tolerance)),
        typical_error=float(np.sqrt(np.mean(errors**2))),
    )


class _Data:
    """Rows as tensors. Features are centred, and a missing value takes its variable's mean."""

    def __init__(
        self,
        features: Features,
        training: Experience,
        numeric: bool,
        device: torch.device,
        random: np.random.Generator,
    ) -> None:
        self.device = device
        self.rows = len(training)
        self.block_rows = max(_BLOCK_CELLS // features.count, 1024)
        self._features, self._training, self._random = features, training, random
        self._numeric = numeric
        self.mean = float(training.outcomes.mean())
        self.spread = float(training.outcomes.std()) or 1.0
        totals = sum(features(block.inputs).sum(axis=0, dtype=float) for block in self._blocks())
        totals = np.asarray(totals)
        self._valued = len(features.owners)
        known = self.rows - totals[self._valued :][features.owners]
        self._means = (totals[: self._valued] / np.maximum(known, 1)).astype(np.float32)
        # Their weights get no gradient, and must not be left random.
        self.never_set = torch.from_numpy(totals == 0)

    def tensors(self, rows: Experience) -> tuple[torch.Tensor, torch.Tensor]:
        values = self._features(rows.inputs)
        known = 1 - values[:, self._valued :]
        values[:, : self._valued] -= known[:, self._features.owners] * self._means
        targets: NDArray[np.generic] = rows.outcomes.astype(np.int64)
        if self._numeric:
            targets = ((rows.outcomes - self.mean) / self.spread).astype(np.float32)[:, None]
        return torch.from_numpy(values).to(self.device), torch.from_numpy(targets).to(self.device)

    def batches(self, size: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Shuffled batches, without end."""
        whole = [self.tensors(self._training)] if self.rows <= self.block_rows else None
        while True:
            for values, targets in whole or map(self.tensors, self._blocks()):
                order = torch.from_numpy(self._random.permutation(len(values))).to(self.device)
                for rows in order.tensor_split(math.ceil(len(values) / size)):
                    yield values.index_select(0, rows), targets.index_select(0, rows)

    def absorb_centring(self, first: Layer) -> Layer:
        """The first layer, changed to give the same results from the features as they come."""
        shifts = first.weights[: self._valued] * self._means[:, None]
        weights = first.weights.copy()
        np.add.at(weights, self._valued + self._features.owners, shifts)
        return Layer(weights, first.biases - shifts.sum(axis=0), first.activation)

    def _blocks(self) -> Iterator[Experience]:
        order = self._random.permutation(self.rows)
        for rows in np.array_split(order, math.ceil(self.rows / self.block_rows)):
            yield self._training.take(rows)


def _descend(dense: Dense, data: _Data, loss: Loss, epochs: int | None) -> Iterator[None]:
    """Train on a one-cycle rate, pausing at each checkpoint."""
    size = int(np.clip(data.rows // 32, 32, 256))
    per_epoch = math.ceil(data.rows / size)
    steps = per_epoch * epochs if epochs else max(min(30 * per_epoch, 2000), 600, 2 * per_epoch)
    batches = data.batches(size)
    for step in progress(range(1, steps + 1), f"Training on {data.rows:,} rows"):
        values, targets = next(batches)
        done = step / (steps + 1)
        dense.descend(
            loss(dense(values), targets), _RATE * min(done / 0.1, (1 - done) / 0.9), _DECAY
        )
        if step * _CHECKPOINTS // steps > (step - 1) * _CHECKPOINTS // steps:
            yield


def _best_sharpness(logits: torch.Tensor, targets: torch.Tensor) -> float:
    """Temperature scaling (Guo et al. 2017), which makes the probabilities mean what they say."""
    candidates: Floats = np.geomspace(1 / 3, 2, 25)
    return float(min(candidates, key=lambda scale: float(cross_entropy(logits * scale, targets))))


def _assemble(
    features: Features, layers: list[Layer], data: _Data, labels: tuple[str, ...] | None
) -> Network:
    graph = GraphBuilder()
    values = graph.dense(features.build(graph), layers)
    if labels is None:
        spread = graph.tensor("outcome.spread", np.array(data.spread))
        values = graph.apply("Mul", graph.in_double_precision(values), spread)
        values = graph.apply("Add", values, graph.tensor("outcome.mean", np.array(data.mean)))
    return Network(
        FRAMEWORK,
        FRAMEWORK_VERSION,
        graph.finish(values),
        features.inputs(),
        "probabilities" if labels else "number",
        labels,
        features.names(),
    )
