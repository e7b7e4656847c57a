"""Results in Python, and the graph for rdflib."""

import pickle
from datetime import UTC, datetime
from functools import partial

import pytest
import rdflib
from rdflib.compare import isomorphic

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


@pytest.mark.filterwarnings("ignore:Parsing weird boolean")
def test_rdflib_gets_each_value_whole(empty):
    exact = {
        "2020-01-01+02:00": "date",
        "2020-01-01T00:00:00.123456789Z": "dateTime",
        "yes": "boolean",
        "INF": "double",
    }
    values = ", ".join(f'"{text}"^^xsd:{kind}' for text, kind in exact.items())
    noon = datetime(2020, 1, 1, 12, tzinfo=UTC)
    usual = f'1e0, "{noon.isoformat()}"^^xsd:dateTime'
    empty.update(f"INSERT DATA {{ <urn:a> <urn:exact> {values} ; <urn:usual> {usual} }}")
    found = partial(empty.graph().objects, None)
    assert set(map(str, found(rdflib.URIRef("urn:exact")))) == set(exact)
    assert set(found(rdflib.URIRef("urn:usual"))) == {rdflib.Literal(1.0), rdflib.Literal(noon)}


def test_a_wide_integer_is_a_number_and_a_row_is_pickled(empty):
    [row] = empty.query(f'SELECT ("{2**64 - 1}"^^xsd:unsignedLong AS ?id) {{}}')
    assert pickle.loads(pickle.dumps(row)).id == 2**64 - 1


def test_a_parameter_keeps_the_direction_of_its_default(empty):
    [row] = empty.query('SELECT ?x { VALUES ?x { "a"@ar--rtl } }', x="b")
    assert str(row.terms()[0]) == '"b"@ar--rtl'


def test_rdf_xml_holds_numbered_classes_and_blank_nodes(empty):
    stated = "_:1 a <http://snomed.info/id/73211009> ; <urn:x:p> _:_1, ' rdf:nodeID=\"1' ."
    empty.update(f"INSERT DATA {{ {stated} }}")
    query = "CONSTRUCT { ?s ?p ?o } { ?s <urn:x:p> [] ; ?p ?o } ORDER BY ?p"
    found = rdflib.Graph().parse(data=empty.query_as(["application/rdf+xml"], query), format="xml")
    assert isomorphic(found, rdflib.Graph().parse(data=stated, format="ttl"))
