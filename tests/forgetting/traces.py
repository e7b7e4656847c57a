"""Planted values, and a search for them that knows nothing of the store but its file types."""

import base64
import io
import re
import struct

import polars as pl
import pyarrow.parquet as pq

from nkdna_kg.store.locations import folder_at

NAME, AMOUNT = "Zebulon Quix", 987654.125
SECRET = f'town = "{NAME}"'
_BASE64 = re.compile(rb'"([A-Za-z0-9+/=]{8,})"\^\^<[^>]*base64Binary>')


def table(count=40, start=0, planted=True):
    rows = [
        {"town": ["Ayr", "Bath", "Cork"][n % 3], "amount": n + 0.5, "ok": ["no", "yes"][n % 2]}
        for n in range(start, start + count)
    ]
    rows[7:7] = [{"town": NAME, "amount": AMOUNT, "ok": "no"}] * planted
    return pl.DataFrame(rows)


def files(kb):
    if isinstance(kb.path, str):
        store = folder_at(kb.path)._store
        names = [each["path"] for each in store.list().collect()]
        return {name: bytes(store.get(name).bytes()) for name in names}
    return {str(path): path.read_bytes() for path in kb.path.rglob("*") if path.is_file()}


def traces(kb, *values):
    """The files that have one of the values, in any of the ways in which one is written."""
    needles = []
    for value in values or (NAME, AMOUNT):
        if isinstance(value, str):
            needles += [value.split()[0].encode()]
        else:
            needles += [str(value).encode(), struct.pack("<d", value), struct.pack("<f", value)]
    return [name for name, data in files(kb).items() if any(x in _unpacked(data) for x in needles)]


def _unpacked(data):
    if data.startswith(b"PAR1"):
        file = pq.ParquetFile(io.BytesIO(data))
        said = file.metadata.metadata, file.schema_arrow.to_string(), file.read().to_pydict()
        return data + repr((said, pl.read_parquet(data).schema)).encode()
    return b" ".join([data, *map(base64.b64decode, _BASE64.findall(data))])
