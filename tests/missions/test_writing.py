"""The .mission file, and what is refused."""

import re
from dataclasses import replace

import pytest

from nkdna_kg import InputError, KnowledgeBase
from nkdna_kg.model import limits
from nkdna_kg.model.missions import Link, Subtask
from tests.missions.sample import CYCLE, Room
from tests.support import files_of, nkdna

HEAT = "heat: SKILL warm\n"


def test_an_exported_mission_reads_back(house, missions, tmp_path):
    missions.export("cycle", path := tmp_path / "any name.mission")
    missions.remove("cycle")
    assert not missions
    house.import_file(path)
    assert dict(missions) == {"cycle": CYCLE}
    assert house.import_file(path).commit is None


def test_until_leads_to_the_next_subtask_and_written_links_come_first(missions):
    mission = missions.add(
        "short",
        """
        first: TASK goal = 0.5 UNTIL temperature > 0.4 FOR 3 STEPS WITHIN 50 STEPS
        second: SKILL cool FOR 10 STEPS
        first -> GOAL WHEN temperature > 2
        """,
    )
    assert mission.links == (
        Link("first", "GOAL", "temperature > 2"),
        Link("first", "second", "temperature > 0.4", hold=3),
        Link("second", "GOAL", after=10),
        Link("first", "FAIL", after=50),
    )


@pytest.mark.parametrize(
    "line",
    [
        "warm-up -> GOAL WHEN temperature > 0.5 FOR 1000 STEPS PRIORITY -2",
        "Warm-Up→goal if Temperature>.5, for 1,000 steps, priority -2  # for 3 steps",
        "\twarm-up --> GOAL PRIORITY -2 FOR 1000 WHEN (temperature > 0.50)",
        '"warm-up" => GOAL WHEN (temperature > 5e-1)FOR 1000 STEPS PRIORITY -2\r',
    ],
)
def test_a_link_as_people_type_it(missions, line):
    mission = missions.add("typed", f"{line}\nSubtask warm-up : task (Goal: +.5)")
    assert mission.subtasks == (Subtask("warm-up", task=(("goal", 0.5),)),)
    assert mission.links == (Link("warm-up", "GOAL", "temperature > 0.5", 1000, priority=-2),)


def test_keywords_can_name_subtasks(missions):
    names = ["start", "limit", "function", "subtask", "when", "a b"]
    mission = missions.add("odd", "\n".join(f'"{name}": SKILL warm FOR 1 STEP' for name in names))
    assert missions.add("again", str(mission)) == replace(mission, name="again")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("heat: SKILL worm FOR 5 STEPS", "subtask heat: unknown skill 'worm'.*mean 'warm'"),
        (HEAT + "heat -> FAIL AFTER 5 STEPS", "no way leads from heat to GOAL"),
        (HEAT, "no way to its goal"),
        (HEAT + "b: SKILL cool FOR 1 STEP\nheat -> heat AFTER 2", "from heat to GOAL"),
        (HEAT + "b: SKILL cool FOR 1 STEP\nheat -> GOAL AFTER 2", "from heat to 'b'"),
        (HEAT + "b: SKILL cool\nheat -> GOAL AFTER 2\nheat -> b AFTER 1", "'b' to GOAL or FAIL"),
        ("LIMIT 9\na: SKILL cool FOR 5\nb: SKILL warm FOR 5", "LIMIT of 9 steps.* takes 10"),
        ("a: SKILL warm UNTIL temperature > 1 AND temperature < 0", "contradicts itself"),
        ("a: SKILL warm UNTIL temperature > 1 FOR 50 WITHIN 20", "AFTER 20 STEPS` is always taken"),
        ("a: SKILL warm UNTIL temperature > 1\na -> FAIL AFTER 1", "from a to GOAL.* always taken"),
        ("a: SKILL warm FOR 9\nANY -> FAIL AFTER 8", "always taken before `a -> GOAL AFTER 9"),
        (HEAT + "heat -> GOAL", "say when it opens"),
        (HEAT + "heat -> GOLE AFTER 1", "line 2: unknown subtask 'GOLE'.*mean 'GOAL'"),
        (HEAT + "GOAL -> heat AFTER 1", "line 2: unknown subtask 'GOAL'"),
        (HEAT + "heat -> GOAL WHEN temp > 1", "line 2: unknown variable 'temp'"),
        (HEAT + "heat -> GOAL WHEN temperature > 0,5", "line 2: .* column 34"),
        (HEAT + "heat -> GOAL AFTER 2.5 STEPS", "a whole number"),
        (HEAT + "heat -> GOAL AFTER 2 SECONDS", "expected STEPS"),
        (HEAT + "heat -> GOAL AFTER 0 STEPS", "at least 1"),
        (HEAT + "heat -> GOAL AFTER 1\nLIMIT 1000001", "from 1 to 1,000,000"),
        (HEAT + HEAT, "line 2: the name heat is already in use"),
        ("goal: SKILL warm FOR 1 STEP", "the name goal is already in use"),
        ("START cold\na: SKILL warm FOR 1", "line 1: unknown subtask 'cold'"),
        ("a: warm FOR 1 STEP", "`: SKILL`, `: TASK` or `->`"),
        ("a: TASK goal = 0,5 FOR 1 STEP", "decimal point"),
        ("a: TASK gaol = 0 FOR 1 STEP", "unknown task parameter 'gaol'"),
        ("a: TASK goal = 2 FOR 1 STEP", "goal = 2 is outside.*EXTRAPOLATE"),
        ("FUNCTION f = g\nFUNCTION g = f\na: SKILL warm UNTIL f > 0", "cycle"),
        ("FUNCTION temperature = 1\na: SKILL warm FOR 1", "line 1: .*already in use"),
        ("a: SKILL warm FOR 1\nb: SKILL cool FOR 1\nANY -> b AFTER 9", "THEN GOAL or THEN b"),
        (HEAT + "ANY -> GOAL AFTER 1\n" * (limits.MISSION_LINKS + 1), "5,000 links"),
        ("# nothing", "has no subtask"),
        ("#" * (limits.MISSION_CHARACTERS + 1), "longer than"),
        ("\n".join(f"s{n}: SKILL warm" for n in range(limits.SUBTASKS + 1)), "at most"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_faulty_mission_is_refused_and_nothing_is_stored(house, missions, text, message):
    before = files_of(house)
    with pytest.raises(InputError, match=message):
        missions.add("faulty", text)
    assert files_of(house) == before


@pytest.mark.parametrize(
    "text",
    [
        "a: SKILL warm UNTIL temperature > 1 FOR 20 STEPS WITHIN 20 STEPS",
        "a: SKILL warm FOR 5 STEPS\na -> a AFTER 1 STEP AT MOST 2 TIMES",
        "a: SKILL warm FOR 5 STEPS\na -> FAIL AFTER 5 STEPS PRIORITY -1",
    ],
)
def test_a_way_that_is_just_open_is_accepted(missions, text):
    missions.add("tight", text)
    assert missions.run("tight", Room(script=[2] * 30), record=False).succeeded


def test_the_command_line_checks_and_refuses_a_file(house, tmp_path):
    (path := tmp_path / "lost.mission").write_text(HEAT + "heat -> FAIL AFTER 5 STEPS")
    assert re.search("no way leads", str(house.check(path).findings))
    done = nkdna(house, "import", path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"{path}: " in done.stderr and "no way leads from heat to GOAL" in done.stderr


def test_an_edit_shows_as_a_difference(house, missions):
    missions.add("cycle", str(CYCLE).replace("< 0.1", "< 0.2"))
    assert [(each.old, each.new) for each in house.diff("heater")] == [
        ("rest -> GOAL WHEN distance < 0.1", "rest -> GOAL WHEN distance < 0.2"),
    ]


def test_a_mission_is_triples_that_travel_with_its_domain(house, tmp_path):
    rows = house.query("""SELECT ?name { ?mission nk:startsWith ?start .
        ?start (^nk:linkFrom/nk:linkTo)+/rdfs:label ?name }""")
    assert {str(row.name) for row in rows} == {"heat", "chill", "rest", "GOAL"}
    house.export("heater", tmp_path / "heater.ttl")
    (other := KnowledgeBase(tmp_path / "other")).import_file(tmp_path / "heater.ttl", name="stove")
    assert other.missions("stove")["cycle"] == CYCLE
