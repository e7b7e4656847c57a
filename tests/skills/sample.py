"""A skill memory made by hand: a heater's power is tanh(goal - temperature), for goals of ±1."""

import numpy as np

from nkdna_kg.model.environment import Environment, Part, space_text
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Tensor
from nkdna_kg.model.skills import (
    Skill,
    SkillMemory,
    SkillVector,
    TaskValue,
    coder_layers,
    weight_count,
)
from nkdna_kg.model.variables import NumberVariable

_ARRAYS = {
    "base": [-1, 0, 1, 0],
    "mean": [-1, 0, 1, 0],
    "basis": [[0, 1, 0, 0]],
    "encoder": [0] * weight_count(coder_layers(1)),
    "decoder": [0] * weight_count(coder_layers(1)),
    "observations": [[0], [1]],
    "actions": [[0], [1]],
    "bounds": [[-0.9], [0.9]],
}
_TENSORS = tuple(Tensor.of(name, np.array(x, np.float32)) for name, x in _ARRAYS.items())
_SKILLS = [
    Skill(name, SkillVector("", ()), (TaskValue("goal", goal),), "thermostat", 0)
    for name, goal in (("cool", -1.0), ("warm", 1.0))
]
_SPACE = space_text([Part((), "Box", (1,), "float64", (None,), (None,))])

HEATER = Knowledge(
    "heater",
    (NumberVariable("temperature", -3.0, 3.0),),
    NumberVariable("power", -0.9, 0.9),
    sequential=True,
    environment=Environment(_SPACE, _SPACE),
    skills=SkillMemory((), (1, 1, 1), (1,), (1,), _TENSORS, 1.0, 1e-6).with_vectors(
        _SKILLS, np.array([[-1], [1]]), np.zeros(2)
    ),
)
