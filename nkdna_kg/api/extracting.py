"""Extracting a domain's rules from its network, with their evidence and scores."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nkdna_kg.extract import rule_list
from nkdna_kg.extract.editing import unused_names
from nkdna_kg.extract.evidence import (
    THRESHOLD_SETTING,
    rows_for_rules,
    with_expert_evidence,
    with_trust,
)
from nkdna_kg.extract.scores import rule_scores
from nkdna_kg.model import limits
from nkdna_kg.model.derivation import Derivation, Setting
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import TRAINING, Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import status
from nkdna_kg.model.rules import RuleList
from nkdna_kg.runtime.network import NetworkRunner
from nkdna_kg.store.log import now

_BUDGET_SETTING = "max conditions"


def budget_for(knowledge: Knowledge, asked: int | None) -> int:
    """The budget that is asked for, or else the one that the domain's rules were extracted with."""
    earlier = knowledge.extracted.derivation if knowledge.extracted else None
    kept = (earlier and earlier.setting(_BUDGET_SETTING)) or ""
    budget = asked if asked is not None else int(kept) if kept.isdecimal() else rule_list.BUDGET
    if not 1 <= budget <= limits.MAX_CONDITIONS:
        raise InputError(
            f"--max-conditions must be from 1 to {limits.MAX_CONDITIONS}, not {budget}"
        )
    return budget


def extracted(
    knowledge: Knowledge, batches: Mapping[str, Experience], budget: int, seed: int
) -> Knowledge:
    name = knowledge.name
    if knowledge.network is None:
        raise InputError(f"{name} has no network to extract from; `nkdna learn {name}` trains one")
    rows = rows_for_rules(knowledge, batches)
    real = rows.inputs[rows.splits == TRAINING]
    if not len(real):
        raise InputError(f"{name} came without its experience; record rows to extract around")
    status(f"Extracting rules of up to {budget} conditions...")
    predict = NetworkRunner(knowledge, knowledge.network).predict
    *found, default = rule_list.extract_list(knowledge, predict, real, budget, seed)
    ids = unused_names("R", (rule.id for rule in knowledge.expert_rules))
    named = [*(replace(rule, id=next(ids)) for rule in found), default]
    rules, threshold = with_trust(knowledge, named, rows, seed)
    settings = (
        Setting(_BUDGET_SETTING, str(budget)),
        Setting(THRESHOLD_SETTING, repr(threshold)),
        Setting("rows", "training" if np.any(rows.splits != TRAINING) else "all"),
    )
    scores = rule_scores(knowledge, rules, rows, seed)
    derivation = Derivation(rule_list.METHOD, seed, now(), frozenset(batches), settings, scores)
    return with_expert_evidence(replace(knowledge, extracted=RuleList(rules, derivation)), rows)
