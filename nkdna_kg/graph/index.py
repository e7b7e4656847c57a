"""One snapshot in pyoxigraph. Bulky parts are loaded for the first query that can match them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, Store, Triple

from nkdna_kg.graph.hierarchy import with_broader, with_entailed
from nkdna_kg.graph.policy import POLICY_TERMS, policy_view
from nkdna_kg.model import limits
from nkdna_kg.model.errors import QueryError
from nkdna_kg.rdf.experience import BatchColumns, Column
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.views import (
    CONNECTION_TERMS,
    NEURON_TERMS,
    connection_view,
    domain_view,
    neuron_view,
)
from nkdna_kg.rdf.vocabulary import NK, domain_iri, term
from nkdna_kg.store.snapshot import Snapshot

Graph = NamedNode | DefaultGraph


@dataclass(frozen=True)
class Needs:
    """What a query can match. It may say too much, but never too little."""

    iris: frozenset[str] = frozenset()
    any_class: bool = False
    any_view: bool = False
    any_row: bool = False
    named_graphs: bool = False


EVERYTHING = Needs(any_class=True, any_view=True, any_row=True)


@dataclass(frozen=True, eq=False)
class _Part:
    graph: NamedNode
    load: Callable[[Graph], None]
    terms: frozenset[str] | None = None
    has_classes: bool = False
    rows: int = 0

    def serves(self, needs: Needs) -> bool:
        if self.terms is None or (needs.any_row if self.rows else needs.any_view):
            return True
        return (self.has_classes and needs.any_class) or not self.terms.isdisjoint(needs.iris)


class Index:
    """The default graph has each triple once. Each domain and user's graph is a named graph too."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.store = Store()
        self._parts = list(self._all_parts())
        self._loaded: set[tuple[_Part, Graph]] = set()
        self._row_triples = 0

    def prepare(self, needs: Needs) -> None:
        wanted: list[tuple[_Part, Graph]] = []
        for part in self._parts:
            if part.serves(needs):
                wanted.append((part, DefaultGraph()))
                wanted += [(part, part.graph)] if needs.named_graphs else []
        absent = [pair for pair in wanted if pair not in self._loaded]
        size = sum(part.rows for part, _ in wanted)
        if size > limits.INDEX_TRIPLES:
            raise QueryError(
                f"this query can match {size:,} triples of experience, and the index holds "
                f"{limits.INDEX_TRIPLES:,}; name the properties and classes that you need, "
                "or export the rows to Parquet"
            )
        if self._row_triples + sum(part.rows for part, _ in absent) > limits.INDEX_TRIPLES:
            self.store, self._loaded, self._row_triples, absent = Store(), set(), 0, wanted
        for part, graph in absent:
            part.load(graph)
            self._loaded.add((part, graph))
            self._row_triples += part.rows

    def _all_parts(self) -> Iterator[_Part]:
        snapshot = self.snapshot
        yield self._part(NK.removesuffix("#"), ontology)
        for iri in snapshot.names("graph"):
            yield self._part(iri, partial(snapshot.user_graph, iri))
        for name in snapshot.names("domain"):
            yield from self._domain_parts(name)

    def _domain_parts(self, name: str) -> Iterator[_Part]:
        snapshot, iri = self.snapshot, domain_iri(name)
        knowledge = snapshot.knowledge(name)
        yield self._part(iri, lambda: snapshot.contents.triples(snapshot.version_of(name)))
        yield self._part(iri, lambda: domain_view(knowledge))
        yield self._part(iri, lambda: neuron_view(knowledge), NEURON_TERMS)
        yield self._part(iri, lambda: connection_view(knowledge), CONNECTION_TERMS)
        yield self._part(iri, lambda: policy_view(snapshot.decider(name)), POLICY_TERMS)
        for batch in snapshot.present_batches(name):
            for column in BatchColumns(knowledge, batch, partial(snapshot.rows, name, batch)):
                for key in with_broader(column.of_class or column.predicate):
                    load = partial(self._load_column, column, key)
                    typed = column.of_class is not None
                    yield _Part(NamedNode(iri), load, frozenset({key.value}), typed, batch.size)

    def _part(
        self,
        graph: str,
        triples: Callable[[], Iterable[Triple]],
        terms: Iterable[str] | None = None,
    ) -> _Part:
        def load(into: Graph) -> None:
            entailed = with_entailed(triples())
            self.store.extend(Quad(t.subject, t.predicate, t.object, into) for t in entailed)

        if terms is None:
            return _Part(NamedNode(graph), load)
        keys = frozenset(broad.value for name in terms for broad in with_broader(term(name)))
        return _Part(NamedNode(graph), load, keys, has_classes=True)

    def _load_column(self, column: Column, key: NamedNode, into: Graph) -> None:
        text = column.lines(column.predicate, key) if column.of_class else column.lines(key)
        self.store.load(text, RdfFormat.N_TRIPLES, to_graph=into, lenient=True)
