"""Working out a variable from a column of the user's table."""

import re
from collections import Counter
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.model.names import fold, fold_name, is_number
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import (
    MISSING_MARKS,
    CategoryVariable,
    LabelType,
    NumberVariable,
    Variable,
    label_key,
    label_text,
)
from nkdna_kg.runtime.table import Table

ColumnType: TypeAlias = Literal["number", "category"]

MOST_NUMERIC_CLASSES = 10
_ID_NAME = re.compile(r"(.* )?(id|uuid|index)|row ?(number|no|id)?|unnamed: \d+|column \d+")
_PADDED_CODE = r"^0\d+$"
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})([T ].*)?$"
_UNITS = "%$\u20ac\u00a3\u00a5"


class UnusableError(InputError):
    """A column that a network could not learn from; the message completes "it ..."."""


def input_variable(table: Table, name: str, stated: ColumnType | None) -> Variable:
    """Raises UnusableError for an id, free text, a date or a constant, unless a type is stated."""
    column = table.column(name)
    if stated is None and column.dtype == pl.String and _share_matching(column, _DATE) > 0.9:
        raise UnusableError("holds dates")
    variable = _typed(table, name, stated)
    if stated:
        return variable
    values = table.read_column(variable, name)[0]
    known = values[~np.isnan(values)]
    distinct = len(np.unique(known))
    if distinct == 1 and len(known) == len(values) > 1:
        raise UnusableError("is the same in every row")
    named_as_id = _ID_NAME.fullmatch(fold_name(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name)))
    countable = isinstance(variable, CategoryVariable) or variable.whole
    if named_as_id and countable and distinct > max(0.9 * len(known), 5):
        raise UnusableError("is an id")
    if isinstance(variable, CategoryVariable) and distinct > max(len(known) / 2, 20):
        raise UnusableError("looks like an id or free text")
    return variable


def outcome_variable(table: Table, name: str, stated: ColumnType | None) -> Variable:
    try:
        variable = _typed(table, name, stated)
    except UnusableError as error:
        raise InputError(f"{table.source}: the target {name!r} {error}") from None
    if stated is None and isinstance(variable, NumberVariable):
        values = table.read_column(variable, name)[0]
        distinct = len(np.unique(values[~np.isnan(values)]))
        few = variable.whole and distinct <= min(MOST_NUMERIC_CLASSES, len(values) / 3)
        if distinct > 2 and few:
            note(f"The target {name} is taken as {distinct} classes; --number makes it a number.")
        if distinct == 2 or few:
            return _typed(table, name, "category")
    return variable


def extended(variable: Variable, table: Table, name: str) -> Variable:
    """The variable with its range widened, or its categories added to, for a further column."""
    if isinstance(variable, CategoryVariable):
        added = tuple(label for label in _labels(table, name) if variable.find(label) is None)
        as_typed = not added or _label_type(table.column(name)) == variable.label_type
        label_type = variable.label_type if as_typed else "text"
        return replace(variable, categories=variable.categories + added, label_type=label_type)
    values = table.read_column(variable, name)[0]
    known = values[~np.isnan(values)]
    return replace(
        variable,
        low=float(known.min(initial=variable.low)),
        high=float(known.max(initial=variable.high)),
        whole=variable.whole and bool((known == known.round()).all()),
    )


def _typed(table: Table, name: str, stated: ColumnType | None) -> Variable:
    column = table.column(name)
    textual = column.dtype == pl.String
    coded = column.dtype == pl.Boolean or (textual and _is_padded(column))
    if stated == "number" or (stated is None and not coded):
        blank = NumberVariable(name, np.inf, -np.inf, True, _unit(column) if textual else None)
        values, faults = table.read_column(blank, name)
        known = values[~np.isnan(values)]
        # A few stray words among many different numbers are slips, not categories.
        numeric = len(faults) < len(known) / 4 and len(np.unique(known)) > MOST_NUMERIC_CLASSES
        if faults and (stated or numeric or not textual):
            raise InputError(
                f"{table.place(min(faults))}: {faults[min(faults)]}; correct the cell, "
                f"or give --category {name!r} if the column holds labels"
            )
        if len(known) and not faults:
            return extended(blank, table, name)
    labels = _labels(table, name, as_written=stated is not None)
    if not labels:
        raise UnusableError("is empty")
    if len(labels) > limits.CATEGORIES:
        raise UnusableError(f"has more than {limits.CATEGORIES} different values")
    return CategoryVariable(name, labels, _label_type(column))


def _labels(table: Table, name: str, *, as_written: bool = False) -> tuple[str, ...]:
    """The column's categories in order, each in its commonest spelling."""
    counts: Counter[str] = Counter()
    for cell, count in table.column(name).alias("cell").drop_nulls().value_counts().iter_rows():
        counts[label_text(cell).strip()] += count
    labels = {label for label in counts if fold(label) not in MISSING_MARKS}
    # Among two-letter codes, NA is North America or Namibia.
    if "NA" in counts and labels and all(re.fullmatch("[A-Z]{2}", label) for label in labels):
        labels.add("NA")
    # In short codes, such as the genotypes Aa and aa, letter case is the meaning.
    if not as_written and not all(len(label) <= 2 for label in labels):
        spellings: dict[str, list[str]] = {}
        for label in sorted(labels, key=lambda label: (-counts[label], label)):
            spellings.setdefault(label_key(label), []).append(label)
        labels = {same[0] for same in spellings.values()}
        if merged := [label for same in spellings.values() for label in same[1:]]:
            note(f"In {name}, {listed(merged)} count as their commoner spellings.")
    numeric = all(map(is_number, labels))
    return tuple(sorted(labels, key=lambda label: (float(label) if numeric else 0, label)))


def _label_type(column: pl.Series) -> LabelType:
    if column.dtype == pl.Boolean:
        return "boolean"
    return (
        "integer"
        if column.dtype.is_integer()
        else "number"
        if column.dtype.is_numeric()
        else "text"
    )


def _is_padded(column: pl.Series) -> bool:
    return bool(column.str.strip_chars().str.contains(_PADDED_CODE).any())


def _share_matching(column: pl.Series, pattern: str) -> float:
    cells = column.drop_nulls().head(1000).str.strip_chars()
    cells = cells.filter(~cells.str.to_lowercase().is_in(list(MISSING_MARKS)))
    return int(cells.str.contains(pattern).sum()) / max(len(cells), 1)


def _unit(column: pl.Series) -> str | None:
    return next((unit for unit in _UNITS if _share_matching(column, f"[{unit}]") > 0.9), None)
