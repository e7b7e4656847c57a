"""An ontology as triples, from any of the five syntaxes that Protégé saves."""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyoxigraph import BlankNode, NamedNode, RdfFormat, Triple

from nkdna_kg.exchange import horned
from nkdna_kg.exchange.files import read_bytes, reading
from nkdna_kg.exchange.horned_repairs import repaired, valid_turtle
from nkdna_kg.exchange.rdf_syntax import FORMATS, check_triple_nesting, read_quads, written_out
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.rdf.vocabulary import PREFIXES, SWRL, SWRLB, TYPE, file_graph, term

SUFFIXES = (".owl", ".rdf", ".owx", ".ofn", ".omn")

_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|#[^\r\n]*+)*+(?:"
    rb"(?P<xml><[?!]|<[\w:.-]+\s|(?:\xff\xfe|\xfe\xff\0)<)"
    rb"|(?P<ofn>(?:Prefix|Ontology)\s*\()"
    rb"|(?P<omn>(?:Prefix|Ontology):))"
)
_NAMES = {"owx": "OWL/XML", "ofn": "functional syntax", "omn": "Manchester syntax"}
_DECLARATIONS = {"ofn": "Prefix({}:=<{}>)", "omn": "Prefix: {}: <{}>"}


def read_triples(path: Path) -> list[Triple]:
    """The content tells the syntax, since a .owl file can hold any. Imports are not followed."""
    if has_named_graphs(path):
        quads = read_quads(path, file_graph(path.stem))
        return list(dict.fromkeys(quad.triple for quad in quads))
    with reading(path):
        if path.stat().st_size > limits.RDF_BYTES:
            raise InputError(f"{path} is over the limit of {limits.RDF_BYTES:,} bytes")
    data = read_bytes(path)
    opening = _OPENING.match(data)
    syntax, base = opening and opening.lastgroup, file_graph(path.stem)
    with reading(path):
        text = "" if syntax == "xml" else data.decode("utf-8-sig")
    with located(str(path)):
        if syntax == "xml":
            # Imported here, since the XML modules bring much of the standard library with them.
            from nkdna_kg.exchange.xml_text import plain_xml

            document = plain_xml(data)
            if document.root != "Ontology":
                return _parsed(document.text, RdfFormat.RDF_XML, base)
            syntax, text = "owx", document.text
        if syntax:
            triples = _parsed(valid_turtle(_turtle(text, syntax)), RdfFormat.TURTLE, base)
            return _as_protege_maps(repaired(triples, text, syntax))
        check_triple_nesting(text)
        return _parsed(text, RdfFormat.TURTLE, base)


def has_named_graphs(path: Path) -> bool:
    """Whether the extension's syntax can hold them."""
    return path.suffix.lower() in FORMATS and FORMATS[path.suffix.lower()].supports_datasets


def _parsed(text: str, syntax: RdfFormat, base: str) -> list[Triple]:
    try:
        return list(dict.fromkeys(quad.triple for quad in written_out(text, syntax, base)))
    except SyntaxError as error:
        raise InputError(f"as {syntax.name}: {error.msg[:400]}") from None


def _turtle(text: str, syntax: str) -> str:
    if form := _DECLARATIONS.get(syntax):
        # Both syntaxes predefine these, and py-horned-owl does not. `_cause` discounts their line.
        known = (form.format(name, PREFIXES[name]) for name in ("rdf", "rdfs", "xsd", "owl"))
        text = f"{' '.join(known)}\n{text}"
    command = [sys.executable, "-P", "-X", "utf8", horned.__file__, syntax]
    seconds = limits.OWL_READING_SECONDS
    try:
        done = subprocess.run(command, input=text.encode(), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise InputError(f"reading it took over {seconds:g} s; save it as Turtle") from None
    if done.returncode:
        # Python's own failures end with 1, and a stack's overflow differently on each system.
        cause = _cause(done.stderr.decode()) if done.returncode == 1 else "it is nested too deeply"
        raise InputError(f"as {_NAMES[syntax]}: {cause}")
    return done.stdout.decode()


def _cause(error: str) -> str:
    if place := re.search(r"line_col: \w+\(\((\d+), (\d+)\)", error):
        expected = re.search(r"positives: \[([^\]]+)\]", error)
        wanted = f"expected {expected[1][:200]}" if expected else "this cannot be read"
        return f"line {int(place[1]) - 1}, column {place[2]}: {wanted}"
    return error.strip().rpartition("\n")[2].removeprefix("Failed to open ontology: ")[:400]


def _as_protege_maps(triples: list[Triple]) -> list[Triple]:
    """Rules and groups of disjoint classes as the OWL API writes them, annotated directly."""
    about: dict[Any, dict[NamedNode, Any]] = defaultdict(dict)
    for triple in triples:
        about[triple.subject][triple.predicate] = triple.object
    reifying = {TYPE, *(term(f"owl:annotated{part}") for part in ("Source", "Property", "Target"))}
    groups: dict[Any, Any] = {
        node: BlankNode() for node in about if node.value.startswith(horned.DISJOINT)
    }
    mapped: list[Triple] = []
    for triple in triples:
        said = about[triple.subject]
        named = said.get(_swrl("propertyPredicate")) or said.get(_swrl("classPredicate"))
        source: Any = said.get(term("owl:annotatedSource"))
        if source in groups or said.get(term("owl:annotatedTarget")) == _swrl("Imp"):
            if triple.predicate not in reifying:
                mapped.append(Triple(groups.get(source, source), triple.predicate, triple.object))
        elif group := groups.get(triple.subject):
            mapped.append(Triple(group, TYPE, term("owl:AllDisjointClasses")))
            mapped.append(Triple(group, term("owl:members"), triple.object))
        elif named and named.value.startswith(SWRLB):
            # Manchester syntax writes a built-in just as it writes a property.
            mapped += _built_in(triple.subject, named, said) if triple.predicate == TYPE else ()
        else:
            mapped.append(triple)
    return mapped


def _built_in(atom: Any, name: NamedNode, said: dict[NamedNode, Any]) -> Iterator[Triple]:
    yield Triple(atom, TYPE, _swrl("BuiltinAtom"))
    yield Triple(atom, _swrl("builtin"), name)
    link = _swrl("arguments")
    for argument in filter(None, (said.get(_swrl(f"argument{n}")) for n in (1, 2))):
        yield Triple(atom, link, atom := BlankNode())
        yield Triple(atom, term("rdf:first"), argument)
        link = term("rdf:rest")
    yield Triple(atom, link, term("rdf:nil"))


def _swrl(name: str) -> NamedNode:
    return NamedNode(SWRL + name)
