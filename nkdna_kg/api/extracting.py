"""Extracting a domain's rules from its network, with their evidence and scores."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from nkdna_kg.extract import rule_list
from nkdna_kg.extract.evidence import (
    rows_for_rules,
    with_expert_evidence,
    with_trust,
)
from nkdna_kg.extract.extracted import DEFINITIONS_SETTING, without_extracted
from nkdna_kg.extract.naming import unused_names
from nkdna_kg.extract.scores import rule_scores, trade_scores
from nkdna_kg.model import limits
from nkdna_kg.model.derivation import COMPLETE_SETTING, Derivation, Setting
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import TRAINING, VALIDATION, Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import status
from nkdna_kg.model.rules import RuleList
from nkdna_kg.runtime.network import NetworkRunner
from nkdna_kg.store.log import now

_BUDGET_SETTING = "max conditions"
_SCORES_SETTING = "scores"


def budget_of(asked: int | None, earlier: Derivation | None = None) -> int:
    """The budget that is asked for, or else the earlier extraction's, or else the default."""
    kept = (earlier and earlier.setting(_BUDGET_SETTING)) or ""
    budget = asked if asked is not None else int(kept) if kept.isdecimal() else rule_list.BUDGET
    if not 1 <= budget <= limits.MAX_CONDITIONS:
        raise InputError(
            f"--max-conditions must be from 1 to {limits.MAX_CONDITIONS}, not {budget}"
        )
    return budget


def used_scores(earlier: Derivation | None) -> bool:
    return earlier is not None and earlier.setting(_SCORES_SETTING) == "true"


def extracted(
    knowledge: Knowledge, batches: Mapping[str, Experience], budget: int, scores: bool, seed: int
) -> Knowledge:
    name, knowledge = knowledge.name, without_extracted(knowledge)
    if knowledge.network is None:
        raise InputError(f"{name} has no network to extract from; `nkdna learn {name}` trains one")
    rows = rows_for_rules(knowledge, batches)
    real, validation = (rows.inputs[rows.splits == split] for split in (TRAINING, VALIDATION))
    if not len(real):
        raise InputError(f"{name} came without its experience; record rows to extract around")
    status(f"Extracting rules of up to {budget} conditions...")
    predict = NetworkRunner(knowledge, knowledge.network).predict
    # On matrices this small, further threads only spin, and they change the order of sums.
    with threadpool_limits(1):
        extractor = rule_list.ListExtractor(knowledge, predict, real, seed)
        found = extractor.extract(budget, validation, scores=scores)
        sketches = extractor.sketches(found, budget)
        ids = unused_names("R", (rule.id for rule in knowledge.expert_rules))
        named = tuple(replace(rule, id=rule.id or next(ids)) for rule in found.rules)
        measures = trade_scores(knowledge, [found, *sketches], rows, seed)
        knowledge = replace(found, rules=named).within(knowledge)
        rules = with_trust(knowledge, rows, seed)
        measures = (*rule_scores(knowledge, rules, rows, seed), *measures)
    definitions = [f.name for f in found.functions] + [c.name for c in found.concepts]
    gaps = np.isnan(real).any(axis=0)
    complete = [v.name for v, gap in zip(knowledge.inputs, gaps, strict=True) if not gap]
    settings = (
        Setting(_BUDGET_SETTING, str(budget)),
        Setting(_SCORES_SETTING, json.dumps(scores)),
        Setting(DEFINITIONS_SETTING, json.dumps(definitions)),
        Setting(COMPLETE_SETTING, json.dumps(complete)),
        Setting("rows", "training" if np.any(rows.splits != TRAINING) else "all"),
    )
    derivation = Derivation(rule_list.METHOD, seed, now(), frozenset(batches), settings, measures)
    return with_expert_evidence(replace(knowledge, extracted=RuleList(rules, derivation)), rows)
