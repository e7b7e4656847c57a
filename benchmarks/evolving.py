"""Partly trained agents pool their steps through a hub, and what that saves a newcomer."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.agents import drawing, random_walls, shortest, steps_needed
from nkdna_kg import KnowledgeBase
from nkdna_kg.learn.q_network import QNetwork
from nkdna_kg.learn.worlds import maze_world
from nkdna_kg.runtime.acting import decider_of

SEEDS, DONORS, DONORS_STEPS = 20, 4, 300


def is_optimal(knowledge, walls):
    decider = decider_of(knowledge)
    played = maze_world(drawing(walls)).play(lambda x, _: decider.decide(x).outcomes, [0])
    return len(played.cases) == shortest(walls)


def newcomer(folder, hub, walls, seed):
    """The steps that it takes after pulling, until it follows a shortest route."""
    kb = KnowledgeBase(folder)
    kb.pull(hub.path, "maze", with_experience=True)
    knowledge = kb["maze"].knowledge
    if is_optimal(knowledge, walls):
        return 0
    rows = list(kb.session.repository.current().present_rows("maze").values())
    return steps_needed(knowledge, walls, seed, rows, QNetwork.resumed(knowledge), 4)


def trial(folder, seed):
    walls = random_walls(np.random.default_rng(seed))
    (maze := folder / "maze.txt").write_text(drawing(walls))
    hub, optimal = KnowledgeBase(folder / "hub"), 0
    for number in range(DONORS):
        kb = KnowledgeBase(folder / f"donor{number}")
        donor = kb.learn(
            "maze", env=maze, steps=DONORS_STEPS, max_rules=2, seed=seed * DONORS + number
        )
        optimal += is_optimal(donor.knowledge, walls)
        if number:
            kb.pull(hub.path, "maze", with_experience=True)
        kb.push(hub.path, "maze", with_experience=True)
    before = is_optimal(hub["maze"].knowledge, walls)
    evolved = hub.evolve("maze", seed=seed)
    needed = newcomer(folder / "newcomer", hub, walls, seed)
    bare = replace(hub["maze"].knowledge, states=())
    alone = [steps_needed(bare, walls, seed, [], None, updates) for updates in (4, 64)]
    return needed, *alone, hub["maze"].experience_count, optimal, before, evolved.better


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        folders = [Path(tempfile.mkdtemp(dir=folder)) for _ in range(SEEDS)]
        results = np.array([trial(*pair) for pair in zip(folders, range(SEEDS), strict=True)])
    needed, alone, busier, donated, optimal, before, better = results.T

    def spread(steps):
        low, middle, high = np.percentile(steps, [25, 50, 75])
        return f"{middle:,.0f} ({low:,.0f} to {high:,.0f}; most {steps.max():,})"

    fresh = min(alone, busier, key=np.median)
    return [
        ("Measure", "Result"),
        ("Newcomer's steps after pulling: median (quartiles)", spread(needed)),
        ("An agent's steps alone", spread(alone)),
        ("An agent's steps alone, with 16 times the updates", spread(busier)),
        (
            "Newcomer's median over the better of those",
            f"{np.median(needed) / np.median(fresh):.2f}",
        ),
        ("Seeds on which it needs at most half", f"{(2 * needed <= fresh).sum()} of {SEEDS}"),
        ("Donors' steps, together", f"{np.median(donated):,.0f}"),
        ("Donors that were optimal by themselves", f"{optimal.sum()} of {SEEDS * DONORS}"),
        ("Hubs that were optimal before evolving", f"{before.sum()} of {SEEDS}"),
        ("Hubs whose version was replaced", f"{better.sum()} of {SEEDS}"),
        ("Hubs that were optimal afterwards", f"{(needed == 0).sum()} of {SEEDS}"),
    ]
