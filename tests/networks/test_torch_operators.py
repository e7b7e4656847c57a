"""`to_torch` computes each operator as onnxruntime does."""

import numpy as np
import pytest
import torch
from onnx.helper import make_node as node

from tests.networks.models import onnx_model

CASES = np.array([[0.7, 0.9], [0.1, 0.2], [0.3, 0.6]])
TENSORS = {
    "w": np.array([[1, -2], [3, -4]], "f"),
    "one": np.float32(1),
    "zero": np.float32(0),
    "two": np.int64(2),
    "shape": np.array([-1, 2, 1]),
    "first": np.int64(0),
}
NODES = {
    "Selu": [node("Selu", ["h"], ["y"], alpha=2.0, gamma=3.0)],
    "Min": [node("Min", ["h", "one", "zero"], ["y"])],
    "Clip": [node("Clip", ["h"], ["y"])],
    "Div": [
        node("Cast", ["h"], ["whole"], to=7),
        node("Div", ["whole", "two"], ["half"]),
        node("Cast", ["half"], ["y"], to=1),
    ],
    "Softmax": [
        node("Reshape", ["h", "shape"], ["tall"]),
        node("Softmax", ["tall"], ["shares"]),
        node("Flatten", ["shares"], ["y"]),
    ],
}


def model_of(nodes, shape):
    nodes = [node("MatMul", ["x", "w"], ["h"]), *nodes]
    used = {name: x for name, x in TENSORS.items() if any(name in each.input for each in nodes)}
    model = onnx_model(nodes, {"x": ["n", 2]}, {"y": shape}, **used)
    model.opset_import[0].version = 12
    return model


@pytest.mark.parametrize("kind", NODES)
def test_an_operator_in_its_rarer_form(empty, kind):
    domain = empty.adopt("net", model_of(NODES[kind], ["n", 2]), labels=[])
    wanted = [domain.outputs(case)["y"] for case in CASES]
    assert np.allclose(domain.to_torch()(torch.tensor(CASES)).detach(), wanted, atol=1e-5)


@pytest.mark.parametrize("labels", [[], ["no", "yes"]])
def test_a_result_without_a_second_axis_gets_one(empty, labels):
    model = model_of([node("Gather", ["h", "first"], ["y"], axis=1)], ["n"])
    results = empty.adopt("net", model, labels=labels).to_torch()(torch.tensor(CASES)).detach()
    assert results.shape == (3, len(labels) or 1)
    assert np.allclose(results[:, -1], CASES @ [1, 3])
