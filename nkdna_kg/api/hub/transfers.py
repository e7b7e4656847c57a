"""Pushing, and what pulling has in common with it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from nkdna_kg.api.hub.losses import forgotten_rows, forgotten_rows_error
from nkdna_kg.api.hub.sites import Site
from nkdna_kg.exchange.hub_remote import HubRemote
from nkdna_kg.exchange.offers import Landed, Offer, Remote, WithheldError
from nkdna_kg.exchange.remotes import PathLike, open_remote
from nkdna_kg.model.errors import (
    ConflictError,
    InputError,
    NkdnaError,
    ValidationError,
    unknown_name,
)
from nkdna_kg.model.notes import counted, note, status
from nkdna_kg.model.rights import ForbiddenError, guarded_name
from nkdna_kg.model.transfers import Transfer
from nkdna_kg.store.ancestry import outline, outline_from, walk
from nkdna_kg.store.forgotten import ForgottenError
from nkdna_kg.store.incoming import name_in
from nkdna_kg.store.listings import withheld_rows
from nkdna_kg.store.log import Head
from nkdna_kg.store.objects import digest
from nkdna_kg.store.pins import Pins
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import Version, head_key

# Naming more versions as known would cost more than being sent their hashes again.
_VERSIONS_NAMED = 256
_NAMES_AT_ONCE = 4_096
_REPORTED_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Scope:
    """What is to travel. Without a `name`, every domain."""

    name: str | None
    with_experience: bool
    with_graphs: bool

    def keys_in(self, heads: Mapping[str, Head], where: str) -> list[str]:
        """Graphs come first, since a domain's query may need them."""
        graphs = sorted(key for key in heads if key.startswith("graph/"))
        names = sorted(key.removeprefix("domain/") for key in heads if key.startswith("domain/"))
        if not heads:
            raise InputError(f"there is no knowledge {where}")
        if self.name is not None and self.name not in names:
            raise unknown_name("domain", self.name, names, where)
        if graphs and self.name is None and not self.with_graphs:
            note(f"Left out {counted(len(graphs), 'graph')}; --with-graphs includes them.")
        names = names if self.name is None else [self.name]
        return [*(graphs if self.with_graphs else ()), *(head_key("domain", x) for x in names)]

    def is_settled(self, ours: Head | None, theirs: Head | None) -> bool:
        """Whether the heads alone show that nothing is missing."""
        if ours is None or theirs is None or ours.version != theirs.version:
            return False
        return not self.with_experience or (ours.rows is not None and ours.rows == theirs.rows)

    def offer(self, source: Remote, key: str, at: str | None, known: list[str]) -> Offer | None:
        """None for a domain that needs its experience, and was not asked for by name."""
        try:
            return source.offer(key, at, known, self.with_experience)
        except WithheldError as error:
            if self.name is not None:
                raise
            note(f"Skipped: {error.args[0]}.")
            return None

    def note_withheld(self, here: Snapshot, done: Mapping[str, Transfer], why: str) -> None:
        """Of the rows that were asked for."""
        for key, each in done.items() if self.with_experience else ():
            came = key.startswith("domain/") and each.result != "skipped"
            if came and (count := withheld_rows(here, each.name)):
                note(f"{each.name} has {counted(count, 'row')} withheld here, and {why}.")

    @contextmanager
    def skipping_forgotten(self) -> Iterator[None]:
        """What the receiver has forgotten is an error only if it was asked for by name."""
        try:
            yield
        except ForgottenError as error:
            if self.name is not None:
                raise
            note(f"Skipped: {error.args[0]}.")


@contextmanager
def connected(
    repository: Repository, remote: PathLike, token_file: PathLike | None
) -> Iterator[Remote]:
    opened = open_remote(remote, token_file)
    if not isinstance(opened, Repository):
        with closing(opened):
            yield HubRemote(opened)
        return
    text = os.fspath(remote)
    if repository.current().head(text) and not opened.current().number:
        raise InputError(
            f"{text} is a domain; name the remote before it, or write a folder as ./{text}"
        )
    yield Site(opened, near=repository.contents.objects)


def known_from(repository: Repository, head: Head | None) -> list[str]:
    """The latest versions of whoever has this head."""
    if head is None or head.version not in repository.contents.objects:
        return []
    versions = walk(repository.contents, head.version)
    return [v.hash for v in islice(versions, _VERSIONS_NAMED)]


def carry(
    source: Remote, sink: Remote, offer: Offer, key: str, wanted: Sequence[str], with_rows: bool
) -> tuple[int, int]:
    """Take the wanted parts of an offer across, and give their number and their bytes."""
    missing, count, size = set(wanted), 0, 0
    for version in offer.with_content:
        names = offer.names_of(version)
        while names := [name for name in names if name in missing]:
            asked = names[:_NAMES_AT_ONCE]
            parcel = source.send(version.key, version.hash, asked, with_rows)
            if not (came := set(map(name_in, parcel))) or not came.issubset(asked):
                raise ValidationError(f"other parts of {version.name} came than were asked for")
            sink.receive(key, parcel)
            missing -= came
            before, count, size = size, count + len(parcel), size + sum(map(len, parcel.values()))
            if size // _REPORTED_BYTES > before // _REPORTED_BYTES:
                status(
                    f"{version.name}: {count:,} of {len(wanted):,} objects, {size / 1e6:,.0f} MB"
                )
    return count, size


def reported(key: str, landed: Landed, size: tuple[int, int]) -> Transfer:
    for text in landed.notes:
        note(text)
    return Transfer.of(key, landed.result, landed.version, *size)


def push(
    repository: Repository,
    remote: PathLike,
    scope: Scope,
    token_file: PathLike | None,
    drop_rows: bool = False,
) -> list[Transfer]:
    here, snapshot = Site(repository), repository.current()
    keys = scope.keys_in(snapshot.heads, f"in {repository.folder.root}")
    done: dict[str, Transfer] = {}
    with connected(repository, remote, token_file) as there:
        _check_apart(repository, there)
        heads, offers, places = there.heads(), [], dict[str, int]()
        is_new = isinstance(there, Site) and not there.repository.current().number
        for key in keys:
            ours, theirs = snapshot.heads[key], heads.get(key)
            if scope.is_settled(ours, theirs):
                done[key] = Transfer.of(key, "unchanged", ours.version)
            elif offer := scope.offer(here, key, None, known_from(repository, theirs)):
                offers.append(offer)
                # Now, while its outline is at hand.
                places[offer.version.key] = _place(repository, offer)
            else:
                done[key] = Transfer.of(key, "skipped", theirs and theirs.version)
        # Asked of all before any is sent, so that a refusal comes first.
        wanted: dict[str, list[str]] = {}
        for offer in offers:
            with scope.skipping_forgotten():
                wanted[offer.version.key] = _wanted(repository, there, offer)
        offers = [offer for offer in offers if offer.version.key in wanted]
        for offer in (each for each in offers if not drop_rows and each.version.key in heads):
            _check_forgets(repository, there, offer, heads[offer.version.key].version, scope)
        offers.sort(key=lambda offer: places[offer.version.key])
        for _, run in groupby(offers, lambda offer: guarded_name(offer.version.key)):
            together = {offer.version.key: offer for offer in run}
            sizes = [
                carry(here, there, offer, key, wanted[key], scope.with_experience)
                for key, offer in together.items()
            ]
            results = there.accept(list(together.values()), drop_rows)
            for key, result, size in zip(together, results, sizes, strict=True):
                done[key], version = reported(key, result, size), together[key].version
                was_level = key in heads and heads[key].version == version.hash
                is_ours = result.result == ("rows added" if was_level else "updated")
                if is_ours and result.version != version.hash:
                    _follow(here, there, version, result.version)
    if is_new and offers:
        note(f"There was no knowledge base at {remote}, so this push has started one.")
    note_rows_left(offers, snapshot.heads)
    sent = {offer.version.key: done[offer.version.key] for offer in offers}
    scope.note_withheld(snapshot, sent, "those were not sent")
    return [done.get(key) or Transfer.of(key, "skipped", None) for key in keys]


def _wanted(repository: Repository, there: Remote, offer: Offer) -> list[str]:
    try:
        return there.wanted(offer)
    except ConflictError:
        if not Pins(repository).of(offer.version.key):
            raise
        raise ConflictError(
            f"{offer.version.name} is pinned here, and the remote has moved on; pull it with "
            "--at latest, which lifts the pin and merges, and then push again"
        ) from None


def _check_forgets(
    repository: Repository, there: Remote, offer: Offer, theirs: str, scope: Scope
) -> None:
    """Refuse before anything is sent. The version that the remote has may be erased here."""
    ours, contents, forgotten = offer.version, repository.contents, repository.forgotten()
    is_ahead = any(theirs in version.parents for version in offer.lineage)
    if not (is_ahead and forgotten.of(ours.key).rests and theirs in contents.objects):
        return
    version = contents.version(theirs)
    try:
        data = there.send(ours.key, theirs, [version.triples], scope.with_experience)
    except (InputError, ForbiddenError):
        # The remote will judge for itself.
        return
    if digest(data.get(version.triples, b"")) == version.triples:
        old, new = outline_from(data.__getitem__, version), outline(contents.objects, ours)
        if count := forgotten_rows(old, new, forgotten):
            raise forgotten_rows_error(ours.name, count)


def _follow(here: Site, there: Remote, ours: Version, theirs: str) -> None:
    """Take the version that the remote has made of ours, unless that would cost rows here."""
    said, with_rows = f"The remote has made its own version of {ours.name}", False
    said += ", which has no row twice and no value that was forgotten there"
    try:
        try:
            offer = there.offer(ours.key, theirs, [ours.hash], with_rows)
        except WithheldError:
            offer = there.offer(ours.key, theirs, [ours.hash], with_rows := True)
        offer = Offer(offer.lineage)
        carry(there, here, offer, ours.key, here.wanted(offer), with_rows)
        here.accept([offer], verb="pull")
    except NkdnaError:
        note(f"{said}; pull it before the next push.")
    else:
        note(f"{said}; this copy now has it too, as version {theirs[:12]}.")


def note_rows_left(offers: Iterable[Offer], heads: Mapping[str, Head]) -> None:
    """`heads` are the sender's."""
    if left := [o.version.name for o in offers if not o.batches and heads[o.version.key].rows]:
        whose = left[0] if len(left) == 1 else counted(len(left), "domain")
        note(f"Left out the recorded rows of {whose}; --with-experience includes them.")


def _place(repository: Repository, offer: Offer) -> int:
    """A domain with a query goes last, since that may ask for the others' decisions."""
    version = offer.version
    if version.kind == "graph":
        return 0
    return 1 + bool(outline(repository.contents.objects, version).source)


def _check_apart(repository: Repository, there: Remote) -> None:
    if isinstance(there, Site):
        roots = (each.folder.root for each in (repository, there.repository))
        if len({root.resolve() if isinstance(root, Path) else root for root in roots}) == 1:
            raise InputError(f"{repository.folder.root} is this knowledge base itself")
