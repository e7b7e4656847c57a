"""A query, ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Query:
    """`saved` is its name if it is a saved query, and `parameters` are already in the text.

    Graphs, if any are given, take the place of its FROM and FROM NAMED.
    """

    text: str
    saved: str | None = None
    parameters: Mapping[str, object] = field(default_factory=dict)
    default_graphs: tuple[str, ...] = ()
    named_graphs: tuple[str, ...] = ()
