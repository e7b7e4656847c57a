"""The difference between the theory that a network started from and its revision."""

from dataclasses import dataclass, replace
from typing import Literal

from nkdna_kg.extract.extracted import extracted_definitions
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.theory import REVISED, REVISION, Clause


@dataclass(frozen=True)
class Change:
    """A clause as it was and as it is. A weight is how far the network moves without the clause."""

    name: str
    change: Literal["kept", "renamed", "changed", "dropped", "added"]
    before: str | None
    after: str | None
    initial_weight: float | None = None
    trained_weight: float | None = None

    def __str__(self) -> str:
        weighed = self.initial_weight is not None and self.trained_weight is not None
        weights = (
            f"  # weight {self.initial_weight:.3f} -> {self.trained_weight:.3f}" if weighed else ""
        )
        if self.change == "kept":
            return f"  {self.before}{weights}"
        lines = [f"- {self.before}{weights}"] if self.before else []
        return "\n".join(lines + ([f"+ {self.after}"] if self.after else []))


def is_revised(knowledge: Knowledge) -> bool:
    derivation = knowledge.extracted.derivation if knowledge.extracted else None
    has_theory = bool(knowledge.network and knowledge.network.theory)
    return has_theory and derivation is not None and derivation.method == REVISION


def changes_of(knowledge: Knowledge) -> list[Change]:
    """The extracted rules are taken to be the revision."""
    name, network = knowledge.name, knowledge.network
    if network is None or not network.theory:
        raise InputError(f"{name} has no theory; `nkdna learn {name} --theory FILE` gives it one")
    own = extracted_definitions(knowledge)
    revised = [(x.name, statement_text(x)) for x in knowledge.functions]
    revised += [(x.name, statement_text(x)) for x in knowledge.concepts if x.name in own]
    revised += [(x.id, statement_text(x)) for x in knowledge.extracted_rules]
    after = {_key(*pair): pair for pair in revised}
    changes = [_change(x, after.pop(_key(x.name, x.text), ("", None))[1]) for x in network.theory]
    added = [Change(n, "added", None, text) for n, text in after.values() if _kind(text) == "rule"]
    return [*changes[:-1], *added, changes[-1]]


def _change(clause: Clause, after: str | None) -> Change:
    weights = clause.initial_weight, clause.trained_weight
    change = Change(clause.name, "dropped", clause.text, after, *weights)
    if after is None:
        return change
    if after == clause.text:
        return replace(change, change="kept")
    same = after.replace(REVISED, "") == clause.text.replace(REVISED, "")
    return replace(change, change="renamed" if same else "changed")


def _key(name: str, text: str) -> tuple[str, str]:
    return _kind(text), name.replace(REVISED, "")


def _kind(text: str) -> str:
    return "definition" if text.startswith(("CONCEPT ", "FUNCTION ")) else "rule"
