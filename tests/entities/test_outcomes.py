"""The functions give outcomes as the user's graph has them."""

import pytest

from nkdna_kg.examples.reasoning import PREFIX, import_turtle
from tests.entities.suppliers import QUICKLY, select


@pytest.mark.parametrize(
    "terms", [("ex:No", "ex:Yes"), ("false", "true"), ("0", "1"), ('"n"', '"y"')]
)
def test_a_decision_is_the_term_that_is_recorded_and_asserted(empty, terms):
    facts = (f"ex:e{n} ex:size {n} ; ex:result {terms[n >= 30]} ." for n in range(60))
    import_turtle(empty, "facts", "\n".join(facts))
    query = PREFIX + "SELECT ?case ?size ?result { ?case ex:size ?size ; ex:result ?result }"
    domain = empty.learn("d", query=query, target="result", **QUICKLY)
    low, high = (term.removeprefix("ex:") for term in terms)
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
