"""Turning a table into a domain's variables and a batch of its experience."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from nkdna_kg.learn.tables.columns import extended, input_variable, outcome_variable
from nkdna_kg.learn.tables.effects import effect_columns, with_effects
from nkdna_kg.learn.tables.labels import label_counts
from nkdna_kg.learn.tables.roles import Roles
from nkdna_kg.learn.tables.screening import EMPTY, UnusableError
from nkdna_kg.learn.tables.splits import assign_splits
from nkdna_kg.learn.tables.steps import NEXT_PREFIX, feedback_columns, read_steps
from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.model.experience import Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import RESERVED_PREFIX, Names
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import NumberVariable, Variable, labels_of
from nkdna_kg.runtime.effects import read_effects
from nkdna_kg.runtime.table import Table

_COLUMNS_NOTED = 10


def new_domain(name: str, table: Table, roles: Roles, *, keep_constants: bool = False) -> Knowledge:
    """`keep_constants` is for a first batch, which cannot show what will vary in later ones."""
    target, roles = named_roles(name, table, roles)
    if target in roles.ignore:
        raise InputError(f"{target!r} cannot be both the target and ignored")
    sequential = roles.reward is not None
    left_out = {*roles.ignore, *(feedback_columns(table, roles.reward) if sequential else ())}
    if target in left_out:
        raise InputError(f"the target is the action taken, so it cannot be {target!r}")
    outcome = roles.applied(outcome_variable(table, target, roles))
    names = [column for column in table.names if column != target and column not in left_out]
    effects = effect_columns(table, table.names)
    names = [column for column in names if column not in effects]
    if sequential:
        _require_next(table, names)
        roles = replace(roles, keep=names)
    inputs, unusable = inputs_of(table, names, roles, keep_constants)
    if unused := effects - left_out - effect_columns(table, (v.name for v in inputs)) - {target}:
        note(f"Left out {listed(sorted(unused))}: only an input has effect values.")
    if not inputs:
        raise InputError(f"{table.source} has no column to decide {target!r} from")
    knowledge = leaving_out(
        Knowledge(name, inputs, outcome, sequential, frozenset(left_out)), unusable
    )
    if sequential:
        return with_values_of(knowledge, table, new_categories=True)
    return with_effects(knowledge, table, new_categories=True)


def leaving_out(knowledge: Knowledge, unusable: Mapping[str, str]) -> Knowledge:
    """An empty column is left out only until it has a value."""
    empty = {name for name, why in unusable.items() if why == EMPTY}
    late = knowledge.late.difference(unusable) | empty
    return replace(knowledge, left_out=knowledge.left_out.union(unusable), late=late)


def with_late_inputs(knowledge: Knowledge, table: Table, roles: Roles) -> Knowledge:
    """With a variable for each awaited column to which the table brings the first values."""
    awaited = filter(table.find, sorted(knowledge.awaited.difference(roles.ignore)))
    filled = [x for x in awaited if not table.holds_values(x) or label_counts(x, table.column(x))]
    if not filled:
        return knowledge
    inputs, unusable = inputs_of(table, filled, roles, keep_constants=True)
    if names := [variable.name for variable in inputs]:
        note(f"Now inputs of {knowledge.name}, and missing in its earlier rows: {listed(names)}.")
    left_out = knowledge.left_out.difference(names)
    return leaving_out(
        replace(knowledge, inputs=knowledge.inputs + inputs, left_out=left_out), unusable
    )


def named_roles(name: str, table: Table, roles: Roles) -> tuple[str, Roles]:
    """A new domain's target and roles, as the table spells them."""
    if roles.target is None:
        columns = listed(table.names)
        raise InputError(f"{name} is new, so name its outcome with --target, one of {columns}")
    return table.name_of(roles.target), roles.spelled(table.name_of)


def widened(
    knowledge: Knowledge, table: Table, reward: str | None, *, new_categories: bool
) -> Knowledge:
    """The domain with room for a further table's values."""
    table.require([*knowledge.variables, knowledge.outcome.name])
    steps = feedback_columns(table, reward) if knowledge.sequential else ()
    used = Names([*knowledge.variables, knowledge.outcome.name, *knowledge.left_out, *steps])
    effects = effect_columns(table, knowledge.variables)
    if extra := [c for c in table.names if used.find(c) is None and c not in effects]:
        note(f"Not recorded, since {knowledge.name} has no such variable: {listed(extra)}.")
    wider = with_values_of(knowledge, table, new_categories=new_categories)
    for old, new in zip(variables_of(knowledge), variables_of(wider), strict=True):
        if added := (labels_of(new) or ())[len(labels_of(old) or ()) :]:
            note(f"New categories of {new.name}: {listed(added)}.")
    return wider


def note_left_out(knowledge: Knowledge, table: Table, roles: Roles) -> None:
    """Name the columns with values that are not stored, unless the user has just said so."""
    steps = feedback_columns(table, roles.reward) if knowledge.sequential else ()
    given = filter(table.find, knowledge.left_out.difference(roles.ignore, steps, knowledge.late))
    note_unrecorded(
        knowledge, [c for c in given if not table.holds_values(c) or table.column(c).count()]
    )


def note_unrecorded(knowledge: Knowledge, columns: list[str]) -> None:
    if columns:
        note(f"Not recorded, since left out of {knowledge.name}: {listed(sorted(columns))}.")


def without_outcome(knowledge: Knowledge, table: Table) -> Table:
    """For a domain that has no target: with an empty column in its place."""
    name = table.find(knowledge.outcome.name) or knowledge.outcome.name
    return replace(table, frame=table.frame.with_columns(pl.lit(None, pl.String).alias(name)))


def extended_by(variable: Variable, table: Table, *, sequential: bool) -> Variable:
    """With an agent's next states too, whether the table is the user's or a stored one."""
    prefixes = ("", NEXT_PREFIX, f"{RESERVED_PREFIX}next:") if sequential else ("",)
    for column in (prefix + variable.name for prefix in prefixes):
        if table.find(column):
            variable = extended(variable, table, column)
    return variable


def variables_of(knowledge: Knowledge) -> tuple[Variable, ...]:
    return *knowledge.inputs, knowledge.outcome


def read_experience(knowledge: Knowledge, table: Table, reward: str | None) -> Experience:
    """Raises InputError, with their rows and columns, for cells that do not fit."""
    values = table.read_strictly(variables_of(knowledge))
    inputs, outcomes = values[:, :-1], values[:, -1]
    if knowledge.sequential:
        return read_steps(knowledge, table, reward, inputs, outcomes)
    splits = assign_splits(knowledge.inputs, inputs)
    return Experience(inputs, outcomes, splits, effects=read_effects(knowledge, table))


def with_values_of(knowledge: Knowledge, table: Table, *, new_categories: bool) -> Knowledge:
    *inputs, outcome = (
        extended_by(variable, table, sequential=knowledge.sequential)
        if new_categories or isinstance(variable, NumberVariable)
        else variable
        for variable in variables_of(knowledge)
    )
    wider = replace(knowledge, inputs=tuple(inputs), outcome=outcome)
    return with_effects(wider, table, new_categories=new_categories)


def inputs_of(
    table: Table, names: list[str], roles: Roles, keep_constants: bool = False
) -> tuple[tuple[Variable, ...], dict[str, str]]:
    """The variables, and the columns that make none, each with the reason."""
    inputs = []
    unusable: dict[str, list[str]] = defaultdict(list)
    for name in names:
        try:
            inputs.append(roles.applied(input_variable(table, name, roles, keep_constants)))
        except UnusableError as reason:
            if name in roles.described:
                raise InputError(f"{table.source}: column {name!r} {reason}") from None
            unusable[str(reason)].append(name)
    for why, columns in unusable.items():
        rest = len(columns) - _COLUMNS_NOTED
        shown = ", ".join(columns[:_COLUMNS_NOTED]) + f" and {rest:,} more" * (rest > 0)
        hint = "" if why in (EMPTY, "holds lists or objects") else " --keep takes it in."
        note(f"Left out {shown}: {'each' if columns[1:] else 'it'} {why}.{hint}")
    return tuple(inputs), {column: why for why, columns in unusable.items() for column in columns}


def _require_next(table: Table, names: list[str]) -> None:
    if absent := [name for name in names if table.find(NEXT_PREFIX + name) is None]:
        raise InputError(
            f"{table.source} lacks {listed(NEXT_PREFIX + name for name in absent)}; "
            "leave out with --ignore any column that is no part of the state"
        )
