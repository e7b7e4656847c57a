"""RDF terms as the values that Python programs and the deciders take."""

from collections.abc import Callable
from typing import Any

from pyoxigraph import Literal, NamedNode

from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.vocabulary import DOMAINS, name_of, term

# The index turns the other integer types into xsd:integer, unless the value is beyond 64 bits.
_WIDE = "unsignedLong positiveInteger nonNegativeInteger negativeInteger nonPositiveInteger"
_TO_PYTHON: dict[NamedNode, Callable[[str], Any]] = {
    term("xsd:integer"): int,
    **{term(f"xsd:{name}"): int for name in _WIDE.split()},
    term("xsd:double"): float,
    term("xsd:float"): float,
    term("xsd:decimal"): float,
    term("xsd:boolean"): {"true": True, "false": False}.__getitem__,
}


def python_value(node: Any) -> Any:
    """A number, a truth value, or else text: a literal's own, or an IRI. None if unbound."""
    if type(node) is not Literal:
        return node.value if type(node) is NamedNode else None if node is None else str(node)
    convert = _TO_PYTHON.get(node.datatype)
    try:
        return convert(node.value) if convert else node.value
    except (ValueError, KeyError):
        return node.value


def text_of(node: Any) -> str:
    """A literal's text, or the name of a domain, rule, variable or category given by its IRI."""
    if type(node) is Literal:
        return node.value
    if type(node) is NamedNode:
        return name_of(node.value) if node.value.startswith(DOMAINS) else node.value
    raise InputError(f"{node} is not a name or a value")


def value_of(node: Any) -> Any:
    """What a term means as the value of a variable."""
    return python_value(node) if type(node) is Literal else text_of(node)
