"""Training the graph network: each skill is predicted from its neighbours, and hidden links from
those that are left."""

from collections.abc import Callable

import numpy as np
import torch

from nkdna_kg.learn.dense import Dense, as_layers, reproducibly
from nkdna_kg.learn.graph_builder import GraphBuilder
from nkdna_kg.learn.progress import progress
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.network import ELEMENT_TYPES, GRAPH_INPUT, OperatorGraph
from nkdna_kg.model.skill_graph import NEIGHBOURS
from nkdna_kg.runtime.skill_graph import Nodes

MESSAGE_STEPS, LINK_STEPS = 400, 200
_UNITS, _RATE = 32, 0.02
_BATCH = 64
# Each step keeps some of this many neighbours, so that no skill is learned by its neighbourhood.
_CANDIDATES = 12
_HIDDEN_LINKS = 0.2
_AS_NEW_NODES = 0.25


class _Network:
    """Dense layers over standardised features, whose outputs start at zero."""

    def __init__(self, features: Floats, sizes: list[int], random: np.random.Generator) -> None:
        rows = features.reshape(-1, features.shape[-1])
        spreads = rows.std(axis=0)
        self._centres, self._spreads = rows.mean(axis=0), np.where(spreads > 1e-9, spreads, 1)
        self._dense = Dense([rows.shape[1], *sizes], random, torch.device("cpu"))
        self._dense.parameters[-2].detach().zero_()

    def __call__(self, features: Floats) -> torch.Tensor:
        values = _tensor((features - self._centres) / self._spreads)
        return self._dense(values.flatten(0, -2)).reshape(*values.shape[:-1], -1)

    def fit(self, loss: Callable[[], torch.Tensor], steps: int, decay: float, doing: str) -> None:
        for step in progress(range(steps), doing):
            self._dense.descend(loss(), _RATE * (1 - step / steps), decay)

    def graph(self, factors: Floats) -> OperatorGraph:
        """`factors` multiply the outputs."""
        builder, layers = GraphBuilder(), as_layers(self._dense.parameters, "linear")
        values = builder.apply("Sub", GRAPH_INPUT, builder.tensor("centres", self._centres))
        values = builder.apply("Div", values, builder.tensor("spreads", self._spreads))
        values = builder.apply("Cast", values, to=ELEMENT_TYPES["float32"])
        values = builder.dense(builder.apply("Transpose", values), layers)
        scaling = builder.tensor("factors", factors.astype(np.float32))
        return builder.finish(builder.apply("Mul", values, scaling))


@reproducibly()
def message_network(nodes: Nodes, seed: int) -> OperatorGraph:
    """As `runtime.skill_graph.predicted_vectors` uses it."""
    random, described = np.random.default_rng(seed), nodes.described
    tasks, size = nodes.tasks[described], nodes.vectors.shape[1]
    # The nearest is the skill itself, or a twin with the same task.
    neighbours = nodes.neighbours(tasks, _CANDIDATES + 1)[:, 1:]
    edges, width = nodes.edges(tasks, neighbours), tasks.shape[1]
    ways = _tensor(edges[..., None, :width])
    gaps = _tensor((nodes.vectors[neighbours] - nodes.vectors[described, None]) / nodes.spread)
    network = _Network(edges, [_UNITS, _UNITS, 1 + size * width], random)

    def loss() -> torch.Tensor:
        rows = random.permutation(len(tasks))[:_BATCH, None]
        at = rows, random.random(neighbours[rows[:, 0]].shape).argsort()[:, :NEIGHBOURS]
        said = network(edges[at])
        errors = gaps[at] + (said[..., 1:].reshape(len(rows), -1, size, width) * ways[at]).sum(3)
        together = (said[..., :1].softmax(1) * errors).sum(1)
        return torch.as_tensor(together.norm(dim=1).mean() + 0.2 * errors.norm(dim=2).mean())

    network.fit(loss, MESSAGE_STEPS, 0.1, "learning from neighbours")
    return network.graph(np.append(1, np.full(size * width, nodes.spread)))


@reproducibly()
def link_network(nodes: Nodes, seed: int) -> OperatorGraph:
    """As `runtime.skill_graph.link_shares` uses it."""
    random, links = np.random.default_rng(seed), np.argwhere(nodes.follows)
    sources = np.unique(links[:, 0])[:_BATCH]
    network = _Network(
        nodes.pairs(nodes.vectors[sources], sources, nodes.follows), [_UNITS, 1], random
    )
    count = min(int(np.ceil(_HIDDEN_LINKS * len(links))), _BATCH)

    def loss() -> torch.Tensor:
        starts, ends = random.permutation(links)[:count].T
        left = nodes.follows.copy()
        left[starts, ends] = 0
        if random.random() < _AS_NEW_NODES:
            left[starts] = left[:, starts] = 0
        pairs = nodes.pairs(nodes.vectors[starts], starts, left)
        barred = np.where(left[starts], np.inf, 0)
        barred[np.arange(count), starts] = np.inf
        scores = network(pairs)[..., 0] - _tensor(pairs[..., 0] + barred)
        return torch.nn.functional.cross_entropy(scores, torch.from_numpy(ends.copy()))

    network.fit(loss, LINK_STEPS, 1.0, "learning links")
    return network.graph(np.ones(1))


def _tensor(array: Floats) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.float32))
