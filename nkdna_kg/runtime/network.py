"""Running a stored network with onnxruntime."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nkdna_kg.model.errors import ValidationError, listed
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import GRAPH_INPUT, GRAPH_OUTPUT, Network, OperatorGraph
from nkdna_kg.runtime.onnx_bytes import model_bytes

# None of these loops, reads a file or runs other code.
OPERATORS = frozenset(
    {"Add", "Cast", "Clip", "Concat", "Div", "Equal", "Gather", "Gemm", "Identity", "IsNaN"}
    | {"MatMul", "Mul", "Relu", "Sigmoid", "Softmax", "Sub", "Tanh", "Transpose", "Where"}
)
# Few enough rows for a layer's results to stay in the processor's cache.
_CHUNK_ROWS = 512


class GraphRunner:
    """Maps a matrix (rows, inputs) to (rows, outputs); a row gets the same bits in any batch."""

    def __init__(self, graph: OperatorGraph, inputs: int, outputs: int) -> None:
        if unknown := sorted({operator.op_type for operator in graph.operators} - OPERATORS):
            raise ValidationError(f"the network uses unsupported operators: {listed(unknown)}")
        # onnxruntime reports usage to its makers unless this is set before it loads.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._outputs = outputs
        try:
            self._session = onnxruntime.InferenceSession(
                model_bytes(graph, inputs, outputs), options, ["CPUExecutionProvider"]
            )
            trial = self._run(np.zeros((2, inputs)))
        # onnxruntime's errors have no base class of their own.
        except Exception as error:
            raise ValidationError(f"the network does not run: {error}") from None
        if trial.shape != (2, outputs) or not np.isfinite(trial).all():
            raise ValidationError(f"the network does not give {outputs} finite outputs per case")

    def __call__(self, cases: Floats) -> Floats:
        if 0 < len(cases) <= _CHUNK_ROWS:
            return self._run(cases)
        scores = np.empty((len(cases), self._outputs))

        def fill(start: int) -> None:
            rows = slice(start, start + _CHUNK_ROWS)
            scores[rows] = self._run(cases[rows])

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            list(threads.map(fill, range(0, len(cases), _CHUNK_ROWS)))
        return scores

    def _run(self, cases: Floats) -> Floats:
        feed = {GRAPH_INPUT: np.ascontiguousarray(cases)}
        scores: Floats = self._session.run([GRAPH_OUTPUT], feed)[0]
        return scores


class NetworkRunner:
    """A domain's network, taking cases with the domain's own columns."""

    def __init__(self, knowledge: Knowledge, network: Network) -> None:
        self.network = network
        places = {name: place for place, name in enumerate(knowledge.variables)}
        columns = [places[given.variable] for given in network.inputs]
        self._columns = None if columns == list(places.values()) else columns
        self.required = [places[x.variable] for x in network.inputs if not x.accepts_missing]
        self._graph = GraphRunner(network.graph, len(columns), len(network.labels or [None]))

    def scores(self, cases: Floats) -> Floats:
        """One column per outcome, or a single one for a number."""
        return self._graph(cases if self._columns is None else cases[:, self._columns])

    def without_emphasis(self, scores: Floats) -> Floats:
        """From `scores`, of which the best is chosen, to the probabilities themselves."""
        if self.network.emphasis is None:
            return scores
        plain = scores / self.network.emphasis
        return np.asarray(plain / plain.sum(axis=1, keepdims=True))

    def predict(self, cases: Floats) -> Floats:
        """The best outcome's code, or the number, whatever the constraints say."""
        scores = self.scores(cases)
        return scores[:, 0] if self.network.labels is None else scores.argmax(axis=1).astype(float)
