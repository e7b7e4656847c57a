import itertools
import shutil

import pytest

from nkdna_kg import KnowledgeBase
from tests.handmade import stock
from tests.server.running import serving

_numbers = itertools.count()


@pytest.fixture(autouse=True)
def no_token_of_the_developer(monkeypatch):
    monkeypatch.delenv("NKDNA_HUB_TOKEN", raising=False)


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """Its tests share it, so each takes a `name` of its own for its domain."""
    kb = KnowledgeBase(tmp_path_factory.mktemp("hub") / "knowledge")
    secret = kb.tokens.create("all", write="*", rows="*", graphs="write")
    with serving(kb, "--writable", "--workers", "1") as server:
        server.token = secret
        yield server


@pytest.fixture
def name():
    return f"shop{next(_numbers)}"


@pytest.fixture
def on_hub(hub, monkeypatch):
    monkeypatch.setenv("NKDNA_HUB_TOKEN", hub.token)
    return hub.base


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "remote"


@pytest.fixture(params=["folder", "s3", "on_hub"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def a(tmp_path):
    return KnowledgeBase(tmp_path / "a")


@pytest.fixture
def b(tmp_path):
    return KnowledgeBase(tmp_path / "b")


@pytest.fixture(scope="session")
def stocked(tmp_path_factory):
    return stock(KnowledgeBase(tmp_path_factory.mktemp("stocked") / "knowledge"))


@pytest.fixture
def pair(stocked, tmp_path):
    """Two copies of `shop`, with its rows."""
    return [KnowledgeBase(shutil.copytree(stocked.path, tmp_path / side)) for side in "xy"]
