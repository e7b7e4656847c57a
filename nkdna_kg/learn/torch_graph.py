"""A dense network's operator graph as a torch module, whose layers' weights are its parameters."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import torch
from torch.nn import functional

from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import REARRANGING
from nkdna_kg.model.matrix_form import matrix_form
from nkdna_kg.model.network import (
    ELEMENT_TYPES,
    GRAPH_INPUT,
    GRAPH_OUTPUT,
    Operator,
    OperatorGraph,
    Tensor,
)
from nkdna_kg.model.positions import named_columns
from nkdna_kg.model.variables import labels_of

_TYPES = {number: getattr(torch, name, None) for name, number in ELEMENT_TYPES.items()}


def _gemm(operator: Operator, a: Any, b: Any, c: Any = None) -> Any:
    product = (a.T if operator.setting("transA") else a) @ (
        b.T if operator.setting("transB") else b
    )
    product = operator.setting("alpha", 1.0) * product
    return product if c is None else product + operator.setting("beta", 1.0) * c


def _gather(operator: Operator, values: Any, places: Any) -> Any:
    return values[(slice(None),) * (operator.setting("axis", 0) % values.ndim) + (places,)]


def _reshape(_: Operator, values: Any, shape: Any) -> Any:
    return values.reshape([size or values.shape[at] for at, size in enumerate(shape.tolist())])


def _batch_norm(operator: Operator, x: Any, scale: Any, bias: Any, mean: Any, variance: Any) -> Any:
    """By the stored statistics, which do not train."""
    epsilon = operator.setting("epsilon", 1e-5)
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def _layer_norm(operator: Operator, x: Any, scale: Any, bias: Any = None) -> Any:
    shape = x.shape[operator.setting("axis", -1) :]
    return functional.layer_norm(x, shape, scale, bias, operator.setting("epsilon", 1e-5))


def _squeeze(operator: Operator, values: Any, axes: Any = None) -> Any:
    chosen = operator.setting("axes") if axes is None else axes.tolist()
    return values.squeeze() if chosen is None else values.squeeze(tuple(chosen))


def _divide(a: Any, b: Any) -> Any:
    return torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc")


def _clip(operator: Operator, x: Any, low: Any = None, high: Any = None) -> Any:
    low, high = operator.setting("min", low), operator.setting("max", high)
    return x if low is None and high is None else x.clamp(low, high)


def _selu(operator: Operator, x: Any) -> Any:
    alpha, gamma = operator.setting("alpha", 1.67326319), operator.setting("gamma", 1.05070102)
    return gamma * functional.elu(x, alpha)


def _over_the_rest(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda op, x: function(x.flatten(op.setting("axis", 1)), -1).reshape(x.shape)


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *arguments: function(*arguments)


_PLAIN: dict[str, Callable[..., Any]] = {
    "Add": torch.add, "Sub": torch.sub, "Mul": torch.mul, "Div": _divide, "MatMul": torch.matmul,
    "Equal": torch.eq, "IsNaN": torch.isnan, "Where": torch.where, "Identity": torch.as_tensor,
    "Relu": torch.relu, "Tanh": torch.tanh, "Sigmoid": torch.sigmoid, "Erf": torch.erf,
    "Softplus": functional.softplus, "Min": lambda *x: reduce(torch.minimum, x),
    "GreaterOrEqual": torch.ge, "LessOrEqual": torch.le, "And": torch.logical_and,
    "Or": torch.logical_or, "Pow": torch.pow, "Neg": torch.neg, "Abs": torch.abs,
    "Sqrt": torch.sqrt, "Log": torch.log, "Exp": torch.exp,
    "Max": lambda *x: reduce(torch.maximum, x),
    "Mish": functional.mish, "HardSwish": functional.hardswish, "Softsign": functional.softsign,
    "Reciprocal": torch.reciprocal, "Greater": torch.gt, "Less": torch.lt,
}  # fmt: skip
_OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: _plain(function) for name, function in _PLAIN.items()},
    "Gemm": _gemm,
    "Gather": _gather,
    "Reshape": _reshape,
    "Squeeze": _squeeze,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "Dropout": lambda op, x, *_: x,
    "PRelu": lambda op, x, slope: torch.where(x < 0, slope * x, x),
    "Celu": lambda op, x: functional.celu(x, op.setting("alpha", 1.0)),
    "Gelu": lambda op, x: functional.gelu(x, approximate=op.setting("approximate", "none")),
    "HardSigmoid": lambda op, x: (op.setting("alpha", 0.2) * x + op.setting("beta", 0.5)).clamp(
        0, 1
    ),
    "Cast": lambda op, x: x.to(_TYPES[op.setting("to")]),
    "Clip": _clip,
    "Selu": _selu,
    "Concat": lambda op, *parts: torch.cat(parts, op.setting("axis")),
    "Transpose": lambda op, x: x.permute(op.setting("perm", tuple(reversed(range(x.ndim))))),
    "Flatten": lambda op, x: x.reshape(x.shape[: op.setting("axis", 1)].numel(), -1),
    "Softmax": lambda op, x: x.softmax(op.setting("axis", -1)),
    "LogSoftmax": lambda op, x: x.log_softmax(op.setting("axis", -1)),
    "LeakyRelu": lambda op, x: functional.leaky_relu(x, op.setting("alpha", 0.01)),
    "Elu": lambda op, x: functional.elu(x, op.setting("alpha", 1.0)),
    "Scaler": lambda op, x: (
        (x - x.new_tensor(op.setting("offset"))) * x.new_tensor(op.setting("scale"))
    ),
}
# Before opset 13, these work on all the axes from theirs on, taken as one.
_OLDER_OPERATORS = _OPERATORS | {
    "Softmax": _over_the_rest(torch.softmax),
    "LogSoftmax": _over_the_rest(torch.log_softmax),
}


class GraphModule(torch.nn.Module):
    """Takes a matrix (cases, inputs), and gives logits for classes, or else the network's numbers.

    `encode` makes that matrix from a table, and `targets` the outcomes' codes or numbers.
    """

    def __init__(self, knowledge: Knowledge, read: Callable[[Any, Any], Any]) -> None:
        super().__init__()
        assert knowledge.network
        network = replace(knowledge.network, graph=_untied(knowledge.network.graph))
        knowledge = replace(knowledge, network=network)
        assert knowledge.network
        self._knowledge, self._read = knowledge, read
        graph = matrix_form(knowledge, knowledge.network, logits=True)
        strange = (
            sorted({each.op_type for each in graph.operators} - {*_OPERATORS}) if graph else []
        )
        if graph is None or strange:
            why = f"it has {listed(strange)}" if strange else "it does not read a row of numbers"
            raise InputError(
                f"the network of {knowledge.name} is no plain dense one: {why}; "
                "`distil` trains a module to answer as it does"
            )
        self._operators, self._opset = graph.operators, graph.opset
        # Probabilities that come from no softmax have their logarithms as logits.
        gives_classes = knowledge.network.output_kind == "probabilities"
        self._takes_logs = gives_classes and graph == matrix_form(knowledge, knowledge.network)
        self._order = [
            list(knowledge.variables).index(x.variable) for x in knowledge.network.inputs
        ]
        trained = _layer_tensors(knowledge.network.graph.operators)
        # A tensor that two layers share stays one parameter.
        self._names = {tensor.name: f"tensor{at}" for at, tensor in enumerate(graph.tensors)}
        for tensor in (x for x in graph.tensors if x.element_type != "string"):
            values = torch.tensor(tensor.array())
            if tensor.name in trained and values.is_floating_point():
                self.register_parameter(self._names[tensor.name], torch.nn.Parameter(values))
            else:
                self.register_buffer(self._names[tensor.name], values)

    def forward(self, cases: torch.Tensor) -> torch.Tensor:
        values = {name: getattr(self, own, None) for name, own in self._names.items()}
        values[GRAPH_INPUT] = cases.double()[:, self._order]
        functions = _OLDER_OPERATORS if self._opset < 13 else _OPERATORS
        for operator in self._operators:
            arguments = (values.get(name) for name in operator.inputs)
            values[operator.outputs[0]] = functions[operator.op_type](operator, *arguments)
        scores = values[GRAPH_OUTPUT]
        assert scores is not None
        return (scores.clamp(min=1e-30).log() if self._takes_logs else scores).float()  # type: ignore[no-any-return]

    def encode(self, table: Any) -> torch.Tensor:
        table = named_columns(self._knowledge, table)
        return torch.tensor(self._read(table, self._knowledge.inputs))

    def targets(self, table: Any) -> torch.Tensor:
        values = torch.tensor(self._read(table, [self._knowledge.outcome]))
        return values[:, 0].long() if labels_of(self._knowledge.outcome) else values.float()

    def knowledge(self) -> Knowledge:
        """The domain's variables, and its network with the weights as they now are."""
        old, now = self._knowledge, dict(self.named_parameters())
        assert old.network
        tensors = tuple(
            Tensor.of(x.name, now[own].detach().cpu().numpy())
            if (own := self._names.get(x.name, "")) in now
            else x
            for x in old.network.graph.tensors
        )
        graph = replace(old.network.graph, tensors=tensors)
        network = replace(old.network, graph=graph, derivation=None, curves=())
        if tensors != old.network.graph.tensors:
            # What was measured of the old weights, or built into them, no longer holds.
            network = replace(network, emphasis=None, confidence=None)
        return Knowledge(old.name, old.inputs, old.outcome, network=network)


def _untied(graph: OperatorGraph) -> OperatorGraph:
    """Exporters store equal vectors once, such as a fresh normalisation's scale and variance."""
    vectors = {tensor.name: tensor for tensor in graph.tensors if len(tensor.shape) == 1}
    copies = [x for x in graph.operators if x.op_type == "Identity" and x.inputs[0] in vectors]
    return replace(
        graph,
        operators=tuple(x for x in graph.operators if x not in copies),
        tensors=(
            *graph.tensors,
            *(replace(vectors[x.inputs[0]], name=x.outputs[0]) for x in copies),
        ),
    )


def _layer_tensors(operators: tuple[Operator, ...]) -> set[str]:
    products = {each.outputs[0] for each in operators if each.op_type == "MatMul"}
    names: set[str] = set()
    for each in reversed(operators):
        is_bias = each.op_type == "Add" and products.intersection(each.inputs)
        if each.op_type in ("Gemm", "MatMul") or is_bias:
            names.update(each.inputs)
        elif each.op_type in ("BatchNormalization", "LayerNormalization", "PRelu"):
            names.update(each.inputs[1:3])
        elif each.op_type in REARRANGING and each.outputs[0] in names:
            names.add(each.inputs[0])
    return names
