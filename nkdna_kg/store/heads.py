"""The heads of a commit, of which only those that are asked for are parsed."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

# A search of the text takes about a thirtieth of the time that parsing all of it does.
_SEARCHES = 30


class Head(NamedTuple):
    """A version's hash, and that of the list of its batches whose rows are here, if any are."""

    version: str
    rows: str | None = None


class ListedHeads(Mapping[str, Head]):
    """Those in a checkpoint's canonical JSON. `damaged` gives the error for text that is not."""

    def __init__(self, text: bytes, damaged: Callable[[], Exception]) -> None:
        self._text, self._damaged = text, damaged
        self._found: dict[str, Head | None] = {}

    def __getitem__(self, key: str) -> Head:
        if key not in self._found:
            if len(self._found) >= _SEARCHES:
                return self._all[key]
            self._found[key] = self._search(key)
        if head := self._found[key]:
            return head
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def _search(self, key: str) -> Head | None:
        member, text = json.dumps(key).encode() + b":{", self._text
        # Within a string a quote is escaped, so after a brace or a comma it starts a key.
        start = 0 if text.startswith(member, 1) else text.find(b"," + member)
        if start < 0:
            return None
        end = text.find(b"}", start + len(member))
        return self._parsed(b"{" + text[start + 1 : end + 1] + b"}")[key]

    @cached_property
    def _all(self) -> dict[str, Head]:
        return self._parsed(self._text)

    def _parsed(self, text: bytes) -> dict[str, Head]:
        try:
            return {key: Head(x["version"], x["rows"]) for key, x in json.loads(text).items()}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise self._damaged() from None


class MovedHeads(Mapping[str, Head]):
    """The `listed` ones after the `moves`, in which None stands for a head that went."""

    def __init__(self, listed: Mapping[str, Head], moves: Mapping[str, Head | None]) -> None:
        self.listed, self.moves = listed, moves

    def __getitem__(self, key: str) -> Head:
        if head := self.moves[key] if key in self.moves else self.listed[key]:
            return head
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        keys = dict.fromkeys([*self.listed, *self.moves])
        return (key for key in keys if self.moves.get(key, True))

    def __len__(self) -> int:
        return sum(1 for _ in self)
