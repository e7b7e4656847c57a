"""A user's table, from a file or from another library."""

import io
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import polars as pl

from nkdna_kg.exchange.delimited import read_delimited
from nkdna_kg.exchange.files import read_bytes
from nkdna_kg.exchange.frames import table_of_object
from nkdna_kg.exchange.json_rows import read_json_rows
from nkdna_kg.model.dates import DATE_ORDERS, DateOrder
from nkdna_kg.model.errors import InputError, unknown_name
from nkdna_kg.model.reading import DecimalMark, Reading
from nkdna_kg.model.variables import label_text
from nkdna_kg.runtime.numerals import MARKS
from nkdna_kg.runtime.table import Table

AnyTable = TypeVar("AnyTable", bound=Table)
PARQUET = (".parquet", ".pq")
_JSON = (".jsonl", ".ndjson", ".json")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers")
_COMPRESSED = (".gz", ".zip", ".bz2", ".xz", ".zst")
_WORKBOOKS = (".xlsx", ".xlsm")
_FAILURES = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    NotImplementedError,
    OSError,
    TypeError,
    ValueError,
)


def read_table(
    source: Any,
    expected: Collection[str] = (),
    decimal: DecimalMark | None = None,
    *,
    date_order: DateOrder | None = None,
    missing: Iterable[str | float] = (),
    sheet: str | None = None,
) -> Table:
    """`source` is a path, a pandas, polars or Arrow table, a dict of columns or a list of dicts.

    `expected` column names help to find a file's header and sheet.
    """
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if sheet is not None and not (path and path.suffix.lower() in _WORKBOOKS):
        raise InputError(f"{path or 'the table'} is no workbook, so it has no sheet {sheet!r}")
    with failures_of(str(path or "the table")):
        table = _from_file(path, expected, sheet, decimal) if path else table_of_object(source)
    return as_told(table, {"decimal": decimal, "date_order": date_order, "missing": missing})


def as_told(table: AnyTable, reading: Reading) -> AnyTable:
    decimal, date_order = reading.get("decimal"), reading.get("date_order")
    if decimal not in (None, *MARKS):
        raise unknown_name("decimal mark", str(decimal), MARKS)
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f"the order of dates is 'dmy' or 'mdy', not {date_order!r}")
    missing = reading.get("missing", ())
    marks = [missing] if isinstance(missing, str | int | float) else missing
    return replace(
        table,
        decimal=decimal,
        date_order=date_order,
        missing=frozenset(label_text(mark).strip() for mark in marks),
    )


@contextmanager
def failures_of(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _FAILURES as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot read {source}: {cause}") from None


def is_delimited(path: Path) -> bool:
    return path.suffix.lower() not in (*PARQUET, *_JSON, *_WORKBOOKS, *_UNREAD, *_COMPRESSED)


def parquet_reader(file: BinaryIO, source: str) -> Any:
    """Unlike polars, pyarrow reads part of a row group without unpacking the rest.

    Spark writes times as INT96. Read in nanoseconds, the default, 9999-12-31 becomes another day.
    """
    from pyarrow import parquet

    from nkdna_kg.exchange.parquet_sizes import check_sizes

    reader = parquet.ParquetFile(
        file, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="ms"
    )
    check_sizes(file, reader.metadata, source)
    return reader


def _whole_parquet(path: Path) -> Any:
    """By batches, since reading at once reserves room for all the rows that the file claims."""
    import pyarrow

    reader = parquet_reader(io.BytesIO(read_bytes(path)), str(path))
    return pyarrow.Table.from_batches(_claimed_batches(reader, str(path)), reader.schema_arrow)


def check_parquet(data: bytes, source: str, *, count_rows: bool) -> None:
    """Raises InputError if it unpacks to too much, or lacks rows that it claims."""
    with failures_of(source):
        reader = parquet_reader(io.BytesIO(data), source)
        if count_rows:
            deque(_claimed_batches(reader, source), maxlen=0)


def _claimed_batches(reader: Any, source: str) -> Iterator[Any]:
    found = 0
    for batch in reader.iter_batches():
        found += len(batch)
        yield batch
    if (size := reader.metadata.num_rows) != found:
        raise InputError(f"{source} is damaged: it claims {size:,} rows, and has {found:,}")


def _from_file(
    path: Path, expected: Collection[str], sheet: str | None, decimal: DecimalMark | None
) -> Table:
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return table_of_object(_whole_parquet(path), str(path))
    if suffix in _JSON:
        return read_json_rows(path)
    if suffix in _WORKBOOKS:
        from nkdna_kg.exchange.workbook import read_workbook

        return read_workbook(path, expected, None if sheet is None else str(sheet), decimal)
    if suffix in _UNREAD:
        raise InputError(f"{path} is a kind of workbook that is not read; save it as .xlsx or CSV")
    if suffix in _COMPRESSED:
        raise InputError(f"{path} is compressed; unpack it first")
    return read_delimited(path, expected)
