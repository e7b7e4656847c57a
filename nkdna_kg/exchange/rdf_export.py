"""Writing plain RDF that is complete in itself: it rebuilds each domain bit for bit."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple, parse

from nkdna_kg.exchange.bundle import Bundle
from nkdna_kg.exchange.rdf_syntax import syntax_of, write_quads
from nkdna_kg.model.experience import Batch
from nkdna_kg.rdf.codec import encode
from nkdna_kg.rdf.experience import BatchColumns
from nkdna_kg.rdf.literals import INTEGER
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import NK, domain_iri, term
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.objects import FORMAT

_ROWS_AT_ONCE = 2000


def write_rdf(bundle: Bundle, path: Path) -> None:
    """Each domain is a named graph, in the syntaxes that have them."""
    parts = [_quads(graph.triples, _graph(graph.iri, path)) for graph in bundle.graphs]
    for domain in bundle.domains:
        graph = _graph(domain_iri(domain.knowledge.name), path)
        parts.append(_quads([*_header(domain), *encode(domain.knowledge)], graph))
        batches = [batch for batch in domain.knowledge.batches if batch.id in domain.rows]
        parts += [chain.from_iterable(_rows(domain, batch, graph)) for batch in batches]
    write_quads(chain.from_iterable(parts), path)


def write_ontology(path: Path) -> None:
    write_quads(_quads(ontology(), _graph(NK.removesuffix("#"), path)), path)


def _graph(iri: str, path: Path) -> NamedNode | None:
    return NamedNode(iri) if syntax_of(path).supports_datasets else None


def _header(domain: SetDomain) -> Iterator[Triple]:
    node = NamedNode(domain_iri(domain.knowledge.name))
    yield Triple(node, term("nk:formatVersion"), INTEGER.write(FORMAT))
    yield Triple(node, term("nk:version"), Literal(domain.lineage[0].hash))
    for version in domain.lineage:
        yield Triple(node, term("nk:history"), Literal(version.to_bytes().decode()))


def _quads(triples: Iterable[Triple], graph: NamedNode | None) -> Iterator[Quad]:
    """With the triples of a subject together, which Turtle then names once."""
    by_subject: dict[object, list[Quad]] = {}
    for t in triples:
        by_subject.setdefault(t.subject, []).append(Quad(t.subject, t.predicate, t.object, graph))
    return chain.from_iterable(by_subject.values())


def _rows(domain: SetDomain, batch: Batch, graph: NamedNode | None) -> Iterator[Iterable[Quad]]:
    """Row by row, by way of text, which pyoxigraph reads faster than Python can build terms."""
    columns = [
        (
            c.subjects(),
            str(c.predicate),
            [str(c.of_class)] * batch.size if c.of_class else c.objects(),
        )
        for c in BatchColumns(domain.knowledge, batch, lambda: domain.rows[batch.id])
    ]
    end = f"{graph or ''} .\n"
    for start in range(0, batch.size, _ROWS_AT_ONCE):
        lines = [
            f"{subjects[row]} {predicate} {objects[row]} {end}"
            for row in range(start, min(start + _ROWS_AT_ONCE, batch.size))
            for subjects, predicate, objects in columns
            if subjects[row] and objects[row]
        ]
        yield parse("".join(lines), RdfFormat.N_QUADS, lenient=True)
