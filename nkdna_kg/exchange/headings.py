"""Rows with a text and nothing else, which head the sections of a report or remark on it."""

from dataclasses import replace

import numpy as np
import polars as pl

from nkdna_kg.exchange.group_names import GROUP_NAME
from nkdna_kg.exchange.row_labels import Fit, fits_of
from nkdna_kg.exchange.totals import LABEL_COLUMNS
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Indices, Mask
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import MISSING_NUMBER_MARKS
from nkdna_kg.runtime.table import Table, nameless

# Headings are so many times as frequent as the rows that chance leaves with one value.
_BEYOND_CHANCE = 10


def without_headings(table: Table) -> Table:
    """Raises InputError for rows that may as well be data."""
    if table.frame.width < 3 or sum(map(bool, table.frame.null_count().row(0))) < 2:
        return table
    for at in range(min(LABEL_COLUMNS, table.frame.width - 2)):
        rows = _lone_texts(table.frame, at)
        if len(rows) and 2 * len(rows) <= len(table):
            table = _without_those_in(table, at, rows)
    return table


def _lone_texts(frame: pl.DataFrame, at: int) -> Indices:
    columns = nameless(frame)
    own, rows = columns.pop(at), None
    for column in sorted(columns, key=pl.Series.null_count):
        rows = column.is_null().arg_true() if rows is None else rows.filter(column[rows].is_null())
        if not len(rows):
            return np.empty(0, np.intp)
    assert rows is not None
    cells = own[rows].str.strip_chars().str.to_lowercase()
    texts = cells.str.contains(GROUP_NAME) & ~cells.is_in(list(MISSING_NUMBER_MARKS))
    return rows.filter(texts).to_numpy().astype(np.intp)


def _without_those_in(table: Table, at: int, rows: Indices) -> Table:
    column, data = nameless(table.frame)[at], table.without(rows)
    values = nameless(data.frame)[at]
    chance = np.prod(np.delete(data.frame.null_count().row(0), at) / len(data)) * len(table)
    if _BEYOND_CHANCE * chance > len(rows):
        return table
    if not values.count():
        return _outline(table, at, rows)
    fits = np.array(fits_of(column[rows], values))
    strange = fits != Fit.FAMILIAR
    leads = rows[0] == 0 and strange.all()
    new = (fits == Fit.NEW_CATEGORY) & (leads or (strange.all() and len(rows) > 2))
    sure = (fits == Fit.FOREIGN) | new | (strange & _set_apart(table, rows))
    # The first heading follows the header, which needs no empty row.
    sure[0] |= leads and len(rows) > 1 and sure[1:].all()
    if leads and len(rows) > 1 and not sure.all():
        row = int(rows[~sure][0])
        raise InputError(
            f"{table.place(row)}: {column[row]!r} stands alone in its row, like the heading of a "
            "section; remove such rows, or write NA in their empty cells if they are data"
        )
    return table.without(rows[sure])


def _outline(table: Table, at: int, rows: Indices) -> Table:
    """A column of nothing but headings, as in a pivot table, names the rows below each."""
    if rows[0] > at:
        return table
    note(f"In {table.source}, {table.names[at]} is repeated down each group of rows.")
    frame = table.frame.with_columns(pl.nth(at).forward_fill())
    return replace(table, frame=frame).without(rows)


def _set_apart(table: Table, rows: Indices) -> Mask:
    """From the row above, by an empty row or by totals, unless most rows are."""
    assert table.lines is not None
    gaps = np.diff(table.lines) > 1
    return np.asarray(np.append(False, gaps)[rows] & (2 * gaps.sum() <= len(gaps) + 1))
