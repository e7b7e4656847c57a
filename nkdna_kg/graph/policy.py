"""An agent's policy as triples: each state's best action, and where that has led."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from pyoxigraph import Triple

from nkdna_kg.rdf.vocabulary import category_iri, part_iri, term
from nkdna_kg.runtime.decider import Decider

POLICY_TERMS = ("nk:bestAction", "nk:leadsTo")


def policy_view(decider: Decider) -> Iterator[Triple]:
    knowledge = decider.knowledge
    states = knowledge.states_by_row
    if not states:
        return
    steps = decider.memory.rows
    arrivals: dict[tuple[object, float], Counter[str]] = defaultdict(Counter)
    if steps.feedback:
        columns = (
            steps.inputs.tolist(),
            steps.outcomes.tolist(),
            steps.feedback.next_inputs.tolist(),
        )
        for start, action, end in zip(*columns, strict=True):
            if arrived := states.get(tuple(end)):
                arrivals[tuple(start), action][arrived.name] += 1
    decided = decider.decide(np.array(list(states))).outcomes.tolist()
    for (row, state), action in zip(states.items(), decided, strict=True):
        node = part_iri(knowledge.name, "state", state.name)
        if (label := knowledge.outcome.value_of(action)) is not None:
            best = category_iri(knowledge.name, knowledge.outcome.name, str(label))
            yield Triple(node, term("nk:bestAction"), best)
        for name, _ in arrivals[row, action].most_common(1):
            yield Triple(node, term("nk:leadsTo"), part_iri(knowledge.name, "state", name))
