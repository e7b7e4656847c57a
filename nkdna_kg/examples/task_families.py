"""What the task families share."""

from collections.abc import Mapping

import numpy as np


def spread(
    ranges: Mapping[str, tuple[float, float]], count: int, seed: int
) -> list[dict[str, float]]:
    """Tasks in which each parameter takes `count` even steps over its range, in a random order."""
    random = np.random.default_rng(seed)
    columns = [random.permutation(np.linspace(*ends, count)).round(4) for ends in ranges.values()]
    return [dict(zip(ranges, row, strict=True)) for row in np.transpose(columns).tolist()]
