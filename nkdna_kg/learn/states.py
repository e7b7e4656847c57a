"""The states of an agent whose inputs are all categories, and the actions available in each."""

import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.experience import Experience, State
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, Value
from nkdna_kg.runtime.table import Table

AVAILABLE_COLUMN = "available"
_Values = tuple[tuple[str, Value], ...]


def states_after(knowledge: Knowledge, steps: Experience, table: Table) -> tuple[State, ...]:
    """The domain's states, and those that `steps`, read from `table`, start or end in.

    A state is terminal if it only ever ends an episode. Every action is available in any other,
    unless the table's `available` column lists them, as in `up|down`.
    """
    actions, then = knowledge.outcome, steps.feedback
    discrete = all(isinstance(variable, CategoryVariable) for variable in knowledge.inputs)
    listing = table.find(AVAILABLE_COLUMN)
    if listing and not discrete:
        raise InputError(f"{table.source}: {listing!r} needs states that are made of categories")
    if not discrete or then is None or not isinstance(actions, CategoryVariable):
        return knowledge.states
    every = frozenset(actions.categories)
    states = {state.values: state for state in knowledge.states}
    going_on = np.concatenate([steps.inputs, then.next_inputs[~then.terminal]])
    for rows, terminal in ((going_on, False), (then.next_inputs[then.terminal], True)):
        firsts = np.sort(np.unique(rows, axis=0, return_index=True)[1])
        for values in filter(None, (_values(knowledge, row) for row in rows[firsts])):
            if values not in states or (states[values].terminal and not terminal):
                available = frozenset[str]() if terminal else every
                states[values] = State(_name(values), values, available, terminal)
    if len(states) > limits.STATES:
        raise InputError(f"{table.source} has more than {limits.STATES} states")
    listed: dict[_Values, frozenset[str]] = {}
    for row, cell in enumerate(table.column(listing) if listing else ()):
        if cell is not None and (values := _values(knowledge, steps.inputs[row])):
            with located(table.place(row)):
                codes = [actions.code_of(label.strip()) for label in str(cell).split("|")]
                available = frozenset(actions.categories[code] for code in codes)
                if listed.setdefault(values, available) != available:
                    raise InputError(f"an earlier row gives state {_name(values)} other actions")
            states[values] = State(_name(values), values, available)
    return tuple(states.values())


def _values(knowledge: Knowledge, row: np.ndarray) -> _Values:
    """Empty for a row with a missing value, which is no one state."""
    if np.isnan(row).any():
        return ()
    pairs = zip(knowledge.inputs, row, strict=True)
    return tuple(sorted((variable.name, str(variable.value_of(code))) for variable, code in pairs))


def _name(values: _Values) -> str:
    if len(values) == 1:
        return str(values[0][1])
    return ", ".join(f"{name}={value}" for name, value in values)
