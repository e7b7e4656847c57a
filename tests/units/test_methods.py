"""KT and RULENEG as users meet them, and the reading of networks as units."""

import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from nkdna_kg import InputError
from nkdna_kg.examples.robots import robots
from nkdna_kg.extract.ruleneg import narrowed, negated
from nkdna_kg.extract.units.beside import note_if_behind
from nkdna_kg.extract.units.boxes import Boxes, rows_where
from nkdna_kg.extract.units.reading import units_of
from nkdna_kg.extract.units.states import check_readable
from nkdna_kg.model.derivation import Score
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import condition_text
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.runtime.network import NetworkRunner
from tests.support import files_of
from tests.units.test_kt import world


def inputs_of(kb, name):
    return np.concatenate([x.inputs for x in kb._repository.current().present_rows(name).values()])


def adopt(kb, model):
    table = pd.DataFrame(robots())
    columns = list(table.columns[:-1])
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), columns))
    pipeline = make_pipeline(encoder, model).fit(table[columns], table["kind"])
    return kb.adopt("robots", pipeline, data=table, target="kind")


def test_the_default_network_reads_as_units_over_named_tests(learned):
    knowledge, real = learned["loans"].knowledge, inputs_of(learned, "loans")
    units = units_of(knowledge, real)
    assert {"housing = own", "months > 30", "age IS MISSING"} <= {
        *map(condition_text, units.literals)
    }
    answers = NetworkRunner(knowledge, knowledge.network).predict(real)
    assert np.mean(units.answers(real) == answers) > 0.97


def test_an_adopted_network_over_categories_reads_exactly(empty):
    model = MLPClassifier([6], "tanh", solver="lbfgs", random_state=0, max_iter=2000)
    knowledge, real = adopt(empty, model).knowledge, inputs_of(empty, "robots")
    answers = NetworkRunner(knowledge, knowledge.network).predict(real)
    assert np.array_equal(units_of(knowledge, real).answers(real), answers)


def test_ruleneg_reads_a_forest_which_kt_refuses(empty):
    adopt(empty, RandomForestClassifier(10, random_state=0))
    before = files_of(empty)
    with pytest.raises(InputError, match=r"no plain chain of dense layers.*--method ruleneg"):
        empty.extract("robots", method="kt")
    assert files_of(empty) == before
    assert empty.extract("robots", method="ruleneg").scores["fidelity"].value > 0.95


def test_kt_reads_a_network_without_hidden_units_as_it_is(empty):
    rows = [
        row | {"kind": "friend" if row["tie"] == "yes" and row["jacket"] != "red" else "foe"}
        for row in robots()
    ]
    domain = empty.learn("robots", rows, target="kind", layers=[], method="kt")
    assert domain.knowledge.extracted.derivation.setting("units") == "own"
    assert {(condition_text(r.condition), r.conclusion) for r in domain.rules[:-1]} == {
        ("jacket != red AND tie = yes", "friend"),
        ("tie = no", "foe"),
        ("jacket = red", "foe"),
    }


@pytest.mark.parametrize("method", ["kt", "ruleneg"])
def test_numbers_and_gaps_within_a_budget(kb, method, tmp_path):
    loans = kb.extract("loans", method=method, max_conditions=12)
    assert loans.scores["size"].value == loans.rules.size <= 12
    assert loans.scores["fidelity"].value > 0.9
    assert {"list fidelity", "list size"} <= loans.scores.keys()
    kb.export("loans", tmp_path / "loans.html")
    assert f"{method} beside the default list" in (tmp_path / "loans.html").read_text("utf-8")


@pytest.mark.parametrize("method", ["kt", "ruleneg"])
def test_a_number_as_the_outcome_is_refused(kb, method):
    with pytest.raises(InputError, match="rate is a number; --method list"):
        kb.extract("rates", method=method)


def test_too_many_categories_are_refused():
    codes = CategoryVariable("code", tuple(map(str, range(2001))))
    with pytest.raises(InputError, match="2,001 yes-or-no tests"):
        check_readable(Knowledge("wide", (codes,), CategoryVariable("y", ("a", "b"))))


def test_ruleneg_narrows_a_rule_that_negation_alone_leaves_unsound():
    knowledge, inputs, cases = world(["truth"] * 3)

    def predict(rows):
        return (rows @ [3, 2, -2] > 2.5) * 1.0

    boxes, row = Boxes(knowledge, inputs, cases), cases.tolist().index([1, 1, 0])
    box = negated(inputs, predict, cases[row])
    assert condition_text(boxes.condition(box)) == "a = yes"
    [sound] = narrowed(boxes, box, row, rows_where(predict(cases) == 1))
    assert condition_text(boxes.condition(sound)) == "a = yes AND b = yes"


@pytest.mark.parametrize(("fidelity", "told"), [(0.8, True), (0.93, False)])
def test_rules_far_behind_the_default_list_get_a_note(caplog, fidelity, told):
    values = {"fidelity": fidelity, "size": 90, "list fidelity": 0.95, "list size": 32}
    with caplog.at_level(logging.INFO):
        note_if_behind("d", "kt", [Score(name, x, 100, "test rows") for name, x in values.items()])
    assert ("does not suit --method kt" in caplog.text) == told
