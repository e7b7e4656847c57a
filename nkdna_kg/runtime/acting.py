"""A domain as a policy: from what an environment observes to what it can do."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nkdna_kg.model.decision import Using
from nkdna_kg.model.environment import Environment, checked_mask
from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.model.experience import Floats, Mask
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import labels_of
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.runtime.decisions import Decisions
from nkdna_kg.runtime.memory import Memory


def act(decider: Decider, observation: Any, mask: Any, using: Using) -> Any:
    knowledge, environment = decider.knowledge, decider.knowledge.environment
    if mask is not None and environment and environment.acted.choices[1:]:
        with suppress(TypeError, ValueError):
            mask = checked_mask(mask, environment)
    available = None if mask is None else _truths(mask)
    count = len(labels_of(knowledge.outcome) or ())
    if available is not None and available.size != count:
        raise InputError(f"{knowledge.name} has {count} actions, not the mask's {available.size}")
    case = _observed(environment, observation) if environment else None
    case = _read(decider, observation) if case is None else case
    decisions = decisions_to_act(decider, case, available, using)
    if decisions.errors:
        raise InputError(decisions.errors[0])
    if environment is None:
        return decisions[0].value
    if count:
        return environment.action(int(decisions.outcomes[0]))
    return continuous_action(environment, decisions)


def decisions_to_act(
    decider: Decider, case: Floats, available: Mask | None, using: Using
) -> Decisions:
    knowledge, decisions = decider.knowledge, decider.decide(case, using, available)
    is_policy = knowledge.sequential and knowledge.network and knowledge.extracted
    if decisions.errors and using == "rules" and is_policy:
        # Every matching rule concludes a barred action. The rules' return was measured this way.
        return decider.decide(case, "all", available)
    return decisions


def continuous_action(environment: Environment, decisions: Decisions) -> Any:
    return environment.continuous_action(decisions[0].value)


def decider_of(knowledge: Knowledge) -> Decider:
    """For a domain that is not stored, and so has no rows."""
    return Decider(knowledge, lambda: Memory(knowledge, {}))


def allowing(knowledge: Knowledge) -> Callable[[Floats], Mask]:
    """Gives the actions, of shape (cases, actions), that states and constraints leave."""
    decider = decider_of(replace(knowledge, expert_rules=(), extracted=None))
    count = len(labels_of(knowledge.outcome) or ())

    def allowed(cases: Floats) -> Mask:
        limited = decider.allowed(cases)
        return np.ones((len(cases), count), bool) if limited is None else limited

    return allowed


def _truths(mask: Any) -> Mask:
    with suppress(TypeError, ValueError):
        return np.array(mask, float).astype(bool).reshape(1, -1)
    raise InputError(f"a mask has a truth for each action, unlike {mask!r:.60}")


def _observed(environment: Environment, observation: Any) -> Floats | None:
    """None unless it is an observation as the environment gives them."""
    try:
        values = np.array([environment.flattened(observation)])
    except (LookupError, TypeError, ValueError):
        return None
    if values.dtype.kind not in "biuf" or values.shape != (1, len(environment.starts)):
        return None
    for value, choices in zip(values[0].tolist(), environment.categories, strict=True):
        if choices and value not in choices:
            raise InputError(f"observed {value}, outside {choices.start} to {choices.stop - 1}")
    return None if np.isinf(values).any() else values.astype(float) - environment.starts


def _read(decider: Decider, observation: Any) -> Floats:
    """A case, or its values alone in the order of the inputs."""
    knowledge = decider.knowledge
    if not isinstance(observation, Mapping) and not decider.cases.takes_arrays:
        names, values = list(knowledge.variables), np.ravel(np.array(observation, object))
        if len(values) != len(names):
            raise InputError(f"{knowledge.name} observes {listed(names)}, not {len(values)} values")
        observation = dict(zip(names, values, strict=True))
    return decider.cases.read(observation)
