"""How near an answer has to be to count as right."""

import math

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import NumberVariable


def tolerance_of(knowledge: Knowledge) -> float:
    """The network's, or else a tenth of a number's range. Categories have to be equal."""
    if knowledge.network and knowledge.network.tolerance:
        return knowledge.network.tolerance
    outcome = knowledge.outcome
    span = outcome.high - outcome.low if isinstance(outcome, NumberVariable) else 0.0
    return span / 10 if math.isfinite(span) else 0.0
