"""The options of import that describe an ONNX model."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from nkdna_kg.exchange.files import read_text


def _names(text: str) -> list[str]:
    """Separated by commas, or with @ one to a line in a file."""
    parts = read_text(Path(text[1:])).splitlines() if text.startswith("@") else text.split(",")
    names = [part.strip() for part in parts if part.strip()]
    if text.startswith("@") and not names:
        raise click.UsageError(f"{text[1:]} is empty.")
    return names


def _codes(texts: tuple[str, ...]) -> dict[str, list[str]]:
    pairs = [text.partition("=") for text in texts]
    if not all(labels for _, _, labels in pairs):
        raise click.UsageError("--codes takes COLUMN=LABEL,LABEL...")
    return {name.strip(): _names(labels) for name, _, labels in pairs}


_READERS: dict[str, Callable[[Any], Any]] = {
    "columns": _names, "codes": _codes, "labels": _names, "mean": _names, "std": _names,
    "target_mean": _names, "target_std": _names,
    "output": str, "pixels": float, "ignore": list, "max_conditions": int,
}  # fmt: skip
_OPTIONS = (
    click.option(
        "--data", metavar="FILE", help="Rows that name a model's inputs, to extract from."
    ),
    click.option("--columns", metavar="A,B...", help="The columns that it reads, in its order."),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="A column it does not read."),
    click.option(
        "--codes", metavar="COLUMN=A,B...", multiple=True, help="Categories read as 0, 1..."
    ),
    click.option("--labels", metavar="A,B...", help="Its classes in order, or @FILE, one a line."),
    click.option("--output", metavar="NAME", help="The output to decide by."),
    click.option("--mean", metavar="X,Y...", help="What it expects taken from its inputs."),
    click.option("--std", metavar="X,Y...", help="What it expects them divided by after that."),
    click.option("--target-mean", metavar="X", help="What was taken from its target in training."),
    click.option("--target-std", metavar="X", help="What that was divided by after that."),
    click.option("--pixels", type=float, help="The value of white in its images: 1 or 255."),
    click.option("--max-conditions", type=int, help="The most conditions in its rules."),
)


def adoption_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes on `data`, and those of the others that were given."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        texts = {name: given.pop(name) for name in _READERS}
        read = {name: _READERS[name](x) for name, x in texts.items() if x not in (None, ())}
        command(**given, **read)

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options
