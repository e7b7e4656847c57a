"""A domain's knowledge to triples and back, bit for bit."""

from pyoxigraph import NamedNode, Triple

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.rdf.mapping import DOMAIN
from nkdna_kg.rdf.triples import Node, Sink, Source
from nkdna_kg.rdf.vocabulary import TYPE, domain_iri


def encode(knowledge: Knowledge, *, apart: bool = False) -> list[Triple]:
    """Equal knowledge always gives the same triples in the same order.

    With `apart`, a large tensor has its hash in place of its data.
    """
    sink = Sink(knowledge.name, knowledge.outcome.name, apart=apart)
    DOMAIN.write(sink, NamedNode(domain_iri(knowledge.name)), knowledge)
    return sink.triples


def domain_nodes(source: Source) -> list[Node]:
    return source.subjects_with(TYPE, DOMAIN.owl_class)


def decode(source: Source, node: Node) -> Knowledge:
    """Take one domain out of `source`; raises ValidationError where triples do not fit."""
    knowledge: Knowledge = DOMAIN.read(source, node)
    return knowledge
