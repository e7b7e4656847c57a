"""RDF/XML from pyoxigraph, mended where it would be no XML or would read back otherwise."""

import re
from typing import Any

from pyoxigraph import NamedNode, Triple

from nkdna_kg.rdf.vocabulary import TYPE

_UNABRIDGED_TYPE = NamedNode(TYPE.value + "-unabridged")
_ENDS_IN_A_NAME = re.compile(r"[#/:][A-Za-z_][A-Za-z0-9_.-]*$")


def unabridged(triple: Any) -> Any:
    """pyoxigraph would name an element after a class such as <http://snomed.info/id/73211009>."""
    is_class = triple.predicate == TYPE and isinstance(triple.object, NamedNode)
    if is_class and not _ENDS_IN_A_NAME.search(triple.object.value):
        return Triple(triple.subject, _UNABRIDGED_TYPE, triple.object)
    return triple


def mended(xml: bytes) -> bytes:
    """Of `unabridged` triples: with rdf:type back, and no rdf:nodeID that starts with a digit."""
    # Text has `<` and `"` escaped, so only markup matches.
    xml = xml.replace(b"<rdf:type-unabridged ", b"<rdf:type ")
    return re.sub(rb' rdf:nodeID="(?=[0-9_])', b' rdf:nodeID="_', xml)
