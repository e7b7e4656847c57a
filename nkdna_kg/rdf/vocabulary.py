"""Namespaces, and the IRIs of a domain's parts."""

from functools import cache
from urllib.parse import quote, unquote

from pyoxigraph import NamedNode

NK = "https://w3id.org/nkdna#"
DOMAINS = "https://w3id.org/nkdna/domain/"
GRAPHS = "https://w3id.org/nkdna/graph/"
SWRL, SWRLB = "http://www.w3.org/2003/11/swrl#", "http://www.w3.org/2003/11/swrlb#"
PREFIXES = {
    "nk": NK,
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "sh": "http://www.w3.org/ns/shacl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "dcterms": "http://purl.org/dc/terms/",
    "prov": "http://www.w3.org/ns/prov#",
    "mls": "http://www.w3.org/ns/mls#",
}


@cache
def term(name: str) -> NamedNode:
    """The IRI for a prefixed name such as `nk:Domain`."""
    prefix, _, local = name.partition(":")
    return NamedNode(PREFIXES[prefix] + local)


TYPE = term("rdf:type")
LABEL = term("rdfs:label")
POSITION = term("nk:position")
UNQUALIFIED = {
    term("owl:qualifiedCardinality"): term("owl:cardinality"),
    term("owl:minQualifiedCardinality"): term("owl:minCardinality"),
    term("owl:maxQualifiedCardinality"): term("owl:maxCardinality"),
}


def segment(name: str) -> str:
    """A name as one step of an IRI's path."""
    # Other tools would resolve `.` and `..` away.
    if not name.strip("."):
        return name.replace(".", "%2E")
    # A file's name need not be UTF-8.
    return quote(name, safe="", errors="surrogatepass")


def name_of(iri: str) -> str:
    """The name in the last step of an IRI that `segment` made."""
    return unquote(iri.rpartition("/")[2])


def domain_iri(domain: str) -> str:
    return DOMAINS + segment(domain)


def file_graph(stem: str) -> str:
    """The graph for a file's triples that name none, which is also its base IRI."""
    return GRAPHS + segment(stem)


def part_iri(domain: str, folder: str, name: str) -> NamedNode:
    """The IRI of a named part: a variable, concept, rule, state or batch."""
    return NamedNode(f"{domain_iri(domain)}/{folder}/{segment(name)}")


def category_iri(domain: str, variable: str, label: str) -> NamedNode:
    return NamedNode(f"{part_iri(domain, 'variable', variable).value}/category/{segment(label)}")


def experience_prefix(domain: str) -> str:
    """An experience's IRI is this, its batch's id, a slash, and its position from 1."""
    return f"{domain_iri(domain)}/experience/"


def shortened(text: str) -> str:
    """Write the known namespaces in a message as prefixes."""
    iri = text.removeprefix("<").removesuffix(">")
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace):
            return f"{prefix}:{iri.removeprefix(namespace)}"
    return text
