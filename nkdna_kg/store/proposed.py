"""The knowledge base as it would be after some changes, to try them before they are committed."""

from collections.abc import Iterable
from functools import lru_cache

from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.log import Head
from nkdna_kg.store.objects import Objects
from nkdna_kg.store.snapshot import Contents, Snapshot


def proposed(base: Snapshot, changes: Iterable[SetDomain | SetGraph]) -> Snapshot:
    """Nothing is written. Rows that are not stored yet count as withheld."""
    heads, unwritten = dict(base.heads), dict[str, bytes]()
    for change in changes:
        version, objects = change.packed()
        unwritten |= objects | {version.hash: version.to_bytes()}
        old = heads.get(change.key)
        heads[change.key] = Head(version.hash, old.rows if old else None)
    return Snapshot(_Contents(base.contents, unwritten), base.number + 1, heads)


class _Objects(Objects):
    def __init__(self, stored: Objects, unwritten: dict[str, bytes]) -> None:
        super().__init__(stored._folder, stored._area)
        self._unwritten = unwritten

    def get(self, name: str) -> bytes:
        return self._unwritten[name] if name in self._unwritten else super().get(name)


class _Contents(Contents):
    def __init__(self, stored: Contents, unwritten: dict[str, bytes]) -> None:
        self.objects, self.batches = _Objects(stored.objects, unwritten), stored.batches
        self.log = stored.log
        self.knowledge = lru_cache(maxsize=None)(self._knowledge)
