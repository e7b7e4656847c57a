"""A policy under an expert's constraints."""

import pytest

from nkdna_kg import InputError, KnowledgeBase
from tests.agents.worlds import Stock, wander


@pytest.fixture(scope="module")
def barred(tmp_path_factory):
    """Its one rule, the default, concludes an action that a constraint removes."""
    kb = KnowledgeBase(tmp_path_factory.mktemp("barred") / "kb")
    names = {"observations": "held,price", "actions": "sell,hold,buy"}
    agent = kb.learn("stock", env=Stock, steps=50, max_rules=1, layers=[4], **names)
    (default,) = agent.knowledge.extracted_rules
    kb.add_rules("stock", f"CONSTRAINT keep: NEVER {default.conclusion} WHEN held <= 3")
    return agent


def test_where_every_matching_rule_is_barred_the_network_acts(barred):
    action = barred.act([3, 4.9], using="rules")
    assert action == barred.act([3, 4.9], using="network") != barred.act([4, 4.9], using="rules")
    with pytest.raises(InputError, match="no outcome is left"):
        barred.act([3, 4.9], using="rules", mask=[0, 0, 0])


@pytest.mark.parametrize("using", [None, 1, ["rules"]])
def test_a_way_to_decide_that_is_no_text_is_refused(barred, using):
    with pytest.raises(InputError, match="unknown way to decide"):
        barred.act([3, 4.9], using=using)


@pytest.mark.parametrize("mask", [["sell", "hold", "buy"], [[1], [1, 0]], {"sell": 1}])
def test_a_mask_that_is_no_truths_is_refused(barred, mask):
    with pytest.raises(InputError, match="a truth for each action"):
        barred.act([3, 4.9], mask=mask)


@pytest.fixture
def cards(empty):
    with empty.recorder(
        "cards", "Blackjack-v1", observations="hand,dealer,ace", actions="stick,hit"
    ) as env:
        wander(env, 5)
    return empty


@pytest.mark.parametrize(
    ("condition", "hands"),
    [
        ("hand >= 17", range(17, 32)),
        ("hand > 30", [31]),
        ("hand < 9.5", range(10)),
        ("hand <= 99", range(32)),
        ("8 < hand <= 11", [9, 10, 11]),
    ],
)
def test_labels_that_are_numbers_can_be_ordered(cards, condition, hands):
    cards.add_rules("cards", f"CONSTRAINT c: NEVER hit WHEN {condition}\nIF ace = 0 THEN hit")
    cards.add_rules("cards", "IF dealer = 3 THEN stick")
    assert [hand for hand in range(32) if cards["cards"].act((hand, 3, 0)) == 0] == list(hands)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("hand > 31", "no category of hand is > 31"),
        ("hand > many", "with a number"),
        ("9 < hand < 10", "in this interval"),
    ],
)
def test_an_ordering_that_names_no_label_is_refused(cards, condition, message):
    with pytest.raises(InputError, match=message):
        cards.add_rules("cards", f"IF {condition} THEN hit")


def test_a_failed_decision_names_what_removed_the_rules_actions(barred):
    with pytest.raises(InputError, match=r"no rule applies.*constraint keep holds"):
        barred.decide({"held": 3, "price": 4.9}, using="rules")
