"""Turning a table into a domain's variables and a batch of its experience."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from nkdna_kg.learn.columns import (
    ColumnType,
    UnusableError,
    extended,
    input_variable,
    outcome_variable,
)
from nkdna_kg.learn.splits import assign_splits
from nkdna_kg.learn.states import AVAILABLE_COLUMN
from nkdna_kg.model.errors import InputError, listed, unknown_name
from nkdna_kg.model.experience import TRAINING, Experience, Feedback
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import find_name
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import CategoryVariable, NumberVariable, Variable
from nkdna_kg.runtime.table import Table

NEXT_PREFIX = "next_"
TERMINAL_COLUMN = "terminal"
_TRUTH = CategoryVariable(TERMINAL_COLUMN, ("false", "true", "0", "1", "no", "yes"))


@dataclass(frozen=True)
class Roles:
    """What the user says about a table's columns. A `reward` column makes it an agent's steps."""

    target: str | None = None
    ignore: Collection[str] = ()
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    reward: str | None = None

    def __post_init__(self) -> None:
        for stated in self.types.values():
            if stated not in ("number", "category"):
                raise unknown_name("type", str(stated), ("number", "category"))


def new_domain(name: str, table: Table, roles: Roles) -> Knowledge:
    if roles.target is None:
        columns = listed(table.frame.columns)
        raise InputError(f"{name} is new, so name its outcome with --target, one of {columns}")
    target = table.name_of(roles.target)
    types = {table.name_of(column): stated for column, stated in roles.types.items()}
    left_out = {table.name_of(column) for column in roles.ignore}
    if target in left_out:
        raise InputError(f"{target!r} cannot be both the target and ignored")
    if roles.reward:
        types[target] = "category"
        left_out |= _feedback_columns(table, roles.reward) - {target}
    outcome = outcome_variable(table, target, types.get(target))
    inputs = []
    for column in table.frame.columns:
        if column == target or column in left_out:
            continue
        try:
            inputs.append(input_variable(table, column, types.get(column)))
        except UnusableError as reason:
            if column in types:
                raise InputError(f"{table.source}: column {column!r} {reason}") from None
            note(f"Left out {column}: it {reason}.")
            left_out.add(column)
    if not inputs:
        raise InputError(f"{table.source} has no column to decide {target!r} from")
    return Knowledge(name, tuple(inputs), outcome, bool(roles.reward), frozenset(left_out))


def restated(knowledge: Knowledge, roles: Roles, tables: list[Table]) -> Knowledge:
    """The domain with inputs dropped or retyped as `roles` says; `tables` are all its rows."""
    outcome = knowledge.outcome
    if roles.target is not None and find_name(roles.target, [outcome.name]) is None:
        raise InputError(
            f"{knowledge.name} decides {outcome.name!r}, not {roles.target!r}; "
            "give another domain's name for another target"
        )
    if roles.reward and not knowledge.sequential:
        raise InputError(f"{knowledge.name} was recorded without rewards")
    variables = {**knowledge.variables, outcome.name: outcome}
    for column, stated in roles.types.items():
        name = find_name(column, variables)
        if name is None and find_name(column, knowledge.left_out):
            raise InputError(f"{column!r} was left out of {knowledge.name}; start a new domain")
        if name is None:
            raise unknown_name("variable", column, variables, f"of {knowledge.name}")
        if tables and isinstance(variables[name], NumberVariable) != (stated == "number"):
            variables[name] = outcome_variable(tables[0], name, stated)
            for table in tables[1:]:
                variables[name] = extended(variables[name], table, name)
    known = [*knowledge.variables, *knowledge.left_out]
    known += [column for table in tables[-1:] for column in table.frame.columns]
    ignored = set()
    for column in roles.ignore:
        name = find_name(column, set(known) - {outcome.name})
        if name is None:
            raise unknown_name("input", column, knowledge.variables, f"of {knowledge.name}")
        ignored.add(name)
    return replace(
        knowledge,
        inputs=tuple(variables[name] for name in knowledge.variables if name not in ignored),
        outcome=variables[outcome.name],
        left_out=knowledge.left_out | ignored,
    )


def widened(knowledge: Knowledge, table: Table, *, new_categories: bool) -> Knowledge:
    """The domain with room for a table's values."""
    table.require([*knowledge.variables, knowledge.outcome.name])

    def widen(variable: Variable) -> Variable:
        if new_categories or isinstance(variable, NumberVariable):
            for column in (variable.name, NEXT_PREFIX + variable.name)[: 1 + knowledge.sequential]:
                if table.find(column):
                    variable = extended(variable, table, column)
        return variable

    used = [*knowledge.variables, knowledge.outcome.name, *knowledge.left_out]
    if extra := [column for column in table.frame.columns if find_name(column, used) is None]:
        note(f"Not recorded, since {knowledge.name} has no such variable: {listed(extra)}.")
    return replace(
        knowledge, inputs=tuple(map(widen, knowledge.inputs)), outcome=widen(knowledge.outcome)
    )


def read_experience(knowledge: Knowledge, table: Table, reward: str | None) -> Experience:
    """Raises InputError, with its row and column, at the first cell that does not fit."""
    values = table.read_strictly([*knowledge.inputs, knowledge.outcome])
    inputs, outcomes = values[:, :-1], values[:, -1]
    if not knowledge.sequential:
        return Experience(inputs, outcomes, assign_splits(knowledge.inputs, inputs))
    rewards = NumberVariable(reward or "reward", -np.inf, np.inf)
    followed = table.read_strictly([rewards, _TRUTH])
    if (gaps := np.isnan(followed).any(axis=1) | np.isnan(outcomes)).any():
        needed = f"{knowledge.outcome.name}, {rewards.name} and {TERMINAL_COLUMN}"
        raise InputError(f"{table.place(int(gaps.argmax()))}: a step needs {needed}")
    next_inputs = table.read_strictly(knowledge.inputs, NEXT_PREFIX)
    feedback = Feedback(followed[:, 0], next_inputs, followed[:, 1] % 2 == 1)
    # A policy is judged by acting, not on held-out steps, so it learns from all of them.
    return Experience(inputs, outcomes, np.full(len(table), TRAINING, np.uint8), feedback)


def _feedback_columns(table: Table, reward: str) -> set[str]:
    columns = table.frame.columns
    found = [table.name_of(reward), table.name_of(TERMINAL_COLUMN), table.find(AVAILABLE_COLUMN)]
    found += [table.find(NEXT_PREFIX + column) for column in columns]
    return set(filter(None, found))
