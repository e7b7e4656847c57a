"""Query results in the standard formats."""

from collections.abc import Sequence

from pyoxigraph import QueryResultsFormat, QueryTriples, RdfFormat, serialize

from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.vocabulary import PREFIXES
from nkdna_kg.sparql.engine import Raw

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
}


class NotAcceptableError(InputError):
    """None of the media types that were asked for can hold the result."""


def serialised(raw: Raw, accepted: Sequence[str]) -> tuple[str, bytes]:
    """The first of the `accepted` media types or ranges that fits, and the result in it."""
    if isinstance(raw, QueryTriples):
        media_type = _chosen(accepted, list(_FOR_GRAPHS))
        return media_type, serialize(raw, format=_FOR_GRAPHS[media_type], prefixes=PREFIXES) or b""
    media_type = _chosen(accepted, list(_FOR_SOLUTIONS))
    return media_type, raw.serialize(format=_FOR_SOLUTIONS[media_type]) or b""


def _chosen(accepted: Sequence[str], offered: list[str]) -> str:
    for wanted in accepted:
        for media_type in offered:
            if wanted in (media_type, "*/*", media_type.partition("/")[0] + "/*"):
                return media_type
    raise NotAcceptableError(f"this query's result comes as one of: {', '.join(offered)}")
