"""The channels of a CFNet, read off its operator graph.

Each label but the last has a stage of channels, which says how certain that label is where no
earlier one is. The tensors of the links have shape (stages, channels, links).
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nkdna_kg.model.conditions import Comparison, Condition, all_of, membership
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import NetworkInput, OperatorGraph
from nkdna_kg.model.variables import NumberVariable, Variable

METHOD = "cfnet"
PREFIX = "cf."


class Link(NamedTuple):
    """Its input is `sign` above `low` and up to `high`, `unknown` for a gap, and else `-sign`.

    With no value between the ends it tests for a gap, or is the bias. A `sign` of 0 is padding.
    """

    column: int = 0
    low: float = 0.0
    high: float = 0.0
    sign: float = 0.0
    unknown: float = 0.0
    weight: float = 0.0


BIAS = Link(sign=-1.0, unknown=1.0)


@dataclass(frozen=True)
class Channel:
    """`certainty` is what the channel alone gives its label where all its tests hold."""

    tests: tuple[Comparison, ...]
    weights: tuple[float, ...]
    condition: Condition
    conclusion: str
    certainty: float


@dataclass(frozen=True)
class Channels:
    """Those that test something, stage by stage and the most certain first."""

    channels: tuple[Channel, ...]
    default: str


def channels_of(knowledge: Knowledge) -> Channels | None:
    """None unless the domain's network is a CFNet."""
    network = knowledge.network
    if not (network and network.derivation and network.derivation.method == METHOD):
        return None
    tensors = {x.name.removeprefix(PREFIX): x.array() for x in network.graph.tensors}
    labels = network.labels or ()
    # An imported network can hold anything under these names.
    with suppress(LookupError, ValueError, TypeError, OverflowError):
        links = np.stack([tensors[name] for name in Link._fields], axis=-1).tolist()
        found: list[Channel] = []
        for stage, strengths, shares in zip(
            links, tensors["strength"].tolist(), tensors["share"], strict=True
        ):
            label = labels[int(shares.argmax())]
            made = (
                _channel(knowledge, network.inputs, [Link(*x) for x in channel], strength, label)
                for channel, strength in zip(stage, strengths, strict=True)
            )
            found += sorted((x for x in made if x.tests), key=lambda x: -x.certainty)
        return Channels(tuple(found), labels[int(tensors["share"][-1].argmin())])
    return None


def channel_count(graph: OperatorGraph) -> int:
    """Those with a bias alone included; 0 for any other network than a CFNet."""
    signs = (x.array() for x in graph.tensors if x.name == f"{PREFIX}sign" and len(x.shape) == 3)
    return sum(int(np.count_nonzero(sign[..., :1])) for sign in signs)


def certainty_factors(knowledge: Knowledge) -> dict[tuple[Condition, object], float]:
    """By the condition and the conclusion of each channel's rule."""
    read = channels_of(knowledge)
    return {(x.condition, x.conclusion): x.certainty for x in read.channels} if read else {}


def _channel(
    knowledge: Knowledge,
    inputs: Sequence[NetworkInput],
    links: list[Link],
    strength: float,
    label: str,
) -> Channel:
    certainty = strength * (1 - math.prod(1 - link.weight for link in links if link.sign))
    if not 0 <= certainty <= 1:
        raise ValueError(certainty)
    links = [link for link in links[1:] if link.sign]
    tests = tuple(_test(knowledge.variables[inputs[int(x.column)].variable], x) for x in links)
    weights = tuple(link.weight for link in links)
    return Channel(tests, weights, all_of(_merged(knowledge, tests)), label, round(certainty, 3))


def _test(variable: Variable, link: Link) -> Comparison:
    if link.low == link.high:
        return Comparison(variable.name, "missing" if link.sign > 0 else "present")
    if isinstance(variable, NumberVariable):
        return Comparison(
            variable.name, "<=" if link.sign > 0 else ">", variable.value_of(link.high)
        )
    return membership(variable.name, [variable.categories[int(link.high)]], negated=link.sign < 0)


def _merged(knowledge: Knowledge, tests: Sequence[Comparison]) -> Iterator[Comparison]:
    """The categories that one variable must not have become one test, of the shorter side."""
    for name in dict.fromkeys(test.variable for test in tests):
        own, variable = [t for t in tests if t.variable == name], knowledge.variables[name]
        if isinstance(variable, NumberVariable) or any(test.op != "!=" for test in own):
            yield from own
            continue
        outside = [test.values[0] for test in own]
        inside = [label for label in variable.categories if label not in outside]
        negated = not inside or len(outside) < len(inside)
        yield membership(name, outside if negated else inside, negated=negated)
