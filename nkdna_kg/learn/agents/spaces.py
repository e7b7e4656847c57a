"""Gymnasium's spaces as plain data and back, and as a domain's variables."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space, spaces

from nkdna_kg.model import limits
from nkdna_kg.model.conditions import Comparison
from nkdna_kg.model.environment import Environment, Part, space_text
from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.model.experience import TRAINING, Experience, Feedback, Floats, Mask
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Constraint
from nkdna_kg.model.variables import ArrayVariable, CategoryVariable, NumberVariable, Variable

Names: TypeAlias = str | Sequence[str] | None
_Path: TypeAlias = tuple[str | int, ...]

MASK = "action_mask"
# Environments write float32's largest number for "no bound".
_UNBOUNDED = 1e30


def environment_of(observations: Space[Any], actions: Space[Any]) -> Environment:
    # Counted before they are listed, since a space of any size is quickly made.
    arrays = list(_arrays(observations, ()))
    if not 0 < sum(math.prod(x.shape or ()) for x, _ in arrays) <= limits.OBSERVED_VALUES:
        raise InputError(f"an observation must have 1 to {limits.OBSERVED_VALUES:,} values")
    if isinstance(actions, spaces.Dict | spaces.Tuple):
        raise InputError(f"an action must be one number or array, not {actions}")
    if math.prod(actions.shape or ()) > limits.OBSERVED_VALUES:
        raise InputError(f"an action must have at most {limits.OBSERVED_VALUES:,} values")
    observed = list(itertools.starmap(_part, arrays))
    environment = Environment(space_text(observed), space_text([_part(actions, ())]))
    if (environment.action_count or 0) > limits.ACTIONS:
        raise InputError(f"{actions} has more than {limits.ACTIONS:,} actions")
    return environment


def gymnasium_space(parts: Sequence[Part], depth: int = 0) -> Space[Any]:
    first = parts[0]
    if len(first.path) > depth:
        groups = itertools.groupby(parts, lambda part: part.path[depth])
        within = [(key, gymnasium_space(list(group), depth + 1)) for key, group in groups]
        if isinstance(first.path[depth], int):
            return spaces.Tuple(space for _, space in within)
        return spaces.Dict([(str(key), space) for key, space in within])
    lows, highs = (
        np.reshape([far if end is None else end for end in ends], first.shape).astype(first.dtype)
        for ends, far in ((first.lows, -np.inf), (first.highs, np.inf))
    )
    if first.kind == "Box":
        return spaces.Box(lows, highs, dtype=lows.dtype.type)
    if first.kind == "MultiBinary":
        return spaces.MultiBinary(first.shape if first.shape[1:] else first.shape[0])
    if first.kind == "Discrete":
        return spaces.Discrete(int(highs - lows + 1), start=int(lows))
    return spaces.MultiDiscrete(highs - lows + 1, lows.dtype.type, start=lows)


def new_agent(name: str, environment: Environment, observed: Names, actions: Names) -> Knowledge:
    """The ranges of its numbers are empty, until experience widens them."""
    defaults = [name for part in environment.observed for name in _element_names(part)]
    inputs = tuple(
        CategoryVariable(each, tuple(map(str, choices)), "integer")
        if choices
        else NumberVariable(each, np.inf, -np.inf)
        for each, choices in zip(
            _named(observed, defaults, "observed values"), environment.categories, strict=True
        )
    )
    outcome = _outcome(environment, actions)
    constraints = []
    masks = [v for v, x in zip(inputs, defaults, strict=True) if x.startswith(f"{MASK}_")]
    if isinstance(outcome, CategoryVariable) and len(masks) == len(outcome.categories):
        for mask, label in zip(masks, outcome.categories, strict=True):
            barred = Comparison(mask.name, "=", "0" if isinstance(mask, CategoryVariable) else 0.0)
            constraints.append(Constraint(mask.name, label, barred))
    return Knowledge(
        name, inputs, outcome, True, constraints=tuple(constraints), environment=environment
    )


def require_discrete(environment: Environment, doing: str) -> None:
    if environment.action_count is None:
        raise InputError(
            f"{doing} needs discrete actions, and these are continuous; "
            "`nkdna import` takes a policy for them from Stable-Baselines3"
        )


def steps_of(
    environment: Environment,
    seen: Floats,
    actions: Any,
    rewards: Any,
    after: Floats,
    ended: Mask,
    masks: Mask | None,
) -> Experience:
    """From flattened observations, and actions of shape (steps, values of an action).

    `masks` are those before and after each step.
    """
    choices = environment.acted.choices
    for what, values, ranges in (
        ("an observation", np.vstack([seen, after]), environment.categories),
        ("an action", actions, choices or [None] * actions.shape[1]),
    ):
        for column, each in zip(values.T, ranges, strict=True):
            if each and not (inside := (column >= each.start) & (column < each.stop)).all():
                raise InputError(f"{what} of {column[~inside][0]:g} is outside its space")
    if choices:
        places = (actions - [each.start for each in choices]).astype(np.intp)
        actions = np.ravel_multi_index(tuple(places.T), list(map(len, choices)))[:, None]
    elif actions.shape[1] != len(environment.acted.lows) or not np.isfinite(actions).all():
        raise InputError("an action needs a finite number for each value of its space")
    then = Feedback(np.array(rewards, float), after - environment.starts, ended, masks)
    splits = np.full(len(actions), TRAINING, np.uint8)
    return Experience.of(seen - environment.starts, actions.astype(float), splits, then)


def names_in(given: Names) -> list[str] | None:
    names = given.split(",") if isinstance(given, str) else given
    return None if names is None else [str(name).strip() for name in names]


def _outcome(environment: Environment, names: Names) -> Variable:
    part = environment.acted
    if part.choices:
        defaults = ["_".join(map(str, each)) for each in itertools.product(*part.choices)]
        labels = tuple(_named(names, defaults, "actions"))
        numbered = names is None and len(part.choices) == 1
        return CategoryVariable("action", labels, "integer" if numbered else "text")
    (name,) = _named(names, ["action"], "continuous action")
    if part.lows[1:]:
        return ArrayVariable(name, shape=part.shape)
    return NumberVariable(name, part.lows[0] or 0.0, part.highs[0] or 0.0)


def _named(given: Names, defaults: list[str], what: str) -> list[str]:
    names = names_in(given)
    if names is not None and not (len(set(names) - {""}) == len(names) == len(defaults)):
        raise InputError(
            f"give {len(defaults)} different names for the {what}, in order, not {listed(names)}"
        )
    return names or defaults


def _element_names(part: Part) -> list[str]:
    keyed = part.path and isinstance(part.path[0], str)
    stem = part.path if keyed else ("observation", *part.path)
    return ["_".join(map(str, (*stem, *place))) for place in np.ndindex(part.shape)]


def _arrays(space: Space[Any], path: _Path) -> Iterator[tuple[Space[Any], _Path]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        pairs = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, inner in pairs:
            yield from _arrays(inner, (*path, key))
    else:
        yield space, path


def _part(space: Space[Any], path: _Path) -> Part:
    ends: tuple[Any, Any]
    match space:
        case spaces.Box():
            kind, ends = "Box", (space.low, space.high)
        case spaces.Discrete():
            kind, ends = "Discrete", (space.start, space.start + space.n - 1)
        case spaces.MultiDiscrete():
            kind, ends = "MultiDiscrete", (space.start, space.start + space.nvec - 1)
        case spaces.MultiBinary():
            kind, ends = "MultiBinary", (np.zeros(space.shape), np.ones(space.shape))
        case _:
            raise InputError(
                f"a {type(space).__name__} space is not supported; use Box, Discrete, "
                "MultiDiscrete or MultiBinary, or a Tuple or Dict of them"
            )
    lows, highs = (
        tuple(end if abs(end) < _UNBOUNDED else None for end in np.ravel(each).tolist())
        for each in ends
    )
    return Part(path, kind, tuple(map(int, space.shape or ())), str(space.dtype), lows, highs)
