"""A quick search for a case that refutes a claim, and a plainer spelling of one that does."""

import math
from collections.abc import Sequence

import numpy as np

from nkdna_kg.extract.checking.claims import Claim, Obligation
from nkdna_kg.extract.checking.spans import Box, random_cases, within
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.variables import Variable
from nkdna_kg.runtime.network import NetworkRunner

_GENERATIONS = 12
_PARENTS = 8
_CHILDREN = 512


def descend(
    claim: Claim,
    obligation: Obligation,
    runner: NetworkRunner,
    box: Box,
    seeds: Floats,
    random: np.random.Generator,
) -> Floats | None:
    """Keep the cases that come nearest to breaking the obligation, and redraw some values."""
    cases = seeds
    for _ in range(_GENERATIONS):
        cases = cases[obligation.region.holds(cases)]
        if not len(cases):
            return None
        scores = runner.scores(cases)
        if runner.network.output_kind == "probabilities":
            scores = np.log(np.maximum(scores, 1e-300))
        margins = obligation.margins(scores @ obligation.objectives.T + obligation.offsets)
        parents = cases[np.argsort(margins)[:_PARENTS]]
        if margins.min() <= 0 and (refuting := claim.refuted_by(parents)).any():
            return np.asarray(parents[refuting.argmax()])
        children = parents[random.integers(len(parents), size=_CHILDREN)]
        redrawn = random.random(children.shape) < min(2 / len(box), 0.5)
        children[redrawn] = random_cases(box, _CHILDREN, random)[redrawn]
        cases = np.vstack([parents, children])
    return None


def plainer(claim: Claim, inputs: Sequence[Variable], case: Floats, box: Box) -> Floats:
    """The case with known values and short numbers, wherever it then still refutes the claim."""
    for place, span in enumerate(box):
        value = float(case[place])
        if math.isnan(value) and span.has_values:
            values = [span.plainest(span.low / 2 + span.high / 2)]
        elif span.codes is None and not span.whole and value != round(value):
            short = (float(f"{value:.{digits}g}") for digits in range(2, 17))
            # By way of the variable, since a date is written to the millisecond.
            values = [float(inputs[place].value_of(each) or 0) for each in short]
        else:
            continue
        fitting = within((span,), np.array(values)[:, None])[:, 0]
        trials = np.tile(case, (len(fitting), 1))
        trials[:, place] = fitting
        if len(trials) and (refuting := claim.refuted_by(trials)).any():
            case = trials[refuting.argmax()]
    return case
