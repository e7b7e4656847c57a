"""The quick CSV reader, against the one that reads row by row."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nkdna_kg.exchange import delimited
from nkdna_kg.exchange.regular_csv import regular_table
from nkdna_kg.model.errors import InputError

USUAL = ["1", "2.5", "name", "two words", "", " padded ", "é", '"a,b;c"', '"say ""no"""', '""']
ODD = [" ", "\t", "\x1c", "\ufeff", "\0", '"', 'a"b', '"a\nb"', '" a"', '"a" ', ' "a"', "\r", "\n",
       ",", ";", "total", "#x", "'=1", "x^2", "\xa0", "\x85"]  # fmt: skip
CELLS = st.sampled_from(USUAL * 12 + ODD)


@st.composite
def files(draw):
    width, separator = draw(st.integers(1, 3)), draw(st.sampled_from(",;\t|"))
    row = st.lists(CELLS, min_size=width, max_size=width)
    header = draw(st.just(["name", "age", "town"][:width]) | row)
    rows = draw(st.lists(st.one_of(*[row] * 2, st.lists(CELLS, max_size=4)), max_size=3))
    rows += [header] * draw(st.sampled_from([0, 0, 0, 1]))
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    return ending.join(map(separator.join, [header, *rows])) + ending * draw(st.integers(0, 2))


def read(path):
    try:
        table = delimited.read_delimited(path, ["name"])
    except InputError as error:
        return str(error)
    places = [table.place(row) for row in range(len(table))]
    return table.frame.schema, table.frame.rows(), places, table.points


@settings(max_examples=150)
@given(text=files())
def test_both_readers_give_the_same_table_or_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "either.csv"
    path.write_bytes(text.encode())
    quick = read(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "regular_table", lambda *_: None)
        assert quick == read(path)


@pytest.mark.parametrize(
    "text", ["a,b\n1,x y\n", '\ufeff"a","b"\r\n"1","x y"\r\n\r\n', "a, b\n1, x y"]
)
def test_ordinary_files_take_the_quick_way(tmp_path, text):
    (path := tmp_path / "plain.csv").write_bytes(text.encode())
    assert regular_table(path, ",").frame.to_dicts() == [{"a": "1", "b": "x y"}]
