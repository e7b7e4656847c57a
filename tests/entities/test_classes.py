"""Rules that name the user's classes."""

import pytest

from nkdna_kg.examples.reasoning import facts, import_turtle
from nkdna_kg.model.conditions import ConceptUse, leaves
from nkdna_kg.model.errors import InputError
from tests.entities.suppliers import QUICKLY, decided, select

NORDIC = "region is a NordicCountry"


def test_the_extractor_says_a_class_in_place_of_five_values_as_one_condition(supply):
    knowledge = supply["supply"].knowledge
    [nordic] = [concept for concept in knowledge.concepts if concept.name == NORDIC]
    assert nordic.condition.values == ("Denmark", "Finland", "Iceland", "Norway", "Sweden")
    said = [leaf for rule in knowledge.extracted_rules for leaf in leaves(rule.condition)]
    assert ConceptUse(NORDIC) in said
    assert f"{NORDIC} THEN" in str(supply["supply"].rules)
    assert knowledge.size == len(said) + len(knowledge.expert_rules) <= 5


def test_classes_go_with_scores(supply):
    knowledge = supply.extract("supply", max_conditions=8, scores=True).knowledge
    assert knowledge.size <= 8 + len(knowledge.expert_rules)
    assert decided(supply, "glassWorks") == "OnTime"


def test_a_condition_holds_for_just_the_members_that_the_reasoner_finds(supply):
    pattern = "SELECT ?case {{ ?case ex:region ?region FILTER({}) }}"
    members = select(supply, pattern.format("EXISTS { ?region a ex:NordicCountry }"))
    assert members
    assert select(supply, pattern.format(f'nk:holds("supply", ?case, "{NORDIC}")')) == members


@pytest.mark.parametrize("suffix", [".rules", ".owl"])
def test_an_unedited_file_changes_nothing(supply, tmp_path, suffix):
    supply.export("supply", path := tmp_path / f"supply{suffix}")
    assert supply.import_file(path).commit is None


def test_the_audit_sees_through_classes(supply):
    rules = f"wide: IF {NORDIC} THEN Late\nnarrow: IF region is a ScandinavianCountry THEN OnTime"
    supply.add_rules("supply", rules)
    report = supply.check(domain="supply")
    assert any("narrow" in str(each) for each in (*report.findings, *report.remarks))


def test_a_misspelt_class_gets_a_suggestion(supply):
    with pytest.raises(InputError, match="did you mean 'NordicCountry'"):
        supply.add_rules("supply", "IF region IS A NordikCountry THEN Late")


def test_classes_follow_the_graph_but_for_one_that_an_expert_has_changed(supply, caplog):
    supply.add_rules("supply", f'CONCEPT "{NORDIC}" = region IN {{Norway, Spain}}')
    import_turtle(supply, "more", "ex:Austria a ex:BalticCountry , ex:NordicCountry .")
    assert decided(supply, "glassWorks") == "OnTime"
    assert "The graph has changed `region is a BalticCountry`" in caplog.text
    concepts = {c.name: c for c in supply.learn("supply", **QUICKLY).knowledge.concepts}
    assert decided(supply, "glassWorks") == "Late"
    assert concepts[NORDIC].condition.values == ("Norway", "Spain")


def test_a_class_that_an_expert_uses_cannot_vanish(supply):
    import_turtle(supply, "demo-suppliers", facts(100).replace("BalticCountry", "Other"))
    with pytest.raises(InputError, match="uses `region is a BalticCountry`"):
        supply.learn("supply")
