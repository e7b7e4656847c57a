"""Conditions as classes that a reasoner can decide, AT LEAST included."""

import itertools
import math

from pyoxigraph import Literal, NamedNode

from nkdna_kg.exchange.owl.terms import (
    AT_LEAST,
    CLASS,
    EQUIVALENT,
    MEMBER,
    NOTE,
    SUBCLASS,
    Names,
)
from nkdna_kg.model.conditions import AtLeast, Condition
from nkdna_kg.model.printing import condition_text
from nkdna_kg.rdf.class_expressions import ClassWriter
from nkdna_kg.rdf.triples import Node, Sink
from nkdna_kg.rdf.vocabulary import LABEL, TYPE
from nkdna_kg.store.objects import digest

# Beyond this many combinations, a threshold is defined by counting through its members.
_COMBINATIONS = 20


def declare_class(sink: Sink, node: NamedNode, label: str, parent: NamedNode | None) -> None:
    sink.add(node, TYPE, CLASS)
    sink.add(node, LABEL, Literal(label))
    if parent:
        sink.add(node, SUBCLASS, parent)


class ReviewWriter(ClassWriter):
    """Writes one statement's condition. The classes that it needs are labelled after `name`."""

    def __init__(self, sink: Sink, owner: NamedNode, name: str) -> None:
        super().__init__(sink, owner)
        self._name = name
        self._names = Names(sink.domain)
        self._written: set[NamedNode] = set()

    def part(self, condition: Condition) -> NamedNode:
        """A named class for a part of the condition."""
        node, label = self._new("part", condition)
        if label:
            self.define(node, condition)
        return node

    def _new(self, kind: str, condition: Condition) -> tuple[NamedNode, str | None]:
        key = digest(f"{self._owner} {condition_text(condition)}".encode())[:12]
        node = self._names.local(f"part/{kind}_{key}")
        if node in self._written:
            return node, None
        self._written.add(node)
        label = f"{self._name} {kind} {len(self._written)}"
        self._declare(node, label)
        return node, label

    def _declare(self, node: NamedNode, label: str) -> None:
        declare_class(self._sink, node, label, self._names.local("Parts"))

    def _property(self, variable: str) -> NamedNode:
        return self._names.variable(variable)

    def _threshold(self, condition: AtLeast) -> Node:
        sink = self._sink
        node, label = self._new("threshold", condition)
        if label is None:
            return node
        members = []
        for number, part in enumerate(condition.parts, 1):
            members.append(member := NamedNode(f"{node.value}_member_{number}"))
            self._declare(member, f"{label} member {number}")
            self.define(member, part)
            sink.add(node, MEMBER, member)
        sink.add(node, AT_LEAST, Literal(condition.count))
        advice = "Edit 'at least' or the members. Each export works out the definition from them."
        sink.add(node, NOTE, Literal(advice))
        if math.comb(len(members), condition.count) <= _COMBINATIONS:
            groups = itertools.combinations(members, condition.count)
            whole = self._joined("unionOf", [self._joined("intersectionOf", [*g]) for g in groups])
        else:
            whole = self._counted(node, label, members, condition.count)
        sink.add(node, EQUIVALENT, whole)
        return node

    def _counted(self, node: NamedNode, label: str, members: list[NamedNode], count: int) -> Node:
        """k of the first n hold if k of the first n - 1 do, or k - 1 of them and the nth."""
        enough: dict[int, Node] = {}
        for seen, member in enumerate(members, 1):
            before, enough = enough, {}
            for k in range(max(1, count - len(members) + seen), min(seen, count) + 1):
                with_it: list[Node] = [member, before[k - 1]] if k > 1 else [member]
                ways = [self._joined("intersectionOf", with_it)]
                ways += [before[k]] if k in before else []
                enough[k] = self._joined("unionOf", ways)
                if 1 < seen < len(members):
                    step = NamedNode(f"{node.value}_count_{k}_of_{seen}")
                    self._declare(step, f"{label}, {k} of the first {seen}")
                    self._sink.add(step, EQUIVALENT, enough[k])
                    enough[k] = step
        return enough[count]

    def _joined(self, connective: str, parts: list[Node]) -> Node:
        # OWL 2 DL wants two operands at least.
        return parts[0] if len(parts) == 1 else self.combined(f"owl:{connective}", parts)
