"""A mission as triples."""

from dataclasses import dataclass
from typing import Any

from pyoxigraph import Literal, NamedNode

from nkdna_kg.model.mission_language import parse_description
from nkdna_kg.model.missions import MARKS, Link, Mission, Subtask, description_text
from nkdna_kg.model.skill_graph import SkillGraph
from nkdna_kg.rdf.fields import Kind, Many, Name, One, Part, Parts
from nkdna_kg.rdf.kinds import DERIVED, Flag
from nkdna_kg.rdf.literals import INTEGER, LiteralType
from nkdna_kg.rdf.triples import Sink, Source, Term
from nkdna_kg.rdf.vocabulary import segment, term

DESCRIPTION = LiteralType(
    "a task such as `x = 0.5, y = 1`",
    lambda task: Literal(description_text(task)),
    lambda literal: parse_description(literal.value),
)


def subtask_iri(mission: str, name: str) -> NamedNode:
    return NamedNode(f"{mission}/subtask/{segment(name)}")


@dataclass(frozen=True)
class Joined:
    """A subtask or mark of the mission, which is `levels` steps up from the subject's IRI."""

    predicate: str
    levels: int

    def write(self, sink: Sink, subject: NamedNode, value: str) -> None:
        mission = subject.value.rsplit("/", self.levels)[0]
        sink.add(subject, term(self.predicate), subtask_iri(mission, value))

    def read(self, source: Source, subject: Term) -> str:
        return source.label(source.take(subject, term(self.predicate)))


class MissionKind(Kind):
    """Every mission has the same marks for its links to join."""

    def write(self, sink: Sink, subject: NamedNode, value: Any) -> None:
        super().write(sink, subject, value)
        for mark in MARKS:
            MARK.write(sink, subtask_iri(subject.value, mark), mark)

    def read(self, source: Source, subject: Term) -> Any:
        if isinstance(subject, NamedNode):
            for mark in MARKS:
                MARK.read(source, subtask_iri(subject.value, mark))
        return super().read(source, subject)


MARK = Kind("nk:MissionMark", str, name=Name())
SUBTASK = Kind(
    "nk:Subtask",
    Subtask,
    name=Name(),
    skill=One("nk:usesSkill", optional=True),
    task=One("nk:usesTask", DESCRIPTION, optional=True),
    extrapolate=Flag("nk:extrapolates"),
)
LINK = Kind(
    "nk:MissionLink",
    Link,
    source=Joined("nk:linkFrom", 2),
    target=Joined("nk:linkTo", 2),
    condition=One("nk:when", optional=True),
    hold=One("nk:forSteps", INTEGER, optional=True),
    after=One("nk:afterSteps", INTEGER, optional=True),
    times=One("nk:atMostTimes", INTEGER, optional=True),
    priority=One("nk:linkPriority", INTEGER, optional=True),
)
MISSION = MissionKind(
    "nk:Mission",
    Mission,
    name=Name(),
    start=Joined("nk:startsWith", 0),
    subtasks=Parts("nk:subtask", "subtask", (SUBTASK,), "name"),
    links=Parts("nk:missionLink", "link", (LINK,)),
    definitions=Many("nk:defines"),
    limit=One("nk:stepLimit", INTEGER, optional=True),
)


def skill_graph_kind(operator_graph: Kind) -> Kind:
    return Kind(
        "nk:SkillGraphNetwork",
        SkillGraph,
        skills=One("nk:forSkills"),
        messages=Part("nk:messageNetwork", "messages", (operator_graph,)),
        links=Part("nk:linkNetwork", "links", (operator_graph,), optional=True),
        derivation=DERIVED,
    )
