"""Why cases were decided as they were."""

from collections.abc import Iterator

from nkdna_kg.model.decision import Explanation
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.printing import statement_text
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.runtime.decisions import Decisions

SIMILAR_SHOWN = 3


def explain(decider: Decider, cases: Floats, decisions: Decisions) -> Iterator[Explanation]:
    """One explanation for each of the `decisions` that were made for `cases`."""
    knowledge = decider.knowledge
    by_rules = decider.decide(cases, "rules") if knowledge.rules else None
    by_network = decider.decide(cases, "network") if knowledge.network else None
    texts = {rule.id: statement_text(rule) for rule in knowledge.rules}
    for row, decision in enumerate(decisions):
        if decision.error:
            yield Explanation(decision)
            continue
        ruled = by_rules[row] if by_rules and by_rules[row].rule else None
        yield Explanation(
            decision,
            rules=ruled,
            rule_text=texts[str(ruled.rule)] if ruled else None,
            network=by_network[row] if by_network and not by_network[row].error else None,
            removed=decider.removed(cases[row]),
            similar=tuple(decider.memory.recall(cases[row], SIMILAR_SHOWN)),
        )
