"""How a domain reads its cases from the user's graph."""

from dataclasses import dataclass

CASE = "case"
_IS_A = " is a "


@dataclass(frozen=True)
class NamedValues:
    """The IRIs that a variable's categories stand for, each beside its label."""

    variable: str
    iris: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True)
class GraphSource:
    """`query` gives each entity, its `?case`, the variables. `batch` holds what it last found.

    `classes` has the text of each concept as it was made from one of the user's classes.
    Decisions are asserted with the property `asserts`, if there is one. `outcomes` has, in Turtle,
    the literals that the outcome's categories stand for, unless all are plain strings.
    `endpoint` is the server that the graph was on. It is only ever shown, and never called.
    """

    query: str
    values: tuple[NamedValues, ...] = ()
    classes: tuple[str, ...] = ()
    batch: str | None = None
    asserts: str | None = None
    outcomes: tuple[str, ...] | None = None
    endpoint: str | None = None

    def labels_of(self, variable: str) -> dict[str, str]:
        """A variable's labels by IRI."""
        named = (each for each in self.values if each.variable == variable)
        return {
            i: label for each in named for i, label in zip(each.iris, each.labels, strict=False)
        }


def class_concept_name(variable: str, class_name: str) -> str:
    return f"{variable}{_IS_A}{class_name}"


def class_concept_parts(name: str) -> tuple[str, str]:
    """The variable and the class in such a name. For any other name, the second is empty."""
    variable, _, class_name = name.partition(_IS_A)
    return variable, class_name
