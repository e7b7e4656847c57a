"""SPARQL's tokens, as far as the guards and the index need them. pyoxigraph does the parsing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = r"(?:[\w\u00b7\u0300-\u036f\u203f\u2040:%-]|\\.)"
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\r\n]*)
    |(?P<string>(?:\"\"\"(?:[^"\\]|\\.|"(?!""))*+\"\"\"|'''(?:[^'\\]|\\.|'(?!''))*+'''
        |"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')(?:@[A-Za-z0-9-]+)?)
    |(?P<iri><[^<>"{{}}|^`\x00-\x20]*+>)
    |(?P<variable>[?$]\w+)
    |(?P<number>\d*+\.?\d+(?:[eE][+-]?\d+)?|\d+)
    |(?P<name>(?:[^\W\d](?:\.*+[\w-]){{0,200}}+)?:(?:{_NAME}(?:\.*+{_NAME})*+)?)
    |(?P<word>[^\W\d]\w*)
    |(?P<mark>\|\||&&|\^\^|.)""",
    re.VERBOSE | re.DOTALL,
)
_VALUES = ("string", "iri", "variable", "number", "name")
_TERM_WORDS = ("a", "true", "false")
_CLAUSES = ("select", "by", "having", "values", "describe")


class Token(NamedTuple):
    """`in_pattern` is false in expressions, and in clauses such as SELECT and ORDER BY."""

    kind: str
    text: str
    offset: int
    depth: int
    in_pattern: bool

    @property
    def is_term(self) -> bool:
        return self.kind in _VALUES or self.text in _TERM_WORDS

    def is_word(self, *words: str) -> bool:
        return self.kind == "word" and self.text.lower() in words


NOTHING = Token("end", "", 0, 0, False)


def tokens(query: str) -> Iterator[Token]:
    # For each open bracket, whether it holds an expression.
    expressions = [False]
    in_clause = False
    before = last = NOTHING
    at = 0
    while found := _TOKEN.match(query, at):
        kind, text = str(found.lastgroup), found.group()
        if kind == "iri" and expressions[-1] and (last.is_term or last.text == ")"):
            kind, text = "mark", "<"
        start, at = at, at + len(text)
        if kind == "space":
            continue
        if text in ("{", "}"):
            in_clause = False
        elif kind == "word" and text.lower() in _CLAUSES:
            in_clause = True
        if text in ("{", "["):
            expressions.append(False)
        elif text == "(":
            called = (last.kind == "word" and not last.is_term) or before.is_word("filter")
            expressions.append(expressions[-1] or in_clause or called)
        token = Token(kind, text, start, len(expressions) - 1, not (in_clause or expressions[-1]))
        if text in (")", "]", "}") and len(expressions) > 1:
            expressions.pop()
        before, last = last, token
        yield token
