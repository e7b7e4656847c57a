"""JSON Lines, and a JSON array of objects."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nkdna_kg.exchange.files import read_text
from nkdna_kg.exchange.frames import table_of_object
from nkdna_kg.model.errors import InputError
from nkdna_kg.runtime.table import Table

_DECODER_SPACE = " \t\r\n"


def read_json_rows(path: Path) -> Table:
    text, decoder = read_text(path), json.JSONDecoder(object_pairs_hook=_object)
    rows: list[Any] = []
    lines: list[int] = []
    at, line = 0, 1
    while at < len(text):
        end = at + 1
        if text[at] not in _DECODER_SPACE:
            try:
                row, end = decoder.raw_decode(text, at)
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}, line {line}: {error}") from None
            rows.append(row)
            lines.append(line)
        at, line = end, line + text.count("\n", at, end)
    is_array = len(rows) == 1 and isinstance(rows[0], list)
    rows = rows[0] if is_array else rows
    if not rows:
        raise InputError(f"{path} is empty")
    for place, row in enumerate(rows):
        if not isinstance(row, dict):
            where = f"row {place + 1}" if is_array else f"line {lines[place]}"
            raise InputError(f'{path}, {where}: expected an object such as {{"age": 41}}')
    table = table_of_object(rows, str(path))
    return table if is_array else replace(table, lines=np.array(lines, np.intp))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"{max(keys, key=keys.count)!r} is given twice")
    return row
