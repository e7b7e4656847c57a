"""Associative spiking neurons, simulated event by event.

Each neuron has a queue of internal processes, and one global queue orders their ends. A neuron is
updated only when a process of its own starts or ends. The processes that one volley of spikes
starts are one event, so that numpy handles them together.
"""

import heapq
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.network import Array
from nkdna_kg.model.sequences import CHARGING, DELAY, RECOVERY, REFRACTION, THRESHOLD

FIRES_AT = THRESHOLD - 1e-9
# Of simultaneous events, processes end first.
_PROCESS_END, _STIMULUS = range(2)
_NONE = np.empty(0, np.intp)


class Wiring:
    """Synapses by the neuron that they leave. `order` gives each one's place among those given."""

    def __init__(self, size: int, sources: Array, targets: Array, weights: Floats) -> None:
        self.size, self.order = size, np.argsort(sources, kind="stable")
        self.targets, self.weights = targets[self.order].astype(np.intp), weights[self.order]
        self._firsts = np.concatenate([[0], np.cumsum(np.bincount(sources, minlength=size))])

    def leaving(self, neuron: int) -> slice:
        return slice(self._firsts[neuron], self._firsts[neuron + 1])

    def stimuli(self, neurons: Indices, strengths: Floats | None) -> tuple[Indices, Floats]:
        """The target and the size of each stimulus that the neurons' spikes send."""
        if len(neurons) == 1 and strengths is None:
            synapses = self.leaving(neurons[0])
            return self.targets[synapses], self.weights[synapses]
        firsts = self._firsts[neurons]
        counts = self._firsts[neurons + 1] - firsts
        places = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        scale = 1.0 if strengths is None else np.repeat(strengths, counts)
        return self.targets[places], self.weights[places] * scale


class Charging(NamedTuple):
    """A process in the queue of each of the `neurons`. With a negative gain it discharges."""

    started: int
    neurons: Indices
    gains: Floats


class ProcessQueues:
    """Every neuron's internal process queue.

    A queue holds refraction or any number of chargings, and after them relaxation, in which the
    charge returns to rest at a steady rate. A spike empties it, and starts refraction.
    """

    def __init__(self, size: int) -> None:
        self._charge = np.zeros(size)
        self._relaxes_from = np.zeros(size, np.int32)
        self._refractory_until = np.zeros(size, np.int32)

    def charges(self, neurons: Indices, now: int) -> Floats:
        charge = self._charge[neurons]
        if not np.count_nonzero(charge):
            return charge
        relaxed = np.maximum(now - self._relaxes_from[neurons], 0) * (THRESHOLD / RECOVERY)
        return np.asarray(charge - np.minimum(np.maximum(charge, -relaxed), relaxed))

    def start_charging(self, neurons: Indices, gains: Floats, now: int) -> Charging:
        self._charge[neurons] = self.charges(neurons, now)
        self._relaxes_from[neurons] = now + CHARGING
        return Charging(now, neurons, gains)

    def end_charging(self, process: Charging) -> Indices:
        """The neurons that are now at their threshold. One may be listed more than once."""
        # Void for a neuron that was refractory when it began, or has spiked since.
        valid = self._refractory_until[process.neurons] <= process.started
        np.add.at(self._charge, process.neurons, process.gains * valid)
        return process.neurons[self._charge[process.neurons] >= FIRES_AT]

    def start_refraction(self, neurons: Indices, now: int) -> None:
        self._charge[neurons] = 0
        self._refractory_until[neurons] = now + REFRACTION

    def rest(self, neurons: Indices) -> None:
        self._charge[neurons] = 0


class Volley(NamedTuple):
    time: int
    neurons: Indices


class Simulation:
    """One run from rest. `volleys` lists its spikes; times are in milliseconds."""

    def __init__(self, wiring: Wiring) -> None:
        self.now = 0
        self.volleys: list[Volley] = []
        self._wiring, self._queues = wiring, ProcessQueues(wiring.size)
        self._events: list[tuple[int, int, int, Callable[[], None]]] = []
        self._serial = itertools.count()
        self._charged: list[Indices] = []
        self._spikes_left = 0

    def charges(self, neurons: Indices) -> Floats:
        return self._queues.charges(neurons, self.now)

    def stimulated(self) -> Indices:
        """The neurons reached since the last inhibition. One may be listed more than once."""
        return self._charged[0] if len(self._charged) == 1 else np.hstack([_NONE, *self._charged])

    def fire(self, neurons: Indices, strengths: Floats | None = None) -> None:
        """Spike now. `strengths` scale what each neuron sends."""
        self._queues.start_refraction(neurons, self.now)
        self.volleys.append(Volley(self.now, neurons))
        self._schedule(DELAY, _STIMULUS, lambda: self._stimulate(neurons, strengths))

    def inhibit(self) -> None:
        """Bring every neuron's charge to rest."""
        while self._charged:
            self._queues.rest(self._charged.pop())

    def wait(self, duration: int) -> None:
        """Let time pass, in which neurons charge and relax, but none fires of itself."""
        until = self.now + duration
        while self._events and self._events[0][0] <= until:
            self._next_event()
        self.now = until

    def run(self, most_spikes: int) -> None:
        """Let neurons fire until all are silent. Activity can circle, so it has a bound."""
        self._spikes_left = most_spikes
        while self._events and self._spikes_left:
            self._next_event()
        self._spikes_left = 0

    def _schedule(self, after: int, rank: int, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (self.now + after, rank, next(self._serial), action))

    def _next_event(self) -> None:
        self.now, _, _, action = heapq.heappop(self._events)
        action()

    def _stimulate(self, spiking: Indices, strengths: Floats | None) -> None:
        targets, gains = self._wiring.stimuli(spiking, strengths)
        if len(targets):
            process = self._queues.start_charging(targets, gains, self.now)
            self._charged.append(targets)
            self._schedule(CHARGING, _PROCESS_END, lambda: self._end(process))

    def _end(self, process: Charging) -> None:
        ready = self._queues.end_charging(process)
        if self._spikes_left and len(ready):
            if len(ready) > 1:
                ready = np.unique(ready)
                ready = ready[np.argsort(-self.charges(ready), kind="stable")][: self._spikes_left]
            self._spikes_left -= len(ready)
            self.fire(ready)
