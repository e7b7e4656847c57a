"""A skill memory as triples."""

from nkdna_kg.model.skills import Skill, SkillMemory, SkillVector, TaskValue
from nkdna_kg.rdf.fields import Inline, Kind, Name, One, Parts
from nkdna_kg.rdf.kinds import DERIVED, TENSOR
from nkdna_kg.rdf.literals import INTEGERS, NUMBER, NUMBERS, VALUE

TASK_VALUE = Kind("nk:TaskValue", TaskValue, name=Name(), value=One("nk:parameterValue", VALUE))
SKILL = Kind(
    "nk:Skill",
    Skill,
    name=Name(),
    vector=Inline(
        SkillVector, decoder=One("nk:decoderVersion"), values=One("nk:skillVector", NUMBERS)
    ),
    description=Parts("nk:taskValue", "task", (TASK_VALUE,), "name"),
    source=One("nk:taughtBy"),
    error=One("nk:recallError", NUMBER),
)
SKILL_MEMORY = Kind(
    "nk:SkillMemory",
    SkillMemory,
    skills=Parts("nk:skill", "/skill", (SKILL,), "name"),
    layers=One("nk:policyLayers", INTEGERS),
    state_shape=One("nk:stateShape", INTEGERS),
    action_shape=One("nk:actionShape", INTEGERS),
    tensors=Parts("nk:skillTensor", "tensor", (TENSOR,), "name"),
    reach=One("nk:kernelReach", NUMBER),
    slack=One("nk:kernelSlack", NUMBER),
    derivation=DERIVED,
)
