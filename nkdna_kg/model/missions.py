"""A task as a graph: subtasks, each done by one skill, and the links that lead between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from nkdna_kg.model.names import number_text
from nkdna_kg.model.notes import counted
from nkdna_kg.model.printing import name_text
from nkdna_kg.model.variables import Value

# What a link can join, besides subtasks.
ANY, GOAL, FAIL = MARKS = ("ANY", "GOAL", "FAIL")

Description: TypeAlias = tuple[tuple[str, Value], ...]


@dataclass(frozen=True)
class Subtask:
    """Done by a stored `skill`, or else by the one that is recalled for a `task`."""

    name: str
    skill: str | None = None
    task: Description | None = None
    extrapolate: bool = False

    @property
    def cue(self) -> str | dict[str, Value]:
        return str(self.skill) if self.task is None else dict(self.task)

    @property
    def work(self) -> str:
        if self.task is None:
            return f"SKILL {name_text(self.skill or '')}"
        return f"TASK {description_text(self.task)}{' EXTRAPOLATE' * self.extrapolate}"

    def __str__(self) -> str:
        return f"{name_text(self.name)}: {self.work}"


@dataclass(frozen=True)
class Link:
    """Open once its subtask has run `after` steps and `condition` has held for the last `hold`.

    The condition is text in the rule language. A run takes the link at most `times` times.
    """

    source: str
    target: str
    condition: str | None = None
    hold: int | None = None
    after: int | None = None
    times: int | None = None
    priority: int | None = None

    @property
    def guard(self) -> str:
        said = (
            self.condition and f"WHEN {self.condition}",
            self.hold and f"FOR {counted(self.hold, 'step').upper()}",
            self.after and f"AFTER {counted(self.after, 'step').upper()}",
            self.times and f"AT MOST {counted(self.times, 'time').upper()}",
            self.priority and f"PRIORITY {self.priority}",
        )
        return " ".join(clause for clause in said if clause)

    def __str__(self) -> str:
        return f"{name_text(self.source)} -> {name_text(self.target)} {self.guard}".rstrip()


@dataclass(frozen=True)
class Mission:
    """`definitions` are FUNCTION and CONCEPT lines, which only its own conditions see."""

    name: str
    start: str
    subtasks: tuple[Subtask, ...]
    links: tuple[Link, ...]
    definitions: frozenset[str] = frozenset()
    limit: int | None = None

    def sources(self, link: Link) -> list[str]:
        if link.source != ANY:
            return [link.source]
        return [each.name for each in self.subtasks if each.name != link.target]

    def graph(self) -> Any:
        """A networkx MultiDiGraph. Each edge has its `link`, whose place is the edge's key."""
        import networkx

        graph = networkx.MultiDiGraph(name=self.name, start=self.start)
        graph.add_nodes_from((each.name, {"subtask": each}) for each in self.subtasks)
        for place, link in enumerate(self.links):
            for source in self.sources(link):
                graph.add_edge(source, link.target, place, link=link)
        return graph

    def lines(self) -> Iterator[str]:
        yield f"START {name_text(self.start)}"
        if self.limit:
            yield f"LIMIT {counted(self.limit, 'step').upper()}"
        yield from sorted(self.definitions, key=lambda line: (line.startswith("CONCEPT"), line))
        yield from ("", *map(str, self.subtasks), "", *map(str, self.links))

    def parts(self) -> dict[str, str]:
        """Its lines, by names that an edit leaves to them."""
        parts = {"start": f"START {name_text(self.start)}"}
        parts |= {"limit": f"LIMIT {self.limit}"} if self.limit else {}
        parts |= {line.partition(" = ")[0]: line for line in sorted(self.definitions)}
        parts |= {f"subtask {each.name}": str(each) for each in self.subtasks}
        return parts | {f"link {place}": str(each) for place, each in enumerate(self.links, 1)}

    def __str__(self) -> str:
        return "\n".join([f"MISSION {name_text(self.name)}", *self.lines()])


def description_text(task: Description) -> str:
    spelt = ((n, name_text(x) if isinstance(x, str) else number_text(x)) for n, x in task)
    return ", ".join(f"{name_text(name)} = {value}" for name, value in spelt)
