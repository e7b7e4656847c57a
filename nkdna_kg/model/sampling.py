"""How many rows are held at once, and which ones stand for a domain that has more."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.experience import Experience, Indices, join


def chunk_rows(width: int) -> int:
    """The most rows of so many columns that are read, stored or decided together."""
    return max(limits.CHUNK_VALUES // max(width, 1), 1)


def sample_rows(width: int) -> int:
    """The most rows of so many columns that are worked on as a whole."""
    most = limits.SAMPLE_ROWS
    return min(max(limits.SAMPLE_VALUES // max(width, 1), most // 10), most)


def sample(parts: Collection[Experience], width: int) -> Experience:
    """All the rows, in order; or of too many, `sample_rows` that are always the same ones."""
    total, most = sum(map(len, parts)), sample_rows(width)
    if total <= most:
        return join([part.take(slice(None)) for part in parts], width)
    return gathered(parts, spread(total, most), width)


def sample_by_batch(batches: Mapping[str, Experience], width: int) -> dict[str, Experience]:
    """As many rows as `sample` gives. Small batches stay whole, since they may be the news."""
    sizes, room = sorted(map(len, batches.values())), sample_rows(width)
    most = room
    for done, size in enumerate(sizes):
        most = max(room // (len(sizes) - done), 1)
        if size > most:
            break
        room -= size
    return {
        name: rows.take(spread(len(rows), most) if len(rows) > most else slice(None))
        for name, rows in batches.items()
    }


def spread(total: int, count: int) -> Indices:
    """Rising places, each drawn from one of `count` equal stretches, so no period is followed."""
    edges = np.arange(count + 1) * total // count
    return np.random.default_rng(0).integers(edges[:-1], edges[1:]).astype(np.intp)


def gathered(parts: Iterable[Experience], places: Indices, width: int) -> Experience:
    """The rows at rising `places`. Only the parts that hold one are read."""
    return join([part.take(own) for part, own, _ in located_in(parts, places)], width)


def located_in(
    parts: Iterable[Experience], places: Indices
) -> Iterator[tuple[Experience, Indices, int]]:
    """Each part that holds some of the rising `places`, their places in it, and its start."""
    start = 0
    for part in parts:
        first, last = places.searchsorted([start, start + len(part)])
        if first < last:
            yield part, places[first:last] - start, start
        start += len(part)
