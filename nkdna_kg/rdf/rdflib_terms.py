"""pyoxigraph's terms as rdflib's. Importing this imports rdflib."""

import math
from typing import Any

import rdflib
from pyoxigraph import BlankNode, Literal, NamedNode

from nkdna_kg.rdf.literals import as_indexed
from nkdna_kg.rdf.vocabulary import term

_STRING, _DOUBLE = term("xsd:string"), term("xsd:double")


def as_spelt(node: Any) -> Any:
    """rdflib has no triple terms, which become their text, and no direction of writing."""
    if isinstance(node, Literal):
        datatype = None if node.language or node.datatype == _STRING else node.datatype.value
        return rdflib.Literal(node.value, node.language, datatype, normalize=False)
    if isinstance(node, NamedNode):
        return rdflib.URIRef(node.value)
    return rdflib.BNode(node.value) if isinstance(node, BlankNode) else rdflib.Literal(str(node))


def as_usual(node: Any) -> Any:
    """A term of the index, spelt so that `rdflib.Literal(1.0)` finds it, if its value stays.

    rdflib's spelling drops a date's zone and a time's nanoseconds, and makes "yes" false.
    """
    spelt = as_spelt(node)
    if not isinstance(node, Literal) or not spelt.datatype or spelt.ill_typed:
        return spelt
    if isinstance(spelt.value, float) and not math.isfinite(spelt.value):
        return spelt
    usual = rdflib.Literal(node.value, datatype=spelt.datatype)
    if usual == spelt or node.datatype == _DOUBLE:
        return usual
    return usual if as_indexed(Literal(str(usual), datatype=node.datatype)) == node else spelt
