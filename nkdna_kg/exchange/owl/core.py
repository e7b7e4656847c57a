"""The core ontology as one file for an editor, and what a user has added to that file."""

from pyoxigraph import Literal, NamedNode, Triple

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
    if not document.has(NamedNode(CORE), TYPE, ONTOLOGY) and not document.peek(
        NamedNode(f"{CORE}/core"), term("owl:versionInfo")
    ):
        return triples
    core, axioms = Document(core_triples()).axioms(), document.axioms()
    # Manchester syntax cannot hold what is said of a module.
    lost = [core[key] for key in core.keys() - axioms.keys() if not _is_annotation(core[key][0])]
    # Only the .owl export has a header for the modules together.
    lost = [axiom for axiom in lost if axiom[0].subject != NamedNode(CORE)]
    if names := sorted(set(map(_about, lost))):
        raise InputError(
            f"it changes or lacks what the core ontology says of {listed(names)}; "
            "the core can only be added to, so export it again, or keep your terms in a file of "
            "their own"
        )
    return triples_of({k: x for k, x in axioms.items() if k not in core and not _implied(x[0])})


def _is_annotation(triple: Triple) -> bool:
    return isinstance(triple.object, Literal) or triple.predicate == term("rdfs:isDefinedBy")


def _implied(triple: Triple) -> bool:
    iri = triple.subject.value if isinstance(triple.subject, NamedNode) else ""
    if is_declaration(triple):
        return iri.startswith(_STANDARD)
    return triple.object == ONTOLOGY and iri.startswith(CORE)


def _about(axiom: list[Triple]) -> str:
    named = (node for triple in axiom for node in (triple.subject, triple.object))
    ours = (
        shortened(n.value) for n in named if isinstance(n, NamedNode) and n.value.startswith(NK)
    )
    return next(ours, shortened(str(axiom[0].subject)))
