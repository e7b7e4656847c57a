"""Record, learn and extract, each as one commit. Loaded on first use, like torch and numba."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from nkdna_kg.api.asserting import review_sources
from nkdna_kg.api.from_graph import draft_from_graph
from nkdna_kg.api.recording import Draft, draft_of, request_for
from nkdna_kg.api.retention import keeping
from nkdna_kg.exchange.minari_folders import is_minari
from nkdna_kg.extract.extracted import without_extracted
from nkdna_kg.learn.settings import Acting, Training
from nkdna_kg.model.derivation import Derivation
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

if TYPE_CHECKING:
    from nkdna_kg.learn.worlds import World

__all__ = ["Training", "extract", "learn", "record"]

Model = TypeVar("Model", Network, RuleList)
_FOR_AGENTS = "is for an agent with an environment; give --env"


def record(
    repository: Repository,
    name: str,
    table: Any,
    options: Recording,
    acting: Acting,
    keep_latest: int | None,
) -> int:
    if table is None:
        raise InputError(f"give a table to record in {name}")
    draft_on = _reader(repository.current(), name, table, options, acting, relearning=False)

    def write() -> int:
        base = repository.current()
        draft = keeping(draft_on(base), keep_latest)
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
    query: str | None,
    acting: Acting,
    keep_latest: int | None,
) -> None:
    base = repository.current()
    draft = _draft(base, name, table, query, options, acting)
    draft, world = _in_its_world(draft, name, acting, named=is_minari(table))
    draft = keeping(draft, keep_latest)
    check_source(draft.knowledge)
    earlier = draft.knowledge.extracted.derivation if draft.knowledge.extracted else None
    knowledge = without_extracted(draft.knowledge)
    with located(f"domain {name}"):
        check_knowledge(replace(knowledge, network=None))
    # Imported once the table has been read, so that a fault in it is reported at once.
    extracting = _extractor(world, acting, max_conditions, scores, training.seed, earlier)
    if knowledge.sequential or knowledge.environment:
        from nkdna_kg.api.agents import trained_agent

        draft = replace(draft, knowledge=knowledge)
        draft = trained_agent(draft, world, training, acting, has_table=table is not None)
    else:
        from nkdna_kg.api.training import trained

        acting.refuse(_FOR_AGENTS)
        draft = replace(draft, knowledge=trained(knowledge, draft.rows, training, all_rows))
    change = SetDomain(extracting(draft), draft.rows)
    review_sources(base, [change])
    _commit(repository, base, f"learn {name}", change)


def extract(
    repository: Repository,
    name: str,
    max_conditions: int | None,
    scores: bool,
    seed: int,
    acting: Acting,
) -> None:
    base = repository.current()
    draft = Draft(base.knowledge(name), base.present_rows(name))
    draft, world = _in_its_world(draft, name, acting)
    extracting = _extractor(world, acting, max_conditions, scores, Training(seed).seed, None)
    _commit(repository, base, f"extract {name}", SetDomain(extracting(draft)))


def _reader(
    base: Snapshot, name: str, table: Any, options: Recording, acting: Acting, *, relearning: bool
) -> Callable[[Snapshot], Draft]:
    """Read a table or a Minari data set once, and give what adds it to any snapshot."""
    if is_minari(table):
        from nkdna_kg.api.episodes import episodes_reader

        _refuse_columns(options, "a Minari data set")
        return episodes_reader(name, table, acting)
    if not relearning:
        acting.refuse("is for a Minari data set; a table's header has its names")
    request = request_for(base, name, table, options)
    return lambda snapshot: draft_of(snapshot, name, request, relearning=relearning)


def _draft(
    base: Snapshot, name: str, table: Any, query: str | None, options: Recording, acting: Acting
) -> Draft | None:
    """None for a new domain that is to get all it knows from an environment."""
    if query is not None and (table is not None or acting.env is not None):
        other = "an environment" if table is None else "a table"
        raise InputError(f"give {other} or a query to learn from, not both")
    if table is None and acting.env is not None and not base.head(name):
        _refuse_columns(options, "an environment")
        return None
    follows_graph = table is None and (
        query is not None or (base.head(name) and base.knowledge(name).source)
    )
    draft = draft_from_graph(base, name, query, options) if follows_graph else None
    return draft or _reader(base, name, table, options, acting, relearning=True)(base)


def _refuse_columns(options: Recording, source: str) -> None:
    if given := [option for option, value in options.items() if value]:
        raise InputError(f"{given[0]!r} describes a table's columns, and {source} has none")


def _in_its_world(
    draft: Draft | None, name: str, acting: Acting, *, named: bool = False
) -> tuple[Draft, "World | None"]:
    """The environment that the user gives, or else the domain's own if it can be had here."""
    if draft and acting.env is None:
        if not named:
            acting.refuse(_FOR_AGENTS, "max_rules", "steps", "tune")
        if draft.knowledge.environment is None:
            return draft, None
        from nkdna_kg.learn.worlds import stored_world

        world = stored_world(draft.knowledge.environment)
    from nkdna_kg.api.agent_steps import joined, world_of

    if draft is None or acting.env is not None:
        world = world_of(acting.env)
    elif world is None:
        note(f"Without its environment, {name} is not judged by its return; --env gives one.")
        return draft, None
    return joined(draft, name, world.environment, acting), world


def _extractor(
    world: "World | None",
    acting: Acting,
    max_conditions: int | None,
    scores: bool | None,
    seed: int,
    earlier: Derivation | None,
) -> Callable[[Draft], Knowledge]:
    """Checks the options now, so that a fault in them costs no training."""
    if world:
        from nkdna_kg.api.policies import policy_budget, with_policy_rules

        if scores:
            raise InputError("--scores is for tables; a policy's rules pair numbers as they need")
        limit = policy_budget(acting.max_rules, max_conditions, earlier)
        return lambda draft: with_policy_rules(draft.knowledge, world, limit, seed)
    from nkdna_kg.api.extracting import budget_of, extracted, used_scores

    if acting.max_rules is not None:
        raise InputError(f"--max-rules {_FOR_AGENTS}")
    budget = budget_of(max_conditions, earlier)
    weighted = used_scores(earlier) if scores is None else scores
    return lambda draft: extracted(draft.knowledge, draft.rows, budget, weighted, seed)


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
