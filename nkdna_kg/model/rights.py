"""What a caller may do with each domain."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, TypeAlias

from nkdna_kg.model.errors import InputError, NkdnaError

Action: TypeAlias = Literal["read", "write", "rows"]
ANY = "*"
# The user's graphs, which go together since they are reasoned over together. It names no domain.
GRAPHS = ":graphs"
_PATTERN = re.compile(r"[\w*][\w.*-]{0,99}")
_VERBS = {"read": "read", "write": "change", "rows": "read the rows of"}


class ForbiddenError(NkdnaError):
    """Something that the caller's token does not allow."""


@dataclass(frozen=True)
class Rights:
    """Each set has names of domains, in which `*` stands for any characters.

    Whoever may write a domain, or read its rows, may read it. Neither gives the other.
    """

    read: frozenset[str] = frozenset()
    write: frozenset[str] = frozenset()
    rows: frozenset[str] = frozenset()
    graphs: Literal["read", "write"] | None = None

    def allows(self, action: Action, name: str) -> bool:
        if name == GRAPHS:
            return self.graphs == "write" if action == "write" else self.graphs is not None
        names = self._readable if action == "read" else getattr(self, action)
        return name in names or any(ANY in each and fnmatchcase(name, each) for each in names)

    def demand(self, action: Action, name: str) -> None:
        """The message is the same whether or not there is such a domain."""
        if not self.allows(action, name):
            what = "the graphs" if name == GRAPHS else repr(name[:100])
            raise ForbiddenError(f"this token may not {_VERBS[action]} {what}")

    @cached_property
    def reads(self) -> bool:
        return bool(self._readable or self.graphs)

    @cached_property
    def writes(self) -> bool:
        return bool(self.write) or self.graphs == "write"

    @cached_property
    def sees_all(self) -> bool:
        return ANY in self.rows and self.graphs is not None

    @cached_property
    def _readable(self) -> frozenset[str]:
        return self.read | self.write | self.rows


NOTHING = Rights()
READ_ALL = Rights(rows=frozenset({ANY}), graphs="read")
EVERYTHING = Rights(write=frozenset({ANY}), rows=frozenset({ANY}), graphs="write")


def patterns(given: str | Iterable[str]) -> frozenset[str]:
    """Names as people give them: one, several, or several with commas between."""
    texts = [given] if isinstance(given, str) else given
    names = frozenset(name.strip() for text in texts for name in str(text).split(","))
    for name in names:
        if not _PATTERN.fullmatch(name):
            raise InputError(f"{name!r} can name no domain; * stands for any characters")
    return names


def guarded_name(key: str) -> str:
    """What rights go by, and what one push commits together: a domain, or all the graphs."""
    kind, _, name = key.partition("/")
    return name if kind == "domain" else GRAPHS
