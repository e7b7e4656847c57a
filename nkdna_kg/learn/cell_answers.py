"""What each cell of a map says of the outcome."""

from dataclasses import replace

import numpy as np

from nkdna_kg.learn.kohonen import LAST_RADIUS, Shape, pooled, totals
from nkdna_kg.learn.scores import constant_answer, prediction_scores
from nkdna_kg.model.derivation import Score
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.kohonen import Cell
from nkdna_kg.model.variables import CategoryVariable, Variable


def answered(
    cells: tuple[Cell, ...], shape: Shape, outcome: Variable, places: Indices, outcomes: Floats
) -> tuple[tuple[Cell, ...], tuple[Score, ...]]:
    """The cells with their rows' majority or mean, and its score with each row's own vote left out.

    `places` has each row's cell.
    """
    known = ~np.isnan(outcomes) & (places < len(cells))
    places, outcomes = places[known], outcomes[known]
    if len(outcomes) < 2:
        return cells, ()
    counts = totals(places, np.ones((len(places), 1)), len(cells))
    if isinstance(outcome, CategoryVariable):
        codes, votes = outcomes.astype(np.intp), np.zeros((len(cells), len(outcome.categories)))
        np.add.at(votes, (places, codes), 1)
        votes, weights = pooled(votes, counts, shape, LAST_RADIUS)
        answers, shares = (
            votes.argmax(axis=1),
            (votes.max(axis=1) / weights[:, 0]).round(6).tolist(),
        )
        votes = np.column_stack([votes, np.full(len(cells), -np.inf)])
        first, second = np.argsort(-votes, axis=1, kind="stable")[places, :2].T
        loses = (codes == first) & (votes[places, first] - 1 < votes[places, second])
        others = np.where(loses, second, first) * 1.0
    else:
        sums = totals(places, outcomes[:, None], len(cells))
        sums, weights = (each[:, 0] for each in pooled(sums, counts, shape, LAST_RADIUS))
        answers, shares = sums / weights, [None] * len(cells)
        others = (sums[places] - outcomes) / (weights[places] - 1)
    constant = np.full(len(outcomes), constant_answer(outcome, outcomes))
    score = prediction_scores(outcome, others, constant, outcomes, "leave-one-out")[0]
    cells = tuple(
        replace(cell, answer=outcome.value_of(answer), share=share)
        for cell, answer, share in zip(cells, answers.tolist(), shares, strict=True)
    )
    return cells, (replace(score, name=f"map {score.name}"),)
