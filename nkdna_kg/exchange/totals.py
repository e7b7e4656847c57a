"""Rows of totals at the foot of a table, which are told from data by their sums."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.names import fold
from nkdna_kg.model.reading import DecimalMark
from nkdna_kg.model.units import CLOCK_TIME, clock_seconds, unit_in
from nkdna_kg.model.variables import MISSING_NUMBER_MARKS
from nkdna_kg.runtime.numerals import MARKS, number_readings, numbers_of, without_any_unit
from nkdna_kg.runtime.table import Table, nameless

TOTAL = re.compile(
    r"((grand |sub-?)?totals?|totale|totaal|totalt|total g\u00e9n\u00e9ral|sum|summ?a|somm[ae]"
    r"|(gesamt|end)?summe|(ins)?gesamt(ergebnis)?|razem|\u0438\u0442\u043e\u0433\u043e"
    r"|[\u5408\u603b\u7dcf][\u8ba1\u8a08]|[\u03a3\u2211]) ?:?",
    re.IGNORECASE,
)
SUMMARY = re.compile(
    r"(average|avg|mean|median|count|min(imum)?|max(imum)?|durchschnitt|mittelwert|anzahl"
    r"|moyenne) ?:?",
    re.IGNORECASE,
)
LABEL_COLUMNS = 3
_MOST_ROWS = 6
# In a shorter table, `total` can be a label like any other, unless its row has gaps.
_MANY_ROWS = 20
# Without a label, a sum of fewer different numbers could be chance.
_FEWEST_TERMS = 5
# A CSV file has the numbers as rounded for display, and the sum of the exact ones.
ROUNDING = 1e-2


@dataclass(frozen=True)
class _Foot:
    """A row that may hold totals: its label, its other words, and its numbers by column."""

    row: int
    label: str | None
    words: int
    numbers: dict[int, str]
    has_gaps: bool


def without_totals(table: Table, earlier: Callable[[], Iterable[Table]] = tuple) -> Table:
    """Raises InputError if the last rows may as well be data. `earlier` reads the chunks before."""
    if table.frame.width < 2 or not len(table):
        return table
    feet = _feet(table)
    body = table.frame.head(feet[0].row)
    if not feet[0].label and not _may_be_sums(feet[0], body):
        return table
    sums = _Sums({at for foot in feet for at in foot.numbers})
    for chunk in earlier():
        sums.add(chunk.frame)
    sums.add(body)
    for foot in feet:
        if _is_surely_totals(foot, sums):
            assert table.lines is not None
            return replace(table, frame=body, lines=table.lines[: len(body)])
    for foot in feet:
        if doubt := _doubt(foot, sums):
            raise InputError(
                f"{table.place(foot.row)} looks like a row of totals, but {doubt}; "
                "remove it and any subtotals, or move it up if it is data"
            )
    return table


def rows_above_foot(table: Table) -> int:
    """All but the last ones, if those have labels such as Total and Average."""
    first = _feet(table)[0]
    return first.row if first.label else len(table)


def _feet(table: Table) -> list[_Foot]:
    """The last rows that have labels such as Total and Average, or else the last row."""
    feet: list[_Foot] = []
    for row in range(len(table))[::-1][:_MOST_ROWS]:
        foot = _foot(table.frame, row)
        if not foot.label:
            return feet or [foot]
        feet.insert(0, foot)
    return feet


def is_summary(cell: str | None) -> bool:
    """Whether it is a label such as Total or Average."""
    label = (cell or "").strip()
    return bool(TOTAL.fullmatch(label) or SUMMARY.fullmatch(label))


def _foot(frame: pl.DataFrame, row: int) -> _Foot:
    cells = [(cell or "").strip() for cell in frame.row(row)]
    label = None
    indent = next((at for at, cell in enumerate(cells) if cell), 0)
    for cell, column in zip(cells[: max(LABEL_COLUMNS, indent + 1)], nameless(frame), strict=False):
        if is_summary(cell) and (column == column[row]).sum() == 1:
            label = cell
    numbers = {at: cell for at, cell in enumerate(cells) if size_of(cell) is not None}
    filled = sum(fold(cell) not in MISSING_NUMBER_MARKS for cell in cells)
    words = filled - len(numbers) - bool(label)
    return _Foot(row, label, words, numbers, "" in cells)


def _may_be_sums(foot: _Foot, body: pl.DataFrame) -> bool:
    """A quick look, which spares nearly every table the adding up."""
    if (
        not foot.numbers
        or foot.words > 1
        or not (foot.has_gaps or (foot.words and len(foot.numbers) > 1))
    ):
        return False
    recent = body.tail(_MANY_ROWS).rows()
    return all(
        (size_of((row[at] or "").strip(), min) or 0) < (size_of(cell) or 0)
        for at, cell in foot.numbers.items()
        for row in recent
    )


def size_of(cell: str, pick: Callable[..., float | None] = max) -> float | None:
    """Of the number that a cell can mean, whatever its unit."""
    unit = unit_in(cell)
    # Alone, 21.000 is a fraction; with a comma it has both readings.
    readings = number_readings(cell, unit) | number_readings(cell.replace(".", ",", 1), unit)
    return pick(map(abs, readings), default=None)


class _Sums:
    """Of some columns, with either decimal mark, since that is not settled yet."""

    def __init__(self, columns: set[int]) -> None:
        self.rows = 0
        self._sums = {(at, mark): 0.0 for at in columns for mark in MARKS}
        self._terms: dict[int, set[float]] = {at: set() for at in columns}

    def add(self, frame: pl.DataFrame) -> None:
        self.rows += len(frame)
        columns = nameless(frame)
        for at, mark in self._sums:
            values = amounts(columns[at], mark)
            values = values[np.isfinite(values) & (values != 0)]
            self._sums[at, mark] += sum(values.tolist())
            self._terms[at].update(np.unique(values)[:_FEWEST_TERMS].tolist())

    def matches(self, foot: _Foot, times: int = 1) -> int:
        """How many of the row's numbers, taken so many times, are the sums of their columns."""
        tolerance, fewest = (ROUNDING, 1) if foot.label else (1e-9, _FEWEST_TERMS)
        return sum(
            len(self._terms[at]) >= fewest
            and any(
                math.isclose(
                    times * _number(cell, mark), self._sums[at, mark] or math.nan, rel_tol=tolerance
                )
                for mark in MARKS
            )
            for at, cell in foot.numbers.items()
        )


def _is_surely_totals(foot: _Foot, sums: _Sums) -> bool:
    matches = sums.matches(foot)
    if foot.label:
        apart = foot.has_gaps or sums.rows >= _MANY_ROWS or matches > 1
        return bool(
            TOTAL.fullmatch(foot.label) and matches and sums.rows > 1 and apart and not foot.words
        )
    return matches == len(foot.numbers) > 1


def _doubt(foot: _Foot, sums: _Sums) -> str | None:
    if not foot.label:
        alike = foot.has_gaps and sums.matches(foot) == len(foot.numbers)
        return "it has no label such as Total" if alike else None
    gaps = foot.has_gaps and sums.rows > 1
    if not TOTAL.fullmatch(foot.label):
        return f"its label is {foot.label!r}" if gaps and not foot.words else None
    if sums.rows >= _FEWEST_TERMS and sums.matches(foot, 2):
        return "the rows above add up to twice as much, so subtotals are among them"
    if not (gaps or sums.rows >= _MANY_ROWS):
        return None
    return "it has words too" if sums.matches(foot) else "it has no sum of the rows above"


def amounts(column: pl.Series, mark: DecimalMark) -> Floats:
    """Whatever their unit; NaN for other cells."""
    values = numbers_of(without_any_unit(column), mark).to_numpy().copy()
    times = column.str.contains(CLOCK_TIME).fill_null(False)
    values[times.to_numpy()] = np.array(list(map(clock_seconds, column.filter(times))), float)
    return values


def _number(cell: str, mark: DecimalMark) -> float:
    return float(amounts(pl.Series([cell]), mark)[0])
