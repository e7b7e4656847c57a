"""RDF that comes over HTTP, where a media type tells its syntax."""

from pyoxigraph import DefaultGraph, RdfFormat, Triple, parse

from nkdna_kg.exchange.rdf_syntax import quads_in
from nkdna_kg.exchange.xml_text import plain_xml
from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.sparql.serialising import FOR_GRAPHS

_ALIASES = {"application/x-turtle": RdfFormat.TURTLE, "text/xml": RdfFormat.RDF_XML}


def syntax_for(media_type: str, name: str = "") -> RdfFormat | None:
    """A file's `name` counts where the media type says nothing, as it often does not."""
    by_name = RdfFormat.from_extension(name.rpartition(".")[2]) if "." in name else None
    by_name = by_name if by_name in FOR_GRAPHS.values() else None
    by_type = (FOR_GRAPHS | _ALIASES).get(media_type)
    return by_name or by_type if media_type == "text/plain" else by_type or by_name


def triples_of(body: bytes, syntax: RdfFormat, base: str) -> list[Triple]:
    """With blank nodes of their own. Nothing is fetched."""
    try:
        text = plain_xml(body).text if syntax == RdfFormat.RDF_XML else body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text") from None
    quads = list(quads_in(text, syntax, base))
    if not all(isinstance(quad.graph_name, DefaultGraph) for quad in quads):
        raise InputError("it has named graphs, but is to become one graph")
    renamed = parse(ntriples(quads), RdfFormat.N_TRIPLES, lenient=True, rename_blank_nodes=True)
    return [quad.triple for quad in renamed]
