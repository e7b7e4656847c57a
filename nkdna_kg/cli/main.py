"""The entry point: its one global option, its commands and its exit statuses."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from nkdna_kg.cli.terminal import discard_output, echo
from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.model.notes import LOGGER
from nkdna_kg.model.option_names import without_keywords

# Each is MODULE.FUNCTION in this folder, and is loaded when it is asked for.
SECTIONS = {
    "Getting started": {"demo": "demo.demo", "samples": "demo.samples"},
    "Learning": {
        "learn": "learning.learn",
        "record": "learning.record",
        "extract": "learning.extract",
        "collect": "collecting.collect",
        "teach": "skills.teach",
        "evolve": "catalogue.evolve",
    },
    "Reading": {
        "list": "showing.list_domains",
        "show": "showing.show",
        "rules": "showing.rules",
        "theory": "showing.theory",
        "skills": "skills.skills",
        "check": "checking.check",
    },
    "Deciding": {
        "decide": "deciding.decide",
        "recall": "experience.recall",
        "prognosis": "experience.prognosis",
        "similarity": "experience.similarity",
        "remember": "experience.remember",
        "settle": "experience.settle",
        "mission": "missions.mission",
    },
    "The graph": {
        "query": "querying.query",
        "update": "querying.update",
        "assert": "learning.assert_decisions",
        "serve": "querying.serve",
        "token": "tokens.token",
    },
    "Sharing": {
        "export": "sharing.export",
        "import": "sharing.import_file",
        "push": "remotes.push",
        "pull": "remotes.pull",
        "card": "catalogue.card",
        "search": "catalogue.search",
        "publish": "publishing.publish",
    },
    "History": {
        "log": "history.log",
        "diff": "history.diff",
        "revert": "history.revert",
        "forget": "forgetting.forget",
    },
}
_PLACES = {name: place for section in SECTIONS.values() for name, place in section.items()}
# As a shell reports a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name click suggests the nearest of those that are loaded.
        for name in [cmd_name] if cmd_name in _PLACES else _PLACES:
            module, function = _PLACES[name].split(".")
            self.add_command(getattr(import_module(f"nkdna_kg.cli.{module}"), function), name)
        return self.commands.get(cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_PLACES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(100)) for c in commands])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _ended_as_by_a_signal():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _ended_as_by_a_signal():
            return super().invoke(ctx)


@contextmanager
def _ended_as_by_a_signal() -> Iterator[None]:
    """click would end both of these with status 1, which means that a check found faults."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        discard_output()
        sys.exit(_PIPE_CLOSED)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--kb",
    metavar="DIR",
    help="The knowledge base: a folder, which the first write creates, or s3://BUCKET/PREFIX. "
    "It may also follow the command. Default: $NKDNA_KB, or else ./knowledge.",
)
@click.version_option(package_name="nkdna-kg")
@click.pass_context
def nkdna(context: click.Context, kb: str | None) -> None:
    """Learn networks and rules from experience, and keep them as a knowledge graph.

    Results go to standard output, and progress and notes to standard error. The exit status is 0
    when done, 1 if a check found faults, and 2 for bad input or usage.
    """
    context.obj = kb


def main() -> None:
    # A stream that was closed, as by `2>&-`, is None.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    # The operating system's own choice cannot hold every label, on Windows least of all.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    LOGGER.addHandler(logging.StreamHandler())
    LOGGER.setLevel(logging.INFO)
    try:
        # On Windows click would expand the * of a token's right, and the $name of a query.
        nkdna(prog_name="nkdna", windows_expand_args=False)
    except NkdnaError as error:
        echo(f"Error: {without_keywords(str(error))}", err=True)
        sys.exit(2)
