"""Searching for the ordered list, within a budget of conditions, that fits labelled rows best.

The whole list is annealed. Each condition has a price, which adapts so that the size hovers at
the budget. The search starts hot on a sample of the rows and ends cold on all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nkdna_kg.extract import moves
from nkdna_kg.extract.bins import MISSING_BIN, CategoryBins, NumberBins
from nkdna_kg.extract.moves import MOST_CONDITIONS, SIZE, Array, Heat, Pool, Work
from nkdna_kg.model.experience import Floats

Bins = NumberBins | CategoryBins
T: dict[str, Any] = {
    "hot": 0.5,
    "cold": 0.03,
    "growth": 0.12,
    "columns": 4,
    "first": 4096,
    "slack": 1.2,
    "adapt": 0.02,
    "moves": 16,
}


@dataclass(frozen=True, eq=False)
class Found:
    """Each rule's conditions, as rows of `moves` fields, and its conclusion; the default last."""

    conditions: tuple[Array, ...]
    conclusions: Floats
    loss: float

    @property
    def size(self) -> int:
        return sum(int(rule[:, SIZE].sum()) for rule in self.conditions)


def make_pool(
    bins: Sequence[Bins],
    cases: Floats,
    targets: Floats,
    weights: Floats,
    numeric: bool,
    random: np.random.Generator,
) -> Pool:
    """Shuffle the rows, and fill the last word of the bitsets with rows that weigh nothing."""
    order = np.resize(random.permutation(len(cases)), -(-len(cases) // 64) * 64)
    binned = np.array([cut(column)[order] for cut, column in zip(bins, cases.T, strict=True)])
    bits = [np.packbits(binned >> bit & 1, axis=1, bitorder="little") for bit in range(8)]
    weights = weights[order] * (np.arange(len(order)) < len(cases))
    return Pool(
        binned,
        np.ascontiguousarray(np.stack(bits, axis=1)).view("<i8"),
        np.array([cut.count for cut in bins], np.int64),
        np.array([getattr(cut, "categories", 0) for cut in bins], np.int64),
        _draws(binned, targets[order], numeric),
        targets[order].astype(np.float32),
        (weights / weights.mean()).astype(np.float32),
        numeric,
    )


class Annealer:
    """`least_price` is the loss, in rows of mean weight, that any condition has to save."""

    def __init__(self, pool: Pool, most: int, least_price: float, seed: int) -> None:
        self._pool = pool
        self._rows = len(pool.targets)
        self._least_price = least_price / self._rows
        slots, words = int(most * T["slack"]) + 6, self._rows // 64
        self._work = Work(
            order=np.arange(slots),
            length=np.ones(1, np.int64),
            conditions=np.zeros((slots, MOST_CONDITIONS, 4), np.int64),
            counts=np.zeros(slots, np.int64),
            conclusions=np.zeros(slots),
            holds=np.empty((slots, MOST_CONDITIONS, words), np.int64),
            covers=np.empty((slots, words), np.int64),
            open_rows=np.empty(words, np.int64),
            rows=np.empty(self._rows + 1, np.uint32),
            gains=np.empty(self._rows + 1, np.float32),
            gain_by_place=np.empty(slots),
            histogram=np.empty(MISSING_BIN + 1),
            votes=np.empty(1 if pool.numeric else int(pool.targets.max()) + 1),
            best=np.empty(4, np.int64),
            random=np.random.default_rng(seed).integers(2**62, size=1),
        )
        self.empty = self._load(Found((np.empty((0, 4), np.int64),), np.zeros(1), 0.0), words)

    def search(
        self, budget: int, effort: float, start: Found | None = None, hot: float = 0
    ) -> Found:
        """The best list met. `effort` is the number of moves times the rows that each looks at."""
        pool, work, words = self._pool, self._work, self._rows // 64
        start = start or self.empty
        hot = hot or T["hot"]
        best = start if start.size <= budget else self.empty
        stages = max(int(np.log2(self._rows / T["first"])), 0) + 1
        price = max(self.empty.loss / budget / 20, self._least_price)
        current = start
        for stage in range(stages):
            used = words >> (stages - 1 - stage)
            self._load(current, used)
            sweeps = max(int(effort / stages / (used * 64 + 2000) / T["moves"]), 10)
            kept = None
            for step in range(sweeps):
                warmth = hot * (T["cold"] / hot) ** ((stage + step / sweeps) / stages)
                scaled = price * used * 64
                most = int(budget * T["slack"]) + 3
                heat = Heat(used, scaled, scaled * warmth, most, T["columns"])
                moves.sweep(pool, work, heat, T["moves"], T["growth"])
                loss = moves.conclude(pool, work, used) / (used * 64)
                size = moves.list_size(work)
                price *= 1 + T["adapt"] * np.clip(size - budget - 0.3, -2, 2) / 2
                price = max(price, self._least_price)
                if size <= budget and (kept is None or self._cost(loss, size) < self._rank(kept)):
                    kept = self._found(loss)
            current = self._found(loss)
            if kept:
                best = min(best, self._load(kept, words), key=self._rank)
        return self._polished(best, budget)

    def _polished(self, best: Found, budget: int) -> Found:
        words = self._rows // 64
        self._load(best, words)
        heat = Heat(words, self._least_price * self._rows, 0.0, budget, 2 * T["columns"])
        for _ in range(2):
            moves.sweep(self._pool, self._work, heat, 2 * budget + 10, T["growth"])
            loss = moves.conclude(self._pool, self._work, words) / self._rows
            best = min(best, self._found(loss), key=self._rank)
        return best

    def _cost(self, loss: float, size: int) -> float:
        return loss + self._least_price * size

    def _rank(self, found: Found) -> float:
        return self._cost(found.loss, found.size)

    def _found(self, loss: float) -> Found:
        work = self._work
        slots = work.order[: work.length[0]]
        conditions = tuple(work.conditions[slot, : work.counts[slot]].copy() for slot in slots)
        return Found(conditions, work.conclusions[slots], loss)

    def _load(self, found: Found, words: int) -> Found:
        """Make `found` the current list, and return it with its loss on the rows in use."""
        work = self._work
        work.order[:] = np.arange(len(work.order))
        work.length[0] = len(found.conditions)
        work.conclusions[: len(found.conditions)] = found.conclusions
        for slot, conditions in enumerate(found.conditions):
            work.counts[slot] = len(conditions)
            work.conditions[slot, : len(conditions)] = conditions
        moves.refresh(self._pool, work, words)
        return self._found(moves.conclude(self._pool, work, words) / (words * 64))


def _draws(binned: Array, targets: Floats, numeric: bool) -> Array:
    return (
        np.flatnonzero(binned.min(axis=1) < binned.max(axis=1))
        if binned.any()
        else np.zeros(1, np.int64)
    )
