"""Numbers as different countries write them: 1,234.5 and 1.234,5 and 1 234,5."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import polars as pl

DecimalMark: TypeAlias = Literal[".", ","]

_SIGN = "^[+\u2212-]?"
_SPACERS = " '\u00a0\u202f\u2019"
# One mark followed by three digits, which either convention can write.
_UNCLEAR = _SIGN + r"[1-9]\d{0,2}[.,]\d{3}$"


def _grouped(mark: DecimalMark) -> str:
    return rf"[1-9]\d{{0,2}}(?:[{_separators(mark)}]\d{{3}})+"


def _separators(mark: DecimalMark) -> str:
    return _SPACERS + ("," if mark == "." else ".")


def _numeral(mark: DecimalMark) -> str:
    return rf"{_SIGN}(?:{_grouped(mark)}|\d*)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"


def unclear_numerals(column: pl.Series) -> pl.Series:
    return column.str.contains(_UNCLEAR).fill_null(False)


def decimal_mark(columns: Iterable[pl.Series]) -> DecimalMark | None:
    """The mark that more cells can only be read with, or None if they do not tell."""
    lead = 0
    for column in columns:
        marked = column.filter(column.str.contains(r"\d[.,]|[.,]\d"))
        with_point, with_comma = (marked.str.contains(_numeral(mark)) for mark in (".", ","))
        lead += int(with_point.sum()) - int(with_comma.sum())
    return None if lead == 0 else "." if lead > 0 else ","


def plain_numerals(column: pl.Series, mark: DecimalMark) -> pl.Series:
    """Respell the numerals with a decimal point and no grouping; other cells become null."""
    cell = pl.col("cell")
    plain = cell.str.replace_all(f"[{_separators(mark)}]", "").str.replace_many(
        [",", "\u2212"], [".", "-"]
    )
    numerals = pl.when(cell.str.contains(_numeral(mark))).then(plain)
    return column.to_frame("cell").select(numerals).to_series()
