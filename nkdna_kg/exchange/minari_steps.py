"""An episode of a Minari data set as steps, once its arrays are found to fit its spaces."""

import io
from typing import Any

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from nkdna_kg.exchange.minari_files import Episode, Files, Place, spelt
from nkdna_kg.learn.agents.spaces import MASK, steps_of
from nkdna_kg.model.environment import Environment, Part, checked_mask
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Experience, Mask
from nkdna_kg.model.network import Array


def steps_in(episode: Episode, environment: Environment, files: Files) -> Experience | None:
    """None for an episode without a step."""
    rewards = _found(episode, ("rewards",))
    if not (count := len(rewards)):
        return None

    def values(name: str, part: Part, rows: int) -> Array:
        place = name, *part.path
        stored = _found(episode, place, pictured=part.dtype == "uint8" and len(part.shape) > 1)
        if isinstance(stored, list):
            files.count_values(len(stored) * len(part.lows))
            stored = np.array([_pixels(image, part, place) for image in stored])
        return _matrix(stored, place, rows, len(part.lows))

    observed = [values("observations", part, count + 1) for part in environment.observed]
    seen, actions = np.hstack(observed, dtype=float), values("actions", environment.acted, count)
    rewards = _matrix(rewards, ("rewards",), count, 1)[:, 0]
    ended = _matrix(_found(episode, ("terminations",)), ("terminations",), count, 1)[:, 0] != 0
    masks = _masks(episode, environment, ended, files) if environment.action_count else None
    return steps_of(environment, seen[:-1], actions, rewards, seen[1:], ended, masks)


def _found(episode: Episode, place: Place, *, pictured: bool = False) -> Any:
    if (stored := episode(place, pictured)) is None:
        raise InputError(f"it lacks {spelt(place)}")
    return stored


def _matrix(values: Array, place: Place, rows: int, width: int) -> Array:
    if values.shape[:1] != (rows,) or values.size != rows * width:
        raise InputError(
            f"{spelt(place)} has the shape {values.shape}, where its space and the number of "
            f"rewards need {rows:,} rows of {width:,}"
        )
    return values.reshape(rows, width)


def _pixels(data: bytes, part: Part, place: Place) -> Array:
    with JpegImageFile(io.BytesIO(data)) as image:
        if (image.height, image.width) != part.shape[:2]:
            raise InputError(
                f"{spelt(place)} has an image of {image.height} by {image.width} pixels, where "
                f"its space has the shape {part.shape}"
            )
        return np.asarray(image)


def _masks(episode: Episode, environment: Environment, ended: Mask, files: Files) -> Mask | None:
    """Before and after each step. Several choices at once may have a mask each."""
    given: Any = episode(("infos", MASK), False)
    if given is None:
        places = range(len(environment.acted.choices))
        apart: list[Any] = [episode(("infos", MASK, at), False) for at in places]
        if any(each is None for each in apart):
            return None
        given = list(zip(*apart, strict=True))
    shape = len(ended) + 1, environment.action_count or 0
    files.count(3 * shape[0] * shape[1])
    offers = np.ones(shape, bool)
    for at, mask in enumerate(given[: len(offers) - ended[-1]]):
        offers[at] = checked_mask(mask, environment)
    return np.stack([offers[:-1], offers[1:]], axis=1)
