"""Reading axioms out of the facts."""

from collections.abc import Iterator, Mapping, Sequence

from nkdna_kg.graph.reasoning.facts import Relation, Row, iri, members


class Schema:
    """`read` collects the keys that were asked for: new rows of those may be new axioms.

    `restated` are rows that follow from other axioms and so need no rules of their own.
    """

    def __init__(self, relations: Mapping[str, Relation], restated: Mapping[str, set[Row]]) -> None:
        self._relations, self._restated = relations, restated
        self.read: set[str] = set()

    @classmethod
    def of(cls, facts: Mapping[str, Sequence[Row]]) -> "Schema":
        relations = {key: Relation() for key in facts}
        for key, rows in facts.items():
            relations[key].add(rows)
        return cls(relations, {})

    def axioms(self, predicate: str) -> list[Row]:
        """The triples with a predicate, such as `rdfs:domain`."""
        key = iri(predicate)
        skipped = self._restated.get(key, ())
        return sorted((row[0], key, row[1]) for row in self._rows(key) if row not in skipped)

    def instances(self, of_class: str) -> list[str]:
        return sorted(row[0] for row in self._rows(members(iri(of_class))))

    def is_a(self, node: str, of_class: str) -> bool:
        key = members(iri(of_class))
        return bool(self._rows(key)) and (node,) in self._relations[key].known

    def values(self, node: str, predicate: str) -> list[str]:
        return sorted(row[0] for row in self._ends(node, predicate))

    def value(self, node: str, predicate: str) -> str | None:
        return next(iter(self.values(node, predicate)), None)

    def items(self, head: str | None) -> list[str]:
        """The members of a list; none if it is broken or has no end."""
        found: dict[str, str] = {}
        while head and head not in found and (firsts := self._ends(head, "rdf:first")):
            # The earliest is the member as it was told. Any others are its other names.
            found[head] = firsts[0][0]
            head = self.value(head, "rdf:rest")
        return list(found.values()) if head == iri("rdf:nil") else []

    def lists(self, predicate: str) -> Iterator[tuple[Row, list[str]]]:
        for axiom in self.axioms(predicate):
            if items := self.items(axiom[2]):
                yield axiom, items

    def restrictions(self, predicate: str) -> Iterator[tuple[Row, str]]:
        """Each triple such as `R owl:hasValue v`, with the property that R is on."""
        for axiom in self.axioms(predicate):
            for on in self.values(axiom[0], "owl:onProperty"):
                yield axiom, on

    def _ends(self, node: str, predicate: str) -> Sequence[Row]:
        key = iri(predicate)
        return self._relations[key].by(0).get(node, ()) if self._rows(key) else ()

    def _rows(self, key: str) -> Sequence[Row]:
        self.read.add(key)
        return self._relations[key].rows if key in self._relations else ()
