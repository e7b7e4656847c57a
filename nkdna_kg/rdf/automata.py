"""An automaton as triples. Each symbol is a property, so that a property path reads a string."""

from collections.abc import Iterator
from typing import Any

from pyoxigraph import NamedNode, Triple

from nkdna_kg.model.automaton import Automaton, AutomatonState
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.rdf.fields import Assignments, Kind, Name, One, Part, Parts
from nkdna_kg.rdf.kinds import DERIVED, TENSOR
from nkdna_kg.rdf.triples import Sink, Source, Term
from nkdna_kg.rdf.vocabulary import DOMAINS, domain_iri, part_iri, term


class Moves(Assignments):
    """The next states, each with its symbol as the predicate."""

    def write(self, sink: Sink, subject: NamedNode, value: Any) -> None:
        for symbol, state in value:
            sink.add(
                subject, part_iri(sink.domain, "symbol", symbol), state_iri(sink.domain, state)
            )

    def read(self, source: Source, subject: Term) -> Any:
        symbols = [p for p in source.predicates(subject) if p.value.startswith(DOMAINS)]
        moves = ((source.label(p), source.label(source.take(subject, p))) for p in symbols)
        return tuple(sorted(moves))


SYMBOL = Kind("nk:AlphabetSymbol", str, (("rdf:type", "owl:ObjectProperty"),), name=Name())
STATE = Kind(
    "nk:AutomatonState", AutomatonState, name=Name(), answer=One("nk:stateAnswer"), moves=Moves()
)
AUTOMATON = Kind(
    "nk:Automaton",
    Automaton,
    states=Parts("nk:automatonState", "/state", (STATE,), "name"),
    symbols=Parts("nk:alphabetSymbol", "/symbol", (SYMBOL,), "name"),
    reads=One("nk:readsBy"),
    weights=Part("nk:recurrentWeights", "weights", (TENSOR,)),
    ending=Part("nk:endingWeights", "ending", (TENSOR,)),
    derivation=DERIVED,
)


def state_iri(domain: str, state: str) -> NamedNode:
    return part_iri(domain, "state", state)


def automaton_view(knowledge: Knowledge) -> Iterator[Triple]:
    """The start, and the moves whatever their symbols."""
    name, states = knowledge.name, knowledge.automaton.states if knowledge.automaton else ()
    for state in states[:1]:
        automaton = NamedNode(f"{domain_iri(name)}/automaton")
        yield Triple(automaton, term("nk:startState"), state_iri(name, state.name))
    for state in states:
        for to in sorted({to for _, to in state.moves}):
            yield Triple(state_iri(name, state.name), term("nk:movesTo"), state_iri(name, to))
