"""Sequences from a text file with one to a line, a table with one to a row, or Python's lists."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nkdna_kg.exchange.files import read_text, reading
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.notes import note
from nkdna_kg.model.symbols import Split, check_length, rows_in, symbols_in

_DELIMITED = (".csv", ".tsv")
_TABLES = (
    *_DELIMITED, ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers",
    ".parquet", ".pq", ".json", ".jsonl", ".ndjson",
)  # fmt: skip
_NUMBERED = re.compile(r"(\D+)(\d{1,9})")
_AS_TEXT = "save the sequences alone as a .txt file, one to a line"


def is_table(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in _TABLES


def read_sequences(source: Any, split: Split, sheet: str | None = None) -> list[list[str]]:
    """`source` is a path, or has an item for each sequence: its text, or its symbols."""
    if is_table(source):
        return _rows(Path(source), split, sheet)
    if isinstance(source, str | os.PathLike):
        return _sequences(_lines(Path(source)), split, str(source), "line")
    if isinstance(source, Iterable) and not hasattr(source, "columns"):
        return _sequences(source, split, "the list", "item")
    raise InputError(f"give a text file or a list of sequences, not a {type(source).__name__}")


def _rows(path: Path, split: Split, sheet: str | None) -> list[list[str]]:
    if split != "fields":
        raise InputError(
            f"{path} is a table, whose cells are the symbols, but this memory is made of {split}; "
            f"learn it into a new domain without --symbols, or {_AS_TEXT}"
        )
    delimited = path.suffix.lower() in _DELIMITED and sheet is None
    rows = _delimited_cells(path) if delimited else _cells(path, sheet)
    quoted = (",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    first, *rest = _sequences(quoted, split, str(path), "row")
    below = {cell.casefold() for row in rest for cell in row}
    recurring = sum(cell.casefold() in below for cell in first)
    if delimited and 2 * recurring >= len(first):
        return [first, *rest]
    start = f"{', '.join(first[:3]):.60}"
    if recurring or not _numbers_steps(first):
        raise InputError(
            f"{path}: its first row ({start}) could be a sequence, or name columns that are no "
            f"steps; head the columns step1, step2 and so on, or {_AS_TEXT}"
        )
    if not rest:
        raise InputError(f"{path} has no sequence below its header")
    note(f"The first row of {path} ({start}) is its header, and each other row a sequence.")
    return rest


def _numbers_steps(row: list[str]) -> bool:
    """Whether the cells are one name with numbers that count up, as step1 and step2 are."""
    found = [match for cell in row if (match := _NUMBERED.fullmatch(cell.casefold()))]
    return len(found) == len(row) and len({(x[1], int(x[2]) - n) for n, x in enumerate(found)}) == 1


def _delimited_cells(path: Path) -> list[list[str]]:
    lines = [f"{line}\n" for line in _lines(path)]
    with located(str(path)):
        return rows_in(lines)


def _cells(path: Path, sheet: str | None) -> Iterable[list[str]]:
    # Loads polars, which lines of text do without.
    from nkdna_kg.exchange.tables import read_table
    from nkdna_kg.runtime.cases import cell_text

    table = read_table(path, sheet=sheet)
    for row in (table.names, *zip(*map(table.column, table.names), strict=True)):
        yield list(map(cell_text, row))


def _lines(path: Path) -> list[str]:
    with reading(path):
        if path.stat().st_size > limits.SEQUENCE_FILE_BYTES:
            raise InputError(f"{path} has more than {limits.SEQUENCE_FILE_BYTES:,} bytes")
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it again with that encoding")
    return text.removesuffix("\x1a").splitlines()


def _sequences(items: Iterable[Any], split: Split, source: str, unit: str) -> list[list[str]]:
    sequences, total = [], 0
    for number, item in enumerate(items, 1):
        with located(f"{source}, {unit} {number}"):
            if isinstance(item, Mapping) or not isinstance(item, Iterable):
                raise InputError(f"expected text or a list of symbols, not {item!r:.40}")
            symbols = symbols_in(item, split) if isinstance(item, str) else _given(item, split)
            check_length(symbols)
            if (total := total + len(symbols)) > limits.SEQUENCE_SYMBOLS:
                raise InputError(f"a memory holds at most {limits.SEQUENCE_SYMBOLS:,} symbols")
        sequences += [symbols] if symbols else []
    if not sequences:
        raise InputError(f"{source} has no sequence")
    return sequences


def _given(symbols: Iterable[Any], split: Split) -> list[str]:
    texts = list(map(str, symbols))
    for text in texts:
        # Else no typed cue could name it.
        if len(symbols_in(text, split)) != 1 and (text, split) != (" ", "characters"):
            raise InputError(f"{text[:40]!r} is not one symbol, when lines are split into {split}")
    return [text if text == " " else symbols_in(text, split)[0] for text in texts]
