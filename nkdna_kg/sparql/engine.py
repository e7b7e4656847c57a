"""Running a query on one snapshot."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from pyoxigraph import QueryBoolean, QuerySolutions, QueryTriples

from nkdna_kg.graph.index import Index
from nkdna_kg.model.errors import InputError, QueryError, unknown_name
from nkdna_kg.rdf.vocabulary import NK, PREFIXES
from nkdna_kg.sparql.functions import NAMES, Calls, Memo
from nkdna_kg.sparql.guards import checked_tokens, syntax_error
from nkdna_kg.sparql.needs import iris_of, needs_of
from nkdna_kg.sparql.tokens import Token
from nkdna_kg.store.snapshot import Snapshot

Raw: TypeAlias = QuerySolutions | QueryBoolean | QueryTriples
Result = TypeVar("Result")


class Engine:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.index = Index(snapshot)
        self._memo = Memo(self.index)
        self._lock = threading.Lock()

    def run(self, query: str, consume: Callable[[Raw], Result]) -> Result:
        """`consume` reads the whole result, so that no error can come after a part of it."""
        found = checked_tokens(query)
        self._check_domains(found)
        with self._lock:
            self.index.prepare(needs_of(found))
            calls = Calls(self._memo)
            result = self._evaluate(query, calls, consume)
            if calls.answer_gathered():
                result = self._evaluate(query, calls, consume)
        if calls.failure:
            raise calls.failure
        return result

    def _evaluate(self, query: str, calls: Calls, consume: Callable[[Raw], Result]) -> Result:
        store = self.index.store
        try:
            return consume(store.query(query, prefixes=PREFIXES, custom_functions=calls.table()))
        except SyntaxError as error:
            raise syntax_error(query, error) from None
        except UnicodeError:
            raise QueryError("the query is not valid Unicode text") from None
        except RuntimeError as error:
            if ours := re.search(f"function <{re.escape(NK)}(.*)>", str(error)):
                names = [f"nk:{name}" for name in NAMES]
                raise QueryError(str(unknown_name("function", f"nk:{ours[1]}", names))) from None
            raise QueryError(f"the query cannot run: {error}") from None

    def _check_domains(self, found: Sequence[Token]) -> None:
        """A misspelt domain is an error even where no row comes to call the function."""
        takers = {NK + name for name in NAMES if name != "case"}
        for iri, bracket, first in zip(iris_of(found), found[1:], found[2:], strict=False):
            named = re.fullmatch(r"""["']([^\\"']*)["']""", first.text)
            if iri in takers and bracket.text == "(" and not bracket.in_pattern and named:
                try:
                    self.snapshot.version_of(named[1])
                except InputError as error:
                    raise QueryError(f"nk:{iri.removeprefix(NK)}: {error}") from None
