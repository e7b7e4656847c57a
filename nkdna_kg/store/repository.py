"""The one path of every write: validate, then commit."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, TypeAlias, TypeVar

from nkdna_kg.model.errors import ConflictError, StoreError
from nkdna_kg.model.notes import not_repeating
from nkdna_kg.store.changes import Change, Drop, SetDomain, SetGraph
from nkdna_kg.store.conformance import check_write
from nkdna_kg.store.forgotten import NOTHING, Forgotten
from nkdna_kg.store.locations import Location, folder_at
from nkdna_kg.store.log import Commit, Head
from nkdna_kg.store.marks import set_aside
from nkdna_kg.store.snapshot import Contents, Snapshot
from nkdna_kg.store.versions import Version, known_hashes

Result = TypeVar("Result")
_Record: TypeAlias = Callable[[Snapshot, Head | None], str]
_ATTEMPTS = 50


class OvertakenError(ConflictError):
    """Another writer changed the same domain or graph first."""


class Repository:
    """Readers take no lock. The folder is created by the first commit."""

    # For a process that is killed at a limit, which must not come between a commit and its reply.
    before_commit: ClassVar[Callable[[], None] | None] = None
    _recent: tuple[float, Snapshot] | None = None
    _forgotten: tuple[str | None, Forgotten] = None, NOTHING

    def __init__(self, source: Location | Contents) -> None:
        self.contents = source if isinstance(source, Contents) else Contents(folder_at(source))
        self.folder, self.log = self.contents.folder, self.contents.log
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
        forgotten = self._forgotten_at(self.current().number)
        heads = forgotten.heads(number, self.log.heads(number))
        return Snapshot(self.contents, number, heads, forgotten)

    def forgotten(self) -> Forgotten:
        """As of the newest commit that has been seen."""
        return self._forgotten_at((self._current or self.current()).number)

    def check_allowed(self, base: Snapshot, changes: Sequence[Change]) -> None:
        """Raises ForbiddenError as `commit` would. Whoever has the files may do anything."""

    def commit(self, base: Snapshot, message: str, changes: Sequence[Change]) -> Commit | None:
        """Apply changes that were worked out from `base`, all or none. None if nothing differs.

        Raises ValidationError before anything is written, and ConflictError if another writer
        has changed one of the same domains or graphs since `base`.
        """
        return self._commit(base, message, changes, None)

    def commit_forgetting(
        self, base: Snapshot, message: str, change: Change, record: _Record
    ) -> Commit:
        """Commits even if nothing differs. `record` writes what is forgotten, and names that."""
        commit = self._commit(base, message, [change], record)
        assert commit is not None
        return commit

    def _commit(
        self, base: Snapshot, message: str, changes: Sequence[Change], record: _Record | None
    ) -> Commit | None:
        for change in changes:
            if not isinstance(change, Drop):
                change.validated()
        self._check_unmoved(base, checked := self._newest(), changes, record)
        check_write(checked, changes)
        heads = {change.key: self._write(base, change) for change in changes}
        moves = {key: head for key, head in heads.items() if record or head != base.heads.get(key)}
        taken = [c.key for c in changes if _takes_a_version(base, c, heads[c.key])]
        self.folder.flush_names(self._relied_on(base, changes, heads))
        while moves:
            latest = self._newest()
            self._withdraw_forgotten(base, latest, changes)
            self._check_unmoved(base, latest, changes, record)
            if latest is not checked:
                # Another writer may have brought shapes, or taken away what they ask for.
                check_write(checked := latest, changes)
            if forgotten := self.log.forgotten(latest.number):
                self._check_spared(base, latest, changes, heads)
            if record:
                forgotten = record(latest, heads[changes[0].key])
            if Repository.before_commit:
                Repository.before_commit()
            if commit := self.log.append(latest.number + 1, message, moves, forgotten, taken):
                self._recent = None
                return commit
        return None

    def _check_unmoved(
        self, base: Snapshot, latest: Snapshot, changes: Sequence[Change], record: _Record | None
    ) -> None:
        forgotten = self._forgotten_at(latest.number)
        since = {key for key, gone in forgotten.keys.items() if gone.number > base.number}
        for change in changes:
            moved = latest.heads.get(change.key) != base.heads.get(change.key)
            # What comes from elsewhere has been held only against what was forgotten before.
            unscreened = since and (record or (not isinstance(change, Drop) and change.lineage))
            if moved or unscreened or change.key in since:
                raise OvertakenError(
                    f"another writer changed the {change.key.replace('/', ' ', 1)} meanwhile; "
                    "nothing was committed, so run this again"
                )

    def _withdraw_forgotten(
        self, base: Snapshot, latest: Snapshot, changes: Sequence[Change]
    ) -> None:
        """What was just written from a version that has since been erased has its values too."""
        for change in changes:
            gone, old = self._forgotten_at(latest.number).of(change.key), base.heads.get(change.key)
            erased = old and gone.number > base.number and old.version in gone.versions
            if erased and isinstance(change, SetDomain) and not change.stored_as:
                named = {batch.id for batch in change.knowledge.batches}
                if not (change.lineage or named.isdisjoint(gone.telling)):
                    self.folder.remove(self.contents.objects.key(change.packed()[0].triples))

    def _check_spared(
        self,
        base: Snapshot,
        latest: Snapshot,
        changes: Sequence[Change],
        heads: Mapping[str, Head | None],
    ) -> None:
        """A forget deletes what no commit refers to, and so perhaps what was written for this."""
        doomed = set(self._forgotten_at(latest.number).unerased(self.folder) or ())
        try:
            files = {file for c in changes for file in self._new_files(base, c, heads[c.key])}
            if not files & doomed and all(map(self.folder.exists, files)):
                return
        except StoreError:
            pass
        advice = "`nkdna forget` completes one that was interrupted; then" if doomed else "so"
        raise (ConflictError if doomed else OvertakenError)(
            f"a forget deletes files that this write needs, and nothing was committed; {advice} "
            "run this again"
        )

    def _relied_on(
        self, base: Snapshot, changes: Sequence[Change], heads: Mapping[str, Head | None]
    ) -> Iterator[str]:
        for change in (each for each in changes if not isinstance(each, Drop)):
            yield from (self.contents.objects.key(each.hash) for each in change.lineage)
            # What is damaged can still be replaced.
            with suppress(StoreError):
                yield from self._new_files(base, change, heads[change.key])

    def _new_files(self, base: Snapshot, change: Change, head: Head | None) -> set[str]:
        if head is None or isinstance(change, Drop):
            return set()
        contents, old = self.contents, base.heads.get(change.key)
        version, batches = contents.version(head.version), contents.batches
        content = {head.version, version.triples, *version.tensors, *change.merged.objects}
        content.update(each.hash for each in change.lineage if each.hash in version.parents)
        rows = {*batches.holdings(head.rows).values(), *filter(None, [head.rows])}
        rows.difference_update(batches.holdings(old.rows if old else None).values())
        return {*map(contents.objects.key, content), *map(batches.objects.key, rows)}

    def _forgotten_at(self, number: int) -> Forgotten:
        if (name := self.log.forgotten(number)) is None:
            return NOTHING
        if (known := self._forgotten)[0] != name:
            known = self._forgotten = name, Forgotten.read(self.folder, name)
        return known[1]

    @staticmethod
    def retrying(write: Callable[[], Result]) -> Result:
        """Run a write that starts from `current()`, and again if another writer overtakes it."""
        said: set[str] = set()
        for _ in range(_ATTEMPTS - 1):
            with suppress(OvertakenError), not_repeating(said):
                return write()
        with not_repeating(said):
            return write()

    def _newest(self) -> Snapshot:
        # By listing the log, so that a lost entry cannot pass for its end.
        known, number = self._current, self.log.last()
        if known is None or known.number != number:
            known = self._current = Snapshot(self.contents, number, self.log.heads(number))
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
        self.contents.objects.put_all(map(Version.to_bytes, lineage))
        return self.contents.objects.put(version.to_bytes())

    def _write_rows(self, base: Snapshot, change: SetDomain) -> str | None:
        knowledge, batches = change.knowledge, self.contents.batches
        kept = base.holdings(knowledge.name) if change.holdings is None else change.holdings
        forgotten = self.forgotten()
        kept = forgotten.holdings(change.key, kept)
        holdings = {
            batch.id: kept.get(batch.id) or batches.write_rows(knowledge, change.rows[batch.id])
            for batch in knowledge.batches
            if batch.id in kept or (batch.id in change.rows and not forgotten.withholds(batch))
        }
        return batches.write_holdings(holdings)


def _takes_a_version(base: Snapshot, change: Change, head: Head | None) -> bool:
    if head is None or isinstance(change, Drop) or not change.taken:
        return False
    return change.key not in base.heads or base.heads[change.key].version != head.version
