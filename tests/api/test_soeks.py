"""Objectives, confidence, weights, categories, effects, prognosis and remembering."""

import json

import numpy as np
import pytest

from nkdna_kg import InputError, KnowledgeBase
from tests.handmade import stock
from tests.support import files_of, nkdna

ORDERS = {
    "demand": [0, 10, 20, 30, 40],
    "price": [5.0, 5.0, 1.0, 3.0, 3.0],
    "season": ["low", "low", "high", "high", "high"],
    "stock": [10, 20, 30, 40, 50],
    "effect:stock": [10, 20, 10, None, 60],
    "order": ["0", "10", "0", "20", "20"],
}
RULES = """
CATEGORY AREA retail, SUBAREA "stock keeping", SUBJECTS {orders, "fresh food"}
VARIABLE demand: WEIGHT 3, PRIORITY 2
VARIABLE stock: INTERNAL
MAXIMIZE profit = price * min(order, demand) - 2 * order
CONCEPT full = stock > 45
CONCEPT idle = full AND season = low
CONSTRAINT room: NEVER 20 WHEN full
E1: IF idle THEN 0 CONFIDENCE 80%
"""
CASE = {"demand": 25, "price": 5, "season": "high", "stock": 10}


@pytest.fixture
def shop(empty):
    empty.record("shop", ORDERS, target="order", types={"order": "category", "demand": "number"})
    empty.add_rules("shop", RULES)
    return empty


def decided(domain, **changes):
    decision = domain.decide(CASE | changes)
    return str(decision.value), decision.source, decision.rule, decision.confidence


def test_constraints_come_first_then_expert_rules_then_objectives(shop):
    domain = shop["shop"]
    assert decided(domain) == ("20", "expert", "profit", 1.0)
    assert decided(domain, stock=50) == ("10", "expert", "profit", 1.0)
    assert decided(domain, stock=50, season="low") == ("0", "expert", "E1", 0.8)
    assert decided(domain, price=None)[1] == "experience"


def test_an_objective_agrees_with_trying_every_outcome(shop):
    random = np.random.default_rng(0)
    cases = [
        CASE | {"demand": d, "price": p, "stock": s}
        for d, p, s in random.uniform(0, [40, 6, 60], (200, 3)).tolist()
    ]
    expected = [
        max(
            (order for order in (0, 10, 20) if order < 20 or c["stock"] <= 45),
            key=lambda order, c=c: c["price"] * min(order, c["demand"]) - 2 * order,
        )
        for c in cases
    ]
    decisions = shop["shop"].decide_all(cases)
    assert list(map(int, decisions.values)) == expected
    assert set(decisions.to_polars()["rule"]) == {"profit"}


def test_a_tie_goes_to_the_next_objective_and_else_onward_among_the_best(shop):
    tie = {"price": 2, "demand": 10}
    assert decided(shop["shop"], **tie)[:2] in {("0", "experience"), ("10", "experience")}
    shop.add_rules("shop", "MINIMISE shortage = max(demand - order, 0)")
    assert decided(shop["shop"], **tie)[:3] == ("10", "expert", "shortage")


def test_an_objective_overrules_models_but_not_with_the_network_alone(kb):
    case = {"age": 30, "months": 60, "amount": 9000, "housing": "rent"}
    kb.add_rules("loans", "MAXIMIZE gain = (amount - 100) * [verdict = good]")
    loans = kb["loans"]
    assert (loans.decide(case).value, loans.decide(case, using="network").value) == ("good", "bad")
    assert loans.decide(case | {"amount": 100}).source in ("rule", "network")
    assert kb.check(domain="loans").conforms


def test_why_gives_each_feasible_outcomes_worth(shop):
    text = str(shop["shop"].explain(CASE | {"stock": 50}))
    assert "decided by objective profit" in text
    assert "20 is ruled out: constraint room holds" in text
    assert "gives 0 for 0, 30 for 10\n" in text


def test_else_is_a_second_rule_on_the_same_line(shop, tmp_path):
    shop.add_rules("shop", "E2: IF demand > 15 THEN 10 ELSE 0 WITH CONFIDENCE 0.7")
    assert decided(shop["shop"], demand=None) == ("0", "expert", "E2.else", 0.7)
    text = str(shop["shop"].rules)
    assert "E2: IF demand > 15 THEN 10 ELSE 0 CONFIDENCE 0.7" in text
    shop.add_rules("shop", text.replace("demand > 15", "demand > 30"))
    assert decided(shop["shop"])[:3] == ("0", "expert", "E2.else")
    shop.add_rules("shop", "E2: IF demand > 35 THEN 10")
    assert [rule.id for rule in shop["shop"].rules] == ["E1", "E2"]


def test_the_effect_of_an_ignored_column_is_no_input(empty, caplog):
    empty.record("shop", ORDERS, target="order", ignore=["stock"])
    assert list(empty["shop"].knowledge.variables) == ["demand", "price", "season"]
    assert "Left out 'effect:stock'" in caplog.text


@pytest.mark.parametrize("suffix", [".nkdna", ".ttl", ".jsonld"])
def test_everything_survives_sharing(shop, tmp_path, suffix):
    shop["shop"].remember(CASE, "10", effects={"season": "low"})
    shop.export("shop", tmp_path / f"shop{suffix}", with_experience=True)
    other = KnowledgeBase(tmp_path / "other")
    other.import_file(tmp_path / f"shop{suffix}")
    assert other["shop"].knowledge == shop["shop"].knowledge
    assert other["shop"].recall(CASE, 6) == shop["shop"].recall(CASE, 6)


def test_the_rules_text_holds_the_descriptions_and_a_deleted_line_resets_one(shop):
    text = str(shop["shop"].rules)
    assert shop.add_rules("shop", text).commit is None
    assert shop.add_rules("shop", text.replace("VARIABLE demand:", "#")).rules_changed == 1
    assert shop["shop"].knowledge.variables["demand"].weight == 1
    assert shop["shop"].knowledge.variables["stock"].internal
    rows = [(row["area"], row["subject"], row["experiences"]) for row in shop.query("chromosomes")]
    assert rows == [("retail", "fresh food", 5), ("retail", "orders", 5)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("MAXIMIZE x = price", "depends on it"),
        ("FUNCTION x = order", "is the outcome"),
        ("IF profit > 3 THEN 0", "unknown variable 'profit'"),
        ("MAXIMIZE x = __import__('os')", "unknown variable"),
        ("IF full THEN 0 CONFIDENCE 80", "from 0 to 1"),
        ("VARIABLE prize: WEIGHT 2", "did you mean 'price'"),
        ("VARIABLE price: WEIGHT -1", "0 or more"),
        ("VARIABLE price: WEIGHT 1, WEIGHT 2", "twice"),
        ("VARIABLE full: WEIGHT 2", "no input"),
        ("profit: IF full THEN 0", "more than once"),
    ],
)
def test_a_wrong_line_is_refused(shop, line, message):
    before = files_of(shop)
    with pytest.raises(InputError, match=message):
        shop.add_rules("shop", line)
    assert files_of(shop) == before


def test_weights_count_as_stored_or_as_given(shop):
    domain, other = shop["shop"], CASE | {"demand": 5, "season": "low"}
    assert domain.similarity(CASE, other) == pytest.approx(1 - (3 * 0.5 + 1) / 6)
    assert domain.similarity(CASE, other, weights={"Demand": 0}) == pytest.approx(2 / 3)
    assert domain.recall(CASE, 1, weights={"stock": 100})[0].values["stock"] == 10
    assert domain.recall(CASE, 1)[0].values["stock"] == 40
    with pytest.raises(InputError, match="did you mean 'stock'"):
        domain.recall(CASE, weights={"stok": 1})


def test_a_prognosis_weighs_by_priority_and_gives_effects(shop):
    expected = shop["shop"].prognosis(CASE, 3)
    assert "effect:stock" not in shop["shop"].knowledge.variables
    by_stock = {like.values["stock"]: like.similarity for like in expected.similar}
    votes = {40: 1 - (0.75 + 0.5 + 0.75) / 9, 30: 1 - (0.75 + 1 + 0.5) / 9, 20: 1 - 3.5 / 9}
    assert by_stock == pytest.approx(votes)
    assert str(expected.outcome) == "20"
    assert expected.confidence == pytest.approx(votes[40] / sum(votes.values()))
    mean = (10 * votes[30] + 20 * votes[20]) / (votes[30] + votes[20])
    assert expected.effects == {"stock": pytest.approx(mean)}


def test_effect_values_are_in_queries_and_exported_tables(shop, tmp_path):
    effect = "<https://w3id.org/nkdna/domain/shop/variable/stock/effect>"
    assert sorted(row["x"] for row in shop.query(f"SELECT ?x {{ ?e {effect} ?x }}")) == [
        10,
        10,
        20,
        60,
    ]
    shop.export("shop", tmp_path / "rows.csv")
    assert shop.record("shop", tmp_path / "rows.csv") == 0


def test_a_decision_is_remembered_and_later_settled(kb):
    loans, case = (
        kb["loans"],
        {"age": 99, "months": 6, "amount": 10, "housing": "own", "purpose": "education"},
    )
    decision, waiting = loans.decide(case), loans.remember(case, effects={"amount": 0})
    assert f"decision={decision.value}" in loans.knowledge.batches[-1].details
    assert (loans.recall(case)[0].id, loans.recall(case)[0].outcome) == (waiting, None)
    assert waiting not in [like.id for like in loans.prognosis(case).similar]
    kb.learn("loans", epochs=1, max_conditions=2)
    settled = loans.settle(waiting, "bad", effects={"Housing": "rent"})
    nearest = loans.prognosis(case).similar[0]
    assert (nearest.id, nearest.outcome) == (settled, "bad")
    assert nearest.effects == {"amount": 0, "housing": "rent"}
    with pytest.raises(InputError, match=f"{waiting} of loans is already settled.* now {settled}"):
        loans.settle(waiting, "good")
    with pytest.raises(InputError, match="is already settled"):
        loans.settle(settled, "good")
    loans.remember(case | {"verdict": "bad"})
    assert loans.experience_count == 602


def test_the_commands(shop):
    case = [f"{name}={value}" for name, value in CASE.items()]
    waiting = nkdna(shop, "remember", "shop", *case).stdout.strip()
    settled = nkdna(shop, "settle", "shop", waiting, "10", "--effect", "stock=7").stdout.strip()
    recalled = nkdna(shop, "recall", "shop", *case, "--weight", "price=2", "--format", "csv")
    assert recalled.stdout.splitlines()[1] == f"{settled},1,10,25,5,high,10,7"
    expected = json.loads(
        nkdna(shop, "prognosis", "shop", *case, "--count=1", "--format=json").stdout
    )
    assert expected["effects"] == {"stock": 7}
    alike = nkdna(shop, "similarity", "shop", *case, "--to", "demand=25", "--format", "csv")
    assert alike.stdout.split() == ["similarity", "0.5"]


def test_the_smallest_change_keeps_to_internal_variables(empty):
    stock(empty)
    case = {"x": 5, "y": 9, "colour": "deep blue"}

    def change():
        return empty["shop"].explain(case, using="rules").change

    empty.add_rules("shop", "IF y < 3 THEN no")
    assert [each.variable for each in change().changes] == ["x"]
    empty.add_rules("shop", "VARIABLE y: INTERNAL")
    assert (
        str(change())
        == "smallest change found: y from 9 to 2.999 gives no (internal variables only)"
    )
    empty.add_rules("shop", "VARIABLE y:\nVARIABLE colour: INTERNAL")
    assert (change().changes, change().exhaustive) == ((), True)


def test_a_search_that_cannot_try_everything_also_keeps_to_internal_variables(kb):
    kb.add_rules("loans", "VARIABLE amount: INTERNAL\nIF age < 30 THEN bad\nIF age >= 30 THEN good")
    assert kb["loans"].explain({"age": 29, "amount": 900.5}).change.changes == ()
