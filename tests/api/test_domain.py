from dataclasses import astuple

import numpy as np
import polars as pl
import pytest

from nkdna_kg import Decision, InputError, KnowledgeBase, UnknownNameError
from tests.handmade import GRID, stock

CASE = {"x": 3, "y": 1, "colour": "red"}


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    kb = stock(KnowledgeBase(tmp_path_factory.mktemp("shop")))
    kb.add_rules("shop", "CONSTRAINT far: NEVER yes WHEN y > 8\nE: IF x = 9 THEN maybe")
    return kb


def test_each_source_names_itself(kb):
    shop = kb["shop"]
    assert shop.decide(CASE | {"x": 9}) == Decision("maybe", "expert", "E", 1.0)
    assert shop.decide(CASE | {"x": 1}, using="rules").rule == "R1"
    by_network = shop.decide(CASE | {"x": 1}, using="network")
    assert (by_network.value, by_network.source, by_network.rule) == ("yes", "network", None)


@pytest.mark.parametrize("using", ["all", "rules", "network"])
def test_a_table_is_decided_as_its_rows_are(kb, using):
    table = pl.DataFrame(GRID).select("colour", "y", "x", buy=pl.lit("ignored"))
    alone = [kb["shop"].decide(case, using=using) for case in GRID]
    for together, single in zip(kb["shop"].decide_all(table, using=using), alone, strict=True):
        assert astuple(together) == pytest.approx(astuple(single))


def test_a_row_with_a_fault_fails_alone(kb):
    decisions = kb["shop"].decide_all([CASE, CASE | {"colour": "gren"}, CASE])
    assert decisions.values == ["yes", None, "yes"]
    assert "row 2" in decisions[1].error and "did you mean 'green'" in decisions[1].error
    explained = list(kb["shop"].explain_all([CASE | {"colour": "gren"}, CASE]))
    assert [each.change is None for each in explained] == [True, False]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda shop: shop.decide({"color": "red"}), UnknownNameError, "did you mean 'colour'"),
        (lambda shop: shop.decide({"x": "many"}), InputError, "x takes a finite number"),
        (
            lambda shop: shop.decide(CASE | {"x": None}, using="network"),
            InputError,
            "needs a value of x",
        ),
        (lambda shop: shop.decide(CASE, using="rule"), UnknownNameError, "did you mean 'rules'"),
        (lambda shop: shop.decide([CASE]), InputError, "decide_all"),
        (lambda shop: shop.decide_all([{"x": 1, "y": 1}]), InputError, "lacks the column 'colour'"),
        (lambda shop: shop.recall(CASE, 0), InputError, "at least 1"),
        (lambda shop: shop.act([1, 2]), InputError, "not 2 values"),
    ],
)
def test_bad_input_is_refused(kb, call, error, message):
    with pytest.raises(error, match=message):
        call(kb["shop"])


def test_an_explanation_gives_every_side(kb):
    explanation = kb["shop"].explain(CASE | {"y": 9}, using="rules")
    assert explanation.removed == {"yes": "constraint far holds, though the network prefers it"}
    assert explanation.rule_text == "R4: IF colour = red THEN maybe"
    assert explanation.network.value == "maybe"
    assert str(explanation.change) == "smallest change found: y from 9 to 8 gives yes"
    assert explanation.similar[0].values == CASE | {"y": 9}


def test_a_query_explains_as_python_does(kb):
    case = 'nk:case("x", 3, "y", 1, "colour", "red")'
    (row,) = kb.query(f'SELECT (nk:explain("shop", {case}) AS ?why) {{}}')
    assert row["why"] == str(kb["shop"].explain(CASE))


def test_recall_gives_the_nearest_first(kb):
    similar = kb["shop"].recall(CASE, 2)
    assert [like.similarity for like in similar] == pytest.approx([1, 1 - 1 / 27])
    assert (similar[0].id, similar[0].outcome) == (f"b/{GRID.index(CASE) + 1}", "yes")


def test_an_observation_may_be_values_in_order(kb, learned):
    assert kb["shop"].act([3, 1, "red"]) == kb["shop"].act(CASE) == "yes"
    assert learned["maze"].act(np.int64(7)) == learned["maze"].act({"block": 7}) == "up"
