"""A query, ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Dataset(NamedTuple):
    """The graphs that make up the default graph, and the named ones; None for all of those."""

    default: tuple[str, ...]
    named: tuple[str, ...] | None


@dataclass(frozen=True)
class Query:
    """A saved query has its name in `saved`, and the `parameters` that its text was given.

    A `dataset` takes the place of its FROM and FROM NAMED. `base` resolves relative IRIs.
    """

    text: str
    saved: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    dataset: Dataset | None = None
    base: str | None = None
