"""Steps whose actions are a Box's numbers."""

from functools import partial

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3 import PPO, SAC, TD3

from nkdna_kg import InputError, KnowledgeBase
from nkdna_kg.rdf.vocabulary import domain_iri
from tests.agents.test_checkpoints import FORCE, FORCES, assert_acts_alike, saved
from tests.agents.test_recording import collected
from tests.agents.worlds import Quiz, steps_in, wander

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEN = spaces.Box(-1, 1, (2,))
CASE = {"observation_0": 0.1, "observation_1": 0.2}


def recorded(kb, actions, observations=SEEN, name="arm"):
    with kb.recorder(name, Quiz(observations, actions)) as env:
        return np.array([step[1] for step in wander(env, 12)])


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (SEEN, FORCE),
        (SEEN, FORCES),
        (spaces.Discrete(3), spaces.Box(-np.inf, np.inf, (2, 2), np.float64)),
        (spaces.Discrete(3), spaces.Box(-9, 9, (), np.int32)),
    ],
)
def test_actions_come_back_exactly(empty, tmp_path, observations, actions):
    taken = recorded(empty, actions, observations)
    for name in ("arm.nkdna", "arm.ttl", "arm-v0"):
        empty.export("arm", tmp_path / name, with_experience=True)
        other = KnowledgeBase(tmp_path / f"from {name}")
        other.import_file(tmp_path / name, name="arm")
        assert np.array_equal(steps_in(other, "arm").outcome_columns, taken.reshape(12, -1))
        assert other.check().conforms
    episodes = minari.MinariDataset(tmp_path / "arm-v0" / "data")
    written = np.concatenate([episode.actions for episode in episodes])
    assert np.array_equal(written, taken)
    assert (written.dtype, episodes.action_space) == (actions.dtype, actions)


@pytest.mark.parametrize(("actions", "column"), [(FORCE, "action"), (FORCES, "action_2")])
def test_sparql_and_recall_see_the_actions(empty, actions, column):
    taken = recorded(empty, actions)
    number = f"<{domain_iri('arm')}/variable/{column}>"
    found = empty.query(f"SELECT ?a {{ [] {number} ?a ; nk:rowNumber ?n }} ORDER BY ?n")
    assert [row["a"] for row in found] == taken[:, -1].tolist()
    (nearest,) = empty["arm"].recall(CASE, count=1)
    assert np.array_equal(np.ravel(nearest.outcome), taken[int(nearest.id.split("/")[1]) - 1])


@pytest.mark.parametrize("size", [1, 2])
def test_a_step_keeps_what_was_asked_for(empty, tmp_path, size):
    class Clipping(gymnasium.ActionWrapper):
        def action(self, action):
            return action.clip(-1, 1, out=action).astype(np.float32)

    with empty.recorder("arm", Clipping(Quiz(SEEN, spaces.Box(-1, 1, (size,))))) as env:
        env.reset()
        for wrong in (np.full(size, np.nan), np.zeros(3)):
            with pytest.raises(InputError, match=f"is {size} finite number"):
                env.step(wrong)
        env.step(np.full(size, 7.1))
    assert empty.log()[0].message == "record 1 row in arm"
    empty.export("arm", tmp_path / "arm-v0")
    (episode,) = minari.MinariDataset(tmp_path / "arm-v0" / "data")
    assert episode.actions.tolist() == [[7.1] * size]


def test_a_data_set_that_minari_wrote(empty, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    episodes = collected(gymnasium.make("Pendulum-v1", 5), "swing-v0", episodes=2)
    assert [empty.record("swing", episodes) for _ in range(2)] == [10, 0]
    expected = np.concatenate([episode.actions for episode in episodes])
    assert np.array_equal(steps_in(empty, "swing").outcome_columns, expected)


@pytest.mark.parametrize(("algorithm", "actions"), [(SAC, FORCE), (TD3, FORCES), (PPO, FORCES)])
def test_an_imported_policy_takes_steps(empty, tmp_path, algorithm, actions):
    make = partial(Quiz, SEEN, actions)
    model, path = saved(tmp_path, algorithm, make())
    empty.import_file(path, env=make, max_rules=1)
    taken = [recorded(empty, actions, name="model")]
    with empty.recorder("other", make()) as env:
        taken.append([step[1] for step in wander(env, 5, seed=1)])
    empty.export("other", tmp_path / "other-v0")
    empty.record("model", tmp_path / "other-v0")
    assert np.array_equal(steps_in(empty, "model").outcome_columns, np.concatenate(taken))
    assert_acts_alike(empty["model"], model, make())
    empty.export("model", tmp_path / "model.html", with_experience=True)
    assert empty.check().conforms


def test_what_cannot_apply_is_refused(empty, tmp_path):
    recorded(empty, FORCES)
    empty.export("arm", tmp_path / "arm.csv")
    assert "action_0,action_1,action_2" in (tmp_path / "arm.csv").read_text()
    for attempt, message in [
        (partial(empty.learn, "arm"), "needs discrete actions"),
        (partial(empty.learn, "arm", model="sequences"), "continuous"),
        (partial(empty.learn, "arm", model="cfnet"), "an agent's domain"),
        (partial(empty.extract, "arm"), "no rule can conclude"),
        (partial(empty.record, "arm", tmp_path / "arm.csv"), "not from a table"),
        (partial(empty["arm"].prognosis, CASE), "no vote"),
        (partial(empty["arm"].decide, CASE), "no rule applies"),
        (partial(empty.export, "arm", tmp_path / "arm.xml"), "SOEKS"),
        (partial(empty.export, "arm", tmp_path / "arm.onnx"), "Stable-Baselines3"),
        (partial(recorded, empty, FORCE), "other observations or actions"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
