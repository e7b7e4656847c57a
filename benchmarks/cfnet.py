"""A CFNet's rules against a decision tree, on planted concepts and on real tables."""

import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks import planted
from benchmarks.data import load
from benchmarks.learned import recorded
from nkdna_kg.model.experience import join
from nkdna_kg.model.variables import CategoryVariable

TRIALS = 20
# The rules' sizes (None: the published concept), whether they may share inputs, examples, noise.
PLANTED = (
    ((3, 3, 2), False, 100, 0), ((3, 3, 3), False, 100, 0), (None, True, 100, 0),
    ((3, 3, 2), True, 100, 0), ((3, 3, 2), False, 100, 0.1),
)  # fmt: skip
TABLES = ("heart", "german_credit", "adult", "mushroom", "car", "splice")
_MOST_ROWS = 3000


def run(data: Path) -> list[tuple[str, ...]]:
    header = ("Set", "Exact (fitting)", "Error", "Tree's error", "Conditions", "Tree's splits", "s")
    return [header, *(_planted(*x) for x in PLANTED), *(_table(data, name) for name in TABLES)]


def _planted(sizes, sharing, examples, noise) -> tuple[str, ...]:
    random, trials = np.random.default_rng([2027, examples, *(sizes or ())]), []
    for _ in range(TRIALS):
        terms = planted.concept(sizes, random, sharing=sharing) if sizes else planted.PUBLISHED
        trials.append(planted.trial(terms, examples, noise, random))
    exact, fitting, *errors = np.mean(trials, axis=0)
    name = f"rules of {', '.join(map(str, sizes))}{', sharing' * sharing}" if sizes else "published"
    name += f"; {examples} examples" + f", {noise:.0%} noise" * (noise > 0)
    counts = f"{exact * TRIALS:.0f} ({fitting * TRIALS:.0f}) of {TRIALS}"
    return name, counts, *(f"{x:.1%}" for x in errors), "", "", ""


def _table(data: Path, name: str) -> tuple[str, ...]:
    """Four folds, in which rows with the same inputs stay together."""
    table, target = load(data, name)
    knowledge, batches = recorded(name, table.sample(frac=1, random_state=0)[:_MOST_ROWS], target)
    rows = join(list(batches.values()), len(knowledge.inputs))
    columns = [
        x[:, None] == np.arange(len(v.categories))
        if isinstance(v, CategoryVariable)
        else x[:, None]
        for v, x in zip(knowledge.inputs, rows.inputs.T, strict=True)
    ]
    matrix, figures = np.hstack(columns), []
    twins = np.unique(np.nan_to_num(rows.inputs, nan=-1), axis=0, return_inverse=True)[1].ravel()
    for given, held in GroupKFold(4, shuffle=True, random_state=0).split(matrix, groups=twins):
        start = time.process_time()
        found = planted.cfnet_rules(knowledge, rows.take(given))
        seconds = time.process_time() - start
        tree = planted.pruned_tree(matrix[given], rows.outcomes[given])
        answers = found.answers(knowledge, rows.inputs[held]), tree.predict(matrix[held])
        errors = (np.mean(each != rows.outcomes[held]) for each in answers)
        figures.append((*errors, found.size(knowledge), tree.get_n_leaves() - 1, seconds))
    forms = (".1%", ".1%", ".0f", ".0f", ".1f")
    return name, "", *map(format, np.mean(figures, axis=0), forms)
