"""Telling a table that was recorded before, or exported from its domain, from real repeats."""

from collections.abc import Mapping

import numpy as np

from nkdna_kg.learn.splits import event_hashes, row_hashes, same_rows
from nkdna_kg.model.experience import Experience, join
from nkdna_kg.model.knowledge import Knowledge

# The detail of a batch that names the open experience whose place it took.
SETTLES = "settles="


def is_recorded(knowledge: Knowledge, new: Experience, rows: Mapping[str, Experience]) -> bool:
    """Whether `new` is made of whole batches of `rows`, as every export is, in whatever order."""
    if any(same_rows(knowledge, new, old) for old in rows.values()):
        return True
    batches = [b for b in knowledge.batches if b.id in rows and b.size <= len(new)]
    if sum(batch.size for batch in batches) < len(new):
        return False
    parts, width = [rows[batch.id] for batch in batches], len(knowledge.inputs)
    events, first, left = np.unique(
        event_hashes(knowledge, new), return_index=True, return_counts=True
    )
    earlier = event_hashes(knowledge, join(parts, width))
    # Oldest first, since an export holds the batches that there were at its time.
    for hashes in np.split(earlier, np.cumsum([len(part) for part in parts])[:-1]):
        own, counts = np.unique(hashes, return_counts=True)
        at = np.searchsorted(events, own) % len(events)
        if np.array_equal(events[at], own) and (left[at] >= counts).all():
            left[at] -= counts
    rest = new.take(np.repeat(first, left))
    settled = [rows[b.id] for b in batches if any(d.startswith(SETTLES) for d in b.details)]
    return _were_open(knowledge, rest, join(settled, width))


def _were_open(knowledge: Knowledge, rest: Experience, settled: Experience) -> bool:
    """Whether `rest` are no more than cases that have been settled since."""
    if len(rest) > len(settled) or not np.isnan(rest.outcomes).all():
        return False
    cases, known = (row_hashes(knowledge.inputs, each.inputs) for each in (rest, settled))
    return bool(np.isin(cases, known).all())
