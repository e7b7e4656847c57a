"""The quick way to read a CSV file that has nothing but a header and rows, one to a line."""

import csv
from pathlib import Path

import numpy as np
import polars as pl

from nkdna_kg.exchange.grid import table_of_columns
from nkdna_kg.runtime.table import Table

# polars and Python's csv module differ on these, or on whether they are white space.
_ODD = r"\r\n\x00\x1c-\x1f\x{feff}"


def regular_table(path: Path, separator: str) -> Table | None:
    """What reading row by row gives; None wherever that could differ, note or refuse a line."""
    text = path.read_bytes().decode("utf-8-sig").rstrip("\r\n")
    if separator == " " or '" ' in text or not _is_well_quoted(text, separator):
        return None
    try:
        frame = pl.read_csv(
            text.encode(), has_header=False, separator=separator, infer_schema=False
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    cells = pl.all().fill_null("")
    # polars fills a short row up, which leaves the file with too few separators.
    quoted = _total(frame, cells.str.count_matches(separator, literal=True)) if '"' in text else 0
    if text.count(separator) - quoted != frame.height * (frame.width - 1):
        return None
    if _total(frame, cells.str.len_bytes() > csv.field_size_limit()):
        return None
    frame = frame.select(cells.str.strip_chars_start(" ") if " " in text else cells)
    header, body = frame.row(0), frame[1:]
    first = pl.nth(0)
    blank = frame.filter(first.str.strip_chars() == "")
    if (
        frame.height != text.count("\n") + 1
        or _total(blank, pl.all_horizontal(pl.all().str.strip_chars() == ""))
        or header in body.filter(first == header[0]).iter_rows()
    ):
        return None
    lines = np.arange(2, frame.height + 1)
    return table_of_columns(str(path), "line", header, body.get_columns(), lines)


def _is_well_quoted(text: str, separator: str) -> bool:
    """Quotes stand only around whole cells, and no cell has a line break."""
    cell = rf'(?:"(?:[^"{_ODD}]|"")*"|[^"{separator}{_ODD}]*)'
    return bool(pl.Series([text]).str.contains(rf"\A{cell}(?:(?:[{separator}]|\r?\n){cell})*\z")[0])


def _total(frame: pl.DataFrame, counts: pl.Expr) -> int:
    return sum(frame.select(counts.sum()).row(0))
