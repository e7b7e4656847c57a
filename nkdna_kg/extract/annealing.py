"""Searching for the ordered list, within a budget of conditions, that fits labelled rows best.

The whole list is annealed. Each condition has a price, which adapts so that the size hovers at
the budget. Several lists start hot, each looking at a small window of the pool that keeps moving.
The better ones go on, colder and with wider windows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nkdna_kg.extract import moves
from nkdna_kg.extract.bins import MISSING_BIN
from nkdna_kg.extract.moves import MOST_CONDITIONS, SIZE, Array, Heat, Pool, Work
from nkdna_kg.learn.compiling import announcing
from nkdna_kg.model.experience import Floats

# The number of lists, and the rows in their windows, at each stage.
_STAGES = ((4, 4096), (2, 8192), (1, 20_000), (1, 60_000))
# Temperatures, in prices of a condition.
HOT, _COLD = 0.5, 0.03
_POLISHING = (0, 0.5, 0.25, 0.1, 0.03, 0, 0, 0)
_MOVES_PER_SWEEP = 16
_SWEEPS_PER_WINDOW = 4
_COLUMNS_TRIED = 2
# How many of the lists met in a stage are judged on the whole pool.
_JUDGED = 24
# A move's fixed cost, in rows looked at.
_OVERHEAD = 2000
_NO_CONDITIONS = np.empty((0, 4), np.int64)


@dataclass(frozen=True, eq=False)
class Found:
    """Each rule's conditions, as rows of `moves` fields, and its conclusion; the default last."""

    conditions: tuple[Array, ...]
    conclusions: Floats
    loss: float = 0.0

    @cached_property
    def size(self) -> int:
        return int(np.concatenate(self.conditions)[:, SIZE].sum())


class Annealer:
    """`least_price` is the share of the bare default's loss that any condition has to save."""

    def __init__(self, pool: Pool, largest_budget: int, least_price: float, seed: int) -> None:
        self._pool = pool
        self._random = np.random.default_rng(seed)
        self._words = len(pool.targets) // 64
        slots, words = _most_while_hot(largest_budget) + 3, self._words
        self._work = Work(
            order=np.arange(slots, dtype=np.int64),
            length=np.ones(1, np.int64),
            conditions=np.zeros((slots, MOST_CONDITIONS, 4), np.int64),
            counts=np.zeros(slots, np.int64),
            conclusions=np.zeros(slots),
            holds=np.empty((slots, MOST_CONDITIONS, words), np.int64),
            covers=np.empty((slots, words), np.int64),
            window=np.zeros(2, np.int64),
            open_rows=np.empty(words, np.int64),
            rows=np.empty(words * 64 + 1, np.uint32),
            gains=np.empty(words * 64 + 1, np.float32),
            gain_by_place=np.empty(slots),
            histogram=np.empty(MISSING_BIN + 1),
            votes=np.empty(1 if pool.numeric else int(pool.targets.max()) + 1),
            best=np.empty(4, np.int64),
            random=self._random.integers(2**62, size=1),
        )
        with announcing("the rule search"):
            self.empty = self.judged(Found((_NO_CONDITIONS,), np.zeros(1)))
        self.least_price = least_price * self.empty.loss
        self._price = self.least_price

    def search(
        self, budget: int, effort: float, start: Found | None = None, hot: float = HOT
    ) -> Found:
        """The best list met. `effort` is the number of moves times the rows that each looks at."""
        if self.empty.loss <= 0:
            return self.empty
        self._price = max(self.empty.loss / budget / 10, self.least_price)
        warmths = np.geomspace(hot, _COLD, len(_STAGES) + 1)
        leaders = [start or self.empty]
        for stage, (count, rows) in enumerate(_STAGES):
            share = effort / len(_STAGES) / count
            ends = [
                self._anneal(leaders[at % len(leaders)], budget, rows, share, warmths[stage:][:2])
                for at in range(count)
            ]
            leaders = sorted(ends, key=self.cost)[: max(count // 2, 1)]
        return self._polished(leaders[0], budget, effort / 5)

    def cost(self, found: Found) -> float:
        return found.loss + self.least_price * found.size

    def judged(self, found: Found) -> Found:
        """Make `found` the current list; return it with its conclusions and loss on all rows."""
        self._load(found)
        return self._sweep_all(Heat(0.0, 0.0, 0, 0), 0)

    def _anneal(self, start: Found, budget: int, rows: int, effort: float, ends: Floats) -> Found:
        work, words = self._work, min(rows // 64, self._words)
        sweeps = max(int(effort / (words * 64 + _OVERHEAD) / _MOVES_PER_SWEEP), 2)
        within = []
        self._load(start)
        for step, warmth in enumerate(np.geomspace(ends[0], ends[1], sweeps).tolist()):
            if moved := step % _SWEEPS_PER_WINDOW == 0:
                work.window[:] = self._random.integers(self._words - words + 1), words
            price = self._price * words * 64
            heat = Heat(price, price * warmth, _most_while_hot(budget), _COLUMNS_TRIED)
            loss, size = moves.sweep(self._pool, work, heat, _MOVES_PER_SWEEP, moved)
            self._price *= 1 + min(max(size - budget - 0.3, -2), 2) / 40
            self._price = max(self._price, self.least_price)
            if size <= budget:
                within.append((loss / words / 64 + self.least_price * size, step, self._current()))
        met = [found for _, _, found in within[:: -max(len(within) // _JUDGED, 1)]]
        met += [min(within)[2]] if within else []
        met.append(start if start.size <= budget else self.empty)
        return min(map(self.judged, met), key=self.cost)

    def _polished(self, found: Found, budget: int, effort: float) -> Found:
        """Moves that keep within the budget: at first some that do not help, and then none."""
        self._load(found)
        rows = self._words * 64
        count = int(effort / (rows + _OVERHEAD) / len(_POLISHING)) + 4
        for warmth in _POLISHING:
            heat = Heat(
                self.least_price * rows, self._price * rows * warmth, budget, _COLUMNS_TRIED
            )
            found = min(found, self._sweep_all(heat, count), key=self.cost)
        return found

    def _sweep_all(self, heat: Heat, count: int) -> Found:
        self._work.window[:] = 0, self._words
        loss, _ = moves.sweep(self._pool, self._work, heat, count, True)
        return self._current(loss / self._words / 64)

    def _current(self, loss: float = 0.0) -> Found:
        work = self._work
        slots = work.order[: work.length[0]]
        pairs = zip(work.conditions[slots], work.counts[slots].tolist(), strict=True)
        return Found(tuple(rule[:count] for rule, count in pairs), work.conclusions[slots], loss)

    def _load(self, found: Found) -> None:
        work = self._work
        work.order[:] = np.arange(len(work.order))
        work.length[0] = len(found.conditions)
        work.conclusions[: len(found.conditions)] = found.conclusions
        for slot, conditions in enumerate(found.conditions):
            work.counts[slot] = len(conditions)
            work.conditions[slot, : len(conditions)] = conditions


def _most_while_hot(budget: int) -> int:
    return int(budget * 1.2) + 3
