"""The stored form of a domain's card, in Dublin Core and PROV-O."""

import re
from typing import Any

from pyoxigraph import Literal, NamedNode

from nkdna_kg.model.cards import Card, StatedScore
from nkdna_kg.rdf.fields import Inline, Kind, Many, Name, One, Part
from nkdna_kg.rdf.literals import NUMBER, TEXT
from nkdna_kg.rdf.triples import Sink, Source, Term
from nkdna_kg.rdf.vocabulary import term


def node_for(text: str) -> NamedNode | Literal:
    """A node where the text is an address."""
    try:
        return NamedNode(text) if re.match("(?i)https?://|urn:", text) else Literal(text)
    except ValueError:
        return Literal(text)


def _text(node: Term) -> str:
    return node.value if isinstance(node, NamedNode) else str(TEXT.read(node))


class _Reference(One):
    def write(self, sink: Sink, subject: NamedNode, value: str | None) -> None:
        if value is not None:
            sink.add(subject, term(self.predicate), node_for(value))

    def read(self, source: Source, subject: Term) -> str | None:
        node = source.take_optional(subject, term(self.predicate))
        return None if node is None else _text(node)


class _References(Many):
    def write(self, sink: Sink, subject: NamedNode, value: frozenset[str]) -> None:
        for text in sorted(value):
            sink.add(subject, term(self.predicate), node_for(text))

    def read(self, source: Source, subject: Term) -> frozenset[str]:
        return frozenset(map(_text, source.take_all(subject, term(self.predicate))))


class _Links(_References):
    def write(self, sink: Sink, subject: NamedNode, value: frozenset[str]) -> None:
        for iri in sorted(value):
            sink.add(subject, term(self.predicate), NamedNode(iri))


class _Unordered(Part):
    def write(self, sink: Sink, subject: NamedNode, value: Any) -> None:
        for each in sorted(value, key=repr):
            super().write(sink, subject, each)

    def read(self, source: Source, subject: Term) -> Any:
        nodes = source.take_all(subject, term(self.predicate))
        return frozenset(self._read_node(source, node) for node in nodes)


_STATED = Kind("nk:StatedScore", StatedScore, name=Name(), value=One("nk:statedValue", NUMBER))
CARD = Inline(
    Card,
    description=One("dcterms:description", optional=True),
    licence=_Reference("dcterms:license"),
    creators=_References("dcterms:creator"),
    sources=_References("dcterms:source"),
    derived_from=_Links("prov:wasDerivedFrom"),
    scores=_Unordered("nk:statedScore", "/stated-score", (_STATED,), "name"),
)
