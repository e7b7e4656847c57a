"""Finding the table in rows of text: its header, below any titles, and its body."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nkdna_kg.exchange.appendix import without_appendix
from nkdna_kg.exchange.group_names import with_groups_named
from nkdna_kg.exchange.headings import is_caption, without_headings, without_rulers
from nkdna_kg.exchange.margins import own_columns
from nkdna_kg.exchange.subtotals import without_subtotals
from nkdna_kg.exchange.totals import TOTAL, without_totals
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Indices
from nkdna_kg.model.names import fold_name, is_number
from nkdna_kg.model.notes import note
from nkdna_kg.runtime.table import Table

# A row's place in its file, and its cells.
Row = tuple[int, Sequence[str]]
# The places of the rows that are no part of the table, by the reason.
Skipped = dict[str, list[int]]

SAMPLE_ROWS = 200
_CHUNK_CELLS = 200_000
_PLACES_SHOWN = 5
_SUBTOTALS, _TOTALS = "the totals of other rows", "the totals of the rows above"
_NUMBER = re.compile("[0-9]+")


class Head(NamedTuple):
    """The header's cells, and the wording of the titles above it, which each page may repeat."""

    names: Sequence[str]
    titles: frozenset[str]


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_header(rows: Sequence[Row], expected: Collection[str]) -> tuple[int, int]:
    """Which of the first non-empty rows is the header, and how many expected names it has."""
    wanted = {fold_name(name) for name in expected if name}
    counts = [filled(cells) for _, cells in rows]
    usual = sorted(counts)[len(counts) // 2]
    named: list[int] = []
    for (_, cells), count in zip(rows, counts, strict=True):
        named.append(len(wanted.intersection(map(fold_name, set(cells)))))
        # Folding every cell of a wide table is slow, and a full row of names settles it.
        if named[-1] > max(0.9 * max(count, usual), 1):
            break
    if max(named) > 1:
        return named.index(max(named)), max(named)
    # A title is narrower than the table. The header may lack one name, such as an index's.
    wide = next(at for at, count in enumerate(counts) if count >= max(usual - 1, min(usual, 2)))
    # With one column beside an index, such a header is as narrow as a title, but numbers follow.
    if wide and usual == 2 and not rows[wide - 1][1][0].strip() and is_number(rows[wide][1][0]):
        wide -= 1
    for at in sorted(range(len(rows)), key=lambda at: -min(counts[at], counts[wide])):
        # Further down, the name could be a value, unless a gap or a wider row sets it apart.
        apart = at > wide and (rows[at][0] > rows[at - 1][0] + 1 or counts[at] > max(counts[:at]))
        alone = usual == counts[at] == 1
        if named[at] and (
            at <= wide or alone or (apart and at <= wide + 3 and counts[at] >= usual)
        ):
            return at, 1
    return wide, 0


def column_names(header: Iterable[str], source: str) -> list[str]:
    names = [" ".join(name.split()) or f"column {place}" for place, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source}: more than one column has the name {repeated[0]!r}")
    return names


def table_of_rows(source: str, word: str, rows: Iterator[Row], header_place: int) -> Table:
    """All cells as text. `word` is what the file calls a row, and the header is at that place."""
    skipped: Skipped = {}
    head = head_of(source, rows, header_place, skipped)
    columns, places = columns_of(body_of(source, word, rows, head, skipped), len(head.names))
    return table_of_columns(source, word, head.names, columns, places, skipped)


def head_of(source: str, rows: Iterator[Row], at: int, skipped: Skipped) -> Head:
    skipped |= {"above the header": [], "empty": []}
    header: Sequence[str] = ()
    above = []
    for place, header in rows:
        if place >= at:
            break
        skipped["above the header"] += [place] * bool(filled(header))
        above.append(header)
    if not filled(header):
        raise InputError(f"{source} is empty")
    column_names(header, source)
    narrow = (_wording(cells) for cells in above if 2 * filled(cells) <= filled(header))
    return Head(header, frozenset(text for text in narrow if " " in text.strip("0 ")))


def _wording(cells: Sequence[str]) -> str:
    """The same on every page."""
    return _NUMBER.sub("0", " ".join(" ".join(cells).split()))


def columns_of(body: Iterator[Row], width: int) -> tuple[list[pl.Series], Indices]:
    parts: list[list[pl.Series]] = [[pl.Series("", [], pl.String)] for _ in range(width)]
    places: list[int] = []
    while chunk := list(itertools.islice(body, max(_CHUNK_CELLS // width, 2000))):
        places += [place for place, _ in chunk]
        for part, cells in zip(parts, zip(*[row for _, row in chunk], strict=True), strict=True):
            part.append(pl.Series("", cells, pl.String))
    return [pl.concat(part, rechunk=True) for part in parts], np.array(places, np.intp)


def note_skipped(source: str, word: str, skipped: Skipped, last: int) -> None:
    """`last` is the place of the table's last row."""
    empty = [place for place in skipped.get("empty", ()) if place < last]
    for reason, where in (skipped | {"empty": empty}).items():
        if where:
            more = f" and {len(where) - _PLACES_SHOWN:,} more" * (len(where) > _PLACES_SHOWN)
            shown = ", ".join(map(str, where[:_PLACES_SHOWN])) + more
            note(f"In {source}, skipped {word}{'s' * (len(where) > 1)} {shown}: {reason}.")


def table_of_columns(
    source: str,
    word: str,
    header: Sequence[str],
    columns: Sequence[pl.Series],
    places: Indices,
    skipped: Skipped,
) -> Table:
    """What was `skipped` gets its note."""
    frame = own_columns(source, header, frame_of(source, header, columns))
    table = footless(ungrouped(Table(frame, source, places, word), skipped), skipped)
    assert table.lines is not None
    note_skipped(source, word, skipped, table.lines.max(initial=0))
    return with_groups_named(table, has_totals=_SUBTOTALS in skipped or _TOTALS in skipped)


def frame_of(source: str, header: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    """An empty cell is missing."""
    named = zip(column_names(header, source), columns, strict=True)
    return pl.DataFrame({name: _without_empty(column) for name, column in named})


def _without_empty(column: pl.Series) -> pl.Series:
    empty = column == ""
    return column.set(empty.fill_null(False), None) if empty.any() else column


def body_of(
    source: str,
    word: str,
    rows: Iterator[Row],
    head: Head,
    skipped: Skipped,
) -> Iterator[Row]:
    header, titles = head
    width, alone = len(header), filled(header) == 1
    # A row of data can equal a header such as 0,1,2 or x,y.
    distinctive = not alone and any(len(name) > 3 and not is_number(name) for name in header)
    after_gap = False
    # Rows with one cell, after a gap. They are footnotes if nothing else follows them.
    held: list[Row] = []
    for row in rows:
        place, cells = row
        # In a file of one column, "" is how a missing value is written.
        if not (cells and (cells[0].strip() or filled(cells) or (alone and cells == [""]))):
            skipped["empty"].append(place)
            after_gap = True
        elif cells == header and distinctive:
            skipped.setdefault("the header again", []).append(place)
        elif titles and (len(cells) < width or "" in cells) and _wording(cells) in titles:
            skipped.setdefault("a title again", []).append(place)
        elif after_gap and filled(header) > 2 and _is_remark(cells):
            held.append(row)
        else:
            if after_gap:
                yield from (_fitted(source, word, each, header) for each in held)
                after_gap, held = False, []
            yield row if len(cells) == width else _fitted(source, word, row, header)
    skipped["a note below the table"] = [place for place, _ in held]


def _is_remark(cells: Sequence[str]) -> bool:
    if filled(cells) == 2:
        return len(cells) == 2 and is_caption(cells[0])
    return filled(cells) == 1 and " " in "".join(cells).strip()


def _fitted(source: str, word: str, row: Row, header: Sequence[str]) -> Row:
    """A row with its stray separators at the end made good; any other misfit is an error."""
    (place, cells), width = row, len(header)
    if filled(cells[width:]) or filled(header[len(cells) :]):
        hint = "; does a cell with a separator in it lack its quotes?" * (len(cells) > width)
        if TOTAL.fullmatch(cells[0].strip()):
            hint = "; it looks like a row of totals, so remove it"
        elif len(cells) == 1:
            hint = "; if it is a heading or a remark, remove it"
        raise InputError(
            f"{source}, {word} {place}: {len(cells)} cells, but the header has {width}{hint}"
        )
    return place, [*cells, *[""] * width][:width]


def ungrouped(table: Table, skipped: Skipped) -> Table:
    """The table, or any chunk of it, without its headings and the totals above its foot."""
    table = _noted(table, without_rulers(table), skipped, "a drawn line")
    table = _noted(table, without_subtotals(table), skipped, _SUBTOTALS)
    return _noted(table, without_headings(table), skipped, "a heading or a remark")


def footless(
    table: Table, skipped: Skipped, earlier: Callable[[], Iterable[Table]] = tuple
) -> Table:
    """The table, or its last chunk, without the totals and other figures at its foot."""
    body = without_appendix(table, skipped.get(_SUBTOTALS, ()))
    body = _noted(table, body, skipped, "figures below the table")
    return _noted(body, without_totals(body, earlier), skipped, _TOTALS)


def _noted(table: Table, body: Table, skipped: Skipped, reason: str) -> Table:
    """`body`, once the table's other rows are among those skipped."""
    if len(body) < len(table):
        assert table.lines is not None and body.lines is not None
        skipped.setdefault(reason, []).extend(np.setdiff1d(table.lines, body.lines).tolist())
    return body
