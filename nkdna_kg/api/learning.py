"""Record, learn and extract, each as one commit. Loaded on first use, like torch and numba."""

from dataclasses import replace
from typing import Any, TypeVar

from nkdna_kg.api.asserting import review_sources
from nkdna_kg.api.from_graph import draft_from_graph
from nkdna_kg.api.recording import Draft, draft_of, request_for
from nkdna_kg.extract.editing import without_extracted
from nkdna_kg.learn.settings import Training
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Network
from nkdna_kg.model.notes import note
from nkdna_kg.model.reading import Recording
from nkdna_kg.model.rules import RuleList
from nkdna_kg.sparql.entity_query import check_source
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot

__all__ = ["Training", "extract", "learn", "record"]

Model = TypeVar("Model", Network, RuleList)


def record(repository: Repository, name: str, table: Any, options: Recording) -> int:
    if table is None:
        raise InputError(f"give a table to record in {name}")
    request = request_for(repository.current(), name, table, options)

    def write() -> int:
        base = repository.current()
        draft = draft_of(base, name, request, relearning=False)
        check_source(draft.knowledge)
        message = f"record {draft.added} rows in {name}" if draft.added else f"describe {name}"
        repository.commit(base, message, [SetDomain(draft.knowledge, draft.rows)])
        return draft.added

    return repository.retrying(write)


def learn(
    repository: Repository,
    name: str,
    table: Any,
    options: Recording,
    training: Training,
    all_rows: bool,
    max_conditions: int | None,
    scores: bool | None,
    query: str | None = None,
) -> None:
    base = repository.current()
    draft = _draft(base, name, table, query, options)
    check_source(draft.knowledge)
    earlier = draft.knowledge.extracted.derivation if draft.knowledge.extracted else None
    knowledge = without_extracted(draft.knowledge)
    with located(f"domain {name}"):
        check_knowledge(replace(knowledge, network=None))
    # Imported once the table has been read, so that a fault in it is reported at once.
    from nkdna_kg.api.extracting import budget_of, extracted, used_scores
    from nkdna_kg.api.training import trained

    budget = budget_of(max_conditions, earlier)
    scores = used_scores(earlier) if scores is None else scores
    knowledge = trained(knowledge, draft.rows, training, all_rows)
    knowledge = extracted(knowledge, draft.rows, budget, scores, training.seed)
    change = SetDomain(knowledge, draft.rows)
    review_sources(base, [change])
    _commit(repository, base, f"learn {name}", change)


def extract(
    repository: Repository, name: str, max_conditions: int | None, scores: bool, seed: int
) -> None:
    base = repository.current()
    knowledge = base.knowledge(name)
    from nkdna_kg.api.extracting import budget_of, extracted

    budget = budget_of(max_conditions)
    knowledge = extracted(knowledge, base.present_rows(name), budget, scores, Training(seed).seed)
    _commit(repository, base, f"extract {name}", SetDomain(knowledge))


def _draft(base: Snapshot, name: str, table: Any, query: str | None, options: Recording) -> Draft:
    if table is not None and query is not None:
        raise InputError("give a table or a query to learn from, not both")
    follows_graph = table is None and (query is not None or base.knowledge(name).source)
    draft = draft_from_graph(base, name, query, options) if follows_graph else None
    return draft or draft_of(base, name, request_for(base, name, table, options), relearning=True)


def _commit(repository: Repository, base: Snapshot, message: str, change: SetDomain) -> None:
    name = change.knowledge.name
    if base.head(name) and _timeless(base.knowledge(name)) == _timeless(change.knowledge):
        note(f"The result is the same as before, so {name} is unchanged.")
    else:
        repository.commit(base, message, [change])


def _timeless(knowledge: Knowledge) -> Knowledge:
    def undated(model: Model | None) -> Model | None:
        if model is None or model.derivation is None:
            return model
        return replace(model, derivation=replace(model.derivation, ended_at=""))

    return replace(
        knowledge, network=undated(knowledge.network), extracted=undated(knowledge.extracted)
    )
