"""A KBANN network, read back as the units of its theory."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from nkdna_kg.extract.extracted import definitions_of
from nkdna_kg.extract.extraction import bare
from nkdna_kg.learn.theories.circuit import Circuit
from nkdna_kg.learn.theories.kbann import MOST_SPARES, with_spares
from nkdna_kg.learn.theories.literals import truths_of
from nkdna_kg.learn.theories.units import Singles, Wiring
from nkdna_kg.model.conditions import Comparison
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Network
from nkdna_kg.model.parsing import Parser
from nkdna_kg.model.rules import DEFAULT_ID, Concept, Function, Rule
from nkdna_kg.model.theory import REVISED, Theory


@dataclass(frozen=True)
class Stored:
    """`scope` has the domain's variables and the theory's functions."""

    scope: Knowledge
    circuit: Circuit
    wiring: Wiring

    def truths(self, cases: Floats) -> Singles:
        return truths_of(self.scope, self.circuit.literals, cases)

    def functions_beside(self, knowledge: Knowledge) -> tuple[Function, ...]:
        """The theory's functions that the domain lacks."""
        taken = {each.name for each in definitions_of(knowledge)}
        lacking = tuple(f for f in self.scope.functions if f not in knowledge.functions)
        if clashing := [f.name for f in lacking if f.name in taken]:
            raise InputError(
                f"the theory and {knowledge.name} define {clashing[0]} differently; "
                "rename it in one of them, and learn with --theory again"
            )
        return lacking


def revised_name(name: str, taken: Iterable[str]) -> str:
    """A part of the theory keeps its name, unless the domain has that in use."""
    used = set(taken)
    while name in used:
        name += REVISED
    return name


def stored_theory(knowledge: Knowledge, network: Network) -> Theory:
    lines = [clause.text for clause in network.theory]
    parser = Parser(bare(knowledge), lines)
    with located(f"the theory of {knowledge.name}"):
        found = list(map(parser.statement, lines))
        rules = tuple(each for each in found if isinstance(each, Rule))
        if len(rules) < 2 or rules[-1].id != DEFAULT_ID:
            raise InputError("it needs rules and a default; learn with --theory again")
    return Theory(
        rules,
        tuple(each for each in found if isinstance(each, Concept)),
        tuple(each for each in found if isinstance(each, Function)),
        frozenset(clause.name for clause in network.theory if clause.fixed),
    )


def stored_network(knowledge: Knowledge) -> Stored:
    network = knowledge.network
    if network is None or not network.theory:
        raise InputError(f"the network of {knowledge.name} has no theory; learn with --theory")
    theory = stored_theory(knowledge, network)
    scope = replace(bare(knowledge), functions=theory.functions)
    conditions = map(Parser(scope).condition, network.feature_names or ())
    literals = [each for each in conditions if isinstance(each, Comparison)]
    labels = network.labels or ()
    with suppress(KeyError, ValueError, IndexError):
        wiring = _wiring(network)
        for spares in range(MOST_SPARES + 1):
            circuit = Circuit(scope, with_spares(theory, labels, spares), literals)
            shape = circuit.counting()[0].shape
            if wiring.weights.shape == (shape[0] + len(labels), shape[1] + len(labels)):
                return Stored(scope, circuit, wiring)
    raise InputError(f"the network of {knowledge.name} does not fit its theory; learn again")


def _wiring(network: Network) -> Wiring:
    tensors = {tensor.name: tensor.array() for tensor in network.graph.tensors}
    levels = range(1, sum(name.startswith("level") for name in tensors) // 2 + 1)
    blocks = [tensors[f"level{number}.weights"] for number in levels]
    biases = np.concatenate([tensors[f"level{number}.biases"] for number in levels])
    sources = len(blocks[0]) + len(biases)
    weights = np.hstack([np.pad(block, ((0, sources - len(block)), (0, 0))) for block in blocks])
    return Wiring(weights, biases, tuple(np.cumsum([x.shape[1] for x in blocks]).tolist()))
