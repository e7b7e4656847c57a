"""What effect values, and a domain's own exports, may and may not change."""

import pytest

from nkdna_kg import InputError, KnowledgeBase

ROWS = {
    "age": [20, 30, 30, 60],
    "amount": [500, 900, 900, 2000],
    "housing": ["own", "rent", "rent", "own"],
    "verdict": ["good", "bad", "bad", "good"],
}
CASE = {"age": 41, "amount": 700, "housing": "rent"}


@pytest.fixture
def book(empty):
    empty.record("book", ROWS, target="verdict", ranges={"age": (18, 120)})
    return empty


def taken_back(kb, path):
    return kb.import_file(path) if path.suffix == ".xml" else kb.record("book", path)


@pytest.mark.parametrize("suffix", [".nkdna", ".ttl", ".xml"])
def test_effects_leave_ranges_and_similarity_alone(book, tmp_path, suffix):
    other = CASE | {"amount": 1450}
    alike = book["book"].similarity(CASE, other)
    book["book"].remember(CASE, "bad", effects={"amount": 1_000_000.5})
    book["book"].settle(book["book"].remember(CASE), "good", effects={"amount": -3})
    book.record("book", ROWS | {"effect:amount": [0, 0, 0, 9e9]})
    book.export("book", tmp_path / f"book{suffix}", with_experience=True)
    copy = KnowledgeBase(tmp_path / "copy")
    copy.import_file(tmp_path / f"book{suffix}")
    for kb in (book, copy):
        amount = kb["book"].knowledge.variables["amount"]
        assert (amount.low, amount.high, amount.whole) == (500, 2000, True)
        assert kb["book"].similarity(CASE, other) == alike
        assert kb["book"].recall(CASE)[0].effects == {"amount": 1_000_000.5}
        assert kb.check().conforms


def test_a_stated_range_binds_effects(book):
    with pytest.raises(InputError, match="above its stated limit, 120"):
        book["book"].remember(CASE, "bad", effects={"age": 130})


@pytest.mark.parametrize("suffix", [".xml", ".csv", ".parquet"])
def test_an_export_from_any_time_adds_nothing(book, tmp_path, suffix):
    domain, paths = book["book"], []

    def export():
        paths.append(tmp_path / f"{len(paths)}{suffix}")
        book.export("book", paths[-1], with_experience=True)

    domain.remember({name: column[1] for name, column in ROWS.items()})
    waiting = domain.remember(CASE | {"amount": 1000 / 3})
    book.record("book", {name: column[:3] for name, column in ROWS.items()})
    export()
    domain.settle(waiting, "good", effects={"amount": 0})
    export()
    domain.remember({"age": 50})
    export()
    knowledge = book["book"].knowledge
    for path in paths:
        taken_back(book, path)
        assert book["book"].knowledge == knowledge
    assert book["book"].experience_count == 10


def test_real_repeats_still_count(book):
    book["book"].remember(CASE, "good")
    assert book.record("book", {name: column[:2] for name, column in ROWS.items()}) == 2
    assert book.record("book", {name: column * 3 for name, column in ROWS.items()}) == 12
