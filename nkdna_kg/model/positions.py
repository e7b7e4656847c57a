"""Arrays as the cases of a domain with named variables, where their order is known."""

from typing import Any

import numpy as np

from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Array
from nkdna_kg.model.variables import CategoryVariable


def is_array(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and not hasattr(data[0], "items")
    return (isinstance(data, np.ndarray) and not data.dtype.names) or hasattr(data, "detach")


def as_array(value: Any) -> Array:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # NumPy has no such type.
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    return np.asarray(value)


def unnamed(count: int) -> list[str]:
    return [f"x{place + 1}" for place in range(count)]


def named_case(knowledge: Knowledge, case: Any) -> Any:
    """A vector, or a matrix of one row, as a mapping. Anything else stays as it is."""
    if not is_array(case):
        return case
    names, values = _order(knowledge), _values(case)
    if values.shape not in ((len(names),), (1, len(names))):
        raise InputError(
            f"a case of {knowledge.name} has {len(names)} values, {listed(names)}, not the shape "
            f"{values.shape}; decide_all takes several cases"
        )
    return dict(zip(names, values.ravel(), strict=True))


def named_columns(knowledge: Knowledge, table: Any) -> Any:
    """A matrix (cases, inputs) as a mapping of columns. Anything else stays as it is."""
    if not is_array(table):
        return table
    names, values = _order(knowledge), _values(table)
    if values.shape[1:] != (len(names),) and (values.ndim, len(names)) != (1, 1):
        raise InputError(
            f"{knowledge.name} takes a row for each case with {len(names)} columns, "
            f"{listed(names)}, not the shape {values.shape}"
        )
    return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))


def _values(given: Any) -> Array:
    if isinstance(given, list | tuple):
        # As objects, so that numbers beside words stay numbers.
        return np.array([as_array(x) if hasattr(x, "detach") else x for x in given], object)
    return as_array(given)


def _order(knowledge: Knowledge) -> list[str]:
    """Of columns that never had names, or that an adopted model reads just as they are."""
    names, network = list(knowledge.variables), knowledge.network
    if network and network.graph.inputs:
        as_text = {port.name for port in network.graph.inputs if port.element_type == "string"}
        read = [(x, knowledge.variables[x.variable]) for x in network.inputs]
        encoded = any(
            x.indicates is not None
            or (
                isinstance(v, CategoryVariable)
                and v.label_type == "text"
                and x.feeds not in as_text
            )
            for x, v in read
        )
        if not encoded and len(read) == len(names):
            return [x.variable for x, _ in read]
    elif names == unnamed(len(names)):
        return names
    raise InputError(
        f"{knowledge.name} takes its values by name, which an array does not give; use a dict for "
        f"a case, or a table for decide_all, with {listed(names)}"
    )
