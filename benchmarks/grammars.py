"""Grammars learned from 1,000 strings, and their errors on all 65,535 of up to 15 symbols."""

import random
import tempfile
import time
from pathlib import Path

from nkdna_kg import KnowledgeBase
from tests.grammars.languages import TOMITA, all_strings, errors, labelled, random_language

STRINGS = 1000


def run(data: Path) -> list[tuple[str, ...]]:
    chance, everything = random.Random(0), all_strings()
    by_length = ("".join(chance.choices("01", k=chance.randrange(16))) for _ in range(STRINGS))
    shortest, drawn = everything[:STRINGS], list(by_length)
    tomita = [language for language, _ in TOMITA.values()]
    small = [random_language(states, 100 + states) for states in range(2, 10)]
    large = [random_language(10, seed) for seed in range(200, 210)]
    trials = {
        ("Tomita 1-7", "the shortest"): (tomita, shortest, 0),
        ("random, 2-9 states", "the shortest"): (small, shortest, 0),
        ("random, 10 states", "the shortest"): (large, shortest, 0),
        ("random, 10 states", "random, lengths 0-15 alike"): (large[:5], drawn, 0),
        ("random, 10 states", "the shortest, 3% mislabelled"): (large[:3], shortest, 0.03),
    }
    rows = [("languages", "strings", "no error", "network has none", "mean CPU s", "most CPU s")]
    for names, (languages, strings, noise) in trials.items():
        results = [_trial(language, strings, noise, chance) for language in languages]
        ours, networks, seconds = zip(*results, strict=True)
        perfect = (f"{counts.count(0)} of {len(counts)}" for counts in (ours, networks))
        rows.append((*names, *perfect, f"{sum(seconds) / len(seconds):.1f}", f"{max(seconds):.1f}"))
    return rows


def _trial(language, strings, noise, chance) -> tuple[int, int, float]:
    table = labelled(strings, lambda text: language(text) != (chance.random() < noise))
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        domain = KnowledgeBase(folder).learn("g", table, target="label", model="grammar")
        seconds = time.process_time() - start
        truth = labelled(all_strings(), language)
        return errors(domain, truth), errors(domain, truth, "network"), seconds
