"""How a model was made, and how well it did."""

from dataclasses import dataclass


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
