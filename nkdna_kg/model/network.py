"""A network as its ONNX operator graph, bound to a domain's variables."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.model.derivation import Derivation

OutputKind: TypeAlias = Literal["probabilities", "number", "action values"]

# Element type -> its number in ONNX's TensorProto.DataType.
ELEMENT_TYPES = {"float32": 1, "int32": 6, "int64": 7, "bool": 9, "float64": 11}
# Every network reads one float64 matrix (cases, inputs) and writes one (cases, outputs).
GRAPH_INPUT = "cases"
GRAPH_OUTPUT = "scores"


@dataclass(frozen=True)
class Tensor:
    """Little-endian elements in row-major order."""

    name: str
    element_type: str
    shape: tuple[int, ...]
    data: bytes = field(repr=False)

    @classmethod
    def of(cls, name: str, array: NDArray[Any]) -> "Tensor":
        data = array.astype(array.dtype.newbyteorder("<")).tobytes()
        return cls(name, array.dtype.name, array.shape, data)

    def array(self) -> NDArray[Any]:
        dtype = np.dtype(self.element_type).newbyteorder("<")
        return np.frombuffer(self.data, dtype).reshape(self.shape)


@dataclass(frozen=True)
class Attribute:
    """An operator's setting; exactly one of the values is given."""

    name: str
    integer: int | None = None
    number: float | None = None
    integers: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Operator:
    """One ONNX node. Inputs and outputs name tensors or other operators' results."""

    op_type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True)
class OperatorGraph:
    opset: int
    operators: tuple[Operator, ...]
    tensors: tuple[Tensor, ...]


@dataclass(frozen=True)
class NetworkInput:
    """One column of the graph's input. A category arrives as its position in `labels`."""

    variable: str
    labels: tuple[str, ...] | None = None
    accepts_missing: bool = True


@dataclass(frozen=True)
class Network:
    """`labels` names the outputs, and `feature_names` the inputs of the first dense layer.

    A network for a number has a `tolerance` within which an answer counts as right, the share
    of validation rows for which it was (`confidence`), and its `typical_error` on them (RMSE).
    `emphasis` has the factor by which each class's probability has been multiplied.
    """

    framework: str
    framework_version: str
    graph: OperatorGraph
    inputs: tuple[NetworkInput, ...]
    output_kind: OutputKind
    labels: tuple[str, ...] | None = None
    feature_names: tuple[str, ...] | None = None
    tolerance: float | None = None
    confidence: float | None = None
    typical_error: float | None = None
    emphasis: tuple[float, ...] | None = None
    derivation: Derivation | None = None
