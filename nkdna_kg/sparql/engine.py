"""Running a query on one snapshot."""

import re
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from pyoxigraph import NamedNode, QueryBoolean, QuerySolutions, QueryTriples

from nkdna_kg.graph.index import Index
from nkdna_kg.model.errors import QueryError
from nkdna_kg.rdf.vocabulary import NK, PREFIXES
from nkdna_kg.sparql.call_sites import call_sites, checked_shortcuts, unknown_function
from nkdna_kg.sparql.functions import Calls, Memo
from nkdna_kg.sparql.guards import checked
from nkdna_kg.sparql.needs import needs_of
from nkdna_kg.sparql.query import Query
from nkdna_kg.sparql.saved import check_parameters
from nkdna_kg.sparql.shortcuts import with_shortcuts
from nkdna_kg.sparql.syntax import parse_error, syntax_error
from nkdna_kg.store.snapshot import Snapshot

Raw: TypeAlias = QuerySolutions | QueryBoolean | QueryTriples
Result = TypeVar("Result")


class Engine:
    """Any thread may use it; queries take turns."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.index = Index(snapshot)
        self.memo = Memo(self.index)
        self._lock = threading.Lock()

    def run(self, query: Query, consume: Callable[[Raw], Result]) -> Result:
        """`consume` reads the whole result, so that no error can come after a part of it."""
        text, tree, dataset = query.text, checked(query.text), _dataset(query)
        needs = replace(needs_of(tree), domain=query.parameters.get("domain"))
        needs = replace(needs, named_graphs=True) if dataset else needs
        sites = list(call_sites(tree))
        # A query that is broken should not wait for the index, or be blamed for something else.
        if not self.index.is_ready_for(needs) and parse_error(text):
            raise syntax_error(text)
        check_parameters(query, self.snapshot)
        shortcuts = checked_shortcuts(text, sites, self.snapshot)
        calls = Calls(self.memo)

        def both_passes() -> Result:
            with self._lock:
                self.index.prepare(needs)
                options = dataset | {"custom_functions": calls.table(shortcuts)}
                evaluate = partial(self._evaluate, text, with_shortcuts(text, shortcuts), options)
                try:
                    result = evaluate(consume)
                    return evaluate(consume) if calls.start_second_pass() else result
                finally:
                    self.memo.trim()

        result = _apart_from_signals(both_passes, calls) if sites else both_passes()
        if calls.failure:
            raise calls.failure
        return result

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
