"""Axioms that extend our terms take effect, and loading lazily never changes an answer."""

import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nkdna_kg import KnowledgeBase, QueryError
from nkdna_kg.graph.index import Index
from nkdna_kg.graph.matching import EVERYTHING
from nkdna_kg.model import limits
from nkdna_kg.sparql.guards import checked
from nkdna_kg.sparql.needs import needs_of
from nkdna_kg.store.repository import Repository
from tests.graphs import HEAD, holds, swrl, take, values
from tests.support import loan_rows

ROWS = loan_rows(12)
OLDER = """
:Older owl:equivalentClass [ owl:intersectionOf ( nk:Case [ owl:onProperty v:age ;
  owl:someValuesFrom [ owl:onDatatype xsd:integer ; owl:withRestrictions ([ xsd:minExclusive 40 ]) ]
] ) ] .
"""
EXTENSIONS = {
    "axioms": OLDER
    + "nk:Experience rdfs:subClassOf :Event . :Mine rdfs:subClassOf nk:Case, :Event ."
    + ":a a :Mine ; :years 70 . :years rdfs:subPropertyOf v:age . :holds owl:inverseOf nk:inBatch ."
    + swrl("v:amount(?x, ?a) v:months(?x, ?m) swrlb:divide(?r, ?a, ?m) -> :monthly(?x, ?r)"),
    "names": "ROW owl:sameAs :a . :a a :Event ; :monthly 3 . :years owl:sameAs v:age .",
    "keys": "nk:Experience owl:hasKey (v:housing) . ROW a :Event .",
    "types": "rdf:type rdfs:subPropertyOf :holds . :holds rdfs:domain :Event .",
}
PATTERNS = [
    "?s a :Event",
    "?s a :Event ; v:age ?o",
    "?s a :Older ; ?p ?o",
    "?s a nk:Case",
    "?s a ?o",
    "?s :monthly ?o ; nk:split ?x",
    "?b :holds ?s . ?s v:months ?o",
    "?s :years ?o",
    ":a ?p ?o",
    ":a v:amount ?o",
    "ROW ?p ?o",
    "?s owl:sameAs ?o",
    "?s rdfs:subClassOf ?o",
    "?s :nothing* :Event",
    "GRAPH ?g { ?s v:age ?o }",
]


def recorded(folder):
    kb = KnowledgeBase(folder / "kb")
    kb.record("few", ROWS, target="verdict", ignore=["rate"])
    return kb


def answer(index, pattern):
    query = f"{HEAD}SELECT * {{ {pattern} }}"
    index.prepare(needs_of(checked(query)))
    return Counter(map(tuple, index.store.query(query)))


@pytest.fixture(scope="module", params=EXTENSIONS)
def world(request, tmp_path_factory):
    kb = recorded(tmp_path_factory.mktemp("extended"))
    row = f"<https://w3id.org/nkdna/domain/few/experience/{kb['few'].knowledge.batches[0].id}/2>"
    take(kb, EXTENSIONS[request.param].replace("ROW", row))
    full = Index(Repository(kb.path).current())
    full.prepare(EVERYTHING)
    return full, row


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_fresh_index_answers_as_a_full_one(world, pattern):
    full, pattern = world[0], pattern.replace("ROW", world[1])
    assert answer(Index(full.snapshot), pattern) == answer(full, pattern)


@settings(max_examples=5, phases=[Phase.generate])
@given(st.permutations(PATTERNS))
def test_earlier_queries_change_no_answer(world, patterns):
    index = Index(world[0].snapshot)
    for pattern in (each.replace("ROW", world[1]) for each in patterns[:6]):
        assert answer(index, pattern) == answer(world[0], pattern)


def test_axioms_and_rules_fire_on_recorded_rows(tmp_path):
    take(kb := recorded(tmp_path), EXTENSIONS["axioms"])
    assert len(values(kb, "?v a :Event")) == len(ROWS) + 1
    older = [float(row["age"]) for row in ROWS if float(row["age"] or 0) > 40]
    assert values(kb, "?s a :Older ; v:age ?v") == sorted([*older, 70])
    monthly = [row["amount"] / row["months"] for row in ROWS if row["amount"] and row["months"]]
    assert values(kb, "?s :monthly ?v") == pytest.approx(sorted(monthly))
    assert holds(kb, ":a a nk:Case")


def test_rows_are_loaded_only_for_what_depends_on_them(tmp_path):
    take(kb := recorded(tmp_path), OLDER + ":A rdfs:subClassOf :B . :a a :A .")
    index = Index(Repository(kb.path).current())
    assert answer(index, "?s a :B")
    assert index.row_triples == 0
    assert answer(index, "?s a :Older")
    assert index.row_triples == 2 * len(ROWS)


def test_added_triples_are_reasoned_with_and_outlive_the_store(tmp_path, monkeypatch):
    take(kb := recorded(tmp_path), ":decided rdfs:domain :Settled .")
    monkeypatch.setattr(limits, "INDEX_TRIPLES", len(ROWS))
    index = Index(Repository(kb.path).current())
    assert not answer(index, "?s a :Settled")
    index.add("urn:x:g", b"<urn:x:a> <urn:x:decided> <urn:x:b> .\n")
    for pattern in ("?s a :Settled", "?s v:age ?o", "?s v:months ?o", ":a a :Settled"):
        assert answer(index, pattern)


def test_a_rule_that_runs_away_on_rows_fails_only_the_queries_that_need_it(tmp_path):
    rules = swrl("v:age(?x, ?a) -> :n(?x, ?a)") + swrl(
        ":n(?x, ?n) swrlb:add(?m, ?n, 1) -> :n(?x, ?m)"
    )
    take(kb := recorded(tmp_path), rules)
    for _ in range(2):
        with pytest.raises(QueryError, match="reasoning was stopped"):
            holds(kb, "?s :n ?o")
        assert holds(kb, "?s v:age ?o")
    assert [finding.kind for finding in kb.check().findings] == ["runaway"]


def test_without_axioms_the_reasoner_is_not_even_imported(empty):
    take(empty, ":a a :C ; rdfs:label 'a' .")
    program = (
        "import sys, nkdna_kg\n"
        "assert list(nkdna_kg.KnowledgeBase(sys.argv[1]).query('SELECT * { ?s a ?o }'))\n"
        "assert 'nkdna_kg.graph.reasoner' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program, empty.path]).returncode == 0
