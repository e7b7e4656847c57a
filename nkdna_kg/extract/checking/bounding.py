"""Bounds on a network's outputs over a box of cases, by linear bound propagation.

The method is CROWN (Zhang et al. 2018). The first layer is a sum of one piecewise-linear curve per
input, so a linear function of it is least at one corner of each curve, and that step loses nothing.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nkdna_kg.extract.checking.piecewise import UnboundedError, read_piecewise
from nkdna_kg.extract.checking.spans import LARGEST, Box, Span, box_of, random_cases
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.matrix_form import matrix_form
from nkdna_kg.runtime.network import GraphRunner, NetworkRunner

# Logits that are closer than this may come out of a float32 softmax as equals.
_SOFTMAX_GAP = 1e-4
_LARGEST_SAFE = 1e30
_TRIAL_CASES = 16


@dataclass(frozen=True, eq=False)
class Bound:
    """The `least` value of each objective, and for the weakest the `case` where it may be so.

    `blame` says for each input how much of the bound's slack comes from its span.
    """

    least: Floats
    case: Floats
    blame: Floats


@dataclass(frozen=True, eq=False)
class _Corners:
    """The corners of every input's curve, in the order of the inputs, which begin at `starts`."""

    values: Floats
    effects: Floats
    starts: Indices


@dataclass(frozen=True, eq=False)
class _Relaxation:
    """floor * z <= ReLU(z) <= slope * z + lift for each neuron; any floor in [0, 1] will do."""

    floor: Floats
    slope: Floats
    lift: Floats


class Bounder:
    """Raises UnboundedError for a graph of another form, or one that the runtime contradicts."""

    def __init__(self, knowledge: Knowledge, runner: NetworkRunner) -> None:
        network = runner.network
        graph = matrix_form(knowledge, network)
        if graph is None or network.output_kind == "array":
            raise UnboundedError("it does not go from a row of numbers to scores")
        with np.errstate(all="ignore"):
            form = read_piecewise(graph, len(network.inputs))
        if form.softmax and network.labels is None:
            raise UnboundedError("its Softmax operator cannot be bounded")
        self._form, self._layers = form, form.layers
        self.gap = _SOFTMAX_GAP * form.softmax
        self._front = GraphRunner(form.front, len(network.inputs), len(form.features.owners))
        columns = {given.variable: column for column, given in enumerate(network.inputs)}
        self._columns = [columns.get(name, -1) for name in knowledge.variables]
        self._network_width = len(network.inputs)
        if len(columns) < len(network.inputs):
            raise UnboundedError("it reads a variable twice")
        self._curve = lru_cache(maxsize=4096)(self._corners_of)
        gaps = [given.variable for given in network.inputs if given.accepts_missing]
        ranges = box_of(knowledge.inputs, gaps)
        self._first_errors = self._errors_of_first_layer(ranges)
        self._compare(runner, ranges)

    def bound(self, box: Box, objectives: Floats, offsets: Floats) -> Bound:
        """For `objectives @ outputs + offsets`, where outputs are taken before any softmax."""
        curves = [self._curve(place, span) for place, span in enumerate(box)]
        starts = np.cumsum([0] + [len(values) for values, _ in curves[:-1]])
        values, effects = map(np.concatenate, zip(*curves, strict=True))
        corners = _Corners(values, effects, starts)
        lows = np.minimum.reduceat(corners.effects, starts)
        highs = np.maximum.reduceat(corners.effects, starts)
        first, errors = self._layers[0], [self._first_errors]
        low, high = lows.sum(0) + first.biases - errors[0], highs.sum(0) + first.biases + errors[0]
        relaxations = [_relaxed(low, high, first.rectified)]
        for before, layer in zip(self._layers, self._layers[1:], strict=False):
            if before.rectified:
                low, high = np.maximum(low, 0), np.maximum(high, 0)
            errors.append(layer.errors(np.maximum(-low, high)))
            centre = (low + high) / 2 @ layer.weights + layer.biases
            radius = (high - low) / 2 @ np.abs(layer.weights) + errors[-1]
            low, high = centre - radius, centre + radius
            if layer.rectified and len(open_ := np.flatnonzero((low < 0) & (high > 0))):
                picks = np.eye(len(low))[open_]
                least = self._least(np.vstack([picks, -picks]), relaxations, errors, corners)[0]
                low[open_] = np.maximum(low[open_], least[: len(open_)])
                high[open_] = np.minimum(high[open_], -least[len(open_) :])
            relaxations.append(_relaxed(low, high, layer.rectified))
        least, by_corner = self._least(objectives, relaxations, errors, corners)
        least = np.nan_to_num(least + offsets, nan=-np.inf)
        weakest = int(least.argmin())
        parts = np.split(by_corner[weakest], starts[1:])
        case = corners.values[starts + [part.argmin() for part in parts]]
        return Bound(least, case, (highs - lows) @ self._slack(objectives[weakest], relaxations))

    def cut_at_bend(self, place: int, span: Span) -> list[Span]:
        """A span of numbers cut at the middle bend of its curve; no pieces if it has none."""
        knots = self._curve(place, span)[0][1:-1]
        if span.codes is None and not span.missing and len(knots):
            return span.cut(Span(-LARGEST, float(knots[(len(knots) - 1) // 2])))
        return []

    def _least(
        self, rows: Floats, relaxations: list[_Relaxation], errors: list[Floats], corners: _Corners
    ) -> tuple[Floats, Floats]:
        """Lower bounds of `rows` @ a layer's results, and the first layer's share by corner."""
        total = np.zeros(len(rows))
        for depth in reversed(range(len(errors))):
            layer = self._layers[depth]
            if layer.rectified and depth < len(relaxations):
                relaxed = relaxations[depth]
                total += np.minimum(rows, 0) @ relaxed.lift
                rows = rows * np.where(rows < 0, relaxed.slope, relaxed.floor)
            total += rows @ layer.biases - np.abs(rows) @ errors[depth]
            if depth:
                rows = rows @ layer.weights.T
        by_corner = rows @ corners.effects.T
        return total + np.minimum.reduceat(by_corner, corners.starts, axis=1).sum(1), by_corner

    def _slack(self, objective: Floats, relaxations: list[_Relaxation]) -> Floats:
        """How much each neuron of the first layer matters, the undecided ones most."""
        weight = np.abs(objective)
        for layer, relaxed in zip(self._layers[:0:-1], relaxations[:0:-1], strict=True):
            weight = np.abs(layer.weights) @ (weight * relaxed.slope)
        return np.asarray(weight * (relaxations[0].slope + (relaxations[0].lift > 0)))

    def _corners_of(self, place: int, span: Span) -> tuple[Floats, Floats]:
        values, features = self._features_of(place, span)
        owned = self._form.features.owners == self._columns[place]
        return values, features @ self._layers[0].weights[owned]

    def _features_of(self, place: int, span: Span) -> tuple[Floats, Floats]:
        """The corners of an input's curve, and its features at them."""
        column = self._columns[place]
        own = self._form.features.of(column)
        numbers = np.empty(0)
        if span.codes is None and span.has_values:
            knots = own.knots()
            if span.whole:
                knots = np.concatenate([np.floor(knots), np.ceil(knots)])
            inner = knots[(knots > span.low) & (knots < span.high)]
            numbers = np.unique([span.low, span.high, *inner])
        # Categories and the missing value are few enough to ask the runtime itself.
        others = np.array([*sorted(span.codes or ()), *[np.nan] * span.missing], float)
        probes = np.zeros((len(others), self._network_width))
        probes[:, column] = others
        asked = self._front(probes)[:, self._form.features.owners == column]
        return np.concatenate([numbers, others]), np.vstack([own.at(numbers), asked])

    def _errors_of_first_layer(self, ranges: Box) -> Floats:
        owners = self._form.features.owners
        sizes, errors = np.zeros(len(owners)), np.zeros(len(owners))
        for place, (column, span) in enumerate(zip(self._columns, ranges, strict=True)):
            owned = owners == column
            sizes[owned] = np.abs(self._features_of(place, span)[1]).max(axis=0)
            if span.codes is None:
                errors[owned] = self._form.features.of(column).errors(sizes[owned])
        if not np.all(sizes + errors < _LARGEST_SAFE):
            raise UnboundedError("its features are not piecewise linear over the ranges")
        first = self._layers[0]
        return first.errors(sizes + errors) + errors @ np.abs(first.weights)

    def _compare(self, runner: NetworkRunner, ranges: Box) -> None:
        """At single cases the bounds must hold what the runtime gives."""
        cases = random_cases(ranges, _TRIAL_CASES, np.random.default_rng(0))
        for case, scores in zip(cases.tolist(), runner.scores(cases), strict=True):
            rows = np.eye(len(scores))
            if self._form.softmax:
                told = scores > 1e-20
                rows = (rows - rows[scores.argmax()])[told]
                scores = np.log(scores[told] / scores.max())
            box = tuple(_only(span, value) for span, value in zip(ranges, case, strict=True))
            bound = self.bound(box, np.vstack([rows, -rows]), np.concatenate([-scores, scores]))
            if not np.all(bound.least <= self.gap):
                raise UnboundedError("its operators do not behave as they read")


def _relaxed(low: Floats, high: Floats, rectified: bool) -> _Relaxation:
    if not rectified:
        return _Relaxation(np.ones(len(low)), np.ones(len(low)), np.zeros(len(low)))
    below, above = np.minimum(low, 0), np.maximum(high, 0)
    slope = above / np.maximum(above - below, 1e-300)
    return _Relaxation((above > -below).astype(float), slope, -below * slope)


def _only(span: Span, value: float) -> Span:
    if np.isnan(value):
        return Span(missing=True)
    return Span(value, value) if span.codes is None else Span(codes=frozenset([int(value)]))
