"""Tokens, kept beside the log as hashes. No commit, package or transfer refers to them."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from nkdna_kg.model.errors import InputError, unknown_name
from nkdna_kg.model.notes import note
from nkdna_kg.model.rights import ANY, Rights, patterns
from nkdna_kg.store.log import now
from nkdna_kg.store.objects import FORMAT, canonical_json, check_format, digest
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.restricting import replays_rows

SECRET = re.compile("nkdna_[0-9a-f]{40}")
_NAME = re.compile(r"\w[\w.@ -]{0,99}")
_GRANT = re.compile(r"([0-9a-f]{64})\.json")
_IN_USE = "tokens/in-use"
_LISTS = ("read", "write", "rows")

Domains = str | Iterable[str]


@dataclass(frozen=True)
class Token:
    """All that is known of a token, which is not its secret."""

    name: str
    created: str
    rights: Rights


class Tokens:
    """Iterating gives those that are in force. Running servers heed a change at once."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self._folder = repository, repository.folder
        self._read: dict[str, Token] = {}
        self._in_use = False

    def create(
        self,
        name: str,
        *,
        read: Domains = (),
        write: Domains = (),
        rows: Domains = (),
        graphs: Literal["read", "write"] | None = None,
    ) -> str:
        """Make a token, and return its secret, which cannot be had again."""
        if not _NAME.fullmatch(name) or SECRET.search(name):
            raise InputError("a token's name has up to 100 letters, digits, spaces and . @ _ -")
        if graphs not in (None, "read", "write"):
            raise unknown_name("right on the graphs", graphs, ("read", "write"))
        rights = Rights(patterns(read), patterns(write), patterns(rows), graphs)
        if not rights.reads:
            raise InputError("the token would allow nothing; give --read, --write or --rows")
        if any(token.name == name for token in self):
            raise InputError(f"there is a token {name!r} already; revoke it, or take another name")
        self._note_doubts(rights)
        # With 160 random bits, a slow or salted hash would add nothing.
        secret = f"nkdna_{secrets.token_hex(20)}"
        entry = {"format": FORMAT, "name": name, "created": now(), "graphs": graphs}
        lists = {action: sorted(getattr(rights, action)) for action in _LISTS}
        self._folder.create(_IN_USE, b"")
        self._folder.create(f"tokens/{digest(secret.encode())}.json", canonical_json(entry | lists))
        return secret

    def revoke(self, name: str) -> None:
        """By its name or, for one that was found lying about, by its secret."""
        tokens, hashed = self._in_force(), digest(name.encode(errors="replace"))
        found = [key for key, token in tokens.items() if token.name == name or key == hashed]
        if not (found or self.in_use or self._repository.current().number):
            raise InputError(f"there is no knowledge base at {self._folder.root}")
        if not found:
            shown = SECRET.sub("nkdna_...", name)
            raise unknown_name("token", shown, (token.name for token in tokens.values()))
        for key in found:
            self._folder.create(f"tokens/{key}.revoked", now().encode())

    def __iter__(self) -> Iterator[Token]:
        return iter(sorted(self._in_force().values(), key=lambda token: token.name))

    @property
    def in_use(self) -> bool:
        """Whether one was ever made, so that revoking the last opens no server."""
        self._in_use = self._in_use or self._folder.exists(_IN_USE)
        return self._in_use

    def rights_of(self, secret: str) -> Rights | None:
        key, exists = digest(secret.encode()), self._folder.exists
        if not SECRET.fullmatch(secret) or exists(f"tokens/{key}.revoked"):
            return None
        return self._token(key).rights if key in self._read or exists(_file(key)) else None

    def _note_doubts(self, rights: Rights) -> None:
        snapshot = self._repository.current()
        for name in sorted(n for n in rights.read | rights.write | rights.rows if ANY not in n):
            if (version := snapshot.head(name)) is None:
                like = get_close_matches(name, snapshot.names("domain"), n=1)
                hint = f"; did you mean {like[0]!r}?" if like else "."
                note(f"The token will apply to {name} once a domain has that name{hint}")
            elif not rights.allows("rows", name) and replays_rows(snapshot.contents, version):
                note(f"{name} replays its rows, so it is hidden from a token without --rows.")

    def _in_force(self) -> dict[str, Token]:
        files = set(self._folder.names("tokens"))
        keys = (found[1] for found in map(_GRANT.fullmatch, files) if found)
        return {key: self._token(key) for key in keys if f"{key}.revoked" not in files}

    def _token(self, key: str) -> Token:
        if key not in self._read:
            try:
                entry = json.loads(self._folder.read(_file(key)))
                check_format(entry["format"], "a token")
                read, write, rows = (patterns(entry[action]) for action in _LISTS)
                rights = Rights(read, write, rows, entry["graphs"])
                self._read[key] = Token(entry["name"], entry["created"], rights)
            except (ValueError, KeyError, TypeError):
                raise self._folder.damaged(_file(key), "is not a token") from None
        return self._read[key]


def _file(key: str) -> str:
    return f"tokens/{key}.json"
