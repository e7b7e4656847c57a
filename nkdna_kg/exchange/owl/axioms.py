"""An ontology's triples as axioms: each with the blank nodes that belong to it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from nkdna_kg.exchange.owl.terms import CLASS, EQUIVALENT, SWRL
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.joining import joined
from nkdna_kg.rdf.triples import Source, Term
from nkdna_kg.rdf.vocabulary import LABEL, PREFIXES, TYPE, UNQUALIFIED, name_of, shortened, term
from nkdna_kg.store.objects import digest

FIRST, REST, NIL = term("rdf:first"), term("rdf:rest"), term("rdf:nil")
SOURCE, PROPERTY, TARGET = (term(f"owl:annotated{x}") for x in ("Source", "Property", "Target"))
_CONNECTIVES = {term(f"owl:{x}") for x in ("intersectionOf", "unionOf", "complementOf", "oneOf")}
_SYMMETRIC = {
    term(f"owl:{name}")
    for name in (
        "equivalentClass", "disjointWith", "equivalentProperty", "inverseOf",
        "propertyDisjointWith", "sameAs", "differentFrom",
    )
}  # fmt: skip
_SETS = {
    term(f"owl:{name}")
    for name in ("intersectionOf", "unionOf", "oneOf", "members", "disjointUnionOf", "hasKey")
} | {term("owl:withRestrictions"), term("owl:distinctMembers")}
_ANYTHING = {
    (term("owl:onDataRange"), term("rdfs:Literal")),
    (term("owl:onClass"), term("owl:Thing")),
}
_EXPRESSIONS = set(map(term, ("owl:Class", "owl:Restriction", "rdfs:Datatype", "rdf:List")))
_BUILDING = {FIRST, REST, *UNQUALIFIED, *UNQUALIFIED.values()} | {
    term(f"owl:{name}")
    for name in (
        "intersectionOf", "unionOf", "complementOf", "oneOf", "onProperty", "someValuesFrom",
        "allValuesFrom", "hasValue", "onDatatype", "withRestrictions", "datatypeComplementOf",
    )
}  # fmt: skip
_SYNTAX = (PREFIXES["rdf"], PREFIXES["owl"], PREFIXES["xsd"], SWRL)
_OF_INDIVIDUALS = {
    term(f"owl:{name}") for name in ("Thing", "NamedIndividual", "sameAs", "differentFrom")
}
_TOO_DEEP = "an axiom contains itself, or is nested too deep"

# The triples of each axiom, by a digest of what it says.
Axioms = dict[str, list[Triple]]


class Document(Source):
    """Reading takes out an axiom's first triple only, since two axioms may share a blank node."""

    def __init__(self, triples: Iterable[Triple]) -> None:
        triples = _names_first(_as_owl_2(_unqualified(list(triples))))
        super().__init__(triples)
        self._inner = {t.object for t in triples if isinstance(t.object, BlankNode)}
        self._shapes: dict[tuple[Term, bool], str] = {}
        self._names: dict[Any, list[Literal]] = defaultdict(list)
        for subject, predicate, value in triples:
            if predicate == LABEL and isinstance(value, Literal):
                self._names[subject].append(value)

    def one(self, subject: Term, predicate: NamedNode) -> Term | None:
        values = self.peek(subject, predicate)
        if len(values) > 1:
            raise InputError(f"it has {len(values)} values of {shortened(str(predicate))}")
        return values[0] if values else None

    def items(self, head: Term | None) -> list[Term]:
        return [self.peek(cell, FIRST)[0] for cell in self._cells(head)]

    def labels(self, node: Term) -> list[Literal]:
        """As the file gave them, with those in no language first."""
        return sorted(self._names.get(node, ()), key=lambda x: (x.language or "", x.value))

    def name(self, node: Term) -> str:
        """What the editor shows for a node."""
        if labels := self.labels(node):
            return labels[0].value
        return local_name(node) if isinstance(node, NamedNode) else "an unnamed expression"

    def relabel(self, texts: Mapping[str, str]) -> None:
        for node, labels in self._names.items():
            for at, label in enumerate(labels):
                if label.value in texts and self.discard(node, LABEL, label):
                    labels[at] = Literal(texts[label.value])
                    self.extend([Triple(node, LABEL, labels[at])])

    def drop(self, subject: Term) -> None:
        for predicate in self.predicates(subject):
            self.take_all(subject, predicate)

    def shape(self, node: Term, *, unordered: bool = False, depth: int = 0) -> str:
        """The same for two nodes that say the same, however an editor has written them."""
        if not isinstance(node, BlankNode):
            return str(node)
        if depth > limits.RDF_NESTING:
            raise InputError(_TOO_DEEP)
        if (node, unordered) not in self._shapes:
            if self.peek(node, FIRST):
                parts = [self.shape(item, depth=depth + 1) for item in self.items(node)]
                parts = sorted(parts) if unordered else parts
            else:
                parts = sorted(self._said(t, depth + 1) for t in self._about(node))
            self._shapes[node, unordered] = digest("\n".join(parts).encode())
        return self._shapes[node, unordered]

    def axioms(self) -> Axioms:
        """What has not been taken, with blank nodes named for their axiom."""
        found: list[tuple[str, list[Triple]]] = []
        individuals = set(filter(self._is_individual, self._inner))
        starts = self.remaining(self._inner - individuals)
        for subject, run in itertools.groupby(starts, lambda t: t.subject):
            triples = list(run)
            if isinstance(subject, BlankNode):
                if not all(map(_only_builds, triples)):
                    found.append((self.shape(subject), triples))
            else:
                found += [(digest(self._statement(t).encode()), [t]) for t in triples]
        whole = [(key, self._whole(triples)) for key, triples in found]
        # A copy of an anonymous individual would be another, so its axioms count as one.
        groups = joined(whole, lambda axiom: individuals.intersection(itertools.chain(*axiom[1])))
        return dict(map(_as_one, groups))

    def below(self, *roots: Term) -> Iterator[Triple]:
        """The triples of anonymous expressions."""
        nodes, seen = list(roots), set(roots)
        for each in nodes:
            for triple in self._about(each):
                if isinstance(inner := triple.object, BlankNode) and inner not in seen:
                    seen.add(inner)
                    nodes.append(inner)
                yield triple

    def _statement(self, triple: Triple) -> str:
        subject, predicate, value = triple
        if predicate in _SYMMETRIC:
            return " ".join([str(predicate), *sorted(map(self.shape, (subject, value)))])
        return f"{subject} {self._said(triple, 0)}"

    def _said(self, triple: Triple, depth: int) -> str:
        unordered = triple.predicate in _SETS
        return f"{triple.predicate} {self.shape(triple.object, unordered=unordered, depth=depth)}"

    def _about(self, node: Any) -> Iterator[Triple]:
        for predicate in self.predicates(node):
            yield from (Triple(node, predicate, value) for value in self.peek(node, predicate))

    def _is_individual(self, node: Term) -> bool:
        """As opposed to a blank node that spells an expression, a list or an axiom."""
        words = (t.object if t.predicate == TYPE else t.predicate for t in self._about(node))
        return not any(
            isinstance(word, NamedNode)
            and word.value.startswith(_SYNTAX)
            and word not in _OF_INDIVIDUALS
            for word in words
        )

    def _whole(self, triples: list[Triple]) -> list[Triple]:
        blanks = (t.object for t in triples if isinstance(t.object, BlankNode))
        return [*triples, *self.below(*blanks)]

    def _cells(self, head: Term | None) -> Iterator[Term]:
        seen = set()
        while head != NIL:
            if head is None or head in seen or self.one(head, FIRST) is None:
                raise InputError("it has a broken list")
            seen.add(head)
            yield head
            head = self.one(head, REST)


def _as_one(axioms: list[tuple[str, list[Triple]]]) -> tuple[str, list[Triple]]:
    """One key for them all, and their triples with blank nodes named for it."""
    keys, parts = zip(*sorted(axioms, key=lambda axiom: axiom[0]), strict=True)
    key = digest(" ".join(keys).encode()) if len(keys) > 1 else keys[0]
    triples = dict.fromkeys(itertools.chain(*parts))
    blanks = dict.fromkeys(x for x in itertools.chain(*triples) if isinstance(x, BlankNode))
    names = {node: BlankNode(f"x{key[:16]}n{n}") for n, node in enumerate(blanks)}
    return key, substituted(triples, names)


def _only_builds(triple: Triple) -> bool:
    """An expression that no axiom uses says nothing; scripts that edit triples leave them."""
    if triple.predicate == TYPE:
        return triple.object in _EXPRESSIONS
    return triple.predicate in _BUILDING or triple.predicate.value.startswith(PREFIXES["xsd"])


def _unqualified(triples: list[Triple]) -> list[Triple]:
    """Some syntaxes spell `max 1` as `max 1 rdfs:Literal`."""
    idle = {t for t in triples if (t.predicate, t.object) in _ANYTHING}
    nodes = {t.subject for t in idle}
    return [
        Triple(t.subject, UNQUALIFIED.get(t.predicate, t.predicate), t.object)
        if t.subject in nodes
        else t
        for t in triples
        if t not in idle
    ]


def _as_owl_2(triples: list[Triple]) -> list[Triple]:
    """OWL 1 puts a connective on the named class itself, and has a type for deprecated ones."""
    deprecated = term("owl:DeprecatedClass")
    classes = {t.subject for t in triples if t.predicate == TYPE and t.object == CLASS}
    found = []
    for triple in triples:
        subject, predicate = triple.subject, triple.predicate
        if predicate in _CONNECTIVES and isinstance(subject, NamedNode) and subject in classes:
            found.append(Triple(subject, EQUIVALENT, node := BlankNode()))
            found += [Triple(node, TYPE, CLASS), Triple(node, predicate, triple.object)]
        elif predicate == TYPE and triple.object == deprecated:
            found.append(Triple(subject, term("owl:deprecated"), Literal(True)))
        else:
            found.append(triple)
    return found


def _names_first(triples: list[Triple]) -> list[Triple]:
    """A class and its definition can be written in either order, also where that is annotated."""
    annotated = {t.subject for t in triples if t.predicate == PROPERTY and t.object == EQUIVALENT}
    sources, targets = (
        {t.subject for t in triples if t.predicate == end and isinstance(t.object, kind)}
        for end, kind in ((SOURCE, BlankNode), (TARGET, NamedNode))
    )
    turned, other_end = annotated & sources & targets, {SOURCE: TARGET, TARGET: SOURCE}

    def ordered(triple: Triple) -> Triple:
        if triple.predicate == EQUIVALENT:
            if isinstance(triple.subject, BlankNode) and isinstance(triple.object, NamedNode):
                return Triple(triple.object, EQUIVALENT, triple.subject)
        elif triple.predicate in other_end and triple.subject in turned:
            return Triple(triple.subject, other_end[triple.predicate], triple.object)
        return triple

    return list(map(ordered, triples))


def substituted(triples: Iterable[Triple], by: dict[Any, Any]) -> list[Triple]:
    return [Triple(*(by.get(node, node) for node in triple)) for triple in triples]


def triples_of(axioms: Axioms) -> list[Triple]:
    """An annotation finds its axiom by the very nodes of the main triple, so no copy will do."""
    triples = [triple for key in sorted(axioms) for triple in axioms[key]]
    copies = [t for t in triples if t.predicate == TARGET and isinstance(t.object, BlankNode)]
    if not copies:
        return triples
    document = Document(triples)
    originals: dict[Term, Term] = {}
    for node, _, copy in copies:
        stated = (
            value
            for source in document.peek(node, SOURCE)
            for link in document.peek(node, PROPERTY)
            if isinstance(source, NamedNode) and isinstance(link, NamedNode)
            for value in document.peek(source, link)
        )
        original = next((x for x in stated if document.shape(x) == document.shape(copy)), copy)
        if original != copy:
            originals[copy] = original
    spare = {triple.subject for triple in document.below(*originals)}
    return substituted((t for t in triples if t.subject not in spare), originals)


def is_declaration(triple: Triple) -> bool:
    kinds = ("Class", "ObjectProperty", "DatatypeProperty", "AnnotationProperty", "NamedIndividual")
    declaring = (*(term(f"owl:{kind}") for kind in kinds), term("rdfs:Datatype"))
    named = isinstance(triple.subject, NamedNode)
    return named and triple.predicate == TYPE and triple.object in declaring


def local_name(node: NamedNode) -> str:
    return name_of(node.value.rpartition("#")[2])
