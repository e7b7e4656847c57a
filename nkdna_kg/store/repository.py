"""The one path of every write: validate, then commit."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar, TypeVar

from nkdna_kg.model.errors import ConflictError
from nkdna_kg.store.changes import Change, Drop, SetDomain, SetGraph
from nkdna_kg.store.conformance import check_write
from nkdna_kg.store.locations import Location, folder_at
from nkdna_kg.store.log import Commit, Head, Log
from nkdna_kg.store.marks import set_aside
from nkdna_kg.store.snapshot import Contents, Snapshot
from nkdna_kg.store.versions import known_hashes

Result = TypeVar("Result")
_ATTEMPTS = 50


class OvertakenError(ConflictError):
    """Another writer changed the same domain or graph first."""


class Repository:
    """Readers take no lock. The folder is created by the first commit."""

    # For a process that is killed at a limit, which must not come between a commit and its reply.
    before_commit: ClassVar[Callable[[], None] | None] = None
    _recent: tuple[float, Snapshot] | None = None

    def __init__(self, root: Location) -> None:
        self.folder = folder_at(root)
        self.log = Log(self.folder)
        self.contents = Contents(self.folder)
        self._current: Snapshot | None = None

    def current(self) -> Snapshot:
        """The newest snapshot, whichever process committed it."""
        known = self._current
        return self._newest() if known is None or self.log.has(known.number + 1) else known

    def recent(self) -> Snapshot:
        """For deciding: as `current`, but other writers' commits may show `folder.lag` s late."""
        if not self.folder.lag:
            return self.current()
        now, recent = time.monotonic(), self._recent
        if recent is None or now - recent[0] > self.folder.lag:
            recent = self._recent = now, self.current()
        return recent[1]

    def at(self, number: int) -> Snapshot:
        return Snapshot(self.contents, number, self.log.heads(number))

    def commit(self, base: Snapshot, message: str, changes: Sequence[Change]) -> Commit | None:
        """Apply changes that were worked out from `base`, all or none. None if nothing differs.

        Raises ValidationError before anything is written, and ConflictError if another writer
        has changed one of the same domains or graphs since `base`.
        """
        for change in changes:
            if not isinstance(change, Drop):
                change.validated()
        _check_unmoved(base, checked := self._newest(), changes)
        check_write(checked, changes)
        heads = {change.key: self._write(base, change) for change in changes}
        moves = {key: head for key, head in heads.items() if head != base.heads.get(key)}
        while moves:
            latest = self._newest()
            _check_unmoved(base, latest, changes)
            if latest is not checked:
                # Another writer may have brought shapes, or taken away what they ask for.
                check_write(checked := latest, changes)
            if Repository.before_commit:
                Repository.before_commit()
            if commit := self.log.append(latest.number + 1, message, latest.heads, moves):
                self._recent = None
                return commit
        return None

    @staticmethod
    def retrying(write: Callable[[], Result]) -> Result:
        """Run a write that starts from `current()`, and again if another writer overtakes it."""
        for _ in range(_ATTEMPTS - 1):
            try:
                return write()
            except OvertakenError:
                continue
        return write()

    def _newest(self) -> Snapshot:
        # By listing the log, so that a lost entry cannot pass for its end.
        known, number = self._current, self.log.last()
        if known is None or known.number != number:
            known = self._current = self.at(number)
            self._recent = None
        return known

    def _write(self, base: Snapshot, change: Change) -> Head | None:
        if isinstance(change, Drop):
            return None
        rows = self._write_rows(base, change) if isinstance(change, SetDomain) else None
        return Head(self._write_version(base, change), rows)

    def _write_version(self, base: Snapshot, change: SetDomain | SetGraph) -> str:
        for name, data in change.merged.objects.items():
            self.contents.objects.put(data, name)
        for name in change.merged.set_aside:
            set_aside(self.folder, change.key, name)
        if change.stored_as:
            return change.stored_as
        (version, objects), lineage = change.packed(), change.lineage
        ours = [base.heads[change.key].version] if change.key in base.heads else []
        for name, data in objects.items():
            self.contents.objects.put(data, name)
        follows = known_hashes(lineage).issuperset(ours)
        if lineage and follows and lineage[0].has_content_of(version):
            # A version that arrives unchanged, and follows from ours, keeps its hash.
            version = lineage[0]
        elif ours and self.contents.version(ours[0]).has_content_of(version):
            return ours[0]
        else:
            parents = dict.fromkeys([*ours, *(theirs.hash for theirs in lineage[:1])])
            version = replace(version, parents=tuple(parents))
        for earlier in lineage:
            self.contents.objects.put(earlier.to_bytes())
        return self.contents.objects.put(version.to_bytes())

    def _write_rows(self, base: Snapshot, change: SetDomain) -> str | None:
        knowledge, batches = change.knowledge, self.contents.batches
        kept = base.holdings(knowledge.name) if change.holdings is None else change.holdings
        holdings = {
            batch.id: kept.get(batch.id) or batches.write_rows(knowledge, change.rows[batch.id])
            for batch in knowledge.batches
            if batch.id in kept or batch.id in change.rows
        }
        return batches.write_holdings(holdings)


def _check_unmoved(base: Snapshot, latest: Snapshot, changes: Sequence[Change]) -> None:
    for change in changes:
        if latest.heads.get(change.key) != base.heads.get(change.key):
            raise OvertakenError(
                f"another writer changed the {change.key.replace('/', ' ', 1)} meanwhile; "
                "nothing was committed, so run this again"
            )
