"""The evaluator and the decider against a plain-Python oracle, and against worked cases."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nkdna_kg import InputError
from nkdna_kg.model.experience import State
from nkdna_kg.model.variables import NumberVariable
from nkdna_kg.runtime.evaluator import Evaluator
from tests import oracle
from tests.small_domains import (
    CONDITIONS,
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

CASES = every_case(SMALL, SMALL.variables)
ROWS = matrix(SMALL.inputs, CASES)
NETWORK = with_network(SMALL, 3).network
PAST = [
    {"x": 0.0, "y": 0.0, "colour": "red", "answer": "yes"},
    {"x": 1.0, "y": 0.0, "colour": "red", "answer": "yes"},
    {"x": 5.0, "y": 2.0, "colour": "blue", "answer": "no"},
    {"x": 4.0, "y": None, "colour": "blue", "answer": "no"},
    {"x": 2.0, "y": -2.0, "colour": "green", "answer": "maybe"},
    {"x": 3.0, "y": 1.0, "colour": "green", "answer": None},
]


def decided(knowledge, using="all", rows=(), **case):
    decider = decider_of(knowledge, rows)
    return decider.decide(decider.cases.read(case), using)[0]


@given(small_domains(), CONDITIONS)
def test_each_reading_of_a_condition_is_the_oracles(knowledge, condition):
    evaluator = Evaluator(knowledge)
    slots = evaluator.bind(ROWS)
    plain = [oracle.truth(knowledge, condition, case) for case in CASES]
    assert evaluator.compile(condition)(slots).tolist() == plain
    if knowledge.constraints:
        kleene = [oracle.truth(knowledge, condition, case, None) for case in CASES]
        assert evaluator.compile(condition, "surely")(slots).tolist() == [t is True for t in kleene]
        possibly = evaluator.compile(condition, "possibly")(slots)
        assert possibly.tolist() == [t is not False for t in kleene]


@given(small_domains(), st.booleans(), st.sampled_from(["all", "rules", "network"]))
def test_decisions_are_the_oracles_in_a_batch_and_alone(knowledge, has_network, using):
    if has_network or using == "network":
        knowledge = replace(knowledge, network=NETWORK)
    state = State("s", (("x", 1.0), ("y", 1.0), ("colour", "red")), frozenset({"no"}))
    knowledge = replace(knowledge, states=(state,))
    decider = decider_of(knowledge, PAST)
    decisions = decider.decide(ROWS, using)
    scores = decider.runner.scores(ROWS) if knowledge.network else None
    for row, (case, decision) in enumerate(zip(CASES, decisions, strict=True)):
        by_label = None if scores is None else dict(zip(LABELS, scores[row], strict=True))
        expected = oracle.decide(knowledge, case, by_label, using)
        if expected is None:
            assert decision.error.startswith("no outcome is left")
        elif expected[1] == "experience":
            assert decision.source == "experience" or decision.error.startswith("no rule applies")
            assert decision.value not in oracle.removed(knowledge, case)
        else:
            assert (decision.value, decision.source, decision.rule) == expected
            sure = {"expert": 1.0, "rule": 0.75, "network": by_label and by_label[decision.value]}
            assert decision.confidence == sure[decision.source]
        if row % 7 == 0:
            assert decider.decide(ROWS[row : row + 1], using)[0] == decision


def test_a_comparison_with_a_missing_value_fails_and_its_complement_holds():
    lines = "A: IF age != 30 THEN good\nB: IF NOT (age > 30) THEN bad"
    assert decided(stating(LOANS, lines), housing="own").rule == "B"


def test_a_constraint_left_open_removes_its_outcome_and_one_refuted_does_not():
    knowledge = stating(
        LOANS,
        """CONSTRAINT young: NEVER good WHEN age < 21 AND housing = rent
        A: IF months > 0 THEN good
        ELSE bad""",
    )
    assert decided(knowledge, months=6, housing="rent").rule == "ELSE"
    assert decided(knowledge, months=6, housing="own").rule == "A"


def test_an_untrusted_first_match_hands_over_to_the_network_and_not_to_a_later_rule():
    knowledge = with_network(stating(LOANS, "R1: IF age > 30 THEN good\nELSE bad"), 0)
    first, default = knowledge.extracted_rules
    rules = (replace(first, evidence=None), default)
    knowledge = replace(knowledge, extracted=replace(knowledge.extracted, rules=rules))
    assert decided(knowledge, age=40).source == "network"
    assert decided(knowledge, age=20).rule == "ELSE"
    assert decided(knowledge, "rules", age=40).rule == "R1"


@pytest.mark.parametrize("formula", ["amount / (age - 20)", "log(20 - age)", "exp(amount) * 0"])
def test_a_function_without_a_finite_value_is_missing(formula):
    knowledge = stating(LOANS, f"FUNCTION f = {formula}\nA: IF f IS MISSING THEN bad\nELSE good")
    assert decided(knowledge, age=20, amount=5000).rule == "A"


def test_without_rules_or_network_the_similar_rows_vote():
    decisions = decider_of(SMALL, PAST).decide(ROWS)
    for case, decision in zip(CASES, decisions, strict=True):
        votes = Counter()
        for row in PAST[:5]:
            votes[row["answer"]] += 1 - oracle.distance(SMALL.inputs, case, row)
        if votes.total() < 1e-9:
            assert "no recorded experience" in decision.error
            continue
        assert decision.source == "experience"
        assert votes[decision.value] == pytest.approx(max(votes.values()))
        assert decision.confidence == pytest.approx(votes[decision.value] / votes.total())


def test_for_a_number_the_similar_rows_are_averaged():
    knowledge = replace(SMALL, outcome=NumberVariable("answer", 0.0, 10.0))
    case = {"x": 0.0, "y": 0.0, "colour": "red"}
    rows = [case | {"answer": 10.0}, case | {"y": 2.0, "answer": 3.0}]
    assert decided(knowledge, rows=rows, **case).value == pytest.approx((10 + 0.75 * 3) / 1.75)


def test_recall_orders_rows_by_the_weighted_distance():
    memory = decider_of(SMALL, PAST).memory
    for case, row in zip(CASES, ROWS, strict=True):
        expected = sorted(1 - oracle.distance(SMALL.inputs, case, past) for past in PAST)[:-4:-1]
        assert [like.similarity for like in memory.recall(row, 3)] == pytest.approx(expected)


def test_no_cases_give_no_decisions():
    knowledge = with_network(stating(LOANS, "CONSTRAINT c: NEVER good WHEN age < 21\nELSE bad"), 0)
    assert list(decider_of(knowledge).decide(np.empty((0, 4)))) == []


def test_asking_for_a_network_that_is_not_there_says_how_to_get_one():
    with pytest.raises(InputError, match="nkdna learn loans"):
        decided(LOANS, "network", age=30)
