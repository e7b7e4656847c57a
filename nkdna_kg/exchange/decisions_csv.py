"""A batch of decisions as CSV, a column at a time: each label and rule id is spelled only once."""

from collections.abc import Iterable, Sequence

import numpy as np

from nkdna_kg.exchange.spreadsheets import csv_text
from nkdna_kg.model.decision import COLUMNS, SOURCES
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.integrity import labels_of
from nkdna_kg.model.names import number_text
from nkdna_kg.runtime.decisions import Decisions


def decisions_csv(decisions: Decisions) -> str:
    knowledge, outcomes = decisions.knowledge, decisions.outcomes
    if labels := labels_of(knowledge.outcome):
        answers = _texts(labels, np.nan_to_num(outcomes, nan=len(labels)).astype(np.intp))
    else:
        answers = _numbers(outcomes)
    sources = _texts(SOURCES, decisions.sources)
    rules = _texts(decisions.rule_ids, decisions.rule_places)
    rows = zip(answers, sources, rules, _numbers(decisions.confidences), strict=True)
    return "\n".join(map(",".join, [COLUMNS, *rows])) + "\n"


def _texts(texts: Sequence[str | None], places: Indices) -> Iterable[str]:
    """The place after the last text is an empty cell."""
    cells = [*(csv_text([text], ()).removesuffix("\n") if text else "" for text in texts), ""]
    return map(cells.__getitem__, places.tolist())


def _numbers(values: Floats) -> Iterable[str]:
    return (number_text(value) if value == value else "" for value in values.tolist())
