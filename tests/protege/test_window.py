"""What Protégé's window needs of a file: a tree without circles, and labels that it can parse."""

import pytest
from rdflib import OWL, RDFS, Graph, Literal, URIRef

from nkdna_kg.exchange.owl.terms import CASE, FOLDERS
from nkdna_kg.model.errors import InputError


def exported(kb, path, **options):
    kb.export("shop", path, **options)
    return Graph().parse(path, format="xml")


def labelled(graph, label):
    (node,) = graph.subjects(RDFS.label, Literal(label))
    return node


@pytest.mark.parametrize("swrl", [False, True])
def test_the_folders_are_at_the_top_and_the_default_has_no_descendants(shop, tmp_path, swrl):
    graph = exported(shop, tmp_path / "review.owl", swrl=swrl)
    for label in FOLDERS.values():
        assert (labelled(graph, label), RDFS.subClassOf, None) not in graph
    default = labelled(graph, "ELSE")
    assert graph.value(default, RDFS.subClassOf) == labelled(graph, "Extracted rules")
    assert (default, OWL.equivalentClass, None) not in graph
    assert (None, None, default) not in graph


def test_a_file_with_everything_under_case_changes_nothing(shop, tmp_path):
    graph, case = exported(shop, path := tmp_path / "review.owl"), URIRef(CASE.value)
    graph.add((labelled(graph, "ELSE"), OWL.equivalentClass, case))
    for label in FOLDERS.values():
        graph.add((labelled(graph, label), RDFS.subClassOf, case))
    graph.serialize(path, format="xml")
    assert shop.import_file(path).commit is None


def test_only_the_default_may_lack_a_definition(shop, tmp_path):
    graph = exported(shop, path := tmp_path / "review.owl")
    graph.remove((labelled(graph, "R1"), OWL.equivalentClass, None))
    graph.serialize(path, format="xml")
    with pytest.raises(InputError, match="rule R1: it has no 'Equivalent To'"):
        shop.import_file(path)
