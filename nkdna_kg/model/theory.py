"""A theory: rules that are roughly right, from which a network starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.rules import Concept, Function, Rule

METHOD = "theory"
REVISION = "revision"
# Ends the name of a revised clause whose own name the domain has in use.
REVISED = "_revised"


@dataclass(frozen=True)
class Theory:
    """The first of its `rules` that holds decides, and they end with the default.

    Training changes neither its functions nor the concepts that are `fixed`.
    """

    rules: tuple[Rule, ...]
    concepts: tuple[Concept, ...] = ()
    functions: tuple[Function, ...] = ()
    fixed: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Clause:
    """A line of the theory that a network started from, in the rule language.

    Its weight is how far the network's probabilities move when it is left out.
    """

    name: str
    text: str
    fixed: bool = False
    initial_weight: float | None = None
    trained_weight: float | None = None


def check_acyclic(uses: Mapping[str, set[str]], place_of: Callable[[str], str]) -> None:
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = " -> ".join(cycle)
        raise InputError(f"{place_of(cycle[0])}: the rules form a cycle: {chain}") from None
