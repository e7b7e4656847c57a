"""When a list that fits every real row has found a concept, and has not learned them by heart."""

import numpy as np

from nkdna_kg.model.experience import Floats

# More than it takes to name one condition among the candidates, so chance cannot meet it.
_BITS_PER_CONDITION = 12


def believable_size(answers: Floats) -> int:
    """The most conditions that are still a far shorter account of the answers than listing them."""
    counts = np.unique(answers, return_counts=True)[1]
    return int(counts @ np.log2(len(answers) / counts) // _BITS_PER_CONDITION)
