"""Giles et al.: from 1,000 strings, an automaton that makes no error on all 65,535."""

import pytest

from tests.grammars.languages import TOMITA, all_strings, errors, labelled, random_language

LANGUAGES = {f"Tomita {number}": each for number, each in TOMITA.items()}
LANGUAGES |= {f"random, {n} states": (random_language(n, seed=100 + n), n) for n in (8, 10)}


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_thousand_strings_give_the_minimal_automaton(empty, name):
    language, states = LANGUAGES[name]
    table = labelled(all_strings()[:1000], language)
    domain = empty.learn("g", table, target="label", model="grammar")
    assert len(domain.knowledge.automaton.states) == states
    assert errors(domain, labelled(all_strings(), language)) == 0


def test_the_languages_are_tomitas():
    accepted = [sum(map(language, all_strings())) for language, _ in TOMITA.values()]
    assert accepted == [16, 8, 9448, 23248, 10923, 21845, 2516]
