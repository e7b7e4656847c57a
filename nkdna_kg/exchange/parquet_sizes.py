"""Refusing Parquet that unpacks to far more than its size, before any of it is unpacked."""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO

from pyarrow import compute, parquet

from nkdna_kg.exchange.files import inflation_limit
from nkdna_kg.exchange.parquet_pages import pages
from nkdna_kg.model.errors import InputError

# Labels repeat for nothing in any honest table, so only what a cell has beyond this counts.
_LABEL_BYTES = 256


def check_sizes(file: BinaryIO, footer: Any, source: str) -> None:
    """Each page by itself, and all texts together. Other values are bounded by their number."""
    limit, texts = inflation_limit(file.seek(0, os.SEEK_END)), 0
    too_large = InputError(f"{source} would unpack to more than {limit:,} bytes")
    for group in range(footer.num_row_groups):
        said = footer.row_group(group)
        for column in map(said.column, range(said.num_columns)):
            try:
                sizes = [size for size, _ in pages(file, column)]
            except (LookupError, TypeError, RecursionError, InputError):
                raise InputError(f"{source} is damaged in {column.path_in_schema}") from None
            if max(sizes, default=0) > limit:
                raise too_large
            if column.physical_type == "BYTE_ARRAY" and sizes:
                texts += sum(sizes)
                # A dictionary, which is the first page, can repeat one long text in every row.
                if sizes[0] > _LABEL_BYTES and sizes[0] * column.num_values > limit >= texts:
                    texts += sum(_repeated(file, footer, group, column))
                if texts > limit:
                    raise too_large


def _repeated(file: BinaryIO, footer: Any, group: int, column: Any) -> Iterator[int]:
    name = column.path_in_schema
    if not column.has_dictionary_page:
        return
    reader = parquet.ParquetFile(file, metadata=footer, read_dictionary=[name], pre_buffer=False)
    for batch in reader.iter_batches(row_groups=[group], columns=[name], use_threads=False):
        for cells in (each for each in batch.columns if hasattr(each, "dictionary")):
            lengths = compute.binary_length(cells.dictionary).to_numpy(zero_copy_only=False)
            if lengths.max(initial=0) <= _LABEL_BYTES:
                return
            beyond = (lengths.astype(int) - _LABEL_BYTES).clip(0)
            yield int(beyond[cells.indices.drop_null().to_numpy()].sum())
