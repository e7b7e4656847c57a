"""The one path of every write: validate, then commit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pyoxigraph import Triple

from nkdna_kg.model.errors import ConflictError, InputError
from nkdna_kg.store.changes import Change, Drop, SetDomain, SetGraph
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.log import Commit, Log
from nkdna_kg.store.snapshot import Contents, Snapshot
from nkdna_kg.store.versions import pack


class Repository:
    """Readers take no lock. The folder is created by the first commit."""

    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            raise InputError(f"{root} is a file, but a knowledge base is a folder")
        self.folder = Folder(root)
        self.log = Log(self.folder)
        self.contents = Contents(self.folder)
        self._current: Snapshot | None = None

    def current(self) -> Snapshot:
        """The newest snapshot, whichever process committed it."""
        known = self._current
        if known is None or self.log.has(known.number + 1):
            known = self._current = self.at(self.log.last(known.number if known else 0))
        return known

    def at(self, number: int) -> Snapshot:
        return Snapshot(self.contents, number, self.log.heads(number))

    def commit(self, base: Snapshot, message: str, changes: Sequence[Change]) -> Commit | None:
        """Apply changes that were worked out from `base`, all or none. None if nothing differs.

        Raises ValidationError before anything is written, and ConflictError if another writer
        has changed one of the same domains or graphs since `base`.
        """
        validated = [(c, c.validated()) for c in changes if not isinstance(c, Drop)]
        moves: dict[str, str | None] = {c.key: None for c in changes if isinstance(c, Drop)}
        self._check_unmoved(base, self.current(), changes)
        new_rows = False
        for change, triples in validated:
            moves[change.key] = self._write_version(base, change, triples)
            if isinstance(change, SetDomain):
                new_rows |= self._write_rows(change)
        moves = {key: to for key, to in moves.items() if to != base.heads.get(key) or new_rows}
        while moves:
            latest = self.current()
            self._check_unmoved(base, latest, changes)
            if commit := self.log.append(latest.number + 1, message, latest.heads, moves):
                return commit
        return None

    def _write_version(
        self, base: Snapshot, change: SetDomain | SetGraph, triples: Sequence[Triple]
    ) -> str:
        head = base.heads.get(change.key)
        if isinstance(change, SetGraph):
            version, objects = pack("graph", change.iri, triples, (head,) if head else ())
            lineage = []
        else:
            lineage = list(change.lineage)
            parents = [head, *change.parents, *(earlier.hash for earlier in lineage[:1])]
            distinct = tuple(dict.fromkeys(filter(None, parents)))
            version, objects = pack("domain", change.knowledge.name, triples, distinct)
        if head and self.contents.version(head).triples == version.triples:
            return head
        # A version that arrives unchanged, and follows from ours, keeps its hash.
        follows = head is None or any(head in earlier.parents for earlier in lineage)
        if lineage and follows and replace(version, parents=lineage[0].parents) == lineage[0]:
            version = lineage[0]
        for data in [*objects.values(), *(earlier.to_bytes() for earlier in lineage)]:
            self.contents.objects.put(data)
        return self.contents.objects.put(version.to_bytes())

    def _write_rows(self, change: SetDomain) -> bool:
        knowledge, batches = change.knowledge, self.contents.batches
        absent = [
            batch.id
            for batch in knowledge.batches
            if batch.id in change.rows and not batches.has(knowledge.name, batch)
        ]
        for batch_id in absent:
            batches.write(knowledge, batch_id, change.rows[batch_id])
        return bool(absent)

    @staticmethod
    def _check_unmoved(base: Snapshot, latest: Snapshot, changes: Sequence[Change]) -> None:
        for change in changes:
            if latest.heads.get(change.key) != base.heads.get(change.key):
                what = change.key.replace("/", " ", 1)
                raise ConflictError(
                    f"another writer changed the {what} meanwhile; nothing was committed, "
                    "so run this again"
                )
