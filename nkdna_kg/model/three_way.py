"""Three-way merges of plain values: sets, named items and records."""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any, TypeVar

from nkdna_kg.model.conflicts import Referee

Item = TypeVar("Item")
_LONGEST_TEXT = 300


def merged_set(base: Any, ours: frozenset[Item], theirs: frozenset[Item]) -> frozenset[Item]:
    return (ours & theirs) | (ours | theirs).difference(base or ())


def merged_value(name: str, base: Any, ours: Any, theirs: Any, referee: Referee) -> Any:
    """None stands for what a side lacks. A learned model is never taken apart."""
    if ours == theirs or base == theirs:
        return ours
    if base == ours:
        return theirs
    if isinstance(ours, frozenset) and isinstance(theirs, frozenset):
        return merged_set(base, ours, theirs)
    if all(isinstance(x, tuple) and all(hasattr(i, "name") for i in x) for x in (ours, theirs)):
        was, mine, other = ({i.name: i for i in side or ()} for side in (base, ours, theirs))
        items = (
            chosen(key, was.get(key), mine.get(key), other.get(key), referee)
            for key in other | mine
        )
        return tuple(filter(None, items))
    if type(ours) is type(theirs) and is_dataclass(ours) and not hasattr(ours, "derivation"):
        return merged_record(name, base, ours, theirs, referee)
    return chosen(name, base, ours, theirs, referee)


def merged_record(name: str, base: Any, ours: Item, theirs: Item, referee: Referee) -> Item:
    """Field by field. Where there is no base, a field's default stands in for it."""
    record: Any = ours
    values = {}
    for field in fields(record):
        was = getattr(base, field.name, None if field.default is MISSING else field.default)
        mine, other = getattr(ours, field.name), getattr(theirs, field.name)
        values[field.name] = merged_value(f"{name}.{field.name}", was, mine, other, referee)
    merged: Item = replace(record, **values)
    return merged


def chosen(
    name: str,
    base: Any,
    ours: Item,
    theirs: Item,
    referee: Referee,
    text: Callable[[Any], str] = str,
) -> Item:
    """As a whole: the side that has changed it."""
    if ours == theirs or base in (ours, theirs):
        return ours if base == theirs else theirs
    texts = (None if side is None else text(side)[:_LONGEST_TEXT] for side in (ours, theirs))
    return theirs if referee.theirs_wins(name, *texts) else ours
