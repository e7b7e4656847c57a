"""A domain's statements as a small, self-contained OWL 2 DL ontology."""

import re
from collections.abc import Iterable
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from nkdna_kg.exchange.files import replacing
from nkdna_kg.exchange.owl import terms
from nkdna_kg.exchange.owl.conditions_out import ReviewWriter, declare_class
from nkdna_kg.exchange.owl.examples import examples
from nkdna_kg.exchange.owl.labels import Labels
from nkdna_kg.exchange.owl.normal_form import normal
from nkdna_kg.exchange.owl.swrl_out import write_swrl
from nkdna_kg.exchange.owl.terms import ANNOTATIONS, CASE, NOTE, Classed, Names
from nkdna_kg.exchange.rules_file import evidence_text
from nkdna_kg.extract.merging import key_of
from nkdna_kg.model.conditions import Comparison
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.escaping import NOT_IN_XML, with_returns_kept
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.rules import DEFAULT_ID, Rule
from nkdna_kg.model.variables import CategoryVariable, type_of, variable_text
from nkdna_kg.rdf.literals import VALUE
from nkdna_kg.rdf.rdf_xml import mended, unabridged
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.triples import Sink
from nkdna_kg.rdf.vocabulary import LABEL, POSITION, PREFIXES, TYPE, term
from nkdna_kg.store.rule_versions import rules_version

_ADVICE = (
    "Each rule is a class: open the tab 'Entities', and expand owl:Thing and 'Extracted rules'. "
    "Edit a rule's 'Equivalent To', its conclusion or its position, save, and run "
    "`nkdna import FILE --dry-run`. Expert rules are tried first, and the first match decides."
)
_DEFAULT_ADVICE = "The default, for cases that match no other rule. Only its conclusion can change."
_CATEGORIES_SHOWN = 200
_LAST_NAME = re.compile(r"[^\W\d][\w.-]*$")


def review_triples(
    knowledge: Knowledge, axioms_version: str | None = None, *, swrl: bool = False
) -> list[Triple]:
    sink, names = Sink(knowledge.name, knowledge.outcome.name), Names(knowledge.name)
    _header(sink, names, knowledge, axioms_version)
    labels = Labels(knowledge, names)
    _statements(sink, names, knowledge, labels, swrl)
    _examples(sink, names, knowledge)
    shown: dict[object, Literal] = {node: Literal(label) for node, label in labels.of.items()}
    return [
        Triple(t.subject, LABEL, shown[t.subject])
        if t.predicate == LABEL and t.subject in shown
        else t
        for t in sink.triples
    ]


def statement_triples(knowledge: Knowledge, names: Names) -> list[Triple]:
    """What a file exported under `names` held, but for its header, examples and `Labels`."""
    sink = Sink(names.domain, knowledge.outcome.name)
    _statements(sink, names, knowledge, Labels(knowledge, names), False)
    return sink.triples


def _statements(sink: Sink, names: Names, knowledge: Knowledge, labels: Labels, swrl: bool) -> None:
    _vocabulary(sink, names)
    _variables(sink, names, knowledge)
    for label, node in names.outcomes(knowledge).items():
        declare_class(sink, node, label, names.local("Outcomes"))
    for node, label in labels.of.items():
        sink.add(node, terms.IDENTIFIER, Literal(labels.names[label]))
    for concept in knowledge.concepts:
        node = _statement(sink, names, labels, concept, "Concepts")
        if concept.confidence is not None:
            sink.add(node, terms.CONFIDENCE, VALUE.write(concept.confidence))
    for constraint in knowledge.constraints:
        node = _statement(sink, names, labels, constraint, "Constraints")
        sink.add(node, terms.FORBIDS, Literal(constraint.forbids))
    for place, rule in enumerate(knowledge.rules):
        folder = "ExpertRules" if place < len(knowledge.expert_rules) else "ExtractedRules"
        node = _statement(sink, names, labels, rule, folder, knowledge if swrl else None)
        if rule.id != DEFAULT_ID:
            sink.add(node, POSITION, Literal(place + 1))
        if rule.confidence is not None:
            sink.add(node, terms.CONFIDENCE, VALUE.write(rule.confidence))
        if rule.evidence:
            sink.add(node, NOTE, Literal(evidence_text(rule.evidence)))


def write_rdf_xml(triples: Iterable[Triple], path: Path) -> None:
    by_subject: dict[object, dict[Triple, None]] = {}
    for triple in triples:
        by_subject.setdefault(triple.subject, {})[triple] = None
        if isinstance(triple.object, Literal) and NOT_IN_XML.search(text := triple.object.value):
            raise InputError(
                f"{text[:80]!r} has a control character, which an OWL file cannot hold"
            )
    # What people look for comes before the anonymous parts of expressions.
    subjects = sorted(by_subject, key=lambda subject: isinstance(subject, BlankNode))
    ordered = (unabridged(triple) for subject in subjects for triple in by_subject[subject])
    prefixes = {name: PREFIXES[name] for name in ("nk", "rdf", "rdfs", "owl", "xsd", "skos")}
    prefixes |= {"swrl": terms.SWRL, "swrlb": terms.SWRLB, "dcterms": "http://purl.org/dc/terms/"}
    prefixes |= _prefixes(by_subject.values(), set(prefixes.values()))
    document = serialize(ordered, format=RdfFormat.RDF_XML, prefixes=prefixes) or b""
    with replacing(path) as partial:
        partial.write_bytes(with_returns_kept(mended(document)) + b"\n")


def _prefixes(subjects: Iterable[Iterable[Triple]], known: set[str]) -> dict[str, str]:
    """One for each property's namespace, or the editor would take one for its default."""
    spaces = set()
    for iri in {triple.predicate.value for triples in subjects for triple in triples}:
        if not (name := _LAST_NAME.search(iri)):
            raise InputError(f"RDF/XML cannot hold the property <{iri}>, which ends in no name")
        spaces.add(iri[: name.start()])
    return {f"p{number}": space for number, space in enumerate(sorted(spaces - known), 1)}


def _header(sink: Sink, names: Names, knowledge: Knowledge, axioms_version: str | None) -> None:
    header = names.ontology
    sink.add(header, TYPE, terms.ONTOLOGY)
    sink.add(header, terms.REVIEW_OF, Literal(knowledge.name))
    sink.add(header, terms.RULES_VERSION, Literal(rules_version(knowledge)))
    if axioms_version:
        sink.add(header, terms.AXIOMS_VERSION, Literal(axioms_version))
    sink.add(header, NOTE, Literal(_ADVICE))


def _vocabulary(sink: Sink, names: Names) -> None:
    for annotation in ANNOTATIONS:
        sink.add(annotation, TYPE, term("owl:AnnotationProperty"))
    sink.triples += [t for t in ontology() if t.subject in ANNOTATIONS and t.predicate == LABEL]
    declare_class(sink, CASE, "Case", None)
    for folder, label in terms.FOLDERS.items():
        # Not under Case: Protégé lists there every class that is defined as `Case and ...`.
        declare_class(sink, names.local(folder), label, None)


def _variables(sink: Sink, names: Names, knowledge: Knowledge) -> None:
    def declare(name: str, kind: str) -> NamedNode:
        node = names.variable(name)
        sink.add(node, TYPE, term("owl:DatatypeProperty"))
        # Several rules may match a case, and each may give it an outcome.
        if name != knowledge.outcome.name:
            sink.add(node, TYPE, term("owl:FunctionalProperty"))
        sink.add(node, LABEL, Literal(name))
        sink.add(node, term("rdfs:range"), term(terms.DATATYPES[kind]))
        return node

    for variable in (*knowledge.inputs, knowledge.outcome):
        text = variable_text(variable)
        if isinstance(variable, CategoryVariable) and len(variable.categories) <= _CATEGORIES_SHOWN:
            text = f"one of {', '.join(map(repr, variable.categories))}"
        sink.add(declare(variable.name, type_of(variable)), NOTE, Literal(text))
    for function in knowledge.functions:
        sink.add(declare(function.name, "number"), terms.TEXT, Literal(statement_text(function)))


def _statement(
    sink: Sink,
    names: Names,
    labels: Labels,
    line: Classed,
    folder: str,
    as_swrl_of: Knowledge | None = None,
) -> NamedNode:
    name, condition = key_of(line), normal(line.condition)
    node = names.of(type(line), name)
    declare_class(sink, node, name, names.local(folder))
    sink.add(node, terms.IDENTIFIER, Literal(name))
    writer = ReviewWriter(sink, node, labels.of.get(node, name))
    if isinstance(line, Rule) and name == DEFAULT_ID:
        # Were it equivalent to Case, Protégé would show, and delete, all rules as its descendants.
        sink.add(node, NOTE, Literal(_DEFAULT_ADVICE))
    elif as_swrl_of and isinstance(line, Rule):
        write_swrl(sink, writer, as_swrl_of, line)
        return node
    else:
        writer.define(node, condition)
    if isinstance(line, Rule):
        sink.add(node, terms.CONCLUSION, VALUE.write(line.conclusion))
    return node


def _examples(sink: Sink, names: Names, knowledge: Knowledge) -> None:
    for number, example in enumerate(examples(knowledge), 1):
        node = names.local(f"example/example_{number}")
        sink.add(node, TYPE, term("owl:NamedIndividual"))
        sink.add(node, TYPE, CASE)
        sink.add(node, LABEL, Literal(f"example {number}"))
        matched = ", ".join(example.rules) or "no rule"
        sink.add(node, NOTE, Literal(f"An invented case. When exported, it matched {matched}."))
        for name, value in example.values.items():
            if value is None:
                # OWL's world is open, so a value is missing only where that is said.
                sink.add(
                    node, TYPE, ReviewWriter(sink, node, "").expression(Comparison(name, "missing"))
                )
            else:
                sink.add(node, names.variable(name), VALUE.write(value))
