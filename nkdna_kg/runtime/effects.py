"""The columns of a table that hold variables' values after the decision."""

import numpy as np
import polars as pl

from nkdna_kg.model.experience import EFFECT_PREFIX, Experience, Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.runtime.table import Table, column_of


def read_effects(knowledge: Knowledge, table: Table) -> Floats | None:
    """In the shape of the inputs; None for a domain without effect values."""
    if not knowledge.affected:
        return None
    effects = np.full((len(table), len(knowledge.inputs)), np.nan, order="F")
    for place, variable in knowledge.affected.items():
        if table.find(EFFECT_PREFIX + variable.name):
            effects[:, place] = table.read_strictly([variable], EFFECT_PREFIX)[:, 0]
    return effects


def effect_series(knowledge: Knowledge, rows: Experience) -> list[pl.Series]:
    """The columns that `read_effects` reads."""
    if rows.effects is None:
        return []
    return [
        column_of(variable, rows.effects[:, place]).alias(EFFECT_PREFIX + variable.name)
        for place, variable in knowledge.affected.items()
    ]
