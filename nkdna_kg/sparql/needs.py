"""Which parts of the index a query can match."""

import re
from collections.abc import Sequence

from nkdna_kg.graph.index import Needs
from nkdna_kg.rdf.vocabulary import DOMAINS, PREFIXES, TYPE
from nkdna_kg.sparql.tokens import NOTHING, Token


def iris_of(query: Sequence[Token]) -> list[str | None]:
    """For each token, the IRI that it stands for, if any."""
    prefixes = dict(PREFIXES)
    for keyword, name, iri in zip(query, query[1:], query[2:], strict=False):
        if keyword.is_word("prefix"):
            prefixes[name.text.removesuffix(":")] = iri.text[1:-1]
    iris: list[str | None] = []
    for token in query:
        if token.kind == "name":
            prefix, _, local = token.text.partition(":")
            known = prefix in prefixes
            iris.append(prefixes[prefix] + re.sub(r"\\(.)", r"\1", local) if known else None)
        else:
            iris.append(token.text[1:-1] if token.kind == "iri" else None)
    return [TYPE.value if t.text == "a" else iri for t, iri in zip(query, iris, strict=True)]


def needs_of(query: Sequence[Token]) -> Needs:
    iris = iris_of(query)
    padded = [NOTHING, *query, NOTHING, NOTHING]
    any_class = any_view = any_row = False
    for at, token in enumerate(query):
        last, following, after = padded[at], padded[at + 2], padded[at + 3]
        iri = iris[at]
        # An unknown prefix here means a keyword that touches a name, or a query that will fail.
        unclear = token.kind == "name" and iri is None and not token.text.startswith("_:")
        if unclear or token.is_word("base", "describe") or (iri and "\\" in iri):
            any_row = True
        if not token.in_pattern:
            continue
        if iri == TYPE.value:
            any_class |= (
                iris[at + 1 : at + 2] in ([], [None]) or after.text == "," or last.text == "^"
            )
        # Negated paths match any property, and paths of length zero any node.
        may_be_empty = token.text in ("*", "?") and (
            following.kind == "variable" or following.text == "["
        )
        if token.text == "!" or may_be_empty:
            any_row = True
        if token.kind == "variable" and _is_predicate(last, following):
            subject = iris[at - 1] if last.kind in ("iri", "name") else None
            any_view = True
            any_row |= subject is None or (
                subject.startswith(DOMAINS) and "/experience/" in subject
            )
    named = any(t.kind in ("word", "name") and re.match("(?i)graph|from", t.text) for t in query)
    return Needs(frozenset(filter(None, iris)), any_class, any_view or any_row, any_row, named)


def _is_predicate(last: Token, following: Token) -> bool:
    after_subject = last.in_pattern and (last.is_term or last.text in (";", "[", "]", ")", ">"))
    return after_subject and (following.is_term or following.text in ("[", "(", "<", "+", "-"))
