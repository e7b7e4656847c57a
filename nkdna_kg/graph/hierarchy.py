"""What the core ontology's class and property hierarchies entail."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from pyoxigraph import NamedNode, Triple

from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import TYPE, term

_UPWARDS = term("rdfs:subClassOf"), term("rdfs:subPropertyOf")
_BOTH_WAYS = term("owl:equivalentClass"), term("owl:equivalentProperty")


@cache
def hierarchy() -> tuple[Triple, ...]:
    """The ontology's axioms that put one named term below another."""
    links = (triple for triple in ontology() if triple.predicate in (*_UPWARDS, *_BOTH_WAYS))
    return tuple(link for link in links if all(isinstance(node, NamedNode) for node in link))


@cache
def _directly_broader() -> dict[Any, list[Any]]:
    broader: dict[Any, list[Any]] = {}
    for narrow, link, broad in hierarchy():
        broader.setdefault(narrow, []).append(broad)
        if link in _BOTH_WAYS:
            broader.setdefault(broad, []).append(narrow)
    return broader


@cache
def namespaces_with_broader() -> frozenset[str]:
    return frozenset(re.sub("[^#/]*$", "", node.value) for node in _directly_broader())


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
