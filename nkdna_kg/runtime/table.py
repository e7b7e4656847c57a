"""A user's table, and its columns as the numbers that the runtime works on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nkdna_kg.model.errors import InputError, listed, unknown_name
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.names import find_name
from nkdna_kg.model.variables import CategoryVariable, NumberVariable, Variable
from nkdna_kg.runtime.cases import read_value
from nkdna_kg.runtime.numerals import DecimalMark, decimal_mark, plain_numerals, unclear_numerals


@dataclass(eq=False)
class Table:
    """`source` names the table in messages, and `lines` gives each row's line in its file."""

    frame: pl.DataFrame
    source: str = "the table"
    lines: Indices | None = None
    decimal: DecimalMark | None = None
    comma_separated: bool = True

    def __len__(self) -> int:
        return self.frame.height

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"{self.source}, row {row + 1}"
        return f"{self.source}, line {self.lines[row]}"

    def find(self, name: str) -> str | None:
        return find_name(name, self.frame.columns)

    def name_of(self, name: str) -> str:
        """A column's name as the table spells it."""
        found = self.find(name)
        if found is None:
            raise unknown_name("column", name, self.frame.columns, f"in {self.source}")
        return found

    def require(self, names: Iterable[str]) -> None:
        wanted = list(names)
        if absent := [name for name in wanted if self.find(name) is None]:
            used = {self.find(name) for name in wanted}
            spare = [column for column in self.frame.columns if column not in used]
            hint = f"; its other columns are {listed(spare)}" if spare else ""
            plural = "s" if len(absent) > 1 else ""
            raise InputError(f"{self.source} lacks the column{plural} {listed(absent)}{hint}")

    def column(self, name: str) -> pl.Series:
        column = self.frame[self.name_of(name)]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise InputError(f"{self.source}: column {name!r} holds {column.dtype}, not values")
        if column.dtype == pl.Float32:
            # By way of its shortest text, so that a float32 0.1 is not above 0.1.
            return column.cast(pl.String).cast(pl.Float64)
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column
        return column.cast(pl.String)

    def read(
        self, variables: Sequence[Variable], prefix: str = ""
    ) -> tuple[Floats, dict[int, str]]:
        """A matrix (rows, variables), and the first fault of each row that has one."""
        self.require(prefix + variable.name for variable in variables)
        matrix = np.empty((len(self), len(variables)), order="F")
        faults: dict[int, str] = {}
        for place, variable in enumerate(variables):
            matrix[:, place], column_faults = self.read_column(variable, prefix + variable.name)
            faults = column_faults | faults
        return matrix, faults

    def read_strictly(self, variables: Sequence[Variable], prefix: str = "") -> Floats:
        matrix, faults = self.read(variables, prefix)
        if faults:
            row = min(faults)
            others = f" ({len(faults) - 1} more rows have faults)" if len(faults) > 1 else ""
            raise InputError(f"{self.place(row)}: {faults[row]}{others}")
        return matrix

    def read_column(self, variable: Variable, name: str) -> tuple[Floats, dict[int, str]]:
        """Clean cells are converted together; each distinct other one is read as in a case."""
        column = self.column(name)
        if isinstance(variable, CategoryVariable):
            clean = _clean_codes(column, variable)
        else:
            clean = self._clean_numbers(column, variable)
        values = clean.to_numpy()
        unread = ~np.isfinite(values)
        if unread.any():
            unread &= column.is_not_null().to_numpy()
        if not unread.any():
            return values, {}
        values, rows = values.copy(), np.flatnonzero(unread)
        cells = column.gather(rows)
        groups = pl.DataFrame({"cell": cells, "row": rows}).group_by("cell").agg("row")
        faults = {}
        for cell, same in groups.iter_rows():
            try:
                values[same] = read_value(variable, cell)
            except InputError as error:
                values[same] = np.nan
                faults.update(dict.fromkeys(same, str(error)))
        return values, faults

    def _clean_numbers(self, column: pl.Series, variable: NumberVariable) -> pl.Series:
        if column.dtype != pl.String:
            return column.cast(pl.Float64)
        numbers = column.cast(pl.Float64, strict=False)
        if self.comma_separated and not self.decimal and not numbers.has_nulls():
            return numbers
        if variable.unit:
            column = column.str.replace(variable.unit, "", literal=True)
        column = column.str.strip_chars()
        mark = self.decimal or decimal_mark([column])
        if mark is None and (unclear := unclear_numerals(column)).any():
            row = int(unclear.arg_max() or 0)
            mark = self._mark_of_other_columns or ("." if self.comma_separated else None)
            if mark is None and "," in column[row]:
                raise InputError(
                    f"{self.place(row)}: the comma in {variable.name} = {column[row]} could mark "
                    "decimals or thousands; say which with --decimal ',' or --decimal '.'"
                )
        return plain_numerals(column, mark or ".").cast(pl.Float64, strict=False)

    @cached_property
    def _mark_of_other_columns(self) -> DecimalMark | None:
        return decimal_mark([column for column in self.frame if column.dtype == pl.String])


def _clean_codes(column: pl.Series, variable: CategoryVariable) -> pl.Series:
    codes = column.cast(pl.String).cast(pl.Enum(variable.categories), strict=False)
    return codes.to_physical().cast(pl.Float64)
