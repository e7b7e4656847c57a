"""Any network over a row of numbers as a graph from the matrix of cases to that of scores."""

from dataclasses import replace

import numpy as np

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import (
    ELEMENT_TYPES,
    GRAPH_INPUT,
    GRAPH_OUTPUT,
    Attribute,
    Network,
    Operator,
    OperatorGraph,
    Tensor,
)
from nkdna_kg.model.variables import ArrayVariable


def matrix_form(
    knowledge: Knowledge, network: Network, *, logits: bool = False
) -> OperatorGraph | None:
    """None if it has no such form. With `logits`, a last softmax is left out."""
    graph = network.graph
    if graph.inputs:
        port = graph.inputs[0]
        plain = len(graph.inputs) == 1 and len(port.axes or "") == 2 and not port.case_axis
        for given in network.inputs:
            variable = knowledge.variables[given.variable]
            coded = getattr(variable, "label_type", "text") == "text" and given.indicates is None
            coded |= given.labels in (("0", "1"), ("false", "true")) and given.indicates is None
            plain &= coded and not isinstance(variable, ArrayVariable)
        if not plain or "float" not in str(port.element_type) or network.reading == "label":
            return None
        graph = _wrapped(network)
    needed, operators = {GRAPH_OUTPUT}, []
    last = logits and network.output_kind == "probabilities"
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            if last and operator.op_type in ("Softmax", "LogSoftmax"):
                operator = Operator("Identity", operator.inputs, operator.outputs)
            last &= operator.op_type in ("Cast", "Identity")
            needed.update(operator.inputs)
            operators.append(operator)
    return replace(graph, operators=tuple(reversed(operators)))


def _wrapped(network: Network) -> OperatorGraph:
    graph, port = network.graph, network.graph.inputs[0]

    def own(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"its {x}" if x in (GRAPH_INPUT, GRAPH_OUTPUT) else x for x in names)

    def cast(source: str, result: str, to: str) -> Operator:
        return Operator("Cast", (source,), (result,), (Attribute("to", integer=ELEMENT_TYPES[to]),))

    inner = [replace(x, inputs=own(x.inputs), outputs=own(x.outputs)) for x in graph.operators]
    first, result = own((port.name, str(network.output)))
    operators = [cast(GRAPH_INPUT, first, str(port.element_type)), *inner]
    tensors = graph.tensors
    if network.reading == "probability":
        # Of the logit under the last sigmoid.
        at = max((n for n, x in enumerate(operators) if x.op_type == "Sigmoid"), default=0)
        operators[at] = replace(operators[at], op_type="Identity")
    operators.append(cast(result, "its result", "float64"))
    result = "its result"
    if any(x.name == network.output and len(x.axes or "") == 1 for x in graph.outputs):
        tensors += (Tensor.of("its column", np.array([-1, 1])),)
        operators.append(Operator("Reshape", (result, "its column"), (result := "its matrix",)))
    if network.reading in ("logit", "probability"):
        tensors += (Tensor.of("its pair", np.array([[0.0, 1.0]])),)
        operators.append(Operator("MatMul", (result, "its pair"), (result := "its logits",)))
    operators.append(
        Operator("Softmax" if network.reading else "Identity", (result,), (GRAPH_OUTPUT,))
    )
    return replace(graph, operators=tuple(operators), tensors=tensors, inputs=(), outputs=())
