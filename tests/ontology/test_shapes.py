"""Every constraint of every shape, on the examples in examples.toml, with both engines."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyshacl
import pytest
import shacl
from pyoxigraph import NamedNode, Triple
from rdflib import RDF, SH, Graph, URIRef
from rdflib.term import Node
from rdflib.util import from_n3

from nkdna_kg.rdf.resources import ontology, shipped_files, shipped_turtle
from tests.ontology.graphs import ENGINES, NKS, Fault, shipped_graph
from tests.ontology.sample import sample_triples, stored_triples, turtle

SHAPES = shipped_graph("shapes")
TARGETS = {SH.targetClass, SH.targetObjectsOf, SH.targetSubjectsOf}
NOT_CONSTRAINTS = {*TARGETS, RDF.type, SH.path, SH.message, SH.property, SH.qualifiedValueShape}


@dataclass(frozen=True)
class Example:
    """`shape` is given where a shape without a target is tried on `focus` directly."""

    name: str
    conforms: bool
    focus: Node
    path: Node | None = None
    triples: tuple[Triple, ...] = ()
    shape: Node | None = None


def _verdicts(entry: dict[str, list[str]]) -> Iterator[tuple[bool, str]]:
    for key, texts in entry.items():
        yield from (({"good": True, "bad": False}[key], text) for text in texts)


def _term(text: str):
    return turtle(f"[] rdf:value {text} .")[0].object


def _copy(original: NamedNode, copy: NamedNode, without: NamedNode | None) -> list[Triple]:
    """The node's own triples, and the links to it that make it a target."""
    owner = NamedNode(f"{copy.value}:owner")
    targeting = {NamedNode(link) for link in SHAPES.objects(None, SH.targetObjectsOf)}
    own = [t for t in sample_triples() if t.subject == original]
    assert own, f"the sample has no {original}"
    links = [t for t in sample_triples() if t.object == original and t.predicate in targeting]
    return [
        *(Triple(copy, t.predicate, t.object) for t in own if t.predicate != without),
        *(Triple(owner, t.predicate, copy) for t in links),
    ]


def _load_examples() -> list[Example]:
    document = tomllib.loads(Path(__file__).with_name("examples.toml").read_text("utf-8"))
    examples = [
        Example(
            f"{shape} on {text}",
            conforms,
            from_n3(str(_term(text))),
            shape=NKS[shape.removeprefix("nks:")],
        )
        for shape, entry in document["values"].items()
        for conforms, text in _verdicts(entry)
    ]
    for node, changes in document["nodes"].items():
        original = _term(f"<{node}>")
        copy = NamedNode(f"urn:copy:{len(examples)}")
        unchanged = tuple(_copy(original, copy, None))
        examples.append(Example(f"{node} unchanged", True, URIRef(copy.value), None, unchanged))
        for predicate, entry in changes.items():
            path = _term(predicate)
            for conforms, text in _verdicts(entry):
                copy = NamedNode(f"urn:copy:{len(examples)}")
                values = turtle(f"{copy} {predicate} {text} .") if text else []
                triples = (*_copy(original, copy, path), *values)
                name = f"{node} {predicate} {text or 'removed'}"
                focus = URIRef(copy.value)
                examples.append(Example(name, conforms, focus, URIRef(path.value), triples))
    return examples


EXAMPLES = _load_examples()


@cache
def _report(engine: str) -> set[Fault]:
    """Each example has a focus node of its own, so one run serves them all."""
    data = [*sample_triples(), *(triple for example in EXAMPLES for triple in example.triples)]
    targets = [f"<{e.shape}> sh:targetNode {e.focus.n3()} ." for e in EXAMPLES if e.shape]
    return ENGINES[engine](data, "\n".join(targets))


def _faults(engine: str, example: Example) -> set[Fault]:
    faults = {fault for fault in _report(engine) if fault.focus == example.focus}
    if example.shape is None:
        return faults
    return {fault for fault in faults if fault.message == _message(example.shape)}


def _message(shape: Node) -> str:
    return str(SHAPES.value(shape, SH.message))


def _all_shapes() -> set[Node]:
    lists = [*SHAPES.objects(None, SH["or"]), *SHAPES.objects(None, SH.xone)]
    return {
        *SHAPES.subjects(RDF.type),
        *(member for head in lists for member in SHAPES.items(head)),
        *SHAPES.objects(None, SH.property | SH.node | SH.qualifiedValueShape),
    }


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_both_engines_give_the_expected_verdict(example):
    faults = _faults("shacl", example)
    # Not by component: the engines differ on how many of a shape's bounds NaN breaks.
    reference = _faults("pyshacl", example)
    assert {(f.path, f.message) for f in faults} == {(f.path, f.message) for f in reference}
    if example.conforms:
        assert not faults
    else:
        # The fault lies with the changed property, or with the node as a whole.
        assert any(example.shape or fault.path in (example.path, None) for fault in faults)


def test_every_constraint_has_a_violating_example():
    """That gives it a conforming one too: the same node unchanged, or a good value."""
    violated = {
        (fault.message, fault.component.fragment.removesuffix("ConstraintComponent").lower())
        for example in EXAMPLES
        for fault in _faults("shacl", example)
    }
    constraints = {
        (_message(shape), parameter.fragment.lower())
        for shape in _all_shapes()
        for parameter in SHAPES.predicates(shape)
        if parameter not in NOT_CONSTRAINTS
    }
    assert constraints - violated == set()


def test_shapes_without_a_target_have_examples_of_both_kinds():
    named = set(SHAPES.subjects(RDF.type))
    untargeted = {shape for shape in named if not TARGETS & set(SHAPES.predicates(shape))}
    for conforms in (True, False):
        assert {e.shape for e in EXAMPLES if e.shape and e.conforms == conforms} == untargeted


def test_every_shape_has_a_message_of_its_own():
    assert [s for s in _all_shapes() if len(list(SHAPES.objects(s, SH.message))) != 1] == []
    assert [text for text, n in Counter(map(_message, _all_shapes())).items() if n > 1] == []


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "triples",
    [stored_triples, sample_triples, lambda: (*sample_triples(), *ontology())],
    ids=["stored", "with views and experience", "with the ontology"],
)
def test_the_sample_conforms(engine, triples):
    assert ENGINES[engine](triples()) == set()


def test_shapes_are_open_and_within_shacl_core():
    assert not {SH.closed, SH.sparql, SH.target, SH.rule} & set(SHAPES.predicates())


def test_shapes_are_well_formed():
    shapes_for_shapes = Path(pyshacl.__file__).with_name("assets") / "shacl-shacl.ttl"
    report = shacl.Shapes.from_file(str(shapes_for_shapes)).validate_turtle(
        shipped_turtle("shapes")
    )
    assert report.conforms, report.turtle


@pytest.mark.parametrize("path", shipped_files("shapes", ".ttl"), ids=lambda path: path.name)
def test_each_file_parses_alone(path):
    assert (None, RDF.type, SH.NodeShape) in Graph().parse(path)
