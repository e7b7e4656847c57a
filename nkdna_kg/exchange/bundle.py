"""What a package or an RDF file carries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from nkdna_kg.model.experience import Experience
from nkdna_kg.model.knowledge import Knowledge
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


@dataclass(frozen=True, kw_only=True)
class _Arrived(SetDomain):
    """A domain that has been packed once, and is not packed again unless it is changed."""

    content: tuple[Knowledge, tuple[Version, dict[str, bytes]]]

    def packed(self) -> tuple[Version, dict[str, bytes]]:
        return self.content[1] if self.content[0] is self.knowledge else super().packed()


def arrived(
    knowledge: Knowledge, rows: Mapping[str, Experience], history: Sequence[Version]
) -> SetDomain:
    content = knowledge, SetDomain(knowledge, rows).packed()
    return following(_Arrived(knowledge, rows, content=content), history)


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
