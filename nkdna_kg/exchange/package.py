"""The .nkdna package: a zip of a manifest and content-addressed objects, with no code in it."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode

from nkdna_kg.exchange.bundle import Bundle
from nkdna_kg.exchange.files import reading, replacing
from nkdna_kg.exchange.rdf_files import check_users_triples
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, NkdnaError, StoreError, ValidationError, located
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.rdf.codec import decode, encode
from nkdna_kg.rdf.triples import Source
from nkdna_kg.rdf.validation import validate
from nkdna_kg.rdf.vocabulary import domain_iri
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.objects import FORMAT, canonical_json, check_format, digest
from nkdna_kg.store.versions import Version, pack, unpack

_MANIFEST = "manifest.json"
_ALWAYS_ALLOWED_BYTES = 64 * 2**20


def write_package(bundle: Bundle, path: Path) -> None:
    objects: dict[str, bytes] = {}

    def keep(data: bytes) -> str:
        objects[digest(data)] = data
        return digest(data)

    entries = []
    for domain in bundle.domains:
        knowledge = domain.knowledge
        version, content = pack(
            "domain", knowledge.name, encode(knowledge), domain.lineage[0].parents
        )
        objects |= content
        rows = {}
        for batch, experience in domain.rows.items():
            from nkdna_kg.store.rows import to_parquet

            rows[batch] = keep(to_parquet(knowledge, experience))
        lineage = [keep(each.to_bytes()) for each in (version, *domain.lineage[1:])]
        entries.append({"versions": lineage, "rows": rows})
    for graph in bundle.graphs:
        version, content = pack("graph", graph.iri, graph.triples)
        objects |= content
        entries.append({"versions": [keep(version.to_bytes())], "rows": {}})
    members = {_MANIFEST: canonical_json({"format": FORMAT, "entries": entries})}
    members |= {f"objects/{name}": data for name, data in objects.items()}
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_package(path: Path) -> Bundle:
    """Members are read into memory by their hash; none is ever unpacked to a path."""
    with reading(path), path.open("rb") as file, located(str(path)):
        try:
            with zipfile.ZipFile(file) as archive:
                _check_sizes(archive, path.stat().st_size)
                manifest = json.loads(archive.read(_MANIFEST))
                check_format(manifest["format"], "the package")
                changes = [_change(archive, entry) for entry in manifest["entries"]]
        except StoreError as error:
            raise InputError(str(error)) from None
        except NkdnaError:
            raise
        except (
            zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError,
            LookupError, TypeError, ValueError, AttributeError,
        ) as error:  # fmt: skip
            raise InputError(f"the package is damaged: {error}") from None
    domains = [change for change in changes if isinstance(change, SetDomain)]
    return Bundle(domains, [change for change in changes if isinstance(change, SetGraph)])


def _check_sizes(archive: zipfile.ZipFile, packed: int) -> None:
    members = archive.infolist()
    most = min(limits.PACKAGE_BYTES, _ALWAYS_ALLOWED_BYTES + limits.PACKAGE_INFLATION * packed)
    if (unpacked := sum(member.file_size for member in members)) > most:
        raise InputError(f"the package would unpack to {unpacked:,} bytes; the limit is {most:,}")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError("the package is damaged: it uses an unknown compression")


def _change(archive: zipfile.ZipFile, entry: dict[str, Any]) -> SetDomain | SetGraph:
    def get(name: str) -> bytes:
        with archive.open(member := archive.getinfo(f"objects/{name}")) as stream:
            data = stream.read(member.file_size + 1)
        if digest(data) != name:
            raise InputError(f"the package is damaged: objects/{name} does not match its hash")
        return data

    lineage = [Version.from_bytes(get(name)) for name in entry["versions"]]
    name, triples = lineage[0].name, unpack(lineage[0], get)
    if lineage[0].kind == "graph":
        check_users_triples(triples)
        return SetGraph(NamedNode(name).value, triples)
    validate(triples).raise_if_broken()
    source = Source(triples)
    knowledge = decode(source, NamedNode(domain_iri(name)))
    if stray := next(source.remaining(), None):
        raise ValidationError(f"this triple is no part of the domain {name}: {stray}")
    check_knowledge(knowledge)
    sizes = {batch.id: batch.size for batch in knowledge.batches}
    rows = {}
    for batch, held in entry["rows"].items():
        from nkdna_kg.store.rows import from_table, table_of

        rows[batch] = from_table(knowledge, table_of(get(held), f"batch {batch}", sizes[batch]))
    return SetDomain(knowledge, rows, lineage)
