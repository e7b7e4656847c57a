"""Gradient descent on a dense network, with checkpoints that are running means of its weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from nkdna_kg.learn.dense import Dense
from nkdna_kg.learn.progress import progress

Parameters = list[torch.Tensor]
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
Batches = Iterator[tuple[torch.Tensor, torch.Tensor]]

_RATE = 0.008
_DECAY = 0.05
_DROPPING_UNTIL = 0.7
# A checkpoint is a running mean of the weights over about this share of the steps.
_AVERAGED = 0.08
_CHECKPOINTS = 20
_MASK_SHIFTS = 61


@dataclass(frozen=True)
class Course:
    """`dropped` is a share of the features, and `shrinkage` the strength of the group lasso."""

    doing: str
    steps: int
    batch_rows: int
    dropped: float
    shrinkage: float


def descend(
    dense: Dense, batches: Batches, loss: Loss, course: Course, random: np.random.Generator
) -> Iterator[tuple[int, Parameters]]:
    """Train, giving the step and a checkpoint every so often.

    Most steps drop features at random, which suits noisy tables. The last drop none, which suits
    exact ones.
    """
    first, steps = dense.parameters[0].detach(), course.steps
    # Batches take shifting windows of one mask, which is far cheaper than drawing a new one.
    shape = course.batch_rows + _MASK_SHIFTS, len(first)
    kept = random.random(shape, np.float32) >= course.dropped
    mask = torch.from_numpy(kept).to(first) / (1 - course.dropped)
    average = dense.copy()
    for step in progress(range(1, steps + 1), course.doing):
        values, targets = next(batches)
        done = step / (steps + 1)
        if course.dropped and done < _DROPPING_UNTIL:
            values *= mask[step % _MASK_SHIFTS :][: len(values)]
        rate = _RATE * min(done / 0.05, 1 - done / 2, 2.2 * (1 - done))
        dense.descend(loss(dense(values), targets), rate, _DECAY)
        # A group lasso step, which switches off the features that say nothing.
        lengths = first.norm(dim=1, keepdim=True) + 1e-12
        first *= (1 - rate * course.shrinkage / lengths).clamp_(min=0)
        share = min(max(1 / (_AVERAGED * steps), 3 / (step + 3)), 1)
        for mean, tensor in zip(average, dense.parameters, strict=True):
            mean.lerp_(tensor.detach(), share)
        if step * _CHECKPOINTS // steps > (step - 1) * _CHECKPOINTS // steps:
            yield step, [mean.clone() for mean in average]
