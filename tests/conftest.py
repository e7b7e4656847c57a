import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from nkdna_kg import KnowledgeBase
from nkdna_kg.examples.maze import learn_maze
from tests.s3 import s3, s3_endpoint  # noqa: F401
from tests.support import loan_rows, write_csv

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("NKDNA_KB", None)
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """With NKDNA_NO_SKIPS set, a test that lacks a system program fails."""
    report = yield
    if report.skipped and os.environ.get("NKDNA_NO_SKIPS") and "needs " in str(report.longrepr):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and test files."""
    folder = Path(os.environ.get("NKDNA_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the public data is absent; NKDNA_SHARED names its folder")
    return folder


@pytest.fixture(scope="session")
def loans_csv(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("tables") / "loans.csv", loan_rows(600))


@pytest.fixture(scope="session")
def learned(tmp_path_factory, loans_csv):
    """A knowledge base to read from, with `loans` (a category), `rates` (a number) and `maze`."""
    kb = KnowledgeBase(tmp_path_factory.mktemp("learned") / "knowledge")
    small = {"layers": [16], "max_conditions": 10}
    kb.learn("loans", loans_csv, target="verdict", ignore=["rate"], **small)
    kb.learn("rates", loans_csv, target="rate", ignore=["verdict"], **small)
    learn_maze(kb)
    return kb


@pytest.fixture
def kb(learned, tmp_path):
    """A copy of `learned` to write to."""
    return KnowledgeBase(shutil.copytree(learned.path, tmp_path / "knowledge"))


@pytest.fixture
def empty(tmp_path):
    return KnowledgeBase(tmp_path / "empty")
