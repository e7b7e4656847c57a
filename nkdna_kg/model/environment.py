"""Where an agent acts: the layout of its observations and actions, as plain data."""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, ValidationError
from nkdna_kg.model.experience import Mask
from nkdna_kg.model.variables import Variable

_KINDS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")


@dataclass(frozen=True)
class Part:
    """One array of a Gymnasium space. `path` has the keys and places that lead to it.

    `lows` and `highs` are the bounds of each element, None where there is none.
    """

    path: tuple[str | int, ...]
    kind: str
    shape: tuple[int, ...]
    dtype: str
    lows: tuple[float | None, ...]
    highs: tuple[float | None, ...]

    @cached_property
    def choices(self) -> tuple[range, ...]:
        """The values that each element can take; empty for a Box."""
        ends = () if self.kind == "Box" else zip(self.lows, self.highs, strict=True)
        return tuple(range(int(low or 0), int(high or 0) + 1) for low, high in ends)

    @cached_property
    def categories(self) -> tuple[range | None, ...]:
        """As `choices`, for the elements that are observed as categories and not as numbers."""
        if not self.kind.endswith("Discrete"):
            return (None,) * len(self.lows)
        return tuple(each if len(each) <= limits.CATEGORIES else None for each in self.choices)

    @cached_property
    def ends(self) -> tuple[Any, Any]:
        """`lows` and `highs` as arrays, which are infinite where there is no bound."""
        lows = [-np.inf if end is None else end for end in self.lows]
        highs = [np.inf if end is None else end for end in self.highs]
        return np.array(lows, float), np.array(highs, float)

    def within(self, value: Any) -> Any:
        for step in self.path:
            value = value[step]
        return value


@dataclass(frozen=True)
class Environment:
    """`id` is a name to look up in Gymnasium's registry, and `maze` the text of a user's maze.

    With neither, only the user can supply the environment. The two spaces are JSON.
    """

    observation_space: str
    action_space: str
    id: str | None = None
    maze: str | None = None

    @cached_property
    def observed(self) -> tuple[Part, ...]:
        return _parts(self.observation_space)

    @cached_property
    def acted(self) -> Part:
        return _parts(self.action_space)[0]

    @cached_property
    def action_count(self) -> int | None:
        """None where actions are continuous. Several choices at once count as one action."""
        return math.prod(map(len, self.acted.choices)) if self.acted.choices else None

    @cached_property
    def categories(self) -> tuple[range | None, ...]:
        return tuple(each for part in self.observed for each in part.categories)

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """What to subtract from `flattened` values to get a row of codes."""
        return tuple(each.start if each else 0 for each in self.categories)

    @cached_property
    def flattened(self) -> Callable[[Any], list[float]]:
        """Copies the values out of an observation, which the environment may write to again."""
        parts = self.observed
        if len(parts) > 1 or parts[0].path:
            return lambda seen: [x for part in parts for x in _elements(part.within(seen))]
        if parts[0].kind == "Discrete":
            return lambda seen: _elements(seen) if type(seen) is np.ndarray else [seen]
        return _elements

    def action(self, code: int) -> Any:
        """What `env.step` takes for the action with this code."""
        part = self.acted
        if part.kind == "Discrete":
            return part.choices[0][code]
        places = np.unravel_index(code, [len(each) for each in part.choices])
        values = [each[place] for each, place in zip(part.choices, places, strict=True)]
        return np.array(values, part.dtype).reshape(part.shape)

    def continuous_action(self, values: Any) -> Any:
        """Within the space, though a teacher or an expert's rule may ask for more."""
        kept = np.array(values, float).ravel().clip(*self.acted.ends)
        kept = kept if self.acted.dtype.startswith("float") else kept.round()
        return kept.astype(self.acted.dtype).reshape(self.acted.shape)

    def check_fit(self, inputs: Sequence[Variable], outcome: Variable) -> None:
        """A domain has one input for each observed value, and an outcome for the action."""
        sizes = [len(getattr(v, "categories", ())) for v in (*inputs, outcome)]
        wanted = [*(len(each or ()) for each in self.categories), self.action_count or 0]
        numbers = math.prod(getattr(outcome, "shape", ()))
        if sizes != wanted or not (self.action_count or numbers == len(self.acted.lows)):
            raise ValidationError("its variables and their categories must be its environment's")

    def has_spaces_of(self, other: "Environment") -> bool:
        """Whether observations and actions are laid out alike. A Box's bounds may differ."""

        def layout(each: Environment) -> list[object]:
            return [(p.path, p.shape, p.choices) for p in (*each.observed, each.acted)]

        return layout(self) == layout(other)


def checked_mask(mask: Any, environment: Environment) -> Mask:
    """Several choices at once may have a mask each, in a tuple or end to end."""
    count, sizes = environment.action_count or 0, list(map(len, environment.acted.choices))
    apart = isinstance(mask, tuple) and len(mask) == len(sizes) > 1
    available = np.array(np.hstack(mask) if apart else mask, bool)
    if available.shape == (count,) and not apart:
        return available
    if available.shape != (sum(sizes),):
        raise InputError(f"an action mask has {available.size} entries, for {count} actions")
    each = np.split(available, np.cumsum(sizes)[:-1])
    return np.asarray(reduce(np.logical_and.outer, each)).ravel()


def space_text(parts: list[Part]) -> str:
    return json.dumps(list(map(astuple, parts)), separators=(",", ":"))


def _elements(array: Any) -> list[float]:
    flat = array if type(array) is np.ndarray and array.ndim == 1 else np.ravel(array)
    elements: list[float] = flat.tolist()
    return elements


def _parts(text: str) -> tuple[Part, ...]:
    try:
        parts = tuple(
            Part(tuple(path), kind, tuple(shape), dtype, tuple(lows), tuple(highs))
            for path, kind, shape, dtype, lows, highs in json.loads(text)
        )
        sound = parts and all(
            part.kind in _KINDS
            and re.fullmatch("bool|u?int(8|16|32|64)|float(16|32|64)", part.dtype)
            and all(type(step) in (str, int) for step in part.path)
            and all(type(size) is int and size > 0 for size in part.shape)
            and math.prod(part.shape) == len(part.lows) == len(part.highs)
            and all(type(end) in (int, float, type(None)) for end in part.lows + part.highs)
            and all(map(len, part.choices))
            for part in parts
        )
    except (ValueError, TypeError, OverflowError, RecursionError):
        sound = False
    if not sound:
        raise ValidationError(f"{text[:60]!r} does not describe a space")
    return parts
