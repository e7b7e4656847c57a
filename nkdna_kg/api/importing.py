"""From a file to the changes that importing it makes."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nkdna_kg.exchange.bundle import Bundle
from nkdna_kg.exchange.files import read_bytes
from nkdna_kg.exchange.package import read_package
from nkdna_kg.exchange.rdf_files import FORMATS, read_rdf
from nkdna_kg.exchange.rules_file import header_of, parse_rules, rules_version
from nkdna_kg.extract.editing import with_added, with_edits
from nkdna_kg.extract.evidence import reassessed, rows_for_rules
from nkdna_kg.learn.splits import event_hashes
from nkdna_kg.model.errors import ConflictError, InputError, listed, located
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.rdf.codec import encode
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.store import history
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.differences import Difference, compare, parts_of
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot

IMPORTED = (".nkdna", *FORMATS, ".rules")
_STATEMENTS = ("rule", "expert rule", "constraint", "concept", "function", "order")


@dataclass(frozen=True)
class Imported:
    """What an import changed, or would change. `commit` is None if nothing was written.

    `decisions_changed` counts the recorded cases of the domains that were here before.
    """

    domains: tuple[str, ...]
    graphs: tuple[str, ...]
    differences: tuple[Difference, ...]
    rules_changed: int
    decisions_changed: int
    commit: int | None = None


def read_bundle(path: Path) -> Bundle:
    suffix = path.suffix.lower()
    if suffix not in IMPORTED:
        read_bytes(path)
        hint = "; `nkdna record` takes tables" if suffix in (".csv", ".tsv", ".parquet") else ""
        raise InputError(f"{path}: the extension must be one of {listed(IMPORTED)}{hint}")
    return read_package(path) if suffix == ".nkdna" else read_rdf(path)


def bundle_changes(
    base: Snapshot, bundle: Bundle, name: str | None, *, overwrite: bool
) -> list[SetDomain | SetGraph]:
    """Raises ConflictError for what would replace work that the file has not seen."""
    domains = list(bundle.domains)
    if name is not None and len(domains) != 1:
        raise InputError(f"--as needs a file with one domain, and this one has {len(domains)}")
    if name is not None:
        domains = [replace(domains[0], knowledge=replace(domains[0].knowledge, name=name))]
    changes: list[SetDomain | SetGraph] = [*domains, *bundle.graphs]
    if len({change.key for change in changes}) < len(changes):
        raise InputError("the file holds the same domain or graph twice")
    for domain in domains:
        _check_rows_unchanged(base, domain)
    for change in changes:
        head = base.heads.get(change.key)
        if head and not overwrite and not _follows(base, head, change):
            other = "--as NAME keeps both, and " if isinstance(change, SetDomain) else ""
            raise ConflictError(
                f"the {change.key.replace('/', ' ', 1)} is already here, in a version that the "
                f"file does not follow from; {other}--replace makes the file's the current one"
            )
    return changes


def rules_change(
    repository: Repository, base: Snapshot, text: str, source: str, name: str | None
) -> SetDomain:
    header = header_of(text)
    name = name or (header[0] if header else _only_domain(base, source))
    current = base.knowledge(name)
    if header:
        exported = _exported_from(repository, name, header[1], source)
        statements = parse_rules(text, exported, source)
        with located(source):
            edited = with_edits(current, exported, statements)
    elif statements := parse_rules(text, current, source):
        edited = with_added(current, statements)
    else:
        raise InputError(f"{source} holds no rules")
    if rules_version(edited) == rules_version(current):
        return SetDomain(current)
    with located(source):
        check_knowledge(edited)
    return SetDomain(reassessed(current, edited, rows_for_rules(current, base.present_rows(name))))


def effects(base: Snapshot, changes: list[SetDomain | SetGraph]) -> Imported:
    domains = [change.knowledge for change in changes if isinstance(change, SetDomain)]
    differences: list[Difference] = []
    decisions = 0
    for knowledge in domains:
        here = base.knowledge(knowledge.name) if base.head(knowledge.name) else None
        differences += compare(knowledge.name, parts_of(here) if here else {}, parts_of(knowledge))
        if here and here != knowledge:
            decisions += _decisions_changed(base.decider(here.name), knowledge)
    statements = {
        (each.domain, each.name)
        for each in differences
        if each.part in _STATEMENTS and _without_note(each.old) != _without_note(each.new)
    }
    graphs = tuple(change.iri for change in changes if isinstance(change, SetGraph))
    names = tuple(knowledge.name for knowledge in domains)
    return Imported(names, graphs, tuple(differences), len(statements), decisions)


def _without_note(text: str | None) -> str | None:
    return text and text.removesuffix("  # trusted")


def _decisions_changed(before: Decider, knowledge: Knowledge) -> int:
    rows = before.memory.rows
    pairs = zip(before.knowledge.inputs, knowledge.inputs, strict=False)
    same_columns = len(before.knowledge.inputs) == len(knowledge.inputs) and all(
        old.name == new.name
        and getattr(new, "categories", ())[: len(kept := getattr(old, "categories", ()))] == kept
        for old, new in pairs
    )
    if not same_columns:
        return len(rows)
    after = Decider(knowledge, lambda: before.memory)
    if before.knowledge.network is None and len(rows) > 5000:
        note("Changed decisions are counted on the first 5,000 recorded cases.")
        rows = rows.take(slice(5000))
    old, new = (decider.decide(rows.inputs).values for decider in (before, after))
    return sum(one != other for one, other in zip(old, new, strict=True))


def _follows(base: Snapshot, head: str, change: SetDomain | SetGraph) -> bool:
    """Whether the change has seen the head, or has the same content."""
    if isinstance(change, SetDomain):
        seen = {*change.parents, *(name for v in change.lineage for name in (v.hash, *v.parents))}
        if head in seen:
            return True
    triples = encode(change.knowledge) if isinstance(change, SetDomain) else change.triples
    return set(triples) == set(base.contents.triples(head))


def _check_rows_unchanged(base: Snapshot, domain: SetDomain) -> None:
    knowledge, held = domain.knowledge, base.contents.batches
    for batch in knowledge.batches:
        if held.has(knowledge.name, batch):
            with located(f"the rows of {knowledge.name} that are here do not fit the file"):
                ours = held.read(knowledge, batch)
                SetDomain(knowledge, {batch.id: ours}).check_rows()
            theirs = domain.rows.get(batch.id, ours)
            if not np.array_equal(event_hashes(knowledge, ours), event_hashes(knowledge, theirs)):
                raise ConflictError(
                    f"batch {batch.id} of {knowledge.name} has other rows here, and recorded rows "
                    "never change; import the file with --as NAME"
                )


def _only_domain(base: Snapshot, source: str) -> str:
    names = base.names("domain")
    if Path(source).stem in names or len(names) == 1:
        return Path(source).stem if Path(source).stem in names else names[0]
    choices = f", one of {listed(names)}" if names else ", but there is none yet"
    raise InputError(f"{source} names no domain; give it with --as{choices}")


def _exported_from(repository: Repository, name: str, version: str, source: str) -> Knowledge:
    for commit in history.commits(repository, name):
        if made := commit.moves[f"domain/{name}"]:
            knowledge = repository.contents.knowledge(made)
            if rules_version(knowledge) == version:
                return knowledge
    raise InputError(
        f"{source}: its header names version {version}, which {name} never had here; export the "
        "rules again, or remove the header to add every line as expert knowledge"
    )
