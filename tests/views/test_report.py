import re
from dataclasses import replace

import numpy as np

from nkdna_kg.model.experience import Experience
from tests.handmade import grid_rows, shop, stock, store
from tests.support import nkdna


def test_the_command_writes_one_file_that_refers_to_no_other(empty, tmp_path):
    stock(empty).add_rules("shop", "sure: IF x < 1 THEN yes")
    done = nkdna(empty, "export", "shop", tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert done.returncode == 0, done.stderr
    for part in (
        "Extracted rules",
        ">proved<",
        ">has exceptions<",
        "<svg",
        "Variables",
        "store shop",
    ):
        assert part in text
    assert not re.search(r"<script|<link|<img|href=|src=|url\(|@import", text)


def test_a_report_does_not_depend_on_what_the_rows_hold(empty, tmp_path):
    rows = grid_rows()
    others = Experience(
        np.clip(np.add(rows.inputs[::-1], [0.37, 0.21, 0]), 0, 9), rows.outcomes, rows.splits
    )
    texts = []
    for name, batch in (("shop1", rows), ("shop2", others)):
        store(empty, replace(shop(), name=name), {"b": batch})
        empty.export(name, tmp_path / "report.html")
        text = (tmp_path / "report.html").read_text("utf-8").partition(">History<")[0]
        texts.append(re.sub(rf"{name}|{empty[name].version[:12]}", "", text.partition("<body>")[2]))
    assert texts[0] == texts[1]


def test_an_agents_recorded_moves_are_drawn_only_when_asked_for(learned, tmp_path, caplog):
    path = tmp_path / "maze.html"
    learned.export("maze", path)
    assert 'class="state' in path.read_text("utf-8")
    assert 'class="move' not in path.read_text("utf-8")
    assert "--with-experience" in caplog.text
    learned.export("maze", path, with_experience=True)
    assert path.read_text("utf-8").count('class="move chosen"') == 7
