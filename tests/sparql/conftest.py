import shutil

import pytest
from pyoxigraph import RdfFormat, parse

from nkdna_kg import KnowledgeBase
from nkdna_kg.store.changes import SetGraph
from nkdna_kg.store.repository import Repository

RULES = """
FUNCTION monthly = amount / months
CONCEPT settled = housing = own AND age > 30
CONSTRAINT adults: NEVER good WHEN age < 21
CONSTRAINT tiny: NEVER bad WHEN amount < 1000
steep: IF monthly > 900 AND NOT settled THEN bad
"""
PEOPLE = """
@prefix ex: <http://example.org/> .
@prefix v: <https://w3id.org/nkdna/domain/loans/variable/> .
ex:first a ex:Applicant ; v:age 41 ; v:months 48 ; v:amount 7000.5 ; v:housing "rent" .
<http://example.org/queue/next> a ex:Applicant ; v:age 25e0 ; v:months 6 ; v:housing "Own" .
[] a ex:Applicant ; v:age 60 ; v:months 12 ; v:amount 1500 ; v:purpose "furniture" .
ex:misspelt v:agee 30 .
ex:unknown v:housing "castle" .
ex:twice v:age 30, 31 .
ex:first ex:knows ex:twice ; ex:tags ("a" "b") .
"""


def commit_graph(kb, iri, turtle):
    repository = Repository(kb.path)
    triples = [quad.triple for quad in parse(turtle, RdfFormat.TURTLE)]
    repository.commit(repository.current(), "add a graph", [SetGraph(iri, triples)])


@pytest.fixture(scope="session")
def add_graph():
    return commit_graph


@pytest.fixture(scope="session")
def rich(learned, tmp_path_factory):
    """`learned` with expert knowledge about loans, and a graph of the user's own."""
    kb = KnowledgeBase(shutil.copytree(learned.path, tmp_path_factory.mktemp("rich") / "kb"))
    kb.add_rules("loans", RULES)
    commit_graph(kb, "http://example.org/people", PEOPLE)
    return kb
