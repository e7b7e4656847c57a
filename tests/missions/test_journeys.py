"""Missions with skills that were taught."""

import gymnasium
import numpy as np
import pytest

from nkdna_kg.examples import skills as demo


def test_the_demo_flies_nine_of_ten_missions_through_unseen_waypoints(empty):
    pytest.importorskip("Box2D", reason="needs Box2D")
    assert "3 of 3 flights reached the goal" in "\n".join(demo.run(empty, 0))
    domain, missions = empty[demo.DOMAIN], empty.missions(demo.DOMAIN)
    assert demo.made(domain)
    places = empty.session.repository.current().decider(demo.DOMAIN).memory.rows.inputs[:, :2]
    for point in demo.WAYPOINTS.values():
        assert (np.linalg.norm(places - point, axis=1) < 0.1).sum() >= 3 * 19
    taught, reached = {tuple(skill.task.values()) for skill in domain.memory.skills}, 0
    for seed in range(10):
        points = np.random.default_rng(seed).uniform((-0.6, 0.5), (0.6, 1.3), (3, 2)).round(3)
        waypoints = dict(zip("abc", map(tuple, points.tolist()), strict=True))
        assert not taught & set(waypoints.values())
        missions.add("unseen", demo.mission_text(waypoints))
        # The demo's flights have told the domain its environment.
        reached += missions.run("unseen", seed=seed, record=False).succeeded
    assert reached >= 9


class Lift(gymnasium.Env):
    """Moves down, stays or moves up. It cannot move up on every third step."""

    action_space = gymnasium.spaces.Discrete(3, start=-1)
    observation_space = gymnasium.spaces.Dict(
        height=gymnasium.spaces.Box(-9, 9, (1,)), loaded=gymnasium.spaces.Discrete(2, start=1)
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height, self.moves = float(self.np_random.uniform(-1, 1)), []
        return self._seen()

    def step(self, action):
        self.moves.append(action)
        self.height = float(np.clip(self.height + action / 4, -9, 9))
        seen, info = self._seen()
        return seen, 0.0, False, len(self.moves) == 80, info

    def _seen(self):
        seen = {"height": np.float32([self.height]), "loaded": 1 + (self.height > 2)}
        return seen, {"action_mask": np.array([1, 1, len(self.moves) % 3 > 0], np.int8)}


def test_discrete_actions_masks_and_categories(empty):
    def teacher(task, states):
        return np.sign(np.round({"top": 4, "cellar": -4}[task["floor"]] - states[:, 0]))

    tasks, names = [{"floor": "top"}, {"floor": "cellar"}], ["height", "loaded"]
    empty.learn_skills("lift", tasks=tasks, teacher=teacher, env=Lift(), observations=names)
    missions = empty.missions("lift")
    missions.add(
        "fetch",
        "up: TASK floor = Top UNTIL loaded = 2\ndown: TASK floor = cellar UNTIL height < -3",
    )
    run = missions.run("fetch", lift := Lift())
    assert run.succeeded and [leg.observation["loaded"] for leg in run.legs] == ["2", "1"]
    assert 1 in lift.moves and 1 not in lift.moves[::3]
    assert empty["lift"].experience_count == len(lift.moves)
