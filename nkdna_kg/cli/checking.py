"""check."""

import sys
from dataclasses import asdict

import click

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.cli.common import format_option, print_json, print_table, with_kb


@click.command()
@click.argument("file", required=False)
@click.option("--reference", is_flag=True, help="Run the shapes with pySHACL.")
@format_option("csv")
@with_kb
def check(kb: KnowledgeBase, file: str | None, reference: bool, form: str) -> None:
    """Check the knowledge base, or FILE without importing it. Faults give exit status 1."""
    report = kb.check(file, reference=reference)
    if form == "json":
        print_json({"conforms": report.conforms} | asdict(report))
    elif form == "csv":
        rows = (asdict(finding).values() for finding in report.findings)
        print_table(form, ("focus_node", "path", "message", "value"), rows)
    else:
        for finding in report.findings:
            click.echo(finding)
        click.echo(
            f"Checked {report.nodes_checked:,} nodes: {len(report.findings) or 'no'} faults."
        )
    sys.exit(0 if report.conforms else 1)


COMMANDS = (check,)
