"""Where the codec puts triples, and where it takes them from."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeAlias

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from nkdna_kg.model.errors import ValidationError
from nkdna_kg.rdf.vocabulary import LABEL, shortened, term

Node: TypeAlias = NamedNode | BlankNode
Term: TypeAlias = NamedNode | BlankNode | Literal | Triple


class Sink:
    """Collects one domain's triples. Blank nodes are numbered, so equal values give equal text."""

    def __init__(self, domain: str, outcome: str, *, apart: bool = False) -> None:
        self.apart = apart
        self.domain = domain
        self.outcome = outcome
        self.triples: list[Triple] = []
        self._blank_prefix = "d" + hashlib.sha256(domain.encode()).hexdigest()[:12]
        self._blanks = 0

    def add(self, subject: Node, predicate: NamedNode, value: Term) -> None:
        self.triples.append(Triple(subject, predicate, value))

    def blank(self, *pairs: tuple[str, Term]) -> BlankNode:
        self._blanks += 1
        node = BlankNode(f"{self._blank_prefix}n{self._blanks}")
        for predicate, value in pairs:
            self.add(node, term(predicate), value)
        return node

    def collection(self, members: Iterable[Term]) -> Node:
        rest: Node = term("rdf:nil")
        for member in reversed(list(members)):
            rest = self.blank(("rdf:first", member), ("rdf:rest", rest))
        return rest


class Source:
    """Triples by subject. Reading takes them out, so what is left was not understood.

    `objects` gives the large tensors that are kept apart, by their hashes.
    """

    def __init__(
        self, triples: Iterable[Triple | Quad] = (), objects: Callable[[str], bytes] | None = None
    ) -> None:
        self.objects = objects
        # The innermost dictionary is an ordered set.
        self._subjects: dict[Any, dict[NamedNode, dict[Term, None]]] = {}
        self._predicates: dict[NamedNode, NamedNode] = {}
        self._labels: dict[Term, str] = {}
        self.extend(triples)

    def extend(self, triples: Iterable[Triple | Quad]) -> None:
        # Every access to a term copies it, so one copy of each predicate is kept.
        shared = self._predicates.setdefault
        label = shared(LABEL, LABEL)
        for subject, run in groupby(triples, attrgetter("subject")):
            about = self._subjects.setdefault(subject, {})
            for triple in run:
                predicate, value = triple.predicate, triple.object
                predicate = shared(predicate, predicate)
                about.setdefault(predicate, {})[value] = None
                if predicate is label and isinstance(value, Literal) and not value.language:
                    self._labels[subject] = value.value

    def subjects_with(self, predicate: NamedNode, value: Term | None = None) -> list[Node]:
        return [
            subject
            for subject, about in self._subjects.items()
            if about.get(predicate) and (value is None or value in about[predicate])
        ]

    def predicates(self, subject: Term) -> list[NamedNode]:
        return list(self._subjects.get(subject, ()))

    def label(self, node: Term) -> str:
        """The name of the part that a link points to."""
        if node not in self._labels:
            raise ValidationError(f"{node} is referred to, but is not a named part of the domain")
        return self._labels[node]

    def peek(self, subject: Term, predicate: NamedNode) -> list[Term]:
        return list(self._subjects.get(subject, {}).get(predicate, ()))

    def take_all(self, subject: Term, predicate: NamedNode) -> list[Term]:
        return list(self._subjects.get(subject, {}).pop(predicate, ()))

    def take_optional(self, subject: Term, predicate: NamedNode) -> Term | None:
        values = self.take_all(subject, predicate)
        if len(values) > 1:
            raise ValidationError(f"{subject} has {len(values)} values of {_short(predicate)}")
        return values[0] if values else None

    def take(self, subject: Term, predicate: NamedNode) -> Term:
        value = self.take_optional(subject, predicate)
        if value is None:
            raise ValidationError(f"{subject} lacks {_short(predicate)}")
        return value

    def discard(self, subject: Term, predicate: NamedNode, value: Term) -> bool:
        """Take one triple out, and say whether it was there."""
        values = self._subjects.get(subject, {}).get(predicate, {})
        present = value in values
        values.pop(value, None)
        return present

    def take_collection(self, head: Term) -> list[Term]:
        members = []
        while head != term("rdf:nil"):
            self.discard(head, term("rdf:type"), term("rdf:List"))
            members.append(self.take(head, term("rdf:first")))
            head = self.take(head, term("rdf:rest"))
        return members

    def has(self, subject: Term, predicate: NamedNode, value: Term) -> bool:
        return value in self._subjects.get(subject, {}).get(predicate, ())

    def remaining(self, but: Container[Term] = ()) -> Iterator[Triple]:
        """The triples that have not been taken, `but` for those of some subjects."""
        for subject, about in self._subjects.items():
            for predicate, values in () if subject in but else about.items():
                for value in values:
                    yield Triple(subject, predicate, value)


def _short(predicate: NamedNode) -> str:
    return shortened(str(predicate))
