"""Refusing queries that would reach the network, write, or crash the engine."""

import re
from collections.abc import Sequence

from pyoxigraph import Store

from nkdna_kg.model import limits
from nkdna_kg.model.errors import QueryError
from nkdna_kg.rdf.vocabulary import PREFIXES
from nkdna_kg.sparql.tokens import Token, tokens

_UPDATES = ("load", "insert", "delete", "clear", "create", "drop", "copy", "move", "add", "with")
# The engine recurses once for each of these in a row.
_OPERATORS = {"||", "&&", "+", "-", "*", "/", "|", "!", "^", "<", ".", ";"}
_CHAINING = ("union", "optional", "minus", "bind", "filter", "graph", "values", "lateral", "as")
_ESCAPED_LETTER = re.compile(r"\\(?:u00|U000000)(4[1-9a-fA-F]|6[1-9a-fA-F]|[57][0-9aA])")
_SERVICE = re.compile("(?i)(servi)c(e)")


def checked_tokens(query: str) -> list[Token]:
    """The query's tokens. Raises QueryError if it may not run."""
    if len(query) > limits.QUERY_CHARACTERS:
        raise QueryError(f"a query may have at most {limits.QUERY_CHARACTERS:,} characters")
    found: list[Token] = []
    operators = 0
    in_data = False
    for token in tokens(query):
        if token.depth > limits.NESTING:
            raise _refusal(query, token, f"brackets are nested more than {limits.NESTING} deep")
        if token.is_word("service"):
            raise _refusal(query, token, "SERVICE is refused, since it would reach the network")
        if token.is_word(*_UPDATES):
            raise _refusal(query, token, f"{token.text.upper()} is refused: queries only read")
        in_data = token.is_word("values") or (in_data and token.text != "}")
        chains = token.text in _OPERATORS or token.text == "{" or token.is_word(*_CHAINING)
        listed = token.text == "," or (
            token.kind in ("iri", "name") and found and found[-1].text == "("
        )
        operators += (chains or (bool(listed) and token.in_pattern)) and not in_data
        if operators > limits.QUERY_OPERATORS:
            cause = f"a query may have at most {limits.QUERY_OPERATORS} patterns and operators"
            raise _refusal(query, token, cause)
        found.append(token)
    _refuse_hidden_service(query, found)
    return found


def syntax_error(query: str, error: SyntaxError) -> QueryError:
    """The parser's message, with the text at the place that it names."""
    found = re.match(r"error at (\d+):(\d+): (.*)", str(error), re.DOTALL)
    if not found:
        return QueryError(f"the query is not valid SPARQL: {error}")
    line, column = int(found[1]), int(found[2])
    near = [*query.split("\n"), ""][line - 1][max(column - 25, 0) : column + 15].strip()
    cause = " ".join(found[3].split())
    if "Prefix not found" in cause:
        cause = "a prefix is not declared"
    elif len(cause) > 100 or "\\u{" in cause:
        cause = "the syntax is wrong"
    return QueryError(f"query line {line}, column {column}, near {near!r}: {cause}")


def _refuse_hidden_service(query: str, found: Sequence[Token]) -> None:
    """Let the parser itself show that the word is no keyword: the query parses without it.

    The keyword needs no space around it, so tokens alone could be mistaken about it.
    """
    plain = _ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), query)
    if not _SERVICE.search(plain):
        return
    respelt = _SERVICE.sub(r"\1x\2", plain)
    try:
        Store().query(respelt, prefixes=PREFIXES)
    except SyntaxError as error:
        if touching := [t for t in found if t.kind in ("word", "name") and _SERVICE.match(t.text)]:
            cause = "SERVICE is refused, since it would reach the network"
            raise _refusal(query, touching[0], cause) from None
        raise syntax_error(query, error) from None
    except RuntimeError:
        # It parsed, and only lacks our functions.
        return


def _refusal(query: str, token: Token, cause: str) -> QueryError:
    line = query.count("\n", 0, token.offset) + 1
    column = token.offset - query.rfind("\n", 0, token.offset)
    return QueryError(f"query line {line}, column {column}: {cause}")
