"""What a query's argument means, and the graph for rdflib."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode

from nkdna_kg.exchange.files import read_text
from nkdna_kg.graph.index import EVERYTHING, Index
from nkdna_kg.model.errors import unknown_name
from nkdna_kg.rdf.vocabulary import PREFIXES, term
from nkdna_kg.sparql.saved import saved_queries, with_parameters
from nkdna_kg.store.snapshot import Snapshot

if TYPE_CHECKING:
    import rdflib

_SPARQL = re.compile(
    r"(?i)[{\n]|^\s*(prefix|base|select|ask|construct|describe|load|clear|drop)[\s<*?]"
)


def query_text(query: str | os.PathLike[str], parameters: Mapping[str, str | float]) -> str:
    """The SPARQL that `query` is, or that it names as a saved query or a file."""
    if isinstance(query, str) and _SPARQL.search(query):
        return with_parameters(query, parameters)
    path, saved = Path(query), saved_queries()
    name = str(query).lower().replace("_", "-")
    if isinstance(query, str) and name in saved:
        return with_parameters(saved[name], parameters)
    if not path.suffix and not os.path.isfile(path):  # noqa: PTH113 (no error for a long name)
        raise unknown_name("saved query", str(query), saved)
    return with_parameters(read_text(path), parameters)


def rdflib_dataset(snapshot: Snapshot, with_experience: bool) -> "rdflib.Dataset":
    import rdflib

    def converted(node: Any) -> Any:
        if isinstance(node, Literal):
            plain = node.language or node.datatype == term("xsd:string")
            return rdflib.Literal(node.value, node.language, None if plain else node.datatype.value)
        if isinstance(node, NamedNode):
            return rdflib.URIRef(node.value)
        return (
            rdflib.BNode(node.value) if isinstance(node, BlankNode) else rdflib.Literal(str(node))
        )

    index = Index(snapshot)
    index.prepare(replace(EVERYTHING, any_row=with_experience, any_class=with_experience))
    dataset = rdflib.Dataset()
    for prefix, namespace in PREFIXES.items():
        dataset.bind(prefix, namespace)
    for quad in index.store.quads_for_pattern(None, None, None, DefaultGraph()):
        dataset.add((converted(quad.subject), converted(quad.predicate), converted(quad.object)))
    return dataset
