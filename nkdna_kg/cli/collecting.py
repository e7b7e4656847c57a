"""collect."""

from typing import Any

import click

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.cli.agents import agent_options
from nkdna_kg.cli.common import format_option, with_kb
from nkdna_kg.cli.learning import print_recorded, seed_option
from nkdna_kg.model.decision import USINGS


@click.command()
@click.argument("domain")
@click.option("--steps", type=int, default=10_000, help="The steps to take. Default: 10,000.")
@click.option(
    "--explore", type=float, default=0.1, help="The chance of a random action. Default: 0.1."
)
@click.option("--using", type=click.Choice(USINGS), default="all", help="Who chooses the actions.")
@agent_options("env", "ray", "observations", "actions", "keep-latest")
@seed_option
@format_option()
@with_kb
def collect(kb: KnowledgeBase, domain: str, form: str, **options: Any) -> None:
    """Let a domain act in its environment, and record the steps, without training.

    A domain that is new, or knows no answer, acts at random.
    """
    print_recorded(kb, domain, kb.collect(domain, **options), form)


COMMANDS = (collect,)
