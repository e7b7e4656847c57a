"""Reports as tables: the headings of sections, sums under any label, and figures below."""

import numpy as np
import pytest

from nkdna_kg.exchange.large_tables import read_chunks
from nkdna_kg.exchange.tables import read_table
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from tests.tables import written

HEADER = "who;age;paid;verdict"
NAMES = [f"{a}{b}{c}" for a in "BDKM" for b in ("an", "el", "or") for c in ("a", "i")]
FIRST_COLUMNS = {
    "ids": [str(1000 + n) for n in range(24)],
    "codes": [f"C-{n:03}" for n in range(24)],
    "dates": [f"2024-03-{n + 1:02}" for n in range(24)],
    "categories": ["own", "rent", "for free"] * 8,
    "names": NAMES,
}
SURE = ["ids", "codes", "dates", "categories"]


def data(kind):
    return [
        f"{who};{20 + n};{100 + 7 * n};{'ab'[n % 2]}" for n, who in enumerate(FIRST_COLUMNS[kind])
    ]


def paid(rows):
    return sum(int(row.split(";")[2]) for row in rows)


def sections(rows, before=(), after=()):
    lines = []
    for at, name in enumerate(["North", "South East", "West"]):
        group = rows[8 * at : 8 * at + 8]
        around = [*before, *group, *after]
        lines += [line.format(name=name, sum=paid(group)) for line in around]
    return lines


def rows_in(*tables):
    return [";".join(row) for table in tables for row in table.frame.fill_null("").rows()]


def read(folder, lines, header=HEADER):
    return rows_in(read_table(written(folder, [header, *lines]), HEADER.split(";")))


@pytest.mark.parametrize("kind", SURE)
def test_section_headings_are_skipped(tmp_path, caplog, kind):
    assert read(tmp_path, sections(data(kind), ["{name};;;"])) == data(kind)
    assert "skipped lines 2, 11, 20: a heading or a remark" in caplog.text


@pytest.mark.parametrize("kind", FIRST_COLUMNS)
@pytest.mark.parametrize("after", [[""], [";;;"], ["Subtotal;;{sum};"], ["{name};;{sum};", ""]])
def test_headings_that_are_set_apart_are_skipped(tmp_path, kind, after):
    assert read(tmp_path, sections(data(kind), ["{name};;;"], after)) == data(kind)


@pytest.mark.parametrize("kind", FIRST_COLUMNS)
def test_each_section_may_repeat_the_header(tmp_path, kind):
    title, *lines = sections(data(kind), ["{name};;;", HEADER], [""])
    assert read(tmp_path, lines, title) == data(kind)


def test_headings_among_names_are_asked_about(tmp_path):
    lines = sections(data("names"), ["{name};;;"])
    with pytest.raises(InputError, match="line 2: 'North' stands alone in its row, like the head"):
        read(tmp_path, lines)
    assert len(read(tmp_path, [line.replace(";;;", ";NA;;") for line in lines])) == 27
    with pytest.raises(InputError, match=r"line 2: 1 cells.*if it is a heading"):
        read(tmp_path, sections(data("ids"), ["{name}"]))


def test_headings_with_a_column_of_their_own_name_their_rows(tmp_path):
    lines = sections([row[4:] for row in data("ids")], ["{name};;;"])
    frame = read_table(written(tmp_path, [HEADER, *lines])).frame
    assert frame["who"].to_list() == ["North"] * 8 + ["South East"] * 8 + ["West"] * 8


def test_headings_are_skipped_in_every_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_VALUES", 4 * 101)
    path = written(tmp_path, [HEADER, *sections(data("ids"), ["{name};;;"]) * 20, "VAT:;;;"])
    chunks = list(read_chunks(path))
    assert len(chunks) > 1 and rows_in(*chunks) == data("ids") * 20


@pytest.mark.parametrize("first", ["group {};;;", "group {};1;2;a"])
def test_a_large_table_must_name_the_group_in_each_row(tmp_path, monkeypatch, first):
    monkeypatch.setattr(limits, "CHUNK_VALUES", 4 * 101)
    lines = [";1;2;a" if n % 10 else first.format(n) for n in range(500)]
    with pytest.raises(InputError, match="line 3: who seems to be given only in the first row"):
        list(read_chunks(written(tmp_path, [HEADER, *lines])))


@pytest.mark.parametrize("kind", FIRST_COLUMNS)
@pytest.mark.parametrize("places", [[0], [5], [23], [3, 11, 17, 23]])
def test_rows_with_only_their_first_cell_stay(tmp_path, kind, places):
    rows = [f"{x.split(';')[0]};;;" if at in places else x for at, x in enumerate(data(kind))]
    assert read(tmp_path, rows) == rows


@pytest.mark.parametrize("kind", FIRST_COLUMNS)
@pytest.mark.parametrize("label", ["Zwischensumme", "{name}", ""])
@pytest.mark.parametrize("above", [False, True])
def test_sums_are_skipped_whatever_their_label(tmp_path, kind, label, above):
    total = [label + ";;{sum};"]
    lines = sections(data(kind), total * above, total * (not above))
    assert read(tmp_path, [*lines, f"Total;;{paid(data(kind))};"]) == data(kind)


def test_a_figure_below_sums_without_labels(tmp_path):
    rows = data("dates")
    lines = [*sections(rows, after=[";;{sum};"]), f";;{paid(rows)};", ";;823;"]
    assert read(tmp_path, lines) == rows


@pytest.mark.parametrize("at", [8, 17, 26])
def test_one_misspelt_subtotal(tmp_path, at):
    lines = sections(data("names"), after=["Subtotal;;{sum};"])
    lines[at] = lines[at].replace("Subtotal", "Sbutotal")
    assert read(tmp_path, lines) == data("names")
    lines[at] = "Sbutotal;;9000;"
    with pytest.raises(InputError, match=f"line {at + 2} looks like a row of totals"):
        read(tmp_path, lines)


def test_subtotals_of_rounded_amounts(tmp_path):
    lines = ["a;1;$41;x", "b;2;$53;y", "c;3;$17;x", "Subtotal;;$112;"]
    assert read(tmp_path, lines * 3) == lines[:3] * 3


@pytest.mark.parametrize("kind", FIRST_COLUMNS)
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    "figures",
    [
        ["VAT 19%;;823;"],
        ["Discount;;-100;", "Total;;4232;"],
        ["", "Share of a;50%;;", "Share of b;50%;;", "", "Prepared by;the office;;"],
        ["Average;31;180;", "Std dev;7;49;"],
        ["", "Verdict;Count;;", "a;12;;", "b;12;;"],
        [";;823;"],
        ["Confidential;;;"],
    ],
)
def test_figures_below_a_total_are_never_data(tmp_path, kind, grouped, figures):
    rows = data(kind)
    lines = [*sections(rows, after=["Subtotal;;{sum};"] * grouped), f"Sum;;{paid(rows)};", *figures]
    if kind in ("names", "categories") and "Std dev" in figures[-1]:
        with pytest.raises(InputError, match="look like figures below the table"):
            read(tmp_path, lines)
    else:
        assert read(tmp_path, lines) == rows


def test_figures_below_an_empty_row(tmp_path, caplog):
    figures = ["", "Rows of a;12;;", "Rows of b;12;;"]
    assert read(tmp_path, [*data("ids"), *figures]) == data("ids")
    assert "skipped lines 27, 28: figures below the table" in caplog.text
    with pytest.raises(InputError, match="line 27 and what follows look like figures"):
        read(tmp_path, [*data("names"), "", "Good;12;;", "Bad;12;;"])


def test_figures_that_fill_their_rows_are_asked_about(tmp_path):
    lines = ["rent;500", "food;320", "travel;80", "Total;900", "Tax;171"]
    with pytest.raises(InputError, match="line 6 and what follows look like figures"):
        read(tmp_path, lines, "item;amount")


@pytest.mark.parametrize("kind", FIRST_COLUMNS)
@pytest.mark.parametrize("between", ["", "Total;;{};"])
def test_rows_added_below_stay(tmp_path, kind, between):
    rows = data(kind)
    assert read(tmp_path, [*rows[:20], between.format(paid(rows[:20])), *rows[20:]]) == rows


@pytest.mark.parametrize("kind", SURE)
@pytest.mark.parametrize("between", ["", "Total;;{};"])
def test_undecided_rows_added_below_stay(tmp_path, kind, between):
    rows = [row if at < 20 else row[:-1] for at, row in enumerate(data(kind))]
    assert read(tmp_path, [*rows[:20], between.format(paid(rows[:20])), *rows[20:]]) == rows


REGIONS = [f"{name};{row[5:]}" for name, row in zip(sorted("NSW" * 8), data("ids"), strict=True)]
GROUPS = {name: [row for row in REGIONS if row[0] == name] for name in "NSW"}


def by_region(*forms):
    """`*` stands for the rows of a region."""
    lines = []
    for page, (name, rows) in enumerate(GROUPS.items(), 1):
        ages = sum(int(row.split(";")[1]) for row in rows)
        for form in forms:
            said = form.format(name=name, page=page, sums=f"{ages};{paid(rows)}")
            lines += rows if form == "*" else [said]
    return lines


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *by_region("{name};;;", "*")],
        [HEADER, *by_region("Region:;{name};;", "*")],
        [HEADER, *by_region("*", ";;;Page {page}")],
        by_region("Sales report;;;Page {page} of 3", HEADER, "*", ""),
        by_region("Sales report", "Printed by;the office", HEADER, "*"),
        [HEADER, "---;---;---;---", *REGIONS, "===;===;===;==="],
        [HEADER, *REGIONS, "Source:;the ledger;;", "Note:;without tax;;"],
        [HEADER, *REGIONS, "", "Prepared by:;the office", "Date:;2024-04-02"],
        [HEADER, *REGIONS, "", "By region;;;", *by_region("{name};{sums};")],
        [HEADER, f"All regions;756;{paid(REGIONS)};", *REGIONS],
        [HEADER + ";;", *(f"{x};;{'ask' * (at == 5)}" for at, x in enumerate(REGIONS))],
        [HEADER + ";;Summary", *(f"{x};;{'7' * (at < 3)}" for at, x in enumerate(REGIONS))],
    ],
)
def test_a_report_gives_its_rows(tmp_path, lines):
    assert read(tmp_path, lines[1:], lines[0]) == REGIONS


@pytest.mark.parametrize("forms", [("{name};{sums};", "*"), ("*", "{name};{sums};")])
def test_an_outline_names_its_groups_beside_their_totals(tmp_path, forms):
    lines = [line[1:] if line in REGIONS else line for line in by_region(*forms)]
    assert read(tmp_path, lines) == REGIONS


def test_sums_that_fill_their_rows(tmp_path):
    lines = [
        line.removesuffix(";a").removesuffix(";b") for line in by_region("*", "{name}s;{sums}")
    ]
    assert read(tmp_path, lines, "who;age;paid") == [row[:-2] for row in REGIONS]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["E;;;", *REGIONS], "line 2: 'E' stands alone in its row"),
        (["Opening balance;;1500;", *REGIONS], "line 2: 'Opening balance' looks like a figure"),
        ([*REGIONS, f"Total;;{paid(REGIONS)};", "E;30;120;"], "line 27 and what follows look"),
        (["N;1;2;a", ";1;2;b", ";1;2;b", "S;1;2;a", ";1;2;a", "Total;;10;"], "line 3: who seems"),
    ],
)
def test_what_may_be_data_is_asked_about(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, lines)


def test_a_label_that_recurs_alone_is_data(tmp_path):
    rows = [row if at % 6 != 4 else "Legal;;;" for at, row in enumerate(REGIONS)]
    assert read(tmp_path, rows) == rows


def test_a_sparse_column_beyond_an_empty_one_stays(tmp_path):
    lines = [f"{row};;{'5%' * (at % 9 == 2)}" for at, row in enumerate(REGIONS)]
    assert read_table(written(tmp_path, [HEADER + ";;discount", *lines])).names[-1] == "discount"


@pytest.mark.parametrize("seed", range(100))
def test_labelled_rows_with_gaps_all_stay(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows, width = random.choice([6, 24, 200]), random.choice([3, 4, 8])
    cells = random.integers(random.choice([3, 10, 500]), size=(rows, width)).astype("U20")
    cells[:, -1] = random.choice(["good", "bad"], rows)
    cells[random.random(cells.shape) < random.choice([0.05, 0.2, 0.4])] = ""
    cells[:, 0] = np.resize(FIRST_COLUMNS[random.choice(list(FIRST_COLUMNS))], rows)
    lines = list(map(";".join, cells))
    assert read(tmp_path, lines, ";".join(f"name{n}" for n in range(width))) == lines
