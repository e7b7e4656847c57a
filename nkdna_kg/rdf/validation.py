"""SHACL validation, behind one function."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import shacl
from pyoxigraph import RdfFormat, Triple, parse, serialize

from nkdna_kg.model.errors import ValidationError
from nkdna_kg.rdf.resources import shipped_turtle
from nkdna_kg.rdf.vocabulary import TYPE, shortened, term


@dataclass(frozen=True)
class Finding:
    """What is wrong with a focus node, at a path if there is one."""

    focus_node: str
    path: str | None
    message: str
    value: str | None = None

    def __str__(self) -> str:
        place = f"{self.focus_node}, {self.path}" if self.path else self.focus_node
        return f"{place}: {self.message}" + (f" (found {self.value[:80]})" if self.value else "")


@dataclass(frozen=True)
class Report:
    """`nodes_checked` shows that the shapes found something to check."""

    findings: tuple[Finding, ...]
    nodes_checked: int

    @property
    def conforms(self) -> bool:
        return not self.findings

    def raise_if_broken(self) -> None:
        if self.findings:
            rest = len(self.findings) - 1
            more = f"; {rest} more, which `nkdna check FILE` lists" if rest else ""
            raise ValidationError(f"a shape is broken at {self.findings[0]}{more}")


def validate(
    triples: Iterable[Triple], shapes: str | None = None, *, reference: bool = False
) -> Report:
    """Check triples against `shapes` in Turtle, or the shipped ones; by pySHACL for `reference`."""
    shapes = shapes or shipped_turtle("shapes")
    data = list(triples)
    text = (serialize(data, format=RdfFormat.N_TRIPLES) or b"").decode()
    findings = _by_pyshacl(text, shapes) if reference else _by_shacl(text, shapes)
    targets = _target_classes()
    checked = {t.subject for t in data if t.predicate == TYPE and t.object in targets}
    return Report(tuple(sorted(set(findings), key=str)), len(checked))


@lru_cache(maxsize=8)
def _compiled(shapes: str) -> shacl.Shapes:
    return shacl.Shapes.from_turtle(shapes)


@cache
def _target_classes() -> frozenset[object]:
    shapes = parse(shipped_turtle("shapes"), RdfFormat.TURTLE)
    return frozenset(quad.object for quad in shapes if quad.predicate == term("sh:targetClass"))


def _by_shacl(text: str, shapes: str) -> list[Finding]:
    try:
        results = _compiled(shapes).validate_text(text, "ntriples").results
    except ValueError as error:
        raise ValidationError(f"the triples cannot be validated: {error}") from None
    return [
        Finding(
            result.focus_node,
            result.path and shortened(result.path),
            result.message or result.component,
            result.value_plain,
        )
        for result in results
    ]


def _by_pyshacl(text: str, shapes: str) -> list[Finding]:
    import pyshacl
    from rdflib import SH, Graph

    data = Graph().parse(data=text, format="nt")
    report: Any = pyshacl.validate(data, shacl_graph=Graph().parse(data=shapes, format="ttl"))[1]
    if not isinstance(report, Graph):
        raise ValidationError(f"pySHACL could not validate: {report}")
    findings = []
    for result in report.objects(None, SH.result):
        focus, path, message, value = (
            report.value(result, predicate)
            for predicate in (SH.focusNode, SH.resultPath, SH.resultMessage, SH.value)
        )
        where = "" if focus is None else focus.n3()
        found = None if value is None else str(value)
        findings.append(Finding(where, shortened(path.n3()) if path else None, str(message), found))
    return findings
