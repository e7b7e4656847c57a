"""Working out a variable from a column of the user's table."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from nkdna_kg.learn.tables.codes import are_codes, twin_codes
from nkdna_kg.learn.tables.column_units import units_of
from nkdna_kg.learn.tables.labels import chosen_labels, label_counts, label_type
from nkdna_kg.learn.tables.roles import Roles
from nkdna_kg.learn.tables.screening import EMPTY, UnusableError, refuse_id, refuse_names
from nkdna_kg.model import limits
from nkdna_kg.model.dates import has_short_year, is_date
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.notes import note
from nkdna_kg.model.units import CLOCK, unit_in, unit_key
from nkdna_kg.model.variables import (
    MISSING_NUMBER_MARKS,
    CategoryVariable,
    DateVariable,
    LabelType,
    NumberVariable,
    TextVariable,
    Variable,
    label_key,
)
from nkdna_kg.runtime.numerals import number_readings
from nkdna_kg.runtime.table import Table

MOST_NUMERIC_CLASSES = 10
_SAMPLE_CELLS = 300


def input_variable(table: Table, name: str, roles: Roles, keep_constant: bool = False) -> Variable:
    """Raises UnusableError for an id, free text or a constant, unless the user describes it."""
    if not table.holds_values(name):
        raise UnusableError("holds lists or objects")
    if name in roles.described:
        return typed(table, name, roles)
    table = table.about(name)
    refuse_id(name, table.column(name), table.stride, short=roles.short)
    variable = typed(table, name, roles, screen=True)
    values = table.read_column(variable, name)[0]
    if not keep_constant and len(values) > 1 and (values == values[0]).all():
        raise UnusableError("is the same in every row")
    return variable


def outcome_variable(table: Table, name: str, roles: Roles) -> Variable:
    """A few whole numbers are classes, and other numbers a quantity, unless the user says."""
    table = table.about(name)
    try:
        actions = roles.reward is not None
        variable = _categories(table, name) if actions else typed(table, name, roles)
    except UnusableError as error:
        raise InputError(f"{table.source}: the target {name!r} {error}") from None
    if isinstance(variable, DateVariable):
        raise InputError(
            f"{table.source}: the target {name!r} holds dates, which cannot be decided; "
            "use a number of days, or give --category to take each date as a class"
        )
    if isinstance(variable, NumberVariable) and name not in roles.described:
        known = _known(table, variable, name)
        distinct = len(np.unique(known))
        few = variable.whole and distinct <= min(MOST_NUMERIC_CLASSES, len(known) / 3)
        if distinct > 2 and few:
            note(f"The target {name} is taken as {distinct} classes; --number makes it a number.")
        if distinct == 2 or few:
            return _categories(table, name)
        if variable.whole and distinct < len(known) / 10:
            note(f"The target {name} is taken as a number; --category makes its values classes.")
    return variable


def typed(table: Table, name: str, roles: Roles, *, screen: bool = False) -> Variable:
    """With `screen`, a column of too many different labels raises UnusableError."""
    table, stated = table.about(name), roles.types.get(name)
    if stated == "category":
        return _categories(table, name, as_written=True)
    insisted = bool(stated) or name in roles.units or name in roles.ranges
    blank = _blank(table, name, roles, insisted=insisted)
    if blank is None:
        return _categories(table, name, screen=screen)
    (values, faults), known = table.read_column(blank, name), _known(table, blank, name)
    if not faults:
        if not len(known):
            raise UnusableError(EMPTY)
        if blank.unit == CLOCK and name not in roles.units:
            note(f"{name} is taken as times, in seconds; --category keeps its cells as labels.")
        elif blank.unit and name not in roles.units:
            note(f"{name} is taken as a number with the unit {blank.unit!r}.")
        return extended(blank, table, name)
    # A few stray words among many different numbers are slips, not categories.
    varied = len(np.unique(known)) > MOST_NUMERIC_CLASSES or not _are_whole(known)
    slips = roles.short or (varied and len(faults) <= len(known) / 4)
    slips = slips or (blank.unit == "%" and any(map(np.isfinite, values[list(faults)])))
    if insisted or slips or isinstance(blank, DateVariable) or table.column(name).dtype.is_float():
        raise table.error([faults], _advice(table, blank, list(faults)))
    variable = _categories(table, name, screen=screen)
    if len(faults) <= len(known) / 10:
        row = min(faults)
        cell = table.column(name)[row]
        note(f"{name} is taken as a category, since {cell!r} ({table.place(row)}) is no number.")
    return variable


def categories_again(old: CategoryVariable, table: Table) -> CategoryVariable:
    """Spellings stay apart only if they were apart before."""
    apart = len(set(map(label_key, old.categories))) < len(old.categories)
    return _categories(table.about(old.name), old.name, as_written=apart or "NA" in old.codes)


def extended(variable: Variable, table: Table, name: str) -> Variable:
    """The variable with its range widened, or its categories added to, for a further column."""
    if isinstance(variable, CategoryVariable):
        return _with_labels(variable, table, name)
    if isinstance(variable, TextVariable):
        return variable
    known = _known(table, variable, name)
    return replace(
        variable,
        low=variable.low if variable.low_stated else float(known.min(initial=variable.low)),
        high=variable.high if variable.high_stated else float(known.max(initial=variable.high)),
        whole=variable.whole and _are_whole(known),
    )


def _blank(table: Table, name: str, roles: Roles, *, insisted: bool) -> NumberVariable | None:
    """The number or date that the column seems to hold, without a range yet; None for labels."""
    column, stated, unit = table.column(name), roles.types.get(name), roles.units.get(name)
    if not insisted and (name in table.labelled or column.dtype == pl.Boolean):
        return None
    dates = column.dtype.is_temporal()
    if column.dtype == pl.String and column.cast(pl.Float64, strict=False).count() < column.count():
        cells = _sample(column)
        dates = sum(map(is_date, cells)) > len(cells) / 2
        unit = unit or (None if dates else _unit(table, name, cells))
        numbers = sum(bool(number_readings(cell, unit)) for cell in cells)
        if not insisted and not dates and numbers < max(len(cells) / 2, 1):
            return None
        if dates and stated != "number" and any(map(has_short_year, cells)):
            note(
                f"In {name}, years of two digits are taken as 1940 to 2039; "
                "if its cells are no dates, give --category."
            )
    if not insisted and not dates:
        if are_codes(column):
            return None
        _refuse_twins(table, name, column)
    if stated == "date" or (dates and not stated):
        return DateVariable(name, np.inf, -np.inf, True)
    return NumberVariable(name, np.inf, -np.inf, True, unit or None)


def _refuse_twins(table: Table, name: str, column: pl.Series) -> None:
    if twins := twin_codes(column):
        places = (f"{x!r} ({table.place(int((column == x).arg_true()[0]))})" for x in twins)
        raise InputError(
            f"{name} has {' and '.join(places)}, which could be one number or two codes; "
            f"give --number {name!r} or --category {name!r}"
        )


def _advice(table: Table, blank: NumberVariable, rows: list[int]) -> str:
    name = blank.name
    unit = None if blank.unit else unit_in(str(table.column(name)[min(rows)]).strip())
    state = f"give --unit {f'{name}={unit}'!r} if all of it is in that unit, " if unit else ""
    header = " If that row is a second header, as of units, remove it." * (rows == [0])
    return (
        f"Correct {name}, {state}name its mark for a missing value with --missing, "
        f"or give --category {name!r} if it holds labels.{header}"
    )


def _categories(
    table: Table, name: str, *, as_written: bool = False, screen: bool = False
) -> CategoryVariable:
    column = table.column(name)
    if screen:
        refuse_names(column)
    counts = label_counts(name, column, as_written=as_written)
    if not counts:
        raise UnusableError(EMPTY)
    if len(counts) > limits.CATEGORIES:
        raise UnusableError(f"has more than {limits.CATEGORIES:,} different labels")
    labels = chosen_labels(name, counts, as_written=as_written)
    return CategoryVariable(name, labels, label_type(column, labels))


def _with_labels(variable: CategoryVariable, table: Table, name: str) -> CategoryVariable:
    column = table.column(name)
    counts = label_counts(name, column, as_written="NA" in variable.codes)
    new = Counter({x: n for x, n in counts.items() if variable.find(x) is None})
    if not new:
        return variable
    if len(variable.categories) + len(new) > limits.CATEGORIES:
        raise InputError(f"{table.source}: {name} has more than {limits.CATEGORIES:,} categories")
    added = chosen_labels(name, new, as_written=False)
    labels = variable.categories + added
    types = {label_type(column, added), variable.label_type}
    common: LabelType = "number" if types == {"integer", "number"} else "text"
    return replace(
        variable, categories=labels, label_type=types.pop() if len(types) == 1 else common
    )


def _known(table: Table, variable: Variable, name: str) -> Floats:
    values = table.read_column(variable, name)[0]
    return values[~np.isnan(values)]


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _sample(column: pl.Series) -> list[str]:
    """Cells that hold something, from all over the column."""
    cells = column.drop_nulls().str.strip_chars()
    cells = cells.filter(~cells.str.to_lowercase().is_in(list(MISSING_NUMBER_MARKS)))
    return [cell[:100] for cell in cells.gather_every(len(cells) // _SAMPLE_CELLS + 1)]


def _unit(table: Table, name: str, cells: list[str]) -> str | None:
    units = units_of(cells)
    if len(units) > 1:
        column, places = table.column(name).str.strip_chars(), []
        for unit in units[:2]:
            cell = next(x for x in cells if unit_key(unit_in(x) or "") == unit_key(unit))
            row = int(column.str.starts_with(cell).arg_true()[0])
            places.append(f"{cell!r} ({table.place(row)})")
        raise InputError(
            f"{name} mixes units, as in {' and '.join(places)}, and units are not converted. "
            f"Write it in one unit, or give --ignore {name!r}, or --category if it holds labels."
        )
    return units[0] if units else None
