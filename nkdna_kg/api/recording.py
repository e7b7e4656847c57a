"""Adding a table to a domain, as a draft that is not yet committed."""

import secrets
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nkdna_kg.exchange.tables import read_table
from nkdna_kg.learn.recording import Roles, new_domain, read_experience, restated, widened
from nkdna_kg.learn.splits import event_hashes, same_rows
from nkdna_kg.learn.states import states_after
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Batch, Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import check_domain_name
from nkdna_kg.model.notes import note
from nkdna_kg.runtime.numerals import DecimalMark
from nkdna_kg.store.log import now
from nkdna_kg.store.rows import from_table
from nkdna_kg.store.snapshot import Snapshot


@dataclass(frozen=True)
class Draft:
    """`rows` has every batch that is present, and `added` counts those rows that are new."""

    knowledge: Knowledge
    rows: dict[str, Experience]
    added: int = 0


def draft_of(
    base: Snapshot,
    name: str,
    source: Any,
    roles: Roles,
    decimal: DecimalMark | None,
    *,
    relearning: bool,
) -> Draft:
    """With `relearning`, variables may change, since the network is about to be replaced."""
    known = base.knowledge(name) if base.head(name) or source is None else None
    if known is None:
        check_domain_name(name)
    elif known.network and not relearning and (roles.ignore or roles.types):
        raise InputError(f"the network of {name} needs its variables; `learn` can change them")
    batches = base.present_batches(name) if known else []
    stored = {batch.id: base.table(name, batch) for batch in batches}
    if known and source is None:
        knowledge = restated(known, roles, list(stored.values()))
        return Draft(knowledge, {key: from_table(knowledge, held) for key, held in stored.items()})
    expected = [*known.variables, known.outcome.name] if known else [roles.target or ""]
    table = read_table(source, expected, decimal)
    if not len(table):
        raise InputError(f"{table.source} has no rows")
    if known:
        knowledge = restated(known, roles, [*stored.values(), table])
    else:
        knowledge = new_domain(name, table, roles)
    if known or knowledge.sequential:
        knowledge = widened(knowledge, table, new_categories=relearning or not knowledge.network)
    rows = {key: from_table(knowledge, held) for key, held in stored.items()}
    new = read_experience(knowledge, table, roles.reward)
    if any(same_rows(knowledge, new, old) for old in rows.values()):
        note(f"The rows of {table.source} are already recorded in {name}; none were added.")
        return Draft(knowledge, rows)
    if rows and not knowledge.sequential:
        earlier = np.concatenate([event_hashes(knowledge, old) for old in rows.values()])
        if repeats := int(np.isin(event_hashes(knowledge, new), earlier).sum()):
            note(f"{repeats:,} rows of {table.source} repeat earlier ones, and count again.")
    batch = Batch(secrets.token_hex(8), len(new), now())
    states = states_after(knowledge, new, table) if knowledge.sequential else ()
    knowledge = replace(knowledge, batches=(*knowledge.batches, batch), states=states)
    return Draft(knowledge, rows | {batch.id: new}, len(new))
