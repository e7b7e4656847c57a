"""The saved queries, and the values that a caller gives to a query's parameters."""

import re
from collections.abc import Mapping

from pyoxigraph import Literal

from nkdna_kg.model.errors import unknown_name
from nkdna_kg.rdf.resources import shipped_files

# A parameter is a variable that the query sets with VALUES, to a default or to UNDEF.
_PARAMETER = re.compile(r"^\s*VALUES\s+\?(\w+)\s*\{[^{}\n]*\}", re.MULTILINE)


def saved_queries() -> dict[str, str]:
    """Each saved query's text, by name. Its opening comment says what it does."""
    return {path.stem: path.read_text("utf-8") for path in shipped_files("queries", ".rq")}


def summary(query: str) -> str:
    return query.partition("\n")[0].removeprefix("#").strip()


def parameters_of(query: str) -> list[str]:
    return list(dict.fromkeys(_PARAMETER.findall(query)))


def with_parameters(query: str, values: Mapping[str, str | float]) -> str:
    for name in values:
        if name not in parameters_of(query):
            raise unknown_name("parameter", name, parameters_of(query), "of this query")

    def given(found: re.Match[str]) -> str:
        name = found[1]
        return f"VALUES ?{name} {{ {Literal(values[name])} }}" if name in values else found[0]

    return _PARAMETER.sub(given, query) if values else query
