"""What a server holds of each domain, written down in a graph on that server.

A part is entered only once its triples have been counted there, and is struck before it is
touched. A domain is `unfinished` from before its first change until after its last.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from pyoxigraph import NamedNode

from nkdna_kg.exchange.endpoints.fetching import Fetcher
from nkdna_kg.rdf.vocabulary import DOMAINS, NK, domain_iri, name_of, term
from nkdna_kg.sparql.entities import terms_of
from nkdna_kg.sparql.subqueries import Subquery
from nkdna_kg.sparql.values import python_value

LEDGER = NamedNode(f"{NK}published")
STATE, UNFINISHED, WHOLE = term("owl:versionInfo"), "unfinished", "whole"
_VERSION, _PART, _DIGEST = (
    NamedNode(f"http://purl.org/dc/terms/{name}")
    for name in ("hasVersion", "hasPart", "identifier")
)


@dataclass
class Entry:
    """`graphs` has each part's digest, or None for one that may be half written."""

    version: str | None = None
    whole: bool = False
    graphs: dict[str, str | None] = field(default_factory=dict)


def read_ledger(fetcher: Fetcher) -> dict[str, Entry]:
    """By the domain's name. No graph outside a domain's own IRI counts as its part."""
    rows = fetcher.rows(Subquery(f"{{ GRAPH {LEDGER} {{ ?s ?p ?o }} }}"), "ops")
    terms = terms_of(cell for row in rows for cell in row)
    facts: dict[tuple[str, object], list[str]] = defaultdict(list)
    for value, link, subject in rows:
        facts[python_value(terms[subject]), terms[link]].append(str(python_value(terms[value])))

    def one(subject: str, link: NamedNode) -> str | None:
        values = facts.get((subject, link), [])
        return values[0] if len(values) == 1 and values[0].isalnum() else None

    entries = {}
    for iri in {subject for subject, _ in facts if subject.startswith(DOMAINS)}:
        if iri == domain_iri(name_of(iri)):
            graphs = [
                graph
                for graph in facts.get((iri, _PART), ())
                if f"{graph}/".startswith(f"{iri}/") and f"<{graph}>" in terms
            ]
            digests = {graph: one(graph, _DIGEST) for graph in graphs}
            entries[name_of(iri)] = Entry(one(iri, _VERSION), one(iri, STATE) == WHOLE, digests)
    return entries


# Each function below gives updates, in an order that is safe to interrupt anywhere: Virtuoso does
# not carry out several as one.


def opening(name: str, version: str | None) -> list[str]:
    domain = f"<{domain_iri(name)}>"
    marks = [_add(f'{domain} {STATE} "{UNFINISHED}"'), _strike(domain, STATE, but=UNFINISHED)]
    return marks + (_set(domain, _VERSION, version) if version else [])


def closing(name: str) -> list[str]:
    return _set(f"<{domain_iri(name)}>", STATE, WHOLE)


def forgetting(name: str) -> list[str]:
    return [_strike(f"<{domain_iri(name)}>", "?link")]


def starting(name: str, graph: str) -> list[str]:
    return [_strike(f"<{graph}>", _DIGEST), _add(f"<{domain_iri(name)}> {_PART} <{graph}>")]


def finishing(graph: str, digest: str) -> list[str]:
    return [_add(f'<{graph}> {_DIGEST} "{digest}"')]


def dropping(name: str, graph: str) -> list[str]:
    unlisting = f"DELETE DATA {{ GRAPH {LEDGER} {{ <{domain_iri(name)}> {_PART} <{graph}> }} }}"
    return [_strike(f"<{graph}>", _DIGEST), f"DROP SILENT GRAPH <{graph}>", unlisting]


def _set(subject: str, link: NamedNode, text: str) -> list[str]:
    return [_add(f'{subject} {link} "{text}"'), _strike(subject, link, but=text)]


def _add(triple: str) -> str:
    return f"INSERT DATA {{ GRAPH {LEDGER} {{ {triple} }} }}"


def _strike(subject: str, link: object, but: str = "") -> str:
    quad = f"GRAPH {LEDGER} {{ {subject} {link} ?value }}"
    return f'DELETE {{ {quad} }} WHERE {{ {quad} FILTER(STR(?value) != "{but}") }}'
