"""Progress bars."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

from nkdna_kg.model.notes import status

Step = TypeVar("Step")


def progress(steps: Sequence[Step], doing: str) -> Iterable[Step]:
    """A bar on a terminal or in a notebook, and one status line anywhere else."""
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        bar: Iterable[Step] = tqdm(steps, desc=doing, leave=False, unit="step")
        return bar
    status(f"{doing}...")
    return steps
