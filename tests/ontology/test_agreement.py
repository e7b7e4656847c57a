"""The codec, the ontology and the shapes describe the same triples."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import pytest
from pyoxigraph import Literal, Triple
from rdflib import OWL, RDF, RDFS, SH, URIRef
from rdflib import Literal as RdflibLiteral

from nkdna_kg.model import conditions
from nkdna_kg.model.decision import SOURCES
from nkdna_kg.model.errors import ValidationError
from nkdna_kg.model.experience import SPLITS
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.model.network import ELEMENT_TYPES, OutputKind
from nkdna_kg.model.variables import LabelType
from nkdna_kg.rdf import class_expressions, fields, mapping, views
from nkdna_kg.rdf.codec import decode, domain_nodes, encode
from nkdna_kg.rdf.triples import Source
from nkdna_kg.rdf.vocabulary import TYPE, term
from tests.ontology.graphs import NK, as_graph, iri, shacl_faults, shipped_graph
from tests.ontology.sample import CREDIT, SAMPLES, sample_triples, stored_triples

ONTOLOGY = shipped_graph("ontology")
SHAPES = shipped_graph("shapes")
SAMPLE = as_graph(sample_triples())
PROPERTY_KINDS = {OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty}


def _kinds(kind: fields.Kind) -> Iterator[fields.Kind]:
    yield kind
    for field in kind.fields.values():
        for inner in getattr(field, "kinds", ()):
            yield from _kinds(inner)


def _predicates(field: fields.Field) -> list[str]:
    match field:
        case fields.Inline():
            return [inner.predicate for inner in field.fields.values()]
        case fields.Name():
            return ["rdfs:label"]
        case fields.Definition():
            return ["owl:equivalentClass"]
        case fields.Assignments():
            # The predicates are a domain's own variables.
            return []
    return [field.predicate]


KINDS = list(dict.fromkeys(_kinds(mapping.DOMAIN)))
STORED_FIELDS = [
    pytest.param(kind, predicate, id=f"{URIRef(kind.owl_class.value).fragment} {predicate}")
    for kind in KINDS
    for field in kind.fields.values()
    for predicate in _predicates(field)
]
ORDERED_LINKS = {
    iri(field.predicate)
    for kind in KINDS
    for field in kind.fields.values()
    if isinstance(field, fields.Parts)
}


def _ours(nodes) -> list[URIRef]:
    return sorted({node for node in nodes if isinstance(node, URIRef) and node in NK})


def _instances(owl_class) -> list:
    return [t.subject for t in stored_triples() if (t.predicate, t.object) == (TYPE, owl_class)]


def _ancestors(owl_class) -> set:
    return set(ONTOLOGY.transitive_objects(owl_class, RDFS.subClassOf))


# The sample is complete, so what holds for it holds for whatever the codec writes.


@pytest.mark.parametrize("knowledge", SAMPLES, ids=lambda knowledge: knowledge.name)
def test_the_sample_is_valid_and_reads_back(knowledge):
    check_knowledge(knowledge)
    source = Source(encode(knowledge))
    assert [decode(source, node) for node in domain_nodes(source)] == [knowledge]


def test_the_sample_has_every_operator_and_connective():
    pending = [part.condition for part in (*CREDIT.rules, *CREDIT.concepts, *CREDIT.constraints)]
    seen = []
    while pending:
        seen.append(condition := pending.pop())
        is_not = isinstance(condition, conditions.Not)
        pending += [condition.part] if is_not else getattr(condition, "parts", ())
    assert set(map(type, seen)) == set(get_args(conditions.Condition))
    operators = {test.op for test in seen if isinstance(test, conditions.Comparison)}
    assert operators == set(get_args(conditions.Operator))


@pytest.mark.parametrize("module", [mapping, class_expressions, views], ids=lambda m: m.__name__)
def test_the_sample_has_every_term_that_the_code_names(module):
    named = set(re.findall(r'"(nk:\w+)"', Path(module.__file__).read_text("utf-8")))
    assert named
    assert set(map(iri, named)) - {node for triple in SAMPLE for node in triple} == set()


# Codec and ontology


def test_every_class_that_is_written_is_declared():
    written = _ours(SAMPLE.objects())
    assert [name for name in written if (name, RDF.type, OWL.Class) not in ONTOLOGY] == []


@pytest.mark.parametrize("predicate", _ours(SAMPLE.predicates()), ids=lambda p: p.fragment)
def test_a_written_property_is_declared_as_it_is_used(predicate):
    (kind,) = PROPERTY_KINDS & set(ONTOLOGY.objects(predicate, RDF.type))
    pairs = list(SAMPLE.subject_objects(predicate))
    literals = [value for _, value in pairs if isinstance(value, RdflibLiteral)]
    on_a_class = any((subject, RDF.type, OWL.Class) in SAMPLE for subject, _ in pairs)
    # nk:inDomain is about a statement as an individual, and is no part of what is exported.
    if on_a_class and predicate != NK.inDomain:
        assert kind == OWL.AnnotationProperty
    elif literals:
        assert (kind, len(literals)) == (OWL.DatatypeProperty, len(pairs))
    else:
        assert kind == OWL.ObjectProperty

    stated = ONTOLOGY.value(predicate, RDFS.range)
    if literals and isinstance(stated, URIRef):
        assert {value.datatype or iri("xsd:string") for value in literals} == {stated}
    if (predicate, RDF.type, OWL.FunctionalProperty) in ONTOLOGY:
        assert len(pairs) == len(dict(pairs))


@pytest.mark.parametrize("predicate", _ours(SAMPLE.predicates()), ids=lambda p: p.fragment)
def test_named_domains_and_ranges_fit_the_written_types(predicate):
    # Only a reasoner gives these: no node is written with such a type.
    inferred = {NK.Step: NK.Experience, NK.RuleDecision: NK.Decision}
    for axiom, nodes in ((RDFS.domain, SAMPLE.subjects), (RDFS.range, SAMPLE.objects)):
        for stated in _ours(ONTOLOGY.objects(predicate, axiom)):
            for node in nodes(predicate=predicate):
                types = set().union(*map(_ancestors, SAMPLE.objects(node, RDF.type)))
                assert inferred.get(stated, stated) in types, node


# Codec and shapes


@pytest.mark.parametrize(("kind", "predicate"), STORED_FIELDS)
def test_every_stored_field_has_a_property_shape(kind, predicate):
    """Two values of no known type are wrong for every field, so some shape must object."""
    node = _instances(kind.owl_class)[0]
    wrong = [Triple(node, term(predicate), Literal(x, datatype=term("nk:none"))) for x in "ab"]
    kept = [t for t in stored_triples() if (t.subject, t.predicate) != (node, term(predicate))]
    faults = {(fault.focus, fault.path) for fault in shacl_faults([*kept, *wrong])}
    assert (URIRef(node.value), iri(predicate)) in faults


@pytest.mark.parametrize(("kind", "predicate"), STORED_FIELDS)
def test_shapes_require_every_field_that_reading_requires(kind, predicate):
    link = term(predicate)
    having = {t.subject for t in stored_triples() if t.predicate == link}
    for node in having.intersection(_instances(kind.owl_class)):
        kept = [t for t in stored_triples() if (t.subject, t.predicate) != (node, link)]
        source = Source(kept)
        try:
            for domain in domain_nodes(source):
                decode(source, domain)
        except ValidationError:
            assert shacl_faults(kept), node
            return


def test_every_member_of_an_ordered_list_needs_a_position():
    (ordered,) = SHAPES.subjects(SH.property / SH.path, NK.position)
    assert set(SHAPES.objects(ordered, SH.targetObjectsOf)) == {*ORDERED_LINKS, NK.member}


def test_every_written_class_and_property_is_in_some_shape():
    classes = set(_ours(SAMPLE.objects(None, RDF.type))) - {NK.Case}
    assert classes - set(SHAPES.objects(None, SH.targetClass)) == set()
    assert set(_ours(SAMPLE.predicates())) - set(SHAPES.objects(None, SH.path)) == set()


# Shapes and ontology


def test_shapes_use_only_declared_terms():
    classes = set(ONTOLOGY.subjects(RDF.type, OWL.Class))
    properties = {name for kind in PROPERTY_KINDS for name in ONTOLOGY.subjects(RDF.type, kind)}
    for _, parameter, value in SHAPES:
        if _ours([value]):
            assert value in (classes if parameter in (SH.targetClass, SH["class"]) else properties)


def test_shapes_need_no_inference():
    """A misspelt or abstract class would match nothing, and so conform."""
    written = set(SAMPLE.objects(None, RDF.type))
    assert set(SHAPES.objects(None, SH.targetClass | SH["class"])) - written == set()


@pytest.mark.parametrize(
    ("predicate", "values"),
    [
        ("nk:labelType", get_args(LabelType)),
        ("nk:outputKind", get_args(OutputKind)),
        ("nk:elementType", ELEMENT_TYPES),
        ("nk:split", SPLITS),
        ("nk:source", SOURCES),
    ],
)
def test_choices_are_the_same_everywhere(predicate, values):
    (in_ontology,) = ONTOLOGY.objects(iri(predicate), RDFS.range / OWL.oneOf)
    (in_shapes,) = SHAPES.objects(iri(predicate), ~SH.path / SH["in"])
    assert set(map(str, ONTOLOGY.items(in_ontology))) == set(values)
    assert set(map(str, SHAPES.items(in_shapes))) == set(values)
