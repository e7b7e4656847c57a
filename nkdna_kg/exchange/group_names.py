"""A first column that names each group once, as in a report, or in the CSV of merged cells."""

from dataclasses import replace

import numpy as np
import polars as pl

from nkdna_kg.exchange.totals import LABEL_COLUMNS
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import MISSING_MARKS
from nkdna_kg.runtime.table import Table, nameless

# In fewer, a few values among missing ones could look the same by chance, unless it is a report.
_FEWEST_ROWS = 20
GROUP_NAME = r"\p{L}|^\s*(?:19|20)[0-9]{2}\s*$"


def with_groups_named(table: Table, *, has_totals: bool) -> Table:
    """Totals or empty rows between the groups settle it. Without those, raises InputError."""
    if table.frame.width < 2 or not len(table):
        return table
    columns = nameless(table.frame)
    if not _names_groups(columns[0]):
        return table
    assert table.lines is not None
    starts = columns[0].is_not_null().arg_true().to_numpy()
    if not (np.diff(table.lines)[starts[1:] - 1] > 1).all():
        if len(table) < _FEWEST_ROWS and not has_totals:
            return table
        require_groups_named(table)
    for at, column in enumerate(columns[: min(LABEL_COLUMNS, len(columns) - 1)]):
        if at and not (_is_sparse(column) and column.gather(starts).null_count() == 0):
            break
        starts = column.is_not_null().arg_true().to_numpy()
        columns[at] = column.forward_fill()
        note_repeated(table, at)
    return replace(table, frame=pl.DataFrame(dict(zip(table.names, columns, strict=True))))


def note_repeated(table: Table, at: int) -> None:
    note(f"In {table.source}, {table.names[at]} is repeated down each group of rows.")


def require_groups_named(table: Table) -> None:
    """Raises InputError if the first column names each group only once."""
    if table.frame.width > 1 and len(table) and _names_groups(first := nameless(table.frame)[0]):
        raise InputError(
            f"{table.place(int(first.is_null().arg_true()[0]))}: {table.names[0]} seems to be "
            "given only in the first row of each group; repeat it in every row, or write NA where "
            "it is missing"
        )


def _names_groups(column: pl.Series) -> bool:
    return _is_sparse(column) and 1 < column.count() == column.drop_nulls().n_unique()


def _is_sparse(column: pl.Series) -> bool:
    """Names, from the first row on, with more empty cells than those."""
    if column[0] is None or 2 * column.null_count() <= len(column):
        return False
    names = column.drop_nulls()
    marks = names.str.strip_chars().str.to_lowercase().is_in(list(MISSING_MARKS))
    return names.str.contains(GROUP_NAME).all() and not marks.any()
