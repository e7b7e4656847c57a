"""Numbers as different countries write them: 1,234.5 and 1.234,5 and 1 234,5.

The patterns serve both `re`, for one value, and polars, for a column.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nkdna_kg.model.names import is_number
from nkdna_kg.model.reading import DecimalMark

if TYPE_CHECKING:
    import polars as pl

MARKS: tuple[DecimalMark, ...] = (".", ",")
_SIGN = "[+\u2212-]?"
_SPACERS = " '\u00a0\u2009\u202f\u2019"
# One mark followed by three digits, which either convention can write.
UNCLEAR = rf"^{_SIGN}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}$"


def number_readings(text: str, unit: str | None = None) -> set[float]:
    """What a value typed alone can mean. A point in it is a decimal point where it can be."""
    if unit:
        text = re.sub(_unit_pattern(unit), r"\1", text).strip()
    if is_number(text):
        return {float(text)}
    plain = (
        re.sub(_separators(mark), "", text).replace(",", ".").replace("\u2212", "-")
        for mark in MARKS
        if re.match(_numeral(mark), text)
    )
    return {float(numeral) for numeral in plain if is_number(numeral)}


def without_unit(column: "pl.Series", unit: str | None) -> "pl.Series":
    column = column.str.strip_chars()
    return column.str.replace(_unit_pattern(unit), "${1}") if unit else column


def decimal_mark(columns: Iterable["pl.Series"]) -> DecimalMark | None:
    """The mark that more cells can only be read with, or None if they do not tell."""
    lead = 0
    for column in columns:
        marked = column.filter(column.str.contains("[.,][0-9]"))
        marked = marked.str.replace_all(r"^[\s\p{Sc}]+|[\s%\p{Sc}]+$", "")
        if len(marked):
            with_point, with_comma = (marked.str.contains(_numeral(mark)).sum() for mark in MARKS)
            lead += int(with_point) - int(with_comma)
    return None if lead == 0 else "." if lead > 0 else ","


def numbers_of(column: "pl.Series", mark: DecimalMark) -> "pl.Series":
    """The numerals as numbers; other cells become null."""
    plain = column.str.replace_all(_separators(mark), "")
    numbers = plain.str.replace_many([",", "\u2212"], [".", "-"]).cast(float, strict=False)
    return numbers.set(~column.str.contains(_numeral(mark)).fill_null(True), None)


def _separators(mark: DecimalMark) -> str:
    return f"[{_SPACERS}{',' if mark == '.' else '.'}]"


def _numeral(mark: DecimalMark) -> str:
    gap = _separators(mark)
    # In threes, or in India's twos before the last three.
    grouped = rf"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return rf"^{_SIGN}(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"


def _unit_pattern(unit: str) -> str:
    """The unit before or after the digits; the first group keeps a sign in front of it."""
    literal = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", unit)
    return rf"^({_SIGN})\s*{literal}\s*|\s*{literal}$"
