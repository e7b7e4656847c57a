"""KT's rules, against every case that small units and networks can meet."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nkdna_kg.extract.kt import Knowledgetron
from nkdna_kg.extract.units.reading import Units
from nkdna_kg.extract.units.states import States
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import Layer
from nkdna_kg.model.printing import condition_text
from nkdna_kg.model.variables import CategoryVariable, NumberVariable
from nkdna_kg.runtime.evaluator import Evaluator

KINDS = {
    "truth": (lambda name: CategoryVariable(name, ("no", "yes")), [0, 1]),
    "category": (lambda name: CategoryVariable(name, ("p", "q", "r", "s")), [0, 1, 2, 3]),
    "gappy": (lambda name: CategoryVariable(name, ("p", "q")), [0, 1, np.nan]),
    "number": (lambda name: NumberVariable(name, 0, 3), [0, 1, 2, 3, np.nan]),
}


def world(kinds):
    """A domain, its inputs' states, and all its cases."""
    variables = tuple(KINDS[kind][0](name) for kind, name in zip(kinds, "abcdefgh", strict=False))
    cases = np.array(list(product(*(KINDS[kind][1] for kind in kinds))), float)
    inputs = [
        States.of(variable, column, (0.5, 1.5, 2.5) * isinstance(variable, NumberVariable))
        for variable, column in zip(variables, cases.T, strict=True)
    ]
    return Knowledge("w", variables, CategoryVariable("y", ("0", "1", "2"))), inputs, cases


def random_units(inputs, widths, seed):
    """Whole weights, so that many sums are exactly zero; only the labels' sums never tie."""
    random, layers = np.random.default_rng(seed), []
    count = sum(len(states.literals()) for states in inputs)
    for width in widths:
        weights = random.integers(-4, 5, (count + 1, width)).astype(float)
        layers.append(Layer(weights[1:], weights[0], "step"))
        count = width
    layers[-1] = Layer(weights[1:], weights[0] + np.arange(count) / 8, "softmax")
    return Units(inputs, layers)


def holding(knowledge, rules, box, cases):
    """By the evaluator that decides, and so by the rule as a user reads it."""
    evaluator = Evaluator(knowledge)
    return evaluator.compile(rules.boxes.condition(box))(evaluator.bind(cases))


def test_a_unit_worked_by_hand():
    knowledge, inputs, cases = world(["truth"] * 3)
    unit = Layer(np.array([[0, 3, 0, 2, 0, -2.0]]).T, np.array([-2.5]), "step")
    units = Units(inputs, [unit, Layer(np.eye(1, 2), np.zeros(2), "softmax")])
    rules = Knowledgetron(knowledge, units, cases)
    confirming, disconfirming = (
        {condition_text(rules.boxes.condition(box)) for box in rules.of_unit(0, 0, on)}
        for on in (True, False)
    )
    assert confirming == {"a = yes AND b = yes", "a = yes AND c = no"}
    assert disconfirming == {"a = no", "b = no AND c = yes"}


kinds = st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=4)


@given(kinds | st.just(["truth"] * 8), st.integers(0, 10**6), st.booleans())
def test_a_units_rules_are_valid_complete_and_shortest(kinds, seed, on):
    knowledge, inputs, cases = world(kinds)
    units = random_units(inputs, [1, 2], seed)
    first = units.layers[0]
    wanted = ((units.truths(cases) @ first.weights + first.biases)[:, 0] > 0) == on
    rules, covered = Knowledgetron(knowledge, units, cases), np.zeros(len(cases), bool)
    for box in rules.of_unit(0, 0, on):
        covered |= holding(knowledge, rules, box, cases)
        for at in range(len(box)):
            assert not wanted[holding(knowledge, rules, box[:at] + box[at + 1 :], cases)].all()
    assert np.array_equal(covered, wanted)


@given(kinds, st.sampled_from([[3], [4, 2], [5, 3], [4, 3, 3]]), st.integers(0, 10**6))
def test_substituted_rules_are_valid_also_for_cases_that_the_search_never_saw(kinds, widths, seed):
    knowledge, inputs, cases = world(kinds)
    units = random_units(inputs, widths, seed)
    seen = np.random.default_rng(seed).random(len(cases)) < 0.5
    seen[0] = True
    rules, answers = Knowledgetron(knowledge, units, cases[seen]), units.answers(cases)
    for code in range(widths[-1]):
        covered = np.zeros(len(cases), bool)
        for box in rules.of_label(code):
            covered |= holding(knowledge, rules, box, cases)
        assert (answers[covered] == code).all()
        assert covered[seen & (answers == code)].all()


def test_a_unit_of_many_equal_weights_ends_the_search_without_a_false_rule():
    variables = tuple(CategoryVariable(f"x{at}", ("no", "yes")) for at in range(200))
    knowledge = Knowledge("w", variables, CategoryVariable("y", ("0", "1")))
    cases = np.random.default_rng(0).integers(2, size=(500, 200)).astype(float)
    inputs = list(map(States.of, variables, cases.T))
    last = Layer(np.tile([[0, 0], [0, 1.0]], (200, 1)), np.array([100.5, 0]), "softmax")
    assert Knowledgetron(knowledge, Units(inputs, [last]), cases).of_label(1) == []
