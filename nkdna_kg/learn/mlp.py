"""The default learner: a ReLU network for a category or a number.

Most of the training drops input features at random, which suits noisy tables. The rest drops
none, which suits exact ones. Validation rows then choose among checkpoints from both parts.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import cross_entropy, mse_loss

from nkdna_kg.learn import rare_classes
from nkdna_kg.learn.dense import (
    FRAMEWORK,
    FRAMEWORK_VERSION,
    Dense,
    as_layers,
    choose_device,
    reproducibly,
)
from nkdna_kg.learn.examples import Examples
from nkdna_kg.learn.features import Features
from nkdna_kg.learn.graph_builder import GraphBuilder
from nkdna_kg.learn.progress import progress
from nkdna_kg.learn.settings import Training
from nkdna_kg.model.experience import Experience, Floats
from nkdna_kg.model.integrity import labels_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import Layer
from nkdna_kg.model.network import Network

METHOD = "mlp"
LAYERS = (128, 64)
_BINS = 24
_RATE = 0.008
_DECAY = 0.05
_DROPPED = 0.25
_DROPPING_UNTIL = 0.7
# A checkpoint is a running mean of the weights over about this share of the steps.
_AVERAGED = 0.08
_CHECKPOINTS = 20
_MOST_VALIDATION_ROWS = 20_000
_MASK_SHIFTS = 61

Parameters = list[torch.Tensor]
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def train_mlp(
    knowledge: Knowledge, training: Experience, validation: Experience, settings: Training
) -> Network:
    """Keep the checkpoint that is best on `validation`; with no such rows, keep the last."""
    random = np.random.default_rng(settings.seed)
    labels = labels_of(knowledge.outcome)
    device = choose_device(settings.device)
    held = validation if len(validation) else training
    loss: Loss = mse_loss
    if labels:
        repeats = rare_classes.repeats(training.outcomes, len(labels))
        training = training.take(
            np.arange(len(training)).repeat(repeats[training.outcomes.astype(int)])
        )
        loss = _corrected_cross_entropy(torch.tensor(np.log(repeats), device=device).float())
    features = Features(knowledge.inputs, training.inputs, _BINS, accepts_missing=True)
    data = Examples(features, training, labels is None, device, random)
    hidden = LAYERS if settings.layers is None else settings.layers
    dense = Dense([features.count, *hidden, len(labels or [None])], random, device)
    most = min(_MOST_VALIDATION_ROWS, data.block_rows)
    held_features, held_targets = data.tensors(held.take(random.permutation(len(held))[:most]))
    with reproducibly():
        checkpoints = _descend(dense, data, loss, settings.epochs, random)
        if len(validation):
            best = _best_calibrated(dense, checkpoints, held_features, held_targets)
        else:
            best = deque(checkpoints, maxlen=1)[0]
        outputs = dense(held_features, best)
    layers = as_layers(best, "softmax" if labels else "linear")
    layers[0] = data.absorb_centring(layers[0])
    if labels is None:
        errors = (outputs - held_targets).cpu().numpy().astype(float) * data.spread
        tolerance = float(f"{data.spread / 2:.2g}")
        return with_errors(_assemble(features, layers, data, None), errors, tolerance)
    emphasis = rare_classes.emphasis(outputs.softmax(dim=1).cpu().numpy().astype(float))
    layers[-1] = replace(layers[-1], biases=layers[-1].biases + np.log(emphasis, dtype=np.float32))
    network = _assemble(features, layers, data, labels)
    return replace(network, emphasis=tuple(emphasis.tolist()) if emphasis.max() > 1 else None)


def with_errors(network: Network, errors: Floats, tolerance: float) -> Network:
    """A network for a number, with how far off it is on rows that it was not trained on."""
    return replace(
        network,
        tolerance=tolerance,
        confidence=float(np.mean(np.abs(errors) <= tolerance)),
        typical_error=float(np.sqrt(np.mean(errors**2))),
    )


def _descend(
    dense: Dense, data: Examples, loss: Loss, epochs: int | None, random: np.random.Generator
) -> Iterator[Parameters]:
    """Train, giving a checkpoint every so often."""
    size = int(np.clip(data.rows // 32, 32, 256))
    per_epoch = math.ceil(data.rows / size)
    steps = per_epoch * epochs if epochs else max(min(50 * per_epoch, 2000), 800, 3 * per_epoch)
    first = dense.parameters[0].detach()
    first *= 0.5
    first[data.never_set] = 0
    # Batches take shifting windows of one mask, which is far cheaper than drawing a new one.
    kept = random.random((size + _MASK_SHIFTS, len(first)), np.float32) >= _DROPPED
    mask = torch.from_numpy(kept).to(data.device) / (1 - _DROPPED)
    shrinkage = math.sqrt(first.shape[1] / data.rows)
    batches, average = data.batches(size), dense.copy()
    for step in progress(range(1, steps + 1), f"Training on {data.rows:,} rows"):
        values, targets = next(batches)
        done = step / (steps + 1)
        if done < _DROPPING_UNTIL:
            values *= mask[step % _MASK_SHIFTS :][: len(values)]
        rate = _RATE * min(done / 0.05, 1 - done / 2, 2.2 * (1 - done))
        dense.descend(loss(dense(values), targets), rate, _DECAY)
        # A group lasso step, which switches off the features that say nothing.
        first *= (1 - rate * shrinkage / (first.norm(dim=1, keepdim=True) + 1e-12)).clamp_(min=0)
        share = min(max(1 / (_AVERAGED * steps), 3 / (step + 3)), 1)
        for mean, tensor in zip(average, dense.parameters, strict=True):
            mean.lerp_(tensor.detach(), share)
        if step * _CHECKPOINTS // steps > (step - 1) * _CHECKPOINTS // steps:
            yield [mean.clone() for mean in average]


def _corrected_cross_entropy(log_repeats: torch.Tensor) -> Loss:
    """For repeated rows, such that the network's own probabilities are those of the real table."""
    if not log_repeats.any():
        return cross_entropy
    return lambda logits, targets: cross_entropy(logits + log_repeats, targets)


def _best_calibrated(
    dense: Dense, checkpoints: Iterator[Parameters], features: torch.Tensor, targets: torch.Tensor
) -> Parameters:
    """The checkpoint of least loss, once its logits are scaled to suit (Guo et al. 2017)."""
    numeric = targets.is_floating_point()
    loss: Loss = mse_loss if numeric else cross_entropy
    scales = [1.0] if numeric else np.geomspace(0.3, 2, 15).tolist()

    def judged(checkpoint: Parameters) -> tuple[float, Parameters]:
        outputs = dense(features, checkpoint)
        error, scale = min((float(loss(outputs * scale, targets)), scale) for scale in scales)
        return error, [*checkpoint[:-2], *(tensor * scale for tensor in checkpoint[-2:])]

    return min(map(judged, checkpoints), key=lambda pair: pair[0])[1]


def _assemble(
    features: Features, layers: list[Layer], data: Examples, labels: tuple[str, ...] | None
) -> Network:
    graph = GraphBuilder()
    values = graph.dense(features.build(graph), layers)
    if labels is None:
        spread = graph.tensor("outcome.spread", np.array(data.spread))
        values = graph.apply("Mul", graph.in_double_precision(values), spread)
        values = graph.apply("Add", values, graph.tensor("outcome.mean", np.array(data.mean)))
    return Network(
        FRAMEWORK,
        FRAMEWORK_VERSION,
        graph.finish(values),
        features.inputs(),
        "probabilities" if labels else "number",
        labels,
        features.names(),
    )
