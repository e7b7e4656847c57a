"""Notes for the user. They go through logging, so a program can silence or collect them."""

import logging

LOGGER = logging.getLogger("nkdna_kg")


def note(message: str) -> None:
    """Something that was done to the user's data, or left undone, that they should know."""
    LOGGER.warning(message)


def status(message: str) -> None:
    """What is going on; shown by the command line, and not in Python unless asked for."""
    LOGGER.info(message)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
