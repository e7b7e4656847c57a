"""Checks across the parts of a domain: every name exists, and every value has the right type."""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.conditions import ALWAYS, ORDERINGS, Comparison, Condition, leaves
from nkdna_kg.model.dates import Date
from nkdna_kg.model.effects import as_effect
from nkdna_kg.model.errors import ValidationError, listed, located, unknown_name
from nkdna_kg.model.experience import SPLITS, Experience, Floats
from nkdna_kg.model.formulas import terms_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import check_domain_name, is_number
from nkdna_kg.model.network import Network, Tensor
from nkdna_kg.model.objectives import has_numeric_labels
from nkdna_kg.model.rules import DEFAULT_ID, Concept, Function
from nkdna_kg.model.variables import (
    ArrayVariable,
    CategoryVariable,
    DateVariable,
    NumberVariable,
    TextVariable,
    Value,
    Variable,
    type_of,
)

# Stored rows use this prefix for their own columns.
RESERVED_PREFIX = "nk:"


def check_knowledge(knowledge: Knowledge) -> None:
    """Raise an InputError that names the first part which does not fit the rest."""
    check_domain_name(knowledge.name)
    definitions: tuple[Function | Concept, ...] = (*knowledge.functions, *knowledge.concepts)
    variables = (*knowledge.inputs, knowledge.outcome)
    _check_unique("name", [*(v.name for v in variables), *(d.name for d in definitions)])
    _check_unique(
        "rule id", [*(r.id for r in knowledge.rules), *(f.name for f in knowledge.objectives)]
    )
    _check_unique("constraint", (constraint.name for constraint in knowledge.constraints))
    _check_unique("state", (state.name for state in knowledge.states))
    _check_unique("batch", (batch.id for batch in knowledge.batches))
    for variable in variables:
        with located(f"variable {variable.name}"):
            _check_variable(variable)
    if isinstance(knowledge.outcome, DateVariable):
        raise ValidationError(f"the outcome {knowledge.outcome.name} cannot be a date")
    if not any(variable.weight * variable.priority for variable in knowledge.inputs):
        raise ValidationError("at least one input needs a weight and a priority above 0")
    arrays = [variable.name for variable in variables if isinstance(variable, ArrayVariable)]
    only_acted = knowledge.sequential and arrays == [knowledge.outcome.name]
    if arrays and (
        (knowledge.batches and not only_acted) or knowledge.extracted or knowledge.states
    ):
        raise ValidationError(
            f"{arrays[0]} is an array, so rows and extracted rules cannot be kept"
        )
    _check_automaton(knowledge)
    _check_statements(knowledge)
    _check_states(knowledge)
    if knowledge.environment:
        knowledge.environment.check_fit(knowledge.inputs, knowledge.outcome)
        _check_unique("name", (v.name for v in (*knowledge.inputs, *knowledge.outcome_columns)))
    if knowledge.network:
        with located("the network"):
            _check_network(knowledge, knowledge.network)
    if knowledge.sequences:
        with located("the sequence memory"):
            for tensor in knowledge.sequences.tensors:
                check_tensor(tensor)
            knowledge.sequences.check()
    if knowledge.skills:
        with located("the skill memory"):
            for tensor in knowledge.skills.tensors:
                check_tensor(tensor)
            if knowledge.network or knowledge.extracted:
                raise ValidationError("it has no room for a network; give that its own domain")
            knowledge.skills.check(knowledge.inputs, knowledge.outcome)
    if knowledge.missions or knowledge.skill_graph:
        from nkdna_kg.model.mission_checks import check_missions

        check_missions(knowledge, check_knowledge)
        for tensor in knowledge.skill_graph.tensors if knowledge.skill_graph else ():
            check_tensor(tensor)
    if knowledge.map:
        with located("the map"):
            knowledge.map.check(knowledge.variables)
            _check_numbers(knowledge.map.prototypes)
            for answer in {cell.answer for cell in knowledge.map.cells if cell.answer is not None}:
                _check_value(knowledge.outcome, answer)


def _check_automaton(knowledge: Knowledge) -> None:
    texts = [v for v in (*knowledge.inputs, knowledge.outcome) if isinstance(v, TextVariable)]
    if not (texts or knowledge.automaton):
        return
    alone = list(knowledge.inputs) == texts[:1] == texts and len(knowledge.models) == 1
    if not (alone and knowledge.automaton):
        raise ValidationError("a string must be a domain's one input, and an automaton its model")
    if knowledge.rules or knowledge.constraints or knowledge.functions or knowledge.concepts:
        raise ValidationError("its automaton alone decides a string, so it takes no rules")
    with located("the automaton"):
        knowledge.automaton.check(labels_of(knowledge.outcome) or ())
        _check_numbers(knowledge.automaton.weights)
        _check_numbers(knowledge.automaton.ending)


def _check_numbers(tensor: Tensor) -> None:
    check_tensor(tensor)
    if tensor.element_type != "float32" or not np.isfinite(tensor.array()).all():
        raise ValidationError(f"tensor {tensor.name} must hold finite float32 numbers")


def in_dependency_order(knowledge: Knowledge) -> list[Function | Concept]:
    """Functions and concepts, each after those that it uses. Nothing uses an objective."""
    by_name: dict[str, Function | Concept] = {f.name: f for f in knowledge.functions if not f.goal}
    by_name |= {concept.name: concept for concept in knowledge.concepts}
    uses = {name: definition.uses for name, definition in by_name.items()}
    try:
        return [by_name[name] for name in TopologicalSorter(uses).static_order() if name in by_name]
    except CycleError as error:
        raise ValidationError(f"definitions form a cycle: {' -> '.join(error.args[1])}") from None


def check_experience(knowledge: Knowledge, rows: Experience) -> None:
    """The column form of the shapes that the variables give to experience."""
    if rows.surely_fits(knowledge):
        return
    if (rows.feedback is not None) != knowledge.sequential:
        raise ValidationError("an agent's experience, and no other, has rewards and next states")
    matrices = [rows.inputs, *([rows.feedback.next_inputs] if rows.feedback else [])]
    for matrix in matrices:
        for variable, column in zip(knowledge.inputs, matrix.T, strict=True):
            _check_column(variable, column)
    if rows.effects is not None:
        for variable, column in zip(knowledge.inputs, rows.effects.T, strict=True):
            _check_column(as_effect(variable), column)
    for variable, column in zip(knowledge.outcome_columns, rows.outcome_columns.T, strict=True):
        _check_column(variable, column)
    if np.any(rows.splits >= len(SPLITS)):
        raise ValidationError(f"a row's split is not one of {listed(SPLITS)}")
    if rows.feedback and not np.isfinite(rows.feedback.rewards + rows.outcome_columns.T).all():
        raise ValidationError("each of an agent's steps needs an action and a reward")


def _check_column(variable: Variable, column: Floats) -> None:
    if isinstance(variable, CategoryVariable):
        wrong = (column < 0) | (column >= len(variable.categories))
        expected = "one of its categories"
    else:
        wrong = (column < variable.low) | (column > variable.high)
        expected = f"in its range, {variable.low:g} to {variable.high:g}"
    if wrong.any():
        row = int(wrong.argmax())
        raise ValidationError(f"row {row + 1}: {variable.name} = {column[row]:g} is not {expected}")


def _check_unique(kind: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValidationError(f"the {kind} {repeated[0]!r} is used more than once")


def _check_variable(variable: Variable) -> None:
    if variable.name.startswith(RESERVED_PREFIX):
        raise ValidationError(f"names that start with {RESERVED_PREFIX!r} are reserved")
    if not math.isfinite(variable.weight * variable.priority):
        raise ValidationError("its weight times its priority is too large a number")
    if isinstance(variable, ArrayVariable):
        if abs(math.prod(variable.shape)) > limits.ARRAY_ELEMENTS:
            raise ValidationError(f"it has more than {limits.ARRAY_ELEMENTS:,} elements")
        if variable.image and _channels(variable) not in (1, 3):
            raise ValidationError("an image has a height, a width, and 1 or 3 channels")
    if isinstance(variable, CategoryVariable):
        _check_unique("category", variable.categories)
        for label in variable.categories:
            fits = {
                "text": True,
                "integer": is_number(label) and label.removeprefix("-").isdecimal(),
                "number": is_number(label),
                "boolean": label in ("true", "false"),
            }
            if not fits[variable.label_type]:
                raise ValidationError(f"{label!r} is not of the label type {variable.label_type}")


def _check_statements(knowledge: Knowledge) -> None:
    scope = knowledge.variables | {
        f.name: NumberVariable(f.name, -math.inf, math.inf)
        for f in knowledge.functions
        if not f.goal
    }
    concepts = {concept.name for concept in knowledge.concepts}
    numbers = [name for name, variable in scope.items() if isinstance(variable, NumberVariable)]
    numbers = [name for name in numbers if not isinstance(scope[name], ArrayVariable)]
    outcome = knowledge.outcome
    for function in knowledge.functions:
        picked = {outcome.name: outcome} if function.goal else {}
        if picked and (isinstance(outcome, NumberVariable) or outcome.name not in function.uses):
            raise ValidationError(
                f"objective {function.name} needs a category as the outcome, and a formula that "
                f"depends on it, as in 10 * [{outcome.name} = ...]"
            )
        for term in terms_of(function.formula):
            if isinstance(term, Comparison):
                with located(f"function {function.name}"):
                    _check_condition(term, scope | picked, concepts)
            elif term not in numbers and not (term in picked and has_numeric_labels(outcome)):
                raise unknown_name("number", term, numbers, f"in function {function.name}")
    for concept in knowledge.concepts:
        with located(f"concept {concept.name}"):
            _check_condition(concept.condition, scope, concepts)
    for constraint in knowledge.constraints:
        with located(f"constraint {constraint.name}"):
            _check_condition(constraint.condition, scope, concepts)
            _check_value(knowledge.outcome, constraint.forbids)
    for rule in knowledge.rules:
        with located(f"rule {rule.id}"):
            _check_value(knowledge.outcome, rule.conclusion)
            if rule.confidence is not None and rule not in knowledge.expert_rules:
                raise ValidationError("only an expert rule has a stated confidence")
            if knowledge.extracted and rule is knowledge.extracted.rules[-1]:
                if rule.id != DEFAULT_ID or rule.condition != ALWAYS:
                    raise ValidationError(f"the last extracted rule must be a bare {DEFAULT_ID}")
            elif rule.id == DEFAULT_ID:
                raise ValidationError("only the last extracted rule can be the default")
            else:
                _check_condition(rule.condition, scope, concepts)
    in_dependency_order(knowledge)


def _check_condition(condition: Condition, scope: dict[str, Variable], concepts: set[str]) -> None:
    if condition == ALWAYS:
        raise ValidationError("it has no condition")
    for leaf in leaves(condition):
        if not isinstance(leaf, Comparison):
            if leaf.name not in concepts:
                raise unknown_name("concept", leaf.name, sorted(concepts))
            continue
        if leaf.variable not in scope:
            raise unknown_name("variable", leaf.variable, scope)
        variable = scope[leaf.variable]
        if leaf.op in ORDERINGS and isinstance(variable, CategoryVariable):
            raise ValidationError(f"{variable.name} is a category, so {leaf.op} does not apply")
        for value in leaf.values:
            _check_value(variable, value)


def _check_value(variable: Variable, value: Value) -> None:
    if isinstance(variable, ArrayVariable):
        raise ValidationError(f"{variable.name} is an array, which no rule can compare or conclude")
    if isinstance(variable, NumberVariable):
        if isinstance(value, str) or not math.isfinite(value):
            raise ValidationError(f"{variable.name} takes a {type_of(variable)}, not {value!r}")
        if isinstance(value, Date) and not isinstance(variable, DateVariable):
            raise ValidationError(f"{variable.name} takes a number, not the date {value}")
    elif not isinstance(value, str):
        raise ValidationError(f"{variable.name} takes a category, not the number {value:g}")
    elif value not in variable.codes:
        raise unknown_name("category", value, variable.categories, f"of {variable.name}")


def _check_states(knowledge: Knowledge) -> None:
    if knowledge.acts_continuously and (knowledge.states or not knowledge.environment):
        raise ValidationError(
            f"an agent's actions ({knowledge.outcome.name}) must be categories, "
            "unless it has an environment and no named states"
        )
    _check_unique("state with the values", (str(state.values) for state in knowledge.states))
    for state in knowledge.states:
        with located(f"state {state.name}"):
            if sorted(name for name, _ in state.values) != sorted(knowledge.variables):
                raise ValidationError(f"it needs one value each of {listed(knowledge.variables)}")
            for name, value in state.values:
                _check_value(knowledge.variables[name], value)
            for action in state.available:
                _check_value(knowledge.outcome, action)


def _check_network(knowledge: Knowledge, network: Network) -> None:
    for given in network.inputs:
        if given.variable not in knowledge.variables:
            raise unknown_name("variable", given.variable, knowledge.variables)
        if given.labels != labels_of(knowledge.variables[given.variable]):
            raise ValidationError(f"its categories of {given.variable} differ from the domain's")
    outcome = knowledge.outcome
    kind = "array" if isinstance(outcome, ArrayVariable) else "number"
    if network.labels != labels_of(outcome) or (
        network.output_kind in ("array", "number")
        if network.labels
        else network.output_kind != kind
    ):
        raise ValidationError(f"its outputs do not match the outcome {outcome.name}")
    if (factors := network.emphasis) is not None and (
        len(factors) != len(network.labels or ()) or not all(0 < f < math.inf for f in factors)
    ):
        raise ValidationError("its emphasis needs one finite number above 0 for each label")
    _check_signatures(knowledge, network)
    for graph in network.graph.nested():
        _check_unique("tensor name", (tensor.name for tensor in graph.tensors))
    for tensor in network.graph.all_tensors():
        check_tensor(tensor)


def check_tensor(tensor: Tensor) -> None:
    if tensor.element_type == "string":
        with suppress(ValueError, RecursionError):
            if all(isinstance(item, str) for item in tensor.array().flat):
                return
        raise ValidationError(
            f"tensor {tensor.name} does not hold the strings that its shape needs"
        )
    size = math.prod(tensor.shape) * np.dtype(tensor.element_type).itemsize
    if size != len(tensor.data) or min(tensor.shape, default=0) < 0:
        raise ValidationError(
            f"tensor {tensor.name} has {len(tensor.data)} bytes, but its shape needs {size}"
        )


def _check_signatures(knowledge: Knowledge, network: Network) -> None:
    graph = network.graph
    if {given.feeds or "" for given in network.inputs} != ({p.name for p in graph.inputs} or {""}):
        raise ValidationError("its inputs do not feed those of its graph")
    if (network.output or "") not in ([port.name for port in graph.outputs] or [""]):
        raise ValidationError("it does not name one of its graph's outputs")
    if bool(graph.inputs) != bool(graph.outputs) or (network.reading and not network.labels):
        raise ValidationError("its graph's outputs do not fit how they are read")
    for port in graph.inputs:
        fed = [knowledge.variables[x.variable] for x in network.inputs if x.feeds == port.name]
        shared = len(fed) > 1 and any(isinstance(variable, ArrayVariable) for variable in fed)
        if shared or not port.element_type or port.case_axis >= len(port.axes or "."):
            raise ValidationError(f"the graph's input {port.name} cannot be filled")
    for given in network.inputs:
        variable = knowledge.variables[given.variable]
        if isinstance(variable, ArrayVariable) and not graph.inputs:
            raise ValidationError(f"{variable.name} is an array, and cannot be one column")
        if any(len(x) not in (1, _channels(variable)) for x in (given.mean, given.spread) if x):
            raise ValidationError(f"the scaling of {variable.name} does not fit its channels")


def _channels(variable: Variable) -> int | None:
    if isinstance(variable, ArrayVariable) and variable.image and len(variable.shape) == 3:
        return variable.shape[0 if variable.image == "channels first" else 2]
    return None


def has_arrays(knowledge: Knowledge) -> bool:
    return any(isinstance(v, ArrayVariable) for v in (*knowledge.inputs, knowledge.outcome))


def labels_of(variable: Variable) -> tuple[str, ...] | None:
    return variable.categories if isinstance(variable, CategoryVariable) else None
