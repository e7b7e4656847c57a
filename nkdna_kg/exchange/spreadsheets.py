"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import date

from nkdna_kg.model.names import is_number
from nkdna_kg.model.variables import label_text

# What follows a protective apostrophe. Reading a CSV takes that apostrophe off again.
FORMULA_START = r"'*[=@+\-\t\r]"


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(value, float | date):
        return label_text(value)
    if isinstance(value, str) and re.match(FORMULA_START, value):
        return value if is_number(value) or not value.strip("+-") else "'" + value
    return value
