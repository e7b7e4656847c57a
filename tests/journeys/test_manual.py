"""The manual's examples run: its sh, python and sparql blocks, in order, one folder to a page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nkdna_kg.cli.main import nkdna
from tests.support import loan_rows, write_csv

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|sparql)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, kb, tmp_path, monkeypatch):
    rows = [{name: row[name] for name in row if name != "rate"} for row in loan_rows(600)]
    write_csv(tmp_path / "loans.csv", rows)
    write_csv(tmp_path / "cases.csv", rows[:5])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "sh":
            done = subprocess.run(
                ["bash", "-ec", code], capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"
        elif language == "python":
            exec(code, names)
        else:
            kb.query(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_every_command_and_option_is_in_the_manual():
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    for name in nkdna.list_commands(None):
        assert f"nkdna {name}" in manual
        options = [o for p in nkdna.get_command(None, name).params for o in p.opts if o[0] == "-"]
        assert [option for option in options if option not in manual] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
