"""A faster way to return a label from a function.

pyoxigraph takes an IRI from Python in a third of the time that it needs for a literal. So a call
such as `nk:decide("credit", ?case)` runs as `STR(<shortcut>(?case))`, and the shortcut returns
the label's text in the place of an IRI.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pyoxigraph import NamedNode, RdfFormat, parse

from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import domain_iri


@dataclass(frozen=True)
class Shortcut:
    """A call in the query's text: where it starts, where its case starts, and where it ends."""

    name: str
    domain: str
    start: int
    case: int
    end: int

    @property
    def iri(self) -> NamedNode:
        return _iri(self.domain, self.name)


@lru_cache(maxsize=1024)
def _iri(domain: str, name: str) -> NamedNode:
    return NamedNode(f"{domain_iri(domain)}/function/{name}")


def with_shortcuts(query: str, shortcuts: Sequence[Shortcut]) -> str:
    if not shortcuts:
        return query
    edits = [(call.start, call.case, f" STR({call.iri}(") for call in shortcuts]
    edits += [(call.end, call.end, ")") for call in shortcuts]
    pieces, at = [], 0
    for start, end, text in sorted(edits):
        pieces += [query[at:start], text]
        at = end
    return "".join([*pieces, query[at:]])


@lru_cache(maxsize=2**14)
def text_as_iri(text: str) -> Term:
    """Lenient parsing takes any text for an IRI."""
    escaped = "".join(f"\\U{ord(letter):08X}" for letter in text)
    [quad] = parse(f"<a:> <a:> <{escaped}> .", RdfFormat.N_TRIPLES, lenient=True)
    node: Term = quad.object
    return node
