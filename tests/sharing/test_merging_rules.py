"""Two people change one domain's statements, and both keep their work."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nkdna_kg import KnowledgeBase, MergeConflictError
from nkdna_kg.api.hub.merged_domain import merged_domain
from nkdna_kg.exchange.rules_file import parse_rules
from nkdna_kg.extract.editing import with_edits
from nkdna_kg.model.cards import Card
from nkdna_kg.model.conflicts import Referee
from nkdna_kg.model.derivation import Setting
from nkdna_kg.model.printing import statement_text
from nkdna_kg.runtime.acting import decider_of
from nkdna_kg.store.rule_versions import statements_of
from tests.handmade import grid_rows, shop, with_extracted

BASE = shop()


def edited(knowledge, old="", new=""):
    """As by editing its exported rules; without `old`, the `new` lines are added."""
    text = "\n".join(map(statement_text, statements_of(knowledge)))
    assert old in text
    text = text.replace(old, new) if old else text.replace("\nR1:", f"\n{new}\nR1:")
    text = f"{new}\n{text}" if not old and text.startswith("R1:") else text
    return with_edits(knowledge, knowledge, parse_rules(text, knowledge, "the test"))


def merged(ours, theirs, prefer=None, base=BASE):
    referee = Referee(prefer)
    referee.domain = "shop"
    result = merged_domain(base, ours, theirs, lambda *_: grid_rows(), referee)
    referee.finish("")
    return result.knowledge


def lines(knowledge):
    return list(map(statement_text, statements_of(knowledge)))


def conflicts(ours, theirs, base=BASE):
    with pytest.raises(MergeConflictError) as error:
        merged(ours, theirs, base=base)
    return [(each.name, each.ours, each.theirs) for each in error.value.conflicts]


def test_lines_that_were_numbered_alike_both_stay_and_equal_ones_count_once():
    ours = edited(
        BASE, new="IF x = 1 THEN maybe\nIF x = 7 THEN no\nCONSTRAINT NEVER yes WHEN y = 0"
    )
    theirs = edited(BASE, new="IF x = 7 THEN no\nIF x = 2 THEN yes\nCONSTRAINT NEVER no WHEN y = 1")
    both = merged(ours, theirs)
    said = [line.partition(": ")[2] for line in lines(both) if line[0] == "E" and line[1] != "L"]
    assert said == ["IF x = 1 THEN maybe", "IF x = 7 THEN no", "IF x = 2 THEN yes"]
    assert {constraint.forbids for constraint in both.constraints} == {"yes", "no"}
    assert set(lines(theirs)) < set(lines(both))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("FUNCTION f = x + 1", "f"),
        ("CONCEPT big = x > 1", "big"),
        ("CONSTRAINT safe: NEVER yes WHEN x > 1", "safe"),
        ("mine: IF x > 1 THEN no", "mine"),
    ],
)
def test_one_line_changed_in_two_ways_is_a_conflict(line, name):
    base = edited(BASE, new=line)
    two, three = (line.replace("1", number) for number in "23")
    ours, theirs, without = (edited(base, line, new) for new in (two, three, ""))
    assert conflicts(ours, theirs, base) == [(name, two, three)]
    assert conflicts(ours, without, base) == [(name, two, None)]
    assert two in lines(merged(ours, theirs, {name: "ours", "*": "theirs"}, base))
    assert three in lines(merged(ours, theirs, "theirs", base))
    assert lines(merged(edited(base, "R4: IF colour = red THEN maybe\n"), without, base=base)) == [
        each for each in lines(BASE) if not each.startswith("R4")
    ]


def test_new_rules_that_disagree_need_an_order_and_both_stay():
    ours, theirs = edited(BASE, new="IF x < 3 THEN maybe"), edited(BASE, new="IF y < 3 THEN yes")
    assert [name for name, *_ in conflicts(ours, theirs)] == ["order"]
    for side, answers in (("ours", ["maybe", "yes"]), ("theirs", ["yes", "maybe"])):
        assert [rule.conclusion for rule in merged(ours, theirs, side).expert_rules] == answers


def test_edits_of_extracted_rules():
    ours = edited(BASE, "x < 6 THEN yes", "x < 6 THEN maybe")
    both = merged(ours, edited(BASE, "x < 2 THEN no", "x < 1 THEN no"))
    assert [rule.id for rule in both.expert_rules] == ["R1", "R3"]
    assert [rule.id for rule in both.extracted_rules] == ["R2", "R4", "ELSE"]
    assert conflicts(ours, edited(BASE, "x < 6 THEN yes", "x < 5 THEN no"))[0][0].startswith("R3")
    deleted = edited(BASE, "R3: IF x < 6 THEN yes\n")
    assert [(name, theirs) for name, _, theirs in conflicts(ours, deleted)] == [("R3", None)]
    assert lines(merged(ours, deleted, "theirs")) == lines(deleted)
    defaults = [edited(BASE, "ELSE no", f"ELSE {answer}") for answer in ("yes", "maybe")]
    assert lines(merged(*defaults, "ours"))[-1] == "ELSE yes"
    assert lines(merged(*defaults, "theirs"))[-1] == "ELSE maybe"


def test_a_definition_stays_while_either_side_uses_it():
    base = edited(BASE, new="CONCEPT big = x > 8")
    both = merged(edited(base, new="IF big THEN no"), BASE, base=base)
    assert lines(both)[:2] == ["CONCEPT big = x > 8", "E1: IF big THEN no"]


def test_an_expert_rule_keeps_its_meaning_when_both_have_extracted_again():
    def again(formula, time):
        text = f"FUNCTION score1 = {formula}\nR1: IF score1 > 9 THEN no\nELSE yes"
        new = with_extracted(BASE, text, settings=[Setting("definitions", '["score1"]')])
        derivation = replace(new.extracted.derivation, ended_at=f"2026-01-01T00:00:0{time}Z")
        return replace(new, extracted=replace(new.extracted, derivation=derivation))

    ours = edited(again("x + y", 1), "THEN no", "THEN maybe")
    both = merged(ours, again("x * y", 2))
    assert lines(both) == [
        "FUNCTION score2 = x + y",
        "FUNCTION score1 = x * y",
        "R1: IF score2 > 9 THEN maybe",
        "R2: IF score1 > 9 THEN no",
        "ELSE yes",
    ]


def test_a_card_merges_field_by_field():
    base = replace(BASE, card=Card("Old", creators=frozenset("ab")))
    ours = replace(BASE, card=Card("Ours", "MIT", frozenset("abc")))
    theirs = replace(BASE, card=Card("Theirs", creators=frozenset("b")))
    assert conflicts(ours, theirs, base) == [("card.description", "Ours", "Theirs")]
    assert merged(ours, theirs, "theirs", base).card == Card("Theirs", "MIT", frozenset("bc"))


def test_trust_is_worked_out_again_on_the_rows_of_both():
    ours = edited(BASE, new="IF x = 1 THEN maybe")
    theirs = replace(BASE, batches=(*BASE.batches, replace(BASE.batches[0], id="c")))
    trusted = {rule.id: rule.trusted for rule in merged(ours, theirs).extracted_rules}
    # The network says yes where R1 says no, and mostly no where R4 says maybe.
    assert all(rule.trusted for rule in BASE.extracted_rules)
    assert (trusted["R1"], trusted["R4"]) == (False, False)
    assert merged(ours, theirs).expert_rules[0].evidence.support == 2 * sum(
        (grid_rows().inputs[:, 0] == 1) & (grid_rows().splits > 0)
    )


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from(["ours", "theirs", "both"]), st.booleans()), max_size=6))
def test_each_case_is_decided_as_by_the_side_that_spoke_of_it(plan):
    def side(name):
        said = [
            f"IF x = {x} THEN {'maybe' if flag else 'no'}"
            for x, (who, flag) in enumerate(plan)
            if who in (name, "both")
        ]
        return edited(BASE, new="\n".join(said)) if said else BASE

    cases = grid_rows().inputs[::30][: len(plan)]
    for pair in (("ours", "theirs"), ("theirs", "ours")):
        both = merged(*map(side, pair))
        assert len(both.expert_rules) == len(plan)
        answers = decider_of(both).decide(cases).values if plan else []
        assert answers == ["maybe" if flag else "no" for _, flag in plan]


def test_the_base_comes_from_the_remote_where_only_that_holds_it(pair, b, folder, tmp_path, caplog):
    a, c = pair
    a.add_rules("shop", "P: IF x = 1 THEN maybe\nQ: IF x = 2 THEN maybe")
    c.pull(a.path)
    for kb, line in ((a, "P: IF x = 1"), (c, "Q: IF x = 2")):
        text = str(kb["shop"].rules)
        kb.add_rules("shop", "\n".join(x for x in text.splitlines() if not x.startswith(line)))
    late = KnowledgeBase(tmp_path / "late")
    for kb in (b, late):
        kb.pull(c.path)
    b.pull(a.path)
    assert b["shop"].knowledge.expert_rules == ()
    a.push(folder)
    late.pull(folder)
    assert len(late["shop"].knowledge.expert_rules) == 2
    assert "Neither side holds version" in caplog.text
