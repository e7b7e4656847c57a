"""How a model was made, and how well it did."""

from dataclasses import dataclass

# The start of the name of a score that gives fidelity for a list of some size.
FIDELITY_AT = "fidelity at size "


@dataclass(frozen=True)
class Setting:
    name: str
    value: str


@dataclass(frozen=True)
class Score:
    """A measure on `rows` cases. `baseline` is what a constant answer scores on them."""

    name: str
    value: float
    rows: int
    measured_on: str
    baseline: float | None = None


@dataclass(frozen=True)
class Derivation:
    method: str
    seed: int
    ended_at: str
    batches: frozenset[str] = frozenset()
    settings: tuple[Setting, ...] = ()
    scores: tuple[Score, ...] = ()

    def setting(self, name: str) -> str | None:
        return next((setting.value for setting in self.settings if setting.name == name), None)
