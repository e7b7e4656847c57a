"""decide."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import click

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.api.records import decision_record, explanation_record
from nkdna_kg.cli.common import (
    format_option,
    pairs_of,
    print_json,
    print_table,
    reading_options,
    spelled,
    with_kb,
)
from nkdna_kg.exchange.decisions_csv import decisions_csv
from nkdna_kg.model.automaton import symbols_in
from nkdna_kg.model.decision import COLUMNS, USINGS, Decision, Explanation, Using
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.reading import Reading
from nkdna_kg.model.symbols import joined
from nkdna_kg.model.variables import Variable
from nkdna_kg.runtime.arrays import SUFFIXES
from nkdna_kg.runtime.decisions import Decisions

_ERRORS_SHOWN = 10
_PAIR_OR_FILE = re.compile(r"=|^/dev/|\.[A-Za-z]+$")
_IRI_STARTS = ("http://", "https://", "urn:", "<http", "<urn:")


@click.command()
@click.argument("name", metavar="DOMAIN")
@click.argument("case", metavar="(FILE | NAME=VALUE... | STRING)", nargs=-1, required=True)
@click.option("--using", type=click.Choice(USINGS), default="all", help="Who may decide.")
@click.option("--why", is_flag=True, help="Give the reasons, and the smallest change that matters.")
@reading_options
@format_option("csv")
@with_kb
def decide(
    kb: KnowledgeBase,
    name: str,
    case: tuple[str, ...],
    using: Using,
    why: bool,
    form: str,
    **reading: Unpack[Reading],
) -> None:
    """Decide one case, or each row of FILE; or images, .npy arrays, or a folder of them.

    A grammar takes its STRING alone.
    A variable that is not named is missing. A row with a fault fails alone, with exit status 2.
    """
    domain = kb[name]
    if case[0].startswith(_IRI_STARTS):
        call = f'nk:decide("{name}", <{case[0].strip("<>")}>)'
        raise InputError(
            "decide takes a file on this machine or NAME=VALUE pairs; for an entity of your "
            f"graph, run nkdna query 'SELECT ({call} AS ?decision) {{}}'"
        )
    case = _with_string_named(domain.knowledge, case)
    printer = _Printer(domain.knowledge.outcome, form)
    # Unlike Path.is_file, this does not raise for a pair that is too long to be a file's name.
    if len(case) > 1 and all(each.lower().endswith(SUFFIXES) and "=" not in each for each in case):
        files = [Path(each) for each in case]
        if why:
            printer.explanations(domain.explain_all(files, using=using), numbered=True)
        else:
            printer.decisions(domain.decide_all(files, using=using))
    elif len(case) > 1 or ("=" in case[0] and not os.path.isfile(case[0])):  # noqa: PTH113
        if any(reading.values()):
            raise click.UsageError("--decimal, --date-order, --missing and --sheet are for a FILE.")
        if why:
            printer.explanations([domain.explain(pairs_of(case), using=using)], numbered=False)
        else:
            printer.decisions([domain.decide(pairs_of(case), using=using)])
    elif why:
        printer.explanations(domain.explain_all(case[0], using=using, **reading), numbered=True)
    else:
        printer.decisions(domain.decide_all(case[0], using=using, **reading))
    if errors := printer.errors:
        for error in errors[:_ERRORS_SHOWN]:
            click.echo(f"Error: {error}", err=True)
        if printer.count > 1:
            click.echo(f"{len(errors):,} of {printer.count:,} rows failed.", err=True)
        sys.exit(2)


def _with_string_named(knowledge: Knowledge, case: tuple[str, ...]) -> tuple[str, ...]:
    """For a grammar, what is neither a file nor a pair is the string."""
    if (automaton := knowledge.automaton) is None or os.path.isfile(case[0]):  # noqa: PTH113
        return case
    name, text = knowledge.inputs[0].name, joined(case, automaton.reads)
    spelt = set(symbols_in(text, automaton.reads)) <= set(automaton.symbols)
    return (f"{name}={text}",) if spelt or not _PAIR_OR_FILE.search(text) else case


class _Printer:
    """Prints decisions in one format, and keeps count of those that failed."""

    def __init__(self, outcome: Variable, form: str) -> None:
        self._outcome, self._form = outcome, form
        self.errors: list[str] = []
        self.count = 0

    def decisions(self, decisions: Iterable[Decision]) -> None:
        if self._form == "csv" and isinstance(decisions, Decisions) and not decisions.arrays:
            click.echo(decisions_csv(decisions), nl=False, color=True)
            self.errors = [cause for _, cause in sorted(decisions.errors.items())]
            self.count = len(decisions)
        elif self._form == "json":
            _print_records(
                map(partial(decision_record, self._outcome), map(self._counted, decisions))
            )
        else:
            print_table(self._form, COLUMNS, map(self._row, map(self._counted, decisions)))

    def explanations(self, explanations: Iterable[Explanation], *, numbered: bool) -> None:
        pairs = ((self._counted(each.decision), each) for each in explanations)
        if self._form == "json":
            print_json([explanation_record(self._outcome, each) for _, each in pairs])
        elif self._form == "csv":
            rows = ((*self._row(d), d.error or "; ".join(each.reasons())) for d, each in pairs)
            print_table(self._form, (*COLUMNS, "why"), rows)
        else:
            for _, each in pairs:
                click.echo(f"Case {self.count}: {each}" if numbered else str(each))

    def _counted(self, decision: Decision) -> Decision:
        self.count += 1
        if decision.error:
            self.errors.append(decision.error)
        return decision

    def _row(self, decision: Decision) -> tuple[Any, ...]:
        value = spelled(self._outcome, decision.value)
        return value, decision.source, decision.rule, decision.confidence


def _print_records(records: Iterator[dict[str, Any]]) -> None:
    """One to a line, which is several times as fast as indenting them."""
    lines = map(json.JSONEncoder(ensure_ascii=False).encode, records)
    click.echo("[" + ",".join(f"\n  {line}" for line in lines) + "\n]")


COMMANDS = (decide,)
