"""Scores of whole rule lists, on cases that the search has not seen.

Fidelity is the share of the network's answers that a list repeats, or for a number the share of
their variance that it explains. Where no rows are held out, fresh synthetic ones stand in.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nkdna_kg.extract.extraction import Extraction
from nkdna_kg.learn.scores import constant_answer, prediction_scores
from nkdna_kg.learn.synthetic import synthetic_rows
from nkdna_kg.model.derivation import FIDELITY_AT, Score
from nkdna_kg.model.experience import SPLITS, TEST, TRAINING, VALIDATION, Experience, Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Rule, RuleList
from nkdna_kg.model.variables import NumberVariable
from nkdna_kg.runtime.decider import RULE, Decider
from nkdna_kg.runtime.memory import Memory
from nkdna_kg.runtime.network import NetworkRunner

_SAMPLE_ROWS = 2000


def rule_scores(
    knowledge: Knowledge, rules: Sequence[Rule], rows: Experience, seed: int
) -> tuple[Score, ...]:
    """On test rows, with the expert's knowledge and `rules` as the extracted list.

    They are the fidelity and main score of the rules alone, the main score of the combined
    decision, and the share of the cases that trusted rules decide.
    """
    held = _HeldOut(knowledge, rows.labelled(), TEST, seed)
    whole = replace(knowledge, extracted=RuleList(tuple(rules)))
    decider = Decider(whole, lambda: Memory(whole, {}))
    ruled, combined = decider.decide(held.cases, "rules"), decider.decide(held.cases)
    scores = [held.fidelity(ruled.outcomes, "fidelity")]
    if len(held.rows):
        answers = {"rules": ruled.outcomes, "combined": combined.outcomes}
        if _has_newer_rows(knowledge):
            # Its own score is from other rows, and must not be set against these.
            answers = {"network": held.predicted, **answers}
        for who, outcomes in answers.items():
            main = held.scored(outcomes, held.rows.outcomes, held.training.outcomes)[0]
            scores.append(replace(main, name=f"{who} {main.name}"))
    share = float(np.mean(combined.sources == RULE))
    scores.append(Score("trusted share", share, len(ruled), held.measured_on))
    return tuple(score for score in scores if np.isfinite(score.value))


def _has_newer_rows(knowledge: Knowledge) -> bool:
    learned = knowledge.network and knowledge.network.derivation
    known = learned.batches if learned else None
    return bool(known and any(batch.id not in known for batch in knowledge.batches))


def trade_scores(
    knowledge: Knowledge, lists: Sequence[Extraction], rows: Experience, seed: int
) -> tuple[Score, ...]:
    """Fidelity by size. People choose a budget by it, so it is on validation rows."""
    held = _HeldOut(knowledge, rows, VALIDATION, seed)
    by_size = {each.size(knowledge): each for each in reversed(lists)}
    return tuple(
        held.fidelity(by_size[size].answers(knowledge, held.cases), f"{FIDELITY_AT}{size}")
        for size in sorted(by_size)
    )


def beside_list(
    knowledge: Knowledge, found: Extraction, usual: Extraction, rows: Experience, seed: int
) -> tuple[Score, ...]:
    """The size of `found`, and the default list's fidelity and size on the same cases."""
    held = _HeldOut(knowledge, rows.labelled(), TEST, seed)
    fidelity = held.fidelity(usual.answers(knowledge, held.cases), "list fidelity")
    sizes = {"size": found.size(knowledge), "list size": usual.size(knowledge)}
    own, other = (Score(n, float(s), fidelity.rows, fidelity.measured_on) for n, s in sizes.items())
    return own, fidelity, other


class _HeldOut:
    def __init__(self, knowledge: Knowledge, rows: Experience, split: int, seed: int) -> None:
        assert knowledge.network is not None
        self._outcome = knowledge.outcome
        self.rows, self.training = (rows.take(rows.splits == s) for s in (split, TRAINING))
        self.cases, self.measured_on = self.rows.inputs, f"{SPLITS[split]} rows"
        if not len(self.rows):
            random = np.random.default_rng([seed, 2])
            self.cases = synthetic_rows(
                knowledge.inputs, self.training.inputs, _SAMPLE_ROWS, random
            )
            self.measured_on = "synthetic rows"
        predict = NetworkRunner(knowledge, knowledge.network).predict
        self.predicted = predict(self.cases)
        self._usual = predict(self.training.inputs[:: len(self.training) // _SAMPLE_ROWS + 1])

    def fidelity(self, answers: Floats, name: str) -> Score:
        scores = self.scored(answers, self.predicted, self._usual)
        return replace(scores[isinstance(self._outcome, NumberVariable)], name=name)

    def scored(self, answers: Floats, truth: Floats, usual: Floats) -> tuple[Score, ...]:
        constant = np.full(len(truth), constant_answer(self._outcome, usual))
        return prediction_scores(self._outcome, answers, constant, truth, self.measured_on)
