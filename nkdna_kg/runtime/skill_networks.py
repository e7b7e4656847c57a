"""The networks of a skill memory in plain NumPy: the policies, the encoder and the decoder."""

from collections.abc import Mapping, Sequence

import numpy as np

from nkdna_kg.model.experience import Floats
from nkdna_kg.model.network import Array
from nkdna_kg.model.skills import coder_layers, matrices
from nkdna_kg.model.variables import CategoryVariable, Variable


def run(weights: Array, layers: Sequence[int], values: Array) -> Array:
    """From (..., weights) and (..., rows, inputs) to (..., rows, outputs)."""
    for place, matrix in enumerate(matrices(weights, layers)):
        values = np.tanh(values) if place else values
        values = values @ matrix[..., :-1].mT + matrix[..., None, :, -1]
    return values


def encoded(arrays: Mapping[str, Array], weights: Array) -> Array:
    """From (policies, weights) to (policies, dimensions)."""
    basis = arrays["basis"]
    shares = (weights - arrays["mean"]) @ basis.T / np.square(basis).sum(axis=1).mean()
    return np.asarray(shares + run(arrays["encoder"], coder_layers(len(basis)), shares))


def decoded(arrays: Mapping[str, Array], vectors: Array) -> Array:
    """From (policies, dimensions) to (policies, weights)."""
    basis = arrays["basis"]
    shares = vectors + run(arrays["decoder"], coder_layers(len(basis)), vectors)
    return np.asarray(arrays["mean"] + shares @ basis)


def features_of(variables: Sequence[Variable], scaling: Array, cases: Floats) -> Array:
    """Numbers less their centres, times their scales, and categories one-hot."""
    values = ((cases - scaling[0]) * scaling[1]).astype(np.float32)
    if not any(isinstance(variable, CategoryVariable) for variable in variables):
        return np.asarray(values)
    columns = [
        cases[..., [place]] == np.arange(len(variable.categories))
        if isinstance(variable, CategoryVariable)
        else values[..., [place]]
        for place, variable in enumerate(variables)
    ]
    return np.concatenate(columns, axis=-1, dtype=np.float32)


def actions_of(arrays: Mapping[str, Array], outputs: Array) -> Array:
    """Continuous actions in their own units, within their bounds."""
    (centres, spreads), (lows, highs) = arrays["actions"], arrays["bounds"]
    return np.asarray(np.minimum(np.maximum(outputs * spreads + centres, lows), highs))
