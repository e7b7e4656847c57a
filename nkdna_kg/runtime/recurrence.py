"""Running a second-order recurrent network, and an automaton, on many strings at once."""

from collections.abc import Iterator, Sequence

import numpy as np

from nkdna_kg.model.experience import Indices
from nkdna_kg.model.network import Array


class Strings:
    """Strings of symbols' numbers, read side by side."""

    def __init__(self, strings: Sequence[Sequence[int]]) -> None:
        self._lengths = np.array([*map(len, strings)], np.intp)
        self._symbols = np.array([symbol for string in strings for symbol in string], np.intp)
        self._starts = np.cumsum(self._lengths) - self._lengths

    def __len__(self) -> int:
        return len(self._lengths)

    def steps(self) -> Iterator[tuple[Indices, Indices]]:
        """For each position, the strings that reach it, and their symbols there."""
        going, position = np.arange(len(self)), 0
        while len(going := going[self._lengths[going] > position]):
            yield going, self._symbols[self._starts[going] + position]
            position += 1

    def last_states(self, moves: Indices) -> Indices:
        """Where each string leads from state 0, by `moves` of shape (states, symbols)."""
        states = np.zeros(len(self), np.intp)
        for going, symbols in self.steps():
            states[going] = moves[states[going], symbols]
        return states

    def last_vectors(self, weights: Array) -> Array:
        """The network's state after each string."""
        vectors = np.repeat(start_vector(weights), len(self), axis=0)
        for going, symbols in self.steps():
            for symbol in np.unique(symbols):
                same = going[symbols == symbol]
                vectors[same] = next_vectors(weights[symbol], vectors[same])
        return vectors


def start_vector(weights: Array) -> Array:
    return np.eye(1, weights.shape[1])


def next_vectors(matrix: Array, vectors: Array) -> Array:
    """The logistic function, by way of tanh, which cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * weighed(matrix, vectors)))


def weighed(matrix: Array, vectors: Array) -> Array:
    """The matrix's last column is the bias."""
    return np.asarray(vectors @ matrix[:, :-1].T + matrix[:, -1])
