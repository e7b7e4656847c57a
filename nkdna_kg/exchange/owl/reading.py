"""The statements of an edited review file. Reading takes them out, and leaves the experts' own."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from nkdna_kg.exchange.owl import terms
from nkdna_kg.exchange.owl.axioms import Document
from nkdna_kg.exchange.owl.conditions_in import value_of
from nkdna_kg.exchange.owl.definitions import Definitions
from nkdna_kg.exchange.owl.labels import Labels
from nkdna_kg.exchange.owl.normal_form import normal, spelled_like
from nkdna_kg.exchange.owl.ordering import Placed, in_order
from nkdna_kg.exchange.owl.swrl_in import swrl_text
from nkdna_kg.exchange.owl.terms import CONCLUSION, FORBIDS, KINDS, SUBCLASS, Names
from nkdna_kg.extract.merging import key_of
from nkdna_kg.extract.naming import unused_names
from nkdna_kg.extract.renaming import Renames
from nkdna_kg.model.conditions import ALWAYS, Condition
from nkdna_kg.model.errors import InputError, listed, located
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.parsing import Parser
from nkdna_kg.model.printing import FUNCTION_WORDS, Statement, name_text
from nkdna_kg.model.rules import DEFAULT_ID, Concept, Constraint, Function, Rule
from nkdna_kg.model.variables import NumberVariable, Value, Variable
from nkdna_kg.rdf.literals import NUMBER, TEXT
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import LABEL, POSITION, TYPE, term
from nkdna_kg.store.rule_versions import statements_of

_ANNOTATED: dict[type, tuple[NamedNode, ...]] = {
    Rule: (CONCLUSION, POSITION, terms.CONFIDENCE),
    Concept: (terms.CONFIDENCE,),
    Constraint: (FORBIDS,),
}


class Header(NamedTuple):
    node: Term
    domain: str
    version: str
    axioms_version: str | None


@dataclass(frozen=True)
class Review:
    """`statements` go by their exported names, and `pinned` are extracted rules made expert ones.

    `homes` gives, for each node that a statement was read from, the IRI that it has from now on.
    `extracted` has the rules that stay extracted ones, under their new names.
    """

    statements: list[Statement]
    renames: Renames
    pinned: frozenset[str]
    homes: dict[Term, NamedNode]
    extracted: list[Rule]


def header_of(document: Document) -> Header | None:
    """None for an ontology that is no review file."""
    ontologies = document.subjects_with(TYPE, terms.ONTOLOGY)
    nodes = document.subjects_with(terms.REVIEW_OF) or [
        node for node in ontologies if node.value.startswith(terms.REVIEWS)
    ]
    if not nodes:
        return None
    domains, versions, axioms = (
        [TEXT.read(value) for node in nodes for value in document.peek(node, predicate)]
        for predicate in (terms.REVIEW_OF, terms.RULES_VERSION, terms.AXIOMS_VERSION)
    )
    if len(domains) != 1 or len(versions) != 1:
        raise InputError(
            "the ontology needs one 'review of' and one 'rules version' annotation, as it was "
            "exported with; export the domain again"
        )
    return Header(nodes[0], domains[0], versions[0], axioms[0] if axioms else None)


def read_review(document: Document, names: Names, base: Knowledge, current: Knowledge) -> Review:
    """`base` is the domain as it was exported, with the variables that it has now."""
    document.relabel(Labels(base, names).names)
    return _Reader(document, names, base, current).review()


class _Reader:
    def __init__(
        self, document: Document, names: Names, base: Knowledge, current: Knowledge
    ) -> None:
        self._document, self._names, self._base, self._current = document, names, base, current
        self._outcomes: dict[Term, str] = {n: label for label, n in names.outcomes(base).items()}
        self._functions = self._take_functions()
        variables: dict[Term, Variable] = {names.variable(v.name): v for v in base.inputs}
        for node, function in self._functions.items():
            if function.goal is None:
                variables[node] = NumberVariable(function.name, -math.inf, math.inf)
        self._definitions = Definitions(document, names, base, variables)
        self._identities = self._definitions.identities

    def review(self) -> Review:
        conditions: dict[Term, Condition] = {}
        # Reading a condition can turn one of the expert's classes into a concept.
        while waiting := [node for node in self._identities if node not in conditions]:
            for node in waiting:
                with self._at(node):
                    conditions[node] = self._definitions.of(node)
        lines: dict[Term, terms.Classed] = {}
        for node, condition in conditions.items():
            with self._at(node):
                lines[node] = self._statement(node, condition)
        self._settle_names(lines)
        placed = []
        for node, line in lines.items():
            if isinstance(line, Rule):
                with self._at(node):
                    placed.append(self._placed(node, line))
        return Review(
            [*self._but_rules(lines), *in_order(self._base, placed)],
            {
                (identity.kind, key_of(lines[node])): identity.name
                for node, identity in self._identities.items()
                if identity.name != key_of(lines[node])
            },
            frozenset(each.rule.id for each in placed if each.expert),
            self._take_read(),
            [replace(each.rule, id=each.name) for each in placed if not each.expert],
        )

    @contextmanager
    def _at(self, node: Term) -> Iterator[None]:
        identity = self._identities[node]
        name = identity.name or f"`{swrl_text(self._document, node)}`"
        with located(f"{KINDS[identity.kind]} {name}"):
            yield

    def _take_functions(self) -> dict[Term, Function]:
        document, lines = self._document, {}
        for node in document.subjects_with(terms.TEXT):
            if document.has(node, TYPE, term("owl:DatatypeProperty")):
                with located(f"function {document.name(node)}"):
                    text = " ".join(TEXT.read(document.one(node, terms.TEXT)).splitlines()).strip()
                if text.partition(" ")[0].upper() not in FUNCTION_WORDS.values():
                    text = f"FUNCTION {name_text(document.name(node))} = {text}"
                lines[node] = text
                document.take_all(node, terms.TEXT)
        parser = Parser(replace(self._base, functions=()), lines.values())
        functions: dict[Term, Function] = {}
        for node, text in lines.items():
            with located(f"function {document.name(node)}"):
                function = parser.statement(text)
                if not isinstance(function, Function):
                    raise InputError("its text must be a FUNCTION line")
            functions[node] = function
        return functions

    def _statement(self, node: Term, condition: Condition) -> terms.Classed:
        identity = self._identities[node]
        original = identity.original
        is_default = identity.kind is Rule and identity.key == DEFAULT_ID
        if is_default and not (original and condition == ALWAYS and identity.name == DEFAULT_ID):
            raise InputError("it is the default, of which only the conclusion can change")
        if identity.kind is Rule and identity.name.upper() == DEFAULT_ID and not is_default:
            raise InputError(f"{DEFAULT_ID} is the name of the default; relabel it")
        if condition == ALWAYS and not is_default:
            raise InputError("it has no condition, so every case would meet it")
        condition = spelled_like(condition, original.condition) if original else normal(condition)
        if identity.kind is Concept:
            return Concept(identity.key, condition, self._annotation(node, terms.CONFIDENCE))
        if identity.kind is Constraint:
            forbidden = self._only("forbids", self._document.peek(node, FORBIDS))
            return Constraint(identity.key, str(forbidden), condition)
        parents = [p for p in self._document.peek(node, SUBCLASS) if p in self._outcomes]
        said = [*self._document.peek(node, CONCLUSION), *parents]
        conclusion = self._only("conclusion", [*said, *self._definitions.concluded[node]])
        stated = self._annotation(node, terms.CONFIDENCE)
        return Rule(identity.key, condition, conclusion, confidence=stated)

    def _only(self, what: str, said: list[Term]) -> Value:
        outcome = self._base.outcome
        values = {
            self._outcomes[node] if node in self._outcomes else value_of(outcome, node)
            for node in said
        }
        if not values:
            raise InputError(f"it names no {outcome.name}; give it a '{what}' annotation")
        if len(values) > 1:
            raise InputError(f"it names {listed(sorted(map(str, values)))}, and can have only one")
        return values.pop()

    def _annotation(self, node: Term, predicate: NamedNode) -> float | None:
        holders = [node, *self._definitions.swrl_rules[node]]
        given = {NUMBER.read(x) for each in holders for x in self._document.peek(each, predicate)}
        if len(given) > 1:
            raise InputError(f"it has {len(given)} values of {self._document.name(predicate)!r}")
        return given.pop() if given else None

    def _settle_names(self, lines: dict[Term, terms.Classed]) -> None:
        """Find by content the rules that have lost all other marks, and name those without one."""
        found = {identity.original for identity in self._identities.values()}
        absent = [rule for rule in self._base.rules if rule not in found]
        named = [identity.name for identity in self._identities.values()]
        exported = {(type(line), key_of(line)) for line in terms.classed(self._base)}
        known = (*self._base.rules, *self._current.rules)
        fresh = unused_names("E", [*named, *(rule.id for rule in known)])
        for node, line in lines.items():
            identity = self._identities[node]
            if identity.original or not isinstance(line, Rule):
                continue
            same = [rule for rule in known if _say_the_same(rule, line)]
            if original := next((rule for rule in same if rule in absent), None):
                absent.remove(original)
                identity.original, identity.name = original, identity.name or original.id
                lines[node] = replace(line, id=original.id, condition=original.condition)
                continue
            here = (r.id for r in same if r in self._current.expert_rules and r.id not in named)
            identity.name = identity.name or next(here, None) or next(fresh)
            named.append(identity.name)
            # Another rule may be giving up this name.
            displaced = (Rule, identity.name) in exported
            lines[node] = replace(line, id=f"{identity.name} (new)" if displaced else identity.name)
        for names in (
            [(i.kind, i.name) for i in self._identities.values()],
            [(type(line), key_of(line)) for line in lines.values()],
        ):
            for (kind, name), count in Counter(names).items():
                if count > 1:
                    raise InputError(f"{count} {KINDS[kind]}s are named {name}; relabel one")

    def _placed(self, node: Term, rule: Rule) -> Placed:
        identity, position = self._identities[node], self._annotation(node, POSITION)
        original = identity.original
        to_experts, to_extracted = (
            self._document.has(node, SUBCLASS, self._names.local(folder))
            for folder in ("ExpertRules", "ExtractedRules")
        )
        if rule.id == DEFAULT_ID and (to_experts or position is not None):
            raise InputError("it is the default, which is always the last extracted rule")
        if original in self._base.expert_rules and to_extracted and not to_experts:
            raise InputError("an expert rule cannot become an extracted one")
        untouched = (
            isinstance(original, Rule)
            and original in self._base.extracted_rules
            and original.says_the_same_as(rule)
            and original.confidence == rule.confidence
        )
        expert = rule.id != DEFAULT_ID and (to_experts or not untouched)
        swrl = bool(self._definitions.swrl_rules[node])
        return Placed(rule, identity.name, position, expert, swrl)

    def _but_rules(self, lines: dict[Term, terms.Classed]) -> list[Statement]:
        """In the exported order, with what the file does not show."""
        exported = statements_of(self._base)
        places = {(type(line), key_of(line)): place for place, line in enumerate(exported)}
        statements: list[Statement] = [*self._functions.values()]
        statements += [line for line in lines.values() if not isinstance(line, Rule)]
        statements += [x for x in exported if not isinstance(x, Function | terms.Classed)]
        return sorted(
            statements, key=lambda x: (places.get((type(x), key_of(x)), len(places)), key_of(x))
        )

    def _take_read(self) -> dict[Term, NamedNode]:
        document, names = self._document, self._names
        homes: dict[Term, NamedNode] = {}
        ours = [terms.CASE, *map(names.local, terms.FOLDERS)]
        for node, identity in self._identities.items():
            for holder in (node, *self._definitions.swrl_rules[node]):
                homes[holder] = names.of(identity.kind, identity.name)
                for predicate in (*_ANNOTATED[identity.kind], terms.IDENTIFIER):
                    document.take_all(holder, predicate)
                for label in document.labels(holder):
                    if label.value in (identity.name, identity.key):
                        document.discard(holder, LABEL, label)
            for parent in [*ours, *(self._outcomes if identity.kind is Rule else ())]:
                document.discard(node, SUBCLASS, parent)
        for node, function in self._functions.items():
            homes[node] = names.variable(function.name)
            document.discard(node, LABEL, Literal(function.name))
        self._definitions.take_read()
        return homes


def _say_the_same(known: Rule, rule: Rule) -> bool:
    return known.conclusion == rule.conclusion and normal(known.condition) == rule.condition
