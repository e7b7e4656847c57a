"""What an update does beside domains and inferences. The W3C suite covers the language."""

import pytest

from nkdna_kg.model.errors import ConflictError, QueryError, ValidationError
from tests.support import files_of, nkdna

MAZE = "<https://w3id.org/nkdna/domain/maze>"


def stored(kb):
    snapshot = kb.session.repository.current()
    return {iri: snapshot.user_text(iri).decode() for iri in snapshot.names("graph")}


def test_an_update_is_one_commit_that_can_be_undone(empty):
    commit = empty.update("INSERT DATA { <urn:a> a <urn:A> }; PREFIX u: <urn:> COPY DEFAULT TO u:g")
    assert (commit.number, len(commit.moves)) == (1, 2)
    assert empty.update("INSERT DATA { <urn:a> a <urn:A> }") is None
    empty.revert()
    assert stored(empty) == {}


def test_where_sees_decisions_inferences_and_earlier_operations(kb):
    kb.update("""INSERT DATA { <urn:Robot> rdfs:subClassOf <urn:Agent> . <urn:r> a <urn:Robot> } ;
        INSERT { ?r <urn:goes> ?move }
        WHERE { ?r a <urn:Agent> BIND(nk:decide("maze", nk:case("block", 7)) AS ?move) }""")
    assert list(kb.query("SELECT ?r ?move { ?r <urn:goes> ?move }")) == [("urn:r", "up")]
    assert "<urn:r> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <urn:Agent>" not in str(
        stored(kb)
    )


def test_deleting_from_the_default_graph_deletes_from_each_of_its_graphs(empty):
    empty.update(
        "INSERT DATA { GRAPH <urn:g> { <urn:a> <urn:b> [] } GRAPH <urn:h> { <urn:a> <urn:c> 1 } }"
    )
    empty.update("DELETE WHERE { <urn:a> ?p ?o }")
    assert stored(empty) == {"urn:g": "", "urn:h": ""}


def test_literals_keep_their_spelling_and_are_deleted_by_value(empty):
    empty.update('INSERT DATA { <urn:a> <urn:b> "05"^^xsd:int, "06"^^xsd:int, -1.50 }')
    empty.update("DELETE { ?s ?p ?o } WHERE { ?s ?p ?o FILTER(?s = <urn:a> && ?o = 6) }")
    [text] = stored(empty).values()
    assert [line.split('"')[1] for line in text.splitlines()] == ["-1.50", "05"]
    assert "XMLSchema#int>" in text


def test_clearing_everything_leaves_the_domains(kb):
    kb.update("INSERT DATA { <urn:a> a <urn:A> }")
    version = kb["maze"].version
    kb.update("DROP ALL")
    assert (stored(kb), kb["maze"].version) == ({}, version)


@pytest.mark.parametrize(
    ("update", "error", "message"),
    [
        (f"DROP SILENT GRAPH {MAZE}", QueryError, "through its commands"),
        (f"INSERT DATA {{ GRAPH {MAZE} {{ <urn:a> a <urn:A> }} }}", QueryError, "its commands"),
        (f"DELETE WHERE {{ {MAZE} rdfs:label ?name }}", QueryError, "through its commands"),
        ("INSERT DATA { <urn:a> a nk:Domain }", ValidationError, "urn:a"),
        ("INSERT DATA { <urn:a> nk:txet 1 }", ValidationError, "did you mean"),
        ("DROP GRAPH <urn:none>", ConflictError, "line 2, column 1: .* does not exist"),
        ("INSERT DATA { ?s a ex:b }", QueryError, "line 2, column 15: DATA takes no variables"),
        ("INSERT { ?s a ex:b } WHERE {}", QueryError, "line 2, column 15: .*ex:"),
        ("INSERT {} WHERE { ?s ?p }", QueryError, "update line 2, column 25: unexpected '}'"),
        ('INSERT {} WHERE { BIND(nk:decide("mase", 1) AS ?d) }', QueryError, "did you mean"),
        ("INSERT DATA { <urn:a> <urn:b> 1", QueryError, "not closed"),
        ("SELECT * {}", QueryError, "this is a query"),
    ],
)
def test_a_refused_update_changes_nothing(learned, update, error, message):
    before = files_of(learned)
    with pytest.raises(error, match=message):
        learned.update(f"INSERT DATA {{ <urn:first> a <urn:A> }} ;\n{update}")
    assert files_of(learned) == before


def test_updates_cannot_nest_triples_without_bound(empty):
    wrapped = "<<( <urn:a> <urn:b> " * 45 + "?o" + " )>>" * 45
    step = (
        f"DELETE {{ ?s <urn:b> ?o }} INSERT {{ ?s <urn:b> {wrapped} }} WHERE {{ ?s <urn:b> ?o }};"
    )
    with pytest.raises(ValueError, match="nested more than"):
        empty.update("INSERT DATA { <urn:a> <urn:b> 1 };" + step * 5)


def test_the_command(empty, tmp_path):
    (file := tmp_path / "new.ru").write_bytes(
        b"\xef\xbb\xbfINSERT DATA {\r\n<urn:a> a <urn:A> }\r\n"
    )
    assert nkdna(empty, "update", file).stdout.startswith("Commit 1: update graph")
    with pytest.raises(ValueError, match="cannot read absent"):
        empty.update("absent.ru")
