"""A version of a domain or of a user's graph: its content and its parents."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal as Exactly
from typing import TypeAlias

from pyoxigraph import Literal, RdfFormat, Triple, parse, serialize

from nkdna_kg.model.errors import StoreError
from nkdna_kg.rdf.literals import BYTES
from nkdna_kg.rdf.vocabulary import term
from nkdna_kg.store.objects import FORMAT, canonical_json, check_format, digest

Kind: TypeAlias = Exactly["domain", "graph"]
HASH = re.compile("[0-9a-f]{64}")
INLINE_TENSOR_BYTES = 2**20
_DATA = term("nk:data")
_OBJECT = term("nk:dataObject")


def head_key(kind: Kind, name: str) -> str:
    return f"{kind}/{name}"


@dataclass(frozen=True)
class Version:
    """`triples` is the hash of its N-Triples, and `tensors` of the large tensors kept apart."""

    kind: Kind
    name: str
    triples: str
    tensors: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return head_key(self.kind, self.name)

    @cached_property
    def hash(self) -> str:
        return digest(self.to_bytes())

    def to_bytes(self) -> bytes:
        fields = ("kind", "name", "triples", "tensors", "parents")
        return canonical_json({"format": FORMAT} | {name: getattr(self, name) for name in fields})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Version":
        try:
            fields = json.loads(data)
            check_format(fields["format"], "a version")
            hashes = fields["triples"], tuple(fields["tensors"]), tuple(fields["parents"])
            version = cls(fields["kind"], str(fields["name"]), *hashes)
            named = (version.triples, *version.tensors, *version.parents)
            if version.kind in ("domain", "graph") and all(map(HASH.fullmatch, named)):
                return version
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        raise StoreError(f"the version {digest(data)[:12]} is damaged")


def pack(
    kind: Kind, name: str, triples: Iterable[Triple], parents: tuple[str, ...] = ()
) -> tuple[Version, dict[str, bytes]]:
    """A version and the objects of its content, by hash. Nothing is written."""
    tensors = {}
    kept = []
    for triple in triples:
        if kind == "domain" and triple.predicate == _DATA:
            data = BYTES.read(triple.object)
            if len(data) > INLINE_TENSOR_BYTES:
                tensors[digest(data)] = data
                triple = Triple(triple.subject, _OBJECT, Literal(digest(data)))
        kept.append(triple)
    lines = set((serialize(kept, format=RdfFormat.N_TRIPLES) or b"").split(b"\n"))
    text = b"".join(line + b"\n" for line in sorted(lines) if line)
    version = Version(kind, name, digest(text), tuple(sorted(tensors)), parents)
    return version, {version.triples: text, **tensors}


def unpack(version: Version, get: Callable[[str], bytes]) -> list[Triple]:
    """The triples of a version, with every tensor back in its literal."""
    triples = [quad.triple for quad in parse(get(version.triples), RdfFormat.N_TRIPLES)]
    if not version.tensors:
        return triples
    apart = {Literal(name): BYTES.write(get(name)) for name in version.tensors}
    return [
        Triple(triple.subject, _DATA, apart[triple.object])
        if triple.predicate == _OBJECT
        and isinstance(triple.object, Literal)
        and triple.object in apart
        else triple
        for triple in triples
    ]
