"""Which of the domains' triples the rules have to see before a query can be answered."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from pyoxigraph import NamedNode

from nkdna_kg.graph.hierarchy import hierarchy, with_broader
from nkdna_kg.graph.matching import Pattern, as_object
from nkdna_kg.graph.reasoning.closure import Closure
from nkdna_kg.graph.reasoning.facts import SAME, TYPE, class_of, iri, members
from nkdna_kg.graph.reasoning.taxonomy import RESTATING
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import DOMAINS, NK, PREFIXES

_OURS = f"<{NK}", f"<{DOMAINS}"
_OF_AXIOMS = tuple(f"<{PREFIXES[prefix]}" for prefix in ("rdf", "rdfs", "owl", "xsd"))
_ANNOTATIONS = tuple(map(iri, ("rdfs:label", "rdfs:comment")))


def is_ours(key: str) -> bool:
    """Whether a domain can have facts with this key. Its own axioms are not reasoned with."""
    name = class_of(key) or key
    if name.startswith(_OF_AXIOMS):
        return name in _ANNOTATIONS
    return name.startswith(_OURS) or name in _terms_in_ontology()


def pattern_of(key: str) -> Pattern:
    """The key of every relation is the empty one."""
    return Pattern(None, (class_of(key) or key)[1:-1] or None)


class Demand:
    """Reads the rules backwards, from what a query matches to what that can be concluded from."""

    def __init__(self, closure: Closure) -> None:
        self._sources: dict[str, set[str]] = defaultdict(set)
        for rule in closure.rules:
            # The index applies our own hierarchy to each part as it loads it.
            if rule.name not in (RESTATING, "eq-rep", "type") and rule.axiom not in _our_axioms():
                for key in (broad for atom in rule.head for broad in _with_broader(atom.key)):
                    self._sources[key].update(atom.key for atom in rule.body)
        same = closure.relations[SAME].rows if SAME in closure.relations else ()
        renamed = [row for row in same if row[0].startswith(_OURS)]
        self._renames_ours = bool(renamed)
        for ours, other in renamed:
            self._sources[other].add(ours)
            self._sources[members(other)].add(members(ours))
        # New axioms and new names can bear on any query, and nk:decide reads variables.
        self._always = {key for key in self._sources if key.startswith(f"<{DOMAINS}")}
        self._always |= {SAME, TYPE, *(closure.schema.read - set(_ANNOTATIONS))}

    def keys(self, patterns: Iterable[Pattern], more: Iterable[str] = ()) -> set[str]:
        """The domains' relations that the patterns, and `more` relations, may depend on."""
        asked = set(more)
        for pattern in patterns:
            if pattern.key is None:
                asked |= {"", *self._sources}
            elif f"<{pattern.key}>" == TYPE:
                asked |= {TYPE, *filter(class_of, self._sources)}
            else:
                asked |= {f"<{pattern.key}>", members(f"<{pattern.key}>")}
        read = set(more) | (asked if self._renames_ours else set())
        reached = list(asked | self._always)
        for key in reached:
            new = self._sources.get(key, set()) - read
            read |= new
            reached += new
            if TYPE in new:
                reached += filter(class_of, self._sources)
        return {key for key in read if key in ("", TYPE) or is_ours(key)}

    def loosened(self, patterns: Iterable[Pattern]) -> frozenset[Pattern]:
        """Without the keys that a subject may have by inference alone."""
        if self._renames_ours or TYPE in self._sources or iri("nk:inDomain") in self._sources:
            return frozenset(replace(pattern, beside=frozenset()) for pattern in patterns)
        inferred = {pattern_of(key).key or "" for key in self._sources}
        inferred |= {as_object(key) for key in inferred}
        return frozenset(replace(each, beside=each.beside - inferred) for each in patterns)


def _with_broader(key: str) -> list[str]:
    name = class_of(key) or key
    if not is_ours(key):
        return [key]
    return [key.replace(name, str(broad)) for broad in with_broader(NamedNode(name[1:-1]))]


@cache
def _our_axioms() -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(map(str, triple)) for triple in hierarchy())


@cache
def _terms_in_ontology() -> frozenset[str]:
    return frozenset(str(node) for triple in ontology() for node in triple)
