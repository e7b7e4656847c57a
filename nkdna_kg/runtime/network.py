"""Running a stored network with onnxruntime."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nkdna_kg.model.errors import InputError, ValidationError
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import GRAPH_INPUT, GRAPH_OUTPUT, Array, Network, OperatorGraph
from nkdna_kg.model.variables import ArrayVariable, score_count
from nkdna_kg.runtime.feeding import Feeder
from nkdna_kg.runtime.sessions import RunError, Session

# Few enough rows for a layer's results to stay in the processor's cache.
_CHUNK_ROWS = 512
_NO_ANSWER = "the network gives no finite answer for these values"


class GraphRunner:
    """Maps a matrix (rows, inputs) to (rows, outputs); a row gets the same bits in any batch."""

    def __init__(self, graph: OperatorGraph, inputs: int, outputs: int) -> None:
        self._outputs = outputs
        self._session = Session(graph, inputs, outputs)
        try:
            trial = self._run(np.zeros((2, inputs)))
        except RunError as error:
            raise ValidationError(str(error)) from None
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
        return self._session.run([GRAPH_OUTPUT], {GRAPH_INPUT: np.ascontiguousarray(cases)})[0]


class NetworkRunner:
    """A domain's network, taking cases with the domain's own columns."""

    def __init__(self, knowledge: Knowledge, network: Network) -> None:
        self.network = network
        self._names = list(knowledge.variables)
        places = {name: place for place, name in enumerate(self._names)}
        columns = [places[given.variable] for given in network.inputs]
        self._columns = None if columns == list(places.values()) else columns
        self.required = [places[x.variable] for x in network.inputs if not x.accepts_missing]
        outcome = knowledge.outcome
        self._shape = outcome.shape if isinstance(outcome, ArrayVariable) else ()
        self._width = len(network.labels or ()) or score_count(outcome)
        self.feeder = Feeder(knowledge, network) if network.graph.inputs else None
        if not self.feeder:
            self._graph = GraphRunner(network.graph, len(columns), self._width)

    def scores(self, cases: Floats) -> Floats:
        """One column per outcome, or a single one for a number. A row that fails has NaN."""
        if not self.feeder:
            return self._graph(cases if self._columns is None else cases[:, self._columns])
        scores = np.full((len(cases), self._width), np.nan)
        for each in self.feeder.answers(cases):
            if each.values is not None and each.values.size == len(each.rows) * self._width:
                scores[each.rows] = each.values.reshape(len(each.rows), -1)
        return scores

    def faults(self, cases: Floats, scores: Floats) -> dict[int, str]:
        """Why some rows have no answer, given the `scores` that they got."""
        faults = {}
        if self.feeder and len(failed := np.flatnonzero(~np.isfinite(scores).all(axis=1))):
            for each in self.feeder.answers(cases[failed]):
                faults |= dict.fromkeys(failed[each.rows].tolist(), each.fault or _NO_ANSWER)
        for place in () if self.feeder else self.required:
            lacking = np.flatnonzero(np.isnan(cases[:, place])).tolist()
            faults |= dict.fromkeys(lacking, f"the network needs a value of {self._names[place]}")
        return faults

    def arrays(self, cases: Floats) -> tuple[dict[int, Array], dict[int, str]]:
        """For an outcome that is an array: each row's, and why the other rows have none."""
        if not self.feeder:
            scores = self.scores(cases)
            return dict(enumerate(scores.reshape(-1, *self._shape))), self.faults(cases, scores)
        arrays: dict[int, Array] = {}
        faults: dict[int, str] = {}
        for each in self.feeder.answers(cases):
            for at, row in enumerate(each.rows.tolist()):
                if each.values is None or not np.isfinite(each.values[at]).all():
                    faults[row] = each.fault or _NO_ANSWER
                else:
                    arrays[row] = each.values[at]
        return arrays, faults

    def outputs(self, case: Floats) -> dict[str, Array]:
        """All that the graph itself gives for a matrix of one case."""
        for place in self.required:
            if math.isnan(case[0, place]):
                raise InputError(f"the network needs a value of {self._names[place]}")
        if not self.feeder:
            return {GRAPH_OUTPUT: self.scores(case)[0]}
        ports = self.network.graph.outputs
        results = self.feeder.run(self.feeder.feed(case), ports)
        return {port.name: values[0] for port, values in zip(ports, results, strict=True)}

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
