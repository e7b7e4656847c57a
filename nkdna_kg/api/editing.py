"""From the text of a .rules file to the change that it makes to a domain."""

from dataclasses import replace
from pathlib import Path

from nkdna_kg.exchange.rules_file import header_of, parse_rules, rules_version
from nkdna_kg.extract.editing import as_reached, with_added, with_edits
from nkdna_kg.extract.evidence import reassessed, rows_for_rules
from nkdna_kg.model.errors import ConflictError, InputError, listed, located
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.store import history
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import head_key


def rules_change(
    repository: Repository,
    base: Snapshot,
    text: str,
    source: str,
    name: str | None,
    *,
    overwrite: bool = False,
) -> SetDomain:
    """With `overwrite`, the text wins where the domain has changed the same line otherwise."""
    header = header_of(text, source)
    name = name or (header.domain if header else _only_domain(base, source))
    current = base.knowledge(name)
    if header:
        exported = _exported_from(repository, name, header.version, source)
        inputs = tuple((exported.variables | current.variables).values())
        scope = replace(exported, inputs=inputs, outcome=current.outcome)
        statements = parse_rules(text, scope, source)
        try:
            with located(source):
                edited = with_edits(current, exported, statements, overwrite=overwrite)
        except ConflictError as error:
            raise ConflictError(f"{source}: {error}") from None
    elif statements := parse_rules(text, current, source):
        edited = with_added(current, statements)
    else:
        raise InputError(f"{source} holds no rules")
    if rules_version(edited) == rules_version(current):
        return SetDomain(current)
    with located(source):
        check_knowledge(edited)
    rows = rows_for_rules(current, base.present_rows(name))
    return SetDomain(reassessed(as_reached(current, edited), edited, rows))


def _only_domain(base: Snapshot, source: str) -> str:
    names, stem = base.names("domain"), Path(source).stem
    if stem in names or len(names) == 1:
        return stem if stem in names else names[0]
    if not names:
        raise InputError(f"{source} needs a domain to add its rules to; record or learn one first")
    raise InputError(f"{source} names no domain; give it with --as, one of {listed(names)}")


def _exported_from(repository: Repository, name: str, version: str, source: str) -> Knowledge:
    for commit in history.commits(repository, name):
        if head := commit.moves[head_key("domain", name)]:
            knowledge = repository.contents.knowledge(head.version)
            if rules_version(knowledge) == version:
                return knowledge
    raise InputError(
        f"{source}: its header names version {version}, which {name} never had here; export the "
        "rules again, or remove the header to add every line as expert knowledge"
    )
