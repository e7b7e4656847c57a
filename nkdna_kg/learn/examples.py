"""A table's rows as the tensors that a network trains on."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from nkdna_kg.learn.features import Features
from nkdna_kg.model.experience import Experience
from nkdna_kg.model.layers import Layer

# Features are worked out for this many cells at a time, which bounds memory on any table.
_BLOCK_CELLS = 2**25


class Examples:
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
