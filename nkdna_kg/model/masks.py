"""The action masks of steps as text, which names the available actions and so outlasts codes."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from nkdna_kg.model.errors import ValidationError, located
from nkdna_kg.model.experience import Mask
from nkdna_kg.model.variables import CategoryVariable, Variable

# The stored names of the masks before and after a step.
MASK_TERMS = ("nk:actionMask", "nk:nextActionMask")


def mask_texts(
    actions: Variable, masks: Mask, write: Callable[[list[str]], str] = json.dumps
) -> list[str | None]:
    """`masks` has shape (steps, actions). One that leaves every action has no text."""
    assert isinstance(actions, CategoryVariable)
    labels, keys = np.array(actions.categories), [mask.tobytes() for mask in masks]
    distinct = {key: np.frombuffer(key, bool) for key in set(keys)}
    texts = {key: write(labels[mask].tolist()) for key, mask in distinct.items() if not mask.all()}
    return list(map(texts.get, keys))


def json_labels(text: str) -> list[str]:
    try:
        labels = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        labels = None
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise ValidationError(f"an action mask is a JSON array of names, not {str(text)[:60]!r}")
    return labels


def read_masks(
    actions: Variable,
    sides: Sequence[Sequence[str | None]],
    place: Callable[[int], str],
    read: Callable[[str], list[str]] = json_labels,
) -> Mask | None:
    """From the texts before and after each step, as `Feedback` holds them."""
    known: dict[str, Mask] = {}
    masks = None
    for side, texts in enumerate(sides):
        for row, text in enumerate(texts):
            if not text:
                continue
            if not isinstance(actions, CategoryVariable):
                raise ValidationError(f"{place(row)}: only categories can be masked")
            if masks is None:
                masks = np.ones((len(texts), len(sides), len(actions.categories)), bool)
            if text not in known:
                known[text] = np.zeros(len(actions.categories), bool)
                with located(place(row)):
                    known[text][list(map(actions.code_of, read(text)))] = True
            masks[row, side] = known[text]
    return masks
