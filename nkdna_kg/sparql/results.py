"""Query results for Python programs."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, overload

from pyoxigraph import Literal, QueryBoolean, QuerySolutions

from nkdna_kg.model.errors import unknown_name
from nkdna_kg.sparql.evaluation import Raw
from nkdna_kg.sparql.values import python_value


class Row:
    """One solution: `row.name`, `row["name"]`, `row[0]`, unpacking and `dict(row)` all work."""

    __slots__ = ("_places", "_terms")

    def __init__(self, places: dict[str, int], terms: Any) -> None:
        self._places = places
        self._terms = terms

    def keys(self) -> list[str]:
        """The query's variables, in order."""
        return list(self._places)

    def terms(self) -> tuple[Any, ...]:
        """The values as pyoxigraph's RDF terms, with their datatypes and languages."""
        return tuple(self._terms)

    def __getitem__(self, key: str | int) -> Any:
        if not isinstance(key, str):
            return tuple(self)[key]
        if key not in self._places:
            raise unknown_name("query variable", key, self._places)
        return python_value(self._terms[self._places[key]])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._places:
            raise AttributeError(f"the query selects no ?{name}")
        return python_value(self._terms[self._places[name]])

    def __reduce__(self) -> tuple[Any, ...]:
        return Row, (self._places, self.terms())

    def __iter__(self) -> Iterator[Any]:
        return map(python_value, self._terms)

    def __len__(self) -> int:
        return len(self._places)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row | tuple) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={self[name]!r}' for name in self._places)})"


class Results(Sequence[Row]):
    """The rows of a SELECT, or the triples of a CONSTRUCT or DESCRIBE. An ASK's is its truth."""

    def __init__(self, raw: Raw) -> None:
        self.answer: bool | None = None
        self.is_graph = False
        self._solutions: list[Any]
        if isinstance(raw, QueryBoolean):
            self.answer = bool(raw)
            self.columns, self._solutions = ["answer"], [(Literal(self.answer),)]
        elif isinstance(raw, QuerySolutions):
            self.columns, self._solutions = [v.value for v in raw.variables], list(raw)
        else:
            self.is_graph = True
            self.columns, self._solutions = ["subject", "predicate", "object"], list(raw)
        self._places = {name: place for place, name in enumerate(self.columns)}

    def __getstate__(self) -> dict[str, Any]:
        # pyoxigraph pickles terms, but not solutions.
        return self.__dict__ | {"_solutions": [*map(tuple, self._solutions)]}

    def __len__(self) -> int:
        return len(self._solutions)

    def __iter__(self) -> Iterator[Row]:
        return map(Row, repeat(self._places), self._solutions)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [Row(self._places, terms) for terms in self._solutions[index]]
        return Row(self._places, self._solutions[index])

    def __bool__(self) -> bool:
        return bool(self._solutions) if self.answer is None else self.answer

    def __repr__(self) -> str:
        return f"<{len(self)} rows of {', '.join(self.columns)}>"
