"""The graph network over a memory's skills."""

import hashlib
from dataclasses import dataclass

from nkdna_kg.model.derivation import Derivation
from nkdna_kg.model.network import OperatorGraph, Tensor
from nkdna_kg.model.skills import SkillMemory, task_text
from nkdna_kg.model.variables import Value

NEIGHBOURS = 8


@dataclass(frozen=True)
class SkillGraph:
    """It holds for one version of the `skills`: their decoder, vectors and tasks.

    `messages` reads an edge to a neighbour, and `links` scores a pair of skills. Without `links`,
    too few missions were stored to learn from.
    """

    skills: str
    messages: OperatorGraph
    links: OperatorGraph | None = None
    derivation: Derivation | None = None

    @property
    def tensors(self) -> list[Tensor]:
        return [each for graph in (self.messages, self.links) if graph for each in graph.tensors]

    def __str__(self) -> str:
        return f"a graph network for vectors{' and links' * bool(self.links)}"


@dataclass(frozen=True)
class Suggestion:
    """`share` is the chance that a new link leads to this skill, and to no other."""

    skill: str
    task: dict[str, Value]
    share: float


def skills_version(memory: SkillMemory) -> str:
    parts = [(str(skill.vector), task_text(skill.description)) for skill in memory.skills]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
