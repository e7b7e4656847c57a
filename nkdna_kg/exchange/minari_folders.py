"""Telling Minari data sets from other sources, without importing Minari."""

import os
import re
from pathlib import Path
from typing import Any

METADATA = "metadata.json"


def is_minari(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return data_folder(Path(source)) is not None
    return hasattr(type(source), "iterate_episodes")


def data_folder(path: Path) -> Path | None:
    """Users name either a data set's folder, or the `data` folder inside it."""
    return next((p for p in (path / "data", path) if os.path.isfile(p / METADATA)), None)  # noqa: PTH113


def names_a_data_set(path: Path) -> bool:
    """Minari's ids, and so its folders, end in a version."""
    return re.fullmatch(r"[-\w]+-v[0-9]+", path.name) is not None
