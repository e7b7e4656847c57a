"""A user's table, from a file or from another library."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from nkdna_kg.exchange.delimited import read_delimited
from nkdna_kg.exchange.files import read_bytes
from nkdna_kg.model.errors import InputError, unknown_name
from nkdna_kg.runtime.numerals import DecimalMark
from nkdna_kg.runtime.table import Table


def read_table(
    source: Any, expected: Collection[str] = (), decimal: DecimalMark | None = None
) -> Table:
    """`source` is a path, a pandas, polars or Arrow table, a dict of columns or a list of dicts."""
    if decimal not in (None, ".", ","):
        raise unknown_name("decimal mark", str(decimal), ".,")
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else "the table"
    try:
        table = _from_file(Path(source), expected) if is_path else Table(_frame(source))
    except InputError:
        raise
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"cannot read {name}: {str(error).splitlines()[0]}") from None
    table.decimal = decimal
    return table


def _from_file(path: Path, expected: Collection[str]) -> Table:
    if path.suffix.lower() in (".parquet", ".pq"):
        return Table(pl.read_parquet(read_bytes(path)), str(path))
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook; save its sheet as CSV")
    return read_delimited(path, expected)


def _frame(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return pl.DataFrame(
            [_from_pandas(column).alias(str(name)) for name, column in source.items()]
        )
    if hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source)
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        names = dict.fromkeys(name for row in source for name in row)
        source = {name: [row.get(name) for row in source] for name in names}
    if isinstance(source, Mapping):
        return pl.DataFrame({str(name): column for name, column in source.items()}, strict=False)
    raise InputError(
        f"a {type(source).__name__} is not a table; give a path, or a pandas, polars or Arrow table"
    )


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.name == "category":
        column = column.astype(object)
    if column.dtype.name == "object":
        column = column.convert_dtypes()
    return pl.Series(column.astype("string") if column.dtype.name == "object" else column)
