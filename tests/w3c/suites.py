"""The W3C SPARQL 1.1 test manifests, and the comparison of results."""

import os
from collections import Counter
from decimal import Decimal
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pyoxigraph as ox

FOLDER = Path(os.environ.get("NKDNA_SHARED", Path(__file__).parents[3] / "shared"), "w3c/sparql11")
# The files are given this address, which nothing fetches, since some results hold their IRIs.
BASE = "http://w3c.example/"
XSD = "http://www.w3.org/2001/XMLSchema#"


class Node:
    """A node of a manifest. Its properties go by their local names."""

    def __init__(self, facts, term):
        self._facts, self.term = facts, term

    def all(self, name):
        return [Node(self._facts, term) for term in self._facts.get((self.term, name), ())]

    def __getattr__(self, name):
        return next(iter(self.all(name)), None)

    def __iter__(self):
        node = self
        while node.first:
            yield node.first
            node = node.rest

    def __str__(self):
        return self.term.value

    @property
    def local(self):
        return _local(self.term.value)

    @property
    def id(self):
        folder = self.term.value.partition("/manifest")[0].rpartition("/")[2]
        return f"{folder}/{self.local}"

    @property
    def path(self):
        return FOLDER / url2pathname(urlsplit(str(self)).path.lstrip("/"))

    def quads(self):
        return list(ox.parse(path=self.path, base_iri=str(self)))


def _local(iri):
    return iri.replace("#", "/").rpartition("/")[2]


@cache
def entries(name):
    """The tests that a manifest lists, with those of the manifests that it includes."""
    if not FOLDER.is_dir():
        return []
    facts = {}
    for quad in ox.parse(path=FOLDER / name, base_iri=BASE + name):
        facts.setdefault((quad.subject, _local(quad.predicate.value)), []).append(quad.object)
    found = []
    for subject, link in facts:
        if link == "entries":
            found += Node(facts, subject).entries
        elif link == "include":
            for other in Node(facts, subject).include:
                found += entries(str(other).removeprefix(BASE))
    return found


def by_value(term):
    """pyoxigraph keeps a literal's value, and not its spelling."""
    if not isinstance(term, ox.Literal):
        return term
    kind = term.datatype.value.removeprefix(XSD)
    try:
        if kind == "boolean":
            return ox.Literal(term.value in ("1", "true"))
        if kind in ("double", "float"):
            return ox.Literal(repr(float(term.value)), datatype=term.datatype)
        if kind in ("decimal", "integer"):
            return ox.Literal(f"{Decimal(term.value).normalize():f}", datatype=term.datatype)
    except (ValueError, ArithmeticError):
        pass
    return term


def canonical(quads):
    dataset = ox.Dataset(ox.Quad(q.subject, q.predicate, by_value(q.object), g) for q, g in quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, dataset))


def graph(triples):
    return canonical((triple, None) for triple in triples)


def dataset(quads):
    return canonical((quad, quad.graph_name) for quad in quads)


def table(rows, ordered):
    """Solutions as a graph, so that blank nodes compare by isomorphism."""
    rows = [
        {name: by_value(term) for name, term in row.items() if term is not None} for row in rows
    ]
    if not any(isinstance(term, ox.BlankNode) for row in rows for term in row.values()):
        return rows if ordered else Counter(frozenset(row.items()) for row in rows)
    triples = []
    for place, row in enumerate(rows):
        node = ox.BlankNode()
        for name, term in (row | {"": ox.Literal(place if ordered else 0)}).items():
            triples.append(ox.Triple(node, ox.NamedNode(f"urn:variable:{name}"), term))
    return graph(triples)


def comparable(result, ordered):
    if isinstance(result, ox.QueryBoolean):
        return bool(result)
    if not isinstance(result, ox.QuerySolutions):
        return graph(result)
    names = [variable.value for variable in result.variables]
    return table([dict(zip(names, row, strict=True)) for row in result], ordered)


def expected_result(file, ordered):
    if file.path.suffix != ".ttl":
        return comparable(ox.parse_query_results(path=file.path), ordered)
    store = ox.Store()
    store.extend(quads := file.quads())
    prefixes = {"rs": "http://www.w3.org/2001/sw/DataAccess/tests/result-set#"}
    if not store.query("ASK { ?set a rs:ResultSet }", prefixes=prefixes):
        return graph(quads)
    rows = {}
    query = "SELECT ?row ?name ?term { ?row rs:binding [ rs:variable ?name ; rs:value ?term ] }"
    for row, name, term in store.query(query, prefixes=prefixes):
        rows.setdefault(row, {})[name.value] = term
    return table(rows.values(), ordered)
