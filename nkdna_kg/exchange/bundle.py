"""What a package or an RDF file carries."""

from collections.abc import Sequence
from dataclasses import dataclass

from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.snapshot import Snapshot


@dataclass(frozen=True)
class Bundle:
    domains: Sequence[SetDomain]
    graphs: Sequence[SetGraph] = ()


def bundle_of(snapshot: Snapshot, domain: str | None, *, with_experience: bool) -> Bundle:
    """One domain, or with None everything. Of earlier versions only the hashes go along."""
    domains = [
        SetDomain(
            snapshot.knowledge(name),
            snapshot.present_rows(name) if with_experience else {},
            list(filter(None, snapshot.contents.ancestry(snapshot.version_of(name)).values())),
        )
        for name in (snapshot.names("domain") if domain is None else [domain])
    ]
    graphs = snapshot.names("graph") if domain is None else []
    return Bundle(domains, [SetGraph(iri, snapshot.user_graph(iri)) for iri in graphs])
