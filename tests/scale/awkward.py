"""A table whose first rows say little of the rest."""

import numpy as np
import polars as pl

from nkdna_kg.model.experience import join

ROWS = 600


def awkward(seed=0):
    random, row = np.random.default_rng(seed), np.arange(ROWS)
    size = random.normal(row / 50, 3).round(6)
    return pl.DataFrame(
        {
            "id": row + 1,
            "size": size,
            "town": np.where(row == 587, "Aachen", random.choice(["Oslo", "Rome"], ROWS)),
            "late": [None if at < 450 else at % 7 + 0.5 for at in row],
            "batch": np.where(row < 590, 1, 2),
            "day": [f"{at // 25 + 1:02d}/03/2024" for at in row],
            "label": np.where(row < 150, "a", np.where(size > 7, "c", "b")),
        },
        schema_overrides={"late": pl.Float64},
    )


def contents(kb, name="d"):
    """The variables, and every recorded value and split."""
    base = kb.session.repository.current()
    known = base.knowledge(name)
    rows = join(list(base.present_rows(name).values()), len(known.inputs))
    arrays = [np.nan_to_num(array * 1.0, nan=-1e9).tolist() for array in rows.arrays()]
    return known.inputs, known.outcome, known.left_out, set(known.states), arrays
