"""Decisions as triples, and reasoning on them."""

from dataclasses import replace

import pytest
from rdflib import URIRef

from nkdna_kg.examples import reasoning
from nkdna_kg.examples.reasoning import CASES, EXPERT_RULE, PREFIX, QUERY, facts, import_turtle
from nkdna_kg.model.errors import InputError, QueryError
from nkdna_kg.rdf.validation import validate
from nkdna_kg.sparql.entity_query import check_source
from nkdna_kg.store.changes import SetDomain
from tests.entities.suppliers import EX, QUICKLY, select

ANSWER = [("kettle", "coilWorks", "expert"), ("kettle", "wireWorks", "network")]
SWRL = """PREFIX swrl: <http://www.w3.org/2003/11/swrl#>
ex:x a swrl:Variable . ex:n a swrl:Variable . ex:backlog a owl:DatatypeProperty .
[] a swrl:Imp ;
  swrl:body (
    [ a swrl:ClassAtom ; swrl:classPredicate ex:Delayed ; swrl:argument1 ex:x ]
    [ a swrl:DatavaluedPropertyAtom ; swrl:propertyPredicate ex:backlog ;
      swrl:argument1 ex:x ; swrl:argument2 ex:n ]
    [ a swrl:BuiltinAtom ; swrl:builtin <http://www.w3.org/2003/11/swrlb#lessThan> ;
      swrl:arguments ( ex:n 4 ) ] ) ;
  swrl:head ( [ a swrl:ClassAtom ; swrl:classPredicate ex:Idle ; swrl:argument1 ex:x ] ) .
"""


def with_flag(pattern):
    """The demo's query with a further variable, which says whether the pattern matches."""
    return CASES.replace("SELECT ?case", f"SELECT ?case (EXISTS {{ {pattern} }} AS ?flag)")


def test_the_demo_gives_its_answer(demonstrated):
    kb, printed = demonstrated
    assert select(kb, QUERY) == ANSWER
    assert reasoning.made(kb["supply"])
    assert "kettle is at risk: wireWorks will be late, decided by network" in printed


def test_the_answer_needs_the_axiom(supply):
    import_turtle(supply, "demo-risks", "ex:AtRisk a owl:Class .")
    assert select(supply, QUERY) == []


def test_the_answer_needs_the_expert_rule(supply):
    rules = str(supply["supply"].rules).splitlines()
    supply.add_rules("supply", "\n".join(x for x in rules if not x.startswith(EXPERT_RULE)))
    assert select(supply, QUERY) == []


def test_the_answer_needs_the_network(supply):
    change = SetDomain(replace(supply["supply"].knowledge, network=None))
    supply._repository.commit(supply._repository.current(), "drop the network", [change])
    assert select(supply, QUERY) == []


def test_decisions_are_withdrawn_with_the_facts_or_on_request_and_never_stored(supply):
    version = supply.log()[0].number
    import_turtle(supply, "demo-suppliers", facts(10).replace("distance 2950", "distance 200"))
    assert select(supply, "SELECT ?x { ex:wireWorks ex:forecast ?x }") == [("OnTime",)]
    assert select(supply, QUERY) == []
    assert len(supply.query(QUERY, at=version)) == 2
    supply.assert_decisions("supply", None)
    assert not supply.query(PREFIX + "ASK { { ?x ex:forecast ?y } UNION { ?x a nk:Decision } }")


def test_each_decision_has_its_provenance_and_fits_the_shapes(supply):
    rows = select(
        supply,
        """SELECT ?case ?answer ?kind { VALUES ?case { ex:coilWorks ex:wireWorks }
          VALUES ?kind { nk:ExpertRule nk:Network }
          ?d a nk:Decision, prov:Entity ; nk:forCase ?case ; nk:answer ?answer ;
            nk:confidence [] ; nk:inDomain/rdfs:label "supply" ; prov:wasDerivedFrom/a ?kind }""",
    )
    assert [(*row[:2], row[2].partition("#")[2]) for row in rows] == [
        ("coilWorks", "Late", "ExpertRule"),
        ("wireWorks", "Late", "Network"),
    ]
    graph = "<https://w3id.org/nkdna/domain/supply/decisions>"
    triples = supply.query(f"CONSTRUCT {{ ?s ?p ?o }} {{ GRAPH {graph} {{ ?s ?p ?o }} }}")
    assert len(triples) > 903 * 7
    validate(triples._solutions).raise_if_broken()
    late = [URIRef(EX + name) for name in ("coilWorks", "forecast", "Late")]
    assert tuple(late) in supply.graph(with_experience=False)


def test_swrl_rules_fire_on_decisions(supply):
    import_turtle(supply, "rule", SWRL)
    idle = select(supply, "SELECT ?x { ?x a ex:Idle }")
    assert ("coilWorks",) in idle
    assert idle == select(
        supply, "SELECT ?x { ?x ex:forecast ex:Late ; ex:backlog ?n FILTER(?n<4) }"
    )


def test_a_check_finds_a_decision_that_contradicts_the_axioms(supply):
    axioms = "ex:Punctual owl:disjointWith ex:Delayed . ex:coilWorks a ex:Punctual ."
    import_turtle(supply, "more", axioms)
    assert any("coilWorks" in str(finding) for finding in supply.check().findings)


@pytest.mark.usefixtures("no_extraction")
def test_a_query_never_sees_its_own_decisions(supply):
    query = with_flag("?case a ex:Delayed")
    knowledge = supply.learn("supply", query=query, keep=["flag"], **QUICKLY).knowledge
    assert knowledge.variables["flag"].categories == ("false",)
    assert supply.query(PREFIX + "ASK { ex:coilWorks a ex:Delayed }")
    assert not supply.query(
        PREFIX + 'ASK { ?x ex:region [] FILTER(!nk:holds("supply", ?x, "flag = false")) }'
    )


@pytest.mark.usefixtures("no_extraction")
def test_a_domain_builds_on_another_through_axioms_but_a_cycle_is_refused(supply):
    # Its name sorts first, so the order has to be found.
    supply.learn("audit", query=with_flag("?case a ex:Delayed"), target="delivery", **QUICKLY)
    supply.add_rules("audit", "IF flag = true THEN OnTime\nIF flag = false THEN Late")
    supply.assert_decisions("audit", f"{EX}opposite")
    pairs = select(supply, "SELECT DISTINCT ?a ?b { ?x ex:forecast ?a ; ex:opposite ?b }")
    assert pairs == [("Late", "OnTime"), ("OnTime", "Late")]
    commits = len(supply.log())
    with pytest.raises(QueryError, match="use each other's decisions"):
        supply.learn(
            "supply", query=with_flag("?case ex:opposite ex:Late"), keep=["flag"], **QUICKLY
        )
    assert len(supply.log()) == commits


@pytest.mark.usefixtures("no_extraction")
def test_an_axiom_that_would_close_a_cycle_is_refused(supply):
    import_turtle(supply, "marks", "ex:supplier1 a ex:Marked .")
    for name, pattern in (("audit", "?case a ex:Delayed"), ("supply", "?case a ex:Marked")):
        supply.learn(name, query=with_flag(pattern), target="delivery", keep=["flag"], **QUICKLY)
    supply.assert_decisions("audit", "ex:audited")
    with pytest.raises(QueryError, match="use each other's decisions"):
        import_turtle(supply, "more", "ex:audited rdfs:domain ex:Marked .")
    assert not supply.query(PREFIX + "ASK { ex:supplier2 a ex:Marked }")


@pytest.mark.usefixtures("no_extraction")
def test_a_domain_sees_what_another_implies_even_if_its_own_decisions_imply_it_too(supply):
    axioms = "ex:forecast rdfs:domain ex:Seen . ex:audited rdfs:domain ex:Seen ."
    import_turtle(supply, "more", axioms)
    query = with_flag("?case a ex:Seen")
    supply.learn("audit", query=query, target="delivery", keep=["flag"], **QUICKLY)
    supply.assert_decisions("audit", "ex:audited")
    assert len(select(supply, "SELECT ?x { ?x ex:audited [] }")) == 903


@pytest.mark.usefixtures("no_extraction")
def test_a_domain_builds_on_another_through_functions_but_a_cycle_is_refused(supply):
    def calling(domain):
        return CASES.replace(
            "SELECT ?case", f'SELECT ?case (nk:decide("{domain}", ?case) AS ?first)'
        )

    supply.learn("second", query=calling("supply"), target="delivery", **QUICKLY)
    holds = "SELECT ?case {{ ?case ex:region [] FILTER({}) }}".format
    late = select(supply, holds('nk:decide("supply", ?case) = ex:Late'))
    assert select(supply, holds('nk:holds("second", ?case, "first = Late")')) == late
    with pytest.raises(QueryError, match="use each other's decisions"):
        supply.learn("supply", query=calling("second"))
    # Nor can going back to an earlier query close one.
    earlier = supply.log()[0].number
    supply.learn("second", query=CASES)
    supply.learn("supply", query=calling("second"), **QUICKLY)
    with pytest.raises(QueryError, match="use each other's decisions"):
        supply.revert("second", earlier)
    assert supply.revert(to=earlier)


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("other:forecast", "no property"),
        ("<a b>", "not an absolute"),
        ("nk:answer", "your own"),
        ("ex:delivery", "mix with the recorded outcomes"),
        ("ex:backlog", r"reads \?backlog from .* mix with the facts"),
    ],
)
def test_a_property_must_be_the_users(supply, link, cause):
    with pytest.raises(InputError, match=cause):
        supply.assert_decisions("supply", link)


def test_a_property_that_the_query_only_passes_or_tests_is_refused_too(supply):
    knowledge = supply["supply"].knowledge
    opened, _, rest = knowledge.source.query.rpartition("}")
    query = f"{opened} FILTER NOT EXISTS {{ ?case ex:site/ex:closed true }} }}{rest}"

    def asserting(link):
        return replace(knowledge, source=replace(knowledge.source, query=query, asserts=link))

    with pytest.raises(InputError, match=r"reads <.*site>, .* mix with the facts"):
        check_source(asserting(EX + "site"))
    check_source(asserting(EX + "forecast"))
