"""A sequence memory's neurons and synapses as nodes, for people to query."""

from collections.abc import Iterator

import numpy as np
from pyoxigraph import Literal, NamedNode, Triple

from nkdna_kg.model.experience import Indices
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.sequences import NO_SYMBOL, SpikingGraph
from nkdna_kg.rdf.literals import NUMBER
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import LABEL, TYPE, domain_iri, term

SYNAPSES_SHOWN = 10_000
NEURON_LINKS = ("nk:presynaptic", "nk:postsynaptic")
SYNAPSE_TERMS = (
    *("rdf:type", "nk:Synapse", "nk:synapse", *NEURON_LINKS),
    *("nk:synapticSpan", "nk:efficacy", "nk:permeability", "nk:synapticWeight"),
)
NEURON_TERMS = ("rdf:type", "nk:SpikingNeuron", "rdfs:label", "nk:activationCount")


def synapse_view(knowledge: Knowledge) -> Iterator[Triple]:
    if knowledge.sequences is None:
        return
    graph, memory = knowledge.sequences.graph, _memory(knowledge)
    for place in _shown(graph).tolist():
        node = NamedNode(f"{memory}/synapse/{place + 1}")
        yield Triple(NamedNode(memory), term("nk:synapse"), node)
        values: dict[str, Term] = {
            "rdf:type": term("nk:Synapse"),
            "nk:presynaptic": _neuron(memory, graph.sources[place]),
            "nk:postsynaptic": _neuron(memory, graph.targets[place]),
            "nk:synapticSpan": Literal(int(graph.spans[place])),
            "nk:efficacy": NUMBER.write(graph.efficacies[place]),
            "nk:permeability": NUMBER.write(graph.permeabilities[place]),
            "nk:synapticWeight": NUMBER.write(graph.weights[place]),
        }
        yield from (Triple(node, term(name), value) for name, value in values.items())


def spiking_neuron_view(knowledge: Knowledge) -> Iterator[Triple]:
    """The neurons at either end of those synapses."""
    if knowledge.sequences is None:
        return
    graph, memory = knowledge.sequences.graph, _memory(knowledge)
    shown = _shown(graph)
    for neuron in np.union1d(graph.sources[shown], graph.targets[shown]).tolist():
        node, code = _neuron(memory, neuron), graph.symbols[neuron]
        yield Triple(node, TYPE, term("nk:SpikingNeuron"))
        yield Triple(node, term("nk:activationCount"), Literal(int(graph.activations[neuron])))
        if code != NO_SYMBOL:
            yield Triple(node, LABEL, Literal(knowledge.sequences.symbols[code]))


def _shown(graph: SpikingGraph) -> Indices:
    return np.argsort(-graph.efficacies, kind="stable")[:SYNAPSES_SHOWN]


def _memory(knowledge: Knowledge) -> str:
    return f"{domain_iri(knowledge.name)}/sequences"


def _neuron(memory: str, place: int) -> NamedNode:
    return NamedNode(f"{memory}/neuron/{place + 1}")
