import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nkdna_kg.extract.checking import bounding, proving
from nkdna_kg.extract.checking.bounding import Bounder
from nkdna_kg.extract.checking.piecewise import UnboundedError, read_piecewise
from nkdna_kg.extract.checking.proving import prove
from nkdna_kg.extract.checking.spans import box_of, random_cases
from nkdna_kg.model.rules import Constraint
from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable
from tests import oracle
from tests.small_domains import (
    LABELS,
    LOANS,
    SMALL,
    decider_of,
    every_case,
    matrix,
    small_domains,
    stating,
    with_network,
)

RATE = NumberVariable("rate", -5.0, 5.0)
SEEDS = st.integers(0, 999)


def proofs_of(knowledge, recorded=(), seconds=30):
    return prove(decider_of(knowledge), matrix(knowledge.inputs, recorded), seconds)


@pytest.fixture
def by_bounds_alone(monkeypatch):
    """No sampling, and nothing is run but single cases, so the bounds have to do the work."""
    monkeypatch.setattr(proving, "ENUMERATED", 1)
    monkeypatch.setattr(proving, "_SAMPLED_CASES", 0)
    monkeypatch.setattr(proving, "descend", lambda *arguments: None)


def counterexamples(knowledge, subject, gaps):
    cases = every_case(knowledge, gaps)
    scores = decider_of(knowledge).runner.scores(matrix(knowledge.inputs, cases))
    own = knowledge.expert_rules if subject in knowledge.expert_rules else knowledge.extracted_rules
    for case, row in zip(cases, scores, strict=True):
        by_label = dict(zip(LABELS, row, strict=True))
        if isinstance(subject, Constraint):
            holds = oracle.truth(knowledge, subject.condition, case, None)
            if holds and max(by_label, key=by_label.get) == subject.forbids:
                yield case
        elif oracle.first_match(knowledge, own, case) is subject and (
            oracle.decide(knowledge, case, by_label, "network")[0] != subject.conclusion
        ):
            yield case


@pytest.mark.parametrize("bounded", [False, True])
def test_verdicts_are_those_of_exhaustive_search(bounded, request):
    if bounded:
        request.getfixturevalue("by_bounds_alone")
    reasons = Counter()

    @settings(max_examples=40)
    @given(small_domains(), SEEDS, st.sampled_from([[], [{"x": None, "y": 0, "colour": None}]]))
    def compare(knowledge, seed, recorded):
        knowledge = with_network(knowledge, seed)
        subjects = (*knowledge.constraints, *knowledge.rules)
        for subject, proof in zip(subjects, proofs_of(knowledge, recorded), strict=True):
            refuting = list(counterexamples(knowledge, subject, proof.may_be_missing))
            assert proof.verdict == ("refuted" if refuting else "proved")
            assert proof.case in (refuting or [None])
            reasons[proof.verdict, "in all its cases" in proof.reason] += 1

    compare()
    assert reasons["refuted", False] > 10 and reasons["proved", True] > 5


@settings(max_examples=30)
@given(SEEDS, st.sampled_from([(), (8,), (8, 6), (5, 5, 5)]), st.sampled_from([1.0, 1e-7, 1e9]))
def test_bounds_hold_the_runtimes_outputs_in_ever_smaller_boxes(seed, hidden, unit):
    inputs = (NumberVariable("far", 1e6 * unit, (1e6 + 3) * unit), *LOANS.inputs)
    knowledge = with_network(replace(LOANS, inputs=inputs, outcome=RATE), seed, hidden)
    runner, random = decider_of(knowledge).runner, np.random.default_rng(seed)
    bounder, box = Bounder(knowledge, runner), list(box_of(inputs, knowledge.variables))
    for _ in range(8):
        least = bounder.bound(tuple(box), np.array([[1.0], [-1.0]]), np.zeros(2)).least
        outputs = runner.scores(random_cases(box, 200, random))
        assert least[0] <= outputs.min() and outputs.max() <= -least[1]
        for place in [0, 1, 2, 3, 4] * 3:
            if box[place].size > 1:
                halves = box[place].halves()
                box[place] = halves[random.integers(len(halves))]
    assert -least.sum() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_tolerance_just_wide_enough_is_proved_and_one_just_short_is_refuted(
    seed, by_bounds_alone
):
    plane = replace(LOANS, inputs=LOANS.inputs[:2], outcome=RATE)
    plane = stating(plane, "FUNCTION f = amount + 300 * age\nA: IF f < 20000 THEN 0")
    grid = np.stack(np.meshgrid(np.arange(18.0, 76), np.arange(100.0, 20_000, 10)), -1).reshape(
        -1, 2
    )
    outputs = decider_of(with_network(plane, seed)).runner.predict(grid[grid @ [300, 1] < 20_000])
    furthest = np.abs(outputs).max()
    assert proofs_of(with_network(plane, seed, tolerance=furthest + 0.01))[0].verdict == "proved"
    short = with_network(plane, seed, tolerance=furthest - 0.001)
    (proof,) = proofs_of(short)
    decider = decider_of(short)
    case = decider.cases.read(proof.case)
    assert decider.decide(case)[0].rule == "A"
    assert abs(decider.decide(case, "network")[0].value) > furthest - 0.001


def test_only_variables_with_gaps_in_experience_or_in_the_rule_may_be_missing():
    knowledge = with_network(stating(SMALL, "A: IF y IS MISSING THEN yes\nELSE no"), 0)
    proofs = proofs_of(knowledge, [{"x": None, "y": 1, "colour": "red"}])
    assert [proof.may_be_missing for proof in proofs] == [("x", "y"), ("x",)]


def test_a_network_that_is_not_piecewise_linear_is_refuted_or_run_but_never_bounded():
    lines = "A: IF age > 30 THEN 0\nELSE 100"
    curved = with_network(stating(replace(LOANS, outcome=RATE), lines), 0, (4,), "tanh", 50)
    unknown, refuted = proofs_of(curved)
    assert (unknown.verdict, refuted.verdict) == ("unknown", "refuted")
    assert "Tanh" in unknown.reason
    finite = with_network(stating(replace(SMALL, outcome=RATE), "ELSE 0"), 0, (4,), "tanh", 50)
    assert proofs_of(finite)[0].verdict == "proved"


def test_a_misread_graph_is_caught_by_the_runtime(monkeypatch):
    def misread(graph, inputs):
        form = read_piecewise(graph, inputs)
        form.layers[-1].biases[0] += 0.01
        return form

    monkeypatch.setattr(bounding, "read_piecewise", misread)
    knowledge = with_network(LOANS, 0)
    with pytest.raises(UnboundedError, match="do not behave as they read"):
        Bounder(knowledge, decider_of(knowledge).runner)


def test_the_time_limit_leaves_a_hard_claim_unknown():
    inputs = tuple(NumberVariable(f"v{n}", 0.0, 1.0) for n in range(40))
    wide = stating(replace(SMALL, inputs=inputs, outcome=RATE), "ELSE 0")
    started = time.monotonic()
    (proof,) = proofs_of(with_network(wide, 0, (64, 64), tolerance=6.0), seconds=0.3)
    assert (proof.verdict, proof.reason) == ("unknown", "neither proved nor refuted in 0.3 s")
    assert time.monotonic() - started < 3


def test_a_counterexample_reads_back_with_its_dates_and_labels():
    inputs = (DateVariable("day", 18_628.25, 18_993.5), CategoryVariable("code", ("007", "7")))
    knowledge = with_network(stating(replace(SMALL, inputs=inputs, outcome=RATE), "ELSE 100"), 0)
    (proof,) = proofs_of(knowledge)
    assert proof.case["day"].startswith(("2021-", "2022-")) and proof.case["code"] in ("007", "7")
