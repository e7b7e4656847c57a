"""From the RDF term that names a case to its values, with its neighbours for a batch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import numpy as np
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode

from nkdna_kg.graph.index import Index
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.experience import Batch, Floats
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import DOMAINS, experience_prefix, name_of, part_iri, term
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.runtime.decisions import Decisions

CASE_DATATYPE = term("nk:case")
_ROWS_AT_ONCE = 2**15


@dataclass(eq=False)
class CaseSet:
    """Cases that are worked on together. `keys` are the texts of the terms that name them."""

    decider: Decider
    keys: Sequence[str]
    cases: Floats

    @cached_property
    def decisions(self) -> Decisions:
        return self.decider.decide(self.cases)

    @cached_property
    def scores(self) -> Floats:
        runner = self.decider.runner
        scores = runner.scores(self.cases)
        scores[np.isnan(self.cases[:, runner.required]).any(axis=1)] = np.nan
        return scores


def case_literal(*arguments: Term) -> Literal:
    """nk:case: names and values, packed in a literal that the other functions read."""
    texts = [text_of(argument) for argument in arguments]
    if len(texts) % 2:
        raise InputError('it takes names and values in pairs, as in nk:case("age", 41)')
    if len(set(texts[::2])) < len(texts) // 2:
        raise InputError("a variable is named twice")
    return Literal(json.dumps(texts, ensure_ascii=False), datatype=CASE_DATATYPE)


@dataclass(eq=False)
class CaseFinder:
    """Finds one domain's cases."""

    index: Index
    decider: Decider
    _blocks: dict[tuple[str, int], CaseSet] = field(default_factory=dict)

    def recorded(self, case: Term) -> tuple[CaseSet, int] | None:
        """The block of recorded rows that holds an experience, and its place there."""
        name = self.decider.knowledge.name
        if not isinstance(case, NamedNode) or not case.value.startswith(experience_prefix(name)):
            return None
        prefix, _, number = case.value.rpartition("/")
        batch = self._batches.get(unquote(prefix.removeprefix(experience_prefix(name))))
        if batch is None or not number.isdecimal() or not 0 < int(number) <= batch.size:
            return None
        block, place = divmod(int(number) - 1, _ROWS_AT_ONCE)
        if (prefix, block) not in self._blocks:
            start = block * _ROWS_AT_ONCE
            cases = self.index.snapshot.rows(name, batch).inputs[start : start + _ROWS_AT_ONCE]
            keys = [f"{prefix}/{n}" for n in range(start + 1, start + len(cases) + 1)]
            self._blocks[prefix, block] = CaseSet(self.decider, keys, cases)
        return self._blocks[prefix, block], place

    def row(self, case: Term) -> Floats | None:
        """A case's values; None for a node that has none of this domain's variables."""
        if isinstance(case, Literal) and case.datatype == CASE_DATATYPE:
            return self._from_literal(case)
        if not isinstance(case, NamedNode | BlankNode):
            raise InputError(f"{case} is not a case; give a node, or nk:case(name, value, ...)")
        if found := self.recorded(case):
            return np.asarray(found[0].cases[found[1]])
        if isinstance(case, NamedNode) and case.value.endswith("/next"):
            return self._next_state(NamedNode(case.value.removesuffix("/next")))
        return self._from_properties(case)

    def _from_literal(self, case: Literal) -> Floats:
        try:
            texts = json.loads(case.value)
            values = dict(zip(texts[::2], texts[1::2], strict=True))
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"{case} was not made by nk:case") from None
        return np.asarray(self.decider.cases.read(values)[0])

    def _from_properties(self, node: NamedNode | BlankNode) -> Floats | None:
        values: dict[str, Any] = {}
        for quad in self.index.store.quads_for_pattern(node, None, None, DefaultGraph()):
            if name := self._variables.get(quad.predicate):
                if name in values:
                    raise InputError(f"{node} has more than one value of {name}")
                values[name] = text_of(quad.object)
        with located(str(node)):
            return np.asarray(self.decider.cases.read(values)[0]) if values else None

    def _next_state(self, step: NamedNode) -> Floats | None:
        if self.recorded(step) is None:
            return None
        prefix, _, number = step.value.rpartition("/")
        name = self.decider.knowledge.name
        then = self.index.snapshot.rows(name, self._batches[name_of(prefix)]).feedback
        return None if then is None else np.asarray(then.next_inputs[int(number) - 1])

    @cached_property
    def _batches(self) -> dict[str, Batch]:
        return {b.id: b for b in self.index.snapshot.present_batches(self.decider.knowledge.name)}

    @cached_property
    def _variables(self) -> dict[NamedNode, str]:
        knowledge = self.decider.knowledge
        return {part_iri(knowledge.name, "variable", name): name for name in knowledge.variables}


def text_of(value: Term) -> str:
    """A literal's text, or the name of a domain, variable or category that is given by its IRI."""
    if isinstance(value, Literal):
        return value.value
    if isinstance(value, NamedNode):
        return name_of(value.value) if value.value.startswith(DOMAINS) else value.value
    raise InputError(f"{value} is not a name or a value")
