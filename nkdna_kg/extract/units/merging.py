"""Merging valid rules: a rule stays valid however wide it grows within the others."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from nkdna_kg.extract.units.boxes import Box, Boxes, Rows

_SPLITS = 5000
_SPLITS_A_TRIAL = 50


def merged(boxes: Boxes, valid: Sequence[Box], right: Rows) -> Iterator[Box]:
    """Each box with its antecedents as loose as the others allow. Only `right` rows can be in."""
    splits = iter(range(_SPLITS))

    def is_valid(trial: Box) -> bool:
        refuted = boxes.cover(trial) & ~right
        return not refuted and _within(boxes, dict(trial), valid, islice(splits, _SPLITS_A_TRIAL))

    for found in valid:
        box = found
        for place, mask in found:
            states, rest = boxes.inputs[place], tuple(each for each in box if each[0] != place)
            bits = (1 << state for state in range(len(states)))
            allowed = np.array(
                [bit & mask or is_valid((*rest, (place, bit))) for bit in bits], bool
            )
            loosest = tuple(sorted((*rest, (place, states.widest(allowed, mask.bit_length() - 1)))))
            box = rest if allowed.all() else min(loosest, box, key=boxes.size)
        yield box


def _within(
    boxes: Boxes, masks: dict[int, int], valid: Sequence[Box], splits: Iterator[int]
) -> bool:
    """Whether the `valid` boxes leave nothing of one uncovered, as far as the `splits` can show."""

    def allowed(place: int) -> int:
        return masks.get(place) or (1 << len(boxes.inputs[place])) - 1

    if next(splits, None) is None:
        return False
    meeting = [box for box in valid if all(allowed(place) & mask for place, mask in box)]
    if not meeting:
        return False
    cutting = min(([x for x in box if allowed(x[0]) & ~x[1]] for box in meeting), key=len)
    if not cutting:
        return True
    place, mask = cutting[0]
    halves = allowed(place) & ~mask, allowed(place) & mask
    return all(_within(boxes, masks | {place: half}, meeting, splits) for half in halves)
