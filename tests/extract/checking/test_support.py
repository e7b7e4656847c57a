from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from nkdna_kg.extract.checking.support import fisher_tail, sign_tail, unsupported_rules
from nkdna_kg.model.derivation import Derivation
from nkdna_kg.model.experience import TEST
from nkdna_kg.model.variables import NumberVariable
from tests.small_domains import LOANS, decider_of, experience, stating

APPLICANT = {"age": 40, "amount": 500, "months": 12, "housing": "own"}


def findings(knowledge, old, new):
    if knowledge.extracted:
        derivation = Derivation("list", 0, "", frozenset({"old"}))
        knowledge = replace(
            knowledge, extracted=replace(knowledge.extracted, derivation=derivation)
        )
    batches = {
        name: experience(
            knowledge, [APPLICANT | {knowledge.outcome.name: o} for o in outcomes], TEST
        )
        for name, outcomes in (("old", old), ("new", new))
    }
    return list(unsupported_rules(decider_of(knowledge), batches, lambda rule: {"old"}))


def verdicts(good, bad):
    return ["good"] * good + ["bad"] * bad


@pytest.mark.parametrize("counts", [(0, 5, 5, 5), (12, 40, 90, 100), (700, 1000, 75, 100)])
def test_the_tails_are_scipys(counts):
    right, taken, was_right, was_taken = counts
    table = [[right, taken - right], [was_right, was_taken - was_right]]
    assert fisher_tail(*counts) == pytest.approx(stats.fisher_exact(table, "less").pvalue)
    assert sign_tail(right, taken) == pytest.approx(stats.binom.cdf(right, taken, 0.5))


@pytest.mark.parametrize(
    ("old", "new", "accused"),
    [
        (verdicts(95, 5), verdicts(60, 40), True),
        (verdicts(1, 0), verdicts(5, 45), True),
        (verdicts(95, 5), verdicts(2, 1), False),
        (verdicts(9900, 100), verdicts(9600, 400), False),
        (verdicts(30, 70), verdicts(30, 70), False),
        (verdicts(5, 95), [], False),
    ],
)
def test_an_extracted_rule_is_at_fault_after_a_clear_fall(old, new, accused):
    found = findings(stating(LOANS, "R1: IF age > 30 THEN good\nELSE bad"), old, new)
    assert [(f.subject, f.fault) for f in found] == [("R1", True)] * accused


def test_experience_that_has_not_changed_seldom_accuses_a_rule():
    knowledge, random = stating(LOANS, "ELSE good"), np.random.default_rng(0)
    draws = random.choice(["good", "bad"], (300, 2, 30), p=[0.7, 0.3])
    assert sum(bool(findings(knowledge, old, new)) for old, new in draws) <= 3


def test_an_expert_may_overrule_the_past_but_not_what_came_later():
    knowledge = stating(LOANS, "A: IF age > 30 THEN good")
    assert [f.fault for f in findings(knowledge, verdicts(5, 45), [])] == [False]
    assert [f.fault for f in findings(knowledge, verdicts(500, 0), verdicts(5, 45))] == [True]
    assert findings(knowledge, verdicts(20, 25), verdicts(4, 6)) == []


def test_cases_that_an_expert_took_over_do_not_count_against_an_extracted_rule():
    knowledge = stating(LOANS, "A: IF age > 30 THEN bad\nELSE good")
    assert findings(knowledge, verdicts(5, 5), verdicts(0, 50)) == []


def test_a_number_is_unsupported_where_most_outcomes_miss_on_one_side():
    rates = replace(LOANS, outcome=NumberVariable("rate", 0.0, 10.0))
    knowledge = stating(rates, "A: IF age > 30 THEN 5")
    assert findings(knowledge, [], [2.0, 8.0, 5.1, 5.2] * 20) == []
    assert "well above 5 in 20 of its 20" in findings(knowledge, [], [8.0] * 20)[0].message
