"""query, update and serve."""

import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from pyoxigraph import RdfFormat, Triple, serialize

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.cli.common import (
    format_option,
    pairs_of,
    print_json,
    print_table,
    stacked,
    with_kb,
)
from nkdna_kg.cli.terminal import echo, echo_data
from nkdna_kg.exchange.spreadsheets import inert_tsv
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.rdf.vocabulary import PREFIXES
from nkdna_kg.sparql.budget import Budget, ending_past
from nkdna_kg.sparql.parameters import Typed, parameters_of
from nkdna_kg.sparql.saved import saved_queries, summary

_MEDIA_TYPES = {
    "json": ("application/sparql-results+json", "application/ld+json"),
    "xml": ("application/sparql-results+xml", "application/rdf+xml"),
    "tsv": ("text/tab-separated-values", "application/n-triples"),
}


def _seconds(_: click.Context, __: click.Parameter, given: float) -> float:
    # It is within every range of click's, and no time is ever past it.
    if math.isnan(given):
        raise click.BadParameter("nan is not a number of seconds.")
    return given


_limit_options = stacked(
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=click.FloatRange(0, 86_400, min_open=True),
        callback=_seconds,
        default=limits.QUERY_SECONDS,
        help=f"The time that a query may take. Default: {limits.QUERY_SECONDS:g}.",
    ),
    click.option(
        "--memory",
        metavar="MB",
        type=click.IntRange(200),
        help="The memory that queries may take. Default: half of the machine's.",
    ),
    click.option(
        "--allow-host",
        "allow_hosts",
        metavar="HOST[:PORT]",
        multiple=True,
        help="A host that SERVICE and LOAD may reach. Repeatable.",
    ),
)


@contextmanager
def _limited(
    kb: KnowledgeBase, timeout: float, memory: int | None, allow_hosts: tuple[str, ...]
) -> Iterator[KnowledgeBase]:
    """Printing comes after it, so that a limit never cuts a result short."""
    # Python's own handler would wait for the engine, which cannot be cancelled.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with ending_past(Budget(timeout, memory)):
        yield KnowledgeBase(kb.path, allow_hosts=allow_hosts)


@click.command()
@click.argument("query", metavar="[TEXT | FILE | SAVED_NAME]", required=False)
@click.argument("parameters", metavar="[NAME=VALUE...]", nargs=-1)
@click.option("--at", metavar="VERSION", help="A commit's number or a version, from `nkdna log`.")
@_limit_options
@format_option("csv", "tsv", "xml")
@with_kb
def query(
    kb: KnowledgeBase,
    query: str | None,
    parameters: tuple[str, ...],
    at: str | None,
    form: str,
    **options: Any,
) -> None:
    """Run a SPARQL query, or list the saved ones.

    NAME=VALUE sets a variable that the query declares with `VALUES ?NAME { default }`.

    \b
    nkdna query disagreements domain=loans
    nkdna query 'SELECT ?name { ?d a nk:Domain ; rdfs:label ?name }'

    See docs/sparql.md and docs/reference/sparql.md.
    """
    if query is None:
        rows = [(n, " ".join(parameters_of(q)), summary(q)) for n, q in saved_queries().items()]
        print_table(form, ("name", "parameters", "purpose"), rows)
        return
    values = {name: Typed(value) for name, value in pairs_of(parameters).items()}
    if "at" in values:
        raise InputError("`at` is no parameter; use --at")
    if form in _MEDIA_TYPES:
        with _limited(kb, **options) as limited:
            content = limited.query_as(_MEDIA_TYPES[form], query, at=at, **values)
        text = content.decode().removesuffix("\n") + "\n"
        echo_data(inert_tsv(text) if form == "tsv" else text)
        return
    with _limited(kb, **options) as limited:
        results = limited.query(query, at=at, **values)
    if form == "text" and results.is_graph:
        triples = (Triple(*row.terms()) for row in results)
        echo_data((serialize(triples, format=RdfFormat.TURTLE, prefixes=PREFIXES) or b"").decode())
    elif form == "text" and results.answer is not None:
        echo(_spelt(results.answer))
    else:
        print_table(form, results.columns, (map(_spelt, row) for row in results))


def _spelt(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


@click.command()
@click.argument("update", metavar="(TEXT | FILE)")
@_limit_options
@format_option()
@with_kb
def update(kb: KnowledgeBase, update: str, form: str, **options: Any) -> None:
    """Change your own graphs by SPARQL Update, as one commit.

    See docs/sparql.md.
    """
    with _limited(kb, **options) as limited:
        commit = limited.update(update)
    if form == "json":
        print_json({"commit": commit and commit.number})
    else:
        echo(f"Commit {commit.number}: {commit.message}" if commit else "Nothing changed.")


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="Default: 8000. 0 takes a free one."
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    help="Where to listen. Beyond this machine, reading needs a token too. Default: 127.0.0.1.",
)
@click.option(
    "--writable",
    is_flag=True,
    help="Let a token write: $NKDNA_TOKEN, one from `nkdna token`, or else one that is printed.",
)
@click.option("--own-graphs", is_flag=True, help="SPARQL sees your graphs alone, as stored.")
@click.option(
    "--cors", metavar="ORIGIN", multiple=True, help="A site whose pages may call. Repeatable."
)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=8, help="Most requests at a time. Default: 8."
)
@click.option(
    "--log",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Append the request log here. Default: standard error.",
)
@_limit_options
@with_kb
def serve(kb: KnowledgeBase, timeout: float, memory: int | None, **options: Any) -> None:
    """Serve the workbench, /sparql, /data and /api.

    By default it is read-only, and for this machine alone. See docs/workbench.md,
    docs/endpoint.md and docs/access.md.
    """
    from nkdna_kg.server import serving
    from nkdna_kg.server.settings import Settings

    if not list(kb):
        echo(f"{kb.path} has no domains yet.", err=True)
    serving.serve(Settings(kb.path, budget=Budget(timeout, memory), **options))
