"""Rows that are read when they are used, so that a domain need not fit in memory."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, Self

from nkdna_kg.model.experience import Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, NumberVariable, Variable


class _Field:
    """It has no `__set__`, so a copy that `replace` has given arrays of its own keeps them."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, rows: "Deferred", owner: type) -> Any:
        return getattr(rows.load(), self._name)


class Deferred(Experience):
    """Each use of an array calls `load`, which should keep the latest rows for a while.

    `checked_for` is a domain whose checks the rows have passed, if that is certain.
    """

    inputs: Any = _Field()
    outcomes: Any = _Field()
    splits: Any = _Field()
    feedback: Any = _Field()
    effects: Any = _Field()
    elements: Any = _Field()

    load: Callable[[], Experience]
    checked_for: Knowledge | None = None
    _narrow: Callable[[Sequence[int]], Experience] | None = None
    _size: int | None = None

    @classmethod
    def of_size(
        cls,
        size: int,
        load: Callable[[], Experience],
        narrow: Callable[[Sequence[int]], Experience] | None = None,
        checked_for: Knowledge | None = None,
    ) -> Self:
        rows = object.__new__(cls)
        vars(rows).update(_size=size, load=load, _narrow=narrow, checked_for=checked_for)
        return rows

    def __len__(self) -> int:
        return super().__len__() if self._size is None else self._size

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the rows themselves."""
        return Experience, tuple(getattr(self, field.name) for field in fields(self))

    def narrowed(self, places: Sequence[int]) -> Experience:
        return self._narrow(places) if self._narrow else super().narrowed(places)

    def surely_fits(self, knowledge: Knowledge) -> bool:
        """Whether the domain takes all that the one which they were checked for does."""
        if (old := self.checked_for) is None or old.sequential != knowledge.sequential:
            return False
        before, now = (*old.inputs, old.outcome), (*knowledge.inputs, knowledge.outcome)
        return before == now or (len(before) == len(now) and all(map(_widens, before, now)))


def _widens(old: Variable, new: Variable) -> bool:
    if isinstance(old, CategoryVariable) and isinstance(new, CategoryVariable):
        kept = new.categories[: len(old.categories)]
        return replace(new, categories=kept, label_type=old.label_type) == old
    if isinstance(old, NumberVariable) and isinstance(new, NumberVariable):
        within = new.low <= old.low and old.high <= new.high
        return within and replace(new, low=old.low, high=old.high, whole=old.whole) == old
    return False
