"""Each term is documented, and defined in one place."""

import pytest
from pyoxigraph import RdfFormat, Store
from rdflib import DCTERMS, OWL, RDF, RDFS, Graph, URIRef

from nkdna_kg.rdf.resources import shipped_files, shipped_turtle
from nkdna_kg.rdf.vocabulary import PREFIXES, shortened
from tests.ontology.graphs import NK, shipped_graph

MODULES = shipped_files("ontology", ".ttl")
FUNCTIONS = (
    "decide", "decidedBy", "predict", "score", "explain", "holds", "recall", "similarity", "case",
    "matchingRule", "labelOf", "cell", "lastState",
)  # fmt: skip
OUR_TERMS = """
    { SELECT DISTINCT ?term {
        { ?term ?p ?o } UNION { ?s ?term ?o } UNION { ?s ?p ?term }
        FILTER(isIRI(?term) && STRSTARTS(STR(?term), STR(nk:)))
    } }
"""


@pytest.fixture(scope="module")
def store():
    store = Store()
    store.load(shipped_turtle("ontology"), RdfFormat.TURTLE)
    return store


def select(store, pattern):
    rows = store.query(f"SELECT DISTINCT ?term {{ {pattern} }}", prefixes=PREFIXES)
    return sorted(shortened(row["term"].value) for row in rows)


@pytest.mark.parametrize(
    "required",
    [
        "?term rdfs:label ?label FILTER(LANG(?label) = 'en')",
        "?term skos:definition ?text FILTER(LANG(?text) = 'en' && STRENDS(?text, '.'))",
        "?term rdfs:isDefinedBy ?module . ?module a owl:Ontology",
        "?term a ?kind VALUES ?kind "
        "{ owl:Class owl:ObjectProperty owl:DatatypeProperty owl:AnnotationProperty }",
    ],
    ids=["label", "definition", "module", "declaration"],
)
def test_every_term_has_its(store, required):
    assert "nk:Domain" in select(store, OUR_TERMS)
    assert select(store, f"{OUR_TERMS} FILTER NOT EXISTS {{ {required} }}") == []


def test_no_two_terms_share_a_label(store):
    assert select(store, "?term rdfs:label ?x . ?other rdfs:label ?x FILTER(?term != ?other)") == []


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.name)
def test_a_module_has_its_own_header_and_defines_the_terms_that_it_describes(path):
    graph = Graph().parse(path)
    module = URIRef(f"https://w3id.org/nkdna/ontology/{path.stem}")
    assert list(graph.subjects(RDF.type, OWL.Ontology)) == [module]
    assert set(graph.predicates(module)) == {RDF.type, DCTERMS.title, OWL.versionInfo}
    # A bare declaration only borrows a term, and an editor adds one for each that the module uses.
    for term in set(graph.subjects(RDFS.label)) | set(graph.subjects(RDFS.isDefinedBy)):
        if term in NK:
            assert list(graph.objects(term, RDFS.isDefinedBy)) == [module], term


def test_modules_have_different_titles():
    assert len(set(shipped_graph("ontology").objects(None, DCTERMS.title))) == len(MODULES)


def test_no_term_has_the_name_of_a_sparql_function(store):
    assert not {f"nk:{name}" for name in FUNCTIONS} & set(select(store, OUR_TERMS))


@pytest.mark.parametrize(
    ("stored", "general"),
    [
        ("nk:ExpertRule", "nk:Rule nk:Statement nk:Element prov:Entity"),
        ("nk:ExtractedRule", "nk:Rule"),
        ("nk:NumberVariable", "nk:Variable nk:Element mls:Feature"),
        ("nk:CategoryVariable", "nk:Variable"),
        ("nk:Network", "nk:Model mls:Model prov:Entity"),
        ("nk:RuleList", "nk:Model"),
        ("nk:Experience", "nk:Case nk:SetOfExperience prov:Entity"),
        ("nk:State", "nk:Case"),
        ("nk:Domain", "nk:Chromosome"),
        ("nk:KnowledgeBase", "nk:DecisionalDNA"),
        ("nk:Derivation", "prov:Activity mls:Run"),
        ("nk:derivation", "prov:wasGeneratedBy"),
        ("nk:usedBatch", "prov:used mls:hasInput"),
    ],
)
def test_queries_reach_the_general_terms_without_a_reasoner(store, stored, general):
    upward = "(rdfs:subClassOf | rdfs:subPropertyOf | owl:equivalentClass | ^owl:equivalentClass)+"
    assert set(general.split()) <= set(select(store, f"{stored} {upward} ?term"))
