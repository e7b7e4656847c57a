"""The user's graphs as text, which loads without a Python object for each triple."""

import re
from functools import cached_property

from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, Store, parse

from nkdna_kg.graph.hierarchy import namespaces_with_broader, with_entailed
from nkdna_kg.graph.parts import Part, load_text, part_of_text
from nkdna_kg.rdf.ntriples import lines_with, ntriples
from nkdna_kg.rdf.vocabulary import DOMAINS, GRAPHS, PREFIXES, name_of
from nkdna_kg.store.snapshot import Snapshot

# Holds what an update puts in the default graph.
DEFAULT_GRAPH = GRAPHS + "default"
_SIGNS_OF_AXIOMS = (
    PREFIXES["owl"],
    "http://www.w3.org/2003/11/swrl#",
    *(PREFIXES["rdfs"] + name for name in ("sub", "domain", "range")),
)
_ANNOTATED = re.compile(f"<{re.escape(DOMAINS)}([^/>]*)/(?:[^>]*/)?(?:experience|layer)/".encode())


def has_axioms(text: bytes) -> bool:
    """It may say so of N-Triples that have none, but never the reverse."""
    return any(sign.encode() in text for sign in _SIGNS_OF_AXIOMS)


def with_entailed_text(text: bytes) -> bytes:
    """N-Triples, and after them what our own hierarchy adds."""
    ours = parse(lines_with(text, namespaces_with_broader()), RdfFormat.N_TRIPLES, lenient=True)
    return text + ntriples(with_entailed(quad.triple for quad in ours))


def own_store(snapshot: Snapshot) -> Store:
    """The user's graphs as a plain RDF dataset, whose default graph is no union."""
    store = Store()
    for iri in snapshot.names("graph"):
        graph = DefaultGraph() if iri == DEFAULT_GRAPH else NamedNode(iri)
        load_text(snapshot.user_text(iri), store, graph)
    return store


class UsersGraphs:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def texts(self) -> dict[str, bytes]:
        return {iri: self._snapshot.user_text(iri) for iri in self._snapshot.names("graph")}

    @cached_property
    def parts(self) -> list[Part]:
        texts = self.texts.items()
        return [part_of_text(NamedNode(iri), with_entailed_text(text)) for iri, text in texts]

    @cached_property
    def annotated_domains(self) -> set[str]:
        """Those whose rows, or whose network's parts, the graphs say something about."""
        found = {name for text in self.texts.values() for name in _ANNOTATED.findall(text)}
        return {name_of(name.decode()) for name in found}
