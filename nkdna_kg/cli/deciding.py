"""decide and recall."""

import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.cli.common import (
    decimal_option,
    format_option,
    pairs_of,
    print_json,
    print_table,
    with_kb,
)
from nkdna_kg.model.decision import USINGS, Decision, Explanation, Using
from nkdna_kg.model.variables import label_text

_COLUMNS = ("decision", "source", "rule", "confidence")
_ERRORS_SHOWN = 10


@click.command()
@click.argument("domain")
@click.argument("case", metavar="(FILE | NAME=VALUE...)", nargs=-1, required=True)
@click.option("--using", type=click.Choice(USINGS), default="all", help="Who may decide.")
@click.option("--why", is_flag=True, help="Give the reasons for each decision.")
@decimal_option
@format_option("csv")
@with_kb
def decide(
    kb: KnowledgeBase,
    domain: str,
    case: tuple[str, ...],
    using: Using,
    why: bool,
    decimal: Any,
    form: str,
) -> None:
    """Decide one case, or each row of FILE.

    A variable that is not named is missing. A row with a fault fails alone, with exit status 2.
    """
    decider = kb[domain]
    is_file = len(case) == 1 and ("=" not in case[0] or os.path.isfile(case[0]))  # noqa: PTH113
    decisions: Sequence[Decision]
    if why:
        explained = (
            list(decider.explain_all(case[0], using=using, decimal=decimal))
            if is_file
            else [decider.explain(pairs_of(case), using=using)]
        )
        decisions = [explanation.decision for explanation in explained]
        _print_explained(explained, form, numbered=is_file)
    else:
        decisions = list(
            decider.decide_all(case[0], using=using, decimal=decimal)
            if is_file
            else [decider.decide(pairs_of(case), using=using)]
        )
        if form == "json":
            print_json(list(map(_as_json, decisions)))
        else:
            print_table(form, _COLUMNS, map(_as_row, decisions))
    if errors := [decision.error for decision in decisions if decision.error]:
        for error in errors[:_ERRORS_SHOWN]:
            click.echo(f"Error: {error}", err=True)
        if len(errors) > 1:
            click.echo(f"{len(errors):,} of {len(decisions):,} rows failed.", err=True)
        sys.exit(2)


@click.command()
@click.argument("domain")
@click.argument("case", metavar="NAME=VALUE...", nargs=-1, required=True)
@click.option("--count", type=int, default=5, help="How many to show. Default: 5.")
@format_option("csv")
@with_kb
def recall(kb: KnowledgeBase, domain: str, case: tuple[str, ...], count: int, form: str) -> None:
    """Show the recorded experiences that are most like a case."""
    similar, knowledge = kb[domain].recall(pairs_of(case), count), kb[domain].knowledge
    if form == "json":
        print_json(list(map(asdict, similar)))
        return
    columns = ("experience", "similarity", knowledge.outcome.name, *knowledge.variables)
    print_table(
        form, columns, ((s.id, s.similarity, s.outcome, *s.values.values()) for s in similar)
    )


def _print_explained(explained: list[Explanation], form: str, *, numbered: bool) -> None:
    if form == "json":
        print_json([_as_json(each.decision) | {"why": _reasons_json(each)} for each in explained])
    elif form == "csv":
        rows = ((*_as_row(each.decision), "; ".join(each.reasons())) for each in explained)
        print_table(form, (*_COLUMNS, "why"), rows)
    else:
        for number, explanation in enumerate(explained, 1):
            click.echo(f"Case {number}: {explanation}" if numbered else str(explanation))


def _reasons_json(explanation: Explanation) -> dict[str, Any]:
    rules, network = explanation.rules, explanation.network
    return asdict(explanation) | {
        "decision": explanation.headline(),
        "rules": rules and _as_json(rules),
        "network": network and _as_json(network),
    }


def _as_row(decision: Decision) -> tuple[Any, ...]:
    value = decision.value
    spelled = label_text(value) if isinstance(value, int) else value
    return spelled, decision.source, decision.rule, decision.confidence


def _as_json(decision: Decision) -> dict[str, Any]:
    fields = dict(zip(_COLUMNS, _as_row(decision), strict=True))
    return fields | {"error": decision.error} if decision.error else fields


COMMANDS = (decide, recall)
