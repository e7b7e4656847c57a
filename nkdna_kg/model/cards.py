"""What a domain's owner says about it, and what a catalogue shows of it."""

from dataclasses import dataclass, field

from nkdna_kg.model.derivation import Score
from nkdna_kg.model.environment import Environment


@dataclass(frozen=True)
class StatedScore:
    """A figure that someone gives, and that nothing here has measured."""

    name: str
    value: float


@dataclass(frozen=True)
class Card:
    """What it came from is `derived_from` where that has an IRI, and else among the `sources`."""

    description: str | None = None
    licence: str | None = None
    creators: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()
    derived_from: frozenset[str] = frozenset()
    scores: frozenset[StatedScore] = frozenset()


@dataclass(frozen=True)
class Origin:
    """How one of a domain's models was made."""

    model: str
    method: str
    ended_at: str


@dataclass(frozen=True)
class Listing:
    """A domain's card, with what is known of it anyway. `parents` are the versions it follows.

    `experiences` counts withheld rows too, and `has_rows` says whether the reader can have any.
    """

    name: str
    version: str
    outcome: str
    inputs: tuple[str, ...]
    description: str | None = None
    licence: str | None = None
    category: str | None = None
    subjects: tuple[str, ...] = ()
    creators: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    origins: tuple[Origin, ...] = ()
    scores: tuple[Score, ...] = ()
    stated_scores: dict[str, float] = field(default_factory=dict)
    experiences: int = 0
    has_rows: bool = False
    agent: bool = False
    environment: Environment | None = None

    def said(self) -> list[tuple[str, str]]:
        """The entries that have something to say, for people. Measured scores are shown apart."""
        made = (f"{x.model} by {x.method} on {x.ended_at[:10]}" for x in self.origins)
        entries = {
            "Description": self.description,
            "Licence": self.licence,
            "Category": self.category,
            "Subjects": ", ".join(self.subjects),
            "Creators": ", ".join(self.creators),
            "Sources": ", ".join(self.sources),
            "Made": "; ".join(made),
            "Follows": ", ".join(version[:12] for version in self.parents),
            "Stated scores": ", ".join(f"{n} {x:g}" for n, x in self.stated_scores.items()),
        }
        return [(title, text) for title, text in entries.items() if text]
