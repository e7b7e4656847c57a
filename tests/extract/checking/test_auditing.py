import itertools

import pytest
from hypothesis import given

from nkdna_kg.extract.checking.auditing import audit_rules
from nkdna_kg.model import limits
from tests import oracle
from tests.small_domains import (
    COLOURS,
    LOANS,
    SMALL,
    decider_of,
    every_case,
    small_domains,
    stating,
)

IN_RANGE = every_case(SMALL, SMALL.variables)
BEYOND = [None, -7.0, -1.0, -0.5, 0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 3.5, 4.0, 6.0, 9.0]
ANYWHERE = IN_RANGE + [
    {"x": x, "y": y, "colour": colour}
    for x, y, colour in itertools.product(BEYOND, BEYOND, [None, *COLOURS])
]


def audited(lines):
    findings = audit_rules(decider_of(stating(LOANS, lines)))
    return [
        f"{'fault' if f.fault else 'remark'} {f.subject} {f.kind}: {f.message}" for f in findings
    ]


@given(small_domains())
def test_no_finding_is_false_and_no_unreached_rule_is_missed(knowledge):
    findings = audit_rules(decider_of(knowledge))
    unreached = {f.subject: f for f in findings if f.kind in ("dead", "shadowed")}
    firsts = [oracle.first_match(knowledge, knowledge.rules, case) for case in ANYWHERE]
    for rule in (rule for rule in knowledge.rules if rule.id != "ELSE"):
        taken = [row for row, first in enumerate(firsts) if first is rule]
        in_range = [row for row in taken if row < len(IN_RANGE)]
        known = [row for row in in_range if None not in ANYWHERE[row].values()]
        finding = unreached.get(rule.id)
        assert (finding is None) == bool(known)
        if finding:
            assert ("unless a value is missing" in finding.message) == bool(in_range)
            assert "ranges" in finding.message or not taken
            assert not (finding.fault and taken)
    for finding in findings:
        if finding.kind == "contradictory" and finding.fault:
            case = dict.fromkeys(SMALL.variables) | finding.case
            assert oracle.removed(knowledge, case) == set(knowledge.outcome.categories)


@pytest.mark.parametrize(
    "lines",
    [
        "R1: IF age > 30 THEN good\nR2: IF months > 24 THEN bad\nELSE good",
        "A: IF age > 60 AND housing = own THEN good\nB: IF age > 30 THEN bad",
        "R1: IF age > 30 THEN good\nR2: IF NOT (age > 30) THEN bad\nELSE good",
        "CONSTRAINT c: NEVER good WHEN age < 21\nR1: IF months < 12 THEN good\nELSE bad",
        "FUNCTION f = amount / months\nA: IF f > 3300 THEN bad",
        "FUNCTION f = amount - 100 * age\nA: IF f > 0 AND f < 0.5 THEN bad",
    ],
)
def test_what_is_normal_gets_no_finding(lines):
    assert audited(lines) == []


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("A: IF age > 50 AND age < 30 THEN bad", "fault A dead: its condition never holds"),
        ("A: IF age IS MISSING AND age != 3 THEN bad", "fault A dead"),
        ("A: IF AT LEAST 2 OF (age < 20, age = 30, age > 40) THEN bad", "fault A dead"),
        ("CONCEPT old = age > 60\nA: IF NOT old AND age > 70 THEN bad", "fault A dead"),
        ("FUNCTION f = amount / months\nA: IF f > 5 AND f < 3 THEN bad", "fault A dead"),
        ("FUNCTION f = (age - 30) ^ 2\nA: IF f < -1 THEN bad", "fault A dead"),
        ("CONSTRAINT c: NEVER good WHEN housing = own AND housing = rent", "fault c dead"),
        (
            "A: IF age > 90 THEN bad",
            "remark A dead: its condition never holds within the variables'",
        ),
        ("A: IF age > 30 AND age < 31 THEN bad", "remark A dead"),
        ("FUNCTION f = amount / months\nA: IF f > 3400 THEN bad", "remark A dead"),
        ("CONSTRAINT adults: NEVER good WHEN age < 18", "remark adults dead"),
        ("A: IF age > 30 THEN bad\nB: IF age > 40 THEN bad", "fault B shadowed: A takes all"),
        ("A: IF age > 30 THEN bad\nB: IF age > 30 THEN good", "fault B shadowed: A, which contra"),
        (
            "A: IF age > 40 THEN bad\nX: IF months = 7 THEN bad\nB: IF age <= 40 THEN bad\n"
            "C: IF age > 20 AND housing = own THEN bad",
            "fault C shadowed: A and B together",
        ),
        ("R1: IF age > 30 THEN bad\nR2: IF age > 40 THEN good\nELSE good", "fault R2 shadowed"),
        ("A: IF age > 30 THEN bad\nR1: IF age > 40 THEN good\nELSE good", "remark R1 shadowed"),
        ("A: IF age >= 18 THEN bad\nB: IF age < 30 THEN bad", "remark B shadowed"),
        (
            "CONSTRAINT c: NEVER good WHEN age < 30\nA: IF age < 25 THEN good",
            "fault A shadowed: constraint c always removes good",
        ),
        (
            "CONSTRAINT c: NEVER good WHEN age < 30\nR1: IF age < 25 THEN good\nELSE bad",
            "remark R1 shadowed",
        ),
        (
            "CONSTRAINT c: NEVER good WHEN age < 30\nA: IF age < 40 THEN good\n"
            "B: IF age < 35 THEN bad",
            ["remark A contradictory: constraint c forbids good", "remark B contradictory"],
        ),
        ("A: IF age < 25 THEN bad\nB: IF housing = own THEN good", "remark B contradictory"),
        (
            "CONSTRAINT c: NEVER good WHEN age < 21\nCONSTRAINT d: NEVER bad WHEN housing = own",
            "fault d contradictory: constraints c and d leave no outcome",
        ),
        (
            "CONSTRAINT c: NEVER good WHEN age < 21\nCONSTRAINT d: NEVER bad WHEN age > 60",
            "remark d contradictory: constraints c and d leave no outcome when a value is missing",
        ),
    ],
)
def test_worked_findings(lines, expected):
    expected = [expected] if isinstance(expected, str) else expected
    found = audited(lines)
    assert [text[: len(start)] for text, start in zip(found, expected, strict=True)] == expected


def test_a_search_that_gives_up_accuses_no_rule(monkeypatch):
    monkeypatch.setattr(limits, "AUDIT_BOXES", 200)
    lines = "FUNCTION f = amount * age - age * amount\nA: IF f > 0.001 THEN bad"
    assert [text.split(":")[0] for text in audited(lines)] == ["remark A unsettled"]
