"""Building a skill memory, and adding to one without damage to the skills that it has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nkdna_kg.learn.skills import autoencoder, cloning
from nkdna_kg.learn.skills.lessons import Lessons
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array
from nkdna_kg.model.notes import counted, status
from nkdna_kg.model.skills import weight_count
from nkdna_kg.runtime.recalling import POOR_ERROR
from nkdna_kg.runtime.skill_networks import decoded, encoded

DIMENSIONS = 8
# For continuous and for discrete actions: the mean error that calls for no further attempt, and
# how far an old skill may move when the decoder is rebuilt.
_GOOD = {False: 0.1, True: 0.04}
_DRIFT = {False: 0.05, True: 0.02}
_MORE_EFFORT = 3
# A larger memory is kept only if it cuts the error to this share.
_WORTHWHILE = 0.7
# New skills suit the old decoder if their errors are within this factor of the old ones'.
_ALIKE = 1.3
_NEGLIGIBLE = 0.02


@dataclass(frozen=True, eq=False)
class Built:
    """`arrays` are the autoencoder's and the base network. The rest has a row for each skill."""

    arrays: Mapping[str, Array]
    vectors: Array
    errors: Array

    @property
    def fault(self) -> float:
        """The mean error, unless one skill is far worse."""
        return float(max(self.errors.mean(), self.errors.max() / 2))


@dataclass(frozen=True, eq=False)
class Course:
    """Skills to store: first those with `old` weights, whose lessons are their own actions.

    `points` are their tasks', or NaN. Without `dimensions`, there are as many as it takes.
    """

    lessons: Lessons
    layers: Sequence[int]
    points: Array
    dimensions: int | None
    random: np.random.Generator
    old: Array

    @property
    def new(self) -> Lessons:
        return self.lessons.of(slice(len(self.old), None))


def built(course: Course, starts: Array | None = None, least: int = DIMENSIONS) -> Built:
    """The smallest memory that is good enough. New skills are cloned from `starts`, if given."""
    discrete, best = course.lessons.bounds is None, None
    for attempt in _attempts(course, starts, least):
        if attempt.errors[: len(course.old)].max(initial=0) > _DRIFT[discrete]:
            continue
        if best is None or attempt.fault < _WORTHWHILE * best.fault:
            best = attempt
        if best.fault <= _GOOD[discrete]:
            break
    if best is None:
        raise InputError(
            "no decoder was found that takes the new skills and keeps the old ones; "
            "give more --dimensions, or the new skills a memory of their own"
        )
    return best


def fitted(
    arrays: Mapping[str, Array],
    lessons: Lessons,
    layers: Sequence[int],
    guesses: Array | None = None,
) -> Built:
    """Vectors for new skills in a memory that stays as it is.

    The encoder knows only weights that grew from the base network, so each skill is cloned first.
    Fitting starts from its vector, or from the skill's row of `guesses` if that acts about as well.
    """
    start = encoded(arrays, cloning.clones(lessons, arrays["base"], layers, 1))
    if guesses is not None:
        guessed, own = (lessons.errors(decoded(arrays, x), layers) for x in (guesses, start))
        start = np.where((guessed < 2 * own)[:, None], guesses, start)
    vectors = autoencoder.fitted_vectors(arrays, start, lessons, layers)
    return Built(arrays, vectors, lessons.errors(decoded(arrays, vectors), layers))


def suits(errors: Array, old_errors: Array) -> Array:
    """For each new skill, whether it is recalled about as well as the old ones."""
    return np.asarray(errors <= np.clip(_ALIKE * old_errors.max(), _NEGLIGIBLE, POOR_ERROR))


def _attempts(course: Course, starts: Array | None, least: int) -> Iterator[Built]:
    count, layers = len(course.lessons), course.layers
    most = min(limits.SKILL_DIMENSIONS, weight_count(layers))
    first = course.dimensions or min(least, most)
    second = course.dimensions or max(first, min(2 * first, count - 1, most))
    for dimensions, effort in ((first, 1), (second, _MORE_EFFORT)):
        again = " again, at greater length," * (effort > 1)
        status(f"Storing {counted(count, 'skill')}{again} as vectors of {dimensions} numbers...")
        base = _base(course, effort) if starts is None else course.old.mean(axis=0)
        clones = cloning.clones(course.new, base if starts is None else starts, layers, effort)
        weights = np.concatenate([course.old, clones])
        start = autoencoder.principal(weights, dimensions, course.points, course.random)
        arrays = autoencoder.trained(start, weights, course.lessons, layers, course.points, effort)
        yield _measured(course, arrays | {"base": base}, weights)
    # With a dimension for each skill, principal components alone give every policy back exactly.
    needed = min(count - 1, least + len(course.new)) if len(course.old) else count - 1
    if needed <= (course.dimensions or most):
        status("These skills have little in common, so each is cloned at length...")
        weights = np.concatenate([course.old, cloning.thorough_clones(course.new, clones, layers)])
        exact = autoencoder.principal(weights, max(needed, first), course.points, course.random)
        yield _measured(course, exact | {"base": base}, weights)


def _base(course: Course, effort: int) -> Array:
    offsets = np.square(course.points).sum(axis=1)
    central = int(np.nan_to_num(offsets, nan=np.inf).argmin())
    return cloning.base_network(course.lessons, central, course.layers, effort, course.random)


def _measured(course: Course, arrays: Mapping[str, Array], weights: Array) -> Built:
    vectors = encoded(arrays, weights)
    errors = course.lessons.errors(decoded(arrays, vectors), course.layers)
    return Built(arrays, vectors, errors)


def with_inherited_errors(memory: Built, old_errors: Array, *, discrete: bool) -> Built:
    """An old skill's teacher is gone, so what it has drifted is added to the error that it had."""
    inherited = np.pad(old_errors, (0, len(memory.errors) - len(old_errors)))
    return replace(memory, errors=(np.add if discrete else np.hypot)(memory.errors, inherited))
