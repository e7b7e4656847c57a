"""From sequences to a scored memory."""

import random
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, takewhile

from nkdna_kg.learn.sequences.contexts import context_graphs
from nkdna_kg.learn.sequences.published import published_graphs
from nkdna_kg.model import limits
from nkdna_kg.model.derivation import Derivation, Score
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.sequences import Codes, Form, SequenceMemory, tensors_of
from nkdna_kg.model.symbols import Alphabet, Split
from nkdna_kg.runtime.associating import Associator

METHOD = "sequences"
_BUILDERS = {"contexts": context_graphs, "published": published_graphs}
# Recall is scored on a sample of sequences with about so many symbols in all.
_SCORED_SYMBOLS = 7_000


def taught_memory(
    lines: Sequence[Sequence[str]],
    form: Form,
    split: Split,
    seed: int,
    ended_at: str,
    batches: Iterable[str] = (),
) -> SequenceMemory:
    """The seed only picks the sample that is scored."""
    alphabet = Alphabet(split)
    sequences = [tuple(map(alphabet.add, line)) for line in lines]
    if sum(map(len, sequences)) > limits.SEQUENCE_SYMBOLS:
        raise InputError(f"a memory holds at most {limits.SEQUENCE_SYMBOLS:,} symbols in all")
    longest, cases, scores = max(map(len, sequences)), _sample(sequences, seed), []
    for name, graph in _BUILDERS[form](sequences):
        run = Associator(graph, form, longest)
        exact = sum(tuple(run.sequence(run.activity(cue))) == whole for whole, cue in cases)
        scores.append(Score(name, exact / len(cases), len(cases), "unique prefixes"))
    derivation = Derivation(METHOD, seed, ended_at, frozenset(batches), scores=tuple(scores))
    # A line's first word may owe its capital to its place, so a later spelling names the symbol.
    inner = {
        code: symbol
        for line, codes in zip(reversed(lines), reversed(sequences), strict=True)
        for symbol, code in zip(line[:0:-1], codes[:0:-1], strict=True)
    }
    symbols = tuple(inner.get(code, first) for code, first in enumerate(alphabet.symbols))
    spellings = Alphabet("characters", symbols)
    tensors = tensors_of(graph, [tuple(map(spellings.add, line)) for line in lines])
    others = tuple(spellings.symbols[len(symbols) :]) or None
    return SequenceMemory(form, split, symbols, longest, tensors, derivation, others)


def unique_prefixes(sequences: Iterable[Codes]) -> dict[Codes, Codes]:
    """The shortest prefix that each sequence shares with no other, if it has one."""
    ordered = sorted(set(sequences))
    shared = [0, *(_common(one, other) for one, other in pairwise(ordered)), 0]
    lengths = zip(ordered, map(max, pairwise(shared)), strict=True)
    return {sequence: sequence[: n + 1] for sequence, n in lengths if n < len(sequence)}


def _common(one: Codes, other: Codes) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def _sample(sequences: Sequence[Codes], seed: int) -> list[tuple[Codes, Codes]]:
    cases = list(unique_prefixes(sequences).items())
    random.Random(seed).shuffle(cases)
    totals = accumulate(len(whole) for whole, _ in cases)
    return cases[: sum(total <= _SCORED_SYMBOLS for total in totals)]
