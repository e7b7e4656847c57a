import shutil

import pytest

from nkdna_kg import KnowledgeBase
from tests.skills.springs import SMALL, STATES, TASKS, controller


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A knowledge base to read from, with the memory `rail`."""
    kb = KnowledgeBase(tmp_path_factory.mktemp("taught") / "knowledge")
    kb.learn_skills("rail", tasks=TASKS, teacher=controller, states=STATES, **SMALL)
    return kb


@pytest.fixture
def own(taught, tmp_path):
    """A copy of `taught` to write to."""
    return KnowledgeBase(shutil.copytree(taught.path, tmp_path / "knowledge"))
