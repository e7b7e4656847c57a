"""A figure is shown only for the cases and rows that it was measured on."""

from nkdna_kg.api.summary import headline
from tests.support import loan_rows


def test_rows_recorded_since_training_score_the_network_too(kb):
    assert "network accuracy" not in kb["loans"].scores
    flipped = {"good": "bad", "bad": "good"}
    kb.record("loans", [r | {"verdict": flipped[r["verdict"]]} for r in loan_rows(600, seed=7)])
    scores = kb.extract("loans", max_conditions=1).scores
    assert scores["network accuracy"].rows == scores["combined accuracy"].rows
    assert scores["network accuracy"].value < scores["accuracy"].value - 0.1


def test_a_case_unlike_every_training_row_gets_no_measured_confidence(learned):
    (case,) = loan_rows(1, seed=3)
    rates = learned["rates"]
    case = {name: case[name] for name in rates.knowledge.variables}
    for using in ("all", "network", "rules"):
        assert rates.decide(case, using=using).confidence is not None
        assert rates.decide(case | {"months": None}, using=using).confidence is None


def test_a_rule_for_a_number_is_right_within_a_tenth_of_the_range(empty):
    empty.record("sums", [{"x": n, "y": n + 0.5} for n in range(300)], target="y")
    empty.add_rules("sums", "IF x < 50 THEN 25\nIF x > 250 THEN 25")
    assert [rule.evidence.precision for rule in empty["sums"].knowledge.rules] == [1, 0]


def test_the_headline_tells_the_experts_conditions_from_the_budget(kb):
    kb.add_rules("loans", "FUNCTION load = amount / months")
    assert headline(kb["loans"]).endswith("conditions (2 by experts)")


def test_a_rule_that_recorded_gaps_reach_is_not_dead(empty):
    rows = [{"x": n if n % 4 else None, "y": "no" if n % 4 else "yes"} for n in range(40)]
    empty.record("gaps", rows, target="y")
    empty.add_rules("gaps", "IF x IS MISSING THEN yes")
    assert "dead" not in str(empty.check())


def test_a_stated_category_keeps_na_among_capitals(empty):
    rows = [{"site": site, "y": site == "NA"} for site in ("APAC", "EMEA", "NA") * 5]
    empty.record("sites", rows, target="y", types={"site": "category"})
    assert empty["sites"].knowledge.variables["site"].categories == ("APAC", "EMEA", "NA")


def test_an_old_export_without_edits_points_to_revert(kb, tmp_path, caplog):
    kb.export("loans", old := tmp_path / "loans.rules")
    before = kb["loans"].knowledge.rules
    kb.add_rules("loans", "IF months > 48 THEN bad")
    assert kb.import_file(old, replace=True).commit is None
    kb.revert("loans", caplog.text.partition("nkdna revert loans ")[2].partition("`")[0])
    assert kb["loans"].knowledge.rules == before
