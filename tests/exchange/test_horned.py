"""What py-horned-owl reads comes out as OWL 2 maps it to RDF."""

import pytest
import rdflib
from rdflib.compare import isomorphic

from nkdna_kg import InputError
from nkdna_kg.exchange.ontologies import read_triples
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.rdf.vocabulary import PREFIXES, SWRL

DECLARED = "".join(f"@prefix {name}: <{iri}> ." for name, iri in PREFIXES.items())
FUNCTIONAL = r"""Prefix(:=<urn:x:>) Ontology(<urn:x:o>
    ClassAssertion(owl:Thing _:x) DataPropertyAssertion(:d _:x "_:_:\"@ ")
    DataPropertyAssertion(:d :a "a@b@en"^^rdf:PlainLiteral)
    SubClassOf(:A DataMaxCardinality(1 :d))
    DLSafeRule(Body(ClassAtom(:A :a)) Head()))"""
FROM_FUNCTIONAL = r"""[] a owl:Thing ; :d "_:_:\"@ " . :a :d "a@b"@en .
    :A rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :d ;
        owl:maxCardinality "1"^^xsd:nonNegativeInteger ] .
    [] a swrl:Imp ; swrl:head () ; swrl:body [ a swrl:AtomList ; rdf:rest () ;
        rdf:first [ a swrl:ClassAtom ; swrl:classPredicate :A ; swrl:argument1 :a ] ] ."""
MANCHESTER = """Prefix: : <urn:x:>
    Ontology: <urn:x:o>
    DataProperty: d Range: float, xsd:double
    Class: string
    Individual: a Types: string Facts: d 1.5f"""
FROM_MANCHESTER = """:d a owl:DatatypeProperty ; rdfs:range xsd:float, xsd:double .
    :string a owl:Class . :a a owl:NamedIndividual, :string ; :d "1.5"^^xsd:float ."""
OWL_XML = f"""<Ontology xmlns="{PREFIXES["owl"]}" ontologyIRI="urn:x:o">
    <DataPropertyAssertion><DataProperty IRI="urn:x:d"/><AnonymousIndividual nodeID="_:genid1"/>
    <Literal xml:lang="">a</Literal></DataPropertyAssertion>
    <DataPropertyAssertion><DataProperty IRI="urn:x:d"/><NamedIndividual IRI="urn:x:a"/>
    <Literal datatypeIRI="{PREFIXES["rdf"]}PlainLiteral">a@b</Literal></DataPropertyAssertion>
    </Ontology>"""


@pytest.mark.parametrize(
    ("text", "turtle"),
    [
        (FUNCTIONAL, FROM_FUNCTIONAL),
        (MANCHESTER, FROM_MANCHESTER),
        (OWL_XML, '[] :d "a" . :a :d "a@b" .'),
    ],
    ids=["functional", "manchester", "owl/xml"],
)
def test_the_triples(tmp_path, text, turtle):
    (path := tmp_path / "file.owl").write_text(text)
    start = f"{DECLARED} @prefix : <urn:x:> . @prefix swrl: <{SWRL}> . :o a owl:Ontology ."
    found = rdflib.Graph().parse(data=ntriples(read_triples(path)), format="nt")
    assert isomorphic(found, rdflib.Graph().parse(data=start + turtle, format="ttl"))


def test_an_error_names_its_own_line(tmp_path):
    (path := tmp_path / "file.owl").write_text("Ontology(\nSubClassOf(1))")
    with pytest.raises(InputError, match="line 2, column 12"):
        read_triples(path)
