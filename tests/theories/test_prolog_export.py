"""SWI-Prolog gives our answers from an exported file."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from nkdna_kg import InputError
from nkdna_kg.examples.theory import things
from tests.support import loan_rows

pytestmark = pytest.mark.skipif(not shutil.which("swipl"), reason="needs SWI-Prolog")

# Text goes both ways as code points, so that nothing here depends on how the export quotes it.
DRIVER = """
given([Codes, Given], Name=Value) :-
    atom_codes(Name, Codes),
    (   Given = [[Y,M,D]] -> Value = date(Y,M,D)
    ;   is_list(Given) -> atom_codes(Value, Given)
    ;   Value = Given ).
answer(Pairs, Answer) :-
    maplist(given, Pairs, Case),
    (   decide(Case, Outcome, Rule)
    ->  ( number(Outcome) -> Said = Outcome ; atom_codes(Outcome, Said) ),
        atom_codes(Rule, Id), Answer = [Said, Id]
    ;   Answer = null ).
main :- read(Cases), maplist(answer, Cases, Answers), write(Answers).
"""
ONLY = "only_outcome_left"
EXPERT = """\
FUNCTION monthly = max(amount / (months - 6), -1e-05) ^ 1.5 - -age + 2 * [purpose != education]
CONCEPT settled = AT LEAST 2 OF (housing = own, age > 30, purpose NOT IN {furniture, education})
CONSTRAINT young: NEVER good WHEN age < 21 OR (NOT settled AND months >= 60)
IF monthly > 9000 AND NOT settled THEN bad
IF purpose IS MISSING OR (age IS PRESENT AND months = 12) THEN good
IF monthly IS MISSING AND amount <= 2000 THEN bad
"""


def coded(value):
    return list(map(ord, value)) if isinstance(value, str) else value


def assert_same_answers(kb, name, rows, folder, prolog_rows=None):
    """Gives the ids of the rules that decided."""
    inputs = kb[name].knowledge.variables
    kb.export(name, folder / "rules.pl")
    (folder / "driver.pl").write_text(DRIVER)
    cases = [
        [[coded(k), coded(row[k])] for k in inputs if row[k] is not None]
        for row in prolog_rows or rows
    ]
    command = ["swipl", "-q", "-f", "none", "-g", "main", "-t", "halt", "rules.pl", "driver.pl"]
    done = subprocess.run(
        command, input=f"{cases}.", capture_output=True, text=True, cwd=folder, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    decider, ours = kb[name]._decider(), []
    for row, x in zip(rows, kb[name].decide_all(rows, using="rules"), strict=True):
        if x.source in ("expert", "rule"):
            ours.append(x)
        else:
            removed = decider.removed(decider.cases.read(row)[0])
            alone = len(removed) == len(decider.knowledge.outcome.categories) - 1
            ours.append(SimpleNamespace(value=x.value, rule=ONLY) if alone else None)
    assert json.loads(done.stdout.removeprefix("|: ")) == [
        x and [coded(x.value), coded(x.rule)] for x in ours
    ]
    return {each and each.rule for each in ours}


def test_functions_concepts_constraints_and_gaps(kb, tmp_path):
    kb.add_rules("loans", EXPERT)
    assert len(assert_same_answers(kb, "loans", loan_rows(500, 5), tmp_path)) > 4


def test_objectives(kb, tmp_path):
    kb.add_rules("loans", "IF months = 6 THEN bad\nMAXIMIZE gain = [verdict = good] * (age - 40)")
    assert len(assert_same_answers(kb, "loans", loan_rows(500, 5), tmp_path) - {"E1", "gain"}) > 1


def test_a_number_a_maze_and_a_revised_theory(learned, cups, tmp_path):
    assert_same_answers(learned, "rates", loan_rows(100, 5), tmp_path)
    states = [dict(state.values) for state in learned["maze"].knowledge.states if state.available]
    assert_same_answers(learned, "maze", states, tmp_path)
    assert assert_same_answers(cups, "cups", things(100, 3), tmp_path) == {"R1", "ELSE"}


def test_text_stays_text_and_dates_are_dates(empty, tmp_path):
    odd = ["x'), halt(3). %", "back\\slash", 'a"b`c */ ~w', "Zoë 日本", "end.\\x41\\"]
    rows = [
        {odd[0]: odd[n % 5], "day": f"2021-03-{n + 1:02}", "class": odd[n % 3]} for n in range(20)
    ]
    empty.record("odd", rows, target="class")
    with pytest.raises(InputError, match="no rules"):
        empty.export("odd", tmp_path / "none.pl")
    quoted = list(map(json.dumps, odd))
    lines = [
        f"{x}: IF {quoted[0]} = {x} AND day > 2021-03-08 THEN {quoted[n % 3]}"
        for n, x in enumerate(quoted)
    ]
    empty.add_rules("odd", "\n".join(lines))
    dated = [row | {"day": [[2021, 3, n + 1]]} for n, row in enumerate(rows)]
    assert assert_same_answers(empty, "odd", rows, tmp_path, dated) == {*odd, None}


def test_the_only_outcome_left(kb, tmp_path):
    kb.add_rules("loans", "CONSTRAINT young: NEVER good WHEN age < 40")
    rules = assert_same_answers(kb, "loans", loan_rows(100, 5), tmp_path)
    assert ONLY in rules
    assert None not in rules
