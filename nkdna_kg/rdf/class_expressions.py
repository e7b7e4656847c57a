"""Conditions as OWL 2 class expressions (OWL 2 Mapping to RDF Graphs, section 2.1)."""

from pyoxigraph import Literal, NamedNode

from nkdna_kg.model import limits
from nkdna_kg.model.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Comparison,
    ConceptUse,
    Condition,
    Not,
    Operator,
    all_of,
    any_of,
    conjuncts,
    membership,
)
from nkdna_kg.model.errors import ValidationError
from nkdna_kg.rdf.literals import INTEGER, THRESHOLD, VALUE
from nkdna_kg.rdf.triples import Node, Sink, Source, Term
from nkdna_kg.rdf.vocabulary import POSITION, TYPE, part_iri, term

FACETS: dict[Operator, str] = {
    "<=": "xsd:maxInclusive",
    "<": "xsd:maxExclusive",
    ">": "xsd:minExclusive",
    ">=": "xsd:minInclusive",
}
_CASE = term("nk:Case")
_CLASS = term("owl:Class")
_EQUIVALENT = term("owl:equivalentClass")


def define_class(sink: Sink, named: NamedNode, condition: Condition) -> None:
    """State `named EquivalentTo Case and condition`."""
    ClassWriter(sink, named).define(named, condition)


def read_class(source: Source, named: Term, depth: int = 0) -> Condition:
    source.discard(named, TYPE, _CLASS)
    return _expression(source, source.take(named, _EQUIVALENT), depth)


class ClassWriter:
    def __init__(self, sink: Sink, owner: NamedNode) -> None:
        self._sink = sink
        self._owner = owner
        self._thresholds = 0

    def define(self, named: NamedNode, condition: Condition) -> None:
        parts = [self.expression(part) for part in conjuncts(condition)]
        whole = self.combined("owl:intersectionOf", [_CASE, *parts]) if parts else _CASE
        self._sink.add(named, TYPE, _CLASS)
        self._sink.add(named, _EQUIVALENT, whole)

    def expression(self, condition: Condition) -> Node:
        match condition:
            case Comparison():
                return self._restriction(condition)
            case ConceptUse(name):
                return part_iri(self._sink.domain, "concept", name)
            case Not(part):
                inner = self.expression(part)
                return self._sink.blank(("rdf:type", _CLASS), ("owl:complementOf", inner))
            case AllOf(parts):
                return self.combined("owl:intersectionOf", [self.expression(p) for p in parts])
            case AnyOf(parts):
                return self.combined("owl:unionOf", [self.expression(p) for p in parts])
            case AtLeast():
                return self._threshold(condition)

    def combined(self, connective: str, members: list[Node]) -> Node:
        return self._sink.blank(("rdf:type", _CLASS), (connective, self._sink.collection(members)))

    def _property(self, variable: str) -> NamedNode:
        return part_iri(self._sink.domain, "variable", variable)

    def _threshold(self, condition: AtLeast) -> Node:
        # OWL could say this only as a union of every combination, so it is annotated instead.
        sink = self._sink
        self._thresholds += 1
        node = NamedNode(f"{self._owner.value}/threshold/{self._thresholds}")
        sink.add(node, TYPE, _CLASS)
        sink.add(node, TYPE, term("nk:Threshold"))
        sink.add(node, term("nk:atLeast"), INTEGER.write(condition.count))
        for position, part in enumerate(condition.parts, 1):
            member = NamedNode(f"{node.value}/member/{position}")
            sink.add(node, term("nk:member"), member)
            sink.add(member, POSITION, INTEGER.write(position))
            define_class(sink, member, part)
        return node

    def _restriction(self, test: Comparison) -> Node:
        filler: tuple[str, Term]
        if test.op == "missing":
            filler = "owl:maxCardinality", Literal("0", datatype=term("xsd:nonNegativeInteger"))
        elif test.op == "present":
            filler = "owl:someValuesFrom", term("rdfs:Literal")
        elif test.op == "=":
            filler = "owl:hasValue", VALUE.write(test.value)
        else:
            filler = "owl:someValuesFrom", self._data_range(test)
        variable = self._property(test.variable)
        kind = term("owl:Restriction")
        return self._sink.blank(("rdf:type", kind), ("owl:onProperty", variable), filler)

    def _data_range(self, test: Comparison) -> Node:
        sink = self._sink
        datatype = "rdf:type", term("rdfs:Datatype")
        if test.op in FACETS:
            bound = THRESHOLD.write(test.value)
            facets = sink.collection([sink.blank((FACETS[test.op], bound))])
            base = "owl:onDatatype", bound.datatype
            return sink.blank(datatype, base, ("owl:withRestrictions", facets))
        members = sink.blank(
            datatype, ("owl:oneOf", sink.collection(map(VALUE.write, test.values)))
        )
        if test.op == "in":
            return members
        return sink.blank(datatype, ("owl:datatypeComplementOf", members))


def _expression(source: Source, node: Term, depth: int) -> Condition:
    # Each level of the rule language can take three here: AT LEAST, then OR, then AND.
    if depth > 3 * limits.NESTING:
        raise ValidationError(f"a condition is nested more than {limits.NESTING} deep")
    if node == _CASE:
        return AllOf(())
    if source.discard(node, TYPE, term("nk:Threshold")):
        return _threshold(source, node, depth + 1)
    if isinstance(node, NamedNode):
        return ConceptUse(source.label(node))
    source.discard(node, TYPE, _CLASS)
    if source.discard(node, TYPE, term("owl:Restriction")):
        return _restriction(source, node)
    if inner := source.take_optional(node, term("owl:complementOf")):
        return Not(_proper(_expression(source, inner, depth + 1)))
    if head := source.take_optional(node, term("owl:intersectionOf")):
        return all_of(_expression(source, m, depth + 1) for m in _members(source, head))
    if head := source.take_optional(node, term("owl:unionOf")):
        return any_of(_proper(_expression(source, m, depth + 1)) for m in _members(source, head))
    raise ValidationError("a condition must be a restriction on a variable, an and, an or or a not")


def _proper(condition: Condition) -> Condition:
    if not conjuncts(condition):
        raise ValidationError("nk:Case alone cannot be one of the parts of a condition")
    return condition


def _members(source: Source, head: Term) -> list[Term]:
    members = source.take_collection(head)
    if not members:
        raise ValidationError("a condition has an empty list")
    return members


def _threshold(source: Source, node: Term, depth: int) -> AtLeast:
    source.discard(node, TYPE, _CLASS)
    members = source.take_all(node, term("nk:member"))
    members.sort(key=lambda member: INTEGER.read(source.take(member, POSITION)))
    count = INTEGER.read(source.take(node, term("nk:atLeast")))
    if not 1 <= count <= len(members):
        raise ValidationError(f"{node} asks for {count} of {len(members)} conditions")
    return AtLeast(count, tuple(_proper(read_class(source, m, depth)) for m in members))


def _restriction(source: Source, node: Term) -> Condition:
    variable = source.label(source.take(node, term("owl:onProperty")))
    if (value := source.take_optional(node, term("owl:hasValue"))) is not None:
        return Comparison(variable, "=", VALUE.read(value))
    if (most := source.take_optional(node, term("owl:maxCardinality"))) is not None:
        if INTEGER.read(most) != 0:
            raise ValidationError(f"the only cardinality understood on {variable} is max 0")
        return Comparison(variable, "missing")
    data_range = source.take(node, term("owl:someValuesFrom"))
    if data_range == term("rdfs:Literal"):
        return Comparison(variable, "present")
    source.discard(data_range, TYPE, term("rdfs:Datatype"))
    if facets := source.take_optional(data_range, term("owl:withRestrictions")):
        source.take(data_range, term("owl:onDatatype"))
        return all_of(_facet(source, variable, facet) for facet in _members(source, facets))
    complement = source.take_optional(data_range, term("owl:datatypeComplementOf"))
    listing = complement or data_range
    source.discard(listing, TYPE, term("rdfs:Datatype"))
    values = _members(source, source.take(listing, term("owl:oneOf")))
    return membership(variable, map(VALUE.read, values), negated=complement is not None)


def _facet(source: Source, variable: str, facet: Term) -> Condition:
    tests = [
        Comparison(variable, op, THRESHOLD.read(bound))
        for op, name in FACETS.items()
        for bound in source.take_all(facet, term(name))
    ]
    if not tests or source.predicates(facet):
        raise ValidationError(f"the only facets understood on {variable} are <, <=, > and >=")
    return all_of(tests)
