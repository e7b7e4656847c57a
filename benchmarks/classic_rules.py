"""KT and RULENEG beside the default list, each on the default network."""

import time
from pathlib import Path

import numpy as np

from benchmarks.learned import learned
from nkdna_kg.api.extracting import extracted
from nkdna_kg.runtime.evaluator import Evaluator
from nkdna_kg.runtime.network import NetworkRunner

TABLES = ("monk1_test", "car", "monk2_test", "mushroom", "german_credit")
METHODS = ("kt", "ruleneg", "list")


def run(data: Path) -> list[tuple[str, ...]]:
    rows = [(name, *(_measured(data, name, method) for method in METHODS)) for name in TABLES]
    return [("Set", *(f"{method}: fidelity, size, s" for method in METHODS)), *rows]


def _measured(data: Path, name: str, method: str) -> str:
    each, start = learned(data, name, 1), time.process_time()
    knowledge = extracted(each.knowledge, each.batches, None, False, 1, method)
    seconds = time.process_time() - start
    answers = Evaluator(knowledge).conclusions(knowledge.rules, each.cases)[1]
    fidelity = np.mean(answers == NetworkRunner(knowledge, knowledge.network).predict(each.cases))
    return f"{fidelity:.1%}, {knowledge.size}, {seconds:.0f}"
