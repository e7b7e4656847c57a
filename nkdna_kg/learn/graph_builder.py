"""Putting an operator graph together."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from nkdna_kg.model.layers import Layer
from nkdna_kg.model.network import (
    ELEMENT_TYPES,
    GRAPH_OUTPUT,
    Attribute,
    Operator,
    OperatorGraph,
    Tensor,
)

OPSET = 17


class GraphBuilder:
    """Each method returns the name of the value that it adds."""

    def __init__(self) -> None:
        self._operators: list[Operator] = []
        self._tensors: list[Tensor] = []

    def tensor(self, name: str, array: NDArray[Any]) -> str:
        self._tensors.append(Tensor.of(name, array))
        return name

    def apply(self, op_type: str, *inputs: str, **attributes: int | tuple[int, ...]) -> str:
        output = f"{op_type.lower()}{len(self._operators) + 1}"
        settings = tuple(
            Attribute(name, integers=x) if isinstance(x, tuple) else Attribute(name, integer=x)
            for name, x in attributes.items()
        )
        self._operators.append(Operator(op_type, inputs, (output,), settings))
        return output

    def dense(self, features: str, layers: Sequence[Layer]) -> str:
        """From `features` of shape (features, rows) to (rows, outputs)."""
        values = features
        for position, layer in enumerate(layers, 1):
            weights = self.tensor(f"layer{position}.weights", layer.weights)
            biases = self.tensor(f"layer{position}.biases", layer.biases)
            values = self.apply("Gemm", values, weights, biases, transA=int(position == 1))
            if layer.activation == "SiLU":
                values = self.apply("Mul", values, self.apply("Sigmoid", values))
            elif layer.activation != "linear":
                values = self.apply(layer.activation[0].upper() + layer.activation[1:], values)
        return values

    def clipped(self, values: str, name: str, lows: NDArray[Any], highs: NDArray[Any]) -> str:
        """Unlike Clip, with bounds for each column."""
        values = self.apply("Max", values, self.tensor(f"{name}.lows", lows))
        return self.apply("Min", values, self.tensor(name, highs))

    def in_double_precision(self, values: str) -> str:
        return self.apply("Cast", values, to=ELEMENT_TYPES["float64"])

    def finish(self, values: str) -> OperatorGraph:
        to_double = (Attribute("to", integer=ELEMENT_TYPES["float64"]),)
        last = Operator("Cast", (values,), (GRAPH_OUTPUT,), to_double)
        return OperatorGraph(OPSET, (*self._operators, last), tuple(self._tensors))
