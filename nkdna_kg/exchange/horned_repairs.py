"""Where the RDF that py-horned-owl writes departs from OWL 2's mapping to it."""

import re
from collections.abc import Iterator
from typing import Any

from pyoxigraph import Literal, NamedNode, Triple

from nkdna_kg.exchange.horned import NO_ATOMS
from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.vocabulary import TYPE, UNQUALIFIED, term

# Strings and IRIs are matched so that nothing within them is.
_BROKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(?:@(?![A-Za-z]))?|(<[^<>]*+>)|_:(?=_:)')
_DEFAULT_PREFIX = re.compile(r"\bPrefix:\s*:\s*<([^>]*)>")
_KEYWORDS = "integer", "decimal", "float", "string"


def valid_turtle(text: str) -> str:
    """It doubles the `_:` of an anonymous individual, and writes `@` for an empty xml:lang."""
    return _BROKEN.sub(r"\1\2", text)


def repaired(triples: list[Triple], source: str, syntax: str) -> list[Triple]:
    """`source` is the text that the triples came from."""
    datatypes = _keywords(triples, source) if syntax == "omn" else {}
    respelt = [Triple(t.subject, t.predicate, _value(t.object, syntax, datatypes)) for t in triples]
    return list(dict.fromkeys(_unqualified(_with_empty_lists(respelt))))


def _keywords(triples: list[Triple], source: str) -> dict[Any, NamedNode]:
    """Manchester syntax has words for four datatypes, which the library takes for names."""
    if (default := _DEFAULT_PREFIX.search(source)) is None:
        return {}
    declared = {triple.subject for triple in triples if triple.predicate == TYPE}
    named = {NamedNode(default[1] + word): term(f"xsd:{word}") for word in _KEYWORDS}
    return {name: datatype for name, datatype in named.items() if name not in declared}


def _value(node: Any, syntax: str, datatypes: dict[Any, NamedNode]) -> Any:
    if not isinstance(node, Literal):
        return datatypes.get(node, node)
    if node.datatype == term("rdf:PlainLiteral"):
        # OWL/XML gives the language in an attribute, and the other syntaxes after a last @.
        text, mark, language = node.value.rpartition("@")
        if syntax == "owx" or not mark:
            return Literal(node.value)
        try:
            return Literal(text, language=language or None)
        except ValueError:
            raise InputError(f"{node.value[:80]!r} does not end in a language tag") from None
    if syntax == "omn" and node.datatype == term("xsd:float"):
        return Literal(re.sub(r"(?<=\d)[fF]$", "", node.value), datatype=node.datatype)
    if node.datatype in datatypes:
        return Literal(node.value, datatype=datatypes[node.datatype])
    return node


def _with_empty_lists(triples: list[Triple]) -> list[Triple]:
    placeholder = NamedNode(NO_ATOMS)
    atoms: set[Any] = {t.subject for t in triples if t.object == placeholder}
    lists: set[Any] = {t.subject for t in triples if t.object in atoms}
    return [
        Triple(t.subject, t.predicate, term("rdf:nil")) if t.object in lists else t
        for t in triples
        if t.subject not in atoms and t.subject not in lists
    ]


def _unqualified(triples: list[Triple]) -> Iterator[Triple]:
    """It gives `age max 1` the range rdfs:Literal, and OWL 2 RL has no rule for that form."""
    any_value = term("owl:onDataRange"), term("rdfs:Literal")
    plain = {t.subject for t in triples if (t.predicate, t.object) == any_value}
    for t in triples:
        if t.subject not in plain:
            yield t
        elif (t.predicate, t.object) != any_value:
            yield Triple(t.subject, UNQUALIFIED.get(t.predicate, t.predicate), t.object)
