"""Answers, and the reasons for them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Source: TypeAlias = Literal["expert", "rule", "network", "experience"]
Using: TypeAlias = Literal["all", "rules", "network"]
SOURCES: tuple[Source, ...] = ("expert", "rule", "network", "experience")
USINGS: tuple[Using, ...] = ("all", "rules", "network")


@dataclass(frozen=True)
class Decision:
    """An answer and who gave it. A row of a batch that failed has only `error`."""

    value: str | float | None
    source: Source | None
    rule: str | None = None
    confidence: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class SimilarExperience:
    """A recorded row; `id` is its batch and its position there, counted from 1."""

    id: str
    similarity: float
    outcome: str | float | None
    values: dict[str, str | float | None]


@dataclass(frozen=True)
class Explanation:
    """A decision, what the rules and the network say on their own, and like cases.

    `removed` maps each outcome that could not be chosen to the reason.
    """

    decision: Decision
    rules: Decision | None = None
    rule_text: str | None = None
    network: Decision | None = None
    removed: dict[str, str] | None = None
    similar: tuple[SimilarExperience, ...] = ()

    def __str__(self) -> str:
        return "\n".join([self.headline(), *(f"  {reason}" for reason in self.reasons())])

    def headline(self) -> str:
        decision = self.decision
        if decision.error:
            return f"no decision: {decision.error}"
        decider = {
            "expert": f"expert rule {decision.rule}",
            "rule": f"rule {decision.rule}",
            "network": "the network",
            "experience": "the most similar experiences",
        }[str(decision.source)]
        return f"{_answer(decision)}, decided by {decider}"

    def reasons(self) -> list[str]:
        lines = [f"{outcome} is ruled out: {why}" for outcome, why in (self.removed or {}).items()]
        source = self.decision.source
        if self.rules and source in ("expert", "rule"):
            lines.append(f"because {self.rule_text}")
        elif self.rules:
            lines.append(f"the rules would say {shown(self.rules.value)}, by {self.rule_text}")
        if self.network and source != "network":
            lines.append(f"the network would say {_answer(self.network)}")
        lines += [
            f"similar experience {like.id}: {shown(like.outcome)} "
            f"(similarity {like.similarity:.2f})"
            for like in self.similar
        ]
        return lines


def shown(value: str | float | None) -> str:
    """A value for people to read, which need not read back exactly."""
    if value is None:
        return "missing"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
    return str(value)


def _answer(decision: Decision) -> str:
    sure = "" if decision.confidence is None else f" (confidence {decision.confidence:.2f})"
    return shown(decision.value) + sure
