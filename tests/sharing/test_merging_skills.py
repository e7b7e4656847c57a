"""Two skill memories are never mixed, and missions merge by their names."""

from dataclasses import replace

import pytest

from nkdna_kg import ConflictError
from tests.handmade import store
from tests.skills.sample import HEATER


@pytest.fixture(autouse=True)
def both_have_the_heater(a, b):
    store(a, HEATER)
    b.pull(a.path)


def test_two_changed_memories_conflict(a, b):
    cool, warm = HEATER.skills.skills
    for kb, name in ((a, "hot"), (b, "mild")):
        skills = (cool, replace(warm, name=name))
        store(kb, replace(HEATER, skills=replace(HEATER.skills, skills=skills)))
    version = b["heater"].version
    with pytest.raises(ConflictError, match=r"(?s)skills.*--prefer"):
        b.pull(a.path)
    assert b["heater"].version == version
    b.pull(a.path, prefer={"skills": "theirs"})
    assert b["heater"].memory == a["heater"].memory


def test_missions_merge_by_name(a, b):
    for kb, name, skill in ((a, "up", "warm"), (b, "down", "cool")):
        for each in (name, "both"):
            kb.missions("heater").add(each, f"go: SKILL {skill} FOR 5 STEPS")
    with pytest.raises(ConflictError, match=r"(?s)1 conflict.*both"):
        b.pull(a.path)
    b.pull(a.path, prefer={"both": "theirs"})
    merged = {name: x.subtasks[0].skill for name, x in b.missions("heater").items()}
    assert merged == {"up": "warm", "down": "cool", "both": "warm"}
