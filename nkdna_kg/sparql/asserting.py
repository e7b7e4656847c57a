"""Decisions as triples in the index, where axioms and rules fire on them. They are never stored.

A domain decides its entities before its own decisions are in the graph. Whether it uses those of
another is seen from whether they change what its query finds, so it may be through any axiom.
"""

from collections.abc import Iterator, Sequence

from pyoxigraph import Literal

from nkdna_kg.graph.matching import Needs
from nkdna_kg.model.decision import SOURCES
from nkdna_kg.model.errors import located
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.rdf.vocabulary import TYPE, domain_iri, part_iri, segment, term
from nkdna_kg.runtime.decider import NETWORK, Decider
from nkdna_kg.runtime.decisions import Decisions
from nkdna_kg.sparql.entities import Entities
from nkdna_kg.sparql.entity_query import in_order
from nkdna_kg.sparql.evaluation import Evaluation
from nkdna_kg.sparql.outcomes import graph_terms
from nkdna_kg.sparql.sources import Sources

_KINDS = [term(name) for name in ("nk:Decision", "prov:Entity")]
_FOR_CASE, _IN_DOMAIN, _ANSWER, _SOURCE, _CONFIDENCE, _BY_RULE, _DERIVED_FROM = (
    str(term(name))
    for name in (
        *("nk:forCase", "nk:inDomain", "nk:answer", "nk:source", "nk:confidence", "nk:byRule"),
        "prov:wasDerivedFrom",
    )
)


def with_decisions(sources: Sources, without: str | None = None) -> Evaluation:
    """An evaluation with the asserted decisions of every domain, or every one but `without`.

    Raises QueryError if domains use each other's decisions.
    """
    asserting = [n for n in sources.names if n != without and sources.source(n).asserts]
    uses = {name: set(query.uses) for name, query in sources.reached_from(asserting).items()}
    while True:
        evaluation, order, made = Evaluation(sources), in_order(uses), dict[str, str]()
        for name in order:
            evaluation.prepare(Needs(), order)
            entities = evaluation.entities(name)
            if name in asserting:
                made[name] = "".join(_lines(sources.snapshot.decider(name), entities))
                _add(evaluation, name, made[name])
        for name in order:
            if later := _later_one_used(evaluation, name, order, made):
                uses[name].add(later)
                break
        else:
            return evaluation


def _later_one_used(
    evaluation: Evaluation, name: str, order: list[str], made: dict[str, str]
) -> str | None:
    """A domain after `name` whose decisions would have changed what the query of `name` found."""
    sources, place = evaluation.sources, order.index(name)
    later = [other for other in order[place + 1 :] if other in made]
    if not later:
        return None
    variables = sources.snapshot.knowledge(name).variables
    found = evaluation.found(name).only(variables).rows()

    def differs_in(other: Evaluation) -> bool:
        other.prepare(Needs(), order)
        with located(f"the query of {name}"):
            return other.find(sources.query(name)).only(variables).rows() != found

    if not differs_in(evaluation):
        return None
    # Its own decisions may be the cause, or hide one, so the others are tried without them.
    trial = Evaluation(sources)
    for other in order[:place]:
        trial.prepare(Needs(), order)
        trial.found(other)
        _add(trial, other, made.get(other, ""))
    for other in later:
        _add(trial, other, made[other])
        if differs_in(trial):
            return other
    return None


def _add(evaluation: Evaluation, name: str, text: str) -> None:
    evaluation.index.add(f"{domain_iri(name)}/decisions", text.encode())


def _lines(decider: Decider, entities: Entities) -> Iterator[str]:
    """N-Triples for each entity's decision and its provenance."""
    source = decider.knowledge.source
    assert source is not None
    for case, value, node, facts in decision_facts(
        noted_decisions(decider, entities), entities.keys
    ):
        yield f"{case} <{source.asserts}> {value} .\n"
        yield from (f"{node} {fact} .\n" for fact in facts)


def noted_decisions(decider: Decider, entities: Entities) -> Decisions:
    """A note tells of those that failed."""
    knowledge, decisions = decider.knowledge, decider.decide(entities.cases)
    if faults := entities.faults | {entities.keys[r]: why for r, why in decisions.errors.items()}:
        first = f"{min(faults)}: {faults[min(faults)]}"
        note(f"Entities without a decision of {knowledge.name}: {len(faults):,}. {first}.")
    return decisions


def decision_facts(
    decisions: Decisions, keys: Sequence[str]
) -> Iterator[tuple[str, str, str, list[str]]]:
    """In N-Triples: each case, its outcome, its nk:Decision, and that one's properties."""
    knowledge = decisions.knowledge
    domain = domain_iri(knowledge.name)
    rules = [str(part_iri(knowledge.name, "rule", rule.id)) for rule in knowledge.rules]
    answers = _answers(knowledge, set(decisions.outcomes.tolist()))
    rule_ids = decisions.rule_ids
    same = [*(f"{TYPE} {kind}" for kind in _KINDS), f"{_IN_DOMAIN} <{domain}>"]
    columns = decisions.outcomes, decisions.sources, decisions.rule_places, decisions.confidences
    for key, code, source, place, sure in zip(
        keys, *(column.tolist() for column in columns), strict=True
    ):
        if code not in answers:
            continue
        case, (answer, value) = key if key.startswith("_:") else f"<{key}>", answers[code]
        facts = [*same, f"{_FOR_CASE} {case}", f"{_ANSWER} {answer}"]
        facts.append(f'{_SOURCE} "{SOURCES[source]}"')
        if sure == sure:
            facts.append(f"{_CONFIDENCE} {Literal(sure)}")
        if place < len(rules):
            facts += [f"{_BY_RULE} {rules[place]}", f"{_DERIVED_FROM} {rules[place]}"]
        elif objective := rule_ids[place]:
            facts.append(f"{_DERIVED_FROM} {part_iri(knowledge.name, 'variable', objective)}")
        elif source == NETWORK:
            facts.append(f"{_DERIVED_FROM} <{domain}/network>")
        yield case, value, f"<{domain}/decision/{segment(key)}>", facts


def _answers(knowledge: Knowledge, codes: set[float]) -> dict[float, tuple[str, str]]:
    """Each outcome as rules name it, and as the user's graph has it."""
    outcome, terms, answers = knowledge.outcome, graph_terms(knowledge), {}
    for code in codes:
        answer, typed = outcome.value_of(code), outcome.python_value(code)
        if answer is not None and typed is not None:
            value = terms[int(code)] if terms else Literal(typed)
            answers[code] = str(Literal(answer)), str(value)
    return answers
