"""The revised theory: the old one, edited until it answers as the trained network does.

Weights do not read back as a few antecedents, since training spreads its changes over all of them.
So the network only labels many cases, real and invented, and the edits are judged on those.
"""

from collections.abc import Iterator

import numpy as np

from nkdna_kg.extract.extraction import Extraction, Task
from nkdna_kg.extract.naming import unused_names
from nkdna_kg.extract.theories.edits import REQUIRED, Editor
from nkdna_kg.extract.theories.stored import Stored, revised_name, stored_network
from nkdna_kg.extract.theories.wording import Said, at_least, extraction_of, negation
from nkdna_kg.learn.synthetic import synthetic_rows
from nkdna_kg.learn.theories.circuit import Circuit
from nkdna_kg.model.conditions import ConceptUse
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Concept, Rule
from nkdna_kg.model.variables import code_of

_BUDGET = 100
_ROWS, _CELLS = 24_000, 2**24
# The share of the cases that a new antecedent has to put right.
_PRICE = 0.0006
# Few rows span too little, so up to this share of an invented one's values come from any row.
_STRAY, _FEW_ROWS = 0.6, 200


def extract(task: Task) -> Extraction:
    """Without a budget, the theory can grow to 100 conditions, or by a quarter."""
    knowledge, stored = task.knowledge, stored_network(task.knowledge)
    circuit, wiring, theory = stored.circuit, stored.wiring, stored.circuit.theory
    random = np.random.default_rng(task.seed)
    count = min(_ROWS, _CELLS // len(wiring.weights)) // 64 * 64
    real = task.real[random.permutation(len(task.real))[: count // 4]]
    invented = synthetic_rows(knowledge.inputs, task.real, count - len(real), random)
    shares = random.uniform(0, _STRAY * min(_FEW_ROWS / len(task.real), 1), len(invented))
    for column, values in zip(invented.T, task.real.T, strict=True):
        stray = np.flatnonzero(random.random(len(column)) < shares)
        column[stray] = random.choice(values, len(stray))
    truths = stored.truths(np.concatenate([real, invented]))
    activity = wiring.activity(truths)[:, wiring.inputs :].T
    answers = activity[len(circuit.units) :].argmax(axis=0).astype(np.int16)
    order = [(at, int(code_of(knowledge.outcome, x.conclusion))) for at, x in _ordered(circuit)]
    default = int(code_of(knowledge.outcome, theory.rules[-1].conclusion))
    stated = Extraction(theory.rules, theory.functions, theory.concepts).size(knowledge)
    budget, judged = task.budget or max(_BUDGET, stated * 5 // 4), []
    # Spare units may have learned what the theory lacks, or only have taken over its work.
    for with_spares in {False, any(not unit.antecedents for unit in circuit.units)}:
        editor, price = Editor(circuit, truths.T > 0, order, default), _PRICE * count
        editor.imitate(activity[: len(circuit.units)], 4 * price, with_spares=with_spares)
        editor.improve(answers, price)
        while (size := (found := _worded(knowledge, stored, editor)).size(knowledge)) > budget:
            editor.improve(answers, price := 1.4 * price)
        judged.append((np.mean(editor.answers() != answers) + _PRICE * size, found))
    return min(judged, key=lambda pair: pair[0])[1]


def _ordered(circuit: Circuit) -> Iterator[tuple[int, Rule]]:
    """The rules with their units. A new rule for the default label is an exception to the rest."""
    rules, default = circuit.theory.rules[:-1], circuit.theory.rules[-1].conclusion
    places = (circuit.places[unit] - len(circuit.literals) for unit in circuit.rules)
    pairs = zip(places, rules, strict=True)
    yield from sorted(pairs, key=lambda x: bool(x[1].id) or x[1].conclusion != default)


def _worded(knowledge: Knowledge, stored: Stored, editor: Editor) -> Extraction:
    circuit, theory = stored.circuit, stored.circuit.theory
    functions = stored.functions_beside(knowledge)
    taken = [x.name for x in (knowledge.outcome, *knowledge.functions, *knowledge.concepts)]
    said: list[Said] = [*circuit.literals]
    concepts = {}
    for unit, weights, least in zip(circuit.units, editor.weights.T, editor.least, strict=True):
        # The antecedents that stay keep their order.
        places = [circuit.places[source] for source, _ in unit.antecedents]
        required, counted = [], []
        for source in dict.fromkeys([*places, *np.flatnonzero(weights)]):
            weight = int(weights[source])
            part = said[source] if weight > 0 else negation(said[source])
            required += [part] * (abs(weight) // REQUIRED)
            counted += [part] * (abs(weight) % REQUIRED)
        needed = int(least - weights[weights < 0].sum()) - REQUIRED * len(required)
        condition = at_least(len(required) + 1, [*required, at_least(needed, counted)])
        if unit.name and not isinstance(condition, bool):
            concepts[unit.name] = Concept(revised_name(unit.name, taken), condition)
            condition = ConceptUse(concepts[unit.name].name)
        said.append(condition)
    ids = [rule.id for rule in knowledge.expert_rules]
    fresh = unused_names("new", [*ids, *(rule.id for rule in theory.rules)])
    branches = [
        (revised_name(rule.id, ids) or next(fresh), condition, rule.conclusion)
        for at, rule in _ordered(circuit)
        if (condition := said[len(circuit.literals) + at]) is not False
    ]
    kept = [concepts[each.name] for each in theory.concepts if each.name in concepts]
    return extraction_of(knowledge, branches, theory.rules[-1].conclusion, functions, kept)
