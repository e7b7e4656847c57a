"""What the pages of a Parquet column say of themselves.

A reader reserves what a page's header asks for, whatever the file's footer says, and pyarrow does
not show those headers. They are in Thrift's compact protocol, numbered as in parquet.thrift.
"""

from collections.abc import Iterator
from typing import Any, BinaryIO

from nkdna_kg.model.errors import InputError

_TRUTHS, _INTEGERS, _BYTES, _STRUCT = (1, 2), (4, 5, 6), 8, 12
_UNPACKED, _PACKED, _KINDS_OF_PAGE, _VALUES = 2, 3, (5, 7, 8), 1
_DAMAGED = "a page of its Parquet is damaged"


def pages(file: BinaryIO, column: Any) -> Iterator[tuple[int, int]]:
    """The bytes and the values of each, where `column` is pyarrow's ColumnChunkMetaData."""
    at = min(column.data_page_offset, column.dictionary_page_offset or column.data_page_offset)
    end = at + column.total_compressed_size
    while at < end:
        file.seek(at)
        header = _struct(file)
        if header[_PACKED] < 0:
            raise InputError(_DAMAGED)
        size = file.tell() - at + header[_PACKED]
        values = max((header[x][_VALUES] for x in _KINDS_OF_PAGE if x in header), default=0)
        yield max(size, header[_UNPACKED]), values
        at += size


def _struct(file: BinaryIO) -> dict[int, Any]:
    fields: dict[int, Any] = {}
    number = 0
    while start := file.read(1)[0]:
        step, kind = divmod(start, 16)
        number = number + step if step else _signed(file)
        if number in fields or not 0 < number < 100:
            raise InputError(_DAMAGED)
        if kind in _INTEGERS:
            fields[number] = _signed(file)
        elif kind == _STRUCT:
            fields[number] = _struct(file)
        elif kind == _BYTES:
            file.seek(_unsigned(file), 1)
        elif kind not in _TRUTHS:
            raise InputError(_DAMAGED)
    return fields


def _signed(file: BinaryIO) -> int:
    half, is_negative = divmod(_unsigned(file), 2)
    return ~half if is_negative else half


def _unsigned(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        has_more, bits = divmod(file.read(1)[0], 128)
        value |= bits << shift
        if not has_more:
            return value
    raise InputError(_DAMAGED)
