import shutil

import pytest

from nkdna_kg import KnowledgeBase
from tests.forgetting.traces import table


@pytest.fixture(scope="session")
def planted_once(tmp_path_factory):
    kb = KnowledgeBase(tmp_path_factory.mktemp("planted") / "knowledge")
    kb.record("pay", table(10, 100, planted=False), target="ok")
    kb.record("pay", table())
    kb.add_rules("pay", "IF amount > 30 THEN yes")
    return kb


@pytest.fixture
def here(planted_once, tmp_path):
    """`pay` has 10 rows in commit 1, 41 more with the planted one in 2, and a rule in 3."""
    return KnowledgeBase(shutil.copytree(planted_once.path, tmp_path / "here"))


@pytest.fixture
def there(planted_once, tmp_path):
    return KnowledgeBase(shutil.copytree(planted_once.path, tmp_path / "there"))
