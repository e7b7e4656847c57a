"""All that commands print passes through here, so that no name can command the terminal."""

import os
import sys

import click

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.escaping import plain_lines


def echo(text: object = "", *, err: bool = False) -> None:
    """Lines for people, who may read them through a pipe too."""
    if err:
        click.echo(plain_lines(str(text)), err=True)
    else:
        _write(plain_lines(str(text)) + "\n")


def echo_data(text: str) -> None:
    """Part of a file, which only a terminal does not get exactly."""
    _write(plain_lines(text) if sys.stdout.isatty() else text.encode(errors="backslashreplace"))


def discard_output() -> None:
    """Python flushes once more as it exits, which must not fail in turn."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _write(content: str | bytes) -> None:
    try:
        click.echo(content, nl=False)
    except BrokenPipeError:
        raise
    except OSError as error:
        discard_output()
        raise InputError(f"cannot write the output: {error.strerror}") from None
