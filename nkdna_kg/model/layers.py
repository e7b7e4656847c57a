"""The dense layers that can be read off an operator graph."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.model.network import OperatorGraph

_ACTIVATIONS = {"Relu", "Tanh", "Sigmoid", "Softmax"}


@dataclass(frozen=True, eq=False)
class Layer:
    """`weights` has shape (inputs, outputs)."""

    weights: NDArray[np.float32]
    biases: NDArray[np.float32]
    activation: str


def dense_layers(graph: OperatorGraph) -> list[Layer]:
    """Each Gemm with stored weights and biases, and the activation that follows it."""
    tensors = {tensor.name: tensor for tensor in graph.tensors}
    activations = {
        operator.inputs[0]: operator.op_type.lower()
        for operator in graph.operators
        if operator.op_type in _ACTIVATIONS
    }
    layers = []
    for operator in graph.operators:
        stored = [tensors[name].array() for name in operator.inputs[1:] if name in tensors]
        if operator.op_type == "Gemm" and len(stored) == 2:
            transposed = any(a.name == "transB" and a.integer for a in operator.attributes)
            weights = stored[0].T if transposed else stored[0]
            biases = np.broadcast_to(stored[1].ravel(), weights.shape[1])
            layers.append(Layer(weights, biases, activations.get(operator.outputs[0], "linear")))
    return layers


def layer_sizes(graph: OperatorGraph) -> list[int]:
    """The number of neurons in each layer, from the inputs on."""
    layers = dense_layers(graph)
    return [layer.weights.shape[0] for layer in layers[:1]] + [len(x.biases) for x in layers]
