"""A small graph cannot keep its caller waiting, and an ordinary one pays nothing for that."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from onnx.helper import make_node as node

from nkdna_kg.exchange.networks.onnx_graph import graph_of
from nkdna_kg.runtime.sessions import Session
from nkdna_kg.runtime.workload import workload_of
from tests.networks.models import linear_onnx, onnx_model

HURRIED = """
from nkdna_kg.model import limits
from nkdna_kg.cli.main import main
limits.NETWORK_SECONDS = 0.2
main()
"""


def model_of(*nodes, **tensors):
    return onnx_model(nodes, {"x": ["n", 2]}, {"y": ["n", 2]}, **tensors)


def slow_pool():
    return model_of(
        node("ConstantOfShape", ["shape"], ["image"]),
        node("MaxPool", ["image"], ["pooled"], kernel_shape=[1500, 1500]),
        node("ReduceMax", ["pooled"], ["top"], keepdims=0),
        node("Add", ["x", "top"], ["y"]),
        shape=np.array([1, 1, 3000, 3000]),
    )


def test_one_operator_that_takes_hours_is_not_waited_for(tmp_path):
    (path := tmp_path / "pool.onnx").write_bytes(slow_pool().SerializeToString())
    command = [sys.executable, "-c", HURRIED, "--kb", tmp_path / "knowledge", "import", path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert "did not answer in 0.2 seconds" in done.stderr


def test_only_the_first_run_on_a_shape_takes_a_thread(monkeypatch):
    graph, started = graph_of(linear_onnx([[1, 2], [3, 4]], [0, 0])), []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda x: started.append(start(x)))
    session, counts = Session(graph), []
    for rows in (1, 1, 5, 1, 5):
        session.run([graph.outputs[0].name], {graph.inputs[0].name: np.ones((rows, 2), "f")})
        counts.append(len(started))
    assert counts == [1, 1, 2, 2, 2]


def test_a_graph_runs_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    session = Session(graph_of(model_of(node("Neg", ["x"], ["y"]))))
    assert session.run(["y"], {"x": np.ones((1, 2), "f")})[0].tolist() == [[-1, -1]]


SHAPE, PRODUCT = node("Shape", ["x"], ["s"]), node("MatMul", ["v", "v"], ["p"])
COPY, LAST = node("Neg", ["w"], ["v"]), node("MatMul", ["x", "p"], ["y"])


@pytest.mark.parametrize(
    ("nodes", "steady", "foldable"),
    [
        ([SHAPE, node("Expand", ["x", "s"], ["y"])], True, True),
        ([node("Cast", ["x"], ["s"], to=7), node("Expand", ["x", "s"], ["y"])], False, True),
        ([node("NonZero", ["x"], ["y"])], False, True),
        ([COPY, node("MatMul", ["x", "v"], ["y"])], True, True),
        ([COPY, PRODUCT, LAST], True, False),
        ([PRODUCT, COPY, LAST], True, False),
    ],
)
def test_what_operators_say_of_the_work(nodes, steady, foldable):
    graph = graph_of(model_of(*nodes, w=np.eye(2, dtype="f")))
    assert workload_of(graph) == (steady, foldable, 16)
