"""Deep Q-learning against Stable-Baselines3's, recording, reuse in a changed maze, and rules."""

import copy
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN

from nkdna_kg import KnowledgeBase
from nkdna_kg.examples import maze as paper
from nkdna_kg.learn.mazes import Maze, MazeEnv, parse_maze
from nkdna_kg.learn.q_learning import Agent
from nkdna_kg.learn.q_network import QNetwork
from nkdna_kg.learn.recipes import Recipe, default_recipe, default_steps
from nkdna_kg.learn.spaces import new_agent
from nkdna_kg.learn.worlds import World, maze_world

SEEDS = 5
# As RL Zoo's dqn.yml has them. Its target is renewed before each run of 128 updates.
ZOO = Recipe((256, 256), 0.99, 2.3e-3, 1.0, 64, 1000, 256, 128, 128, 0.16, 0.04)
PAPER = Recipe((16,), 0.9, 0.01, 1.0, 32, 1000, 1, 1, 25, 0.5, 0.05)
SIDE = 6
BLOCKS = list(np.ndindex(SIDE, SIDE))
GAPS = [(b, n) for b in BLOCKS for n in ((b[0] + 1, b[1]), (b[0], b[1] + 1)) if n in BLOCKS]
PERFECT = 500


def paper_maze():
    blocks = range(paper.START, paper.GOAL + 1)
    leads = [[paper.step(b, move) - 1 for move in paper.MOVES] for b in blocks[:-1]]
    maze = Maze(tuple(map(str, blocks)), (*leads, [7] * 4), 0, frozenset({7}))
    return MazeEnv(maze, paper.PICTURE)


def cartpole():
    return gymnasium.make("CartPole-v1", disable_env_checker=True)


def ours(make, recipe, steps, seed):
    """Steps per CPU second, with every checkpoint's evaluation, and the kept policy."""
    world = World(make(), make)
    knowledge = new_agent("agent", world.environment, None, None)
    started = time.process_time()
    network = Agent(knowledge, [], recipe, seed, steps).train(world)
    seconds = time.process_time() - started
    kept = QNetwork.resumed(replace(knowledge, network=network))
    every = np.ones((100, len(network.labels)), bool)
    return steps / seconds, lambda cases, _: kept.best_actions(cases, every)


def theirs(make, recipe, steps, seed):
    """The same without the time of evaluating. It stops once its return cannot be bettered."""
    model = DQN(
        "MlpPolicy",
        make(),
        learning_rate=recipe.rate,
        buffer_size=100_000,
        learning_starts=recipe.warm_up,
        batch_size=recipe.batch,
        gamma=recipe.discount,
        train_freq=recipe.train_every,
        gradient_steps=recipe.updates,
        target_update_interval=recipe.target_every if recipe.updates == 1 else 10,
        exploration_fraction=recipe.exploring,
        exploration_final_eps=recipe.epsilon,
        policy_kwargs={"net_arch": list(recipe.layers)},
        seed=seed,
        device="cpu",
    )
    world, checkpoints, judging = World(make(), make), [], 0.0

    def policy(cases, _):
        shaped = cases.reshape(-1, *model.observation_space.shape)
        return model.predict(shaped.astype(model.observation_space.dtype), deterministic=True)[0]

    def keep(*_):
        nonlocal judging
        if model.num_timesteps % (steps // 20):
            return True
        paused = time.process_time()
        merit = world.play(policy, range(30), recipe.discount).merit
        checkpoints.append((merit, copy.deepcopy(model.q_net.state_dict())))
        judging += time.process_time() - paused
        return merit[0] < PERFECT

    started = time.process_time()
    model.learn(steps, callback=keep)
    seconds = time.process_time() - started - judging
    model.q_net.load_state_dict(max(checkpoints, key=lambda checkpoint: checkpoint[0])[1])
    return model.num_timesteps / seconds, policy


def training(name, make, recipe, steps):
    ours(make, recipe, 1300, 0)
    speeds, returns = [], []
    for learner in (ours, theirs):
        runs = [learner(make, recipe, steps, seed) for seed in range(SEEDS)]
        speeds.append(np.mean([speed for speed, _ in runs]))
        fresh = range(1000, 1050)
        returns.append([World(make(), make).play(policy, fresh).merit[0] for _, policy in runs])
    shown = [f"{np.mean(each):.0f} ({', '.join(f'{x:.0f}' for x in each)})" for each in returns]
    return [
        (f"{name}: steps per CPU second", *(f"{x:,.0f}" for x in speeds), _ratio(*speeds)),
        (f"{name}: best return within {steps:,} steps", *shown, _ratio(*map(np.mean, returns))),
    ]


def recording(kb, steps=200_000):
    actions = np.random.default_rng(0).integers(2, size=steps).tolist()

    def loop(env):
        started = time.process_time()
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        env.close()
        return (time.process_time() - started) / steps * 1e6

    times = [
        (loop(kb.recorder(f"recorded{turn}", cartpole())), loop(cartpole())) for turn in range(3)
    ]
    pair = np.min(times, axis=0)
    name = "CartPole loop, µs a step: recorded and committed, or not"
    return [(name, *(f"{x:.1f}" for x in pair), _ratio(*pair))]


def drawing(walls):
    """A square maze from corner to corner. A wall is the pair of blocks that it parts."""
    marks = {(0, 0): "S", (SIDE - 1, SIDE - 1): "G"}
    lines = ["+" + "-+" * SIDE]
    for row in range(SIDE):
        blocks = [(row, column) for column in range(SIDE)]
        right = [(b, (row, b[1] + 1)) in walls or b[1] == SIDE - 1 for b in blocks]
        below = [(b, (row + 1, b[1])) in walls or row == SIDE - 1 for b in blocks]
        pairs = zip(blocks, right, strict=True)
        lines.append("|" + "".join(marks.get(b, " ") + " |"[wall] for b, wall in pairs))
        lines.append("+" + "".join(" -"[wall] + "+" for wall in below))
    return "\n".join(lines)


def shortest(walls):
    try:
        return parse_maze(drawing(walls)).shortest_route()
    except ValueError:
        return None


def random_walls(random):
    walls = None
    while walls is None or not shortest(walls):
        walls = [GAPS[at] for at in random.permutation(len(GAPS))[: len(GAPS) // 3]]
    return walls


def moved_wall(folder, seed):
    """The steps that the donor took, and that the receiver and a fresh agent need.

    A random wall moves onto the donor's route, so that its policy no longer reaches the goal.
    """
    random = np.random.default_rng(seed)
    walls = random_walls(random)
    (folder / "old.txt").write_text(drawing(walls))
    giver, taker = (KnowledgeBase(folder / f"{who}{seed}") for who in ("giver", "taker"))
    donor = giver.learn("maze", env=folder / "old.txt", steps=3000, max_rules=4, seed=seed)
    giver.export("maze", folder / "maze.nkdna", with_experience=True)
    taker.import_file(folder / "maze.nkdna")
    received = taker["maze"].knowledge
    network, every = QNetwork.resumed(received), np.ones((1, 4), bool)
    played = maze_world(drawing(walls)).play(lambda x, _: network.best_actions(x, every), [0])
    route = [BLOCKS[int(block)] for block in played.cases[:, 0]]
    crossed = [gap for gap in GAPS if set(gap) <= set(route) and gap not in walls]
    moved = None
    while moved is None or not shortest(moved):
        moved = [*walls[1:], crossed[random.integers(len(crossed))]]
        walls = [*walls[1:], walls[0]]
    rows = list(taker._repository.current().present_rows("maze").values())
    needs = [
        steps_needed(replace(received, states=()), moved, seed, *given)
        for given in ((rows, network, 4), ([], None, 4), ([], None, 64))
    ]
    return donor.experience_count, *needs


def steps_needed(knowledge, walls, seed, batches, network, updates):
    """Until the greedy policy takes a shortest route, as looked at after every run of updates."""
    world, judge, best = maze_world(drawing(walls)), parse_maze(drawing(walls)), shortest(walls)
    most = default_steps(knowledge)
    recipe = replace(default_recipe(knowledge), updates=updates)
    agent = Agent(knowledge, batches, recipe, seed, most, network)

    def is_solved():
        moves = agent.policy(np.arange(SIDE**2, dtype=float)[:, None], None).astype(int)
        block = judge.start
        for _ in range(best):
            block = judge.leads[block][moves[block]]
        return block in judge.goals

    agent.rehearse()
    agent.explore(world.walker, most, is_solved)
    return agent.taken


def reuse(folder):
    donor, received, *afresh = np.median([moved_wall(folder, seed) for seed in range(20)], axis=0)
    # The receiver rehearses, so the fresh agent also gets a try with 16 times the updates.
    fresh = min(afresh)
    name = f"Moved wall, steps: after a donor's {donor:,.0f}, or afresh"
    return [(name, f"{received:,.0f}", f"{fresh:,.0f}", _ratio(received, fresh))]


def rules(kb, files):
    kb.learn("own", env="CartPole-v1", max_rules=8)
    kb.import_file(files / "ppo-CartPole-v1.zip", name="ppo", env="CartPole-v1", max_rules=8)
    kb.import_file(files / "ppo-LunarLander-v2.zip", name="lander", env="LunarLander-v3")
    names = {"own": "CartPole, our agent", "ppo": "CartPole, PPO", "lander": "Lunar Lander, PPO"}
    rows = []
    for domain, name in names.items():
        pair = [kb[domain].scores[score].value for score in ("rules return", "return")]
        name = f"{name}: return of {len(kb[domain].rules)} rules, or the network"
        rows.append((name, *(f"{x:.0f}" for x in pair), _ratio(*pair)))
    return rows


def _ratio(one, other):
    return f"{one / other:.2f}"


def run(data):
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kb = KnowledgeBase(folder / "knowledge")
        return [
            ("Measure", "Ours", "Stable-Baselines3, or the other case", "Ratio"),
            *training("The paper's 8-16-4 network", paper_maze, PAPER, 4000),
            *training("RL Zoo's CartPole", cartpole, ZOO, 50_000),
            *recording(kb),
            *reuse(folder),
            *rules(kb, data.parent / "files" / "sb3"),
        ]
