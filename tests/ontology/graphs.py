"""The shipped Turtle as rdflib graphs, and one way to run each SHACL engine."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import pyshacl
import shacl
from pyoxigraph import RdfFormat, Triple, serialize
from rdflib import SH, Graph, Namespace, URIRef
from rdflib.term import Node
from rdflib.util import from_n3

from nkdna_kg.rdf import vocabulary
from nkdna_kg.rdf.resources import shipped_turtle

NK = Namespace(vocabulary.NK)
NKS = Namespace("https://w3id.org/nkdna/shapes#")


class Fault(NamedTuple):
    """A validation result. No two shapes share a message, so it tells which one was violated."""

    focus: Node
    path: Node | None
    component: Node
    message: str


@cache
def shipped_graph(folder: str) -> Graph:
    return Graph().parse(data=shipped_turtle(folder), format="turtle")


def iri(name: str) -> URIRef:
    return URIRef(vocabulary.term(name).value)


def ntriples(triples: Iterable[Triple]) -> str:
    return serialize(triples, format=RdfFormat.N_TRIPLES).decode()


def as_graph(triples: Iterable[Triple]) -> Graph:
    return Graph().parse(data=ntriples(triples), format="nt")


def shacl_faults(triples: Iterable[Triple], more_shapes: str = "") -> set[Fault]:
    shapes = shacl.Shapes.from_turtle(shipped_turtle("shapes") + more_shapes)
    return {
        Fault(from_n3(r.focus_node), from_n3(r.path), URIRef(r.component_iri), r.message)
        for r in shapes.validate_text(ntriples(triples), "ntriples").results
    }


def pyshacl_faults(triples: Iterable[Triple], more_shapes: str = "") -> set[Fault]:
    shapes = Graph().parse(data=shipped_turtle("shapes") + more_shapes, format="turtle")
    _, report, _ = pyshacl.validate(as_graph(triples), shacl_graph=shapes)
    assert isinstance(report, Graph), report
    return {
        Fault(
            report.value(result, SH.focusNode),
            report.value(result, SH.resultPath),
            report.value(result, SH.sourceConstraintComponent),
            str(report.value(result, SH.resultMessage)),
        )
        for result in report.objects(None, SH.result)
    }


ENGINES = {"shacl": shacl_faults, "pyshacl": pyshacl_faults}
