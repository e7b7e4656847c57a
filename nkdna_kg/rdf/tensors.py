"""Tensors as triples. In the store and in packages a large one's data is an object of its own."""

from collections.abc import Iterable
from dataclasses import replace

from pyoxigraph import Literal, NamedNode, Triple

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Tensor
from nkdna_kg.rdf.fields import Kind
from nkdna_kg.rdf.literals import BYTES, TEXT
from nkdna_kg.rdf.triples import Sink, Source, Term
from nkdna_kg.rdf.vocabulary import term

INLINE_TENSOR_BYTES = 2**20
DATA, DATA_OBJECT = term("nk:data"), term("nk:dataObject")
_EMPTY = BYTES.write(b"")


class TensorKind(Kind):
    def write(self, sink: Sink, subject: NamedNode, value: Tensor) -> None:
        if not sink.apart or len(value.data) <= INLINE_TENSOR_BYTES:
            super().write(sink, subject, value)
            return
        super().write(sink, subject, replace(value, data=None))  # type: ignore[arg-type]
        sink.add(subject, DATA_OBJECT, Literal(value.digest))

    def read(self, source: Source, subject: Term) -> Tensor:
        named = source.objects and source.take_optional(subject, DATA_OBJECT)
        if named:
            source.extend([Triple(subject, DATA, _EMPTY)])  # type: ignore[arg-type]
        tensor: Tensor = super().read(source, subject)
        if source.objects and named:
            tensor = replace(tensor, data=source.objects(name := TEXT.read(named)))
            # The object has just been checked against its name.
            vars(tensor)["digest"] = name
        return tensor


def large_tensors(knowledge: Knowledge) -> dict[str, bytes]:
    tensors = knowledge.tensors
    return {each.digest: each.data for each in tensors if len(each.data) > INLINE_TENSOR_BYTES}


def hollow(triples: Iterable[Triple]) -> list[Triple]:
    """With every tensor empty: the shapes have nothing to say of its bytes."""
    holding = (DATA, DATA_OBJECT)
    return [Triple(t.subject, DATA, _EMPTY) if t.predicate in holding else t for t in triples]
