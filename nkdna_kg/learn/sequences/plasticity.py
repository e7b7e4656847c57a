"""The slides' formulas for efficacy, weakening and strengthening."""

from typing import Any

import numpy as np

from nkdna_kg.model.sequences import RECOVERY, STEP, THRESHOLD

MARGIN = 0.05
_CONTEXT_INFLUENCE = 4
# A neuron that is hardly charged is strengthened over several sweeps.
_LEAST_CHARGE = 0.5


def efficacy(span: int) -> float:
    """What one occurrence adds to a synapse whose target came `span` places after its source."""
    return float((1 + (span - 1) * STEP / (THRESHOLD * RECOVERY)) ** -_CONTEXT_INFLUENCE)


def weakening(charge: Any) -> Any:
    """The factor for the synapses that fed a neuron which should not have fired."""
    return THRESHOLD / (charge + MARGIN)


def strengthening(charge: Any) -> Any:
    """The factor for the synapses that fed a neuron which should have fired."""
    return THRESHOLD / np.maximum(charge - MARGIN, _LEAST_CHARGE)
