"""The OWL 2 RL rules that conclude axioms from axioms (OWL 2 Profiles, table 9)."""

from collections.abc import Iterator

from nkdna_kg.graph.reasoning.facts import iri
from nkdna_kg.graph.reasoning.owl import THING, X, Y, Z, transitive
from nkdna_kg.graph.reasoning.rules import Atom, Rule, link, member
from nkdna_kg.graph.reasoning.schema import Schema

# The name of the rules whose conclusions say nothing new about any individual.
RESTATING = "scm"
_CLASS, _PROPERTY, _ON = map(iri, ("rdfs:subClassOf", "rdfs:subPropertyOf", "owl:onProperty"))


def taxonomy_rules(schema: Schema) -> Iterator[Rule]:
    yield from _hierarchy(_CLASS, "owl:equivalentClass", "owl:Class")
    kinds = "owl:ObjectProperty", "owl:DatatypeProperty"
    yield from _hierarchy(_PROPERTY, "owl:equivalentProperty", *kinds)
    yield _restating(link(X, _CLASS, THING), member(X, iri("owl:Class")))
    for end in map(iri, ("rdfs:domain", "rdfs:range")):
        yield _restating(link(X, end, Z), link(X, end, Y), link(Y, _CLASS, Z))
        yield _restating(link(X, end, Z), link(X, _PROPERTY, Y), link(Y, end, Z))
    for axiom, parts in schema.lists("owl:intersectionOf"):
        yield Rule(RESTATING, (), tuple(link(axiom[0], _CLASS, part) for part in parts))
    for axiom, parts in schema.lists("owl:unionOf"):
        yield Rule(RESTATING, (), tuple(link(part, _CLASS, axiom[0]) for part in parts))
    yield from _restrictions()


def _restating(head: Atom, *body: Atom) -> Rule:
    return Rule(RESTATING, body, (head,))


def _hierarchy(below: str, equivalent: str, *kinds: str) -> Iterator[Rule]:
    same = iri(equivalent)
    yield transitive(RESTATING, below)
    yield _restating(link(X, below, Y), link(X, same, Y))
    yield _restating(link(Y, below, X), link(X, same, Y))
    yield _restating(link(X, same, Y), link(X, below, Y), link(Y, below, X))
    yield from (_restating(link(X, below, X), member(X, iri(kind))) for kind in kinds)


def _restrictions() -> Iterator[Rule]:
    narrower = (link(X, _CLASS, Y),)
    for name in ("hasValue", "someValuesFrom", "allValuesFrom"):
        has = iri(f"owl:{name}")
        body = link(X, has, Z), link(Y, has, Z), link(X, _ON, "?p"), link(Y, _ON, "?q")
        order = ("?q", "?p") if name == "allValuesFrom" else ("?p", "?q")
        yield Rule(f"scm-{name}", (*body, Atom(_PROPERTY, order)), narrower)
        if name != "hasValue":
            body = link(X, has, "?c"), link(Y, has, "?d"), link(X, _ON, Z), link(Y, _ON, Z)
            yield Rule(f"scm-{name}", (*body, link("?c", _CLASS, "?d")), narrower)
