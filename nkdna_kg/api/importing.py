"""From a file to the changes that importing it makes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyoxigraph import NamedNode, Triple

from nkdna_kg.api.editing import rules_change
from nkdna_kg.api.effects import Imported, effects
from nkdna_kg.exchange.bundle import Bundle
from nkdna_kg.exchange.files import read_text, reading
from nkdna_kg.exchange.package import read_package
from nkdna_kg.exchange.rdf_files import FORMATS, bundle_of_triples, read_rdf
from nkdna_kg.model import limits
from nkdna_kg.model.adoption import Adoption
from nkdna_kg.model.errors import ConflictError, InputError, StoreError, listed, located
from nkdna_kg.model.experience import Experience
from nkdna_kg.model.names import check_domain_name
from nkdna_kg.model.notes import note
from nkdna_kg.rdf.codec import encode
from nkdna_kg.rdf.vocabulary import domain_iri
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import known_hashes, pack

__all__ = ["Imported", "bundle_changes", "effects", "planned", "read_bundle", "rules_change"]

Changes = list[SetDomain | SetGraph]
# Takes the snapshot, the domain to import as, and whether the file wins in a conflict.
Review = Callable[[Repository, Snapshot, str | None, bool], Changes]

_OWL = (".owl", ".rdf", ".owx", ".ofn", ".omn", ".xml")
IMPORTED = (".nkdna", *FORMATS, *_OWL, ".rules")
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
) -> Callable[[Snapshot], Changes]:
    """Read a file once, and give what works out its changes to any snapshot."""
    suffix = path.suffix.lower()
    if suffix == ".onnx":
        from nkdna_kg.api import adopting

        name = path.stem if name is None else name
        return adopting.planned(name, path, data, target, adoption or {}, overwrite=overwrite)
    if given := [*(["data"] if data is not None else []), *(adoption or ())]:
        raise InputError(f"{path}: --{given[0].replace('_', '-')} is for an ONNX model")
    if suffix == ".xml":
        from nkdna_kg.api.soeks import soeks_changes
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
    return lambda base: _reviewed(base, bundle_changes(base, bundle, name, overwrite=overwrite))


def review_of(path: Path) -> Review | None:
    """How to take back a file that was exported for an OWL editor; None for any other file."""
    datasets = (".trig", ".nq", ".jsonld")
    if path.suffix.lower() in datasets or not _may_hold(path, b"/nkdna/review/", b"reviewOf"):
        return None
    from nkdna_kg.api.reviewing import review_changes
    from nkdna_kg.exchange.ontologies import read_triples
    from nkdna_kg.exchange.owl.axioms import Document
    from nkdna_kg.exchange.owl.reading import header_of

    triples = read_triples(path)
    with located(str(path)):
        header = header_of(Document(triples))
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
        from nkdna_kg.api.reasoning import review_graphs

        review_graphs(base, changes)
    return changes


def bundle_changes(
    base: Snapshot, bundle: Bundle, name: str | None, *, overwrite: bool
) -> list[SetDomain | SetGraph]:
    """Raises ConflictError for what would replace work that the file has not seen."""
    entries = (bundle if name is None else _renamed(bundle, name)).entries
    if len({entry.key for entry in entries}) < len(entries):
        raise InputError("the file holds the same domain or graph twice")
    if not overwrite:
        entries = [_without_loss(base, entry) for entry in entries]
    return [_with_our_rows(base, x) if isinstance(x, SetDomain) else x for x in entries]


def _renamed(bundle: Bundle, name: str) -> Bundle:
    """The file's domain under another name, and the user's triples about it likewise."""
    check_domain_name(name)
    if len(bundle.domains) != 1:
        raise InputError(f"--as needs a file with one domain, and this has {len(bundle.domains)}")
    domain = bundle.domains[0]
    old, new = domain_iri(domain.knowledge.name), domain_iri(name)

    def moved(node: Any) -> Any:
        within = isinstance(node, NamedNode) and f"{node.value}/".startswith(f"{old}/")
        return NamedNode(new + node.value.removeprefix(old)) if within else node

    graphs = [
        replace(graph, triples=[Triple(*map(moved, triple)) for triple in graph.triples])
        for graph in bundle.graphs
    ]
    return Bundle([replace(domain, knowledge=replace(domain.knowledge, name=name))], graphs)


def _without_loss(base: Snapshot, entry: SetDomain | SetGraph) -> SetDomain | SetGraph:
    """The entry if it has seen what is here, or what is here if that has seen the entry."""
    if entry.key not in base.heads or _follows(base, entry):
        return entry
    what = entry.key.replace("/", " ", 1)
    ours = known_hashes(base.contents.ancestry(base.heads[entry.key].version))
    if not entry.lineage or entry.lineage[0].hash not in ours:
        other = "--as NAME keeps both, and " if isinstance(entry, SetDomain) else ""
        if isinstance(entry, SetGraph) and not entry.lineage:
            other = "if the graph is named after another file, renaming this one keeps both, and "
        raise ConflictError(
            f"the {what} is already here, with changes that the file has not seen; "
            f"{other}--replace makes the file's the current version"
        )
    note(f"The {what} is newer here than in the file, and stays; --replace goes back to the file.")
    if isinstance(entry, SetGraph):
        return SetGraph(entry.iri, base.user_graph(entry.iri))
    knowledge = base.knowledge(entry.knowledge.name)
    absent = {batch.id for batch in knowledge.batches} - set(base.holdings(knowledge.name))
    rows = {}
    for batch_id in absent.intersection(entry.rows):
        from nkdna_kg.runtime.table import Table
        from nkdna_kg.store.rows import from_table, to_frame

        frame = to_frame(entry.knowledge, entry.rows[batch_id])
        rows[batch_id] = from_table(knowledge, Table(frame, f"batch {batch_id} of the file"))
    return SetDomain(knowledge, rows)


def _follows(base: Snapshot, entry: SetDomain | SetGraph) -> bool:
    ours = base.contents.version(base.heads[entry.key].version)
    if ours.hash in known_hashes(entry.lineage) or ours.has_content_of(entry.packed()[0]):
        return True
    if isinstance(entry, SetGraph):
        # Plain RDF gives a graph no history, but one that only adds triples loses nothing.
        return not entry.lineage and set(entry.triples).issuperset(base.user_graph(entry.iri))
    # Ours may be no more than a copy of one of theirs under another name.
    knowledge = base.knowledge(ours.name)
    return any(
        theirs.has_content_of(
            pack("domain", theirs.name, encode(replace(knowledge, name=theirs.name), apart=True))[0]
        )
        for theirs in entry.lineage
        if theirs.hash in ours.parents
    )


def _with_our_rows(base: Snapshot, domain: SetDomain) -> SetDomain:
    """Keep the rows that are here. The file's take their place only if they cannot be read."""
    knowledge = domain.knowledge
    holdings = dict(base.holdings(knowledge.name))
    for batch in (batch for batch in knowledge.batches if batch.id in holdings):
        theirs = domain.rows.get(batch.id)
        try:
            ours = base.rows_as(knowledge, batch)
            if theirs is None:
                SetDomain(knowledge, {batch.id: ours}).check_rows()
        except (InputError, StoreError) as error:
            if theirs is None:
                raise InputError(
                    f"the rows of {knowledge.name} that are here do not fit the file: {error}"
                ) from None
            del holdings[batch.id]
            continue
        if theirs is not None and not _identical(ours, theirs):
            raise ConflictError(
                f"batch {batch.id} of {knowledge.name} has other rows here, and recorded rows "
                "never change; import the file with --as NAME"
            )
    return replace(domain, holdings=holdings)


def _identical(one: Experience, other: Experience) -> bool:
    pairs = zip(one.arrays(), other.arrays(), strict=True)
    return all(np.array_equal(mine, theirs, equal_nan=True) for mine, theirs in pairs)
