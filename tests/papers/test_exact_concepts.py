"""Concepts with a known short form come out exactly, from the table and through a network."""

import csv

import pytest


def rules_are_right(domain, path):
    with path.open(encoding="utf-8") as file:
        truth = [row[-1] for row in csv.reader(file)][1:]
    return domain.decide_all(path, using="rules").values == truth


@pytest.mark.parametrize(
    ("name", "target", "most"), [("mushroom", "class", 8), ("tictactoe", "Class", 24)]
)
def test_plain_rules(empty, shared, name, target, most):
    path = shared / "data" / f"{name}.csv"
    domain = empty.learn(name, path, target=target)
    assert domain.rules.size <= most
    assert domain.scores["trusted share"].value > 0.9
    assert rules_are_right(domain, path)


def test_monk_1_from_its_124_training_rows(empty, shared):
    domain = empty.learn("monk", shared / "data/monk1_train.csv", target="class")
    assert rules_are_right(domain, shared / "data/monk1_test.csv")


def test_monk_2_from_its_169_training_rows_with_m_of_n(empty, shared):
    domain = empty.learn("monk", shared / "data/monk2_train.csv", target="class", scores=True)
    assert "AT LEAST" in str(domain.rules)
    assert rules_are_right(domain, shared / "data/monk2_test.csv")
