"""All the rows of a query from a server that may cap them, and round their numbers.

No header is relied on to tell of a cap. The server counts the different rows, and pages are read
until there are that many different ones, which holds whatever their order was.

Nothing is sorted: Virtuoso's sort turns computed IRIs into text, and loses letters beyond ASCII.
Its unsorted pages overlap, so a result that is capped is cut up by a hash of its first column.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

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
# How full each try means a page to be, where the result is cut up by hash.
_FILLS = (0.8, 0.4, 0.2)


class _TooFewPartsError(RemoteError):
    pass


class Fetcher:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def rows(self, query: Subquery, names: Sequence[str], numbers: Sequence[str] = ()) -> list[Row]:
        """Each different row once. Raises RemoteError unless that is all of them.

        The columns among `numbers` are kept from being rounded.
        """
        group = _distinct(query, names)
        exact = numbers if numbers and self._rounds else ()
        total = self.endpoint.count(query.prologue, group, query.dataset)
        page_size = max(PAGE_CELLS // len(names), 1)
        for attempt, fill in enumerate(_FILLS):
            if total * len(names) > limits.FETCHED_CELLS:
                raise InputError(
                    f"the query finds {total:,} rows of {len(names)} values, and at most "
                    f"{limits.FETCHED_CELLS:,} values are fetched; narrow it, as with a FILTER"
                )
            pages = _Pages(self.endpoint, query, names, exact, page_size)
            if not attempt:
                pages.read(total)
            if attempt or pages.is_capped:
                pages.read_by_hash(total, fill)
            if pages.count == 1 and len(pages.rows) == total:
                return list(pages.rows)
            rows, page_size = list(pages.rows), pages.size
            before, total = total, self.endpoint.count(query.prologue, group, query.dataset)
            if len(rows) == before == total:
                return rows
        raise RemoteError(
            f"{self.endpoint.name} counts {total:,} rows, but gave {len(rows):,}; its graph keeps "
            "changing, or it limits its results in a way that paging cannot get past"
        )

    @cached_property
    def _rounds(self) -> bool:
        """Whether results have fewer digits than the server holds. Virtuoso's have six."""
        for exact in ([], ["x"]):
            probe = f"SELECT ?x {_in_parts(exact, _ALL_PARTS)} {{ BIND({_PROBE!r}e0 AS ?x) }}"
            rows = _read(self.endpoint, self.endpoint.select(probe), ["x"], exact)
            found = terms_of(cell for (cell,) in rows).values()
            if list(map(python_value, found)) == [_PROBE]:
                return bool(exact)
        raise RemoteError(f"{self.endpoint.name} rounds its numbers, and cannot be kept from it")


class _Pages:
    """One try. `size` is the most rows that a page is known, or hoped, to hold."""

    def __init__(
        self,
        endpoint: Endpoint,
        query: Subquery,
        names: Sequence[str],
        exact: Sequence[str],
        size: int,
    ) -> None:
        self._endpoint, self._query, self._names, self._exact = endpoint, query, names, exact
        self.size, self.count, self.is_capped, self._parts = size, 0, False, _FEW_PARTS
        self.rows: dict[Row, None] = {}

    def read(self, total: int) -> None:
        """Page after page, unless the first comes short."""
        offset = self._page("", 0)
        if 0 < offset < min(self.size, total):
            self.size, self.is_capped = offset, True
        while not self.is_capped and offset < total and (found := self._page("", offset)):
            offset += found

    def read_by_hash(self, total: int, fill: float) -> None:
        shares = max(math.ceil(total / (self.size * fill)), 1)
        key = f'MD5(COALESCE(STR(?{self._names[0]}), ""))'
        for low, high in pairwise([*(f"{n * 16**8 // shares:08x}" for n in range(shares)), "g"]):
            share, offset = f'FILTER({key} >= "{low}" && {key} < "{high}")', 0
            while (found := self._page(share, offset)) >= self.size and offset < total:
                offset += found

    def _page(self, share: str, offset: int) -> int:
        query, listed = self._query, _listed(self._names)
        while True:
            try:
                page = self._endpoint.select(
                    f"{query.prologue}SELECT {listed} {_in_parts(self._exact, self._parts)} "
                    f"{query.dataset} WHERE {{ {_distinct(query, self._names)} {share} }} "
                    f"LIMIT {self.size} OFFSET {offset}"
                )
                self.rows |= dict.fromkeys(_read(self._endpoint, page, self._names, self._exact))
            except _TooFewPartsError:
                if self._parts == _ALL_PARTS:
                    raise
                self._parts = _ALL_PARTS
            except (PassingError, TooLargeError):
                if self.size <= _SMALLEST_PAGE:
                    raise
                self.size = max(self.size // 16, _SMALLEST_PAGE)
            else:
                self.count += 1
                return len(page)


def _read(
    endpoint: Endpoint, page: list[Binding], names: Sequence[str], exact: Sequence[str]
) -> list[Row]:
    try:
        for solution in page if exact else ():
            _restore(solution, exact)
        return list(zip(*(_column(page, name) for name in names), strict=True))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{endpoint.name} gave a value that is no RDF term"
        raise RemoteError(f"{cause}: {str(error)[:200]!r}") from None


def _distinct(query: Subquery, names: Sequence[str]) -> str:
    return f"{{ SELECT DISTINCT {_listed(names)} WHERE {query.group} }}"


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
