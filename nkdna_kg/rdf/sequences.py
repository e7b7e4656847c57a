"""How a sequence memory is stored: its neurons and synapses are columns, not a node each."""

from nkdna_kg.model.sequences import SequenceMemory
from nkdna_kg.rdf.fields import Kind, One, Parts
from nkdna_kg.rdf.kinds import DERIVED, TENSOR
from nkdna_kg.rdf.literals import INTEGER, TEXTS

SEQUENCE_MEMORY = Kind(
    "nk:SequenceMemory",
    SequenceMemory,
    form=One("nk:memoryForm"),
    split=One("nk:symbolSplit"),
    symbols=One("nk:memorySymbols", TEXTS),
    spellings=One("nk:otherSpellings", TEXTS, optional=True),
    sources=One("nk:taughtSources", TEXTS, optional=True),
    longest=One("nk:longestSequence", INTEGER),
    tensors=Parts("nk:memoryTensor", "tensor", (TENSOR,), "name"),
    derivation=DERIVED,
)
