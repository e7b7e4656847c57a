import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from nkdna_kg import ConflictError, InputError, KnowledgeBase, StoreError, ValidationError
from nkdna_kg.model.conditions import Comparison
from nkdna_kg.model.rules import Rule
from nkdna_kg.store.audit import audit
from nkdna_kg.store.changes import Drop, SetDomain
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.log import Head, Log
from nkdna_kg.store.objects import canonical_json, digest
from nkdna_kg.store.repository import Repository
from tests.handmade import answers, bare, grid_rows, linear_network, shop, stock, store
from tests.support import files_of, nkdna


def faults(kb):
    return [str(finding) for finding in audit(Repository(kb.path)).findings]


def entry(kb, number):
    return kb.path / f"log/000000000/{number:03d}.json"


def lengthen(kb, last):
    """Bring the log up to `last` entries, cheaply, by commits that add and drop one head."""
    log = Log(Folder(kb.path))
    heads = log.heads(log.last())
    for number in range(log.last() + 1, last + 1):
        log.append(number, "filler", heads, {"domain/gone": None})


def test_reading_creates_nothing(empty):
    assert list(empty) == []
    assert empty.log() == []
    assert not empty.path.exists()


def test_a_file_is_no_knowledge_base(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        KnowledgeBase(tmp_path / "file")


def test_one_invalid_change_stops_the_whole_commit(empty):
    before, repository = files_of(stock(empty)), Repository(empty.path)
    wrong = replace(bare("b"), expert_rules=(Rule("E1", Comparison("z", ">", 1.0), "yes"),))
    with pytest.raises(InputError, match="domain b"):
        repository.commit(repository.current(), "two", [SetDomain(bare("a")), SetDomain(wrong)])
    assert files_of(empty) == before


def test_a_row_out_of_range_is_refused(empty):
    rows = grid_rows()
    rows.inputs[4, 0] = 99
    with pytest.raises(ValidationError, match="batch b: row 5: x = 99"):
        store(empty, shop(), {"b": rows})
    assert not empty.path.exists()


def test_the_same_content_makes_no_commit(empty):
    before = files_of(stock(empty))
    assert store(empty, shop(), {"b": grid_rows()}) is None
    assert files_of(empty) == before


def test_a_stale_writer_conflicts_only_on_its_own_domain(empty):
    repository = Repository(stock(empty).path)
    stale = repository.current()
    empty.add_rules("shop", "IF x > 8 THEN yes")
    with pytest.raises(ConflictError, match="another writer changed the domain shop"):
        repository.commit(stale, "late", [Drop("domain/shop")])
    assert repository.commit(stale, "other", [SetDomain(bare("other"))]).number == 3
    assert list(empty) == ["other", "shop"]


def test_every_commit_opens_across_checkpoints(empty):
    repository, expected = Repository(empty.path), [{}]
    for number in range(1, 70):
        base, name = repository.current(), f"d{number % 5}"
        knowledge = replace(bare(name), left_out=frozenset({f"c{number}"}))
        dropping = number % 8 == 0 and name in expected[-1]
        repository.commit(base, "m", [Drop(f"domain/{name}") if dropping else SetDomain(knowledge)])
        state = expected[-1] | {name: None if dropping else knowledge}
        expected.append({key: value for key, value in state.items() if value})
    fresh = Repository(empty.path)
    for number, state in enumerate(expected):
        snapshot = fresh.at(number)
        assert {name: snapshot.knowledge(name) for name in snapshot.names("domain")} == state
    assert faults(empty) == []


def test_opening_and_committing_read_no_more_of_a_long_log(empty, monkeypatch):
    stock(empty)
    reads, read = [], Folder.read
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(Folder, "read", lambda self, key: reads.append(key) or read(self, key))
    counts = []
    for last in (63, 63 + 32 * 32):
        lengthen(empty, last)
        reads.clear()
        assert store(empty, bare(f"after{last}")).number == last + 1
        counts.append(len(reads))
    assert counts[0] == counts[1] < 40
    assert list(KnowledgeBase(empty.path)) == ["after1087", "after63", "shop"]


def test_a_large_tensor_is_one_object_for_all_versions(empty):
    knowledge = replace(shop(), network=linear_network(spare_bytes=2**20 + 8))
    store(empty, knowledge)
    empty.add_rules("shop", "IF x > 8 THEN yes")
    large = [data for data in files_of(empty).values() if len(data) > 100_000]
    assert large == [knowledge.network.graph.tensors[-1].data]
    assert KnowledgeBase(empty.path)["shop"].knowledge.network == knowledge.network


def test_versions_do_not_depend_on_the_rows_that_are_here(empty, tmp_path):
    without = KnowledgeBase(tmp_path / "without")
    store(without, shop())
    assert without["shop"].version == stock(empty)["shop"].version
    assert (without["shop"].experience_count, empty["shop"].experience_count) == (0, 300)


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("harm", [flip, os.unlink, lambda path: path.write_bytes(b"")])
def test_harm_to_any_file_is_named_and_never_gives_a_wrong_answer(empty, tmp_path, harm):
    store(empty, replace(shop(), network=linear_network(2**20 + 8)), {"b": grid_rows()})
    empty.add_rules("shop", "IF x > 8 THEN yes")
    store(empty, bare("last"))
    right = answers(empty["shop"])
    # Nothing can show that the newest entry was ever there.
    paths = [p for p in files_of(empty) if harm is not os.unlink or p != entry(empty, 3)]
    assert len(paths) >= 11
    for number, path in enumerate(paths):
        key = path.relative_to(empty.path)
        copy = KnowledgeBase(shutil.copytree(empty.path, tmp_path / str(number)))
        harm(copy.path / key)
        assert any(key.as_posix() in fault for fault in faults(copy)), key
        try:
            assert answers(copy["shop"]) == right
            assert copy["shop"].recall({"x": 1})
        except StoreError as error:
            assert f"is damaged: {key.as_posix()}" in str(error)


def test_a_gap_in_the_log_is_not_taken_for_its_end(empty):
    lengthen(stock(empty), 20)
    for number in range(2, 19):
        entry(empty, number).unlink()
    with pytest.raises(StoreError, match=r"002\.json is missing"):
        list(KnowledgeBase(empty.path))
    with pytest.raises(StoreError, match=r"002\.json is missing"):
        store(empty, bare("new"))
    assert "commit 2 to 18: missing from the log" in faults(empty)


def test_a_loss_before_the_checkpoint_leaves_the_present_usable(empty):
    lengthen(stock(empty), 40)
    entry(empty, 7).unlink()
    (empty.path / "log/.DS_Store").touch()
    (empty.path / "log/000000000/041 (copy).json").touch()
    assert KnowledgeBase(empty.path)["shop"].experience_count == 300
    assert faults(empty) == ["commit 7: missing from the log"]


def test_a_checkpoint_that_disagrees_is_found(empty):
    lengthen(stock(empty), 31)
    Log(Folder(empty.path)).append(32, "wrong", {}, {"domain/shop2": Head(empty["shop"].version)})
    assert "commit 32: its list of heads differs from what the log adds up to" in faults(empty)


def test_a_commit_does_not_rest_on_a_damaged_object(empty):
    stock(empty).add_rules("shop", "IF x > 8 THEN yes")
    first = Repository(empty.path).contents.version(empty.log()[-1].moves["domain/shop"].version)
    flip(empty.path / "objects" / first.triples[:2] / first.triples[2:])
    store(empty, shop())
    assert KnowledgeBase(empty.path)["shop"].knowledge == shop()
    assert faults(empty) == []


def test_a_newer_format_is_refused(empty):
    entry(stock(empty), 2).write_text('{"format": 2, "anything": "else"}')
    before = files_of(empty)
    for use in (list, faults, lambda kb: store(kb, bare("new"))):
        with pytest.raises(StoreError, match="has format 2, and this release reads up to 1"):
            use(KnowledgeBase(empty.path))
    done = nkdna(empty, "list")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert files_of(empty) == before


def test_the_files_are_as_documented(empty):
    def read(area, name):
        data = (empty.path / area / name[:2] / name[2:]).read_bytes()
        assert digest(data) == name
        return data

    import pyarrow
    import pyarrow.parquet

    written = json.loads(entry(stock(empty), 1).read_bytes())
    assert written.pop("hash") == digest(canonical_json(written))
    head = written["moves"]["domain/shop"]
    version = json.loads(read("objects", head["version"]))
    assert list(version) == ["format", "kind", "name", "parents", "tensors", "triples"]
    lines = read("objects", version["triples"]).splitlines()
    assert lines == sorted(set(lines))
    held = json.loads(read("rows", head["rows"]))
    table = pyarrow.parquet.read_table(pyarrow.BufferReader(read("rows", held["b"])))
    assert table.column_names == ["x", "y", "colour", "buy", "nk:split"]
    assert np.array_equal(table["x"], grid_rows().inputs[:, 0])
