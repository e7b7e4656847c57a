import pytest


@pytest.mark.parametrize(
    ("query", "columns"),
    [
        ("SELECT * {?s ?p ?o} LIMIT 1", "s p o"),
        ("PREFIX e: <a:*> # ?a *\nselect distinct*{ $z e:p [ e:q ?a ] }", "z a"),
        ("SELECT * { FILTER NOT EXISTS { ?x ?y 1 } BIND(2 * 3 AS ?n) VALUES ?b { 1 } }", "n b"),
        ("SELECT * { ?z a ?c { SELECT ?b { ?b a ?hidden } LIMIT 1 } } LIMIT 1", "z c b"),
        ('SELECT * { BIND(nk:case("age", 1) AS ?z) BIND(1 AS ?a) }', "z a"),
        ("SELECT ?o (COUNT(*) AS ?n) { ?s a ?o } GROUP BY ?o", "o n"),
        ("SELECT * {}", ""),
    ],
)
def test_a_star_gives_columns_in_the_order_of_first_mention(learned, query, columns):
    assert learned.query(query).columns == columns.split()


def test_values_follow_their_columns_when_a_plan_is_used_again(learned):
    for number in (1, 2345):
        query = f'SELECT * {{ BIND({number} AS ?z) BIND("x" AS ?a) }}'
        assert list(learned.query(query)) == [(number, "x")]
