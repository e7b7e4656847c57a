"""KT and RULENEG give a network's concept back exactly on the first MONK's problem."""

from nkdna_kg.examples.robots import robots


def test_both_recover_the_concept_and_say_what_they_read(empty, caplog):
    rows = robots()
    empty.learn("robots", rows, target="kind")
    for method in ("kt", "ruleneg"):
        domain = empty.extract("robots", method=method)
        assert domain.decide_all(rows, using="rules").values == [row["kind"] for row in rows]
        assert {rule.conclusion for rule in domain.rules[:-1]} == {"friend", "foe"}
        assert sum(rule.conclusion == "friend" for rule in domain.rules[:-1]) <= 6
    assert "It reads a stand-in of" in caplog.text
