"""CSV and its relatives, as people save them: any separator, with titles and empty rows."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import polars as pl

from nkdna_kg.exchange.files import reading
from nkdna_kg.exchange.grid import (
    SAMPLE_ROWS,
    Row,
    Skipped,
    body_of,
    column_names,
    columns_of,
    filled,
    find_header,
    footless,
    frame_of,
    head_of,
    note_skipped,
    table_of_rows,
    ungrouped,
)
from nkdna_kg.exchange.group_names import require_groups_named
from nkdna_kg.exchange.regular_csv import regular_columns, regular_table
from nkdna_kg.exchange.spreadsheets import FORMULA_START
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.sampling import chunk_rows
from nkdna_kg.runtime.table import Table, nameless

_SEPARATORS = ",;\t| "
# Our own protective apostrophe, and the formula by which other programs protect 007.
_PROTECTED = rf"""(?s)^(?:'({FORMULA_START}.*)|="([^"]*)")$"""


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    """Every cell as text. `expected` column names, where known, help to find the header."""
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        sample = list(islice(file, SAMPLE_ROWS))
        header_line, separator, _ = _best_layout(sample, expected)
        table = regular_table(path, separator) if header_line == 1 else None
        if table is None:
            rows = _rows(path, chain(sample, file), separator)
            table = table_of_rows(str(path), "line", rows, header_line)
    return _as_meant(table, separator)


def delimited_chunks(path: Path, expected: Collection[str]) -> Callable[[], Iterator[Table]] | None:
    """What reads the file in chunks, as often as it is called; None if it has only one."""
    # Every value takes a byte.
    if path.stat().st_size <= limits.CHUNK_VALUES:
        return None
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        header_line, separator, width = _best_layout(list(islice(file, SAMPLE_ROWS)), expected)
        file.seek(0)
        if next(islice(file, header_line + chunk_rows(width), None), None) is None:
            return None
    readings = count()

    def read(before: int | None = None) -> Iterator[Table]:
        with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
            blocks = _Blocks(path, file, separator, header_line)
            if before is not None:
                yield from (table for table, _ in islice(blocks.tables(), before))
                return
            last = 0
            for number, (table, is_last) in enumerate(blocks.tables()):
                earlier = partial(read, number)
                if len(body := footless(table, blocks.skipped, earlier) if is_last else table):
                    assert body.lines is not None
                    last = body.lines[-1]
                    yield body
            if not next(readings):
                note_skipped(str(path), "line", blocks.skipped, last)

    return read


class _Blocks:
    """Each block of lines is read the quick way if it is regular, and otherwise row by row."""

    def __init__(self, path: Path, file: Iterator[str], separator: str, header_line: int) -> None:
        self._path, self._file, self._separator = path, file, separator
        self.skipped: Skipped = {}
        # The last line that has been read.
        self._line = 0
        self._head = head_of(str(path), self._rows_in(file), header_line, self.skipped)
        self._size = chunk_rows(len(self._head.names))

    def tables(self) -> Iterator[tuple[Table, bool]]:
        """Each with whether it is the last."""
        source, header = str(self._path), self._head.names
        csv.writer(title := io.StringIO(), delimiter=self._separator, lineterminator="\n").writerow(
            header
        )
        lines, is_first = list(islice(self._file, self._size)), True
        while lines:
            text = "".join([title.getvalue(), *lines]).rstrip("\r\n")
            found = regular_columns(text, self._separator)
            ends_file = len(lines) < self._size
            protects = "'" in text or "=" in text
            if found and (ends_file or len(found[1][0]) == len(lines)):
                columns, places = found[1], np.arange(len(found[1][0])) + self._line + 1
                self._line += len(lines)
            else:
                columns, places = columns_of(self._body(chain(lines, self._file)), len(header))
                protects = True
            lines = list(islice(self._file, self._size))
            if len(places):
                table = Table(frame_of(source, header, columns), source, places)
                if is_first:
                    # A group's name is not carried from one chunk to the next.
                    require_groups_named(table)
                table, is_first = ungrouped(table, self.skipped), False
                table = _as_meant(table, self._separator, protects=protects)
                yield table, not any(map(str.strip, lines))

    def _body(self, lines: Iterator[str]) -> Iterator[Row]:
        """A block's worth of rows, and any that had to be read to tell them from footnotes."""
        body = body_of(str(self._path), "line", self._rows_in(lines), self._head, self.skipped)
        for number, row in enumerate(body, 1):
            yield row
            if number >= self._size and row[0] == self._line:
                return

    def _rows_in(self, lines: Iterator[str]) -> Iterator[Row]:
        for row in _rows(self._path, lines, self._separator, self._line):
            self._line = row[0]
            yield row


def _best_layout(sample: list[str], expected: Collection[str]) -> tuple[int, str, int]:
    """The line on which the header ends, the separator, and the number of columns."""
    layouts = [(*_layout(sample, separator, expected), separator) for separator in _SEPARATORS]
    fit, header_line, separator = max(layouts, key=lambda layout: layout[0])
    return header_line, separator, int(fit[-1])


def _as_meant(table: Table, separator: str, *, protects: bool = True) -> Table:
    table = replace(table, points=separator != ";" or table.frame.width == 1)
    if not protects:
        return table
    names = column_names(_unprotected(pl.Series(table.names)), table.source)
    columns = nameless(table.frame)
    # One look at all cells is quicker than one at each of many columns.
    if columns and _has_protected(pl.concat(columns)):
        columns = list(map(_unprotected, columns))
    return replace(table, frame=pl.DataFrame(dict(zip(names, columns, strict=True))))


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
    # Split at its decimal commas, a body is regular too, but only without its header.
    line = rows[at][0]
    return (named, separator != " ", width > 1 and regular > 0.5, regular, -line, width), line


def _rows(path: Path, lines: Iterable[str], separator: str, before: int = 0) -> Iterator[Row]:
    """Each row with the line on which it ends, where so many come `before` these."""
    lines = ("\n" if line.isspace() else line for line in lines)
    if separator != " ":
        after_quote = re.compile(rf'" +(?=[{separator}\r\n]|$)')
        lines = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = before + 1
    try:
        for cells in reader:
            yield before + reader.line_num, cells
            start = before + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}; is a quote left open?") from None


def _unprotected(column: pl.Series) -> pl.Series:
    return column.str.replace(_PROTECTED, "${1}${2}") if _has_protected(column) else column


def _has_protected(cells: pl.Series) -> bool:
    return cells.str.starts_with("'").any() or cells.str.starts_with("=").any()
