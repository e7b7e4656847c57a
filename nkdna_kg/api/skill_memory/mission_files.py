"""Missions from files and to them, as text or for an OWL editor."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from nkdna_kg.exchange.files import read_text, replacing
from nkdna_kg.exchange.mission_file import parse_mission
from nkdna_kg.exchange.owl.axioms import Document
from nkdna_kg.exchange.owl.missions import domain_of, mission_triples, read_mission
from nkdna_kg.exchange.owl.writing import write_rdf_xml
from nkdna_kg.extract.overlap import may_overlap
from nkdna_kg.model.errors import InputError, ValidationError, listed, located
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.mission_language import definitions_in, quoting, scope_of
from nkdna_kg.model.missions import MARKS, Link, Mission, Subtask
from nkdna_kg.model.names import find_name
from nkdna_kg.model.parsing import Parser
from nkdna_kg.model.printing import condition_text
from nkdna_kg.runtime.recalling import Recaller, skills_of
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot

SUFFIX = ".mission"
Reader = Callable[[Knowledge], Mission]
Review = Callable[[Repository, Snapshot, str | None, bool], list[SetDomain | SetGraph]]


def text_review(path: Path) -> Review:
    text = read_text(path)
    return partial(
        _changes, lambda k: parse_mission(text, k, str(path), path.stem), str(path), None
    )


def owl_review(document: Document, source: str) -> Review:
    with located(source):
        mission = read_mission(document)
    return partial(_changes, lambda _: mission, source, domain_of(document))


def _changes(
    read: Reader,
    source: str,
    named: str | None,
    _: Repository,
    base: Snapshot,
    name: str | None,
    __: bool,
) -> list[SetDomain | SetGraph]:
    if not (name := name or named):
        able = [each for each in base.names("domain") if base.knowledge(each).skills]
        if len(able) != 1:
            advice = f"give it with --as, one of {listed(able)}" if able else "teach skills first"
            raise InputError(f"{source} needs a domain with a skill memory; {advice}")
        name = able[0]
    return [mission_change(base.knowledge(name), read, source)]


def mission_change(knowledge: Knowledge, read: Reader, source: str) -> SetDomain:
    """The domain with the mission, in place of any of the same name."""
    skills_of(knowledge)
    written = read(knowledge)
    with located(source):
        mission = _tidied(written, knowledge)
        missions = {each.name: each for each in (*knowledge.missions, mission)}
        change = SetDomain(replace(knowledge, missions=tuple(missions.values())))
        change.validated()
    return change


def _tidied(mission: Mission, knowledge: Knowledge) -> Mission:
    """In one spelling, wherever it was written."""
    scope = scope_of(knowledge, quoting(mission.definitions))
    parser, names = Parser(scope), [*MARKS, *(each.name for each in mission.subtasks)]

    recaller = Recaller(knowledge)

    def recallable(subtask: Subtask) -> Subtask:
        with located(f"subtask {subtask.name}"):
            if (subtask.skill is None) == (subtask.task is None):
                raise ValidationError("it needs either a skill or a task")
            _, skill, task = recaller.find(subtask.cue, extrapolate=True)
            if subtask.task is None:
                return Subtask(subtask.name, skill or subtask.skill)
            if not subtask.extrapolate and (why := recaller.tasks.beyond(task)):
                raise InputError(f"{why}; teach it, or mark it EXTRAPOLATE for a guess")
            return replace(subtask, task=tuple((each.name, each.value) for each in task))

    def tidy(link: Link) -> Link:
        ends = [find_name(end, names) or end for end in (link.source, link.target)]
        link = replace(link, source=ends[0], target=ends[1], priority=link.priority or None)
        if link.condition is None:
            return link
        with located(f"link `{link}`"):
            condition = parser.condition(" ".join(link.condition.splitlines()))
            if not may_overlap(scope, condition):
                raise InputError("its condition contradicts itself, so it can never be taken")
        return replace(link, condition=condition_text(condition))

    return replace(
        mission,
        subtasks=tuple(map(recallable, mission.subtasks)),
        links=tuple(map(tidy, mission.links)),
        definitions=definitions_in(scope),
    )


def export_mission(knowledge: Knowledge, mission: Mission, path: Path) -> None:
    if path.suffix.lower() == SUFFIX:
        with replacing(path) as unfinished:
            unfinished.write_text(f"{mission}\n", "utf-8")
    elif path.suffix.lower() == ".owl":
        skills = skills_of(knowledge).skills
        advice = (
            f"The observations are {listed(knowledge.variables)}, and the skills are "
            f"{listed(skill.name for skill in skills)}."
        )
        write_rdf_xml(mission_triples(knowledge.name, mission, advice), path)
    else:
        raise InputError(f"{path}: the extension must be {SUFFIX!r} or '.owl'")
