"""Running a query on one snapshot."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from pyoxigraph import NamedNode

from nkdna_kg.graph.index import Index
from nkdna_kg.graph.matching import Needs
from nkdna_kg.model.errors import QueryError
from nkdna_kg.sparql.asserting import with_decisions
from nkdna_kg.sparql.call_sites import call_sites, checked_shortcuts
from nkdna_kg.sparql.evaluation import Evaluation, Raw, Result
from nkdna_kg.sparql.functions import Calls, Memo
from nkdna_kg.sparql.guards import checked
from nkdna_kg.sparql.needs import needs_of
from nkdna_kg.sparql.query import Query
from nkdna_kg.sparql.saved import check_parameters
from nkdna_kg.sparql.sources import Sources
from nkdna_kg.sparql.syntax import parse_error, syntax_error
from nkdna_kg.store.snapshot import Snapshot


class Engine:
    """Any thread may use it; queries take turns."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._sources = Sources(snapshot)
        self._evaluation: Evaluation | None = None
        self._lock = threading.RLock()

    @property
    def index(self) -> Index:
        """It has the decisions that are asserted."""
        return self._started().index

    @property
    def memo(self) -> Memo:
        return self._started().memo

    def prepared(self, needs: Needs, with_rows: bool = True) -> Index:
        with self._lock:
            self.index.prepare(needs, with_rows)
            return self.index

    def run(self, query: Query, consume: Callable[[Raw], Result]) -> Result:
        """`consume` reads the whole result, so that no error can come after a part of it."""
        text, tree, dataset = query.text, checked(query.text), _dataset(query)
        needs = replace(needs_of(tree), domain=query.parameters.get("domain"))
        needs = replace(needs, named_graphs=True) if dataset else needs
        sites = list(call_sites(tree))
        # A query that is broken should not wait for the index, or be blamed for something else.
        if not (self._evaluation and self.index.is_ready_for(needs)) and parse_error(text):
            raise syntax_error(text)
        check_parameters(query, self.snapshot)
        shortcuts = checked_shortcuts(text, sites, self.snapshot.decider)
        called = {site.domain for site in sites if site.name != "case"}
        domains = [n for n in self._sources.names if n in called or None in called]
        evaluation = self._started()
        calls = Calls(evaluation.memo)

        def both_passes() -> Result:
            with self._lock:
                evaluation.prepare(needs, domains)
                try:
                    return evaluation.answer(text, shortcuts, calls, consume, dataset)
                finally:
                    evaluation.memo.trim()

        result = _apart_from_signals(both_passes, calls) if sites else both_passes()
        if calls.failure:
            raise calls.failure
        return result

    def _started(self) -> Evaluation:
        with self._lock:
            if self._evaluation is None:
                self._evaluation = with_decisions(self._sources)
            return self._evaluation


def _dataset(query: Query) -> dict[str, Any]:
    if not query.default_graphs and not query.named_graphs:
        return {}
    try:
        return {
            "default_graph": [*map(NamedNode, query.default_graphs)],
            "named_graphs": [*map(NamedNode, query.named_graphs)],
        }
    except ValueError as error:
        raise QueryError(f"a graph's name must be an IRI: {error}") from None


def _apart_from_signals(work: Callable[[], Result], calls: Calls) -> Result:
    """Ctrl-C inside a function would become an unbound value, and only the main thread gets it."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
        return outcome.result()
    except KeyboardInterrupt as interrupt:
        # What is left of the query now runs out without deciding anything more.
        calls.failure = interrupt
        raise
