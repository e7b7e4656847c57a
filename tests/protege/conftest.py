import shutil

import pytest

from nkdna_kg import KnowledgeBase
from tests.handmade import stock
from tests.protege.editor import JARS, Editor

POLICY = """\
FUNCTION total = x + y + 2 * [colour = red]
CONSTRAINT never_high: NEVER maybe WHEN total > 18
CONCEPT bright = AT LEAST 2 OF (colour = red, x > 7, y < 2)
E1: IF bright AND y >= 1 THEN maybe
E2: IF x > 8 AND (y < 5 OR colour != green) THEN yes
"""


@pytest.fixture(scope="session")
def editor():
    if not (shutil.which("javac") and (JARS / "owlapi-api.jar").exists()):
        pytest.skip("needs a JDK and the OWL API (Debian's libowlapi-java)")
    editor = Editor()
    with editor.process:
        yield editor


@pytest.fixture(scope="session")
def _shop(tmp_path_factory):
    kb = stock(KnowledgeBase(tmp_path_factory.mktemp("shop") / "knowledge"))
    kb.add_rules("shop", POLICY)
    return kb


@pytest.fixture
def shop(_shop, tmp_path):
    """The domain `shop` of tests.handmade, with POLICY."""
    return KnowledgeBase(shutil.copytree(_shop.path, tmp_path / "shop"))


@pytest.fixture
def review(shop, editor, tmp_path):
    """Export `shop`, edit it through the OWL API, and give the saved file."""

    def reviewed(edit=None, syntax="rdfxml", *, swrl=False, name="review.owl"):
        path = tmp_path / name
        shop.export("shop", path, swrl=swrl)
        editor("open", path)
        if edit:
            edit(editor)
        editor("save", path, syntax)
        return path

    return reviewed
