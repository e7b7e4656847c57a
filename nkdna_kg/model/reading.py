"""What a user can say about a table, where the table itself leaves it open."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Literal, TypeAlias, TypedDict

from nkdna_kg.model.dates import DateOrder

DecimalMark: TypeAlias = Literal[".", ","]
ColumnType: TypeAlias = Literal["number", "category", "date"]
Bound: TypeAlias = float | str | date | None


class Reading(TypedDict, total=False):
    """How cells are spelled. `missing` lists further marks of a missing value, such as -999."""

    decimal: DecimalMark | None
    date_order: DateOrder | None
    missing: Iterable[str | float]
    sheet: str | None


class Recording(Reading, total=False):
    """What the columns are.

    A new domain needs its `target`. `keep` takes in columns that would be left out, or were.
    `ranges` gives the lowest and highest value that a row may have; None leaves an end open.
    With a `reward` column the rows are an agent's steps, with `terminal` and `next_...` columns.
    """

    target: str | None
    ignore: Iterable[str]
    keep: Iterable[str]
    types: Mapping[str, ColumnType] | None
    units: Mapping[str, str] | None
    ranges: Mapping[str, tuple[Bound, Bound]] | None
    reward: str | None
