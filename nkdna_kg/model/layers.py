"""The layers that can be read off an operator graph."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.model.channels import channel_count
from nkdna_kg.model.network import Operator, OperatorGraph, Tensor

LayerKind: TypeAlias = Literal["dense", "convolutional", "recurrent", "attention", "embedding"]

RECURRENT = ("RNN", "GRU", "LSTM")
REARRANGING = ("Identity", "Cast", "Transpose", "Reshape")
_ACTIVATIONS = {
    "Relu", "Tanh", "Sigmoid", "Softmax", "LogSoftmax", "LeakyRelu", "PRelu", "Elu", "Selu", "Gelu",
    "Softplus", "Mish", "HardSwish", "HardSigmoid",
}  # fmt: skip
# What can lie between a layer's sums and its activation.
_BETWEEN = {"Add", "BatchNormalization", "Identity", "Cast", "Transpose"}
# What can lie between attention's product of queries and keys and its softmax.
_MASKING = {"Add", "Mul", "Div", "Where", "Cast", "Reshape"}


@dataclass(frozen=True, eq=False)
class Layer:
    """`weights` has shape (inputs, outputs)."""

    weights: NDArray[np.float32]
    biases: NDArray[np.float32]
    activation: str


@dataclass(frozen=True, eq=False)
class Stage:
    """A layer of any kind. `inputs` and `neurons` count the values at one place or step."""

    kind: LayerKind
    inputs: int
    neurons: int
    activation: str
    dense: Layer | None = None


def stages(graph: OperatorGraph) -> list[Stage]:
    return [stage for stage in _Reader(graph).stages() if stage.inputs > 0 and stage.neurons > 0]


def dense_layers(graph: OperatorGraph) -> list[Layer]:
    """The layers of a network that is one chain of dense ones; none for any other."""
    found = stages(graph)
    layers = [stage.dense for stage in found if stage.dense]
    chained = all(one.neurons == other.inputs for one, other in pairwise(found))
    return layers if chained and len(layers) == len(found) else []


def layer_sizes(graph: OperatorGraph) -> list[int]:
    """The number of neurons in each layer, from the inputs on."""
    layers = dense_layers(graph)
    return [layer.weights.shape[0] for layer in layers[:1]] + [len(x.biases) for x in layers]


def structure_text(graph: OperatorGraph) -> str:
    if sizes := layer_sizes(graph):
        return f"{'-'.join(map(str, sizes))} neurons"
    if count := channel_count(graph):
        return f"{count} certainty-factor channel{'s' * (count > 1)}"
    kinds = Counter(stage.kind for stage in stages(graph))
    counts = [f"{count} {kind}" for kind, count in kinds.items()] or [str(len(graph.operators))]
    noun = "layer" if kinds else "operator"
    return f"{', '.join(counts)} {noun}{'s' * ((kinds.total() or len(graph.operators)) > 1)}"


class _Reader:
    def __init__(self, graph: OperatorGraph) -> None:
        self._operators = [operator for part in graph.nested() for operator in part.operators]
        self._stored = {
            tensor.name: tensor.array()
            for tensor in graph.all_tensors()
            if tensor.element_type.startswith("float")
        }
        self._fold({tensor.name: tensor for tensor in graph.tensors})
        self._makers = {name: each for each in self._operators for name in each.outputs}
        self._readers = {name: each for each in reversed(self._operators) for name in each.inputs}

    def stages(self) -> Iterator[Stage]:
        width = 0
        for operator in self._operators:
            if self._is_attention(operator):
                yield Stage("attention", width, width, "softmax")
            elif stage := self._stage(operator):
                width = stage.inputs
                yield stage

    def _fold(self, tensors: dict[str, Tensor]) -> None:
        """Weights that are only rearranged on their way to a layer count as stored."""
        for each in self._operators:
            if (
                each.op_type in REARRANGING
                and (x := self._stored.get(next(iter(each.inputs), ""))) is not None
            ):
                with suppress(ValueError, KeyError, IndexError, TypeError):
                    if each.op_type == "Transpose":
                        x = x.transpose(each.setting("perm"))
                    elif each.op_type == "Reshape":
                        x = x.reshape(tensors[each.inputs[1]].array())
                    self._stored[each.outputs[0]] = x

    def _stage(self, operator: Operator) -> Stage | None:
        kind = operator.op_type
        first, weights, third = map(self._stored.get, (*operator.inputs, "", "", "")[:3])
        if kind == "Gather" and first is not None and first.ndim == 2:
            return Stage("embedding", first.shape[0], first.shape[1], "linear")
        if weights is None or weights.ndim < 2:
            return None
        if kind in RECURRENT:
            units = operator.setting("hidden_size", 0) * len(weights)
            return Stage("recurrent", weights.shape[-1], units, kind.lower())
        activation = self._activation(operator)
        if kind in ("Conv", "ConvTranspose"):
            sizes = weights.shape[1] * operator.setting("group", 1), len(weights)
            inputs, channels = sizes if kind == "Conv" else sizes[::-1]
            return Stage("convolutional", inputs, channels, activation)
        if kind not in ("Gemm", "MatMul") or weights.ndim != 2:
            return None
        weights = weights.T if operator.setting("transB") else weights
        after = self._readers.get(operator.outputs[0])
        if third is None and after and after.op_type == "Add":
            third = next((self._stored[x] for x in after.inputs if x in self._stored), None)
        inputs, neurons = weights.shape
        if third is None or third.size not in (1, neurons):
            third = np.zeros(1, np.float32)
        biases = np.broadcast_to(third.ravel(), neurons)
        return Stage("dense", inputs, neurons, activation, Layer(weights, biases, activation))

    def _activation(self, operator: Operator) -> str:
        after: Operator | None = operator
        for _ in range(4):
            after = after and self._readers.get(after.outputs[0])
            if after is None or after.op_type not in _BETWEEN:
                break
        return after.op_type.lower() if after and after.op_type in _ACTIVATIONS else "linear"

    def _is_attention(self, operator: Operator) -> bool:
        if operator.op_type != "Softmax":
            return operator.op_type == "Attention"
        before = [operator]
        for _ in range(5):
            before = [self._makers[x] for each in before for x in each.inputs if x in self._makers]
            for each in before:
                if each.op_type in ("MatMul", "Einsum") and self._stored.keys().isdisjoint(
                    each.inputs
                ):
                    return True
            before = [each for each in before if each.op_type in _MASKING][:8]
        return False
