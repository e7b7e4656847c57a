"""A chain of dense layers as units over named binary inputs.

However a network scales or encodes its inputs, each adds something to the sums of the first layer.
That is measured, by running the graph up to those sums, and so needs no knowledge of the encoding.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from nkdna_kg.extract.units.states import (
    CUTS,
    States,
    UnsuitedError,
    check_readable,
    cuts_for,
    states_in,
    varied,
)
from nkdna_kg.model.conditions import Comparison
from nkdna_kg.model.errors import ValidationError
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import Layer, dense_layers, structure_text
from nkdna_kg.model.network import ELEMENT_TYPES, GRAPH_OUTPUT, Attribute, Operator, Signature
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.runtime.network import NetworkRunner

_PROBED_ROWS = 2000
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "sigmoid": lambda sums: (1 + np.tanh(sums / 2)) / 2,
    "tanh": np.tanh,
    "step": lambda sums: np.asarray(sums > 0, float),
}


@dataclass(frozen=True, eq=False)
class Units:
    """The first layer's weights are those of the `literals`; the last has a sum for each label."""

    inputs: Sequence[States]
    layers: list[Layer]

    @cached_property
    def literals(self) -> tuple[Comparison, ...]:
        return tuple(literal for states in self.inputs for literal in states.literals())

    @cached_property
    def owners(self) -> Indices:
        """The place of each literal's variable."""
        return np.repeat(np.arange(len(self.inputs)), [x.truths.shape[1] for x in self.inputs])

    def truths(self, cases: Floats) -> Floats:
        """Shape (rows, literals), with 1 where a literal holds and 0 elsewhere."""
        columns = states_in(self.inputs, cases).T
        return np.hstack([x.truths[at] for x, at in zip(self.inputs, columns, strict=True)])

    def answers(self, cases: Floats) -> Floats:
        first = self.layers[0]
        return _answers(self.truths(cases) @ first.weights + first.biases, self.layers)


def activated(sums: Floats, layer: Layer) -> Floats:
    return _ACTIVATIONS[layer.activation](sums)


def units_of(knowledge: Knowledge, real: Floats) -> Units:
    """Exact for categories. A number becomes up to CUTS steps, fitted on the `real` rows."""
    check_readable(knowledge)
    network = knowledge.network
    assert network is not None
    layers = dense_layers(network.graph)
    unsuited = UnsuitedError(
        f"the network of {knowledge.name} ({structure_text(network.graph)}) is no plain chain of "
        "dense layers with ReLU, sigmoid or tanh units; --method list and --method ruleneg read "
        "any network"
    )
    if not layers or any(layer.activation not in _ACTIVATIONS for layer in layers[:-1]):
        raise unsuited
    rows = real[:: len(real) // _PROBED_ROWS + 1]
    if (sums_of := _first_sums(knowledge, layers[0])) is None:
        raise unsuited
    origin = sums_of(rows[:1])
    inputs, weights, biases, added = [], [], origin[0], origin
    for place, variable in enumerate(knowledge.inputs):
        effects = sums_of(varied(rows[:1], place, rows[:, place])) - origin
        added = added + effects
        is_number = not isinstance(variable, CategoryVariable)
        cuts = cuts_for(rows[:, place], effects, CUTS) if is_number else []
        inputs.append(states := States.of(variable, real[:, place], cuts))
        by_state = sums_of(varied(rows[:1], place, states.values)) - origin
        if not np.isfinite(by_state).all():
            raise unsuited
        # A number's lowest state has no literal. Categories are measured from their mean.
        base = by_state[0] if is_number else by_state.mean(axis=0)
        weights.append(np.linalg.lstsq(states.truths, by_state - base, rcond=None)[0])
        biases = biases + base
    layers[0] = Layer(np.vstack(weights), biases, layers[0].activation)
    if len(layers[-1].biases) == 1:
        # The logit of the second label.
        pair, last = np.array([0, 1], np.float32), layers[-1]
        layers[-1] = Layer(last.weights * pair, last.biases * pair, "softmax")
        added = added if len(layers) > 1 else added * pair
    same = _answers(added, layers) == NetworkRunner(knowledge, network).predict(rows)
    if same.mean() < 0.99:
        raise unsuited
    return Units(inputs, layers)


def _answers(sums: Floats, layers: Sequence[Layer]) -> Floats:
    for before, layer in pairwise(layers):
        sums = activated(sums, before) @ layer.weights + layer.biases
    return np.asarray(sums.argmax(axis=1), float)


def _first_sums(knowledge: Knowledge, first: Layer) -> Callable[[Floats], Floats] | None:
    """The network, cut off after its first product with a matrix of weights."""
    network = knowledge.network
    assert network is not None
    graph = network.graph
    products = (at for at, x in enumerate(graph.operators) if x.op_type in ("Gemm", "MatMul"))
    if (at := next(products, None)) is None:
        return None
    product, port = graph.operators[at], network.output or GRAPH_OUTPUT
    # Without its biases, wherever the graph adds them.
    bare = replace(product, inputs=product.inputs[:2], outputs=("first sums",))
    double = (Attribute("to", integer=ELEMENT_TYPES["float64"]),)
    operators = (*graph.operators[:at], bare, Operator("Cast", bare.outputs, (port,), double))
    cut = replace(network, graph=replace(graph, operators=operators), reading=None)
    if graph.inputs:
        cut = replace(cut, graph=replace(cut.graph, outputs=(Signature(port, "float64"),)))
    try:
        run = NetworkRunner(knowledge, replace(cut, labels=("",) * len(first.biases))).scores
    except ValidationError:
        return None
    return lambda cases: run(cases) + first.biases
