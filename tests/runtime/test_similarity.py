"""Recall gives what comparing every row, one value at a time, gives."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nkdna_kg.model.experience import Experience
from nkdna_kg.model.variables import CategoryVariable, NumberVariable
from nkdna_kg.runtime import screen, similarity
from nkdna_kg.runtime.similarity import Search, Similarity


def plain_similarity(variables, weights, one, other):
    total = 0.0
    for variable, weight, a, b in zip(variables, weights, one, other, strict=True):
        if math.isnan(a) or math.isnan(b):
            total += weight
        elif isinstance(variable, CategoryVariable) or variable.low == variable.high:
            total += weight * (a != b)
        else:
            total += weight * min(1, abs(a - b) / (variable.high - variable.low))
    return round(1 - total / sum(weights), 12)


def in_parts(rows):
    parts = np.array_split(rows, 3)
    return [Experience(x, np.zeros(len(x)), np.zeros(len(x), np.uint8)) for x in parts]


def drawn(random, variable, count, gaps):
    if isinstance(variable, CategoryVariable):
        values = random.integers(len(variable.categories), size=count).astype(float)
    else:
        # High powers crowd the rows closer together than the screen can tell apart.
        shares = random.random(count) ** random.choice([1, 12])
        shares = shares.round(1) if variable.whole else shares
        values = variable.low + shares * (variable.high - variable.low)
    return np.where(random.random(count) < gaps, np.nan, values)


VARIABLES = st.sampled_from(
    [
        NumberVariable("x", 0.0, 1.0),
        NumberVariable("x", -1e6, 1e6),
        NumberVariable("x", 0.0, 10.0, whole=True),
        NumberVariable("x", 5.0, 5.0),
        CategoryVariable("c", ("a", "b", "c")),
    ]
)


@given(
    columns=st.lists(
        st.tuples(VARIABLES, st.sampled_from([0, 1e-5, 1, 3, 1000])), min_size=1, max_size=6
    ),
    gaps=st.sampled_from([0, 0.2]),
    count=st.sampled_from([1, 5, 500]),
    kept=st.sampled_from([1, 0.5, 0.005]),
    seed=st.integers(0, 1000),
)
def test_screened_search_equals_a_plain_one(columns, gaps, count, kept, seed):
    variables, weights = zip((NumberVariable("x", 0.0, 1.0), 1e-3), *columns, strict=True)
    random = np.random.default_rng(seed)
    rows = np.column_stack([drawn(random, variable, 400, gaps) for variable in variables])
    among = random.random(len(rows)) < kept
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(similarity, "SCREENED_ROWS", 0)
        patch.setattr(screen, "_CHUNK", 150)
        search = Search(Similarity(variables, weights), in_parts(rows))
        for _ in range(3):
            case = np.concatenate([drawn(random, variable, 1, gaps) for variable in variables])
            for place, variable in enumerate(variables):
                if isinstance(variable, NumberVariable) and random.random() < 0.4:
                    case[place] += random.uniform(-2, 2) * (variable.high - variable.low or 1)
            plain = [plain_similarity(variables, weights, row, case) for row in rows.tolist()]
            expected = sorted(np.flatnonzero(among), key=lambda place: -plain[place])[:count]
            places, found = search.nearest(case, count, None if kept == 1 else among)
            assert found == pytest.approx([plain[place] for place in expected], abs=2e-12)
            assert [plain[p] for p in places] == pytest.approx(found.tolist(), abs=2e-12)
            if found.tolist() == [plain[place] for place in expected]:
                assert places.tolist() == expected


def test_the_screen_leaves_few_of_many_rows():
    variables = [NumberVariable("x", 0.0, 1.0)] * 8
    rows = np.random.default_rng(0).random((50_000, 8))
    candidates = Similarity(variables).screen(in_parts(rows)).candidates(np.full(8, 0.4), 5, None)
    assert 5 <= len(candidates) < 100
