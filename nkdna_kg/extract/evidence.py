"""Measuring rules: on held-out rows for the reader, and against the network for trust."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nkdna_kg.extract.overlap import may_overlap
from nkdna_kg.extract.trust import Agreement, measure_agreement, trust_threshold
from nkdna_kg.model.experience import TEST, TRAINING, Experience, Floats, Mask, join
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Evidence, Rule, RuleList
from nkdna_kg.model.variables import code_of
from nkdna_kg.runtime.evaluator import Evaluator
from nkdna_kg.runtime.network import NetworkRunner

THRESHOLD_SETTING = "trust threshold"


def rows_for_rules(knowledge: Knowledge, batches: Mapping[str, Experience]) -> Experience:
    """The domain's rows. Where the network trained on all of them, none counts as held out."""
    rows = join(list(batches.values()), len(knowledge.inputs))
    derivation = knowledge.network.derivation if knowledge.network else None
    if derivation and derivation.setting("rows") == "all":
        return replace(rows, splits=np.full_like(rows.splits, TRAINING))
    return rows


def agree(knowledge: Knowledge, answers: Floats, others: Floats) -> Mask:
    """Equal categories, or numbers within the network's tolerance."""
    tolerance = knowledge.network.tolerance if knowledge.network else None
    return np.asarray(np.abs(answers - others) <= (tolerance or 0))


def with_trust(
    knowledge: Knowledge, rules: Sequence[Rule], rows: Experience, seed: int
) -> tuple[tuple[Rule, ...], float]:
    """Newly extracted rules with their evidence, and the bound that a trusted one has to reach."""
    agreement = measure_agreement(knowledge, rules, rows, seed)
    threshold = trust_threshold(knowledge, agreement)
    return _trusting(_measured(knowledge, rules, rows), agreement, threshold), threshold


def with_expert_evidence(knowledge: Knowledge, rows: Experience) -> Knowledge:
    return replace(knowledge, expert_rules=_measured(knowledge, knowledge.expert_rules, rows))


def reassessed(before: Knowledge, after: Knowledge, rows: Experience) -> Knowledge:
    """`after`, an edit of `before`, with new evidence for the rules that now take other cases.

    Without rows there is nothing to measure on, and such a rule is no longer trusted.
    """
    if len(rows):
        after = with_expert_evidence(after, rows)
    if after.extracted is None:
        return after
    kept = dict(zip(_reaches(before), before.extracted_rules, strict=True))
    earlier = [kept.get(reach) for reach in _reaches(after)]
    rules = tuple(replace(rule, evidence=None) for rule in after.extracted_rules)
    derivation = after.extracted.derivation
    if len(rows) and not all(earlier):
        rules = _measured(after, rules, rows)
        if after.network and derivation and (bound := derivation.setting(THRESHOLD_SETTING)):
            agreement = measure_agreement(after, rules, rows, derivation.seed)
            rules = _trusting(rules, agreement, float(bound))
    rules = tuple(
        replace(rule, evidence=same.evidence) if same else rule
        for rule, same in zip(rules, earlier, strict=True)
    )
    return replace(after, extracted=RuleList(rules, derivation))


def _reaches(knowledge: Knowledge) -> list[object]:
    """For each extracted rule, all that settles which cases it takes and what it says of them."""
    rules = knowledge.extracted_rules
    return [
        (
            rule.condition,
            rule.conclusion,
            frozenset(
                earlier.condition
                for earlier in rules[:place]
                if may_overlap(knowledge, earlier.condition, rule.condition)
            ),
            knowledge.definitions_used_by(earlier.condition for earlier in rules[: place + 1]),
        )
        for place, rule in enumerate(rules)
    ]


def _measured(knowledge: Knowledge, rules: Sequence[Rule], rows: Experience) -> tuple[Rule, ...]:
    rows = rows.labelled()
    if not rules or not len(rows):
        return tuple(rules)
    first = Evaluator(knowledge).first_matches(rules, rows.inputs)
    concluded = np.array([*(code_of(knowledge.outcome, r.conclusion) for r in rules), np.nan])[
        first
    ]
    right = faithful = agree(knowledge, concluded, rows.outcomes)
    if knowledge.network:
        predicted = NetworkRunner(knowledge, knowledge.network).predict(rows.inputs)
        faithful = agree(knowledge, concluded, predicted)
    # An agent's recorded actions are not the right ones; its network's are the best we know.
    if knowledge.sequential:
        right = faithful
    held_out = rows.splits != TRAINING
    if not held_out.any():
        held_out = ~held_out
    measured = []
    for place, rule in enumerate(rules):
        taken = (first == place) & held_out
        support, known = int(taken.sum()), (first == place) & (rows.splits != TEST)
        evidence = Evidence(
            support,
            coverage=support / int(held_out.sum()),
            precision=float(right[taken].mean()) if support else None,
            fidelity=float(faithful[taken].mean()) if support and knowledge.network else None,
            # Laplace's rule of succession.
            confidence=float((right[known].sum() + 1) / (known.sum() + 2)),
        )
        measured.append(replace(rule, evidence=evidence))
    return tuple(measured)


def _trusting(rules: Sequence[Rule], agreement: Agreement, threshold: float) -> tuple[Rule, ...]:
    return tuple(
        replace(
            rule,
            evidence=rule.evidence
            and replace(rule.evidence, agreement_bound=bound, trusted=bound >= threshold),
        )
        for rule, bound in zip(rules, agreement.bounds.tolist(), strict=True)
    )
