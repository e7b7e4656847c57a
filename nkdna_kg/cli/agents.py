"""The options that commands share for agents."""

from collections.abc import Callable
from typing import Any

import click

from nkdna_kg.cli.common import Command

_OPTIONS: dict[str, dict[str, Any]] = {
    "env": {"metavar": "GYM_ID|FILE", "help": "A Gymnasium environment, or a maze's file."},
    "steps": {"type": int, "help": "The steps to take there; 0 learns from recorded ones alone."},
    "observations": {"metavar": "NAME,NAME", "help": "Names for the observed values, in order."},
    "actions": {"metavar": "NAME,NAME", "help": "Names for the actions, in order."},
    "max-rules": {"type": int, "help": "The most rules that a policy gets. Default: 64."},
    "keep-latest": {"type": int, "help": "Keep only this many experiences; 0 keeps all."},
    "tune": {
        "metavar": "NAME=NUMBER",
        "multiple": True,
        "help": "A setting of deep Q-learning, such as rate=0.001. Repeatable.",
    },
    "ray": {"metavar": "ADDRESS", "help": "Do the work on this Ray cluster, with the same result."},
    "statistics": {"metavar": "FILE|none", "help": "A policy's VecNormalize statistics, as JSON."},
}


def agent_options(*names: str) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for name in reversed(names):
            command = click.option(f"--{name}", **_OPTIONS[name])(command)
        return command

    return add
