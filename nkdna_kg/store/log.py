"""The numbered commit log. An entry only moves heads, and creating it is the commit."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from nkdna_kg.model.errors import StoreError
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.objects import FORMAT, canonical_json, check_format

# Every so many entries also list all heads, which bounds what opening has to read.
CHECKPOINT_EVERY = 32


@dataclass(frozen=True)
class Commit:
    """`moves` maps `domain/NAME` or `graph/IRI` to its new version, or to None if it went."""

    number: int
    time: str
    message: str
    moves: Mapping[str, str | None]
    heads: Mapping[str, str] | None = None


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def moved(heads: Mapping[str, str], moves: Mapping[str, str | None]) -> dict[str, str]:
    return {key: version for key, version in {**heads, **moves}.items() if version}


class Log:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def has(self, number: int) -> bool:
        return self._folder.exists(_key(number))

    def last(self, known: int = 0) -> int:
        """The newest number, found from a `known` one in logarithmically many looks."""
        step = 1
        while self.has(known + step):
            known += step
            step *= 2
        while step := step // 2:
            known += step * self.has(known + step)
        # A lost entry must not pass for the end of the log.
        if self.has(known + 2) and not self.has(known + 1):
            raise StoreError(f"{self._folder.root} is damaged: {_key(known + 1)} is missing")
        return known

    def read(self, number: int) -> Commit:
        what = f"{_key(number)} in {self._folder.root}"
        try:
            entry = json.loads(self._folder.read(_key(number)))
            check_format(entry["format"], what)
            moves = dict(entry["moves"])
            return Commit(number, entry["time"], entry["message"], moves, entry.get("heads"))
        except (ValueError, KeyError, TypeError):
            raise StoreError(f"{what} is damaged") from None

    def heads(self, number: int) -> dict[str, str]:
        heads: dict[str, str] = {}
        for at in range(max(number - number % CHECKPOINT_EVERY, 1), number + 1):
            commit = self.read(at)
            heads = moved(commit.heads or heads, commit.moves)
        return heads

    def append(
        self, number: int, message: str, heads: Mapping[str, str], moves: Mapping[str, str | None]
    ) -> Commit | None:
        """Create entry `number`, which applies `moves` to `heads`; None if another writer did."""
        commit = Commit(number, now(), message, moves)
        entry = {"format": FORMAT, "time": commit.time, "message": message, "moves": moves}
        if number % CHECKPOINT_EVERY == 0:
            entry["heads"] = moved(heads, moves)
        return commit if self._folder.create(_key(number), canonical_json(entry)) else None


def _key(number: int) -> str:
    return f"log/{number:012d}.json"
