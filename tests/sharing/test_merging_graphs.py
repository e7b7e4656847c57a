"""Users' own graphs merge by their triples."""

import pytest
import rdflib
from pyoxigraph import RdfFormat, parse, serialize
from rdflib.compare import isomorphic

from nkdna_kg import MergeConflictError, ValidationError
from nkdna_kg.model.conflicts import Referee
from nkdna_kg.rdf.merging import merged_graph
from tests.handmade import stock

PREFIX = "@prefix : <urn:x:> ."
GRAPHS = {"with_graphs": True}


def merged(base, ours, theirs, prefer=None):
    sides = ([q.triple for q in parse(PREFIX + x, RdfFormat.TURTLE)] for x in (base, ours, theirs))
    triples = merged_graph(*sides, referee := Referee(prefer))
    referee.finish("")
    return rdflib.Graph().parse(data=serialize(triples, format=RdfFormat.N_TRIPLES), format="nt")


def graph(text):
    return rdflib.Graph().parse(data=PREFIX + text, format="turtle")


def test_blank_nodes_go_by_what_they_say():
    base = ":a :home _:n0 . _:n0 :street 1 . :gone :p [ :q 1 ] ."
    ours = ":a :home _:n1 . _:n1 :street 1 . :b :home _:n0 . _:n0 :street 2 . :l :is (1 2) ."
    theirs = f"{base} :c :home _:n1 . _:n1 :street 3 . :l :is (1 2) . [] :p 1 . [] :p 1 ."
    both = ":a :home [:street 1] . :b :home [:street 2] . :c :home [:street 3] . :l :is (1 2) ."
    assert isomorphic(merged(base, ours, theirs), graph(f"{both} [] :p 1 . [] :p 1 ."))


def test_a_value_that_both_replaced_is_a_conflict():
    sides = ":a :age 1; :likes :x .", ":a :age 2; :likes :x, :y .", ":a :age 3; :likes :x, :z ."
    with pytest.raises(MergeConflictError) as error:
        merged(*sides)
    assert [each.name for each in error.value.conflicts] == ["urn:x:a urn:x:age"]
    assert isomorphic(merged(*sides, "theirs"), graph(":a :age 3 ; :likes :x, :y, :z ."))


def test_graphs_go_round(a, b, remote, name):
    def change(kb, verb, number):
        kb.update(f"{verb} DATA {{ GRAPH <urn:{name}> {{ <urn:s> <urn:{name}> {number} }} }}")

    for number in (1, 2):
        change(a, "INSERT", number)
    stock(a, name).push(remote, name, **GRAPHS)
    b.pull(remote, name, **GRAPHS)
    change(a, "DELETE", 1)
    change(b, "INSERT", 3)
    a.push(remote, name, **GRAPHS)
    b.pull(remote, name, **GRAPHS)
    assert sorted(row.n for row in b.query(f"SELECT ?n {{ ?s <urn:{name}> ?n }}")) == [2, 3]


def test_a_merge_that_breaks_a_shape_is_refused(a, b, tmp_path):
    (file := tmp_path / "shapes.ttl").write_text(
        f"{PREFIX} @prefix sh: <http://www.w3.org/ns/shacl#> . :S a sh:NodeShape ; "
        "sh:targetNode :a ; sh:property [ sh:path :age ; sh:maxCount 1 ] ."
    )
    a.import_file(file)
    b.pull(a.path, **GRAPHS)
    for kb, age in ((a, 1), (b, 2)):
        kb.update(f"INSERT DATA {{ GRAPH <urn:g> {{ <urn:x:a> <urn:x:age> {age} }} }}")
    with pytest.raises(ValidationError, match="age"):
        b.pull(a.path, **GRAPHS)
    assert len(b.log()) == 2
