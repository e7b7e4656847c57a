"""Figures around a table, such as the tax on its total or a count for each class."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from nkdna_kg.exchange.row_labels import Fit, fits_of
from nkdna_kg.exchange.totals import amounts, is_summary, rows_above_foot, size_of
from nkdna_kg.model.errors import InputError
from nkdna_kg.runtime.numerals import MARKS
from nkdna_kg.runtime.table import Table, nameless

_MOST_ROWS = 50
# So many rows show which cells the data has: above a total, and above an empty row alone.
_FEWEST_ROWS, _FEWEST_WITHOUT_TOTAL = 2, 10
_USUALLY_FILLED = 0.8


def without_appendix(table: Table, totals: Sequence[int]) -> Table:
    """`totals` has the lines of those taken out. Raises InputError if the figures may be data."""
    if table.frame.width < 2 or not len(table):
        return table
    assert table.lines is not None
    lines, first = table.lines, table.frame.to_series().alias("")
    _refuse_opening_figure(table)
    # How many totals are above a row.
    above = np.searchsorted(totals, lines[-_MOST_ROWS - 1 :]).tolist()
    offset = len(table) - len(above)
    for start in range(max(offset + 1, _FEWEST_ROWS), rows_above_foot(table)):
        follows_total = above[start - offset] > above[start - offset - 1]
        ends_totals = (
            follows_total and above[start - offset] == len(totals) and totals[0] > lines[0]
        )
        summed_up = follows_total or is_summary(first[start])
        apart = lines[start] > lines[start - 1] + 1 and start >= _FEWEST_WITHOUT_TOTAL
        if (summed_up or apart) and _starts_figures(table, start, summed_up, ends_totals):
            return table.without(np.arange(start, len(table)))
    return table


def _refuse_opening_figure(table: Table) -> None:
    """Such as a balance, above rows that are all full."""
    label, *cells = row = table.frame.row(0)
    sparse = label and len(cells) > 2 and len(cells) > cells.count(None) >= len(row) / 2
    data = table.frame[1:]
    if sparse and len(data) >= _FEWEST_WITHOUT_TOTAL and not any(data.null_count().row(0)):
        fit, *_ = fits_of(pl.Series([label]), data.to_series().alias(""))
        if fit in (Fit.FOREIGN, Fit.NEW_CATEGORY) and _has_one_word_at_most(row):
            raise InputError(
                f"{table.place(0)}: {label!r} looks like a figure above the table; remove it, or "
                "write NA in its empty cells if it is data"
            )


def _starts_figures(table: Table, start: int, summed_up: bool, ends_totals: bool) -> bool:
    data, rest = table.frame.head(start), table.frame[start:]
    usual = np.flatnonzero(np.array(data.count().row(0)) >= _USUALLY_FILLED * start).tolist()
    if not usual:
        return False
    lacks = rest.select(pl.sum_horizontal(pl.nth(usual).is_null())).to_series().to_numpy()
    if not (lacks.all() or ends_totals):
        return False
    labels = nameless(rest)[usual[0]]
    fits = np.array(fits_of(labels.fill_null(""), nameless(data)[usual[0]]))
    familiar = (fits == Fit.FAMILIAR) | (labels.is_duplicated() & labels.is_not_null()).to_numpy()
    foreign = ~familiar & ((fits == Fit.FOREIGN) | labels.is_null().to_numpy())
    sparse = lacks >= max(2, len(usual) / 2)
    bare = np.array([_has_one_word_at_most(row) for row in rest.rows()])
    figure = np.array([is_summary(label) for label in labels]) | (foreign & (sparse | bare))
    figure |= ~familiar & sparse & (summed_up | (fits == Fit.NEW_CATEGORY))
    if figure.all() or (bare.all() and _add_up_alike(data, rest)):
        return True
    if (figure | sparse | (bare & ((lacks > 1) | (ends_totals & ~familiar)))).all():
        raise InputError(
            f"{table.place(start)} and what follows look like figures below the table; remove "
            "them, or move them up among the other rows if they are data"
        )
    return False


def _add_up_alike(data: pl.DataFrame, rest: pl.DataFrame) -> bool:
    """As the sums for each group do. Of far fewer rows, one column shows it."""
    pairs = zip(nameless(data), nameless(rest), strict=True)
    sums = ([np.nansum(amounts(c, mark)) for c in pair] for pair in pairs for mark in MARKS)
    return 2 * len(rest) < len(data) and any(
        x and math.isclose(x, y, rel_tol=1e-6) for x, y in sums
    )


def _has_one_word_at_most(row: Sequence[str | None]) -> bool:
    return sum(size_of(cell.strip()) is None for cell in row if cell) <= 1
