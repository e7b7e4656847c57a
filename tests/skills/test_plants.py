"""Skills on a user's own plant: its limits, its faults, its rules and its missions."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from nkdna_kg import PID, ConflictError, InputError
from nkdna_kg.api.skill_memory.classroom import Classroom
from nkdna_kg.api.skill_memory.skill_pupils import pupils_of
from nkdna_kg.cli.skills import recall_skill
from nkdna_kg.learn.skills import memories
from tests.handmade import store
from tests.missions.sample import CYCLE, Room
from tests.skills.sample import HEATER
from tests.support import files_of

GOALS = [{"goal": -1}, {"goal": 1}]
TEMPERATURES = np.linspace(-3, 3, 200)[:, None]
THERMOSTAT = PID(9, setpoint=lambda task: task["goal"])
CUT_OFF = "CONCEPT hot = temperature > 0.5\ncut: IF hot THEN -0.25"


class Relay(Room):
    action_space = gymnasium.spaces.Discrete(2)

    def step(self, action):
        assert self.action_space.contains(action)
        observation, *_ = super().step([action - 0.5])
        return observation, float(abs(observation[0] - 1) < 0.5), False, len(self.powers) == 20, {}


class Broken(Room):
    def step(self, action):
        raise RuntimeError("sensor lost")


@pytest.fixture
def house(empty):
    store(empty, replace(HEATER, missions=(CYCLE,)))
    return empty


def _layout(kb, **asked):
    """Asks the teachers, and trains nothing."""
    base = kb.session.repository.current()
    room = Classroom(base, "room", None, pupils_of(base, None, GOALS, asked), asked)
    room.shown()
    return room.layout


def _narrow():
    room = Room(script=[*np.linspace(-3, 3, 40)])
    room.action_space = gymnasium.spaces.Box(0, 0.5, (1,))
    return room


@pytest.mark.parametrize(("bounds", "ends"), [(None, (0, 0.5)), ((0.25, 9), (0.25, 0.5))])
def test_a_teacher_acts_within_the_box_and_the_bounds(empty, monkeypatch, bounds, ends):
    monkeypatch.setattr("nkdna_kg.learn.skills.probes._LEAST_STATES", 50)
    room, powers = _narrow(), []
    room.step = lambda action: powers.append(action[0]) or Room.step(room, action)
    _layout(empty, teacher=THERMOSTAT, env=room, bounds=bounds)
    assert (min(powers), max(powers)) == ends


def test_a_policy_is_judged_within_the_box_of_the_environment_at_hand(house):
    house["heater"].recall("warm").evaluate(room := _narrow(), 1)
    assert (min(room.powers), max(room.powers)) == (0, 0.5)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Broken(), "environment failed .*RuntimeError: sensor lost"),
        (lambda: 1 / 0, "failed as it was made, with ZeroDivisionError"),
        (Relay(), r"it acts in Box\(.*, and the environment Discrete\(2\)"),
        ("CartPole-v1", "it acts in Box"),
    ],
)
def test_a_faulty_environment_gets_one_error(house, env, message):
    files, skills = files_of(house), house["heater"]
    for use in (
        lambda: skills.add([{"goal": 0}], teacher=THERMOSTAT, env=env),
        lambda: skills.recall("warm").evaluate(env),
        lambda: house.missions("heater").run("cycle", env),
    ):
        with pytest.raises(InputError, match=message):
            use()
    assert files_of(house) == files


def _is_cold(task, states):
    return states[:, 0] < task["goal"]


def _switch(task, states):
    return np.where(_is_cold(task, states), "heat", "idle")


@pytest.mark.parametrize(("teacher", "actions"), [(_switch, "idle,heat"), (_is_cold, None)])
def test_choices_taught_from_states_act_in_their_environment(empty, teacher, actions):
    skills = empty.learn_skills(
        "relay", GOALS, teacher=teacher, states=TEMPERATURES, actions=actions, layers=2
    )
    assert skills.recall({"goal": 1}).evaluate(Relay(), 1) > 15
    missions = empty.missions("relay")
    missions.add("up", "a: TASK goal = 1 UNTIL observation_0 > 0.7")
    assert missions.run("up", Relay()).succeeded
    assert skills.recall({"goal": 1})([[0], [2]]).tolist() == [1, 0]

    empty.add_rules(
        "relay", f"CONSTRAINT c: NEVER {'heat' if actions else 'true'} WHEN observation_0 > -1"
    )
    assert skills.recall({"goal": 1})([[-2], [0]]).tolist() == [1, 0]


def test_labels_without_an_order_are_not_guessed(empty):
    skills = empty.learn_skills("relay", GOALS, teacher=_switch, states=TEMPERATURES, layers=2)
    with pytest.raises(InputError, match=r"'heat', 'idle', and the env.*'0', '1'; .*--actions"):
        skills.recall("skill1").evaluate(Relay())


def test_a_recalled_policy_obeys_the_memorys_rules_or_says_so(house, tmp_path, caplog):
    house.add_rules("heater", CUT_OFF)
    policy = house["heater"].recall("warm")
    assert policy([[0], [0.6]]).ravel() == pytest.approx([np.tanh(1), -0.25])
    policy.evaluate(room := Room(script=[1, 1]), 1)
    assert room.powers[1] == -0.25
    policy.export(tmp_path / "warm.onnx")
    assert "does not obey the rules and constraints of heater: 'cut'" in caplog.text


def test_a_saved_policy_takes_the_rules_along(house, monkeypatch):
    monkeypatch.setattr("nkdna_kg.api.extracting.extracted", lambda knowledge, *_: knowledge)
    house["heater"].recall("warm").save("old")
    house.add_rules("old", "own: IF temperature > 0 THEN 0.5")
    house.add_rules("heater", CUT_OFF)
    for name in ("new", "old"):
        assert house["heater"].recall("warm").save(name, replace=True).act([0.6]) == -0.25
    assert house["old"].act([0.1]) == 0.5
    house.add_rules("heater", "own: IF temperature > 9 THEN 0")
    with pytest.raises(ConflictError, match=r"old has `own: .*, and heater has `own: "):
        house["heater"].recall("warm").save("old", replace=True)


def test_a_fresh_memory_has_no_rows_to_export(house, tmp_path):
    with pytest.raises(InputError, match="none were recorded"):
        house.export("heater", tmp_path / "rows.csv")


def test_a_refused_recall_writes_no_file(house, tmp_path):
    (folder := tmp_path / "out").mkdir()
    with pytest.raises(InputError, match="a name of its own"):
        recall_skill(house["heater"], ("warm",), "text", False, "heater", folder / "w.onnx", None)
    assert not [*folder.iterdir()]


@pytest.mark.parametrize(
    ("tasks", "anew", "why"),
    [
        ([{"name": "hot", "goal": 1}], False, "SKILL warm`, but no skill would have that name"),
        (GOALS, True, "SKILL warm`, but no skill"),
        ([{"name": "warm", "goal": 1}, {"goal": 2}], True, "goal = 0 is outside"),
    ],
)
def test_what_would_break_a_mission_is_refused_before_training(
    house, monkeypatch, tasks, anew, why
):
    monkeypatch.delattr(memories, "built")
    how = {"states": TEMPERATURES, "observations": "temperature", "actions": "power"}
    with pytest.raises(InputError, match=f"'cycle'.*{why}.*nkdna mission remove heater"):
        house.learn_skills("heater", tasks, teacher=THERMOSTAT, replace=anew, **how)


def test_missions_that_go_with_the_old_variables_are_named(house, caplog):
    how = {"states": TEMPERATURES, "layers": 2, "replace": True}
    house.learn_skills("heater", GOALS, teacher=_is_cold, **how)
    assert "its missions 'cycle'" in caplog.text


def test_a_new_name_for_a_stored_task_takes_its_place(empty, caplog):
    store(empty, HEATER)
    empty["heater"].add(
        [{"name": "hot", "goal": 1}], teacher=lambda _, x: np.tanh(1 - x).clip(-0.9, 0.9)
    )
    assert [skill.name for skill in empty["heater"]] == ["cool", "hot"]
    assert "in place of what heater had: 'warm'" in caplog.text


def test_an_onnx_file_is_a_skill(empty, tmp_path):
    store(empty, HEATER)
    empty["heater"].recall("warm").export(tmp_path / "warm.onnx")
    empty.import_file(tmp_path / "warm.onnx", name="onnx")
    empty["heater"].add(policies="onnx")
    wanted = np.tanh(1 - TEMPERATURES).clip(-0.9, 0.9)
    assert empty["heater"].recall("onnx")(TEMPERATURES) == pytest.approx(wanted, abs=0.05)
