"""The domains that read their cases from the user's graph."""

from collections.abc import Iterable
from functools import cached_property

from nkdna_kg.model.errors import located
from nkdna_kg.model.graph_source import GraphSource
from nkdna_kg.model.rights import ForbiddenError
from nkdna_kg.rdf.vocabulary import term
from nkdna_kg.sparql.entity_query import EntityQuery, check_source, entity_query, in_order
from nkdna_kg.sparql.reach import reaches
from nkdna_kg.store.restricting import restriction_of
from nkdna_kg.store.snapshot import Snapshot

_LINK = str(term("nk:graphSource")).encode()


class Sources:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._queries: dict[str, EntityQuery] = {}

    @cached_property
    def names(self) -> list[str]:
        stored = [name for name in self.snapshot.names("domain") if self._mentions_source(name)]
        return [n for n in stored if self.snapshot.knowledge(n).source and self._is_in_reach(n)]

    def source(self, name: str) -> GraphSource:
        source = self.snapshot.knowledge(name).source
        assert source is not None
        return source

    def query(self, name: str) -> EntityQuery:
        """It passes the guards here, however it came to be stored."""
        if name not in self._queries:
            check_source(self.snapshot.knowledge(name))
            if not self._is_in_reach(name):
                raise ForbiddenError(
                    f"the query of {name} reads more than this token may; "
                    "give a case's values with nk:case"
                )
            with located(f"the query of {name}"):
                self._queries[name] = entity_query(name, self.source(name).query)
        return self._queries[name]

    def reached_from(self, names: Iterable[str]) -> dict[str, EntityQuery]:
        """The queries of these domains and of all that they call on. A cycle is refused."""
        reached: dict[str, EntityQuery] = {}
        waiting = list(names)
        for name in waiting:
            if name in self.names and name not in reached:
                reached[name] = self.query(name)
                waiting += reached[name].uses
        order = in_order({name: set(query.uses) for name, query in reached.items()})
        return {name: reached[name] for name in order}

    def _is_in_reach(self, name: str) -> bool:
        if (seen := restriction_of(self.snapshot)) is None:
            return True
        return reaches(seen.whole.current(), seen.rights, name, self.source(name).query)

    def _mentions_source(self, name: str) -> bool:
        # Every query asks this of every domain, and decoding one takes far longer.
        contents = self.snapshot.contents
        return _LINK in contents.objects.get(
            contents.version(self.snapshot.version_of(name)).triples
        )
