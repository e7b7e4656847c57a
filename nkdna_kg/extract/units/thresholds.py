"""A network as step units, which are on or off: its own if they are, and else a stand-in's."""

from collections.abc import Callable

import numpy as np

from nkdna_kg.extract.extraction import Task
from nkdna_kg.extract.units.boxes import sample_around
from nkdna_kg.extract.units.reading import Units, activated, units_of
from nkdna_kg.extract.units.stand_in import stand_in
from nkdna_kg.extract.units.states import observed_states
from nkdna_kg.model import limits
from nkdna_kg.model.derivation import Setting
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.layers import Layer
from nkdna_kg.model.notes import note
from nkdna_kg.runtime.network import NetworkRunner

UNITS_SETTING = "units"
# The share of its answers that a network has to keep with step units.
_KEPT = 0.97
_NARROW = (5, 3)
_BEARABLE_COST = 0.06
_SLIGHT_COST = 0.01


def threshold_units(
    task: Task, cost: Callable[[Units], float] = lambda _: 0.0
) -> tuple[Units, tuple[Setting, ...]]:
    """The units, and the setting that says whose they are.

    `cost` is about the share of the answers that a method loses with some units. While it is
    high, stand-ins whose units read ever fewer variables are tried.
    """
    knowledge = task.knowledge
    assert knowledge.network is not None
    own = units_of(knowledge, task.real)
    cases = sample_around(knowledge, task.real, task.seed)
    scores = NetworkRunner(knowledge, knowledge.network).scores
    answers = scores(cases).argmax(axis=1)
    hidden, tried = sum(len(layer.biases) for layer in own.layers[:-1]), []
    why = f"it has {hidden:,} hidden units, and the search takes {limits.KT_HIDDEN_UNITS}"
    if hidden <= limits.KT_HIDDEN_UNITS:
        own = _stepped(own, cases)
        kept = np.mean(own.answers(cases) == answers)
        why = f"with every input and unit on or off, it keeps only {kept:.0%} of its answers"
        if kept >= _KEPT:
            tried, why = [own], "its units weigh many inputs, each a little, so rules are too long"
    if not tried or cost(own) > _BEARABLE_COST:
        inputs, labels = observed_states(knowledge, scores, task.real), len(own.layers[-1].biases)
        for reads in (len(inputs), *(most for most in _NARROW if most < len(inputs))):
            tried.append(stand_in(inputs, cases, answers, labels, reads, task.seed))
            if cost(tried[-1]) <= _SLIGHT_COST:
                break
    if (units := min(tried, key=cost)) is own:
        return own, (Setting(UNITS_SETTING, "own"),)
    note(
        f"This method cannot read the network of {knowledge.name} as it is: {why}. It reads a "
        f"stand-in of {len(units.layers[0].biases)} step units, which gives "
        f"{np.mean(units.answers(cases) == answers):.1%} of the network's answers. What it can "
        'read as it is: a network over a few categories, learned with --layers "".'
    )
    return units, (Setting(UNITS_SETTING, "stand-in"),)


def _stepped(units: Units, cases: Floats) -> Units:
    """Each hidden unit with two levels: its mean activation while it is off, and while it is on."""
    layers, values = list(units.layers), units.truths(cases)
    for at, layer in enumerate(units.layers[:-1]):
        sums = values @ layer.weights + layer.biases
        values = activated(sums, layer)
        middles = _mean(sums, sums > 0) / 2 if layer.activation == "relu" else 0 * layer.biases
        low, high = _mean(values, sums <= middles), _mean(values, sums > middles)
        layers[at] = Layer(
            layers[at].weights, np.array(layers[at].biases - middles, np.float32), "step"
        )
        after = layers[at + 1]
        weights, biases = after.weights * (high - low)[:, None], after.biases + low @ after.weights
        layers[at + 1] = Layer(
            np.array(weights, np.float32), np.array(biases, np.float32), after.activation
        )
    return Units(units.inputs, layers)


def _mean(values: Floats, among: np.ndarray) -> Floats:
    return np.asarray((values * among).sum(axis=0) / np.maximum(among.sum(axis=0), 1))
