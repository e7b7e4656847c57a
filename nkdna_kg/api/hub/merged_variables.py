"""The variables of a merged domain, and an agent's states."""

from dataclasses import replace

from nkdna_kg.api.erasing.lost_values import named_by_experts
from nkdna_kg.extract.merging import texts_of
from nkdna_kg.learn.tables.states import with_new_actions
from nkdna_kg.learn.widening import united_variable
from nkdna_kg.model.conflicts import Referee
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import State
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.three_way import merged_set
from nkdna_kg.model.variables import CategoryVariable, Variable


def merged_variables(
    base: Knowledge | None, ours: Knowledge, theirs: Knowledge, referee: Referee, ours_first: bool
) -> Knowledge:
    """A domain with nothing else in it. The first side's inputs and categories keep their places.

    Raises InputError where one side's rows could not be read in the other's variables.
    """
    if (ours.outcome.name, ours.sequential) != (theirs.outcome.name, theirs.sequential):
        kinds = ["acts by" if each.sequential else "decides" for each in (ours, theirs)]
        raise InputError(
            f"this one {kinds[0]} {ours.outcome.name}, and the other {kinds[1]} "
            f"{theirs.outcome.name}"
        )
    worlds = ours.environment, theirs.environment
    if worlds[0] and worlds[1] and not worlds[0].has_spaces_of(worlds[1]):
        raise InputError("their environments have other observations or actions")
    was = {v.name: v for v in (*base.inputs, base.outcome)} if base else {}
    old_rows = {batch.id for batch in base.batches} if base else set()

    def is_idle(side: Knowledge, own: Variable | None, name: str, other: Variable | None) -> bool:
        """Whether it has left a variable as it was, and no new rows or lines depend on that."""
        if not (base and own == was.get(name) and all(b.id in old_rows for b in side.batches)):
            return False
        if not isinstance(other, CategoryVariable) or own == other:
            return True
        return named_by_experts(added_by(side), other) <= set(other.categories)

    def added_by(side: Knowledge) -> Knowledge:
        """Without the lines that it has left as they were, which follow the other side."""
        old = set(texts_of([*base.expert_rules, *base.constraints] if base else ()))
        return replace(
            side,
            expert_rules=tuple(x for x in side.expert_rules if statement_text(x) not in old),
            constraints=tuple(x for x in side.constraints if statement_text(x) not in old),
        )

    def variable(name: str, mine: Variable | None, other: Variable | None) -> Variable | None:
        if is_idle(ours, mine, name, other):
            return other
        if is_idle(theirs, other, name, mine):
            return mine
        if mine and other:
            return united_variable(was.get(name), mine, other, referee, ours_first=ours_first)
        if name in (theirs if mine else ours).awaited:
            return mine or other
        if name not in was and name not in (theirs if mine else ours).left_out:
            raise InputError(f"only {'this one' if mine else 'the other'} has the input {name}")
        return None

    first, second = (ours, theirs) if ours_first else (theirs, ours)
    names = first.variables | second.variables
    inputs = [variable(x, ours.variables.get(x), theirs.variables.get(x)) for x in names]
    outcome = variable(ours.outcome.name, ours.outcome, theirs.outcome)
    if outcome is None or (first.map and not first.map.labelled):
        outcome = first.outcome
    merged = Knowledge(ours.name, tuple(filter(None, inputs)), outcome, ours.sequential)
    left_out = (ours.left_out | theirs.left_out).difference(merged.variables)
    for_good = left_out & ((ours.left_out - ours.late) | (theirs.left_out - theirs.late))
    late, states = (ours.late | theirs.late) - for_good, _states(merged, base, ours, theirs)
    return replace(merged, left_out=left_out, late=late, states=states)


def _states(
    merged: Knowledge, base: Knowledge | None, ours: Knowledge, theirs: Knowledge
) -> tuple[State, ...]:
    def states(side: Knowledge | None) -> dict[object, State]:
        grown = with_new_actions(side, replace(merged, states=side.states)) if side else merged
        return {state.values: state for state in grown.states}

    was, mine, other = map(states, (base, ours, theirs))
    kept = merged_set(was, frozenset(mine), frozenset(other))
    found = []
    for key, state in (other | mine).items():
        if key in mine and key in other:
            before = was[key].available if key in was else None
            available = merged_set(before, state.available, other[key].available)
            terminal = state.terminal and other[key].terminal
            state = replace(state, available=available, terminal=terminal)
        found += [state] * (key in kept)
    return tuple(found)
