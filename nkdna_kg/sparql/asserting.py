"""Decisions as triples in the index, where axioms and rules fire on them. They are never stored.

A domain decides its entities before its own decisions are in the graph. Whether it uses those of
another is seen from whether they change what its query finds, so it may be through any axiom.
"""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from nkdna_kg.graph.matching import Needs
from nkdna_kg.model.decision import SOURCES
from nkdna_kg.model.errors import located
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.rdf.vocabulary import TYPE, domain_iri, part_iri, segment, term
from nkdna_kg.runtime.decider import NETWORK, Decider
from nkdna_kg.sparql.entities import Entities
from nkdna_kg.sparql.entity_query import in_order
from nkdna_kg.sparql.evaluation import Evaluation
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
        evaluation = Evaluation(sources)
        too_early = _assert_in_turn(evaluation, in_order(uses), asserting)
        if too_early is None:
            break
        uses[too_early[0]].add(too_early[1])
    for name in asserting:
        if faults := evaluation.entities(name).faults:
            case = min(faults)
            note(f"{name} cannot decide {len(faults):,} entities, such as {case}: {faults[case]}.")
    return evaluation


def _assert_in_turn(
    evaluation: Evaluation, order: list[str], asserting: list[str]
) -> tuple[str, str] | None:
    """Stops at a domain that turns out to use the decisions of a later one, and gives the two."""
    sources = evaluation.sources

    def rows(name: str) -> set[tuple[str, ...]]:
        with located(f"the query of {name}"):
            found = evaluation.find(sources.query(name))
        return found.only(sources.decider(name).knowledge.variables).rows()

    for place, name in enumerate(order):
        evaluation.prepare(Needs(), order)
        entities = evaluation.entities(name)
        if name in asserting:
            before = {earlier: rows(earlier) for earlier in order[:place]}
            text = "".join(_lines(sources.decider(name), entities))
            quads = parse(text, RdfFormat.N_TRIPLES, lenient=True)
            evaluation.index.add(f"{domain_iri(name)}/decisions", [quad.triple for quad in quads])
            for earlier, found in before.items():
                if rows(earlier) != found:
                    return earlier, name
    return None


def _lines(decider: Decider, entities: Entities) -> Iterator[str]:
    """N-Triples for each entity's decision and its provenance."""
    if not entities.keys:
        return
    knowledge, decisions = decider.knowledge, decider.decide(entities.cases)
    assert knowledge.source is not None
    domain, link = domain_iri(knowledge.name), knowledge.source.asserts
    rules = [str(part_iri(knowledge.name, "rule", rule.id)) for rule in knowledge.rules]
    answers = _answers(knowledge, set(decisions.outcomes.tolist()))
    same = [*(f"{TYPE} {kind}" for kind in _KINDS), f"{_IN_DOMAIN} <{domain}>"]
    columns = decisions.outcomes, decisions.sources, decisions.rule_places, decisions.confidences
    for key, code, source, place, sure in zip(
        entities.keys, *(column.tolist() for column in columns), strict=True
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
        elif objective := decisions.rule_ids[place]:
            facts.append(f"{_DERIVED_FROM} {part_iri(knowledge.name, 'variable', objective)}")
        elif source == NETWORK:
            facts.append(f"{_DERIVED_FROM} <{domain}/network>")
        node = f"<{domain}/decision/{segment(key)}>"
        yield f"{case} <{link}> {value} .\n"
        yield from (f"{node} {fact} .\n" for fact in facts)


def _answers(knowledge: Knowledge, codes: set[float]) -> dict[float, tuple[str, str]]:
    """Each outcome as nk:decide gives it, and as the user's graph has it."""
    assert knowledge.source is not None
    outcome, answers = knowledge.outcome, {}
    iris = {label: iri for iri, label in knowledge.source.labels_of(outcome.name).items()}
    for code in (code for code in codes if code == code):
        answer = outcome.value_of(code)
        is_named = isinstance(outcome, CategoryVariable) and answer in iris
        value = NamedNode(iris[str(answer)]) if is_named else Literal(outcome.python_value(code))
        answers[code] = str(Literal(answer)), str(value)
    return answers
