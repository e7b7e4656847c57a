"""Choosing the graphs that a query sees."""

from collections.abc import Sequence
from typing import Any

from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, Store

from nkdna_kg.graph.parts import Graph, load_text
from nkdna_kg.model.errors import QueryError


def graph_name(iri: str) -> NamedNode:
    try:
        return NamedNode(iri)
    except ValueError as error:
        raise QueryError(f"a graph's name must be an IRI, not {iri[:200]!r}: {error}") from None


def with_graphs(
    store: Store, default: Sequence[str], named: Sequence[str] | None
) -> tuple[Store, dict[str, Any]]:
    """The store to query and the options for it. With None, every named graph stays."""
    merged = [*map(graph_name, dict.fromkeys(default))]
    names = [graph.value for graph in store.named_graphs()] if named is None else named
    kept = [*map(graph_name, dict.fromkeys(names))]
    if len(merged) < 2:
        return store, {"default_graph": merged, "named_graphs": kept}
    # pyoxigraph's own union would count a triple once for each graph that has it.
    copy = Store()
    targets: list[Graph] = [*(DefaultGraph() for _ in merged), *kept]
    for source, target in zip([*merged, *kept], targets, strict=True):
        load_text(store.dump(format=RdfFormat.N_TRIPLES, from_graph=source) or b"", copy, target)
    return copy, {"default_graph": DefaultGraph(), "named_graphs": kept}
