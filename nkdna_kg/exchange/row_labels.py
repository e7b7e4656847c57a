"""Whether the label of a row could be one of its column's values."""

from enum import Enum, auto

import polars as pl

_SAMPLE_ROWS = 2000
# Values are categories where each recurs so often, on average, among so many.
_REPEATS, _FEWEST_ROWS = 4, 12


class Fit(Enum):
    FAMILIAR = auto()
    # As a name among names, which could be anything.
    OPEN = auto()
    NEW_CATEGORY = auto()
    # As words among numbers, dates or codes, and a sentence or `Page 2` among words.
    FOREIGN = auto()


def fits_of(labels: pl.Series, values: pl.Series) -> list[Fit]:
    labels, values = labels.str.strip_chars(), values.drop_nulls().str.strip_chars()
    sample = values.head(_SAMPLE_ROWS)
    coded = sample.str.contains("[0-9]")
    alike = _shapes(labels).is_in(_shapes(sample).unique().implode())
    familiar = labels.is_in(values.implode()) | (alike & labels.str.contains("[0-9]"))
    most_words = max(_words(sample), default=0)
    wordy = labels.str.contains(r"^[^0-9]*$|\s") & labels.str.contains(r"^[^\p{L}0-9]*\p{L}")
    foreign = (wordy & coded.all()) | labels.str.ends_with(":") | (_words(labels) > 2 * most_words)
    if not coded.any():
        foreign |= wordy & labels.str.contains(r"\s[0-9]")
    recur = len(sample) >= max(_REPEATS * sample.n_unique(), _FEWEST_ROWS)
    otherwise = Fit.NEW_CATEGORY if recur else Fit.OPEN
    return [
        Fit.FAMILIAR if known else Fit.FOREIGN if strange else otherwise
        for known, strange in zip(familiar, foreign, strict=True)
    ]


def _shapes(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all(r"\p{L}+", "a").str.replace_all("[0-9]+", "9")


def _words(cells: pl.Series) -> pl.Series:
    return cells.str.count_matches(r"\S+")
