"""Which of a graph's outputs decides, and what it means."""

import math
from dataclasses import replace

import numpy as np

from nkdna_kg.exchange.networks.inputs import (
    TARGET,
    category_variable,
    is_normalised,
    rescaled,
    statistics,
)
from nkdna_kg.exchange.networks.samples import Samples
from nkdna_kg.exchange.networks.source import Source
from nkdna_kg.model import limits
from nkdna_kg.model.adoption import Adoption
from nkdna_kg.model.errors import InputError, listed, unknown_name
from nkdna_kg.model.names import is_number
from nkdna_kg.model.network import Array, Network, OperatorGraph, OutputReading
from nkdna_kg.model.variables import ArrayVariable, CategoryVariable, NumberVariable, Variable
from nkdna_kg.runtime.feeding import Batch

_RESHAPING = {"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast"}


def interpreted(
    network: Network, results: list[Batch], source: Source, samples: Samples, options: Adoption
) -> tuple[Variable, Network, bool]:
    """The outcome, the network that decides it, and whether the labels' order is only assumed.

    `results` are the graph's outputs for groups of cases, whose sequences differ in length.
    """
    name = options.get("output") or source.output or _chosen(results[0], source)
    if name not in results[0]:
        raise unknown_name("output", name, results[0])
    values, network = results[0][name], replace(network, output=name)
    sizes = zip(*(each[name].shape[1:] for each in results), strict=True)
    shape = tuple(size if len({size, *rest}) == 1 else -1 for size, *rest in sizes)
    is_label = values.dtype.kind != "f" and math.prod(shape) == 1
    is_vector = sum(size != 1 for size in shape) < 2 and -1 not in shape
    width = math.prod(shape) if is_vector else shape[-1]
    given = options.get("labels")
    own = source.labels if given is None else tuple(given)
    target = (
        samples.variable(samples.target, None) if samples.target and samples.has_truth else None
    )
    squashed = _last_operator(network.graph, name) == "Sigmoid"
    if is_normalised(options, TARGET):
        if own or values.dtype.kind != "f":
            raise InputError("--target-mean and --target-std are for numbers, and it gives classes")
        mean, std = (x.astype(values.dtype) for x in statistics(options, [], TARGET))
        if not {len(mean), len(std)} <= {1, *shape[-1:]}:
            raise InputError("--target-mean and --target-std take one number, or one per output")
        network = replace(network, graph=rescaled(network.graph, name, mean, std))
        own, values = (), values * std + mean
    if own is None and is_label:
        raise InputError(f"{name} is a label; list all that it can be, in order, with --labels")
    if own is None and target is None:
        classes = is_vector and (width > 1 or squashed) and width <= limits.CATEGORIES
        own = tuple(range(max(width, 2))) if classes else ()
    if own is None and width == 1 and len(getattr(target, "categories", ())) != 2:
        own = ()
    if own == ():
        return (*_quantity(network, shape, values, samples, target), False)
    count = len(own or ()) if is_label else max(width, 2)
    outcome, assumed = _classes(samples.target or "class", own, count, target, given is not None)
    reading: OutputReading | None = None if _are_probabilities(values) else "logits"
    if is_label:
        reading = "label"
        if source.labels and outcome.categories != category_variable("", source.labels).categories:
            renamable = source.labels == tuple(range(count)) and not any(
                map(is_number, outcome.categories)
            )
            if not renamable:
                raise InputError(f"it gives its own labels, {listed(map(str, source.labels))}")
    elif width == 1:
        reading = "probability" if squashed else "logit"
    network = replace(network, output_kind="probabilities", labels=outcome.categories)
    return outcome, replace(network, reading=reading), assumed


def _chosen(results: Batch, source: Source) -> str:
    """Probabilities if they agree with the label beside them, or else the first output."""
    labels = [name for name, x in results.items() if x.dtype.kind != "f" and x.size == len(x)]
    scores = [name for name, x in results.items() if x.dtype.kind == "f"]
    if labels and scores and source.labels:
        values = results[scores[0]]
        if _are_probabilities(values) and values.shape[1:] == (len(source.labels),):
            said = results[labels[0]].reshape(-1, 1) == np.array(source.labels, object)
            if np.allclose((values * said).sum(axis=1), values.max(axis=1), atol=1e-5):
                return scores[0]
        return labels[0]
    return next(iter(scores or results))


def _classes(
    name: str, own: tuple[object, ...] | None, count: int, target: Variable | None, stated: bool
) -> tuple[CategoryVariable, bool]:
    numbered = category_variable(name, range(count))
    outcome = category_variable(name, own) if own else numbered
    if len(outcome.categories) != count:
        raise InputError(f"it has {count} classes, but --labels names {len(outcome.categories)}")
    if isinstance(target, NumberVariable) and not (own or (target.whole and target.high < count)):
        raise InputError(f"it gives {count} numbers, but the target {name} is one; see --output")
    if not isinstance(target, CategoryVariable):
        return outcome, False
    if all(outcome.find(label) is not None for label in target.categories):
        return replace(outcome, label_type=target.label_type) if stated and len(
            target.categories
        ) == count else outcome, False
    if stated or outcome.categories != numbered.categories:
        return outcome, False
    if len(target.categories) != count:
        raise InputError(
            f"it has {count} classes, but {name} has {listed(target.categories)}; "
            "name all its classes, in order, with --labels"
        )
    numeric = all(map(is_number, target.categories))
    ordered = sorted(target.categories, key=float) if numeric else sorted(target.categories)
    return replace(target, categories=tuple(ordered)), True


def _quantity(
    network: Network,
    shape: tuple[int, ...],
    values: Array,
    samples: Samples,
    target: Variable | None,
) -> tuple[Variable, Network]:
    if values.dtype.kind == "O":
        raise InputError("it gives text; list all that it can give with --labels")
    if math.prod(shape) != 1 or -1 in shape:
        if target:
            raise InputError(f"it gives several numbers, but the target {target.name} is one")
        outcome = ArrayVariable(samples.target or "output", shape=shape)
        return outcome, replace(network, output_kind="array")
    known = values[np.isfinite(values)]
    low, high = float(known.min(initial=np.inf)), float(known.max(initial=-np.inf))
    number = NumberVariable(samples.target or "value", *((low, high) if len(known) else (0.0, 1.0)))
    if target:
        number = replace(number, low=np.inf, high=-np.inf)
    return samples.variable(number.name, number) or number, replace(network, output_kind="number")


def _are_probabilities(values: Array) -> bool:
    if values.dtype.kind != "f":
        return False
    rows = values.reshape(len(values), -1)
    last = values.reshape(-1, values.shape[-1])
    return bool((values >= 0).all()) and any(
        np.allclose(each.sum(axis=1), 1, atol=1e-2) for each in (rows, last)
    )


def _last_operator(graph: OperatorGraph, name: str) -> str | None:
    for operator in reversed(graph.operators):
        if name in operator.outputs:
            if operator.op_type not in _RESHAPING:
                return operator.op_type
            name = operator.inputs[0]
    return None
