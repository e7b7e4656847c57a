"""Recalling a policy from a skill memory, in NumPy alone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from nkdna_kg.model.errors import InputError, listed, unknown_name
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import NUMBER, find_name
from nkdna_kg.model.network import Array
from nkdna_kg.model.notes import note
from nkdna_kg.model.skills import Skill, SkillMemory, SkillVector, task_of, task_text
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.runtime.cases import CaseReader
from nkdna_kg.runtime.skill_networks import actions_of, decoded, features_of, run
from nkdna_kg.runtime.task_space import Description, TaskSpace, kernel, regression

# A skill's name, a task, or a vector, also as text.
SkillCue: TypeAlias = str | Mapping[str, Any] | SkillVector | Skill

UNSEEN_ERROR = "unseen task error"
# Above this, a policy acts noticeably unlike its teacher.
POOR_ERROR = 0.2
_FARTHEST_VECTOR = 1.5
_NUMBERS = re.compile(rf"{NUMBER}([, ]+{NUMBER})+")


@dataclass(frozen=True)
class Neighbour:
    """`distance` is between skill vectors."""

    skill: Skill
    distance: float


class SkillPolicy:
    """One set of weights in the memory's network. `name` is None unless it is a stored skill."""

    def __init__(
        self,
        knowledge: Knowledge,
        vector: SkillVector,
        name: str | None = None,
        description: Description = (),
    ) -> None:
        assert knowledge.skills
        self.knowledge, self.memory = knowledge, knowledge.skills
        self.vector, self.name, self.description = vector, name, description
        self.weights = decoded(self.memory.arrays, np.array([vector.values], np.float32))[0]

    @property
    def task(self) -> dict[str, str | float]:
        return task_of(self.description)

    def __call__(self, states: Any) -> Any:
        """The action for one state, or a row of actions for each row of states.

        A state is an observation as the environment gives it, or its values by name.
        """
        cases, single = read_states(self.knowledge, states)
        answers, outcome = self.decided(cases), self.knowledge.outcome
        environment = self.knowledge.environment
        if isinstance(outcome, CategoryVariable):
            spelt = environment.action if environment else outcome.python_value
            if single:
                return spelt(int(answers[0]))
            return np.array([spelt(code) for code in range(len(outcome.categories))])[answers]
        actions = answers.astype(environment.acted.dtype if environment else float)
        actions = actions.reshape(len(cases), *self.memory.action_shape)
        return actions[0] if single else actions

    def decided(self, cases: Floats) -> Array:
        """As `answers`, which a subclass may overrule."""
        return self.answers(cases)

    def answers(self, cases: Floats) -> Array:
        """From (cases, inputs) to action codes, or to numbers of shape (cases, outputs)."""
        arrays = self.memory.arrays
        features = features_of(self.knowledge.inputs, arrays["observations"], cases)
        outputs = run(self.weights, self.memory.layers, features)
        discrete = isinstance(self.knowledge.outcome, CategoryVariable)
        return outputs.argmax(axis=1) if discrete else actions_of(arrays, outputs)

    def __str__(self) -> str:
        return self.name or task_text(self.description) or str(self.vector)

    def __repr__(self) -> str:
        return f"<Policy {self} of {self.knowledge.name}>"


class Recaller:
    """Finds the vector for a cue, in one version of a memory."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.memory = knowledge, skills_of(knowledge)
        self.named = {skill.name: skill for skill in self.memory.skills}
        self.described = [skill for skill in self.memory.skills if skill.description]

    @cached_property
    def tasks(self) -> TaskSpace:
        """Its `points` are those of the `described` skills."""
        if not self.described:
            raise InputError(f"no skill of {self.knowledge.name} has a task; recall one by name")
        return TaskSpace([skill.description for skill in self.described])

    def recall(self, cue: SkillCue, *, extrapolate: bool = False) -> SkillPolicy:
        return SkillPolicy(self.knowledge, *self.find(cue, extrapolate=extrapolate))

    def find(
        self, cue: SkillCue, *, extrapolate: bool = False
    ) -> tuple[SkillVector, str | None, Description]:
        """The vector, the stored skill's name if it is one, and the task if it is known."""
        cue = cue.name if isinstance(cue, Skill) else cue
        if isinstance(cue, str) and cue not in self.named:
            cue = SkillVector.parse(cue) or find_name(cue, self.named) or cue
        if isinstance(cue, SkillVector):
            return self._checked(cue, extrapolate), None, ()
        if isinstance(cue, str) and (cue in self.named or not _NUMBERS.fullmatch(cue)):
            if cue not in self.named:
                raise unknown_name("skill", cue, self.named, f"in {self.knowledge.name}")
            return self.named[cue].vector, cue, self.named[cue].description
        if isinstance(cue, str) or not hasattr(cue, "items"):
            raise InputError(
                "a cue is a skill's name, a task or a skill vector; bare numbers do not say "
                f"which decoder they are for, so write them as {self.memory.decoder}:0.1,0.2,..."
            )
        description = self.tasks.read(cue)
        for skill in self.described:
            if skill.description == description:
                return skill.vector, skill.name, description
        return self._predicted(description, extrapolate), None, description

    def nearest(self, vector: SkillVector, count: int) -> list[Neighbour]:
        if count < 1:
            raise InputError(f"give a count of at least 1, not {count}")
        distances = np.linalg.norm(self.memory.vectors - np.array(vector, np.float32), axis=1)
        order = np.argsort(distances, kind="stable")[:count]
        return [Neighbour(self.memory.skills[at], float(distances[at])) for at in order]

    def _predicted(self, description: Description, extrapolate: bool) -> SkillVector:
        if not extrapolate and (why := self.tasks.beyond(description)):
            raise self._outside(why)
        point = self.tasks.point(description)[None]
        values = kernel(point, self.tasks.points, self.memory.reach) @ self._regression
        return self._checked(SkillVector.of(self.memory.decoder, values[0]), extrapolate=True)

    @cached_property
    def _regression(self) -> Floats:
        derivation, points = self.memory.derivation, self.tasks.points
        for score in derivation.scores if derivation else ():
            if score.name == UNSEEN_ERROR and score.value > POOR_ERROR:
                note(
                    f"The skills of {self.knowledge.name} predict each other poorly (error "
                    f"{score.value:.2f}), so test a policy for an unseen task before you use it."
                )
        vectors = [skill.vector.values for skill in self.described]
        return regression(points, vectors, self.memory.reach, self.memory.slack)

    def _checked(self, vector: SkillVector, extrapolate: bool) -> SkillVector:
        name, stored = self.knowledge.name, self.memory.vectors
        if vector.decoder != self.memory.decoder:
            raise InputError(
                f"this vector is for decoder {vector.decoder}, but that of {name} is "
                f"{self.memory.decoder}; recall by name or by task to get a current one"
            )
        if len(vector) != stored.shape[1] or not all(abs(x) < 1e9 for x in vector.values):
            raise InputError(f"a vector of {name} has {stored.shape[1]} finite numbers")
        radii = np.linalg.norm(np.vstack([vector.values, stored]) - stored.mean(axis=0), axis=1)
        if not extrapolate and radii[0] > _FARTHEST_VECTOR * radii[1:].max() + 1e-3:
            raise self._outside("the vector is far from every skill's")
        return vector

    def _outside(self, why: str) -> InputError:
        return InputError(
            f"{self.knowledge.name}: {why}; teach it, or give --extrapolate for a guess"
        )


def skills_of(knowledge: Knowledge) -> SkillMemory:
    if knowledge.skills is None:
        raise InputError(f"{knowledge.name} is no skill memory; `nkdna teach` makes one")
    return knowledge.skills


def read_states(knowledge: Knowledge, states: Any) -> tuple[Floats, bool]:
    """A matrix (cases, inputs), and whether `states` was a single one."""
    environment, names = knowledge.environment, list(knowledge.variables)
    shape = skills_of(knowledge).state_shape
    if (
        hasattr(states, "items")
        and not hasattr(states, "columns")
        and set(states.keys()) <= {*names}
    ):
        cases, single = CaseReader(knowledge).read(states), True
    else:
        try:
            if hasattr(states, "columns") and set(names) <= set(states.columns):
                states = states[names]
            elif environment and environment.observed[0].path and isinstance(states, dict | tuple):
                states = environment.flattened(states)
            values = np.asarray(states, float)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"a state has a number for each of {listed(names)}") from None
        single = values.shape == shape
        rows = values.ndim and (values.shape[1:] == shape or values.shape[1:] == (len(names),))
        if not (single or rows or (len(names) == 1 and values.ndim < 2)):
            raise InputError(
                f"{knowledge.name} observes {listed(names)}, which an array of shape "
                f"{values.shape} does not give"
            )
        cases = values.reshape(-1, len(names)) - (environment.starts if environment else 0)
        single = single or not values.ndim
    check_states(knowledge, cases)
    return cases, single


def check_states(knowledge: Knowledge, cases: Floats) -> None:
    wrong = ~np.isfinite(cases)
    for place, variable in enumerate(knowledge.inputs):
        if isinstance(variable, CategoryVariable):
            wrong[:, place] = ~np.isin(cases[:, place], range(len(variable.categories)))
    if wrong.any():
        row, place = np.argwhere(wrong)[0]
        raise InputError(f"state {row + 1} has no valid value of {knowledge.inputs[place].name}")
