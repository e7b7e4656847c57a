"""CSV and its relatives, as people save them: any separator, with titles and empty rows."""

import csv
import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from nkdna_kg.exchange.files import reading
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.names import fold_name
from nkdna_kg.runtime.table import Table

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 200
_CHUNK_ROWS = 20_000

Record = tuple[int, list[str]]


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    """Every cell as text. `expected` column names, where known, help to find the header."""
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        sample = list(itertools.islice(file, _SAMPLE_LINES))
        wanted = {fold_name(name) for name in expected}
        layouts = [(*_header(sample, separator, wanted), separator) for separator in _SEPARATORS]
        _, header_line, separator = max(layouts, key=lambda layout: layout[0])
        records = _records(path, itertools.chain(sample, file), separator)
        header = next((cells for line, cells in records if line >= header_line), None)
        if header is None:
            raise InputError(f"{path} is empty")
        return _table(path, [cell.strip() for cell in header], records, separator)


def _header(sample: list[str], separator: str, wanted: set[str]) -> tuple[tuple[float, ...], int]:
    """How well a separator fits, and the line that then holds the header."""
    reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error:
        rows = []
    if not rows:
        return (0,), 1
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    usual = Counter(count for count in filled if count > 1 or max(filled) == 1).most_common(1)[0][0]
    named = [len(wanted & set(map(fold_name, cells))) for _, cells in rows]
    # A title can name a column too, but it does not fill the row.
    wide = [at for at, count in enumerate(filled) if count > usual / 2 and count >= usual - 1]
    candidates = range(len(rows)) if max(named) == len(wanted) and max(named) > 1 else wide
    if len(wanted) == 1 and named[0] and filled[0] == 1 and usual <= 2 and not any(named[1:]):
        candidates = [0]
    at = max(candidates, key=lambda at: (named[at], -at))
    width = len(rows[at][1])
    regular = float(np.mean([len(cells) == width for _, cells in rows[at:]]))
    return (named[at], width > 1 and regular > 0.5, regular, width), rows[at][0]


def _records(path: Path, lines: Iterator[str], separator: str) -> Iterator[Record]:
    """The rows that are not empty, each with the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}; is a quote left open?"
        ) from None


def _table(path: Path, header: list[str], records: Iterator[Record], separator: str) -> Table:
    names = [name or f"column {place}" for place, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}: the header names the column {repeated[0]!r} more than once")
    schema = dict.fromkeys(names, pl.String)
    frames, lines = [pl.DataFrame(schema=schema)], []
    while chunk := list(itertools.islice(records, _CHUNK_ROWS)):
        rows = [
            cells if len(cells) == len(names) else _fitted(path, line, cells, header)
            for line, cells in chunk
        ]
        frames.append(pl.DataFrame(list(zip(*rows, strict=True)), schema=schema, orient="col"))
        lines += [line for line, _ in chunk]
    frame = pl.concat(frames).select(pl.all().replace("", None))
    unused = [name for name, given in zip(names, header, strict=True) if not given]
    frame = frame.drop(name for name in unused if frame[name].null_count() == len(frame))
    return Table(frame, str(path), np.array(lines, np.intp), comma_separated=separator == ",")


def _fitted(path: Path, line: int, cells: list[str], header: list[str]) -> list[str]:
    """A row with its stray separators at the end made good; any other misfit is an error."""
    width = len(header)
    if "".join(cells[width:]).strip() or "".join(header[len(cells) :]):
        raise InputError(f"{path}, line {line}: {len(cells)} cells, but the header has {width}")
    return (cells + [""] * width)[:width]
