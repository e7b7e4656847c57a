"""The numbered commit log. An entry only moves heads, and creating it is the commit."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from typing import Any

from nkdna_kg.store.folder import Folder
from nkdna_kg.store.heads import Head as Head
from nkdna_kg.store.heads import ListedHeads, MovedHeads
from nkdna_kg.store.objects import FORMAT, canonical_json, check_format, digest

# Every so many entries also list all heads, which bounds what opening has to read.
CHECKPOINT_EVERY = 32
# Entries are filed by the thousand, so that two short listings find the newest.
_PER_SHELF = 1000
_HEADS, _AFTER_HEADS = b',"heads":', b',"message":'
_SHELF, _ENTRY = re.compile("([0-9]{9})"), re.compile(r"([0-9]{3})\.json")


@dataclass(frozen=True)
class Commit:
    """`moves` maps `domain/NAME` or `graph/IRI` to its new head, or to None if it went.

    `forgotten` is the hash of the record of all that has been forgotten so far.
    `taken` are the keys whose new versions came by a pull or an import, or by undoing one.
    """

    number: int
    time: str
    message: str
    moves: Mapping[str, Head | None]
    checkpoint: Mapping[str, Head] | None = None
    forgotten: str | None = None
    taken: tuple[str, ...] = ()


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def moved(heads: Mapping[str, Head | None], moves: Mapping[str, Head | None]) -> dict[str, Head]:
    return {key: head for key, head in {**heads, **moves}.items() if head}


class Log:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        # The heads that were worked out last, from which those of later commits follow.
        self._known = 0, MovedHeads({}, {})
        self._forgotten: tuple[int, str | None] = 0, None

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
        return self._read(number)

    def forgotten(self, number: int) -> str | None:
        known, name = self._forgotten
        return name if known == number else self.read(number).forgotten if number else None

    def heads(self, number: int) -> Mapping[str, Head]:
        known, heads = self._known
        first = max(number - number % CHECKPOINT_EVERY, 1)
        if not first <= known <= number:
            known, heads = first - 1, MovedHeads({}, {})
            self._prefetch(number)
        listed, moves = heads.listed, dict(heads.moves)
        for commit in map(self._read, range(known + 1, number + 1)):
            if commit.checkpoint is None:
                moves |= commit.moves
            else:
                listed = commit.checkpoint
        self._known = number, (heads := MovedHeads(listed, moves))
        return heads

    def append(
        self,
        number: int,
        message: str,
        heads: Mapping[str, Head],
        moves: Mapping[str, Head | None],
        forgotten: str | None = None,
        taken: Sequence[str] = (),
    ) -> Commit | None:
        """Create entry `number`, which applies `moves` to `heads`; None if another writer did."""
        checkpoint = None if number % CHECKPOINT_EVERY else moved(heads, moves)
        commit = Commit(number, now(), message, moves, checkpoint, forgotten, tuple(taken))
        entry = {"format": FORMAT, "number": number, "time": commit.time, "message": message}
        entry["moves"] = _heads_json(moves)
        if forgotten:
            entry["forgotten"] = forgotten
        if taken:
            entry["taken"] = list(taken)
        if checkpoint is not None:
            entry["heads"] = _heads_json(checkpoint)
        entry["hash"] = digest(canonical_json(entry))
        if not number % _PER_SHELF:
            # On the same shelf, an entry is flushed along with the next.
            self._folder.flush_names([_key(number - 1)])
        return commit if self._folder.create(_key(number), canonical_json(entry)) else None

    def _read(self, number: int) -> Commit:
        key = _key(number)
        damaged = partial(self._folder.damaged, key, "is not the entry that was written")
        data, checkpoint = self._folder.read(key), None
        try:
            # A thousand heads take longer to parse than all else that opening does.
            start, end = data.find(_HEADS) + len(_HEADS), data.rfind(_AFTER_HEADS)
            if len(_HEADS) <= start < end:
                checkpoint = ListedHeads(data[start:end], damaged)
                entry = json.loads(data[:start] + b"0" + data[end:])
            else:
                entry = json.loads(data)
            if entry["format"] != FORMAT:
                check_format(entry["format"], f"{key} in the knowledge base {self._folder.root}")
            unhashed = data.replace(f'"hash":"{entry["hash"]}",'.encode(), b"", 1)
            intact = entry["hash"] == digest(unhashed) and entry["number"] == number
            if intact and (checkpoint is None) == bool(number % CHECKPOINT_EVERY):
                moves = _heads_from(entry["moves"])
                said, forgotten = (entry["time"], entry["message"]), entry.get("forgotten")
                self._forgotten = max(self._forgotten, (number, forgotten), key=itemgetter(0))
                taken = tuple(entry.get("taken", ()))
                return Commit(number, *said, moves, checkpoint, forgotten, taken)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        raise damaged()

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
