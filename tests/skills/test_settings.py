"""What people type: a controller's settings, and a table of tasks."""

import pytest

from nkdna_kg import LQR, PID, InputError
from nkdna_kg.api.skill_memory.skill_tables import read_tasks
from nkdna_kg.runtime.task_space import TaskSpace

PLANT = [[0, 1], [0, 0]], [0, 1]
STATES = [[-9, 0], [9, 0]]


@pytest.mark.parametrize(
    ("controller", "actions"),
    [
        (PID(1, limit=(0, 3)), [3, 0]),
        (PID([1], limit=lambda task: [None, 3]), [3, -9]),
        (PID([1, 2], value=[0, 0], limit=([-1, 0], [1, None])), [[1, 18], [-1, 0]]),
        (LQR(*PLANT, limit=(0, 3)), [[3], [0]]),
    ],
)
def test_a_limit_is_a_low_and_a_high_end(controller, actions):
    assert controller({}, STATES).tolist() == actions


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        (PID(1, value=2), "value is a place in the state, from 0 to 1"),
        (PID(1, value="temp"), "not 'temp'"),
        (PID(1, kd=1, rate=1.0), "rate is a place"),
        (PID(1, kd=1, value=[0, 1], rate=1), "rate needs 2 places"),
        (PID([1, 2]), r"kp has the shape \(2,\), for 1 loop"),
        (PID(1, setpoint=[1, 2]), "setpoint has the shape"),
        (PID(1, offset=None), "offset takes finite numbers"),
        (PID(1, limit=-1), "above 0"),
        (PID(1, limit=(3, 0)), "low end above"),
        (PID(1, limit=(0, 1, 2)), "limit is a low and a high end"),
        (PID(1, value=[0, 1], limit=[1, 2]), "or a size for each action"),
        (LQR(*PLANT, offset=[1, 2]), "offset has the shape"),
        (LQR(*PLANT, setpoint=150), "a whole state of 2 values"),
        (LQR(*PLANT, r=[1, 2]), "r is a number, a list of 1"),
        (LQR(PLANT[0], [[0, 1, 1, 0]]), "b has a row for each"),
        (LQR(1, 1), "states of 1 value, not 2"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused(controller, message):
    with pytest.raises(InputError, match=message):
        controller({}, STATES)


def _tasks(tmp_path, text, known=None, **asked):
    (tmp_path / "tasks.csv").write_text(text)
    return read_tasks(tmp_path / "tasks.csv", known, asked)


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (",goal\n0,60\n7,110\n", {}),
        ("Unnamed: 0,goal,remark\n0,60,\n1,110,\n", {}),
        ("id,goal\n1,60\n2,110\n", {}),
        ("goal,Notes\n60,checked\n110,\n", {"ignore": "notes"}),
    ],
)
def test_columns_that_are_no_parameters_are_left_out(tmp_path, text, asked):
    tasks = _tasks(tmp_path, text, **asked)
    assert [task.given for task in tasks] == [{"goal": 60}, {"goal": 110}]
    assert _tasks(tmp_path, text, TaskSpace([x.description for x in tasks]), **asked) == tasks


@pytest.mark.parametrize(
    ("text", "message", "way_out", "last"),
    [
        (
            "goal\n60\n110\n11O\n",
            "(?s)line 4: .*'11O'.*--category",
            {"types": {"goal": "category"}},
            "11O",
        ),
        ("goal,notes\n1,checked\n2,\n", "line 3: .* of notes; --ignore", {"ignore": ["notes"]}, 2),
    ],
)
def test_a_slip_in_a_task_is_named_with_a_way_out(tmp_path, text, message, way_out, last):
    with pytest.raises(InputError, match=message):
        _tasks(tmp_path, text)
    assert _tasks(tmp_path, text, **way_out)[-1].given == {"goal": last}
