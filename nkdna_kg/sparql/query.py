"""A query, ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Query:
    """A saved query has its name in `saved`, and the `parameters` that its text was given.

    Graphs, if any are given, take the place of its FROM and FROM NAMED.
    """

    text: str
    saved: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    default_graphs: tuple[str, ...] = ()
    named_graphs: tuple[str, ...] = ()
