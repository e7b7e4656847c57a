"""A domain's recorded rows, for recall."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from nkdna_kg.model.decision import SimilarExperience
from nkdna_kg.model.experience import Experience, Floats, Mask, join
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import NumberVariable
from nkdna_kg.runtime.similarity import Similarity

VOTERS = 5


class Memory:
    """`batches` holds, by id, those of the domain's batches that are present."""

    def __init__(self, knowledge: Knowledge, batches: Mapping[str, Experience]) -> None:
        self._knowledge = knowledge
        self.batches = batches
        self.similarity = Similarity(knowledge.inputs)

    @cached_property
    def rows(self) -> Experience:
        return join(list(self.batches.values()), len(self._knowledge.inputs))

    def recall(self, case: Floats, count: int) -> list[SimilarExperience]:
        places, similarities = self.similarity.nearest(case, self.rows.inputs, count)
        inputs, outcome = self._knowledge.inputs, self._knowledge.outcome
        return [
            SimilarExperience(
                self._id_of(place),
                similarity,
                outcome.python_value(self.rows.outcomes[place]),
                {
                    variable.name: variable.python_value(code)
                    for variable, code in zip(inputs, self.rows.inputs[place], strict=True)
                },
            )
            for place, similarity in zip(places.tolist(), similarities.tolist(), strict=True)
        ]

    def prognosis(self, case: Floats, allowed: Mask | None) -> tuple[float, float]:
        """The nearest rows' similarity-weighted vote or mean, and its share of the vote.

        Both are NaN where no row with an allowed outcome has anything in common with the case.
        """
        rows = self._labelled
        if allowed is not None:
            rows = rows.take(allowed[rows.outcomes.astype(np.intp)])
        places, weights = self.similarity.nearest(case, rows.inputs, VOTERS)
        if not weights.sum():
            return np.nan, np.nan
        outcomes = rows.outcomes[places]
        if isinstance(self._knowledge.outcome, NumberVariable):
            return float(np.average(outcomes, weights=weights)), np.nan
        votes = np.bincount(outcomes.astype(np.intp), weights)
        return float(votes.argmax()), float(votes.max() / votes.sum())

    @cached_property
    def _labelled(self) -> Experience:
        return self.rows.labelled()

    def _id_of(self, place: int) -> str:
        for batch, rows in self.batches.items():
            if place < len(rows):
                return f"{batch}/{place + 1}"
            place -= len(rows)
        raise IndexError(place)
