"""Sequences from a text file with one to a line, or from Python's lists."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nkdna_kg.exchange.files import read_text, reading
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.symbols import Split, check_length, symbols_in


def read_sequences(source: Any, split: Split) -> list[list[str]]:
    """`source` is a path, or has an item for each sequence: its text, or its symbols."""
    if isinstance(source, str | os.PathLike):
        return _sequences(_lines(Path(source)), split, str(source), "line")
    if isinstance(source, Iterable) and not hasattr(source, "columns"):
        return _sequences(source, split, "the list", "item")
    raise InputError(f"give a text file or a list of sequences, not a {type(source).__name__}")


def _lines(path: Path) -> list[str]:
    with reading(path):
        if path.stat().st_size > limits.SEQUENCE_FILE_BYTES:
            raise InputError(f"{path} has more than {limits.SEQUENCE_FILE_BYTES:,} bytes")
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it again with that encoding")
    return text.removesuffix("\x1a").splitlines()


def _sequences(items: Iterable[Any], split: Split, source: str, unit: str) -> list[list[str]]:
    sequences, total = [], 0
    for number, item in enumerate(items, 1):
        with located(f"{source}, {unit} {number}"):
            if isinstance(item, Mapping) or not isinstance(item, Iterable):
                raise InputError(f"expected text or a list of symbols, not {item!r:.40}")
            symbols = symbols_in(item, split) if isinstance(item, str) else _given(item, split)
            check_length(symbols)
            if (total := total + len(symbols)) > limits.SEQUENCE_SYMBOLS:
                raise InputError(f"a memory holds at most {limits.SEQUENCE_SYMBOLS:,} symbols")
        sequences += [symbols] if symbols else []
    if not sequences:
        raise InputError(f"{source} has no sequence")
    return sequences


def _given(symbols: Iterable[Any], split: Split) -> list[str]:
    texts = list(map(str, symbols))
    for text in texts:
        # Else no typed cue could name it.
        if len(symbols_in(text, split)) != 1 and (text, split) != (" ", "characters"):
            raise InputError(f"{text[:40]!r} is not one symbol, when lines are split into {split}")
    return [text if text == " " else symbols_in(text, split)[0] for text in texts]
