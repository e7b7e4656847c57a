"""The functions give outcomes as the user's graph has them."""

import re
from dataclasses import replace

import pytest

from nkdna_kg import InputError
from nkdna_kg.examples.reasoning import PREFIX, import_turtle
from nkdna_kg.sparql.entity_query import check_source, entity_query
from tests.entities.suppliers import EX, QUICKLY, select


@pytest.mark.parametrize(
    "terms",
    [
        ("ex:No", "ex:Yes"),
        ("false", "true"),
        ("0", "1"),
        ('"n"', '"y"'),
        ('"nein"@de', '"2"^^ex:Grade'),
    ],
)
@pytest.mark.usefixtures("no_extraction")
def test_a_decision_is_the_term_that_is_recorded_and_asserted(empty, terms):
    facts = (f"ex:e{n} ex:size {n} ; ex:result {terms[n >= 30]} ." for n in range(60))
    import_turtle(empty, "facts", "\n".join(facts))
    query = PREFIX + "SELECT ?case ?size ?result { ?case ex:size ?size ; ex:result ?result }"
    domain = empty.learn("d", query=query, target="result", **QUICKLY)
    low, high = (re.sub(r"^ex:|[@^].*", "", term) for term in terms)
    empty.add_rules("d", f"IF size < 30 THEN {low}\nIF size >= 30 THEN {high}")
    empty.assert_decisions("d", "ex:forecast")
    for test in (
        'sameTerm(nk:decide("d", ?e), ?recorded) && sameTerm(?recorded, ?asserted)',
        'sameTerm(nk:decide(STR("d"), ?e), ?recorded)',
        f'nk:predict("d", ?e) IN ({", ".join(terms)})',
        'nk:score("d", ?e, nk:predict("d", ?e)) = nk:score("d", ?e)',
        'nk:labelOf("d", ?recorded) = ?answer',
    ):
        pattern = "?e ex:result ?recorded ; ex:forecast ?asserted ; ^nk:forCase/nk:answer ?answer"
        assert len(select(empty, f"SELECT ?e {{ {pattern} FILTER({test}) }}")) == 60, test
    said = domain.decide_all([{"size": n} for n in range(60)], using="network")
    labels = domain.knowledge.outcome.categories
    expected = [domain.decide({"size": n}).value for n in range(60)]
    differing = empty.query("disagreements", domain="d")
    assert len(differing) == sum(d.value != value for d, value in zip(said, expected, strict=True))
    assert all(row.networkSays in labels for row in differing)
    answers = [
        str(o) for _, p, o in empty.query("decisions") if str(p).rstrip(">").endswith("#answer")
    ]
    assert {answer.strip('"') for answer in answers} == set(labels)


@pytest.mark.parametrize(
    ("pattern", "links"),
    [
        ("?case ex:days ?d BIND(IF(?d > 3, ex:Late, ex:Early) AS ?t)", "days"),
        ("?case ex:a ?a ; ex:b ?b BIND(?a + 1 AS ?c) BIND(xsd:integer(?c) AS ?t)", "a"),
        ("?case ex:a ?a BIND(EXISTS { ?case ex:late true } AS ?t)", "late"),
        ("{ SELECT ?case (MAX(?d) AS ?t) { ?case ex:days ?d } GROUP BY ?case }", "days"),
        ("ex:shop ex:has ?case . ?case ex:a|ex:b/ex:c|(ex:d|ex:e)+ ?t", "a c d e"),
    ],
)
def test_a_target_is_traced_to_the_properties_that_it_comes_from(pattern, links):
    query = entity_query("d", f"{PREFIX} SELECT ?case ?t {{ {pattern} }}")
    assert query.links["t"] == {EX + name for name in links.split()}


def test_a_stored_source_is_checked(demonstrated):
    knowledge = demonstrated[0]["supply"].knowledge
    computed = knowledge.source.query.replace("ex:delivery ?delivery", "ex:delivery ?raw")
    computed = computed.rstrip().removesuffix("}") + "BIND(COALESCE(?raw) AS ?delivery) }"
    for changes, cause in (
        ({"query": computed, "asserts": EX + "delivery"}, "mix with the recorded outcomes"),
        ({"outcomes": ('"open',)}, "not valid Turtle"),
    ):
        with pytest.raises(InputError, match=cause):
            check_source(replace(knowledge, source=replace(knowledge.source, **changes)))
