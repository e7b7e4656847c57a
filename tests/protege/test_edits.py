"""Each kind of edit, made and saved through the OWL API, does what it does in a .rules file."""

import shutil
from dataclasses import replace

import pytest
from rdflib import OWL, RDFS, Graph, Literal, URIRef

from nkdna_kg import KnowledgeBase
from nkdna_kg.model.errors import ConflictError, InputError
from nkdna_kg.store.repository import Repository
from tests.handmade import answers, grid_rows, store, with_extracted
from tests.protege.editor import SYNTAXES
from tests.support import files_of, nkdna

E2 = "E2: IF x > 8 AND (y < 5 OR colour != green) THEN yes"


def lines(kb):
    stripped = (line.partition("#")[0].strip() for line in str(kb["shop"].rules).splitlines())
    return [line for line in stripped if line]


def defining(name, expression):
    return lambda e: e.define(name, f"Case and {expression}")


def own_concept(e):
    e("class", "tall", "Case")
    e.define("tall", "y some xsd:integer[> 6]")
    e.define("E2", "Case and tall")


def own_function(e):
    e("property", "gap")
    e("axiom", "gap Range: xsd:integer")
    e.set("gap", "nk:text", "x - y")
    e.define("E2", "gap some xsd:double[> 0]")


def own_constraint(e):
    e("class", "calm", "Constraints")
    e.define("calm", "x value 3")
    e.set("calm", "nk:forbids", "@no")


def under_outcome(e):
    e("class", "low", "no")
    e.define("low", "y value 0")
    e.set("low", "nk:position", 2.5)


# The edit, and the text that it replaces in a .rules file.
EDITS = {
    "threshold": (defining("R3", "x some xsd:double[< 4.5]"), "x < 6", "x < 4.5"),
    "integer": (defining("R1", "x some xsd:integer[< 3]"), "x < 2", "x < 3"),
    "unsigned": (defining("R1", "x some xsd:nonNegativeInteger[< 3]"), "x < 2", "x < 3 AND x >= 0"),
    "narrowed": (defining("R1", "x some xsd:positiveInteger[> 8]"), "x < 2", "x > 8"),
    "bounded type": (defining("R1", "x some xsd:nonPositiveInteger"), "x < 2", "x <= 0"),
    "decimal": (defining("R1", "x some xsd:decimal[<= 2.1]"), "x < 2", "x <= 2.1"),
    "float": (defining("R1", "x some xsd:float[< 0.1f]"), "x < 2", "x < 0.1"),
    "added condition": (
        defining("R4", '(colour value "red") and (x some xsd:integer[> 7])'),
        "IF colour = red THEN", "IF colour = red AND x > 7 THEN",
    ),
    "removed condition": (
        defining("R2", "y some xsd:double[> 7]"), " AND colour IN {red, green}", "",
    ),
    "or and not": (
        defining("R1", '((x value 1) or not (colour some {"Red"@en, "deep blue"}))'),
        "x < 2", 'x = 1 OR NOT (colour IN {"deep blue", red})',
    ),
    "missing": (
        defining("R1", "(x max 0) and (y min 1)"), "x < 2", "x IS MISSING AND y IS PRESENT",
    ),
    "interval": (defining("R1", "x some xsd:integer[> 0, < 2]"), "x < 2", "x < 2 AND x > 0"),
    "only": (defining("R1", "x only xsd:integer[< 2]"), "x < 2", "x < 2 OR x IS MISSING"),
    "another rule": (
        defining("R4", '(colour value "red") and not R1'),
        "IF colour = red THEN", "IF colour = red AND NOT (x < 2) THEN",
    ),
    "a concept alone": (lambda e: e.define("E2", "bright"), E2, "E2: IF bright THEN yes"),
    "conclusion": (lambda e: e.set("R3", "nk:conclusion", "maybe"), "6 THEN yes", "6 THEN maybe"),
    "default": (lambda e: e.set("ELSE", "nk:conclusion", "@yes"), "ELSE no", "ELSE yes"),
    "confidence": (lambda e: e.set("E2", "nk:statedConfidence", 0.8), E2, f"{E2} CONFIDENCE 0.8"),
    "order": (
        lambda e: e.set("R4", "nk:position", 4.5),
        "R3: IF x < 6 THEN yes\nR4: IF colour = red THEN maybe",
        "R4: IF colour = red THEN maybe\nR3: IF x < 6 THEN yes",
    ),
    "new": (
        lambda e: e.new_rule("my rule", "y some xsd:integer[> 8]", "no", 1.5),
        E2, f'"my rule": IF y > 8 THEN no\n{E2}',
    ),
    "new without rivals": (
        lambda e: e.new_rule("apart", "(y value 0) and (x value 1)", "no"),
        E2, f"{E2}\napart: IF x = 1 AND y = 0 THEN no",
    ),
    "new under an outcome": (under_outcome, E2, f"{E2}\nlow: IF y = 0 THEN no"),
    "deleted": (lambda e: e("delete", "R1"), "R1: IF x < 2 THEN no", ""),
    "deleted expert": (lambda e: e("delete", "E2"), E2, ""),
    "count": (lambda e: e.set("bright threshold 1", "nk:atLeast", 1), "LEAST 2", "LEAST 1"),
    "member": (
        defining("bright threshold 1 member 2", "x some xsd:integer[> 5]"), "x > 7", "x > 5",
    ),
    "formula": (
        lambda e: e.set("total", "nk:text", "FUNCTION total = x + y"),
        ' + 2 * [colour = "red"]', "",
    ),
    "own function": (own_function, E2, "FUNCTION gap = x - y\nE2: IF gap > 0 THEN yes"),
    "own concept": (own_concept, E2, "CONCEPT tall = y > 6\nE2: IF tall THEN yes"),
    "own constraint": (own_constraint, E2, f"{E2}\nCONSTRAINT calm: NEVER no WHEN x = 3"),
    "swrl": (
        lambda e: e.swrl(
            'x(?c, 0), y(?c, ?v), swrlb:lessThan(8, ?v), colour(?c, "red") -> maybe(?c)'
        ),
        E2, f"{E2}\nE3: IF colour = red AND x = 0 AND y > 8 THEN maybe",
    ),
}  # fmt: skip


@pytest.mark.parametrize("swrl", [False, True], ids=["classes", "swrl"])
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_unedited_save_changes_nothing(shop, review, syntax, swrl):
    imported = shop.import_file(review(None, syntax, swrl=swrl))
    assert (imported.commit, imported.differences) == (None, ())


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_does_what_it_does_in_a_rules_file(shop, review, tmp_path, kind):
    edit, old, new = EDITS[kind]
    twin = KnowledgeBase(shutil.copytree(shop.path, tmp_path / "twin"))
    text = "\n".join([str(twin["shop"].rules).splitlines()[0], *lines(twin)])
    assert text.count(old) == 1
    twin.add_rules("shop", text.replace(old, new))
    path = review(edit, SYNTAXES[list(EDITS).index(kind) % len(SYNTAXES)])
    imported = shop.import_file(path)
    assert imported.rules_changed and not imported.graphs
    assert str(shop["shop"].rules) == str(twin["shop"].rules)
    assert shop.import_file(path).commit is None


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_many_edits_read_alike_in_every_syntax(shop, review, editor, tmp_path, syntax):
    def edit(e):
        for kind in ("or and not", "added condition", "count", "own constraint", "own function"):
            EDITS[kind][0](e)
        e.set("R1", "nk:conclusion", "maybe")
        e.set("R4", "nk:position", 6.5)
        e("class", "far", "Expert rules")
        e.set("far", "nk:position", 0)
        e.swrl('x(?c, ?v), swrlb:greaterThan(?v, 8.5), y(?c, 0) -> far(?c), buy(?c, "yes")')

    path = review(edit, syntax)
    editor("save", tmp_path / "reference.owl", "rdfxml")
    expected = shop.import_file(tmp_path / "reference.owl", dry_run=True)
    assert expected.rules_changed >= 6
    assert shop.import_file(path, dry_run=True) == expected


@pytest.mark.parametrize("name", ["R3", "E1", "bright", "never_high"])
@pytest.mark.parametrize("new_iri", [False, True])
def test_renaming_changes_only_the_name(shop, review, name, new_iri):
    def rename(e):
        if new_iri:
            e("move", name, "other")
        e.set(name, "rdfs:label", "other")

    before, path = lines(shop), review(rename)
    assert shop.import_file(path).decisions_changed == 0
    assert lines(shop) == [line.replace(name, "other") for line in before]
    assert str(shop["shop"].rules).count(", trusted") == 5
    assert shop.import_file(path).commit is None


def test_a_rule_moved_to_the_experts_keeps_its_cases(shop, review):
    path = review(lambda e: e("axiom", "R3 SubClassOf: 'Expert rules'"))
    assert shop.import_file(path).decisions_changed == 0
    assert shop["shop"].decide({"x": 4, "y": 4, "colour": "red"}).source == "expert"


def test_a_swrl_export_can_be_edited(shop, review):
    def edit(e):
        e("unrule", "R1")
        e.swrl("x(?c, ?x), swrlb:lessThanOrEqual(?x, 2) -> R1(?c), no(?c)")

    shop.import_file(review(edit, "manchester", swrl=True))
    assert "R1: IF x <= 2 THEN no" in lines(shop)


def test_a_swrl_rule_has_the_label_and_position_of_its_annotations(shop, review):
    marks = {"rdfs:label": "first", "nk:position": 0, "rdfs:comment": "why"}
    shop.import_file(review(lambda e: e.swrl("x(?c, 9) -> no(?c)", marks), "functional"))
    assert shop["shop"].decide({"x": 9, "y": 1, "colour": "red"}).rule == "first"
    assert list(shop.query('SELECT * { ?r a nk:ExpertRule ; rdfs:comment "why" }'))


def unknown_property(e):
    e("property", "height")
    e.define("R1", "height value 1")


def undefined_class(e):
    e("class", "nice", "Case")
    e.define("R1", "Case and nice")


def without_conclusion(e):
    e("class", "vague", "Expert rules")
    e.define("vague", "x value 1")


REFUSED = {
    "R1 and R2 both have position 3": lambda e: e.set("R2", "nk:position", 3),
    "late has no position.* to put it first$": lambda e: e.new_rule("late", "x value 9", "no"),
    "R1 is placed before E": lambda e: e.set("R1", "nk:position", 0),
    "rule R1: the property 'height'": unknown_property,
    "rule R1: it uses the class nice": undefined_class,
    "rule vague: it names no buy": without_conclusion,
    "rule R1: unknown category 'gren'.*'green'": defining("R1", 'colour value "gren"'),
    "rule R1: x takes a number": defining("R1", 'x value "few"'),
    "rule R1: .*xsd:pattern": defining("R1", 'colour some xsd:string[pattern "r.*"]'),
    "rule R1: `x min 3` counts values": defining("R1", "x min 3"),
    "rule R1: .*refers to itself": defining("R1", "not R1"),
    "rule R1: it uses the outcome yes": defining("R1", "not yes"),
    "rule R1: .*under 'SubClass Of'": lambda e: e("axiom", "R1 SubClassOf: y value 1"),
    "rule R1: .*more than one definition": lambda e: e("axiom", "R1 EquivalentTo: y value 1"),
    "rule R1: it names 'no', 'yes'": lambda e: e("axiom", "R1 SubClassOf: yes"),
    "rule E1: it has no 'Equivalent To'": lambda e: e("delete", "bright"),
    "rule ELSE: it is the default": defining("ELSE", "x value 1"),
    "must end with their ELSE": lambda e: e("delete", "ELSE"),
    "2 rules are named R1": lambda e: e.set("R2", "rdfs:label", "R1"),
    "worked out from 'at least'": defining("bright threshold 1", "x value 1"),
    "concludes yes": lambda e: e("axiom", "(x value 1) SubClassOf: yes"),
    "the outcome yes has a condition": lambda e: e("axiom", "yes EquivalentTo: x value 1"),
    "bright has a 'forbids'": lambda e: e.set("bright", "nk:forbids", "no"),
    "add cannot be run": lambda e: e.swrl("x(?c, ?x), swrlb:add(?s, ?x, 1) -> no(?c)"),
    "compares x with y": lambda e: e.swrl(
        "x(?c, ?x), y(?c, ?y), swrlb:lessThan(?x, ?y) -> no(?c)"
    ),
    "about one case": lambda e: e.swrl("x(?c, 1), y(?d, 2) -> no(?c)"),
    "sets a variable": lambda e: e.swrl("x(?c, 1) -> y(?c, 2)"),
}  # fmt: skip


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_run_is_named_and_refused(shop, review, message):
    path, before = review(REFUSED[message]), files_of(shop)
    with pytest.raises(InputError, match=message) as refusal:
        shop.import_file(path)
    assert len(str(refusal.value)) < 500
    assert files_of(shop) == before


def test_edits_merge_with_later_changes_or_name_the_conflict(shop, review):
    apart = review(EDITS["threshold"][0], name="apart.owl")
    same = review(lambda e: e.set("E2", "nk:conclusion", "no"), name="same.owl")
    shop.add_rules("shop", "E2: IF x > 7 THEN yes")
    shop.import_file(apart)
    assert "E2: IF x > 7 THEN yes" in lines(shop)
    assert any(line.startswith("R3: IF x < 4.5") for line in lines(shop))
    with pytest.raises(ConflictError, match="E2 was changed both"):
        shop.import_file(same)
    shop.import_file(same, replace=True)
    assert E2.replace("yes", "no") in lines(shop)


def test_two_files_that_add_contradicting_rules_in_one_place_conflict(shop, review):
    def adding(name, conclusion, position):
        def edit(e):
            e.new_rule(name, "x value 9", conclusion)
            e.set(name, "nk:position", position)

        return review(edit, name=f"{name}.owl")

    ann, bob = adding("ann", "yes", 0.5), adding("bob", "no", 0)
    shop.import_file(ann)
    with pytest.raises(ConflictError, match=r"ann .* and bob \(in the file\) .* cannot be told"):
        shop.import_file(bob)


def test_an_edit_is_known_again_after_a_rename(shop, review):
    edit = review(EDITS["threshold"][0], name="edit.owl")
    deletion = review(lambda e: e("delete", "R3"), name="deletion.owl")
    shop.import_file(edit)
    assert shop.import_file(review(lambda e: e.set("R3", "rdfs:label", "low"))).rules_changed == 1
    assert shop.import_file(edit).commit is None
    with pytest.raises(ConflictError, match=r"R3 was changed both .* `low: IF"):
        shop.import_file(deletion)


def test_edits_merge_with_rules_extracted_since(shop, review):
    path = review(lambda e: [EDITS["integer"][0](e), e.set("R3", "rdfs:label", "small")])
    knowledge = Repository(shop.path).current().knowledge("shop")
    text = "R1: IF x < 6 THEN yes\nR3: IF y < 1 THEN no\nELSE no"
    store(shop, replace(knowledge, extracted=with_extracted(knowledge, text).extracted))
    shop.import_file(path)
    assert lines(shop)[-4:] == [
        "R1: IF x < 3 THEN no", "small: IF x < 6 THEN yes", "R3: IF y < 1 THEN no", "ELSE no",
    ]  # fmt: skip


def test_edits_can_go_to_a_copy_of_the_domain(shop, review, tmp_path):
    path = review(lambda e: [EDITS["integer"][0](e), e.annotate("R2", "rdfs:comment", "sure")])
    shop.export("shop", tmp_path / "shop.nkdna")
    shop.import_file(tmp_path / "shop.nkdna", name="copy")
    shop.import_file(path, name="copy")
    assert "x < 3" in str(shop["copy"].rules) and "x < 3" not in str(shop["shop"].rules)
    shop.export("copy", path)
    assert "sure" in path.read_text("utf-8") and "/shop" not in path.read_text("utf-8")


def test_a_script_can_edit_the_triples(shop, tmp_path):
    """It leaves a deleted rule's expression behind, and R2 is known by its content alone."""
    shop.export("shop", path := tmp_path / "review.owl")
    graph, before = Graph().parse(path, format="xml"), lines(shop)
    first, second = (graph.value(None, RDFS.label, Literal(name)) for name in ("R1", "R2"))
    for predicate, value in list(graph.predicate_objects(second)):
        if predicate == OWL.equivalentClass or predicate.endswith("conclusion"):
            graph.add((URIRef("urn:example:rules#found"), predicate, value))
    for rule in (first, second):
        graph.remove((rule, None, None))
    graph.serialize(path, format="xml")
    assert shop.import_file(path).graphs == ()
    assert lines(shop) == [x.replace("R2", "found") for x in before if not x.startswith("R1")]


def test_a_dry_run_counts_what_is_fixed_and_broken(shop, review):
    path = review(lambda e: e.new_rule("top", "y some xsd:integer[> 5]", "no", 0))
    old, before = answers(shop["shop"]), files_of(shop)
    planned = shop.import_file(path, dry_run=True)
    printed = nkdna(shop, "import", path, "--dry-run").stdout
    assert files_of(shop) == before
    shop.import_file(path)
    recorded = [("yes", "no")[int(code)] for code in grid_rows().outcomes]
    rows = list(zip(recorded, old, answers(shop["shop"]), strict=True))
    fixed = sum(was != truth == now for truth, was, now in rows)
    broken = sum(was == truth != now for truth, was, now in rows)
    assert fixed and broken
    assert planned.decisions_changed == sum(was != now for _, was, now in rows)
    assert (planned.decisions_fixed, planned.decisions_broken) == (fixed, broken)
    assert f"{fixed} fixed, {broken} broken" in printed
    assert {example.effect for example in planned.examples} >= {"fixed", "broken"}
    for example in planned.examples:
        assert (example.recorded, example.old, example.new) == rows[example.row - 1]
        assert str(example) in printed
