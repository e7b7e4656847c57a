"""Zhang, Sanin and Szczerbicki, "Towards Neural Knowledge DNA", section 6."""

import numpy as np
import pytest

from nkdna_kg import KnowledgeBase
from nkdna_kg.examples import maze
from nkdna_kg.model.layers import layer_sizes
from tests.support import nkdna, write_csv

BEST = {1: "right", 2: "up", 3: "right", 4: "right", 5: "up", 6: "right", 7: "up"}


def optimal_values():
    values = dict.fromkeys(range(1, 9), 0.0)
    for _ in range(20):
        worth = {
            (block, move): 100 * (reached == 8) + 0.9 * values[reached]
            for block in BEST
            for move in maze.MOVES
            for reached in [maze.step(block, move)]
        }
        values |= {block: max(worth[block, move] for move in maze.MOVES) for block in BEST}
    return worth


def test_the_demo_prints_the_route_the_moves_and_the_reuse(tmp_path):
    done = nkdna(tmp_path, "demo", "maze")
    assert done.returncode == 0
    assert "`route`: 1, 4, 7, 8" in done.stdout
    assert all(f"block {block}: {move}" in done.stdout for block, move in BEST.items())
    assert "1,000 experiences. Without training it walks: 1, 4, 7, 8" in done.stdout
    assert KnowledgeBase(tmp_path)["maze"].decide({"block": 1}).value == "right"


def test_the_four_elements_are_stored(learned):
    count = 'SELECT (COUNT(?x) AS ?n) {{ ?x a nk:{} ; nk:inDomain/rdfs:label "maze" }}'
    counts = [learned.query(count.format(kind))[0].n for kind in ("State", "Action", "Experience")]
    assert counts == [8, 4, 1000]
    assert layer_sizes(learned["maze"].knowledge.network.graph) == [8, 16, 4]


def test_the_network_holds_the_optimal_action_values(learned):
    for (block, move), worth in optimal_values().items():
        query = f'SELECT (nk:score("maze", nk:case("block", {block}), "{move}") AS ?q) {{}}'
        assert learned.query(query)[0].q == pytest.approx(worth, abs=1)


@pytest.mark.parametrize("seed", [1, 2])
def test_other_seeds_learn_every_move(empty, seed):
    agent = maze.learn_maze(empty, seed)
    for using in ("rules", "network"):
        assert {b: agent.decide({"block": b}, using=using).value for b in BEST} == BEST


def test_a_users_own_steps_with_barred_actions_and_other_units(empty, tmp_path):
    """A corridor of five rooms. Jumping to the end would be best, but only room 3 allows it."""
    random = np.random.default_rng(0)
    steps = []
    for room in random.integers(4, size=600).tolist():
        available = ["back", "on", "jump"] if room == 3 else ["back", "on"]
        action = str(random.choice(available))
        reached = {"back": max(room - 1, 0), "on": min(room + 1, 3), "jump": 4}[action]
        steps.append(
            {
                "room": f"r{room}",
                "action": action,
                "pay": 0.01 * (reached == 4),
                "terminal": reached == 4,
            }
            | {"next_room": f"r{reached}", "available": "|".join(available)}
        )
    agent = empty.learn(
        "walk", write_csv(tmp_path / "steps.csv", steps), target="action", reward="pay"
    )
    assert [agent.act(f"r{room}") for room in range(4)] == ["on", "on", "on", "jump"]
