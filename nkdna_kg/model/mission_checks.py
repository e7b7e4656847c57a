"""What a mission must meet to be stored."""

from collections.abc import Callable
from typing import Any

from nkdna_kg.model import limits
from nkdna_kg.model.errors import ValidationError, listed, located, unknown_name
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.mission_language import quoting, scope_of
from nkdna_kg.model.missions import ANY, FAIL, GOAL, MARKS, Link, Mission
from nkdna_kg.model.parsing import Parser

_REASONS_SHOWN = 3


def check_missions(knowledge: Knowledge, check_scope: Callable[[Knowledge], None]) -> None:
    """`check_scope` checks a mission's definitions as it would a domain's."""
    memory, missions = knowledge.skills, knowledge.missions
    if memory is None:
        raise ValidationError("missions and a graph network need a skill memory")
    if len({mission.name for mission in missions}) < len(missions):
        raise ValidationError("two missions have the same name")
    skills = [skill.name for skill in memory.skills]
    for mission in missions:
        with located(f"mission {mission.name}"):
            check_scope(scope := scope_of(knowledge, quoting(mission.definitions)))
            _check_parts(mission, Parser(scope))
            for subtask in mission.subtasks:
                if subtask.skill is not None and subtask.skill not in skills:
                    raise unknown_name("skill", subtask.skill, skills, f"in subtask {subtask.name}")
            _check_ways(mission)


def _check_parts(mission: Mission, parser: Parser) -> None:
    names = [subtask.name for subtask in mission.subtasks]
    ways = sum(len(names) if link.source == ANY else 1 for link in mission.links)
    if len(names) > limits.SUBTASKS or ways > limits.MISSION_LINKS:
        raise ValidationError(
            f"it may have {limits.SUBTASKS:,} subtasks and {limits.MISSION_LINKS:,} links, of "
            f"which one from {ANY} counts once for each subtask"
        )
    if taken := [name for name in names if name.upper() in MARKS or names.count(name) > 1]:
        raise ValidationError(f"the name {taken[0]} is already in use")
    if mission.start not in names:
        raise unknown_name("subtask", mission.start, names, "to start with")
    for link in mission.links:
        with located(f"link `{link}`"):
            for end, known in ((link.source, [*names, ANY]), (link.target, [*names, GOAL, FAIL])):
                if end not in known:
                    raise unknown_name("subtask", end, known)
            if link.condition is not None:
                parser.condition(link.condition)
            elif link.hold or not link.after:
                raise ValidationError("say when it opens, by WHEN a condition or AFTER some steps")


def _check_ways(mission: Mission) -> None:
    """First as they are written, and then without the links that are always too late."""
    graph = mission.graph()
    _check_graph(mission, graph)
    if late := _too_late(graph):
        graph.remove_edges_from(late)
        try:
            _check_graph(mission, graph)
        except ValidationError as error:
            reasons = "; ".join(list(dict.fromkeys(late.values()))[:_REASONS_SHOWN])
            raise ValidationError(f"{error}, since {reasons}") from None


def _too_late(graph: Any) -> dict[tuple[str, str, int], str]:
    """The edges that cannot open before a link without a condition ends the stay, and why."""
    late = {}
    for subtask in graph:
        edges = graph.out_edges(subtask, keys=True, data="link")
        deadline = None
        for _, target, place, link in sorted(
            edges, key=lambda edge: (_wait(edge[3]), -(edge[3].priority or 0), edge[2])
        ):
            if deadline:
                late[subtask, target, place] = f"`{deadline}` is always taken before `{link}`"
            elif link.condition is None and (not link.times or target in MARKS):
                deadline = link
    return late


def _check_graph(mission: Mission, graph: Any) -> None:
    import networkx

    limit = mission.limit or limits.EPISODE_STEPS
    reached = {mission.start, *networkx.descendants(graph, mission.start)}
    if GOAL not in reached:
        raise ValidationError(
            f"no way leads from {mission.start} to {GOAL}; its links reach only "
            f"{listed(name for name in graph if name in reached)}"
        )
    if unused := [each.name for each in mission.subtasks if each.name not in reached]:
        raise ValidationError(f"no way leads from {mission.start} to {listed(unused)}")
    ending = set().union(*(networkx.ancestors(graph, end) for end in {GOAL, FAIL} & reached))
    if trapped := [each.name for each in mission.subtasks if each.name not in ending]:
        raise ValidationError(f"no way leads from {listed(trapped)} to {GOAL} or {FAIL}")
    fewest = networkx.shortest_path_length(
        graph, mission.start, GOAL, lambda _, __, ways: min(_wait(w["link"]) for w in ways.values())
    )
    if fewest > limit:
        raise ValidationError(
            f"no way leads to {GOAL} within its LIMIT of {limit:,} steps; the shortest takes "
            f"{fewest:,}"
        )


def _wait(link: Link) -> int:
    return max(link.hold or 1, link.after or 1)
