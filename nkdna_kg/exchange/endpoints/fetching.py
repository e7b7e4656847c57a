"""All the rows of a query from a server that may cap them, and round their numbers.

No header is relied on to tell of a cap. The server counts the different rows, and pages are read
until there are that many different ones, which holds whatever their order was.
"""

import hashlib
import math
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
_PARTS, _PROBE = "nkdna_parts", 0.7853981633974483
# Virtuoso's STR gives 16 digits of most numbers, and 6 of some. Six digits of a last part this
# small leave no doubt of the sum.
_FEW_PARTS, _ALL_PARTS, _LAST_PART = 2, 4, 1e-13
# Where each try sorts. Virtuoso pages past 10,000 rows only if a subquery does, though the standard
# does not promise to keep such an order.
_ORDERS = ("inner", "inner", "outer")


class _TooFewPartsError(RemoteError):
    pass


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
        """The rows, and the number of pages."""
        sort = f"ORDER BY {_listed(names)}"
        rest = (
            f"{query.dataset} WHERE {{ {{ SELECT DISTINCT {_listed(names)} WHERE {query.group} "
            f"{sort * (order == 'inner')} }} }} {sort * (order == 'outer')}"
        )
        rows: dict[Row, None] = {}
        size, offset, pages, parts = max(PAGE_CELLS // len(names), 1), 0, 0, _FEW_PARTS
        while not pages or offset < total:
            # One more than is left, to see whether the count was short.
            asked = min(size, total - offset + 1)
            more = _in_parts(exact, parts)
            text = f"{query.prologue}SELECT {_listed(names)} {more} {rest}"
            try:
                page = self.endpoint.select(f"{text} LIMIT {asked} OFFSET {offset}")
                rows |= dict.fromkeys(self._read(page, names, exact))
            except _TooFewPartsError:
                if parts == _ALL_PARTS:
                    raise
                parts = _ALL_PARTS
                continue
            except (PassingError, TooLargeError):
                if asked <= _SMALLEST_PAGE:
                    raise
                size = max(asked // 8, _SMALLEST_PAGE)
                continue
            offset, pages = offset + len(page), pages + 1
            if not page:
                break
        return list(rows), pages

    def _read(self, page: list[Binding], names: Sequence[str], exact: Sequence[str]) -> list[Row]:
        try:
            for solution in page if exact else ():
                _restore(solution, exact)
            return list(zip(*(_column(page, name) for name in names), strict=True))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"{self.endpoint.name} gave a value that is no RDF term"
            raise RemoteError(f"{cause}: {str(error)[:200]!r}") from None

    @cached_property
    def _rounds(self) -> bool:
        """Whether results have fewer digits than the server holds. Virtuoso's have six."""
        for exact in ([], ["x"]):
            probe = f"SELECT ?x {_in_parts(exact, _ALL_PARTS)} {{ BIND({_PROBE!r}e0 AS ?x) }}"
            rows = self._read(self.endpoint.select(probe), ["x"], exact)
            found = terms_of(cell for (cell,) in rows).values()
            if list(map(python_value, found)) == [_PROBE]:
                return bool(exact)
        raise RemoteError(f"{self.endpoint.name} rounds its numbers, and cannot be kept from it")


def _listed(names: Sequence[str]) -> str:
    return " ".join(f"?{name}" for name in names)


def _in_parts(names: Sequence[str], count: int) -> str:
    """One more column, with rounded numbers to add up: each is what those before it lost."""
    cells = []
    for name in names:
        rests = [f"?{name}"]
        for _ in range(count - 1):
            rests.append(f"({rests[-1]} - <{_DOUBLE}>(STR({rests[-1]})))")
        parts = ', " ", '.join(f"STR({rest})" for rest in rests)
        inexact = f"DATATYPE(?{name}) IN (<{_DOUBLE}>, <{_FLOAT}>)"
        cells.append(f'COALESCE(IF({inexact}, CONCAT({parts}), ""), ""), "|"')
    return f"(CONCAT({', '.join(cells)}) AS ?{_PARTS})" if cells else ""


def _restore(solution: Binding, names: Sequence[str]) -> None:
    for name, text in zip(names, solution[_PARTS]["value"].split("|")[:-1], strict=True):
        node = solution.get(name, {})
        if node.get("datatype") in (_DOUBLE, _FLOAT) and is_number(node["value"]):
            parts = [*map(float, text.split())]
            number = math.fsum(parts)
            if not parts or abs(parts[-1]) > _LAST_PART * abs(number):
                raise _TooFewPartsError(f"the server does not give all the digits of ?{name}")
            node["value"] = str(np.float32(number) if node["datatype"] == _FLOAT else number)


def _column(page: list[Binding], name: str) -> list[str]:
    cells = []
    for solution in page:
        if (node := solution.get(name)) is None:
            cells.append("")
            continue
        value, datatype = node["value"], node.get("datatype")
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
