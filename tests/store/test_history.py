import json

import pytest

from nkdna_kg import InputError, UnknownNameError
from tests.handmade import bare, grid_rows, shop, stock, store
from tests.support import files_of, nkdna

RULE = "E1: IF x > 8 THEN yes"


@pytest.fixture
def three(empty):
    """Commit 1 makes shop, 2 adds a rule to it, and 3 makes other."""
    stock(empty).add_rules("shop", RULE)
    store(empty, bare("other"))
    return empty


def shown(differences):
    return [(each.domain, each.part, each.old, each.new) for each in differences]


def test_log(three):
    assert [commit.number for commit in three.log()] == [3, 2, 1]
    assert [commit.message for commit in three.log("shop")] == ["add rules to shop", "store shop"]
    with pytest.raises(UnknownNameError, match="did you mean 'shop'"):
        three.log("shap")


def test_diff_by_default_number_and_hash(three):
    added = [("shop", "expert rule", None, RULE)]
    first = three.log("shop")[-1].moves["domain/shop"].version
    assert shown(three.diff("shop")) == added
    assert shown(three.diff(None, 1, 2)) == added
    assert shown(three.diff("shop", first[:8].upper())) == added
    assert shown(three.diff("shop", "2", first)) == [("shop", "expert rule", RULE, None)]
    assert {each.domain for each in three.diff()} == {"other"}
    assert {each.old for each in three.diff("shop", 0, 1)} == {None}


@pytest.mark.parametrize("version", [4, -1, "abc", "ffffffffffff", "", "1.5"])
def test_an_unknown_version_changes_nothing(three, version):
    before = files_of(three)
    with pytest.raises(InputError, match=r"unknown version .* up to 3"):
        three.revert("shop", version)
    assert files_of(three) == before


def test_revert_of_one_domain_and_of_that_revert(three):
    edited, version = three["shop"].knowledge, three["shop"].version
    assert three.revert("shop").number == 4
    assert (three["shop"].knowledge, list(three)) == (shop(), ["other", "shop"])
    contents = three._repository.contents
    assert contents.version(three["shop"].version).parents == (version,)
    three.revert("shop")
    assert three["shop"].knowledge == edited
    assert three.revert("shop", 2) is None


def test_revert_of_everything(three):
    three.revert(None, 1)
    assert (list(three), three["shop"].knowledge) == (["shop"], shop())
    three.revert()
    assert three.diff(None, 3) == []


def test_a_reverted_first_commit_comes_back_with_its_rows_and_hash(empty):
    with pytest.raises(InputError, match="no history yet"):
        empty.revert()
    version = stock(empty)["shop"].version
    empty.revert("shop")
    assert list(empty) == []
    empty.revert("shop")
    assert (empty["shop"].version, empty["shop"].experience_count) == (version, 300)


def test_rows_that_arrive_later_are_a_commit_of_their_own(empty):
    store(empty, shop())
    stock(empty)
    assert shown(empty.diff()) == [
        ("shop", "batch", "300 experiences, withheld", "300 experiences")
    ]
    empty.revert()
    assert empty["shop"].experience_count == 0


def test_the_command_line(empty):
    store(empty, shop("facade"), {"b": grid_rows()})
    empty.add_rules("facade", RULE)
    log = json.loads(nkdna(empty, "log", "facade", "--format", "json").stdout)
    assert [(row["commit"], row["domain"]) for row in log] == [(2, "facade"), (1, "facade")]
    assert log[0]["version"] == empty["facade"].version[:12]
    assert nkdna(empty, "diff", log[1]["version"]).stdout == f"facade, expert rule:\n+ {RULE}\n"
    assert "The domain facade is now gone" in nkdna(empty, "revert", "0").stdout
    assert nkdna(empty, "revert", "facade").stdout.startswith("Commit 4: revert facade to commit 2")
    assert len(empty["facade"].knowledge.expert_rules) == 1
    refused = nkdna(empty, "diff", "facade", "9")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
