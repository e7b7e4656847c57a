"""sh:pattern has XPath's syntax, which our engine would in part take for something else."""

import re

from pyoxigraph import Literal, Triple

from nkdna_kg.rdf.triples import Source
from nkdna_kg.rdf.vocabulary import term

_PATTERN, _FLAGS = term("sh:pattern"), term("sh:flags")
# An escape, or a class up to the one that is taken from it, as in [a-z-[aeiou]].
_SUBTRACTION = re.compile(r"\\.|\[((?:\\.|[^\\\[\]])*+)(?<=[^-]-)(?=\[)", re.DOTALL)


def for_rust(triple: Triple, graph: Source) -> Triple:
    """Rust's `regex` subtracts with two hyphens; with one, it would add the class."""
    if triple.predicate != _PATTERN or not isinstance(triple.object, Literal):
        return triple
    flags = graph.peek(triple.subject, _FLAGS)
    if any(isinstance(each, Literal) and "q" in each.value for each in flags):
        return triple
    pattern = _SUBTRACTION.sub(
        lambda found: f"[[{found[1][:-1]}]--" if found[1] else found[0], triple.object.value
    )
    return Triple(triple.subject, _PATTERN, Literal(pattern))
