"""What users' own triples may say: anything but what misspells our terms or passes for ours."""

from collections.abc import Iterable
from functools import cache

from pyoxigraph import NamedNode, Triple

from nkdna_kg.model.errors import ValidationError, unknown_name
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import DOMAINS, NK, TYPE, shortened, term

_DOMAIN = term("nk:Domain")


def mentions_ours(text: bytes) -> bool:
    """N-Triples that name none of our terms and domains can break none of our shapes."""
    return NK.encode() in text or DOMAINS.encode() in text


def check_terms(triples: Iterable[Triple]) -> None:
    """Every class and property in our namespace must be one that the ontology has."""
    for triple in triples:
        used = _term_used(triple)
        if used.startswith(NK) and used not in _our_terms():
            known, place = map(shortened, _our_terms()), f"at {triple.subject}"
            raise ValidationError(str(unknown_name("term", shortened(used), known, place)))


def is_reserved(iri: str) -> bool:
    return iri.startswith((DOMAINS, NK)) or iri == NK.removesuffix("#")


def check_users_graph(iri: str, triples: Iterable[Triple]) -> None:
    if is_reserved(iri):
        raise ValidationError("this name is kept for a domain or the ontology")
    for triple in triples:
        subject, used = triple.subject, _term_used(triple)
        of_domain = isinstance(subject, NamedNode) and subject.value.startswith(DOMAINS)
        if used == _DOMAIN.value or (of_domain and used.startswith((NK, DOMAINS))):
            raise ValidationError(f"this triple fits no part of a domain: {str(triple)[:400]}")


def _term_used(triple: Triple) -> str:
    used = triple.object if triple.predicate == TYPE else triple.predicate
    return used.value if isinstance(used, NamedNode) else ""


@cache
def _our_terms() -> dict[str, None]:
    subjects = (triple.subject for triple in ontology())
    iris = (subject.value for subject in subjects if isinstance(subject, NamedNode))
    return dict.fromkeys(iri for iri in iris if iri.startswith(NK))
