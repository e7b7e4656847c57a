"""Lines of a user's table, and the stored rows that they stand for."""

from collections import Counter, defaultdict

import numpy as np

from nkdna_kg.learn.tables.splits import Hashes, row_hashes
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Experience, Floats, Mask
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.runtime.table import Table

# None for a value that is missing, which any other fits.
Outcome = tuple[float | None, ...]
_IDS_SHOWN = 5


class GivenLines:
    """A row is meant if it has a line's inputs, and no other outcome."""

    def __init__(self, table: Table, knowledge: Knowledge) -> None:
        self._table, self.cases = table, table.read_strictly(knowledge.inputs)
        self._hashes = row_hashes(knowledge.inputs, self.cases)
        columns = knowledge.outcome_columns
        outcomes = np.full((len(table), len(columns)), np.nan)
        if all(table.find(each.name) for each in columns):
            outcomes = table.read_strictly(columns)
        self._lines: dict[int, Counter[Outcome]] = defaultdict(Counter)
        for key, outcome in zip(self._hashes.tolist(), outcomes, strict=True):
            self._lines[key][_outcome(outcome)] += 1
        self._matched: dict[tuple[int, frozenset[Outcome]], list[str]] = defaultdict(list)

    def among(self, batch: str, rows: Experience, hashes: Hashes, chosen: Mask) -> Mask:
        """`hashes` are of the rows' inputs. Those that are `chosen` anyway are passed over."""
        meant, outcomes = np.isin(hashes, self._hashes) & ~chosen, rows.outcome_columns
        for row in np.flatnonzero(meant):
            key, own = int(hashes[row]), _outcome(outcomes[row])
            if fitting := frozenset(x for x in self._lines[key] if _fit(x, own)):
                self._matched[key, fitting].append(f"{batch}/{row + 1}")
            meant[row] = bool(fitting)
        return meant

    def refuse_look_alikes(self) -> None:
        """Raises InputError if lines fit more rows than they are, since those may be others'."""
        for (key, fitting), ids in self._matched.items():
            if len(ids) > sum(self._lines[key][each] for each in fitting):
                shown = ", ".join(ids[:_IDS_SHOWN]) + ", ..." * (len(ids) > _IDS_SHOWN)
                raise InputError(
                    f"{self._table.place(self._hashes.tolist().index(key))} fits {len(ids):,} "
                    f"rows that nothing tells apart, and some may be others' ({shown}); name one "
                    "with --experience instead, or repeat the line once for each to forget all"
                )


def _outcome(values: Floats) -> Outcome:
    return tuple(None if value != value else value for value in values.tolist())


def _fit(one: Outcome, other: Outcome) -> bool:
    return all(None in pair or pair[0] == pair[1] for pair in zip(one, other, strict=True))
