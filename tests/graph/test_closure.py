"""The closure agrees with owlrl, however the triples arrive."""

import owlrl
import rdflib
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, parse

from nkdna_kg.graph.reasoning.closure import Closure
from nkdna_kg.graph.reasoning.contradictions import contradictions, forbidding_rules
from nkdna_kg.graph.reasoning.facts import rows_in
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.rdf.vocabulary import PREFIXES

HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
HEAD += "@prefix : <urn:x:> .\n"
ONE, NONE = (f'"{n}"^^xsd:nonNegativeInteger' for n in (1, 0))
FACTS = ["{a} a {C}", "{a} {p} {b}", "{a} {p} {b} . {b} {q} {c}"]
# Keys are tested apart, since owlrl does not compare the last property of one.
AXIOMS = [
    "{C} rdfs:subClassOf {D}",
    "{C} owl:equivalentClass {D}",
    "{p} rdfs:subPropertyOf {q}",
    "{p} owl:equivalentProperty {q}",
    "{p} rdfs:domain {C}",
    "{p} rdfs:range {C}",
    "{p} owl:inverseOf {q}",
    "{p} a owl:SymmetricProperty",
    "{p} a owl:TransitiveProperty",
    "{p} a owl:FunctionalProperty",
    "{p} a owl:InverseFunctionalProperty",
    "{p} owl:propertyChainAxiom ({q} {r})",
    "{p} owl:propertyChainAxiom ({q} {r} {q})",
    "{a} owl:sameAs {b}",
    "{C} owl:equivalentClass [ owl:intersectionOf ({D} {E}) ]",
    "{C} owl:equivalentClass [ owl:unionOf ({D} {E}) ]",
    "{C} owl:equivalentClass [ owl:oneOf ({a} {b}) ]",
    "{C} owl:equivalentClass [ owl:onProperty {p} ; owl:someValuesFrom {D} ]",
    "{C} owl:equivalentClass [ owl:onProperty {p} ; owl:someValuesFrom owl:Thing ]",
    "{C} owl:equivalentClass [ owl:onProperty {p} ; owl:allValuesFrom {D} ]",
    "{C} owl:equivalentClass [ owl:onProperty {p} ; owl:hasValue {a} ]",
    f"{{C}} rdfs:subClassOf [ owl:onProperty {{p}} ; owl:maxCardinality {ONE} ]",
    f"{{C}} rdfs:subClassOf [ owl:onProperty {{p}} ; owl:maxQualifiedCardinality {ONE} ; "
    "owl:onClass {D} ]",
]
DENIALS = [
    "{C} owl:disjointWith {D}",
    "{C} rdfs:subClassOf [ owl:complementOf {D} ]",
    "{p} a owl:IrreflexiveProperty",
    "{p} a owl:AsymmetricProperty",
    "{p} owl:propertyDisjointWith {q}",
    "{a} owl:differentFrom {b}",
    "[] a owl:AllDisjointClasses ; owl:members ({C} {D} {E})",
    "[] owl:sourceIndividual {a} ; owl:assertionProperty {p} ; owl:targetIndividual {b}",
    f"{{C}} rdfs:subClassOf [ owl:onProperty {{p}} ; owl:maxCardinality {NONE} ]",
]
DECLARED = [f":{c} a owl:Class" for c in "CDEF"] + [f":{p} a owl:ObjectProperty" for p in "pqrs"]


@st.composite
def statement(draw, forms):
    names = {}
    for group in ("abcde", "CDEF", "pqrs"):
        names |= dict(zip(group, (f":{n}" for n in draw(st.permutations(group))), strict=True))
    return draw(st.sampled_from(forms)).format(**names)


def statements(forms, least, most):
    return st.lists(statement(forms), min_size=least, max_size=most)


def text_of(lines):
    turtle = HEAD + "".join(f"{line} .\n" for line in lines)
    return ntriples(quad.triple for quad in parse(turtle, RdfFormat.TURTLE)).decode()


def closed(*texts):
    closure = Closure()
    for text in texts:
        closure.add(rows_in(text))
    return closure


def about_our_names(triples):
    """Without what holds of everything, which the closure leaves out."""
    return {
        (s, p, o)
        for s, p, o in triples
        if s.startswith("<urn:x:") and o.startswith("<urn:x:")
        if s != o or p.startswith(("<urn:x:", f"<{PREFIXES['rdf']}"))
    }


def triples_of(closure, text):
    lines = (text + "".join(closure.new_triples())).splitlines()
    return about_our_names(line.split(" ")[:3] for line in lines)


def by_owlrl(text):
    graph = rdflib.Graph().parse(data=text, format="nt")
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
    return graph


@settings(max_examples=40, phases=[Phase.generate])
@given(statements(FACTS, 3, 8), statements(AXIOMS, 3, 7))
def test_the_closure_is_that_of_owlrl(facts, axioms):
    text = text_of(DECLARED + facts + axioms)
    expected = about_our_names(tuple(node.n3() for node in triple) for triple in by_owlrl(text))
    assert triples_of(closed(text), text) == expected


@settings(max_examples=30, phases=[Phase.generate])
@given(statements(FACTS, 3, 8), statements(AXIOMS, 1, 4), statements(DENIALS, 1, 2))
def test_it_is_inconsistent_when_owlrl_says_so(facts, axioms, denials):
    text = text_of(DECLARED + facts + axioms + denials)
    error = rdflib.URIRef("http://www.daml.org/2002/03/agents/agent-ont#error")
    closure = closed(text)
    rules = forbidding_rules(closure, closure.relations)
    found = list(contradictions(closure, rules, closure.schema))
    assert bool(found) == ((None, error, None) in by_owlrl(text))


@given(st.lists(statement(FACTS + AXIOMS), min_size=4, max_size=14))
def test_triples_that_come_one_statement_at_a_time_give_the_same(lines):
    texts = [text_of([line]) for line in lines]
    whole = "".join(texts)
    assert triples_of(closed(*texts), whole) == triples_of(closed(whole), whole)


def test_rdf_type_can_be_a_link_of_a_chain_and_a_superproperty():
    text = text_of(
        [
            ":kind rdfs:subPropertyOf rdf:type . :a :kind :C . :C rdfs:subClassOf :D",
            ":hasKindOf owl:propertyChainAxiom (:has rdf:type) . :b :has :a",
        ]
    )
    assert ("<urn:x:b>", "<urn:x:hasKindOf>", "<urn:x:D>") in triples_of(closed(text), text)


def test_members_with_all_of_a_key_in_common_are_the_same():
    text = text_of(
        [
            ":C owl:hasKey (:p :q) . :a a :C ; :p 1 ; :q :v . :c a :C ; :p 1 ; :q :w",
            ':b a :C ; :p "01"^^xsd:int ; :q :v . :d :p 1 ; :q :v',
        ]
    )
    same = {s for s, p, _ in triples_of(closed(text), text) if p.endswith("#sameAs>")}
    assert same == {"<urn:x:a>", "<urn:x:b>"}


def test_a_long_transitive_path_gives_every_pair():
    text = text_of([":p a owl:TransitiveProperty", *(f":n{n} :p :n{n + 1}" for n in range(600))])
    assert len(closed(text).relations["<urn:x:p>"].rows) == 600 * 601 // 2


def test_lists_and_data_ranges_that_never_end_are_passed_over():
    text = text_of(
        [
            ":C owl:unionOf _:l . _:l rdf:first :D ; rdf:rest _:l . :a a :D ; :p 1",
            ":T a rdfs:Datatype ; owl:unionOf (:T :T)",
            ":E owl:onProperty :p ; owl:someValuesFrom :T",
        ]
    )
    assert "<urn:x:a>" not in "".join(closed(text).new_triples())
