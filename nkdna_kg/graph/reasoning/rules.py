"""Rules, and matching their bodies a whole set of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from nkdna_kg.graph.reasoning.facts import Relation, Row, members
from nkdna_kg.graph.reasoning.values import are_equal, spellings
from nkdna_kg.model import limits

# A test runs in Python for each row, which takes about as long as so many steps of a join.
_STEPS_A_TEST, _STEPS_A_RESULT = 10, 50


class Atom(NamedTuple):
    """A term that starts with `?` is a variable."""

    key: str
    terms: Row


class Test(NamedTuple):
    """A condition on terms; with `result`, a function whose value that is, or None."""

    function: Callable[..., Any]
    terms: Row
    result: str | None = None


@dataclass(frozen=True)
class Rule:
    """With no `head`, a match of the body is a contradiction.

    `name` is the one in OWL 2 Profiles, section 4.3, and `axiom` the triple it was made from.
    """

    name: str
    body: tuple[Atom, ...]
    head: tuple[Atom, ...] = ()
    tests: tuple[Test, ...] = ()
    axiom: Row = field(default=(), compare=False)


def link(subject: str, predicate: str, value: str) -> Atom:
    return Atom(predicate, (subject, value))


def member(subject: str, of_class: str) -> Atom:
    return Atom(members(of_class), (subject,))


def variables(terms: Iterable[str]) -> set[str]:
    return {term for term in terms if term[0] == "?"}


class TooMuchError(Exception):
    """A limit was passed; the argument says which."""


class Matcher:
    """Counts its `steps`, and raises TooMuchError before it takes too many."""

    def __init__(self, relations: Mapping[str, Relation]) -> None:
        self._relations = relations
        self.steps = 0

    def matches(self, rule: Rule, first: Atom | None = None, rows: Sequence[Row] = ()) -> "Matches":
        """Of the whole body; with `first`, only those where that atom is one of `rows`."""
        atoms, tests = [atom for atom in rule.body if atom != first], rule.tests
        found = Matches([], [()]) if first is None else _selected(first, rows)
        self._spend(len(rows))
        if not all(atom.key in self._relations for atom in atoms):
            return Matches([], [])
        while found.rows and (atoms or tests):
            ready = [test for test in tests if not found.unbound(test.terms)]
            if ready:
                tests = tuple(test for test in tests if test is not ready[0])
                self._spend(
                    len(found.rows) * (_STEPS_A_RESULT if ready[0].result else _STEPS_A_TEST)
                )
                is_joined = any(ready[0].result in atom.terms for atom in atoms)
                found = _tested(found, ready[0], is_joined)
            else:
                atom = self._cheapest(found, atoms)
                atoms.remove(atom)
                found = self._joined(found, atom)
        return found

    def _cheapest(self, found: "Matches", atoms: list[Atom]) -> Atom:
        def cost(atom: Atom) -> tuple[bool, int, int]:
            unbound = len(found.unbound(atom.terms))
            apart = unbound == len(set(atom.terms))
            return apart, 0 if apart else unbound, len(self._relations[atom.key].rows)

        return min(atoms, key=cost)

    def _joined(self, found: "Matches", atom: Atom) -> "Matches":
        relation, unbound = self._relations[atom.key], found.unbound(atom.terms)
        if not unbound:
            self._spend(len(found.rows))
            return found.where(map(relation.known.__contains__, found.projected(atom.terms)))
        if len(unbound) == len(set(atom.terms)):
            other = _selected(atom, relation.rows)
            self._spend(len(found.rows) * len(other.rows), is_held=True)
            rows = [row + more for row in found.rows for more in other.rows]
            return Matches(found.names + other.names, rows)
        side = int(atom.terms[0] in unbound)
        ends = list(map(relation.by(side).get, found.column(atom.terms[side]), repeat(())))
        self._spend(sum(map(len, ends)), is_held=True)
        rows = [row + end for row, more in zip(found.rows, ends, strict=True) for end in more]
        return Matches([*found.names, *unbound], rows)

    def _spend(self, steps: int, is_held: bool = False) -> None:
        self.steps += steps
        if is_held and steps > limits.RULE_MATCHES:
            raise TooMuchError(f"matches more than {limits.RULE_MATCHES:,} times at once")
        if self.steps > limits.REASONING_STEPS:
            raise TooMuchError(f"takes reasoning past {limits.REASONING_STEPS:,} steps")


class Matches(NamedTuple):
    """Each row has a term for each of the variables in `names`."""

    names: list[str]
    rows: Sequence[Row]

    def unbound(self, terms: Row) -> set[str]:
        return variables(terms).difference(self.names)

    def column(self, term: str) -> Iterator[str]:
        if term[0] == "?":
            return map(itemgetter(self.names.index(term)), self.rows)
        return repeat(term, len(self.rows))

    def projected(self, terms: Row) -> Iterable[Row]:
        if not self.rows or list(terms) == self.names:
            return self.rows
        return zip(*map(self.column, terms), strict=True)

    def where(self, holds: Iterable[object]) -> "Matches":
        return Matches(self.names, list(compress(self.rows, holds)))


def _selected(atom: Atom, rows: Sequence[Row]) -> Matches:
    """The rows that fit an atom's constants and repeated variables."""
    names = [term for term in dict.fromkeys(atom.terms) if term[0] == "?"]
    if len(names) == len(atom.terms):
        return Matches(names, rows)
    for place, term in enumerate(atom.terms):
        same = atom.terms.index(term)
        rows = [row for row in rows if row[place] == (row[same] if term[0] == "?" else term)]
    places = [atom.terms.index(name) for name in names]
    return Matches(names, [tuple(row[place] for place in places) for row in rows])


def _tested(found: Matches, test: Test, is_joined: bool) -> Matches:
    """A result that `is_joined` with facts has to find its value in any numeric type."""
    results = map(test.function, *map(found.column, test.terms))
    if test.result is None:
        return found.where(results)
    if found.unbound((test.result,)):
        computed = (pair for pair in zip(found.rows, results, strict=True) if pair[1])
        rows = [
            (*row, term)
            for row, result in computed
            for term in (spellings(result) if is_joined else (result,))
        ]
        return Matches([*found.names, test.result], rows)
    pairs = zip(results, found.column(test.result), strict=True)
    return found.where(result and are_equal(result, given) for result, given in pairs)
