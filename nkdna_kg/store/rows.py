"""Experience as Parquet, with labels spelled out so that the file describes itself."""

import io

import numpy as np
import polars as pl

from nkdna_kg.model.errors import ValidationError
from nkdna_kg.model.experience import SPLITS, Experience, Feedback
from nkdna_kg.model.integrity import RESERVED_PREFIX
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, NumberVariable, Variable
from nkdna_kg.runtime.table import Table

_SPLIT = CategoryVariable(f"{RESERVED_PREFIX}split", SPLITS)
_REWARD = NumberVariable(f"{RESERVED_PREFIX}reward", -np.inf, np.inf)
_TERMINAL = CategoryVariable(f"{RESERVED_PREFIX}terminal", ("false", "true"))
_NEXT = f"{RESERVED_PREFIX}next:"


def to_frame(knowledge: Knowledge, rows: Experience) -> pl.DataFrame:
    columns = [
        _series(v, column) for v, column in zip(knowledge.inputs, rows.inputs.T, strict=True)
    ]
    columns += [_series(knowledge.outcome, rows.outcomes), _series(_SPLIT, rows.splits * 1.0)]
    if then := rows.feedback:
        columns += [_series(_REWARD, then.rewards), _series(_TERMINAL, then.terminal * 1.0)]
        for variable, column in zip(knowledge.inputs, then.next_inputs.T, strict=True):
            columns.append(_series(variable, column).alias(_NEXT + variable.name))
    return pl.DataFrame(columns)


def to_parquet(knowledge: Knowledge, rows: Experience) -> bytes:
    buffer = io.BytesIO()
    to_frame(knowledge, rows).write_parquet(buffer)
    return buffer.getvalue()


def table_of(data: bytes, source: str, size: int) -> Table:
    """The rows of a batch that should have `size` of them."""
    try:
        # The footer gives the count, before anything is unpacked.
        found = pl.scan_parquet(io.BytesIO(data)).select(pl.len()).collect().item()
        if found != size:
            raise ValidationError(f"{source} has {found} rows, but should have {size}")
        return Table(pl.read_parquet(data), source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValidationError(f"{source} is not readable Parquet: {error}") from None


def from_table(knowledge: Knowledge, table: Table) -> Experience:
    feedback = None
    if knowledge.sequential:
        rewards, terminal = table.read_strictly([_REWARD, _TERMINAL]).T
        feedback = Feedback(rewards, table.read_strictly(knowledge.inputs, _NEXT), terminal == 1)
    outcomes, splits = table.read_strictly([knowledge.outcome, _SPLIT]).T
    inputs = table.read_strictly(knowledge.inputs)
    # A missing split becomes one that the checks refuse.
    splits = np.nan_to_num(splits, nan=len(SPLITS))
    return Experience(inputs, outcomes, splits.astype(np.uint8), feedback)


def _series(variable: Variable, codes: np.ndarray) -> pl.Series:
    values = pl.Series(variable.name, codes, pl.Float64, nan_to_null=True)
    if isinstance(variable, NumberVariable):
        return values
    return pl.Series(variable.name, variable.categories, pl.String).gather(values.cast(pl.UInt32))
