"""One table in every form gives the same variables, rows and splits."""

import json
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from pyarrow.parquet import write_table

from nkdna_kg.exchange.large_tables import read_chunks
from nkdna_kg.exchange.spreadsheets import csv_text
from nkdna_kg.exchange.tables import read_table
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.variables import NumberVariable, label_text, type_of
from nkdna_kg.runtime.cases import read_value
from tests.fuzzing.bombs import with_rows_claimed
from tests.support import write_csv
from tests.tables import content, dated_rows, drafted, lines_of, written

ROWS = dated_rows()
LINES = lines_of(ROWS)
TEXT_COLUMNS = ("housing", "purpose", "branch", "insured", "verdict")
GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return content(written(tmp_path_factory.mktemp("clean"), LINES))


def workbook(folder, **sheets):
    with xlsxwriter.Workbook(folder / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        for name, grid in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(grid):
                for column, cell in enumerate(cells):
                    if str(cell).startswith("#"):
                        sheet.write_formula(row, column, "=1/0", None, cell)
                    else:
                        sheet.write(row, column, cell)
    return folder / "t.xlsx"


def parquet(folder):
    pl.DataFrame(ROWS).write_parquet(folder / "t.parquet")
    return folder / "t.parquet"


def respelt(kind, spell, separator=","):
    return lines_of(ROWS, separator, lambda x: spell(x) if isinstance(x, kind) else label_text(x))


FORMS = {
    "dicts": lambda _: ROWS,
    "polars": lambda _: pl.DataFrame(ROWS),
    "polars lazy, float32": lambda _: pl.LazyFrame(ROWS).cast({"amount": pl.Float32}),
    "polars categories": lambda _: pl.DataFrame(ROWS).cast({pl.String: pl.Categorical}),
    "arrow": lambda _: pa.Table.from_pylist(ROWS),
    "arrow columns": lambda _: {name: pa.Table.from_pylist(ROWS)[name] for name in ROWS[0]},
    "pandas": lambda _: pd.DataFrame(ROWS),
    "pandas nullable": lambda _: pd.DataFrame(ROWS).convert_dtypes(),
    "pandas on arrow": lambda _: pd.DataFrame(ROWS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas objects": lambda _: pd.DataFrame(ROWS).astype(object),
    "pandas times": lambda _: pd.DataFrame(ROWS).astype({"signup": "datetime64[ns]"}),
    "pandas categories": lambda _: pd.DataFrame(ROWS).astype(
        dict.fromkeys(TEXT_COLUMNS, "category")
    ),
    "pandas index": lambda _: pd.DataFrame(ROWS).set_index("age"),
    "parquet": parquet,
    "json lines": lambda f: written(f, [json.dumps(r, default=str) for r in ROWS], "t.jsonl"),
    "json array": lambda f: written(f, json.dumps(ROWS, default=str, indent=1), "t.json"),
    "workbook": lambda f: workbook(f, data=GRID),
    "workbook with titles": lambda f: workbook(
        f, notes=[["Read me"]], data=[[None, "Loans"], [], *([None, *row] for row in GRID)], rest=[]
    ),
}
SAVED = {
    "tabs": lines_of(ROWS, "\t"),
    "bars and spaces": lines_of(ROWS, " | "),
    "quotes and spaces": lines_of(ROWS, " , ", lambda cell: f'"{label_text(cell)}"'),
    "decimal commas": respelt(float, lambda x: f"{x:_}".replace(".", ",").replace("_", "."), ";"),
    "day first": respelt(date, lambda day: f"{day:%d.%m.%Y}"),
    "month first": respelt(date, lambda day: f"{day.month}/{day.day}/{day:%y}"),
    "month names": respelt(date, lambda day: f"{day:%d %B %Y}"),
    "byte-order mark": "\ufeff" + "\r\n".join(LINES),
    "titles": ["sep=,", "verdict", "Target,verdict", "", *LINES],
    "padded title": ["Loans" + "," * 8, "," * 8, *LINES],
    "empty rows": [*LINES[:9], "", " ", "," * 8, *LINES[9:], "", "," * 8],
    "footnote": [*LINES, "", "Source: the bank"],
    "two files joined": [*LINES[:9], LINES[0], *LINES[9:]],
    "trailing separators": [line + "," for line in LINES],
    "marks": lines_of([{k: "N/A" if v is None else v for k, v in row.items()} for row in ROWS]),
    "letter case": [*LINES[:2], LINES[2].upper(), *LINES[3:]],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(form, clean, tmp_path):
    assert content(FORMS[form](tmp_path)) == clean


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same(form, clean, tmp_path):
    assert content(written(tmp_path, SAVED[form])) == clean


def test_the_clean_file_reads_as_written(clean):
    inputs, outcome, (values, *_) = clean
    assert [type_of(v)[0] for v in inputs] == list("nnnccdcc")
    assert [v.categories for v in inputs[-2:]] == [("007", "012", "100"), ("no", "yes")]
    assert outcome.categories == ("bad", "good")
    assert [row[2] for row in values] == [row["amount"] for row in ROWS]


def test_a_domain_decides_cases_in_any_form(learned, tmp_path):
    decided = [list(learned["loans"].decide_all(form(tmp_path))) for form in FORMS.values()]
    alone = [learned["loans"].decide({k: row[k] for k in GRID[0][:5]}).value for row in ROWS]
    assert all([decision.value for decision in each] == alone for each in decided)


def test_skipped_rows_are_noted(tmp_path, caplog):
    read_table(written(tmp_path, ["Loans", *LINES[:3], "", *LINES[3:], "", "By the bank"]))
    for said in ("line 1: above the header", "line 5: empty", "line 65: a note below the table"):
        assert said in caplog.text


def test_a_value_is_not_taken_for_the_header(tmp_path):
    with pytest.raises(InputError, match="unknown column 'good'"):
        drafted(written(tmp_path, LINES), "good")


@pytest.mark.parametrize("header", ["0,1", "x,y"])
def test_a_row_may_equal_a_plain_header(tmp_path, header):
    assert len(read_table(written(tmp_path, [header, header, "1,0"]))) == 2


def test_the_target_may_also_be_a_value(tmp_path):
    path = written(tmp_path, [",words,spam", "0,4,spam", "1,9,ham", "2,5,spam"])
    assert len(drafted(path, "spam")[1]) == 3


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('x\n1.5\n""\n \n2\n', ["1.5", None, "2"]),
        ("x\n1,5\n2,25\n", ["1,5", "2,25"]),
        ("Cases, today\n\nx\nused car\nnew car\n", ["used car", "new car"]),
        ('x\n="007"\n', ["007"]),
    ],
)
def test_one_column(tmp_path, text, cells):
    assert read_table(written(tmp_path, text), ["x"]).frame.to_dict(as_series=False) == {"x": cells}


def test_spaces_separate_where_nothing_else_does(tmp_path):
    assert read_table(written(tmp_path, "a  b\n1 22\n"), ["b"]).frame.rows() == [("1", "22")]


@given(st.lists(st.text("'=+-@\"a1,;\n", min_size=1).filter(str.strip), min_size=1, max_size=5))
def test_our_own_csv_reads_back(tmp_path_factory, cells):
    text = csv_text(["=x", "n"], [(cell, 1) for cell in cells])
    table = read_table(written(tmp_path_factory.getbasetemp(), text), ["=x", "n"])
    assert table.frame["=x"].to_list() == cells


def test_odd_column_names(empty, tmp_path):
    names = ["*", "^a.*$", "a, b (%)", 'say "x"', "\u5e74\u9f62", "=sum", "x", "X"]
    rows = [dict.fromkeys(names, n) | {"two\nlines": n % 2} for n in range(9)]
    for table in (rows, write_csv(tmp_path / "t.csv", rows)):
        knowledge = drafted(table, "two lines")[0]
        assert list(knowledge.variables) == names
    empty.record("d", rows, target="two lines", types={"^a.*$": "category"})
    empty.export("d", tmp_path / "out.csv", with_experience=True)
    assert empty.record("d", tmp_path / "out.csv") == 0


def test_pandas_columns_need_not_be_named_by_text():
    frame = pd.DataFrame(np.arange(27).reshape(9, 3))
    assert list(drafted(frame, 2, ignore=[0])[0].variables) == ["1"]
    frame.columns = pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "")])
    assert list(drafted(frame, "b")[0].variables) == ["a x", "a y"]


def test_other_pandas_types(caplog):
    frame = pd.DataFrame(
        {
            "code": pd.Categorical([1, 2, None, 1]),
            "wait": [timedelta(seconds=n) for n in (1, 2, 3, 4.5)],
            "zoned": pd.date_range("2021-03-04 01:00", periods=4, tz="Europe/Paris"),
            "band": pd.cut([1, 2, 3, 4], 2),
            "mixed": [1, "2", 3.5, pd.NA],
            "lists": [[1], [2], [], None],
            "y": [True, False, True, None],
        }
    )
    knowledge = drafted(frame, "y")[0]
    code, wait, zoned, band, mixed = knowledge.inputs
    assert (code.categories, code.label_type) == (("1", "2"), "integer")
    assert (wait.high, mixed.high, zoned.python_value(zoned.low)) == (4.5, 3.5, "2021-03-04")
    assert (len(band.categories), knowledge.outcome.label_type) == (2, "boolean")
    assert "Left out lists" in caplog.text


def test_a_workbook_keeps_every_digit(tmp_path):
    numbers = [0.1234567890123, 1e-12, 123456789.123, 1e22]
    path = workbook(
        tmp_path, s=[["x", "at"], *([x, time(9, 30)] for x in numbers), ["007", "#N/A"]]
    )
    frame = read_table(path).frame
    assert list(map(float, frame["x"][:4])) == numbers
    assert (frame["at"][0], frame.row(4)) == ("09:30:00", ("007", None))


def test_a_failed_formula_is_no_missing_value(tmp_path):
    path = workbook(tmp_path, s=[*GRID, ["#DIV/0!", *GRID[1][1:]]])
    with pytest.raises(InputError, match="row 62: age takes a finite number, not '#ERROR!'"):
        drafted(path)


def test_sheets_are_never_guessed(tmp_path):
    path = workbook(tmp_path, May=GRID, June=GRID[:11])
    with pytest.raises(InputError, match="sheets 'May', 'June'; choose one with --sheet"):
        drafted(path)
    with pytest.raises(InputError, match="did you mean 'June'"):
        drafted(path, sheet="Jun")
    assert len(drafted(path, sheet="june")[1]) == 10


def test_workbooks_past_the_limits_are_refused(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        book.add_worksheet().write("XFD1000000", 1)
    with pytest.raises(InputError, match="more than 50,000,000 cells"):
        read_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="would unpack to more than"):
        read_table(workbook(tmp_path, s=GRID))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"a,verdict\n", "has no rows"),
        ("t.csv", b"a,verdict\n\xe9,1\n", "is not UTF-8"),
        ("t.csv", b"a,a,verdict\n1,2,3\n", "more than one column has the name 'a'"),
        ("t.csv", b"a,verdict\n1,2\n1,2,3\n1,2\n", "line 3: 3 cells, but the header has 2"),
        ("t.csv", b"a,b,verdict\n1,2,3\n1,2\n", "line 3: 2 cells"),
        ("t.csv", b'a,verdict\n1,x\n2,"y\n3,x\n', "line 3: .* quote left open"),
        ("t.csv", b"a,b,verdict\np,1,x\nq,2,y\nTotal,4,\n", "line 4 looks like a row of totals"),
        ("t.jsonl", b'{"a": 1}\n\n{"a": }\n', "line 3: not JSON"),
        ("t.jsonl", b'{"a": 1}\n[1]\n', "line 2: expected an object"),
        ("t.jsonl", b'{"a": 1, "a": 2}\n', "line 1: 'a' is given twice"),
        ("t.jsonl", b'{"a": "\\ud800", "verdict": 1}\n', "cannot read"),
        ("t.jsonl", b"[" * 100_000, "line 1"),
        ("t.parquet", b"PAR1", "cannot read"),
        ("t.xlsx", b"PK", "not a readable workbook"),
        ("t.xls", b"", "save it as .xlsx"),
        ("absent.csv", None, "No such file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_named(tmp_path, name, data, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message) as error:
        drafted(tmp_path / name)
    assert name in str(error.value)


@pytest.mark.parametrize("source", [3, np.eye(2), {"a": 1}, {"a": [1], "b": [1, 2]}, [1, 2]])
def test_other_objects_are_refused(source):
    with pytest.raises(InputError, match=r"not a table|one value|differ in length"):
        read_table(source)


@pytest.mark.parametrize("chunk_values", [2, limits.CHUNK_VALUES])
def test_sparks_times_keep_their_years(tmp_path, monkeypatch, chunk_values):
    monkeypatch.setattr(limits, "CHUNK_VALUES", chunk_values)
    times = [datetime(9999, 12, 31), datetime(2020, 1, 1, 8, 30), datetime(1600, 1, 2)]
    table, path = pa.table({"until": pa.array(times, pa.timestamp("ms"))}), tmp_path / "t.parquet"
    write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert [cell for chunk in read_chunks(path) for cell in chunk.column("until")] == times


@pytest.mark.parametrize("places", [1, -1])
def test_parquet_that_claims_more_rows_than_it_has_is_refused(tmp_path, places):
    path = tmp_path / "t.parquet"
    pl.DataFrame({"x": range(300), "y": ["a", "b"] * 150}).write_parquet(path)
    path.write_bytes(with_rows_claimed(path.read_bytes(), 2**31, places))
    with pytest.raises(InputError, match="claims 2,147,483,648 rows, and has 300"):
        read_table(path)


def test_parquet_may_repeat_its_labels_and_have_long_texts(tmp_path):
    labels = [f"a label that is rather long, number {n}" for n in range(2000)] + ["x" * 5000]
    frame = pl.DataFrame({"label": labels * 50})
    frame.write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame.equals(frame)


def test_a_workbook_keeps_its_texts(tmp_path):
    texts = ["1.100000", "1.1000000", "007.1234567", "closes 00:00:00", "1899-12-31 or before"]
    others = {123456789.123: "123456789.123", date(2021, 3, 4): "2021-03-04", time(): "00:00:00"}
    path = workbook(tmp_path, s=[["x", "n"], *([x, 1] for x in [*texts, *others])])
    assert read_table(path).frame["x"].to_list() == [*texts, *others.values()]


@pytest.mark.parametrize(
    "column",
    [
        pa.array(["{}", "[1]"] * 3, pa.json_()),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((6, 2))),
        pa.array(pd.period_range("2021-01", periods=6, freq="M").array),
    ],
    ids=["json", "tensor", "period"],
)
def test_a_column_of_an_extension_type_is_left_out(tmp_path, caplog, column):
    write_table(pa.table({"x": column, "n": range(6), "y": ["a", "b"] * 3}), tmp_path / "t.parquet")
    assert list(drafted(tmp_path / "t.parquet", "y")[0].variables) == ["n"]
    assert "Left out x: it holds lists or objects" in caplog.text


@pytest.mark.parametrize("chunk_values", [4, 1000])
def test_a_zone_can_be_off_by_part_of_an_hour(tmp_path, monkeypatch, chunk_values):
    monkeypatch.setattr(limits, "CHUNK_VALUES", chunk_values)
    frame = pd.DataFrame({"at": pd.date_range("2021-03-04 05:30+05:30", periods=6)})
    arrow = pa.table(frame)
    write_table(arrow, path := tmp_path / "t.parquet")
    backed = arrow.to_pandas(types_mapper=pd.ArrowDtype)
    for source in (frame, backed, arrow, {"at": arrow["at"]}, path):
        moments = [x for chunk in read_chunks(source, ["at"]) for x in chunk.column("at")]
        assert list(map(label_text, moments)) == [f"2021-03-0{day}" for day in range(4, 10)]


def test_times_of_day_keep_their_fractions_of_a_second():
    times = [time(1, 2, 3, 500_000), time(1, 2), None]
    for source in ({"at": times}, pl.DataFrame({"at": times})):
        assert read_table(source).column("at").to_list() == ["01:02:03.500000", "01:02:00", None]


def test_a_float16_is_its_shortest_text():
    column = pl.Series("x", [0.1, None, 0.3], pl.Float16)
    assert read_table(column.to_frame()).column("x").to_list() == [0.1, None, 0.3]


@pytest.mark.parametrize("unit", ["ns", "ms", "s"])
def test_a_numpy_duration_is_seconds(unit):
    durations = np.array([5, 90, "NaT"], "timedelta64[s]").astype(f"timedelta64[{unit}]")
    x = NumberVariable("x", 0, 100)
    read = read_table({"x": durations}).read_strictly([x])[:, 0]
    alone = [read_value(x, each) for each in durations]
    assert np.array_equal([read, alone], [[5, 90, np.nan]] * 2, equal_nan=True)
