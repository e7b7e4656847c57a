"""Learning from the user's graph, and deciding its entities."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, Quad, Store

from nkdna_kg import KnowledgeBase
from nkdna_kg.examples.reasoning import CASES, PREFIX, facts, import_turtle
from nkdna_kg.model.errors import InputError, QueryError
from nkdna_kg.model.graph_source import GraphSource
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, NumberVariable, type_of
from nkdna_kg.rdf.vocabulary import term
from nkdna_kg.runtime.cases import read_value
from nkdna_kg.sparql.entities import Found, entities_of
from nkdna_kg.sparql.naming import classes_of, names_for
from nkdna_kg.sparql.values import value_of
from nkdna_kg.store.changes import SetDomain
from tests.entities.suppliers import EX, QUICKLY, decided, select, supplier
from tests.support import nkdna


def test_it_learns_from_inferred_facts_and_only_where_the_target_is_bound(supply):
    knowledge = supply["supply"].knowledge
    assert "ex:region" not in facts().replace("ex:region owl:", "")
    assert list(knowledge.variables) == ["region", "backlog", "distance"]
    assert {"Norway", "Spain"} <= set(knowledge.variables["region"].categories)
    assert knowledge.outcome.categories == ("Late", "OnTime")
    assert supply["supply"].experience_count == 900


def test_entities_are_decided_as_the_same_values_are_in_python(supply):
    rows = select(
        supply,
        """SELECT ?region ?backlog ?distance ?decision ?by ?sure {
          ?case ex:region ?region ; ex:backlog ?backlog ; ex:distance ?distance
          BIND(nk:decide("supply", ?case) AS ?decision) BIND(nk:decidedBy("supply", ?case) AS ?by)
          BIND(nk:confidence("supply", ?case) AS ?sure) }""",
    )
    cases = [dict(zip(("region", "backlog", "distance"), row, strict=False)) for row in rows]
    expected = supply["supply"].decide_all(cases)
    assert len(rows) == 903
    assert [row[3:] for row in rows] == [(d.value, d.source, d.confidence) for d in expected]
    assert decided(supply, "kettle") is None
    case = 'nk:case("region", ex:Latvia, "backlog", 1, "distance", 100)'
    assert select(supply, f'SELECT (nk:decide("supply", {case}) AS ?d) {{}}') == [("Late",)]


def test_entities_added_later_are_decided_and_a_faulty_one_is_named_only_if_asked_for(supply):
    later = [
        supplier("near", "France", 1, 100),
        supplier("twice", "France", "1, 30", 100),
        supplier("wordy", "France", '"many"', 100),
        supplier("abroad", "Peru", 1, 100),
        "ex:depotPeru ex:inCountry <https://example.org/other#France> .",
        "[ ex:name 'blank' ; ex:shipsFrom ex:depotNorway ; ex:backlog 30 ; ex:distance 3000 ] .",
    ]
    import_turtle(supply, "later", "\n".join(later))
    assert decided(supply, "near") == "OnTime"
    assert select(supply, 'SELECT (nk:decide("supply", ?x) AS ?d) { ?x ex:name [] }') == [("Late",)]
    causes = {"twice": r"more than one \?backlog, 1 and 30", "wordy": "many", "abroad": "is new"}
    for entity, cause in causes.items():
        with pytest.raises(QueryError, match=f"{entity}>: .*{cause}"):
            decided(supply, entity)
        assert not select(supply, f"SELECT * {{ ex:{entity} ex:forecast ?forecast }}")


def test_learning_again_follows_the_graph_and_keeps_recorded_tables(supply):
    row = {"region": "Spain", "backlog": 1, "distance": 100, "delivery": "OnTime"}
    supply.record("supply", [row])
    import_turtle(supply, "demo-suppliers", facts(300))
    supply.learn("supply", **QUICKLY)
    assert supply["supply"].experience_count == 301
    commits = len(supply.log())
    supply.learn("supply")
    assert (supply["supply"].experience_count, len(supply.log())) == (301, commits)
    with pytest.raises(InputError, match="also has rows from a table"):
        supply.learn("supply", query=CASES.replace("?case ?region", "?case"))


@pytest.mark.usefixtures("no_extraction")
def test_another_query_changes_the_variables(supply):
    query = CASES.replace("?backlog ?distance ?d", "?backlog (?distance > 1500 AS ?far) ?d")
    knowledge = supply.learn("supply", query=query, **QUICKLY).knowledge
    assert list(knowledge.variables) == ["region", "backlog", "far"]
    assert sum(batch.size for batch in knowledge.batches) == 900
    assert decided(supply, "coilWorks") == "Late"


@pytest.mark.usefixtures("no_extraction")
def test_an_entity_with_different_rows_is_refused_but_equal_rows_count_once(supply):
    import_turtle(supply, "more", "ex:supplier1 ex:tag 1, 2 .")
    query = CASES.replace("OPTIONAL", "OPTIONAL { ?case ex:tag ?tag } OPTIONAL")
    with pytest.raises(InputError, match=r"supplier1>: .* more than one \?tag"):
        supply.learn("new", query=query.replace("SELECT", "SELECT ?tag"), target="?delivery")
    assert supply.learn("new", query=query, target="delivery", **QUICKLY).experience_count == 900


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("ASK { ?case ?p ?y }", "must be a SELECT"),
        ("SELECT ?x ?y { ?x ex:backlog ?y }", r"must select \?case"),
        ("SELECT ?case ?z { ?case ex:backlog ?z }", "unknown variable 'y'"),
        ("SELECT ?case ?y { ?y ex:backlog ?case }", "must be an entity"),
        ("SELECT ?case ?y { ?case ex:nothing ?y }", "finds no entity"),
        ("SELECT ?case ?y ?x { ?case ex:backlog ?x }", "nothing to learn"),
        ("SELECT ?case ?y { ?case ex:backlog ?y", "is not closed"),
        ("SELECT ?case (RAND() AS ?y) { ?case ex:backlog ?x }", "RAND is refused"),
        ("SELECT * { SERVICE <urn:example:nowhere> { ?case ?x ?y } }", "SERVICE is refused"),
        (
            'SELECT ?case (nk:decide("new", ?case) AS ?y) { ?case ?p ?x }',
            "cannot use the decisions",
        ),
        ("SELECT ?case (nk:decide(?x, ?case) AS ?y) { ?case ?p ?x }", "name in quotes"),
    ],
)
def test_a_query_that_cannot_give_cases_is_refused(demonstrated, query, cause):
    with pytest.raises(InputError, match=cause):
        demonstrated[0].learn("new", query=PREFIX + query, target="y")
    assert "new" not in demonstrated[0]


@pytest.mark.parametrize("suffix", [".nkdna", ".ttl"])
def test_the_query_travels_with_the_domain(supply, tmp_path, suffix):
    supply.export("supply", path := tmp_path / f"supply{suffix}")
    other = KnowledgeBase(tmp_path / "other")
    other.import_file(path)
    assert other["supply"].knowledge.source == supply["supply"].knowledge.source
    assert "supplier1" not in repr(other["supply"].knowledge.source)
    import_turtle(other, "theirs", "ex:a ex:region ex:Latvia ; ex:backlog 0 ; ex:distance 100 .")
    assert select(other, "SELECT ?x ?y { ?x ex:forecast ?y }") == [("a", "Late")]


def test_a_stored_query_passes_the_guards_on_import_and_on_use(supply, tmp_path):
    knowledge, repository = supply["supply"].knowledge, supply._repository
    query = CASES.replace("OPTIONAL", "SERVICE <urn:example:nowhere>")
    changed = replace(knowledge, source=replace(knowledge.source, query=query))
    repository.commit(repository.current(), "tamper", [SetDomain(changed)])
    with pytest.raises(QueryError, match=r"query of supply.*SERVICE is refused"):
        decided(supply, "coilWorks")
    supply.export("supply", path := tmp_path / "supply.nkdna")
    with pytest.raises(InputError, match="SERVICE is refused"):
        KnowledgeBase(tmp_path / "other").import_file(path)


def test_the_command_line_learns_from_a_file_and_asserts(supply, tmp_path):
    (path := tmp_path / "cases.rq").write_text(CASES)
    options = ["--layers", "4", "--epochs", "1", "--max-conditions", "1", "--ignore", "delivery"]
    nkdna(supply.path, "learn", "again", "--query", path, "--target", "backlog", *options)
    nkdna(supply.path, "assert", "again", "ex:guess")
    [(guess,)] = select(supply, "SELECT ?guess { ex:wireWorks ex:guess ?guess }")
    assert guess == decided(supply, "wireWorks", "again") > 0


@pytest.mark.usefixtures("no_extraction")
def test_dates_truths_tagged_text_and_gaps_mean_the_same_in_learning_and_deciding(empty):
    date = "<http://www.w3.org/2001/XMLSchema#date>"
    lines = [
        f'ex:e{n} ex:since "2020-01-{n % 28 + 1:02}"^^{date} ; ex:open {str(n % 2 == 0).lower()} ; '
        f'ex:kind "{"ab"[n % 3 == 0]}\\tx"@en ; ex:zone <urn:zone:{n % 5}> ; '
        f"ex:ok {str(n % 4 > 0).lower()} ." + f" ex:e{n} ex:share 0.{n} ." * (n % 7 > 0)
        for n in range(200)
    ]
    import_turtle(empty, "facts", "\n".join(lines))
    query = """SELECT * { ?case ex:since ?since ; ex:open ?open ; ex:kind ?kind ; ex:zone ?zone ;
        ex:ok ?ok OPTIONAL { ?case ex:share ?share } }"""
    variables = empty.learn("d", query=PREFIX + query, target="ok", **QUICKLY).knowledge.variables
    assert {name: type_of(variable) for name, variable in variables.items()} == {
        "since": "date",
        "share": "number",
    } | dict.fromkeys(("open", "kind", "zone"), "category")
    like = """SELECT DISTINCT (nk:similarity("d", ?case, nk:recall("d", ?case)) AS ?like) {
        ?case ex:share [] }"""
    assert select(empty, like) == [(1.0,)]
    gaps = 'SELECT * { ?x ex:since [] FILTER(nk:holds("d", ?x, "share IS MISSING")) }'
    assert len(select(empty, gaps)) == len(range(0, 200, 7))
    empty.assert_decisions("d", "ex:guess")
    assert select(empty, "SELECT DISTINCT (DATATYPE(?y) AS ?type) { ?x ex:guess ?y }") == [
        (term("xsd:boolean").value,)
    ]


LITERALS = st.one_of(
    st.integers(-(10**30), 10**30).map(Literal),
    st.floats().map(Literal),
    st.booleans().map(Literal),
    st.text('1.e"\t\n\\ -_', max_size=5).map(Literal),
    st.sampled_from(["1.50", "-.5", "1_0", "x"]).map(
        lambda text: Literal(text, datatype=term("xsd:decimal"))
    ),
)


@given(st.lists(st.none() | LITERALS, max_size=4))
def test_reading_a_column_as_text_gives_what_reading_each_term_does(values):
    store, link, x = Store(), NamedNode(f"{EX}x"), NumberVariable("x", 0, 1)
    for place, value in enumerate(values):
        node = NamedNode(f"{EX}{place}")
        store.add(Quad(node, term("rdf:type"), link))
        store.extend([Quad(node, link, value)] if value else [])
    query = f"SELECT * {{ ?case a {link} OPTIONAL {{ ?case {link} ?x }} }}"
    expected, faulty = {}, set()
    for row in store.query(query):
        try:
            expected[row["case"].value] = repr(read_value(x, row["x"] and value_of(row["x"])))
        except InputError:
            faulty.add(row["case"].value)
    knowledge = Knowledge("d", (x,), CategoryVariable("y", ()), source=GraphSource(query))
    entities = entities_of(knowledge, Found.of(store.query(query)))
    read = map(repr, entities.cases[:, 0].tolist())
    assert (dict(zip(entities.keys, read, strict=True)), set(entities.faults)) == (expected, faulty)


def test_names_are_readable_distinct_and_lasting():
    store = Store()
    labels = [Literal("Norge", language="no"), Literal("Norway", language="en")]
    store.extend(Quad(NamedNode("urn:x:Q20"), term("rdfs:label"), label) for label in labels)
    iris = ["urn:x:Q20", "urn:us:Georgia", "urn:x:georgia", "urn:x:NA", "http://x/New%20York/"]
    assert [*map(names_for(store, iris, {}).get, iris)] == ["Norway", *iris[1:4], "New York"]
    assert [*names_for(store, iris[1:3], {iris[1]: "Georgia"}).values()] == ["Georgia", iris[2]]


def test_subclasses_and_broader_concepts_are_hierarchies_too():
    store = Store()
    store.update(
        """INSERT DATA { :rye rdfs:subClassOf :bread . :bread rdfs:subClassOf :food ; a owl:Class .
        :pear skos:broader :fruit . :fruit skos:broader :food }""",
        prefixes={"": EX} | {name: term(f"{name}:").value for name in ("rdfs", "skos", "owl")},
    )
    found = classes_of(store, [EX + name for name in ("rye", "bread", "pear")])
    assert {name: {x.removeprefix(EX) for x in under} for name, under in found.items()} == {
        "bread": {"rye", "bread"},
        "fruit": {"pear"},
        "food": {"rye", "bread", "pear"},
    }
