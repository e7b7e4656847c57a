"""The lazy index answers as one with everything loaded does, and loads little."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import DefaultGraph, QueryBoolean

from nkdna_kg import KnowledgeBase, QueryError
from nkdna_kg.examples.maze import explore
from nkdna_kg.graph.index import Index
from nkdna_kg.graph.matching import EVERYTHING
from nkdna_kg.model import limits
from nkdna_kg.rdf.vocabulary import PREFIXES
from nkdna_kg.sparql.guards import checked
from nkdna_kg.sparql.needs import needs_of
from nkdna_kg.store.repository import Repository
from tests.support import loan_rows

DOMAIN = "https://w3id.org/nkdna/domain/"


class World:
    def __init__(self, kb):
        self.snapshot = Repository(kb.path).current()
        self.full = Index(self.snapshot)
        self.full.prepare(EVERYTHING)
        batch = kb["few"].knowledge.batches[0].id
        self.names = {"ROW": f"<{DOMAIN}few/experience/{batch}/2>", "D/": f"{DOMAIN}"}

    def spelt(self, query):
        return re.sub("ROW|D/", lambda found: self.names[found[0]], query)

    def lazy(self, query):
        index = Index(self.snapshot)
        index.prepare(needs_of(checked(self.spelt(query))))
        return index

    def compare(self, query):
        expected = answer(self.full, self.spelt(query))
        assert answer(self.lazy(query), self.spelt(query)) == expected
        return expected


def answer(index, query):
    result = index.store.query(query, prefixes=PREFIXES)
    return bool(result) if isinstance(result, QueryBoolean) else Counter(map(tuple, result))


@pytest.fixture(scope="module")
def small(learned, tmp_path_factory, add_graph):
    """A table, an agent with states and one without, a network, and a graph of the user's."""
    folder = tmp_path_factory.mktemp("small")
    kb = KnowledgeBase(folder / "kb")
    kb.record("few", loan_rows(12), target="verdict", ignore=["rate"])
    kb.add_rules("few", "old: IF age > 50 THEN good")
    steps = {"target": "move", "reward": "reward"}
    kb.record("walk", explore(0)[:15], types={"block": "category"}, **steps)
    kb.add_rules("walk", "IF block = 1 THEN up")
    kb.record("slide", explore(1)[:15], types={"block": "number"}, **steps)
    learned.export("maze", folder / "maze.nkdna")
    kb.import_file(folder / "maze.nkdna")
    add_graph(kb, "urn:mine", f"<urn:a> <urn:p> [ <urn:p> 1 ] ; <{DOMAIN}few/variable/age> 3e1 .")
    return kb


@pytest.fixture(scope="module")
def world(small):
    return World(small)


QUERIES = """
SELECT * { ?s ?p ?o }
SELECT*{?s?p?o}
SELECT * { ROW ?p ?o }
SELECT * { ?s ?p nk:Experience }
SELECT * { ?s ?p "training" }
SELECT * { ?s a ?class }
SELECT * { ?s a nk:Experience, ?class }
SELECT * { ?s a nk:Experience ; ?p ?o }
SELECT * { ?s a nk:Neuron ; ?p ?o }
SELECT * { ?s nk:neuron [] ; ?p ?o }
SELECT * { [] nk:nextState ?s . ?s ?p ?o }
SELECT ?p { [ nk:rowNumber 1 ; ; ?p [] ] }
SELECT * { ?s a prov:Entity }
SELECT * { ?class ^a ?s }
SELECT * { nk:Experience ^rdf:type ?s }
SELECT * { ?s (a) nk:State }
SELECT * { ?s a/rdfs:subClassOf* nk:Experience }
SELECT * { ?s !nk:split ?o }
SELECT * { ?s !(a|^nk:split) ?o }
SELECT * { ?s nk:split|nk:bias ?o }
SELECT * { ?s nk:nothing* ?o }
SELECT * { ?s (nk:nothing?/nk:other*)+ ?o }
SELECT * { ?s nk:split|nk:nothing? ?o }
SELECT * { ROW nk:nothing* ?o }
SELECT * { ?s nk:nothing? "training" }
SELECT * { ?s nk:nothing? <D/maze/network/layer/1/neuron/1> }
ASK { ROW nk:nothing* ROW }
SELECT * { VALUES ?s { ROW } ?s nk:nothing* ?o }
SELECT * { ?s nk:split ?x . ?s nk:nothing* ?o }
SELECT * { GRAPH ?g { nk:Experience nk:nothing* ?o } }
SELECT * { GRAPH ?g {} }
SELECT * { GRAPH?g{?s nk:rowNumber 1} }
SELECT * FROM <D/few> { ?s nk:split ?o }
SELECT*FROM<D/few>{?s nk:split?o}
SELECT * FROM NAMED <D/few> { GRAPH <D/few> { ?s a ?o } }
DESCRIBE ROW
DESCRIBE<urn:a>ROW
DESCRIBE ?s { ?s nk:rowNumber 1 }
DESCRIBE * { ?s nk:rowNumber 1 }
DESCRIBE ?s { ?s a nk:Layer }
DESCRIBE ?s { ?t a nk:Domain BIND(ROW AS ?s) }
DESCRIBE ?s { {SELECT ?s { ?s nk:rowNumber 1 }} }
CONSTRUCT WHERE { ?s nk:split ?o }
CONSTRUCT { ?s a ?o } { ?s nk:inBatch ?o }
BASE <https://w3id.org/nkdna> SELECT * { ?s <#split> ?o }
BASE <https://w3id.org/> PREFIX x: <nkdna#> SELECT * { ?s x:split ?o }
PREFIX nk: <D/few/variable/> SELECT * { ?s nk:age ?o }
PREFIX x: <urn:> PREFIX x: <https://w3id.org/nkdna#sp> SELECT * { ?s x:lit ?o }
PREFIXnk:<D/few/variable/>SELECT*{?s nk:age?o}
PREFIX:<D/>SELECT*{?s:few\\/variable\\/age?o}
PREFIX é: <https://w3id.org/nkdna#> SELECT * { ?ü é:split ?名 }
SELECT * { ?s <https://w3id.org/nkdna#\\u0073plit> ?o }
SELECT * { ?s ank:Experience }
SELECT * { ?s nk:split ?o.?s nk:rowNumber 1.}
SELECT * { ?d a nk:Domain FILTERNOTEXISTS{?s nk:inDomain ?d; nk:rowNumber 15} }
SELECT * { ?d a nk:Domain FILTER(1<2&&EXISTS{?s nk:inDomain ?d; nk:rowNumber 15}&&2>1) }
SELECT ?d (EXISTS { ?s nk:rowNumber 15 } AS ?x) (1 AS ?y) { ?d a nk:Domain }
SELECT ?d { ?d a nk:Domain } GROUP BY ?d HAVING EXISTS { ?s nk:reward ?r }
SELECT * { ?d a nk:Domain OPTIONAL { ?s nk:inDomain ?d } }
SELECT * { ?s nk:inDomain <D/few> MINUS { ?s a nk:Experience } }
SELECT * { ?s nk:inDomain ?d OPTIONAL { ?s a nk:Rule } }
SELECT * { { ?s a nk:Rule } UNION { ?s nk:split ?o } }
SELECT * { ?s rdfs:label ?name ; nk:position ?place }
SELECT * { ?s nk:bestAction ?a ; nk:leadsTo ?t }
SELECT * { $s nk:split ?o # nk:reward "\\n ; nk:rowNumber ?n }
SELECT * { BIND('''}" ''' AS ?x) ?s nk:split "training"^^xsd:string }
SELECT * { ?s nk:split ?o OPTIONAL { << ?a ?b ?c >> ?d ?e } }
""".strip().splitlines()


@pytest.mark.parametrize("query", QUERIES)
def test_written_queries(world, query):
    assert world.compare(query.replace("\\n", "\n"))


def test_every_property_and_class(world):
    """Each pair of keys that some node has, so that no part can rule out a node that matches."""
    keys = {}
    for s, p, o, _ in world.full.store.quads_for_pattern(None, None, None, DefaultGraph()):
        keys.setdefault(s, set()).add(f"?s {p} {o if p.value.endswith('#type') else '[]'} .")
        keys.setdefault(o, set()).add(f"[] {p} ?s .")
    made = [key for node, key in keys.items() if re.search("/(experience|layer|state)/", str(node))]
    for group in {frozenset(key) for key in made}:
        index = world.lazy(f"ASK {{ {' '.join(group)} }}")
        assert all(answer(index, f"ASK {{ {pattern} }}") for pattern in group)
    seen = world.lazy("ASK { ?s a [] }")
    assert answer(seen, "SELECT * { ?s a ?o }") == answer(world.full, "SELECT * { ?s a ?o }")
    for [predicate] in answer(world.full, "SELECT DISTINCT ?p { ?s ?p ?o }"):
        query = f"SELECT * {{ ?s {predicate} ?o }}"
        seen.prepare(needs_of(checked(query)))
        assert answer(seen, query) == answer(world.full, query)


STEPS = st.sampled_from(
    [
        *("a", "nk:split", "nk:inDomain", "nk:nextState", "nk:neuron", "nk:position", "nk:leadsTo"),
        *("rdfs:label", "<D/few/variable/age>", "<D/slide/variable/block>", "<urn:p>"),
    ]
)
PATHS = st.recursive(
    STEPS,
    lambda inner: (
        st.builds("({}){}".format, inner, st.sampled_from("*+?"))
        | st.builds("^({})".format, inner)
        | st.builds("({}{}{})".format, inner, st.sampled_from("/|"), inner)
    ),
    max_leaves=3,
)
ENDS = st.sampled_from(["?o", "?t", "[]", "ROW", "nk:Experience", "nk:State", "<D/few>", "1"])
TRIPLES = st.builds("?s {} {} .".format, STEPS | PATHS | st.just("?p"), ENDS)
WRAPPED = st.sampled_from(["%s", "OPTIONAL{%s}", "MINUS{%s}", "FILTER EXISTS{%s}", "GRAPH?g{%s}"])


@settings(max_examples=80)
@given(TRIPLES, WRAPPED, TRIPLES)
def test_generated_queries(world, first, wrapper, second):
    # Without a shared object, two paths cannot make a large product.
    second = re.sub(r"\?[ot]\b", "?u", second)
    world.compare(f"SELECT DISTINCT ?s ?o ?g {{ {first} {wrapper % second} }}")


def test_what_users_say_about_rows_and_neurons(small, tmp_path, add_graph, world):
    small.export(None, tmp_path / "all.nkdna", with_experience=True)
    kb = KnowledgeBase(tmp_path / "kb")
    kb.import_file(tmp_path / "all.nkdna")
    neuron = f"<{DOMAIN}maze/network/layer/1/neuron/1>"
    add_graph(kb, "urn:notes", world.spelt(f"ROW a <urn:Odd> . <urn:a> <urn:likes> {neuron} ."))
    annotated = World(kb)
    assert annotated.compare("SELECT * { ?s a <urn:Odd> ; nk:split ?o }")
    assert annotated.compare("SELECT * { [] <urn:likes> ?s . ?s nk:bias ?o }")


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT * { ?r a nk:Rule ; ?p ?o }", 0),
        ("SELECT * { ?r a nk:Rule ; nk:inDomain ?d ; a ?class }", 0),
        ("SELECT * { ?d nk:input ?v . ?v ?p ?o }", 0),
        ("SELECT * { <D/few> ?p ?o }", 0),
        ("DESCRIBE <D/few/rule/old>", 0),
        ("DESCRIBE ?r { ?r a nk:Rule }", 0),
        ("SELECT * { ?c rdfs:subClassOf* nk:Model }", 0),
        ("SELECT * { <D/walk/state/1> nk:leadsTo* ?s }", 0),
        ("SELECT (COUNT(*) AS ?n) { ?d rdfs:label ?x FILTER(!BOUND(?x) || 2 * ?x < 3) }", 0),
        ("CONSTRUCT { ?s ?p ?o } { ?s a nk:Domain }", 0),
        ("SELECT * { ?graph rdfs:label 'nk:Experience' } # ?s ?p ?o", 0),
        ("SELECT * { ?c a nk:Experience }", 12 + 15 + 15),
        ("SELECT * { ?c a nk:Experience ; <D/few/variable/age> ?age }", 2 * 12),
        ("SELECT * { ?c a nk:Experience ; nk:inDomain <D/walk> }", 2 * 15),
    ],
)
def test_rows_that_cannot_match_stay_out(world, query, rows):
    assert world.lazy(query).row_triples == rows
    world.compare(query)


def test_each_triple_appears_once(small, tmp_path, add_graph):
    small.export("few", tmp_path / "few.nkdna", with_experience=True)
    kb = KnowledgeBase(tmp_path / "kb")
    kb.import_file(tmp_path / "few.nkdna")
    for name in "ab":
        add_graph(kb, f"urn:{name}", "<urn:s> <urn:p> <urn:o> .")
    assert len(kb.query("SELECT * { GRAPH ?g { <urn:s> ?p ?o } }")) == 2
    triples = [row.terms() for row in kb.query("SELECT * { ?s ?p ?o }")]
    assert len(triples) == len(set(triples))


def test_the_index_stays_within_its_limit(small, monkeypatch):
    monkeypatch.setattr(limits, "INDEX_TRIPLES", 50)
    kb = KnowledgeBase(small.path)
    for predicate in ("nk:split", "nk:rowNumber", "nk:split"):
        assert len(kb.query(f"SELECT * {{ ?s {predicate} ?o }}")) == 42
        assert kb.session.engine().index.row_triples == 42
    with pytest.raises(QueryError, match="name the properties"):
        kb.query("SELECT * { ?s ?p ?o }")
    with pytest.raises(QueryError, match="unexpected"):
        kb.query("SELECT * { ?s ?p ?o ?x }")
