"""The closure of the user's graphs, with as much of the domains as a query depends on."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from pyoxigraph import QueryTriples, RdfFormat, Store

from nkdna_kg.graph.hierarchy import hierarchy
from nkdna_kg.graph.matching import Pattern
from nkdna_kg.graph.reasoning.closure import Closure, without_collector
from nkdna_kg.graph.reasoning.contradictions import (
    Contradiction,
    contradictions,
    disjoint_classes,
    forbidding_rules,
)
from nkdna_kg.graph.reasoning.demand import Demand, is_ours, pattern_of
from nkdna_kg.graph.reasoning.facts import TYPE, class_of, rows_in
from nkdna_kg.graph.reasoning.schema import Schema
from nkdna_kg.graph.reasoning.wording import said
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.rdf.resources import ontology

# Loads what patterns can match, and gives the store that holds it.
Loader = Callable[[frozenset[Pattern]], Store]


class Reasoner:
    """Takes and gives N-Triples. Raises RunawayError, and is then of no further use."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        self._closure = Closure()
        self._fed: set[tuple[str, bool]] = set()
        self._demand: tuple[int, Demand] | None = None
        self.add(b"".join([ntriples(hierarchy()), *texts]))

    def add(self, text: bytes) -> None:
        with without_collector():
            self._closure.add(rows_in(text.decode()))

    def new_triples(self) -> list[bytes]:
        """Runs with blank nodes come apart from the others, which load faster without them."""
        runs: dict[bool, list[str]] = defaultdict(list)
        for lines in self._closure.new_triples():
            runs["_:" in lines].append(lines)
        return ["".join(alike).encode() for alike in runs.values()]

    def meet(self, patterns: frozenset[Pattern], load: Loader, rows: bool) -> frozenset[Pattern]:
        """Conclude all that the patterns can match, and give those to load the domains by.

        `rows` says whether `load` brings in recorded rows.
        """
        self._feed(patterns, (), load, rows)
        return self._current_demand().loosened(patterns)

    def contradictions(self, load: Loader) -> list[Contradiction]:
        closure = self._closure
        possible = _Possible(closure.relations)
        possible.update(atom.key for rule in closure.rules for atom in rule.head)
        read = {atom.key for rule in forbidding_rules(closure, possible) for atom in rule.body}
        # A rule that computes may run away on recorded rows alone, which a check should show.
        computing = (rule for rule in closure.rules if any(test.result for test in rule.tests))
        read.update(atom.key for rule in computing for atom in rule.body)
        self._feed((), read, load, True)
        rules = forbidding_rules(closure, closure.relations)
        ours = Schema.of(rows_in(ntriples(ontology()).decode()))
        return [
            *contradictions(closure, rules, closure.schema),
            *contradictions(closure, disjoint_classes(ours, closure.relations), ours),
        ]

    def rules_not_run(self) -> list[tuple[str, str]]:
        """Each SWRL rule that cannot run, in words, with the reason."""
        closure = self._closure
        return [(said(closure.schema, axiom), why) for axiom, why in closure.not_run.items()]

    def _feed(
        self, patterns: Iterable[Pattern], more: Iterable[str], load: Loader, rows: bool
    ) -> None:
        # Again and again, since what is concluded from a domain may be an axiom.
        while keys := [
            key
            for key in self._current_demand().keys(patterns, more)
            if (key, rows) not in self._fed
        ]:
            store = load(frozenset(map(pattern_of, keys)))
            facts = rows_in(b"".join(_triples_with(key, store) for key in keys).decode())
            self._closure.add({key: found for key, found in facts.items() if is_ours(key)})
            self._fed.update((key, rows) for key in keys)

    def _current_demand(self) -> Demand:
        age = len(self._closure.additions)
        if self._demand is None or self._demand[0] != age:
            self._demand = age, Demand(self._closure)
        return self._demand[1]


class _Possible(set[str]):
    """These keys, and any that a domain can have."""

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or is_ours(str(key))


def _triples_with(key: str, store: Store) -> bytes:
    of_class = class_of(key)
    pattern = f"?s {TYPE} {of_class}" if of_class else f"?s {key or '?p'} ?o"
    found = store.query(f"CONSTRUCT WHERE {{ {pattern} }}")
    assert isinstance(found, QueryTriples)
    return found.serialize(format=RdfFormat.N_TRIPLES) or b""
