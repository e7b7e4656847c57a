"""N-Triples as pyoxigraph writes it: one triple to a line, so that text can stand for a graph."""

from collections.abc import Iterable

from pyoxigraph import Quad, RdfFormat, Triple, serialize


def ntriples(triples: Iterable[Triple] | Iterable[Quad]) -> bytes:
    return serialize(triples, format=RdfFormat.N_TRIPLES) or b""


def lines_with(text: bytes, parts: Iterable[str]) -> bytes:
    """The lines that hold any of `parts`."""
    spans: dict[int, int] = {}
    for part in map(str.encode, parts):
        end = 0
        while (place := text.find(part, end)) >= 0:
            end = spans[text.rfind(b"\n", 0, place) + 1] = text.find(b"\n", place) + 1 or len(text)
    return b"".join([text[start:end] for start, end in spans.items()])
