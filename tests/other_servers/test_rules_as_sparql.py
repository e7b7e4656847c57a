"""The exported query gives the evaluator's answers: in pyoxigraph, and on both real servers."""

import math
import random
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from pyoxigraph import NamedNode, RdfFormat, Store

from nkdna_kg.exchange.sparql_rules.writing import query_text
from nkdna_kg.model.conditions import AllOf, Comparison
from nkdna_kg.model.dates import Date
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Batch, Experience
from nkdna_kg.model.graph_source import GraphSource, NamedValues
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Rule
from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable
from nkdna_kg.rdf.experience import BatchColumns
from nkdna_kg.sparql.values import python_value
from tests.other_servers.peers import EX, PREFIXES
from tests.small_domains import SMALL, decider_of, every_case, matrix, small_domains, stating

COLUMNS = ("case", "decision", "source", "rule")
ALL = every_case(SMALL, gaps=("x", "y", "colour"))
ANSWER = CategoryVariable("answer", ("yes", "no", "maybe"))


def as_experience(knowledge, cases):
    inputs = matrix(knowledge.inputs, cases)
    rows = Experience(inputs, np.zeros(len(cases)), np.zeros(len(cases), np.uint8))
    columns = BatchColumns(knowledge, Batch("b", len(cases), ""), lambda: rows)
    return "".join(column.lines(column.predicate, column.of_class) for column in columns)


def expected(knowledge, cases):
    decisions = decider_of(knowledge).decide(matrix(knowledge.inputs, cases), "rules")
    return {n: (d.value, d.source, d.rule) for n, d in enumerate(decisions, 1) if d.rule}


def by_number(rows):
    answers = {int(case.rpartition("/")[2]): tuple(rest) for case, *rest in rows}
    assert len(answers) == len(rows)
    return answers


def answers(peer, knowledge):
    """The text goes as it is, as a user would send it."""
    solutions = peer.endpoint.select(query_text(knowledge))
    return by_number([[each[name]["value"] for name in COLUMNS] for each in solutions])


def agrees(peer, knowledge, cases):
    peer.update(f"DROP SILENT GRAPH <{EX}data>")
    peer.insert(as_experience(knowledge, cases))
    wanted = expected(knowledge, cases)
    assert answers(peer, knowledge) == wanted
    return {rule for *_, rule in wanted.values()}


@pytest.fixture(scope="module")
def store():
    store = Store()
    store.load(as_experience(SMALL, ALL), RdfFormat.N_TRIPLES, to_graph=NamedNode(EX))
    return store


@given(small_domains().filter(lambda knowledge: knowledge.rules))
def test_any_rules_give_the_evaluators_answers(store, knowledge):
    rows = [[python_value(row[c]) for c in COLUMNS] for row in store.query(query_text(knowledge))]
    assert by_number(rows) == expected(knowledge, ALL)


def test_any_rules_give_those_answers_on_a_real_server(peer):
    peer.insert(as_experience(SMALL, ALL))

    @settings(max_examples=15, phases=[Phase.generate])
    @given(small_domains().filter(lambda knowledge: knowledge.rules))
    def check(knowledge):
        assert answers(peer, knowledge) == expected(knowledge, ALL)

    check()


@pytest.mark.parametrize(
    "formula",
    ["x / y", "min(x, y) + max(y, 1)", "x ^ 3 + y ^ -2", "sqrt(x * y)", "log(x + y)", "exp(y) * x",
     "sqrt([y > -1]) * x / 2", "y ^ x", "x ^ (y / 3)", "2 * [colour = red] - 0.5 * x + abs(y)"],
)  # fmt: skip
def test_each_operation(peer, formula):
    steps = (-8, -1, 0, 0.3, 1, 2, 4, 9)
    lines = [f"E{n}: IF f <= {step} THEN yes" for n, step in enumerate(steps)]
    text = "\n".join([f"FUNCTION f = {formula}", *lines, "gap: IF f IS MISSING THEN no"])
    assert len(agrees(peer, stating(SMALL, text), ALL)) > 3


@pytest.mark.parametrize(
    ("call", "exact"), [("log", math.log), ("sqrt", math.sqrt), ("exp", math.exp)]
)
def test_series_are_right_to_14_digits(peer, call, exact):
    wide = [1e-300, 3e-17, 0.07, 0.999999, 1.5, 1234.5, 7e19, 1e300]
    values = [-700.0, -20.5, -1e-9, 0.3, 1.0, 88.8, 709.0] if call == "exp" else wide
    text = f"FUNCTION f = abs({call}(x) / y - 1)\nnear: IF f < 1e-14 THEN yes"
    cases = [{"x": x, "y": exact(x), "colour": None} for x in values]
    peer.insert(as_experience(SMALL, cases))
    assert len(answers(peer, stating(SMALL, text))) == len(cases)


def test_neighbouring_numbers_are_told_apart(peer):
    edges = [-1e-20, 0.0, 0.1 + 0.2, 1 / 3, 1.9999999999999998, 4.0, 123456.78901234567, 1e22 / 3]
    rules = [
        Rule(f"E{n}{word}", Comparison("x", op, edge), "yes")
        for n, edge in enumerate(edges)
        for word, op in (("below", "<"), ("at", "="))
    ]
    near = [math.nextafter(e, side) if e else side / 1e300 for e in edges for side in (-1e99, 1e99)]
    cases = [{"x": x, "y": None, "colour": None} for x in edges + near]
    assert len(agrees(peer, replace(SMALL, expert_rules=tuple(rules)), cases)) == len(rules)


def test_constraints_concepts_and_objectives(peer):
    text = """
        MAXIMIZE gain = x * [answer = yes] + y * [answer = no] + 1 * [answer = maybe]
        MINIMIZE spare = x * [answer = no] * [colour = red]
        CONCEPT c = AT LEAST 2 OF (x > 2, y IN {-2, 2}, colour != blue)
        CONSTRAINT C1: NEVER yes WHEN NOT c AND x < 3
        E1: IF c AND y = 2 THEN maybe
        R1: IF x >= 1 THEN yes
        ELSE no"""
    assert agrees(peer, stating(SMALL, text), ALL) == {"gain", "spare", "E1", "R1", "ELSE"}


def test_odd_names_and_labels(peer):
    labels = (
        'a "b"',
        "c\\u0041\\",
        "Éé 😀 中",
        "x|y",
        "^`",
        "?none",
        "} #\n'",
        "Own",
        "own",
        "1.0",
    )
    names = ("größe (cm)", "case", "?x } #", "年龄")
    inputs = (
        *(NumberVariable(name, 0, 9) for name in names[:3]),
        CategoryVariable(names[3], labels),
    )
    tests = [Comparison(names[3], "=", label) for label in labels]
    tests += [Comparison(names[3], "in", labels[2:5]), Comparison(names[3], "not in", labels[1:3])]
    rules = [
        Rule(f"é{n}", AllOf((test, Comparison(names[n % 3], "=", float(n)))), labels[n % 10])
        for n, test in enumerate(tests)
    ]
    knowledge = Knowledge(
        "ödd", inputs, CategoryVariable("rule", labels), expert_rules=tuple(rules)
    )
    cases = [
        dict.fromkeys(names[:3], n) | {names[3]: x} for n in range(12) for x in (*labels, None)
    ]
    assert len(agrees(peer, knowledge, cases)) == len(rules)


def test_a_list_at_the_limit_of_1024_conditions(peer):
    chance, labels = random.Random(0), tuple(f"label {n}" for n in range(3000))
    inputs = (*(NumberVariable(f"v{n}", 0, 1) for n in range(20)), CategoryVariable("c", labels))

    def test():
        return Comparison(f"v{chance.randrange(20)}", ">", chance.uniform(0.5, 1))

    rules = [Rule(f"E{n}", AllOf((test(), test(), test(), test())), "yes") for n in range(256)]
    rules.insert(3, Rule("many", Comparison("c", "in", labels[:1000]), "no"))
    knowledge = Knowledge("long", inputs, ANSWER, expert_rules=tuple(rules))
    cases = [
        {v.name: chance.random() for v in inputs} | {"c": chance.choice(labels)} for _ in range(100)
    ]
    assert len(agrees(peer, knowledge, cases)) > 30


DATES = Knowledge("dates", (DateVariable("opened", 0, 1), DateVariable("closed", 0, 1)), ANSWER)
DATE_RULES = """
    FUNCTION days = closed - opened
    leap: IF opened = 2024-02-29 THEN maybe
    instant: IF opened = 2021-03-04T05:06:07.120 THEN maybe
    year: IF days = 365 THEN yes
    old: IF opened < 1970-01-01 THEN no
    open: IF closed IS MISSING THEN no
    long: IF days > 365 THEN yes"""


def test_dates(peer):
    chance = random.Random(1)
    starts = [datetime(1890, 1, 1) + timedelta(chance.uniform(0, 80_000)) for _ in range(40)]
    starts += [datetime(year, 2, 1) for year in (1900, 2000, 2023, 2024, 2100)]
    starts += [datetime(2024, 2, 29), datetime(2021, 3, 4, 5, 6, 7, 120_000)]
    cases = [
        {"opened": Date.of(start), "closed": days and Date.of(start + timedelta(days))}
        for start in starts
        for days in (None, 365, 366)
    ]
    assert len(agrees(peer, stating(DATES, DATE_RULES), cases)) == 6


def test_entities_in_the_datatypes_that_people_use(peer):
    query = f"""{PREFIXES} SELECT * FROM :data WHERE {{ ?case a :Thing OPTIONAL {{ ?case :x ?x }}
        OPTIONAL {{ ?case :kind ?rule }} OPTIONAL {{ ?case :on ?on }} }} # a comment"""
    kinds = CategoryVariable("rule", ("Köln", "own", "true", "7", "Écu"))
    named = (
        NamedValues("rule", (f"{EX}Köln",), ("Köln",)),
        NamedValues("answer", (f"{EX}Y",), ("yes",)),
    )
    inputs = NumberVariable("x", 0, 9), kinds, DateVariable("on", 0, 1)
    text = """
        tenth: IF x = 0.1 THEN yes
        five: IF x = 5 THEN no
        city: IF rule IN {"Köln", "Écu"} THEN no
        kind: IF rule IN {own, true, 7} THEN no
        day: IF on = 2021-03-04 THEN no
        late: IF on = 2021-03-04T22:30:00.500 THEN no
        ELSE maybe"""
    knowledge = stating(Knowledge("things", inputs, ANSWER, source=GraphSource(query, named)), text)
    facts = {
        "tenth": [":x 0.1", ":x 0.1e0", ':x "0.1"^^xsd:float', ':x "0.1"'],
        "five": [":x 5", ':x "5"^^xsd:int', ":x 5.0"],
        "city": [":kind :Köln", ':kind "Köln"@de', ':kind "Écu"'],
        "kind": [':kind "Own"', ":kind true", ":kind 7", ':kind "own"^^xsd:string'],
        "day": [':on "2021-03-04"^^xsd:date', ':on "2021-03-04+02:00"^^xsd:date',
                ':on "2021-03-04"', ':on "2021-03-04T02:00:00+02:00"^^xsd:dateTime'],
        "late": [':on "2021-03-04T22:30:00.5Z"^^xsd:dateTime',
                 ':on "2021-03-04T17:00:00.500-05:30"^^xsd:dateTime'],
        "ELSE": [":other 1", ':x "n/a"', ':kind "NULL"', ":x 0.11"],
        None: [":x 5, 6", ':x "five"', ":x :iri", ":x true", ":kind :New",
               ':kind "new"', ':on "soon"'],
    }  # fmt: skip
    cases = dict(enumerate(((rule, fact) for rule in facts for fact in facts[rule]), 1))
    peer.insert("".join(f":{n} a :Thing ; {fact} . " for n, (_, fact) in cases.items()))
    found = answers(peer, knowledge)
    assert {cases[n][1]: row[2] for n, row in found.items()} == {
        f: r for r, f in cases.values() if r
    }
    assert found[1][0] == f"{EX}Y"


def test_a_domain_without_rules_is_refused():
    with pytest.raises(InputError, match="small has no rules to write as SPARQL"):
        query_text(SMALL)
