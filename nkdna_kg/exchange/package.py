"""The .nkdna package: a zip of a manifest and content-addressed objects, with no code in it."""

import json
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode, Triple

from nkdna_kg.exchange.archives import Archive
from nkdna_kg.exchange.bundle import Bundle, arrived, following
from nkdna_kg.exchange.files import inflation_limit, reading, replacing
from nkdna_kg.exchange.rdf_syntax import check_triple_nesting
from nkdna_kg.model import limits
from nkdna_kg.model.deferred import Deferred
from nkdna_kg.model.errors import InputError, NkdnaError, StoreError, ValidationError, located
from nkdna_kg.model.experience import Batch, Experience
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import labels_of
from nkdna_kg.rdf.codec import decode
from nkdna_kg.rdf.tensors import hollow, large_tensors
from nkdna_kg.rdf.triples import Source
from nkdna_kg.rdf.validation import validate
from nkdna_kg.rdf.vocabulary import domain_iri
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.objects import FORMAT, canonical_json, check_format, digest
from nkdna_kg.store.recent_rows import RecentRows
from nkdna_kg.store.versions import Version, stored

_MANIFEST = "manifest.json"
_MEMBER = re.compile(r"manifest\.json|objects/([0-9a-f]{64})?")


def write_package(bundle: Bundle, path: Path) -> None:
    objects: dict[str, bytes] = {}

    def keep(data: bytes) -> str:
        objects[name := digest(data)] = data
        return name

    entries = []
    for entry in bundle.entries:
        objects |= entry.packed()[1]
        rows = {}
        if isinstance(entry, SetDomain) and entry.rows:
            from nkdna_kg.store.rows import to_parquet

            # Written anew, so that columns which the domain has since left out do not travel.
            rows = {key: keep(to_parquet(entry.knowledge, x)) for key, x in entry.rows.items()}
        entries.append({"versions": [keep(v.to_bytes()) for v in entry.lineage], "rows": rows})
    members = {_MANIFEST: canonical_json({"format": FORMAT, "entries": entries})}
    members |= {f"objects/{name}": data for name, data in objects.items()}
    large = (entry.lineage[0] for entry in bundle.entries if entry.lineage[0].tensors)
    tensors = {name for version in large for name in (version.triples, *version.tensors)}
    with replacing(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:
        for name, data in members.items():
            # Weights hardly shrink, and deflating them takes many times as long as writing them.
            weights = name.removeprefix("objects/") in tensors
            method = zipfile.ZIP_STORED if weights else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)


def read_package(path: Path) -> Bundle:
    with reading(path), path.open("rb") as file, located(str(path)):
        archive = Archive(file, limits.PACKAGE_BYTES, "the package is damaged")
        try:
            return _Reader(archive).bundle()
        except StoreError as error:
            raise InputError(str(error)) from None
        except NkdnaError:
            raise
        # Of the manifest's JSON, and of triples.
        except (RecursionError, SyntaxError, ValueError) as error:
            raise archive.fault(str(error)) from None


def read_content(
    version: Version, get: Callable[[str], bytes], proven: Knowledge | None = None
) -> SetDomain | SetGraph:
    """A version from elsewhere, validated. `get` gives objects that match their hashes."""
    with located(f"{version.kind} {version.name}"):
        try:
            check_triple_nesting(get(version.triples).decode())
            triples, tensors = stored(version, get)
            entry: SetDomain | SetGraph
            if version.kind == "graph":
                entry, needed = SetGraph(NamedNode(version.name).value, triples), set()
            else:
                entry = SetDomain(_knowledge(version.name, triples, tensors), proven=proven)
                needed = set(large_tensors(entry.knowledge))
        except InputError:
            raise
        except (SyntaxError, ValueError) as error:
            raise ValidationError(str(error)) from None
        if entry.key != version.key or needed != set(version.tensors):
            raise ValidationError("its version does not describe its content")
    entry.validated()
    return entry


def read_rows(knowledge: Knowledge, batch: Batch, data: bytes) -> Experience:
    from nkdna_kg.exchange.tables import check_parquet
    from nkdna_kg.store.rows import from_table, table_of

    _check_row_bytes(size := _row_bytes(knowledge, batch, data))
    # polars reserves room for the rows that are claimed, and ends the process without it.
    check_parquet(data, f"batch {batch.id}", count_rows=size > inflation_limit(len(data)))
    return from_table(knowledge, table_of(data, f"batch {batch.id}", batch.size))


def _row_bytes(knowledge: Knowledge, batch: Batch, data: bytes) -> int:
    from nkdna_kg.store.rows import parquet_width

    # Each step may have two masks, of a byte for each action.
    masks = 2 * knowledge.sequential * len(labels_of(knowledge.outcome) or ())
    return batch.size * (8 * parquet_width(data, f"batch {batch.id}") + masks)


def _check_row_bytes(size: int) -> None:
    if size > limits.PACKAGE_BYTES:
        raise InputError(f"the rows would take more than {limits.PACKAGE_BYTES:,} bytes")


class _Reader:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._row_bytes = 0
        self._recent = RecentRows()

    def bundle(self) -> Bundle:
        manifest = json.loads(self._archive.read(_MANIFEST))
        check_format(manifest.get("format") if isinstance(manifest, dict) else None, "the package")
        if stray := [name for name in self._archive.names if not _MEMBER.fullmatch(name)]:
            raise self._archive.fault(f"{stray[0][:100]!r} is no part of a package")
        listed = manifest.get("entries")
        if not listed or not isinstance(listed, list) or not all(map(_is_entry, listed)):
            raise self._archive.fault(f"{_MANIFEST} does not list entries with versions and rows")
        entries = [self._entry(entry["versions"], entry["rows"]) for entry in listed]
        domains = [entry for entry in entries if isinstance(entry, SetDomain)]
        return Bundle(domains, [entry for entry in entries if isinstance(entry, SetGraph)])

    def _entry(self, versions: list[str], rows: dict[str, str]) -> SetDomain | SetGraph:
        lineage = [Version.from_bytes(self._object(name)) for name in versions]
        newest = lineage[0]
        check_triple_nesting(self._object(newest.triples).decode())
        triples, tensors = stored(newest, self._object)
        if newest.kind == "graph":
            return following(SetGraph(NamedNode(newest.name).value, triples), lineage)
        with located(f"domain {newest.name}"):
            knowledge = _knowledge(newest.name, triples, tensors)
            batches = {key: self._rows(knowledge, key, name) for key, name in rows.items()}
        return arrived(knowledge, batches, lineage)

    def _rows(self, knowledge: Knowledge, batch_id: str, name: str) -> Experience:
        batch = next((batch for batch in knowledge.batches if batch.id == batch_id), None)
        if batch is None:
            raise self._archive.fault(f"it has rows for batch {batch_id}, which the domain lacks")
        self._row_bytes += _row_bytes(knowledge, batch, data := self._object(name))
        _check_row_bytes(self._row_bytes)
        # Read now for its faults, and again if later batches have taken its place in memory.
        load = partial(self._recent.get, object(), partial(read_rows, knowledge, batch, data))
        load()
        return Deferred.of_size(batch.size, load)

    def _object(self, name: str) -> bytes:
        data = self._archive.read(f"objects/{name}")
        if digest(data) != name:
            raise self._archive.fault(f"objects/{name} does not match its hash")
        return data


def _knowledge(name: str, triples: list[Triple], tensors: Callable[[str], bytes]) -> Knowledge:
    validate(hollow(triples)).raise_if_broken()
    source = Source(triples, tensors)
    knowledge = decode(source, NamedNode(domain_iri(name)))
    if stray := next(source.remaining(), None):
        raise ValidationError(f"this triple is no part of it: {str(stray)[:400]}")
    check_knowledge(knowledge)
    return knowledge


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"versions": [_, *_] as versions, "rows": dict() as rows}:
            return all(isinstance(name, str) for name in (*versions, *rows.values()))
    return False
