import shutil

import pytest

from nkdna_kg import KnowledgeBase
from nkdna_kg.examples import reasoning


@pytest.fixture(scope="session")
def demonstrated(tmp_path_factory):
    """The knowledge base that the demo leaves, and what it printed."""
    kb = KnowledgeBase(tmp_path_factory.mktemp("supply") / "knowledge")
    return kb, "\n".join(reasoning.run(kb, 0))


@pytest.fixture
def supply(demonstrated, tmp_path):
    """A copy to write to."""
    return KnowledgeBase(shutil.copytree(demonstrated[0].path, tmp_path / "knowledge"))


@pytest.fixture
def no_extraction(demonstrated, monkeypatch):
    """For tests that learn often, and read no extracted rule. The search is most of a `learn`."""
    monkeypatch.setattr("nkdna_kg.api.extracting.extracted", lambda knowledge, *_, **__: knowledge)
