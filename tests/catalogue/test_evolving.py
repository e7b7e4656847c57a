"""Learning again from pooled experience."""

import json
from dataclasses import replace

import numpy as np
import pytest

from nkdna_kg import ConflictError, InputError, KnowledgeBase
from nkdna_kg.api.hub import evolving
from nkdna_kg.examples import hub as demo
from nkdna_kg.model.experience import TEST
from nkdna_kg.model.graph_source import GraphSource
from nkdna_kg.store.changes import SetDomain
from tests.support import files_of, nkdna


@pytest.fixture(autouse=True)
def no_extraction(monkeypatch):
    """The search for rules is most of a `learn`."""
    monkeypatch.setattr("nkdna_kg.api.extracting.extracted", lambda knowledge, *_, **__: knowledge)


def points(count, seed, left=-1.0, right=1.0):
    x, y = np.random.default_rng(seed).uniform((left, -1), (right, 1), (count, 2)).T
    return {"x": x, "y": y, "side": np.where(x * y > 0, "same", "other")}


def rows_of(kb, name):
    return list(kb.session.repository.current().present_rows(name).values())


@pytest.fixture
def pool(empty):
    """A network that has seen the left half alone, and rows from the right."""
    empty.learn("sides", points(400, 0, right=0), target="side", layers=[16], epochs=60)
    empty.record("sides", points(400, 1, left=0))
    return empty


def accuracy(kb, rows):
    decider = kb.session.repository.current().decider("sides")
    return np.mean(np.concatenate([decider.decide(r.inputs).outcomes == r.outcomes for r in rows]))


def test_a_better_version_replaces_the_old_and_an_equal_one_does_not(pool):
    pool.add_rules("sides", "IF x > 5 THEN same")
    pool["sides"].describe(licence="MIT")
    held = [rows.take(rows.splits == TEST) for rows in rows_of(pool, "sides")]
    old, before = accuracy(pool, held), files_of(pool)
    tried = pool.evolve("sides", dry_run=True)
    assert (tried.better, tried.commit, files_of(pool)) == (True, None, before)
    done = pool.evolve("sides")
    assert (done.old, done.new, done.cases) == (old, accuracy(pool, held), sum(map(len, held)))
    assert done.new > done.old + 0.2 and pool.log()[0].message == "evolve sides"
    assert (pool["sides"].card.licence, len(pool["sides"].rules)) == ("MIT", 1)
    before = files_of(pool)
    assert "stays as it is" in str(pool.evolve("sides")) and files_of(pool) == before


def test_a_worse_version_is_dropped(pool, monkeypatch):
    pool.evolve("sides")
    learn, before = evolving.learned_change, files_of(pool)
    monkeypatch.setattr(
        evolving,
        "learned_change",
        lambda base, lesson: learn(
            base, replace(lesson, training=replace(lesson.training, layers=(1,), epochs=1))
        ),
    )
    done = pool.evolve("sides")
    assert done.new < done.old and not done.better and files_of(pool) == before


def test_scarce_rows_are_set_aside_from_both_versions(empty, monkeypatch):
    def lengths(count, seed, high):
        x = np.random.default_rng(seed).uniform(0, high, count)
        return {"x": x, "length": np.abs(x - 1)}

    empty.learn("rod", lengths(30, 0, 1), target="length", layers=[8], epochs=40)
    assert "Pool more experience" in str(empty.evolve("rod"))
    empty.record("rod", lengths(120, 1, 3))
    repository = empty.session.repository
    # Its query finds nothing in this knowledge base, which has no graph.
    source = GraphSource("SELECT ?case ?x ?length { ?case <urn:x> ?x ; <urn:length> ?length }")
    change = SetDomain(replace(empty["rod"].knowledge, source=source))
    repository.commit(repository.current(), "query", [change])
    learn, offered = evolving.learned_change, []

    def watched(base, lesson):
        offered.extend(x for rows in base.present_rows("rod").values() for x in rows.inputs[:, 0])
        return learn(base, lesson)

    monkeypatch.setattr(evolving, "learned_change", watched)
    done = empty.evolve("rod")
    old, new = (set(rows.inputs[:, 0]) for rows in rows_of(empty, "rod"))
    assert old < set(offered) and len(new - set(offered)) == done.cases >= 10
    assert (done.measure, done.new < done.old, bool(done.commit)) == ("RMSE", True, True)
    assert (empty["rod"].experience_count, empty["rod"].knowledge.source) == (150, source)


def test_a_domain_that_decides_from_experience_does_not_see_the_held_out_rows(empty):
    noise = points(300, 0) | {"side": np.random.default_rng(1).choice(["a", "b"], 300)}
    empty.record("sides", noise, target="side")
    base = empty.session.repository.current()
    known = base.knowledge("sides")
    held = evolving._held_out(base, known, widely=True)
    assert evolving._scored(base, known, held)[1] < 0.62 < accuracy(empty, rows_of(empty, "sides"))


@pytest.mark.parametrize("meanwhile", ["rows", "rule"])
def test_what_is_pushed_while_it_learns_is_never_lost(pool, monkeypatch, meanwhile):
    learn, other = evolving.learned_change, KnowledgeBase(pool.path)

    def overtaken(base, lesson):
        if meanwhile == "rows":
            other.record("sides", points(20, 2, right=2))
        else:
            other.add_rules("sides", "IF x > 5 THEN same")
        return learn(base, lesson)

    monkeypatch.setattr(evolving, "learned_change", overtaken)
    if meanwhile == "rows":
        assert pool.evolve("sides").commit and pool["sides"].experience_count == 820
    else:
        with pytest.raises(ConflictError):
            pool.evolve("sides")
        assert len(pool["sides"].rules) == 1


def test_agents_share_evolve_and_download(empty):
    said = "\n".join(demo.run(empty, 0))
    assert "does not reach the goal" in said and "is replaced" in said
    assert "it reaches the goal in 5 moves; the shortest route has 5" in said
    assert demo.made(empty[demo.DOMAIN])
    assert empty[demo.DOMAIN].experience_count == demo.AGENTS * demo.STEPS
    again = empty.evolve(demo.DOMAIN)
    assert (again.measure, again.old, again.new, again.commit) == ("return", 100, 100, None)


def test_what_cannot_be_compared_is_refused(kb, tmp_path):
    kb.learn("sayings", ["time flies"], model="sequences")
    kb.export("loans", tmp_path / "loans.nkdna")
    kb.import_file(tmp_path / "loans.nkdna", name="bare")
    before = files_of(kb)
    for name, options, cause in (
        ("maze", {}, "give --env"),
        ("sayings", {}, "no held-out row"),
        ("bare", {}, "no experience here"),
        ("loans", {"steps": 5}, "for an agent"),
    ):
        with pytest.raises(InputError, match=cause):
            kb.evolve(name, **options)
    assert files_of(kb) == before


def test_the_command(empty):
    empty.record("sides", points(12, 0), target="side")
    done = nkdna(empty, "evolve", "sides", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["better"]) == (0, False)
