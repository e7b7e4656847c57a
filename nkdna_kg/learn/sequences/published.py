"""The graph as published: one neuron for each symbol, tuned by weakening and strengthening."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nkdna_kg.learn.progress import progress
from nkdna_kg.learn.sequences.plasticity import MARGIN, efficacy, strengthening, weakening
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.sequences import DELAY, RECOVERY, STEP, THRESHOLD, Codes, SpikingGraph
from nkdna_kg.runtime.spiking import FIRES_AT, Simulation, Wiring

# Conflicts between sequences swing to and fro for ever.
_ROUNDS = 10


def published_graphs(sequences: Sequence[Codes]) -> Iterator[tuple[str, SpikingGraph]]:
    """The graph at each stage, with the name of its score."""
    most, longest = limits.PUBLISHED_SEQUENCE_SYMBOLS, limits.PUBLISHED_SEQUENCE_LENGTH
    if sum(map(len, sequences)) > most or max(map(len, sequences)) > longest:
        raise InputError(
            f"the published form takes {most:,} symbols in all, and {longest} in a sequence; "
            "--no-published takes these"
        )
    graph = untuned(sequences)
    yield "untuned recall", graph
    graph = _Tuner(graph, sequences).tuned()
    yield "uninhibited recall", graph
    graph = _Tuner(graph, sequences).inhibited()
    yield "recall", _Tuner(graph, sequences).tuned()


def untuned(sequences: Sequence[Codes]) -> SpikingGraph:
    """Each symbol has a synapse to every other one that comes later in a sequence."""
    occurrences: dict[tuple[int, int], list[int]] = defaultdict(list)
    for sequence in sequences:
        for place, source in enumerate(sequence):
            for span, target in enumerate(sequence[place + 1 :], 1):
                if target != source:
                    occurrences[source, target].append(span)
    activations = np.bincount([code for sequence in sequences for code in sequence])
    sources, targets = np.array(list(occurrences), np.intp).reshape(-1, 2).T
    spans = np.array([min(found) for found in occurrences.values()])
    sums = [sum(map(efficacy, found)) for found in occurrences.values()]
    efficacies = np.minimum(sums, activations[sources])
    neurons = np.arange(len(activations))
    return SpikingGraph(
        neurons, activations, sources, targets, spans, efficacies, np.ones(len(sums))
    )


class _Reading(NamedTuple):
    """The charges after a prefix. `fed_from` is the place in it at which each was last zero."""

    prefix: Codes
    charges: Floats
    fed_from: Indices
    undesired: Indices
    missing: Indices


class _Tuner:
    def __init__(self, graph: SpikingGraph, sequences: Sequence[Codes]) -> None:
        self._graph, self._sequences, self._neurons = graph, sequences, graph.symbols
        self._wiring = Wiring(len(graph.symbols), graph.sources, graph.targets, graph.weights)
        following: dict[Codes, set[int | None]] = defaultdict(set)
        for sequence in sequences:
            for length, code in enumerate((*sequence[1:], None), 1):
                following[sequence[:length]].add(code)
        # A neuron is wanted only where the context is unique.
        self._wanted = {
            prefix: codes.pop() if len(codes) == 1 else None for prefix, codes in following.items()
        }
        self._inhibitions: dict[tuple[int, int], float] = {}

    def tuned(self) -> SpikingGraph:
        self._sweep(self._weaken)
        for _ in progress(range(_ROUNDS), "Tuning"):
            if not self._sweep(self._strengthen) | self._sweep(self._weaken):
                break
        return self._result()

    def inhibited(self) -> SpikingGraph:
        """With an inhibitory synapse wherever the symbol before the last can settle a conflict."""
        self._sweep(self._strengthen)
        self._sweep(self._inhibit)
        graph = self._result()
        sources, targets = np.array(list(self._inhibitions), np.intp).reshape(-1, 2).T
        return replace(
            graph,
            sources=np.append(graph.sources, sources),
            targets=np.append(graph.targets, targets),
            spans=np.append(graph.spans, np.full_like(sources, 2)),
            # These are fully permeable, so their multipliers are their weights.
            efficacies=np.append(graph.efficacies, graph.activations[sources]),
            multipliers=np.append(graph.multipliers, list(self._inhibitions.values())),
        )

    def _result(self) -> SpikingGraph:
        weights = self._wiring.weights[np.argsort(self._wiring.order)]
        return replace(self._graph, multipliers=weights / self._graph.permeabilities)

    def _sweep(self, correct: Callable[[_Reading], bool]) -> bool:
        """Offer every prefix for correction, and say whether a weight changed."""
        changed = False
        for sequence in self._sequences:
            readings = self._replay(sequence, 1)
            while reading := next(readings, None):
                if correct(reading):
                    changed, readings = True, self._replay(sequence, len(reading.prefix) + 1)
        return changed

    def _replay(self, sequence: Codes, shortest: int) -> Iterator[_Reading]:
        """Force the sequence's spikes from rest, and read each prefix from the `shortest` on."""
        simulation, neurons = Simulation(self._wiring), self._neurons
        fed_from = np.zeros(len(neurons), np.intp)
        for place, code in enumerate(sequence if shortest <= len(sequence) else ()):
            simulation.fire(neurons[code : code + 1])
            simulation.wait(DELAY)
            fed_from[simulation.charges(neurons) == 0] = place
            simulation.wait(STEP - DELAY)
            if place + 1 >= shortest:
                prefix, charges = sequence[: place + 1], simulation.charges(neurons)
                fires, wanted = charges >= FIRES_AT, neurons == self._wanted[prefix]
                faults = neurons[fires & ~wanted], neurons[wanted & ~fires]
                yield _Reading(prefix, charges, fed_from, *faults)

    def _weaken(self, reading: _Reading) -> bool:
        """This covers undesired spikes, and premature ones, which are undesired a step earlier."""
        return self._scale(reading, reading.undesired, weakening)

    def _strengthen(self, reading: _Reading) -> bool:
        return self._scale(reading, reading.missing, strengthening)

    def _scale(
        self, reading: _Reading, neurons: Indices, operation: Callable[[Floats], Floats]
    ) -> bool:
        if not len(neurons):
            return False
        factors = np.ones(len(self._neurons))
        factors[neurons] = operation(reading.charges[neurons])
        for source, last_place in {code: at for at, code in enumerate(reading.prefix)}.items():
            synapses = self._wiring.leaving(source)
            targets, weights = self._wiring.targets[synapses], self._wiring.weights[synapses]
            fed = (reading.fed_from[targets] <= last_place) & (weights > 0)
            weights[fed] *= factors[targets[fed]]
        return True

    def _inhibit(self, reading: _Reading) -> bool:
        for source in reading.prefix[-2:-1]:
            reached = self._wiring.targets[self._wiring.leaving(source)]
            for target in np.setdiff1d(reading.undesired, [source, *reached]).tolist():
                # It acts a step early, and part of it has worn off by the next stimulus.
                excess = reading.charges[target] - THRESHOLD + MARGIN + DELAY / RECOVERY
                self._inhibitions.setdefault((source, target), -excess)
        return False
