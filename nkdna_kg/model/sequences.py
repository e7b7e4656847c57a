"""A sequence memory: an active neuro-associative knowledge graph, after Horzyk and Starzyk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.derivation import Derivation
from nkdna_kg.model.errors import ValidationError, listed
from nkdna_kg.model.network import Array, Tensor
from nkdna_kg.model.symbols import Alphabet, Split, joined, symbol_key

# One neuron for each symbol in each of its contexts, or one for each symbol.
Form: TypeAlias = Literal["contexts", "published"]
Codes: TypeAlias = tuple[int, ...]

THRESHOLD = 1.0
# In milliseconds.
RECOVERY, DELAY, CHARGING, REFRACTION = 200, 20, 20, 20
STEP = DELAY + CHARGING
# With contexts, the first neuron stands for the start of every sequence, and has no symbol.
START, NO_SYMBOL = 0, -1

NOTHING_RECALLED = "The cue brings no sequence to mind."
NEVER_TAUGHT = "This was never taught as it stands: the published form can blend or cut sequences."

_TAUGHT = "taught"
_MOST_WEIGHT = 1e30


@dataclass(frozen=True, eq=False)
class SpikingGraph:
    """The first two arrays have an entry for each neuron, and the others one for each synapse.

    A synapse's `span` is the fewest places by which its target followed its source. An inhibitory
    one has a negative multiplier.
    """

    symbols: Array
    activations: Array
    sources: Array
    targets: Array
    spans: Array
    efficacies: Array
    multipliers: Array

    @cached_property
    def permeabilities(self) -> Array:
        count, efficacy = self.activations[self.sources], self.efficacies
        return np.asarray(THRESHOLD * count * efficacy / (count + (count - 1) * efficacy))

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.permeabilities * self.multipliers)


_GRAPH_TYPES = dict(
    zip((f.name for f in fields(SpikingGraph)), ["int32"] * 5 + ["float64"] * 2, strict=True)
)


@dataclass(frozen=True)
class SequenceMemory:
    """`tensors` hold the graph, and the taught sequences, which have no say in what is recalled.

    Those number the `symbols` and then their other `spellings`. `sources` has a fingerprint of
    each file or list that was taught.
    """

    form: Form
    split: Split
    symbols: tuple[str, ...]
    longest: int
    tensors: tuple[Tensor, ...]
    derivation: Derivation | None = None
    spellings: tuple[str, ...] | None = None
    sources: tuple[str, ...] | None = None

    @cached_property
    def graph(self) -> SpikingGraph:
        return SpikingGraph(*(tensor.array() for tensor in self.tensors[:-1]))

    @property
    def taught(self) -> list[Codes]:
        return _cut(self._taught_symbols)

    @property
    def lines(self) -> list[list[str]]:
        """The taught sequences, as they were spelt."""
        return [[self._names[code] for code in line] for line in _cut(self.tensors[-1].array())]

    def as_taught(self, codes: Sequence[int]) -> tuple[str, ...] | None:
        """The spelling with which this sequence was first taught, if it was."""
        if (start := self._starts.get(np.array(codes, np.int32).tobytes())) is None:
            return None
        spelt = self.tensors[-1].array()[start : start + len(codes)]
        return tuple(self._names[code] for code in spelt.tolist())

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return self.symbols + (self.spellings or ())

    @cached_property
    def _taught_symbols(self) -> Array:
        others = Alphabet(self.split, self.symbols).codes(list(self.spellings or ()))
        codes = np.array([*range(len(self.symbols)), *others, NO_SYMBOL], np.int32)
        return np.asarray(codes[self.tensors[-1].array()])

    @cached_property
    def _starts(self) -> dict[bytes, int]:
        codes = self._taught_symbols
        spans = list(pairwise([-1, *np.flatnonzero(codes == NO_SYMBOL).tolist()]))
        return {codes[a + 1 : b].tobytes(): a + 1 for a, b in reversed(spans)}

    def __str__(self) -> str:
        graph, count = self.graph, np.count_nonzero(self.tensors[-1].array() == NO_SYMBOL)
        return (
            f"{count:,} sequences of {len(self.symbols):,} symbols, "
            f"in {len(graph.symbols):,} neurons and {len(graph.sources):,} synapses"
        )

    def check(self) -> None:
        """Raise unless the tensors, whose bytes fit their shapes, make a graph that can run."""
        expected = _GRAPH_TYPES | {_TAUGHT: "int32"}
        found = [(t.name, t.element_type, len(t.shape)) for t in self.tensors]
        if found != [(name, kind, 1) for name, kind in expected.items()]:
            raise ValidationError(f"its tensors must be the vectors {listed(expected)}")
        graph, taught = self.graph, self.tensors[-1].array()
        sizes = [tensor.shape for tensor in self.tensors[:-1]]
        if len(set(sizes[:2])) > 1 or len(set(sizes[2:])) > 1:
            raise ValidationError("its tensors differ in the number of neurons or synapses")
        neurons, symbols = len(graph.symbols), len(self.symbols)
        ranges = {
            "symbols": (NO_SYMBOL, symbols - 1),
            "activations": (1, limits.SEQUENCE_SYMBOLS),
            "sources": (0, neurons - 1),
            "targets": (0, neurons - 1),
            "efficacies": (0, limits.SEQUENCE_SYMBOLS),
            "multipliers": (-_MOST_WEIGHT, _MOST_WEIGHT),
            _TAUGHT: (NO_SYMBOL, len(self._names) - 1),
        }
        for name, (low, high) in ranges.items():
            values = taught if name == _TAUGHT else getattr(graph, name)
            if not np.all((low <= values) & (values <= high)):
                raise ValidationError(f"its {name} must be from {low:g} to {high:g}")
        starts = np.flatnonzero(graph.symbols == NO_SYMBOL).tolist()
        if starts != ([START] if self.form == "contexts" else []):
            raise ValidationError("only the first neuron of a graph with contexts has no symbol")
        if len(np.unique(graph.symbols)) - len(starts) != symbols:
            raise ValidationError("each symbol needs a neuron")
        key = symbol_key(self.split)
        if not set(map(key, self.spellings or ())) <= set(map(key, self.symbols)):
            raise ValidationError("each of its other spellings must be that of a symbol")
        if self.longest > limits.SEQUENCE_LENGTH:
            raise ValidationError(f"a sequence has at most {limits.SEQUENCE_LENGTH:,} symbols")


def _cut(codes: Array) -> list[Codes]:
    flat, ends = codes.tolist(), np.flatnonzero(codes == NO_SYMBOL).tolist()
    return [tuple(flat[a + 1 : b]) for a, b in pairwise([-1, *ends])]


def tensors_of(graph: SpikingGraph, taught: Iterable[Codes]) -> tuple[Tensor, ...]:
    codes = [code for sequence in taught for code in (*sequence, NO_SYMBOL)]
    parts = (Tensor.of(name, getattr(graph, name).astype(t)) for name, t in _GRAPH_TYPES.items())
    return *parts, Tensor.of(_TAUGHT, np.array(codes, np.int32))


@dataclass(frozen=True)
class Spike:
    """So many `neurons` of one symbol fired `time` milliseconds into a recall.

    They were made to by the `cue`, or recalled what comes `after` or `before` its last symbol.
    """

    time: int
    symbol: str
    cause: Literal["cue", "after", "before"]
    neurons: int = 1


@dataclass(frozen=True)
class Recollection:
    """What a cue brought to mind. If that is nothing, `sequence` and `spikes` are empty.

    Only the published form can recall a sequence that is `untaught`.
    """

    sequence: tuple[str, ...]
    spikes: tuple[Spike, ...]
    split: Split = "words"
    untaught: bool = False

    def __str__(self) -> str:
        return joined(self.sequence, self.split)

    def __bool__(self) -> bool:
        return bool(self.sequence)
