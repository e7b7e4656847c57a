"""What was stored or exported in any format still opens, and decides as it did."""

import json
import shutil
from pathlib import Path

import pytest

from nkdna_kg import KnowledgeBase
from nkdna_kg.store.audit import audit
from nkdna_kg.store.objects import FORMAT
from nkdna_kg.store.repository import Repository


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request):
    return Path(__file__).parents[1] / "fixtures" / f"format-{request.param}"


def assert_as_recorded(kb, folder, names, with_rows=True):
    assert list(kb) == names
    recorded = json.loads((folder / "decisions.json").read_text())
    for name in names:
        domain, then = kb[name], recorded[name]
        assert domain.experience_count == then["rows"] * with_rows
        ancestry = Repository(kb.path).contents.ancestry(domain.version)
        assert then["version"] in [version.hash for version in ancestry]
        for case, *expected in then["cases"]:
            made, by_network = domain.decide(case), domain.decide(case, using="network")
            found = [made.value, made.source, made.rule, by_network.value]
            # Processors may round a network's last bits differently.
            assert found == [pytest.approx(x, 1e-5) if type(x) is float else x for x in expected]


def test_the_knowledge_base_opens_and_takes_a_commit(folder, tmp_path):
    kb = KnowledgeBase(shutil.copytree(folder / "base", tmp_path / "kb"))
    assert_as_recorded(kb, folder, ["arrival", "corridor", "price"])
    assert audit(Repository(kb.path)).findings == ()
    assert kb.add_rules("price", "IF weight > 100 THEN 99").commit == 34


def test_the_package_imports(folder, empty):
    assert len(empty.import_file(folder / "all.nkdna").graphs) == 1
    assert_as_recorded(empty, folder, ["arrival", "corridor", "price"])


def test_the_rdf_imports(folder, empty):
    empty.import_file(folder / "arrival.ttl")
    assert_as_recorded(empty, folder, ["arrival"], with_rows=False)


@pytest.mark.parametrize("suffix", [".nkdna", ".jsonld"])
def test_it_travels_on_with_its_rows(folder, empty, tmp_path, suffix):
    KnowledgeBase(folder / "base").export(
        None, path := tmp_path / f"x{suffix}", with_experience=True
    )
    empty.import_file(path)
    assert_as_recorded(empty, folder, ["arrival", "corridor", "price"])
    # This compares every value of the rows with those that are here.
    assert empty.import_file(folder / "all.nkdna").differences == ()
