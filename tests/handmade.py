"""Domains with a given network and given rules, for tests that must not depend on training."""

from dataclasses import replace

import numpy as np

from nkdna_kg.exchange.rules_file import parse_rules
from nkdna_kg.model.derivation import Derivation, Setting
from nkdna_kg.model.experience import Batch, Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import (
    GRAPH_INPUT,
    GRAPH_OUTPUT,
    Network,
    NetworkInput,
    Operator,
    OperatorGraph,
    Tensor,
)
from nkdna_kg.model.rules import Concept, Evidence, Function, Rule, RuleList
from nkdna_kg.model.variables import CategoryVariable, NumberVariable
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository

TIME = "2025-01-31T12:00:00Z"
COLOURS = ("red", "green", "deep blue")
ANSWERS = ("yes", "no", "maybe")
GRID = [{"x": x, "y": y, "colour": c} for x in range(10) for y in range(10) for c in COLOURS]
RULES = """\
R1: IF x < 2 THEN no
R2: IF y > 7 AND colour IN {red, green} THEN yes
R3: IF x < 6 THEN yes
R4: IF colour = red THEN maybe
ELSE no
"""


def bare(name="shop"):
    inputs = NumberVariable("x", 0.0, 9.0), NumberVariable("y", 0.0, 9.0)
    colour = CategoryVariable("colour", COLOURS)
    return Knowledge(name, (*inputs, colour), CategoryVariable("buy", ANSWERS))


def linear_network(spare_bytes=0):
    """Says yes for a small x, maybe for a large x and y, and otherwise no."""
    weights = np.array([[-1, 0, 0.3], [0.1, 0, 0.7], [0, 0, 0.2]])
    tensors = [Tensor.of("w", weights), Tensor.of("b", np.array([4.05, 0, -5.55]))]
    if spare_bytes:
        tensors.append(Tensor.of("spare", np.random.default_rng(0).random(spare_bytes // 8)))
    operators = (
        Operator("Gemm", (GRAPH_INPUT, "w", "b"), ("logits",)),
        Operator("Softmax", ("logits",), (GRAPH_OUTPUT,)),
    )
    numbers = [NetworkInput(name, None, False) for name in "xy"]
    inputs = (*numbers, NetworkInput("colour", COLOURS, False))
    graph = OperatorGraph(17, operators, tuple(tensors))
    return Network("numpy", "2", graph, inputs, "probabilities", ANSWERS)


def with_extracted(knowledge, text, trusted=None, settings=()):
    """The statements of `text` as if extracted. All rules are trusted, unless some are named."""
    lines = parse_rules(text, knowledge, "given")
    rules = tuple(
        replace(line, evidence=Evidence(1, 0.1, trusted=trusted is None or line.id in trusted))
        for line in lines
        if isinstance(line, Rule)
    )
    derivation = Derivation("list", 0, TIME, settings=(Setting("rows", "training"), *settings))
    return replace(
        knowledge,
        functions=tuple(line for line in lines if isinstance(line, Function)),
        concepts=tuple(line for line in lines if isinstance(line, Concept)),
        extracted=RuleList(rules, derivation),
    )


def grid_rows():
    inputs = np.array([[c["x"], c["y"], COLOURS.index(c["colour"])] for c in GRID], float)
    splits = (np.arange(len(GRID)) % 7 % 3).astype(np.uint8)
    return Experience(inputs, (inputs[:, 0] > 4) * 1.0, splits)


def shop(name="shop"):
    """A domain with a network, RULES, and one batch for `grid_rows`."""
    knowledge = replace(bare(name), network=linear_network(), batches=(Batch("b", 300, TIME),))
    return with_extracted(knowledge, RULES)


def store(kb, knowledge, rows=None):
    repository = Repository(kb.path)
    change = SetDomain(knowledge, rows or {})
    return repository.commit(repository.current(), f"store {knowledge.name}", [change])


def stock(kb, name="shop"):
    store(kb, shop(name), {"b": grid_rows()})
    return kb


def answers(domain, using="all"):
    return [decision.value for decision in domain.decide_all(GRID, using=using)]
