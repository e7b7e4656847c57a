"""Proving or refuting each rule and constraint against the network, by branch and bound."""

import heapq
import itertools
import time
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from nkdna_kg.extract.checking.bounding import Bounder
from nkdna_kg.extract.checking.claims import Claim, ConstraintClaim, Obligation, RuleClaim
from nkdna_kg.extract.checking.logic import Logic, split_by_test
from nkdna_kg.extract.checking.piecewise import UnboundedError
from nkdna_kg.extract.checking.refuting import descend, plainer
from nkdna_kg.extract.checking.solving import Solver
from nkdna_kg.extract.checking.spans import (
    Box,
    all_cases,
    box_of,
    pieces_of,
    random_cases,
    size_of,
    within,
)
from nkdna_kg.model.conditions import Comparison, leaves
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.findings import Proof, Verdict, case_values
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.rules import Concept
from nkdna_kg.runtime.decider import Decider

# A box of up to this many cases is run, which is cheaper than bounding its parts.
ENUMERATED = 1_024
_SAMPLED_CASES = 4_096
_RECORDED_CASES = 20_000
_TURN_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class _Result:
    verdict: Verdict
    reason: str = ""
    case: Floats | None = None


# Pauses after each small step, so that claims can take turns.
_Search: TypeAlias = Generator[None, None, _Result]


def prove(decider: Decider, recorded: Floats, seconds: float) -> list[Proof]:
    """A verdict on each constraint and rule. `recorded` holds the inputs of the domain's rows."""
    # The matrices are so small that more threads only wait for each other.
    with threadpool_limits(1, "blas"):
        return _take_turns(decider, recorded, seconds)


def _take_turns(decider: Decider, recorded: Floats, seconds: float) -> list[Proof]:
    deadline = time.monotonic() + seconds
    prover = _Prover(decider, recorded)
    searches = {claim: prover.search(claim) for claim in prover.claims}
    results: dict[Claim, _Result] = {}
    while searches and time.monotonic() < deadline:
        for claim, search in list(searches.items()):
            pause = min(time.monotonic() + _TURN_SECONDS, deadline)
            try:
                while time.monotonic() < pause:
                    next(search)
            except StopIteration as stop:
                results[claim] = stop.value
                del searches[claim]
    late = _Result("unknown", f"neither proved nor refuted in {seconds:g} s")
    return [prover.proof(claim, results.get(claim, late)) for claim in prover.claims]


class _Prover:
    def __init__(self, decider: Decider, recorded: Floats) -> None:
        knowledge = self._knowledge = decider.knowledge
        self._runner = decider.runner
        self._logic = logic = Logic(knowledge)
        self.claims: list[Claim] = [
            ConstraintClaim(decider, logic, c) for c in knowledge.constraints
        ]
        for rules in (knowledge.expert_rules, knowledge.extracted_rules):
            self.claims += [RuleClaim(decider, logic, rules, at) for at in range(len(rules))]
        self._recorded = recorded[:: len(recorded) // _RECORDED_CASES + 1]
        gaps = np.flatnonzero(np.isnan(recorded).any(axis=0))
        self._seen_missing = {knowledge.inputs[place].name for place in gaps}

    def proof(self, claim: Claim, result: _Result) -> Proof:
        knowledge, case = self._knowledge, result.case
        return Proof(
            knowledge.name,
            claim.name,
            statement_text(claim.statement),
            result.verdict,
            result.reason if case is None else claim.objection(case),
            None if case is None else case_values(knowledge, case),
            self._gaps(claim),
        )

    def search(self, claim: Claim) -> _Search:
        box = box_of(self._knowledge.inputs, self._gaps(claim))
        result = yield from self._settle(claim, box)
        if result.case is None:
            return result
        return _Result("refuted", case=plainer(claim, self._knowledge.inputs, result.case, box))

    def _settle(self, claim: Claim, box: Box) -> _Search:
        random = np.random.default_rng(0)
        reach = Solver(self._logic).solve(claim.region.condition, box)
        if reach.impossible:
            return _Result("proved", "no case within the ranges reaches it")
        # Recorded cases come first: they make the most telling counterexamples.
        seeds = [within(box, self._recorded), random_cases(box, _SAMPLED_CASES, random)]
        cases = np.vstack(seeds if reach.case is None else [*seeds, reach.case])
        cases = cases[claim.region.holds(cases)]
        if (case := _first_refuting(claim, cases)) is not None:
            return _Result("refuted", case=case)
        for obligation in claim.obligations if size_of(box) > ENUMERATED else ():
            yield
            if (case := descend(claim, obligation, self._runner, box, cases, random)) is not None:
                return _Result("refuted", case=case)
        for obligation in claim.obligations:
            result = yield from self._branch(claim, obligation, box)
            if result.verdict != "proved":
                return result
        return _Result("proved", f"{claim.meaning} in all its cases")

    def _branch(self, claim: Claim, obligation: Obligation, start: Box) -> _Search:
        """Split boxes, the most doubtful first, until each is out of the region or bounded."""
        region, order = obligation.region, itertools.count()
        waiting = [(0.0, 0, 0, *part) for part in region.shrunk(region.node, region.opened(start))]
        while waiting:
            yield
            margin, _, depth, box, node = heapq.heappop(waiting)
            inputs = box[: region.width]
            if size_of(inputs) <= ENUMERATED:
                if (case := _first_refuting(claim, all_cases(inputs))) is not None:
                    return _Result("refuted", case=case)
                continue
            bounder, blame = self._bounder, np.array([float(span.size) for span in inputs])
            if isinstance(bounder, Bounder):
                bound = bounder.bound(inputs, obligation.objectives, obligation.offsets)
                margin, blame = float(obligation.margins(bound.least)), bound.blame
                if margin > bounder.gap:
                    continue
                if claim.refuted_by(bound.case[None])[0]:
                    return _Result("refuted", case=bound.case)
            elif np.isinf(blame).any():
                return _Result("unknown", f"no counterexample was found, but {bounder}")
            if not isinstance(node, bool):
                pieces = split_by_test(node, box)
            # A function's inputs need their turns, or its region would stay a rough box.
            elif depth % 3 == 0 and (slot := region.loosest_operand(box, start)) is not None:
                pieces = pieces_of(box, slot, box[slot].halves())
            else:
                slot = int(np.where([span.size > 1 for span in inputs], blame, -1).argmax())
                bends = isinstance(bounder, Bounder) and bounder.cut_at_bend(slot, box[slot])
                pieces = pieces_of(box, slot, bends or box[slot].halves())
            for part in (part for piece in pieces for part in region.shrunk(node, piece)):
                heapq.heappush(waiting, (margin, -1 - next(order), depth + 1, *part))
        return _Result("proved")

    @cached_property
    def _bounder(self) -> Bounder | str:
        """Or why there is none."""
        try:
            return Bounder(self._knowledge, self._runner)
        except UnboundedError as error:
            return f"there is no proof for this network: {error}"

    def _gaps(self, claim: Claim) -> tuple[str, ...]:
        """The variables that have been missing in experience, or that the statement asks about."""
        knowledge, condition = self._knowledge, claim.statement.condition
        concepts = [d for d in knowledge.definitions_used_by([condition]) if isinstance(d, Concept)]
        asked = {
            leaf.variable
            for part in (condition, *(concept.condition for concept in concepts))
            for leaf in leaves(part)
            if isinstance(leaf, Comparison) and leaf.op in ("missing", "present")
        }
        return tuple(
            name
            for place, name in enumerate(knowledge.variables)
            if name in self._seen_missing | asked and place not in self._runner.required
        )


def _first_refuting(claim: Claim, cases: Floats) -> Floats | None:
    cases = cases[claim.region.holds(cases)]
    refuting = cases[claim.refuted_by(cases)] if len(cases) else cases
    return refuting[0] if len(refuting) else None
