"""A user's table that is read a chunk at a time: a large one, or one in several files."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from nkdna_kg.exchange.delimited import delimited_chunks
from nkdna_kg.exchange.files import reading as reading_file
from nkdna_kg.exchange.frames import table_of_object
from nkdna_kg.exchange.survey import surveyed
from nkdna_kg.exchange.tables import (
    PARQUET,
    as_told,
    failures_of,
    is_delimited,
    parquet_reader,
    read_table,
)
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.reading import Reading
from nkdna_kg.model.sampling import chunk_rows
from nkdna_kg.runtime.table import Table

Chunks = Callable[[], Iterator[Table]]
_IN_FOLDERS = (".csv", ".tsv", *PARQUET, ".jsonl", ".ndjson", ".xlsx")


@dataclass(frozen=True)
class LargeTable:
    """Each of `files` reads one from its start. `survey` says how all their cells are read."""

    files: list[tuple[str, Chunks]]
    survey: Table

    def chunks(self, file: Chunks | None = None) -> Iterator[Table]:
        """Of one of the files, or of all."""
        survey = self.survey
        told = {"decimal": survey.decimal, "date_order": survey.date_order}
        for read in [file] if file else [read for _, read in self.files]:
            for chunk in read():
                yield replace(chunk, survey=survey, missing=survey.missing, **told)  # type: ignore[arg-type]

    def respelt(self, spellings: Mapping[str, dict[str, str]]) -> "LargeTable":
        def chunks(read: Chunks) -> Iterator[Table]:
            return (chunk.respelt(spellings) for chunk in read())

        files: list[tuple[str, Chunks]] = [(n, partial(chunks, read)) for n, read in self.files]
        return LargeTable(files, self.survey.respelt(spellings))


def open_table(
    source: Any,
    expected: Collection[str] = (),
    wanted: Iterable[str] | None = None,
    check: Callable[[Table], object] = len,
    **reading: Unpack[Reading],
) -> Table | LargeTable:
    """As `read_table`, and also for a folder or a list of files with the same columns.

    All of a large table is read once here, for its survey; `wanted` is as for `surveyed`.
    `check` gets the first chunk, so that a wrong name is refused without that wait.
    """
    if isinstance(source, pl.LazyFrame):
        with failures_of("the table"):
            source = source.collect()
    paths = files_of(source)
    given = [source] if paths is None else paths
    opened = [(_name(each), _chunks_of(each, expected, reading)) for each in given]
    if len(opened) == 1 and opened[0][1] is None:
        return read_table(given[0], expected, **reading)
    files = [
        (name, chunks or partial(_whole, each, expected, reading))
        for each, (name, chunks) in zip(given, opened, strict=True)
    ]
    name = f"the {len(files):,} files" if files[1:] and source is paths else _name(source)
    kept = _Kept(len(files))
    chunks = chain.from_iterable(kept.noting(at, read()) for at, (_, read) in enumerate(files))
    if (first := next(chunks, None)) is None:
        return read_table(given[0], expected, **reading)
    check(as_told(first, reading))
    chunks = chain([first], chunks)
    survey = as_told(surveyed(chunks, files[0][0] if len(files) == 1 else name, wanted), reading)
    if kept.chunks is not None:
        files = [(name, own.__iter__) for (name, _), own in zip(files, kept.chunks, strict=True)]
    return LargeTable(files, survey)


def read_chunks(
    source: Any, expected: Collection[str] = (), **reading: Unpack[Reading]
) -> Iterator[Table]:
    """For the `expected` columns, which are read in each chunk as they would be in the whole."""
    table = open_table(source, expected, expected, lambda first: first.require(expected), **reading)
    return iter([table]) if isinstance(table, Table) else table.chunks()


def files_of(source: Any) -> list[Any] | None:
    """Those of a list, or the tables in a folder by name; None for any other source."""
    if isinstance(source, list) and source and all(map(_is_path, source)):
        return source
    if not _is_path(source) or not os.path.isdir(folder := Path(source).expanduser()):  # noqa: PTH112
        return None
    with reading_file(folder):
        shown = sorted(path for path in folder.iterdir() if not path.name.startswith(tuple("._~")))
    if inner := next((path for path in shown if path.is_dir()), None):
        raise InputError(f"{folder} holds the folder {inner.name}; give a folder of files alone")
    if packed := next((path for path in shown if path.suffix.lower() in (".gz", ".zst")), None):
        raise InputError(f"{packed} is compressed; unpack it first")
    if not (files := [path for path in shown if path.suffix.lower() in _IN_FOLDERS]):
        raise InputError(f"{folder} is a folder without tables, such as .csv or .parquet files")
    return files


class _Kept:
    """The chunks of each file while they are few, which spares the second reading."""

    def __init__(self, files: int) -> None:
        self.chunks: list[list[Table]] | None = [[] for _ in range(files)]
        self._values = 0

    def noting(self, file: int, chunks: Iterator[Table]) -> Iterator[Table]:
        for chunk in chunks:
            self._values += len(chunk) * len(chunk.names)
            if self._values > limits.SAMPLE_VALUES:
                self.chunks = None
            elif self.chunks is not None:
                self.chunks[file].append(chunk)
            yield chunk


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _name(source: Any) -> str:
    return str(Path(source).expanduser()) if _is_path(source) else "the table"


def _chunks_of(source: Any, expected: Collection[str], reading: Reading) -> Chunks | None:
    """None for a table that is read whole."""
    if reading.get("sheet") is not None:
        return None
    name, read = _name(source), None
    with failures_of(name):
        if not _is_path(source):
            read = _frame_chunks(source)
        elif (path := Path(name)).is_file() and path.suffix.lower() in PARQUET:
            read = _parquet_chunks(path)
        elif path.is_file() and is_delimited(path):
            read = delimited_chunks(path, expected)
    return read and partial(_guarded, name, read)


def _guarded(name: str, read: Chunks) -> Iterator[Table]:
    with failures_of(name):
        yield from read()


def _whole(source: Any, expected: Collection[str], reading: Reading) -> Iterator[Table]:
    table = read_table(source, expected, **reading)
    return iter([table] if len(table) else [])


def _frame_chunks(source: Any) -> Chunks | None:
    if not (hasattr(source, "columns") and len(getattr(source, "shape", ())) == 2):
        return None
    size, step = source.shape[0], chunk_rows(source.shape[1])
    rows = getattr(source, "iloc", source)
    starts = range(0, size, step)
    return None if size <= step else lambda: _numbered(rows[at : at + step] for at in starts)


def _parquet_chunks(path: Path) -> Chunks | None:
    with reading_file(path), path.open("rb") as file:
        footer = parquet_reader(file, str(path))
        size, step = footer.metadata.num_rows, chunk_rows(len(footer.schema_arrow))

    def read() -> Iterator[Table]:
        with reading_file(path), path.open("rb") as file:
            reader = parquet_reader(file, str(path))
            found = 0
            for table in _numbered(reader.iter_batches(step, use_threads=False), str(path)):
                found += len(table)
                yield table
        if found != size:
            raise InputError(f"{path} is damaged: it claims {size:,} rows, and has {found:,}")

    return None if size <= step else read


def _numbered(frames: Iterable[Any], name: str = "the table") -> Iterator[Table]:
    done = 0
    for frame in frames:
        table = table_of_object(frame, name)
        yield replace(table, lines=np.arange(done, done + len(table)) + 1, line_word="row")
        done += len(table)
