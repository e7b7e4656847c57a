"""Results in Python, and the graph for rdflib."""

import pytest
import rdflib

from nkdna_kg import InputError, UnknownNameError

NK = rdflib.Namespace("https://w3id.org/nkdna#")


def test_rows_hold_python_values(empty):
    query = """SELECT ?a ?b ?c ?d ?e ?f ?g { VALUES (?a ?b ?c ?d ?e ?f ?g)
        { ("7"^^xsd:short 0.1e0 false "x"@en nk:Rule UNDEF "old"^^xsd:integer) } }"""
    [row] = empty.query(query)
    assert row == (7, 0.1, False, "x", str(NK.Rule), None, "old")
    assert row.a == row["a"] == row[0] == dict(row)["a"]
    assert row.terms()[3].language == "en"
    with pytest.raises(UnknownNameError):
        row["h"]
    assert empty.query("ASK {}") and not empty.query("ASK { FILTER(false) }")


def test_a_query_from_a_file(learned, tmp_path):
    path = tmp_path / "select {all}.rq"
    path.write_bytes("SELECT ?x {\r\n VALUES ?x { 'é' } }".encode("utf-8-sig"))
    assert learned.query(path)[0].x == learned.query(str(path))[0].x == "é"
    with pytest.raises(InputError, match=r"cannot read absent\.rq"):
        learned.query("absent.rq")
    with pytest.raises(UnknownNameError, match="did you mean 'route'"):
        learned.query("rout")


def test_the_rdflib_dataset_sees_what_a_query_sees(learned):
    dataset = learned.graph()
    for query in (
        "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }",
        "SELECT ?g (COUNT(*) AS ?n) { GRAPH ?g { ?s a nk:Experience } } GROUP BY ?g ORDER BY ?g",
        "SELECT ?w { ?c nk:weight ?w } ORDER BY ?w",
    ):
        found = [tuple(cell.toPython() for cell in row) for row in dataset.query(query)]
        assert found == list(learned.query(query))


def test_the_rdflib_dataset_without_rows(learned):
    dataset = learned.graph(at=1, with_experience=False)
    assert len(list(dataset.subjects(rdflib.RDF.type, NK.Domain))) == 1
    assert not list(dataset.subjects(rdflib.RDF.type, NK.Experience))
    assert list(dataset.subjects(rdflib.RDF.type, NK.Neuron))
