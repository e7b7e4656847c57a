"""Whether a caller sees all that a domain's query reads.

On less, the query would still run, and its entities would silently get other decisions.
"""

import re

from nkdna_kg.graph.users_graphs import UsersGraphs, has_axioms
from nkdna_kg.model.rights import GRAPHS, Rights
from nkdna_kg.rdf.vocabulary import DOMAINS, NK, name_of
from nkdna_kg.sparql.entity_query import entity_query
from nkdna_kg.store.privacy import needs_rows
from nkdna_kg.store.snapshot import Snapshot

_DOMAIN = re.compile(f"{re.escape(DOMAINS)}[^/>\\s]+")
_READING_ROWS = ("recall", "explain")


def reaches(
    whole: Snapshot, rights: Rights, name: str, text: str, above: frozenset[str] = frozenset()
) -> bool:
    """It may say no too often, but never yes. The domains `above` are being asked about."""
    from nkdna_kg.sparql.sources import Sources

    if rights.sees_all:
        return True
    if not rights.allows("read", GRAPHS):
        return False
    query, above = entity_query(name, text), above | {name}
    axioms = b"".join(x for x in UsersGraphs(whole).texts.values() if has_axioms(x)).decode()
    mentioned = {name_of(iri) for iri in _DOMAIN.findall(" ".join(query.named))}
    keys = [pattern.key for pattern in query.needs.patterns]
    if None in keys or (not mentioned and any(key and key.startswith(NK) for key in keys)):
        return False
    mentioned |= {name_of(iri) for iri in _DOMAIN.findall(axioms)}
    mentioned |= {str(site.domain) for site in query.sites if site.name in _READING_ROWS}
    if not all(rights.allows("rows", other) for other in mentioned):
        return False
    used, sources = {*query.uses, *mentioned}, Sources(whole)
    for other in sources.names:
        if (link := sources.source(other).asserts) and (link in query.named or link in axioms):
            used.add(other)

    def decides_alike(other: str) -> bool:
        if not (rights.allows("read", other) and whole.head(other)):
            return False
        knowledge = whole.knowledge(other)
        if needs_rows(knowledge, has_rows=True) and not rights.allows("rows", other):
            return False
        source = knowledge.source
        return source is None or reaches(whole, rights, other, source.query, above)

    return all(map(decides_alike, used - above))
