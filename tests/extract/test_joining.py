"""Two people add rules to one export, and neither knows of the other's."""

import pytest

from nkdna_kg import ConflictError
from tests.handmade import stock
from tests.support import files_of

ANN, BOB = "ann: IF x > 6 THEN yes\n", "bob: IF x > 5 THEN no\n"
either_first = pytest.mark.parametrize("step", [1, -1])


@pytest.fixture
def here(empty):
    stock(empty).add_rules("shop", "E1: IF y = 0 THEN maybe\nE2: IF y < 2 THEN no")
    return empty


def before(kb, name, line):
    return str(kb["shop"].rules).replace(f"\n{name}:", f"\n{line}{name}:")


def experts(kb):
    return " ".join(rule.id for rule in kb["shop"].knowledge.expert_rules)


@either_first
@pytest.mark.parametrize("place", ["E1", "E2", "R1"])
def test_contradicting_rules_in_one_place_are_refused(here, place, step):
    one, other = [before(here, place, line) for line in (ANN, BOB)][::step]
    here.add_rules("shop", one)
    files = files_of(here)
    with pytest.raises(ConflictError, match=r"order cannot be told; export .*--replace") as refusal:
        here.add_rules("shop", other)
    assert "ann (" in str(refusal.value) and "bob (" in str(refusal.value)
    assert files_of(here) == files


def test_with_replace_the_files_rule_comes_first(here, tmp_path):
    (tmp_path / "bob.rules").write_text(before(here, "R1", BOB))
    here.add_rules("shop", ANN)
    here.import_file(tmp_path / "bob.rules", replace=True)
    assert experts(here) == "E1 E2 bob ann"


@pytest.mark.parametrize("other", ["bob: IF x < 3 THEN no\n", "bob: IF x > 5 THEN yes\n"])
def test_rules_whose_order_changes_nothing_merge(here, other):
    for text in [before(here, "E1", line) for line in (ANN, other)]:
        here.add_rules("shop", text)
    assert experts(here) == "ann bob E1 E2"


@either_first
def test_a_rule_between_them_tells_their_order(here, step, caplog):
    for text in [before(here, "E2", ANN), before(here, "E1", BOB)][::step]:
        here.add_rules("shop", text)
    assert experts(here) == "bob E1 ann E2"
    assert "bob comes first" in caplog.text


@either_first
def test_edited_extracted_rules_keep_their_order_behind_a_new_one(here, step):
    text = str(here["shop"].rules)
    edits = [
        text.replace("x < 2", "x < 4"),
        text.replace("x < 6", "x < 7"),
        before(here, "R1", ANN),
    ]
    for edit in edits[::step]:
        here.add_rules("shop", edit)
    assert experts(here) == "E1 E2 ann R1 R3"


def test_a_move_that_would_carry_an_unseen_rule_past_another_is_refused(here):
    lines = str(here["shop"].rules).splitlines(keepends=True)
    at = next(place for place, line in enumerate(lines) if line.startswith("E1:"))
    lines[at : at + 2] = lines[at + 1], lines[at]
    here.add_rules("shop", before(here, "E2", ANN))
    with pytest.raises(ConflictError, match=r"E2 and ann .* cannot be told"):
        here.add_rules("shop", "".join(lines))
