"""Generated rule sets: OWL 2 DL, the same after a save, and classified by HermiT as we do."""

from collections import defaultdict
from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from pyoxigraph import Literal

from nkdna_kg import KnowledgeBase
from nkdna_kg.exchange.ontologies import read_triples
from nkdna_kg.model.conditions import AllOf, AnyOf, AtLeast, Comparison, ConceptUse, Not
from nkdna_kg.model.dates import read_date
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Rule
from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable
from nkdna_kg.rdf.literals import VALUE
from nkdna_kg.rdf.vocabulary import DOMAINS, name_of, part_iri
from nkdna_kg.store.repository import Repository
from tests import oracle
from tests.handmade import store
from tests.protege.editor import SYNTAXES, classified
from tests.small_domains import CONDITIONS, SMALL, every_case, small_domains, stating

AWKWARD = stating(
    Knowledge(
        "awkward",
        (
            DateVariable("opened on", *(read_date("", d) for d in ("2020-01-01", "2024-12-31"))),
            NumberVariable("größe (m²)", -1e-7, 3e-7),
            CategoryVariable("a/b#c", ('say "hi"', "<50K & more", "back\\slash", "1")),
            NumberVariable("n", 0.0, 9.0, whole=True),
        ),
        NumberVariable("price", 0.0, 100.0),
    ),
    r"""
    FUNCTION score = n / 3 + 2 * ["opened on" > 2022-06-01]
    CONCEPT many = AT LEAST 4 OF (n > 1, n > 3, n < 8, score > 2, n != 5, "a/b#c" = 1, n > 6)
    "rule 1.": IF "opened on" >= 2023-03-01T12:30:00 AND "größe (m²)" < 1.25e-8 THEN 12.5
    E2: IF "a/b#c" IN {"say \"hi\"", "<50K & more"} AND NOT many THEN -3 CONFIDENCE 0.75
    R1: IF "a/b#c" = "back\\slash" OR "opened on" < 2021-01-01 THEN 1e20
    R2: IF many AND "opened on" != 2022-02-02 THEN 0.1
    ELSE 50
    """,
)


def drawn(strategy, count):
    found = []

    @settings(max_examples=4 * count, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found[-count:]


def stored(kb, name):
    return Repository(kb.path).current().knowledge(name)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    kb = KnowledgeBase(folder / "knowledge")
    generated = [replace(k, name=f"d{n}") for n, k in enumerate(drawn(small_domains(), 10))]
    for knowledge in (AWKWARD, *generated):
        store(kb, knowledge)
        kb.export(knowledge.name, folder / f"{knowledge.name}.owl")
    return kb, {name: folder / f"{name}.owl" for name in kb}


def test_every_file_is_owl_2_dl_and_the_same_after_a_save(exported, editor, tmp_path):
    kb, paths = exported
    for number, (name, path) in enumerate(paths.items()):
        kb.export(name, tmp_path / "swrl.owl", swrl=True)
        for turn, source in enumerate((path, tmp_path / "swrl.owl")):
            editor.assert_dl(source)
            for syntax in SYNTAXES if name == "awkward" else [SYNTAXES[(number + turn) % 5]]:
                editor("save", tmp_path / "saved.owl", syntax)
                assert kb.import_file(tmp_path / "saved.owl").commit is None, (name, syntax)


def test_hermit_classifies_the_examples_as_the_rules_do(exported, editor):
    kb, paths = exported
    members, held, gaps = classified(paths.values()), [], 0
    for name, path in paths.items():
        knowledge, cases = stored(kb, name), defaultdict(dict)
        for subject, predicate, value in read_triples(path):
            if predicate.value.startswith(DOMAINS) and isinstance(value, Literal):
                cases[subject.value][name_of(predicate.value.removesuffix("/value"))] = VALUE.read(
                    value
                )
        lines = [("rule", r.id, r) for r in knowledge.rules if r.id != "ELSE"]
        lines += [("concept", c.name, c) for c in knowledge.concepts]
        lines += [("constraint", c.name, c) for c in knowledge.constraints]
        for example, values in cases.items():
            case = {variable: values.get(variable) for variable in knowledge.variables}
            gaps += None in case.values()
            for folder, key, line in lines:
                held.append(oracle.truth(knowledge, line.condition, case))
                inferred = (example, part_iri(name, folder, key).value) in members
                assert inferred == held[-1], (name, key, case)
    assert held.count(True) > 30 and held.count(False) > 30 and gaps > 5


def typed(condition):
    """In Manchester syntax, with integers and decimals as a person would type them."""

    def literal(value):
        return f'"{value}"' if isinstance(value, str) else f"{value:g}"

    match condition:
        case Comparison(name, "missing" | "present" as op):
            return f"({name} {'max 0' if op == 'missing' else 'min 1'})"
        case Comparison(name, "=" | "in" | "!=" | "not in" as op):
            listed = "{" + ", ".join(map(literal, condition.values)) + "}"
            return f"({name} some {'' if op in ('=', 'in') else 'not '}{listed})"
        case Comparison(name, op, value):
            return f"({name} some xsd:decimal[{op} {literal(value)}])"
        case ConceptUse(name):
            return name
        case Not(part):
            return f"(not {typed(part)})"
        case AtLeast(1, parts) | AnyOf(parts):
            return f"({' or '.join(map(typed, parts))})"
        case AtLeast(2, parts):
            pairs = [AllOf((a, b)) for at, a in enumerate(parts) for b in parts[:at]]
            return typed(AnyOf(tuple(pairs)))
    return f"({' and '.join(map(typed, condition.parts))})"


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_generated_edits_mean_what_was_typed(empty, editor, tmp_path, syntax):
    text = "FUNCTION f = x / y\nCONCEPT c = x > 2\nE1: IF x = 1 THEN no"
    store(empty, stating(SMALL, text))
    empty.export("small", path := tmp_path / "small.owl")
    editor("open", path)
    conditions = drawn(CONDITIONS, 40)[SYNTAXES.index(syntax) :: len(SYNTAXES)]
    rules = [Rule(f"N{number}", each, "yes") for number, each in enumerate(conditions)]
    for place, rule in enumerate(rules):
        editor.new_rule(rule.id, f"Case and {typed(rule.condition)}", "yes", -place)
    editor("save", path, syntax)
    empty.import_file(path)
    knowledge = stored(empty, "small")
    assert [rule.id for rule in knowledge.rules] == [*(r.id for r in reversed(rules)), "E1"]
    for meant, read in zip(reversed(rules), knowledge.rules, strict=False):
        for case in every_case(knowledge, gaps=knowledge.variables):
            truths = (oracle.truth(knowledge, rule.condition, case) for rule in (meant, read))
            assert len(set(truths)) == 1, (meant, read, case)


@pytest.mark.parametrize("name", ["loans", "rates", "maze"])
def test_a_learned_domain_goes_round_without_weights_or_rows(kb, editor, tmp_path, name):
    kb.export(name, path := tmp_path / "review.owl")
    text = path.read_text("utf-8")
    assert "base64" not in text and "/experience/" not in text and "imports" not in text
    editor.assert_dl(path)
    editor("save", path, "turtle")
    assert kb.import_file(path.rename(path.with_suffix(".ttl"))).commit is None
