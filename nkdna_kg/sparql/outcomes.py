"""Outcomes as the user's graph has them, and back to the labels that rules use."""

from pyoxigraph import Literal, NamedNode

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.rdf.triples import Term


def graph_terms(knowledge: Knowledge) -> list[Term] | None:
    """Each category's IRI or typed literal; None unless the domain's query gave such outcomes."""
    outcome = knowledge.outcome
    if knowledge.source is None or not isinstance(outcome, CategoryVariable):
        return None
    iris = {label: iri for iri, label in knowledge.source.labels_of(outcome.name).items()}
    if not iris and outcome.label_type == "text":
        return None
    terms: list[Term] = []
    for code, label in enumerate(outcome.categories):
        typed = outcome.python_value(code)
        assert typed is not None
        terms.append(NamedNode(iris[label]) if label in iris else Literal(typed))
    return terms


def outcome_code(knowledge: Knowledge, text: str) -> int:
    """The code of the category with this label, or this IRI in the user's graph."""
    outcome, source = knowledge.outcome, knowledge.source
    assert isinstance(outcome, CategoryVariable)
    return outcome.code_of(source.labels_of(outcome.name).get(text, text) if source else text)
