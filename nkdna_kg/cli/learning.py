"""learn, record and extract."""

from typing import Any

import click

from nkdna_kg.api.domain import Domain
from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.api.summary import headline, scores_text, summary
from nkdna_kg.cli.common import Command, decimal_option, format_option, print_json, with_kb
from nkdna_kg.learn.settings import parse_layers
from nkdna_kg.model.errors import InputError

seed_option = click.option(
    "--seed", type=int, default=0, help="The same seed gives the same result."
)
budget_option = click.option(
    "--max-conditions", type=int, help="The rules' budget. Default: as before, or else 32."
)


def column_options(command: Command) -> Command:
    for name, many, text in [
        ("--reward", False, "The rows are an agent's steps, and this column has the rewards."),
        ("--category", True, "A column that holds labels, such as codes. Repeatable."),
        ("--number", True, "A column that holds quantities. Repeatable."),
        ("--ignore", True, "A column to leave out. Repeatable."),
        ("--target", False, "The column to decide. A new domain needs it."),
    ]:
        command = click.option(name, metavar="COLUMN", multiple=many, help=text)(command)
    return decimal_option(command)


@click.command()
@click.argument("domain")
@click.argument("file", required=False)
@column_options
@seed_option
@budget_option
@click.option(
    "--model", type=click.Choice(["mlp"]), expose_value=False, help="The kind of network."
)
@click.option("--layers", metavar="N,N", help="Sizes of the hidden layers. Default: 128,64.")
@click.option("--epochs", type=int, help="Passes over the training rows.")
@click.option("--discount", type=float, help="For an agent: the weight of later rewards.")
@click.option(
    "--device", help="Where to train, such as cpu or cuda. Default: a GPU if there is one."
)
@click.option("--all-rows", is_flag=True, help="Hold no row out, and cross-validate the scores.")
@format_option()
@with_kb
def learn(
    kb: KnowledgeBase, domain: str, file: str | None, layers: str | None, form: str, **options: Any
) -> None:
    """Record FILE, train a network, extract rules, validate and commit.

    Without FILE, learn again from the domain's recorded experience.
    """
    sizes = None if layers is None else parse_layers(layers)
    _print_learned(kb.learn(domain, file, layers=sizes, **_with_types(options)), form)


@click.command()
@click.argument("domain")
@click.argument("file")
@column_options
@format_option()
@with_kb
def record(kb: KnowledgeBase, domain: str, file: str, form: str, **options: Any) -> None:
    """Add the rows of FILE to a domain's experience, without training."""
    added = kb.record(domain, file, **_with_types(options))
    total = kb[domain].experience_count
    if form == "json":
        print_json({"recorded": added, "experiences": total})
    else:
        click.echo(f"Recorded {added:,} rows; {domain} has {total:,}.")


@click.command()
@click.argument("domain")
@click.option("--method", type=click.Choice(["list"]), expose_value=False, help="How to extract.")
@budget_option
@seed_option
@format_option()
@with_kb
def extract(kb: KnowledgeBase, domain: str, form: str, **options: Any) -> None:
    """Extract rules again from a domain's network. Expert rules stay."""
    _print_learned(kb.extract(domain, **options), form)


def _with_types(options: dict[str, Any]) -> dict[str, Any]:
    numbers, categories = options.pop("number"), options.pop("category")
    if both := set(numbers) & set(categories):
        raise InputError(f"{both.pop()!r} cannot be both --number and --category")
    types = dict.fromkeys(numbers, "number") | dict.fromkeys(categories, "category")
    return options | {"types": types}


def _print_learned(domain: Domain, form: str) -> None:
    if form == "json":
        print_json(summary(domain))
    else:
        click.echo(f"{headline(domain)}\n{scores_text(domain)}")


COMMANDS = (learn, record, extract)
