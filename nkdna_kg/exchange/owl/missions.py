"""A mission for an OWL editor: its subtasks and links are individuals, in the stored terms."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from pyoxigraph import Literal, NamedNode, Triple

from nkdna_kg.exchange.owl.axioms import Document, is_declaration
from nkdna_kg.exchange.owl.terms import NOTE, ONTOLOGY
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.missions import Link, Mission, Subtask
from nkdna_kg.rdf.fields import Kind, One
from nkdna_kg.rdf.kinds import Flag
from nkdna_kg.rdf.literals import NUMBER, TEXT
from nkdna_kg.rdf.missions import LINK, MARK, MISSION, SUBTASK
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.triples import Sink, Term
from nkdna_kg.rdf.vocabulary import LABEL, POSITION, TYPE, name_of, part_iri, segment, term

MISSIONS = "https://w3id.org/nkdna/missions/"

_ADVICE = (
    "Subtasks and links are individuals. Edit their property assertions, or add your own, save, "
    "and run `nkdna import FILE --dry-run`. A condition is text in the rule language."
)
_KINDS = (MISSION, SUBTASK, LINK)
# A file holds one mission, so these would only be something to forget.
_OWNING = (term("nk:subtask"), term("nk:missionLink"))
_PROPERTIES = {
    term(name): kind
    for kind in _KINDS
    for field in kind.fields.values()
    if (name := getattr(field, "predicate", None)) and term(name) not in _OWNING
}


def mission_triples(domain: str, mission: Mission, advice: str) -> list[Triple]:
    """`advice` says what the mission can name."""
    sink, header = Sink(domain, ""), NamedNode(MISSIONS + segment(domain))
    node = part_iri(domain, "mission", mission.name)
    MISSION.write(sink, node, mission)
    for place, link in enumerate(mission.links, 1):
        label = Literal(f"link {place} from {link.source} to {link.target}")
        sink.add(NamedNode(f"{node.value}/link/{place}"), LABEL, label)
    individuals = dict.fromkeys(triple.subject for triple in sink.triples)
    terms = {*_PROPERTIES, POSITION, NOTE, *(kind.owl_class for kind in (*_KINDS, MARK))}
    return [
        Triple(header, TYPE, ONTOLOGY),
        Triple(header, NOTE, Literal(f"{_ADVICE} {advice}")),
        *(Triple(each, TYPE, term("owl:NamedIndividual")) for each in individuals),
        *(triple for triple in sink.triples if triple.predicate not in _OWNING),
        Triple(term("skos:definition"), TYPE, term("owl:AnnotationProperty")),
        *(triple for triple in ontology() if triple.subject in terms and _describes(triple)),
    ]


def _describes(triple: Triple) -> bool:
    return is_declaration(triple) or triple.predicate in (LABEL, term("skos:definition"))


def holds_a_mission(document: Document) -> bool:
    """A whole domain's missions come with the domain."""
    domains = document.subjects_with(TYPE, term("nk:Domain"))
    return not domains and any(document.subjects_with(TYPE, k.owl_class) for k in _KINDS)


def domain_of(document: Document) -> str | None:
    headers = (node.value for node in document.subjects_with(TYPE, ONTOLOGY))
    return next((name_of(iri) for iri in headers if iri.startswith(MISSIONS)), None)


def read_mission(document: Document) -> Mission:
    if len(found := _individuals(document, MISSION)) != 1:
        raise InputError(f"it needs one individual of the class 'mission', and has {len(found)}")
    subtasks = tuple(_each(document, SUBTASK, lambda node: Subtask(document.name(node))))
    links = tuple(_each(document, LINK, lambda node: Link(*_ends(document, node))))

    def mission(node: Term) -> Mission:
        lines = map(TEXT.read, document.peek(node, term("nk:defines")))
        start = _linked(document, node, "nk:startsWith")
        return Mission(document.name(node), start, subtasks, links, frozenset(lines))

    result: Mission = next(_each(document, MISSION, mission))
    return result


def _individuals(document: Document, kind: Kind) -> list[Term]:
    """In their positions' order, and then by name. Its properties show what an untyped one is."""
    nodes: set[Term] = set(document.subjects_with(TYPE, kind.owl_class))
    for predicate in (each for each, owner in _PROPERTIES.items() if owner is kind):
        for node in document.subjects_with(predicate):
            if any(document.has(node, TYPE, k.owl_class) for k in (*_KINDS, MARK) if k is not kind):
                raise InputError(
                    f"{document.name(node)} has a {document.name(predicate)!r}, which is for a "
                    f"{document.name(kind.owl_class)}"
                )
            nodes.add(node)

    def place(node: Term) -> tuple[float, str]:
        with located(document.name(node)):
            position = document.one(node, POSITION)
            return math.inf if position is None else NUMBER.read(position), document.name(node)

    return sorted(nodes, key=place)


def _each(document: Document, kind: Kind, begun: Callable[[Term], Any]) -> Iterator[Any]:
    """`begun` gives the value of a node without its literal fields."""
    for node in _individuals(document, kind):
        with located(document.name(node)):
            value = begun(node)
            for name, field in kind.fields.items():
                if isinstance(field, One):
                    value = replace(value, **{name: _literal(document, node, field)})
        yield value


def _literal(document: Document, node: Term, field: One) -> Any:
    predicate = term(field.predicate)
    with located(repr(document.name(predicate))):
        if (given := document.one(node, predicate)) is None:
            return False if isinstance(field, Flag) else None
        return field.type.read(given)


def _ends(document: Document, link: Term) -> tuple[str, str]:
    return _linked(document, link, "nk:linkFrom"), _linked(document, link, "nk:linkTo")


def _linked(document: Document, node: Term, predicate: str) -> str:
    if len(ends := document.peek(node, term(predicate))) != 1:
        raise InputError(f"it needs one {document.name(term(predicate))!r}, and has {len(ends)}")
    return ends[0].value if isinstance(ends[0], Literal) else document.name(ends[0])
