"""Action masks travel with the steps, and learning from recorded steps stays within bounds."""

from dataclasses import replace

import minari
import numpy as np
import pytest
from gymnasium import spaces

from nkdna_kg import InputError, KnowledgeBase
from nkdna_kg.learn.agents.q_learning import Agent
from nkdna_kg.learn.agents.recipes import Recipe
from nkdna_kg.learn.agents.spaces import environment_of
from nkdna_kg.learn.agents.worlds import World
from nkdna_kg.model.environment import checked_mask
from nkdna_kg.model.experience import join
from tests.agents.worlds import Corridor, Quiz, Stock, steps_in, wander

QUICK = Recipe(layers=(32, 32), discount=0.9, target_every=10, rate=0.005, warm_up=10)


def assert_masks_are_stocks(steps):
    held = np.column_stack([steps.inputs[:, 0], steps.feedback.next_inputs[:, 0]])
    wanted = np.dstack([held > 0, held >= 0, held < 5])
    assert not wanted.all()
    assert np.array_equal(steps.feedback.masks, wanted)


@pytest.fixture
def stock(empty):
    with empty.recorder("stock", Stock()) as env:
        wander(env, 600)
    return empty


@pytest.mark.parametrize("suffix", [".nkdna", ".ttl"])
def test_masks_are_shared_with_the_steps(stock, tmp_path, suffix):
    path, other = tmp_path / f"stock{suffix}", KnowledgeBase(tmp_path / "other")
    stock.export("stock", path, with_experience=True)
    other.import_file(path)
    assert_masks_are_stocks(steps_in(other, "stock"))
    assert stock.import_file(path).commit is None


def test_masks_go_out_to_a_table_and_come_back(stock, tmp_path):
    stock.export("stock", tmp_path / "steps.parquet")
    stock.record("again", tmp_path / "steps.parquet", target="action", reward="reward")
    assert_masks_are_stocks(steps_in(stock, "again"))


def test_a_table_of_categories_keeps_its_states_actions(empty, tmp_path):
    with empty.recorder("walk", Corridor()) as env:
        wander(env, 90)
    empty.export("walk", tmp_path / "steps.parquet")
    empty.record("again", tmp_path / "steps.parquet", target="action", reward="reward")
    states = empty["again"].knowledge.states
    assert [state.name for state in states if "2" in state.available] == ["3"]


def test_masks_go_out_to_minari_and_come_back(stock, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    stock.export("stock", tmp_path / "stock-v0")
    for episode in minari.load_dataset("stock-v0"):
        assert np.array_equal(episode.infos["action_mask"][:, 0], episode.observations[:, 0] > 0)
    stock.record("again", tmp_path / "stock-v0")
    assert_masks_are_stocks(steps_in(stock, "again"))


def test_masks_outlast_a_commit_within_an_episode_and_a_cut(empty):
    with empty.recorder("stock", Stock(), keep_latest=4) as env:
        env.reset(seed=0)
        for action in (-1, -1, 0, 1, 1):
            env.step(action)
            env.flush()
    assert_masks_are_stocks(steps_in(empty, "stock"))


def test_steps_without_masks_allow_everything_beside_those_with(stock):
    steps = steps_in(stock, "stock")
    bare = replace(steps, feedback=replace(steps.feedback, masks=None))
    both = join([bare, steps], 2)
    assert both.take(slice(600)).feedback.masks is None
    assert_masks_are_stocks(both.take(slice(600, None)))


def test_an_agents_own_steps_have_masks_and_so_has_what_it_resumes_from(stock):
    agent = Agent(stock["stock"].knowledge, [steps_in(stock, "stock")], QUICK, 0, 200)
    agent.explore(World(Stock()).walker, 200)
    assert_masks_are_stocks(agent.replay.since(600))
    replayed = agent.replay.steps
    assert np.array_equal(replayed.onward[:800, 0], replayed.next_cases[:800, 0] > 0)


def learned_values(kb, steps, recipe=QUICK):
    agent = Agent(kb["stock"].knowledge, [steps], recipe, 0)
    agent.train(None, 4000)
    taken = steps.outcomes[:, None] == np.arange(3)
    return agent.network.best_values(steps.inputs.copy(), taken)


def test_offline_values_are_those_of_value_iteration(stock, caplog):
    steps = steps_in(stock, "stock")
    held, prices = steps.feedback.next_inputs.T
    held, worth = held.astype(int), np.zeros(6)
    # With the prices that followed each holding, so that the sample's luck cancels.
    for _ in range(200):
        moves = [[a for a in (-1, 0, 1) if 0 <= h + a <= 5] for h in range(6)]
        best = [np.max([0.9 * worth[h + a] - a * prices for a in moves[h]], 0) for h in range(6)]
        worth = np.array([best[h][held == h].mean() for h in range(6)])
    wanted = steps.feedback.rewards + 0.9 * worth[held]
    assert np.abs(learned_values(stock, steps) - wanted).mean() < 0.15 * wanted.mean()
    assert "outgrew" not in caplog.text


def test_without_masks_values_stay_within_what_the_rewards_allow(stock, caplog):
    steps = steps_in(stock, "stock")
    bare = replace(steps, feedback=replace(steps.feedback, masks=None))
    values = learned_values(stock, bare, replace(QUICK, discount=0.99))
    assert values.max() < 1.05 * 5 / (1 - 0.99)
    assert "outgrew" in caplog.text


def test_each_of_several_choices_may_have_its_own_mask():
    environment = environment_of(spaces.Discrete(2), spaces.MultiDiscrete([2, 3]))
    for mask in ([0, 1, 1, 0, 1], ([0, 1], [1, 0, 1]), [0, 0, 0, 1, 0, 1]):
        assert checked_mask(mask, environment).tolist() == [0, 0, 0, 1, 0, 1]
    with pytest.raises(InputError, match="4 entries, for 6 actions"):
        checked_mask([1] * 4, environment)


def test_masks_of_two_choices_of_two_are_not_taken_for_combinations(empty):
    class Pairs(Quiz):
        """Only the second of the first choice, and either of the other."""

        def action_masks(self):
            return [False, True, True, True]

    world = World(env := Pairs(actions=spaces.MultiDiscrete([2, 2])))
    world.walker.reset(0)
    assert world.walker.mask.tolist() == [0, 0, 1, 1]
    with empty.recorder("pairs", env.unwrapped) as recorder:
        wander(recorder, 3)
    assert steps_in(empty, "pairs").feedback.masks[0, 0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("second", [[1, 0], [1, 0, 0]])
def test_acting_takes_a_mask_for_each_choice(empty, second):
    with empty.recorder("pairs", Quiz(actions=spaces.MultiDiscrete([2, len(second)]))) as env:
        wander(env, 3)
    empty.add_rules("pairs", 'IF observation = 3 THEN "0_1"\nIF observation = 3 THEN "1_0"')
    mask = np.array([0, 1], np.int8), np.array(second, np.int8)
    assert empty["pairs"].act(3, mask=mask).tolist() == [1, 0]
