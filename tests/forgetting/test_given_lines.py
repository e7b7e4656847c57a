"""One customer's lines take no other customer's rows, however alike those are."""

import re

import pytest

from nkdna_kg import InputError

ROWS = {"amount": [5, 5, 5, 7, 7, 9], "late": ["yes", "no", "no", "yes", "no", "no"]}


@pytest.fixture
def book(empty):
    empty.record("book", ROWS, target="late")
    return empty


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ({"amount": [5], "late": ["yes"]}, 1),
        ({"amount": [5, 5], "late": ["no", "no"]}, 2),
        ({"amount": [9]}, 1),
        ({"amount": [7, 7]}, 2),
        ({"amount": [9], "late": ["yes"]}, 0),
    ],
)
def test_a_line_takes_one_row(book, lines, count):
    assert book.forget("book", rows=lines).rows == count


@pytest.mark.parametrize("lines", [{"amount": [5], "late": ["no"]}, {"amount": [7]}])
def test_look_alikes_are_refused_with_their_ids(book, lines):
    with pytest.raises(InputError, match="row 1 fits 2 rows that nothing tells apart") as refusal:
        book.forget("book", rows=lines)
    first = re.search(r"\((\S+),", str(refusal.value))[1]
    assert book.forget("book", experiences=[first]).rows == 1
