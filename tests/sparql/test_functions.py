"""The nk: functions give what the Python API gives, however they are batched."""

import gc
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nkdna_kg import InputError, KnowledgeBase, QueryError
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.sparql import cases, functions
from nkdna_kg.sparql.shortcuts import text_as_iri
from tests.support import loan_rows

DOMAIN = "https://w3id.org/nkdna/domain/"
INPUTS = ("age", "months", "amount", "housing", "purpose")
ROWS = [{name: row[name] for name in INPUTS} for row in loan_rows(600)]
CASE = "nk:case(" + ", ".join(f'"{name}", ?{name}' for name in INPUTS) + ")"
ONE = 'nk:case("age", 41, "months", 12, "amount", 2000, "housing", "own")'


def recorded(domain):
    return f"?case nk:inDomain <{DOMAIN}{domain}> ; nk:rowNumber ?n ."


def written(rows):
    """The rows as VALUES, with empty text for what is missing."""
    cells = [
        [n, *("" if v is None else v for v in row.values())] for n, row in enumerate(rows, start=1)
    ]
    data = " ".join(f"({' '.join(map(json.dumps, row))})" for row in cells)
    return f"VALUES (?n ?{' ?'.join(INPUTS)}) {{ {data} }} BIND({CASE} AS ?case)"


def value(kb, expression):
    return kb.query(f"SELECT ({expression} AS ?x) {{}}")[0].x


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that is decided."""
    sizes, decide = [], Decider.decide
    monkeypatch.setattr(
        Decider, "decide", lambda self, rows, *a: sizes.append(len(rows)) or decide(self, rows, *a)
    )
    return sizes


@pytest.mark.parametrize("domain", ["loans", "rates"])
@pytest.mark.parametrize("kind", ["recorded", "written"])
@pytest.mark.parametrize("spelling", ['"{}"', "COALESCE(<" + DOMAIN + "{}>)"])
def test_decisions_agree_with_python(rich, domain, kind, spelling):
    source, d = recorded(domain) if kind == "recorded" else written(ROWS), spelling.format(domain)
    calls = ("decide", "decidedBy", "confidence", "predict", "matchingRule")
    selected = " ".join(f"(nk:{name}({d}, ?case) AS ?{name})" for name in calls)
    found = rich.query(f"SELECT {selected} {{ {source} }} ORDER BY ?n")
    full, network, rules = (
        rich[domain].decide_all(ROWS, using=using) for using in ("all", "network", "rules")
    )
    assert [tuple(row) for row in found] == [
        (a.value, a.source, a.confidence, b.value, c.rule and f"{DOMAIN}{domain}/rule/{c.rule}")
        for a, b, c in zip(full, network, rules, strict=True)
    ]
    assert domain == "rates" or {"expert", None} <= {row.decidedBy for row in found}


def test_scores_are_the_networks(learned):
    query = f"""SELECT (nk:score("loans", ?case) AS ?top)
        (nk:score("loans", ?case, "Good") AS ?good)
        (nk:score("loans", ?case, "bad") AS ?bad) {{ {recorded("loans")} }} ORDER BY ?n"""
    decisions = learned["loans"].decide_all(ROWS, using="network")
    for row, decision in zip(learned.query(query), decisions, strict=True):
        assert row.top == row[decision.value] == decision.confidence
        assert row.good + row.bad == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("settled", lambda r: r["housing"] == "own" and (r["age"] or 0) > 30),
        ("adults", lambda r: r["age"] is None or r["age"] < 21),
        ("monthly > 300", lambda r: r["amount"] / r["months"] > 300),
        ("purpose IS MISSING", lambda r: r["purpose"] is None),
        ("ELSE", lambda r: True),
    ],
)
def test_holds(rich, condition, expected):
    query = f'SELECT (nk:holds("loans", ?case, "{condition}") AS ?x) {{ {recorded("loans")} }}'
    assert [row.x for row in rich.query(query + "ORDER BY ?n")] == [*map(expected, ROWS)]


def test_explain_recall_and_similarity(rich):
    case = {"age": 41, "months": 12, "amount": 2000, "housing": "own"}
    assert value(rich, f'nk:explain("loans", {ONE})') == str(rich["loans"].explain(case))
    for rank, like in enumerate(rich["loans"].recall(case, 3), 1):
        iri = value(rich, f'nk:recall("loans", {ONE}, {rank})')
        assert iri == f"{DOMAIN}loans/experience/{like.id}"
        assert value(rich, f'nk:similarity("loans", {ONE}, <{iri}>)') == like.similarity
    assert value(rich, f'nk:recall("loans", <{iri}>)') not in (None, iri)
    assert value(rich, f'nk:recall("loans", {ONE}, 601)') is None


def test_states_and_steps(learned):
    query = """SELECT DISTINCT ?name (nk:decide("maze", ?state) AS ?a)
        (nk:decide("maze", ?step) AS ?b) { ?step nk:state ?state . ?state rdfs:label ?name }"""
    expected = [(str(block), *[learned["maze"].act(block)] * 2) for block in range(1, 8)]
    assert sorted(map(tuple, learned.query(query))) == expected
    assert value(learned, f'nk:decide("maze", <{DOMAIN}maze/state/8>)') is None
    assert value(learned, 'nk:decide("maze", nk:case("block", 7))') == "up"


def test_the_users_entities(rich):
    query = """SELECT (nk:decide("loans", ?x) AS ?a) (nk:score("loans", ?x) AS ?b)
        { ?x a <http://example.org/Applicant> }"""
    people = [
        {"age": 41, "months": 48, "amount": 7000.5, "housing": "rent"},
        {"age": 25, "months": 6, "housing": "own"},
        {"age": 60, "months": 12, "amount": 1500, "purpose": "furniture"},
    ]
    found = rich.query(query)
    assert sorted(row.a for row in found) == sorted(rich["loans"].decide(p).value for p in people)
    assert None not in [row.b for row in found]
    fresh = KnowledgeBase(rich.path)
    decided = value(fresh, 'nk:decide("loans", <http://example.org/first>)')
    assert decided == rich["loans"].decide(people[0]).value


def test_what_is_no_case_of_the_domain_is_unbound(rich):
    batch = f"{DOMAIN}loans/experience/{rich['loans'].knowledge.batches[0].id}"
    assert value(rich, f'nk:decide("loans", <{batch}/7>)')
    others = [f"{batch}/{end}" for end in ("007", "0", "601", "7/next")] + [f"{DOMAIN}maze/state/1"]
    assert [value(rich, f'nk:decide("loans", <{iri}>)') for iri in others] == [None] * 5
    assert not rich.query(f'ASK {{ {recorded("rates")} FILTER(nk:decide("loans", ?case)) }}')
    rich.query(f'SELECT (nk:decide("loans", ?case) AS ?x) {{ {recorded("loans")} }}')
    with pytest.raises(QueryError, match="is not a case"):
        value(rich, f'nk:decide("loans", "{batch}/7")')


MISTAKES = [
    (f'nk:decide("lons", {ONE})', "unknown domain 'lons'; did you mean 'loans'"),
    (f'nk:decid("loans", {ONE})', "unknown function 'nk:decid'; did you mean 'nk:decide'"),
    ('nk:decide("loans", nk:case("agee", 1))', "unknown variable 'agee'"),
    ('nk:decide("loans", nk:case("housing", "owm"))', "unknown category 'owm'"),
    ('nk:decide("loans", nk:case("age", "old"))', "old"),
    (f'nk:score("loans", {ONE}, "god")', "unknown category 'god'"),
    (f'nk:score("rates", {ONE}, "good")', "is a number"),
    (f'nk:holds("loans", {ONE}, "agee > 1")', "agee"),
    (f"nk:decide({ONE})", "takes 2 arguments"),
    (f'nk:holds("loans", {ONE})', "takes 3 arguments"),
]


@pytest.mark.parametrize(
    ("call", "message"), [*MISTAKES, (f"nk:decide(<{DOMAIN}lons>, ?x)", "unknown domain")]
)
def test_a_mistake_is_an_error_even_without_rows(rich, call, message):
    with pytest.raises(QueryError, match=f"line 2, column 6: .*{message}"):
        rich.query(f"SELECT * {{ ?x a nk:Nothing\nBIND({call} AS ?y) }}")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *MISTAKES,
        ('nk:decide("loans", nk:case("age"))', "in pairs"),
        ('nk:decide("loans", nk:case("age", 1, "age", 2))', "twice"),
        ('nk:decide("loans", "x"^^nk:case)', "not made by nk:case"),
        ('nk:decide("loans", <http://example.org/misspelt>)', "misspelt>: unknown variable"),
        ('nk:decide("loans", <http://example.org/unknown>)', "unknown category 'castle'"),
        ('nk:decide("loans", <http://example.org/twice>)', "more than one value of age"),
        (f'nk:recall("loans", {ONE}, 0)', "whole number from 1"),
    ],
)
def test_a_computed_mistake_is_an_error(rich, call, message):
    with pytest.raises(QueryError, match=message):
        value(rich, "COALESCE(" + call.replace('("', '(STR("', 1).replace('",', '"),', 1) + ", 1)")


def test_a_domain_without_a_network(empty):
    empty.record("loans", loan_rows(40), target="verdict", ignore=["rate"])
    assert value(empty, f'nk:decidedBy("loans", {ONE})') == "experience"
    with pytest.raises(QueryError, match="has no network"):
        value(empty, f'nk:predict("loans", {ONE})')


DECIDE = 'nk:decide("loans", ?case)'


@pytest.mark.parametrize(
    ("selected", "body", "ending"),
    [
        ("?n ?s", f'BIND(nk:score("loans", ?case, {DECIDE}) AS ?s)', "ORDER BY ?n"),
        ("?n", f'FILTER({DECIDE} = "bad")', "LIMIT 30"),
        ("?n", f"BIND({DECIDE} AS ?d) FILTER(!BOUND(?d) || ?n < 3)", "ORDER BY ?n"),
        ("?n ?t", f'OPTIONAL {{ VALUES ?t {{ "bad" }} FILTER({DECIDE} = ?t) }}', "ORDER BY ?n"),
        ("?d (COUNT(*) AS ?c)", "", f"GROUP BY ({DECIDE} AS ?d) ORDER BY ?d"),
        ("?n", "", 'ORDER BY DESC(nk:score("loans", ?case)) ?n LIMIT 5'),
        ("?n", f'FILTER NOT EXISTS {{ FILTER({DECIDE} = "good") }}', "ORDER BY ?n"),
        ("?x", 'BIND(COALESCE(nk:score("loans", ?case), nk:decide(STR(1), ?case)) AS ?x)', ""),
        ("?x", 'BIND(nk:holds("loans", ?case, CONCAT("age > ", STR(?n))) AS ?x)', ""),
        ("?x", 'BIND(nk:score("loans", nk:case("age", nk:decide("rates", ?case))) AS ?x)', ""),
        ("?x", 'BIND(nk:decide("loans", nk:recall("loans", ?case)) AS ?x)', ""),
    ],
)
def test_batching_changes_no_result(rich, monkeypatch, selected, body, ending):
    query = f"SELECT {selected} {{ {written(ROWS[:120])} {body} }} {ending}"
    batched = list(rich.query(query))
    monkeypatch.setattr(functions, "ONE_BY_ONE", 10**9)
    assert batched == list(KnowledgeBase(rich.path).query(query))
    assert any(cell is not None for row in batched for cell in row)


def test_an_error_behind_a_batched_answer_is_found(rich):
    call = f'IF({DECIDE} != "" && ?n > 90, nk:score("loans", ?case, STR(?n)), 0)'
    with pytest.raises(QueryError, match="unknown category"):
        rich.query(f"SELECT ({call} AS ?x) {{ {written(ROWS[:120])} }}")


def test_cases_are_decided_together_and_kept(learned, batches):
    kb = KnowledgeBase(learned.path)
    query = f'SELECT ({DECIDE} AS ?a) (nk:confidence("loans", ?case) AS ?b) {{ %s }}'
    kb.query(query % recorded("loans"))
    assert sorted(batches) == [1, 1, 600]
    batches.clear()
    kb.query(query % recorded("loans"))
    assert batches == []
    kb.query(query % written(ROWS))
    assert max(batches) == 600
    assert len(batches) < 3 * functions.ONE_BY_ONE


def test_blocks_and_small_caches_change_no_result(learned, monkeypatch):
    query = f"SELECT ?n ({DECIDE} AS ?a) {{ {recorded('loans')} }} ORDER BY ?n"
    expected = list(learned.query(query))
    monkeypatch.setattr(cases, "_ROWS_AT_ONCE", 77)
    monkeypatch.setattr(functions, "ANSWERS_KEPT", 100)
    kb = KnowledgeBase(learned.path)
    assert list(kb.query(query)) == list(kb.query(query)) == expected
    assert not kb.session.engine().memo.recorded


def test_answers_follow_commits(kb):
    query = f"SELECT DISTINCT ({DECIDE} AS ?a) {{ {recorded('loans')} }} ORDER BY ?a"
    before = kb.log()[0].number
    assert list(kb.query(query)) == [("bad",), ("good",)]
    KnowledgeBase(kb.path).add_rules("loans", "IF months > 0 THEN bad")
    assert list(kb.query(query)) == [("bad",)]
    assert list(kb.query(query, at=before)) == [("bad",), ("good",)]


@given(st.text(min_size=1))
def test_a_shortcut_carries_any_label(label):
    assert text_as_iri(label).value == label


def test_awkward_labels_come_back_as_plain_text(empty):
    labels = ['a "b" <c>', "é\\ 😀", "007", "x:y%"]
    empty.record("d", [{"n": n, "y": labels[n % 4]} for n in range(12)], target="y")
    empty.add_rules("d", "IF n < 1 THEN " + json.dumps(labels[0]))
    query = 'SELECT (nk:decide("d", ?c) AS ?a) (nk:decide(STR("d"), ?c) AS ?b) { ?c nk:split ?s }'
    terms = [row.terms() for row in empty.query(query)]
    assert all(shortcut == plain for shortcut, plain in terms)
    assert {term.value for term, _ in terms} == set(labels)


def test_dates(empty):
    rows = [{"day": f"2024-03-{day:02}", "y": "ab"[day % 2]} for day in range(1, 29)]
    empty.record("d", rows, target="y")
    empty.add_rules("d", "IF day > 2024-03-20 THEN a")
    query = f"""SELECT ?day {{ ?c <{DOMAIN}d/variable/day> ?day
        FILTER(nk:decidedBy("d", nk:case("day", ?day)) = "expert") }}"""
    assert len(empty.query(query)) == 8
    assert value(empty, 'nk:holds("d", nk:case("day", "2024-03-21"^^xsd:date), "day > 2024-03-20")')


def test_a_case_with_a_hundred_variables(empty):
    rows = [{f"x{i}": (n * 7 + i) % 11 for i in range(100)} | {"y": "ab"[n % 2]} for n in range(22)]
    empty.record("wide", rows, target="y")
    star = " ; ".join(f"<{DOMAIN}wide/variable/x{i}> ?x{i}" for i in range(20))
    pairs = ", ".join(f'"x{i}", ' + (f"?x{i}" if i < 20 else str(i % 11)) for i in range(100))
    query = f'SELECT (nk:similarity("wide", ?c, nk:case({pairs})) AS ?s) {{ ?c {star} }}'
    assert max(row.s for row in empty.query(query)) == 1


def test_threads(learned, monkeypatch):
    unraisable = []
    monkeypatch.setattr(sys, "unraisablehook", unraisable.append)
    kb = KnowledgeBase(learned.path)
    query = f"SELECT ?n ({DECIDE} AS ?a) {{ {recorded('loans')} }} ORDER BY ?n"
    work = [
        lambda: kb.query(query),
        lambda: kb.query(query.replace('"loans", ?case', '"loans", ?n')),
        lambda: kb.query_as(["image/png"], "SELECT * { ?d a nk:Domain }"),
    ]
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(job) for job in work * 4]
    assert all(list(future.result()) == list(learned.query(query)) for future in futures[::3])
    assert all(isinstance(f.exception(), InputError) for f in futures[1::3] + futures[2::3])
    del futures
    gc.collect()
    assert unraisable == []


def test_ctrl_c_is_never_an_unbound_value(learned, monkeypatch):
    kb, decide = KnowledgeBase(learned.path), Decider.decide
    query = f"SELECT ({DECIDE} AS ?a) {{ {recorded('loans')} }}"

    def interrupted(*arguments):
        monkeypatch.undo()
        os.kill(os.getpid(), signal.SIGINT)
        return decide(*arguments)

    monkeypatch.setattr(Decider, "decide", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        kb.query(query)
    signal.signal(signal.SIGINT, handler)
    assert None not in [row.a for row in kb.query(query)]
