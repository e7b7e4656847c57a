import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from nkdna_kg import InputError, KnowledgeBase, SkillVector, ValidationError
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.model.skills import TaskValue
from nkdna_kg.runtime.recalling import Recaller
from nkdna_kg.runtime.task_space import TaskSpace
from tests.skills.sample import HEATER
from tests.skills.springs import FRESH, TASKS, controller, gap
from tests.support import nkdna

UNSEEN = {"stiffness": 2.2, "goal": 0.3}


def test_stored_skills_act_as_their_teacher(taught):
    for skill, task in zip(taught["rail"], TASKS, strict=True):
        assert skill.task == task
        for cue in (skill.name, task, skill.vector, str(skill.vector)):
            assert gap(taught["rail"].recall(cue)(FRESH), controller(task, FRESH)) < 0.04


def test_an_unseen_task_gets_a_better_policy_than_the_nearest_skills(taught):
    skills, wanted = taught["rail"], controller(UNSEEN, FRESH)
    near = skills.nearest(UNSEEN, 3)
    assert [each.distance for each in near] == sorted(each.distance for each in near)
    error = gap(skills.recall(UNSEEN)(FRESH), wanted)
    assert error < min(0.04, gap(skills.recall(near[0].skill)(FRESH), wanted) / 4)


def test_vectors_lie_as_their_tasks_do(taught):
    points = np.array([[task["stiffness"] / 1.5, task["goal"]] for task in TASKS])
    assert spearmanr(pdist(taught["rail"].memory.vectors), pdist(points)).statistic > 0.95


def test_a_policy_that_was_never_stored_has_a_vector(taught):
    skills = taught["rail"]
    vector = skills.encode(lambda states: controller(UNSEEN, states))
    assert gap(skills.recall(vector)(FRESH), controller(UNSEEN, FRESH)) < 0.04
    assert skills.nearest(skills.encode(skills.recall("skill3")), 1)[0].skill.name == "skill3"
    with pytest.raises(InputError, match="a domain or a function of states"):
        skills.encode([0.0, 1.0])


def test_a_policy_takes_states_in_any_usual_form(taught):
    policy = taught["rail"].recall("skill1")
    rows = policy(FRESH)
    assert np.shape(policy(FRESH[0])) == ()
    assert policy({"speed": FRESH[0, 1], "position": FRESH[0, 0]}) == pytest.approx(rows[0], 1e-4)
    assert (policy(pd.DataFrame({"speed": FRESH[:, 1], "position": FRESH[:, 0]})) == rows).all()
    with pytest.raises(InputError, match=r"shape \(300, 3\)"):
        policy(np.ones((300, 3)))
    with pytest.raises(InputError, match="no valid value of speed"):
        policy([0, np.nan])


def test_a_memory_made_by_hand_acts_by_its_formula():
    recaller, temperatures = Recaller(HEATER), np.linspace(-3, 3, 13)[:, None]
    between = np.float64(0.75) * recaller.named["warm"].vector + recaller.named["cool"].vector / 4
    for cue, goal in (("warm", 1), ({"goal": "-1"}, -1), ({"Goal": 0}, 0), (between, 0.5)):
        wanted = np.tanh(goal - temperatures).clip(-0.9, 0.9)
        assert recaller.recall(cue)(temperatures) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("cue", "message"),
    [
        ({"goal": 1.5}, "goal = 1.5 is outside what was taught, -1 to 1.*extrapolate=True"),
        ({"gaol": 0}, "did you mean 'goal'"),
        ({}, "needs a value of 'goal'"),
        ({"goal": "high"}, "takes a finite number"),
        ("worm", "did you mean 'warm'"),
        ([0.5], "bare numbers"),
        ("0.5, 1", "bare numbers"),
        (SkillVector("0123456789ab", (0.5,)), "for decoder 0123456789ab"),
        (SkillVector(HEATER.skills.decoder, (0.5, 1)), "has 1 finite numbers"),
        (SkillVector(HEATER.skills.decoder, (4,)), "far from every skill"),
    ],
)
def test_a_cue_that_does_not_fit_is_refused(cue, message):
    with pytest.raises(InputError, match=message):
        Recaller(HEATER).recall(cue)


def test_extrapolating_is_for_those_who_ask():
    policy = Recaller(HEATER).recall({"goal": 1.5}, extrapolate=True)
    assert policy([1.0])[0] > Recaller(HEATER).recall("warm")([1.0])[0] + 0.1


def test_tasks_are_known_by_their_combinations_and_constants():
    def task(length, mass, metal="steel", gravity=9.8):
        values = {"length": length, "mass": mass, "metal": metal, "gravity": gravity}
        return tuple(map(TaskValue, values, values.values()))

    space = TaskSpace([task(x, 2 * x, metal) for x in (1, 2, 3) for metal in ("steel", "brass")])
    assert space.read({"length": 2.5, "mass": 5, "metal": "Steel"}) == task(2.5, 5)
    assert space.beyond(task(2.5, 5)) is None
    assert "combines" in space.beyond(task(1, 6))
    assert "gravity = 1.6 is outside what was taught, 9.8" in space.beyond(task(2, 4, gravity=1.6))
    with pytest.raises(InputError, match="unknown category 'wood'"):
        space.read({"length": 2, "mass": 4, "metal": "wood"})


def test_a_parameter_over_decades_is_placed_by_its_logarithm():
    space = TaskSpace([(TaskValue("gain", gain),) for gain in (0.1, 1.0, 10.0)])
    assert space.points.ravel() == pytest.approx([-1, 0, 1])


def test_a_stored_vector_must_be_for_the_stored_decoder():
    memory = HEATER.skills
    changed = [
        replace(t, data=bytes(len(t.data))) if t.name == "mean" else t for t in memory.tensors
    ]
    with pytest.raises(ValidationError, match="vector of cool is for another decoder"):
        check_knowledge(replace(HEATER, skills=replace(memory, tensors=tuple(changed))))
    with pytest.raises(ValidationError, match="tensors do not fit"):
        check_knowledge(replace(HEATER, skills=replace(memory, tensors=memory.tensors[1:])))


@pytest.mark.parametrize("suffix", ["nkdna", "ttl", "jsonld"])
def test_a_memory_travels_bit_for_bit(taught, empty, tmp_path, suffix):
    taught.export("rail", tmp_path / f"rail.{suffix}")
    empty.import_file(tmp_path / f"rail.{suffix}")
    assert empty["rail"].knowledge == taught["rail"].knowledge
    assert (empty["rail"].recall(UNSEEN)(FRESH) == taught["rail"].recall(UNSEEN)(FRESH)).all()


def test_skills_and_tasks_are_triples(taught):
    rows = taught.query("""SELECT ?name ?vector { ?skill a nk:Skill ; rdfs:label ?name ;
        nk:skillVector ?vector ; nk:taskValue [ rdfs:label "goal" ; nk:parameterValue ?goal ]
        FILTER(?goal > 0.5) }""")
    found = {row.name: tuple(map(float, row.vector.split())) for row in rows}
    assert found == {s.name: s.vector.values for s in taught["rail"] if s.task["goal"] > 0.5}
    assert len(found) == 3


def test_a_recalled_policy_exports_to_onnx(taught, tmp_path):
    policy = taught["rail"].recall(UNSEEN)
    policy.export(tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    assert session.run(None, {"cases": FRESH})[0][:, 0] == pytest.approx(policy(FRESH), abs=1e-4)


def test_a_recalled_policy_is_a_domain_with_rules_that_decides_in_sparql(own):
    policy = own["rail"].recall(UNSEEN)
    domain = policy.save("soft", max_conditions=4)
    assert len(domain.rules) > 1
    assert domain.knowledge.network.derivation.setting("vector") == str(policy.vector)
    call = 'SELECT ?force {{ BIND(nk:decide("{}", nk:case("position", 1, "speed", 0)) AS ?force) }}'
    (row,) = own.query(call.format("soft"))
    assert row.force == pytest.approx(policy([1, 0]), abs=1e-4) == domain.act([1, 0])
    with pytest.raises(InputError, match="holds many policies"):
        own.query(call.format("rail"))


def test_a_memory_says_what_to_do_in_place_of_deciding_or_learning(own):
    with pytest.raises(InputError, match="nkdna recall rail SKILL --as"):
        own["rail"].act([0, 0])
    with pytest.raises(InputError, match="nkdna recall rail SKILL --as"):
        own.extract("rail")
    with pytest.raises(InputError, match="nkdna teach"):
        own.learn("rail")
    with pytest.raises(InputError, match="a name of its own"):
        own["rail"].recall("skill1").save("rail", replace=True)


def test_recall_imports_nothing_heavy(taught):
    code = f"""
import sys
from nkdna_kg import KnowledgeBase
KnowledgeBase({str(taught.path)!r})["rail"].recall({UNSEEN})([0, 0])
print(sorted({{"torch", "numba", "scipy", "polars", "gymnasium"}} & set(sys.modules)))"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"


def test_the_command_line_lists_and_recalls(taught):
    recalled = nkdna(taught, "recall", "rail", "stiffness=2.2", "goal=0.3", "--format", "json")
    vector = json.loads(recalled.stdout)["vector"]
    assert SkillVector.parse(vector) == KnowledgeBase(taught.path)["rail"].vector(UNSEEN)
    near = json.loads(nkdna(taught, "skills", "rail", vector, "--format", "json").stdout)
    assert [row["skill"] for row in near] == [x.skill.name for x in taught["rail"].nearest(UNSEEN)]
    refused = nkdna(taught, "recall", "rail", "stiffness=9", "goal=0")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--extrapolate" in refused.stderr
    assert "a memory of 10 skills" in nkdna(taught, "show", "rail").stdout
    assert json.loads(nkdna(taught, "list", "--format", "json").stdout)[0]["skills"] == 10
