"""From a second-order network to a minimal automaton, by dynamic state partition."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import networkx as nx
import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.experience import Indices
from nkdna_kg.model.network import Array
from nkdna_kg.runtime.recurrence import Strings, next_vectors, start_vector, weighed

_BINS = (2, 3)
_LIKEST_TRIED = 3
_PROBES, _PROBE_LENGTH = 32, 6


class Machine(NamedTuple):
    """`moves` has shape (states, symbols). State 0 is the start, and each state has a label."""

    moves: Indices
    labels: Indices


def partitioned(weights: Array, ending: Array, bins: int) -> Machine:
    """Cut each neuron's range into `bins`, and search the cells breadth first from the start.

    A cell stands for the first vector to reach it. Past the limit, the nearest cell takes it.
    """
    vectors = [start_vector(weights)[0]]
    cells: dict[bytes, int] = {}
    moves: list[int] = []
    done = 0
    while done < len(vectors):
        frontier, done = np.array(vectors[done:]), len(vectors)
        reached = np.stack([next_vectors(matrix, frontier) for matrix in weights], axis=1)
        reached = reached.reshape(-1, frontier.shape[1])
        keys = list(map(bytes, np.minimum(reached * bins, bins - 1).astype(np.uint8)))
        for vector, key in zip(reached, keys, strict=True):
            if key not in cells and len(vectors) < limits.PARTITION_CELLS:
                cells[key] = len(vectors)
                vectors.append(vector)
        found = np.array([cells.get(key, -1) for key in keys])
        known = np.array(vectors, np.float32)
        for part in np.array_split(np.flatnonzero(found < 0), len(found) // 4096 + 1):
            nearness = 2 * reached[part].astype(np.float32) @ known.T - (known**2).sum(axis=1)
            found[part] = nearness.argmax(axis=1)
        moves += found.tolist()
    labels = weighed(ending, np.array(vectors)).argmax(axis=1)
    return Machine(np.array(moves).reshape(len(vectors), -1), labels)


def minimised(machine: Machine) -> Machine:
    """Moore's partition refinement. States that no string tells apart become one."""
    groups, count = machine.labels, 0
    while True:
        numbers: dict[bytes, int] = {}
        rows = np.column_stack([groups, groups[machine.moves]])
        groups = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
        if len(numbers) == count:
            first = np.unique(groups, return_index=True)[1]
            return Machine(groups[machine.moves[first]], machine.labels[first])
        count = len(numbers)


class Judge:
    """Weighs automata by the bits that it takes to write one down, and then its errors."""

    def __init__(self, strings: Strings, labels: Indices, symbols: int, outcomes: int) -> None:
        self._strings, self._labels = strings, labels
        self._symbols, self._outcomes = symbols, outcomes

    def errors(self, machine: Machine) -> int:
        given = machine.labels[self._strings.last_states(machine.moves)]
        return int(np.count_nonzero(given != self._labels))

    def bits(self, states: int, errors: int) -> float:
        count = len(self._labels)
        places = math.lgamma(count + 1) - math.lgamma(errors + 1) - math.lgamma(count - errors + 1)
        wrong = places + errors * math.log(max(self._outcomes - 1, 1))
        if errors > count * (1 - 1 / self._outcomes):
            return math.inf
        table = states * (self._symbols * math.log(states) + math.log(self._outcomes))
        return (table - math.lgamma(states) + wrong) / math.log(2)


def pruned(machine: Machine, judge: Judge, most_bits: float) -> Machine | None:
    """Let each state give way to an earlier one that acts like it, if no more strings go wrong.

    The network drifts on paths that no training string takes, which leaves such near copies.
    None if the states that stay would take more than `most_bits`.
    """
    moves, labels = machine
    errors, answers = judge.errors(machine), _answers(machine)
    kept = [0]
    for state in kept:
        for symbol in range(moves.shape[1]):
            if (new := int(moves[state, symbol])) in kept:
                continue
            unlike = (answers[kept] != answers[new]).sum(axis=1)
            for place in np.argsort(unlike, kind="stable")[:_LIKEST_TRIED]:
                trial = np.where(moves == new, kept[place], moves)
                if (after := judge.errors(Machine(trial, labels))) <= errors:
                    moves, errors = trial, after
                    break
            else:
                kept.append(new)
                if judge.bits(len(kept), 0) > most_bits:
                    return None
    machine = _reached_from(0, Machine(moves, labels))
    # The start vector is like no other, so its cell can be such a copy too.
    for start in range(1, len(machine.labels)):
        other = _reached_from(start, machine)
        if len(other.labels) < len(machine.labels) and judge.errors(other) <= errors:
            return minimised(other)
    return minimised(machine)


def _reached_from(start: int, machine: Machine) -> Machine:
    """With the states numbered breadth first, so that equal automata are written alike."""
    arrows = nx.DiGraph(dict(enumerate(machine.moves.tolist())))
    order = list(nx.bfs_tree(arrows, start))
    numbers = np.zeros(len(machine.labels), np.intp)
    numbers[order] = np.arange(len(order))
    return Machine(numbers[machine.moves[order]], machine.labels[order])


def _answers(machine: Machine) -> Indices:
    """Each state's labels along some fixed random strings."""
    probes = np.random.default_rng(0).integers(
        machine.moves.shape[1], size=(_PROBE_LENGTH, _PROBES)
    )
    path = [np.repeat(np.arange(len(machine.labels))[:, None], _PROBES, axis=1)]
    for symbols in probes:
        path.append(machine.moves[path[-1], symbols])
    return machine.labels[np.hstack(path)]


def automata_in(weights: Array, ending: Array, judge: Judge, most_bits: float) -> Iterable[Machine]:
    for bins in _BINS:
        if machine := pruned(minimised(partitioned(weights, ending, bins)), judge, most_bits):
            yield machine
