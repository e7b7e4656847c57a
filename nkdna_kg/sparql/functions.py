"""The nk: functions, as pyoxigraph calls them.

pyoxigraph asks for one case at a time. Recorded experience is answered a block at a time, and
kept for as long as the snapshot. For other cases a query can run twice: the first pass gathers
them, and the second finds them answered as one batch.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pyoxigraph import Literal, NamedNode

from nkdna_kg.graph.index import Index
from nkdna_kg.model.errors import InputError, NkdnaError, QueryError
from nkdna_kg.model.experience import Floats
from nkdna_kg.rdf.literals import INTEGER
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import NK, experience_prefix
from nkdna_kg.runtime.explaining import explain
from nkdna_kg.sparql.answers import BATCHED
from nkdna_kg.sparql.cases import CaseFinder, CaseSet, case_literal, text_of

NAMES = (*BATCHED, "explain", "recall", "similarity", "case")
# Up to so many cases are cheaper to decide one by one than a second pass is.
_ONE_BY_ONE = 32
_MOST_KEPT = 64

# A function with its arguments other than the case -> the case's text -> the answer.
Known = dict[tuple[Any, ...], dict[str, Term | None]]


@dataclass
class Memo:
    """What outlives a query."""

    index: Index
    finders: dict[str, CaseFinder] = field(default_factory=dict)
    recorded: Known = field(default_factory=dict)

    def finder(self, domain: str) -> CaseFinder:
        if domain not in self.finders:
            self.finders[domain] = CaseFinder(self.index, self.index.snapshot.decider(domain))
        return self.finders[domain]


class Calls:
    """The functions for one query.

    pyoxigraph turns an exception into an unbound value, so the first is kept in `failure`.
    """

    def __init__(self, memo: Memo) -> None:
        self.failure: BaseException | None = None
        self._memo = memo
        self._given: Known = {}
        self._gathered: dict[tuple[Any, ...], dict[str, Floats]] = {}
        self._rows: dict[tuple[str, str], Floats | None] = {}
        self._patience: float = _ONE_BY_ONE
        while len(memo.recorded) > _MOST_KEPT:
            del memo.recorded[next(iter(memo.recorded))]

    def table(self) -> dict[NamedNode, Callable[..., Term | None]]:
        single: dict[str, Callable[..., Term | None]] = {
            "explain": self._explain,
            "recall": self._recall,
            "similarity": self._similarity,
            "case": case_literal,
        }
        functions = {name: self._guarded(name, function) for name, function in single.items()}
        functions |= {name: self._batched(name) for name in BATCHED}
        return {NamedNode(NK + name): function for name, function in functions.items()}

    def answer_gathered(self) -> bool:
        """Answer the cases that the pass left open, and say whether there were any."""
        gathered, self._gathered, self._patience = self._gathered, {}, np.inf
        sets: dict[tuple[str, ...], CaseSet] = {}
        for call, rows in gathered.items():
            decider = self._memo.finder(call[1]).decider
            fresh = CaseSet(decider, list(rows), np.array(list(rows.values())))
            self._answer(self._given, call, sets.setdefault((call[1], *rows), fresh))
        if gathered:
            self.failure = None
        return bool(gathered)

    def _batched(self, name: str) -> Callable[..., Term | None]:
        recorded = self._memo.recorded
        slowly = self._guarded(name, lambda *arguments: self._look_up(name, *arguments))

        def function(*arguments: Any) -> Term | None:
            try:
                domain, case = arguments
                return recorded[name, domain.value][case.value]
            except (KeyError, ValueError, AttributeError):
                return slowly(*arguments)

        return function

    def _look_up(self, name: str, *arguments: Any) -> Term | None:
        _, least, most = BATCHED[name]
        _check_count(arguments, 2 + least, 2 + most)
        domain, case, *others = arguments
        call = name, text_of(domain), *map(text_of, others)
        finder, key = self._memo.finder(call[1]), str(getattr(case, "value", case))
        for known in (self._memo.recorded, self._given):
            if key in known.get(call, ()):
                return known[call][key]
        if found := finder.recorded(case):
            return self._answer(self._memo.recorded, call, found[0])[found[0].keys[found[1]]]
        row = self._row(domain, case)
        if row is None:
            return None
        self._patience -= 1
        if self._patience < 0:
            self._gathered.setdefault(call, {})[key] = row
            return None
        return self._answer(self._given, call, CaseSet(finder.decider, [key], row[None]))[key]

    @staticmethod
    def _answer(known: Known, call: tuple[Any, ...], cases: CaseSet) -> dict[str, Term | None]:
        answers = BATCHED[call[0]][0](cases, *call[2:])
        known.setdefault(call, {}).update(zip(cases.keys, answers, strict=True))
        return known[call]

    def _row(self, domain: Term, case: Term) -> Floats | None:
        key = text_of(domain), str(case)
        if key not in self._rows:
            self._rows[key] = self._memo.finder(key[0]).row(case)
        return self._rows[key]

    def _explain(self, *arguments: Term) -> Term | None:
        _check_count(arguments, 2, 2)
        row, decider = self._row(*arguments), self._memo.finder(text_of(arguments[0])).decider
        if row is None:
            return None
        return Literal(str(next(explain(decider, row[None], decider.decide(row[None])))))

    def _recall(self, *arguments: Term) -> Term | None:
        _check_count(arguments, 2, 3)
        name, row = text_of(arguments[0]), self._row(*arguments[:2])
        rank = INTEGER.read(arguments[2]) if arguments[2:] else 1
        if rank < 1:
            raise InputError(f"the rank counts from 1, so it cannot be {rank}")
        if row is None:
            return None
        similar = self._memo.finder(name).decider.memory.recall(row, rank + 1)
        found = [NamedNode(experience_prefix(name) + like.id) for like in similar]
        others = [node for node in found if node != arguments[1]]
        return others[rank - 1] if rank <= len(others) else None

    def _similarity(self, *arguments: Term) -> Term | None:
        _check_count(arguments, 3, 3)
        one, other = (self._row(arguments[0], case) for case in arguments[1:])
        if one is None or other is None:
            return None
        similarity = self._memo.finder(text_of(arguments[0])).decider.similarity
        return Literal(similarity.between(one[None], other).item())

    def _guarded(
        self, name: str, function: Callable[..., Term | None]
    ) -> Callable[..., Term | None]:
        def guarded(*arguments: Term) -> Term | None:
            if self.failure:
                return None
            try:
                return function(*arguments)
            except NkdnaError as error:
                self.failure = (
                    QueryError(f"nk:{name}: {error}") if isinstance(error, InputError) else error
                )
            except BaseException as error:
                self.failure = error
            return None

        return guarded


def _check_count(arguments: tuple[Any, ...], least: int, most: int) -> None:
    if not least <= len(arguments) <= most:
        expected = f"{least}" if least == most else f"{least} or {most}"
        raise InputError(f"it takes {expected} arguments, the domain first, not {len(arguments)}")
