"""The entities that a domain's query finds on a server, and what it says of their values."""

from collections.abc import Iterable
from dataclasses import replace

from pyoxigraph import RdfFormat, Store

from nkdna_kg.exchange.endpoints.client import Endpoint
from nkdna_kg.exchange.endpoints.fetching import Fetcher
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.graph_source import CASE
from nkdna_kg.rdf.vocabulary import LABEL, TYPE, term
from nkdna_kg.sparql.entities import Found
from nkdna_kg.sparql.entity_query import EntityQuery
from nkdna_kg.sparql.subqueries import subquery

_UPWARDS = [str(link) for link in (TYPE, term("rdfs:subClassOf"), term("skos:broader"))]
_NAMES = [str(link) for link in (LABEL, term("skos:prefLabel"))]
_NODES_AT_ONCE = 200


class RemoteGraph:
    """What a query finds on a server."""

    def __init__(self, url: str, query: EntityQuery) -> None:
        self._fetcher, self._query = Fetcher(Endpoint(url)), query
        self.endpoint = self._fetcher.endpoint.name
        self.found = found_at(self._fetcher, query)

    def describing(self, found: Found) -> Store:
        return _described(self._fetcher, self._query, found)


def plain_text(query: EntityQuery) -> str:
    if query.sites:
        raise InputError(
            f"the query calls nk:{query.sites[0].name}, which another server does not have"
        )
    return query.text


def found_at(fetcher: Fetcher, query: EntityQuery) -> Found:
    names = (CASE, *query.columns)
    rows = fetcher.rows(subquery(plain_text(query)), names, query.columns)
    cases, *columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return Found(cases, dict(zip(query.columns, columns, strict=True)))


def _described(fetcher: Fetcher, query: EntityQuery, found: Found) -> Store:
    """The labels and classes of the IRIs that are values, and of those classes in turn."""
    store, frame = Store(), subquery(query.text)
    columns = (_iris(cells) for cells in found.columns.values())
    waiting = sorted({iri for iris in columns if len(iris) <= limits.CATEGORIES for iri in iris})
    seen, links = set(waiting), ", ".join(_UPWARDS + _NAMES)
    while waiting and len(seen) <= limits.DESCRIBED_NODES:
        nodes, waiting = " ".join(waiting[:_NODES_AT_ONCE]), waiting[_NODES_AT_ONCE:]
        facts = f"VALUES ?s {{ {nodes} }} ?s ?p ?o FILTER(?p IN ({links}))"
        # Only some servers have their named graphs in the default one.
        group = f"{{ {{ {facts} }} UNION {{ GRAPH ?g {{ {facts} }} }} }}"
        group = group if query.needs.named_graphs else f"{{ {facts} }}"
        rows = fetcher.rows(replace(frame, group=group), "spo")
        store.load("".join(f"{s} {p} {o} .\n" for s, p, o in rows), RdfFormat.TURTLE)
        above = _iris(o for _, p, o in rows if p in _UPWARDS) - seen
        waiting, seen = waiting + sorted(above), seen | above
    if waiting:
        raise InputError(f"the query's values are in over {limits.DESCRIBED_NODES:,} classes")
    return store


def _iris(cells: Iterable[str]) -> set[str]:
    return {cell for cell in set(cells) if cell.startswith("<")}
