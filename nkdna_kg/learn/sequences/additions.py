"""Which lines of a file are new to a memory, so that a file that has grown counts once."""

import hashlib
import json
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from nkdna_kg.model.notes import counted, note
from nkdna_kg.model.symbols import Split, symbol_key

Lines: TypeAlias = list[list[str]]


def additions(
    name: str, old: Lines, sources: tuple[str, ...], given: Lines, split: Split
) -> tuple[Lines, tuple[str, ...]]:
    """The lines to add, and the fingerprints of the sources once they are added."""
    key = symbol_key(split)
    held, lines = ([tuple(map(key, line)) for line in each] for each in (old, given))
    # Earlier files, joined into one, are no news either.
    earlier = {*sources, *deque(_fingerprints(held), maxlen=1)}
    prints = list(_fingerprints(lines))
    known = max((count for count, mark in enumerate(prints, 1) if mark in earlier), default=0)
    if known == len(lines) or (not known and Counter(lines) <= Counter(held)):
        note(f"These sequences are already in {name}; none were added.")
        return [], sources
    if known:
        note(
            f"This starts with {counted(known, 'sequence')} that {name} has learned before, "
            f"so it adds only {len(lines) - known:,} more."
        )
    elif again := (Counter(lines) & Counter(held)).total():
        note(f"{name} has {again:,} of these sequences already; they now count once more.")
    return given[known:], (*sources, prints[-1])


def _fingerprints(lines: Sequence[tuple[str, ...]]) -> Iterator[str]:
    """Of the first line, of the first two, and so on."""
    digest = hashlib.blake2b(digest_size=16)
    for count, line in enumerate(lines, 1):
        digest.update(json.dumps(line).encode())
        yield f"{count} {digest.hexdigest()}"
