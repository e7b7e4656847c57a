"""query and serve."""

import signal

import click
from pyoxigraph import RdfFormat, Triple, serialize

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.cli.common import format_option, pairs_of, print_table, with_kb
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.vocabulary import PREFIXES
from nkdna_kg.sparql.parameters import Typed, parameters_of
from nkdna_kg.sparql.saved import saved_queries, summary

_MEDIA_TYPES = {
    "json": ("application/sparql-results+json", "application/ld+json"),
    "xml": ("application/sparql-results+xml", "application/rdf+xml"),
    "tsv": ("text/tab-separated-values", "application/n-triples"),
}


@click.command()
@click.argument("query", metavar="[TEXT | FILE | SAVED_NAME]", required=False)
@click.argument("parameters", metavar="[NAME=VALUE...]", nargs=-1)
@click.option("--at", metavar="VERSION", help="A commit's number or a version, from `nkdna log`.")
@format_option("csv", "tsv", "xml")
@with_kb
def query(
    kb: KnowledgeBase, query: str | None, parameters: tuple[str, ...], at: str | None, form: str
) -> None:
    """Run a SPARQL query. Without one, list the saved queries and their parameters."""
    if query is None:
        rows = [(n, " ".join(parameters_of(q)), summary(q)) for n, q in saved_queries().items()]
        print_table(form, ("name", "parameters", "purpose"), rows)
        return
    values = {name: Typed(value) for name, value in pairs_of(parameters).items()}
    if "at" in values:
        raise InputError("`at` is no parameter; use --at")
    # Python's own handler would wait for the engine, which cannot be cancelled.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if form in _MEDIA_TYPES:
        click.echo(kb.query_as(_MEDIA_TYPES[form], query, at=at, **values).removesuffix(b"\n"))
        return
    results = kb.query(query, at=at, **values)
    if form == "text" and results.is_graph:
        triples = (Triple(*row.terms()) for row in results)
        click.echo(serialize(triples, format=RdfFormat.TURTLE, prefixes=PREFIXES), nl=False)
    elif form == "text" and results.answer is not None:
        click.echo(_spelt(results.answer))
    else:
        print_table(form, results.columns, (map(_spelt, row) for row in results))


def _spelt(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="Default: 8000. 0 takes a free one."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=limits.QUERY_SECONDS,
    help=f"Seconds that a query may take. Default: {limits.QUERY_SECONDS:g}.",
)
@with_kb
def serve(kb: KnowledgeBase, port: int, timeout: float) -> None:
    """Answer SPARQL queries at /sparql, read-only and on this machine alone."""
    from nkdna_kg.server import serving

    if not list(kb):
        click.echo(f"{kb.path} has no domains yet.", err=True)
    serving.serve(kb.path, port, timeout)


COMMANDS = (query, serve)
