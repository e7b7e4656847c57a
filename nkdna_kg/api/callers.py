"""Running a job for a caller who may not see or change everything."""

import copy
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.model.notes import LOGGER
from nkdna_kg.model.rights import GRAPHS, ForbiddenError, Rights
from nkdna_kg.sparql.reach import reaches
from nkdna_kg.store.changes import Change, SetDomain
from nkdna_kg.store.restricting import Restricted

_VIEWS_KEPT = 8


@lru_cache(maxsize=_VIEWS_KEPT)
def seen_with(kb: KnowledgeBase, rights: Rights) -> KnowledgeBase:
    """It has its own index, deciders and answers, so that no cache passes between callers."""
    seen = copy.copy(kb)
    seen._repository = Restricted(kb.session.repository, rights, _review)
    seen.session = kb.session.on(seen._repository)
    return seen


def as_caller(
    kb: KnowledgeBase,
    rights: Rights,
    job: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    lent: str | None = None,
) -> Any:
    """The job, though not the caller, may read the rows of the domain `lent`."""
    if lent is None or rights.allows("rows", lent):
        return job(seen_with(kb, rights), *arguments, **keywords)
    # Past the cache, which would keep the rows for nobody.
    seen = seen_with.__wrapped__(kb, replace(rights, rows=rights.rows | {lent}))
    LOGGER.addFilter(_tells_no_rows)
    try:
        return job(seen, *arguments, **keywords)
    finally:
        LOGGER.removeFilter(_tells_no_rows)


def _tells_no_rows(note: logging.LogRecord) -> bool:
    return "repeat earlier ones" not in note.getMessage()


def _review(restricted: Restricted, change: Change) -> None:
    """A stored query later runs for the owner, and what it finds becomes the domain's rows."""
    if not isinstance(change, SetDomain) or (new := change.knowledge.source) is None:
        return
    whole, name = restricted.whole.current(), change.knowledge.name
    old = whole.knowledge(name).source if whole.head(name) else None
    is_new = old is None or old.query != new.query
    if is_new and not reaches(whole, restricted.rights, name, new.query):
        raise ForbiddenError(f"the query of {name} reads more than this token may")
    if new.asserts != (old.asserts if old else None):
        restricted.rights.demand("write", GRAPHS)
