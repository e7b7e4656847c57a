"""Calling a user's controller, whichever way it takes states, and checking what it gives."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array
from nkdna_kg.model.positions import as_array

_TRIED_STATES = 64
# Answers that change by this share of their spread when asked again come from a hidden state.
_UNSTEADY = 0.3


class Controller:
    """From states of shape (count, ...) to actions of shape (count, ...).

    Unless `batched` says whether the function takes many states at once, the first call finds out.
    """

    def __init__(self, function: Callable[[Any], Any], batched: bool | None = None) -> None:
        self._function, self.batched = function, batched

    def __call__(self, states: Array) -> Array:
        if self.batched is None:
            self.batched = self._takes_batches(states)
        if not self.batched:
            return _array([self._ask(state) for state in states], states)
        actions = self._ask(states)
        if actions.shape[:1] != states.shape[:1]:
            raise _wrong_shape(states, actions)
        return _array(actions, states)

    def check_steady(self, states: Array) -> None:
        """A policy has no memory, so it cannot follow a controller that has."""
        tried = states[:_TRIED_STATES]
        first, again = self(tried), self(tried[::-1])[::-1]
        if first.dtype.kind == "f":
            unsteady = np.std(first - again) > _UNSTEADY * np.std(first) + 1e-9
        else:
            unsteady = np.mean(first != again) > _UNSTEADY
        if unsteady:
            raise InputError(
                "it gives other actions when it is asked again, and a policy has no memory; "
                "make what it remembers, such as an integral, part of the state, and add no noise"
            )

    def _takes_batches(self, states: Array) -> bool:
        # Sizes that no axis of a state has, so that an answer's length cannot fit by chance.
        sizes = [size for size in range(7, 16) if size not in states.shape[1:]][:2]
        batches = [np.resize(states, (size, *states.shape[1:])) for size in sizes]
        try:
            answers = [self._ask(batch) for batch in batches]
        except InputError as error:
            with suppress(InputError):
                self._ask(states[0])
                return False
            raise error
        if [answer.shape[:1] for answer in answers] == [(size,) for size in sizes]:
            # A function of one state may take a batch for one large state, as a norm does.
            with suppress(InputError, ValueError, TypeError):
                alone = np.array([self._ask(state) for state in batches[0]])
                in_both = self._ask(batches[1])[: sizes[0]]
                mixes = not np.allclose(in_both, answers[0], rtol=1e-4, equal_nan=True)
                return not (mixes and alone.shape == answers[0].shape)
            return True
        if answers[0].shape == answers[1].shape:
            with suppress(InputError):
                if self._ask(states[0]).ndim < 2:
                    return False
        raise _wrong_shape(batches[0], answers[0])

    def _ask(self, states: Array) -> Array:
        try:
            # A controller may write to what it is given.
            answer = self._function(states.copy() if np.ndim(states) else states.item())
            answer = as_array(answer) if hasattr(answer, "detach") else answer
        except InputError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"on states of shape {states.shape} it raised {cause}") from error
        try:
            return np.array(answer.numpy() if hasattr(answer, "numpy") else answer)
        except ValueError:
            raise InputError(f"its answer is no array of actions: {answer!r:.80}") from None


def _array(answers: Any, states: Array) -> Array:
    try:
        actions = np.asarray(answers)
    except ValueError:
        raise InputError("its actions differ in shape from state to state") from None
    if actions.dtype.kind == "O" and all(isinstance(label, str) for label in actions.flat):
        actions = actions.astype(str)
    if actions.dtype.kind not in "biufU" or not actions.size:
        raise InputError(f"an action is a number, an array or a label, not {actions[0]!r:.60}")
    if actions.dtype.kind == "f" and not np.isfinite(actions).all():
        row = int(np.argwhere(~np.isfinite(actions))[0, 0])
        what = "NaN" if np.isnan(actions[row]).any() else "an infinite action"
        raise InputError(f"it gave {what} for the state {np.round(states[row], 6).tolist()}")
    return actions


def _wrong_shape(states: Array, actions: Array) -> InputError:
    return InputError(
        f"for {len(states)} states it gave actions of shape {actions.shape}; expected one row "
        f"for each state, as in ({len(states)},) or ({len(states)}, 2)"
    )
