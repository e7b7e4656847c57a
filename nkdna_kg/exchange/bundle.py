"""What a package or an RDF file carries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from nkdna_kg.rdf.tensors import large_tensors
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.objects import Objects
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import Version, continued, head_key

Entry = TypeVar("Entry", SetDomain, SetGraph)


@dataclass(frozen=True)
class Bundle:
    """Each domain's lineage starts with the version of exactly its content."""

    domains: Sequence[SetDomain]
    graphs: Sequence[SetGraph] = ()

    @property
    def entries(self) -> list[SetDomain | SetGraph]:
        return [*self.domains, *self.graphs]


@dataclass(frozen=True, kw_only=True)
class _Stored(SetDomain):
    """A domain as it was checked and packed when it was committed."""

    objects: Objects

    def packed(self) -> tuple[Version, dict[str, bytes]]:
        version = self.lineage[0]
        text = self.objects.get(version.triples)
        return version, {version.triples: text, **large_tensors(self.knowledge)}


def following(entry: Entry, history: Sequence[Version]) -> Entry:
    """The entry, checked, as the newest of `history`, or as its child if it has been edited."""
    return replace(entry, lineage=continued(entry.packed()[0], history))


def bundle_of(snapshot: Snapshot, domain: str | None, *, with_experience: bool) -> Bundle:
    """One domain, or with None everything. Of earlier versions only the hashes go along."""
    ancestry = snapshot.contents.ancestry
    domains = [
        _Stored(
            snapshot.knowledge(name),
            snapshot.present_rows(name) if with_experience else {},
            ancestry(snapshot.version_of(name)),
            objects=snapshot.contents.objects,
        )
        for name in (snapshot.names("domain") if domain is None else [domain])
    ]
    graphs = [
        following(
            SetGraph(iri, snapshot.user_graph(iri)),
            ancestry(snapshot.heads[head_key("graph", iri)].version),
        )
        for iri in (snapshot.names("graph") if domain is None else [])
    ]
    return Bundle(domains, graphs)
