"""An agent's steps from and to Minari data sets. Reading one never makes its environment."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from nkdna_kg.exchange import minari_arrow
from nkdna_kg.exchange.minari_files import Files
from nkdna_kg.exchange.minari_folders import METADATA, data_folder
from nkdna_kg.exchange.minari_steps import steps_in
from nkdna_kg.learn.agents.spaces import MASK, environment_of, gymnasium_space
from nkdna_kg.learn.agents.worlds import registered_id
from nkdna_kg.model import limits
from nkdna_kg.model.environment import Environment, Part
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.experience import Experience, Floats, join
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.runtime.acting import allowing

try:
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    from nkdna_kg.exchange import minari_hdf5
except ImportError:
    raise InputError('Minari data sets need its package: pip install "minari[hdf5]"') from None


def read_minari(source: Any) -> tuple[Environment, Callable[[], Iterator[Experience]]]:
    """`source` is a data set's folder, or a MinariDataset. The function reads it chunk by chunk."""
    is_folder = isinstance(source, str | os.PathLike)
    place = str(source) if is_folder else "the Minari data set"
    with _reading(place):
        storage = _opened(Path(source)) if is_folder else source.storage
        numbers = range(storage.total_episodes) if is_folder else source.episode_indices
        environment = _environment(storage)

    def chunks() -> Iterator[Experience]:
        with _reading(place):
            yield from _chunks(_stored(storage, numbers, environment), len(environment.starts))

    return environment, chunks


def write_minari(knowledge: Knowledge, batches: Sequence[Experience], path: Path) -> None:
    environment = knowledge.environment
    if environment is None or not sum(map(len, batches)):
        raise InputError(
            f"{knowledge.name} has no steps from a Gymnasium environment; .parquet takes any rows"
        )
    if path.exists():
        raise InputError(f"{path} is already there; remove it, or choose the next version")
    spaces = map(gymnasium_space, (environment.observed, [environment.acted]))
    spec = _writable_spec(environment)
    episodes = (each for steps in batches for each in _episodes(knowledge, environment, steps))
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as partial:
            # Minari fails on a relative path.
            whole = Path(partial, path.name).absolute()
            whole.mkdir()
            storage = MinariStorage.new(whole / "data", *spaces, spec, jpeg_encoding=False)
            storage.update_metadata({"dataset_id": path.name, "minari_version": minari.__version__})
            storage.update_episodes(episodes)
            whole.rename(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def _writable_spec(environment: Environment) -> EnvSpec | None:
    """Gymnasium has no JSON for one that was registered by its class, or with objects."""
    with suppress(KeyError, TypeError, ValueError):
        (spec := gymnasium.registry[environment.id or ""]).to_json()
        return spec
    return None


def _opened(path: Path) -> Any:
    files = Files(data_folder(path) or path)
    files.own((folder := files.folder) / METADATA)
    # Without these Minari would make the environment, and so import whatever the file names.
    if not MinariStorage.read_raw_metadata(folder).keys() >= {"observation_space", "action_space"}:
        raise InputError("its metadata lacks the spaces; save it again with a current Minari")
    return MinariStorage.read(folder)


@contextmanager
def _reading(place: str) -> Iterator[None]:
    with located(place):
        try:
            yield
        except InputError:
            raise
        # Minari checks files by `assert`, and lets through whatever its readers raise.
        except Exception as error:
            raise InputError(f"not a readable Minari data set: {error!r}") from None


def _environment(storage: Any) -> Environment:
    environment = environment_of(storage.observation_space, storage.action_space)
    with suppress(KeyError, TypeError, ValueError):
        said = dict(json.loads(storage.metadata["env_spec"]))
        # Gymnasium wrote these before its release 1.0, and now refuses them.
        unused = [("autoreset", False), ("apply_api_compatibility", False)]
        spec = EnvSpec.from_json(json.dumps(dict(x for x in said.items() if x not in unused)))
        environment = replace(environment, id=registered_id(spec))
    return environment


def _stored(storage: Any, numbers: Iterable[int], environment: Environment) -> Iterator[Experience]:
    files = Files(Path(storage.data_path))
    if storage.FORMAT == "hdf5":
        episodes = minari_hdf5.episodes(files, numbers)
    else:
        episodes = minari_arrow.episodes(files, numbers, storage.FORMAT)
    for number, episode in zip(numbers, episodes, strict=True):
        with located(f"episode {number}"):
            steps = steps_in(episode, environment, files)
        if steps:
            yield steps


def _chunks(episodes: Iterable[Experience], width: int) -> Iterator[Experience]:
    """Whole episodes, so that none is taken for truncated where a batch ends."""
    parts: list[Experience] = []
    held = 0
    for steps in episodes:
        size = sum(array.size for array in steps.arrays())
        if parts and held + size > limits.CHUNK_VALUES:
            yield join(parts, width)
            parts, held = [], 0
        parts.append(steps)
        held += size
    if not parts:
        raise InputError("it has no steps")
    yield join(parts, width)


def _episodes(knowledge: Knowledge, environment: Environment, steps: Experience) -> Iterator[Any]:
    """An episode that does not end in a terminal step was truncated."""
    assert steps.feedback
    then, allowed = steps.feedback, allowing(replace(knowledge, constraints=()))
    count = environment.action_count or 0
    masked = any(0 < len(state.available) < count for state in knowledge.states)
    actions = _actions(environment, steps)
    for start, end in ((episode.start, episode.stop) for episode in steps.episodes()):
        cases = np.vstack([steps.inputs[start:end], then.next_inputs[end - 1]])
        last = np.arange(start, end) == end - 1
        offers = allowed(cases) if masked else None
        if then.masks is not None:
            offers = np.vstack([then.masks[start:end, 0], then.masks[end - 1, 1]])
        yield EpisodeBuffer(
            observations=_nested(environment.observed, cases + environment.starts),
            actions=actions[start:end],
            rewards=then.rewards[start:end].tolist(),
            terminations=then.terminal[start:end].tolist(),
            truncations=(last & ~then.terminal[start:end]).tolist(),
            infos={} if offers is None else {MASK: offers.astype(np.int8)},
        )


def _actions(environment: Environment, steps: Experience) -> Any:
    part = environment.acted
    if count := environment.action_count:
        actions = np.array([environment.action(code) for code in range(count)], part.dtype)
        return actions[steps.outcomes.astype(np.intp)]
    exact = steps.outcome_columns.reshape(-1, *part.shape)
    # An agent may give doubles to a space of singles.
    return typed if np.array_equal(typed := exact.astype(part.dtype), exact) else exact


def _nested(parts: Sequence[Part], values: Floats, depth: int = 0) -> Any:
    """Columns as the dicts and tuples of arrays that the space has."""
    first = parts[0]
    if len(first.path) == depth:
        return values.reshape(-1, *first.shape).astype(first.dtype)
    keys = [part.path[depth] for part in parts for _ in part.lows]
    within = {
        key: _nested(
            [part for part in parts if part.path[depth] == key],
            values[:, [each == key for each in keys]],
            depth + 1,
        )
        for key in dict.fromkeys(keys)
    }
    return tuple(within.values()) if isinstance(keys[0], int) else within
