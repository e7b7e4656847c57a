"""The knowledge base as it stood at one commit."""

from collections.abc import Mapping
from functools import lru_cache

from pyoxigraph import NamedNode, Triple

from nkdna_kg.model.errors import unknown_name
from nkdna_kg.model.experience import Batch, Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.rdf.codec import decode
from nkdna_kg.rdf.triples import Source
from nkdna_kg.rdf.vocabulary import domain_iri
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.runtime.memory import Memory
from nkdna_kg.store.batches import Batches
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.objects import Objects
from nkdna_kg.store.versions import Kind, Version, head_key, unpack


class Contents:
    """Reads what versions hold."""

    def __init__(self, folder: Folder) -> None:
        self.objects = Objects(folder, "objects")
        self.batches = Batches(folder)
        self.knowledge = lru_cache(maxsize=32)(self._knowledge)

    def version(self, name: str) -> Version:
        return Version.from_bytes(self.objects.get(name))

    def ancestry(self, name: str) -> dict[str, Version | None]:
        """A version and all before it, nearest first; None for one that is not held here."""
        found: dict[str, Version | None] = {}
        waiting = [name]
        for current in waiting:
            if current not in found:
                version = self.version(current) if current in self.objects else None
                found[current] = version
                waiting += version.parents if version else ()
        return found

    def triples(self, name: str) -> list[Triple]:
        return unpack(self.version(name), self.objects.get)

    def _knowledge(self, name: str) -> Knowledge:
        node = NamedNode(domain_iri(self.version(name).name))
        return decode(Source(self.triples(name)), node)


class Snapshot:
    def __init__(self, contents: Contents, number: int, heads: Mapping[str, str]) -> None:
        self.contents = contents
        self.number = number
        self.heads = heads
        self._deciders: dict[str, Decider] = {}
        self._rows: dict[tuple[str, Batch], Experience] = {}

    def names(self, kind: Kind) -> list[str]:
        prefix = head_key(kind, "")
        return sorted(key.removeprefix(prefix) for key in self.heads if key.startswith(prefix))

    def head(self, domain: str) -> str | None:
        return self.heads.get(head_key("domain", domain))

    def version_of(self, domain: str) -> str:
        version = self.head(domain)
        if version is None:
            raise unknown_name("domain", domain, self.names("domain"))
        return version

    def knowledge(self, domain: str) -> Knowledge:
        return self.contents.knowledge(self.version_of(domain))

    def decider(self, domain: str) -> Decider:
        if domain not in self._deciders:
            knowledge = self.knowledge(domain)
            self._deciders[domain] = Decider(
                knowledge, lambda: Memory(knowledge, self.present_rows(domain))
            )
        return self._deciders[domain]

    def present_batches(self, domain: str) -> list[Batch]:
        """Those of a domain's batches whose rows are here, and not withheld."""
        held = self.contents.batches
        return [batch for batch in self.knowledge(domain).batches if held.has(domain, batch)]

    def rows(self, domain: str, batch: Batch) -> Experience:
        if (domain, batch) not in self._rows:
            self._rows[domain, batch] = self.contents.batches.read(self.knowledge(domain), batch)
        return self._rows[domain, batch]

    def present_rows(self, domain: str) -> dict[str, Experience]:
        return {batch.id: self.rows(domain, batch) for batch in self.present_batches(domain)}

    def user_graph(self, iri: str) -> list[Triple]:
        return self.contents.triples(self.heads[head_key("graph", iri)])
