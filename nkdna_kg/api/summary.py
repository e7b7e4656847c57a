"""A domain described, for people and as JSON."""

from dataclasses import asdict
from typing import Any

from nkdna_kg.api.domain import Domain
from nkdna_kg.model.decision import shown
from nkdna_kg.model.derivation import Score
from nkdna_kg.model.layers import layer_sizes
from nkdna_kg.model.variables import NumberVariable, Variable, variable_text


def summary(domain: Domain) -> dict[str, Any]:
    knowledge = domain.knowledge
    network = knowledge.network
    return {
        "name": domain.name,
        "version": domain.version,
        "outcome": _variable(knowledge.outcome),
        "inputs": list(map(_variable, knowledge.inputs)),
        "left_out": sorted(knowledge.left_out),
        "experiences": domain.experience_count,
        "withheld": sum(batch.size for batch in knowledge.batches) - domain.experience_count,
        "states": len(knowledge.states),
        "network": network
        and {
            "layers": layer_sizes(network.graph),
            "framework": f"{network.framework} {network.framework_version}",
        },
        "expert_rules": len(knowledge.expert_rules),
        "extracted_rules": len(knowledge.extracted_rules),
        "size": knowledge.size,
        "scores": {name: asdict(score) for name, score in domain.scores.items()},
    }


def headline(domain: Domain) -> str:
    facts = summary(domain)
    parts = [f"{facts['experiences']:,} experiences"]
    parts += [f"{facts['withheld']:,} more withheld"] if facts["withheld"] else []
    if facts["network"]:
        parts.append(f"a network of {'-'.join(map(str, facts['network']['layers']))} neurons")
    parts.append(f"{len(domain.rules)} rules of {facts['size']} conditions")
    return f"{domain.name}, version {domain.version[:12]}: {', '.join(parts)}"


def variables_text(domain: Domain) -> str:
    knowledge = domain.knowledge
    width = max(len(variable.name) for variable in (knowledge.outcome, *knowledge.inputs))
    lines = [
        f"  {v.name:<{width}}  {variable_text(v)}" for v in (knowledge.outcome, *knowledge.inputs)
    ]
    return "\n".join(["Outcome:", lines[0], "Inputs:", *lines[1:]])


def scores_text(domain: Domain) -> str:
    lines = []
    for score in domain.scores.values():
        baseline = "" if score.baseline is None else f"baseline {_figure(score, score.baseline)}"
        where = f"{score.rows:,} {score.measured_on}".replace(" cross", " rows, cross")
        lines.append(
            f"  {score.name:<18} {_figure(score, score.value):>8}  {baseline:<18} ({where})"
        )
    return (
        "\n".join(["Held-out scores; the baseline always gives one answer:", *lines])
        if lines
        else ""
    )


def _figure(score: Score, value: float) -> str:
    return shown(value) if "RMSE" in score.name else f"{value:.3f}"


def _variable(variable: Variable) -> dict[str, Any]:
    kind = "number" if isinstance(variable, NumberVariable) else "category"
    return {"name": variable.name, "type": kind} | asdict(variable)
