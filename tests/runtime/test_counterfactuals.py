from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable
from nkdna_kg.runtime.explaining import explain
from tests import oracle
from tests.small_domains import (
    LOANS,
    SMALL,
    decider_of,
    every_case,
    matrix,
    small_domains,
    stating,
    with_network,
)

APPLICANT = {"age": 40, "amount": 2500.5, "months": 12, "housing": "own"}


def change_for(knowledge, case, using="all", rows=()):
    decider = decider_of(knowledge, rows)
    cases = decider.cases.read(case)
    return next(explain(decider, cases, decider.decide(cases, using), using)).change


def moves(change):
    return {each.variable: each.new for each in change.changes}


@settings(max_examples=40)
@given(small_domains(), st.integers(0, 99), st.sampled_from(["all", "rules", "network"]))
def test_the_change_is_the_least_of_all_that_exist(knowledge, seed, using):
    knowledge = with_network(knowledge, seed)
    decider, cases = decider_of(knowledge), every_case(knowledge, knowledge.variables)
    rows = matrix(knowledge.inputs, cases)
    answers = decider.decide(rows, using).values
    chosen = np.random.default_rng(seed).choice(len(cases), 6)
    explained = explain(decider, rows[chosen], decider.decide(rows[chosen], using), using)
    for row, explanation in zip(chosen, explained, strict=True):
        if answers[row] is None:
            assert explanation.change is None
            continue
        case, change, costs = cases[row], explanation.change, []
        for other, answer in zip(cases, answers, strict=True):
            moved = [v for v in knowledge.inputs if other[v.name] != case[v.name]]
            if answer not in (None, answers[row]) and None not in (other[v.name] for v in moved):
                share = sum(v.weight for v in moved) / 4
                costs.append((len(moved), oracle.distance(moved, case, other) * share))
        assert change.exhaustive
        if not costs:
            assert change.decision is None
            assert "no change within the variables' ranges" in str(explanation)
            continue
        assert (len(change.changes), change.distance) == pytest.approx(min(costs))
        assert answers[cases.index(case | moves(change))] == change.decision.value != answers[row]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("A: IF months > 24 THEN bad", {"months": 25}),
        ("A: IF amount >= 6000.25 THEN bad", {"amount": 6000.25}),
        ("A: IF amount > 6000 THEN bad", {"amount": 6010}),
        ("A: IF amount > 777.1 AND amount < 777.3 THEN bad", {"amount": pytest.approx(777.2)}),
        (
            "A: IF housing = rent THEN bad\nB: IF age > 42 AND months > 13 THEN bad",
            {"housing": "rent"},
        ),
        ("A: IF age > 70 THEN bad\nB: IF months < 10 THEN bad", {"months": 9}),
        ("CONSTRAINT c: NEVER good WHEN age < 21", {"age": 20}),
        ("FUNCTION monthly = amount / months\nA: IF monthly > 300 THEN bad", {"amount": 3610}),
        ("FUNCTION twice = amount * 2\nA: IF twice >= 9000 THEN bad", {"amount": 4500}),
        (
            "A: IF age = 33 AND amount = 1234.5 AND months = 7 AND housing = rent THEN bad",
            {"age": 33, "amount": 1234.5, "months": 7, "housing": "rent"},
        ),
    ],
)
def test_worked_changes(lines, expected):
    fallback = "\nY: IF age > 0 THEN good\nZ: IF age > 0 THEN bad"
    change = change_for(stating(LOANS, lines + fallback), APPLICANT)
    assert moves(change) == expected
    assert change.decision.value == "bad"


def test_a_change_stays_within_the_ranges_and_says_when_none_was_found():
    change = change_for(stating(LOANS, "A: IF age > 80 THEN bad\nELSE good"), APPLICANT)
    assert (change.changes, change.exhaustive) == ((), False)
    assert "not all were tried" in str(change)


def test_a_value_outside_its_range_or_missing_can_change():
    knowledge = stating(LOANS, "A: IF age <= 90 THEN bad\nELSE good")
    assert str(change_for(knowledge, APPLICANT | {"age": 99})).endswith("99 to 75 gives bad")
    assert "age from missing to" in str(change_for(knowledge, {"months": 6}))


def test_many_inputs_change_where_no_fewer_will_do():
    inputs = tuple(CategoryVariable(f"v{n}", ("a", "b", "c")) for n in range(14))
    votes = ", ".join(f"v{n} != a" for n in range(14))
    lines = f"A: IF AT LEAST 7 OF ({votes}) THEN no\nELSE yes"
    knowledge = stating(replace(SMALL, inputs=inputs), lines)
    assert len(change_for(knowledge, dict.fromkeys(knowledge.variables, "a")).changes) == 7


def test_a_number_has_to_move_by_more_than_the_tolerance():
    rates = replace(LOANS, outcome=NumberVariable("rate", 0.0, 10.0))
    lines = "A: IF months > 40 THEN 7\nB: IF months > 12 THEN 5.4\nELSE 5"
    change = change_for(with_network(stating(rates, lines), 0, tolerance=0.5), APPLICANT)
    assert (moves(change), change.decision.value) == ({"months": 41}, 7)


@pytest.mark.parametrize("whole", [True, False])
def test_a_date_changes_to_a_date(whole):
    dated = replace(SMALL, inputs=(DateVariable("day", 18_628.0, 18_993.0, whole=whole),))
    knowledge = stating(dated, "A: IF day > 2021-06-30 THEN no\nELSE yes")
    assert moves(change_for(knowledge, {"day": "2021-02-01"})) == {"day": "2021-07-01"}


def test_a_domain_that_decides_from_experience_gets_a_change_too():
    rows = [case | {"answer": "no" if case["x"] > 3 else "yes"} for case in every_case(SMALL)]
    assert moves(change_for(SMALL, {"x": 1, "y": 0, "colour": "red"}, rows=rows)) == {"x": 4}


@pytest.mark.parametrize("seed", range(4))
def test_a_networks_single_change_is_as_near_as_a_fine_scan_finds(seed):
    knowledge = with_network(replace(LOANS, inputs=LOANS.inputs[1:2]), seed)
    knowledge = replace(knowledge, outcome=NumberVariable("rate", 0.0, 1.0))
    knowledge = with_network(knowledge, seed, tolerance=0.01)
    amounts = np.arange(100.0, 20_001.0, 10)
    answers = decider_of(knowledge).decide(amounts[:, None]).outcomes
    far = amounts[np.abs(answers - answers[amounts == 9000]) > 0.01]
    change = change_for(knowledge, {"amount": 9000})
    assert abs(moves(change)["amount"] - 9000) == np.abs(far - 9000).min()
