"""The categories of a column."""

import re
import unicodedata
from collections import Counter

import polars as pl

from nkdna_kg.model.errors import listed
from nkdna_kg.model.names import fold, is_number
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import MISSING_MARKS, LabelType, label_key, label_text

# Each can mean "missing" and can be a real category, so it stays, and the user is told.
_DOUBTFUL = frozenset({"-", "--", "\u2013", "\u2014", ".", "None", "NONE", "(blank)", "missing"})
# Among such codes these marks of a missing value are codes too: Namibia, say, and sodium.
_CODES = {"NA": "[A-Z]{2}", "Na": "[A-Z][a-z]?"}
_PAIRS = ({"m", "f"}, {"y", "n"}, {"t", "f"})


def label_counts(name: str, column: pl.Series, *, as_written: bool = False) -> Counter[str]:
    """How often each spelling occurs, without those of a missing value."""
    counts: Counter[str] = Counter()
    for cell, count in column.alias("cell").drop_nulls().value_counts().iter_rows():
        counts[unicodedata.normalize("NFC", label_text(cell).strip())] += count
    labels = {label for label in counts if fold(label) not in MISSING_MARKS}
    for mark in filter(counts.get, _CODES):
        sure = len(labels) > 2 and all(re.fullmatch(_CODES[mark], label) for label in labels)
        # Among other capitals, such as EMEA or HIGH, it can be either, and the user decides.
        may_be = mark.isupper() and "".join(labels).isupper()
        if sure or (may_be and as_written):
            labels.add(mark)
        elif may_be:
            note(f"In {name}, {mark!r} counts as missing; --category makes it a category.")
    return Counter({label: counts[label] for label in labels})


def chosen_labels(name: str, counts: Counter[str], *, as_written: bool) -> tuple[str, ...]:
    """The categories in order, each in its commonest spelling. Notes what the user should check."""
    spellings: dict[str, list[str]] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spellings.setdefault(label_key(label), []).append(label)
    labels = set(counts)
    variants = [label for same in spellings.values() for label in same[1:]]
    # In short codes, such as the genotypes Aa and aa, letter case is the meaning.
    coded = all(len(label) <= 2 for label in labels) and set(spellings) not in _PAIRS
    if variants and (as_written or coded):
        note(f"In {name}, {listed(variants)} stay apart from labels that differ only in spelling.")
    elif variants:
        labels.difference_update(variants)
        note(
            f"In {name}, each of {listed(variants)} is read as its commonest spelling; "
            "--category keeps them apart."
        )
    if slips := sorted(x for x in labels if x[-1] in ".,;!" and label_key(x[:-1]) in spellings):
        note(f"In {name}, {listed(slips)} stay apart from the same without the last mark.")
    doubtful = sorted(x for x in labels if x in _DOUBTFUL or fold(x) in MISSING_MARKS)
    if doubtful and "+" not in labels:
        note(f"In {name}, {listed(doubtful)} counts as a category; --missing makes it missing.")
    numeric = all(map(is_number, labels))
    return tuple(sorted(labels, key=lambda label: (float(label) if numeric else 0, label)))


def label_type(column: pl.Series, labels: tuple[str, ...]) -> LabelType:
    if column.dtype == pl.Boolean:
        return "boolean"
    if not column.dtype.is_numeric() or not all(map(is_number, labels)):
        return "text"
    # By the labels, since pandas holds whole numbers with gaps as floats.
    return "integer" if all(x.removeprefix("-").isdecimal() for x in labels) else "number"
