"""What a column becomes, and what the user is told about it."""

from datetime import timedelta

import numpy as np
import pytest

from nkdna_kg.exchange.tables import read_table
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.variables import type_of, variable_text
from tests.support import loan_rows
from tests.tables import drafted, variable

NUMBERS = [str(n * 3) for n in range(40)]


@pytest.mark.parametrize(
    ("cells", "expected", "noted"),
    [
        (["1", " 2.5 ", "?", "-", None], "number from 1 to 2.5", ""),
        ([timedelta(minutes=1), None, timedelta(hours=1)], "number from 60 to 3600", ""),
        (["007", "12", "7"], "one of '007', '7', '12'", ""),
        (["yes", "no", "yes"], "one of 'no', 'yes'", ""),
        (["none", "bank", "null"], "one of 'bank', 'none'", ""),
        (["2", "3", "4", "5more"], "one of '2', '3', '4', '5more'", ""),
        (["3A", "4A", "3A"], "one of '3A', '4A'", ""),
        (["1", "2"] * 9 + ["l"], "one of '1', '2', 'l'", "'l' (the table, row 19) is no number"),
        (["$1,200.50", "-$3"], "number from -3 to 1200.5 $", "unit '$'"),
        (["5%", "7.5 %"], "number from 5 to 7.5 %", "unit '%'"),
        (["36 months", "60 months"], "number from 36 to 60 months", "unit 'months'"),
        (["Own", "own", "own ", "rent"], "one of 'own', 'rent'", "'Own' is read as"),
        (["M", "m", "M", "F"], "one of 'F', 'M'", "'m' is read as"),
        (["AA", "Aa", "aa"], "one of 'AA', 'Aa', 'aa'", "stay apart"),
        (["bad", "bad.", "ok"], "one of 'bad', 'bad.', 'ok'", "'bad.' stay apart"),
        (["EU", "AS", "AF", "NA"], "one of 'AF', 'AS', 'EU', 'NA'", "--missing"),
        (["APAC", "EMEA", "NA"], "one of 'APAC', 'EMEA'", "In x, 'NA' counts as missing"),
        (["red", "-", "blue"], "one of '-', 'blue', 'red'", "--missing"),
        (["Caf\u00e9", "Cafe\u0301", "Bar"], "one of 'Bar', 'Caf\u00e9'", ""),
        (["24/3/21", "1/4/21"], "date from 2021-03-24 to 2021-04-01", "years of two digits"),
        (list(range(44000, 44100, 5)), "number from 44000 to 44095", "spreadsheet's dates"),
    ],
)
def test_types(cells, expected, noted, caplog):
    assert variable_text(variable(cells)) == expected
    assert noted in caplog.text if noted else not caplog.text


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["007", "12"], {"types": {"X": "number"}}, "number from 7 to 12"),
        ([1, 2], {"types": {"x": "category"}}, "one of '1', '2'"),
        (["Own", "own"], {"types": {"x": "category"}}, "one of 'Own', 'own'"),
        ([20210304, 20210305], {"types": {"x": "date"}}, "date from 2021-03-04 to 2021-03-05"),
        (["5 kg", "7"], {"units": {"x": "kg"}}, "number from 5 to 7 kg"),
        ([5, 7], {"ranges": {"x": (0, 10)}}, "number from 0 to 10 (stated)"),
        ([5, 7], {"ranges": {"x": (None, 10)}}, "number from 5 to 10 (high end stated)"),
        ([5, -999, 7], {"missing": [-999]}, "number from 5 to 7"),
        (["a", "-", "b"], {"missing": "-"}, "one of 'a', 'b'"),
        ([5, 5], {"keep": ["x"]}, "number from 5 to 5"),
    ],
)
def test_what_the_user_states(cells, options, expected):
    assert variable_text(variable(cells, **options)) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([*NUMBERS, "4O"], {}, "(?s)row 41: x takes a finite number, not '4O'.*--category 'x'"),
        (["2021-03-04", "2021-03-05", "soon"], {}, "row 3: x takes a date"),
        (["a", "b"], {"types": {"x": "number"}}, "row 1: x takes a finite number"),
        (["a", "b"], {"types": {"x": "text"}}, "unknown type 'text'"),
        ([1, 2], {"types": {"x": "category"}, "units": {"x": "m"}}, "has no unit or range"),
        ([5, 70], {"ranges": {"x": (0, 10)}}, "row 2: x = 70 is above its stated limit, 10"),
        ([5, 7], {"ranges": {"x": (9, 1)}}, "low end is above its high end"),
        ([5, 7], {"ranges": {"x": 9}}, "must be a pair"),
        ([5, 7], {"keep": ["x"], "ignore": ["x"]}, "both ignored and a variable"),
        ([5, 7], {"ignore": ["y"]}, "both the target and ignored"),
        ([5, 7], {"ignore": ["othr"]}, "did you mean 'other'"),
        ([5, 7], {"ignor": ["x"]}, "unknown option 'ignor'"),
    ],
)
def test_faults(cells, options, message):
    with pytest.raises(InputError, match=message):
        variable(cells, **options)


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("PassengerId", list(range(30)), "is an id"),
        ("customer_id", [*NUMBERS, "A7"], "is an id"),
        ("Unnamed: 0", list(range(30)), "is an id"),
        ("name", [f"N{n}" for n in range(30)], "has too many different labels"),
        ("remark", [f"called about the loan {n} times" for n in range(9)], "is free text"),
        ("country", ["NL"] * 9, "is the same in every row"),
        ("spare", [None, "", "NA"], "is empty"),
    ],
)
def test_columns_that_are_left_out(name, cells, why, caplog):
    assert variable(cells, name=name) is None
    assert f"Left out {name}: it {why}" in caplog.text


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", list(range(1950, 2020))),
        ("body mass index", list(range(15, 45))),
        ("paid", list(range(0, 3000, 100))),
        ("ID", [n / 7 for n in range(30)]),
        ("store_id", [n % 4 for n in range(30)]),
        ("flag", ["yes", None] * 9),
        ("city", [f"C{n % 40}" for n in range(60)]),
    ],
)
def test_real_features_stay(name, cells):
    assert variable(cells, name=name).name == name


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([0, 1] * 20, {}, "category"),
        ([3, 4, 5, 6] * 10, {}, "category"),
        ([3, 4, 5, 6] * 10, {"types": {"y": "number"}}, "number"),
        (list(range(20)) * 2, {}, "number"),
        (list(range(20)) * 2, {"types": {"y": "category"}}, "category"),
    ],
)
def test_a_numeric_target(cells, options, expected):
    knowledge = drafted({"x": np.arange(40) % 7, "y": cells}, "y", **options)[0]
    assert type_of(knowledge.outcome) == expected


def test_a_date_is_no_target():
    with pytest.raises(InputError, match="the target 'y' holds dates"):
        drafted({"x": [1, 2], "y": ["2021-03-04", "2021-03-05"]}, "y")


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("verdict", lambda row: row["verdict"] + row["housing"]),
        ("verdict", lambda row: row["amount"] * (1 if row["verdict"] == "bad" else -1)),
        ("verdict", lambda row: row["months"] if row["verdict"] == "bad" else None),
        ("rate", lambda row: row["rate"] ** 3),
    ],
)
def test_a_column_that_gives_the_target_away_is_pointed_out_and_kept(target, leak, caplog):
    knowledge = drafted([row | {"leak": leak(row)} for row in loan_rows(300)], target)[0]
    assert "leak" in knowledge.variables
    assert [message.split(".")[0] for message in caplog.messages] == [
        f"leak alone gives {target} away"
    ]


def test_copied_and_sorted_rows_raise_no_alarm(caplog):
    drafted(sorted(loan_rows(100) * 5, key=lambda row: row["verdict"]))
    assert not caplog.text


def test_public_tables_lose_no_feature_and_raise_no_alarm(shared, caplog):
    lost = set()
    for path in (shared / "data").glob("*.csv"):
        frame = read_table(path).frame
        lost |= drafted(frame, frame.columns[-1])[0].left_out
    assert lost == {"veil-type"}
    assert "--ignore" not in caplog.text
