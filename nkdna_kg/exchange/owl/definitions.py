"""What defines each class of a review file: an equivalent class, SWRL rules, or a threshold."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from pyoxigraph import BlankNode, Literal, NamedNode

from nkdna_kg.exchange.owl.axioms import Document
from nkdna_kg.exchange.owl.conditions_in import ExpressionReader, proper
from nkdna_kg.exchange.owl.identities import Identity, identities
from nkdna_kg.exchange.owl.swrl_in import atoms, swrl_condition, swrl_text
from nkdna_kg.exchange.owl.terms import (
    AT_LEAST,
    EQUIVALENT,
    MEMBER,
    SUBCLASS,
    Names,
    swrl,
)
from nkdna_kg.exchange.owl.writing import statement_triples
from nkdna_kg.model.conditions import ALWAYS, AtLeast, ConceptUse, Condition, any_of
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.rules import DEFAULT_ID, Concept, Rule
from nkdna_kg.model.variables import Variable
from nkdna_kg.rdf.literals import INTEGER
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import TYPE, term

_ENABLED = NamedNode("http://swrl.stanford.edu/ontologies/3.3/swrla.owl#isRuleEnabled")


class Definitions:
    """`identities` has the statements. `concluded` and `swrl_rules` have what SWRL adds to each."""

    def __init__(
        self, document: Document, names: Names, base: Knowledge, variables: Mapping[Term, Variable]
    ) -> None:
        self._document, self._names, self._base = document, names, base
        self._variables = variables
        self._reader = ExpressionReader(document, variables, self._named)
        self._outcomes: set[Term] = set(names.outcomes(base).values())
        self._read: set[Term] = set()
        self._open: set[Term] = set()
        self._written_first: dict[Term, list[Term]] = defaultdict(list)
        for first in document.subjects_with(EQUIVALENT):
            for second in document.peek(first, EQUIVALENT):
                self._written_first[second].append(first)
        self.concluded: dict[Term, list[Term]] = defaultdict(list)
        self.swrl_rules: dict[Term, list[Term]] = defaultdict(list)
        rules = sorted(document.subjects_with(TYPE, swrl("Imp")), key=document.shape)
        heads = {
            a.predicate for r in rules for a in atoms(document, r, "head") if a.kind == "class"
        }
        self.identities = identities(document, names, base, heads)
        for rule in rules:
            with located(f"SWRL rule `{swrl_text(document, rule)}`"):
                self._attach(rule)
        for outcome in self._outcomes:
            for general in document.subjects_with(SUBCLASS, outcome):
                if isinstance(general, BlankNode):
                    raise InputError(
                        f"a general class axiom concludes {document.name(outcome)}, and has no "
                        "name or position; write it as a subclass of 'Expert rules'"
                    )

    def of(self, node: Term) -> Condition:
        """The condition that the file gives a class."""
        if node in self._open:
            raise InputError("it refers to itself")
        self._read.add(node)
        self._open.add(node)
        condition = self._defined(node)
        self._open.remove(node)
        return condition

    def _defined(self, node: Term) -> Condition:
        document = self._document
        if not all(map(_is_false, document.peek(node, term("owl:deprecated")))):
            raise InputError("it is marked as deprecated; delete it, or remove the mark")
        if any(isinstance(parent, BlankNode) for parent in document.peek(node, SUBCLASS)):
            raise InputError(
                "it has a condition under 'SubClass Of', which picks no cases; "
                "make that part of its 'Equivalent To'"
            )
        if document.peek(node, AT_LEAST) or document.peek(node, MEMBER):
            return self._threshold(node)
        equivalents, rules = self._equivalents(node), self.swrl_rules[node]
        if len(equivalents) + bool(rules) > 1:
            raise InputError("it has more than one definition; join them with `and` or `or`")
        if rules:
            return any_of(proper(swrl_condition(document, self._reader, rule)) for rule in rules)
        if not equivalents:
            identity = self.identities.get(node)
            if identity and identity.kind is Rule and identity.key == DEFAULT_ID:
                return ALWAYS
            raise InputError(
                "it has no 'Equivalent To', which also goes when something that it uses is deleted"
            )
        return self._reader.condition(equivalents[0])

    def take_read(self) -> None:
        document = self._document
        for node in self._read:
            for equivalent in self._equivalents(node):
                document.discard(node, EQUIVALENT, equivalent)
                document.discard(equivalent, EQUIVALENT, node)
            for predicate in (AT_LEAST, MEMBER):
                document.take_all(node, predicate)
            for rule in self.swrl_rules[node]:
                document.discard(rule, TYPE, swrl("Imp"))
                for predicate in (swrl("body"), swrl("head"), _ENABLED):
                    document.take_all(rule, predicate)

    def _equivalents(self, node: Term) -> list[Term]:
        """Beside a definition, a named equivalent class is only another name."""
        given = self._document.peek(node, EQUIVALENT)
        # Either of two named classes can be written first.
        anonymous: list[Term] = [each for each in given if isinstance(each, BlankNode)]
        return anonymous or list(dict.fromkeys([*given, *self._written_first[node]]))

    def _attach(self, rule: Term) -> None:
        """A SWRL rule that concludes nothing of the domain's stays the expert's own."""
        document = self._document
        head = atoms(document, rule, "head")
        outcome = self._names.variable(self._base.outcome.name)
        classes = [atom.predicate for atom in head if atom.predicate in self.identities]
        results = [atom.predicate for atom in head if atom.predicate in self._outcomes]
        results += [atom.arguments[-1] for atom in head if atom.predicate == outcome]
        if any(atom.predicate in self._variables for atom in head):
            raise InputError(
                "it sets a variable, which no rule can do; a function computes a value"
            )
        if not classes and not results:
            return
        if len(classes) > 1 or len(classes) + len(results) < len(head):
            raise InputError("its head can hold only one rule or concept, and the outcome")
        if any(map(_is_false, document.peek(rule, _ENABLED))):
            raise InputError("it is switched off; delete it, or switch it on")
        owner = classes[0] if classes else rule
        if not classes:
            self.identities[rule] = Identity(
                Rule, document.name(rule) if document.labels(rule) else ""
            )
        if results and self.identities[owner].kind is not Rule:
            raise InputError(f"it gives an outcome, and {document.name(owner)} is no rule")
        self.swrl_rules[owner].append(rule)
        self.concluded[owner] += results

    def _named(self, node: NamedNode) -> Condition:
        document, identity = self._document, self.identities.get(node)
        name = document.name(node)
        if identity and identity.kind is Concept:
            return ConceptUse(identity.key)
        if node in self._outcomes:
            raise InputError(f"it uses the outcome {name}, which can only be concluded")
        if identity or self._names.is_under("part", node):
            with located(name):
                return self.of(node)
        if not (document.peek(node, EQUIVALENT) or document.peek(node, AT_LEAST)):
            raise InputError(
                f"it uses the class {name}, which has no 'Equivalent To', so no case's values can "
                "say whether it belongs"
            )
        note(f"The class {name} is used in a condition, so it is a concept of the domain.")
        self.identities[node] = Identity(Concept, name)
        return ConceptUse(name)

    def _threshold(self, node: Term) -> AtLeast:
        document, exported = self._document, self._exported
        steps = [
            s
            for s in document.subjects_with(EQUIVALENT)
            if s.value.startswith(f"{getattr(node, 'value', '')}_count_")
        ]
        for each in (node, *steps):
            self._read.add(each)
            known = set(map(exported.shape, exported.peek(each, EQUIVALENT)))
            if not known.issuperset(map(document.shape, document.peek(each, EQUIVALENT))):
                raise InputError(
                    "its 'Equivalent To' is worked out from 'at least' and 'member'; edit those "
                    "annotations, or remove them to define it yourself"
                )
        count = INTEGER.read(document.one(node, AT_LEAST))
        members = document.peek(node, MEMBER)
        if not 1 <= count <= len(members):
            raise InputError(f"it asks for at least {count} of {len(members)} members")
        return AtLeast(count, tuple(proper(self._reader.condition(m)) for m in members))

    @cached_property
    def _exported(self) -> Document:
        return Document(statement_triples(self._base, self._names))


def _is_false(node: Term) -> bool:
    return isinstance(node, Literal) and node.value in ("false", "0")
