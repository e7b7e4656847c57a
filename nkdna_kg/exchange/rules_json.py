"""A domain's rules as JSON."""

from dataclasses import asdict, fields
from typing import Any

from nkdna_kg.model.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Comparison,
    ConceptUse,
    Condition,
    Not,
    conjuncts,
)
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import formula_text, statement_text
from nkdna_kg.model.rules import Evidence, Rule
from nkdna_kg.model.variables import json_value


def rules_json(knowledge: Knowledge) -> dict[str, Any]:
    return {
        "size": knowledge.size,
        "rules": [
            *(_rule(rule, "expert") for rule in knowledge.expert_rules),
            *(_rule(rule, "rule") for rule in knowledge.extracted_rules),
        ],
        "functions": [
            {"name": f.name, "formula": formula_text(f.formula)}
            | ({"goal": f.goal} if f.goal else {})
            for f in knowledge.functions
        ],
        "concepts": [
            {"name": c.name, "conditions": _all(c.condition), **_stated(c.confidence)}
            for c in knowledge.concepts
        ],
        "constraints": [
            {"name": c.name, "never": c.forbids, "conditions": _all(c.condition)}
            for c in knowledge.constraints
        ],
    }


def _rule(rule: Rule, source: str) -> dict[str, Any]:
    unmeasured = {field.name: None for field in fields(Evidence)} | {"trusted": False}
    return {
        "id": rule.id,
        "conditions": _all(rule.condition),
        "conclusion": rule.conclusion,
        "source": source,
        **(asdict(rule.evidence) if rule.evidence else unmeasured),
        **_stated(rule.confidence),
        "text": statement_text(rule),
    }


def _stated(confidence: float | None) -> dict[str, float]:
    return {} if confidence is None else {"stated_confidence": confidence}


def _all(condition: Condition) -> list[dict[str, Any]]:
    return [_condition(part) for part in conjuncts(condition)]


def _condition(condition: Condition) -> dict[str, Any]:
    match condition:
        case Comparison(variable, op, value):
            return {"variable": variable, "op": op, "value": json_value(value)}
        case ConceptUse(name):
            return {"variable": name, "op": "=", "value": True}
        case Not(ConceptUse(name)):
            return {"variable": name, "op": "=", "value": False}
        case Not(part):
            return {"op": "not", "conditions": _all(part)}
        case AllOf():
            return {"op": "and", "conditions": _all(condition)}
        case AnyOf(parts):
            return {"op": "or", "conditions": list(map(_condition, parts))}
        case AtLeast(count, parts):
            return {"op": "at least", "value": count, "conditions": list(map(_condition, parts))}
