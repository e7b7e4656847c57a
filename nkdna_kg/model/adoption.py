"""What a user can say about a model from elsewhere, where the model itself leaves it open."""

from collections.abc import Mapping, Sequence
from typing import Any

from nkdna_kg.model.reading import ColumnType, Reading


class Adoption(Reading, total=False):
    """`ignore`, `types` and `units` are as for `record`.

    `columns` are those that the model reads, in its order; `housing=own` is 1 for that category and
    otherwise 0. `codes` lists a column's categories in the order of their numbers.
    `labels` name the outputs in order, and `output` picks one of several results. The model reads
    (value - `mean`) / `std`; an image's values run from 0 to `pixels` before that. It gives
    (outcome - `target_mean`) / `target_std`. `example` is a batch of what the model reads, or a
    tuple of batches.
    """

    ignore: Sequence[str]
    types: Mapping[str, ColumnType] | None
    units: Mapping[str, str] | None
    columns: Sequence[str] | None
    codes: Mapping[str, Sequence[str]] | None
    labels: Sequence[Any] | None
    output: str | None
    mean: Any
    std: Any
    target_mean: Any
    target_std: Any
    pixels: float | None
    example: Any
    max_conditions: int | None
