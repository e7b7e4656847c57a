"""The numbered commit log. An entry only moves heads, and creating it is the commit."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from nkdna_kg.store.folder import Folder
from nkdna_kg.store.objects import FORMAT, canonical_json, check_format, digest

# Every so many entries also list all heads, which bounds what opening has to read.
CHECKPOINT_EVERY = 32
# Entries are filed by the thousand, so that two short listings find the newest.
_PER_SHELF = 1000
_SHELF, _ENTRY = re.compile("([0-9]{9})"), re.compile(r"([0-9]{3})\.json")


class Head(NamedTuple):
    """A version's hash, and that of the list of its batches whose rows are here, if any are."""

    version: str
    rows: str | None = None


@dataclass(frozen=True)
class Commit:
    """`moves` maps `domain/NAME` or `graph/IRI` to its new head, or to None if it went."""

    number: int
    time: str
    message: str
    moves: Mapping[str, Head | None]
    checkpoint: Mapping[str, Head | None] | None = None


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def moved(heads: Mapping[str, Head | None], moves: Mapping[str, Head | None]) -> dict[str, Head]:
    after = {key: head for key, head in heads.items() if head}
    _move(after, moves)
    return after


def _move(heads: dict[str, Head], moves: Mapping[str, Head | None]) -> None:
    for key, head in moves.items():
        if head:
            heads[key] = head
        else:
            heads.pop(key, None)


class Log:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        # The heads that were worked out last, from which those of later commits follow.
        self._known: tuple[int, dict[str, Head]] = 0, {}

    def has(self, number: int) -> bool:
        return self._folder.exists(_key(number))

    def numbers(self) -> Iterator[int]:
        """Those of the entries that are here, newest first."""
        for shelf in self._numbered("log", _SHELF):
            for place in self._numbered(f"log/{shelf:09d}", _ENTRY):
                yield shelf * _PER_SHELF + place

    def last(self) -> int:
        return next(self.numbers(), 0)

    def read(self, number: int) -> Commit:
        self._prefetch(number)
        key = _key(number)
        try:
            entry = json.loads(data := self._folder.read(key))
            check_format(entry["format"], f"{key} in the knowledge base {self._folder.root}")
            unhashed = data.replace(f'"hash":"{entry["hash"]}",'.encode(), b"", 1)
            if entry["hash"] == digest(unhashed) and entry["number"] == number:
                checkpoint = None if number % CHECKPOINT_EVERY else _heads_from(entry["heads"])
                moves = _heads_from(entry["moves"])
                return Commit(number, entry["time"], entry["message"], moves, checkpoint)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        raise self._folder.damaged(key, "is not the entry that was written")

    def heads(self, number: int) -> dict[str, Head]:
        known, heads = self._known
        first = max(number - number % CHECKPOINT_EVERY, 1)
        if not first <= known <= number:
            known, heads = first - 1, {}
            self._prefetch(number)
        heads = dict(heads)
        for at in range(known + 1, number + 1):
            commit = self.read(at)
            _move(heads, commit.checkpoint or commit.moves)
        self._known = number, heads
        return heads

    def append(
        self, number: int, message: str, heads: Mapping[str, Head], moves: Mapping[str, Head | None]
    ) -> Commit | None:
        """Create entry `number`, which applies `moves` to `heads`; None if another writer did."""
        checkpoint = None if number % CHECKPOINT_EVERY else moved(heads, moves)
        commit = Commit(number, now(), message, moves, checkpoint)
        entry = {"format": FORMAT, "number": number, "time": commit.time, "message": message}
        entry["moves"] = _heads_json(moves)
        if checkpoint is not None:
            entry["heads"] = _heads_json(checkpoint)
        entry["hash"] = digest(canonical_json(entry))
        return commit if self._folder.create(_key(number), canonical_json(entry)) else None

    def _prefetch(self, number: int) -> None:
        first = max(number - number % CHECKPOINT_EVERY, 1)
        self._folder.prefetch(map(_key, range(first, number + 1)))

    def _numbered(self, key: str, pattern: re.Pattern[str]) -> Iterator[int]:
        found = map(pattern.fullmatch, sorted(self._folder.names(key), reverse=True))
        return (int(name[1]) for name in found if name)


def _key(number: int) -> str:
    return f"log/{number // _PER_SHELF:09d}/{number % _PER_SHELF:03d}.json"


def _heads_json(heads: Mapping[str, Head | None]) -> dict[str, Any]:
    return {key: head and {"version": head[0], "rows": head[1]} for key, head in heads.items()}


def _heads_from(fields: dict[str, Any]) -> dict[str, Head | None]:
    return {key: head and Head(head["version"], head["rows"]) for key, head in fields.items()}
