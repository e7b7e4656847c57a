"""The saved queries' answers, and parameters."""

import logging
import time
from dataclasses import replace

import numpy as np
import pytest
from pyoxigraph import Triple

from nkdna_kg import InputError, KnowledgeBase, UnknownNameError
from nkdna_kg.model.layers import dense_layers
from nkdna_kg.model.printing import statement_text
from nkdna_kg.rdf.validation import validate
from nkdna_kg.sparql.parameters import Typed
from nkdna_kg.sparql.saved import saved_queries, summary
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository
from tests.support import loan_rows

DOMAINS = ("loans", "maze", "rates")
NK = "https://w3id.org/nkdna#"


@pytest.mark.parametrize("name", saved_queries())
def test_each_is_described_and_runs_on_nothing(empty, name):
    assert summary(saved_queries()[name]).endswith(".")
    assert len(empty.query(name)) == 0


@pytest.mark.parametrize("name", saved_queries())
def test_a_misspelt_domain_is_an_error(learned, name):
    with pytest.raises(UnknownNameError, match="did you mean 'maze'"):
        learned.query(name, domain="mase")


@pytest.mark.parametrize("name", ["disagreements", "layers", "lineage", "rules", "scores"])
def test_all_domains_together_are_each_in_turn(rich, name):
    each = [row for domain in DOMAINS for row in rich.query(name, domain=domain)]
    assert list(rich.query(name)) == each


@pytest.mark.parametrize(
    ("start", "states"), [(None, "1478"), (2, "2368"), ("5", "568"), (Typed("7"), "78"), (8, "8")]
)
def test_route(learned, start, states):
    route = learned.query("route", start=start)
    assert [(row.step, row.state) for row in route] == list(enumerate(states))
    assert [row.action for row in route] == [*map(learned["maze"].act, states[:-1]), None]


def test_a_named_domain_is_loaded_alone(learned):
    kb = KnowledgeBase(learned.path)
    kb.query("disagreements", domain="loans")
    assert kb.session.engine().index.row_triples == 600
    assert len(kb.query("SELECT * { ?d a nk:Domain }")) == 3


def test_route_refuses_what_has_none(learned):
    with pytest.raises(UnknownNameError, match="unknown state '9'"):
        learned.query("route", start=9)
    with pytest.raises(InputError, match="loans has none"):
        learned.query("route", domain="loans")


def test_a_route_in_circles_is_left_out(kb):
    kb.add_rules("maze", "IF block = 4 THEN left")
    assert not kb.query("route")
    assert [row.state for row in kb.query("route", start=7)] == ["7", "8"]


def test_a_long_route(empty):
    length = 1000
    steps = [
        {"at": f"s{n}", "go": go, "reward": 0, "next_at": f"s{to}", "terminal": to == length}
        for n in range(length)
        for go, to in (("on", n + 1), ("back", max(n - 1, 0)))
    ]
    empty.record("corridor", steps, target="go", reward="reward", types={"at": "category"})
    empty.add_rules("corridor", "IF at IS NOT MISSING THEN on")
    start = time.process_time()
    assert [row.state for row in empty.query("route")] == [f"s{n}" for n in range(length + 1)]
    best = {(row.action, row.value, row.by) for row in empty.query("best-action")}
    assert best == {("on", None, "expert")}
    assert time.process_time() - start < 5


def test_best_action(learned):
    best = learned.query("best_action")
    decisions = {str(block): learned["maze"].decide({"block": block}) for block in range(1, 8)}
    expected = [(state, d.value, d.source) for state, d in decisions.items()]
    assert [(row.state, row.action, row.by) for row in best] == expected
    assert best[6].value > best[3].value > best[0].value


@pytest.mark.parametrize("domain", DOMAINS)
def test_rules_scores_and_lineage(rich, domain):
    knowledge = rich[domain].knowledge
    rules = rich.query("rules", domain=domain)
    assert [row.rule for row in rules] == [*map(statement_text, knowledge.rules)]
    for row, rule in zip(rules, knowledge.rules, strict=True):
        assert row.source == ("expert" if rule in knowledge.expert_rules else "rule")
        for measure in ("support", "coverage", "precision", "fidelity", "trusted"):
            assert row[measure] == getattr(rule.evidence, measure, None)
    scores = {row.measure: (row.value, row.baseline) for row in rich.query("scores", domain=domain)}
    assert scores == {name: (s.value, s.baseline) for name, s in rich[domain].scores.items()}
    network, extracted = rich.query("lineage", domain=domain)
    made = knowledge.network.derivation
    assert (network.method, network.seed, network.endedAt) == (made.method, 0, made.ended_at)
    assert (network.batch, network.rows) == (knowledge.batches[0].id, knowledge.batches[0].size)
    assert extracted.fromNetwork == network.model


@pytest.mark.parametrize("domain", DOMAINS)
def test_layers_and_weights(learned, domain):
    layers = dense_layers(learned[domain].knowledge.network.graph)
    found = [(r.inputs, r.neurons, r.activation) for r in learned.query("layers", domain=domain)]
    assert found == [(*layer.weights.shape, layer.activation) for layer in layers]
    sizes = np.sort(np.abs(np.concatenate([layer.weights.ravel() for layer in layers])))
    strongest = learned.query("strongest-weights", domain=domain)
    assert [abs(row.weight) for row in strongest] == sizes[::-1][:20].tolist()


@pytest.mark.parametrize(("domain", "rule"), [("loans", "bad"), ("rates", "20")])
def test_disagreements(kb, domain, rule):
    kb.add_rules(domain, f"IF months < 10 THEN {rule}")
    rules, network = (kb[domain].decide_all(loan_rows(600), using=u) for u in ("rules", "network"))
    tolerance = kb[domain].knowledge.network.tolerance
    expected = {
        (number, a.rule, a.value, b.value)
        for number, (a, b) in enumerate(zip(rules, network, strict=True), 1)
        if (a.value != b.value if tolerance is None else abs(a.value - b.value) > tolerance)
    }
    found = kb.query("disagreements", domain=domain)
    assert len(found) == len(expected) > 50
    assert {
        (int(row.case.rpartition("/")[2]), row.rule, row.ruleSays, row.networkSays) for row in found
    } == expected


def test_decisions(rich):
    triples = rich.query("decisions", domain="loans")
    about = {}
    for subject, predicate, value in triples:
        about.setdefault(subject, {})[predicate.removeprefix(NK)] = value
    found = {
        int(d["forCase"].rpartition("/")[2]): (d["answer"], d["source"], d.get("byRule"))
        for d in about.values()
    }
    rule = "https://w3id.org/nkdna/domain/loans/rule/"
    assert found == {
        number: (d.value, d.source, d.rule and rule + d.rule)
        for number, d in enumerate(rich["loans"].decide_all(loan_rows(600)), 1)
        if not d.error
    }
    assert not validate([Triple(*row.terms()) for row in triples]).findings


def test_withheld_experience(learned, empty, tmp_path, caplog):
    learned.export("maze", tmp_path / "maze.nkdna")
    empty.import_file(tmp_path / "maze.nkdna")
    for name in ("best-action", "layers", "lineage", "rules", "scores", "strongest-weights"):
        assert list(empty.query(name)) == list(learned.query(name, domain="maze"))
    for name in ("route", "decisions", "disagreements"):
        caplog.clear()
        with caplog.at_level(logging.INFO):
            assert not empty.query(name)
        assert "maze came without all its experience" in caplog.text
    with pytest.raises(InputError, match="without its experience"):
        empty.query('SELECT (nk:recall("maze", nk:case("block", 1)) AS ?x) {}')


def test_domains_with_the_same_states_stay_apart(kb):
    repository, maze = Repository(kb.path), kb["maze"].knowledge
    rows = repository.current().present_rows("maze")
    repository.commit(repository.current(), "copy", [SetDomain(replace(maze, name="twin"), rows)])
    kb.add_rules("twin", "IF block = 4 THEN up")
    routes = [(row.domain, row.state) for row in KnowledgeBase(kb.path).query("route")]
    assert routes == [*(("maze", s) for s in "1478"), *(("twin", s) for s in "14568")]


@pytest.mark.parametrize(
    ("default", "given", "expected"),
    [
        ("18", "30", 30),
        ("-1.5", Typed("2.5"), 2.5),
        ("'x'", Typed("007"), "007"),
        ("'x'", 7, "7"),
        ("true", Typed("False"), False),
        ("UNDEF", Typed("30"), 30),
        ("UNDEF", "30", "30"),
        ("UNDEF", np.int64(3), 3),
        ("5", None, 5),
        ("UNDEF", '" } SERVICE <urn:x> { \n\\', '" } SERVICE <urn:x> { \n\\'),
    ],
)
def test_a_parameter_takes_its_defaults_type(empty, default, given, expected):
    [[found]] = empty.query(f"SELECT ?x {{ values ?x {{ {default} }} }}", x=given)
    assert (found, type(found)) == (expected, type(expected))


def test_parameters_as_iris_and_in_error(empty):
    query = "ASK { VALUES ?x { nk:Rule } VALUES ?n { 1 } FILTER(?x = <urn:a>) } # VALUES ?c { 1 }"
    assert empty.query(query, x="urn:a")
    for given, message in [
        ({"x": "a> } <b"}, "parameter x: expected an IRI"),
        ({"n": "many"}, "parameter n: expected a number"),
        ({"n": [1]}, "expected text or a number"),
        ({"c": 1}, "unknown parameter 'c'"),
    ]:
        with pytest.raises(InputError, match=message):
            empty.query(query, **given)
