"""The parts in which a domain is loaded into the index."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, Store, Triple, parse

from nkdna_kg.graph.hierarchy import with_broader, with_entailed
from nkdna_kg.graph.matching import Pattern, Subjects, keys_of
from nkdna_kg.graph.policy import POLICY_TERMS, policy_view
from nkdna_kg.model.experience import Batch, join
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.rdf.experience import BatchColumns, Column
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.rdf.views import VIEWS
from nkdna_kg.rdf.vocabulary import DOMAINS, TYPE, domain_iri, experience_prefix, segment, term
from nkdna_kg.store.snapshot import Snapshot

Graph = NamedNode | DefaultGraph


@dataclass(frozen=True, eq=False)
class Part:
    """Triples of one named graph, or of none. `rows` bounds their number if they are experience."""

    graph: NamedNode | None
    load: Callable[[Store, Graph], None]
    rows: int = 0


def part_of(graph: str, triples: Callable[[], Iterable[Triple]]) -> Part:
    # By way of text, which is faster than making quads.
    return Part(NamedNode(graph), lambda *place: _load(ntriples(with_entailed(triples())), *place))


def part_of_text(graph: NamedNode | None, text: bytes) -> Part:
    return Part(graph, partial(_load, text))


def _load(text: bytes, store: Store, into: Graph) -> None:
    if b"_:" not in text:
        store.load(text, RdfFormat.N_TRIPLES, to_graph=into, lenient=True)
        return
    # Loading would rename the blank nodes.
    if isinstance(into, NamedNode):
        text = text.replace(b" .\n", f" {into} .\n".encode())
    store.extend(parse(text, RdfFormat.N_QUADS, lenient=True))


class DomainParts:
    """The domain is decoded only if a query can match one of its views or its rows.

    With `annotated`, the user's graphs may say anything about its rows and its network's parts.
    """

    def __init__(self, snapshot: Snapshot, name: str, annotated: bool) -> None:
        self._snapshot, self.name = snapshot, name
        self._iri = iri = domain_iri(name)
        self.stored = part_of(iri, lambda: snapshot.contents.triples(snapshot.version_of(name)))
        policy = part_of(iri, lambda: policy_view(snapshot.decider(name)))
        self._views = [(_keys(POLICY_TERMS), Subjects(f"{iri}/state/"), policy)]
        for view in VIEWS:
            known = _keys(view.terms + view.more_terms, view.value_of) if view.value_of else None
            subjects = Subjects(iri + view.below, None if annotated else known)
            part = part_of(iri, partial(self._view, view.triples))
            self._views.append((_keys(view.terms), subjects, part))
        self._rows = Subjects(experience_prefix(name), _row_keys() | {iri}, f"{iri}/variable/")
        self._any_rows = replace(self._rows, keys=None) if annotated else self._rows

    def matching(self, patterns: Iterable[Pattern], with_rows: bool) -> Iterator[Part]:
        for pattern in patterns:
            key = pattern.key
            for keys, subjects, part in self._views:
                if (key is None or key in keys) and subjects.can_match(pattern):
                    yield part
            in_rows = with_rows and (key is None or self._rows.can_have(key))
            if in_rows and self._any_rows.can_match(pattern):
                for keys, subjects, part in self._columns:
                    if (key is None or key in keys) and subjects.can_match(pattern):
                        yield part

    def _view(self, triples: Callable[[Knowledge], Iterable[Triple]]) -> Iterable[Triple]:
        return triples(self._snapshot.knowledge(self.name))

    @cached_property
    def _columns(self) -> list[tuple[frozenset[str], Subjects, Part]]:
        snapshot, name, found = self._snapshot, self.name, []
        knowledge, graph = snapshot.knowledge(name), NamedNode(self._iri)
        for batch in snapshot.present_batches(name):
            subjects = Subjects(f"{experience_prefix(name)}{segment(batch.id)}/")
            for column in BatchColumns(knowledge, batch, partial(snapshot.rows, name, batch)):
                for key in with_broader(column.of_class or column.predicate):
                    keys = frozenset({key.value, TYPE.value} if column.of_class else {key.value})
                    part = Part(graph, partial(_load_column, column, key), batch.size)
                    found.append((keys, subjects, part))
        return found


def _load_column(column: Column, key: NamedNode, store: Store, into: Graph) -> None:
    text = column.lines(column.predicate, key) if column.of_class else column.lines(key)
    store.load(text, RdfFormat.N_TRIPLES, to_graph=into, lenient=True)


@cache
def _keys(terms: tuple[str, ...], value_of: tuple[str, ...] = ()) -> frozenset[str]:
    return keys_of(map(term, terms), map(term, value_of))


@cache
def _row_keys() -> frozenset[str]:
    """What any domain's rows can have beside their variables, read off an agent without inputs."""
    agent = Knowledge("agent", (), CategoryVariable("action", ()), sequential=True)
    columns = BatchColumns(agent, Batch("batch", 0, ""), partial(join, (), 0))
    terms = {node for column in columns for node in (column.predicate, column.of_class) if node}
    return keys_of((t for t in terms if not t.value.startswith(DOMAINS)), [term("nk:nextState")])
