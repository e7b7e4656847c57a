"""Checking a knowledge base or a file. Faults are findings; being unable to check raises."""

from pathlib import Path

from nkdna_kg.api.importing import read_bundle, rules_change
from nkdna_kg.exchange.files import read_text
from nkdna_kg.exchange.rdf_files import FORMATS, check_rdf
from nkdna_kg.model.errors import InputError, UnknownNameError, ValidationError
from nkdna_kg.rdf.validation import Finding, Report, validate
from nkdna_kg.store.audit import audit
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.repository import Repository


def check(repository: Repository, path: Path | None, reference: bool) -> Report:
    if path is None:
        if not repository.folder.exists("log"):
            raise InputError(f"there is no knowledge base at {repository.folder.root}")
        return audit(repository, reference=reference)
    report = Report((), 0)
    try:
        if path.suffix.lower() in FORMATS:
            report = check_rdf(path, reference=reference)
            if not report.conforms:
                return report
        triples = [triple for change in _changes(repository, path) for triple in change.validated()]
    except (ValidationError, UnknownNameError) as error:
        finding = Finding(str(path), None, str(error).removeprefix(str(path)).lstrip(":, "))
        return Report((finding,), report.nodes_checked)
    return report if report.nodes_checked else validate(triples, reference=reference)


def _changes(repository: Repository, path: Path) -> list[SetDomain | SetGraph]:
    if path.suffix.lower() == ".rules":
        return [rules_change(repository, repository.current(), read_text(path), str(path), None)]
    bundle = read_bundle(path)
    return [*bundle.domains, *bundle.graphs]
