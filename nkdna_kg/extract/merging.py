"""Three-way merges of named statements."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from nkdna_kg.model.descriptions import Description, Profile, Topic
from nkdna_kg.model.errors import ConflictError
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.model.rules import Rule

Item = TypeVar("Item", bound=Statement)
# Is asked about what both sides have changed: its name, its current text, and its edited text.
Settle = Callable[[str, str | None, str | None], bool]
ORDER = "order"
_WAYS_OUT = "export the rules again, or import with --replace to let the file win"


def key_of(statement: Statement) -> str:
    return statement.id if isinstance(statement, Rule) else statement.name


def clash(key: str, theirs: str | None) -> str:
    now = f"has `{theirs}`" if theirs else "lacks it"
    return f"{key} was changed both in the file and in the domain, which now {now}"


def conflict(clashes: Sequence[str]) -> ConflictError:
    return ConflictError("; ".join([*clashes, _WAYS_OUT]))


def merged(
    current: Sequence[Item], base: Sequence[Item], edited: Sequence[Item], *, overwrite: bool
) -> tuple[Item, ...]:
    """`current` with what `edited` changed in `base`, by name.

    Where both changed one thing differently, `edited` wins with `overwrite`, and otherwise this
    raises ConflictError.
    """
    conflicts = []

    def edited_wins(key: str, theirs: str | None, _: str | None) -> bool:
        reordered = f"the order was changed in the domain too, to {theirs}"
        conflicts.append(reordered if key is ORDER else clash(key, theirs))
        return True

    result = three_way(current, base, edited, edited_wins)
    if conflicts and not overwrite:
        raise conflict(conflicts)
    return result


def three_way(
    current: Sequence[Item], base: Sequence[Item], edited: Sequence[Item], edited_wins: Settle
) -> tuple[Item, ...]:
    now, before, after = ({key_of(item): item for item in side} for side in (current, base, edited))
    chosen: dict[str, Item | None] = {}
    for key in {**after, **now}:
        was, mine, theirs = (
            statement_text(side[key]) if key in side else None for side in (before, after, now)
        )
        changes = mine not in (was, theirs) and (theirs == was or edited_wins(key, theirs, mine))
        chosen[key] = after.get(key) if changes else now.get(key)
    orders = [list(side) for side in (now, before, after)]
    # An order that the file gives to lines which the base lacks is the file's to change.
    file_leads = not _differ_in_order(orders[0], orders[1])
    if not file_leads and _differ_in_order(orders[2], orders[1]):
        agreed = not _differ_in_order(*orders[::2])
        file_leads = agreed or edited_wins(ORDER, ", ".join(now), ", ".join(after))
    order = _interleaved(orders[2], orders[0]) if file_leads else _interleaved(*orders[::2])
    return tuple(item for key in order if (item := chosen[key]))


def updated(items: Sequence[Item], changes: Sequence[Item]) -> tuple[Item, ...]:
    """`changes` replace the items of their names, and keep their own order. New ones go last."""
    present, named = set(map(key_of, items)), set(map(key_of, changes))
    runs: list[list[Item]] = [[]]
    for change in changes:
        runs[-1].append(change)
        if key_of(change) in present:
            runs.append([])
    waiting = iter(runs)
    places = [next(waiting) if key_of(item) in named else [item] for item in items]
    return tuple(item for place in (*places, *waiting) for item in place)


def _differ_in_order(one: list[str], other: list[str]) -> bool:
    common = set(one) & set(other)
    return [key for key in one if key in common] != [key for key in other if key in common]


def _interleaved(leading: list[str], following: list[str]) -> list[str]:
    """`leading`, with each key that only `following` has after the one that it follows there."""
    extra: dict[str | None, list[str]] = {key: [] for key in (None, *leading)}
    anchor = None
    for key in following:
        if key in extra:
            anchor = key
        else:
            extra[anchor].append(key)
    return [*extra[None], *(each for key in leading for each in (key, *extra[key]))]


def of_type(statements: Iterable[Statement], kind: type[Item]) -> list[Item]:
    return [statement for statement in statements if isinstance(statement, kind)]


def descriptions_in(statements: Iterable[Statement]) -> list[Description]:
    return [each for each in statements if isinstance(each, Profile | Topic)]


def texts_of(statements: Iterable[Statement]) -> list[str]:
    return list(map(statement_text, statements))
