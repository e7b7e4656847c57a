"""What the core ontology's class and property hierarchies entail."""

from collections.abc import Iterable, Iterator
from functools import cache

from pyoxigraph import NamedNode, Triple

from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import TYPE, term


@cache
def _directly_broader() -> dict[object, list[NamedNode]]:
    upwards = {term("rdfs:subClassOf"), term("rdfs:subPropertyOf")}
    both_ways = {term("owl:equivalentClass"), term("owl:equivalentProperty")}
    broader: dict[object, list[NamedNode]] = {}
    for narrow, link, broad in ontology():
        if isinstance(narrow, NamedNode) and isinstance(broad, NamedNode):
            if link in upwards or link in both_ways:
                broader.setdefault(narrow, []).append(broad)
            if link in both_ways:
                broader.setdefault(broad, []).append(narrow)
    return broader


@cache
def with_broader(node: NamedNode) -> tuple[NamedNode, ...]:
    """A class or property, and then all that it is a kind of."""
    found = [node]
    for known in found:
        found += [broad for broad in _directly_broader().get(known, ()) if broad not in found]
    return tuple(found)


def with_entailed(triples: Iterable[Triple]) -> Iterator[Triple]:
    has_broader = _directly_broader()
    for triple in triples:
        yield triple
        predicate = triple.predicate
        if predicate in has_broader:
            for broad in with_broader(predicate)[1:]:
                yield Triple(triple.subject, broad, triple.object)
        elif predicate == TYPE and triple.object in has_broader:
            for broad in with_broader(triple.object)[1:]:
                yield Triple(triple.subject, TYPE, broad)
