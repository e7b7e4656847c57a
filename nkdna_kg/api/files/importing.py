"""From a file to the changes that importing it makes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nkdna_kg.api.files.bundles import bundle_changes
from nkdna_kg.api.files.editing import rules_change
from nkdna_kg.exchange.bundle import Bundle
from nkdna_kg.exchange.files import read_text, reading
from nkdna_kg.exchange.package import read_package
from nkdna_kg.exchange.rdf_files import FORMATS, bundle_of_triples, read_rdf
from nkdna_kg.model import limits
from nkdna_kg.model.adoption import Adoption
from nkdna_kg.model.conflicts import Preference
from nkdna_kg.model.errors import InputError, listed, located
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot

Changes = list[SetDomain | SetGraph]
# Takes the snapshot, the domain to import as, and whether the file wins in a conflict.
Review = Callable[[Repository, Snapshot, str | None, bool], Changes]

_OWL = (".owl", ".rdf", ".owx", ".ofn", ".omn", ".xml")
IMPORTED = (".nkdna", *FORMATS, *_OWL, ".rules", ".mission")
_TABLES = (".csv", ".tsv", ".parquet", ".xlsx", ".jsonl")


def planned(
    repository: Repository,
    path: Path,
    name: str | None,
    target: str | None,
    *,
    overwrite: bool,
    data: Any = None,
    adoption: Adoption | None = None,
    prefer: Preference = None,
) -> Callable[[Snapshot], Changes]:
    """Read a file once, and give what works out its changes to any snapshot."""
    suffix = path.suffix.lower()
    if prefer and suffix not in (".nkdna", *FORMATS):
        raise InputError(f"{path}: --prefer is for a package or RDF; --replace lets this file win")
    if suffix == ".onnx":
        from nkdna_kg.api.files import adopting

        name = path.stem if name is None else name
        return adopting.planned(name, path, data, target, adoption or {}, overwrite=overwrite)
    if given := [*(["data"] if data is not None else []), *(adoption or ())]:
        raise InputError(f"{path}: --{given[0].replace('_', '-')} is for an ONNX model")
    if suffix == ".xml":
        from nkdna_kg.api.files.soeks import soeks_changes
        from nkdna_kg.exchange.soeks_xml import is_soeks

        if is_soeks(path):
            return lambda base: list(soeks_changes(base, path, name, target))
    if target is not None:
        raise InputError(
            f"{path}: --target is for SOEKS XML and ONNX; this file names its own outcome"
        )
    if suffix == ".rules":
        text = read_text(path)
        return lambda base: [
            rules_change(repository, base, text, str(path), name, overwrite=overwrite)
        ]
    if review := review_of(path):
        return lambda base: _reviewed(base, review(repository, base, name, overwrite))
    bundle = read_bundle(path)
    changes = partial(bundle_changes, bundle=bundle, name=name, overwrite=overwrite, prefer=prefer)
    return lambda base: _reviewed(base, changes(base, forgotten=repository.forgotten()))


def review_of(path: Path) -> Review | None:
    """How to take in a mission, or a file that was exported for an OWL editor; else None."""
    if path.suffix.lower() == ".mission":
        from nkdna_kg.api.skill_memory.mission_files import text_review

        return text_review(path)
    marks = [b"reviewOf", b"/nkdna/review/", b"/nkdna/missions/", b"startsWith"]
    # Our own exports with named graphs have the other marks too. Protégé saves JSON-LD.
    marks = {".trig": [], ".nq": [], ".jsonld": marks[:1]}.get(path.suffix.lower(), marks)
    if not marks or not _may_hold(path, *marks):
        return None
    from nkdna_kg.api.files.reviewing import review_changes
    from nkdna_kg.api.skill_memory.mission_files import owl_review
    from nkdna_kg.exchange.ontologies import read_triples
    from nkdna_kg.exchange.owl.axioms import Document
    from nkdna_kg.exchange.owl.missions import holds_a_mission
    from nkdna_kg.exchange.owl.reading import header_of

    triples = read_triples(path)
    with located(str(path)):
        header = header_of(document := Document(triples))
    if not header and holds_a_mission(document):
        return owl_review(document, str(path))
    return header and partial(review_changes, triples, header, str(path))


def read_bundle(path: Path) -> Bundle:
    suffix = path.suffix.lower()
    if suffix not in IMPORTED:
        with reading(path):
            path.stat()
        hint = "; `nkdna record` takes tables" if suffix in _TABLES else ""
        raise InputError(
            f"{path}: the extension must be one of {listed(('.onnx', '.zip', *IMPORTED))}{hint}"
        )
    if suffix == ".nkdna":
        return read_package(path)
    if not _may_hold(path, b"/nkdna/ontology"):
        return read_rdf(path)
    from nkdna_kg.exchange.ontologies import has_named_graphs, read_triples
    from nkdna_kg.exchange.owl.core import without_core

    triples = read_triples(path)
    with located(str(path)):
        own = without_core(triples)
    if own is triples and has_named_graphs(path):
        return read_rdf(path)
    return bundle_of_triples(path, own) if own else Bundle([])


def _may_hold(path: Path, *marks: bytes) -> bool:
    """Whether an editor could have saved the file, with one of `marks`. Saves parsing twice."""
    with reading(path):
        if path.suffix.lower() not in (*_OWL, *FORMATS):
            return False
        if path.stat().st_size > limits.RDF_BYTES:
            return False
        data = path.read_bytes()
    return any(mark in data for mark in marks)


def _reviewed(base: Snapshot, changes: Changes) -> Changes:
    for change in changes:
        if isinstance(change, SetDomain) and change.knowledge.source:
            from nkdna_kg.sparql.entity_query import check_source

            check_source(change.knowledge)
    if any(isinstance(change, SetGraph) for change in changes):
        from nkdna_kg.api.checks.reasoning import review_graphs

        review_graphs(base, changes)
    return changes
