"""ontology/ after each of its modules has been opened and saved through the OWL API."""

import subprocess
import sys
from pathlib import Path

import pytest

from nkdna_kg.exchange.ontologies import read_triples
from nkdna_kg.exchange.owl.axioms import Document, is_declaration
from nkdna_kg.rdf.resources import shipped_files

MODULES = shipped_files("ontology", ".ttl")
WITH_OTHER_FILES = """
import pathlib, sys, pytest
from nkdna_kg.rdf import resources
resources._ROOT = pathlib.Path(sys.argv[1])
assert resources.shipped_files("ontology", ".ttl")[0].is_relative_to(sys.argv[1])
sys.exit(pytest.main(sys.argv[2:]))
"""


@pytest.fixture(scope="module")
def saved(editor, tmp_path_factory):
    root = tmp_path_factory.mktemp("saved")
    (root / "shapes").symlink_to(shipped_files("shapes", ".ttl")[0].parent)
    (root / "ontology").mkdir()
    for module in MODULES:
        editor("open", module)
        editor("save", root / "ontology" / module.name, "turtle")
    return root


def test_a_save_only_adds_declarations_so_a_reasoner_finds_the_same(saved, editor):
    copies = [saved / "ontology" / module.name for module in MODULES]
    for module, copy in zip(MODULES, copies, strict=True):
        before, after = (Document(read_triples(path)).axioms() for path in (module, copy))
        assert before.keys() <= after.keys(), module.name
        assert all(is_declaration(after[key][0]) for key in after.keys() - before.keys())
    # A borrowed term that the editor declares as another kind would take the whole out of DL.
    (whole := saved / "whole.ttl").write_text("\n".join(c.read_text("utf-8") for c in copies))
    editor.assert_dl(whole)


def test_the_saved_modules_pass_the_tests_of_terms_codec_and_shapes(saved):
    folder = Path(__file__).parents[1] / "ontology"
    # These two read the shapes alone, and take most of the time.
    chosen = "not every_stored_field_has and not shapes_require_every_field"
    tests = [folder / "test_terms.py", folder / "test_agreement.py", "-k", chosen]
    command = [sys.executable, "-c", WITH_OTHER_FILES, saved, "-qp", "no:cacheprovider", *tests]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder.parents[1])
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
