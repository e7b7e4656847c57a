"""Confidence through concepts."""

import pytest

from nkdna_kg import KnowledgeBase
from tests.handmade import stock

CHAIN = """
CONCEPT wide = x > 5 CONFIDENCE 0.9
CONCEPT tall = y > 5 CONFIDENCE 60%
CONCEPT big = wide OR tall CONFIDENCE 0.5
CONCEPT loud = AT LEAST 2 OF (wide, tall, colour = red)
both: IF wide AND tall AND colour = green THEN no
loudly: IF loud THEN maybe
rest: IF big THEN yes ELSE no CONFIDENCE 0.8
"""
EXPECTED = [
    ({"x": 9, "y": 9, "colour": "green"}, "both", 0.6),
    ({"x": 9, "y": 9, "colour": "red"}, "loudly", 0.9),
    ({"x": 0, "y": 9, "colour": "red"}, "loudly", 0.6),
    ({"x": 9, "y": 0, "colour": "green"}, "rest", 0.36),
    ({"x": 0, "y": 9, "colour": "green"}, "rest", 0.24),
    ({"x": 0, "y": 0, "colour": "green"}, "rest.else", 0.8),
]


@pytest.fixture(scope="module")
def chained(tmp_path_factory):
    kb = stock(KnowledgeBase(tmp_path_factory.mktemp("chained") / "knowledge"))
    kb.add_rules("shop", CHAIN)
    return kb


def decided(domain):
    cases = [case for case, _, _ in EXPECTED]
    decisions = list(domain.decide_all(cases))
    assert decisions == list(map(domain.decide, cases))
    return [(case, d.rule, d.confidence) for case, d in zip(cases, decisions, strict=True)]


def test_confidence_carries_through_concepts(chained):
    assert decided(chained["shop"]) == EXPECTED
    assert chained["shop"].rules.to_json()["concepts"][0]["stated_confidence"] == 0.9


@pytest.mark.parametrize("suffix", [".ttl", ".xml"])
def test_it_travels(chained, empty, tmp_path, suffix):
    chained.export("shop", path := tmp_path / f"shop{suffix}")
    empty.import_file(path)
    assert decided(empty["shop"]) == EXPECTED


@pytest.mark.parametrize("suffix", [".rules", ".owl"])
def test_an_expert_can_edit_it(empty, tmp_path, suffix):
    stock(empty).add_rules("shop", CHAIN.replace("0.9", "0.875"))
    empty.export("shop", path := tmp_path / f"shop{suffix}")
    assert empty.import_file(path).commit is None
    path.write_text(path.read_text().replace("0.875", "0.9"))
    empty.import_file(path)
    assert decided(empty["shop"]) == EXPECTED
