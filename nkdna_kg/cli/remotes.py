"""push and pull."""

import sys
from dataclasses import astuple, fields
from typing import Any

import click

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.cli.common import Command, format_option, print_table, with_kb
from nkdna_kg.model.conflicts import EVERY
from nkdna_kg.model.transfers import Transfer

token_option = click.option(
    "--token-file", metavar="FILE", help="Holds the token for a hub. Default: $NKDNA_HUB_TOKEN."
)


def _sides(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = (text.rpartition("=") for text in given)
    return {name.strip() or EVERY: side.strip().lower() for name, _, side in pairs}


prefer_option = click.option(
    "--prefer",
    metavar="[NAME=]SIDE",
    multiple=True,
    callback=_sides,
    help="Settle a conflict, or all, for ours or theirs. Repeatable.",
)


def _transfer_options(command: Command) -> Command:
    for option in (
        format_option("csv"),
        token_option,
        click.option("--with-graphs", is_flag=True, help="Include the users' own graphs."),
        click.option("--with-experience", is_flag=True, help="Include the recorded rows."),
        click.argument("domain", metavar="[DOMAIN]", required=False),
        click.argument("remote"),
    ):
        command = option(command)
    return command


@click.command()
@_transfer_options
@click.option("--drop-rows", is_flag=True, help="Let the remote lose rows that this copy lacks.")
@with_kb
def push(kb: KnowledgeBase, remote: str, form: str, **options: Any) -> None:
    """Send a domain, or all, to REMOTE: a folder, s3://BUCKET/PREFIX or a hub's address."""
    _print(form, kb.push(remote, **options))


@click.command()
@_transfer_options
@click.option("--at", metavar="VERSION", help="Pin this version; `latest` lifts the pin.")
@click.option("--as", "name", metavar="DOMAIN", help="The name that it gets here.")
@prefer_option
@click.option("--replace", is_flag=True, help="Take the remote's version in place of merging.")
@click.option("--repair", is_flag=True, help="Only restore the files that `check` finds damaged.")
@with_kb
def pull(kb: KnowledgeBase, remote: str, form: str, **options: Any) -> None:
    """Take a domain, or all, from REMOTE, and merge where both sides have changed."""
    _print(form, transfers := kb.pull(remote, **options))
    if any(each.result == "damaged" for each in transfers):
        sys.exit(1)


def _print(form: str, transfers: list[Transfer]) -> None:
    rows = [list(astuple(each)) for each in transfers]
    for row in rows if form == "text" else ():
        row[2] = row[2] and row[2][:12]
    print_table(form, [field.name for field in fields(Transfer)], rows)


COMMANDS = (push, pull)
