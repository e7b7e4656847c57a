"""`@-3 'TAA'`: letters at successive positions, as theories about sequences write them."""

import re

from nkdna_kg.model.conditions import Comparison, membership
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable

# IUPAC's codes for a choice of nucleotides.
_CHOICES = {
    "R": "AG", "Y": "CT", "M": "AC", "K": "GT", "S": "CG", "W": "AT",
    "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT", "X": "ACGT",
}  # fmt: skip
_NUCLEOTIDES = {*"ACGTU", *_CHOICES}
_POSITION = re.compile(r"(\D*?)([-+]?\d{1,9})")


def sequence_tests(knowledge: Knowledge, start: str, letters: str) -> list[Comparison]:
    """A position is a column whose name ends with its number, such as p-3 or site12."""
    columns = _columns_from(knowledge, start)
    if len(letters) > len(columns):
        raise InputError(f"{letters!r} runs past the last position, {columns[-1].name}")
    tests = []
    for variable, letter in zip(columns, letters, strict=False):
        labels = {label.upper(): label for label in variable.categories}
        if letter.upper() in _CHOICES and _NUCLEOTIDES.issuperset(labels):
            bases = _CHOICES[letter.upper()].replace("T", "TU")
            if found := [labels[base] for base in bases if base in labels]:
                tests.append(membership(variable.name, found))
                continue
        tests.append(membership(variable.name, [variable.categories[variable.code_of(letter)]]))
    return tests


def _columns_from(knowledge: Knowledge, start: str) -> list[CategoryVariable]:
    """Up to the first gap in the numbers. Numbering may leave out 0."""
    if not (asked := _POSITION.fullmatch(start)):
        raise InputError(f"expected a position such as -3 or p-3, but found {start!r}")
    runs: dict[str, dict[int, CategoryVariable]] = {}
    for variable in knowledge.inputs:
        found = _POSITION.fullmatch(variable.name)
        if found and isinstance(variable, CategoryVariable) and asked[1] in ("", found[1]):
            runs.setdefault(found[1], {})[int(found[2])] = variable
    number = int(asked[2])
    having = [run for run in runs.values() if number in run]
    if not having:
        raise InputError(f"no column of categories has position {start} at the end of its name")
    if len(having) > 1:
        first, second = (run[number].name for run in having[:2])
        raise InputError(f"position {start} could be {first} or {second}; write @{first}")
    columns, run = [], having[0]
    while number in run:
        columns.append(run[number])
        number += 1 + (number == -1 and 0 not in run)
    return columns
