"""Running a graph that keeps its maker's inputs and outputs on a domain's cases."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, ValidationError
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Array, Network, NetworkInput, Signature
from nkdna_kg.model.variables import ArrayVariable, CategoryVariable, Variable
from nkdna_kg.runtime.arrays import Pixels, held, read_array
from nkdna_kg.runtime.sessions import RunError, Session
from nkdna_kg.runtime.softmax import softmax

# Each array has its cases along the first axis.
Batch = dict[str, Array]
_CHUNK_ROWS = 2048
_CHUNK_ARRAYS = 16
_TIE = 1e-5
# The usual ways to scale pixels, as (mean, spread): to 0..1, not at all, to -1..1, and ImageNet's.
_SCALINGS = (((0.0,), (255.0,)), ((0.0,), (1.0,)), ((127.5,), (127.5,)))
_IMAGENET = ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))


@dataclass(frozen=True, eq=False)
class Answers:
    """What the network gave for some `rows`, or else the `fault` that they share."""

    rows: Indices
    values: Array | None = None
    fault: str = ""


class Feeder:
    def __init__(
        self, knowledge: Knowledge, network: Network, session: Session | None = None
    ) -> None:
        self._network, self._graph = network, network.graph
        self._session = session or Session(network.graph)
        places = {name: place for place, name in enumerate(knowledge.variables)}
        self._sources: dict[str, list[tuple[int, NetworkInput, Variable]]] = defaultdict(list)
        for given in network.inputs:
            source = places[given.variable], given, knowledge.variables[given.variable]
            self._sources[str(given.feeds)].append(source)
        every = [source for sources in self._sources.values() for source in sources]
        self._arrays = [(p, x, v) for p, x, v in every if isinstance(v, ArrayVariable)]
        self._required = [(p, v.name) for p, x, v in every if not x.accepts_missing]

    def answers(self, cases: Floats) -> Iterator[Answers]:
        """Of the output that decides, as the network's `reading` has it. A row fails alone."""
        ready = np.ones(len(cases), bool)
        for place, name in self._required:
            if (lacking := ready & np.isnan(cases[:, place])).any():
                yield Answers(np.flatnonzero(lacking), fault=f"the network needs a value of {name}")
                ready &= ~lacking
        rows, step = np.flatnonzero(ready), _CHUNK_ARRAYS if self._arrays else _CHUNK_ROWS
        for start in range(0, len(rows), step):
            yield from self._answered(cases, rows[start : start + step])

    def feed(self, cases: Floats, scaling: int | None = None) -> Batch:
        """Raises InputError unless the cases' arrays can be read, and are alike in shape."""
        return {port.name: self._filled(port, cases, scaling) for port in self._graph.inputs}

    def run(self, batch: Batch, outputs: Sequence[Signature]) -> list[Array]:
        count = len(next(iter(batch.values())))
        size = self._network.batch_size or count
        turns = math.ceil(min(size, count) / (1 if self._arrays else limits.NETWORK_ROWS))
        parts = []
        for start in range(0, count, size):
            # A graph that is frozen at one size gets its last case again, to fill up.
            rows = (
                slice(None) if size == count else np.arange(start, start + size).clip(0, count - 1)
            )
            feed = {
                port.name: np.moveaxis(batch[port.name][rows], 0, port.case_axis)
                for port in self._graph.inputs
            }
            results = self._session.run([port.name for port in outputs], feed, turns)
            parts.append([_by_case(*pair, size) for pair in zip(outputs, results, strict=True)])
        return [np.concatenate(results)[:count] for results in zip(*parts, strict=True)]

    def _answered(self, cases: Floats, rows: Indices) -> Iterator[Answers]:
        try:
            yield Answers(rows, self._decided(cases[rows]))
        except InputError as error:
            if isinstance(error, ValidationError):
                raise
            if len(rows) == 1:
                yield Answers(rows, fault=str(error))
                return
            for part in np.array_split(rows, len(rows) if self._arrays else 2):
                yield from self._answered(cases, part)

    def _decided(self, cases: Floats) -> Array:
        network = self._network
        port = [port for port in self._graph.outputs if port.name == network.output]
        try:
            return read_output(network, self.run(self.feed(cases), port)[0])
        except _UnscaledError:
            if network.labels is None:
                raise
            ways = [
                read_output(network, self.run(self.feed(cases, way), port)[0])
                for way in range(len(_SCALINGS) + 1)
            ]
            if np.ptp([scores.argmax(axis=1) for scores in ways], axis=0).any():
                raise
            return ways[0]

    def _filled(self, port: Signature, cases: Floats, scaling: int | None) -> Array:
        sources = self._sources[port.name]
        place, given, variable = sources[0]
        if isinstance(variable, ArrayVariable):
            tickets = cases[:, place].tolist()
            arrays = [_array(port, given, variable, held(x), scaling) for x in tickets]
            if len({array.shape for array in arrays}) > 1:
                raise InputError(f"the arrays of {variable.name} differ in shape")
            return _as_type(port, np.stack(arrays), variable.name)
        text = port.element_type == "string"
        matrix = np.stack([_column(x, v, cases[:, at], text) for at, x, v in sources], axis=1)
        shape = port.case_shape
        if shape is None or -1 in shape or math.prod(shape) != len(sources):
            shape = (len(sources),)
        return _as_type(port, matrix.reshape(len(cases), *shape), variable.name)


class _UnscaledError(InputError):
    """Nobody has said how an image is scaled."""


def read_output(network: Network, values: Array) -> Array:
    """From what the graph gives to a score for each label, or to numbers."""
    reading, labels = network.reading, network.labels or ()
    if reading == "label":
        # A graph gives the label itself, or its place among the labels.
        codes = {str(code): code for code in range(len(labels))}
        codes |= {label: code for code, label in enumerate(labels)}
        given = [codes.get(str(label), -1) for label in values.reshape(len(values), -1)[:, 0]]
        return np.vstack([np.eye(len(labels)), np.full(len(labels), np.nan)])[given]
    values = values.astype(float)
    if network.output_kind == "array":
        return values
    # Of a sequence of answers, the last has seen it all.
    width = 1 if reading in ("probability", "logit") else len(labels) or 1
    values = values.reshape(len(values), -1)[:, -width:]
    if reading == "probability":
        return np.hstack([1 - values, values])
    if reading in ("logit", "logits"):
        values = values if width > 1 else np.hstack([np.zeros_like(values), values])
        with np.errstate(all="ignore"):
            values = softmax(values)
    elif any(each.op_type == "TreeEnsembleClassifier" for each in network.graph.operators):
        # A forest's tied votes differ by their rounding; its framework picks the first.
        best = values.max(axis=1, keepdims=True)
        values = np.where(best - values < _TIE, best, values)
    return values


def _by_case(port: Signature, values: Array, count: int) -> Array:
    if count == 1 and values.shape[port.case_axis :][:1] != (1,):
        return np.asarray(values)[None]
    if values.shape[port.case_axis :][:1] != (count,):
        raise RunError(f"the output {port.name} does not have one result for each case")
    return np.moveaxis(values, port.case_axis, 0)


def _column(given: NetworkInput, variable: Variable, codes: Floats, as_text: bool) -> Array:
    if not isinstance(variable, CategoryVariable):
        return codes
    labels = variable.categories
    values: list[object]
    if as_text:
        values = [*labels, ""]
    elif given.indicates is not None:
        values = [*(float(label == given.indicates) for label in labels), 0.0]
    elif variable.label_type == "text":
        return codes
    else:
        values = [*(float(variable.python_value(c) or 0) for c in range(len(labels))), math.nan]
    places = np.nan_to_num(codes, nan=len(labels)).astype(np.intp)
    return np.array(values, object if as_text else float)[places]


def _array(
    port: Signature, given: NetworkInput, variable: ArrayVariable, value: object, way: int | None
) -> Array:
    array = read_array(variable, value)
    if array is None:
        if not given.accepts_missing or -1 in variable.shape:
            raise InputError(f"the network needs a value of {variable.name}")
        return np.zeros(variable.shape)
    if not isinstance(array, Pixels):
        return array
    if given.mean and given.spread:
        scaling = given.mean, given.spread
    elif port.element_type == "uint8":
        return array.values
    elif way is None:
        raise _UnscaledError(
            f"the answer depends on how the pixels of {variable.name} are scaled, which the "
            "network does not say; adopt it again with --pixels 1 or 255, and any --mean and --std"
        )
    else:
        colour = variable.shape[0 if variable.image == "channels first" else -1] == 3
        scaling = (*_SCALINGS, _IMAGENET if colour else _SCALINGS[0])[way]
    shape = (-1, 1, 1) if variable.image == "channels first" else (-1,)
    mean, spread = (np.reshape(numbers, shape) for numbers in scaling)
    return np.asarray((array.values - mean) / spread)


def _as_type(port: Signature, values: Array, name: str) -> Array:
    if port.element_type == "string":
        return values
    with np.errstate(all="ignore"):
        cast = values.astype(port.element_type)
    if cast.dtype.kind != "f" and not np.array_equal(cast, values):
        raise InputError(f"the network reads {name} as {port.element_type}, which it does not fit")
    return cast
