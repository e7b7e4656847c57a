from dataclasses import replace

import numpy as np
import pytest

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Batch, Experience, Feedback
from nkdna_kg.rdf.experience import BatchColumns, take_experience
from nkdna_kg.rdf.triples import Source
from tests.ontology.sample import MAZE, PRICE, turtle

SPLITS = np.array([0, 2], np.uint8)
THEN = Feedback(np.array([0.1, 100]), np.array([[2.0], [3.0]]), np.array([False, True]))
STEPS = Experience(np.array([[1.0], [2.0]]), np.array([1.0, 0.0]), SPLITS, THEN)
FLATS = Experience(np.array([[0.1 + 0.2, np.nan], [np.nan, 18690.5]]), np.ones(2), SPLITS)


def text_of(knowledge, rows):
    columns = BatchColumns(knowledge, knowledge.batches[0], lambda: rows)
    return "".join(column.lines(column.predicate, column.of_class) for column in columns)


@pytest.mark.parametrize(
    ("knowledge", "rows"), [(MAZE, STEPS), (replace(PRICE, batches=(Batch("b1", 2, ""),)), FLATS)]
)
def test_rows_read_back(knowledge, rows):
    read = take_experience(Source(turtle(text_of(knowledge, rows))), knowledge)["b1"]
    np.testing.assert_equal(read.arrays(), rows.arrays())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("domain/maze> .", "domain/other> .", "its nk:inDomain is"),
        ("category/right", "category/left", "its nk:action is"),
        ("state/start", "state/goal", "its nk:state is"),
        ('"test"', '"spare"', "unknown split"),
        ('"2"^^', '"3"^^', "needs the rows 1 to 2"),
    ],
)
def test_rows_that_contradict_themselves_are_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        take_experience(Source(turtle(text_of(MAZE, STEPS).replace(old, new))), MAZE)
