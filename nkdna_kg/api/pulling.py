"""Pulling: taking in a remote's versions, and merging where both sides have changed."""

from dataclasses import dataclass, replace
from functools import partial

from nkdna_kg.api.arrivals import Arrival, Entry, landed, result_of, stands_for
from nkdna_kg.api.sites import Site
from nkdna_kg.api.transfers import Scope, carry, connected, known_from, note_rows_left
from nkdna_kg.exchange.offers import Offer, Remote
from nkdna_kg.exchange.remotes import PathLike
from nkdna_kg.model.conflicts import Preference, Referee
from nkdna_kg.model.errors import ConflictError, InputError
from nkdna_kg.model.names import check_domain_name
from nkdna_kg.model.notes import note
from nkdna_kg.model.transfers import Transfer
from nkdna_kg.store import history
from nkdna_kg.store.ancestry import Standing, standing_of
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.marks import Pins
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import Version, head_key, succeeding

LATEST = "latest"


@dataclass(frozen=True)
class Pull:
    """The options of `KnowledgeBase.pull`."""

    scope: Scope
    at: str | None
    under: str | None
    prefer: Preference
    overwrite: bool


def pull(
    repository: Repository, remote: PathLike, asked: Pull, token_file: PathLike | None
) -> list[Transfer]:
    if asked.scope.name is None and (asked.at is not None or asked.under is not None):
        raise InputError(f"--{'as' if asked.at is None else 'at'} needs the name of one domain")
    if asked.under is not None:
        check_domain_name(asked.under)
    Referee(asked.prefer)
    asked = replace(asked, at=asked.at and asked.at.strip().lower())
    with connected(repository, remote, token_file) as there:
        return _Puller(repository, there, asked).run(str(remote))


class _Puller:
    def __init__(self, repository: Repository, there: Remote, asked: Pull) -> None:
        self._repository, self._here, self._there = repository, Site(repository), there
        self._asked, self._scope = asked, asked.scope
        self._pins = Pins(repository.folder)
        # The key that is pinned by this pull, and the head here that the remote has seen.
        self._pinned: str | None = None
        self._seen: str | None = None

    def run(self, remote: str) -> list[Transfer]:
        asked, heads, base = self._asked, self._there.heads(), self._repository.current()
        done: dict[str, Transfer] = {}
        arrivals, sizes = [], {}
        keys = {source: source for source in self._scope.keys_in(heads, f"at {remote}")}
        named = head_key("domain", self._scope.name or "")
        if asked.under is not None:
            keys[named] = head_key("domain", asked.under)
        for source, key in keys.items():
            ours, at = base.heads.get(key), asked.at if source == named else None
            if ours and at is None and (at := self._pins.of(key)):
                note(f"{key.partition('/')[2]} is pinned at {at[:12]}; --at {LATEST} lifts that.")
                if not self._scope.with_experience:
                    done[key] = Transfer.of(key, "pinned", ours.version)
                    continue
            elif at not in (None, LATEST):
                self._pinned = key
            at = None if at == LATEST else at
            if ours and at is None and self._scope.is_settled(ours, heads[source]):
                done[key] = Transfer.of(key, "unchanged", ours.version)
                continue
            known = known_from(self._repository, ours)
            if (offer := self._scope.offer(self._there, source, at, known)) is None:
                done[key] = Transfer.of(key, "skipped", ours and ours.version)
                continue
            if ours and key == self._pinned == source and self._has_seen(key, ours.version):
                self._seen = ours.version
            sizes[key] = self._fetch(base, offer, key, self._standing(base, key, offer))
            arrivals.append(self._arrival(offer, key))
        results = landed(self._repository, "pull", arrivals, partial(self._plan, arrivals))
        for arrival, result in zip(arrivals, results, strict=True):
            done[arrival.key] = Transfer.of(arrival.key, *result, *sizes[arrival.key])
        note_rows_left((arrival.offer for arrival in arrivals), heads)
        pinned = {a.key: a.offer.version.hash for a in arrivals if a.key == self._pinned}
        for source, key in keys.items():
            if key not in base.heads or (source == named and asked.at is not None):
                self._pins.set(key, pinned.get(key))
        return [done[key] for key in keys.values()]

    def _arrival(self, offer: Offer, key: str) -> Arrival:
        """When a pin moves, the rows that it had put out of the way come back."""
        arrival, repository = self._here.arrival(offer, key), self._repository
        if self._asked.at is not None and self._pins.of(key):
            batches, commits = repository.contents.batches, history.commits(repository)
            lists = {head.rows for commit in commits if (head := commit.moves.get(key))}
            former = {item for name in lists for item in batches.holdings(name).items()}
            arrival.former = {batch: name for batch, name in former if name in batches.objects}
        return arrival

    def _has_seen(self, key: str, version: str) -> bool:
        newest = self._there.offer(key, None, [version], self._scope.with_experience)
        return any(version in (each.hash, *each.parents) for each in newest.lineage)

    def _fetch(self, base: Snapshot, offer: Offer, key: str, standing: Standing) -> tuple[int, int]:
        wanted = self._arrival(offer, key).wanted(base, standing)
        return carry(self._there, self._here, offer, key, wanted, self._scope.with_experience)

    def _standing(self, base: Snapshot, key: str, offer: Offer) -> Standing:
        """An offer that is to take the place of what is here counts as ahead."""
        standing = standing_of(base, key, offer.lineage)
        if standing == "ahead" or not (self._asked.overwrite or key == self._pinned):
            return standing
        ours = base.contents.version(base.heads[key].version)
        if ours == offer.version or (stands_for(ours, offer.version) and not self._asked.overwrite):
            return "behind"
        if not self._asked.overwrite and ours.hash != self._seen:
            raise ConflictError(
                f"{ours.name} is here in a version that the remote has not seen; --as NAME puts "
                "the pinned one beside it, and --replace in its place"
            )
        return "ahead"

    def _plan(self, arrivals: list[Arrival], base: Snapshot) -> dict[str, tuple[str, Entry | None]]:
        referee, planned = Referee(self._asked.prefer), {}
        for arrival in arrivals:
            standing = self._standing(base, arrival.key, arrival.offer)
            entry = self._entry(base, arrival, standing, referee)
            planned[arrival.key] = result_of(base, arrival, standing), entry
        referee.finish("--as NAME keeps both, and --replace takes the remote's whole")
        return planned

    def _entry(
        self, base: Snapshot, arrival: Arrival, standing: Standing, referee: Referee
    ) -> Entry | None:
        version, (_, _, name) = arrival.offer.version, arrival.key.partition("/")
        if standing == "behind" or (standing == "ahead" and arrival.key == version.key):
            return arrival.as_it_is(base, standing)
        entry = arrival.theirs(base)
        if isinstance(entry, SetDomain) and name != version.name:
            entry = replace(entry, knowledge=replace(entry.knowledge, name=name))
        if standing == "ahead":
            parents = [*filter(None, [base.head(name)]), version.hash]
            entry = replace(entry, lineage=succeeding(entry.packed()[0], parents, [version]))
            return arrival.with_rows(base, entry)
        from nkdna_kg.api.merging import merged_entry

        fetch = partial(self._earlier, base, arrival)
        merged = merged_entry(base, entry, partial(arrival.rows, base), referee, fetch)
        return merged and arrival.with_rows(base, replace(merged, lineage=merged.lineage[:2]))

    def _earlier(self, base: Snapshot, arrival: Arrival, version: Version) -> Entry | None:
        """A version that both sides follow from, if the remote has its content and may give it."""
        key = arrival.offer.version.key
        try:
            self._there.offer(key, version.hash, version.parents, self._scope.with_experience)
        except InputError:
            return None
        self._fetch(base, offer := Offer((version,)), arrival.key, "ahead")
        fetched = self._here.arrival(offer, arrival.key)
        fetched.admit(entry := fetched.theirs(base))
        return entry
