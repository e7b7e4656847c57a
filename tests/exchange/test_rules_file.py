import csv
import io
import json
from dataclasses import replace

import pytest

from nkdna_kg import InputError
from nkdna_kg.model import limits
from nkdna_kg.model.variables import CategoryVariable
from tests.handmade import bare, stock, store
from tests.support import files_of, nkdna

CREDIT = """\
FUNCTION monthly = credit_amount / duration
CONSTRAINT adults: NEVER good WHEN age < 18
CONCEPT settled = AT LEAST 2 OF (housing = own, job = skilled, age > 30)
R1: IF monthly > 400 AND NOT settled THEN bad
R2: IF purpose IN {"used car", furniture} THEN good
ELSE good
"""


def test_an_experts_file_decides_real_loans(empty, shared, tmp_path):
    table = shared / "data/german_credit.csv"
    empty.record("credit", table, target="class")
    (tmp_path / "expert.rules").write_text(CREDIT)
    assert empty.import_file(tmp_path / "expert.rules").rules_changed == 6
    with table.open() as file:
        rows = list(csv.DictReader(file))
    for row, decision in zip(rows, empty["credit"].decide_all(table), strict=True):
        settled = (row["housing"] == "own") + (row["job"] == "skilled") + (
            int(row["age"]) > 30
        ) >= 2
        if int(row["credit_amount"]) / int(row["duration"]) > 400 and not settled:
            assert (decision.rule, decision.value) == ("R1", "bad")
        else:
            listed = row["purpose"] == "used car" or row["purpose"].startswith("furniture")
            assert (decision.rule, decision.value) == ("R2" if listed else "ELSE", "good")
    assert empty["credit"].decide({"age": 17}).value == "bad"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n# a note\nIF z > 1 THEN yes", "line 3: unknown variable 'z'"),
        ("IF colour = gren THEN yes", "line 1: .*did you mean 'green'"),
        ("IF x > 1 THEN yess", "line 1: .*did you mean 'yes'"),
        ("IF x > 1", "line 1: expected THEN"),
        ("A: IF x > 1 THEN yes\nA: IF x > 2 THEN no", "line 2: A is already on line 1"),
        ("ELSE yes\nELSE no", "line 2: ELSE is already on line 1"),
        ("FUNCTION f = g\nFUNCTION g = f", "cycle"),
        ("FUNCTION x = y", "'x' is used more than once"),
        ("# only a note", "holds no rules"),
        ("# nkdna rules of shop\nIF x > 1 THEN yes", "line 1: a header without"),
        ("# nkdna rules of shop, version 0123456789ab\n" * 2, "line 2: a second header"),
        ("# nkdna rules of shop, version 0123456789ab\nELSE no", "which shop never had here"),
        pytest.param("#" * (limits.RULES_CHARACTERS + 1), "is longer than", id="long"),
    ],
)
def test_a_bad_file_names_its_fault(empty, tmp_path, text, message):
    before = files_of(stock(empty))
    (tmp_path / "bad.rules").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.rules.*{message}"):
        empty.import_file(tmp_path / "bad.rules")
    assert files_of(empty) == before


def test_a_file_without_a_header_finds_its_domain_or_asks(empty, tmp_path):
    store(stock(empty), bare("other"))
    for name in ("any", "other"):
        (tmp_path / f"{name}.rules").write_bytes(b"\xef\xbb\xbfIF x > 1 THEN yes\r\n")
    with pytest.raises(InputError, match="give it with --as, one of 'other', 'shop'"):
        empty.import_file(tmp_path / "any.rules")
    assert empty.import_file(tmp_path / "any.rules", name="shop").domains == ("shop",)
    assert empty.import_file(tmp_path / "other.rules").domains == ("other",)


def test_one_of_a_categorys_alternatives_names_it_unless_another_shares_it(empty, caplog):
    way = CategoryVariable("way", ("tram/bus", "bus/coach", "foot", "foot/bike"))
    store(empty, replace(bare(), inputs=(way,)))
    empty.add_rules("shop", "IF way IN {Tram, foot} THEN yes")
    assert empty["shop"].rules[0].condition.values == ("tram/bus", "foot")
    assert "'Tram' is read as the whole category 'tram/bus' of way" in caplog.text
    with pytest.raises(InputError, match="unknown category 'bus'"):
        empty.add_rules("shop", "IF way = bus THEN yes")


def test_rules_as_json_and_csv(empty):
    stock(empty).add_rules("shop", "CONCEPT c = x > 8 OR y IS MISSING\nIF NOT c THEN maybe")
    printed = json.loads(nkdna(empty, "rules", "shop", "--format", "json").stdout)
    rules = {rule["id"]: rule for rule in printed["rules"]}
    assert (printed["size"], list(rules)) == (8, ["E1", "R1", "R2", "R3", "R4", "ELSE"])
    assert rules["R2"]["conditions"] == [
        {"variable": "y", "op": ">", "value": 7},
        {"variable": "colour", "op": "in", "value": ["red", "green"]},
    ]
    assert rules["E1"]["conditions"] == [{"variable": "c", "op": "=", "value": False}]
    assert (rules["ELSE"]["conditions"], rules["ELSE"]["conclusion"]) == ([], "no")
    table = csv.DictReader(io.StringIO(nkdna(empty, "rules", "shop", "--format", "csv").stdout))
    assert [(row["source"], row["conditions"]) for row in table][:2] == [
        ("expert", "NOT c"),
        ("rule", "x < 2"),
    ]
