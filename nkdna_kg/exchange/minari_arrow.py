"""The episodes of a Minari data set in Arrow or Parquet, which has a folder for each."""

import struct
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import ipc, parquet, types

from nkdna_kg.exchange.minari_files import Episode, Files, Place, spelt
from nkdna_kg.exchange.minari_folders import METADATA
from nkdna_kg.exchange.parquet_pages import pages
from nkdna_kg.learn.agents.spaces import MASK
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array

# These have a row to spare, so as to be as long as the observations.
_PADDED = ("actions", "rewards", "terminations")
_COLUMNS = ("observations", *_PADDED, f"infos.{MASK}")
_BATCH_ROWS = 4096
# An Arrow file is a stream of messages after this, and then an index of them.
_MAGIC = b"ARROW1\0\0"


def episodes(files: Files, numbers: Iterable[int], form: str) -> Iterator[Episode]:
    read = _parquet_batches if form == "parquet" else _arrow_batches
    for number in numbers:
        paths = sorted((files.folder / str(number)).glob("[!._]*"))
        batches = [x for p in paths if p.name != METADATA for x in read(files, files.own(p))]
        if not batches:
            raise InputError(f"it lacks episode {number}")
        yield partial(_read, files, batches)


def _parquet_batches(files: Files, path: Path) -> Iterator[Any]:
    with parquet.ParquetFile(path) as file, path.open("rb") as raw:
        said, rows = file.metadata, _BATCH_ROWS
        starts = tuple(f"{name}." for name in _COLUMNS)
        for at, column in enumerate(file.schema):
            if f"{column.path}.".startswith(starts):
                # A dictionary can repeat one long value in every row.
                rows = 1 if column.physical_type == "BYTE_ARRAY" else rows
                parts = (said.row_group(n).column(at) for n in range(said.num_row_groups))
                for size, values in (page for part in parts for page in pages(raw, part)):
                    files.count(max(size, values * max(column.length, 8)))
        for batch in file.iter_batches(rows, columns=_COLUMNS, use_threads=False):
            files.count(batch.get_total_buffer_size())
            yield batch


def _arrow_batches(files: Files, path: Path) -> Iterator[Any]:
    files.count(path.stat().st_size)
    if not (data := path.read_bytes()).startswith(_MAGIC):
        raise InputError(f"{path.name} is no Arrow file")
    messages = ipc.MessageReader.open_stream(pa.py_buffer(data).slice(len(_MAGIC)))
    schema = ipc.read_schema(messages.read_next_message())
    for message in messages:
        if message.type != "record batch" or message.metadata_version != ipc.MetadataVersion.V5:
            raise InputError(f"{path.name} has a form of Arrow that Minari does not write")
        for size in _unpacked_sizes(message):
            files.count(size)
        batch = ipc.read_record_batch(message, schema)
        batch.validate()
        yield batch


def _unpacked_sizes(message: Any) -> Iterator[int]:
    """Each compressed buffer starts with its size, which pyarrow reserves and does not tell.

    The message's metadata is a FlatBuffer, whose fields are numbered as in Arrow's Message.fbs.
    """
    data = message.metadata

    def number(kind: str, at: int) -> int:
        return int(struct.unpack_from(kind, data, at)[0])

    def field(table: int, place: int) -> int:
        offsets, entry = table - number("<i", table), 4 + 2 * place
        offset = number("<H", offsets + entry) if entry < number("<H", offsets) else 0
        return offset and table + offset + number("<I", table + offset)

    header = field(number("<I", 0), 2)
    buffers, compression = field(header, 2), field(header, 3)
    for at in range(number("<I", buffers) if compression else 0):
        start, length = struct.unpack_from("<qq", data, buffers + 4 + 16 * at)
        if length:
            yield struct.unpack_from("<q", message.body, start)[0]


def _read(files: Files, batches: list[Any], place: Place, _: bool) -> Array | list[bytes] | None:
    columns = [batch.to_struct_array() for batch in batches]
    for key in map(str, place):
        if not types.is_struct(columns[0].type) or columns[0].type.get_field_index(key) < 0:
            return None
        columns = [column.field(key) for column in columns]
    if types.is_struct(columns[0].type):
        return None
    rows = slice(-1 if place[0] in _PADDED else None)
    if types.is_binary(columns[0].type):
        for column in columns:
            column.validate(full=True)
        return [image for column in columns for image in column.to_pylist()][rows]
    return np.concatenate([_numbers(files, column, place) for column in columns])[rows]


def _numbers(files: Files, column: Any, place: Place) -> Array:
    kind, shape = column.type, [len(column)]
    while types.is_fixed_size_list(kind) or types.is_list(kind):
        kind = kind.value_type
    if not (types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)):
        raise InputError(f"{spelt(place)}: it does not hold numbers")
    column.validate(full=True)
    files.count_values(len(column))
    while column.type != kind and not column.null_count:
        if len(lengths := column.value_lengths().unique().to_pylist()) != 1:
            raise InputError(f"{spelt(place)}: its rows differ in length")
        shape += lengths
        files.count_values(len(column := column.flatten()))
    if column.null_count:
        raise InputError(f"{spelt(place)}: some of its values are missing")
    return np.reshape(column.to_numpy(zero_copy_only=False), shape)
