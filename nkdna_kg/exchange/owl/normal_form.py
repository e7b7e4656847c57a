"""One spelling for a condition, since OWL keeps neither the order of its parts nor repeats."""

from nkdna_kg.model.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Comparison,
    Condition,
    Not,
    all_of,
    any_of,
    membership,
    names_in,
)
from nkdna_kg.model.printing import condition_text


def normal(condition: Condition) -> Condition:
    match condition:
        case Comparison(variable, "in" | "not in" as op):
            return membership(variable, sorted(condition.values), negated=op == "not in")
        case Not(part):
            return Not(normal(part))
        case AtLeast(count, parts):
            return AtLeast(count, tuple(sorted(map(normal, parts), key=condition_text)))
        case AllOf(parts) | AnyOf(parts):
            join = all_of if isinstance(condition, AllOf) else any_of
            flat = _parts(join(map(normal, parts)), type(condition))
            return join(sorted(set(flat), key=condition_text))
    return condition


def spelled_like(condition: Condition, model: Condition) -> Condition:
    """`condition`, with what it shares with `model` in that one's order."""
    condition = normal(condition)
    if condition == normal(model):
        return model
    if not isinstance(condition, AllOf | AnyOf):
        return condition
    known = _parts(model, type(condition))
    same = {normal(part): part for part in known}

    def place(part: Condition) -> int:
        if part in same:
            return known.index(same[part])
        alike = (at for at, old in enumerate(known) if names_in(old) == names_in(part))
        return next(alike, len(known))

    return type(condition)(tuple(same.get(p, p) for p in sorted(condition.parts, key=place)))


def _parts(condition: Condition, kind: type) -> tuple[Condition, ...]:
    if isinstance(condition, AllOf | AnyOf) and isinstance(condition, kind):
        return condition.parts
    return (condition,)
