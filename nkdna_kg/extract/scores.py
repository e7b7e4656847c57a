"""Scores of a whole rule list, on cases that neither the search nor the trust has seen."""

from collections.abc import Sequence

import numpy as np

from nkdna_kg.extract.synthetic import synthetic_rows
from nkdna_kg.learn.scores import constant_answer, prediction_scores
from nkdna_kg.model.derivation import Score
from nkdna_kg.model.experience import TEST, TRAINING, Experience, Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Rule
from nkdna_kg.model.variables import NumberVariable, code_of
from nkdna_kg.runtime.evaluator import Evaluator
from nkdna_kg.runtime.network import NetworkRunner

_SYNTHETIC_ROWS = 5000


def rule_scores(
    knowledge: Knowledge, rules: Sequence[Rule], rows: Experience, seed: int
) -> tuple[Score, ...]:
    """Fidelity is the share of equal answers, or for a number the share of variance explained.

    Without test rows it is measured on fresh synthetic ones, which have no recorded outcome.
    """
    assert knowledge.network is not None
    outcome, runner = knowledge.outcome, NetworkRunner(knowledge, knowledge.network)
    training, test = (rows.take(rows.splits == split) for split in (TRAINING, TEST))
    test = test.labelled()
    cases, measured_on = test.inputs, "test rows"
    if not len(test):
        random = np.random.default_rng([seed, 2])
        cases = synthetic_rows(knowledge.inputs, training.inputs, _SYNTHETIC_ROWS, random)
        measured_on = "synthetic rows"

    def scored(answers: Floats, truth: Floats, usual: Floats) -> tuple[Score, ...]:
        constant = np.full(len(cases), constant_answer(outcome, usual))
        return prediction_scores(outcome, answers, constant, truth, measured_on)

    def renamed(score: Score, name: str) -> Score:
        return Score(name, score.value, score.rows, score.measured_on, score.baseline)

    first = Evaluator(knowledge).first_matches(rules, cases)
    ruled = np.array([code_of(outcome, rule.conclusion) for rule in rules])[first]
    trusted = np.array([rule.trusted for rule in rules])[first]
    predicted = runner.predict(cases)
    agreement = scored(ruled, predicted, runner.predict(training.inputs[:_SYNTHETIC_ROWS]))
    scores = [renamed(agreement[isinstance(outcome, NumberVariable)], "fidelity")]
    if len(test) and len(usual := training.labelled().outcomes):
        for who, answers in (("rules", ruled), ("combined", np.where(trusted, ruled, predicted))):
            main = scored(answers, test.outcomes, usual)[0]
            scores.append(renamed(main, f"{who} {main.name}"))
    return (*scores, Score("trusted share", float(trusted.mean()), len(cases), measured_on))
