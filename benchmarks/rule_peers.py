"""Other ways to get rules from a network, each as (size, predictions) over a range of sizes.

Sizes are counted as ours are. A tree is charged its cheaper form as rules: the leaves that differ
from a default, or an ordered list.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

Candidates = Iterator[tuple[int, np.ndarray]]
# A tree is a leaf's value, or (column, threshold, lower tree, upper tree).
Tree = float | tuple


def encoded(inputs, matrix: np.ndarray) -> np.ndarray:
    """Categories one-hot with a column for missing, and a missing number far below the rest."""
    columns = []
    for variable, column in zip(inputs, matrix.T, strict=True):
        if hasattr(variable, "categories"):
            columns += [column == code for code in range(len(variable.categories))]
            columns.append(np.isnan(column))
        else:
            columns.append(np.nan_to_num(column, nan=variable.low - 1))
    return np.array(columns, np.float32).T


def cart(rows, labels, cases, numeric: bool, most: int) -> Candidates:
    """One best-first tree, cut back to each number of splits."""
    kind = DecisionTreeRegressor if numeric else DecisionTreeClassifier
    for criterion in ("squared_error",) if numeric else ("gini", "entropy"):
        model = kind(criterion=criterion, max_leaf_nodes=most + 1, random_state=0)
        tree = model.fit(rows, labels).tree_
        values = tree.value[:, 0, 0] if numeric else model.classes_[tree.value[:, 0].argmax(axis=1)]
        for nodes in range(3, tree.node_count + 1, 2):
            cut = _first_nodes(tree, values, 0, nodes)
            yield tree_size(cut), _predict(cut, cases)


def figs(rows, labels, cases, numeric: bool, sizes) -> Candidates:
    """A sum of trees. One tree costs as for CART; in a sum, every leaf but one per tree counts."""
    from imodels import FIGSClassifier, FIGSRegressor

    for splits in sizes:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            kind = FIGSRegressor if numeric else FIGSClassifier
            model = kind(max_rules=splits, random_state=0).fit(rows, labels)
            predicted = np.ravel(model.predict(cases)).astype(float)
        as_classes = not numeric and len(model.trees_) == 1
        yield sum(tree_size(_from_figs(root, as_classes)) for root in model.trees_), predicted


def ripper(inputs, rows, labels, cases, budgets) -> Candidates:
    """For two classes, with either as the one that the rules describe."""
    from wittgenstein import RIPPER

    def frame(matrix):
        return pd.DataFrame(
            {
                f"x{place}": column.astype(str) if hasattr(variable, "categories") else column
                for place, (variable, column) in enumerate(zip(inputs, matrix.T, strict=True))
            }
        )

    for positive in (0, 1):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model = RIPPER(max_total_conds=max(budgets), random_state=0)
            model.fit(frame(rows), labels == positive, pos_class=True)
            rules = list(model.ruleset_.rules)
            for count in range(1, len(rules) + 1):
                model.ruleset_.rules = rules[:count]
                fires = np.array(model.predict(frame(cases)), bool)
                size = sum(len(rule.conds) for rule in rules[:count])
                yield size, np.where(fires, positive, 1 - positive)


def tree_size(tree: Tree) -> int:
    leaves = list(_leaves(tree, frozenset()))
    total = sum(size for _, size in leaves)
    by_value: dict[float, int] = {}
    for value, size in leaves:
        by_value[value] = by_value.get(value, 0) + size
    with_default = total - max(by_value.values())
    return min(with_default, _as_list(tree)[1])


def _as_list(tree: Tree) -> tuple[int, int]:
    """Rules and conditions of the best order: one side of a split needs no test of it."""
    if not isinstance(tree, tuple):
        return 1, 0
    (lower_rules, lower_size), (upper_rules, upper_size) = _as_list(tree[2]), _as_list(tree[3])
    return lower_rules + upper_rules, lower_size + upper_size + min(lower_rules, upper_rules)


def _leaves(tree: Tree, tests: frozenset) -> Iterator[tuple[float, int]]:
    """Tests of one column in one direction merge."""
    if not isinstance(tree, tuple):
        yield tree, len(tests)
        return
    for side in (2, 3):
        yield from _leaves(tree[side], tests | {(tree[0], side)})


def _first_nodes(tree, values, node: int, count: int) -> Tree:
    if not 0 < tree.children_left[node] < count:
        return float(values[node])
    lower = _first_nodes(tree, values, tree.children_left[node], count)
    upper = _first_nodes(tree, values, tree.children_right[node], count)
    return _joined(tree.feature[node], tree.threshold[node], lower, upper)


def _from_figs(node, as_classes: bool) -> Tree:
    if node.left is None:
        value = np.ravel(node.value)
        return float(value.argmax() if as_classes else value[-1])
    sides = (_from_figs(side, as_classes) for side in (node.left, node.right))
    return _joined(node.feature, node.threshold, *sides)


def _joined(column: int, threshold: float, lower: Tree, upper: Tree) -> Tree:
    same_leaf = not isinstance(lower, tuple) and lower == upper
    return lower if same_leaf else (column, threshold, lower, upper)


def _predict(tree: Tree, cases: np.ndarray) -> np.ndarray:
    if not isinstance(tree, tuple):
        return np.full(len(cases), tree)
    lower = cases[:, tree[0]] <= tree[1]
    predicted = np.empty(len(cases))
    predicted[lower] = _predict(tree[2], cases[lower])
    predicted[~lower] = _predict(tree[3], cases[~lower])
    return predicted
