"""Triples worked out from a domain for people to query. They are never stored or exported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from pyoxigraph import Literal, NamedNode, Triple

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import Layer, Stage, dense_layers, stages
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.rdf.automata import automaton_view
from nkdna_kg.rdf.literals import NUMBER
from nkdna_kg.rdf.maps import map_view
from nkdna_kg.rdf.synapses import (
    NEURON_LINKS,
    NEURON_TERMS,
    SYNAPSE_TERMS,
    spiking_neuron_view,
    synapse_view,
)
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import category_iri, domain_iri, part_iri, term

ALL_CONNECTIONS_UP_TO = 10_000
STRONGEST_PER_LAYER = 100


@dataclass(frozen=True)
class View:
    """Triples with the classes and properties `terms`, about nodes `below` the domain's IRI.

    A view with `value_of` makes its own nodes. They are values of those properties alone, and
    have `more_terms` from other views.
    """

    triples: Callable[[Knowledge], Iterator[Triple]]
    below: str
    terms: tuple[str, ...]
    value_of: tuple[str, ...] = ()
    more_terms: tuple[str, ...] = ()


def domain_view(knowledge: Knowledge) -> Iterator[Triple]:
    """Statements as text, actions, and links that the stored triples only imply."""
    name = knowledge.name
    domain = NamedNode(domain_iri(name))
    statements: list[tuple[str, str, Statement]] = [
        *(("variable", function.name, function) for function in knowledge.functions),
        *(("concept", concept.name, concept) for concept in knowledge.concepts),
        *(("constraint", constraint.name, constraint) for constraint in knowledge.constraints),
        *(("rule", rule.id, rule) for rule in knowledge.rules),
    ]
    for folder, key, statement in statements:
        text = Literal(statement_text(statement))
        yield from _about(part_iri(name, folder, key), text=text, inDomain=domain)
    for state in knowledge.states:
        yield from _about(part_iri(name, "state", state.name), inDomain=domain)
    if knowledge.sequential:
        for label in getattr(knowledge.outcome, "categories", ()):
            action = category_iri(name, knowledge.outcome.name, label)
            yield from _about(action, type=term("nk:Action"), inDomain=domain)
    network = NamedNode(f"{domain.value}/network")
    if knowledge.network and knowledge.extracted and knowledge.extracted.derivation:
        yield from _about(NamedNode(f"{domain.value}/rules"), extractedFrom=network)
    for level in range(1, len(_stages(knowledge)) + 1):
        yield from _about(network, layer=_layer(knowledge, level))


def layer_view(knowledge: Knowledge) -> Iterator[Triple]:
    for position, layer in enumerate(_stages(knowledge), 1):
        yield from _about(
            _layer(knowledge, position),
            type=term("nk:Layer"),
            position=Literal(position),
            layerKind=Literal(layer.kind),
            inputCount=Literal(layer.inputs),
            neuronCount=Literal(layer.neurons),
            activation=Literal(layer.activation),
        )


def connection_view(knowledge: Knowledge) -> Iterator[Triple]:
    """All of a small network's connections, and the strongest in each layer of a large one."""
    for level, source, target, weight in _connections(_layers(knowledge)):
        layer = _layer(knowledge, level)
        node = NamedNode(f"{layer.value}/connection/{source + 1}-{target + 1}")
        yield from _about(layer, connection=node)
        yield from _about(
            node,
            type=term("nk:Connection"),
            fromNeuron=_neuron(knowledge, level - 1, source),
            toNeuron=_neuron(knowledge, level, target),
            weight=NUMBER.write(weight),
        )


def neuron_view(knowledge: Knowledge) -> Iterator[Triple]:
    """The neurons at either end of those connections."""
    layers = _layers(knowledge)
    for level, index in _ends(layers):
        node = _neuron(knowledge, level, index)
        label = _neuron_label(knowledge, len(layers), level, index)
        yield from _about(
            node, type=term("nk:Neuron"), label=Literal(label), position=Literal(index + 1)
        )
        if level:
            yield from _about(node, bias=NUMBER.write(layers[level - 1].biases[index]))


def membership_view(knowledge: Knowledge) -> Iterator[Triple]:
    for level, index in _ends(_layers(knowledge)):
        if level:
            yield from _about(_layer(knowledge, level), neuron=_neuron(knowledge, level, index))


_IN_LAYERS = "/network/layer/"
_LAYER_FIGURES = ("nk:inputCount", "nk:neuronCount", "nk:activation")
VIEWS = (
    View(
        domain_view,
        "/",
        ("nk:text", "nk:inDomain", "rdf:type", "nk:Action", "nk:extractedFrom", "nk:layer"),
    ),
    View(
        layer_view,
        _IN_LAYERS,
        ("rdf:type", "nk:Layer", "nk:position", "nk:layerKind", *_LAYER_FIGURES),
        value_of=("nk:layer",),
        more_terms=("nk:neuron", "nk:connection"),
    ),
    View(
        neuron_view,
        _IN_LAYERS,
        ("rdf:type", "nk:Neuron", "nk:bias", "nk:position", "rdfs:label"),
        value_of=("nk:neuron", "nk:fromNeuron", "nk:toNeuron"),
    ),
    View(automaton_view, "/", ("nk:startState", "nk:movesTo")),
    View(map_view, "/cell/", ("rdfs:label", "nk:traits", "nk:neighbour")),
    View(synapse_view, "/sequences", SYNAPSE_TERMS),
    View(spiking_neuron_view, "/sequences/neuron/", NEURON_TERMS, NEURON_LINKS),
    View(membership_view, _IN_LAYERS, ("nk:neuron",)),
    View(
        connection_view,
        _IN_LAYERS,
        ("rdf:type", "nk:Connection", "nk:connection", "nk:fromNeuron", "nk:toNeuron", "nk:weight"),
    ),
)


def _stages(knowledge: Knowledge) -> list[Stage]:
    return stages(knowledge.network.graph) if knowledge.network else []


def _layers(knowledge: Knowledge) -> list[Layer]:
    return dense_layers(knowledge.network.graph) if knowledge.network else []


def _connections(layers: list[Layer]) -> Iterator[tuple[int, int, int, float]]:
    whole = sum(layer.weights.size for layer in layers) <= ALL_CONNECTIONS_UP_TO
    for level, layer in enumerate(layers, 1):
        strongest = np.argsort(-np.abs(layer.weights), axis=None, kind="stable")
        for flat in (strongest if whole else strongest[:STRONGEST_PER_LAYER]).tolist():
            source, target = divmod(flat, layer.weights.shape[1])
            yield level, source, target, layer.weights.item(source, target)


def _ends(layers: list[Layer]) -> list[tuple[int, int]]:
    links = _connections(layers)
    return sorted({end for level, a, b, _ in links for end in ((level - 1, a), (level, b))})


def _layer(knowledge: Knowledge, level: int) -> NamedNode:
    return NamedNode(f"{domain_iri(knowledge.name)}{_IN_LAYERS}{level}")


def _neuron(knowledge: Knowledge, level: int, index: int) -> NamedNode:
    return NamedNode(f"{_layer(knowledge, level).value}/neuron/{index + 1}")


def _neuron_label(knowledge: Knowledge, depth: int, level: int, index: int) -> str:
    names: tuple[str, ...] = ()
    if knowledge.network and level == 0:
        names = knowledge.network.feature_names or ()
    elif knowledge.network and level == depth:
        names = knowledge.network.labels or (knowledge.outcome.name,)
    return names[index] if index < len(names) else f"layer {level} neuron {index + 1}"


def _about(subject: NamedNode, **values: Term) -> Iterator[Triple]:
    for name, value in values.items():
        predicate = {"type": "rdf:type", "label": "rdfs:label"}.get(name, f"nk:{name}")
        yield Triple(subject, term(predicate), value)
