"""Deep Q-learning with replay, from an agent's recorded steps (Mnih et al. 2015)."""

import math

import numpy as np
import torch
from torch.nn.functional import mse_loss

from nkdna_kg.learn.dense import (
    FRAMEWORK,
    FRAMEWORK_VERSION,
    Dense,
    as_layers,
    choose_device,
    reproducibly,
)
from nkdna_kg.learn.features import Features
from nkdna_kg.learn.graph_builder import GraphBuilder
from nkdna_kg.learn.progress import progress
from nkdna_kg.learn.settings import Training
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Experience, Mask
from nkdna_kg.model.integrity import labels_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Network

METHOD = "deep Q-learning"
LAYERS = (64, 64)
DISCOUNT = 0.95
_BATCH = 32
_RATE = 0.01
_UPDATES = 3000
_TARGET_EVERY = 25


def train_q_network(
    knowledge: Knowledge, steps: Experience, allowed_next: Mask, settings: Training
) -> Network:
    """`allowed_next`, of shape (steps, actions), says what can be done in each next state."""
    actions, then = labels_of(knowledge.outcome), steps.feedback
    if actions is None or then is None:
        raise InputError(f"{knowledge.name} has no actions with rewards to learn from")
    random = np.random.default_rng(settings.seed)
    device = choose_device(settings.device)
    gaps = bool(np.isnan(steps.inputs).any())
    features = Features(knowledge.inputs, steps.inputs, 8, accepts_missing=gaps)
    discount = DISCOUNT if settings.discount is None else settings.discount
    goes_on = ~then.terminal & allowed_next.any(axis=1)
    # Values are learned on one scale, whatever the unit of the rewards.
    scale = float(np.abs(then.rewards).max() or 1.0) / 100
    replay = [
        torch.from_numpy(np.ascontiguousarray(array)).to(device)
        for array in (
            features(steps.inputs),
            steps.outcomes.astype(np.int64)[:, None],
            (then.rewards / scale).astype(np.float32),
            features(then.next_inputs),
            (discount * goes_on).astype(np.float32),
            ~allowed_next & goes_on[:, None],
        )
    ]
    hidden = LAYERS if settings.layers is None else settings.layers
    dense = Dense([features.count, *hidden, len(actions)], random, device, spread=0.3)
    per_epoch = math.ceil(len(steps) / _BATCH)
    updates = settings.epochs * per_epoch if settings.epochs else max(_UPDATES, 10 * per_epoch)
    with reproducibly():
        for update in progress(range(updates), f"Replaying {len(steps):,} steps"):
            if update % _TARGET_EVERY == 0:
                target = dense.copy()
            drawn = torch.from_numpy(random.integers(len(steps), size=_BATCH)).to(device)
            states, taken, rewards, nexts, discounts, barred = (column[drawn] for column in replay)
            onward = dense(nexts, target).masked_fill(barred, -math.inf).amax(dim=1)
            loss = mse_loss(dense(states).gather(1, taken)[:, 0], rewards + discounts * onward)
            dense.descend(loss, _RATE * min(1.0, 3 * (1 - update / updates)))
    learned = dense.copy()
    learned[-2:] = [tensor * scale for tensor in learned[-2:]]
    graph = GraphBuilder()
    values = graph.dense(features.build(graph), as_layers(learned, "linear"))
    return Network(
        FRAMEWORK,
        FRAMEWORK_VERSION,
        graph.finish(values),
        features.inputs(),
        "action values",
        actions,
        features.names(),
    )
