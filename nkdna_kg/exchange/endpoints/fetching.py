"""All the rows of a query from a server that may cap them, and round their numbers.

No header is relied on to tell of a cap. The server counts the different rows, and pages are read
until there are that many different ones, which holds whatever their order was.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from pyoxigraph import Literal, NamedNode

from nkdna_kg.exchange.endpoints.client import Binding, Endpoint, PassingError, TooLargeError
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.names import is_number
from nkdna_kg.rdf.vocabulary import PREFIXES
from nkdna_kg.sparql.entities import terms_of
from nkdna_kg.sparql.errors import RemoteError
from nkdna_kg.sparql.subqueries import Subquery
from nkdna_kg.sparql.values import python_value

# Terms in Turtle, each empty where its variable is unbound.
Row = tuple[str, ...]
PAGE_CELLS = 500_000
_SMALLEST_PAGE = 1_000
_XSD = PREFIXES["xsd"]
_DOUBLE, _FLOAT, _BOOLEAN = (_XSD + name for name in ("double", "float", "boolean"))
# The embedded index makes xsd:integer of each.
_INTEGERS = {
    _XSD + name
    for kind in ("Long", "Int", "Short", "Byte")
    for name in (kind.lower(), f"unsigned{kind}")
} | {f"{_XSD}{sign}Integer" for sign in ("positive", "negative", "nonPositive", "nonNegative")}
_PROBE = 0.7853981633974483
# Sorting is slow and Virtuoso limits it, so the server's own order is tried first.
_ORDERS = ("", "inner", "outer")


class Fetcher:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def rows(self, query: Subquery, names: Sequence[str], numbers: Sequence[str] = ()) -> list[Row]:
        """Each different row once. Raises RemoteError unless that is all of them.

        The columns among `numbers` are kept from being rounded.
        """
        group = f"{{ SELECT DISTINCT {_listed(names)} WHERE {query.group} }}"
        exact = numbers if numbers and self._rounds else ()
        total = self.endpoint.count(query.prologue, group, query.dataset)
        for order in _ORDERS:
            if total * len(names) > limits.FETCHED_CELLS:
                raise InputError(
                    f"the query finds {total:,} rows of {len(names)} values, and at most "
                    f"{limits.FETCHED_CELLS:,} values are fetched; narrow it, as with a FILTER"
                )
            rows, pages = self._paged(query, names, exact, order, total)
            if pages == 1 and len(rows) == total:
                return rows
            before, total = total, self.endpoint.count(query.prologue, group, query.dataset)
            if len(rows) == before == total:
                return rows
        raise RemoteError(
            f"{self.endpoint.name} counts {total:,} rows, but gave {len(rows):,}; its graph keeps "
            "changing, or it limits its results in a way that paging cannot get past"
        )

    def _paged(
        self, query: Subquery, names: Sequence[str], exact: Sequence[str], order: str, total: int
    ) -> tuple[list[Row], int]:
        sort = f"ORDER BY {_listed(names)}"
        text = (
            f"{query.prologue}SELECT {_listed(names)} {' '.join(map(_in_parts, exact))} "
            f"{query.dataset} WHERE {{ {{ SELECT DISTINCT {_listed(names)} WHERE {query.group} "
            f"{sort * (order == 'inner')} }} }} {sort * (order == 'outer')}"
        )
        rows: dict[Row, None] = {}
        size, offset, pages = max(PAGE_CELLS // len(names), 1), 0, 0
        while not pages or offset < total:
            # One more than is left, to see whether the count was short.
            asked = min(size, total - offset + 1)
            try:
                page = self.endpoint.select(f"{text} LIMIT {asked} OFFSET {offset}")
            except (PassingError, TooLargeError):
                if asked <= _SMALLEST_PAGE:
                    raise
                size = max(asked // 8, _SMALLEST_PAGE)
                continue
            rows |= dict.fromkeys(self._read(page, names))
            offset, pages = offset + len(page), pages + 1
            if not page:
                break
        return list(rows), pages

    def _read(self, page: list[Binding], names: Sequence[str]) -> list[Row]:
        try:
            return list(zip(*(_column(page, name) for name in names), strict=True))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"{self.endpoint.name} gave a value that is no RDF term"
            raise RemoteError(f"{cause}: {str(error)[:200]!r}") from None

    @cached_property
    def _rounds(self) -> bool:
        """Whether results have fewer digits than the server holds. Virtuoso's have six."""
        for more in ("", _in_parts("x")):
            page = self.endpoint.select(f"SELECT ?x {more} WHERE {{ BIND({_PROBE!r}e0 AS ?x) }}")
            found = terms_of(cell for (cell,) in self._read(page, ["x"])).values()
            if list(map(python_value, found)) == [_PROBE]:
                return bool(more)
        raise RemoteError(f"{self.endpoint.name} rounds its numbers, and cannot be kept from it")


def _listed(names: Sequence[str]) -> str:
    return " ".join(f"?{name}" for name in names)


def _in_parts(name: str) -> str:
    """A column with four rounded numbers whose sum is exact: each is what those before it lost."""
    rests = [f"?{name}"]
    for _ in range(3):
        rests.append(f"({rests[-1]} - <{_DOUBLE}>(STR({rests[-1]})))")
    parts = ', " ", '.join(f"STR({rest})" for rest in rests)
    inexact = f"DATATYPE(?{name}) IN (<{_DOUBLE}>, <{_FLOAT}>)"
    return f'(IF({inexact}, CONCAT({parts}), "") AS ?nkdna_parts_{name})'


def _column(page: list[Binding], name: str) -> list[str]:
    cells, in_parts = [], f"nkdna_parts_{name}"
    for solution in page:
        if (node := solution.get(name)) is None:
            cells.append("")
            continue
        value, datatype = node["value"], node.get("datatype")
        if in_parts in solution and datatype in (_DOUBLE, _FLOAT) and value[-1].isdigit():
            number = sum(map(float, reversed(solution[in_parts]["value"].split())))
            value = str(np.float32(number)) if datatype == _FLOAT else repr(number)
        if datatype == _DOUBLE and is_number(value):
            # The commonest cell, and seldom repeated.
            cells.append(f'"{value}"^^<{_DOUBLE}>')
        else:
            cells.append(_term(node["type"], value, datatype, node.get("xml:lang")))
    return cells


@lru_cache(maxsize=2**14)
def _term(kind: str, value: str, datatype: str | None, language: str | None) -> str:
    """Spelled as the embedded index would."""
    if kind == "uri":
        return str(NamedNode(value))
    if kind == "bnode":
        # Virtuoso's labels are not Turtle.
        return f"_:b{hashlib.sha256(value.encode()).hexdigest()[:32]}"
    if language or not datatype:
        return str(Literal(value, language=language or None))
    if datatype == _BOOLEAN:
        value = {"1": "true", "0": "false"}.get(value, value)
    datatype = f"{_XSD}integer" if datatype in _INTEGERS else datatype
    return str(Literal(value, datatype=NamedNode(datatype)))
