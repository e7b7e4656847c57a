"""Progress bars."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from tqdm import tqdm

from nkdna_kg.model.notes import LOGGER, status

Step = TypeVar("Step")
_REPORTS = 50


class _Bar(tqdm):  # type: ignore[misc]
    """The usual lock is one between processes, whose making settles how the program starts them."""

    _lock = threading.RLock()


def progress(steps: Sequence[Step], doing: str) -> Iterable[Step]:
    """A bar on a terminal or in a notebook, and one status line anywhere else.

    There, a program that listens at the debug level also gets records with the share `done`.
    """
    if (sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules:
        bar: Iterable[Step] = _Bar(steps, desc=doing, leave=False, unit="step")
        return bar
    status(f"{doing}...")
    return _reported(steps, doing) if LOGGER.isEnabledFor(logging.DEBUG) else steps


def _reported(steps: Sequence[Step], doing: str) -> Iterator[Step]:
    for number, step in enumerate(steps):
        if number % (len(steps) // _REPORTS + 1) == 0:
            LOGGER.debug(f"{doing}...", extra={"done": number / len(steps)})
        yield step
