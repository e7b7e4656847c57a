"""The order of edited rules, from their positions. Where it matters, it is never guessed."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from nkdna_kg.extract.overlap import compete
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.rules import DEFAULT_ID, Rule

_SWRL_HINT = " (saving in Manchester syntax drops the annotations of a SWRL rule)"


class Placed(NamedTuple):
    """`name` is the rule's in the file. It is `expert` if it will be one after the import."""

    rule: Rule
    name: str
    position: float | None
    expert: bool
    swrl: bool


def in_order(base: Knowledge, rules: Sequence[Placed]) -> list[Rule]:
    places = {rule.id: place for place, rule in enumerate(base.rules, 1)}
    default = [each.rule for each in rules if each.rule.id == DEFAULT_ID]
    # A position that a tool has lost is the one that was exported.
    listed = [
        each._replace(position=places.get(each.rule.id)) if each.position is None else each
        for each in rules
        if each.rule.id != DEFAULT_ID
    ]
    listed.sort(key=lambda each: (math.inf if each.position is None else each.position, each.name))
    extracted = {rule.id for rule in base.extracted_rules}
    overtaking: dict[str, str] = {}
    for first, second in itertools.combinations(listed, 2):
        both = f"{first.name} and {second.name}"
        was_extracted = first.rule.id in extracted, second.rule.id in extracted
        if not (first.expert and second.expert) and not all(was_extracted):
            if (
                second.expert
                and first.position != second.position
                and compete(base, first.rule, second.rule)
            ):
                if second.rule.id in places:
                    raise InputError(
                        f"{first.name} is placed before {second.name}, but expert rules come "
                        f"before extracted ones; make {first.name} a subclass of 'Expert rules'"
                    )
                overtaking.setdefault(second.name, first.name)
        elif second.position is None:
            if compete(base, first.rule, second.rule):
                raise InputError(
                    f"{both} can match the same case and conclude differently, and {second.name} "
                    "has no position, so their order cannot be told; annotate it with a "
                    "'position', such as 0.5 to put it first" + _SWRL_HINT * second.swrl
                )
        elif first.position == second.position:
            raise InputError(
                f"{both} both have position {first.position:g}, so their order cannot be told; "
                "a position such as 2.5 puts a rule between two others"
            )
    for new, old in overtaking.items():
        note(f"{new} is an expert rule, so it comes before {old} and all other extracted rules.")
    return [*(each.rule for each in listed), *default]
