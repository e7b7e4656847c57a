import numpy as np
import pytest
import torch

from nkdna_kg import LQR, PID, InputError
from nkdna_kg.api.skill_memory.skill_tables import read_states, read_tasks
from nkdna_kg.learn.skills.actions import choices_in
from nkdna_kg.learn.skills.teachers import Controller
from tests.skills.springs import FRESH, SMALL, STATES, TASKS, controller, gap
from tests.support import files_of, nkdna, write_csv


@pytest.mark.parametrize(
    ("function", "batched"),
    [
        (lambda s: s[:, 0] - 2 * s[:, 1], True),
        (lambda s: torch.tensor(s, requires_grad=True) @ torch.tensor([1.0, -2.0]).double(), True),
        (lambda s: s[0] - 2 * s[1], False),
        (lambda s: float(np.dot([1, -2], s)), False),
        (lambda s: np.subtract(s[..., 0], 2 * s[..., 1], out=s[..., 0]), True),
    ],
)
def test_a_controller_takes_batches_or_single_states(function, batched):
    states, asked = FRESH.copy(), Controller(function)
    assert asked(states) == pytest.approx(FRESH @ [1, -2])
    assert asked.batched == batched
    assert (states == FRESH).all()


def test_a_function_that_would_take_a_batch_for_one_state_gets_them_singly():
    actions = Controller(lambda state: -state / np.linalg.norm(state))(FRESH)
    assert np.linalg.norm(actions, axis=1) == pytest.approx(1)


class Integrating:
    total = 0.0

    def __call__(self, task, state):
        self.total += 1 - float(state[0])
        return self.total


def _nan_for_the_last(task, states):
    return controller(task, states) * (np.nan if task == TASKS[-1] else 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"teacher": _nan_for_the_last}, r"teacher of stiffness=.*gave NaN for the state \["),
        (
            {"teacher": lambda t, s: controller(t, s)[1:]},
            r"7 states it gave actions of shape \(6,\)",
        ),
        ({"teacher": lambda t, s: s.T}, "expected one row for each state"),
        ({"teacher": lambda t, s: np.zeros(3)}, "expected one row for each state"),
        ({"teacher": lambda t, s: s[:, : 1 + (t["goal"] > 0)]}, "shape"),
        ({"teacher": lambda t, s: None}, "an action is a number"),
        ({"teacher": lambda t, s: t["mass"]}, "raised KeyError: 'mass'"),
        ({"teacher": Integrating()}, "a policy has no memory"),
        ({"teacher": "control:lqr"}, "is a function of a task and states"),
        ({"teacher": None}, "give tasks and their --teacher"),
        ({"tasks": []}, "1 to 1,024 tasks"),
        ({"tasks": [{"goal": 1}, {"goal": 2, "stiffness": 1}]}, "row 1: it needs a value of stiff"),
        ({"tasks": [{"name": "a", "goal": x} for x in (1, 2)]}, "two skills are named 'a'"),
        ({"tasks": {"goal": ["0.5", "#DIV/0!", "1.5"]}}, "row 2: goal takes a finite number"),
        ({"tasks": [{"name": x, "goal": 1} for x in "ab"]}, "'a' and 'b' have the same task"),
        ({"states": None}, "give --states"),
        ({"states": [[0, 1], [np.inf, 2]]}, "state 2 has no valid value"),
        ({"env": "CartPole-v1"}, "observes 4 values, but --states has 2"),
        ({"bounds": (1, -1)}, "low end above"),
        ({"layers": (400, 400)}, "up to 100,000"),
        ({"dimensions": 0}, "from 1 to 128"),
        ({"state": STATES}, "did you mean 'states'"),
    ],
)
def test_bad_teaching_is_refused_and_nothing_is_stored(empty, changes, message):
    with pytest.raises(InputError, match=message):
        empty.learn_skills(
            "rail", **{"tasks": TASKS, "teacher": controller, "states": STATES} | changes
        )
    assert not empty.path.exists()


def test_tasks_come_in_many_forms(tmp_path):
    rows = [
        {"name": "a", "goal": 0.5, "metal": "steel"},
        {"name": "b", "goal": 2, "metal": "brass"},
    ]
    by_name = {row["name"]: {"goal": row["goal"], "metal": row["metal"]} for row in rows}
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    (tmp_path / "tasks.csv").write_text("name;goal;metal\na;0,5;steel\nb;2;brass\n")
    for source in (by_name, columns, iter(rows), tmp_path / "tasks.csv"):
        assert read_tasks(source, None, {}) == read_tasks(rows, None, {})
    (task,) = read_tasks([{"goal": [1, 2]}], None, {})
    assert task.given == {"goal": [1, 2]}
    assert [(x.name, x.value) for x in task.description] == [("goal_0", 1), ("goal_1", 2)]


def test_states_are_read_by_name(tmp_path):
    path = write_csv(tmp_path / "log.csv", [{"time": t, "v": -t, "x": 2 * t} for t in (1, 2)])
    assert read_states(path, ["x", "v"], {})[0].tolist() == [[2, -1], [4, -2]]
    np.savetxt(tmp_path / "bare.csv", STATES, delimiter=",")
    values, names = read_states(tmp_path / "bare.csv", (), {})
    assert (values.tolist(), names) == (STATES[1:].tolist(), [])
    np.save(tmp_path / "states.npy", STATES)
    assert (read_states(tmp_path / "states.npy", (), {})[0] == STATES).all()


@pytest.mark.parametrize(
    ("actions", "labels"),
    [
        ([[0, 1], [2, 1]], ("0", "1", "2")),
        ([[-1.0, 1.0], [1.0, 1.0]], ("-1", "1")),
        ([[True, False]], ("false", "true")),
        ([[0.5, 0.5], [1.0, 1.0]], None),
        ([range(256)], None),
    ],
)
def test_few_distinct_answers_are_choices(actions, labels):
    assert getattr(choices_in(np.array(actions), None), "categories", None) == labels


def test_a_relay_with_labels_for_one_state_at_a_time(empty):
    def relay(task, temperature):
        return "heat" if temperature < task["goal"] + (task["mode"] == "comfort") else "off"

    tasks = [{"goal": x, "mode": m, "volts": 230} for x in (17, 20, 23) for m in ("eco", "comfort")]
    temperatures = np.linspace(10, 30, 400)
    skills = empty.learn_skills("room", tasks, teacher=relay, states=temperatures, layers=8)
    policy = skills.recall({"goal": 21.5, "mode": "comfort"})
    assert list(policy([15, 22, 23, 29])) == ["heat", "heat", "off", "off"]
    assert policy(15) == "heat"


def test_bounds_hold_for_several_actions_and_for_later_skills(empty):
    def push(task, states):
        return 3 * (task["goal"] - states)

    tasks, ends = [{"goal": x} for x in (-1, 0, 1)], ([-1, 0], [1, None])
    skills = empty.learn_skills("disc", tasks, teacher=push, states=STATES, bounds=ends, layers=8)
    skills.add([{"goal": 0.5}], teacher=push)
    actions = skills.recall("skill4")(FRESH)
    assert gap(actions, push({"goal": 0.5}, FRESH).clip([-1, 0], [1, np.inf])) < 0.1
    assert [*actions.min(axis=0), actions[:, 0].max()] == [-1, 0, 1]

    domain = skills.recall("skill4").save("both")
    assert domain.act(FRESH[0]) == pytest.approx(actions[0], abs=1e-4)
    second = skills.recall("skill4").save("second", action=1, max_conditions=3)
    assert len(second.rules) > 1
    assert [second.act(x) for x in FRESH[:20]] == pytest.approx(actions[:20, 1], abs=0.05)


def test_a_skill_that_the_decoder_can_express_leaves_the_others_as_they_were(own):
    skills, task = own["rail"], {"name": "gentle", "goal": 0.1, "stiffness": 2.4}
    before = skills.memory
    skills.add([task], teacher=controller)
    assert (skills.memory.decoder, skills.memory.skills[:-1]) == (before.decoder, before.skills)
    assert gap(skills.recall("gentle")(FRESH), controller(task, FRESH)) < 0.04
    assert [(x.name, x.old) for x in own.diff("rail") if x.part == "skill"] == [("gentle", None)]


def test_rounds_of_other_skills_keep_the_old_ones_and_make_their_vectors_stale(own):
    skills = own["rail"]
    stale = skills.vector("skill1")
    for name, policy in (
        ("damped", lambda s: -6 * s[:, 1]),
        ("soft", lambda s: -4 * np.tanh(2 * s[:, 0]) + s[:, 1]),
        ("repelled", lambda s: 3 * s[:, 0] + 2),
    ):
        skills.add(policies={name: policy}, states=STATES)
        assert gap(skills.recall(name)(FRESH), policy(FRESH)) < 0.15
    for task in TASKS:
        assert gap(skills.recall(task)(FRESH), controller(task, FRESH)) < 0.06
    with pytest.raises(InputError, match=f"for decoder {stale.decoder}"):
        skills.recall(stale)
    with pytest.raises(InputError, match="one decoder"):
        stale + skills.vector("skill1")


def test_teaching_the_same_again_changes_nothing(own):
    files = files_of(own)
    own.learn_skills("rail", TASKS, teacher=controller, states=STATES, **SMALL)
    assert files_of(own) == files


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"teacher": lambda task, states: states}, r"has 1 number\(s\), but it gave"),
        ({"tasks": [{"goal": 0}]}, "the memory's tasks have 'stiffness', 'goal'"),
        ({"states": np.ones((5, 3))}, "observes 2 values"),
        ({"env": "CartPole-v1"}, "other observations or actions"),
        ({"layers": 5}, "cannot change"),
    ],
)
def test_an_addition_that_does_not_fit_is_refused(own, changes, message):
    files = files_of(own)
    with pytest.raises(InputError, match=message):
        own["rail"].add(**{"tasks": TASKS[:1], "teacher": controller} | changes)
    assert files_of(own) == files


def test_the_command_line_teaches_from_a_module_and_a_table(empty, tmp_path):
    (tmp_path / "plant.py").write_text("def control(task, x):\n    return task['goal'] - x[0]\n")
    write_csv(tmp_path / "tasks.csv", [{"name": "low", "goal": -1}, {"name": "high", "goal": 1}])
    write_csv(tmp_path / "states.csv", [{"x": x, "v": v} for x, v in STATES])
    options = ["--states", "states.csv", "--layers", "6", "--bounds", "-1.5..", "--teacher"]
    teach = ["teach", "cart", "tasks.csv", *options]
    slip = nkdna(empty, *teach, "plant.py:controll", cwd=tmp_path)
    assert (slip.returncode, "did you mean 'control'" in slip.stderr) == (2, True)
    done = nkdna(empty, *teach, "plant:control", cwd=tmp_path)
    assert "a memory of 2 skills" in done.stdout, done.stderr
    assert empty["cart"].recall("high")([[0, 0], [2.9, 0]]) == pytest.approx([1, -1.5], abs=0.05)


def test_a_pid_follows_its_formula():
    pid = PID(2, 0.5, 3, setpoint=lambda task: task["goal"], limit=6, rate=1, integral=2)
    assert pid({"goal": 1}, [[0, 1, 4], [-9, 0, 0]]).tolist() == [2 - 3 + 2, 6]
    with pytest.raises(InputError, match="needs integral="):
        PID(1, ki=1)({}, [0, 0])


def test_lqr_finds_the_textbook_gains():
    assert LQR([[0, 1], [0, 0]], [0, 1]).gain({})[0] == pytest.approx([1, 3**0.5])
    assert LQR(1, 1, discrete=True, setpoint=2)({}, [1]) == pytest.approx([(5**0.5 - 1) / 2])
    with pytest.raises(InputError, match="no LQR gain"):
        LQR([[1, 0], [0, 1]], [1, 0]).gain({})
