"""A skill memory beside policies that a plain torch loop clones one by one."""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from nkdna_kg import KnowledgeBase, SkillVector
from nkdna_kg.api.skill_memory.skill_pupils import world_for
from nkdna_kg.examples import balance, lander
from nkdna_kg.examples.task_families import spread
from nkdna_kg.learn.skills import cloning, probes
from nkdna_kg.learn.skills.storing import lessons_of
from nkdna_kg.runtime.skill_networks import encoded
from nkdna_kg.runtime.skill_networks import run as run_network

FAMILIES = {"cart-pole": (balance, balance.Balance), "Lunar Lander": (lander, lander.Hover)}
SEED = 76
SKILLS, UNSEEN, ADDED, MANY = 64, 16, 8, 256
STORED_EPISODES, UNSEEN_EPISODES = 2, 6
# Steps and batch size: enough to clone well, and those of our own cloning.
FULL, BRIEF = (1000, 64), (150, 32)


def run(data: Path) -> list[tuple[str, ...]]:
    torch.set_num_threads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        columns = [
            dict(Trial(family, env, KnowledgeBase(Path(folder, str(at))), SEED + at).figures())
            for at, (family, env) in enumerate(FAMILIES.values())
        ]
    rows = ((name, *(column[name] for column in columns)) for name in columns[0])
    return [("measure", *FAMILIES), *rows]


class PlainLoop:
    """Each policy starts from the clone of the central task, with fused Adam and our own loss."""

    def __init__(self, teacher: Callable, states: np.ndarray, central: dict, limit: np.ndarray):
        self._teacher, self._states, self._limit = teacher, states, limit
        self._centres, self._spreads = states.mean(axis=0), states.std(axis=0) + 1e-6
        self._inputs = torch.tensor((states - self._centres) / self._spreads, dtype=torch.float32)
        self._unit = teacher(central, states).std(axis=0)
        linear, tanh = torch.nn.Linear, torch.nn.Tanh
        layers = linear(states.shape[1], 32), tanh(), linear(32, 32), tanh(), linear(32, len(limit))
        self._base = self._trained(torch.nn.Sequential(*layers), central, 1500, 128, 0.01)

    def clone(self, task: dict, steps: int, batch: int) -> Callable:
        rate = 0.003 if (steps, batch) == FULL else 0.01
        network = self._trained(copy.deepcopy(self._base), task, steps, batch, rate)
        matrices = (torch.column_stack([x.weight, x.bias]).detach() for x in network[::2])
        weights = np.concatenate([matrix.numpy().ravel() for matrix in matrices])
        layers = (self._states.shape[1], 32, 32, len(self._limit))

        def policy(states: np.ndarray) -> np.ndarray:
            outputs = run_network(weights, layers, (states - self._centres) / self._spreads)
            return (outputs * self._unit).clip(-self._limit, self._limit)

        return policy

    def _trained(self, network, task: dict, steps: int, batch: int, rate: float):
        actions = self._teacher(task, self._states)
        targets = torch.tensor(actions / self._unit, dtype=torch.float32)
        # Where the teacher saturates, an output beyond the limit is right.
        lows = torch.tensor(np.where(actions >= self._limit, 0, np.inf), dtype=torch.float32)
        highs = torch.tensor(np.where(actions <= -self._limit, 0, np.inf), dtype=torch.float32)
        optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
        for step in range(steps):
            start = step * batch % (len(targets) - batch)
            rows = slice(start, start + batch)
            optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
            gaps = (network(self._inputs[rows]) - targets[rows]).clamp(-highs[rows], lows[rows])
            optimiser.zero_grad()
            gaps.square().mean().backward()
            optimiser.step()
        return network


class Trial:
    def __init__(self, family, env: Callable, kb: KnowledgeBase, seed: int) -> None:
        self.family, self.env, self.kb, self.seed = family, env, kb, seed
        self.tasks, self.random = family.tasks(SKILLS, seed), np.random.default_rng(seed)
        self.lows, self.highs = np.transpose(list(family.RANGES.values()))
        drawn = self.random.uniform(self.lows, self.highs, (UNSEEN, len(self.lows)))
        self.unseen = [dict(zip(family.RANGES, row, strict=True)) for row in drawn.tolist()]
        self.teach = partial(kb.learn_skills, teacher=family.teacher, env=env, seed=seed)
        torch.manual_seed(seed)

    def figures(self) -> Iterator[tuple[str, str]]:
        # So that neither side pays for imports.
        self.teach("warm-up", self.tasks[:1], layers=2)
        torch.optim.Adam([torch.zeros(1, requires_grad=True)], fused=True)
        skills, ours = _timed(lambda: self.teach("skills", self.tasks))
        plain, setting_up = _timed(lambda: self._plain_loop(skills))
        originals, theirs = _timed(lambda: [plain.clone(task, *FULL) for task in self.tasks])
        brief, briefly = _timed(lambda: [plain.clone(task, *BRIEF) for task in self.tasks])
        yield "teaching and storing, CPU s", f"{ours:.1f}"
        yield "plain loop, CPU s", f"{setting_up + theirs:.1f}"
        yield "our share of that time", f"{ours / (setting_up + theirs):.3f}"
        yield "plain loop cut to 150 steps, CPU s", f"{setting_up + briefly:.1f}"

        stored = partial(self._return, self.tasks, STORED_EPISODES)
        original = stored(originals)
        teachers = [partial(self.family.teacher, task) for task in self.tasks]
        yield "originals' return", f"{original:.1f}"
        yield "teachers", f"{stored(teachers) / original:.3f}"
        yield "plain loop cut to 150 steps", f"{stored(brief) / original:.3f}"
        yield "stored skills", f"{stored(map(skills.recall, self.tasks)) / original:.3f}"
        yield from self._unseen(skills, plain)
        closeness = spearmanr(pdist(skills.memory.vectors), pdist(self._points(self.tasks)))
        yield "rank correlation of distances", f"{closeness.statistic:.3f}"
        yield f"compression at {SKILLS}", f"{skills.memory.compression:.1f}x"

        decoders = {skills.memory.decoder}
        for number in (1, 2, 3):
            self.teach("skills", self._further_out(number))
            decoders.add(skills.memory.decoder)
        yield "additions that rebuilt the decoder", f"{len(decoders) - 1} of 3"
        yield "old skills after them", f"{stored(map(skills.recall, self.tasks)) / original:.3f}"
        many = self.teach("many", self.family.tasks(MANY, self.seed))
        yield f"compression at {MANY}", f"{many.memory.compression:.1f}x"
        yield (
            f"first tasks from {MANY} others",
            (f"{stored(map(many.recall, self.tasks)) / original:.3f}"),
        )

    def _unseen(self, skills, plain: PlainLoop) -> Iterator[tuple[str, str]]:
        played, memory = partial(self._return, self.unseen, UNSEEN_EPISODES), skills.memory
        originals = [plain.clone(task, *FULL) for task in self.unseen]
        original = played(originals)
        states = probes.jittered(skills.knowledge.inputs, self.states, self.random)
        answers = np.array([policy(states) for policy in originals])
        lessons = lessons_of(skills.knowledge, memory.arrays, states, answers)
        weights = cloning.clones(lessons, memory.arrays["base"], memory.layers, 1)
        gaps = self._points(self.unseen)[:, None] - self._points(self.tasks)
        cues = {
            "unseen policies": [skills.encode(x, states=self.states) for x in originals],
            "unseen policies, encoder alone": [
                SkillVector.of(memory.decoder, x) for x in encoded(memory.arrays, weights)
            ],
            "zero-shot": self.unseen,
            "nearest stored policy": [self.tasks[x] for x in np.square(gaps).sum(2).argmin(1)],
        }
        for name, each in cues.items():
            recall = partial(skills.recall, extrapolate=name.endswith("alone"))
            yield name, f"{played(map(recall, each)) / original:.3f}"

    def _plain_loop(self, skills) -> PlainLoop:
        """Gathers its states as the memory does."""
        points, teacher = self._points(self.tasks), self.family.teacher
        played = [self.tasks[at] for at in probes.far_apart(points, 8)]
        pupils = [(world_for(self.env, task), partial(teacher, task)) for task in played]
        space = self.env(played[0]).action_space
        self.states = probes.visited(pupils, np.array([space.low, space.high], float), self.random)
        states = probes.jittered(skills.knowledge.inputs, self.states, self.random)
        central = self.tasks[np.square(points).sum(axis=1).argmin()]
        return PlainLoop(teacher, states, central, self.env(central).action_space.high)

    def _further_out(self, number: int) -> list[dict]:
        """Tasks over ranges that are a tenth wider in each round."""
        margins = 0.05 * number * (self.highs - self.lows)
        ends = zip(self.lows - margins, self.highs + margins, strict=True)
        return spread(dict(zip(self.family.RANGES, ends, strict=True)), ADDED, self.seed + number)

    def _points(self, tasks: list[dict]) -> np.ndarray:
        values = np.array([list(task.values()) for task in tasks])
        return 2 * (values - self.lows) / (self.highs - self.lows) - 1

    def _return(self, tasks: list[dict], episodes: int, policies) -> float:
        """The mean over tasks. Every set of policies plays the same episodes."""
        returns = []
        for at, (task, policy) in enumerate(zip(tasks, policies, strict=True)):
            seeds = range(start := self.seed * 1000 + at * episodes, start + episodes)
            world = world_for(self.env, task)
            returns.append(world.play(lambda cases, _, act=policy: act(cases), seeds).returns)
        return float(np.mean(returns))


def _timed(work: Callable):
    start = time.process_time()
    return work(), time.process_time() - start
