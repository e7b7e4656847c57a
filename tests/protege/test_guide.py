"""What the guide says to type is read by the editor's parser, and means what the guide says."""

import re
from pathlib import Path

import pytest

from nkdna_kg.exchange.owl.normal_form import normal
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable
from nkdna_kg.store.repository import Repository
from tests.handmade import store
from tests.small_domains import stating

GUIDE = (Path(__file__).parents[2] / "docs" / "protege.md").read_text("utf-8")
LOANS = Knowledge(
    "loans",
    (
        NumberVariable("age", 18.0, 80.0),
        NumberVariable("months", 1.0, 60.0),
        DateVariable("opened", 0.0, 2e9),
        CategoryVariable("housing", ("own", "rent", "free")),
    ),
    CategoryVariable("verdict", ("good", "bad")),
)


@pytest.fixture
def imported(empty, editor, tmp_path):
    """Open an export of LOANS, and give what imports it once it is edited."""
    store(empty, stating(LOANS, "ELSE good"))
    empty.export("loans", path := tmp_path / "review.owl")
    editor("open", path)

    def saved():
        editor("save", path, "rdfxml")
        empty.import_file(path)
        return meanings(Repository(empty.path).current().knowledge("loans"))

    return saved


def meanings(knowledge):
    return [(normal(rule.condition), rule.conclusion) for rule in knowledge.expert_rules]


def test_the_table_of_conditions_is_right(editor, imported):
    table = GUIDE.partition("| Rule language | Protégé |")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| `([^`]+)` \| `([^`]+)` \|$", table, re.M)
    assert len(rows) >= 7
    for number, (_, typed) in enumerate(rows):
        editor.new_rule(f"N{number}", typed, "bad", number)
    text = "\n".join(f"N{number}: IF {meant} THEN bad" for number, (meant, _) in enumerate(rows))
    assert imported() == meanings(stating(LOANS, text))


def test_the_swrl_rule_is_in_the_syntax_of_the_rules_view(editor, imported):
    (typed,) = re.findall("^Rule: (.*)", GUIDE, re.M)
    editor("rule", typed)
    assert imported() == meanings(stating(LOANS, "E1: IF age < 21 AND housing = rent THEN bad"))
