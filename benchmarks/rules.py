"""Infidelity against the best of CART, FIGS and RIPPER, on the same network at the same size."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import rule_peers as peers
from benchmarks.data import MULTI_CLASS, REGRESSION, SIX, geometric_mean
from benchmarks.learned import SEEDS, Learned, learned
from nkdna_kg.api.extracting import extracted
from nkdna_kg.learn.synthetic import synthetic_rows
from nkdna_kg.model.experience import TRAINING
from nkdna_kg.runtime.decider import NETWORK, Decider
from nkdna_kg.runtime.network import NetworkRunner

BUDGETS = (32, 64)
# The sizes at which CART is asked whether it has caught up with our 32. The slower peers are
# asked just short of five times that.
_LADDER = (32, 48, 64, 96, 128, 159, 224, 320, 640)
_SLOW_LADDER = (*BUDGETS, 159)
_RIPPER_ROWS = 4000


def run(data: Path) -> list[tuple[str, ...]]:
    rows = [
        (
            "Set", "Our infidelity at 32", "Ratio at 32", "Ratio at 64", "With scores, at 64",
            "At 32, to CART alone", "Size for a peer to match", "Trusted share",
            "Combined less network",
        )
    ]  # fmt: skip
    groups = ("the six", SIX, SEEDS), ("multi-class", MULTI_CLASS, SEEDS[:1])
    for group, names, seeds in (*groups, ("regression", REGRESSION, SEEDS[:1])):
        figures = [[_measure(learned(data, name, seed), seed) for seed in seeds] for name in names]
        rows += [_row(name, runs) for name, runs in zip(names, figures, strict=True)]
        rows.append(_row(f"**{group}**", [each for runs in figures for each in runs]))
    return rows


def _row(name: str, runs: list[list[float]]) -> tuple[str, ...]:
    ours, *ratios, caught_up, trusted, change = np.array(runs).T
    most = _LADDER[-1] / BUDGETS[0]
    size = np.median(caught_up)
    return (
        name,
        f"{geometric_mean(ours):.1%}",
        *(f"{geometric_mean(ratio):.2f}" for ratio in ratios),
        f"over {most:g}x" if size > most else f"{size:.1f}x",
        f"{trusted.mean():.0%}",
        f"{change.mean() * 100:+.2f}",
    )


def _measure(each: Learned, seed: int) -> list[float]:
    """For a number, infidelity is the share of variance left over, and accuracy is R squared."""
    runner = NetworkRunner(each.knowledge, each.knowledge.network)
    numeric, wanted = runner.network.labels is None, runner.predict(each.cases)

    def error(answers: np.ndarray, truth: np.ndarray = wanted) -> float:
        return (
            np.mean((answers - truth) ** 2) / truth.var() if numeric else np.mean(answers != truth)
        )

    def ours(budget: int, scores: bool) -> Decider:
        knowledge = extracted(each.knowledge, each.batches, budget, scores, seed)
        assert replace(knowledge, network=None).size <= budget
        return Decider(knowledge, lambda: None)

    default = ours(32, False)
    lists = default, ours(64, False), ours(64, True)
    errors = [error(decider.decide(each.cases, "rules").outcomes) for decider in lists]
    trees, others = _peer_answers(each, runner, seed)
    theirs = trees + others
    best = {size: min(error(peer[size]) for peer in theirs if size in peer) for size in _LADDER}
    caught_up = min((size for size in _LADDER if best[size] <= errors[0]), default=10**6)
    combined = default.decide(each.cases)
    return [
        errors[0],
        *(mine / best[size] for mine, size in zip(errors, (32, 64, 64), strict=True)),
        errors[0] / min(error(tree[32]) for tree in trees),
        caught_up / 32,
        np.mean(combined.sources != NETWORK),
        error(wanted, each.truth) - error(combined.outcomes, each.truth),
    ]


def _peer_answers(each: Learned, runner: NetworkRunner, seed: int) -> tuple[list, list]:
    """Those of CART, and those of the other peers."""
    inputs, labels = each.knowledge.inputs, runner.network.labels
    (rows,) = each.batches.values()
    real = rows.inputs[rows.splits == TRAINING]
    pool = np.concatenate([real, synthetic_rows(inputs, real, 60_000, np.random.default_rng(seed))])
    coded, answers, cases = (
        peers.encoded(inputs, pool),
        runner.predict(pool),
        peers.encoded(inputs, each.cases),
    )
    trees = [
        peers.cart(coded[:count], answers[:count], cases, _LADDER, criterion)
        for count in (len(real), len(pool))
        for criterion in (("gini", "entropy") if labels else ("squared_error",))
    ]
    # For a number, FIGS needs no more than our sizes, and is very slow beyond them.
    sizes = _SLOW_LADDER if labels and seed == SEEDS[0] else BUDGETS
    found = [peers.figs(coded[: len(real)], answers[: len(real)], cases, sizes, not labels)]
    # RIPPER takes minutes on more rows, and on these it is far behind the trees.
    if labels and len(labels) == 2 and seed == SEEDS[0]:
        some = np.random.default_rng(seed).permutation(len(real))[:_RIPPER_ROWS]
        found += [
            peers.ripper(inputs, real[some], answers[some], each.cases, sizes, c) for c in (0, 1)
        ]
    return trees, found
