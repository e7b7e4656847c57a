"""Cutting a line of text into symbols, and finding them in an alphabet."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Literal, TypeAlias, get_args

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, unknown_name

Split: TypeAlias = Literal["words", "characters", "fields"]
SPLITS: tuple[Split, ...] = get_args(Split)

_JOINERS = {"words": " ", "characters": "", "fields": ", "}
_FULL_STOPS = ".!?\u2026\u3002"
_QUOTES = "\"'\u201c\u201d\u201e\u00ab\u00bb"
_AROUND_WORDS = _FULL_STOPS + _QUOTES + ":()"
_WORD = re.compile(r"(?:[^\s,;]|(?<=\d),(?=\d))+")
# Word processors curl apostrophes, and pasted text brings invisible marks.
_PLAIN = str.maketrans("\u2018\u2019", "''", "\ufeff\u200b\u200e\u200f\u2060\u00ad")


def symbols_in(line: str, split: Split) -> list[str]:
    line = unicodedata.normalize("NFC", line).translate(_PLAIN).strip()
    if split == "characters":
        return list(" ".join(line.split()))
    if split == "fields":
        return [" ".join(field.split()) for field in rows_in([line])[0] if field.strip()]
    return list(filter(None, map(_bare, _WORD.findall(line))))


def joined(symbols: Iterable[str], split: Split) -> str:
    return _JOINERS[split].join(symbols)


def symbol_key(split: Split) -> Callable[[str], str]:
    """What two spellings of one symbol share: case matters only to characters."""
    return str if split == "characters" else str.casefold


def check_length(symbols: list[str]) -> None:
    if len(symbols) > limits.SEQUENCE_LENGTH:
        raise InputError(
            f"it has {len(symbols):,} symbols, and the limit is {limits.SEQUENCE_LENGTH:,}"
        )
    if max(map(len, symbols), default=0) > limits.SYMBOL_CHARACTERS:
        raise InputError(f"a symbol has more than {limits.SYMBOL_CHARACTERS:,} characters")


class Alphabet:
    """Numbers symbols from 0. Each keeps its first spelling."""

    def __init__(self, split: Split, symbols: Iterable[str] = ()) -> None:
        self._key = symbol_key(split)
        self.symbols = list(symbols)
        self._codes = {self._key(symbol): code for code, symbol in enumerate(self.symbols)}

    def add(self, symbol: str) -> int:
        code = self._codes.setdefault(self._key(symbol), len(self.symbols))
        if code == len(self.symbols):
            self.symbols.append(symbol)
        return code

    def codes(self, cue: list[str]) -> list[int]:
        for position, symbol in enumerate(cue, 1):
            if self._key(symbol) not in self._codes:
                place = f"at position {position} of the cue"
                raise unknown_name("symbol", symbol, self.symbols, place)
        return [self._codes[self._key(symbol)] for symbol in cue]


def _bare(word: str) -> str:
    # The point of .5 or .NET ends no sentence.
    return word.rstrip(_AROUND_WORDS).lstrip(_QUOTES + "(\u00bf\u00a1\u2026")


def rows_in(lines: list[str]) -> list[list[str]]:
    """The cells of CSV text, whose first line with any shows the separator."""
    unquoted = re.sub(r'"[^"]*"', "", next(filter(str.strip, lines), ""))
    separator = next((mark for mark in "\t;" if mark in unquoted), ",")
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"its fields cannot be read: {error}") from None
