"""Towell and Shavlik's two theories. The leave-one-out figures are a benchmark's."""

import numpy as np

from benchmarks.theories import fold_answers, recorded


def errors_and_sizes(shared, name, folds, count):
    knowledge, rows = recorded(shared / "data", name)
    theory, errors, sizes = shared / "data" / f"{name}.theory", {}, []
    for fold in range(count):
        held = np.arange(len(rows)) % folds == fold
        for learner, answers, found in fold_answers(
            theory, knowledge, rows, held, fold, ["revised theory"]
        ):
            errors[learner] = errors.get(learner, 0) + np.sum(answers != rows.outcomes[held])
            sizes += [found.size(knowledge)] if learner == "revised theory" else []
    return errors, max(sizes)


def test_promoters_in_six_folds(shared):
    errors, size = errors_and_sizes(shared, "promoters", 6, 6)
    assert errors["theory as given"] == 53
    assert errors["KBANN network"] <= 4
    assert errors["revised theory"] <= 8 < errors["CART"]
    assert size <= 100


def test_conformation_loses_its_weight(empty, shared):
    table, theory = (shared / "data" / f"promoters.{kind}" for kind in ("csv", "theory"))
    changes = {x.name: x for x in empty.learn("dna", table, target="class", theory=theory).revision}
    contact, conformation = changes["contact"], changes["conformation"]
    assert conformation.trained_weight < 0.7 * conformation.initial_weight
    assert contact.trained_weight > max(contact.initial_weight, 5 * conformation.trained_weight)
    assert "dropped" in [changes[f"conformation.{n}"].change for n in range(1, 5)]


def test_splice_junctions_on_a_third_of_the_rows(shared):
    errors, size = errors_and_sizes(shared, "splice", 3, 1)
    assert errors["theory as given"] / 1064 > 0.35
    assert errors["KBANN network"] / 1064 < 0.07
    assert errors["revised theory"] / 1064 < 0.08
    assert size <= 60
