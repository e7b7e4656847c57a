"""The graph network, on a heater whose skill vector is the cube of its dial."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from nkdna_kg import InputError, KnowledgeBase
from nkdna_kg.model.skills import TaskValue
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.views.pictures import gallery
from tests.missions.sample import Room
from tests.skills.sample import HEATER

DIALS = np.linspace(-1, 1, 30)
# Each of these leads to a far skill, as its neighbours do.
ROUTES = [(start, 27 if start < 15 else 2) for start in range(0, 27, 2) if start not in (2, 8)]


def store(kb, dials):
    (model, *_), repository = HEATER.skills.skills, kb.session.repository
    skills = [
        replace(model, name=f"s{n}", description=(TaskValue("dial", float(dial)),))
        for n, dial in enumerate(dials)
    ]
    memory = HEATER.skills.with_vectors(skills, dials[:, None] ** 3, np.zeros(len(dials)))
    known = kb["heater"].knowledge if "heater" in kb else HEATER
    repository.commit(repository.current(), "teach", [SetDomain(replace(known, skills=memory))])
    return kb.missions("heater")


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    kb = KnowledgeBase(tmp_path_factory.mktemp("graph") / "knowledge")
    missions = store(kb, DIALS)
    lines = [f"n{n}: SKILL s{n}" for n in sorted({n for route in ROUTES for n in route})]
    lines += [f"n{start} -> n{end} WHEN temperature > 1" for start, end in ROUTES]
    lines += [f"ANY -> n{start} WHEN temperature = {start}" for start, _ in ROUTES]
    missions.add("routes", "\n".join([*lines, "ANY -> GOAL AFTER 5"]))
    missions.learn()
    return kb


def test_a_new_node_gets_the_vector_that_its_task_should_have(taught):
    missions, scores = taught.missions("heater"), taught["heater"].scores
    for dial in (-0.97, -0.5, 0.1, 0.83):
        assert missions.predict({"dial": dial}).values == pytest.approx([dial**3], abs=0.01)
    assert scores["graph error"].value < scores["averaging error"].value / 3
    assert scores["no-graph error"].rows == 6
    with pytest.raises(InputError, match="outside what was taught"):
        missions.predict({"dial": 1.2})
    assert missions.predict({"dial": 1.05}, extrapolate=True).values[0] > 1


def test_links_are_suggested_as_the_neighbours_have_them(taught):
    missions = taught.missions("heater")
    assert missions.suggest("s8")[0].skill == missions.suggest({"dial": -0.7})[0].skill == "s27"
    assert missions.suggest("s21", 1)[0].skill == "s2"
    others = missions.suggest("s4", 99)
    assert {f"s{n}" for n in range(30)} - {each.skill for each in others} == {"s4", "s27"}
    assert sum(each.share for each in others) == pytest.approx(1)


def test_it_travels_as_triples_and_answers_without_torch(taught, tmp_path):
    taught.export("heater", tmp_path / "heater.ttl")
    (other := KnowledgeBase(tmp_path / "other")).import_file(tmp_path / "heater.ttl")
    script = f"""
import sys
from nkdna_kg.cli.main import nkdna
sys.modules["torch"] = None
for words in ("predict heater dial=0.4", "suggest heater s8 --format json"):
    nkdna(["--kb", {str(other.path)!r}, "mission", *words.split()], standalone_mode=False)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    vector, _, suggested = done.stdout.partition("\n")
    assert vector == str(taught.missions("heater").predict({"dial": 0.4})), done.stderr
    assert json.loads(suggested)[0]["skill"] == "s27"


def test_it_needs_enough_skills_and_is_refused_once_they_change(empty):
    with pytest.raises(InputError, match=r"needs 5 skills.*has 4"):
        store(empty, DIALS[:4]).learn()
    missions = store(empty, DIALS[:5])
    with pytest.raises(InputError, match="has no graph network"):
        missions.suggest("s0")
    missions.learn()
    assert [each.skill for each in missions.suggest("s0", 2)] == ["s1", "s2"]
    with pytest.raises(InputError, match="skills that its graph network has not seen"):
        store(empty, DIALS[:6]).predict({"dial": -0.9})


def test_the_skill_space_keeps_the_order_of_the_vectors_and_shows_the_links(taught):
    space, _ = gallery(taught.session.repository.current().decider("heater"))
    across = [float(circle.get("cx")) for circle in space.iter("circle")]
    assert abs(np.corrcoef(across, DIALS**3)[0, 1]) > 0.999
    assert len(space.findall(".//g[@class='move chosen']")) == len(ROUTES)
    assert "dial" in [text.text for text in space.iter("text")]


def test_a_mission_is_drawn_with_every_subtask_and_link(house, missions):
    _, picture = gallery(house.session.repository.current().decider("heater"))
    names = [text.text for text in picture.iterfind(".//text[@class='middle name']")]
    assert names == ["ANY", "heat", "chill", "rest", "GOAL", "FAIL"]
    links = missions["cycle"].links
    assert {title.text for title in picture.iter("title")} >= set(map(str, links))
    assert [code.text for code in picture.iter("code")] == [link.guard for link in links]


def test_a_mission_whose_tasks_the_memory_has_lost_is_drawn_but_not_run(house, missions):
    missions.add("cycle", "a: TASK goal = 0 FOR 1 STEP\nb: TASK goal = 1 FOR 1 STEP")
    store(house, DIALS)
    assert len(gallery(house.session.repository.current().decider("heater"))) == 2
    with pytest.raises(InputError, match="subtask a: unknown task parameter 'goal'"):
        missions.run("cycle", Room())
