"""Experience is united: a table counts once, and events that really repeated stay."""

import pytest

from nkdna_kg import ConflictError, KnowledgeBase, MergeConflictError
from nkdna_kg.model import limits
from tests.handmade import GRID

WITH = {"with_experience": True}


def table(start, stop, **values):
    return [case | {"buy": "no"} | values for case in GRID[start:stop]]


def counts(*bases, name="shop"):
    return [kb[name].experience_count for kb in bases]


def exchange(a, b, folder, **options):
    a.push(folder, **options)
    b.pull(folder, **options)
    b.push(folder, **options)
    a.pull(folder, **options)


def test_a_file_that_both_recorded_counts_once_and_repeats_stay(pair, folder):
    a, b = pair
    a.record("shop", table(0, 20) * 2)
    b.record("shop", (table(0, 20) * 2)[::-1])
    a.record("shop", table(0, 7))
    b.record("shop", table(1, 8))
    for kb in pair:
        kb["shop"].remember(GRID[0], "yes")
    exchange(a, b, folder, **WITH)
    assert counts(a, b, KnowledgeBase(folder)) == [300 + 40 + 7 + 7 + 2] * 3
    assert a["shop"].version == b["shop"].version


@pytest.mark.parametrize("first", [0, 1])
def test_rows_that_come_after_the_merge_count_once_and_nobody_loses_their_own(pair, folder, first):
    for kb in pair:
        kb.record("shop", table(0, 20))
    exchange(*pair, folder)
    a, b = pair[first], pair[1 - first]
    b.pull(a.path, **WITH)
    a.pull(b.path)
    assert counts(a, b) == [320, 320]
    assert sum(batch.size for batch in a["shop"].knowledge.batches) == 320


def test_a_remote_that_gets_both_copies_keeps_one(pair, folder, tmp_path):
    a, b = pair
    for kb in pair:
        kb.record("shop", table(0, 20))
    exchange(a, b, folder)
    for kb in pair:
        kb.push(folder, **WITH)
    a.export("shop", file := tmp_path / "a.nkdna", **WITH)
    b.import_file(file)
    assert counts(KnowledgeBase(folder), b) == [320, 320]


def test_a_table_in_several_batches_and_an_export_count_once(a, b, tmp_path, monkeypatch):
    a.record("shop", table(0, 30) + table(30, 60, buy="yes"), target="buy")
    a.record("shop", table(60, 70))
    a.export("shop", file := tmp_path / "rows.csv")
    b.record("shop", file, target="buy")
    b.pull(a.path, **WITH)
    assert counts(b) == [70]
    monkeypatch.setattr(limits, "CHUNK_VALUES", 100)
    for kb, step in ((a, 1), (b, -1)):
        kb.record("shop", table(100, 200)[::step])
    b.pull(a.path, **WITH)
    assert counts(b) == [170]


def test_one_experience_that_both_settled_stays_one(pair):
    a, b = pair
    one, two = (a["shop"].remember(case) for case in GRID[:2])
    b.pull(a.path, **WITH)
    for kb, outcome in ((a, "yes"), (b, "no")):
        kb["shop"].settle(one, "maybe")
        kb["shop"].settle(two, outcome)
    with pytest.raises(MergeConflictError, match=r"(?s)1 conflict.*buy = no.*buy = yes"):
        b.pull(a.path, **WITH)
    b.pull(a.path, **WITH, prefer="theirs")
    assert counts(b) == [302]


def test_only_the_latest_are_kept_where_that_was_asked_for(pair):
    a, b = pair
    a.record("shop", table(0, 10), keep_latest=300)
    b.record("shop", table(10, 40), keep_latest=300)
    b.pull(a.path, **WITH)
    assert [batch.size for batch in b["shop"].knowledge.batches] in ([260, 10, 30], [260, 30, 10])
    assert counts(b) == [300]


def test_ranges_and_categories_grow_on_both_sides(a, b):
    a.record("shop", table(0, 50) + table(50, 99, buy="yes"), target="buy", units={"x": "m"})
    b.pull(a.path, **WITH)
    a.record("shop", table(0, 2, x=-5, colour="amber", buy="later"))
    b.record("shop", table(0, 3, x=50.5, colour="grey", buy="never"), units={"y": "s"})
    b.pull(a.path, **WITH)
    known = b["shop"].knowledge
    x, y, colour = known.inputs
    assert (x.low, x.high, x.whole, x.unit, y.unit) == (-5, 50.5, False, "m", "s")
    assert {"amber", "grey"} < set(colour.categories)
    for case, outcome in (({"x": -5}, "later"), ({"colour": "grey"}, "never")):
        assert b["shop"].recall(case)[0].outcome == outcome


def test_a_column_that_one_side_dropped_stays_away(a, b):
    a.record("shop", table(0, 50) + table(50, 99, buy="yes"), target="buy")
    b.pull(a.path, **WITH)
    a.record("shop", table(100, 110), ignore=["colour"])
    b.record("shop", table(110, 130))
    b.pull(a.path, **WITH)
    assert (list(b["shop"].knowledge.variables), counts(b)) == (["x", "y"], [129])


def test_domains_that_share_only_a_name_are_not_merged(a, b):
    a.record("shop", table(0, 50) + table(50, 99, buy="yes"), target="buy")
    b.record(
        "shop",
        [case | {"z": case["x"]} for case in table(0, 50, buy="yes") + table(50, 99)],
        target="buy",
    )
    with pytest.raises(ConflictError, match=r"only this one has the input z; --as NAME"):
        b.pull(a.path, **WITH)
    assert len(b.log()) == 1
    assert b.pull(a.path, **WITH, replace=True)[0].version == a["shop"].version
