"""One snapshot in pyoxigraph. Each part is loaded for the first query that can match it."""

from dataclasses import replace
from functools import cached_property, partial

from pyoxigraph import DefaultGraph, NamedNode, Store, Triple

from nkdna_kg.graph.matching import EVERYTHING, Needs
from nkdna_kg.graph.parts import DomainParts, Graph, Part, part_of
from nkdna_kg.model import limits
from nkdna_kg.model.errors import QueryError
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import DOMAINS, NK, name_of
from nkdna_kg.store.snapshot import Snapshot

Placed = tuple[Part, Graph]
_NEEDS_KEPT = 1_000


class Index:
    """The default graph has each triple once. Each domain and user's graph is a named graph too.

    `row_triples` bounds how many triples of experience are loaded.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.store = Store()
        self.row_triples = 0
        self._loaded: set[Placed] = set()
        self._met: set[tuple[Needs, bool]] = set()

    def is_ready_for(self, needs: Needs) -> bool:
        return (needs, True) in self._met

    def prepare(self, needs: Needs, with_rows: bool = True) -> None:
        """Load what a query can match. Raises QueryError if that is more than the index holds."""
        if (needs, with_rows) in self._met:
            return
        self._load(self._wanted(needs, with_rows))
        # The store can vouch for a node only in the default graph.
        if needs.nodes and (needs.named_graphs or not all(map(self._has_node, needs.nodes))):
            self._load(self._wanted(replace(needs, patterns=EVERYTHING.patterns), with_rows))
        if len(self._met) >= _NEEDS_KEPT:
            self._met.clear()
        self._met.add((needs, with_rows))

    def _wanted(self, needs: Needs, with_rows: bool) -> list[Placed]:
        # The functions read the user's entities, even in a query without patterns.
        parts = list(self._user_parts)
        if needs.patterns or needs.named_graphs:
            parts.append(self._ontology)
            for domain in self._domains:
                if needs.domain in (None, domain.name):
                    parts += [domain.stored, *domain.matching(needs.patterns, with_rows)]
        wanted: list[Placed] = [(part, DefaultGraph()) for part in dict.fromkeys(parts)]
        return wanted + [(part, part.graph) for part, _ in wanted if needs.named_graphs]

    def _load(self, wanted: list[Placed]) -> None:
        size = sum(part.rows for part, _ in wanted)
        if size > limits.INDEX_TRIPLES:
            raise QueryError(
                f"this query can match {size:,} triples of experience, and the index holds "
                f"{limits.INDEX_TRIPLES:,}; name the properties and classes that you need, "
                "or export the rows to Parquet"
            )
        absent = [pair for pair in wanted if pair not in self._loaded]
        if self.row_triples + sum(part.rows for part, _ in absent) > limits.INDEX_TRIPLES:
            self._met.clear()
            self.store, self._loaded, self.row_triples, absent = Store(), set(), 0, wanted
        for part, graph in absent:
            part.load(self.store, graph)
            self._loaded.add((part, graph))
            self.row_triples += part.rows

    def _has_node(self, iri: str) -> bool:
        try:
            node = NamedNode(iri)
        except ValueError:
            return False
        find, graph = self.store.quads_for_pattern, DefaultGraph()
        return any(find(node, None, None, graph)) or any(find(None, None, node, graph))

    @cached_property
    def _ontology(self) -> Part:
        return part_of(NK.removesuffix("#"), ontology)

    @cached_property
    def _user_graphs(self) -> dict[str, list[Triple]]:
        return {iri: self.snapshot.user_graph(iri) for iri in self.snapshot.names("graph")}

    @cached_property
    def _user_parts(self) -> list[Part]:
        return [part_of(iri, partial(iter, triples)) for iri, triples in self._user_graphs.items()]

    @cached_property
    def _domains(self) -> list[DomainParts]:
        annotated = {
            name_of(node.value.removeprefix(DOMAINS).partition("/")[0])
            for triples in self._user_graphs.values()
            for triple in triples
            for node in (triple.subject, triple.object)
            if isinstance(node, NamedNode) and node.value.startswith(DOMAINS)
            if "/experience/" in node.value or "/layer/" in node.value
        }
        names = self.snapshot.names("domain")
        return [DomainParts(self.snapshot, name, name in annotated) for name in names]
