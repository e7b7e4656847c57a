"""Recalling a sequence: a cue makes neurons spike, and the spikes that follow are the answer."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.experience import Indices
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.sequences import (
    NO_SYMBOL,
    START,
    STEP,
    THRESHOLD,
    Form,
    Recollection,
    SequenceMemory,
    Spike,
    SpikingGraph,
)
from nkdna_kg.model.symbols import Alphabet, check_length, symbols_in
from nkdna_kg.runtime.spiking import Simulation, Volley, Wiring

Cue: TypeAlias = str | Sequence[str]

# What a cue's first symbol gives each of its neurons, so that a cue can start anywhere. It is
# less than any synapse from the start gives.
_DRIVE = 1e-3
# A neuron with less than this share of its strongest rival's charge stays silent.
_FAINTEST = 1e-6
# A stray symbol can lead activity astray for a few steps before it dies.
_SUSPECTS = 4


class Activity(NamedTuple):
    """The volleys that a cue caused, and those that ran on from its last symbol and back."""

    cued: Sequence[Volley] = ()
    after: Sequence[Volley] = ()
    before: Sequence[Volley] = ()


class _Hearing(NamedTuple):
    """`evidence` is the logarithm of the charges passed on along the `heard` symbols."""

    simulation: Simulation
    heard: int
    evidence: float


class Associator:
    """Runs a graph. It has neurons and synapses, and never sees what they were taught."""

    def __init__(self, graph: SpikingGraph, form: Form, longest: int) -> None:
        self._graph, self._form, self._longest = graph, form, longest
        self._by_symbol = np.argsort(graph.symbols, kind="stable")
        self._firsts = np.cumsum(np.bincount(graph.symbols - NO_SYMBOL))

    def activity(self, cue: Sequence[int]) -> Activity:
        if self._form == "published":
            simulation = Simulation(self._every)
            for code in cue:
                simulation.wait(STEP)
                simulation.fire(self._neurons_of(code))
            return self._run_on(simulation)
        if (exact := self._hear(cue, loosely=False)).heard == len(cue):
            return self._run_on(exact.simulation)
        hearing = self._hear(cue, loosely=True)
        if hearing.heard < len(cue):
            suspects = range(max(hearing.heard + 1 - _SUSPECTS, 0), hearing.heard + 1)
            others = (self._hear([*cue[:at], *cue[at + 1 :]], loosely=True) for at in suspects)
            hearing = max(others, key=lambda other: (other.heard, other.evidence))
            # One symbol fits anything that has it, so half of a pair is no match.
            if hearing.heard < max(len(cue) - 1, 2):
                return Activity()
        echo = Simulation(self._backward)
        echo.fire(hearing.simulation.volleys[-1].neurons)
        echo.run(self._longest)
        return self._run_on(hearing.simulation)._replace(before=echo.volleys[1:])

    def sequence(self, activity: Activity) -> list[int]:
        """The codes of the symbols that fired, from first to last."""
        cued, after, before = activity
        return self.codes([*reversed(before), *(cued[-1:] if before else cued), *after])

    def codes(self, volleys: Iterable[Volley]) -> list[int]:
        symbols = self._graph.symbols
        return [c for v in volleys for c in symbols[v.neurons].tolist() if c != NO_SYMBOL]

    def _hear(self, cue: Sequence[int], *, loosely: bool) -> _Hearing:
        """Each symbol fires those of its neurons that are charged, and they inhibit all others.

        Only `loosely` do the synapses that span missing symbols conduct.
        """
        simulation, evidence = Simulation(self._every if loosely else self._direct), 0.0
        simulation.fire(np.array([START]))
        for place, code in enumerate(cue):
            simulation.wait(STEP)
            if loosely and not place:
                neurons = self._neurons_of(code)
                charges = simulation.charges(neurons) + _DRIVE
            else:
                neurons = simulation.stimulated()
                neurons = neurons[self._graph.symbols[neurons] == code]
                neurons = np.unique(neurons) if loosely else neurons
                charges = simulation.charges(neurons)
            if not len(neurons) or charges[best := charges.argmax()] <= 0:
                return _Hearing(simulation, place, evidence)
            evidence += math.log(charges[best])
            simulation.inhibit()
            if loosely and place < len(cue) - 1:
                firing = charges > charges[best] * _FAINTEST
                simulation.fire(neurons[firing], charges[firing] / charges[best])
            else:
                simulation.fire(neurons[best : best + 1])
        return _Hearing(simulation, len(cue), evidence)

    def _run_on(self, simulation: Simulation) -> Activity:
        cued = len(simulation.volleys)
        simulation.run(self._longest)
        return Activity(simulation.volleys[:cued], simulation.volleys[cued:])

    def _neurons_of(self, code: int) -> Indices:
        return self._by_symbol[self._firsts[code] : self._firsts[code + 1]]

    @cached_property
    def _every(self) -> Wiring:
        graph = self._graph
        return Wiring(len(graph.symbols), graph.sources, graph.targets, graph.weights)

    @cached_property
    def _direct(self) -> Wiring:
        graph, kept = self._graph, self._graph.spans == 1
        ends = graph.sources[kept], graph.targets[kept]
        return Wiring(len(graph.symbols), *ends, graph.weights[kept])

    @cached_property
    def _backward(self) -> Wiring:
        """Reverse replay: a context neuron fires the one that it directly follows."""
        graph, kept = self._graph, self._graph.spans == 1
        ends = graph.targets[kept], graph.sources[kept]
        return Wiring(len(graph.symbols), *ends, np.full(len(ends[0]), THRESHOLD))


_PREPARED: WeakKeyDictionary[SequenceMemory, tuple[Alphabet, Associator]] = WeakKeyDictionary()


def memory_of(knowledge: Knowledge) -> SequenceMemory:
    if knowledge.sequences is None:
        raise InputError(
            f"{knowledge.name} has no sequences to complete; `learn --model sequences` stores them"
        )
    return knowledge.sequences


def refuse_cases(knowledge: Knowledge) -> None:
    if knowledge.has_only_sequences:
        raise InputError(f"{knowledge.name} holds sequences, and no cases; `recall` takes a cue")
    if knowledge.skills:
        raise InputError(f"{knowledge.name} holds many policies; {knowledge.network_advice}")


def complete(memory: SequenceMemory, cue: Cue) -> Recollection:
    """A cue is text, which is cut as the taught lines were, or its symbols."""
    if (prepared := _PREPARED.get(memory)) is None:
        associator = Associator(memory.graph, memory.form, memory.longest)
        prepared = _PREPARED[memory] = Alphabet(memory.split, memory.symbols), associator
    alphabet, associator = prepared
    with located("the cue"):
        symbols = symbols_in(cue, memory.split) if isinstance(cue, str) else list(map(str, cue))
        check_length(symbols)
        if not symbols:
            raise InputError("it has no symbol")
    activity = associator.activity(alphabet.codes(symbols))
    codes = associator.sequence(activity)
    spelt = memory.as_taught(codes)
    sequence = spelt or tuple(memory.symbols[code] for code in codes)
    spikes = _spikes(memory, associator, activity)
    return Recollection(sequence, spikes, memory.split, untaught=bool(codes) and not spelt)


def _spikes(memory: SequenceMemory, source: Associator, activity: Activity) -> tuple[Spike, ...]:
    names, symbols = memory.symbols, memory.graph.symbols
    spikes = [
        Spike(time, names[symbols[neurons[0]]], "cue", len(neurons))
        for time, neurons in activity.cued
        if symbols[neurons[0]] != NO_SYMBOL
    ]
    spikes += [Spike(v.time, names[c], "after") for v in activity.after for c in source.codes([v])]
    end = spikes[-1].time if spikes else 0
    echoes = ((end + v.time, c) for v in activity.before for c in source.codes([v]))
    return *spikes, *(Spike(time, names[code], "before") for time, code in echoes)
