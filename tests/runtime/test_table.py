import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nkdna_kg.model.dates import Date
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable
from nkdna_kg.runtime.table import Table, column_of

NUMBER, DAY = NumberVariable("x", 0, 1), DateVariable("x", 0, 1)


def read(variable, cells, other=None, **options):
    frame = pl.DataFrame({"x": cells, "other": [other] * len(cells)})
    return Table(frame, **options).read_strictly([variable])[:, 0].tolist()


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1),
    st.sampled_from([",.", ".,", " ,", "\u00a0,", "'."]),
)
def test_grouped_numbers_in_any_convention(cents, marks):
    cells = [f"{count / 100:,.2f}".translate(str.maketrans(",.", marks)) for count in cents]
    assert read(NUMBER, cells) == [count / 100 for count in cents]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234", "1,234,567", "12,34,567"], {}, [1234, 1234567, 1234567]),
        (["1,234"], {"other": "0.5"}, [1234]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["1.234"], {}, [1.234]),
        (["1.234"], {"decimal": ","}, [1234]),
        (["1.234"], {"points": False, "other": "0,5"}, [1234]),
    ],
)
def test_the_decimal_mark_comes_from_the_user_or_the_table(cells, options, expected):
    assert read(NUMBER, cells, **options) == expected


@pytest.mark.parametrize(("cell", "points"), [("1,234", True), ("1.234", False)])
def test_the_decimal_mark_is_never_guessed(cell, points):
    with pytest.raises(InputError, match=rf"row 2: in x = {cell}.*--decimal"):
        read(NUMBER, ["7", cell], points=points)


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        (["03/04/2021", "13/04/2021"], {}, "2021-04-03"),
        (["03/04/2021", "2021-01-01", "04/13/2021"], {}, "2021-03-04"),
        (["03/04/2021"], {"other": "31/01/2020"}, "2021-04-03"),
        (["03/04/2021"], {"date_order": "mdy"}, "2021-03-04"),
    ],
)
def test_the_order_of_dates_comes_from_the_user_or_the_table(cells, options, first):
    assert str(Date(read(DAY, cells, **options)[0])) == first


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["04/04/2021", "03/04/2021"], {}, "row 2: .* could be 2021-04-03 or .*--date-order"),
        (["13/04/2021", "04/13/2021"], {}, "row 1: .* day first, but 04/13/2021"),
        (["04/13/2021"], {"date_order": "dmy"}, "no date in the order dmy"),
        (["2021-02-30"], {}, "x takes a date"),
        ([19700.0], {}, "x takes a date"),
        (pl.Series([0, 10**8]).cast(pl.Date), {}, "row 2: x is outside the years 1 to 9999"),
    ],
)
def test_unclear_or_impossible_dates_are_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        read(DAY, cells, **options)


@given(st.lists(st.datetimes(), min_size=1, max_size=20))
def test_every_form_of_a_time_gives_the_same_bits(moments):
    days = [float(Date.of(moment)) for moment in moments]
    assert read(DAY, moments) == read(DAY, list(map(str, moments))) == days
    assert read(DAY, column_of(DAY, np.array(days))) == days


def test_faults_are_listed_by_row_and_column():
    table = Table(pl.DataFrame({"x": ["1", "a", "7"] * 5, "k": ["p", "q", "z"] * 5}))
    variables = [NumberVariable("x", 0, 5, high_stated=True), CategoryVariable("k", ("p", "q"))]
    assert sorted(table.read(variables)[1])[:3] == [1, 2, 4]
    with pytest.raises(InputError) as error:
        table.read_strictly(variables)
    lines = str(error.value).splitlines()
    assert lines[0] == "the table, row 2: x takes a finite number, not 'a'"
    assert lines[1].startswith("the table, row 3: unknown category 'z' of k")
    assert lines[2] == "the table, row 3: x = 7 is above its stated limit, 5"
    assert lines[-1] == "and 7 more faults"


def test_a_column_does_not_stand_in_for_its_namesake():
    with pytest.raises(InputError, match="lacks the column 'X'"):
        Table(pl.DataFrame({"x": [1]})).read([NUMBER, NumberVariable("X", 0, 1)])


def test_only_the_first_unknown_labels_get_a_suggestion():
    table = Table(pl.DataFrame({"x": [f"label {n}" for n in range(2000)]}))
    faults = table.read([CategoryVariable("x", ("label",))])[1]
    assert "did you mean" in faults[0]
    assert faults[1999] == "unknown category 'label 1999' of x"
