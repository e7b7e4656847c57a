"""Query results in the standard formats."""

import io
from collections.abc import Sequence
from typing import Any

from pyoxigraph import QueryResultsFormat, QueryTriples, RdfFormat, serialize

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, QueryError
from nkdna_kg.rdf.vocabulary import PREFIXES
from nkdna_kg.sparql.evaluation import Raw

# The first of each is the default.
_FOR_SOLUTIONS = {
    "application/sparql-results+json": QueryResultsFormat.JSON,
    "application/sparql-results+xml": QueryResultsFormat.XML,
    "text/csv": QueryResultsFormat.CSV,
    "text/tab-separated-values": QueryResultsFormat.TSV,
    "application/json": QueryResultsFormat.JSON,
    "application/xml": QueryResultsFormat.XML,
}
_FOR_GRAPHS = {
    "text/turtle": RdfFormat.TURTLE,
    "application/n-triples": RdfFormat.N_TRIPLES,
    "application/rdf+xml": RdfFormat.RDF_XML,
    "application/ld+json": RdfFormat.JSON_LD,
    "application/json": RdfFormat.JSON_LD,
    "application/xml": RdfFormat.RDF_XML,
    "text/plain": RdfFormat.N_TRIPLES,
}


class NotAcceptableError(InputError):
    """None of the media types that were asked for can hold the result."""


class _Bounded(io.BytesIO):
    def write(self, data: Any, /) -> int:
        if self.tell() + len(data) > limits.RESULT_BYTES:
            raise QueryError(f"the result is over {limits.RESULT_BYTES:,} bytes; use LIMIT")
        return super().write(data)


def serialised(raw: Raw, accepted: Sequence[str]) -> tuple[str, bytes]:
    """The first of the `accepted` media types or ranges that fits, and the result in it."""
    output = _Bounded()
    if isinstance(raw, QueryTriples):
        media_type = _chosen(accepted, list(_FOR_GRAPHS))
        serialize(raw, output, _FOR_GRAPHS[media_type], prefixes=PREFIXES)
    else:
        media_type = _chosen(accepted, list(_FOR_SOLUTIONS))
        raw.serialize(output, _FOR_SOLUTIONS[media_type])
    return media_type, output.getvalue()


def _chosen(accepted: Sequence[str], offered: list[str]) -> str:
    for wanted in accepted:
        for media_type in offered:
            if wanted in (media_type, "*/*", media_type.partition("/")[0] + "/*"):
                return media_type
    raise NotAcceptableError(f"this query's result comes as one of: {', '.join(offered)}")
