"""Plain RDF, complete in itself: it rebuilds each domain bit for bit."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, Triple, parse, serialize

from nkdna_kg.exchange.bundle import Bundle
from nkdna_kg.exchange.files import read_text, replacing
from nkdna_kg.model.errors import InputError, StoreError, ValidationError, located, unknown_name
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.rdf.codec import decode, domain_nodes, encode
from nkdna_kg.rdf.experience import BatchColumns, take_experience
from nkdna_kg.rdf.experience_shapes import experience_shape
from nkdna_kg.rdf.literals import INTEGER, TEXT
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.triples import Node, Source, Term
from nkdna_kg.rdf.validation import Finding, Report, validate
from nkdna_kg.rdf.vocabulary import DOMAINS, GRAPHS, NK, PREFIXES, TYPE, domain_iri, segment, term
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.objects import FORMAT, check_format

FORMATS = {
    ".trig": RdfFormat.TRIG,
    ".ttl": RdfFormat.TURTLE,
    ".jsonld": RdfFormat.JSON_LD,
    ".nq": RdfFormat.N_QUADS,
    ".nt": RdfFormat.N_TRIPLES,
}
_VERSION, _FORMAT = term("nk:version"), term("nk:formatVersion")


def write_rdf(bundle: Bundle, path: Path) -> None:
    """Each domain is a named graph, in the formats that have them."""
    graphs: list[tuple[str, Iterable[Triple]]] = [(g.iri, g.triples) for g in bundle.graphs]
    graphs += [(domain_iri(d.knowledge.name), _domain_triples(d)) for d in bundle.domains]
    write_graphs(graphs, path)


def write_graphs(graphs: list[tuple[str, Iterable[Triple]]], path: Path) -> None:
    syntax = FORMATS[path.suffix.lower()]
    quads = (
        Quad(t.subject, t.predicate, t.object, NamedNode(iri) if syntax.supports_datasets else None)
        for iri, triples in graphs
        for t in triples
    )
    with replacing(path) as partial:
        # Prefixes would give JSON-LD a context, which some readers apply to plain strings too.
        serialize(
            quads, partial, syntax, prefixes=None if syntax == RdfFormat.JSON_LD else PREFIXES
        )


def read_rdf(path: Path) -> Bundle:
    """Triples that are no part of a domain become the user's own graphs."""
    domains, graphs = [], []
    for iri, triples in _graphs(path).items():
        with located(str(path)):
            source = Source(triples)
            _check_formats(source)
            validate(triples).raise_if_broken()
            domains += [_domain(source, node) for node in domain_nodes(source)]
            if rest := list(source.remaining()):
                check_users_triples(rest)
                own = _file_graph(path) if iri.startswith(DOMAINS) else iri
                graphs.append((own, rest))
    merged: dict[str, list[Triple]] = {}
    for iri, rest in graphs:
        merged.setdefault(iri, []).extend(rest)
    return Bundle(domains, [SetGraph(iri, _relabelled(iri, rest)) for iri, rest in merged.items()])


def check_rdf(path: Path, *, reference: bool) -> Report:
    """Every break of a shape in the file, those of its domains' own experience shapes included."""
    findings: list[Finding] = []
    checked = 0
    for triples in _graphs(path).values():
        report = validate(triples, reference=reference)
        findings += report.findings
        checked += report.nodes_checked
        source = Source(triples)
        for node in domain_nodes(source) if report.conforms else ():
            shape = experience_shape(decode(source, node))
            findings += validate(triples, shape, reference=reference).findings
    return Report(tuple(findings), checked)


def check_users_triples(triples: Iterable[Triple]) -> None:
    """They may say anything but what would misspell our terms or pass for part of a domain."""
    for triple in triples:
        used = triple.object if triple.predicate == TYPE else triple.predicate
        if not isinstance(used, NamedNode):
            continue
        if used.value.startswith(NK) and used not in _our_terms():
            known = (f"nk:{each.value.removeprefix(NK)}" for each in _our_terms())
            name = f"nk:{used.value.removeprefix(NK)}"
            raise ValidationError(str(unknown_name("term", name, known, f"at {triple.subject}")))
        of_domain = isinstance(triple.subject, NamedNode) and triple.subject.value.startswith(
            DOMAINS
        )
        if of_domain and used.value.startswith((NK, DOMAINS)):
            raise ValidationError(f"this triple fits no part of a domain in the file: {triple}")


def _domain_triples(domain: SetDomain) -> Iterator[Triple]:
    knowledge = domain.knowledge
    node = NamedNode(domain_iri(knowledge.name))
    yield Triple(node, _FORMAT, INTEGER.write(FORMAT))
    yield Triple(node, _VERSION, Literal(domain.lineage[0].hash))
    by_subject: dict[object, list[Triple]] = {}
    for triple in encode(knowledge):
        by_subject.setdefault(triple.subject, []).append(triple)
    for triples in by_subject.values():
        yield from triples
    for batch in knowledge.batches:
        if batch.id in domain.rows:
            for column in BatchColumns(knowledge, batch, lambda b=batch: domain.rows[b.id]):  # type: ignore[misc]
                lines = column.lines(column.predicate, column.of_class)
                yield from (quad.triple for quad in parse(lines, RdfFormat.N_TRIPLES, lenient=True))


def _graphs(path: Path) -> dict[str, list[Triple]]:
    graphs: dict[str, list[Triple]] = {}
    unnamed = _file_graph(path)
    try:
        # pyoxigraph loads no remote JSON-LD context; it reports one as a syntax error.
        for quad in parse(read_text(path), FORMATS[path.suffix.lower()], base_iri=unnamed):
            name = quad.graph_name
            iri = name.value if isinstance(name, NamedNode) else unnamed
            graphs.setdefault(iri, []).append(quad.triple)
    except SyntaxError as error:
        raise InputError(f"{path}: {error.msg}") from None
    if not graphs:
        raise InputError(f"{path} holds no triples")
    return graphs


def _file_graph(path: Path) -> str:
    return GRAPHS + segment(path.stem)


def _check_formats(source: Source) -> None:
    for node in source.subjects_with(_FORMAT):
        try:
            check_format(INTEGER.read(source.take(node, _FORMAT)), str(node))
        except StoreError as error:
            raise InputError(str(error)) from None


def _domain(source: Source, node: Node) -> SetDomain:
    version = source.take_optional(node, _VERSION)
    knowledge = decode(source, node)
    with located(f"domain {knowledge.name}"):
        check_knowledge(knowledge)
        rows = take_experience(source, knowledge)
    return SetDomain(knowledge, rows, parents=(TEXT.read(version),) if version else ())


def _relabelled(graph: str, triples: list[Triple]) -> list[Triple]:
    """Blank nodes named for their graph, the same on every import of the same file."""
    prefix = "g" + hashlib.sha256(graph.encode()).hexdigest()[:12]
    labels: dict[Term, BlankNode] = {}

    def named(node: Term) -> Term:
        if not isinstance(node, BlankNode):
            return node
        fresh = (
            node
            if node.value.startswith(prefix)
            else BlankNode(f"{prefix}x{len(triples)}n{len(labels)}")
        )
        return labels.setdefault(node, fresh)

    return [Triple(named(t.subject), t.predicate, named(t.object)) for t in triples]  # type: ignore[arg-type]


@cache
def _our_terms() -> frozenset[NamedNode]:
    subjects = (triple.subject for triple in ontology())
    return frozenset(s for s in subjects if isinstance(s, NamedNode) and s.value.startswith(NK))
