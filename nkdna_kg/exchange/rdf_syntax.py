"""The RDF syntaxes: reading a file without crashing the parser, and writing one."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyoxigraph import Literal, Quad, RdfFormat, parse, serialize

from nkdna_kg.exchange.files import inflation_limit, reading, replacing
from nkdna_kg.exchange.json_ld_limits import TOO_DEEP, check_json_ld
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.rdf.vocabulary import PREFIXES

FORMATS = {
    ".trig": RdfFormat.TRIG,
    ".ttl": RdfFormat.TURTLE,
    ".jsonld": RdfFormat.JSON_LD,
    ".nq": RdfFormat.N_QUADS,
    ".nt": RdfFormat.N_TRIPLES,
}
# pyoxigraph refuses the empty language, which ends an inherited one, so it gets a stand-in.
_MARK = "x-nkdna-none"
_NO_LANGUAGE, _MARKED = ' xml:lang=""', f' xml:lang="{_MARK}"'
# Brackets of triple terms, and all else in Turtle that can hold the same characters.
_TURTLE_TOKEN = re.compile(
    r"<<|>>|<[^>]*+>?|#[^\r\n]*+|\\."
    + "".join(rf"|{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?" for q in "\"'")
    + "".join(rf"|{q}(?:[^{q}\\]++|\\.)*+{q}?" for q in "\"'"),
    re.DOTALL,
)


def syntax_of(path: Path) -> RdfFormat:
    return FORMATS[path.suffix.lower()]


def read_quads(path: Path, base_iri: str) -> Iterator[Quad]:
    with reading(path):
        _check_size(path, path.stat().st_size)
        # A long string keeps its line ends as they are.
        text, syntax = path.read_bytes().decode("utf-8-sig"), syntax_of(path)
    with located(str(path)):
        yield from quads_in(text, syntax, base_iri)


def quads_in(text: str, syntax: RdfFormat, base_iri: str) -> Iterator[Quad]:
    (check_json_ld if syntax == RdfFormat.JSON_LD else check_triple_nesting)(text)
    try:
        yield from written_out(text, syntax, base_iri)
    except SyntaxError as error:
        raise InputError(error.msg[:400]) from None


def written_out(text: str, syntax: RdfFormat, base_iri: str) -> Iterator[Quad]:
    """Each use of a prefix is a copy of it, so a long one can make a small text fill the memory."""
    quads: Iterable[Quad]
    if syntax == RdfFormat.RDF_XML and _NO_LANGUAGE in text:
        marked = parse(text.replace(_NO_LANGUAGE, _MARKED), syntax, base_iri=base_iri)
        quads = map(_unmarked, marked)
    else:
        quads = parse(text, syntax, base_iri=base_iri)
    room = limit = inflation_limit(len(text))
    if syntax in (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS):
        yield from quads
        return
    for quad in quads:
        if (room := room - len(str(quad))) < 0:
            raise InputError(f"written out, it takes more than {limit:,} characters")
        yield quad


def _unmarked(quad: Quad) -> Quad:
    if not isinstance(value := quad.object, Literal):
        return quad
    text = value.value.replace(_MARKED, _NO_LANGUAGE)
    if value.language in (None, _MARK):
        value = Literal(text, datatype=None if value.language else value.datatype)
    else:
        value = Literal(text, language=value.language, direction=value.direction)
    return Quad(quad.subject, quad.predicate, value)


def write_quads(quads: Iterable[Quad], path: Path) -> None:
    syntax = syntax_of(path)
    # Prefixes would give JSON-LD a context, which some readers apply to plain strings too.
    declared = None if syntax == RdfFormat.JSON_LD else PREFIXES
    with replacing(path) as partial:
        serialize(quads, partial, syntax, prefixes=declared)
        _check_size(path, partial.stat().st_size)


def check_triple_nesting(text: str) -> None:
    """pyoxigraph takes a level of the stack for each triple within a triple, and has no limit."""
    if text.count("<<") <= limits.RDF_NESTING:
        return
    depth = 0
    for token in _TURTLE_TOKEN.finditer(text):
        depth = max(depth + (token[0] == "<<") - (token[0] == ">>"), 0)
        if depth > limits.RDF_NESTING:
            raise InputError(TOO_DEEP)


def _check_size(path: Path, size: int) -> None:
    if size > limits.RDF_BYTES:
        raise InputError(
            f"{path} takes {size:,} bytes, and the limit for plain RDF is {limits.RDF_BYTES:,}; "
            "a .nkdna package holds many more rows"
        )
