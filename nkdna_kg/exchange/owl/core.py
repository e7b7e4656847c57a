"""The core ontology as one file for an editor, and what a user has added to that file."""

from pyoxigraph import NamedNode, Triple

from nkdna_kg.exchange.owl.axioms import Document, is_declaration, triples_of
from nkdna_kg.exchange.owl.terms import ONTOLOGY
from nkdna_kg.model.errors import InputError, listed
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import NK, PREFIXES, TYPE, shortened, term

# The editor names new terms after the ontology, which so keeps them out of nk:.
CORE = "https://w3id.org/nkdna/ontology"
_STANDARD = tuple(PREFIXES[name] for name in ("rdf", "rdfs", "owl", "xsd"))


def core_triples() -> list[Triple]:
    """An OWL document has one header, so the modules are only described."""
    header = Triple(NamedNode(CORE), TYPE, ONTOLOGY)
    return [header, *(t for t in ontology() if t.object != ONTOLOGY)]


def without_core(triples: list[Triple]) -> list[Triple]:
    """What a copy of the core says beyond it; any other file whole. The core cannot be changed."""
    document = Document(triples)
    # A user's own ontology may declare our terms, but does not describe the modules.
    if not document.peek(NamedNode(f"{CORE}/core"), term("owl:versionInfo")):
        return triples
    core = Document(core_triples()).axioms()
    axioms = document.axioms()
    if lost := {_about(core[key]) for key in core.keys() - axioms.keys()}:
        raise InputError(
            f"it changes or lacks what the core ontology says of {listed(sorted(lost))}; the core "
            "can only be added to, so export it again, or keep your terms in a file of their own"
        )
    added = {
        key: axiom for key, axiom in axioms.items() if key not in core and not _implied(axiom[0])
    }
    return triples_of(added)


def _implied(triple: Triple) -> bool:
    if is_declaration(triple):
        return triple.subject.value.startswith(_STANDARD)
    return triple.object == ONTOLOGY and triple.subject.value.startswith(CORE)


def _about(axiom: list[Triple]) -> str:
    named = (node for triple in axiom for node in (triple.subject, triple.object))
    ours = (
        shortened(n.value) for n in named if isinstance(n, NamedNode) and n.value.startswith(NK)
    )
    return next(ours, shortened(str(axiom[0].subject)))
