"""Finding the cells of cases on a Kohonen map, and deciding by them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from nkdna_kg.model.decision import SOURCES, Using, shown
from nkdna_kg.model.experience import Floats, Indices, Mask
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.kohonen import Feature, KohonenMap
from nkdna_kg.model.network import Array
from nkdna_kg.model.variables import code_of
from nkdna_kg.runtime.decisions import Decisions

_VALUES_AT_ONCE = 2**18
_TRAITS = 3


def points_of(knowledge: Knowledge, features: Sequence[Feature], cases: Floats) -> Floats:
    """Of shape (cases, features), with NaN for what is missing."""
    places = {name: place for place, name in enumerate(knowledge.variables)}
    values = cases[:, [places[feature.variable] for feature in features]]
    for at, feature in enumerate(features):
        if feature.label is not None:
            code = code_of(knowledge.variables[feature.variable], feature.label)
            values[:, at] = np.where(np.isnan(values[:, at]), np.nan, values[:, at] == code)
    centres, scales = np.array([(each.centre, each.scale) for each in features]).T
    # Far beyond any prototype, and small enough to square.
    with np.errstate(over="ignore"):
        return np.asarray(np.clip((values - centres) * scales, -1e12, 1e12))


def remoteness(points: Array, known: Array | None, prototypes: Array) -> Array:
    """Squared distances over the `known` features, less each point's own squared length.

    `points` has 0 for what is missing, and `known` is None if nothing is.
    """
    squares = prototypes**2
    far = points @ (-2 * prototypes.T)
    far += squares.sum(axis=1) if known is None else known @ squares.T
    return np.asarray(far)


class MapRunner:
    title = "the map"

    def __init__(self, knowledge: Knowledge, grid: KohonenMap) -> None:
        self._knowledge, self.map = knowledge, grid
        self.prototypes = grid.prototypes.array().astype(float)

    def cells(self, cases: Floats) -> Indices:
        """The place of each case's cell; the place after the last if it has no value to go by."""
        return np.concatenate([np.zeros(0, np.intp), *(_nearest(f) for _, f in self._far(cases))])

    def errors(self, cases: Floats) -> tuple[float, float]:
        """The mean distance to a case's prototype, and the share of cases whose two nearest
        cells are no neighbours: the quantisation error and the topographic error."""
        distances, torn = [], []
        for _, far in self._far(cases):
            far = far[np.isfinite(far[:, 0])]
            two = np.argpartition(far, 1, axis=1)[:, :2]
            distances.append(np.sqrt(far.min(axis=1).clip(0)))
            torn.append(np.abs(np.diff(np.divmod(two, self.map.shape[1]))).max(axis=0) > 1)
        return float(np.concatenate(distances).mean()), float(np.concatenate(torn).mean())

    def settle(
        self, decisions: Decisions, rows: Indices, cases: Floats, allowed: Mask | None, using: Using
    ) -> None:
        """By the nearest cell that has an allowed answer."""
        outcome, cells = self._knowledge.outcome, self.map.cells
        codes = np.array(
            [np.nan if c.answer is None else code_of(outcome, c.answer) for c in cells]
        )
        shares = np.array([cell.share for cell in cells], float)
        for part, far in self._far(cases):
            far[:, np.isnan(codes)] = np.inf
            if allowed is not None:
                far[~allowed[part][:, np.nan_to_num(codes).astype(np.intp)]] = np.inf
            places, own = far.argmin(axis=1), rows[part]
            decisions.outcomes[own], decisions.confidences[own] = codes[places], shares[places]
            decisions.sources[own] = SOURCES.index("network")
            for row in own[np.isinf(far.min(axis=1))].tolist():
                decisions.fail(row, "no cell of the map has an answer for these values")

    def reasons(self, case: Floats) -> list[str]:
        place = int(self.cells(case[None])[0])
        if place == len(self.map.cells):
            return []
        cell = self.map.cells[place]
        return [f"it lies in cell {cell.name}, of {cell.size:,} experiences: {self.traits(place)}"]

    def traits(self, place: int) -> str:
        """What most sets a cell's prototype apart from the mean."""
        prototype, said = self.prototypes[place], {}
        for at in np.argsort(-np.abs(prototype), kind="stable").tolist():
            feature = self.map.features[at]
            value = prototype.item(at) / feature.scale + feature.centre
            if feature.label is None:
                # To a tenth of the variable's spread, or finer.
                value = round(value, 1 + math.ceil(math.log10(feature.scale)))
                about = shown(self._knowledge.variables[feature.variable].value_of(value))
                said[feature.variable] = f"{feature.variable} about {about}"
            elif value > 0.5:
                said[feature.variable] = f"{feature.variable} mostly {feature.label}"
            if len(said) == _TRAITS:
                break
        return ", ".join(said.values()) or "no category prevails"

    def _far(self, cases: Floats) -> Iterator[tuple[slice, Floats]]:
        """Squared distances, a part of the cases at a time; infinite for a case without values."""
        step = _VALUES_AT_ONCE // max(self.prototypes.shape) + 1
        for part in (slice(at, at + step) for at in range(0, len(cases), step)):
            points = points_of(self._knowledge, self.map.features, cases[part])
            known = ~np.isnan(points)
            points[~known] = 0
            far = remoteness(points, None if known.all() else known, self.prototypes)
            far += np.where(known.any(axis=1), (points**2).sum(axis=1), np.inf)[:, None]
            yield part, far


def _nearest(far: Floats) -> Indices:
    return np.asarray(np.where(np.isinf(far[:, 0]), far.shape[1], far.argmin(axis=1)))
