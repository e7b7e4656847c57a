"""Fu's result: a CFNet finds a concept from a small share of its cases, far better than a tree."""

import numpy as np

from benchmarks import planted


def trials(noise):
    random = np.random.default_rng(1999)
    concepts = [planted.concept((3, 3, 2), random) for _ in range(10)]
    return np.mean([planted.trial(terms, 100, noise, random) for terms in concepts], axis=0)


def test_exact_rules_from_100_examples_with_a_fifth_of_a_trees_error():
    exact, _, error, tree_error = trials(noise=0)
    assert exact >= 0.9
    assert error <= tree_error / 5


def test_ahead_of_a_tree_under_label_noise():
    *_, error, tree_error = trials(noise=0.1)
    assert error < tree_error


def test_the_eight_lines_of_tic_tac_toe(empty, shared):
    domain = empty.learn("game", shared / "data/tictactoe.csv", target="Class", model="cfnet")
    assert (len(domain.rules), domain.rules.size) == (9, 24)
    assert domain.scores["rules accuracy"].value == 1
