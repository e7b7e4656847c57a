"""The default graph, in which a symbol has a neuron for each context that it was met in.

With one neuron for a symbol, tuning for one sequence undoes that for another. A context neuron
is fed along one path only, so a single weakening or strengthening settles it for good.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nkdna_kg.learn.sequences.plasticity import efficacy, strengthening, weakening
from nkdna_kg.model.network import Array
from nkdna_kg.model.sequences import NO_SYMBOL, START, Codes, SpikingGraph
from nkdna_kg.runtime.spiking import FIRES_AT

# A synapse reaches over at most two symbols, and is weakened by this factor for each.
_SPANS = (1, 2, 3)
_GAP = 0.1


def context_graphs(sequences: Sequence[Codes]) -> Iterator[tuple[str, SpikingGraph]]:
    """The graph at each stage, with the name of its score."""
    symbols, previous, activations, endings = _grown(sequences)
    sources, targets, spans = _synapses(previous)
    per_occurrence = np.array([efficacy(span) for span in _SPANS])[spans - 1]
    efficacies, multipliers = activations[targets] * per_occurrence, _GAP ** (spans - 1.0)
    graph = SpikingGraph(symbols, activations, sources, targets, spans, efficacies, multipliers)
    yield "untuned recall", graph
    yield "recall", _tuned(graph, _wanted(previous, activations, endings))


def _grown(sequences: Sequence[Codes]) -> tuple[Array, Array, Array, Array]:
    """For each neuron: its symbol, the neuron before it, its activations, and the ends at it."""
    neurons: dict[tuple[int, int], int] = {(NO_SYMBOL, START): START}
    visits, lasts = [START] * len(sequences), []
    for sequence in sequences:
        neuron = START
        for code in sequence:
            neuron = neurons.setdefault((code, neuron), len(neurons))
            visits.append(neuron)
        lasts.append(neuron)
    symbols, previous = np.array(list(neurons)).T
    return symbols, previous, np.bincount(visits), np.bincount(lasts, minlength=len(neurons))


def _synapses(previous: Array) -> tuple[Array, ...]:
    """Sources, targets and spans, in the order of the sources."""
    parts = []
    sources = targets = np.arange(len(previous))
    for span in _SPANS:
        going_on = sources != START
        sources, targets = previous[sources[going_on]], targets[going_on]
        parts.append(np.stack([sources, targets, np.full_like(targets, span)]))
    synapses = np.concatenate(parts, axis=1)
    return tuple(synapses[:, np.argsort(synapses[0], kind="stable")])


def _wanted(previous: Array, activations: Array, endings: Array) -> Array:
    """Each context's commonest continuation, or the first taught, unless it ends as often."""
    commonest_first = np.argsort(-activations[1:], kind="stable") + 1
    contexts, places = np.unique(previous[commonest_first], return_index=True)
    best = commonest_first[places]
    wanted = np.zeros(len(previous), bool)
    wanted[best] = activations[best] > endings[contexts]
    return wanted


def _tuned(graph: SpikingGraph, wanted: Array) -> SpikingGraph:
    weights, to_wanted = graph.weights, wanted[graph.targets]
    # No neuron can gather more than all its synapses give.
    peak = np.bincount(graph.targets, weights)[graph.targets]
    undesired = ~to_wanted & (peak >= FIRES_AT)
    # The last stimulus has to do alone, since a cue's spikes inhibit what came before.
    missing = to_wanted & (graph.spans == 1) & (weights < FIRES_AT)
    factors = np.select([undesired, missing], [weakening(peak), strengthening(weights)], 1.0)
    return replace(graph, multipliers=graph.multipliers * factors)
