"""A date is typed and shown as a date everywhere."""

import re
from datetime import date

import pytest

from nkdna_kg import KnowledgeBase
from nkdna_kg.model.errors import InputError
from tests.tables import dated_rows, stored

RULES = """
FUNCTION waited = 2022-01-01 - signup
E1: IF signup > 2021-03-04 AND waited > 0 THEN bad
E2: IF signup IN {2020-01-01, 2020-01-02T10:30:00.250} THEN good
"""


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    kb = KnowledgeBase(tmp_path_factory.mktemp("dated"))
    rows = [
        {"signup": day, "verdict": "bad" if day and day > date(2021, 1, 1) else "good"}
        for day in (row["signup"] for row in dated_rows(200))
    ]
    kb.learn("d", rows, target="verdict", layers=[8], max_conditions=4)
    kb.add_rules("d", RULES)
    return kb


def test_rules_show_dates(dated):
    rules = dated["d"].rules
    assert "E1: IF signup > 2021-03-04 AND waited > 0 THEN bad" in str(rules)
    extracted = [r for r in rules.to_json()["rules"] if r["source"] == "rule"]
    values = [test["value"] for rule in extracted for test in rule["conditions"] if test["value"]]
    assert values
    assert all(re.fullmatch(r"202\d-\d\d-\d\d", value) for value in values)


def test_cases_take_dates(dated):
    domain = dated["d"]
    assert domain.decide({"signup": date(2021, 3, 5)}).rule == "E1"
    assert domain.decide({"signup": "4 March 2021"}).rule != "E1"
    assert domain.recall({"signup": "2020-01-01"}, 1)[0].values == {"signup": "2020-01-01"}
    with pytest.raises(InputError, match="--date-order"):
        domain.decide_all({"signup": ["02/04/2021"]})
    orders = (domain.decide_all({"signup": ["02/04/2021"]}, date_order=o) for o in ("dmy", "mdy"))
    assert [decisions[0].rule == "E1" for decisions in orders] == [True, False]


def test_queries_give_and_take_dates(dated):
    (row,) = dated.query("""
        SELECT (STR(MIN(?day)) AS ?first)
               (nk:decide("d", nk:case("signup", "2021-03-05"^^xsd:date)) AS ?v)
        WHERE { ?case <https://w3id.org/nkdna/domain/d/variable/signup> ?day }""")
    assert (row.first, row.v) == ("2020-01-01T00:00:00", "bad")


def test_an_exported_rules_file_changes_nothing(dated, tmp_path):
    dated.export("d", tmp_path / "d.rules")
    assert dated.import_file(tmp_path / "d.rules", dry_run=True).rules_changed == 0


@pytest.mark.parametrize("name", ["d.nkdna", "d.ttl"])
def test_round_trips(dated, empty, tmp_path, name):
    dated.export("d", tmp_path / name, with_experience=True)
    assert dated.check(tmp_path / name).conforms
    empty.import_file(tmp_path / name)
    assert empty["d"].knowledge == dated["d"].knowledge
    assert str(empty["d"].rules) == str(dated["d"].rules)
    assert stored(empty, "d").inputs.tobytes() == stored(dated, "d").inputs.tobytes()
