"""A domain's recorded rows, for recall and prognosis."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from nkdna_kg.model.decision import Prognosis, SimilarExperience
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Experience, Floats, Indices, Mask
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.sampling import gathered, sample, sample_rows
from nkdna_kg.model.variables import ArrayVariable, NumberVariable, Variable
from nkdna_kg.runtime.similarity import Search, Similarity, Weights

VOTERS = 5
# Each holds two bytes for every recorded value.
_SEARCHES_KEPT = 3


class Memory:
    """`batches` holds, by id, those of the domain's batches that are present.

    `weights`, one for each input, take the place of the variables' own.
    """

    def __init__(self, knowledge: Knowledge, batches: Mapping[str, Experience]) -> None:
        self._knowledge = knowledge
        self.batches = batches
        self._weights = tuple(variable.weight for variable in knowledge.inputs)
        self._searches: dict[Weights, Search] = {}

    @cached_property
    def count(self) -> int:
        return sum(map(len, self.batches.values()))

    @cached_property
    def rows(self) -> Experience:
        """All of them, or a sample of a large domain's. Recall searches all."""
        return sample(self.batches.values(), len(self._weights))

    def at(self, places: Indices | list[int]) -> Experience:
        """The rows at these places among all, counted from 0."""
        if len(self.parts) == 1:
            return self.parts[0].take(np.asarray(places))
        rising, order = np.unique(places, return_inverse=True)
        return gathered(self.parts, rising, len(self._weights)).take(order)

    def recall(
        self, case: Floats, count: int, weights: Weights | None = None
    ) -> list[SimilarExperience]:
        return self._experiences(*self._search(weights or self._weights).nearest(case, count))

    def prognosis(self, case: Floats, allowed: Mask | None) -> tuple[float, float]:
        """The nearest rows' similarity-weighted vote or mean, and its share of the vote.

        Both are NaN where no row with an allowed outcome has anything in common with the case.
        """
        among = self._labelled
        if allowed is not None and not allowed.all():
            among = np.append(allowed, False)[self._codes]
        places, votes = self._search(self._prioritised(None)).nearest(case, VOTERS, among)
        return _consensus(self._knowledge.outcome, self._outcomes[places], votes)

    def forecast(self, case: Floats, count: int, weights: Weights | None = None) -> Prognosis:
        """The outcome and the effect values, from the nearest rows whose outcome is known."""
        if self._knowledge.acts_in_arrays:
            raise InputError(
                f"an action of {self._knowledge.name} is several numbers, which have no vote; "
                "`recall` shows the most similar steps"
            )
        search, outcome = self._search(self._prioritised(weights)), self._knowledge.outcome
        places, votes = search.nearest(case, count, self._labelled)
        expected, share = _consensus(outcome, self._outcomes[places], votes)
        effects = {
            variable.name: variable.python_value(_consensus(variable, column, votes)[0])
            for variable, column in self._effects(self.at(places))
        }
        return Prognosis(
            outcome.python_value(expected),
            None if np.isnan(share) else share,
            effects,
            tuple(self._experiences(places, votes)),
        )

    def _prioritised(self, weights: Weights | None) -> Weights:
        pairs = zip(weights or self._weights, self._knowledge.inputs, strict=True)
        return tuple(weight * variable.priority for weight, variable in pairs)

    def _search(self, weights: Weights) -> Search:
        # A new dictionary each time, so that threads need no lock.
        others = [pair for pair in self._searches.items() if pair[0] != weights]
        search = self._searches.get(weights) or Search(
            Similarity(self._knowledge.inputs, weights), self.parts
        )
        self._searches = dict([*others, (weights, search)][-_SEARCHES_KEPT:])
        return search

    @cached_property
    def parts(self) -> list[Experience]:
        """All the rows, in pieces that each fit in memory."""
        whole = self.count <= sample_rows(len(self._weights))
        return [self.rows] if whole else list(self.batches.values())

    @cached_property
    def _outcomes(self) -> Floats:
        return np.concatenate([part.narrowed(()).outcomes for part in self.parts])

    @cached_property
    def _labelled(self) -> Mask | None:
        known = ~np.isnan(self._outcomes)
        return None if known.all() else known

    @cached_property
    def _codes(self) -> Indices:
        return np.nan_to_num(self._outcomes, nan=-1).astype(np.intp)

    def _effects(self, rows: Experience) -> list[tuple[Variable, Floats]]:
        """An agent's effect values are its next state."""
        knowledge = self._knowledge
        if rows.feedback:
            return list(zip(knowledge.inputs, rows.feedback.next_inputs.T, strict=True))
        if rows.effects is None:
            return []
        return [(variable, rows.effects[:, at]) for at, variable in knowledge.affected.items()]

    def _experiences(self, places: Indices, similarities: Floats) -> list[SimilarExperience]:
        inputs, rows = self._knowledge.inputs, self.at(places)
        effects, found = (
            self._effects(rows),
            zip(places.tolist(), similarities.tolist(), strict=True),
        )
        return [
            SimilarExperience(
                self._id_of(place),
                similarity,
                self._outcome(rows, at),
                {
                    variable.name: variable.python_value(code)
                    for variable, code in zip(inputs, rows.inputs[at], strict=True)
                },
                {v.name: v.python_value(column[at]) for v, column in effects},
            )
            for at, (place, similarity) in enumerate(found)
        ]

    def _outcome(self, rows: Experience, place: int) -> Any:
        outcome, elements = self._knowledge.outcome, rows.elements
        if elements is not None and isinstance(outcome, ArrayVariable):
            return elements[place].reshape(outcome.shape).tolist()
        return outcome.python_value(rows.outcomes[place])

    def _id_of(self, place: int) -> str:
        for batch, rows in self.batches.items():
            if place < len(rows):
                return f"{batch}/{place + 1}"
            place -= len(rows)
        raise IndexError(place)


def _consensus(variable: Variable, values: Floats, votes: Floats) -> tuple[float, float]:
    """The mean or the winner of the known values, and the winner's share; NaN if there is none."""
    known = ~np.isnan(values)
    values, votes = values[known], votes[known]
    if not votes.sum():
        return np.nan, np.nan
    if isinstance(variable, NumberVariable):
        return float(np.average(values, weights=votes)), np.nan
    totals = np.bincount(values.astype(np.intp), votes)
    return float(totals.argmax()), float(totals.max() / totals.sum())
