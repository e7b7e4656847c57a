"""The episodes of a Minari data set in HDF5."""

import math
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import h5py  # type: ignore[import-untyped]
from h5py import h5l, h5z

from nkdna_kg.exchange.minari_files import Episode, Files, Place, spelt
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.network import Array

# Filters by their turn. Others are plug-ins, or reserve whatever size the file names.
_TURNS = {h5z.FILTER_SHUFFLE: 0, h5z.FILTER_DEFLATE: 1, h5z.FILTER_LZF: 1, h5z.FILTER_FLETCHER32: 2}


def episodes(files: Files, numbers: Iterable[int]) -> Iterator[Episode]:
    with h5py.File(files.own(files.folder / "main_data.hdf5"), "r") as file:
        for number in numbers:
            if (group := _member(file, [f"episode_{number}"])) is None:
                raise InputError(f"it lacks episode {number}")
            yield partial(_read, files, group)


def _member(item: Any, names: Iterable[str]) -> Any:
    for name in names:
        if not isinstance(item, h5py.Group) or not item.id.links.exists(name.encode()):
            return None
        if item.id.links.get_info(name.encode()).type != h5l.TYPE_HARD:
            raise InputError(f"{name} is a link, and none is followed")
        item = item[name]
    return item


def _read(files: Files, group: Any, place: Place, pictured: bool) -> Array | list[bytes] | None:
    path = "/".join(f"_index_{key}" if isinstance(key, int) else key for key in place)
    stored = _member(group, path.split("/"))
    if not isinstance(stored, h5py.Dataset):
        return None
    with located(spelt(place)):
        _check(files, stored)
        if pictured and stored.ndim < 3:
            images = []
            # One at a time, since rows of uneven length can all point at the same bytes.
            for row in stored:
                files.count(row.nbytes)
                images.append(row.tobytes())
            return images
        if stored.dtype.kind not in "biuf":
            raise InputError("it does not hold numbers")
        values: Array = stored[...]
        return values


def _check(files: Files, stored: Any) -> None:
    if stored.is_virtual or stored.external:
        raise InputError("it is kept in another file")
    size, width = math.prod(stored.shape), stored.id.get_type().get_size()
    files.count(size * max(width, 8))
    if (chunk := stored.chunks) is None:
        is_whole = not size or stored.id.get_storage_size()
    else:
        count = math.prod(-(-n // each) for n, each in zip(stored.shape, chunk, strict=True))
        is_whole = stored.id.get_num_chunks() >= count
    # HDF5 would make up the rest, at some kilobytes of memory for each absent chunk.
    if not is_whole:
        raise InputError("its shape claims more than it holds")
    options = stored.id.get_create_plist()
    if filters := [options.get_filter(n)[0] for n in range(options.get_nfilters())]:
        _check_chunks(files, stored, filters, math.prod(chunk) * width)


def _check_chunks(files: Files, stored: Any, filters: list[int], size: int) -> None:
    turns = [_TURNS.get(each, -1) for each in filters]
    if -1 in turns or turns != sorted(set(turns)):
        raise InputError("it may be compressed once, with gzip or LZF, and in no other way")
    files.count(stored.id.get_num_chunks() * size)
    if h5z.FILTER_DEFLATE not in filters:
        return
    skipped = 1 << filters.index(h5z.FILTER_DEFLATE)

    # HDF5 unpacks a chunk to its end, whatever size it should have.
    def check(chunk: Any) -> None:
        mask, data = stored.id.read_direct_chunk(chunk.chunk_offset)
        if not mask & skipped and len(zlib.decompressobj().decompress(data, size + 1)) > size:
            raise InputError("it unpacks to more than it claims")

    stored.id.chunk_iter(check)
