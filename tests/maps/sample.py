"""A domain with a map of two cells."""

import numpy as np

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.kohonen import Cell, Feature, KohonenMap
from nkdna_kg.model.network import Tensor
from nkdna_kg.model.variables import CategoryVariable, NumberVariable

PLANTS = Knowledge(
    "plants",
    (NumberVariable("height", 0.0, 20.0), CategoryVariable("soil", ("clay", "sand"))),
    CategoryVariable("kind", ("bush", "tree")),
    map=KohonenMap(
        (Cell(1, 1, 30, "bush", 0.9), Cell(1, 2, 20, "tree", 1.0)),
        (Feature("height", None, 10.0, 0.2), Feature("soil", "clay", 0.5, 1.0)),
        Tensor.of("prototypes", np.array([[-1, -0.5], [1, 0.5]], np.float32)),
        labelled=True,
    ),
)
