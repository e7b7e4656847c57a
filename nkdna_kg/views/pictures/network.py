"""A network: its neurons if it is a chain of dense layers, and otherwise its layers."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from nkdna_kg.model.channels import channels_of
from nkdna_kg.model.derivation import COMPLETE_SETTING
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import Layer, dense_layers, stages
from nkdna_kg.model.network import Network
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import counted, tag
from nkdna_kg.views.pictures.charts import legend, series
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_NEURONS = 12
_LAYERS = 6
_BARS = 14
_PITCH = 19
_FIRST, _LAST = 225, WIDTH - 95


def network_pictures(decider: Decider) -> Iterator[Picture]:
    if (network := decider.knowledge.network) and not channels_of(decider.knowledge):
        layers = dense_layers(network.graph)
        few = 0 < len(layers) <= _LAYERS
        yield _neurons(decider.knowledge, network, layers) if few else _layers(network)


def _neurons(knowledge: Knowledge, network: Network, layers: list[Layer]) -> Picture:
    # A neuron is as strong as the weights that leave it, or for an output those that reach it.
    strengths = [np.abs(layer.weights).sum(axis=1) for layer in layers]
    strengths.append(np.abs(layers[-1].weights).sum(axis=0))
    features = network.feature_names or [given.variable for given in network.inputs]
    named = len(features) == len(strengths[0])
    idle = _idle_flags(knowledge, features) if named else set()
    ranked = [np.argsort(-each, kind="stable").tolist() for each in strengths]
    ranked[0] = [neuron for neuron in ranked[0] if neuron not in idle]
    drawn = [sorted(each[:_NEURONS]) for each in ranked]
    height = _PITCH * max(*map(len, drawn), 8)
    xs = np.linspace(_FIRST, _LAST, len(drawn)).tolist()
    ys = [((np.arange(len(each)) + 0.5) * height / len(each)).tolist() for each in drawn]
    shapes: list[Element] = []
    for at, layer in enumerate(layers):
        weights = np.nan_to_num(layer.weights[np.ix_(drawn[at], drawn[at + 1])].astype(float))
        for (start, end), weight in np.ndenumerate(weights / (np.abs(weights).max() or 1)):
            if abs(weight) > 0.1:
                ends = {"x1": xs[at], "y1": ys[at][start], "x2": xs[at + 1], "y2": ys[at + 1][end]}
                kind = f"line.weight.{series(int(weight < 0))}"
                shapes.append(tag(kind, opacity=float(abs(weight) ** 1.5), **ends))
    for at, x in enumerate(xs):
        shapes += [tag("circle.neuron", cx=x, cy=y, r=5) for y in ys[at]]
        role = layers[at - 1].activation if at else "inputs"
        shapes.append(tag("text.middle", f"{len(strengths[at]):,}", x=x, y=height + 14))
        shapes.append(tag("text.tick.middle", role, x=x, y=height + 29))
    if named:
        shapes += _names("text.end", features, drawn[0], _FIRST - 11, ys[0], 35)
    outputs = network.labels or [knowledge.outcome.name]
    if len(outputs) == len(strengths[-1]):
        shapes += _names("text", outputs, drawn[-1], _LAST + 11, ys[-1], 13)
    partial = any(len(each) > _NEURONS for each in strengths)
    caption = f"{_size(network)} Stronger weights are more vivid." + partial * (
        f" Of each layer, the {_NEURONS} neurons with the strongest weights are drawn."
    )
    caption += " Inputs for gaps that it never met are left out." * bool(idle)
    return Picture("Network", caption, WIDTH, height + 38, shapes, legend(["positive", "negative"]))


def _idle_flags(knowledge: Knowledge, features: Sequence[str]) -> set[int]:
    """The "is missing" inputs that no training row sets, whose weights say nothing of the data."""
    derivation = knowledge.extracted.derivation if knowledge.extracted else None
    complete = derivation.listed(COMPLETE_SETTING) if derivation else ()
    flags = {f"{name} is missing" for name in complete}
    return {place for place, feature in enumerate(features) if feature in flags}


def _names(
    selector: str, names: Sequence[str], drawn: list[int], x: float, ys: list[float], most: int
) -> list[Element]:
    return [label(selector, names[n], most, x=x, y=y) for n, y in zip(drawn, ys, strict=True)]


def _layers(network: Network) -> Picture:
    found = stages(network.graph)
    bars: list[tuple[str, int, str]] = [
        (f"{s.kind}, {s.activation}", s.neurons, s.kind) for s in found
    ]
    caption = "Its layers in order, each with its number of neurons or channels."
    if not found:
        kinds = Counter(operator.op_type for operator in network.graph.operators)
        bars = [(name, count, "") for name, count in kinds.items()]
        caption = "It has no layers of neurons; these are its operators, counted."
    drawn, half = list(enumerate(bars, 1)), _BARS // 2
    if len(bars) > _BARS:
        drawn = drawn[:half] + drawn[-half:]
        caption += f" The first and last {half} of {len(bars):,} are drawn."
    largest = max((size for _, (_, size, _) in drawn), default=1)
    colours = list(dict.fromkeys(kind for *_, kind in bars))
    shapes = []
    for line, (number, (name, size, kind)) in enumerate(drawn):
        y, length = 12 + 23 * line, 3 + 240 * math.sqrt(size / largest)
        bar = f"rect.area.{series(colours.index(kind))}"
        shapes += [
            tag("text.tick.end", str(number), x=24, y=y),
            label("text", name, 26, x=34, y=y),
            tag(bar, x=205, y=y - 7, width=length, height=14, rx=3),
            tag("text.tick", f"{size:,}", x=212 + length, y=y),
        ]
    return Picture("Network", f"{_size(network)} {caption}", WIDTH, 23 * len(drawn) + 2, shapes)


def _size(network: Network) -> str:
    numbers = sum(math.prod(tensor.shape) for tensor in network.graph.all_tensors())
    return f"{counted(numbers, 'stored number')}, from {network.framework}."
