"""Rows of totals above a table's foot: one under the header, or one for each group of rows."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nkdna_kg.exchange.group_names import note_repeated
from nkdna_kg.exchange.totals import (
    LABEL_COLUMNS,
    ROUNDING,
    SUMMARY,
    TOTAL,
    amounts,
    rows_above_foot,
    size_of,
)
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Floats, Indices, Mask
from nkdna_kg.model.variables import MISSING_NUMBER_MARKS
from nkdna_kg.runtime.numerals import MARKS
from nkdna_kg.runtime.table import Table, nameless

# Spreadsheets write "North Total" and "North Average", and people "Total North".
_LABEL = rf"(?i)^\s*(?:(?:.+\s)?{TOTAL.pattern}|{TOTAL.pattern}\s.+|.+\s{SUMMARY.pattern})\s*$"
# Totals without labels have to show within so many rows, which spares other tables the adding up.
_GLANCE_ROWS, _GLANCE_TOTALS = 2000, 10
# Where no known label vouches for a sum, it has to be closer.
_CLOSE = ROUNDING / 10
_WORD = r"^\W*\p{L}"


@dataclass(frozen=True)
class _Rows:
    """Rows that may hold totals, with their labels, empty cells and counts of numbers."""

    places: Indices
    labels: list[str]
    gaps: Mask
    numbers: Indices

    @property
    def forms(self) -> list[bytes]:
        return [row.tobytes() if row.any() else b"" for row in self.gaps]

    def shaped_like(self, summed: Mask) -> Mask:
        """A sum may be stale, or its group begin in an earlier chunk. Its gaps still tell."""
        forms = self.forms
        proven = {form for form, is_sum in zip(forms, summed, strict=True) if is_sum and form}
        return np.asarray(summed | np.array([form in proven for form in forms]))


def without_subtotals(table: Table) -> Table:
    """Raises InputError for a row that may as well be data."""
    if table.frame.width < 2 or not len(table):
        return table
    start = replace(table, frame=table.frame.head(_GLANCE_ROWS))
    if len(rows := _labelled_anyhow(start)):
        rows = _labelled_anyhow(table) if len(start) < len(table) else rows
        table = _with_their_names(table, rows).without(rows)
    return table.without(_labelled(table))


def _with_their_names(table: Table, rows: Indices) -> Table:
    """In an outline, the first column has a group's name beside its totals, and nothing else."""
    first = table.frame.to_series().alias("")
    names = first.set(first.str.contains(_LABEL).fill_null(False), None)
    if not 1 < names.count() == names[rows].drop_nulls().n_unique():
        return table
    note_repeated(table, 0)
    names = names.forward_fill() if rows[0] == 0 else names.backward_fill()
    column = first.fill_null(names).alias(table.names[0])
    return replace(table, frame=table.frame.with_columns(column))


def _labelled(table: Table) -> Indices:
    if (rows := _fitting(table, _labels(table.frame))) is None:
        return np.empty(0, np.intp)
    matches, is_largest = _against_data(table, rows.places, ROUNDING)
    has_gaps, forms = rows.gaps.any(axis=1), rows.forms
    summed = matches >= np.where(has_gaps, 1, np.minimum(rows.numbers, 2))
    summed &= 2 * summed.sum() >= len(summed)
    sure = rows.shaped_like(summed)
    # A label of data recurs, where each group has its own.
    kinds = Counter(form for form, _ in set(zip(forms, rows.labels, strict=True)))
    uses = Counter(forms)
    per_group = np.array([1 < kinds[form] == uses[form] for form in forms])
    doubtful = ~sure & has_gaps & (is_largest | per_group)
    if 2 * (sure | doubtful).sum() > len(sure):
        _refuse_any(table, rows.places[doubtful])
    return np.asarray(rows.places[sure])


def _labels(frame: pl.DataFrame) -> dict[int, str]:
    """By row: in its first columns, or further on if it has no first cell."""
    columns, labels = nameless(frame), dict[int, str]()
    for column in columns[:LABEL_COLUMNS]:
        found = column.str.contains(_LABEL).arg_true()
        labels.update(zip(found, column.gather(found), strict=True))
    indented = columns[0].is_null().arg_true()
    if len(indented) and columns[LABEL_COLUMNS:]:
        # As one column, since the pattern is compiled for each.
        cells = pl.concat(nameless(frame[indented])[LABEL_COLUMNS:], rechunk=True)
        found = cells.str.contains(_LABEL).arg_true()
        labels.update(zip(indented.gather(found % len(indented)), cells.gather(found), strict=True))
    return labels


def _labelled_anyhow(table: Table) -> Indices:
    """Rows of sums, if one has no known label: none, a misspelt one, or a group's."""
    frame, sample = table.frame, table.frame.head(_GLANCE_ROWS)
    first = frame.to_series().alias("")
    # Without an empty cell, only a label that is none of the categories marks such a row.
    apart = first.is_unique() & (4 * sample.to_series().n_unique() <= len(sample))
    if not (any(frame.null_count().row(0)) or apart.any()):
        return np.empty(0, np.intp)
    shares = sample.select(pl.all().str.contains(_WORD).mean()).row(0)
    worded = pl.nth([at for at, share in enumerate(shares) if not at or (share or 0) > 0.5])
    bare = pl.sum_horizontal(worded.is_not_null()) <= 1
    bare &= pl.any_horizontal(pl.all().is_null()) | apart
    found = frame.select(bare).to_series().arg_true()
    labels = frame[found].select(pl.coalesce(worded)).to_series().fill_null("")
    leading = frame[found].select(pl.coalesce(pl.all())).to_series()
    is_label = (labels == "") | (labels.str.contains(_WORD) & (labels == leading))
    found, labels = found.filter(is_label), labels.filter(is_label)
    if labels.str.contains(_LABEL).all() or not _may_be_sums(frame, found):
        return np.empty(0, np.intp)
    rows = _fitting(table, dict(zip(found, labels, strict=True)))
    return np.empty(0, np.intp) if rows is None else _sums_among(table, rows)


def _sums_among(table: Table, rows: _Rows) -> Indices:
    matches, is_largest = _against_data(table, rows.places, _CLOSE)
    summed = matches == rows.numbers
    # One row alone needs two sums, and at the foot has other checks.
    alone = (rows.numbers > 1) & (rows.places < len(table) - 1) & (len(table) > _GLANCE_TOTALS)
    enough = summed.sum() >= max(2 - (summed & alone).any(), 0.6 * len(summed))
    if not (enough and (summed & is_largest).any()):
        return np.empty(0, np.intp)
    alike = rows.shaped_like(summed)
    # Now that such rows are known to be totals, a group may have a single row.
    summed |= _against_data(table, rows.places, _CLOSE, fewest=1)[0] == rows.numbers
    known = pl.Series(rows.labels).str.contains(_LABEL).to_numpy()
    doubtful = alike & ~summed & ~known
    # The first group can begin in an earlier chunk, and the last end in a later one.
    doubtful[[0, -1]] &= len(summed) < 2 * _GLANCE_TOTALS
    # Right below a total, a row has no group, and is one of the figures that follow a table.
    _refuse_any(table, rows.places[doubtful & ~np.isin(rows.places - 1, rows.places)])
    return np.asarray(rows.places[alike & ~doubtful])


def _refuse_any(table: Table, rows: Indices) -> None:
    if len(rows):
        raise InputError(
            f"{table.place(int(rows[0]))} looks like a row of totals, but it has "
            "no sum of the rows next to it; remove such rows, or relabel them if they are data"
        )


def _may_be_sums(frame: pl.DataFrame, rows: pl.Series) -> bool:
    return len(frame) > 1 and any(_tops_its_neighbour(frame, x) for x in rows.head(_GLANCE_TOTALS))


def _tops_its_neighbour(frame: pl.DataFrame, row: int) -> bool:
    pairs = zip(frame.row(row), frame.row(abs(row - 1)), strict=True)
    sizes = ((size_of(own), size_of(other, min)) for own, other in pairs if own and other)
    return all(own >= other for own, other in sizes if own is not None and other)


def _fitting(table: Table, labels: dict[int, str]) -> _Rows | None:
    """Those of the rows that are above the foot, and have numbers and hardly a word."""
    end = rows_above_foot(table) if labels else 0
    places = np.array(sorted(place for place in labels if place < end), np.intp)
    if not 0 < len(places) < end - 1:
        return None
    cells = [c.gather(places).fill_null("").str.strip_chars() for c in nameless(table.frame)]
    marks = list(MISSING_NUMBER_MARKS)
    gaps = np.array([c.str.to_lowercase().is_in(marks).to_numpy() for c in cells]).T
    readings = np.array([[amounts(c, mark) for c in cells] for mark in MARKS])
    numbers = np.asarray(np.isfinite(readings).any(axis=0)).T
    # Beside its label, a row with gaps may name its group.
    most_words = 1 + gaps.any(axis=1) if any(labels.values()) else 0
    fits = ((~gaps & ~numbers).sum(axis=1) <= most_words) & numbers.any(axis=1)
    if not fits.any():
        return None
    places = places[fits]
    return _Rows(places, [labels[at] for at in places], gaps[fits], numbers[fits].sum(axis=1))


def _against_data(
    table: Table, rows: Indices, tolerance: float, fewest: int = 2
) -> tuple[Indices, Mask]:
    """How many numbers of each row are sums, and whether none is as small as a usual cell."""
    matches, is_largest = np.zeros(len(rows), np.intp), np.ones(len(rows), bool)
    for column in nameless(table.frame.head(rows_above_foot(table))):
        readings = [amounts(column, mark) for mark in MARKS]
        matches += np.any(
            [_are_sums(values, rows, tolerance, fewest) for values in readings], axis=0
        )
        sizes = np.abs(max(readings, key=lambda values: np.isfinite(values).sum()))
        is_largest &= ~(sizes[rows] <= np.nan_to_num(np.delete(sizes, rows)).max())
    return matches, is_largest


def _are_sums(values: Floats, rows: Indices, tolerance: float, fewest: int) -> Mask:
    """Of the group above each row, of that below it, of all above it, or of the whole table."""
    terms = np.where(np.isfinite(values), values, 0)
    terms[rows] = 0
    groups = np.searchsorted(rows, np.arange(len(terms)))
    sums, counts = (np.bincount(groups, each, len(rows) + 1) for each in (terms, terms != 0))
    # Equal to a single neighbour, a number shows nothing.
    so_far = np.where(counts.cumsum() < fewest, np.nan, sums.cumsum())
    sums[counts < fewest] = np.nan
    wanted = [sums[:-1], sums[1:], so_far[:-1], np.full(len(rows), so_far[-1])]
    near = np.isclose(values[rows], wanted, rtol=tolerance, atol=0)
    return np.asarray(near.any(axis=0) & (values[rows] != 0))
