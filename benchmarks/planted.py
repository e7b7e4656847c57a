"""Concepts planted among 20 yes-or-no inputs, learned by a CFNet and by decision trees."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

from nkdna_kg.extract.cfnet import rules
from nkdna_kg.extract.cfnet.discovery import train_cfnet
from nkdna_kg.extract.extraction import Extraction, Task
from nkdna_kg.learn.settings import Training
from nkdna_kg.model.conditions import conjuncts
from nkdna_kg.model.derivation import Derivation
from nkdna_kg.model.experience import Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.runtime.network import NetworkRunner

INPUTS = 20
# Fu's own: (x1 and not x2 and x7) or (x1 and not x4 and x5) or (x6 and x11).
PUBLISHED = [{(1, 1), (2, 0), (7, 1)}, {(1, 1), (4, 0), (5, 1)}, {(6, 1), (11, 1)}]
_DOMAIN = Knowledge(
    "planted",
    tuple(CategoryVariable(str(place), ("0", "1")) for place in range(INPUTS)),
    CategoryVariable("holds", ("0", "1")),
)


class Trial(NamedTuple):
    """`fitting`: the rules get every example right, and are no longer than the concept."""

    exact: bool
    fitting: bool
    error: float
    tree_error: float


def concept(sizes, random, *, sharing=False):
    """Terms of (input, value). An input that terms share has one value, so none can be shorter."""
    values = random.integers(2, size=INPUTS).tolist()
    while True:
        places = (random.choice(INPUTS, size, replace=False).tolist() for size in sizes)
        terms = [{(place, values[place]) for place in each} for each in places]
        pairs = combinations(terms, 2)
        if not any(a <= b or b <= a or (a & b and not sharing) for a, b in pairs):
            return terms


def trial(terms, examples, noise, random) -> Trial:
    """Errors are on 5,000 new cases without noise."""
    cases = random.integers(2, size=(examples + 5000, INPUTS)).astype(float)
    truth = np.any([np.all([cases[:, x] == value for x, value in t], axis=0) for t in terms], 0)
    given, fresh = cases[:examples], cases[examples:]
    labels = truth[:examples] ^ (random.random(examples) < noise)
    found = cfnet_rules(_DOMAIN, Experience(given, labels * 1.0, np.zeros(examples, np.uint8)))
    read = {
        (frozenset((int(x.variable), int(x.value)) for x in conjuncts(r.condition)), r.conclusion)
        for r in found.rules[:-1]
    }
    trees = DecisionTreeClassifier(random_state=0).fit(given, labels), pruned_tree(given, labels)
    return Trial(
        read == {(frozenset(term), "1") for term in terms},
        np.array_equal(found.answers(_DOMAIN, given), truth[:examples])
        and found.size(_DOMAIN) <= sum(map(len, terms)),
        float(np.mean(found.answers(_DOMAIN, fresh) != truth[examples:])),
        min(float(np.mean(tree.predict(fresh) != truth[examples:])) for tree in trees),
    )


def cfnet_rules(knowledge, rows) -> Extraction:
    network = train_cfnet(knowledge, rows, rows.take(slice(0)), Training())
    network = replace(network, derivation=Derivation("cfnet", 0, ""))
    knowledge = replace(knowledge, network=network)
    predict = NetworkRunner(knowledge, network).predict
    return rules.extract(Task(knowledge, rows, rows.inputs, predict, 0))


def pruned_tree(cases, labels):
    strengths = {"ccp_alpha": np.array([0, 1, 2, 4, 8]) / len(cases)}
    folds = KFold(4, shuffle=True, random_state=0)
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), strengths, cv=folds)
    return search.fit(cases, labels).best_estimator_
