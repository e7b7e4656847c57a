"""An operator graph as a serialised ONNX model.

The few fields that are needed are written directly, with their numbers from onnx.proto, because
importing the onnx package takes longer than all the rest of `nkdna decide`. The tests hold the
result to that package's checker.
"""

import struct
from collections.abc import Mapping

from nkdna_kg.model.network import (
    ELEMENT_TYPES,
    GRAPH_INPUT,
    GRAPH_OUTPUT,
    Attribute,
    Operator,
    OperatorGraph,
    Tensor,
)

_IR_VERSION = 9


def model_bytes(
    graph: OperatorGraph, inputs: int, outputs: int, metadata: Mapping[str, str] | None = None
) -> bytes:
    body = b"".join(
        [
            *(_bytes(1, _node(operator)) for operator in graph.operators),
            _text(2, "network"),
            *(_bytes(5, _tensor(tensor)) for tensor in graph.tensors),
            _bytes(11, _matrix(GRAPH_INPUT, inputs)),
            _bytes(12, _matrix(GRAPH_OUTPUT, outputs)),
        ]
    )
    return b"".join(
        [
            _integer(1, _IR_VERSION),
            _text(2, "nkdna_kg"),
            _bytes(7, body),
            _bytes(8, _integer(2, graph.opset)),
            *(_bytes(14, _text(1, key) + _text(2, text)) for key, text in (metadata or {}).items()),
        ]
    )


def _node(operator: Operator) -> bytes:
    return b"".join(
        [
            *(_text(1, name) for name in operator.inputs),
            *(_text(2, name) for name in operator.outputs),
            _text(4, operator.op_type),
            *(_bytes(5, _attribute(attribute)) for attribute in operator.attributes),
        ]
    )


def _attribute(attribute: Attribute) -> bytes:
    if attribute.number is not None:
        kind, value = 1, _varint(2 << 3 | 5) + struct.pack("<f", attribute.number)
    elif attribute.integer is not None:
        kind, value = 2, _integer(3, attribute.integer)
    else:
        kind, value = 7, b"".join(_integer(8, item) for item in attribute.integers or ())
    return _text(1, attribute.name) + value + _integer(20, kind)


def _tensor(tensor: Tensor) -> bytes:
    shape = b"".join(_integer(1, size) for size in tensor.shape)
    element_type = _integer(2, ELEMENT_TYPES[tensor.element_type])
    return shape + element_type + _text(8, tensor.name) + _bytes(9, tensor.data)


def _matrix(name: str, columns: int) -> bytes:
    shape = _bytes(1, _text(2, "rows")) + _bytes(1, _integer(1, columns))
    tensor_type = _integer(1, ELEMENT_TYPES["float64"]) + _bytes(2, shape)
    return _text(1, name) + _bytes(2, _bytes(1, tensor_type))


def _text(field: int, text: str) -> bytes:
    return _bytes(field, text.encode())


def _bytes(field: int, data: bytes) -> bytes:
    return _varint(field << 3 | 2) + _varint(len(data)) + data


def _integer(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value % 2**64)


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])
