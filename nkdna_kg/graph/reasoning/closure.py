"""All that follows from a growing set of triples."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from nkdna_kg.graph.reasoning.facts import SAME, TYPE, Relation, Row, by_class, lines_of
from nkdna_kg.graph.reasoning.owl import equality_rules, owl_rules, steps, supporting_rules
from nkdna_kg.graph.reasoning.rules import Matcher, Matches, Rule, TooMuchError
from nkdna_kg.graph.reasoning.schema import Schema
from nkdna_kg.graph.reasoning.swrl import swrl_rules
from nkdna_kg.graph.reasoning.taxonomy import RESTATING, taxonomy_rules
from nkdna_kg.graph.reasoning.wording import said
from nkdna_kg.model import limits
from nkdna_kg.model.errors import QueryError


class RunawayError(QueryError):
    """Axioms or rules whose conclusions pass a limit."""


class Addition(NamedTuple):
    """The rows of a relation from `start` to `end`, which `rule` concluded; None if told."""

    key: str
    start: int
    end: int
    rule: Rule | None


class Closure:
    """Evaluates semi-naively: a rule is matched again only against rows that it has not seen.

    `not_run` has the reason for each SWRL rule that cannot run.
    """

    def __init__(self) -> None:
        self.relations: dict[str, Relation] = {}
        self.additions: list[Addition] = []
        self.rules: dict[Rule, None] = {}
        self.not_run: dict[Row, str] = {}
        self._restated: dict[str, set[Row]] = defaultdict(set)
        self.schema = Schema(self.relations, self._restated)
        self._matcher = Matcher(self.relations)
        self._readers: dict[str, list[_Run]] = defaultdict(list)
        self._waiting: dict[_Run, None] = {}
        self._has_new_axioms = True
        self._inferred = self._written = 0

    def add(self, facts: Mapping[str, Iterable[Row]]) -> None:
        """Take in rows by key, and conclude what follows. After RunawayError it is of no use."""
        self._matcher.steps = 0
        rounds: Counter[_Run] = Counter()
        with without_collector():
            for key, rows in facts.items():
                self._add(key, rows, None)
            self._compile()
            while self._waiting:
                # In waves, so that a rule sees the rows of many others at once.
                for run in list(self._waiting):
                    del self._waiting[run]
                    self._fire(run, rounds)
                if not self._waiting:
                    self._compile()

    def new_triples(self) -> Iterator[str]:
        """Runs of N-Triples lines: what has been concluded since the last call."""
        additions, self._written = self.additions[self._written :], len(self.additions)
        for key, start, end, rule in additions:
            if rule:
                yield from lines_of(key, self.relations[key].rows[start:end])

    def _compile(self) -> None:
        schema, keys = self.schema, list(self.relations)
        if self._has_new_axioms:
            self._has_new_axioms = False
            rules, self.not_run = swrl_rules(schema)
            self._adopt((*taxonomy_rules(schema), *owl_rules(schema), *rules))
        for key in list(self._readers):
            self._adopt(supporting_rules(schema, key, keys))
        if SAME in self.relations:
            self._adopt(equality_rules(schema, keys))

    def _adopt(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            if rule in self.rules:
                continue
            self.rules[rule] = None
            self._waiting[run := _Run(rule)] = None
            for key in {atom.key for atom in rule.body}:
                self._readers[key].append(run)
            if run.closes in self.relations:
                self._add(steps(run.closes), self.relations[run.closes].rows, None)

    def _fire(self, run: "_Run", rounds: Counter["_Run"]) -> None:
        rule, before = run.rule, self._inferred
        try:
            for found in self._new_matches(run) if rule.head else ():
                for atom in rule.head if found.rows else ():
                    self._add(atom.key, found.projected(atom.terms), rule, atom.key != run.closes)
                if self._inferred > limits.INFERRED_TRIPLES:
                    raise TooMuchError(f"takes the inferences past {limits.INFERRED_TRIPLES:,}")
            rounds[run] += run.computes and self._inferred > before
            if rounds[run] > limits.COMPUTED_ROUNDS:
                most = limits.COMPUTED_ROUNDS
                raise TooMuchError(f"still computes new values from its own after {most:,} rounds")
        except TooMuchError as error:
            cause = said(self.schema, rule.axiom) if rule.axiom else _without_axiom(rule)
            raise RunawayError(f"reasoning was stopped: {cause} {error}") from None

    def _new_matches(self, run: "_Run") -> Iterator[Matches]:
        rule, relations = run.rule, self.relations
        if not all(atom.key in relations for atom in rule.body):
            return
        seen, run.seen = run.seen, [len(relations[atom.key].rows) for atom in rule.body]
        if seen is None:
            smallest = min(rule.body, key=lambda atom: len(relations[atom.key].rows), default=None)
            rows = relations[smallest.key].rows[:] if smallest else ()
            yield self._matcher.matches(rule, smallest, rows)
            return
        for atom, start, end in zip(rule.body, seen, run.seen, strict=True):
            if start < end:
                yield self._matcher.matches(rule, atom, relations[atom.key].rows[start:end])

    def _add(self, key: str, rows: Iterable[Row], rule: Rule | None, is_step: bool = True) -> None:
        relation = self.relations.get(key) or Relation()
        start, count = len(relation.rows), relation.add(rows)
        if not count:
            return
        self.relations[key] = relation
        self.additions.append(Addition(key, start, start + count, rule))
        self._inferred += count if rule else 0
        self._waiting.update(dict.fromkeys(self._readers.get(key, ())))
        if rule and rule.name == RESTATING:
            self._restated[key].update(relation.rows[start:])
        elif key in self.schema.read:
            self._has_new_axioms = True
        if is_step and steps(key) in self._readers:
            self._add(steps(key), relation.rows[start:], None)
        if key == TYPE:
            for of_class, found in by_class(relation.rows[start:]).items():
                self._add(of_class, found, rule)


class _Run:
    """`seen` is how many rows of each atom's relation the rule has been matched against."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.seen: list[int] | None = None
        self.computes = any(test.result for test in rule.tests)
        is_transitive = rule.body and rule.head and rule.body[0].key == steps(rule.head[0].key)
        self.closes = rule.head[0].key if is_transitive else ""


def _without_axiom(rule: Rule) -> str:
    return "owl:sameAs" if rule.name.startswith("eq-") else "the hierarchy of terms"


@contextmanager
def without_collector() -> Iterator[None]:
    """Rows hold no cycles, and looking for them among so many would take most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
