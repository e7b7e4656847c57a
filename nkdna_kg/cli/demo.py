"""demo."""

import click

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.cli.common import with_kb
from nkdna_kg.cli.learning import seed_option
from nkdna_kg.examples import maze, reasoning, wine

_DEMOS = {"maze": maze.run, "wine": wine.run, "reasoning": reasoning.run}


@click.command()
@click.argument("name", type=click.Choice(list(_DEMOS)), required=False)
@seed_option
@with_kb
def demo(kb: KnowledgeBase, name: str | None, seed: int) -> None:
    """Run a demo, or all of them. Each leaves its domain in the knowledge base."""
    for each in [name] if name else _DEMOS:
        click.echo(f"== {each} ==\n")
        for text in _DEMOS[each](kb, seed):
            click.echo(text)
        click.echo()


COMMANDS = (demo,)
