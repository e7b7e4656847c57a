"""What a knowledge base is like after a mishap."""

import os

from nkdna_kg import KnowledgeBase
from nkdna_kg.store.audit import audit
from nkdna_kg.store.pins import Pins
from nkdna_kg.store.repository import Repository

LONG = int(os.environ.get("NKDNA_MISHAPS", "0"))


def state(root):
    """All that a write may change, but for random ids; or else what `check` finds."""
    if findings := audit(Repository(root)).findings:
        return {"faults": sorted(finding.message.replace(str(root), "") for finding in findings)}
    kb = KnowledgeBase(root)
    now = (repository := kb.session.repository).current()
    return {
        "log": [commit.message for commit in kb.log()],
        "rows": {
            name: sorted(x for each in now.present_rows(name).values() for x in each.inputs[:, 0])
            for name in kb
        },
        "rules": {name: len(kb[name].knowledge.rules) for name in kb},
        "graphs": {iri: sorted(map(str, now.user_graph(iri))) for iri in now.names("graph")},
        "pins": {key: Pins(repository).of(key) for key in now.heads},
        "tokens": [token.name for token in kb.tokens],
    }


def moment(*, touched, landed, acknowledged):
    """When a kill came, to judge by what it left. `pytest -rP` shows how often each did."""
    if landed:
        return "after the reply" if acknowledged else "after the commit"
    return "inside" if touched else "before"
