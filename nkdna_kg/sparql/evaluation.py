"""An index, with the nk: functions that work on it and what they have found so far."""

import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from pyoxigraph import QueryBoolean, QuerySolutions, QueryTriples

from nkdna_kg.graph.index import Index
from nkdna_kg.graph.matching import Needs
from nkdna_kg.model.errors import QueryError, located
from nkdna_kg.model.notes import note
from nkdna_kg.rdf.vocabulary import NK, PREFIXES
from nkdna_kg.sparql.call_sites import checked_shortcuts, unknown_function
from nkdna_kg.sparql.cases import CaseFinder
from nkdna_kg.sparql.entities import Entities, Found, entities_of
from nkdna_kg.sparql.entity_query import EntityQuery
from nkdna_kg.sparql.functions import Calls, Memo
from nkdna_kg.sparql.naming import outdated_classes
from nkdna_kg.sparql.shortcuts import Shortcut, with_shortcuts
from nkdna_kg.sparql.sources import Sources
from nkdna_kg.sparql.syntax import syntax_error

Raw: TypeAlias = QuerySolutions | QueryBoolean | QueryTriples
Result = TypeVar("Result")


class Evaluation:
    """For one thread at a time."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.index = Index(sources.snapshot)
        self.memo = Memo(self._finder)
        self._found: dict[str, Found] = {}
        self._entities: dict[str, Entities] = {}

    def prepare(self, needs: Needs, domains: Iterable[str] = ()) -> None:
        """Load what a query can match, and what the queries of the `domains` it calls on can."""
        for query in self.sources.reached_from(domains).values():
            more = query.needs
            needs = replace(
                needs,
                patterns=needs.patterns | more.patterns,
                nodes=needs.nodes | more.nodes,
                named_graphs=needs.named_graphs or more.named_graphs,
                domain=None,
            )
        self.index.prepare(needs)

    def answer(
        self,
        text: str,
        shortcuts: Sequence[Shortcut],
        calls: Calls,
        consume: Callable[[Raw], Result],
        dataset: Mapping[str, Any],
    ) -> Result:
        """The index is prepared. The result counts only if `calls` has no failure."""
        options = {**dataset, "custom_functions": calls.table(shortcuts)}
        evaluate = partial(self._evaluate, text, with_shortcuts(text, shortcuts), options)
        result = evaluate(consume)
        return evaluate(consume) if calls.start_second_pass() else result

    def find(self, query: EntityQuery) -> Found:
        """What a query finds in the prepared index as it is now."""
        calls = Calls(self.memo)
        shortcuts = checked_shortcuts(query.text, query.sites, self.sources.snapshot.decider)
        found = self.answer(query.text, shortcuts, calls, Found.of, {})
        if calls.failure:
            raise calls.failure
        return found

    def found(self, domain: str) -> Found:
        """What a domain's query found when it was first asked, before its decisions were in."""
        if domain not in self._found:
            with located(f"the query of {domain}"):
                self._found[domain] = self.find(self.sources.query(domain))
        return self._found[domain]

    def entities(self, domain: str) -> Entities:
        if domain not in self._entities:
            knowledge = self.sources.snapshot.knowledge(domain)
            self._entities[domain] = entities_of(knowledge, self.found(domain))
            for name in outdated_classes(self.index.store, knowledge):
                note(f"The graph has changed `{name}`; `nkdna learn {domain}` takes that in.")
        return self._entities[domain]

    def _finder(self, domain: str) -> CaseFinder:
        return CaseFinder(
            self.index, self.sources.snapshot.decider(domain), partial(self.entities, domain)
        )

    def _evaluate(
        self, written: str, text: str, options: dict[str, Any], consume: Callable[[Raw], Result]
    ) -> Result:
        try:
            return consume(self.index.store.query(text, prefixes=PREFIXES, **options))
        except BaseException as error:
            # The frames hold pyoxigraph's iterator, which only this thread may free.
            traceback.clear_frames(error.__traceback__)
            if isinstance(error, SyntaxError):
                raise syntax_error(written) from None
            if not isinstance(error, RuntimeError):
                raise
            if ours := re.search(f"function <{re.escape(NK)}(.*)>", str(error)):
                raise QueryError(str(unknown_function(ours[1]))) from None
            raise QueryError(f"the query cannot run: {error}") from None
