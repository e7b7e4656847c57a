"""The variables of some sets of experience, and their values as a table."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast, get_args

import numpy as np
import polars as pl

from nkdna_kg.exchange.soeks_xml import Element
from nkdna_kg.model.errors import InputError, located, unknown_name
from nkdna_kg.model.experience import EFFECT_PREFIX
from nkdna_kg.model.names import fold, fold_name, is_number
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import (
    CategoryVariable,
    DateVariable,
    LabelType,
    NumberVariable,
    Variable,
    label_key,
)
from nkdna_kg.runtime.cases import read_value
from nkdna_kg.runtime.table import Table

_TYPES = {
    **dict.fromkeys(("numerical", "numeric", "number"), "number"),
    **dict.fromkeys(("categorical", "categories", "category"), "category"),
    "date": "date",
}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


@dataclass
class Declared:
    """One variable: its element in each set that has it, by the set's place."""

    name: str
    sets: int
    elements: dict[int, Element] = field(default_factory=dict)
    _values: dict[str, list[str | None]] = field(default_factory=dict, init=False)

    @property
    def attributes(self) -> dict[str, str]:
        return next(iter(self.elements.values())).attributes

    def values(self, tag: str) -> list[str | None]:
        if tag not in self._values:
            found = {place: element.text(tag) for place, element in self.elements.items()}
            self._values[tag] = [found.get(place) or None for place in range(self.sets)]
        return self._values[tag]

    @cached_property
    def changes(self) -> bool:
        pairs = zip(self.values("var_cvalue"), self.values("var_evalue"), strict=True)
        return any(
            new and new != old and label_key(new) != label_key(old or "") for old, new in pairs
        )

    def variable(self, labels: Sequence[str]) -> Variable:
        """As it is declared, with further `labels`, and without regard to its values."""
        with located(f"{next(iter(self.elements.values())).place}, variable {self.name}"):
            variable = self._category(labels) if self._type() == "category" else self._number()
            truth = fold(self._first("internal"))
            if truth not in _TRUTHS:
                raise InputError(f"<internal> is true or false, not {truth!r}")
            return replace(
                variable,
                weight=self._amount("weight"),
                priority=self._amount("priority"),
                internal=_TRUTHS[truth],
                has_effect=self.attributes.get("effect") == "true",
            )

    def _type(self) -> str:
        spelled = {fold(text) for text in set(self.values("var_type")) if text}
        for text in spelled.difference(_TYPES):
            raise unknown_name("var_type", text, ("numerical", "categorical", "date"))
        if len(types := {_TYPES[text] for text in spelled}) > 1:
            raise InputError(f"the sets give it different types: {' and '.join(sorted(types))}")
        if not types:
            raise InputError("it needs a <var_type>: numerical, categorical or date")
        return types.pop()

    def _category(self, more: Sequence[str]) -> CategoryVariable:
        for element in self.elements.values():
            if _is_placeholder(element):
                element.text("l_range"), element.text("u_range")
        listed = [c.read() for e in self.elements.values() for c in e.all("categories", "category")]
        labels = dict.fromkeys(filter(None, listed))
        keys = set(map(label_key, labels))
        labels |= dict.fromkeys(
            {label_key(x): x for x in more if label_key(x) not in keys}.values()
        )
        label_type = self.attributes.get("labels", "text")
        if label_type not in get_args(LabelType):
            raise unknown_name("type of labels", label_type, get_args(LabelType))
        return CategoryVariable(self.name, tuple(labels), cast(LabelType, label_type))

    def _number(self) -> NumberVariable:
        blank: NumberVariable = DateVariable(self.name, 0, 0)
        if self._type() == "number":
            if len(units := set(filter(None, self.values("unit")))) > 1:
                raise InputError(f"the sets give it different units: {' and '.join(sorted(units))}")
            blank = NumberVariable(self.name, 0, 0, unit=min(units, default=None))
        stated = self.attributes.get("stated")
        ranges = {(e.text("l_range"), e.text("u_range")): e for e in self.elements.values()}
        ends = [pair for pair, e in ranges.items() if stated is not None or not _is_placeholder(e)]
        lows, highs = ([read_value(blank, pair[side]) for pair in ends] for side in (0, 1))
        low = min((x for x in lows if x == x), default=math.inf)
        high = max((x for x in highs if x == x), default=-math.inf)
        if math.isfinite(low + high) and low > high:
            raise InputError("its <l_range> is above its <u_range>")
        sides = "low high" if stated is None else stated
        return replace(
            blank,
            low=low,
            high=high,
            whole=self.attributes.get("whole", "true") == "true",
            low_stated=math.isfinite(low) and "low" in sides,
            high_stated=math.isfinite(high) and "high" in sides,
        )

    def _first(self, tag: str) -> str:
        texts = list(filter(None, self.values(tag)))
        if len(set(map(label_key, set(texts)))) > 1:
            note(f"The sets differ in the <{tag}> of {self.name}; the first, {texts[0]}, is kept.")
        return texts[0] if texts else ""

    def _amount(self, tag: str) -> float:
        amount = read_value(NumberVariable(f"<{tag}>", 0, 0), self._first(tag))
        if amount < 0:
            raise InputError(f"<{tag}> is a number of 0 or more, not {amount:g}")
        return 1.0 if math.isnan(amount) else amount


def declarations(sets: Sequence[Element]) -> dict[str, Declared]:
    by_key: dict[str, Declared] = {}
    for place, each in enumerate(sets):
        elements = each.all("set_of_variables", "variable")
        names = [element.text("var_name") for element in elements]
        # Sets may spell a name differently, unless one has both spellings.
        alike = len(set(map(fold_name, names))) < len(set(names))
        for name, element in zip(names, elements, strict=True):
            if not name:
                raise InputError(f"{element.place}: a variable needs a <var_name>")
            key = name if alike else fold_name(name)
            declared = by_key.setdefault(key, Declared(name, len(sets)))
            if declared.elements.setdefault(place, element) is not element:
                raise InputError(f"{element.place}: {name} is in this set twice")
    return {declared.name: declared for declared in by_key.values()}


def without_placeholders(inputs: Sequence[Variable]) -> tuple[Variable, ...]:
    """A weight or a priority of 0 for every input says nothing."""
    if not any(variable.weight for variable in inputs):
        inputs = [replace(variable, weight=1.0) for variable in inputs]
    if not any(variable.priority for variable in inputs):
        inputs = [replace(variable, priority=1.0) for variable in inputs]
    return tuple(inputs)


def before(outcome: str) -> str:
    """The input that holds the outcome's cause value, where that is known and differs."""
    return f"{outcome} before"


def table_of(
    declared: Collection[Declared], outcome: Declared, sets: Sequence[Element], source: str
) -> Table:
    """One row for each set that has any value."""
    columns: dict[str, list[str | None]] = {}
    for each in declared:
        causes, effects = each.values("var_cvalue"), each.values("var_evalue")
        if each is not outcome:
            columns[each.name] = causes
            if each.changes or each.attributes.get("effect") == "true":
                columns[EFFECT_PREFIX + each.name] = effects
            continue
        columns[each.name] = effects if any(effects) else causes
        lone = any(cause and not effect for cause, effect in zip(causes, effects, strict=True))
        if any(causes) and any(effects) and (each.changes or lone):
            columns[before(each.name)] = causes
    has_values = np.array([any(row) for row in zip(*columns.values(), strict=True)])
    if len(sets) > 1 and not has_values.all():
        note(f"{(~has_values).sum():,} sets have no values, so they are no experience.")
    frame = pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns.items()])
    return Table(frame.filter(has_values), source, np.array([s.line for s in sets])[has_values])


def _is_placeholder(variable: Element) -> bool:
    ends = [end.content for tag in ("l_range", "u_range") for end in variable.all(tag)]
    return len(ends) == 2 and all(is_number(end) and float(end) == 0 for end in ends)
