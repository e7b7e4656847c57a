"""Notes and small tables beside a table, beyond a column that is empty."""

from collections.abc import Sequence

import polars as pl

from nkdna_kg.model.notes import note


def own_columns(source: str, header: Sequence[str], frame: pl.DataFrame) -> pl.DataFrame:
    """Also without any column that has neither a name nor a value."""
    kept: list[pl.Series] = []
    beyond = False
    for name, column in zip(header, frame.get_columns(), strict=True):
        if not name.strip() and not (column.alias("").str.strip_chars() != "").any():
            beyond = len(kept) > 1
        elif beyond and _is_aside(name, column.alias("")):
            note(f"In {source}, skipped {column.name}: it stands beside the table.")
        else:
            kept.append(column)
    return pl.DataFrame(kept)


def _is_aside(name: str, cells: pl.Series) -> bool:
    """Mostly empty, and without a name, or else filled from the top as a table of its own."""
    count = cells.count()
    return 0 < 2 * count < len(cells) and (
        not name.strip() or cells.head(count).count() == count > 1
    )
