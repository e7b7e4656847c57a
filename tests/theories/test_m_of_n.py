"""The six steps, on single units and on whole networks."""

import itertools
import shutil

import numpy as np
import pytest

from nkdna_kg import InputError, KnowledgeBase
from nkdna_kg.examples import symptoms
from nkdna_kg.examples.theory import things
from nkdna_kg.extract.theories.six_steps import averaged, groups_of, pruned, simplified
from nkdna_kg.model.conditions import AtLeast, Comparison
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.runtime.evaluator import Evaluator

TRUTHS = np.array(list(itertools.product([0, 1], repeat=7)), np.float32)
LITERALS = [Comparison(name, "=", "1") for name in "abcdefg"]


def test_the_papers_unit_is_two_of_the_first_three():
    weights = averaged(np.float32([6.2, 6.1, 6.0, 1.2, 1.2, 1.0, 1.0]), 0.25)
    assert weights == pytest.approx([6.1] * 3 + [1.1] * 4)
    weights, bias = pruned(weights, -10.9, TRUTHS, 0)
    assert simplified(groups_of(weights), bias, LITERALS, TRUTHS) == AtLeast(2, (*LITERALS[:3],))


@pytest.mark.parametrize("seed", range(20))
def test_counts_hold_exactly_where_the_unit_does(seed):
    random = np.random.default_rng(seed)
    weights, bias = np.float32(random.choice([-2, 1, 3], 7)), random.integers(-6, 3) + 0.5
    said = simplified(groups_of(weights), bias, LITERALS, TRUTHS)
    inputs = tuple(CategoryVariable(name, ("0", "1")) for name in "abcdefgz")
    evaluator = Evaluator(Knowledge("d", inputs[:-1], inputs[-1]))
    holds = said if isinstance(said, bool) else evaluator.compile(said)(evaluator.bind(TRUTHS))
    assert np.all(holds == (TRUTHS @ weights + bias > 0))


def test_a_planted_three_of_five_comes_out_of_a_plain_network(empty):
    assert "Fidelity 100.0%" in "".join(symptoms.run(empty, 0))
    domain = empty[symptoms.DOMAIN]
    assert symptoms.made(domain)
    assert "AT LEAST 3 OF" in str(domain.rules)
    assert domain.scores["size"].value == 5 < domain.scores["list size"].value
    assert domain.scores["fidelity"].value == 1


def test_a_theorys_network_and_one_that_does_not_fit(cups, tmp_path):
    kb, fresh = KnowledgeBase(shutil.copytree(cups.path, tmp_path / "copy")), things(500, 7)
    answers = kb.extract("cups", method="m-of-n").decide_all(fresh, using="rules").values
    assert np.mean([x == row["cup"] for x, row in zip(answers, fresh, strict=True)]) > 0.95
    assert str(kb["cups"].revision) == str(cups["cups"].revision)
    with pytest.raises(InputError, match="does not suit m-of-n"):
        kb.extract("cups", method="m-of-n", max_conditions=1)


def test_a_number_is_refused(kb):
    with pytest.raises(InputError, match="rate is a number"):
        kb.extract("rates", method="m-of-n")
