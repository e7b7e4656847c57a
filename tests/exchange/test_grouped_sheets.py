"""Reports as tables: merged cells, subtotals, and codes that look like numbers."""

import numpy as np
import pytest
import xlsxwriter

from nkdna_kg import KnowledgeBase
from nkdna_kg.exchange.large_tables import read_chunks
from nkdna_kg.exchange.tables import read_table
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.variables import NumberVariable
from tests.tables import variable, written


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path, top, left):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("other").merge_range(1, left + 1, 5, left + 1, "x")
        sheet = book.add_worksheet("data")
        sheet.write_row(top, left, ["region", "n", "verdict"])
        sheet.merge_range(top + 1, left, top + 3, left, "north")
        sheet.merge_range(top + 5, left, top + 900, left, "south")
        sheet.write_column(top + 1, left + 1, [1, 2, 3, 4, 5, None, 6])
        sheet.write_column(top + 1, left + 2, [*"ababa", None, "b"])
    frame = read_table(tmp_path / "t.xlsx", sheet="data").frame
    assert frame["region"].to_list() == [*["north"] * 3, None, "south", "south"]
    assert frame["n"].to_list() == list("123456")


def report(label, *, above=False, groups=4, foot=()):
    lines, data = ["region;shop;sold;verdict"], []
    for group in range(groups):
        sold = [10 * group + n + 0.5 for n in range(1, 2 + group % 4)]
        rows = [f"r{group};s{n};{x} kg;good".replace(".", ",") for n, x in enumerate(sold)]
        total = f"{label.format(f'r{group}')};{sum(sold)};".replace(".", ",")
        lines += [total, *rows] if above else [*rows, total]
        data += rows
    return [*lines, *foot], data


def rows_in(table):
    return [";".join(row) for row in table.frame.rows()]


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("foot", [[], ["Grand Total;;225;"]])
@pytest.mark.parametrize(
    "label", ["Subtotal;", "{} Total;", "Summe {};", "{};TOTAL", "{} Ergebnis;", ";"]
)
def test_subtotals_are_skipped(tmp_path, caplog, label, above, foot):
    lines, data = report(label, above=above, foot=foot)
    assert rows_in(read_table(written(tmp_path, lines))) == data
    assert "the totals of other rows" in caplog.text


@pytest.mark.parametrize("label", ["{} Total;", "{} Ergebnis;", ";"])
def test_subtotals_are_skipped_in_every_chunk(tmp_path, monkeypatch, label):
    monkeypatch.setattr(limits, "CHUNK_VALUES", 4 * 101)
    lines, data = report(label, groups=400)
    chunks = list(read_chunks(written(tmp_path, lines)))
    assert len(chunks) > 1 and [row for chunk in chunks for row in rows_in(chunk)] == data


@pytest.mark.parametrize("label", [";;;", ";;;Subtotal"])
def test_subtotals_without_a_label_in_front(tmp_path, label):
    lines = ["year;region;shop;item;sold;y"]
    for group in (1, 2):
        lines += [*(f"2024;r{group};s;i{n};{group * n};a" for n in range(1, 5))]
        lines += [f"{label};{group * 10};"]
    table = read_table(written(tmp_path, [*lines, ";;;Total;30;"]))
    assert table.frame["sold"].to_list() == list("12342468")


def test_averages_and_unmarked_subtotals_are_named(tmp_path):
    lines = ["region;sold;y", "n;1;a", "n;3;b", "n Average;2;", "s;4;a", "s;8;b", "s Average;6;"]
    with pytest.raises(InputError, match="line 4 looks like a row of totals"):
        read_table(written(tmp_path, lines))
    lines = ["label;sold", "n;4", "a;1", "b;3", "s;12", "a;4", "b;8", "Grand Total;16"]
    with pytest.raises(InputError, match="twice as much, so subtotals are among them"):
        read_table(written(tmp_path, lines))


@pytest.mark.parametrize("between", [[], [";;;"], ["Subtotal;;66;"]])
def test_a_group_that_is_named_once(tmp_path, between):
    lines = ["region;shop;sold;y"]
    for region in "ns":
        lines += [f"{region * (not n)};{f's{n}' * (not n % 4)};{n};a" for n in range(12)] + between
    if between:
        frame = read_table(written(tmp_path, lines)).frame
        assert frame["region"].to_list() == ["n"] * 12 + ["s"] * 12
        assert frame["shop"].to_list() == [f"s{n - n % 4}" for n in range(12)] * 2
    else:
        with pytest.raises(InputError, match="line 3: region seems to be given only in the first"):
            read_table(written(tmp_path, lines))
        lines[2] = "NA" + lines[2]
        assert read_table(written(tmp_path, lines)).frame["region"].count() == 3


@pytest.mark.parametrize("seed", range(60))
def test_ordinary_rows_with_gaps_all_stay(tmp_path, seed):
    random = np.random.default_rng(seed)
    shape = random.choice([6, 15, 200]), random.choice([2, 3, 8])
    cells = random.integers(random.choice([3, 10, 500]), size=shape).astype(str)
    cells[:, :-1][random.random(shape)[:, 1:] < random.choice([0.1, 0.4])] = ""
    lines = [",".join(f"name{n}" for n in range(shape[1])), *map(",".join, cells)]
    frame = read_table(written(tmp_path, lines)).frame.fill_null("")
    assert frame.rows() == list(map(tuple, cells))


def test_a_total_under_the_header(tmp_path):
    header, data = "region;shop;sold;verdict", report("")[1]
    assert rows_in(read_table(written(tmp_path, [header, "Total;;225;", *data]))) == data
    with pytest.raises(InputError, match="line 2 looks like a row of totals, but it has no sum"):
        read_table(written(tmp_path, [header, "Total;;300;", *data]))


@pytest.mark.parametrize("row", ["Total;s1;225;good", "Total loss;;3;bad", "r1;Total;225;bad"])
def test_data_that_says_total_stays(tmp_path, row):
    data = report("")[1]
    assert len(read_table(written(tmp_path, ["region;shop;sold;verdict", row, *data]))) == 11


@pytest.mark.parametrize(
    "codes",
    [
        ["1.1", "1.2", "1.9", "1.10", "1.11"],
        ["250.0", "250.00", "250.01", "428.0"],
        ["1.1", "1.10", "1.2", "1.20", "2.0"],
        ["1E2", "10E1", "2E3"],
    ],
)
def test_codes_that_are_one_number_are_asked_about(codes):
    with pytest.raises(InputError, match="could be one number or two codes"):
        variable(codes * 10)
    assert set(variable(codes * 10, types={"x": "category"}).categories) == set(codes)
    assert isinstance(variable(codes * 10, types={"x": "number"}), NumberVariable)


@pytest.mark.parametrize("seed", range(40))
def test_unevenly_padded_numbers_stay_numbers(seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(5, random.choice([0.2, 1, 20]), random.choice([30, 150, 2000]))
    share = random.choice([0.02, 0.1, 0.5, 0.9])
    rounded = numbers.round(seed % 3)
    cells = [f"{x:.3f}" if random.random() < share else f"{x:g}" for x in rounded]
    assert variable(cells) == variable(rounded)


@pytest.mark.parametrize(
    "twins", [["0.0", "-0.0"], ["0.0", "0.00"], ["3", "3.0"], ["0.5", ".5"], ["+1.5", "1.5"]]
)
def test_spellings_that_are_no_codes(twins):
    assert isinstance(variable([*twins, "7", "8", "9.5"] * 10), NumberVariable)


@pytest.mark.parametrize("kind", [int, str])
def test_long_codes_stay_apart(kind):
    codes = [kind(10**16 + n) for n in range(4)]
    assert variable(codes * 5).categories == tuple(map(str, codes))


def test_na_can_be_a_grade(caplog):
    grades = ["A", "A-", "B+", "-", "NA"] * 3
    assert "NA" not in variable(grades).categories and "--category makes it" in caplog.text
    assert "NA" in variable(grades, types={"x": "category"}).categories


def test_a_rule_may_use_its_variables_unit(tmp_path, caplog):
    kb = KnowledgeBase(tmp_path)
    table = {"start": ["9:30", "18:00"], "rate": ["4%", "9%"], "fee": ["$5", "$9"], "y": ["a", "b"]}
    kb.record("d", table, target="y")
    assert "start is taken as times, in seconds; --category" in caplog.text
    kb.add_rules("d", "IF 8:00 < start <= 5:00 PM AND rate > 5% AND fee >= -$7.5 THEN b\nELSE a")
    assert "28800 < start <= 61200 AND rate > 5 AND fee >= -7.5" in str(kb["d"].rules)
    kb.add_rules("d", "IF start > 18 AND rate > 0.1 THEN a")
    assert "18 means 18 s" in caplog.text and "0.1 means 0.1 %" in caplog.text
    with pytest.raises(InputError, match="without commas"):
        kb.add_rules("d", "IF fee > $1,500 THEN a")
    for condition in ("rate > 5 kg", "rate > 17:00", "8:00 < fee"):
        with pytest.raises(InputError, match="takes a number"):
            kb.add_rules("d", f"IF {condition} THEN a")
