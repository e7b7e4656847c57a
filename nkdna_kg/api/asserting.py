"""Choosing whether a domain's decisions are asserted in the graph."""

from dataclasses import replace

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.sparql.asserting import with_decisions
from nkdna_kg.sparql.entity_query import check_source
from nkdna_kg.sparql.sources import Sources
from nkdna_kg.sparql.tokens import tokens
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot


def assert_decisions(repository: Repository, name: str, link: str | None) -> None:
    base = repository.current()
    knowledge = base.knowledge(name)
    if (source := knowledge.source) is None:
        raise InputError(f"{name} was not learned with --query, so it has no entities to decide")
    iri = None if link is None else _iri(link.strip(), source.query)
    knowledge = replace(knowledge, source=replace(source, asserts=iri))
    if iri:
        refuse_cycles(base, knowledge)
    message = f"assert the decisions of {name}" if iri else f"withdraw the decisions of {name}"
    repository.commit(base, message, [SetDomain(knowledge)])


def refuse_cycles(base: Snapshot, knowledge: Knowledge) -> None:
    """Raises InputError if the domain's query does not fit it, or would see its decisions."""
    check_source(knowledge)
    sources = Sources(base, knowledge)
    if knowledge.source and len(sources.names) > 1:
        with_decisions(sources)


def _iri(link: str, query: str) -> str:
    """A prefixed name has the query's prefixes."""
    if link.startswith(("<", "urn:")) or "://" in link:
        return link.removeprefix("<").removesuffix(">")
    last = list(tokens(f"{query}\n{link}"))[-1]
    if last.text != link or last.iri is None:
        raise InputError(f"{link!r} is no property; give its IRI, or use a prefix of the query")
    return last.iri
