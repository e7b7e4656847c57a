"""Triples as relations: pairs for each property, and members for each class."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import TypeAlias

from nkdna_kg.graph.reasoning.values import canonical
from nkdna_kg.rdf.vocabulary import PREFIXES

Row: TypeAlias = tuple[str, ...]
_NAMESPACES = PREFIXES | {"swrl": "http://www.w3.org/2003/11/swrl#"}


@cache
def iri(name: str) -> str:
    """A prefixed name in N-Triples syntax. That is the key of a property's relation, too."""
    prefix, _, local = name.partition(":")
    return name if name.startswith("<") else f"<{_NAMESPACES[prefix]}{local}>"


TYPE = iri("rdf:type")
SAME = iri("owl:sameAs")


def members(of_class: str) -> str:
    """The key of a class's relation."""
    return "a " + of_class


def class_of(key: str) -> str | None:
    return key[2:] if key.startswith("a ") else None


class Relation:
    """Rows are only ever appended, so a reader needs only to remember how far it has come."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.known: set[Row] = set()
        self._indexes: tuple[dict[str, list[Row]], ...] = {}, {}
        self._indexed = [0, 0]

    def add(self, rows: Iterable[Row]) -> int:
        new = set(rows) - self.known
        self.known |= new
        self.rows += new
        return len(new)

    def by(self, side: int) -> dict[str, list[Row]]:
        """For each subject (0) or object (1), the other ends of its pairs, as rows of one."""
        index = self._indexes[side]
        for row in self.rows[self._indexed[side] :]:
            index.setdefault(row[side], []).append((row[1 - side],))
        self._indexed[side] = len(self.rows)
        return index


def rows_in(text: str) -> dict[str, list[Row]]:
    """By key, the triples of N-Triples as pyoxigraph writes it."""
    pairs: dict[str, list[Row]] = defaultdict(list)
    for line in text.split(" .\n")[:-1]:
        subject, predicate, value = line.split(" ", 2)
        if value[0] == '"' and value[-1] == ">":
            value = canonical(value)
        pairs[predicate].append((subject, value))
    return by_class(pairs.pop(TYPE, ())) | pairs


def by_class(pairs: Iterable[Row]) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = defaultdict(list)
    for subject, of_class in pairs:
        found[of_class].append((subject,))
    return {members(of_class): rows for of_class, rows in found.items()}


_REFLEXIVE = {
    *map(iri, ("rdfs:subClassOf", "rdfs:subPropertyOf", "owl:sameAs")),
    *map(iri, ("owl:equivalentClass", "owl:equivalentProperty")),
}
_TOP_AND_BOTTOM = iri("owl:Thing"), iri("owl:Nothing")
_OF_CLASSES = {*map(iri, ("rdfs:subClassOf", "rdfs:domain", "rdfs:range"))}
_NO_NODES = '"', "<<"


def lines_of(key: str, rows: Sequence[Row]) -> Iterator[str]:
    """N-Triples, without what RDF cannot say and what holds of everything."""
    if of_class := class_of(key):
        subjects = [s for s in map(itemgetter(0), rows) if not s.startswith(_NO_NODES)]
        if subjects and of_class != _TOP_AND_BOTTOM[0]:
            yield f" {TYPE} {of_class} .\n".join([*subjects, ""])
    elif key.startswith("<") and not key.startswith("<<") and key != TYPE:
        if key in _REFLEXIVE:
            rows = [row for row in rows if row[0] != row[1]]
        if key in _OF_CLASSES:
            top, bottom = _TOP_AND_BOTTOM
            rows = [row for row in rows if row[0] != bottom and row[1] != top]
        yield "".join([f"{s} {key} {o} .\n" for s, o in rows if not s.startswith(_NO_NODES)])
