"""CSV and its relatives, as people save them: any separator, with titles and empty rows."""

import csv
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from nkdna_kg.exchange.files import reading
from nkdna_kg.exchange.grid import (
    SAMPLE_ROWS,
    Row,
    column_names,
    filled,
    find_header,
    table_of_rows,
)
from nkdna_kg.exchange.regular_csv import regular_table
from nkdna_kg.exchange.spreadsheets import FORMULA_START
from nkdna_kg.model.errors import InputError
from nkdna_kg.runtime.table import Table, nameless

_SEPARATORS = ",;\t| "
# Our own protective apostrophe, and the formula by which other programs protect 007.
_PROTECTED = rf"""(?s)^(?:'({FORMULA_START}.*)|="([^"]*)")$"""


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    """Every cell as text. `expected` column names, where known, help to find the header."""
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        sample = list(itertools.islice(file, SAMPLE_ROWS))
        layouts = [(*_layout(sample, separator, expected), separator) for separator in _SEPARATORS]
        _, header_line, separator = max(layouts, key=lambda layout: layout[0])
        table = regular_table(path, separator) if header_line == 1 else None
        if table is None:
            rows = _rows(path, itertools.chain(sample, file), separator)
            table = table_of_rows(str(path), "line", rows, header_line)
    names = column_names(_unprotected(pl.Series(table.names)), str(path))
    frame = pl.DataFrame(dict(zip(names, map(_unprotected, nameless(table.frame)), strict=True)))
    return replace(table, frame=frame, points=separator != ";" or frame.width == 1)


def _layout(
    sample: list[str], separator: str, expected: Collection[str]
) -> tuple[tuple[float, ...], int]:
    """How well a separator fits, and the line on which the header then ends."""
    reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error:
        rows = []
    if not rows:
        return (-1,), 1
    at, named = find_header(rows, [*expected, *(f"'{name}" for name in expected)])
    width = filled(rows[at][1])
    regular = sum(len(cells) == len(rows[at][1]) for _, cells in rows[at:]) / len(rows[at:])
    # Spaces are in many cells, so they separate only where nothing else finds the columns.
    if separator == " " and (not named or regular < 1):
        return (-1,), 1
    return (named, separator != " ", width > 1 and regular > 0.5, regular, width), rows[at][0]


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Each row with the line on which it ends."""
    lines = ("\n" if line.isspace() else line for line in lines)
    if separator != " ":
        after_quote = re.compile(rf'" +(?=[{separator}\r\n]|$)')
        lines = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield reader.line_num, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}; is a quote left open?") from None


def _unprotected(column: pl.Series) -> pl.Series:
    if not (column.str.starts_with("'") | column.str.starts_with("=")).any():
        return column
    return column.str.replace(_PROTECTED, "${1}${2}")
