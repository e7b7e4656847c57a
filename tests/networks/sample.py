"""A domain that holds every part which only a network from another framework has."""

import numpy as np

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import (
    Attribute,
    Network,
    NetworkInput,
    Operator,
    OperatorGraph,
    Signature,
    Tensor,
)
from nkdna_kg.model.variables import ArrayVariable, CategoryVariable

_BODY = OperatorGraph(17, (Operator("Neg", ("x",), ("z",)),), (), outputs=(Signature("z"),))
_ATTRIBUTES = (
    Attribute("values", numbers=(0.5, float("inf"))),
    Attribute("mode", text="edge"),
    Attribute("keys", texts=("a", "b")),
    Attribute("value", tensor=Tensor.of("value", np.array(["a", "b"]))),
    Attribute("body", graph=_BODY),
)
DIGITS = Knowledge(
    "digits",
    (
        ArrayVariable("image", shape=(1, 2, 2), image="channels first"),
        CategoryVariable("pen", ("a",)),
    ),
    CategoryVariable("digit", ("0", "1"), "integer"),
    network=Network(
        "CNTK",
        "2.5.1",
        OperatorGraph(
            17,
            (Operator("Example", ("x", "pen"), ("y",), _ATTRIBUTES),),
            (),
            (Signature("x", "float32", ("n", "1", "2", "2")), Signature("pen", "float32", ("n",))),
            (Signature("y", "float32"),),
            ml_opset=3,
        ),
        (
            NetworkInput("image", None, False, "x", mean=(0.0,), spread=(255.0,)),
            NetworkInput("pen", ("a",), True, "pen", indicates="a"),
        ),
        "probabilities",
        ("0", "1"),
        output="y",
        reading="logits",
        batch_size=1,
    ),
)
