"""Rows with a text and nothing else, which head the sections of a report or remark on it."""

from dataclasses import replace

import numpy as np
import polars as pl

from nkdna_kg.exchange.group_names import GROUP_NAME, note_repeated
from nkdna_kg.exchange.row_labels import Fit, fits_of
from nkdna_kg.exchange.totals import LABEL_COLUMNS, is_summary
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Indices, Mask
from nkdna_kg.model.variables import MISSING_NUMBER_MARKS
from nkdna_kg.runtime.table import Table, nameless

# Headings are so many times as frequent as the rows that chance leaves with one value.
_BEYOND_CHANCE = 10
_RULER = r"^\s*[-=_]{3,}\s*$"


def without_rulers(table: Table) -> Table:
    """Lines that are drawn with signs, in every cell."""
    if table.frame.width < 2:
        return table
    rows = table.frame.to_series().alias("").str.contains(_RULER).arg_true()
    if not len(rows):
        return table
    drawn = table.frame[rows].select(pl.all_horizontal(pl.all().str.contains(_RULER)))
    return table.without(rows.filter(drawn.to_series()).to_numpy().astype(np.intp))


def without_headings(table: Table) -> Table:
    """Raises InputError for rows that may as well be data."""
    if table.frame.width < 3 or sum(map(bool, table.frame.null_count().row(0))) < 2:
        return table
    table = table.without(_captions(table.frame))
    lone = table.frame.filter(_filled_cells(table.frame) == 1)
    for at in np.flatnonzero(lone.count().row(0)).tolist():
        rows = _lone_texts(table.frame, at)
        if len(rows) and 2 * len(rows) <= len(table):
            table = _without_those_in(table, at, rows)
    return table


def is_caption(cell: str) -> bool:
    """As in `Region:` and `Prepared by:`, whose value is in the next cell."""
    return cell.strip().endswith(":") and not is_summary(cell)


def _filled_cells(frame: pl.DataFrame) -> pl.Series:
    return frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()


def _captions(frame: pl.DataFrame) -> Indices:
    first = frame.to_series().alias("")
    rows = first.str.strip_chars_end().str.ends_with(":").arg_true()
    if not len(rows) or frame.width < 4:
        return np.empty(0, np.intp)
    narrow = rows.filter(_filled_cells(frame[rows]) <= 2)
    if 2 * len(narrow) < len(rows):
        return np.empty(0, np.intp)
    return np.array([row for row in narrow if is_caption(first[row])], np.intp)


def _lone_texts(frame: pl.DataFrame, at: int) -> Indices:
    own = frame.to_series(at).alias("")
    rows = ((_filled_cells(frame) == 1) & own.is_not_null()).arg_true()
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
    if _start_every_run(column, rows):
        return data
    fits = np.array(fits_of(column[rows], values))
    strange, new = fits != Fit.FAMILIAR, fits == Fit.NEW_CATEGORY
    all_differ = strange.all() and column[rows].is_unique().all()
    leads = all_differ and rows[0] == 0
    in_series = all_differ and len(rows) > (1 if leads else 2)
    sure = (fits == Fit.FOREIGN) | (new & in_series) | (strange & _set_apart(table, rows))
    # The first heading follows the header, which needs no empty row.
    sure[0] |= leads and len(rows) > 1 and sure[1:].all()
    if leads and (len(rows) > 1 or new[0]) and not sure.all():
        row = int(rows[~sure][0])
        raise InputError(
            f"{table.place(row)}: {column[row]!r} stands alone in its row, like the heading of a "
            "section; remove such rows, or write NA in their empty cells if they are data"
        )
    return table.without(rows[sure])


def _start_every_run(column: pl.Series, rows: Indices) -> bool:
    """As where each section's rows repeat its heading."""
    starts = (column != column.shift()).fill_null(True).arg_true().to_numpy()
    has_rows = np.diff(rows, append=len(column)) > 1
    return len(rows) > 1 and np.array_equal(starts, rows) and bool(has_rows.all())


def _outline(table: Table, at: int, rows: Indices) -> Table:
    """A column of nothing but headings, as in a pivot table, names the rows below each."""
    if not rows[0] <= at < LABEL_COLUMNS:
        return table
    note_repeated(table, at)
    frame = table.frame.with_columns(pl.nth(at).forward_fill())
    return replace(table, frame=frame).without(rows)


def _set_apart(table: Table, rows: Indices) -> Mask:
    """From the row above, by an empty row or by totals, unless most rows are."""
    assert table.lines is not None
    gaps = np.diff(table.lines) > 1
    return np.asarray(np.append(False, gaps)[rows] & (2 * gaps.sum() <= len(gaps) + 1))
