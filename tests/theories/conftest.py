import pytest

from nkdna_kg import KnowledgeBase
from nkdna_kg.examples import theory


@pytest.fixture(scope="session")
def cups(tmp_path_factory):
    """A knowledge base to read from, as the demo leaves it."""
    kb = KnowledgeBase(tmp_path_factory.mktemp("cups") / "knowledge")
    list(theory.run(kb, 0))
    return kb
