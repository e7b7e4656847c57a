"""What teachers answer, as a domain's outcome and as the targets of training."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Array
from nkdna_kg.model.variables import CategoryVariable, LabelType, label_text, score_count

UNBOUNDED = 1e30
_MOST_NUMBERED_CHOICES, _MOST_RELAY_LEVELS = 32, 3
# This share of all actions at exactly one extreme shows that the teacher clips there.
_SATURATED = 0.005


def choices_in(actions: Array, names: Sequence[str] | None) -> CategoryVariable | None:
    """The discrete outcome that (skills, states, ...) of actions show; None if they are numbers."""
    kind, values = actions.dtype.kind, np.unique(actions)
    if actions.size != actions.shape[0] * actions.shape[1]:
        return None
    if names is not None and len(names) > 1:
        return CategoryVariable("action", tuple(names))
    most = {"f": _MOST_RELAY_LEVELS, "U": math.inf}.get(kind, _MOST_NUMBERED_CHOICES)
    # A number that only differs from task to task is no choice.
    if len(values) > most or (kind == "f" and (actions == actions[:, :1]).all()):
        return None
    types: dict[str, LabelType] = {"U": "text", "b": "boolean", "f": "number"}
    labels = tuple(map(label_text, values.tolist()))
    return CategoryVariable(names[0] if names else "action", labels, types.get(kind, "integer"))


def answers_of(knowledge: Knowledge, actions: Array) -> Array:
    """From one skill's actions to codes of shape (states,), or to numbers (states, outputs)."""
    outcome, flat = knowledge.outcome, actions.reshape(len(actions), -1)
    if not isinstance(outcome, CategoryVariable):
        if flat.shape[1] != score_count(outcome) or flat.dtype.kind == "U":
            raise InputError(
                f"an action of {knowledge.name} has {score_count(outcome)} number(s), "
                f"but it gave {flat[0].tolist()!r:.60}, of shape {actions.shape[1:]}"
            )
        return flat.astype(float)
    count = len(outcome.categories)
    if flat.dtype.kind == "f" and flat.shape[1] == count > 1:
        return np.asarray(flat.argmax(axis=1))
    distinct, places = np.unique(flat, axis=0, return_inverse=True)
    return np.array([_code(knowledge, outcome, row.tolist()) for row in distinct])[places.ravel()]


def _code(knowledge: Knowledge, outcome: CategoryVariable, action: list[Any]) -> int:
    environment = knowledge.environment
    if environment and not isinstance(action[0], str):
        choices = environment.acted.choices
        if len(action) == len(choices) and all(map(range.__contains__, choices, action)):
            places = [int(value) - each.start for value, each in zip(action, choices, strict=True)]
            return int(np.ravel_multi_index(places, list(map(len, choices))))
    elif len(action) == 1:
        if (code := outcome.find(label_text(action[0]))) is not None:
            return code
        if outcome.label_type == "text" and action[0] in range(len(outcome.categories)):
            return int(action[0])
    raise InputError(
        f"it gave {action[0] if len(action) == 1 else action!r:.60}, which is none of the "
        f"actions of {knowledge.name}: {listed(outcome.categories)}"
    )


def stated_bounds(bounds: Any, outputs: int, called: str = "--bounds") -> Array:
    """Of shape (2, outputs), from a pair (low, high) of numbers or lists. None is no bound."""
    try:
        ends = [np.broadcast_to(np.array(end, float).ravel(), outputs) for end in bounds]
        lows, highs = ends
    except (TypeError, ValueError):
        several = f" or {outputs}" * (outputs > 1)
        raise InputError(
            f"{called} is a low and a high end, each one number{several}, not {bounds!r:.60}"
        ) from None
    found = np.array([np.nan_to_num(lows, nan=-np.inf), np.nan_to_num(highs, nan=np.inf)])
    if (found[0] > found[1]).any():
        raise InputError(f"{called} has its low end above its high end: {bounds!r:.60}")
    return np.asarray(found.clip(-UNBOUNDED, UNBOUNDED))


def shown_bounds(answers: Array) -> Array:
    """Where teachers saturate, of shape (2, outputs), from (skills, states, outputs)."""
    ends = np.array([answers.min(axis=(0, 1)), answers.max(axis=(0, 1))])
    at_end = answers == ends[:, None, None]
    # One skill that keeps to a constant says nothing of what the others may do.
    varied = (answers != answers[:, :1]).any(axis=1, keepdims=True)
    saturated = (at_end & varied).mean(axis=(1, 2)) > _SATURATED
    return np.where(saturated, ends, [[-UNBOUNDED], [UNBOUNDED]])


def scaling_of(answers: Array) -> Array:
    """Each output's centre and spread."""
    centres, spreads = answers.mean(axis=(0, 1)), answers.std(axis=(0, 1))
    varies = spreads > 1e-9 * np.abs(centres)
    return np.array([centres, np.where(varies, spreads, np.maximum(np.abs(centres), 1) * 1e-3)])
