import math
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable
from nkdna_kg.runtime.cases import CaseReader

INPUTS = (
    NumberVariable("loan amount", 0, 1, unit="$"),
    DateVariable("signup", 0, 1),
    CategoryVariable("kind", ("1", "007", "true", "Used car", "NA")),
)
READER = CaseReader(Knowledge("d", INPUTS, NumberVariable("y", 0, 1), left_out=frozenset({"id"})))


@pytest.mark.parametrize(
    ("place", "code", "values"),
    [
        (0, 0.1, [0.1, np.float32(0.1), Decimal("0.1"), " 0.1 ", "0,1", "$0.1", "1e-1"]),
        (0, -1234.5, ["-1,234.5", "-1.234,5", "\u22121 234,5", "-$1,234.50", "-1234.5 $"]),
        (1, 18690, [date(2021, 3, 4), datetime(2021, 3, 4, tzinfo=UTC), "4 Mar 2021", 20210304]),
        (1, 18690.5, [pd.Timestamp("2021-03-04 12:00"), np.datetime64("2021-03-04T12", "ns")]),
        (2, 0, [1, 1.0, np.int8(1), "1.0"]),
        (2, 1, ["007"]),
        (2, 2, [True, np.True_, "TRUE"]),
        (2, 3, ["Used car", " used  CAR"]),
        (2, 4, ["NA"]),
    ],
)
def test_spellings_of_one_value(place, code, values):
    assert {READER.read({INPUTS[place].name: value})[0, place] for value in values} == {code}


@pytest.mark.parametrize("gap", [None, math.nan, pd.NA, pd.NaT, np.datetime64("NaT"), "", "n/a"])
def test_spellings_of_a_missing_value(gap):
    assert np.isnan(READER.read({variable.name: gap for variable in INPUTS})).all()


def test_the_target_and_unused_columns_are_passed_over():
    assert READER.read({"Y": "anything", "id": [], "Loan_Amount": 2})[0, 0] == 2


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"knd": "1"}, "did you mean 'kind'"),
        ({"kind": 7}, "unknown category '7' of kind"),
        ({"loan amount": "1,234"}, "could be 1.234 or 1234"),
        ({"loan amount": math.inf}, "finite number"),
        ({"loan amount": 10**400}, "finite number"),
        ({"loan amount": date(2021, 3, 4)}, "finite number"),
        ({"signup": 19700}, "takes a date"),
        ({"signup": "3/4/2021"}, "could be 2021-04-03 or 2021-03-04"),
        ({"Kind": "1", "KIND": "1"}, "kind is given twice"),
        ([1, 2], "maps variables to values"),
    ],
)
def test_faults(case, message):
    with pytest.raises(InputError, match=message):
        READER.read(case)
