"""Checking a whole knowledge base: its log, its objects, and its current knowledge."""

from collections.abc import Iterator
from contextlib import contextmanager

from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.rdf.validation import Finding, Report, validate
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository


def audit(repository: Repository, *, reference: bool = False) -> Report:
    """With `reference`, pySHACL runs the shapes."""
    findings: list[Finding] = []
    checked = 0

    @contextmanager
    def noting(place: str) -> Iterator[None]:
        try:
            yield
        except NkdnaError as error:
            findings.append(Finding(place, None, str(error)))

    contents = repository.contents
    for number in range(1, len(repository.folder.names("log")) + 1):
        with noting(f"commit {number}"):
            for name in filter(None, repository.log.read(number).moves.values()):
                version = contents.version(name)
                for held in (version.triples, *version.tensors):
                    contents.objects.get(held)
    with noting("the log"):
        snapshot = repository.current()
        for key, head in snapshot.heads.items():
            with noting(key.replace("/", " ", 1)):
                report = validate(contents.triples(head), reference=reference)
                findings += report.findings
                checked += report.nodes_checked
                if key.startswith("domain/") and report.conforms:
                    knowledge = contents.knowledge(head)
                    rows = snapshot.present_rows(knowledge.name)
                    SetDomain(knowledge, rows).validated()
                    checked += sum(map(len, rows.values()))
    return Report(tuple(findings), checked)
