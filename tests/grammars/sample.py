"""A domain whose automaton tells an even number of 1s from an odd one."""

import numpy as np

from nkdna_kg.model.automaton import Automaton, AutomatonState
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Tensor
from nkdna_kg.model.variables import CategoryVariable, TextVariable

PARITY = Knowledge(
    "parity",
    (TextVariable("string"),),
    CategoryVariable("ones", ("even", "odd")),
    automaton=Automaton(
        (
            AutomatonState("q0", "even", (("0", "q0"), ("1", "q1"))),
            AutomatonState("q1", "odd", (("0", "q1"), ("1", "q0"))),
        ),
        ("0", "1"),
        "characters",
        # One neuron, which 0 keeps and 1 flips.
        Tensor.of("weights", np.array([[[20, -10]], [[-20, 10]]], np.float32)),
        Tensor.of("ending", np.array([[10, -5], [-10, 5]], np.float32)),
    ),
)
