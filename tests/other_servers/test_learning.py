"""Learning from a graph on another server, and deciding its entities."""

import csv
import random
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import servers
from nkdna_kg import KnowledgeBase
from nkdna_kg.exchange.sparql_rules.writing import query_text
from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.vocabulary import domain_iri
from nkdna_kg.sparql.errors import RemoteError
from tests.entities.suppliers import QUICKLY
from tests.other_servers.peers import EX, PASSWORD, PREFIXES, ROW_CAP, Peer
from tests.support import files_of, nkdna

QUERY = f"""PREFIX : <{EX}>
SELECT ?case ?load ?site ?built ?state FROM :data WHERE {{
  ?case :load ?load ; :site ?site ; :built ?built FILTER(DATATYPE(?built) = xsd:date)
  OPTIONAL {{ ?case :state ?state }}
}}"""
RULES = """old: IF built < 2005-06-01 AND site is a Coast THEN Worn
heavy: IF load > 0.7 THEN Worn
light: IF load <= 0.2 THEN Sound"""
COUNT = ROW_CAP + 30


def pumps(count=COUNT):
    chance = random.Random(0)
    text = """:Q1 <http://www.w3.org/2000/01/rdf-schema#label> "Århus" ; a :Port . :Kiel a :Port .
        :Port <http://www.w3.org/2000/01/rdf-schema#subClassOf> :Coast ."""
    for n in range(count):
        load, site = chance.random(), chance.choice(["Q1", "Kiel", "Ulm"])
        built = f'"{chance.randint(1990, 2020)}-03-0{n % 9 + 1}"^^xsd:date'
        state = f"; :state :{'Worn' if load > 0.6 else 'Sound'}" * (n >= 10)
        text += f' :p{n} :load "{load!r}"^^xsd:double ; :site :{site} ; :built {built} {state} .'
    return text


@pytest.fixture(autouse=True)
def no_extraction(monkeypatch):
    monkeypatch.setattr("nkdna_kg.api.extracting.extracted", lambda knowledge, *_, **__: knowledge)


def learn(kb, url, **options):
    kb.learn("pumps", query=QUERY, endpoint=url, target="state", **QUICKLY, **options)
    kb.add_rules("pumps", RULES)
    return kb["pumps"]


@pytest.fixture
def local(tmp_path):
    """The same graph and lesson, without a server."""
    kb = KnowledgeBase(tmp_path / "local")
    kb.update(f"{PREFIXES} INSERT DATA {{ GRAPH :data {{ {pumps()} }} }}")
    learn(kb, None)
    return kb


def rows_of(kb):
    return kb.session.repository.current().decider("pumps").memory.rows


def test_a_server_teaches_what_the_same_graph_teaches_here(peer, empty, local):
    peer.insert(pumps())
    domain, own = learn(empty, peer.url), local["pumps"].knowledge
    assert (domain.knowledge.inputs, domain.knowledge.concepts) == (own.inputs, own.concepts)
    assert "Århus" in own.variables["site"].categories
    assert replace(domain.knowledge.source, batch=own.source.batch, endpoint=None) == own.source
    for ours, theirs in zip(rows_of(empty).arrays(), rows_of(local).arrays(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert PASSWORD.encode() not in b"".join(files_of(empty).values())
    query = f'{PREFIXES} SELECT ?case (nk:decide("pumps", ?case) AS ?d) {{ ?case :load [] }}'
    decided = domain.decide_at(peer.url)
    assert {case: EX + d.value for case, d in decided.items()} == dict(
        map(tuple, local.query(query))
    )
    ruled = peer.select(query_text(domain.knowledge), "case", "decision", "rule")
    assert set(ruled) == {(case, EX + d.value, d.rule) for case, d in decided.items() if d.rule}
    assert {rule for *_, rule in ruled} == {"old", "heavy", "light"}


def test_decisions_go_back_and_follow_the_facts(peer, empty):
    peer.insert(pumps(60))
    domain = learn(empty, peer.url)
    empty.assert_decisions("pumps", ":forecast")
    empty.publish(peer.url)
    peer.update(f"{PREFIXES} DELETE WHERE {{ GRAPH :data {{ :p1 ?p ?o }} }}")
    peer.insert(':new :load 0.9e0 ; :site :Ulm ; :built "2001-01-01"^^xsd:date')
    [result] = empty.publish(peer.url)
    assert 0 < result.triples_sent < 15
    graph = f"<{domain_iri('pumps')}/decisions>"
    query = f"{PREFIXES} SELECT * {{ GRAPH {graph} {{ ?case :forecast ?d }} }}"
    decided = {(case, EX + d.value) for case, d in domain.decide_at(peer.url).items()}
    assert set(peer.select(query, "case", "d")) == decided
    assert (f"{EX}new", f"{EX}Worn") in decided
    empty.assert_decisions("pumps", None)
    empty.publish(peer.url)
    assert peer.select(query, "case", "d") == []


def test_decisions_of_entities_here_are_published_when_asked_for(oxigraph, local):
    query = "SELECT ?case { GRAPH ?g { ?d a nk:Decision ; nk:forCase ?case } }"
    local.publish(oxigraph.url)
    assert oxigraph.select(query, "case") == []
    local.publish(oxigraph.url, with_decisions=True)
    assert len(oxigraph.select(query, "case")) == COUNT


def test_only_a_url_that_is_given_is_ever_called(oxigraph, proxy, empty, tmp_path, caplog):
    oxigraph.insert(pumps(60))
    domain = learn(empty, f"{proxy.url}?key=hidden")
    assert domain.knowledge.source.endpoint == proxy.url
    oxigraph.insert(":p0 :state :Worn")
    proxy.calls.clear()
    empty.assert_decisions("pumps", ":forecast")
    empty.export("pumps", tmp_path / "pumps.trig", with_experience=True)
    other = KnowledgeBase(tmp_path / "other")
    other.import_file(tmp_path / "pumps.trig")
    other.check()
    assert list(other.query(f'SELECT (nk:decide("pumps", <{EX}p1>) AS ?d) {{}}')) == [(None,)]
    assert other.learn("pumps").experience_count == 50
    assert proxy.calls == []
    assert "give --endpoint to run its query again" in caplog.text
    assert "The graph has changed" not in caplog.text
    assert other.learn("pumps", endpoint=proxy.url).experience_count == 51


def test_a_failed_fetch_and_slips_leave_nothing(oxigraph, proxy, empty):
    with pytest.raises(InputError, match=r"finds no entity.*FROM or GRAPH"):
        learn(empty, proxy.url)
    with pytest.raises(InputError, match="--endpoint needs a --query"):
        empty.learn("pumps", endpoint=proxy.url, target="state")
    with pytest.raises(InputError, match="not both"):
        empty.learn("pumps", "pumps.csv", endpoint=proxy.url, target="state")
    oxigraph.insert(pumps(60))
    proxy.handle = lambda call, forward: None if "OFFSET" in call.text else forward()
    with pytest.raises(RemoteError):
        learn(empty, proxy.url)
    assert not empty.path.exists()


def test_our_own_server_is_such_an_endpoint(local, empty, tmp_path, monkeypatch):
    monkeypatch.setenv("NKDNA_TOKEN", token := "a-token-of-enough-length")
    monkeypatch.setenv("NKDNA_READ_TOKEN", f"other-{token}")
    monkeypatch.setenv("NKDNA_SPARQL_TOKEN", token)
    with servers.ours(local.path, "--writable") as server:
        assert learn(empty, server.url).experience_count == COUNT - 10
        done = nkdna(empty, "decide", "pumps", "--endpoint", server.url, "--format", "csv")
        rules = {row["case"]: row["rule"] for row in csv.DictReader(done.stdout.splitlines())}
        assert len(rules) == COUNT, done.stderr
        for on_experience in (False, True):
            local.export("pumps", path := tmp_path / "rules.rq", with_experience=on_experience)
            ruled = Peer(server.url).select(path.read_text("utf-8"), "case", "decision")
            decided = local.query(
                f"""{PREFIXES} SELECT ?case (nk:decide("pumps", ?case) AS ?d)
                {{ ?case {"a nk:Experience" if on_experience else ":load []"}
                FILTER(nk:decidedBy("pumps", ?case) = "expert") }}"""
            )
            assert set(ruled) == set(map(tuple, decided))
            assert ruled
        with pytest.raises(RemoteError, match="takes `nkdna push` instead"):
            empty.publish(server.url)
