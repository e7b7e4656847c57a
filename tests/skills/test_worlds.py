"""Skills that act in environments: the two families, and policies from the knowledge base."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch

from nkdna_kg import InputError
from nkdna_kg.api.skill_memory.skill_pupils import world_for
from nkdna_kg.examples import balance, lander
from tests.skills.springs import FRESH, gap
from tests.support import files_of


def _return(env, task, teacher):
    return world_for(env, task).play(lambda cases, _: teacher(cases), [0]).returns[0]


@pytest.mark.parametrize(("family", "env"), [(balance, balance.Balance), (lander, lander.Hover)])
def test_a_familys_teacher_serves_only_its_own_task(family, env):
    one, other = family.tasks(3, 1)[:2]
    own = _return(env, one, partial(family.teacher, one))
    assert own > 100
    assert _return(env, one, partial(family.teacher, other)) < own / 2


def test_an_unseen_task_earns_what_its_teacher_does(empty):
    plant, env = {"length": 0.5, "mass": 1.0, "push": 0.0}, partial(balance.Balance, steps=150)
    tasks, unseen = [plant | {"goal": x} for x in (-1, -0.3, 0.3, 1)], plant | {"goal": 0.7}
    skills = empty.learn_skills("pole", tasks, teacher=balance.teacher, env=env, layers=16)
    policy, wanted = skills.recall({"goal": 0.7}), partial(balance.teacher, unseen)
    assert policy.evaluate(env, 1) > 0.97 * _return(env, unseen, wanted)
    assert env(unseen).action_space.contains(policy([0, 0, 9, 9]))


def test_a_policy_trained_here_is_a_skill_and_gets_rules_again(kb):
    skills = kb.learn_skills("ways", policies="maze", layers=16)
    again = skills.recall("maze").save("again")
    for state in kb["maze"].knowledge.states:
        if not state.terminal:
            case, wanted = dict(state.values), kb["maze"].decide(dict(state.values)).value
            assert skills.recall("maze")(case) == wanted == again.decide(case, using="rules").value
    files = files_of(kb)
    with pytest.raises(InputError, match="the policy loans: its inputs do not match"):
        skills.add(policies="loans")
    with pytest.raises(InputError, match="no skill memory"):
        kb.learn_skills("loans", policies="maze")
    assert files_of(kb) == files


def test_a_network_from_elsewhere_is_a_skill_if_it_fits(own):
    layers = [torch.nn.Linear(2, outputs, bias=False) for outputs in (1, 3)]
    layers[0].weight.data = torch.tensor([[-2.0, -2.8]])
    for name, layer in zip(("linear", "wide"), layers, strict=True):
        own.adopt(name, layer, example=torch.zeros(4, 2))
    own["rail"].add([{"stiffness": 2, "goal": 0}], policies=["linear"])
    assert gap(own["rail"].recall("linear")(FRESH), FRESH @ np.array([-2, -2.8])) < 0.05
    with pytest.raises(InputError, match="the policy wide: its output does not match"):
        own["rail"].add(policies=["wide"])


def test_a_policy_from_stable_baselines_is_a_skill(empty, shared):
    path = shared / "files" / "sb3" / "ppo-CartPole-v1.zip"
    brief = partial(gymnasium.make, "CartPole-v1", max_episode_steps=40)
    empty.import_file(path, name="ppo", env=brief, max_rules=2)
    skills = empty.learn_skills("poles", policies=["ppo"], layers=16)
    assert skills.recall("ppo").evaluate("CartPole-v1", episodes=2) == 500
    again = skills.recall("ppo").save("again", env=brief, max_rules=2)
    assert again.scores["combined return"].value == 40
