"""A mission through the OWL API, as Protégé loads, edits and saves it."""

import pytest

from nkdna_kg import InputError
from nkdna_kg.model.missions import Link, Subtask
from tests.missions.sample import CYCLE, Room
from tests.protege.editor import SYNTAXES
from tests.support import files_of

TO_GOAL = "link 4 from rest to GOAL"


@pytest.fixture
def edited(missions, editor, tmp_path):
    def saved(edit=None, syntax="rdfxml"):
        missions.export("cycle", path := tmp_path / "cycle.owl")
        editor.assert_dl(path)
        if edit:
            edit(editor)
        editor("save", path, syntax)
        return path

    return saved


def add(editor, name, kind, **facts):
    editor("individual", name, kind)
    for fact, value in facts.items():
        editor("fact", name, fact.replace("_", " "), value)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_unedited_save_changes_nothing(house, missions, edited, syntax):
    assert house.import_file(edited(syntax=syntax)).commit is None
    assert missions["cycle"] == CYCLE


def test_a_subtask_is_added_and_another_renamed(house, missions, edited):
    def edit(editor):
        editor("delete", TO_GOAL)
        editor.set("chill", "rdfs:label", "cool down")
        add(editor, "simmer", "subtask", uses_task='"goal=.5"')
        add(editor, "on", "link", **{"from": "@rest"}, to="@simmer", when='"Distance<.1"')
        add(editor, "done", "link", **{"from": "@simmer"}, to="@GOAL", after_steps="6")

    house.import_file(edited(edit))
    mission = missions["cycle"]
    assert mission.subtasks[-1] == Subtask("simmer", task=(("goal", 0.5),))
    assert mission.links[-2:] == (
        Link("simmer", "GOAL", after=6),
        Link("rest", "simmer", "distance < 0.1"),
    )
    run = missions.run("cycle", Room(), record=False)
    assert run.succeeded and run.path[-3:] == ["cool down", "rest", "simmer"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda editor: editor("delete", TO_GOAL), "no way leads from heat to GOAL"),
        (lambda editor: editor("delete", "rest"), "link 3 from chill to rest: it needs one 'to'"),
        (lambda editor: add(editor, "x", "subtask", uses_skill='"hot"'), "unknown skill 'hot'"),
        (lambda editor: add(editor, "x", "subtask"), "subtask x: it needs either a skill or"),
        (lambda editor: editor("fact", "heat", "when", '"hot"'), "heat has a 'when'.*for a link"),
        (lambda editor: editor("fact", TO_GOAL, "when", '"hot"'), "'when': it has 2 values"),
        (lambda editor: editor("fact", TO_GOAL, "for steps", "0"), "from 1 to 1,000,000"),
    ],
)
def test_a_faulty_edit_is_refused(house, edited, edit, message):
    before = files_of(house)
    with pytest.raises(InputError, match=message):
        house.import_file(edited(edit))
    assert files_of(house) == before
