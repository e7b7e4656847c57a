"""Sets of values that a variable may take, and boxes of cases made of them."""

import itertools
import math
import sys
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from nkdna_kg.model.experience import Floats
from nkdna_kg.model.variables import CategoryVariable, Variable

LARGEST = sys.float_info.max
# Above this a float cannot count in ones.
_COUNTABLE = 2.0**53


class Span(NamedTuple):
    """The numbers from `low` to `high`, or a category's `codes`; and perhaps the missing value."""

    low: float = math.inf
    high: float = -math.inf
    missing: bool = False
    whole: bool = False
    codes: frozenset[int] | None = None

    @property
    def has_values(self) -> bool:
        return self.low <= self.high if self.codes is None else bool(self.codes)

    @property
    def is_empty(self) -> bool:
        return not (self.missing or self.has_values)

    @property
    def size(self) -> float:
        if self.codes is not None:
            return len(self.codes) + self.missing
        if self.low >= self.high:
            return (self.low == self.high) + self.missing
        countable = self.whole and max(-self.low, self.high) < _COUNTABLE
        return self.high - self.low + 1 + self.missing if countable else math.inf

    def between(self, low: float, high: float) -> "Span":
        low, high = max(self.low, low), min(self.high, high)
        if self.whole and low <= high:
            low, high = float(math.ceil(low)), float(math.floor(high))
        return Span(low, high, False, self.whole)

    def lies_in(self, values: "Span") -> bool | None:
        """Whether all of this span is among `values`, or none of it; None if a part is."""
        if self.codes is not None and values.codes is not None:
            if self.codes.isdisjoint(values.codes):
                return False
            inside = self.codes <= values.codes
        elif self.low > self.high or self.high < values.low or self.low > values.high:
            return False
        else:
            inside = values.low <= self.low and self.high <= values.high
        return True if inside and not self.missing else None

    def cut(self, values: "Span") -> list["Span"]:
        """Pieces that each lie wholly among `values` or wholly outside, the missing value last."""
        if self.codes is not None and values.codes is not None:
            pieces = [Span(codes=self.codes & values.codes), Span(codes=self.codes - values.codes)]
            gap = Span(missing=self.missing, codes=frozenset())
        else:
            pieces = [
                self.between(values.low, values.high),
                self.between(-LARGEST, math.nextafter(values.low, -math.inf)),
                self.between(math.nextafter(values.high, math.inf), LARGEST),
            ]
            gap = Span(missing=self.missing)
        return [piece for piece in (*pieces, gap) if not piece.is_empty]

    def halves(self) -> list["Span"]:
        """At least two pieces, if the size is above 1."""
        if self.codes is not None:
            kept = len(self.codes) if self.missing else len(self.codes) // 2
            return self.cut(Span(codes=frozenset(sorted(self.codes)[:kept])))
        if self.missing:
            return self.cut(ANY_NUMBER)
        middle = self.low / 2 + self.high / 2
        if max(-self.low, self.high) > 1e15:
            # By orders of magnitude, or an open end would take a thousand halvings.
            middle = math.sinh(math.asinh(self.low) / 2 + math.asinh(self.high) / 2)
        return self.cut(Span(-LARGEST, middle if self.low <= middle < self.high else self.low))

    def values(self) -> list[float]:
        """Every member of a finite span."""
        if self.codes is not None:
            known = [float(code) for code in sorted(self.codes)]
        else:
            known = [self.low + step for step in range(int(self.size) - self.missing)]
        return known + [math.nan] * self.missing

    def plainest(self, near: float) -> float:
        """A member that is short to write and not far from `near`."""
        if not self.has_values:
            return math.nan
        if self.codes is not None:
            return float(min(self.codes))
        target = min(max(near, self.low), self.high)
        for digits in range(16):
            rounded, step = round(target, digits), 10.0**-digits
            for value in (rounded, round(rounded + step, digits), round(rounded - step, digits)):
                if self.low <= value <= self.high:
                    return value
        return target

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Members at random, with a good share at the ends, where networks go astray."""
        if not self.has_values or self.codes is not None:
            return random.choice(self.values(), count)
        shares = np.clip(random.uniform(-0.1, 1.1, count), 0, 1)
        with np.errstate(over="ignore"):
            values = np.clip(self.low * (1 - shares) + self.high * shares, self.low, self.high)
        if self.whole:
            values = values.round()
        return np.where(random.random(count) < 0.1 * self.missing, np.nan, values)


ANY_NUMBER = Span(-LARGEST, LARGEST)
# One span per input.
Box: TypeAlias = tuple[Span, ...]


def box_of(inputs: Sequence[Variable], gaps: Collection[str], *, in_range: bool = True) -> Box:
    """The cases in which only the variables named in `gaps` may be missing."""

    def span(variable: Variable) -> Span:
        missing = variable.name in gaps
        if isinstance(variable, CategoryVariable):
            return Span(missing=missing, codes=frozenset(range(len(variable.categories))))
        if not in_range:
            return Span(-LARGEST, LARGEST, missing)
        numbers = Span(-LARGEST, LARGEST, whole=variable.whole).between(variable.low, variable.high)
        return numbers._replace(missing=missing)

    return tuple(map(span, inputs))


def pieces_of(box: Box, place: int, spans: Sequence[Span]) -> list[Box]:
    return [(*box[:place], span, *box[place + 1 :]) for span in spans]


def size_of(box: Box) -> float:
    return math.prod(float(span.size) for span in box)


def all_cases(box: Box) -> Floats:
    return np.array(list(itertools.product(*(span.values() for span in box))))


def random_cases(box: Box, count: int, random: np.random.Generator) -> Floats:
    return np.column_stack([span.sample(count, random) for span in box])


def within(box: Box, cases: Floats) -> Floats:
    """Those of `cases` that lie in the box."""
    inside = np.ones(len(cases), bool)
    for span, column in zip(box, cases.T, strict=True):
        if span.codes is None:
            fits = (column >= span.low) & (column <= span.high)
            fits &= (column == column.round()) | (not span.whole)
        else:
            fits = np.isin(column, list(span.codes))
        inside &= fits | (np.isnan(column) & span.missing)
    return cases[inside]
