"""What a query asks of the index, and whether a set of triples can have it.

A triple's keys are its predicate and, for rdf:type, its class as well.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from pyoxigraph import NamedNode

from nkdna_kg.graph.hierarchy import with_broader


@dataclass(frozen=True)
class Pattern:
    """None stands for any subject or key. The subject must have the keys `beside` as well.

    `value` is the IRI of the object, where that can spare loading rows.
    """

    subject: str | None
    key: str | None
    beside: frozenset[str] = frozenset()
    value: str | None = None


@dataclass(frozen=True)
class Needs:
    """It may say too much, but never too little.

    It matters to the query whether `nodes` are in the graph. With a `domain`, no other does.
    """

    patterns: frozenset[Pattern] = frozenset()
    nodes: frozenset[str] = frozenset()
    named_graphs: bool = False
    domain: str | None = None


EVERYTHING = Needs(frozenset({Pattern(None, None)}), named_graphs=True)


def as_object(predicate: str) -> str:
    """The key that a node has for being a value of this predicate."""
    return f"^{predicate}"


def keys_of(terms: Iterable[NamedNode], value_of: Iterable[NamedNode] = ()) -> frozenset[str]:
    """The keys of nodes with these classes and properties, which are values of those."""
    own = {broad.value for narrow in terms for broad in with_broader(narrow)}
    return frozenset(own | {as_object(b.value) for link in value_of for b in with_broader(link)})


@dataclass(frozen=True)
class Subjects:
    """Nodes whose IRIs start with `prefix`.

    `keys` and those that start with `key_prefix` are all that they can have anywhere in the
    index; None where that is not known.
    """

    prefix: str
    keys: frozenset[str] | None = None
    key_prefix: str | None = None

    def can_have(self, key: str) -> bool:
        in_family = self.key_prefix is not None and key.startswith(self.key_prefix)
        return self.keys is None or key in self.keys or in_family

    def can_match(self, pattern: Pattern) -> bool:
        named = pattern.subject is None or pattern.subject.startswith(self.prefix)
        return named and all(map(self.can_have, pattern.beside))
