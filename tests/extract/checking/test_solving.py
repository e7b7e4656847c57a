import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nkdna_kg.extract.checking.logic import Logic
from nkdna_kg.extract.checking.regions import first_match
from nkdna_kg.extract.checking.solving import Solver
from nkdna_kg.extract.checking.spans import Span, box_of
from nkdna_kg.extract.overlap import may_overlap
from nkdna_kg.model.conditions import AllOf
from nkdna_kg.model.findings import case_values
from tests import oracle
from tests.small_domains import CONDITIONS, FORMULAS, SMALL, every_case, matrix, small_domains

CASES = every_case(SMALL, SMALL.variables)
GAPS = st.sets(st.sampled_from(list(SMALL.variables)))


@settings(max_examples=120)
@given(small_domains(), CONDITIONS, CONDITIONS, GAPS)
def test_the_solver_finds_a_case_exactly_where_there_is_one(knowledge, one, other, gaps):
    condition = AllOf((one, other))
    holding = [c for c in every_case(knowledge, gaps) if oracle.truth(knowledge, condition, c)]
    answer = Solver(Logic(knowledge)).solve(condition, box_of(knowledge.inputs, gaps))
    assert answer.impossible == (not holding)
    if holding:
        assert case_values(knowledge, answer.case) in holding
        assert may_overlap(knowledge, one, other)


@given(small_domains())
def test_first_matches_as_conditions_are_the_oracles(knowledge):
    logic = Logic(knowledge)
    slots = logic.evaluator.bind(matrix(knowledge.inputs, CASES))
    firsts = [oracle.first_match(knowledge, knowledge.rules, case) for case in CASES]
    for place, rule in enumerate(knowledge.rules):
        holds = logic.evaluator.compile(first_match(knowledge, knowledge.rules, place))(slots)
        assert holds.tolist() == [first is rule for first in firsts]


ENDS = st.sampled_from([-1e308, -700.0, -2.0, -0.5, 0.0, 1e-320, 0.1, 1.0, 3.0, 800.0, 1e308])
SPANS = st.tuples(ENDS, ENDS).map(sorted)


@settings(max_examples=300)
@given(FORMULAS, SPANS, SPANS)
def test_a_formulas_bounds_hold_all_its_values(formula, xs, ys):
    spans = [Span(*xs), Span(*ys), Span(codes=frozenset([0]))]
    bounds = Logic(SMALL).bounds(formula, spans)
    inner = np.array([-3.0, -1.0, 0.0, 0.25, 1.0, 2.0, 710.0])
    for x in {*xs, *np.clip(inner, *xs).tolist()}:
        for y in {*ys, *np.clip(inner, *ys).tolist()}:
            value = oracle.value(SMALL, formula, {"x": x, "y": y, "colour": "red"})
            assert bounds.missing if value is None else bounds.low <= value <= bounds.high
