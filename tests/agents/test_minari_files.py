"""Our readers give what Minari's own do, in each of its formats."""

import json

import gymnasium
import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from nkdna_kg.exchange.minari_sets import read_minari
from tests.agents.worlds import SPACES, Quiz, wander
from tests.fuzzing.data_sets import PICTURE, in_arrow

FORMS = ["hdf5", "arrow", "parquet"]
NESTED = spaces.Dict({"image": PICTURE, "rest": SPACES["Tuple"], "grid": SPACES["Box"]})
CHOICES = spaces.MultiDiscrete([2, 3])


def written(folder, form, space=NESTED, jpeg=True, infos=None):
    batched = gymnasium.vector.utils.batch_space(space, 3)
    batched.seed(0)
    actions, ends = np.array([[0, 2], [1, 0]]), [False, True]
    storage = MinariStorage.new(folder, space, CHOICES, data_format=form, jpeg_encoding=jpeg)
    storage.update_episodes(
        [EpisodeBuffer(None, None, None, batched.sample(), actions, [1.0, 2.0], ends, ends, infos)]
    )
    return storage


def assert_read_as_minari_does(storage):
    (theirs,) = storage.get_episodes([0])
    environment, chunks = read_minari(storage.data_path)
    (ours,) = chunks()
    seen = np.hstack(
        [x.within(theirs["observations"]).reshape(3, -1) for x in environment.observed]
    )
    assert np.array_equal(ours.inputs, seen[:-1])
    assert np.array_equal(ours.feedback.next_inputs, seen[1:])
    assert ours.outcomes.tolist() == [2, 3]
    assert ours.feedback.rewards.tolist() == [1, 2]
    assert ours.feedback.terminal.tolist() == [False, True]
    return ours


@pytest.mark.parametrize("jpeg", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_nested_spaces_and_images(tmp_path, form, jpeg):
    assert_read_as_minari_does(written(tmp_path, form, jpeg=jpeg))


@pytest.mark.parametrize("form", FORMS)
def test_each_choice_may_have_its_own_mask(tmp_path, form):
    masks = np.ones((3, 2), np.int8), np.array([[0, 0, 1], [1, 1, 0], [0, 0, 0]], np.int8)
    steps = assert_read_as_minari_does(written(tmp_path, form, infos={"action_mask": masks}))
    assert steps.feedback.masks[:, 0].tolist() == [[0, 0, 1, 0, 0, 1], [1, 1, 0, 1, 1, 0]]


@pytest.mark.parametrize("packing", ["gzip", "lzf", "arrow", "parquet"])
def test_honest_compression_is_read(tmp_path, packing):
    storage = written(tmp_path, packing if packing in FORMS else "hdf5", SPACES["Box"])
    if packing in FORMS:
        in_arrow(tmp_path)
    else:
        with h5py.File(tmp_path / "main_data.hdf5", "a") as file:
            seen = file["episode_0"].pop("observations")[...]
            options = {"compression": packing, "shuffle": True, "fletcher32": True}
            file["episode_0"].create_dataset("observations", data=seen, **options)
    assert_read_as_minari_does(storage)


def test_an_environment_that_was_registered_by_its_class_is_exported(empty, tmp_path, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Quiz-v0", Quiz, disable_env_checker=True)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    with empty.recorder("quiz", spec.id) as env:
        wander(env, 6)
    empty.export("quiz", tmp_path / "quiz-v0")
    assert minari.MinariDataset(tmp_path / "quiz-v0" / "data").total_steps == 6


def test_an_older_gymnasiums_spec_still_names_the_environment(tmp_path):
    spec = json.loads(gymnasium.spec("CartPole-v1").to_json())
    older = spec | {"autoreset": False, "apply_api_compatibility": False}
    written(tmp_path, "hdf5").update_metadata({"env_spec": json.dumps(older)})
    assert read_minari(tmp_path)[0].id == "CartPole-v1"
