"""Which classes of an edited file are statements, and which exported statement each one is."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyoxigraph import Literal, NamedNode

from nkdna_kg.exchange.owl import terms
from nkdna_kg.exchange.owl.axioms import Document, local_name
from nkdna_kg.exchange.owl.terms import EQUIVALENT, IDENTIFIER, SUBCLASS, Classed, Names
from nkdna_kg.extract.merging import key_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Concept, Constraint, Rule
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import LABEL, POSITION

_MARKS = (EQUIVALENT, terms.CONCLUSION, terms.FORBIDS, POSITION, IDENTIFIER, SUBCLASS)


@dataclass
class Identity:
    """`name` is the statement's in the file, and empty for a SWRL rule without a label."""

    kind: type
    name: str
    original: Classed | None = None

    @property
    def key(self) -> str:
        return key_of(self.original) if self.original else self.name


def identities(
    document: Document, names: Names, base: Knowledge, defined: set[Term]
) -> dict[Term, Identity]:
    """By IRI, then by identifier, then by label. `defined` has the heads of SWRL rules."""
    absent = {names.of(type(line), key_of(line)): line for line in terms.classed(base)}
    outcomes: set[Term] = set(names.outcomes(base).values())
    marked = {node for mark in _MARKS for node in document.subjects_with(mark)} | defined
    classes = sorted((node for node in marked if isinstance(node, NamedNode)), key=str)
    found: dict[Term, Identity] = {}
    for named in classes:
        if line := absent.pop(named, None):
            found[named] = Identity(type(line), "", line)
        elif kind := _kind(document, names, named, outcomes, defined):
            found[named] = Identity(kind, "")
    for clue in (IDENTIFIER, LABEL):
        for node, identity in found.items():
            for text in _texts(document, node, clue):
                identity.original = identity.original or absent.pop(
                    names.of(identity.kind, text), None
                )
    taken = {(i.kind, key_of(i.original)) for i in found.values() if i.original}
    for node, identity in found.items():
        identity.name = _name(document, node, identity, taken)
    return found


def _kind(
    document: Document, names: Names, node: NamedNode, outcomes: set[Term], defined: set[Term]
) -> type | None:
    parents = set(document.peek(node, SUBCLASS))
    if document.peek(node, terms.FORBIDS) or names.local("Constraints") in parents:
        return Constraint
    has_condition = (
        node in defined
        or any(not isinstance(parent, NamedNode) for parent in parents)
        or document.peek(node, EQUIVALENT)
    )
    if (
        document.peek(node, terms.CONCLUSION)
        or document.peek(node, POSITION)
        or parents & {names.local("ExpertRules"), names.local("ExtractedRules")}
        or (has_condition and parents & outcomes)
    ):
        return Rule
    return Concept if names.local("Concepts") in parents else None


def _name(document: Document, node: Term, identity: Identity, taken: set[tuple[type, str]]) -> str:
    labels = list(_texts(document, node, LABEL))
    if identity.original is None:
        # A copy of a class may still carry the label of its source.
        local = [local_name(node)] if isinstance(node, NamedNode) else []
        free = (name for name in (*labels, *local) if (identity.kind, name) not in taken)
        return next(free, document.name(node))
    old = key_of(identity.original)
    if labels and old not in labels:
        return labels[0]
    identifiers = list(_texts(document, node, IDENTIFIER))
    return identifiers[0] if identifiers and old not in identifiers else old


def _texts(document: Document, node: Term, predicate: NamedNode) -> Iterator[str]:
    values = document.labels(node) if predicate == LABEL else document.peek(node, predicate)
    return (value.value for value in values if isinstance(value, Literal) and value.value.strip())
