"""What may leave a knowledge base. Nothing is given by its hash alone, only as part of a domain."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, starmap

from nkdna_kg.exchange.offers import PARCEL_BYTES, Offer, WithheldError
from nkdna_kg.exchange.package import read_rows
from nkdna_kg.exchange.rdf_syntax import check_triple_nesting
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, unknown_name
from nkdna_kg.model.experience import EFFECT_PREFIX, Batch
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import RESERVED_PREFIX
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.store import history
from nkdna_kg.store.ancestry import outline, walk
from nkdna_kg.store.incoming import Parcel, rows_name
from nkdna_kg.store.marks import versions_aside
from nkdna_kg.store.objects import Objects, digest
from nkdna_kg.store.privacy import covers, needs_rows
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.side_by_side import AT_ONCE, side_by_side
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import Version


def offer_of(
    repository: Repository, key: str, at: str | None, known: Sequence[str], with_rows: bool
) -> Offer:
    snapshot = repository.current()
    version = _shared(repository, snapshot, key, at, with_rows)
    lineage = tuple(walk(snapshot.contents, version.hash, set(known)))
    parents = dict.fromkeys(name for each in lineage if each.parents[1:] for name in each.parents)
    marked = versions_aside(repository.folder, key) if parents else set()
    aside = []
    earlier = (snapshot.contents.version(name) for name in parents if name in marked)
    for each in islice((v for v in earlier if v.key == key), limits.VERSIONS_ASIDE_SENT):
        with suppress(WithheldError):
            _check_discreet(snapshot, each, with_rows)
            aside.append(each.hash)
    batches = _held_batches(repository, snapshot, version) if with_rows else {}
    is_new = not repository.forgotten().of(key).ended.isdisjoint(known)
    return Offer(lineage, tuple(aside), tuple(batch.id for batch in batches), is_new)


def parcel_of(
    repository: Repository, key: str, at: str, names: Sequence[str], with_rows: bool
) -> Parcel:
    snapshot = repository.current()
    version = _shared(repository, snapshot, key, at, with_rows)
    content = {version.triples, *version.tensors}
    held = _held_batches(repository, snapshot, version) if with_rows else {}
    batches = {rows_name(batch.id): batch for batch in held}

    def part(name: str) -> tuple[str, bytes]:
        if name in content:
            return name, snapshot.contents.objects.get(name)
        if name not in batches:
            raise InputError(f"{name[:64]!r} is no part of {version.name}")
        knowledge = _outline(snapshot.contents.objects, version)
        own_hash, data = _rows(snapshot, knowledge, batches[name], held[batches[name]])
        return f"{name}.{own_hash}", data

    parcel: Parcel = {}
    # One large object is a parcel by itself, so only small ones are read side by side.
    done, size, step = 0, 0, 1
    while done < len(names) and size < PARCEL_BYTES:
        parts = dict(side_by_side(part, names[done : done + step]))
        parcel |= parts
        done, size = done + step, size + sum(map(len, parts.values()))
        step = min(2 * step, AT_ONCE * 8) if size < PARCEL_BYTES // 8 else 1
    return parcel


def _shared(
    repository: Repository, snapshot: Snapshot, key: str, at: str | None, with_rows: bool
) -> Version:
    kind, _, name = key.partition("/")
    if key not in snapshot.heads:
        raise unknown_name(kind, name, snapshot.names("graph" if kind == "graph" else "domain"))
    found = snapshot.heads[key].version if at is None else history.held(repository, key, at)
    version = snapshot.contents.version(found)
    if version.key != key:
        raise repository.folder.damaged(key, "has another's version")
    _check_discreet(snapshot, version, with_rows)
    return version


@lru_cache(maxsize=8)
def _outline(objects: Objects, version: Version) -> Knowledge:
    """The sender may be someone else's folder, which nothing here has validated."""
    check_triple_nesting(objects.get(version.triples).decode(errors="replace"))
    return outline(objects, version)


def _check_discreet(snapshot: Snapshot, version: Version, with_rows: bool) -> None:
    if with_rows or version.kind == "graph":
        return
    contents = snapshot.contents
    knowledge = _outline(contents.objects, version)
    why = needs_rows(knowledge, bool(snapshot.holdings(version.name)))
    if not why and version.hash != (head := snapshot.version_of(version.name)):
        if covers(_outline(contents.objects, contents.version(head)), knowledge):
            return
        why = f"version {version.hash[:12]} has variables or values that {version.name} has dropped"
    if why:
        raise WithheldError(f"{why}, so it travels only with --with-experience")


def _held_batches(repository: Repository, snapshot: Snapshot, version: Version) -> dict[Batch, str]:
    """Each with its row object. An earlier version's may be in the history alone."""
    if version.kind == "graph":
        return {}
    held, is_current = snapshot.holdings(version.name), snapshot.head(version.name) == version.hash
    if is_current and not held:
        return {}
    batches = _outline(snapshot.contents.objects, version).batches
    missing = set() if is_current else {batch.id for batch in batches}.difference(held)
    for earlier in history.holdings_ever(repository, version.key) if missing else ():
        stored = snapshot.contents.batches.objects
        held = {**held, **{b: earlier[b] for b in missing & earlier.keys() if earlier[b] in stored}}
        if not (missing := missing.difference(held)):
            break
    return {batch: held[batch.id] for batch in batches if batch.id in held}


def _rows(snapshot: Snapshot, knowledge: Knowledge, batch: Batch, name: str) -> tuple[str, bytes]:
    """As stored, or written anew if they have columns or list categories that have gone since."""
    import polars as pl

    from nkdna_kg.store.rows import to_parquet

    data = snapshot.contents.batches.objects.get(name)
    variables = {variable.name for variable in (*knowledge.inputs, *knowledge.outcome_columns)}
    known = variables | {EFFECT_PREFIX + each.name for each in knowledge.affected.values()}
    schema = pl.read_parquet_schema(data).items()
    columns = [(column.removeprefix(f"{RESERVED_PREFIX}next:"), kind) for column, kind in schema]

    def lists_more(column: str, kind: pl.DataType) -> bool:
        variable = knowledge.variables.get(column.removeprefix(EFFECT_PREFIX))
        if not (isinstance(kind, pl.Enum) and isinstance(variable, CategoryVariable)):
            return False
        return not variable.codes.keys() >= set(kind.categories)

    is_known = all(column in known or column.startswith(RESERVED_PREFIX) for column, _ in columns)
    if is_known and not any(starmap(lists_more, columns)):
        return name, data
    data = to_parquet(knowledge, read_rows(knowledge, batch, data))
    return digest(data), data
